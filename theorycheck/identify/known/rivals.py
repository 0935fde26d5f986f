"""Rivals, which are weights on the assumed graph that give the same data, and what is asked of them.

A rival is rebuilt exactly from its directions: its weights, and the noises that make its data the truth's.
A weight or a total effect is identified when it has one value over all rivals.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from random import Random
from typing import cast

import sympy

from theorycheck.algebra.elimination import ReducedForm, Vector, plus_multiple
from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.weights import WeightReader, weight_text
from theorycheck.core import limits
from theorycheck.core.errors import LimitError
from theorycheck.core.witnesses import NameMap, NoiseGroup
from theorycheck.graphs.dag import bits
from theorycheck.identify.known.diagram import ZERO, Diagram, ExactDirections
from theorycheck.identify.known.solutions import (
    CONSTANT,
    Assignment,
    Candidates,
    SolutionPoint,
    Solver,
    direction_in,
    is_constant,
    ratio,
    settled,
    unsettled,
)
from theorycheck.models.constraints import Edge
from theorycheck.models.effects import term_budget
from theorycheck.models.model import Model, build_model
from theorycheck.models.names import fresh_name


class NoValue(Enum):
    OPEN = "it is not constant on the solutions, or not yet known to be"
    UNDEFINED = "setting the cause leaves a loop with no solution"


# A value, with the directions of the ends that are measured in their units if there are any.
Reading = Scalar | tuple[Scalar, tuple[int | None, ...]] | NoValue


class Quantity(ABC):
    """A weight or an effect between two `ends`, which is read off the columns of the `sources`.

    `solved` are the nodes whose blocks bear on it, and `scope` those whose directions do.
    """

    _needs_scales = True

    def __init__(self, graph: Diagram, cause: int, outcome: int, sources: Sequence[int] = ()) -> None:
        self.graph, self.ends, self._sources = graph, (cause, outcome), sources
        blocks = [graph.block_of[node] for node in sources if self._needs_scales]
        self.solved = tuple(dict.fromkeys(node for block in blocks for node in block.members))
        self.scope = tuple(dict.fromkeys((*sources, *(node for block in blocks for node in block.scope))))

    def value(self, solver: Solver, candidates: Candidates) -> Reading:
        """Its value wherever each node takes one of its `candidates`, or a `NoValue`."""
        if unsettled(self._sources, candidates):
            return NoValue.OPEN
        point = SolutionPoint.at_random(solver, candidates, "any")
        value = self.at(point)
        return NoValue.OPEN if point.used else value

    @abstractmethod
    def at(self, point: SolutionPoint) -> Scalar | NoValue: ...

    def reading(self, point: SolutionPoint) -> Reading:
        """Its value at a point, in the form that `value` gives."""
        return self.at(point)


class Weight(Quantity):
    """A link's weight, with each end that is named in `unscaled` measured in the units of its direction."""

    def __init__(self, graph: Diagram, index: int, unscaled: Container[str] = ()) -> None:
        self.index = index
        parent, child, _, is_fixed = graph.links[index]
        self._unscaled = [node for node in (parent, child) if graph.names[node] in unscaled]
        super().__init__(graph, parent, child, () if is_fixed and not self._unscaled else (child, parent))

    def value(self, solver: Solver, candidates: Candidates) -> Reading:
        if not self._sources:
            return super().value(solver, candidates)
        field, (parent, child) = solver.field, self.ends
        own, *directions = (settled(candidates[node]) for node in (child, *self._unscaled))
        if own is None or not all(directions):
            return NoValue.OPEN
        top = solver.space(parent, candidates).product(self.index)
        # The weight is t / s of the child. In its direction's units, an end's s is multiplied or divided out.
        divisors = {parent: parent in self._unscaled, child: own and child not in self._unscaled}
        bottom: Vector = {CONSTANT: field.one}
        for node in filter(divisors.get, self.ends) if top else ():
            scale = solver.space(node, candidates).scale(node)
            # The numerator is affine, so at most one factor of the denominator can vary.
            if not is_constant(scale):
                scale, bottom = bottom, scale
            if not is_constant(scale):
                return NoValue.OPEN
            bottom = plus_multiple({}, scale[CONSTANT], bottom)
        if (value := ratio(top, bottom, field.zero)) is None:
            return NoValue.OPEN
        return (value, tuple(directions)) if directions else value

    def at(self, point: SolutionPoint) -> Scalar:
        value = point.weight(self.index)
        for node in self._unscaled:
            if scale := point.scale(node):
                value = value * scale if node == self.ends[1] else value / scale
        return value

    def reading(self, point: SolutionPoint) -> Reading:
        value = self.at(point)
        return (value, tuple(map(point.direction, self._unscaled))) if self._unscaled else value


class _NoPath(Quantity):
    """The effect of a variable on itself, or on one that does not descend from it."""

    def at(self, point: SolutionPoint) -> Scalar:
        cause, outcome = self.ends
        return point.field.one if cause == outcome else point.field.zero


class RatioOfEntries(Quantity):
    """An effect between variables that are not latent, which the cause's direction alone decides."""

    _needs_scales = False

    def at(self, point: SolutionPoint) -> Scalar | NoValue:
        bottom, top = point.entries(self.ends[0], self.ends)
        return top / bottom if bottom else NoValue.UNDEFINED


class _ScaledEntry(Quantity):
    """The effect of a latent on no loop on a variable that is not latent: an entry of its column."""

    def at(self, point: SolutionPoint) -> Scalar:
        cause, outcome = self.ends
        (entry,) = point.entries(cause, [outcome])
        return entry and entry * point.scale(cause)


class _PathSum(Quantity):
    """Any other effect, from the weights on the paths between its ends."""

    @cached_property
    def _weights(self) -> dict[int, Weight]:
        graph, between = self.graph, set(self._sources)
        links = (index for node in self._sources for index in graph.out[node])
        return {index: Weight(graph, index) for index in links if graph.links[index].child in between}

    def _of(self, solver: Solver, field: Field, weight: Callable[[int], Scalar]) -> Scalar | NoValue:
        def children(node: int) -> Vector:
            return {
                graph.links[index].child: weight(index) for index in graph.out[node] if index in self._weights
            }

        graph, (cause, outcome) = self.graph, self.ends
        meter = solver.meter if field is solver.field else None
        effects = ReducedForm(graph.size, field.one, children, watched=self.ends, meter=meter)
        column = effects.column(cause)
        if effects.is_singular or cause not in column:
            return NoValue.UNDEFINED
        return column.get(outcome, field.zero) / column[cause]

    def value(self, solver: Solver, candidates: Candidates) -> Reading:
        constants: dict[int, Scalar] = {}
        for index, weight in self._weights.items():
            if (constant := weight.value(solver, candidates)) is NoValue.OPEN:
                break
            constants[index] = cast(Scalar, constant)
        else:
            return self._of(solver, solver.field, constants.__getitem__)
        if unsettled(self.scope, candidates):
            return NoValue.OPEN
        first, second = (SolutionPoint.at_random(solver, candidates, salt) for salt in ("first", "second"))
        if (value := self.at(first)) != self.at(second):
            return NoValue.OPEN
        exact = first.in_symbols()
        if exact and self.at(exact) != (value if isinstance(value, NoValue) else exact.lifted(value)):
            return NoValue.OPEN
        return value

    def at(self, point: SolutionPoint) -> Scalar | NoValue:
        return self._of(point.solver, point.field, point.weight)


def total_effect(graph: Diagram, cause: int, outcome: int) -> Quantity:
    """The effect of setting `cause`, which in a loop is T[outcome, cause] / T[cause, cause]."""
    if cause == outcome or not graph.reach[cause] >> outcome & 1:
        return _NoPath(graph, cause, outcome)
    if outcome in graph.indicator_of and cause in graph.indicator_of:
        return RatioOfEntries(graph, cause, outcome, [cause])
    if outcome in graph.indicator_of and cause not in graph.looped:
        return _ScaledEntry(graph, cause, outcome, [cause])
    between = [node for node in bits(graph.reach[cause]) if graph.reach[node] >> outcome & 1]
    return _PathSum(graph, cause, outcome, between)


TRIALS = 40


def trial_point(
    solver: Solver, assignment: Assignment, trial: int, solved: Container[int] | None = None
) -> SolutionPoint:
    """Small numbers for the free unknowns, plain ones first. An edge into a zero column starts absent."""

    def parameter(unknown: int) -> Scalar:
        if trial < 2:
            return solver.field.rational(trial + (direction_in(unknown) != ZERO))
        draw = Random(f"{trial} {unknown}")
        return solver.field.rational(draw.randint(1, trial * trial) * draw.choice((1, -1)))

    return SolutionPoint(solver, assignment, parameter, solved)


@dataclass(frozen=True, eq=False)
class Rival:
    """Weights on the solver's graph with the directions `assignment`.

    Where the quantity `varying` is open on them, they are chosen so that it differs from `avoided`.
    """

    solver: Solver
    assignment: Assignment
    varying: Quantity | None = None
    avoided: "Rival | None" = None

    @property
    def moved(self) -> list[int]:
        """On the true graph, the nodes that have changed their directions."""
        return [node for node, own in enumerate(self.solver.vectors.own) if self.assignment[node] != 1 << own]

    @cached_property
    def _solved(self) -> frozenset[int]:
        """The nodes that do not simply keep their true columns and equations."""
        graph = self.solver.graph
        if graph is not self.solver.vectors.truth:
            return frozenset(range(graph.size))
        blocks = graph.blocks_around(self.moved)
        if self.solver.pinning is not None:
            blocks += [block for block in graph.block_of if block.restrictions]
        extra = self.varying.solved if self.varying else ()
        return frozenset([*extra, *(node for block in blocks for node in block.members)])

    def _point(self, solver: Solver) -> SolutionPoint:
        return trial_point(solver, self.assignment, self._trial, self._solved)

    def _is_sound(self, point: SolutionPoint) -> bool:
        loops = {loop for node in self._solved for loop in self.solver.graph.block_of[node].loops}
        has_scales = all(point.scale(node) or point.direction(node) == ZERO for node in self._solved)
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
            point = trial_point(self.solver, self.assignment, trial, self._solved)
            if self._is_sound(point) and self._differs(point):
                return trial
        raise LimitError(f"too many trials of small weights for a rival: the limit is {TRIALS}")

    def reading(self, quantity: Quantity) -> Reading:
        """The quantity in this rival, in the field that the search works in."""
        return quantity.reading(self._point(self.solver))

    def weight_readings(self) -> dict[Edge, Scalar]:
        """The weights of this rival, in the field that the search works in."""
        point = self._point(self.solver)
        return {edge: point.weight(index) for index, edge in enumerate(self.solver.graph.model.edges)}

    @property
    def _symbols(self) -> list[sympy.Symbol]:
        return [*self.solver.vectors.truth.model.symbols, *self.solver.graph.model.symbols]

    def _exact(self, limit: int, *extra: sympy.Symbol) -> Solver:
        solver, field = self.solver, Field([*self._symbols, *extra])
        budget = term_budget(limit)

        def meter(factor: Scalar, vector: Vector) -> None:
            # A sum over paths grows in the entries while the factors stay single weights.
            budget.spend(field.cost(factor) * len(vector))
            limits.enforce(max(map(field.term_count, vector.values())), limit, "expanded terms")

        return Solver(solver.graph, ExactDirections(solver.vectors, field, meter), solver.pinning)

    def value(self, quantity: Quantity, limit: int = limits.EXPANDED_TERMS) -> sympy.Expr:
        """The quantity in this rival, in the model's symbols. Past `limit` terms it raises `LimitError`."""
        solver = self._exact(limit)
        value = quantity.at(self._point(solver))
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
        return self._point(self._exact(limits.EXPANDED_TERMS))

    @cached_property
    def model(self) -> Model:
        """The rival as a model, in which a weight of zero is no edge."""
        return self._model_at(self._exact_point)

    @cached_property
    def noises(self) -> list[NoiseGroup]:
        """For each direction that a changed node has, the columns of both models as multiples of it."""
        point, graph = self._exact_point, self.solver.graph
        found, taken = point.solver.vectors, list(map(point.direction, range(graph.size)))
        changed = {taken[node] for node in self._solved}
        if graph is found.truth:
            changed |= {found.own[node] for node in self._solved}

        def multiples(
            direction: int, names: list[str], directions: list[int], scale: Callable[[int], Scalar]
        ) -> NameMap:
            nodes = (node for node, number in enumerate(directions) if number == direction)
            return {names[node]: weight_text(point.field.expression(scale(node))) for node in nodes}

        groups: list[NoiseGroup] = []
        for direction in sorted(changed - {ZERO}):
            true = multiples(direction, found.truth.names, found.own, found.scale)
            rival = multiples(direction, graph.names, taken, point.scale)
            if true.keys() != rival.keys():
                groups.append({"model": true, "other": rival})
            else:
                groups += [
                    {"model": {n: true[n]}, "other": {n: rival[n]}} for n in true if true[n] != rival[n]
                ]
        return groups

    def family(self, quantity: Quantity) -> NameMap | None:
        """A new `symbol`, and a line of rivals through this one along which the quantity changes."""

        def shifted(solver: Solver, unknown: int, to: Scalar) -> SolutionPoint:
            point = self._point(solver)
            point.used[unknown] = to
            return point

        here = self._point(self.solver)
        value, far = quantity.at(here), SolutionPoint.at_random(self.solver, self.assignment, "line").free(0)
        for unknown in sorted(here.used):
            if quantity.at(shifted(self.solver, unknown, far)) != value:
                name = fresh_name("t", {symbol.name for symbol in self._symbols})
                exact = self._exact(limits.EXPANDED_TERMS, sympy.Symbol(name))
                return {
                    "symbol": name,
                    "other": str(self._model_at(shifted(exact, unknown, exact.field.symbol(name)))),
                }
        return None
