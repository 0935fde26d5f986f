"""Weights and total effects as functions of a rival."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from enum import Enum
from typing import cast

from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.propagation import Propagation
from theorycheck.algebra.vectors import Vector
from theorycheck.graphs.dag import bits
from theorycheck.identify.known.engine.diagram import Diagram
from theorycheck.identify.known.engine.directions import ZERO
from theorycheck.identify.known.engine.solver import Solver, Weighting
from theorycheck.identify.known.engine.spaces import CONSTANT, Candidates, ratio, settled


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
    def at(self, point: Weighting) -> Scalar | NoValue: ...

    def reading(self, point: Weighting) -> Reading:
        """Its value at a point, in the form that `value` gives."""
        return self.at(point)


class Weight(Quantity):
    """A link's weight, with each end that is in `unscaled` measured in the units of its own direction."""

    def __init__(self, graph: Diagram, index: int, unscaled: frozenset[int] = frozenset()) -> None:
        self.index, self.link = index, graph.links[index]
        parent, child = self.link[:2]
        self._unscaled = [node for node in (parent, child) if node in unscaled]
        self._divisors = [parent] * (parent in unscaled) + [child] * (child not in unscaled)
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
        top = (space.product(self.index) or {}) if own else space.idle_weight(self.index)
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

    def at(self, point: Weighting) -> Scalar:
        value = point.weight(self.index)
        for node in self._unscaled:
            if scale := point.scale(node):
                value = value * scale if node == self.link.child else value / scale
        return value

    def reading(self, point: Weighting) -> Reading:
        directions = [settled(point.candidates[node]) for node in self._unscaled]
        return (self.at(point), *directions) if directions else self.at(point)


class _NoPath(Quantity):
    """The effect of a variable on itself, or on one that does not descend from it."""

    def __init__(self, graph: Diagram, constant: int) -> None:
        super().__init__(graph, (), ())
        self._constant = constant

    def value(self, solver: Solver, candidates: Candidates) -> Reading:
        return solver.field.rational(self._constant)

    def at(self, point: Weighting) -> Scalar:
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

    def at(self, point: Weighting) -> Scalar | NoValue:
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

    def at(self, point: Weighting) -> Scalar:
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
        effects = Propagation(self.graph.size, field.one, children, watched=self._ends, meter=meter)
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
        first, second = (Weighting.at_random(solver, candidates, salt) for salt in ("first", "second"))
        if (value := self.at(first)) != self.at(second):
            return NoValue.OPEN
        if (exact := first.in_symbols()) is None:
            return value
        return (
            value
            if self.at(exact) == (value if isinstance(value, NoValue) else exact.lifted(value))
            else NoValue.OPEN
        )

    def at(self, point: Weighting) -> Scalar | NoValue:
        return self._of(point.solver, point.field, point.weight)


def total_effect(graph: Diagram, cause: int, outcome: int) -> Quantity:
    """The effect of setting `cause`, which in a loop is T[outcome, cause] / T[cause, cause]."""
    if cause == outcome or not graph.reach[cause] >> outcome & 1:
        return _NoPath(graph, int(cause == outcome))
    if outcome in graph.sight and cause in graph.sight:
        return RatioOfEntries(graph, cause, outcome)
    if outcome in graph.sight and cause not in graph.looped:
        return _ScaledEntry(graph, cause, outcome)
    return _PathSum(graph, cause, outcome)
