"""A polynomial in the moments of what is seen that has a quantity's values for its roots, and so a formula.

The lowest order comes first. At each, a short polynomial is sought by interpolation. Failing that, the solver
is run on numbers that remember how they were computed, which gives a formula in steps. Whatever is found is
tested afresh, at generic weights and at the model's own.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from heapq import heappush
from itertools import chain, combinations_with_replacement, count, product
from typing import Any, NamedTuple, cast

import sympy

from theorycheck.algebra.fields import Field, Scalar, Substituted
from theorycheck.algebra.ideals import ONE, Equation, Ideal, Line, Polynomial, constant
from theorycheck.algebra.residues import WORD_BITS, Residues
from theorycheck.algebra.terms import Steps, TracedNumber, Values
from theorycheck.core import limits
from theorycheck.core.errors import LimitError
from theorycheck.identify.known.polynomial.equations import Equations, scale_options
from theorycheck.identify.known.polynomial.graph import Estimand, MixedGraph, Truth
from theorycheck.identify.known.polynomial.tangent import Tangent, tangent_at
from theorycheck.identify.moments.cumulants import Cumulants, entry_of
from theorycheck.identify.moments.relations import QUANTITY, Relations
from theorycheck.models.constraints import Parameter
from theorycheck.models.generic import generic_class
from theorycheck.models.model import Model
from theorycheck.models.terms import Moment

ORDERS = 2, 3, 4
# Interpolation uses so many of the seen variables, the nearest to the quantity.
_VARIABLES = 7
# A formula in steps may have an entry for so many steps of the budget, once they are all written into one.
_STEPS_PER_ENTRY = 10
# A shorter one is sought for a longer formula than this, and for a longer step.
_SHORT_ENTRIES, _STEP_ENTRIES = 10_000, 100
# Interpolation first gets few steps, as the solver is often sooner done, and later this share of the budget.
_FIRST_STEPS, _LATER_SHARE = 40_000, 3


class MomentEquation(NamedTuple):
    """The `coefficients`, lowest first, of a polynomial in the moments up to `order`.

    `traced` is the root of a linear one as it was computed, if it is too long to read in one piece.
    With `as_marked`, it holds only if the marked noises are Gaussian.
    """

    order: int
    coefficients: list[sympy.Expr]
    traced: TracedNumber | None = None
    as_marked: bool = False

    @property
    def polynomial(self) -> sympy.Expr:
        return sympy.Add(*(each * QUANTITY**power for power, each in enumerate(self.coefficients)))

    @property
    def formula(self) -> sympy.Expr | None:
        if len(self.coefficients) != 2:
            return None
        rest, slope = self.coefficients
        return rest / -slope if slope.could_extract_minus_sign() else -rest / slope

    def steps(self, model: Model) -> Steps:
        return self.traced.steps(model.symbols) if self.traced else (("effect", self.formula),)


class _TracedField(Field):
    """Numbers at some points, each with its formula."""

    def __init__(self, numbers: Field, points: int) -> None:
        self._numbers, self._points = numbers, points
        self.shortest: dict[Values, TracedNumber] = {}
        super().__init__()

    def rational(self, numerator: int, denominator: int = 1) -> Scalar:
        return self.element(sympy.Rational(numerator, denominator))

    def element(self, expression: sympy.Expr, values: Substituted = None) -> Scalar:
        at_points = (self._numbers.element(expression),) * self._points
        return TracedNumber(at_points, len(expression.free_symbols), lambda: expression).among(self.shortest)

    def can_lead(self, polynomial: Mapping[Any, Any]) -> bool:
        return all(polynomial[max(polynomial)].values)

    def price(self, first: Scalar, second: Scalar) -> int:
        return 8


class _TracedEquations(Equations):
    """The equations of the covariances, and those of the cumulants that vanish on the graph.

    Its own numbers are those of the first of the `points`, which is generic.
    """

    def __init__(self, points: list[Cumulants]) -> None:
        self._points, truth = points, cast(Truth, points[0].numbers)
        self._traced = _TracedField(truth.field, len(points))
        limits.enforce(truth.graph.size, limits.SOLVER_NODES, "variables and errors for the solver")
        super().__init__(truth.graph, truth, self._traced)
        self._moment_of = cache(self._cumulant)

    def _cumulant(self, *nodes: int) -> Polynomial:
        graph = self.graph
        if not self._points[0].joint(*nodes):
            return {}
        if not graph.seen.issuperset(nodes):
            return self._unknown("cumulant", *nodes)
        entry = partial(entry_of, Moment(tuple(sorted(graph.row_of[node] for node in nodes))))
        values = tuple(point.joint(*nodes) for point in self._points)
        return constant(TracedNumber(values, 1, entry).among(self._traced.shortest))

    def of_formula(self, formula: sympy.Expr) -> TracedNumber:
        values, size = (
            tuple(point.of_formula(formula) for point in self._points),
            formula.count(sympy.Indexed),
        )
        return TracedNumber(values, size, lambda: formula).among(self._traced.shortest)

    def _covariance(self, first: int, second: int) -> Polynomial:
        return self._moment_of(*sorted((first, second)))

    def _mixed(self, noises: tuple[int, ...], nodes: tuple[int, ...]) -> Polynomial:
        """The joint cumulant of some noises and some nodes."""
        if not noises:
            return self._moment_of(*sorted(nodes))
        self.budget.spend(len(self._rows[noises[0]]))
        generic = self._points[0]
        rest = [~noise for noise in noises[1:]]
        # A part that vanishes has an equation of its own.
        return self._applied(
            noises[0],
            lambda n: self._mixed(noises[1:], (*nodes, n)) if generic.joint(n, *nodes, *rest) else {},
        )

    def of_units(self, turn: int) -> Iterator[Equation]:
        """Each latent's children take turns as its unit, as one may give far shorter formulas."""
        graph = self.graph
        for name in sorted(graph.rescaled):
            children = (graph.names[child] for child in graph.children[graph.place[name]])
            options = list(filter(None, dict.fromkeys([*scale_options(graph, self.truth, name), *children])))
            if options:
                yield "unit", self.less(self._weights[name, options[turn % len(options)]], self._one)

    def of_second_order(self) -> Iterator[Equation]:
        return chain(self._of_constraints(), self._of_covariances(lambda _: False))

    def of_order(self, order: int, noises: int) -> Iterator[Equation]:
        generic, nodes = self._points[0], range(self.graph.size)
        for first in combinations_with_replacement(nodes, noises):
            for rest in combinations_with_replacement(nodes, order - noises):
                self.budget.spend(1)
                if not generic.joint(*(~noise for noise in first), *rest):
                    yield "cumulant", self._mixed(first, rest)


class _ShortestFirst(Ideal):
    """It takes up next the equation with the shortest formulas, as pivoting on a long one lengthens all."""

    def _take(self, line: Line | None) -> None:
        if line and line.lead != ONE and (line.divisors or not line.parents):
            size = sum(cast(TracedNumber, each).size for each in line.polynomial.values())
            heappush(self._tasks, (line.lead[0], (0, size), line.serial, 0, (line,)))
        else:
            super()._take(line)

    def _insert(self, line: Line) -> None:
        (self._take if line.divisors else super()._insert)(line)


class FormulaFinder:
    """For one model, whose weights are made generic, since a formula must not rest on their values.

    It must hold if the marked noises are Gaussian, and unless `as_marked` also if they are not.
    """

    def __init__(self, model: Model, *, as_marked: bool = False) -> None:
        self._as_marked = as_marked
        self.graph, own = MixedGraph(generic_class(model, as_marked=as_marked)), MixedGraph(model)
        self._budget = limits.Budget(limits.SEARCH_BUDGET, "steps toward a formula")
        field = Residues(
            filter(None, [*own.true.values.values(), *self.graph.true.values.values()]), WORD_BITS
        )
        self._points = [Cumulants(Truth(graph, field, self._budget)) for graph in (self.graph, own)]
        self.generic, self.tangent = self._points[0], cache(self._tangent)

    def _tangent(self, order: int) -> Tangent | None:
        cumulants = [key for k in range(3, order + 1) for key in self.generic.of_noises(k)]
        return tangent_at(cast(Truth, self.generic.numbers), {}, cumulants)

    def _nearest(self, estimand: Estimand) -> list[str]:
        graph = self.graph
        nodes = [graph.place[term[end]] for term in estimand.terms for end in (0, -1)]
        for node in nodes:
            nodes += sorted(
                {*graph.parents[node], *graph.children[node], *graph.siblings[node]}.difference(nodes)
            )
        return list(dict.fromkeys(graph.row_of[node] for node in nodes if node in graph.seen))[:_VARIABLES]

    def _is_right(self, estimand: Estimand, coefficients: list[sympy.Expr]) -> bool:
        with suppress(ZeroDivisionError):
            for point in self._points:
                value, total = estimand.at(point.numbers), point.field.zero
                values = list(map(point.of_formula, reversed(coefficients)))
                for each in values if value is not None and values[0] else [point.field.one]:
                    total = total * (value or point.field.zero) + each
                if total:
                    return False
            return True
        return False

    def _interpolated(
        self, estimand: Estimand, degree: int, order: int, steps: int
    ) -> Iterator[MomentEquation]:
        relations = Relations(self.graph, self._nearest(estimand), order, steps)
        return (MomentEquation(order, each) for each in relations.equations(estimand, degree))

    def _stages(self, equations: _TracedEquations, first: list[Equation], order: int) -> Iterator[Ideal]:
        """Ever more of the equations, the linear ones first."""
        ideal = _ShortestFirst(equations.field, self._budget).plus([*first, *equations.of_second_order()])
        for noises in range(1, order + 1):
            for higher in range(max(3, noises), order + 1):
                yield (ideal := ideal.plus(equations.of_order(higher, noises)).complete(1))
            yield (ideal := ideal.complete(2))
        yield equations.invertible(ideal).complete()

    def _in_steps(self, estimand: Estimand, degree: int, order: int, steps: int) -> Iterator[MomentEquation]:
        """While it is too long, the weight with the shortest formula is given and the solver starts again."""
        equations, given = _TracedEquations(self._points), dict[Parameter, Equation]()
        function, further = equations.function(estimand)
        relations = cache(lambda names: Relations(self.graph, names, order, steps // _LATER_SHARE))
        edges = [edge for edge in self.graph.model.edges if self.graph.rescaled.isdisjoint(edge)]
        most, turns = steps // _STEPS_PER_ENTRY, len(self.graph.seen) if self.graph.rescaled else 0
        for turn in count():
            for ideal in self._stages(
                equations, [*given.values(), *further, *equations.of_units(turn)], order
            ):
                if (found := ideal.minimal_polynomial(function, degree)) and len(
                    found.coefficients
                ) == degree + 1:
                    break
            else:
                return
            coefficients = cast(list[TracedNumber], found.coefficients)
            if sum(each.size for each in coefficients) <= (min(most, _SHORT_ENTRIES) if edges else most):
                traced = -coefficients[0] / coefficients[1] if degree == 1 else None
                yield MomentEquation(order, [each.expression() for each in coefficients], traced)
                return
            rests = {edge: ideal.remainder(equations.term(edge), set()) for edge in edges}
            solved = {
                edge: cast(TracedNumber, rest[ONE]) for edge, rest in rests.items() if rest.keys() == {ONE}
            }
            if not edges and turn >= turns:
                return
            if not solved:
                edges = []
                continue
            edges.remove(edge := min(solved, key=lambda edge: solved[edge].size))
            value, weight = solved[edge], Estimand((edge,))
            if value.size > _STEP_ENTRIES:
                with suppress(LimitError):
                    short = relations(tuple(sorted(self._nearest(weight)))).equations(weight, 1)
                    for rest, slope in (each for each in short if self._is_right(weight, each)):
                        value = equations.of_formula(-rest / slope)
                        break
            given[edge] = "given", equations.less(equations.term(edge), constant(value))

    def find(self, estimand: Estimand, degree: int, orders: list[int], steps: int) -> MomentEquation | None:
        """Each way to seek it at each of the `orders` may take `steps`."""
        ways, last = [(self._interpolated, min(steps, _FIRST_STEPS)), (self._in_steps, steps)], []
        if steps > _FIRST_STEPS:
            ways.append((self._interpolated, steps // _LATER_SHARE))
            last = [(order, (self._interpolated, steps)) for order in orders if order < max(ORDERS)]
        for order, (way, allowed) in chain(product(orders, ways), last):
            with suppress(LimitError, ZeroDivisionError):
                self._budget.limit = self._budget.spent + 3 * steps
                if (tangent := self.tangent(order)) and tangent.gradient(estimand):
                    continue
                for found in way(estimand, degree, order, allowed):
                    if self._is_right(estimand, found.coefficients):
                        return found._replace(as_marked=self._as_marked)
        return None
