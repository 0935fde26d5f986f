"""Exact arithmetic in the rationals, or in the rational functions of some symbols.

A quotient of polynomials is kept in lowest terms, with a guard on every step that could explode.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import mul
from typing import Any, Protocol, Self, cast

import flint
import sympy

from theorycheck.core.errors import LimitError, TheoryCheckError, quoted

# The most machine words that the result of one product or cancellation may take.
_STEP_WORDS = 30_000_000
_PRINTED_POWER = re.compile(r"x(\d+)\^?(\d*)")


def _polynomial_words(polynomial: Any) -> int:
    """Roughly the memory of one term: a byte for each symbol of the field, and the coefficient."""
    bits = polynomial.leading_coefficient().height_bits() if polynomial else 0
    return int(2 + polynomial.context().nvars() // 8 + bits // 64)


def guard_step(words: int) -> None:
    """Refuse a single step whose result could take more than a fixed amount of memory."""
    if words > _STEP_WORDS:
        raise LimitError("too many expanded terms or digits: one step would take over 240 MB")


def _product(left: Any, right: Any) -> Any:
    if left.is_one():
        return right
    if right.is_one():
        return left
    guard_step(len(left) * len(right) * (_polynomial_words(left) + _polynomial_words(right)))
    return left * right


def _lowest_terms(numerator: Any, denominator: Any) -> RationalFunction:
    if denominator.is_one():
        return RationalFunction(numerator, denominator)
    if len(numerator) > 1 and len(denominator) > 1:
        # Cancelling can lengthen: (x^n - 1)/(x - 1) has n terms, and such factors multiply.
        degrees = zip(numerator.degrees(), denominator.degrees(), strict=True)
        growth = math.prod(int(max(top, bottom)) for top, bottom in degrees if top and bottom)
        guard_step(growth * _polynomial_words(numerator))
    common = numerator.gcd(denominator)
    numerator, denominator = numerator / common, denominator / common
    leading = denominator.leading_coefficient()
    return RationalFunction(numerator / leading, denominator / leading)


@dataclass(slots=True)
class RationalFunction:
    """An immutable quotient of two flint polynomials whose denominator is monic."""

    numerator: Any
    denominator: Any

    def __bool__(self) -> bool:
        return bool(self.numerator)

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
        return self * RationalFunction(other.denominator, other.numerator)


class Scalar(Protocol):
    """An element of a `Field`. It is false exactly when it is zero, and `==` is exact."""

    def __bool__(self) -> bool: ...
    def __neg__(self) -> Self: ...
    def __add__(self, other: Self, /) -> Self: ...
    def __sub__(self, other: Self, /) -> Self: ...
    def __mul__(self, other: Self, /) -> Self: ...
    def __truediv__(self, other: Self, /) -> Self: ...


# Elements by the names of the symbols that they replace.
Substituted = Mapping[str, Scalar] | None


class Field:
    """The smallest field that holds the given SymPy expressions.

    Every term stores an exponent for every symbol, so build a field from only the weights in hand.
    """

    def __init__(self, expressions: Iterable[sympy.Expr] = ()) -> None:
        names = sorted({symbol.name for expression in expressions for symbol in expression.free_symbols})
        self.symbols = tuple(map(sympy.Symbol, names))
        self._position = {name: index for index, name in enumerate(names)}
        # flint refuses Greek names, so its variables are x0, x1, ...
        self._ring: Any = flint.fmpq_mpoly_ctx.get(("x", len(names)), "lex")
        self._unit: Any = self._ring.constant(1)
        self.zero = self.rational(0)
        self.one = self.rational(1)

    def rational(self, numerator: int, denominator: int = 1) -> Scalar:
        value = flint.fmpq(numerator, denominator)
        if not self.symbols:
            return cast(Scalar, value)
        return RationalFunction(self._ring.constant(value), self._unit)

    def symbol(self, name: str) -> Scalar:
        return RationalFunction(self._ring.gen(self._position[name]), self._unit)

    def sum(self, elements: Sequence[Scalar]) -> Scalar:
        """The sum, taken in halves so that a long one is not quadratic."""
        if len(elements) <= 1:
            return elements[0] if elements else self.zero
        middle = len(elements) // 2
        return self.sum(elements[:middle]) + self.sum(elements[middle:])

    def power(self, base: Scalar, exponent: int, checked: Callable[[Scalar], Scalar] | None = None) -> Scalar:
        """By repeated squaring. Each intermediate result is passed through `checked`."""
        if exponent < 0:
            base = self.one / base
        result = self.one
        for digit in bin(abs(exponent))[2:]:
            guard_step(64 * self.words(result))
            for factor in (result, base) if digit == "1" else (result,):
                result = checked(result * factor) if checked else result * factor
        return result

    def element(self, expression: sympy.Expr, values: Substituted = None) -> Scalar:
        """`expression` in this field, with `values` in place of the symbols that it names."""
        if expression.is_Rational:
            return self.rational(int(expression.p), int(expression.q))
        if expression.is_Symbol:
            name = expression.name
            return values[name] if values and name in values else self.symbol(name)
        if expression.is_Add:
            return self.sum([self.element(term, values) for term in expression.args])
        if expression.is_Mul:
            return reduce(mul, (self.element(factor, values) for factor in expression.args))
        if expression.is_Pow and expression.exp.is_Integer:
            return self.power(self.element(expression.base, values), int(expression.exp))
        raise TheoryCheckError(f"{quoted(expression)} is not a rational expression")

    def expression(self, element: Scalar) -> sympy.Expr:
        """The one SymPy form of `element`, the same whichever field holds it."""
        if not isinstance(element, RationalFunction):
            return _number(element)
        numerator, denominator = element.numerator, element.denominator
        if denominator.is_one():
            return sympy.Add(*self._terms(numerator))
        if len(denominator) == 1:
            reciprocal = 1 / self._terms(denominator)[0]
            return sympy.Add(*(term * reciprocal for term in self._terms(numerator)))
        scale = math.lcm(*(int(coefficient.q) for coefficient in denominator.coeffs()))
        return sympy.Add(*self._terms(numerator * scale)) / sympy.Add(*self._terms(denominator * scale))

    def _terms(self, polynomial: Any) -> list[sympy.Expr]:
        # The printed form lists only the symbols present, where `terms()` lists all of the field's.
        monomials = map(_PRINTED_POWER.findall, re.split(" [-+] ", polynomial.str()))
        terms = []
        for coefficient, monomial in zip(polynomial.coeffs(), monomials, strict=False):
            number = [] if coefficient == 1 else [_number(coefficient)]
            symbols = [self.symbols[int(place)] for place, exponent in monomial if not exponent]
            powers = [self.symbols[int(place)] ** int(exponent) for place, exponent in monomial if exponent]
            # The number, the symbols and the powers, each by name, are in SymPy's own order already.
            terms.append(sympy.Mul(*number, *symbols, *powers, evaluate=False))
        return terms

    @staticmethod
    def term_count(element: Scalar) -> int:
        if isinstance(element, RationalFunction):
            return len(element.numerator) + len(element.denominator) - 1
        return 1

    @staticmethod
    def words(element: Scalar) -> int:
        """Roughly the machine words that one term of `element` takes."""
        if isinstance(element, RationalFunction):
            return _polynomial_words(element.numerator)
        return int(2 + cast(Any, element).height_bits() // 64)

    def can_lead(self, polynomial: Mapping[Any, Scalar]) -> bool:
        """Whether one may divide by the leading coefficient of a polynomial that is not zero."""
        return True

    def cost(self, element: Scalar) -> int:
        """The size of `element` in ordinary terms; a very wide or very long term counts as several."""
        return self.term_count(element) * (1 + self.words(element) // 32)

    def price(self, first: Scalar, second: Scalar) -> int:
        """The time to add their product to a like number, in products of words. A gcd is most of it."""
        words = self.words(first) + self.words(second)
        return self.term_count(first) * self.term_count(second) * words * (1 + words // 64)

    @staticmethod
    def degree_and_bits(element: Scalar) -> tuple[int, int]:
        """The highest power of any symbol in `element`, and the bits of its longest number."""
        if not isinstance(element, RationalFunction):
            return 0, int(cast(Any, element).height_bits())
        parts = (element.numerator, element.denominator)
        degree = max(int(part.total_degree()) for part in parts)
        if degree > 64:
            degree = max(int(max(part.degrees())) for part in parts)
        return degree, max(int(number.height_bits()) for part in parts for number in part.coeffs())


def _number(value: Any) -> sympy.Expr:
    return sympy.Rational(int(value.p), int(value.q))
