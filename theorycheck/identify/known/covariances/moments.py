"""The covariances of the seen variables as terms, and of combinations of those variables."""

from collections.abc import Iterable, Mapping, Sequence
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
        self._entries: dict[tuple[int, int], Term] = {}
        for node in self.seen:
            variance = self.parameters.expression(self.parameters.variance_of[node])
            if not diagram.children[node] and not parameters_in(variance):
                self._entries[node, node] = self._entry(node, node) - self.constant(variance)
                for table, value in zip(self.tables, self._entries[node, node].values, strict=True):
                    table[node][node] = value

    def name(self, node: int) -> str:
        return name_text(self.diagram.names[self.diagram.variable_at[node]])

    def names(self, nodes: Iterable[int]) -> str:
        return ", ".join(map(self.name, sorted(nodes, key=self.diagram.variable_at.__getitem__)))

    def constant(self, expression: sympy.Expr) -> Term:
        value = self.parameters.value(expression)
        return Term((value, value), int(expression != 1), lambda: expression)

    def single(self, node: int) -> Form:
        return {node: self.one}

    def _entry(self, first: int, second: int) -> Term:
        pair = (min(first, second), max(first, second))
        if pair not in self._entries:
            generic, own = (table[first][second] for table in self.tables)
            labels = sorted(self.diagram.row_of[node] for node in pair)
            self._entries[pair] = Term((generic, own), 1, lambda: SIGMA[tuple(map(sympy.Symbol, labels))])
        return self._entries[pair]

    def covariance(self, first: Form, second: Form) -> Term:
        def with_second(node: int) -> Term:
            return total((term * self._entry(node, other) for other, term in second.items()), self.zero)

        return total((term * with_second(node) for node, term in first.items()), self.zero)

    def number(self, first: Vector, second: Vector, point: int = GENERIC) -> Scalar:
        """The covariance of two combinations at one point, with no formula."""
        table, result = self.tables[point], self.modulus.zero
        for a, left in first.items():
            for b, right in second.items():
                result += left * right * table[a][b]
        return result

    def coefficient(
        self, outcome: Form, regressors: Sequence[Form], instruments: Sequence[Form], truth: Values
    ) -> Term | None:
        """The first regressor's coefficient by these instruments, if it is `truth` and can be written."""
        columns = [at(x) for x in regressors]
        filled = (sum(bool(self.number(z, x)) for x in columns) for z in map(at, instruments))
        try:
            require_writable(len(columns), filled)
            matrix = [[self.covariance(z, x) for x in regressors] for z in instruments]
            term = first_unknown(matrix, [self.covariance(z, outcome) for z in instruments], self.zero)
        except (ZeroDivisionError, LimitError):
            return None
        return term if is_formula_for(term, truth) else None


def is_formula_for(term: Term, truth: Values) -> bool:
    return term.values == truth and term.size <= limits.FORMULA_ENTRIES
