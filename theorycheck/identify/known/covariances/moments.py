"""The covariances of the seen variables as terms, and of combinations of those variables."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cache
from typing import NamedTuple

import sympy

from theorycheck.algebra.elimination import expand
from theorycheck.algebra.fields import Scalar
from theorycheck.algebra.vectors import Vector
from theorycheck.core import limits
from theorycheck.core.errors import LimitError
from theorycheck.identify.known.covariances.parameters import parameters_in
from theorycheck.identify.known.covariances.points import Point
from theorycheck.identify.known.covariances.terms import (
    GENERIC,
    OWN,
    Term,
    Values,
    first_unknown,
    require_writable,
    total,
)
from theorycheck.models.names import name_text

SIGMA = sympy.IndexedBase("Sigma")

# A combination of seen nodes, whose coefficients have formulas.
Form = Mapping[int, Term]


class Finding(NamedTuple):
    """A formula and how it was found. `adjusted` has its controls, if it is a plain regression."""

    term: Term
    method: str
    adjusted: frozenset[int] | None = None


def regression_method(names: str) -> str:
    return f"by adjusting for {names}" if names else "by regression"


def combined(*parts: tuple[Term, Form]) -> Form:
    """The sum of some multiples of forms."""
    result: dict[int, Term] = {}
    for factor, form in parts:
        for node, term in form.items():
            result[node] = result[node] + factor * term if node in result else factor * term
    return {node: term for node, term in result.items() if term}


def length(form: Form) -> int:
    return sum(1 + term.size for term in form.values())


def at(form: Form, point: int = GENERIC) -> Vector:
    return {node: term.values[point] for node, term in form.items()}


def extends(basis: dict[int, Vector], vector: Vector) -> bool:
    """Add `vector` to `basis` if it is independent of it. Negative keys only record where it came from."""
    remainder = expand({key: value for key, value in vector.items() if value}, basis)[1]
    if is_new := max(remainder, default=-1) >= 0:
        basis[max(remainder)] = remainder
    return is_new


class Moments:
    """The seen covariances at both points. A leaf's noise is taken out where its variance is known."""

    def __init__(self, generic: Point, own: Point) -> None:
        self.points, self.parameters, self.modulus = (generic, own), generic.parameters, generic.modulus
        self.diagram = diagram = self.parameters.diagram
        self.zero, self.one = self.constant(sympy.S.Zero), self.constant(sympy.S.One)
        self.seen = sorted(diagram.seen, key=diagram.variable_at.__getitem__)
        self.tables = [
            {a: {b: point.covariances[point.place[a]][point.place[b]] for b in self.seen} for a in self.seen}
            for point in self.points
        ]
        self._entries: dict[tuple[int, ...], Term] = {}
        self._errors: dict[int, Term] = {}
        for node in self.seen:
            variance = self.parameters.expression(self.parameters.variance_of[node])
            if not diagram.children[node] and not parameters_in(variance):
                self._errors[node] = self.constant(variance)
                for table in self.tables:
                    table[node][node] -= self.parameters.value(variance)

    def name(self, node: int) -> str:
        return name_text(self.diagram.names[self.diagram.variable_at[node]])

    def names(self, nodes: Iterable[int]) -> str:
        return ", ".join(map(self.name, sorted(nodes, key=self.diagram.variable_at.__getitem__)))

    def constant(self, expression: sympy.Expr) -> Term:
        value = self.parameters.value(expression)
        return Term((value, value), int(expression != 1), lambda: expression)

    def single(self, node: int) -> Form:
        return {node: self.one}

    def regression(self, outcome: Vector, regressors: Sequence[int], point: int = GENERIC) -> Vector:
        """The non-zero coefficients of `outcome` on seen nodes; ZeroDivisionError if they are collinear."""
        table, one = self.tables[point], self.modulus.one
        right = [self.number({node: one}, outcome, point) for node in regressors]
        if not any(right):
            return {}
        solution = self.modulus.solve([[table[a][b] for b in regressors] for a in regressors], right)
        return {node: value for node, value in zip(regressors, solution, strict=True) if value}

    def _entry(self, first: int, second: int, given: Sequence[int]) -> Term:
        """The partial covariance of two nodes, which is their covariance if nothing is `given`."""
        key = (min(first, second), max(first, second), *given)
        if key not in self._entries:
            error = self._errors.get(first, self.zero) if first == second else self.zero

            def value(point: int) -> Scalar:
                fitted = self.regression({second: self.modulus.one}, given, point)
                explained = self.number({first: self.modulus.one}, fitted, point)
                return self.tables[point][first][second] + error.values[point] - explained

            rows = [self.diagram.row_of[node] for node in key]
            labels = map(sympy.Symbol, [*sorted(rows[:2]), *rows[2:]])
            entry = Term((value(GENERIC), value(OWN)), 1, cache(lambda: SIGMA[tuple(labels)]))
            self._entries[key] = entry - error if error else entry
        return self._entries[key]

    def covariance(self, first: Form, second: Form, given: Sequence[int]) -> Term:
        def with_second(node: int) -> Term:
            return total((term * self._entry(node, b, given) for b, term in second.items()), self.zero)

        return total((term * with_second(node) for node, term in first.items()), self.zero)

    def number(self, first: Vector, second: Vector, point: int = GENERIC) -> Scalar:
        """The covariance of two combinations at one point, with no formula."""
        table, result = self.tables[point], self.modulus.zero
        for a, left in first.items():
            for b, right in second.items():
                result += left * right * table[a][b]
        return result

    def _solved(
        self, outcome: Form, regressors: Sequence[Form], instruments: Sequence[Form], given: Sequence[int]
    ) -> Term | None:
        """The first regressor's coefficient by instrumental variables, unless it is singular or too long."""
        try:
            matrix = [[self.covariance(z, x, given) for x in regressors] for z in instruments]
            return first_unknown(matrix, [self.covariance(z, outcome, given) for z in instruments], self.zero)
        except (ZeroDivisionError, LimitError):
            return None

    def _partialled(
        self, outcome: Form, regressors: Sequence[Form], instruments: Sequence[Form]
    ) -> Term | None:
        """The same with the controls partialled out (the Frisch-Waugh-Lovell theorem).

        A control is a seen variable that is both a further regressor and an instrument.
        """
        plain = (
            {node for form in forms if len(form) == 1 for node in form}
            for forms in (regressors[1:], instruments)
        )
        controls = set.intersection(*plain) - self._errors.keys()
        xs, zs = (
            [form for form in forms if not form.keys() <= controls] for forms in (regressors, instruments)
        )
        return (
            self._solved(outcome, xs, zs, [node for node in self.seen if node in controls])
            if len(xs) == len(zs) > 0
            else None
        )

    def coefficient(
        self,
        outcome: Form,
        regressors: Sequence[Form],
        instruments: Sequence[Form],
        truth: Values,
        *,
        partial: bool = False,
    ) -> Term | None:
        """The first regressor's coefficient by these instruments, if it is `truth` and can be written.

        Unless it may use `partial` covariances, it must be short enough in plain ones.
        """
        if partial:
            term = self._partialled(outcome, regressors, instruments)
            return term if term is not None and is_formula_for(term, truth) else None
        columns = [at(x) for x in regressors]
        filled = (sum(bool(self.number(z, x)) for x in columns) for z in map(at, instruments))
        try:
            require_writable(len(columns), filled)
        except LimitError:
            return None
        whole = self._solved(outcome, regressors, instruments, ())
        if whole is None or not is_formula_for(whole, truth):
            return None
        term = copy(whole)
        term.partialled = cache(lambda: self._partialled(outcome, regressors, instruments) or whole)
        return term


def is_formula_for(term: Term, truth: Values) -> bool:
    return term.values == truth and term.size <= limits.FORMULA_ENTRIES
