"""Numbers that carry how they were computed, so that a formula is tested before SymPy writes anything."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache, reduce
from itertools import count
from operator import add, attrgetter, mul, neg, sub, truediv
from typing import Any

import sympy

from theorycheck.algebra.fields import Field, Scalar
from theorycheck.core import limits

# A formula's value at each of some points.
Values = tuple[Scalar, ...]
# A formula in named steps.
Steps = tuple[tuple[str, sympy.Expr], ...]

# A dense determinant that needs more minors than this is far too long to write.
_MINORS = 600
# A part of a formula with more entries than this becomes a step of its own.
_STEP_ENTRIES = 8


class TracedNumber:
    """A formula of `size` entries, as an arithmetic circuit: `operation` applied to `operands`.

    The operation of a leaf gives its expression. The `values` alone decide what is zero, and dividing by
    a number that is zero at any point raises ZeroDivisionError, so a formula is defined at all of them.
    """

    # For the coefficient of a regression: the same number in partial covariances.
    partialled: Callable[[], TracedNumber] | None = None
    # If it is kept, the shortest formula so far for each value. It then stands in for longer ones.
    shortest: dict[Values, TracedNumber] | None = None

    def __init__(
        self, values: Values, size: int, operation: Callable[..., Any], *operands: TracedNumber
    ) -> None:
        self.values, self.operation, self.operands = values, operation, operands
        self.size = size if any(values) else 0

    def __bool__(self) -> bool:
        return any(self.values)

    def _with(self, operation: Callable[..., Any], other: TracedNumber) -> TracedNumber:
        values = tuple(map(operation, self.values, other.values))
        return TracedNumber(values, self.size + other.size, operation, self, other).among(self.shortest)

    def among(self, shortest: dict[Values, TracedNumber] | None) -> TracedNumber:
        if shortest is None:
            return self
        if (known := shortest.get(self.values)) is None or self.size < known.size:
            self.shortest, shortest[self.values] = shortest, self
            neg(self)
        return shortest[self.values]

    def __neg__(self) -> TracedNumber:
        return TracedNumber(tuple(map(neg, self.values)), self.size, neg, self).among(self.shortest)

    def __add__(self, other: TracedNumber) -> TracedNumber:
        return self._with(add, other)

    def __sub__(self, other: TracedNumber) -> TracedNumber:
        return self._with(sub, other)

    def __mul__(self, other: TracedNumber) -> TracedNumber:
        return self._with(mul, other)

    def __truediv__(self, other: TracedNumber) -> TracedNumber:
        return self._with(truediv, other)

    def _circuit(self, operands: Callable[[TracedNumber], Operands]) -> dict[TracedNumber, Operands]:
        """Each part once, after its operands. A long sum is nested too deeply for recursion."""
        circuit: dict[TracedNumber, Operands] = {}
        pending = [self]
        while pending:
            parts = operands(pending[-1])
            if missing := [part for part in reversed(parts) if part not in circuit]:
                pending += missing
            else:
                circuit[pending.pop()] = parts
        return circuit

    def _written(self, operands: Iterable[sympy.Expr | None]) -> sympy.Expr:
        return self.operation(*operands) if self else sympy.S.Zero

    def _live_operands(self) -> Operands:
        return self.operands if self else ()

    def expression(self) -> sympy.Expr:
        """The formula as it was computed, less the parts that are zero. It can have thousands of entries."""
        written: dict[TracedNumber, sympy.Expr] = {}
        for part, operands in self._circuit(TracedNumber._live_operands).items():
            written[part] = part._written(map(written.get, operands))
        return written[self]

    def in_lowest_terms(self, budget: limits.Budget) -> sympy.Expr:
        """The formula as one quotient of polynomials."""
        circuit = self._circuit(attrgetter("operands"))
        field = Field(part.operation() for part in circuit if not part.operands)
        values: dict[TracedNumber, Scalar] = {}
        for part, operands in circuit.items():
            value = part.operation(*map(values.get, operands))
            values[part] = value if operands else field.element(value)
            budget.spend(field.cost(values[part]))
        return field.expression(values[self])

    def steps(self, taken: Container[sympy.Symbol]) -> Steps:
        """The formula in short steps: one for each coefficient or long part, and then "effect"."""
        fresh = (symbol for number in count(1) if (symbol := sympy.Symbol(f"b{number}")) not in taken)
        circuit = self._circuit(
            lambda part: [part.partialled()] if part.partialled else part._live_operands()
        )
        symbols: dict[sympy.Expr, sympy.Symbol] = {}
        written: dict[TracedNumber, sympy.Expr] = {}
        for part, operands in circuit.items():
            step = written[operands[0]] if part.partialled else part._written(map(written.get, operands))
            if step not in symbols and _entries(step) > (1 if part.partialled else _STEP_ENTRIES):
                symbols[step] = next(fresh)
            written[part] = symbols.get(step, step)
        steps = {symbol: step for step, symbol in symbols.items()}
        last = steps.pop(written[self], written[self])
        return (*((symbol.name, step) for symbol, step in steps.items()), ("effect", last))


Operands = Sequence[TracedNumber]


def _entries(expression: sympy.Expr) -> int:
    return 1 if expression.is_symbol else sum(map(_entries, expression.args))


def total(terms: Iterable[TracedNumber], zero: TracedNumber) -> TracedNumber:
    return reduce(add, filter(None, terms), zero)


def require_writable(filled: Sequence[int]) -> None:
    """Refuse a system whose rows have so many non-zero entries that its determinant must be too long."""
    limits.enforce(len(filled), limits.FORMULA_EQUATIONS, "equations in a formula")
    # Ostrand's lower bound on the number of products.
    products = math.prod(max(1, entries - row) for row, entries in enumerate(sorted(filled)))
    limits.enforce(products * len(filled), limits.FORMULA_ENTRIES, "entries in a formula")


def _determinant(matrix: Sequence[Operands], zero: TracedNumber) -> TracedNumber:
    """Laplace's expansion, always along the row or column with the fewest entries."""
    budget = limits.Budget(_MINORS, "minors")
    filled = [list(map(bool, row)) for row in matrix]

    @cache
    def minor(rows: tuple[int, ...], columns: tuple[int, ...]) -> TracedNumber:
        if len(rows) == 1:
            return matrix[rows[0]][columns[0]]
        budget.spend()
        lines = [[(i, j) for j, c in enumerate(columns) if filled[r][c]] for i, r in enumerate(rows)]
        lines += [[(i, j) for i, r in enumerate(rows) if filled[r][c]] for j, c in enumerate(columns)]
        result = zero
        for i, j in min(lines, key=len):
            rest = minor(rows[:i] + rows[i + 1 :], columns[:j] + columns[j + 1 :])
            entry = matrix[rows[i]][columns[j]]
            result += (-entry if (i + j) % 2 else entry) * rest
        limits.enforce(result.size, limits.FORMULA_ENTRIES, "entries in a formula")
        return result

    everything = tuple(range(len(matrix)))
    return minor(everything, everything)


def first_unknown(matrix: Sequence[Operands], right: Operands, zero: TracedNumber) -> TracedNumber:
    """Cramer's rule. Raises ZeroDivisionError if the system is singular, and LimitError if it is too long."""
    require_writable([sum(map(bool, row)) for row in matrix])
    replaced = [[entry, *row[1:]] for entry, row in zip(right, matrix, strict=True)]
    bottom = _determinant(matrix, zero)
    return _determinant(replaced, zero) / bottom
