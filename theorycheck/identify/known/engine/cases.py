"""The values of a quantity over all rivals, by a case split on only the nodes that bear on it.

A case is followed to a whole rival only when it gives a new value, and then by mending a rival in hand
where the case breaks it. So independent parts of a graph are never multiplied out.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from theorycheck.core import limits
from theorycheck.core.errors import LimitError
from theorycheck.graphs.dag import bits, mask_of
from theorycheck.identify.known.engine.diagram import Block
from theorycheck.identify.known.engine.directions import ZERO, Directions
from theorycheck.identify.known.engine.narrowing import Contradiction, Deduction, Narrowing, by_support
from theorycheck.identify.known.engine.quantities import NoValue, Quantity, Reading
from theorycheck.identify.known.engine.solver import Solver
from theorycheck.identify.known.engine.spaces import settled

# One direction for each node, as masks.
Assignment = list[int]


@dataclass
class Branch:
    """After `steps`, a case is `excluded`, or gives `value`, or splits on the direction of a node.

    `reads` is the mask of the nodes on whose candidates the ending depends.
    """

    steps: list[Deduction] = field(default_factory=list)
    reads: int = 0
    excluded: Deduction | None = None
    value: Reading | None = None
    split: int | None = None
    cases: dict[int, "Branch"] = field(default_factory=dict)

    def needs(self) -> tuple[list[Deduction], int]:
        """The steps that the ending rests on, and the nodes on whose earlier candidates all of it does."""
        return needed_steps(self.steps, self.reads)


def needed_steps(steps: list[Deduction], reads: int) -> tuple[list[Deduction], int]:
    kept = []
    for step in reversed(steps):
        if step.changes & reads:
            kept.append(step)
            reads |= step.reads
    return kept[::-1], reads


@dataclass
class Survey:
    """The values found, each with a rival's directions. `varying` has those of a rival on which it is open.

    `proof` shows that there is no other value, if the search ran to its end, and `stopped` names the
    limit that it passed if it did not.
    """

    values: dict[Reading, Assignment] = field(default_factory=dict)
    varying: Assignment | None = None
    proof: Branch | None = None
    has_undefined: bool = False
    base_value: Reading | None = None
    stopped: str | None = None


class _State(NamedTuple):
    """`touched` is the mask of the nodes whose candidates may break the rival in hand."""

    candidates: list[int]
    touched: int


class _Found(Exception):
    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment


class _Enough(Exception):
    pass


class CaseSearch:
    """The rivals on one graph. `base` is one of them, or None if `opening` shows that there is none."""

    def __init__(self, solver: Solver, found: Directions, budget: limits.Budget) -> None:
        self.solver, self.graph, self._budget = solver, solver.graph, budget
        graph, truth, count = self.graph, found.truth, len(found.leaders) - 1
        start = by_support(solver, found)
        if solver.pinning is not None:
            _keep_constrained_noises(start, solver, found)
        self._narrowing = Narrowing(solver, start, count, budget)
        own = dict(zip(truth.names, found.own, strict=True))
        self._guess = [1 << own.get(name, ZERO) for name in graph.names]
        # A node that the truth does not name starts with the direction of one that the graph does not.
        strangers = (node for node, name in enumerate(graph.names) if name not in own)
        left_out = sorted(own[name] for name in own.keys() - graph.names)
        for node, direction in zip(strangers, left_out, strict=False):
            self._guess[node] = 1 << direction
        self._is_verified = graph is truth and solver.pinning is None
        self._unchecked = 0 if self._is_verified else (1 << count + 1) - 2
        self.opening, self._root = Branch(), _State(start, 0)
        self.base: Assignment | None = self._guess
        try:
            self._open(start)
        except _Found as success:
            self.base = self._guess = success.assignment
            self._unchecked = 0

    def _open(self, start: list[int]) -> None:
        everything = (1 << len(start)) - 1
        try:
            if 0 in start:
                raise Contradiction(Deduction("support", 1 << start.index(0), node=start.index(0)))
            self._narrowing.narrow(start, everything, self.opening.steps, solve=not self._is_verified)
        except Contradiction as error:
            self.opening.excluded, self.opening.reads, self.base = error.reason, error.reason.reads, None
            return
        self._narrowing.localise(start)
        if not self._is_verified:
            self._complete(_State(start, everything), self.opening, 0)
            self.base = None

    def _split(
        self, state: _State, node: int, first: int, branch: Branch, follow: Callable[[_State, Branch], bool]
    ) -> bool:
        """Follow each direction of `node` into `branch`. Returns whether every case is excluded."""
        branch.split, branch.reads, are_excluded = node, 1 << node, True
        for direction in sorted(bits(state.candidates[node]), key=lambda d: (not first >> d & 1, d == ZERO)):
            self._budget.spend(1 + len(state.candidates) // 256)
            candidates, case, touched = list(state.candidates), Branch(), -1
            candidates[node] = 1 << direction
            try:
                touched = self._narrowing.narrow(candidates, 1 << node, case.steps)
            except Contradiction as error:
                case.excluded, case.reads, is_excluded = error.reason, error.reason.reads, True
            else:
                is_excluded = follow(_State(candidates, state.touched | touched), case)
            if is_excluded and not case.reads & touched:
                # The reason has nothing to do with this split, so it holds for the other cases too.
                vars(branch).update(vars(case), steps=branch.steps)
                return True
            branch.cases[direction] = case
            branch.reads |= case.needs()[1]
            are_excluded &= is_excluded
        return are_excluded

    def _flaw(self, state: _State) -> tuple[int, int] | Assignment:
        """A node to split on and the directions to try first, unless the rival in hand can be kept."""
        candidates, guess = state.candidates, self._guess
        moved = [node for node in bits(state.touched) if not candidates[node] & guess[node]]
        if homeless := [node for node in moved if settled(candidates[node]) is None]:
            node = self._tightest(self.graph.blocks_around(homeless), candidates)
            return node, guess[node]
        assignment, vacated = list(guess), self._unchecked
        for node in moved:
            assignment[node] = candidates[node]
            vacated |= guess[node]
        for direction in bits(vacated & ~(1 << ZERO)):
            takers = [
                node for node in bits(self._narrowing.takers[direction]) if candidates[node] >> direction & 1
            ]
            if all(assignment[node] != 1 << direction for node in takers):
                return takers[0], 1 << direction
        blocks = self.graph.blocks_around(range(self.graph.size) if self._unchecked else moved)
        if broken := [block for block in blocks if not self.solver.is_feasible(block, assignment)]:
            node = self._tightest(broken, candidates)
            return node, ~guess[node]
        return assignment

    @staticmethod
    def _tightest(blocks: list[Block], candidates: list[int]) -> int:
        """An open node of the block that has the fewest cases left, so that a wrong choice fails soon."""
        cases = [(math.prod(candidates[node].bit_count() for node in b.scope), b.scope) for b in blocks]
        _, scope = min(case for case in cases if case[0] > 1)
        return min(
            (node for node in scope if settled(candidates[node]) is None),
            key=lambda n: candidates[n].bit_count(),
        )

    def _complete(self, state: _State, branch: Branch, depth: int) -> bool:
        """Raise `_Found` with a rival within `state`, or else fill `branch` with the proof that none is."""
        limits.enforce(depth, limits.NESTED_CASES, "nested cases")
        if isinstance(flaw := self._flaw(state), list):
            raise _Found(flaw)
        return self._split(state, *flaw, branch, partial(self._complete, depth=depth + 1))

    def survey(self, quantity: Quantity) -> Survey:
        """Every value of `quantity`, with that of the rival in hand first."""
        found, proof = Survey(), Branch()

        def record(value: Reading, assignment: Assignment) -> None:
            if value is NoValue.OPEN:
                found.varying = assignment
            elif value is NoValue.UNDEFINED:
                found.has_undefined = True
            else:
                found.values[value] = assignment
            if found.varying:
                raise _Enough

        def explore(state: _State, branch: Branch, depth: int) -> bool:
            limits.enforce(depth, limits.NESTED_CASES, "nested cases")
            value = quantity.value(self.solver, state.candidates)
            open_nodes = (node for node in quantity.scope if settled(state.candidates[node]) is None)
            if value is NoValue.OPEN and (node := next(open_nodes, None)) is not None:
                return self._split(state, node, self._guess[node], branch, partial(explore, depth=depth + 1))
            if value not in found.values and not (value is NoValue.UNDEFINED and found.has_undefined):
                try:
                    return self._complete(state, branch, depth)
                except _Found as success:
                    record(value, success.assignment)
            vars(branch).update(vars(Branch(branch.steps, mask_of(quantity.scope), value=value)))
            return False

        if self.base is not None:
            try:
                found.base_value = quantity.value(self.solver, self.base)
                record(found.base_value, self.base)
                explore(self._root, proof, 0)
            except _Enough:
                return found
            except LimitError as error:
                found.stopped = str(error)
                return found
        found.proof = proof
        return found


def _keep_constrained_noises(candidates: list[int], solver: Solver, found: Directions) -> None:
    """A constraint on a variance is surely met where the nodes that share that direction stay the same."""
    noises = [node for rule in solver.graph.restrictions for node in rule.noises.values()]
    if noises and solver.graph is not found.truth:
        candidates[noises[0]] = 0
    elif noises:
        kept = mask_of(found.own[node] for node in noises) & ~(1 << ZERO)
        for node, own in enumerate(found.own):
            candidates[node] &= 1 << own if kept >> own & 1 or node in noises else ~kept
