"""Arithmetic modulo a prime, with a number in place of each symbol."""

import copy
import hashlib
from collections.abc import Iterable, Mapping

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.models.constraints import Constraint, placeholder

# The non-zero entries of a vector.
Row = dict[str, int]

# A false identity of degree d passes about d times in 2^127.
_BYTES = 16


class Point:
    """A prime, and a value modulo it for every symbol, drawn from `seed`. `fixed` overrides some values."""

    def __init__(self, seed: str) -> None:
        self.seed = seed
        self.prime = int(sympy.nextprime(self._digest("the prime") | 1 << 8 * _BYTES - 1))
        self.fixed: dict[str, int] = {}

    def _digest(self, label: object) -> int:
        return int.from_bytes(hashlib.sha256(f"{self.seed} {label!a}".encode()).digest()[:_BYTES])

    def draw(self, label: object) -> int:
        """A non-zero number that depends on `label` and has no relation to any other."""
        return 1 + self._digest(label) % (self.prime - 1)

    def value(self, expression: sympy.Expr) -> int:
        if expression.is_Symbol:
            name = expression.name
            return self.fixed[name] if name in self.fixed else self.draw(name)
        if expression.is_Rational:
            return self.ratio(int(expression.p), int(expression.q))
        if expression.is_Pow:
            power = pow(self.value(expression.base), abs(int(expression.exp)), self.prime)
            return power if expression.exp > 0 else self.ratio(1, power)
        parts = map(self.value, expression.args)
        return sum(parts) % self.prime if expression.is_Add else self.product(parts)

    def at(self, values: Mapping[str, int]) -> "Point":
        """This point, but for the symbols named in `values`."""
        moved = copy.copy(self)
        moved.fixed = {**self.fixed, **values}
        return moved

    def of_constraint(self, constraint: Constraint, values: Iterable[int]) -> int:
        """The value of a constraint's expression, from those of its parameters."""
        named = {placeholder(index).name: value % self.prime for index, value in enumerate(values)}
        return self.at(named).value(constraint.expression)

    def read(self, text: object) -> int:
        """The value of an expression that a result gives as text."""
        return 0 if text == "0" else 1 if text == "1" else self.value(WeightReader().read(text))

    def product(self, factors: Iterable[int]) -> int:
        total = 1
        for factor in factors:
            total = total * factor % self.prime
        return total

    def ratio(self, top: int, bottom: int) -> int:
        if not bottom % self.prime:
            raise ZeroDivisionError("a division by zero")
        return top * pow(bottom, -1, self.prime) % self.prime

    def minus(self, row: Row, factor: int, other: Row) -> Row:
        """`row` less `factor` times `other`."""
        result, prime = dict(row), self.prime
        for key, entry in other.items():
            if value := (result.get(key, 0) - factor * entry) % prime:
                result[key] = value
            else:
                result.pop(key, None)
        return result

    def cleared(self, row: Row, key: str, by: Row) -> Row:
        """`row` less the multiple of `by` that makes its entry at `key` zero."""
        return self.minus(row, self.ratio(row[key], by[key]), by) if key in row else row

    def spans(self, rows: Iterable[Row], target: Row) -> bool:
        """Whether `target` is a combination of `rows`."""
        pivots: dict[str, Row] = {}

        def reduced(row: Row) -> Row:
            for key, pivot_row in pivots.items():
                row = self.cleared(row, key, pivot_row)
            return row

        for row in filter(None, map(reduced, rows)):
            pivots[min(row)] = row
        return not reduced(target)
