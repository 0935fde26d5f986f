"""The search over assignments of directions to nodes: constraint propagation with backjumping.

Each node's domain is the set of directions that it can still take. Propagation rules directions out, each
time with a reason that can be replayed. The search splits on only the nodes that bear on the quantity, and
jumps back over a split that a contradiction does not depend on (Prosser 1993). A case is followed to a whole
rival only when it gives a new value, and then by repairing a rival in hand where the case breaks it. So
independent parts of a graph are never multiplied out.

The formulation is ours. Tramontano et al. (2024) give a related certifier, for acyclic graphs whose latents
are roots, at generic weights.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Literal, NamedTuple

from theorycheck.algebra.elimination import echelon, expand
from theorycheck.core import limits
from theorycheck.core.errors import LimitError
from theorycheck.core.limits import Budget
from theorycheck.graphs.components import joined, largest_matching, strong_components
from theorycheck.graphs.dag import bits, mask_of, reached_beyond, transposed
from theorycheck.identify.known.diagram import NON_ZERO, ZERO, Diagram, Directions, EquationBlock
from theorycheck.identify.known.rivals import NoValue, Quantity, Reading
from theorycheck.identify.known.solutions import Assignment, Solver, settled, unsettled

# For each node, the mask of the directions that it can still take.
Domains = list[int]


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


@dataclass
class Contradiction(Exception):
    reason: Deduction


def _by_support(graph: Diagram, found: Directions) -> Domains:
    """A column is zero outside its node's descendants, and off a loop not zero where its node is seen."""
    supports = found.supports
    if graph is not found.truth:
        rows = found.truth.row_of
        supports = [mask_of(graph.rows[rows[node]] for node in bits(support)) for support in supports]
    non_zero_at, candidates = transposed(supports, graph.size), []
    for node, reach in enumerate(graph.reach):
        is_shown, outside = node in graph.indicator_of and node not in graph.looped, ~reach
        pool = bits(non_zero_at[graph.indicator_of[node]]) if is_shown else range(len(supports))
        candidates.append(mask_of(d for d in pool if not supports[d] & outside))
    return candidates


class ConstraintPropagation:
    """Applies the rules to lists of candidates, in place, until none cuts any more."""

    def __init__(self, solver: Solver, start: Domains, directions: int, budget: Budget) -> None:
        self._solver, self._graph, self._budget = solver, solver.graph, budget
        self._takers = transposed(start, directions + 1)
        # Counting looks at one cluster of directions, and the nodes that can take them, at a time.
        self._clusters = [((1 << directions + 1) - 2, list(range(len(start))))]
        self._cluster_of = dict.fromkeys(range(len(start)), 0)

    def takers(self, direction: int, candidates: Domains) -> list[int]:
        """The nodes that can still take `direction`."""
        return [node for node in bits(self._takers[direction]) if candidates[node] >> direction & 1]

    def localise(self, candidates: Domains) -> None:
        """From now on, count only among the directions that `candidates` leave contested."""
        contested = self._clusters[0][0] & ~_covered(candidates)
        wanted = {node: mask & contested for node, mask in enumerate(candidates) if mask & contested}
        parts = joined(bits(contested), map(bits, wanted.values()))
        place = {direction: index for index, part in enumerate(parts) for direction in part}
        self._clusters = [(mask_of(part), []) for part in parts]
        self._cluster_of = {node: place[mask.bit_length() - 1] for node, mask in wanted.items()}
        for node, index in self._cluster_of.items():
            self._clusters[index][1].append(node)

    def propagate(
        self, candidates: Domains, changed: int, steps: list[Deduction], *, solve: bool = True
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
            changed = _union(step.changes for step in steps[start:])
            touched |= changed
        for block in graph.blocks_around(bits(touched) if solve else ()):
            if not self._solver.is_feasible(block, candidates):
                raise Contradiction(Deduction("rank", mask_of(block.scope), node=block.members[0]))
        return touched

    def _span(self, candidates: Domains, node: int, steps: list[Deduction]) -> None:
        graph, vectors, meter = self._graph, self._solver.vectors, self._solver.meter
        below = _union(candidates[child] for child in graph.children[node])
        if not (doubtful := candidates[node] & ~below & NON_ZERO):
            return
        spanning = [vectors.direction(direction) for direction in bits(below & NON_ZERO)]
        spanning += [vectors.unit(graph.row_of[node])] if node in graph.seen else []
        basis = echelon(spanning, meter)
        if cut := mask_of(d for d in bits(doubtful) if expand(vectors.direction(d), basis, meter)[1]):
            candidates[node] &= ~cut
            step = Deduction(
                "span", mask_of([node, *graph.children[node]]), 1 << node, node, candidates[node]
            )
            if not candidates[node]:
                raise Contradiction(step)
            steps.append(step)

    def _counting(self, directions: int, changes: int = 0) -> Deduction:
        return Deduction("counting", reached_beyond(directions, self._takers), changes, directions=directions)

    def _count(self, candidates: Domains, directions: int, nodes: list[int], steps: list[Deduction]) -> None:
        """Every direction needs a node of its own, so k directions use up the k nodes that can take them.

        These Hall sets are found from a largest matching and its strong components, as in Régin (1994).
        """
        needed = directions & ~_covered(candidates[node] for node in nodes)
        takers = {direction: mask_of(self.takers(direction, candidates)) for direction in bits(needed)}
        self._budget.spend(len(nodes) // 8 + len(takers))
        order = list(takers)
        matched = {node: order[row] for node, row in largest_matching(takers.values()).items()}

        def competing(direction: int) -> list[int]:
            return [matched[node] for node in bits(takers[direction]) if node in matched]

        if unmatched := needed & ~mask_of(matched.values()):
            parts = strong_components([next(bits(unmatched))], competing)
            raise Contradiction(self._counting(_union(map(mask_of, parts))))
        used = 0
        for part in strong_components(order, competing):
            able = _union(takers[direction] for direction in part) & ~used
            if able.bit_count() == len(part):
                used, allowed = used | able, mask_of(part)
                if cut := [node for node in bits(able) if candidates[node] & ~allowed]:
                    for node in cut:
                        candidates[node] &= allowed
                    steps.append(self._counting(allowed, mask_of(cut)))


def _union(masks: Iterable[int]) -> int:
    return reduce(or_, masks, 0)


def _covered(masks: Iterable[int]) -> int:
    """The directions that some node is sure to take."""
    return _union(mask for mask in masks if mask.bit_count() == 1)


@dataclass
class CaseTree:
    """After `steps`, a case is `excluded`, or gives `value`, or splits on the direction of a node.

    `reads` is the mask of the nodes on whose candidates the ending depends.
    """

    steps: list[Deduction] = field(default_factory=list)
    reads: int = 0
    excluded: Deduction | None = None
    value: Reading | None = None
    split: int | None = None
    cases: dict[int, "CaseTree"] = field(default_factory=dict)

    def needs(self) -> tuple[list[Deduction], int]:
        """The steps that the ending rests on, and the nodes on whose earlier candidates all of it does."""
        kept, reads = [], self.reads
        for step in reversed(self.steps):
            if step.changes & reads:
                kept.append(step)
                reads |= step.reads
        return kept[::-1], reads


@dataclass
class Enumeration:
    """The values found, each with a rival's directions. `varying` has those of a rival on which it is open.

    `proof` shows that there is no other value, if the search ran to its end, and `stopped` names the
    limit that it passed if it did not.
    """

    values: dict[Reading, Assignment] = field(default_factory=dict)
    varying: Assignment | None = None
    proof: CaseTree | None = None
    has_undefined: bool = False
    stopped: str | None = None


class _State(NamedTuple):
    """`touched` is the mask of the nodes whose candidates may break the rival in hand.

    `depth` counts the splits that led here.
    """

    candidates: Domains
    touched: int
    depth: int = 0


@dataclass
class _Found(Exception):
    assignment: Assignment


class _Varying(Exception):
    """The quantity has infinitely many values, so the search can stop."""


class CaseSearch:
    """The rivals on one graph. `base` is one of them, or None if `opening` shows that there is none."""

    def __init__(self, solver: Solver, budget: Budget) -> None:
        found = solver.vectors
        self.solver, self.graph, self._budget = solver, solver.graph, budget
        graph, truth, count = self.graph, found.truth, len(found.leaders) - 1
        start = _by_support(graph, found)
        self._propagation = ConstraintPropagation(solver, start, count, budget)
        own = dict(zip(truth.names, found.own, strict=True))
        self._guess = [1 << own.get(name, ZERO) for name in graph.names]
        # A node that the truth does not name starts with the direction of one that the graph does not.
        unnamed = (node for node, name in enumerate(graph.names) if name not in own)
        left_out = sorted(own[name] for name in own.keys() - graph.names)
        for node, direction in zip(unnamed, left_out, strict=False):
            self._guess[node] = 1 << direction
        is_verified, everything = graph is truth and solver.pinning is None, (1 << graph.size) - 1
        # The directions of which it is not yet known that the rival in hand gives them to some node.
        self._unchecked = 0 if is_verified else (1 << count + 1) - 2
        self.opening, self._root = CaseTree(), _State(start, 0)
        self.base: Assignment | None = self._guess if is_verified else None
        try:
            if 0 in start:
                raise Contradiction(Deduction("support", 1 << start.index(0), node=start.index(0)))
            self._propagation.propagate(start, everything, self.opening.steps, solve=not is_verified)
            self._propagation.localise(start)
            if not is_verified:
                self._complete(_State(start, everything), self.opening)
        except Contradiction as error:
            self.opening.excluded, self.opening.reads, self.base = error.reason, error.reason.reads, None
        except _Found as success:
            self.base = self._guess = success.assignment
            self._unchecked = 0

    def _split(
        self,
        state: _State,
        node: int,
        first: int,
        branch: CaseTree,
        follow: Callable[[_State, CaseTree], bool],
    ) -> bool:
        """Follow each direction of `node` into `branch`. Returns whether every case is excluded."""
        branch.split, branch.reads, are_excluded = node, 1 << node, True
        for direction in sorted(bits(state.candidates[node]), key=lambda d: (not first >> d & 1, d == ZERO)):
            self._budget.spend(1 + len(state.candidates) // 256)
            candidates, case, touched = list(state.candidates), CaseTree(), -1
            candidates[node] = 1 << direction
            try:
                touched = self._propagation.propagate(candidates, 1 << node, case.steps)
            except Contradiction as error:
                case.excluded, case.reads, is_excluded = error.reason, error.reason.reads, True
            else:
                limits.enforce(depth := state.depth + 1, limits.NESTED_CASES, "nested cases")
                is_excluded = follow(_State(candidates, state.touched | touched, depth), case)
            if is_excluded and not case.reads & touched:
                # The reason has nothing to do with this split, so it holds for the other cases too.
                vars(branch).update(vars(case), steps=branch.steps)
                return True
            branch.cases[direction] = case
            branch.reads |= case.needs()[1]
            are_excluded &= is_excluded
        return are_excluded

    def _conflict(self, state: _State) -> tuple[int, int] | Assignment:
        """A node to split on and the directions to try first, unless the rival in hand can be kept."""
        candidates, guess = state.candidates, self._guess
        moved = [node for node in bits(state.touched) if not candidates[node] & guess[node]]
        if unassigned := unsettled(moved, candidates):
            node = self._tightest(self.graph.blocks_around(unassigned), candidates)
            return node, guess[node]
        assignment, vacated = list(guess), self._unchecked
        for node in moved:
            assignment[node] = candidates[node]
            vacated |= guess[node]
        for direction in bits(vacated & NON_ZERO):
            takers = self._propagation.takers(direction, candidates)
            if all(assignment[node] != 1 << direction for node in takers):
                return takers[0], 1 << direction
        blocks = self.graph.blocks_around(range(self.graph.size) if self._unchecked else moved)
        if broken := [block for block in blocks if not self.solver.is_feasible(block, assignment)]:
            node = self._tightest(broken, candidates)
            return node, ~guess[node]
        return assignment

    @staticmethod
    def _tightest(blocks: list[EquationBlock], candidates: Domains) -> int:
        """An open node of the block that has the fewest cases left, so that a wrong choice fails soon."""
        cases = [(math.prod(candidates[node].bit_count() for node in b.scope), b.scope) for b in blocks]
        _, scope = min(case for case in cases if case[0] > 1)
        return min(unsettled(scope, candidates), key=lambda node: candidates[node].bit_count())

    def _complete(self, state: _State, branch: CaseTree) -> bool:
        """Raise `_Found` with a rival within `state`, or else fill `branch` with the proof that none is."""
        if isinstance(conflict := self._conflict(state), list):
            raise _Found(conflict)
        return self._split(state, *conflict, branch, self._complete)

    def enumerate_values(self, quantity: Quantity) -> Enumeration:
        """Every value of `quantity`, with that of the rival in hand first."""
        found, proof = Enumeration(), CaseTree()

        def record(value: Reading, assignment: Assignment) -> None:
            if value is NoValue.OPEN:
                found.varying = assignment
                raise _Varying
            if value is NoValue.UNDEFINED:
                found.has_undefined = True
            else:
                found.values[value] = assignment

        def explore(state: _State, branch: CaseTree) -> bool:
            value = quantity.value(self.solver, state.candidates)
            if value is NoValue.OPEN and (nodes := unsettled(quantity.scope, state.candidates)):
                node = nodes[0]
                return self._split(state, node, self._guess[node], branch, explore)
            if value not in found.values and not (value is NoValue.UNDEFINED and found.has_undefined):
                try:
                    return self._complete(state, branch)
                except _Found as success:
                    record(value, success.assignment)
            vars(branch).update(vars(CaseTree(branch.steps, mask_of(quantity.scope), value=value)))
            return False

        try:
            if self.base is not None:
                record(quantity.value(self.solver, self.base), self.base)
                explore(self._root, proof)
            found.proof = proof
        except _Varying:
            pass
        except LimitError as error:
            found.stopped = str(error)
        return found
