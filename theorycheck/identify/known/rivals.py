"""Rivals, which are weights on the assumed graph that give the same data, and what is asked of them.

A rival is rebuilt exactly from its directions: its weights, and the noises that make its data the truth's.
A weight or a total effect is identified when it has one value over all rivals.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from random import Random
from typing import cast

import sympy

from theorycheck.algebra.elimination import ReducedForm, Vector
from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.weights import WeightReader, weight_text
from theorycheck.core import limits
from theorycheck.core.errors import LimitError
from theorycheck.core.witnesses import NoiseGroup
from theorycheck.graphs.dag import bits
from theorycheck.identify.known.diagram import ZERO, Diagram, ExactDirections
from theorycheck.identify.known.solutions import (
    CONSTANT,
    Assignment,
    Candidates,
    SolutionPoint,
    Solver,
    direction_in,
    ratio,
    settled,
)
from theorycheck.models.constraints import Edge
from theorycheck.models.effects import term_budget
from theorycheck.models.model import Model, build_model
from theorycheck.models.names import fresh_name


class NoValue(Enum):
    OPEN = "it is not constant on the solutions, or not yet known to be"
    UNDEFINED = "setting the cause leaves a loop with no solution"


# A value, with the directions of the ends that are measured in their units if there are any.
Reading = Scalar | tuple[Scalar | int | None, ...] | NoValue


class Quantity(ABC):
    """`solved` are the nodes whose blocks bear on it, and `scope` those whose directions do."""

    def __init__(self, graph: Diagram, ends: Iterable[int], solved: Iterable[int]) -> None:
        self.graph = graph
        blocks = [graph.block_of[node] for node in solved]
        self.solved = tuple(dict.fromkeys(node for block in blocks for node in block.members))
        self.scope = tuple(dict.fromkeys((*ends, *(node for block in blocks for node in block.scope))))

    @abstractmethod
    def value(self, solver: Solver, candidates: Candidates) -> Reading:
        """Its value wherever each node takes one of its `candidates`, or a `NoValue`."""

    @abstractmethod
    def at(self, point: SolutionPoint) -> Scalar | NoValue: ...

    def reading(self, point: SolutionPoint) -> Reading:
        """Its value at a point, in the form that `value` gives."""
        return self.at(point)


class Weight(Quantity):
    """A link's weight, with each end that is in `unscaled` measured in the units of its own direction."""

    def __init__(self, graph: Diagram, index: int, unscaled: frozenset[int] = frozenset()) -> None:
        self.index, self.link = index, graph.links[index]
        parent, child = self.link[:2]
        self._unscaled = [node for node in (parent, child) if node in unscaled]
        # The weight is t / s of the child. In its direction's units, an end's s is multiplied or divided out.
        self._divisors = [parent] if parent in unscaled else []
        if child not in unscaled:
            self._divisors.append(child)
        self._is_known = self.link.is_fixed and not self._unscaled
        ends = () if self._is_known else (child, parent)
        super().__init__(graph, ends, ends)

    def value(self, solver: Solver, candidates: Candidates) -> Reading:
        field = solver.field
        if self._is_known:
            return field.element(self.link.weight)
        parent, child = self.link[:2]
        own, *directions = (settled(candidates[node]) for node in (child, *self._unscaled))
        if own is None or not all(directions):
            return NoValue.OPEN
        space = solver.space(parent, candidates)
        top = (space.product(self.index) or {}) if own else space.direct_weight(self.index)
        bottom: Vector = {CONSTANT: field.one}
        for node in (node for node in self._divisors if top and (own or node != child)):
            scale = solver.space(node, candidates).scale(node) or {}
            # The numerator is affine, so at most one factor of the denominator can vary.
            if scale.keys() != {CONSTANT}:
                scale, bottom = bottom, scale
            if scale.keys() != {CONSTANT}:
                return NoValue.OPEN
            bottom = {key: entry * scale[CONSTANT] for key, entry in bottom.items()}
        if (value := ratio(top, bottom, field.zero)) is None:
            return NoValue.OPEN
        return (value, *directions) if self._unscaled else value

    def at(self, point: SolutionPoint) -> Scalar:
        value = point.weight(self.index)
        for node in self._unscaled:
            if scale := point.scale(node):
                value = value * scale if node == self.link.child else value / scale
        return value

    def reading(self, point: SolutionPoint) -> Reading:
        directions = [settled(point.candidates[node]) for node in self._unscaled]
        return (self.at(point), *directions) if directions else self.at(point)


class _NoPath(Quantity):
    """The effect of a variable on itself, or on one that does not descend from it."""

    def __init__(self, graph: Diagram, constant: int) -> None:
        super().__init__(graph, (), ())
        self._constant = constant

    def value(self, solver: Solver, candidates: Candidates) -> Reading:
        return solver.field.rational(self._constant)

    def at(self, point: SolutionPoint) -> Scalar:
        return point.field.rational(self._constant)


class RatioOfEntries(Quantity):
    """An effect between variables that are not latent, which the cause's direction alone decides."""

    def __init__(self, graph: Diagram, cause: int, outcome: int) -> None:
        super().__init__(graph, [cause], ())
        self._cause, self._rows = cause, (graph.names[outcome], graph.names[cause])

    def _of(self, solver: Solver, direction: int) -> Scalar | NoValue:
        if direction == ZERO:
            return NoValue.UNDEFINED
        top, bottom = solver.vectors.entries(direction, self._rows)
        return top / bottom if bottom else NoValue.UNDEFINED

    def value(self, solver: Solver, candidates: Candidates) -> Reading:
        direction = settled(candidates[self._cause])
        return NoValue.OPEN if direction is None else self._of(solver, direction)

    def at(self, point: SolutionPoint) -> Scalar | NoValue:
        return self._of(point.solver, point.candidates[self._cause].bit_length() - 1)


class _ScaledEntry(Quantity):
    """The effect of a latent on no loop on a variable that is not latent: an entry of its column."""

    def __init__(self, graph: Diagram, cause: int, outcome: int) -> None:
        super().__init__(graph, [cause], [cause])
        self._cause, self._row = cause, graph.names[outcome]

    def _entry(self, solver: Solver, direction: int) -> Scalar:
        return solver.vectors.entries(direction, (self._row,))[0] if direction else solver.field.zero

    def value(self, solver: Solver, candidates: Candidates) -> Reading:
        if (direction := settled(candidates[self._cause])) is None:
            return NoValue.OPEN
        if not (entry := self._entry(solver, direction)):
            return entry
        scale = solver.space(self._cause, candidates).scale(self._cause) or {}
        return entry * scale[CONSTANT] if scale.keys() == {CONSTANT} else NoValue.OPEN

    def at(self, point: SolutionPoint) -> Scalar:
        direction = point.candidates[self._cause].bit_length() - 1
        return self._entry(point.solver, direction) * point.scale(self._cause)


class _PathSum(Quantity):
    """Any other effect, from the weights on the paths between its ends."""

    def __init__(self, graph: Diagram, cause: int, outcome: int) -> None:
        self._ends = cause, outcome
        between = [node for node in bits(graph.reach[cause]) if graph.reach[node] >> outcome & 1]
        self._links = {
            node: [index for index in graph.out[node] if graph.reach[graph.links[index].child] >> outcome & 1]
            for node in between
        }
        self._weights = [Weight(graph, index) for links in self._links.values() for index in links]
        super().__init__(graph, between, between)

    def _of(self, solver: Solver, field: Field, weight: Callable[[int], Scalar]) -> Scalar | NoValue:
        def children(node: int) -> Vector:
            return {self.graph.links[index].child: weight(index) for index in self._links[node]}

        cause, outcome = self._ends
        meter = solver.meter if field is solver.field else None
        effects = ReducedForm(self.graph.size, field.one, children, watched=self._ends, meter=meter)
        column = effects.column(cause)
        if effects.is_singular or cause not in column:
            return NoValue.UNDEFINED
        return column.get(outcome, field.zero) / column[cause]

    def value(self, solver: Solver, candidates: Candidates) -> Reading:
        constants: dict[int, Scalar] = {}
        for weight in self._weights:
            if (constant := weight.value(solver, candidates)) is NoValue.OPEN:
                break
            constants[weight.index] = cast(Scalar, constant)
        else:
            return self._of(solver, solver.field, constants.__getitem__)
        if any(settled(candidates[node]) is None for node in self.scope):
            return NoValue.OPEN
        first, second = (SolutionPoint.at_random(solver, candidates, salt) for salt in ("first", "second"))
        if (value := self.at(first)) != self.at(second):
            return NoValue.OPEN
        if (exact := first.in_symbols()) is None:
            return value
        return (
            value
            if self.at(exact) == (value if isinstance(value, NoValue) else exact.lifted(value))
            else NoValue.OPEN
        )

    def at(self, point: SolutionPoint) -> Scalar | NoValue:
        return self._of(point.solver, point.field, point.weight)


def total_effect(graph: Diagram, cause: int, outcome: int) -> Quantity:
    """The effect of setting `cause`, which in a loop is T[outcome, cause] / T[cause, cause]."""
    if cause == outcome or not graph.reach[cause] >> outcome & 1:
        return _NoPath(graph, int(cause == outcome))
    if outcome in graph.indicator_of and cause in graph.indicator_of:
        return RatioOfEntries(graph, cause, outcome)
    if outcome in graph.indicator_of and cause not in graph.looped:
        return _ScaledEntry(graph, cause, outcome)
    return _PathSum(graph, cause, outcome)


TRIALS = 40


def _trial_number(trial: int, unknown: int) -> int:
    """Small numbers for the free unknowns, plain ones first. An edge into a zero column starts absent."""
    if trial < 2:
        return trial + (direction_in(unknown) != ZERO)
    draw = Random(f"{trial} {unknown}")
    return draw.randint(1, trial * trial) * draw.choice((1, -1))


def trial_parameters(field: Field, trial: int) -> Callable[[int], Scalar]:
    return lambda unknown: field.rational(_trial_number(trial, unknown))


@dataclass(frozen=True, eq=False)
class Rival:
    """Weights on the solver's graph with the directions `assignment`.

    Where the quantity `varying` is open on them, they are chosen so that it differs from `avoided`.
    """

    solver: Solver
    assignment: Assignment
    varying: Quantity | None = None
    avoided: "Rival | None" = None

    @cached_property
    def _solved(self) -> frozenset[int]:
        """The nodes that do not simply keep their true columns and equations."""
        graph = self.solver.graph
        if graph is not self.solver.vectors.truth:
            return frozenset(range(graph.size))
        moved = (
            node for node, own in enumerate(self.solver.vectors.own) if self.assignment[node] != 1 << own
        )
        blocks = graph.blocks_around(moved)
        if self.solver.pinning is not None:
            blocks += [block for block in graph.block_of if block.restrictions]
        extra = self.varying.solved if self.varying else ()
        return frozenset([*extra, *(node for block in blocks for node in block.members)])

    def _tried(self, solver: Solver, trial: int) -> SolutionPoint:
        return SolutionPoint(solver, self.assignment, trial_parameters(solver.field, trial), self._solved)

    def _is_sound(self, point: SolutionPoint) -> bool:
        loops = {loop for node in self._solved for loop in self.solver.graph.block_of[node].loops}
        has_scales = all(point.scale(node) or self.assignment[node] == 1 << ZERO for node in self._solved)
        return has_scales and all(map(point.is_regular, loops))

    def _differs(self, point: SolutionPoint) -> bool:
        if self.varying is None:
            return True
        value = self.varying.reading(point)
        return value is not NoValue.UNDEFINED and (
            not self.avoided or value != self.avoided.reading(self.varying)
        )

    @cached_property
    def _trial(self) -> int:
        for trial in range(TRIALS):
            if self._is_sound(point := self._tried(self.solver, trial)) and self._differs(point):
                return trial
        raise LimitError(f"too many trials of small weights for a rival: the limit is {TRIALS}")

    def reading(self, quantity: Quantity) -> Reading:
        """The quantity in this rival, in the field that the search works in."""
        return quantity.reading(self._tried(self.solver, self._trial))

    def weight_readings(self) -> dict[Edge, Scalar]:
        """The weights of this rival, in the field that the search works in."""
        point = self._tried(self.solver, self._trial)
        return {edge: point.weight(index) for index, edge in enumerate(self.solver.graph.model.edges)}

    def _exact(self, limit: int, *extra: sympy.Symbol) -> Solver:
        graph = self.solver.graph
        field = Field([*self.solver.vectors.truth.model.symbols, *graph.model.symbols, *extra])
        budget = term_budget(limit)

        def meter(factor: Scalar, vector: Vector) -> None:
            # A sum over paths grows in the entries while the factors stay single weights.
            budget.spend(field.cost(factor) * len(vector))
            limits.enforce(max(map(field.term_count, vector.values())), limit, "expanded terms")

        return Solver(graph, ExactDirections(self.solver.vectors, field, meter), meter, self.solver.pinning)

    def value(self, quantity: Quantity, limit: int = limits.EXPANDED_TERMS) -> sympy.Expr:
        """The quantity in this rival, in the model's symbols. Past `limit` terms it raises `LimitError`."""
        solver = self._exact(limit)
        value = quantity.at(self._tried(solver, self._trial))
        assert not isinstance(value, NoValue), "a rival is kept for a value that it has"
        return solver.field.expression(value)

    def _model_at(self, point: SolutionPoint) -> Model:
        graph, reader = self.solver.graph, WeightReader()
        edges = {}
        for index, edge in enumerate(graph.model.edges):
            parent, child, weight, _ = graph.links[index]
            if point.is_solved(parent) or point.is_solved(child):
                weight = reader.canonical(point.field, point.weight(index))
            if weight != 0:
                edges[edge] = weight
        constraints = graph.constraints.kept(graph.model.kinds, edges, ())
        return build_model(graph.model.kinds, edges, (), graph.model.roles, constraints, bool(graph.looped))

    @cached_property
    def _exact_point(self) -> SolutionPoint:
        return self._tried(self._exact(limits.EXPANDED_TERMS), self._trial)

    @cached_property
    def model(self) -> Model:
        """The rival as a model, in which a weight of zero is no edge."""
        return self._model_at(self._exact_point)

    @cached_property
    def noises(self) -> list[NoiseGroup]:
        """For each direction that a changed node has, the columns of both models as multiples of it."""
        point, graph, truth = self._exact_point, self.solver.graph, self.solver.vectors.truth
        taken = [mask.bit_length() - 1 for mask in self.assignment]
        changed = {taken[node] for node in self._solved}
        changed |= {
            own
            for node, own in enumerate(self.solver.vectors.own)
            if node in self._solved or graph is not truth
        }

        def text(scale: Scalar) -> str:
            return weight_text(point.field.expression(scale))

        groups: list[NoiseGroup] = []
        for direction in sorted(changed - {ZERO}):
            own = (node for node, number in enumerate(self.solver.vectors.own) if number == direction)
            true = {truth.names[node]: text(point.solver.vectors.scale(node)) for node in own}
            rival = {
                graph.names[n]: text(point.scale(n)) for n, number in enumerate(taken) if number == direction
            }
            if true.keys() != rival.keys():
                groups.append({"model": true, "other": rival})
            else:
                groups += [
                    {"model": {n: true[n]}, "other": {n: rival[n]}} for n in true if true[n] != rival[n]
                ]
        return groups

    def family(self, quantity: Quantity) -> tuple[str, Model] | None:
        """A new symbol, and a line of rivals through this one along which the quantity changes."""
        solver, trial = self.solver, self._trial
        here = self._tried(solver, trial)
        value = quantity.at(here)

        def shifted(target: Solver, moved: int, by: Scalar) -> SolutionPoint:
            point = self._tried(target, trial)
            point.used[moved] = by
            return point

        far = SolutionPoint.at_random(solver, self.assignment, "line").free(0)
        moved = next(
            (key for key in sorted(here.used) if quantity.at(shifted(solver, key, far)) != value), None
        )
        if moved is None:
            return None
        name = fresh_name(
            "t",
            {symbol.name for m in (self.solver.vectors.truth, solver.graph) for symbol in m.model.symbols},
        )
        exact = self._exact(limits.EXPANDED_TERMS, sympy.Symbol(name))
        return name, self._model_at(shifted(exact, moved, exact.field.symbol(name)))
