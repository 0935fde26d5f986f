"""The search when the sources are dependent: each graph is scored with the allowance that suits it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from theorycheck.core.numerics import LocalOptima, climb
from theorycheck.estimate.graph.centres import starting_structures
from theorycheck.estimate.graph.disturbances import of_structure
from theorycheck.estimate.graph.independent import MEASURED_STARTS, fit_independent, fits_for, rungs
from theorycheck.estimate.graph.search import GraphSearch
from theorycheck.estimate.graph.starts import latent_starts, ordered_start, seeded_starts
from theorycheck.estimate.graph.weighted import (
    EdgeWeights,
    FittedGraph,
    Knowledge,
    WeightedGraph,
    fit_structure,
)
from theorycheck.estimate.ica.unmixing import (
    Sources,
    grow,
    most_latents,
    refine_allowing,
)
from theorycheck.estimate.matching.criterion import Criterion
from theorycheck.estimate.matching.dependence import Allowance, Variances, allow

# The rounds of one climb, each of which must gain this much.
_ROUNDS, _LEAST_GAIN = 8, 1
# The neighbours that are heard with their own allowance, if they are within this many penalties.
_RIVALS, _RIVAL_LAG = 5, 4
# The updates of the allowance between fits of the weights, and such rounds for each purpose.
_UPDATES = 3
GLANCE, _USUAL, _THOROUGH = 1, 2, 3
# The starts taken from each ICA fit and from seeds, and those behind a proxy.
_STARTS, _PROXY_STARTS = 2, 3
# The starts that are climbed for a number of latents that may be the answer. On the way to it, one is.
_CLIMBS = 2
# Rounds of climbing times statistics. Data that no linear model fits would otherwise be searched for hours.
_BUDGET, _LEAST_ROUNDS = 9_000, 14


@dataclass(frozen=True)
class Adapted:
    """A fit under its own allowance. `score` is a penalised marginal likelihood, comparable across graphs."""

    fitted: FittedGraph
    allowance: Allowance
    score: float


class DependentSearch:
    """Improves graphs and their allowances together, within one budget."""

    def __init__(self, strict: Criterion, knowledge: Knowledge, penalty: float) -> None:
        self.strict = strict
        self.knowledge = knowledge
        self.penalty = penalty
        self._summits = LocalOptima[Adapted](
            lambda found: found.fitted.structure.key, lambda found: found.score, penalty
        )
        self._rounds = 0

    @property
    def exhausted(self) -> bool:
        return self._rounds >= max(_LEAST_ROUNDS, _BUDGET // len(self.strict.cumulants.index))

    def best(self, starts: Iterable[WeightedGraph], climbs: int) -> Adapted:
        """Settle every start, and climb from the best few."""
        settled = sorted((self._settle(start) for start in starts), key=lambda found: found.score)
        return min(
            (self._climb(found) for found in settled[: 1 if self.exhausted else climbs]),
            key=lambda found: found.score,
        )

    def adapt(self, structure: WeightedGraph, rounds: int = _USUAL) -> Adapted:
        """Fit the weights and the allowance in turn."""
        variances: Variances = {}
        for updates in (0, *[_UPDATES] * rounds):
            terms = of_structure(self.strict.cumulants, structure)
            allowance = allow(self.strict, EdgeWeights(self.strict, structure), terms, variances, updates)
            fitted = fit_structure(allowance.criterion, structure)
            structure, variances = fitted.structure, allowance.variances
        return Adapted(fitted, allowance, self._search(allowance).score(fitted) + allowance.price)

    def _search(self, allowance: Allowance) -> GraphSearch:
        return GraphSearch(allowance.criterion, self.knowledge, self.penalty)

    def _settle(self, start: WeightedGraph) -> Adapted:
        found = self.adapt(start, GLANCE)
        pruned = self._search(found.allowance).prune(found.fitted)
        return self.adapt(pruned.structure)

    def _climb(self, found: Adapted) -> Adapted:
        return climb(found, self._improved, 1 if self.exhausted else _ROUNDS, self._summits)

    def _improved(self, found: Adapted) -> Adapted | None:
        self._rounds += 1
        search, goal = self._search(found.allowance), found.score - _LEAST_GAIN
        climbed = search.climb(found.fitted).structure
        moved = not np.array_equal(climbed.edges, found.fitted.structure.edges)
        if moved and (better := self.adapt(climbed, _THOROUGH)).score < goal:
            return better
        # An allowance flatters the graph that it was fitted to, so close rivals are heard with their own.
        for rival in search.neighbours(found.fitted, _RIVAL_LAG * self.penalty)[:_RIVALS]:
            if (better := self._settle(rival.structure)).score < goal:
                return better
        return None


def fit_dependent(
    search: DependentSearch,
    by_count: list[list[Sources]],
    latents: int | None,
    known: list[WeightedGraph],
    random: np.random.Generator,
) -> Adapted:
    """The best graph from the ICA's `by_count` and the `known` graphs, adding one latent at a time."""
    knowledge, cumulants = search.knowledge, search.strict.cumulants

    def readings(count: int) -> list[WeightedGraph]:
        refined = (refine_allowing(search.strict, fits[0])[0] for fits in rungs(knowledge, by_count, count))
        return [
            start
            for sources in refined
            for start in starting_structures(knowledge, sources, cumulants.rows, _STARTS, count)
        ]

    starts, plain = [ordered_start(knowledge, cumulants)], [found for found in known if not found.latents]
    if knowledge.measured.any():
        best = search.best([*starts, *plain, *readings(0)], 1 if latents else MEASURED_STARTS)
    else:
        best = search.best([*starts, *readings(0), *plain], 1 if latents else _CLIMBS)
    for count in range(1, (most_latents(knowledge.size) if latents is None else latents) + 1):
        if latents is None and search.exhausted:
            break
        base, criterion = best.fitted.structure, best.allowance.criterion
        starts = [found for found in known if found.latents == count]
        starts += latent_starts(knowledge, base, _PROXY_STARTS) + seeded_starts(
            criterion, base, random, _STARTS
        )
        for sources in grow(criterion, base.sources(), random)[:_STARTS]:
            starts += starting_structures(knowledge, sources, cumulants.rows, _STARTS, count)
        starts += readings(count)
        larger = search.best(starts, _CLIMBS if latents in (None, count) else 1)
        if latents in (None, count):
            larger = _restarted(search, larger, random)
        if latents is None and larger.score >= best.score:
            break
        best = larger
    return best


def _restarted(search: DependentSearch, found: Adapted, random: np.random.Generator) -> Adapted:
    """Search from scratch under the allowance found so far, for as long as that helps."""
    count = found.fitted.structure.latents

    def again(found: Adapted) -> Adapted | None:
        if search.exhausted:
            return None
        criterion = found.allowance.criterion
        by_count = fits_for(criterion, search.knowledge, count, random)
        fresh, _ = fit_independent(
            GraphSearch(criterion, search.knowledge, search.penalty), by_count, count, random
        )
        rival = search.best([fresh.structure], 1)
        return None if rival.score > found.score - _LEAST_GAIN else rival

    return climb(found, again)
