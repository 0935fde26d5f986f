"""Local search over graphs, scored by J plus a penalty for each edge and each extra source."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from theorycheck.core import numerics
from theorycheck.core.numerics import TINY, Flags, Floats, Indices, LocalOptima, climb
from theorycheck.estimate.graph.centres import starting_structures
from theorycheck.estimate.graph.starts import placed, without_latent
from theorycheck.estimate.graph.weighted import (
    EdgeWeights,
    FittedGraph,
    Knowledge,
    WeightedGraph,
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
        self._tried: set[bytes] = set()
        self._summits = LocalOptima[FittedGraph](lambda fitted: fitted.structure.key, self.score, LEAST_GAIN)

    @property
    def exhausted(self) -> bool:
        return False

    def score(self, fitted: FittedGraph) -> float:
        return fitted.minimum.cost + fitted.price + self.penalty * fitted.structure.complexity

    def _fit(self, start: WeightedGraph, rival: float = np.inf) -> FittedGraph:
        return replace(fit_structure(self.criterion, start, rival=rival), price=self._price)

    def settle(self, start: WeightedGraph, rival: float = np.inf) -> FittedGraph:
        """Fit and prune, giving up if the cost alone will stay above `rival`."""
        fitted = self._fit(placed(self.knowledge, start), rival)
        return self.prune(fitted) if fitted.minimum.cost < rival else fitted

    def best(
        self, starts: Iterable[WeightedGraph], climbs: int = _CLIMBS, rival: FittedGraph | None = None
    ) -> FittedGraph:
        """The best summit from the first few starts. One that lags far behind a good fit is not climbed."""
        settled: list[FittedGraph] = []
        for start in starts:
            settled.append(self.settle(start, min(map(self.score, settled), default=np.inf)))
        settled.sort(key=self.score)
        for place, fitted in enumerate(settled[:climbs]):
            is_poor = rival is None or rival.minimum.cost > len(rival.minimum.residuals)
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
        children, parents = np.nonzero(structure.edges)

        def edges_among(kept: Flags) -> Flags:
            edges = structure.edges.copy()
            edges[children, parents] = kept
            return edges

        def removable(kept: Flags) -> Flags:
            may_drop_more = len(kept) - np.count_nonzero(kept) < most
            return np.asarray(self._removable(edges_among(kept))[children, parents] & may_drop_more)

        parameters, kept = numerics.prune(
            fitted.minimum.parameters, fitted.covariance, len(children), self.penalty, removable
        )
        if kept.all():
            return structure, 0
        # Only the weights follow the linear update: it can throw a weak source's scale anywhere.
        edges, weights = edges_among(kept), np.zeros_like(structure.weights)
        weights[children, parents] = parameters[: len(kept)]
        start = replace(structure, edges=edges, weights=weights * edges)
        if len(self.knowledge.errors(edges)) < len(structure.errors):
            start = rewire(self.knowledge, start, edges)
        return start, int((~kept).sum())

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
        put_off = []
        for name, start, slack in self._moves(fitted):
            # A move that failed on an earlier graph will probably fail again, so it waits until the end.
            if name in self._tried:
                put_off.append((start, slack))
            elif (better := self._attempt(start, slack, goal)) is not None:
                return better
            elif name:
                self._tried.add(name)
        attempts = (self._attempt(start, slack, goal) for start, slack in put_off)
        return next((better for better in attempts if better is not None), None)

    def neighbours(self, fitted: FittedGraph, margin: float) -> list[FittedGraph]:
        """The other graphs one move away that score within `margin` of `fitted`, the best first."""
        found: dict[bytes, FittedGraph] = {}
        for _, start, slack in self._moves(fitted):
            if (near := self._attempt(start, slack, self.score(fitted) + margin)) is not None:
                found.setdefault(near.structure.key, near)
        found.pop(fitted.structure.key, None)
        return sorted(found.values(), key=self.score)

    def _attempt(self, start: WeightedGraph, slack: int, goal: float) -> FittedGraph | None:
        """The settled `start` if it scores below `goal`, supposing that it sheds at most `slack` edges."""
        fitted = self.settle(start, goal - self.penalty * (start.complexity - slack))
        return fitted if self.score(fitted) < goal else None

    def _moves(self, fitted: FittedGraph) -> Iterator[tuple[bytes, WeightedGraph, int]]:
        """Each move's name (empty if it is new on every graph), its start, and the edges it may shed."""
        structure, rows = fitted.structure, self.criterion.cumulants.rows
        for start in self._additions(fitted):
            yield b"", start, _SLACK
        if structure.extra:
            for start in starting_structures(
                self.knowledge,
                structure.sources(),
                rows,
                _SWAPS + _SWAPS_PER_SOURCE * structure.extra,
                structure.latents,
            ):
                if not np.array_equal(start.edges, structure.edges):
                    yield (
                        b"swap" + (start.edges ^ structure.edges).tobytes(),
                        start,
                        self._slack(start, fitted),
                    )
        for name, edges in self._local_changes(fitted):
            start = rewire(self.knowledge, structure, edges)
            yield name, start, self._slack(start, fitted)
        complete = rewire(self.knowledge, structure, self._completed(structure))
        yield b"complete", complete, self._slack(complete, fitted) + _SLACK
        if structure.extra or not self.knowledge.measured.any():
            relaxed = refine(self.criterion, structure.sources(), _FREED)
            for start in starting_structures(self.knowledge, relaxed, rows, _FREED_STARTS, structure.latents):
                if not np.array_equal(start.edges, structure.edges):
                    yield b"", start, self._slack(start, fitted) + _SLACK

    @staticmethod
    def _slack(start: WeightedGraph, fitted: FittedGraph) -> int:
        return max(0, start.complexity - fitted.structure.complexity) + _SLACK

    def _additions(self, fitted: FittedGraph) -> Iterator[WeightedGraph]:
        """The absent edges with the largest score statistics."""
        structure = fitted.structure
        absent = self.knowledge.allowed(structure.nodes) & ~structure.edges & ~closure(structure.edges).T
        children, parents = np.nonzero(absent)
        gains = self._score_statistics(fitted, children, structure.loadings[parents])
        for edge in np.argsort(-gains, kind="stable")[:_ADDITIONS]:
            if gains[edge] > _PROMISING * self.penalty:
                edges = structure.edges.copy()
                edges[children[edge], parents[edge]] = True
                if len(self.knowledge.errors(edges)) == len(structure.errors):
                    yield replace(structure, edges=edges)
                else:
                    yield rewire(self.knowledge, structure, edges)

    def _score_statistics(self, fitted: FittedGraph, children: Indices, parents: Floats) -> Floats:
        problem = EdgeWeights(self.criterion, fitted.structure)
        mixture = problem.mixture(problem.start)
        present = self.criterion.whitener @ problem.derivatives(problem.start, mixture)
        absent = self.criterion.whitener @ problem.by_edges(fitted.structure, mixture, children, parents)
        overlap = present.T @ absent
        explained = fitted.covariance @ overlap
        length = np.einsum("se,se->e", absent, absent)
        information = length - np.einsum("ke,ke->e", overlap, explained)
        slopes = fitted.minimum.residuals @ absent - (fitted.minimum.residuals @ present) @ explained
        return np.asarray(slopes**2 / np.maximum(information, _LEAST_INFORMATION * length + TINY))

    def _local_changes(self, fitted: FittedGraph) -> Iterator[tuple[bytes, Flags]]:
        structure, size = fitted.structure, self.knowledge.size
        allowed = self.knowledge.allowed(structure.nodes)
        removable = self._removable(structure.edges)
        worth = numerics.wald_statistics(fitted.minimum.parameters, fitted.covariance)
        for edge, (child, parent) in enumerate(zip(*np.nonzero(structure.edges), strict=True)):
            if not removable[child, parent]:
                continue
            edges = structure.edges.copy()
            edges[child, parent] = False
            if worth[edge] < _DOUBTFUL * self.penalty:
                yield b"delete %d %d" % (child, parent), edges.copy()
            if allowed[parent, child]:
                edges[[child, parent]] = edges[child] | edges[parent]
                edges[parent, child] = True
                edges &= allowed
                if not closure(edges).diagonal().any():
                    yield b"reverse %d %d" % (child, parent), edges
        yield from self._exchanges(structure, size)

    def _exchanges(self, structure: WeightedGraph, size: int) -> Iterator[tuple[bytes, Flags]]:
        """A measured leaf takes over the children of a variable that it closely follows."""
        allowed, fixed = self.knowledge.allowed(structure.nodes), self.knowledge.fixed(structure.nodes)
        for leaf in self.knowledge.leaves(structure.errors):
            for parent in np.flatnonzero(structure.edges[leaf, :size]):
                renamed = np.arange(structure.nodes)
                renamed[[leaf, parent]] = parent, leaf
                edges = structure.edges[renamed][:, renamed]
                if not (edges & ~allowed).any() and not (fixed & ~edges).any():
                    yield b"exchange %d %d" % (leaf, parent), edges

    def _completed(self, structure: WeightedGraph) -> Flags:
        """Every edge that agrees with one causal order of `structure` and keeps its leaves' errors merged."""
        depth = closure(structure.edges).sum(axis=1)
        depth[structure.size :] = -1
        rank = np.argsort(np.argsort(depth, kind="stable"))
        edges = (rank[:, None] > rank) & self.knowledge.allowed(structure.nodes)
        edges[:, self.knowledge.leaves(structure.errors)] = False
        return edges
