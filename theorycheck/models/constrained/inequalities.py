"""Polynomial inequalities by Fourier-Motzkin elimination, with each monomial as an unknown of its own.

That is exact for linear ones. For the others, what it derives still follows, so a conflict is a proof.
"""

from bisect import insort
from collections.abc import Container, Iterable, Sequence
from fractions import Fraction
from itertools import count, islice, product
from math import prod
from typing import NamedTuple

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError

# The numbers of its unknowns, from the last to the first, with one repeated for each power.
Monomial = tuple[int, ...]
Terms = dict[Monomial, Fraction]
# The constraints, and the parameters, from which something follows.
Origins = frozenset[object]

# Leaving consequences out can only hide a conflict.
_MOST_PAIRS = 400
_MOST_STEPS = 100_000


def new_budget() -> limits.Budget:
    return limits.Budget(_MOST_STEPS, "steps to compare the inequalities")


def cost_of(numbers: Iterable[Fraction]) -> int:
    return sum(1 + (number.numerator * number.denominator).bit_length() // 128 for number in numbers)


class Inequality(NamedTuple):
    """The sum of the `terms` is positive, or at least not negative, because of the `origins`."""

    terms: Terms
    is_strict: bool
    origins: Origins


class Conflict(TheoryCheckError):
    """The `origins` cannot all hold strictly. Unless it `is_proved`, they may hold as equations."""

    def __init__(self, origins: Origins, is_proved: bool = True) -> None:
        super().__init__("the constraints contradict each other")
        self.origins, self.is_proved = origins, is_proved


class Unknowns:
    """Symbols in the order in which they get their values. The `variances` among them are not negative."""

    def __init__(self, symbols: Iterable[sympy.Symbol], variances: Container[sympy.Symbol]) -> None:
        self.symbols = list(symbols)
        self._number = {symbol: index for index, symbol in enumerate(self.symbols)}
        self._variances = variances

    def terms(self, expression: sympy.Expr) -> Terms:
        """A polynomial with the sign of `expression`."""
        if expression.is_Symbol:
            return {(self._number[expression],): Fraction(1)}
        top, bottom = expression.as_numer_denom()
        if not all(c > 0 and self._is_nonnegative(m) for m, c in self._polynomial(bottom).items()):
            top *= bottom
        return self._polynomial(top)

    def _polynomial(self, expression: sympy.Expr) -> Terms:
        terms = {}
        for term, factor in WeightReader().read(expression).as_coefficients_dict().items():
            powers = term.as_powers_dict().items() if term != 1 else ()
            numbers = (self._number[symbol] for symbol, power in powers for _ in range(power))
            terms[tuple(sorted(numbers, reverse=True))] = Fraction(factor)
        return terms

    def _is_nonnegative(self, monomial: Monomial) -> bool:
        return all(self.symbols[n] in self._variances or monomial.count(n) % 2 == 0 for n in monomial)

    def eliminated(self, inequalities: Iterable[Inequality], budget: limits.Budget) -> list[list[Inequality]]:
        """For each unknown, what bounds it once those before it have values. Raises `Conflict`."""
        # By their last monomial, whose coefficient is 1 or -1, and with no two alike.
        waiting: dict[Monomial, dict[object, Inequality]] = {}
        order: list[Monomial] = []

        def add(terms: Terms, is_strict: bool, origins: Origins) -> None:
            budget.spend(cost_of(terms.values()) + len(origins) // 50)
            terms = {monomial: factor for monomial, factor in terms.items() if factor}
            if not (last := max(terms, default=())):
                if (constant := terms.get((), 0)) <= 0:
                    raise Conflict(origins, is_strict or constant < 0)
                return
            if last not in waiting:
                waiting[last] = {}
                insort(order, last)
                if len(last) > 1 and self._is_nonnegative(last):
                    add({last: Fraction(1)}, False, frozenset())
            terms = {monomial: factor / abs(terms[last]) for monomial, factor in terms.items()}
            waiting[last].setdefault(
                (frozenset(terms.items()), is_strict), Inequality(terms, is_strict, origins)
            )

        for inequality in inequalities:
            add(*inequality)
        bounds: list[list[Inequality]] = [[] for _ in self.symbols]
        while order:
            last = order.pop()
            bounds[last[0]] += (found := waiting[last].values())
            lower, upper = ([each for each in found if each.terms[last] == sign] for sign in (1, -1))
            for low, high in islice(product(lower, upper), _MOST_PAIRS):
                total = {
                    m: low.terms.get(m, 0) + high.terms.get(m, Fraction()) for m in low.terms | high.terms
                }
                add(total, low.is_strict or high.is_strict, low.origins | high.origins)
        return bounds


def value_of(terms: Terms, values: Sequence[Fraction]) -> Fraction:
    return sum((prod((values[n] for n in monomial), start=c) for monomial, c in terms.items()), Fraction())


def interval(
    bounds: Iterable[Inequality], earlier: Sequence[Fraction]
) -> tuple[list[Fraction], list[Fraction]]:
    """The lower and upper bounds on the next unknown, by those of its `bounds` that are linear in it."""
    lows, highs = [], []
    for terms, _, _ in bounds:
        if max(terms).count(len(earlier)) == 1:
            rest = value_of(terms, [*earlier, Fraction(0)])
            slope = value_of(terms, [*earlier, Fraction(1)]) - rest
            if slope > 0:
                lows.append(-rest / slope)
            elif slope < 0:
                highs.append(-rest / slope)
    return lows, highs


def plain_between(low: Fraction, high: Fraction, size: Fraction, taken: Container[Fraction]) -> Fraction:
    """A short decimal that is not `taken`, the nearer to `high` the larger the positive `size` is."""
    centre = (low + high * size) / (1 + size)
    radius = min(abs(centre - low), abs(high - centre)) / 2
    steps = (Fraction(1, 10**digits) for digits in count())
    near = ((round(centre / step) + shift) * step for step in steps for shift in (0, 1, -1))
    return next(value for value in near if abs(value - centre) < radius and value not in taken)


def plain_near(
    wish: Fraction, lows: list[Fraction], highs: list[Fraction], taken: Container[Fraction]
) -> Fraction:
    """`wish`, or else a short decimal within the bounds, whose place there depends on the wish."""
    size = abs(wish)
    if all(low < wish for low in lows) and all(wish < high for high in highs):
        if wish not in taken:
            return wish
        return plain_between(max([wish - size, *lows]), min([wish + size, *highs]), Fraction(1), taken)
    low = max(lows) if lows else min(highs) - 2 * size
    high = min(highs, default=low + 2 * size)
    return plain_between(low, high, size if lows and highs else Fraction(1), taken) if low < high else wish
