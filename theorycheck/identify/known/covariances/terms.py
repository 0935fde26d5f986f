"""Formulas that carry their values, so that a guess is tested before SymPy writes anything."""

import math
from collections.abc import Callable, Container, Iterable, Sequence
from functools import reduce
from itertools import count
from operator import add, truediv
from typing import TypeVar

import sympy

from theorycheck.algebra.fields import Scalar
from theorycheck.core import limits

# A value at the point that is generic for the graph, and at the model's own weights.
Values = tuple[Scalar, Scalar]
GENERIC, OWN = 0, 1

# A dense determinant that needs more minors than this is far too long to write.
_MINORS = 600
# A part of a formula with more entries than this becomes a step of its own.
_STEP_ENTRIES = 8

Node = TypeVar("Node")
Value = TypeVar("Value")


class Term:
    """A formula with `size` entries. One that is zero for the graph drops out of what is built from it.

    Dividing by one that is zero at either point raises ZeroDivisionError, so a term is defined at both.
    """

    def __init__(self, values: Values, size: int, write: Callable[..., sympy.Expr], *parts: "Term") -> None:
        self.values, self._write, self._parts = values, write, parts
        self.size = size if self else 0
        # For the coefficient of a regression: the same number in partial covariances.
        self.partialled: Callable[[], Term] | None = None

    def __bool__(self) -> bool:
        return bool(self.values[GENERIC] or self.values[OWN])

    def _with(self, other: "Term", values: Values, write: Callable[..., sympy.Expr]) -> "Term":
        return Term(values, self.size + other.size, write, self, other)

    def __neg__(self) -> "Term":
        return Term((-self.values[GENERIC], -self.values[OWN]), self.size, lambda a: -a, self)

    def __add__(self, other: "Term") -> "Term":
        (a, b), (c, d) = self.values, other.values
        return self._with(other, (a + c, b + d), sympy.Add)

    def __sub__(self, other: "Term") -> "Term":
        return self + -other

    def __mul__(self, other: "Term") -> "Term":
        (a, b), (c, d) = self.values, other.values
        return self._with(other, (a * c, b * d), sympy.Mul)

    def __truediv__(self, other: "Term") -> "Term":
        (a, b), (c, d) = self.values, other.values
        return self._with(other, (a / c, b / d), truediv)

    def _operands(self) -> Sequence["Term"]:
        return self._parts if self else ()

    def _written(self, parts: Sequence[sympy.Expr]) -> sympy.Expr:
        return self._write(*parts) if self else sympy.S.Zero

    def expression(self) -> sympy.Expr:
        """The whole formula, which can run to thousands of entries."""
        return folded(self, Term._operands, Term._written)

    def steps(self, taken: Container[str]) -> tuple[tuple[str, sympy.Expr], ...]:
        """The formula as short steps: one for each coefficient or long part, and then "effect"."""
        names = (name for number in count(1) if (name := f"b{number}") not in taken)
        symbols: dict[sympy.Expr, sympy.Symbol] = {}

        def operands(term: Term) -> Sequence[Term]:
            return [term.partialled()] if term.partialled else term._operands()

        def step(term: Term, parts: Sequence[sympy.Expr]) -> sympy.Expr:
            written = parts[0] if term.partialled else term._written(parts)
            if _leaves(written) <= (1 if term.partialled else _STEP_ENTRIES):
                return written
            if written not in symbols:
                symbols[written] = sympy.Symbol(next(names))
            return symbols[written]

        last = folded(self, operands, step)
        if last in symbols.values():
            last = next(written for written, symbol in symbols.items() if symbol == last)
            del symbols[last]
        return (*((symbol.name, written) for written, symbol in symbols.items()), ("effect", last))


def _leaves(expression: sympy.Expr) -> int:
    if expression.is_Add or expression.is_Mul or expression.is_Pow:
        return sum(map(_leaves, expression.args))
    return int(not expression.is_Rational)


def folded(
    root: Node, operands: Callable[[Node], Sequence[Node]], combine: Callable[[Node, list[Value]], Value]
) -> Value:
    """Evaluate a circuit from its leaves up, each node once. A long sum is too deep for recursion."""
    done: dict[Node, Value] = {}
    pending = [root]
    while pending:
        parts = operands(pending[-1])
        if missing := [part for part in reversed(parts) if part not in done]:
            pending += missing
        elif (node := pending.pop()) not in done:
            done[node] = combine(node, [done[part] for part in parts])
    return done[root]


def total(terms: Iterable[Term], zero: Term) -> Term:
    return reduce(add, filter(None, terms), zero)


def require_writable(size: int, filled: Iterable[int]) -> None:
    """Refuse a system whose rows have so many entries that its determinant must be too long."""
    limits.enforce(size, limits.FORMULA_EQUATIONS, "equations in a formula")
    # Ostrand's lower bound on the number of products.
    products = math.prod(max(1, count - row) for row, count in enumerate(sorted(filled)))
    limits.enforce(products * size, limits.FORMULA_ENTRIES, "entries in a formula")


def _determinant(matrix: Sequence[Sequence[Term]], zero: Term) -> Term:
    """Laplace's expansion, always along the row or column with the fewest entries."""
    budget = limits.Budget(_MINORS, "minors")
    filled = [[bool(entry) for entry in row] for row in matrix]
    minors: dict[tuple[tuple[int, ...], tuple[int, ...]], Term] = {}

    def minor(rows: tuple[int, ...], columns: tuple[int, ...]) -> Term:
        if len(rows) == 1:
            return matrix[rows[0]][columns[0]]
        if (rows, columns) not in minors:
            budget.spend()
            lines = [[(i, j) for j, c in enumerate(columns) if filled[r][c]] for i, r in enumerate(rows)]
            lines += [[(i, j) for i, r in enumerate(rows) if filled[r][c]] for j, c in enumerate(columns)]
            result = zero
            for i, j in min(lines, key=len):
                rest = minor(rows[:i] + rows[i + 1 :], columns[:j] + columns[j + 1 :])
                entry = matrix[rows[i]][columns[j]]
                result += (-entry if (i + j) % 2 else entry) * rest
            limits.enforce(result.size, limits.FORMULA_ENTRIES, "entries in a formula")
            minors[rows, columns] = result
        return minors[rows, columns]

    return minor(tuple(range(len(matrix))), tuple(range(len(matrix))))


def first_unknown(matrix: Sequence[Sequence[Term]], right: Sequence[Term], zero: Term) -> Term:
    """Cramer's rule. Raises ZeroDivisionError if the system is singular, and LimitError if it is too long."""
    require_writable(len(matrix), (sum(map(bool, row)) for row in matrix))
    replaced = [[entry, *row[1:]] for entry, row in zip(right, matrix, strict=True)]
    bottom = _determinant(matrix, zero)
    return _determinant(replaced, zero) / bottom
