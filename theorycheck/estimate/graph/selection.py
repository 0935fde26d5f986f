"""The search on standardised arrays: starts from ICA, the number of latents, and dependent noises."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from theorycheck.estimate.graph.centres import starting_structures
from theorycheck.estimate.graph.dependent import GLANCE, DependentSearch
from theorycheck.estimate.graph.search import GraphSearch
from theorycheck.estimate.graph.starts import (
    latent_starts,
    ordered_start,
    with_latent,
    without_latent,
    without_spare_latent,
)
from theorycheck.estimate.graph.weighted import FittedGraph, Knowledge, WeightedGraph
from theorycheck.estimate.ica.unmixing import (
    Sources,
    column_price,
    fits_by_source_count,
    grow,
    most_latents,
    refine_allowing,
)
from theorycheck.estimate.matching.criterion import Criterion

# The price of an edge, times log n. J has heavier tails than a χ², so it is above Schwarz's.
EDGE_PRICE = 1.5
# The same in choosing the number of latents, and the price of a source. A latent brings several edges at
# once, so the search's own price would hide the weak ones.
_LATENT_EDGE_PRICE, _SOURCE_PRICE = 0.8, 0.5
# A source that gains this many times what chance would is taken without a search that lacks it.
_PLAIN = 2
# The starts of each kind: graphs read from one ICA fit, and places for a new latent.
_STARTS = 3
# Past this J per statistic no graph can fit, and searching among independent sources is time lost.
_HOPELESS = 3.0
# The search with dependence has far more freedom, so it has to win by the price of this many edges.
_PREMIUM = 4


@dataclass(frozen=True)
class Selected:
    """The `best` graph. Its `unsupported` latents are there only because the user asked for them."""

    best: FittedGraph
    unsupported: list[int]
    cut_short: bool


def select(
    strict: Criterion,
    knowledge: Knowledge,
    latents: int | None,
    random: np.random.Generator,
    dependent: bool | None = None,
) -> Selected:
    """The best graph for independent sources, or for dependent ones if the evidence is for those."""
    log_rows, measured = float(np.log(strict.cumulants.rows)), np.flatnonzero(knowledge.measured).tolist()
    # The errors are not counted beforehand.
    by_count = fits_by_source_count(strict, measured, None if measured else latents, random, latents != 0)
    search = GraphSearch(strict, knowledge, EDGE_PRICE * log_rows)
    allowing = DependentSearch(strict, knowledge, search.penalty)

    def with_dependence(*known: WeightedGraph) -> FittedGraph:
        # Without an allowance the ICA's columns go astray.
        refined = [refine_allowing(strict, sources)[0] for sources in by_count]
        return _LatentSearch(allowing, allowing.score, refined, latents, random).run(latents or 0, known)

    def across_latents(fitted: FittedGraph) -> float:
        size = _LATENT_EDGE_PRICE * fitted.structure.edges.sum() + _SOURCE_PRICE * fitted.structure.extra
        return fitted.cost + float(size) * log_rows

    if dependent or (dependent is None and by_count[-1].cost > _HOPELESS * len(strict.cumulants.index)):
        best = with_dependence()
    else:
        # With measured columns, the ICA does not say whether a source is a latent or an error.
        gains = -np.diff([sources.cost for sources in by_count] if not measured else [0])
        plain = int(np.cumprod(gains > _PLAIN * column_price(strict, known=False)).sum())
        best = _LatentSearch(search, across_latents, by_count, latents, random).run(
            plain if latents is None else latents
        )
        # Extra sources may only mimic dependence, so the graph without them is heard too.
        heard = [best.structure]
        if dependent is None and best.structure.latents > knowledge.named:
            free = GraphSearch(strict, knowledge.of_columns, search.penalty)
            heard.append(free.settle(ordered_start(free.knowledge, strict.cumulants)).structure)
        goal = search.score(best) - _PREMIUM * search.penalty
        if dependent is None and any(search.score(allowing.adapt(each, GLANCE)) < goal for each in heard):
            adapted = with_dependence(best.structure)
            # The misfit may only have come from a local minimum that this search has left.
            best = min(best, search.settle(adapted.structure), key=search.score)
            best = adapted if search.score(adapted) < search.score(best) - _PREMIUM * search.penalty else best
    last = GraphSearch(best.criterion, knowledge, _LATENT_EDGE_PRICE * log_rows, best.price)
    while (smaller := without_spare_latent(knowledge, best.structure)) is not None:
        best = last.settle(smaller)
    last.knowledge = knowledge.of_columns
    needless = last.needless_latents(best) if latents or knowledge.named else []
    return Selected(best, needless, best.criterion is not strict and allowing.exhausted)


@dataclass(frozen=True)
class _LatentSearch:
    """Adds one latent at a time, up to the number of `latents` or for as long as that lowers the `score`."""

    search: GraphSearch
    score: Callable[[FittedGraph], float]
    by_count: list[Sources]
    latents: int | None
    random: np.random.Generator
    _grown: dict[bytes, Sources] = field(default_factory=dict)

    def run(self, first: int, known: Sequence[WeightedGraph] = ()) -> FittedGraph:
        """From `first` latents on. The `known` graphs are among the starts."""
        search, knowledge = self.search, self.search.knowledge
        first = max(first, knowledge.named)
        starts = self._starts(first, known)
        if not first or not starts:
            start = ordered_start(knowledge.of_columns, search.criterion.cumulants)
            while start.latents < first:
                start = with_latent(knowledge.of_columns, start, start.latents, start.latents + 1)
            starts.append(start)
        best = self._replaced(search.best(starts))[1]
        for count in range(
            first + 1, (most_latents(knowledge.size) if self.latents is None else self.latents) + 1
        ):
            if self.latents is None and search.exhausted:
                break
            smaller, larger = self._replaced(
                search.best([*self._with_new_latent(best), *self._starts(count, known)])
            )
            # The new latent may only have led the search out of a local minimum.
            best = min(best, smaller, key=self.score)
            if self.latents is None and self.score(larger) >= self.score(best):
                break
            best = larger
        return best

    def _replaced(self, fitted: FittedGraph) -> tuple[FittedGraph, FittedGraph]:
        """The graph without its weakest latent, and with that placed afresh, since ICA often misses it."""
        search, structure = self.search, fitted.structure
        if structure.latents == search.knowledge.named:
            return fitted, fitted
        smaller = search.best(
            (without_latent(search.knowledge, structure, n) for n in structure.latent_nodes), 1, fitted
        )
        return smaller, min(fitted, search.best(self._with_new_latent(smaller), 1, fitted), key=search.score)

    def _with_new_latent(self, fitted: FittedGraph) -> list[WeightedGraph]:
        knowledge, structure = self.search.knowledge, fitted.structure
        if structure.key not in self._grown:
            self._grown[structure.key] = grow(fitted.criterion, structure.sources(), self.random)
        return self._read(self._grown[structure.key], structure.latents + 1) + latent_starts(
            knowledge, structure, _STARTS
        )

    def _starts(self, latents: int, known: Sequence[WeightedGraph]) -> list[WeightedGraph]:
        """Those read from the ICA's fits with most sources. The search adds and removes errors by itself."""
        fits = self.by_count[latents : latents + 1 + int(self.search.knowledge.measured.sum())][-_STARTS:]
        read = [start for sources in fits for start in self._read(sources, latents)]
        return [start for start in known if start.latents == latents] + read

    def _read(self, sources: Sources, latents: int) -> list[WeightedGraph]:
        knowledge, rows = self.search.knowledge.of_columns, self.search.criterion.cumulants.rows
        return starting_structures(knowledge, rows, latents, sources, _STARTS)
