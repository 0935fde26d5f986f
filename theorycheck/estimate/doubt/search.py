"""The graphs that the data do not tell apart from the best.

A larger graph can always imitate a smaller one, by weights of zero, by weights that cancel, or by a source
that vanishes. So it counts only if it fits significantly better or has a materially different source, and it
pays for its further parameters by how finely the data have to tune them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from theorycheck.core.numerics import TINY
from theorycheck.estimate.doubt.placing import placed
from theorycheck.estimate.doubt.starts import among_confounded, bows, tangles, with_best_shapes
from theorycheck.estimate.graph.search import GraphSearch
from theorycheck.estimate.graph.starts import latent_starts, without_latent, without_spare_latent
from theorycheck.estimate.graph.weighted import FittedGraph, Knowledge, WeightedGraph, fit_structure
from theorycheck.estimate.matching.criterion import Criterion
from theorycheck.estimate.matching.optimiser import Effort
from theorycheck.graphs.components import closure

MOST_ALTERNATIVES = 12
# The best graph stands alone if it is 10 times as likely as any other. If not, the doubt is followed to 100.
_IN_DOUBT, _RULED_OUT = 0.1, 0.01
# The chance that some absent edge seems needed, and that the true graph seems to misfit.
_FALSE_EDGE, _MISFIT = 0.03, 0.05
# In whitened units: how far a materially different source lies from all others, and two fits of one source.
_MATERIAL, _SAME = 0.15, 0.02
# Graphs are compared by their sources, which converge more slowly than J.
_CONVERGED = Effort(steps=40, tolerance=0.003)
# So few columns resolve a tangled pair poorly, and Laplace's price is erratic for a weak source there.
# Beside a latent with two children, one with two edges pays at most a fixed price. Beside a mismeasured
# variable in a triangle, a source is material at a shorter distance.
_NARROW, _SOURCE_PRICE, _MATERIAL_BY_ERROR = 4, 7, 0.1
# The most edges and sources that a graph has beyond the best one's, and more once a latent is in doubt.
_MOST_ADDED, _BEHIND_A_LATENT = 3, 2
# The starts with one more latent, behind the variables that pass on most of their noise.
_NEW_LATENTS = 3
# Past the best graph's own neighbours so many more starts are tried, and fewer on wide tables.
_FURTHER_STARTS, _STARTS_TIMES_COLUMNS = 40, 120
# How widely a standardised weight, a log scale, a skewness and a kurtosis vary from one study to another.
_WEIGHT, _LOG_SCALE, _SKEWNESS, _KURTOSIS = 0.7, 0.5, 1.5, 4.0


class Alternatives(NamedTuple):
    """The other `graphs`, likeliest first. Unless the best `is_disputed`, they only add weak edges to it."""

    graphs: list[WeightedGraph]
    is_disputed: bool


def _tuning(fitted: FittedGraph) -> float:
    """What Laplace's approximation to the marginal likelihood adds to J."""
    structure = fitted.structure
    sources = len(structure.scales)
    spread = np.repeat(
        [_WEIGHT, _LOG_SCALE, _SKEWNESS, _KURTOSIS], [structure.edges.sum(), sources, sources, sources]
    )
    # A latent's scale is held at 1.
    spread[structure.edges.sum() + np.array(structure.latent_nodes, dtype=int)] = 0
    information = spread[:, None] * fitted.minimum.curvature * spread
    return float(np.linalg.slogdet(np.eye(len(spread)) + information)[1])


def _strain(fitted: FittedGraph) -> float:
    """How unlikely its weights are. A graph that stands in for a larger one needs large ones that cancel."""
    return float(np.square(fitted.structure.weights / _WEIGHT).sum())


class AlternativeSearch(GraphSearch):
    """Walks out from `best`, through the graphs that fit about as well. `latents` are the numbers allowed."""

    def __init__(
        self, criterion: Criterion, knowledge: Knowledge, best: WeightedGraph, latents: range
    ) -> None:
        self._best, self._latents = fit_structure(criterion, best, _CONVERGED), latents
        minimum = self._best.minimum
        self._absent = max(1, (knowledge.allowed(best.nodes) & ~best.edges & ~closure(best.edges).T).sum())
        freedom = max(len(minimum.residuals) - len(minimum.parameters), 1)
        # Where even the best graph misfits, J varies by more than a χ² would.
        self._spread = max(1.0, minimum.cost / chdtri(freedom, _MISFIT))
        super().__init__(criterion, knowledge, self._spread * chdtri(1, _FALSE_EDGE / self._absent))
        self._kept = [self._best]
        self._best_tuning, self._best_strain = _tuning(self._best), _strain(self._best)
        is_private, is_triangle = tangles(best)
        self._is_narrow = best.size <= _NARROW
        self._is_capped = self._is_narrow and is_private.any()
        is_blurred = self._is_narrow and is_triangle[best.errors].any()
        self._material = _MATERIAL_BY_ERROR if is_blurred else _MATERIAL
        self._most = best.complexity + _MOST_ADDED

    def run(self) -> Alternatives:
        queue, passed = [self._best], {self._best.structure.key}
        left = min(_FURTHER_STARTS, _STARTS_TIMES_COLUMNS // self.knowledge.size)
        for source in queue:
            for start in self._starts(source):
                left -= source is not self._best
                if left < 0:
                    return self._found()
                for found in self._candidates(start):
                    if self._admit(found) or (found.structure.key not in passed and self._is_twin(found)):
                        queue.append(found)
                        passed.add(found.structure.key)
        return self._found()

    def _found(self) -> Alternatives:
        ranked = sorted(self._kept[1:], key=self._excess)
        close = [found for found in ranked if self._excess(found, _IN_DOUBT) < 0]
        is_disputed = any(not self._only_adds(found, _FALSE_EDGE / self._absent) for found in close)
        if not is_disputed:
            ranked = [found for found in close if not self._only_adds(found, _IN_DOUBT)]
        return Alternatives([found.structure for found in ranked[:MOST_ALTERNATIVES]], is_disputed)

    def _only_adds(self, found: FittedGraph, level: float) -> bool:
        """Whether `found` keeps the best graph's edges, and what it adds is not significant at `level`."""
        best, size = self._best.structure, self.knowledge.size
        added = found.structure.complexity - best.complexity
        # Each further source has two shapes as well.
        freedom = added + 2 * max(found.structure.extra - best.extra, 0)
        return bool(
            added > 0
            and found.structure.latents >= best.latents
            and (found.structure.edges[:size, :size] >= best.edges[:size, :size]).all()
            and self._best.minimum.cost - found.minimum.cost < self._spread * chdtri(freedom, level)
        )

    def _bar(self, complexity: int, level: float = _RULED_OUT) -> float:
        """The J above which a graph of this size is ruled out."""
        fewer = max(self._best.structure.complexity - complexity, 0)
        return float(self._best.minimum.cost + self._spread * chdtri(2 + fewer, level))

    def _excess(self, found: FittedGraph, level: float = _RULED_OUT) -> float:
        """Positive if `found` is ruled out."""
        return found.minimum.cost + self._price(found) - self._bar(found.structure.complexity, level)

    def _price(self, found: FittedGraph) -> float:
        """What `found` pays for being larger than the best graph."""
        added = found.structure.complexity - self._best.structure.complexity
        if added <= 0:
            return 0.0
        relief = max(self._best_strain - _strain(found), 0)
        price = max(_tuning(found) - self._best_tuning - relief, added)
        if self._is_capped and (sources := found.structure.extra - self._best.structure.extra) > 0:
            return min(price, _SOURCE_PRICE * max(sources, added - 2 * sources))
        return price

    def _candidates(self, start: WeightedGraph) -> Iterator[FittedGraph]:
        """`start` fitted, without its weak edges and with them."""
        bar, most = self._bar(start.complexity), self._most
        fitted = fit_structure(self.criterion, placed(self.knowledge, start), rival=bar)
        if fitted.minimum.cost > bar:
            return
        pruned = self.prune(fitted)
        for found in [pruned] + [fitted] * (pruned is not fitted and start.complexity < most):
            if found.structure.latents > self.knowledge.named and (
                smaller := without_spare_latent(self.knowledge, found.structure)
            ):
                found = fit_structure(self.criterion, placed(self.knowledge, smaller))
            if found.structure.complexity > most:
                continue
            if not any(self._imitates(found, other) for other in self._kept):
                closer = fit_structure(self.criterion, found.structure, _CONVERGED, rival=bar)
                # A source that shrinks for next to no gain may as well be material.
                is_larger = found.structure.complexity > self._best.structure.complexity
                found = found if is_larger and self._imitates(closer, self._best) else closer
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
        added = found.structure.complexity - other.structure.complexity
        if added < 0:
            return False
        distance, size = self._distance(found, other), self.knowledge.size
        differ = found.structure.edges[:size, :size] ^ other.structure.edges[:size, :size]
        agree, is_exact = not differ.any(), ~self.knowledge.measured
        if not added:
            # Members of one class differ only in the edges of measured columns.
            return distance < (_MATERIAL if agree else _SAME) and not differ[is_exact][:, is_exact].any()
        if other is not self._best and not agree:
            # It may be close to an alternative, and still say something that no graph so far does.
            return False
        return other.minimum.cost - found.minimum.cost < added * self.penalty and distance < self._material

    def _is_twin(self, found: FittedGraph) -> bool:
        """Another member of a class that is kept adds nothing itself, but has other neighbours."""
        return any(
            found.structure.complexity == other.structure.complexity and self._imitates(found, other)
            for other in self._kept
        )

    def _admit(self, found: FittedGraph) -> bool:
        if any(self._imitates(found, other) for other in self._kept):
            return False
        self._kept[1:] = [other for other in self._kept[1:] if not self._imitates(other, found)] + [found]
        best = self._best.structure
        is_first_latent = self._is_narrow and found.structure.extra > best.extra == 0
        if is_first_latent and self._excess(found, _IN_DOUBT) < 0:
            self._most = best.complexity + _MOST_ADDED + _BEHIND_A_LATENT
        return True

    def _starts(self, fitted: FittedGraph) -> Iterator[WeightedGraph]:
        structure, knowledge = fitted.structure, self.knowledge
        for start in bows(knowledge, structure, self._latents):
            if start.complexity <= self._most:
                yield with_best_shapes(self.criterion, start)
        yield from among_confounded(knowledge, structure)
        may_add = structure.latents + 1 in self._latents and structure.latents <= self._best.structure.latents
        yield from (start for _, start, _ in self._moves(fitted))
        if structure.latents - 1 in self._latents:
            for latent in structure.latent_nodes[knowledge.named :]:
                yield without_latent(knowledge, structure, latent)
        if may_add:
            yield from latent_starts(knowledge, structure, _NEW_LATENTS)
