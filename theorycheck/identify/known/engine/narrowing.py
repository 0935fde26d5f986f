"""Ruling directions out for nodes, each time with a reason that can be replayed."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from theorycheck.algebra.elimination import echelon, expand
from theorycheck.core.limits import Budget
from theorycheck.graphs.components import joined, strong_components
from theorycheck.graphs.dag import bits, mask_of
from theorycheck.graphs.matching import largest_matching
from theorycheck.identify.known.engine.directions import ZERO, Directions
from theorycheck.identify.known.engine.solver import Solver
from theorycheck.identify.known.engine.spaces import settled


class Deduction(NamedTuple):
    """One reason, which depends on the candidates of the nodes in `reads` and cuts those in `changes`.

    By "support", `node` can take no direction. By "span", it can keep only `directions`. By "counting",
    no more nodes can take `directions` than there are of those. By "rank", the block of `node` is unsolvable.
    """

    by: Literal["support", "span", "counting", "rank"]
    reads: int
    changes: int = 0
    node: int = -1
    directions: int = 0


class Contradiction(Exception):
    def __init__(self, reason: Deduction) -> None:
        self.reason = reason


def by_support(solver: Solver, found: Directions) -> list[int]:
    """A column is zero outside its node's descendants, and off a loop not zero where its node is seen."""
    graph, supports = solver.graph, found.supports
    if graph is not found.truth:
        rows = found.truth.row_of
        supports = [mask_of(graph.rows[rows[node]] for node in bits(support)) for support in supports]
    # In causal order, a column that is not zero at a node has no row before that node's.
    starting: dict[int, list[int]] = {}
    for number, support in enumerate(supports[1:], start=1):
        starting.setdefault(
            min(graph.variable_at[node] for node in _first_rows(support, graph.first_error)), []
        ).append(number)
    candidates = []
    for node in range(graph.size):
        outside = ~graph.reach[node]
        if node in graph.sight and node not in graph.looped:
            sight = graph.sight[node]
            pool = (d for d in starting.get(graph.variable_at[node], ()) if supports[d] >> sight & 1)
            candidates.append(mask_of(d for d in pool if not supports[d] & outside))
        else:
            candidates.append(mask_of(d for d, support in enumerate(supports) if not support & outside))
    return candidates


def _first_rows(support: int, first_error: int) -> list[int]:
    """The earliest observed node and the earliest measurement in `support`."""
    parts = (support, support >> first_error << first_error)
    return [(part & -part).bit_length() - 1 for part in parts if part]


class Narrowing:
    """Applies the rules to lists of candidates, in place, until none cuts any more."""

    def __init__(self, solver: Solver, start: list[int], directions: int, budget: Budget) -> None:
        self._solver, self._graph, self._budget = solver, solver.graph, budget
        self.takers = [0] * (directions + 1)
        for node, mask in enumerate(start):
            for direction in bits(mask):
                self.takers[direction] |= 1 << node
        # Counting looks at one cluster of directions, and the nodes that can take them, at a time.
        self._clusters = [((1 << directions + 1) - 2, list(range(len(start))))]
        self._cluster_of = dict.fromkeys(range(len(start)), 0)

    def localise(self, candidates: list[int]) -> None:
        """From now on, count only among the directions that `candidates` leave contested."""
        contested = self._clusters[0][0] & ~_covered(candidates)
        wanted = {node: mask & contested for node, mask in enumerate(candidates) if mask & contested}
        parts = joined(bits(contested), map(bits, wanted.values()))
        place = {direction: index for index, part in enumerate(parts) for direction in part}
        self._clusters = [(mask_of(part), []) for part in parts]
        self._cluster_of = {node: place[mask.bit_length() - 1] for node, mask in wanted.items()}
        for node, index in self._cluster_of.items():
            self._clusters[index][1].append(node)

    def narrow(
        self, candidates: list[int], changed: int, steps: list[Deduction], *, solve: bool = True
    ) -> int:
        """Follow up the nodes in `changed`, and return all that changed. It may raise `Contradiction`."""
        graph, touched = self._graph, changed
        while changed:
            nodes, start = list(bits(changed)), len(steps)
            self._budget.spend(len(nodes))
            for index in sorted({self._cluster_of[node] for node in nodes if node in self._cluster_of}):
                self._count(candidates, *self._clusters[index], steps)
            parents = (parent for child in nodes for parent in graph.parents[child])
            for node in sorted({*nodes, *parents}, reverse=True):
                if settled(candidates[node]) is None:
                    self._span(candidates, node, steps)
            changed = 0
            for step in steps[start:]:
                changed |= step.changes
            touched |= changed
        for block in graph.blocks_around(bits(touched) if solve else ()):
            if not self._solver.is_feasible(block, candidates):
                raise Contradiction(Deduction("rank", mask_of(block.scope), node=block.members[0]))
        return touched

    def _span(self, candidates: list[int], node: int, steps: list[Deduction]) -> None:
        graph, vectors, meter = self._graph, self._solver.vectors, self._solver.meter
        below = 0
        for child in graph.children[node]:
            below |= candidates[child]
        doubtful = list(bits(candidates[node] & ~below & ~(1 << ZERO)))
        if not doubtful:
            return
        spanning = [vectors.direction(direction) for direction in bits(below & ~(1 << ZERO))]
        spanning += [vectors.unit(graph.row_of[node])] if node in graph.seen else []
        keys = {key for vector in spanning for key in vector}
        inside = [direction for direction in doubtful if vectors.direction(direction).keys() <= keys]
        basis = echelon(spanning, meter) if inside else {}
        kept = (d for d in inside if not expand(vectors.direction(d), basis, meter)[1])
        if cut := mask_of(doubtful) & ~mask_of(kept):
            candidates[node] &= ~cut
            step = Deduction(
                "span", mask_of([node, *graph.children[node]]), 1 << node, node, candidates[node]
            )
            if not candidates[node]:
                raise Contradiction(step)
            steps.append(step)

    def _counting(self, directions: Iterable[int], changes: int = 0) -> Deduction:
        mask, reads = mask_of(directions), 0
        for direction in bits(mask):
            reads |= self.takers[direction]
        return Deduction("counting", reads, changes, directions=mask)

    def _count(
        self, candidates: list[int], directions: int, nodes: list[int], steps: list[Deduction]
    ) -> None:
        """Every direction needs a node of its own, so k directions use up the k nodes that can take them."""
        needed = directions & ~_covered(candidates[node] for node in nodes)
        takers = dict.fromkeys(bits(needed), 0)
        for node in nodes:
            for direction in bits(candidates[node] & needed):
                takers[direction] |= 1 << node
        self._budget.spend(len(nodes) // 8 + len(takers))
        order = list(takers)
        matched = {node: order[row] for node, row in largest_matching(takers.values()).items()}

        def rivals(direction: int) -> list[int]:
            return [matched[node] for node in bits(takers[direction]) if node in matched]

        for unmatched in sorted(takers.keys() - matched.values())[:1]:
            raise Contradiction(
                self._counting(d for part in strong_components([unmatched], rivals) for d in part)
            )
        used = 0
        for part in strong_components(order, rivals):
            able = 0
            for direction in part:
                able |= takers[direction] & ~used
            if able.bit_count() == len(part):
                used, allowed = used | able, mask_of(part)
                if cut := [node for node in bits(able) if candidates[node] & ~allowed]:
                    for node in cut:
                        candidates[node] &= allowed
                    steps.append(self._counting(part, mask_of(cut)))


def _covered(masks: Iterable[int]) -> int:
    """The directions that some node is sure to take."""
    covered = 0
    for mask in masks:
        if not mask & mask - 1:
            covered |= mask
    return covered
