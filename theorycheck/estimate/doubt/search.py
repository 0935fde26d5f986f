"""The graphs that the data do not tell apart from the best.

A larger graph can always imitate a smaller one, by weights of zero, by weights that cancel, or by a source
that vanishes. So it counts only if it fits significantly better or has a materially different source, and it
pays for its further parameters by how finely the data have to tune them.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from scipy.special import chdtri

from theorycheck.core.numerics import TINY
from theorycheck.estimate.given.precision import LEVEL
from theorycheck.estimate.graph.dependent import GLANCE, DependentSearch
from theorycheck.estimate.graph.disturbances import of_sizes
from theorycheck.estimate.graph.search import GraphSearch
from theorycheck.estimate.graph.selection import EDGE_PRICE
from theorycheck.estimate.graph.starts import ordered_start, placed, with_latent, without_latent
from theorycheck.estimate.graph.weighted import FittedGraph, Knowledge, WeightedGraph, fit_structure, rewire
from theorycheck.estimate.matching.criterion import Criterion
from theorycheck.estimate.matching.optimiser import Effort
from theorycheck.graphs.components import closure

MOST_ALTERNATIVES = 12
# The best graph stands alone if it is 10 times as likely as any other. If not, the doubt is followed to 100.
_IN_DOUBT, _RULED_OUT = 0.1, 0.01
# In whitened units: how far a materially different source lies from all others, and two fits of one source.
_MATERIAL, _SAME = 0.15, 0.02
# Graphs are compared by their sources, which converge more slowly than J.
_CONVERGED = Effort(steps=40, tolerance=0.003)
# The most weights that a graph has beyond the best one's: enough for a latent and the edge that it confounds.
_MOST_ADDED = 3
# Past the best graph's own neighbours, so many starts are shared among the columns.
_FURTHER_STARTS = 120
# How widely a standardised weight, a log scale, a skewness and a kurtosis vary from one study to another.
_WEIGHT, _LOG_SCALE, _SKEWNESS, _KURTOSIS = 0.7, 0.5, 1.5, 4.0


def _tuning(fitted: FittedGraph) -> float:
    """What Laplace's approximation to the marginal likelihood adds to J."""
    structure = fitted.structure
    sources = len(structure.scales)
    spread = np.repeat(
        [_WEIGHT, _LOG_SCALE, _SKEWNESS, _KURTOSIS], [structure.edges.sum(), sources, sources, sources]
    )
    # A latent's scale is held at 1.
    spread[structure.edges.sum() + np.array(structure.latent_nodes, dtype=int)] = 0
    information = spread[:, None] * fitted.curvature * spread
    return float(
        np.linalg.slogdet(np.eye(len(spread)) + information)[1] + np.square(structure.weights / _WEIGHT).sum()
    )


class AlternativeSearch(GraphSearch):
    """Walks out from `best`, through the graphs that fit about as well. `latents` are the numbers allowed."""

    def __init__(
        self, criterion: Criterion, knowledge: Knowledge, best: WeightedGraph, latents: range
    ) -> None:
        self._best, self._latents = fit_structure(criterion, best, _CONVERGED), latents
        absent = max(1, best.absent(knowledge).sum())
        freedom = max(len(criterion.cumulants.index) - len(best.parameters), 1)
        # Where even the best graph misfits, J varies by more than a χ² would.
        self._spread = max(1.0, self._best.cost / chdtri(freedom, LEVEL))
        super().__init__(criterion, knowledge, self._spread * chdtri(1, _RULED_OUT / absent))
        self._kept, self._best_tuning = [self._best], _tuning(self._best)

    def run(self) -> list[FittedGraph]:
        """The other graphs, likeliest first."""
        queue, passed = [self._best], {self._best.structure.key}
        left = _FURTHER_STARTS // self.knowledge.size
        for source in queue:
            for start in self._starts(source):
                if (left := left - (source is not self._best)) < 0:
                    break
                for found in self._candidates(start):
                    if not any(self._imitates(found, other) for other in self._kept):
                        self._kept[1:] = [*(k for k in self._kept[1:] if not self._imitates(k, found)), found]
                    # Another member of a class that is kept adds nothing itself, but has other neighbours.
                    if found.structure.key not in passed and (
                        found is self._kept[-1] or self._added(found) <= 0
                    ):
                        queue.append(found)
                        passed.add(found.structure.key)
        ranked = sorted(self._kept[1:], key=self._excess)
        is_in_doubt = any(self._excess(found, _IN_DOUBT) < 0 for found in ranked)
        return ranked if is_in_doubt else []

    def _added(self, found: FittedGraph) -> int:
        return found.structure.dimension - self._best.structure.dimension

    def _bar(self, dimension: int, level: float = _RULED_OUT) -> float:
        """The J above which a graph of this size is ruled out."""
        fewer = max(self._best.structure.dimension - dimension, 0)
        return float(self._best.cost + self._spread * chdtri(2 + fewer, level))

    def _excess(self, found: FittedGraph, level: float = _RULED_OUT) -> float:
        """Positive if `found` is ruled out. Only a larger graph than the best pays a price."""
        added = self._added(found)
        price = max(_tuning(found) - self._best_tuning, added) if added > 0 else 0
        return found.cost + price - self._bar(found.structure.dimension, level)

    def _candidates(self, start: WeightedGraph) -> Iterator[FittedGraph]:
        """`start` fitted, without its weak edges and with them."""
        bar = self._bar(start.dimension)
        fitted = fit_structure(self.criterion, placed(self.knowledge, start), rival=bar)
        if fitted.cost > bar:
            return
        pruned = self.prune(fitted)
        for found in [pruned] if pruned is fitted else [pruned, fitted]:
            if self._added(found) <= _MOST_ADDED:
                if not any(self._imitates(found, other) for other in self._kept):
                    found = fit_structure(self.criterion, found.structure, _CONVERGED, rival=bar)
                if self._excess(found) < 0:
                    yield found

    def _distance(self, first: FittedGraph, second: FittedGraph) -> float:
        """How far a source of either graph lies from the line of every source of the other."""
        a, b = (self.criterion.cumulants.basis @ fitted.structure.mixing for fitted in (first, second))
        overlap, a_length, b_length = (a.T @ b) ** 2, (a * a).sum(axis=0), (b * b).sum(axis=0)
        from_b = a_length - (overlap / (b_length + TINY)).max(axis=1)
        from_a = b_length - (overlap.T / (a_length + TINY)).max(axis=1)
        return float(np.sqrt(max(from_a.max(), from_b.max(), 0)))

    def _imitates(self, found: FittedGraph, other: FittedGraph) -> bool:
        """Whether `found` is `other` again, another member of its class, or that with needless parts."""
        added = found.structure.dimension - other.structure.dimension
        if added < 0:
            return False
        distance, size = self._distance(found, other), self.knowledge.size
        edges, others = found.structure.edges[:size, :size], other.structure.edges[:size, :size]
        differ, is_exact = edges ^ others, ~self.knowledge.measured
        is_as_many = found.structure.latents == other.structure.latents
        if not added:
            # Members of one class differ only in the edges of measured columns.
            is_member = is_as_many and distance < _SAME and not differ[is_exact][:, is_exact].any()
            return is_member or (distance < _MATERIAL and not differ.any())
        if other is not self._best and differ.any():
            # It may be close to an alternative, and still say something that no graph so far does.
            return False
        # The set of an effect covers the edges that are too weak to be chosen in any case.
        only_adds = (
            is_as_many and found.structure.extra == other.structure.extra and bool((edges >= others).all())
        )
        return other.cost - found.cost < added * self.penalty and (only_adds or distance < _MATERIAL)

    def _starts(self, fitted: FittedGraph) -> Iterator[WeightedGraph]:
        structure, knowledge = fitted.structure, self.knowledge
        yield from (start for start, _ in self._moves(fitted))
        yield from self._confounded(structure)
        if structure.latents - 1 in self._latents:
            for latent in structure.latent_nodes[knowledge.named :]:
                yield without_latent(knowledge, structure, latent)
        if structure.latents + 1 in self._latents and structure.latents <= self._best.structure.latents:
            for proxy in np.flatnonzero(structure.edges[:, : structure.size].any(axis=0)).tolist():
                yield with_latent(knowledge, structure, proxy)

    def _confounded(self, structure: WeightedGraph) -> Iterator[WeightedGraph]:
        """Each two columns that have a common parent as a cause and its effect, with a latent behind them.

        An edge between such columns is the hardest to see, and a parent of both may only be an instrument.
        """
        knowledge, size, old = self.knowledge, structure.size, structure.edges
        shared, fixed = old[:, size:] @ old[:, size:].T, knowledge.fixed(structure.nodes)
        for outcome, cause in np.argwhere(
            (shared | (old @ old.T & (old | old.T))) & knowledge.allowed(structure.nodes)
        ):
            for dropped in (cause, *np.flatnonzero((old[cause] & old[outcome])[:size])):
                edges = old.copy()
                edges[outcome, dropped], edges[outcome, cause], edges[cause, outcome] = False, True, False
                if (edges != old).any() and (edges >= fixed).all() and not closure(edges).diagonal().any():
                    start = rewire(knowledge, structure, edges)
                    is_needed = not shared[cause, outcome] and start.latents + 1 in self._latents
                    yield with_latent(knowledge, start, cause, outcome) if is_needed else start


def simpler_graphs(
    strict: Criterion, knowledge: Knowledge, best: FittedGraph, latents: range
) -> list[FittedGraph]:
    """The graphs with fewer sources that do as well once the size of a noise may follow its causes.

    Such a noise has nearly the cumulants that a latent or an error gives. The graphs are compared by
    Schwarz's (1978) criterion, with the price of the allowance.
    """
    log_rows, structure = float(np.log(strict.cumulants.rows)), best.structure

    def score(fitted: FittedGraph) -> float:
        # A source has a skewness and a kurtosis as well.
        return (
            fitted.cost + fitted.price + log_rows * (fitted.structure.dimension + 2 * fitted.structure.extra)
        )

    def with_errors(columns: Iterable[int]) -> Knowledge:
        return replace(knowledge, measured=np.isin(np.arange(knowledge.size), list(columns)))

    plain = ordered_start(with_errors([]).of_columns, strict.cumulants)
    is_new = structure.extra or (structure.edges > plain.edges).any()
    starts = [plain] if is_new and 0 in latents and not knowledge.named else []
    for latent in structure.latent_nodes[knowledge.named :] if structure.latents - 1 in latents else ():
        starts.append(without_latent(with_errors(structure.errors), structure, latent))
    for column in structure.errors:
        # What an error hid of a variable, its parents tell.
        edges = structure.edges | np.outer(structure.edges[:, column], structure.edges[column])
        starts.append(
            rewire(
                with_errors({*structure.errors} - {column}),
                structure,
                edges & knowledge.allowed(structure.nodes),
            )
        )
    found, goal = {}, score(best) - 2 * np.log(_IN_DOUBT)
    for start, by_signal in product(starts, (True, False)):
        search = DependentSearch(strict, with_errors(start.errors), EDGE_PRICE * log_rows)
        search.terms = partial(of_sizes, by_signal=by_signal)
        # Most starts misfit by more than the whole score of the best, which one glance shows.
        each = search.adapt(placed(search.knowledge, start), GLANCE, goal)
        if each.cost < goal and score(each := search.pruned(each)) < goal:
            found[each.structure.key, *each.structure.errors] = each
    found.pop((structure.key, *structure.errors), None)
    return sorted(found.values(), key=score)
