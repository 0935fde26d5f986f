"""The solutions of a system that has finitely many: counted modulo a prime, and written out exactly.

A solution over the rationals is written in one real algebraic number, by the primitive element theorem
(Cox, Little and O'Shea, Using Algebraic Geometry, chapter 2). Its signs are decided by ball arithmetic.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any, cast

import flint
import sympy

from theorycheck.algebra.elimination import add_multiple, expand, extend
from theorycheck.algebra.fields import Field, RationalFunction, Scalar
from theorycheck.algebra.ideals import ONE, Ideal, Monomial, Polynomial, times
from theorycheck.algebra.residues import Residues

# A field in symbols holds this one too, to factor polynomials in it. No weight can have its name.
UNKNOWN = sympy.Symbol("the unknown")
_BITS = 1_000
# Of a polynomial in one unknown, lowest first.
Coefficients = list[Scalar]


class RootSet:
    """A growing set of values modulo a prime, held as the square-free polynomial that has them as roots."""

    def __init__(self, field: Residues, *values: Scalar) -> None:
        self._polynomial: Any = flint.nmod_poly([1], field.prime)
        for value in values:
            self.add([-value, field.one])

    def _others(self, coefficients: Coefficients) -> Any:
        new: Any = flint.nmod_poly(cast(Any, coefficients), self._polynomial.modulus())
        new //= new.gcd(new.derivative())
        return new // new.gcd(self._polynomial)

    def add(self, coefficients: Coefficients) -> None:
        self._polynomial *= self._others(coefficients)

    def has_roots_of(self, coefficients: Coefficients) -> bool:
        return bool(self._others(coefficients).degree() == 0)

    def __len__(self) -> int:
        return int(self._polynomial.degree())


def irreducible_factors(field: Field, coefficients: Coefficients) -> list[Coefficients]:
    """Each factor once, lowest degree first. A field in symbols must hold `UNKNOWN`."""
    if not field.symbols:
        polynomial: Any = flint.fmpq_poly(cast(Any, coefficients))
        return sorted((factor.coeffs() for factor, _ in polynomial.factor()[1]), key=len)
    unknown, place = field.symbol(UNKNOWN.name), field.symbols.index(UNKNOWN)
    whole = field.sum([value * field.power(unknown, power) for power, value in enumerate(coefficients)])
    found: list[Coefficients] = []
    for factor, _ in cast(RationalFunction, whole).numerator.factor()[1]:
        found.append([])
        while factor:
            found[-1].append(RationalFunction(low := factor.subs({place: 0}), factor.context().constant(1)))
            factor = (factor - low) / factor.context().gen(place)
    return sorted((factor for factor in found if len(factor) > 1), key=len)


@dataclass(frozen=True, eq=False)
class AlgebraicNumber:
    """A polynomial in the root that generates `field`."""

    field: NumberField
    polynomial: Any

    def __bool__(self) -> bool:
        return bool(self.polynomial)

    def __neg__(self) -> AlgebraicNumber:
        return AlgebraicNumber(self.field, -self.polynomial)

    def __add__(self, other: AlgebraicNumber) -> AlgebraicNumber:
        return AlgebraicNumber(self.field, self.polynomial + other.polynomial)

    def __sub__(self, other: AlgebraicNumber) -> AlgebraicNumber:
        return self + -other

    def __mul__(self, other: AlgebraicNumber) -> AlgebraicNumber:
        return AlgebraicNumber(self.field, self.polynomial * other.polynomial % self.field.modulus)

    def __truediv__(self, other: AlgebraicNumber) -> AlgebraicNumber:
        if not other:
            raise ZeroDivisionError
        return self * AlgebraicNumber(self.field, other.polynomial.xgcd(self.field.modulus)[1])


class NumberField(Field):
    """The rationals, and the real root of an irreducible `modulus` that has `index` others below it."""

    # What stands for the root in an expression.
    ROOT = sympy.Symbol("t")

    def __init__(self, modulus: Any, index: int, root: Any) -> None:
        self.modulus, self.index, self._root = modulus, index, root
        super().__init__()

    def number(self, coefficients: Any) -> Scalar:
        return AlgebraicNumber(self, flint.fmpq_poly(coefficients))

    def rational(self, numerator: int, denominator: int = 1) -> Scalar:
        return self.number([flint.fmpq(numerator, denominator)])

    def expression(self, element: Scalar) -> sympy.Expr:
        coefficients = map(super().expression, cast(AlgebraicNumber, element).polynomial.coeffs())
        return sympy.Add(*(value * self.ROOT**power for power, value in enumerate(coefficients)))

    @staticmethod
    def words(element: Scalar) -> int:
        return sum(map(Field.words, cast(AlgebraicNumber, element).polynomial.coeffs()))

    def ball(self, element: Scalar) -> Any:
        """An interval around the number, which is narrow enough for any comparison that is not a tie."""
        with flint.ctx.workprec(_BITS):
            return flint.arb_poly(cast(AlgebraicNumber, element).polynomial)(self._root)

    def sign(self, element: Scalar) -> int | None:
        """None if the number is too near zero to tell."""
        ball = self.ball(element)
        return 1 if ball > 0 else -1 if ball < 0 else None if element else 0


def _real_fields(coefficients: Coefficients) -> Iterator[NumberField]:
    modulus: Any = flint.fmpq_poly(cast(Any, coefficients))
    with flint.ctx.workprec(_BITS):
        # The real roots come first and in rising order, with an imaginary part of exactly zero.
        roots = [root.real for root, _ in modulus.complex_roots() if root.imag.is_zero()]
    return (NumberField(modulus, index, root) for index, root in enumerate(roots))


def _powers(ideal: Ideal, function: Polynomial, number: int) -> list[Polynomial]:
    powers = [{ONE: ideal.field.one}]
    while len(powers) < number:
        ideal.budget.spend(len(powers[-1]) * len(function))
        powers.append(ideal.remainder(times(powers[-1], function), set()))
    return powers


def _combination(factors: Sequence[Scalar], polynomials: Sequence[Polynomial]) -> Polynomial:
    total: Polynomial = {}
    for factor, polynomial in zip(factors, polynomials, strict=False):
        add_multiple(total, factor, polynomial)
    return total


def _in_powers(
    powers: list[Polynomial], functions: list[Polynomial], field: Field
) -> list[Coefficients] | None:
    """Each function as a combination of the powers, if each is one."""
    places: dict[Monomial, int] = {}

    def vector(polynomial: Polynomial) -> dict[int, Scalar]:
        return {places.setdefault(key, len(places)): value for key, value in polynomial.items()}

    basis: dict[int, dict[int, Scalar]] = {}
    for exponent, power in enumerate(powers):
        extend(basis, vector(power) | {~exponent: -field.one}, None)
    left = [expand(vector(function), basis)[1] for function in functions]
    if any(max(each, default=-1) >= 0 for each in left):
        return None
    return [[each.get(~exponent, field.zero) for exponent in range(len(powers))] for each in left]


def values_on(ideal: Ideal, function: Polynomial) -> list[Coefficients]:
    """The irreducible polynomials whose roots are the finitely many values of a function."""
    found = ideal.minimal_polynomial(function)
    assert found is not None, "only the budget can stop the search for a relation"
    return irreducible_factors(ideal.field, found.coefficients)


def real_solutions(ideal: Ideal, functions: list[Polynomial]) -> Iterator[tuple[Field, list[Scalar]]]:
    """The real values that `functions` take together on a complete ideal, where each has finitely many.

    In a field of symbols, only those that are rational in the symbols.
    """
    if ideal.contradiction:
        return
    field, rests = ideal.field, [ideal.remainder(function, set()) for function in functions]
    if not (varying := [rest for rest in rests if rest.keys() - {ONE}]):
        if field.symbols:
            yield field, [rest.get(ONE, field.zero) for rest in rests]
        else:
            (rationals,) = _real_fields([field.zero, field.one])
            yield rationals, [rationals.number([rest.get(ONE, field.zero)]) for rest in rests]
        return
    # Nearly every combination either splits the solutions, or tells them all apart.
    mixed = (_combination([field.rational(k**n) for n in range(len(varying))], varying) for k in count(1))
    for candidate in chain(varying, mixed):
        factors = values_on(ideal, candidate)
        powers = _powers(ideal, candidate, max(map(len, factors)))
        if len(factors) > 1 or field.symbols or _combination(factors[0], powers):
            for factor in factors:
                if len(factor) == 2 or not field.symbols:
                    part = ideal.plus([("factor", _combination(factor, powers))]).complete()
                    yield from real_solutions(part, rests)
            return
        if written := _in_powers(powers[:-1], rests, field):
            yield from ((real, list(map(real.number, written))) for real in _real_fields(factors[0]))
            return
