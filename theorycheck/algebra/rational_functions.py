"""Quotients of polynomials in lowest terms, with a guard on every step that could explode."""

from __future__ import annotations

import math
from typing import Any

from theorycheck.core.errors import LimitError

# The most machine words that the result of one product or cancellation may take.
_STEP_WORDS = 30_000_000


def polynomial_words(polynomial: Any) -> int:
    """Roughly the memory of one term: a byte for each symbol of the field, and the coefficient."""
    bits = polynomial.leading_coefficient().height_bits() if polynomial else 0
    return int(2 + polynomial.context().nvars() // 8 + bits // 64)


def guard_step(words: int) -> None:
    """Refuse a single step whose result could take more than a fixed amount of memory."""
    if words > _STEP_WORDS:
        raise LimitError("too many expanded terms or digits: one step would take over 240 MB")


def _product(left: Any, right: Any) -> Any:
    if left.is_one() or right.is_one():
        return right if left.is_one() else left
    guard_step(len(left) * len(right) * (polynomial_words(left) + polynomial_words(right)))
    return left * right


def _lowest_terms(numerator: Any, denominator: Any) -> RationalFunction:
    if denominator.is_one():
        return RationalFunction(numerator, denominator)
    if len(numerator) > 1 and len(denominator) > 1:
        # Cancelling can lengthen: (x^n - 1)/(x - 1) has n terms, and such factors multiply.
        degrees = zip(numerator.degrees(), denominator.degrees(), strict=True)
        growth = math.prod(int(max(top, bottom)) for top, bottom in degrees if top and bottom)
        guard_step(growth * polynomial_words(numerator))
    common = numerator.gcd(denominator)
    numerator, denominator = numerator / common, denominator / common
    leading = denominator.leading_coefficient()
    return RationalFunction(numerator / leading, denominator / leading)


class RationalFunction:
    """An immutable quotient of two flint polynomials whose denominator is monic."""

    __slots__ = ("denominator", "numerator")

    def __init__(self, numerator: Any, denominator: Any) -> None:
        self.numerator = numerator
        self.denominator = denominator

    def __bool__(self) -> bool:
        return not self.numerator.is_zero()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RationalFunction):
            return NotImplemented
        return bool(self.numerator == other.numerator and self.denominator == other.denominator)

    def __neg__(self) -> RationalFunction:
        return RationalFunction(-self.numerator, self.denominator)

    def __add__(self, other: RationalFunction) -> RationalFunction:
        if self.denominator == other.denominator:
            return _lowest_terms(self.numerator + other.numerator, self.denominator)
        return _lowest_terms(
            _product(self.numerator, other.denominator) + _product(other.numerator, self.denominator),
            _product(self.denominator, other.denominator),
        )

    def __sub__(self, other: RationalFunction) -> RationalFunction:
        return self + -other

    def __mul__(self, other: RationalFunction) -> RationalFunction:
        return _lowest_terms(
            _product(self.numerator, other.numerator), _product(self.denominator, other.denominator)
        )

    def __truediv__(self, other: RationalFunction) -> RationalFunction:
        if not other:
            raise ZeroDivisionError
        return _lowest_terms(
            _product(self.numerator, other.denominator), _product(self.denominator, other.numerator)
        )

    def __repr__(self) -> str:
        return f"({self.numerator})/({self.denominator})"
