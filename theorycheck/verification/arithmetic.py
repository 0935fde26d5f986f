"""Arithmetic modulo a prime with a number in place of each symbol, and sparse Gaussian elimination.

Identities are tested at one pseudo-random point (Schwartz 1980; Zippel 1979).
"""

import copy
import hashlib
import heapq
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache, lru_cache
from operator import mul
from typing import TypeVar

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.core.errors import LimitError
from theorycheck.core.limits import Budget
from theorycheck.models.constraints import Constraint, Edge, placeholder

Key = TypeVar("Key")
Kept = TypeVar("Kept")
# The non-zero entries of a vector.
Row = dict[str, int]
Rows = dict[str, Row]
Weights = dict[Edge, int]
Names = tuple[str, ...]
# A linear form. Its unknowns have keys from 0 up, and its constant parts negative ones.
Form = dict[int, int]
CONSTANT = -1

# Each recheck that could take longer than reading the model has this many steps: a few seconds.
STEPS = 5_000_000
# SymPy takes about as long over a derivative as over this many steps of arithmetic.
_DERIVATIVE_STEPS = 200
# A false identity of degree d passes about d times in 2^127.
_BYTES = 16


def fresh_budget(steps: int = STEPS) -> Budget:
    return Budget(steps, "steps of arithmetic")


def members(mask: int) -> Iterator[int]:
    while mask:
        yield (last := mask.bit_length() - 1)
        mask ^= 1 << last


def remembered(work: Callable[..., Kept], most: int | None = None) -> Callable[..., Kept]:
    """`work` with a cache that also remembers running past a limit, so that no budget is spent twice."""

    @lru_cache(most)
    def outcome(*arguments: Hashable) -> Kept | LimitError:
        try:
            return work(*arguments)
        except LimitError as error:
            return error

    def recalled(*arguments: Hashable) -> Kept:
        if isinstance(found := outcome(*arguments), LimitError):
            raise LimitError(str(found))
        return found

    return recalled


class ModularPoint:
    """A prime, and a value modulo it for every symbol, drawn from `seed`. `fixed` overrides some values."""

    def __init__(self, seed: str) -> None:
        def digest(label: object) -> int:
            return int.from_bytes(hashlib.sha256(f"{seed} {label!a}".encode()).digest()[:_BYTES])

        self.prime = int(sympy.nextprime(digest("the prime") | 1 << 8 * _BYTES - 1))
        self.fixed: Row = {}
        # A non-zero number that depends on a label and has no relation to any other.
        self.draw = cache(lambda label: 1 + digest(label) % (self.prime - 1))
        self._factors = cache(lambda label: cache(lambda key: self.draw((label, key))))

    def mixture(self, vector: dict[Key, int], label: str) -> int:
        """A pseudo-random combination of the entries, the same one for every vector under `label`."""
        return sum(map(mul, map(self._factors(label), vector), vector.values())) % self.prime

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

    def at(self, values: Row) -> "ModularPoint":
        """This point, but for the symbols named in `values`."""
        moved = copy.copy(self)
        moved.fixed = self.fixed | values
        return moved

    def of_constraint(self, constraint: Constraint, values: Iterable[int]) -> int:
        """The value of a constraint's expression, from those of its parameters."""
        named = {placeholder(index).name: value % self.prime for index, value in enumerate(values)}
        return self.at(named).value(constraint.expression)

    def coefficients(self, constraint: Constraint) -> list[int] | None:
        """That of each parameter and then the constant term, if the constraint is linear."""
        symbols = list(map(placeholder, range(len(constraint.parameters))))
        slopes = [constraint.expression.diff(symbol) for symbol in symbols]
        if any(slope.has(*symbols) for slope in slopes):
            return None
        return [*map(self.value, slopes), self.of_constraint(constraint, [0] * len(symbols))]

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

    def combination(self, *terms: tuple[int, dict[Key, int]]) -> dict[Key, int]:
        """The sum of each factor times its vector."""
        total: dict[Key, int] = {}
        for factor, vector in terms:
            for key, entry in vector.items():
                total[key] = total.get(key, 0) + factor * entry
        return {key: residue for key, entry in total.items() if (residue := entry % self.prime)}

    def cleared(self, row: Row, key: str, by: Row) -> Row:
        """`row` less the multiple of `by` that makes its entry at `key` zero."""
        return self.combination((1, row), (-self.ratio(row[key], by[key]), by)) if key in row else row

    def solving(
        self,
        polynomials: list[sympy.Expr],
        budget: Budget,
        may_move: Callable[[sympy.Symbol, sympy.Expr], object] = lambda symbol, slope: True,
    ) -> "ModularPoint | None":
        """A point where the polynomials are zero, or None if they cannot be solved one symbol at a time.

        Each is solved for a symbol in which it is linear, and which no earlier one has.
        """
        point, left, order = self.at({}), list(polynomials), []
        while left:
            uses = Counter(symbol for polynomial in left for symbol in polynomial.free_symbols)
            budget.spend(_DERIVATIVE_STEPS * uses.total())
            choices = (
                (polynomial, symbol)
                for polynomial in left
                for symbol in sorted(polynomial.free_symbols, key=str)
                if uses[symbol] == 1 and not (slope := polynomial.diff(symbol)).has(symbol)
                if may_move(symbol, slope)
            )
            order.append(next(choices, (left[0], None)))
            left.remove(order[-1][0])
        for polynomial, symbol in reversed(order):
            if excess := point.value(polynomial):
                if symbol is None or not (rate := point.value(polynomial.diff(symbol))):
                    return None
                point.fixed[symbol.name] = self.ratio(point.value(symbol) * rate - excess, rate)
        return point


class System:
    """Forms that are zero, each solved for its greatest key."""

    def __init__(self, point: ModularPoint, budget: Budget) -> None:
        self._point, self._budget = point, budget
        self._solved: dict[int, Form] = {}

    def reduced(self, form: Form) -> Form:
        """`form` in the keys that are left free, which is empty if it is a combination of the equations."""
        total, solved, prime = dict(form), self._solved, self._point.prime
        self._budget.spend(1 + len(total))
        waiting = sorted(-key for key in total if key in solved)
        while waiting:
            first = -heapq.heappop(waiting)
            if factor := total.pop(first) % prime:
                self._budget.spend(1 + len(solved[first]))
                for key, entry in solved[first].items():
                    if key in solved and key not in total:
                        heapq.heappush(waiting, -key)
                    total[key] = total.get(key, 0) + factor * entry
        return {key: residue for key, entry in total.items() if (residue := entry % prime)}

    def add(self, form: Form) -> int | None:
        """Returns the key that it is solved for, or None if it says nothing new."""
        if not (rest := self.reduced(form)):
            return None
        key = max(rest)
        factor = self._point.ratio(-1, rest.pop(key))
        self._solved[key] = self._point.combination((factor, rest))
        return key

    def generic(self, key: int) -> int:
        """The value of an unknown in one pseudo-random solution."""
        form = self.reduced({key: 1})
        return (form.pop(CONSTANT, 0) + self._point.mixture(form, "unknown")) % self._point.prime
