"""One rival, rebuilt exactly from its directions: its weights, and the noises that give it the same data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from random import Random

import sympy

from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.printing import abbreviated, is_short
from theorycheck.algebra.vectors import Vector
from theorycheck.algebra.weights import WeightReader, weight_text
from theorycheck.core import limits
from theorycheck.core.errors import LimitError
from theorycheck.core.witnesses import NoiseGroup
from theorycheck.identify.known.engine.cases import Assignment
from theorycheck.identify.known.engine.directions import ZERO, Directions, ExactDirections
from theorycheck.identify.known.engine.quantities import NoValue, Quantity, Reading
from theorycheck.identify.known.engine.solver import Solver, Weighting
from theorycheck.identify.known.engine.spaces import direction_in
from theorycheck.models.constraints import Edge
from theorycheck.models.effects import term_budget
from theorycheck.models.model import Model, build_model
from theorycheck.models.names import fresh_name

TRIALS = 40
# No value with more terms is short enough to print whole.
_WRITTEN_TERMS = 120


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
    found: Directions
    assignment: Assignment
    varying: Quantity | None = None
    avoided: "Rival | None" = None

    @cached_property
    def _solved(self) -> frozenset[int]:
        """The nodes that do not simply keep their true columns and equations."""
        graph = self.solver.graph
        if graph is not self.found.truth:
            return frozenset(range(graph.size))
        moved = (node for node, own in enumerate(self.found.own) if self.assignment[node] != 1 << own)
        blocks = graph.blocks_around(moved)
        if self.solver.pinning is not None:
            blocks += [block for block in graph.block_of if block.restrictions]
        extra = self.varying.solved if self.varying else ()
        return frozenset([*extra, *(node for block in blocks for node in block.members)])

    def _point(self, solver: Solver, parameter: Callable[[int], Scalar]) -> Weighting:
        return Weighting(solver, self.assignment, parameter, self._solved)

    def _tried(self, solver: Solver, trial: int) -> Weighting:
        return self._point(solver, trial_parameters(solver.field, trial))

    def _is_sound(self, point: Weighting) -> bool:
        blocks = {self.solver.graph.block_of[node].members[0] for node in self._solved}
        loops = (loop for first in blocks for loop in self.solver.graph.block_of[first].loops)
        has_scales = all(point.scale(node) or self.assignment[node] == 1 << ZERO for node in self._solved)
        return has_scales and all(map(point.is_regular, loops))

    def _differs(self, point: Weighting) -> bool:
        if self.varying is None:
            return True
        value = self.varying.reading(point)
        return value is not NoValue.UNDEFINED and (
            not self.avoided or value != self.avoided.reading(self.varying)
        )

    def _sound_trials(self) -> Iterator[int]:
        points = ((trial, self._tried(self.solver, trial)) for trial in range(TRIALS))
        return (trial for trial, point in points if self._is_sound(point) and self._differs(point))

    @cached_property
    def _trial(self) -> int:
        if (trial := next(self._sound_trials(), None)) is None:
            raise LimitError(f"too many trials of small weights for a rival: the limit is {TRIALS}")
        return trial

    def reading(self, quantity: Quantity) -> Reading:
        """The quantity in this rival, in the field that the search works in."""
        return quantity.reading(self._tried(self.solver, self._trial))

    def weight_readings(self) -> dict[Edge, Scalar]:
        """The weights of this rival, in the field that the search works in."""
        point = self._tried(self.solver, self._trial)
        return {edge: point.weight(index) for index, edge in enumerate(self.solver.graph.model.edges)}

    def _exact(self, limit: int, *extra: sympy.Symbol) -> Solver:
        graph = self.solver.graph
        field = Field([*self.found.truth.model.symbols, *graph.model.symbols, *extra])
        budget = term_budget(limit)

        def meter(factor: Scalar, vector: Vector) -> None:
            # A sum over paths grows in the entries while the factors stay single weights.
            budget.spend(field.cost(factor) * len(vector))
            limits.enforce(max(map(field.term_count, vector.values())), limit, "expanded terms")

        return Solver(graph, ExactDirections(self.found, field, meter), meter, self.solver.pinning)

    def _value(self, quantity: Quantity, limit: int) -> tuple[Field, Scalar]:
        solver = self._exact(limit)
        value = quantity.at(self._tried(solver, self._trial))
        assert not isinstance(value, NoValue), "a rival is kept for a value that it has"
        return solver.field, value

    def value(self, quantity: Quantity, limit: int = limits.EXPANDED_TERMS) -> sympy.Expr:
        """The quantity in this rival, in the model's symbols. Past `limit` terms it raises `LimitError`."""
        field, value = self._value(quantity, limit)
        return field.expression(value)

    def shown(self, quantity: Quantity) -> sympy.Expr | str:
        """The value if it is short, and otherwise a few words on it, for which nothing long is written."""
        try:
            field, value = self._value(quantity, limits.SHOWN_TERMS)
        except LimitError:
            return "a value too long to show"
        if (terms := field.term_count(value)) > _WRITTEN_TERMS:
            return f"an expression of {terms:,} terms"
        written = field.expression(value)
        return written if is_short(written) else abbreviated(written)

    def _model_at(self, point: Weighting) -> Model:
        graph, reader = self.solver.graph, WeightReader()
        edges = {}
        for index, edge in enumerate(graph.model.edges):
            parent, child, weight, _ = graph.links[index]
            if point.is_solved(parent) or point.is_solved(child):
                weight = reader.canonical(point.field, point.weight(index))
            if weight != 0:
                edges[edge] = weight
        constraints = graph.constraints.kept(lambda part: len(part) == 1 or part in edges)
        return build_model(graph.model.kinds, edges, (), graph.model.roles, constraints, bool(graph.looped))

    @cached_property
    def _exact_point(self) -> Weighting:
        return self._tried(self._exact(limits.EXPANDED_TERMS), self._trial)

    @cached_property
    def model(self) -> Model:
        """The rival as a model, in which a weight of zero is no edge."""
        return self._model_at(self._exact_point)

    @cached_property
    def noises(self) -> list[NoiseGroup]:
        """For each direction that a changed node has, the columns of both models as multiples of it."""
        point, graph, truth = self._exact_point, self.solver.graph, self.found.truth
        taken = [mask.bit_length() - 1 for mask in self.assignment]
        changed = {taken[node] for node in self._solved}
        changed |= {
            own for node, own in enumerate(self.found.own) if node in self._solved or graph is not truth
        }

        def text(scale: Scalar) -> str:
            return weight_text(point.field.expression(scale))

        groups: list[NoiseGroup] = []
        for direction in sorted(changed - {ZERO}):
            own = (node for node, number in enumerate(self.found.own) if number == direction)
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

        def shifted(target: Solver, moved: int, by: Scalar) -> Weighting:
            def parameter(unknown: int) -> Scalar:
                return by if unknown == moved else trial_parameters(target.field, trial)(unknown)

            return self._point(target, parameter)

        far = Weighting.at_random(solver, self.assignment, "line").free(0)
        moved = next(
            (key for key in sorted(here.used) if quantity.at(shifted(solver, key, far)) != value), None
        )
        if moved is None:
            return None
        name = fresh_name(
            "t", {symbol.name for m in (self.found.truth, solver.graph) for symbol in m.model.symbols}
        )
        exact = self._exact(limits.EXPANDED_TERMS, sympy.Symbol(name))
        return name, self._model_at(shifted(exact, moved, exact.field.symbol(name)))
