"""A true model and an assumed graph, with their equations in each of the three fields that answers need.

Counting is done modulo a prime. A rival is written out over the rationals, at small values of the symbols.
What has to hold for all values is worked out in the symbols themselves.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import count

import sympy

from theorycheck.algebra.fields import Field
from theorycheck.algebra.residues import WORD_BITS, Residues
from theorycheck.algebra.roots import UNKNOWN
from theorycheck.algebra.signs import Signs
from theorycheck.core import limits
from theorycheck.core.errors import LimitError
from theorycheck.identify.known.polynomial.equations import Demands, Equations
from theorycheck.identify.known.polynomial.graph import Estimand, MixedGraph, Noises, Truth
from theorycheck.identify.known.polynomial.search import CarrierSearch
from theorycheck.identify.known.polynomial.tangent import Tangent, tangent_at
from theorycheck.models.constrained.points import admissible_points
from theorycheck.models.constraints import Parameter
from theorycheck.models.model import Model

# Ten million steps at a 62-bit prime, each of which tests a function of low degree for zero.
SOLVER_CHANCE = "with a chance of error below 10^-9"
# A step of the solver is much shorter than one of the linear engine, and one in symbols much longer.
_STEPS_PER_STEP, _SYMBOLIC_SHARE = 8, 16

Point = dict[sympy.Symbol, sympy.Rational]
# Where each source is carried, and the tangent space if it is.
OwnCarriers = tuple[dict[Parameter, list[int]], Tangent]


class Problem:
    """It raises `LimitError` if the model's constraints cannot be solved for its variances."""

    def __init__(self, model: Model, graph: Model, steps: int) -> None:
        self.model, self.is_own, self.steps = model, graph is model, steps
        self.graph = MixedGraph(graph)
        true_graph = self.graph if self.is_own else MixedGraph(model)
        self.budget = limits.Budget(steps * _STEPS_PER_STEP, "steps of the solver", fineness=_STEPS_PER_STEP)
        self._spent = 0
        numbers = [value for value in true_graph.true.values.values() if not value.is_Symbol]
        numbers += (graph.edges[edge] for edge in graph.fixed)
        numbers += (
            n for other in self.graph.constraints.others for n in other.expression.atoms(sympy.Rational)
        )
        self.field = Residues(filter(None, numbers), WORD_BITS)
        self.truth = Truth(true_graph, self.field, self.budget)
        self._points: list[tuple[Point, Equations]] = []

    def allow(self, steps: int, *, in_symbols: bool = False) -> None:
        """Start a task, which may take a budget of `steps`."""
        self._spent, self.budget.spent = self._spent + self.budget.spent, 0
        self.budget.limit = steps * _STEPS_PER_STEP // (_SYMBOLIC_SHARE if in_symbols else 1)

    @property
    def spent(self) -> int:
        return (self._spent + self.budget.spent) // _STEPS_PER_STEP

    @cached_property
    def equations(self) -> Equations:
        return Equations(self.graph, self.truth)

    @cached_property
    def symbolic(self) -> Equations:
        _, ratios, meanings = self.truth.graph.true
        field = Field([*self.model.symbols, *self.graph.model.symbols, *ratios.values(), *meanings, UNKNOWN])
        return Equations(self.graph, Truth(self.truth.graph, field, self.budget))

    @cached_property
    def signs(self) -> Signs:
        return Signs(self.symbolic.truth.positives())

    @cached_property
    def _unused_points(self) -> Iterator[Point]:
        return admissible_points(self.model)

    def at_points(self) -> Iterator[tuple[Point, Equations]]:
        """Small values of the symbols at which the model is admissible, each with the equations there."""
        known = {} if self.is_own else next(admissible_points(self.graph.model), {})
        constraints = self.graph.constraints
        used = {symbol for edge in constraints.fixed for symbol in self.graph.model.edges[edge].free_symbols}
        known = {s: v for s, v in known.items() if s in used.union(*(c.symbols for c in constraints.others))}
        for number in count():
            while number == len(self._points):
                if (point := next(self._unused_points, None)) is None:
                    return
                field, point = Field(), known | point
                with suppress(ZeroDivisionError):
                    values = {symbol.name: field.element(value) for symbol, value in point.items()}
                    truth = Truth(self.truth.graph, field, self.budget, values)
                    self._points.append((point, Equations(self.graph, truth)))
            yield self._points[number]


class Setting:
    """A problem in which the truth's noises in `true`, and the graph's in `allowed`, are marked Gaussian."""

    def __init__(self, problem: Problem, true: Noises, allowed: Noises) -> None:
        self.problem, self.true, self.allowed = problem, true, allowed

    @cached_property
    def demands(self) -> Demands:
        return Demands(self.problem.graph, self.problem.truth, self.true, self.allowed)

    @cached_property
    def _search(self) -> CarrierSearch | LimitError:
        self.problem.allow(self.problem.steps)
        try:
            return CarrierSearch(self.problem.equations, self.demands)
        except LimitError as error:
            return error

    @property
    def search(self) -> CarrierSearch:
        if isinstance(self._search, LimitError):
            raise self._search
        return self._search

    @cached_property
    def tangent(self) -> OwnCarriers | None:
        """None if the truth may be a singular point among its rivals, or is not one of them."""
        if not self.problem.is_own:
            return None
        self.problem.allow(self.problem.steps)
        with suppress(LimitError):
            for widest in (True, False) if self.problem.graph.arcs and self.demands.sources else (False,):
                carriers = self.demands.own_carriers(widest=widest)
                if tangent := tangent_at(self.problem.truth, carriers):
                    return carriers, tangent
        return None

    def moves(self, estimand: Estimand) -> bool:
        """Whether the quantity is seen to change among the rivals near the truth."""
        return bool(self.tangent and self.tangent[1].dimension and self.tangent[1].gradient(estimand))
