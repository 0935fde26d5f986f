"""Local search over graphs, scored by J plus a penalty for each edge and each extra source."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from theorycheck.estimate.graph.centres import starting_structures
from theorycheck.estimate.graph.starts import without_latent
from theorycheck.estimate.graph.weighted import (
    EdgeWeights,
    FittedGraph,
    Knowledge,
    WeightedGraph,
    ancestors,
    fit_structure,
    rewire,
)
from theorycheck.estimate.ica.unmixing import refine
from theorycheck.estimate.matching.criterion import Criterion
from theorycheck.numerics.arrays import Flags, Floats

# Members of one equivalence class differ by less than this, and the search must not wander among them.
_LEAST_GAIN = 0.5
_MOVES_PER_NODE = 5


class GraphSearch:
    """Improves structures without changing their number of latents."""

    def __init__(self, criterion: Criterion, knowledge: Knowledge, penalty: float) -> None:
        self.criterion = criterion
        self.knowledge = knowledge
        self.penalty = penalty
        self._tried: set[bytes] = set()
        self._climbed: dict[bytes, FittedGraph] = {}

    def score(self, fitted: FittedGraph) -> float:
        return fitted.minimum.cost + self.penalty * fitted.structure.complexity

    def settle(self, start: WeightedGraph, rival: float = np.inf) -> FittedGraph:
        """Fit and prune, giving up if the cost alone will stay above `rival`."""
        fitted = fit_structure(self.criterion, start, rival=rival)
        return self.prune(fitted) if fitted.minimum.cost < rival else fitted

    def prune(self, fitted: FittedGraph) -> FittedGraph:
        """Drop the edges that are not worth their penalty, by Wald statistics checked with a refit."""
        most = fitted.structure.edges.size
        while True:
            start, dropped = self._without_weak_edges(fitted, most)
            if not dropped:
                return fitted
            pruned = fit_structure(self.criterion, start)
            if self.score(pruned) < self.score(fitted):
                fitted = pruned
            elif dropped == 1:
                return fitted
            else:
                most = dropped // 2

    def _without_weak_edges(self, fitted: FittedGraph, most: int) -> tuple[WeightedGraph, int]:
        structure = fitted.structure
        edges = structure.edges.copy()
        children, parents = np.nonzero(edges)
        parameters, covariance = fitted.minimum.parameters.copy(), fitted.covariance.copy()
        count, dropped = len(children), 0
        while count and dropped < most:
            removable = self._removable(edges)[children, parents]
            wald = parameters[:count] ** 2 / np.maximum(covariance.diagonal()[:count], 1e-300)
            wald[~removable] = np.inf
            weakest = int(np.argmin(wald))
            if wald[weakest] >= self.penalty:
                break
            slope = covariance[weakest] / covariance[weakest, weakest]
            parameters -= slope * parameters[weakest]
            covariance -= np.outer(slope, covariance[weakest])
            edges[children[weakest], parents[weakest]] = False
            dropped += 1
        if not dropped:
            return structure, 0
        # Only the weights follow the linear update: it can throw a weak source's scale anywhere.
        weights = np.zeros_like(structure.weights)
        weights[children, parents] = parameters[:count]
        start = replace(structure, edges=edges, weights=weights * edges)
        if len(self.knowledge.errors(edges)) < len(structure.errors):
            start = rewire(self.knowledge, start, edges)
        return start, dropped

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
            for latent in range(structure.size, structure.nodes)
            if self._attempt(without_latent(self.knowledge, structure, latent), 3, self.score(fitted))
        ]

    def climb(self, fitted: FittedGraph) -> FittedGraph:
        """Take the first move that improves the score until none does."""
        visited = []
        for _ in range(_MOVES_PER_NODE * fitted.structure.nodes):
            key = fitted.structure.edges.tobytes()
            known = self._climbed.get(key)
            if known is not None and self.score(known) < self.score(fitted) + _LEAST_GAIN:
                fitted = known
                break
            visited.append(key)
            better = self._first_improvement(fitted)
            if better is None:
                break
            fitted = better
        self._climbed.update(dict.fromkeys(visited, fitted))
        return fitted

    def _first_improvement(self, fitted: FittedGraph) -> FittedGraph | None:
        goal = self.score(fitted) - _LEAST_GAIN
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
                found.setdefault(near.structure.edges.tobytes(), near)
        found.pop(fitted.structure.edges.tobytes(), None)
        return sorted(found.values(), key=self.score)

    def _attempt(self, start: WeightedGraph, slack: int, goal: float) -> FittedGraph | None:
        """The settled `start` if it scores below `goal`, supposing that it sheds at most `slack` edges."""
        fitted = self.settle(start, goal - self.penalty * (start.complexity - slack))
        return fitted if self.score(fitted) < goal else None

    def _moves(self, fitted: FittedGraph) -> Iterator[tuple[bytes, WeightedGraph, int]]:
        structure, rows = fitted.structure, self.criterion.cumulants.rows
        for start in self._additions(fitted):
            yield b"", start, 2
        if structure.extra:
            for start in starting_structures(
                self.knowledge, structure.sources(), rows, 3 + 2 * structure.extra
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
        yield b"complete", complete, self._slack(complete, fitted) + 2
        if structure.errors.size or not self.knowledge.measured.any():
            relaxed = refine(self.criterion, structure.sources(), steps=12)
            for start in starting_structures(self.knowledge, relaxed, rows, 2):
                if not np.array_equal(start.edges, structure.edges):
                    yield b"", start, self._slack(start, fitted) + 2

    @staticmethod
    def _slack(start: WeightedGraph, fitted: FittedGraph) -> int:
        return max(0, start.complexity - fitted.structure.complexity) + 2

    def _additions(self, fitted: FittedGraph) -> Iterator[WeightedGraph]:
        """The absent edges with the largest score statistics."""
        structure = fitted.structure
        absent = self.knowledge.allowed(structure.nodes) & ~structure.edges & ~ancestors(structure.edges).T
        children, parents = np.nonzero(absent)
        gains = self._score_statistics(fitted, children, structure.loadings[parents])
        for edge in np.argsort(-gains, kind="stable")[:3]:
            if gains[edge] > 0.6 * self.penalty:
                edges = structure.edges.copy()
                edges[children[edge], parents[edge]] = True
                if len(self.knowledge.errors(edges)) == len(structure.errors):
                    yield replace(structure, edges=edges)
                else:
                    yield rewire(self.knowledge, structure, edges)

    def _score_statistics(self, fitted: FittedGraph, children: np.ndarray, parents: Floats) -> Floats:
        problem = EdgeWeights(self.criterion, fitted.structure)
        mixture = problem.mixture(problem.start)
        present = self.criterion.whitener @ problem.derivatives(problem.start, mixture)
        absent = self.criterion.whitener @ problem.by_edges(fitted.structure, mixture, children, parents)
        overlap = present.T @ absent
        explained = fitted.covariance @ overlap
        length = np.einsum("se,se->e", absent, absent)
        information = length - np.einsum("ke,ke->e", overlap, explained)
        slopes = fitted.minimum.residuals @ absent - (fitted.minimum.residuals @ present) @ explained
        return np.asarray(slopes**2 / np.maximum(information, 1e-4 * length + 1e-12))

    def _local_changes(self, fitted: FittedGraph) -> Iterator[tuple[bytes, Flags]]:
        structure, size = fitted.structure, self.knowledge.size
        allowed = self.knowledge.allowed(structure.nodes)
        removable = self._removable(structure.edges)
        wald = fitted.minimum.parameters**2 / fitted.covariance.diagonal()
        for edge, (child, parent) in enumerate(zip(*np.nonzero(structure.edges), strict=True)):
            if not removable[child, parent]:
                continue
            edges = structure.edges.copy()
            edges[child, parent] = False
            if wald[edge] < 4 * self.penalty:
                yield b"delete %d %d" % (child, parent), edges.copy()
            if allowed[parent, child]:
                edges[[child, parent]] = edges[child] | edges[parent]
                edges[parent, child] = True
                edges &= allowed
                if not ancestors(edges).diagonal().any():
                    yield b"reverse %d %d" % (child, parent), edges
        yield from self._exchanges(structure, size)

    def _exchanges(self, structure: WeightedGraph, size: int) -> Iterator[tuple[bytes, Flags]]:
        """A measured leaf takes over the children of a variable that it closely follows."""
        allowed, fixed = self.knowledge.allowed(structure.nodes), self.knowledge.fixed(structure.nodes)
        for leaf in np.setdiff1d(np.flatnonzero(self.knowledge.measured), structure.errors):
            for parent in np.flatnonzero(structure.edges[leaf]):
                renamed = np.arange(size)
                renamed[[leaf, parent]] = parent, leaf
                edges = structure.edges[renamed][:, renamed]
                if not (edges & ~allowed).any() and not (fixed & ~edges).any():
                    yield b"exchange %d %d" % (leaf, parent), edges

    def _completed(self, structure: WeightedGraph) -> Flags:
        """Every edge that agrees with one causal order of `structure` and keeps its leaves' errors merged."""
        depth = ancestors(structure.edges).sum(axis=1)
        depth[structure.size :] = -1
        rank = np.argsort(np.argsort(depth, kind="stable"))
        edges = (rank[:, None] > rank) & self.knowledge.allowed(structure.nodes)
        edges[:, np.setdiff1d(np.flatnonzero(self.knowledge.measured), structure.errors)] = False
        return edges
