"""Finds values that obey a model's inequalities and make its noises' covariance matrix positive definite.

Where a trial's matrix is not, the direction that shows it gives one more linear inequality, as in the
cutting-plane method of Kelley (1960).
"""

from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction
from math import ceil, isqrt
from random import Random

import sympy

from theorycheck.algebra.elimination import add_multiple
from theorycheck.algebra.weights import WeightReader
from theorycheck.core import limits
from theorycheck.models.constrained.inequalities import (
    Conflict,
    Inequality,
    Origins,
    cost_of,
    interval,
    new_budget,
    plain_between,
    plain_near,
    value_of,
)
from theorycheck.models.constrained.solving import SolvedParameters
from theorycheck.models.constraints import Parameter, covariance

Point = dict[sympy.Symbol, sympy.Rational]
# The numbers that a point gives to parameters.
Numbers = dict[Parameter, Fraction]
# The coefficients of a sum of noises.
Direction = dict[str, Fraction]

_ROUNDS = 30


def drawn_wish(rng: Random, decades: int) -> Fraction:
    """A number of one digit with either sign, within that many powers of 10 of 1."""
    return rng.choice((1, -1)) * rng.randint(1, 9) * Fraction(10) ** rng.randrange(-decades, decades)


def _shortened(number: Fraction) -> Fraction:
    """To about four digits. Any direction gives a valid cut, and a short one keeps the numbers small."""
    step = Fraction(2) ** (number.numerator.bit_length() - number.denominator.bit_length() - 12)
    return round(number / step) * step


class Region:
    """The admissible values of a model's symbols."""

    def __init__(self, solved: SolvedParameters) -> None:
        self._solved = solved
        self._values, self._ratios, _ = solved.truth
        self._arcs_at = Counter(name for arc in self._ratios for name in arc[::2])
        self._arc_of = {self._values[arc]: arc for arc in self._ratios}

    def point(self, wish_for: Callable[[sympy.Symbol], Fraction], *, distinct: bool = True) -> Point | None:
        """Values as near to the wishes as is easy. Raises `Conflict` if it proves that there are none.

        The wish for a covariance is the odds against its share of the most that surely fits.
        """
        unknowns, bounds, cuts = self._solved.unknowns, self._solved.bounds, list[Inequality]()
        wishes, rng = list(map(wish_for, unknowns.symbols)), Random(0)
        sizes = [abs(wish_for(symbol)) for symbol in self._ratios.values()]
        budget, are_raised = new_budget(), False
        for turn in range(_ROUNDS):
            budget.spend(
                len(self._values) + sum(cost_of(each.terms.values()) for own in bounds for each in own)
            )
            point, at_fault = self._trial(wishes, bounds, distinct)
            for index in sorted(at_fault):
                wishes[index] = drawn_wish(rng, 1 + turn // 8)
            if at_fault:
                continue
            numbers = {part: Fraction(value.xreplace(point)) for part, value in self._values.items()}
            ratios, are_enough = self._causes(numbers, sizes, set(numbers.values() if distinct else ()))
            if not (are_enough or are_raised):
                # Most often the variances are free, and only have to be larger.
                least, are_raised = self._ample_variances(numbers), True
                wishes = [
                    abs(w) + least[s] if s in least else w
                    for s, w in zip(unknowns.symbols, wishes, strict=True)
                ]
                continue
            if are_enough or not (new := list(self._cuts(numbers, budget))):
                return point | ratios
            cuts += new
            try:
                bounds = unknowns.eliminated([*self._solved.inequalities, *cuts], budget)
            except Conflict as conflict:
                if conflict.is_proved:
                    raise self._solved.refutation(conflict.origins) from None
                break
        return None

    def _trial(
        self, wishes: list[Fraction], bounds: list[list[Inequality]], distinct: bool
    ) -> tuple[Point, set[int]]:
        """Values in turn, and the unknowns of whatever they break."""
        point: Point = {}
        values: list[Fraction] = []
        symbols, taken, at_fault = self._solved.unknowns.symbols, {Fraction(0)}, set[int]()
        for symbol, wish, own in zip(symbols, wishes, bounds, strict=True):
            if (arc := self._arc_of.get(symbol)) and (most := self._most_covariance(arc, point)):
                wish = plain_between(Fraction(0), most if wish > 0 else -most, 1 / abs(wish), taken)
            values.append(value := plain_near(wish, *interval(own, values), taken))
            point[symbol] = sympy.Rational(value)
            taken.update([value] if distinct else ())
            at_fault.update(
                n for each in own if value_of(each.terms, values) <= 0 for m in each.terms for n in m
            )
        for expression in self._values.values():
            if not expression.is_Atom and not ((at := expression.xreplace(point)).is_Rational and at):
                at_fault.update(map(symbols.index, expression.free_symbols))
        return point, at_fault

    def _most_covariance(self, arc: Parameter, point: Point) -> Fraction | None:
        """Up to this, each variance has room for all of its `<->` alike."""
        first, second = (self._values[name,].xreplace(point) / self._arcs_at[name] for name in arc[::2])
        square = first * second
        return (
            Fraction(isqrt(100 * square.p * square.q), 10 * square.q)
            if square.is_Rational and square > 0
            else None
        )

    def _ample_variances(self, numbers: Numbers) -> dict[sympy.Expr, int]:
        least: dict[sympy.Expr, int] = {}
        for arc in self._ratios:
            for name in arc[::2]:
                ample = ceil(2 * self._arcs_at[name] * abs(numbers[arc]))
                least[self._values[name,]] = max(ample, least.get(self._values[name,], 0))
        return least

    def _causes(self, numbers: Numbers, sizes: list[Fraction], taken: set[Fraction]) -> tuple[Point, bool]:
        """The ratio of each linear cause's two weights, and whether the causes leave every noise a part.

        A cause adds covariance / ratio to the first variance, and covariance * ratio to the second.
        """
        room, left = {name: numbers[name,] for name in self._arcs_at}, self._arcs_at.copy()
        ratios = {}
        for (arc, symbol), size in zip(self._ratios.items(), sizes, strict=True):
            first, _, second = arc
            shared, ratio = abs(numbers[arc]), size
            # With a fair share of what is left of each variance, or failing that with all of it.
            for one, other in (
                (room[first] / left[first], room[second] / left[second]),
                (room[first], room[second]),
            ):
                if one > 0 and shared**2 < one * other:
                    ratio = plain_near(size, [shared / one], [other / shared], taken)
                    break
            taken.add(ratio)
            room[first] -= shared / ratio
            room[second] -= shared * ratio
            left.subtract([first, second])
            ratios[symbol] = sympy.Rational(ratio * numbers[arc] / shared)
        return ratios, all(part > 0 for part in room.values())

    def _cuts(self, numbers: Numbers, budget: limits.Budget) -> Iterator[Inequality]:
        """By Gram-Schmidt, sums of noises that these numbers give no positive variance."""
        basis: list[tuple[Direction, Fraction]] = []
        for name in sorted(self._arcs_at):
            direction, variance = {name: Fraction(1)}, numbers[name,]
            for earlier, its_variance in basis:
                budget.spend(1 + len(earlier) // 8)
                if shared := sum(c * numbers.get(covariance(name, other), 0) for other, c in earlier.items()):
                    budget.spend(cost_of(earlier.values()))
                    add_multiple(direction, -shared / its_variance, earlier)
                    variance -= shared**2 / its_variance
            if variance > 0:
                basis.append((direction, variance))
            else:
                budget.spend(len(direction) ** 2)
                yield self._cut({name: _shortened(entry) for name, entry in direction.items()})

    def _cut(self, direction: Direction) -> Inequality:
        factors: Numbers = {(name,): entry**2 for name, entry in direction.items()}
        for arc in self._ratios:
            if arc[0] in direction and arc[2] in direction:
                factors[arc] = 2 * direction[arc[0]] * direction[arc[2]]
        variance = sympy.Add(
            *(sympy.Rational(factor) * self._values[part] for part, factor in factors.items())
        )
        origins = Origins(factors).union(*(self._solved.origins[part] for part in factors))
        return Inequality(self._solved.unknowns.terms(WeightReader().read(variance)), False, origins)
