"""The true assignment's solution with the entries of W left as symbols.

With symbols for entries, the equations would contradict one another. So each number carries how it was
computed, and the numbers alone decide what is zero and where to pivot.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import Any

import sympy

from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.vectors import Vector
from theorycheck.identify.known.engine.directions import Directions
from theorycheck.models.effects import term_budget

W = sympy.IndexedBase("W")


class Traced:
    """A number, with the expression that it stands for or the operation that gave it."""

    __slots__ = ("operands", "source", "value")

    def __init__(self, value: Scalar, source: Any, *operands: Traced) -> None:
        self.value, self.source, self.operands = value, source, operands

    def _with(self, operation: Callable[[Any, Any], Scalar], other: Traced) -> Traced:
        return Traced(operation(self.value, other.value), operation, self, other)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __neg__(self) -> Traced:
        return Traced(-self.value, operator.neg, self)

    def __add__(self, other: Traced) -> Traced:
        return self._with(operator.add, other)

    def __sub__(self, other: Traced) -> Traced:
        return self._with(operator.sub, other)

    def __mul__(self, other: Traced) -> Traced:
        return self._with(operator.mul, other)

    def __truediv__(self, other: Traced) -> Traced:
        return self._with(operator.truediv, other)


class _TracedField(Field):
    def __init__(self, numbers: Field) -> None:
        self._numbers = numbers
        super().__init__()

    def rational(self, numerator: int, denominator: int = 1) -> Scalar:
        return self.element(sympy.Rational(numerator, denominator))

    def element(self, expression: sympy.Expr, values: Mapping[str, Scalar] | None = None) -> Scalar:
        if values and expression.free_symbols:
            return super().element(expression, values)
        return Traced(self._numbers.element(expression), expression)


class TracedDirections:
    """The true directions by their entries, in the labels of the overall mixing matrix."""

    def __init__(self, found: Directions) -> None:
        self._found, self._truth = found, found.truth
        self.field: Field = _TracedField(found.field)
        self._entries: dict[sympy.Symbol, tuple[int, int]] = {}

    def _entry(self, node: int, number: int, value: Scalar) -> Scalar:
        # No weight can have such a name.
        symbol = sympy.Symbol(f"W {node} {number}")
        self._entries[symbol] = node, number
        return Traced(value, symbol)

    def direction(self, number: int) -> Vector:
        column = self._found.seen_column(number).items()
        return {self._truth.variable_at[node]: self._entry(node, number, value) for node, value in column}

    def unit(self, row: str) -> Vector:
        return {self._truth.variable_at[self._truth.rows[row]]: self.field.one}

    def scale(self, node: int) -> Scalar:
        raise NotImplementedError("a formula may not use the true scale of a column")

    def entries(self, number: int, rows: tuple[str, ...]) -> list[Scalar]:
        column = self.direction(number)
        return [column.get(self._truth.variable_at[self._truth.rows[row]], self.field.zero) for row in rows]

    def formula(self, result: Traced) -> tuple[sympy.Expr, list[int]]:
        """What `result` is in the entries of W, in lowest terms, and the directions that occur in it."""
        order, pending = dict[Traced, None](), [result]
        while pending:
            if waiting := [operand for operand in pending[-1].operands if operand not in order]:
                pending += waiting
            else:
                order[pending.pop()] = None
        field, budget = Field(step.source for step in order if not step.operands), term_budget()
        values: dict[Traced, Scalar] = {}
        for step in order:
            operands = [values[operand] for operand in step.operands]
            values[step] = step.source(*operands) if operands else field.element(step.source)
            budget.spend(field.cost(values[step]))
        expression = field.expression(values[result])
        used = {
            symbol: self._entries[symbol] for symbol in expression.free_symbols if symbol in self._entries
        }
        names, leaders = self._truth.names, self._found.leaders
        entries = {
            symbol: W[sympy.Symbol(self._truth.row_of[node]), sympy.Symbol(names[leaders[number]])]
            for symbol, (node, number) in used.items()
        }
        return expression.xreplace(entries), sorted({number for _, number in used.values()})
