"""Coincidences among weights: polynomial conditions, points that satisfy them, and proofs that none holds."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from random import Random
from typing import Any, NamedTuple, TypeVar, cast

import flint
import sympy

from theorycheck.algebra.fields import Field, RationalFunction, Scalar, guard_step
from theorycheck.core import limits

Polynomial = Any
Factors = dict[str, Polynomial]  # irreducible and monic, by their text, since flint's cannot be hashed
Point = list[Any]

_MOST_DEGREE = 100
_TRIAL_VALUES = ((1, 1), (-1, 1), (2, 1), (-2, 1), (3, 1), (4, 1), (5, 1), (1, 2), (3, 5))


class Substitution(NamedTuple):
    """The equation coefficient * x + rest = 0, to be solved for the variable x."""

    variable: int
    coefficient: Polynomial
    rest: Polynomial


Parametrisation = tuple[Substitution, ...]
Solutions = Iterator[Parametrisation | None]


class WeightConditions:
    """Polynomial conditions on the symbols of some weights, where no weight is zero or undefined."""

    def __init__(self, weights: Iterable[sympy.Expr], budget: limits.Budget) -> None:
        distinct = list(dict.fromkeys(weights))
        self.symbolic = any(weight.free_symbols for weight in distinct)
        # With a spare symbol, numbers are polynomials too and need no path of their own.
        self.field = Field(distinct if self.symbolic else [sympy.Symbol("spare")])
        self.budget = budget
        self._nonzero: Factors = {}
        for weight in distinct:
            element = cast(RationalFunction, self.field.element(weight))
            self._nonzero |= self._irreducible(element.numerator) | self._irreducible(element.denominator)

    def _irreducible(self, polynomial: Polynomial) -> Factors:
        if polynomial.is_constant():
            return {}
        if polynomial.total_degree() > _MOST_DEGREE:
            limits.enforce(max(polynomial.degrees()), _MOST_DEGREE, "powers of one symbol in a condition")
        self.budget.spend((4 + len(polynomial)) * (1 + len(self.field.symbols) // 32))
        found = (factor / factor.leading_coefficient() for factor, _ in polynomial.factor()[1])
        return dict(sorted((str(factor), factor) for factor in found))

    def factors(self, element: Scalar) -> Factors:
        """The factors by which a non-zero `element` can vanish."""
        found = self._irreducible(cast(RationalFunction, element).numerator)
        return {text: factor for text, factor in found.items() if text not in self._nonzero}

    def expression(self, polynomial: Polynomial) -> sympy.Expr:
        """`polynomial`, scaled to whole coefficients."""
        element = RationalFunction(polynomial, polynomial.context().constant(1))
        return self.field.expression(element).primitive()[1]

    def solutions(self, equations: Sequence[Polynomial]) -> Solutions:
        """Parametrised parts of the set where all `equations` vanish.

        They cover it, unless None is among them: that marks an equation that is linear in no symbol,
        for which only some small values are tried. The method is ours: split on the factors of an equation,
        and eliminate a symbol in which a factor is linear.
        """
        return self._solve(equations, self._nonzero)

    def _solve(self, equations: Sequence[Polynomial], nonzero: Factors) -> Solutions:
        equations = sorted(filter(None, equations), key=len)
        if not equations:
            yield ()
            return
        first, *others = equations
        for text, factor in self._irreducible(first).items():
            if text in nonzero:
                continue
            degrees = factor.degrees()
            linear = [variable for variable, degree in enumerate(degrees) if degree == 1]
            if not linear:
                yield None
                variable, *more = (variable for variable, degree in enumerate(degrees) if degree)
                constant = factor.context().constant
                for top, bottom in _TRIAL_VALUES if more else ():
                    step = Substitution(variable, constant(bottom), constant(-top))
                    yield from self._substitute(step, [factor, *others], nonzero)
                continue
            variable = min(reversed(linear), key=lambda variable: len(factor.derivative(variable)))
            step = Substitution(variable, factor.derivative(variable), factor.subs({variable: 0}))
            divisors = self._irreducible(step.coefficient)
            yield from self._substitute(step, others, nonzero | divisors)
            if not divisors.keys() <= nonzero.keys():
                yield from self._solve([step.coefficient, step.rest, *others], nonzero)

    def _substitute(self, step: Substitution, equations: list[Polynomial], nonzero: Factors) -> Solutions:
        still_nonzero: Factors = {}
        for text, factor in nonzero.items():
            result = self._eliminate(step, factor)
            if not result:
                return
            still_nonzero |= {text: factor} if result is factor else self._irreducible(result)
        for rest in self._solve([self._eliminate(step, equation) for equation in equations], still_nonzero):
            yield None if rest is None else (step, *rest)

    def _eliminate(self, step: Substitution, polynomial: Polynomial) -> Polynomial:
        """`polynomial` at the solution of `step`, times a power of its coefficient."""
        degree = int(polynomial.degrees()[step.variable])
        if degree <= 0:
            return polynomial
        guard_step(len(polynomial) * (len(step.coefficient) + len(step.rest)) ** min(degree, 8))
        equation = step.coefficient * polynomial.context().gen(step.variable) + step.rest
        result = equation.resultant(polynomial, step.variable)
        self.budget.spend(1 + len(result))
        return result

    def vanishes_on(self, solution: Parametrisation, polynomial: Polynomial) -> bool:
        for step in solution:
            polynomial = self._eliminate(step, polynomial)
        return not polynomial

    def point(self, solution: Parametrisation, random: Random, largest: int) -> Point | None:
        """A point of `solution` whose free symbols are whole numbers up to `largest`, or None."""
        point = [
            flint.fmpq(random.randint(1, largest) * random.choice((1, 1, -1))) for _ in self.field.symbols
        ]
        for variable, coefficient, rest in reversed(solution):
            if not (divisor := coefficient(*point)):
                return None
            point[variable] = -rest(*point) / divisor
        return point if all(factor(*point) for factor in self._nonzero.values()) else None

    def values(self, point: Point) -> Mapping[sympy.Symbol, sympy.Expr]:
        pairs = zip(self.field.symbols, point, strict=True) if self.symbolic else ()
        return {symbol: self.field.expression(value) for symbol, value in pairs}


Key = TypeVar("Key", bound=Hashable)


def _unpeeled(marks: Mapping[Key, Set[Hashable]]) -> list[Key]:
    """The keys left after setting aside, again and again, one with a mark that no other has."""
    left = dict(marks)
    users: dict[Hashable, set[Key]] = {}
    for key, own in left.items():
        for mark in own:
            users.setdefault(mark, set()).add(key)
    private = [mark for mark, keys in users.items() if len(keys) == 1]
    while private:
        for key in list(users[private.pop()]):
            for mark in left.pop(key):
                users[mark].discard(key)
                if len(users[mark]) == 1:
                    private.append(mark)
    return list(left)


def possibly_related(entries: Mapping[Key, sympy.Expr]) -> list[Key]:
    """The entries left after setting aside, again and again, one with a symbol that no other has.

    Each entry set aside is transcendental over the rest, so it acts as a symbol of its own.
    """
    return _unpeeled({key: entry.free_symbols for key, entry in entries.items()})


def has_generic_minors(entries: Mapping[tuple[int, int], sympy.Expr]) -> bool:
    """True only if every minor vanishes just when it would with a symbol of its own at each entry.

    That is so when the possibly related entries, as edges between rows and columns, form a forest: a forest
    has at most one perfect matching, so nothing can cancel. Taking leaves away leaves nothing of a forest.
    """
    return not _unpeeled({(i, j): {("row", i), ("column", j)} for i, j in possibly_related(entries)})
