"""The weights that go with an assignment of directions to nodes, which are the solutions of a linear system.

The column of node j is w_j = e_j + sum of b(j, c) w_c over its children, with e_j = 0 if j is hidden.
Write w_j as s_j d_j, for its direction d_j, and t_jc for b(j, c) s_c. Then s_j d_j = e_j + sum of t_jc d_c
is linear in s and t. A node that still has several candidates gets an unknown for each, which can only add
solutions. This linearisation is ours.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import sympy

from theorycheck.algebra.elimination import (
    Basis,
    Vector,
    Vectors,
    add_multiple,
    echelon,
    expand,
    extend,
    plus_multiple,
)
from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.residues import Residues
from theorycheck.graphs.dag import bits
from theorycheck.identify.known.diagram import (
    NON_ZERO,
    ZERO,
    Diagram,
    Directions,
    EquationBlock,
    LatentLoop,
    Restriction,
)

# For each node, the mask of the directions that it can still take.
Candidates = Sequence[int]
# One direction for each node, as masks.
Assignment = list[int]
# An affine function of the free unknowns, with its constant term under this key.
CONSTANT = -1
Quotient = tuple[Vector, Vector]
_MOST_DIRECTIONS = 1 << 20


class Pinning(NamedTuple):
    """A way to obey the constraints that cannot be made linear, at the price of missing some rivals.

    Weights are set to `value`, or if that is None to the true ones.
    """

    value: int | None = None


class _Inconsistent(Exception):
    pass


def settled(mask: int) -> int | None:
    """The one direction in `mask`, if there is just one."""
    return None if mask & mask - 1 else mask.bit_length() - 1


def unsettled(nodes: Iterable[int], candidates: Candidates) -> list[int]:
    """Those of `nodes` that have several directions left."""
    return [node for node in nodes if candidates[node].bit_count() > 1]


def is_constant(form: Vector) -> bool:
    """Whether `form` is a constant other than zero."""
    return form.keys() == {CONSTANT}


def ratio(top: Vector, bottom: Vector, zero: Scalar) -> Scalar | None:
    """The constant that `top` over the non-zero `bottom` is, if it is one."""
    if not top:
        return zero
    if top.keys() != bottom.keys():
        return None
    first, *rest = top
    factor = top[first] / bottom[first]
    return None if any(top[key] - factor * bottom[key] for key in rest) else factor


def unknown(index: int, direction: int) -> int:
    """The number of an s, where `index` is a node, or of a t, where it is the size plus a link."""
    return index * _MOST_DIRECTIONS + direction


def direction_in(number: int) -> int:
    """The direction that an unknown belongs to."""
    return number % _MOST_DIRECTIONS


class SolutionSpace:
    """The solutions of a block's equations. There are none unless `is_solvable`."""

    def __init__(self, solver: Solver, block: EquationBlock, candidates: Candidates) -> None:
        self._graph, self._vectors, self._meter, self._field = (
            solver.graph,
            solver.vectors,
            solver.meter,
            solver.field,
        )
        self._members, self._one = block.members, {CONSTANT: solver.field.one}
        self._candidates = {node: candidates[node] for node in block.scope}
        self._basis: Basis = {}
        self.is_settled = not unsettled(block.scope, candidates)
        self.is_solvable = False
        with suppress(_Inconsistent):
            for node in reversed(block.members):
                for equation in self._equations(node):
                    self._add(equation)
            self._obey(list(block.restrictions), solver.pinning if self.is_settled else None)
            self.is_solvable = True

    def _equations(self, node: int) -> list[Vector]:
        graph, rows = self._graph, Vectors()

        def include(index: int, of: int, factor: Scalar | None) -> None:
            for direction in bits(self._candidates[of] & NON_ZERO):
                key = unknown(index, direction)
                for row, entry in self._vectors.direction(direction).items():
                    rows.setdefault(row, {})[key] = entry if factor is None else factor * entry

        include(node, node, -self._field.one)
        for index in graph.out[node]:
            link = graph.links[index]
            if link.is_fixed:
                include(link.child, link.child, self._field.element(link.weight))
            else:
                include(graph.size + index, link.child, None)
        if node in graph.seen:
            for row, entry in self._vectors.unit(graph.row_of[node]).items():
                rows.setdefault(row, {})[CONSTANT] = entry
        return [rows[row] for row in sorted(rows)]

    def _add(self, equation: Vector) -> None:
        if is_constant(extend(self._basis, equation, self._meter)):
            raise _Inconsistent

    def _solved_for(self, index: int, direction: int) -> Vector:
        return expand({unknown(index, direction): self._field.one}, self._basis, self._meter)[1]

    def _direction(self, node: int) -> int:
        direction = settled(self._candidates[node])
        assert direction is not None, "only a node whose direction is settled has one s and one t"
        return direction

    def scale(self, node: int) -> Vector:
        """The s of a member whose direction is settled."""
        return self._solved_for(node, direction) if (direction := self._direction(node)) else {}

    def product(self, index: int) -> Vector:
        """The t of a link out of a member, once the child's direction is settled.

        For a link into a zero column it is the weight itself, which only constraints can bind.
        """
        _, child, weight, is_fixed = self._graph.links[index]
        if is_fixed:
            return plus_multiple({}, self._field.element(weight), self._divisor(child))
        return self._solved_for(self._graph.size + index, self._direction(child))

    def _divisor(self, child: int) -> Vector:
        return self.scale(child) if self._direction(child) else self._one

    def _require_scales(self) -> None:
        for node in self._members:
            if settled(self._candidates[node]) and not self.scale(node):
                raise _Inconsistent

    def _obey(self, pending: list[Restriction], pinning: Pinning | None) -> None:
        self._require_scales()
        while pending:
            left = [rule for rule in pending if not (rule.is_equation and self._linearised(rule))]
            if len(left) == len(pending):
                if pinning is None:
                    return
                left = left[self._pin(left[0], pinning) :]
                self._require_scales()
            pending = left

    def _quotient(self, index: int) -> Quotient | None:
        """A link's weight as a ratio of affine functions, or None while the child's direction is open."""
        _, child, weight, is_fixed = self._graph.links[index]
        if is_fixed:
            return {CONSTANT: self._field.element(weight)}, self._one
        if settled(self._candidates[child]) is None or not (bottom := self._divisor(child)):
            return None
        return self.product(index), bottom

    def _linearised(self, rule: Restriction) -> bool:
        """Impose an equation on weights, if those of them that vary have one denominator."""
        field = self._field
        values: dict[str, Scalar] = {}
        varying: dict[str, Quotient] = {}
        for name, index in rule.links.items():
            if (quotient := self._quotient(index)) is None:
                return False
            if (value := ratio(*quotient, field.zero)) is None:
                varying[name] = quotient
            values[name] = field.zero if value is None else value
        common = next((bottom for _, bottom in varying.values()), self._one)
        equation: Vector = {}
        for name, (top, bottom) in varying.items():
            if rule.slopes is None or (factor := ratio(common, bottom, field.zero)) is None:
                return False
            add_multiple(equation, field.element(rule.slopes[name]) * factor, top)
        try:
            add_multiple(equation, field.element(rule.expression, values), common)
        except ZeroDivisionError:
            raise _Inconsistent from None
        self._add(equation)
        self._require_scales()
        return True

    def _set(self, quotient: Quotient | None, value: Scalar) -> None:
        if quotient is None:
            raise _Inconsistent
        self._add(plus_multiple(quotient[0], -value, quotient[1]))

    def _pin(self, rule: Restriction, pinning: Pinning) -> bool:
        """Set one weight of `rule`, or all of its parameters. Returns whether that settles it."""
        field, links = self._field, self._graph.links
        if rule.is_equation and rule.slopes is not None and pinning.value is not None:
            quotients = map(self._quotient, rule.links.values())
            varying = next(q for q in quotients if q is None or ratio(*q, field.zero) is None)
            self._set(varying, field.rational(pinning.value))
            return False
        for index in rule.links.values():
            self._set(self._quotient(index), field.element(links[index].weight))
            self._require_scales()
        return True


class Solver:
    """Solves the blocks of the assumed `graph` for the true `vectors`, each case once."""

    def __init__(self, graph: Diagram, vectors: Directions, pinning: Pinning | None = None) -> None:
        self.graph, self.vectors, self.pinning = graph, vectors, pinning
        self.field, self.meter = vectors.field, vectors.meter
        self._spaces: dict[Hashable, SolutionSpace] = {}
        self._feasible: dict[SolutionSpace, bool] = {}

    def space(self, node: int, candidates: Candidates) -> SolutionSpace:
        """The solutions of the block of `node`."""
        block = self.graph.block_of[node]
        key = (block.members[0], *(candidates[member] for member in block.scope))
        if key not in self._spaces:
            self._spaces[key] = SolutionSpace(self, block, candidates)
        return self._spaces[key]

    def is_feasible(self, block: EquationBlock, candidates: Candidates) -> bool:
        """Whether the block has solutions, and once it is settled, one at which I - B can be inverted."""
        space = self.space(block.members[0], candidates)
        if not (space.is_solvable and space.is_settled and block.loops):
            return space.is_solvable
        if space not in self._feasible:
            point = SolutionPoint.at_random(self, candidates, "loop")
            self._feasible[space] = all(
                point.is_regular(loop)
                or ((exact := point.in_symbols()) is not None and exact.is_regular(loop))
                for loop in block.loops
            )
        return self._feasible[space]


class SolutionPoint:
    """The weights that `parameter`, which gives each free unknown a value, picks from the solution spaces.

    Only the nodes in `solved`, if that is given, are solved for; the others keep their true columns.
    """

    def __init__(
        self,
        solver: Solver,
        candidates: Candidates,
        parameter: Callable[[int], Scalar],
        solved: Container[int] | None = None,
    ) -> None:
        self.solver, self.candidates, self.field = solver, candidates, solver.field
        self.used: dict[int, Scalar] = {}
        self._parameter, self._solved = parameter, solved

    @classmethod
    def at_random(cls, solver: Solver, candidates: Candidates, salt: str) -> SolutionPoint:
        def parameter(number: int) -> Scalar:
            return solver.field.rational(
                int.from_bytes(hashlib.sha256(f"{salt} {number}".encode()).digest()[:16])
            )

        return cls(solver, candidates, parameter)

    def in_symbols(self) -> SolutionPoint | None:
        """The point with a symbol for each unknown used so far, to confirm exactly what numbers showed.

        Modulo a prime there is nothing to confirm, as the verdict gives its chance of error.
        """
        return None if isinstance(self.field, Residues) else _SymbolicPoint(self)

    def lifted(self, constant: Scalar) -> Scalar:
        return constant

    def free(self, number: int) -> Scalar:
        if number not in self.used:
            self.used[number] = self._parameter(number)
        return self.used[number]

    def _at(self, form: Vector) -> Scalar:
        terms = (
            self.lifted(x) if key == CONSTANT else self.lifted(x) * self.free(key) for key, x in form.items()
        )
        return self.field.sum(list(terms))

    def direction(self, node: int) -> int:
        return self.candidates[node].bit_length() - 1

    def entries(self, node: int, at: Sequence[int]) -> list[Scalar]:
        """The entries that the direction of `node` has for some variables that are not latent."""
        if (direction := self.direction(node)) == ZERO:
            return [self.field.zero] * len(at)
        return self.solver.vectors.entries(direction, [self.solver.graph.names[row] for row in at])

    def is_solved(self, node: int) -> bool:
        return self._solved is None or node in self._solved

    def _space(self, node: int) -> SolutionSpace:
        return self.solver.space(node, self.candidates)

    def scale(self, node: int) -> Scalar:
        if not self.is_solved(node):
            return self.solver.vectors.scale(node)
        return self._at(self._space(node).scale(node))

    def weight(self, index: int, *, scaled: bool = True) -> Scalar:
        """A link's weight. Unless it is `scaled`, the s of its child is taken to be 1."""
        parent, child, weight, is_fixed = self.solver.graph.links[index]
        is_void = self.direction(child) == ZERO
        if is_fixed or (is_void and not self.is_solved(parent)):
            return self.lifted(self.solver.field.element(weight))
        if self.is_solved(parent):
            product = self._at(self._space(parent).product(index))
        else:
            product = self.field.element(weight) * self.solver.vectors.scale(child)
        return product if is_void or not scaled else product / self.scale(child)

    def is_regular(self, loop: LatentLoop) -> bool:
        """Whether the latents' columns of I - B are independent on the loop, whatever each row's scale."""
        graph = self.solver.graph
        block, columns = graph.block_of[loop.latents[0]].members, []
        for latent in loop.latents:
            column = {latent: -self.field.one}
            for index in graph.out[latent]:
                child = graph.links[index].child
                if child in loop.members and (w := self.weight(index, scaled=child in block)):
                    column[child] = w
            columns.append(column)
        return len(echelon(columns)) == len(columns)


class _SymbolicPoint(SolutionPoint):
    def __init__(self, point: SolutionPoint) -> None:
        field = Field(sympy.Symbol(f"u{number}") for number in point.used)
        super().__init__(point.solver, point.candidates, lambda number: field.symbol(f"u{number}"))
        self.field = field

    def lifted(self, constant: Scalar) -> Scalar:
        return self.field.element(self.solver.field.expression(constant))
