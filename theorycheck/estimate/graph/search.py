"""Local search over graphs, scored by J plus a penalty for each edge and each extra source."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from theorycheck.core import numerics
from theorycheck.core.numerics import TINY, Flags, LocalOptima, climb
from theorycheck.estimate.graph.centres import starting_structures
from theorycheck.estimate.graph.starts import placed, without_latent
from theorycheck.estimate.graph.weighted import (
    FittedGraph,
    Knowledge,
    WeightedGraph,
    adjusted,
    fit_structure,
    rewire,
)
from theorycheck.estimate.ica.unmixing import refine
from theorycheck.estimate.matching.criterion import Criterion
from theorycheck.estimate.matching.optimiser import Effort
from theorycheck.graphs.components import closure

# Members of one equivalence class differ by less than this, and the search must not wander among them.
LEAST_GAIN = 0.5
_MOVES_PER_NODE = 5
# So many starts are climbed, unless they trail by so many penalties.
_CLIMBS, _LAG = 3, 3
# The edges that a start may shed beyond those it has gained: after a move, and after losing a latent.
_SLACK, _SLACK_WITHOUT_LATENT = 2, 3
# The absent edges tried in one move, if their score statistic is above this share of the penalty.
_ADDITIONS, _PROMISING = 3, 0.6
# An absent edge that the present ones can imitate keeps this share of its information.
_LEAST_INFORMATION = 1e-4
# Deleting an edge is tried if its Wald statistic is within this many penalties.
_DOUBTFUL = 4
# Other choices of centres: so many, and so many more for each extra source.
_SWAPS, _SWAPS_PER_SOURCE = 3, 2
# The columns are freed for a short fit, from which this many graphs are read.
_FREED, _FREED_STARTS = Effort(steps=12, tolerance=0.5), 2


class GraphSearch:
    """Improves structures without changing their number of latents. The `criterion` may have a `price`."""

    def __init__(self, criterion: Criterion, knowledge: Knowledge, penalty: float, price: float = 0) -> None:
        self.criterion, self.knowledge, self.penalty, self._price = criterion, knowledge, penalty, price
        self._summits = LocalOptima[FittedGraph](lambda fitted: fitted.structure.key, self.score, LEAST_GAIN)

    @property
    def exhausted(self) -> bool:
        return False

    def score(self, fitted: FittedGraph) -> float:
        return fitted.cost + fitted.price + self.penalty * fitted.structure.complexity

    def _fit(self, start: WeightedGraph, rival: float = np.inf) -> FittedGraph:
        return fit_structure(self.criterion, start, rival=rival, price=self._price)

    def settle(self, start: WeightedGraph, rival: float = np.inf) -> FittedGraph:
        """Fit and prune, giving up if the cost alone will stay above `rival`."""
        fitted = self._fit(placed(self.knowledge, start), rival)
        return self.prune(fitted) if fitted.cost < rival else fitted

    def best(
        self, starts: Iterable[WeightedGraph], climbs: int = _CLIMBS, rival: FittedGraph | None = None
    ) -> FittedGraph:
        """The best summit from the first few starts. One that lags far behind a good fit is not climbed."""
        settled: list[FittedGraph] = []
        for start in starts:
            settled.append(self.settle(start, min(map(self.score, settled), default=np.inf)))
        settled.sort(key=self.score)
        for place, fitted in enumerate(settled[:climbs]):
            is_poor = rival is None or rival.cost > len(self.criterion.cumulants.index)
            if (
                rival is None
                or (is_poor and place)
                or self.score(fitted) < self.score(rival) + _LAG * self.penalty
            ):
                settled[place] = self.climb(fitted)
            rival = min(settled, key=self.score)
        return min(settled, key=self.score)

    def prune(self, fitted: FittedGraph) -> FittedGraph:
        """Drop the edges that are not worth their penalty, by Wald statistics checked with a refit."""
        most = fitted.structure.edges.size
        while True:
            start, dropped = self._without_weak_edges(fitted, most)
            if not dropped:
                return fitted
            pruned = self._fit(start)
            if self.score(pruned) < self.score(fitted):
                fitted = pruned
            elif dropped == 1:
                return fitted
            else:
                most = dropped // 2

    def _without_weak_edges(self, fitted: FittedGraph, most: int) -> tuple[WeightedGraph, int]:
        structure = fitted.structure
        present, edges, weights = structure.edges, structure.edges.copy(), structure.weights.copy()

        def removable(kept: Flags) -> Any:
            edges[present] = kept
            return self._removable(edges)[present] & ((~kept).sum() < most)

        parameters, kept = numerics.prune(
            structure.parameters, fitted.covariance, present.sum(), self.penalty, removable
        )
        # Only the weights follow the linear update: it can throw a weak source's scale anywhere.
        weights[present] = parameters[: len(kept)] * kept
        return adjusted(self.knowledge, replace(structure, edges=edges, weights=weights)), (~kept).sum()

    def _removable(self, edges: Flags) -> Flags:
        removable = edges & ~self.knowledge.fixed(len(edges))
        # A latent with one child cannot be told from that child's noise.
        removable[:, self.knowledge.size :] &= edges[:, self.knowledge.size :].sum(axis=0) > 2
        return removable

    def needless_latents(self, fitted: FittedGraph) -> list[int]:
        """The latents without which the graph scores better."""
        structure = fitted.structure
        return [
            latent
            for latent in structure.latent_nodes
            if self._attempt(
                without_latent(self.knowledge, structure, latent), _SLACK_WITHOUT_LATENT, self.score(fitted)
            )
        ]

    def climb(self, fitted: FittedGraph) -> FittedGraph:
        """Take the first move that improves the score until none does."""
        return climb(fitted, self._first_improvement, _MOVES_PER_NODE * fitted.structure.nodes, self._summits)

    def _first_improvement(self, fitted: FittedGraph) -> FittedGraph | None:
        goal = self.score(fitted) - LEAST_GAIN
        return next(filter(None, (self._attempt(*move, goal) for move in self._moves(fitted))), None)

    def neighbours(self, fitted: FittedGraph, margin: float) -> list[FittedGraph]:
        """The other graphs one move away that score within `margin` of `fitted`, the best first."""
        attempts = (self._attempt(*move, self.score(fitted) + margin) for move in self._moves(fitted))
        found = {near.structure.key: near for near in attempts if near}
        found.pop(fitted.structure.key, None)
        return sorted(found.values(), key=self.score)

    def _attempt(self, start: WeightedGraph, slack: int, goal: float) -> FittedGraph | None:
        """The settled `start` if it scores below `goal`, supposing that it sheds at most `slack` edges."""
        fitted = self.settle(start, goal - self.penalty * (start.complexity - slack))
        return fitted if self.score(fitted) < goal else None

    def _moves(self, fitted: FittedGraph) -> Iterator[tuple[WeightedGraph, int]]:
        """The start of each move, and the edges that it may shed."""
        structure, knowledge = fitted.structure, self.knowledge
        rewired = partial(rewire, knowledge, structure)
        read = partial(starting_structures, knowledge, self.criterion.cumulants.rows, structure.latents)

        def near() -> Iterator[WeightedGraph]:
            yield from self._additions(structure)
            if structure.extra:
                yield from read(structure.sources(), _SWAPS + _SWAPS_PER_SOURCE * structure.extra)
            yield from map(rewired, chain(self._local_changes(fitted), self._exchanges(structure)))

        def far() -> Iterator[WeightedGraph]:
            yield rewired(self._completed(structure))
            if structure.extra or not knowledge.measured.any():
                yield from read(refine(self.criterion, structure.sources(), _FREED), _FREED_STARTS)

        for starts, slack in (near(), _SLACK), (far(), 2 * _SLACK):
            for start in starts:
                if start.key != structure.key:
                    yield start, max(0, start.complexity - structure.complexity) + slack

    def _additions(self, structure: WeightedGraph) -> Iterator[WeightedGraph]:
        """The absent edges with the largest score statistics (Rao 1948)."""
        absent, local = structure.absent(self.knowledge), structure.linearised(self.criterion)
        slopes = self.criterion.whitener @ structure.by_edges(
            structure.mixture(self.criterion.cumulants), absent
        )
        left = local.left_over(slopes)
        gains = (local.residuals @ left) ** 2 / (left**2 + _LEAST_INFORMATION * slopes**2 + TINY).sum(axis=0)
        for edge in np.argsort(-gains, kind="stable")[:_ADDITIONS]:
            if gains[edge] > _PROMISING * self.penalty:
                edges = structure.edges.copy()
                edges.flat[np.flatnonzero(absent)[edge]] = True
                yield adjusted(self.knowledge, replace(structure, edges=edges))

    def _local_changes(self, fitted: FittedGraph) -> Iterator[Flags]:
        """Each edge deleted, if it is in doubt, and reversed."""
        structure = fitted.structure
        allowed = self.knowledge.allowed(structure.nodes)
        removable = self._removable(structure.edges)
        worth = numerics.wald_statistics(structure.parameters, fitted.covariance)
        for edge, (child, parent) in enumerate(np.argwhere(structure.edges)):
            if not removable[child, parent]:
                continue
            edges = structure.edges.copy()
            edges[child, parent] = False
            if worth[edge] < _DOUBTFUL * self.penalty:
                yield edges.copy()
            if allowed[parent, child]:
                edges[[child, parent]] = edges[child] | edges[parent]
                edges[parent, child] = True
                edges &= allowed
                if not closure(edges).diagonal().any():
                    yield edges

    def _exchanges(self, structure: WeightedGraph) -> Iterator[Flags]:
        """A measured leaf takes over the children of a variable that it closely follows."""
        allowed, fixed = self.knowledge.allowed(structure.nodes), self.knowledge.fixed(structure.nodes)
        for leaf in self.knowledge.leaves(structure.errors):
            for parent in np.flatnonzero(structure.edges[leaf, : structure.size]):
                renamed = np.arange(structure.nodes)
                renamed[[leaf, parent]] = parent, leaf
                edges = structure.edges[renamed][:, renamed]
                if not (edges & ~allowed).any() and not (fixed & ~edges).any():
                    yield edges

    def _completed(self, structure: WeightedGraph) -> Flags:
        """Every edge that agrees with one causal order of `structure` and keeps its leaves' errors merged."""
        depth = structure.depth.copy()
        depth[structure.size :] = -1
        rank = np.argsort(np.argsort(depth, kind="stable"))
        edges = (rank[:, None] > rank) & self.knowledge.allowed(structure.nodes)
        edges[:, self.knowledge.leaves(structure.errors)] = False
        return edges
