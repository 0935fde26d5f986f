"""Weights from users' text, numbers and SymPy expressions. Nothing here executes text."""

import math
import numbers
import re
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import NoReturn

import sympy

from theorycheck.algebra.fields import Field, Scalar
from theorycheck.core import limits
from theorycheck.core.errors import LimitError, TheoryCheckError, quoted

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
# A symbol runs on through accents and vowel signs, which \w does not match.
_TOKEN = re.compile(rf"{_NUMBER}|\w[^\s!-/:-@\[-^`{{-~]*|\*\*|\S")
_SIGNED_NUMBER = re.compile(rf"[-+]?{_NUMBER}")
_PASTED_SIGNS = str.maketrans({"−": "-", "–": "-", "·": "*", "×": "*", "⋅": "*"})
_TOO_LARGE = 10**limits.DIGITS
_MOST_TOKENS = 50 * limits.WEIGHT_TERMS
# Its value, its text and its place.
Divisor = tuple[sympy.Expr, str, int]


def _decimal(text: str) -> tuple[int, int]:
    """The exact value of a decimal literal, as a numerator and a denominator."""
    mantissa, _, exponent = text.lower().partition("e")
    shift = abs(int(exponent or 0)) if len(exponent) < 12 else limits.DIGITS + 1
    limits.enforce(max(sum(map(str.isdigit, mantissa)), shift), limits.DIGITS, "digits in a number")
    return Fraction(text).as_integer_ratio()


def _fits(number: sympy.Expr) -> bool:
    return bool(max(abs(number.p), number.q) < _TOO_LARGE)


def _within_limits(field: Field, element: Scalar) -> Scalar:
    limits.enforce(field.term_count(element), limits.WEIGHT_TERMS, "expanded terms in one weight")
    degree, bits = field.degree_and_bits(element)
    if degree > limits.EXPONENT:
        raise LimitError(f"an exponent is past the limit of {limits.EXPONENT:,}")
    spare = _TOO_LARGE.bit_length() - bits
    if spare < 0 or (spare == 0 and not all(map(_fits, field.expression(element).atoms(sympy.Rational)))):
        raise LimitError(f"too many digits in a number: the limit is {limits.DIGITS:,}")
    return element


def _field_of(symbols: set[sympy.Symbol]) -> Field:
    limits.enforce(len(symbols), limits.WEIGHT_SYMBOLS, "symbols in one weight")
    return Field(symbols)


class _WeightParser:
    """Recursive descent over + - * / ^ and brackets, evaluating exactly as it goes.

    `shown` is the user's text, if `text` has been made from it with every place kept.
    """

    def __init__(self, text: str, work: limits.Budget, shown: str = "") -> None:
        self.text, self.work, self.at = shown or text, work, 0
        self.divisors: list[tuple[Scalar, str, int]] = []
        self.matches = list(islice(_TOKEN.finditer(text), _MOST_TOKENS + 1))
        limits.enforce(len(self.matches), _MOST_TOKENS, "numbers, symbols and signs in one weight")
        self.tokens = [match[0] for match in self.matches] + [""]
        self.field = _field_of({sympy.Symbol(token) for token in self.tokens if token.isidentifier()})

    def parse(self) -> Scalar:
        value = self.sum(0)
        if self.tokens[self.at]:
            self.refuse("+, -, *, / or ^ (there are no functions, and a product needs its *)")
        return value

    def refuse(self, expected: str) -> NoReturn:
        found = "the end"
        if self.tokens[self.at]:
            start, end = self.matches[self.at].span()
            found = f"{quoted(self.text[start:end])} at character {start + 1}"
        raise TheoryCheckError(
            f"{quoted(self.text)} is not an expression: expected {expected}, found {found}"
        )

    def take(self, *tokens: str) -> str | None:
        token = self.tokens[self.at]
        if token not in tokens:
            return None
        self.at += 1
        return token

    def checked(self, value: Scalar) -> Scalar:
        self.work.spend(self.field.cost(value))
        return _within_limits(self.field, value)

    def sum(self, depth: int) -> Scalar:
        terms = [self.product(depth)]
        while sign := self.take("+", "-"):
            term = self.product(depth)
            terms.append(term if sign == "+" else -term)
        return self.checked(self.field.sum(terms)) if len(terms) > 1 else terms[0]

    def product(self, depth: int) -> Scalar:
        value = self.power(depth)
        while operator := self.take("*", "/"):
            first, factor = self.at, self.power(depth)
            value = self.checked(value * factor if operator == "*" else value / self.divisor(factor, first))
        return value

    def divisor(self, value: Scalar, first: int, after: int = 0) -> Scalar:
        """Note one that runs from the token `first` to before the token `after`, or else the present one."""
        start, following = self.matches[first].start(), self.matches[(after := after or self.at) : after + 1]
        text = self.text[start : following[0].start() if following else len(self.matches[0].string)]
        self.divisors.append((value, text.strip(), start))
        return value

    def power(self, depth: int) -> Scalar:
        limits.enforce(depth, limits.NESTING, "levels of nesting in a weight")
        negative = False
        while sign := self.take("+", "-"):
            negative ^= sign == "-"
        first, value, after = self.at, self.atom(depth), self.at
        if self.take("^", "**"):
            exponent = self.field.expression(self.power(depth + 1))
            if not exponent.is_Integer:
                raise TheoryCheckError(f"{quoted(self.text)} has an exponent that is not a whole number")
            if abs(exponent) > limits.EXPONENT:
                raise LimitError(f"an exponent is past the limit of {limits.EXPONENT:,}")
            base = self.divisor(value, first, after) if exponent < 0 else value
            value = self.field.power(base, int(exponent), self.checked)
        return -value if negative else value

    def atom(self, depth: int) -> Scalar:
        token = self.tokens[self.at]
        if self.take("("):
            value = self.sum(depth + 1)
            if not self.take(")"):
                self.refuse("a closing bracket")
            return value
        if token.isidentifier():
            value = self.field.symbol(token)
        elif _SIGNED_NUMBER.fullmatch(token):
            value = self.field.rational(*_decimal(token))
        else:
            self.refuse("a number, a symbol or a bracket")
        self.at += 1
        return value


class WeightReader:
    """Brings the weights of one model to canonical form, under one limit on their total size."""

    def __init__(self) -> None:
        self._terms = limits.Budget(limits.MODEL_TERMS, "expanded terms in the weights of one model")
        self._work = limits.Budget(3 * limits.EXPANDED_TERMS, "expanded terms while reading the weights")

    def read(self, weight: object, values: dict[str, sympy.Expr] | None = None) -> sympy.Expr:
        """`weight` as an exact expression, with `values` in place of the symbols that they name."""
        try:
            if isinstance(weight, sympy.Expr):
                return self._from_sympy(weight, values or {})
            return self._from_text(weight) if isinstance(weight, str) else self._from_number(weight)
        except ZeroDivisionError:
            raise TheoryCheckError(f"{quoted(weight)} divides by zero") from None
        except RecursionError:
            raise LimitError("too many levels of nesting in a weight") from None

    def read_in(self, shown: str, text: str) -> tuple[sympy.Expr, list[Divisor]]:
        """A `text` that stands place for place for the user's own, and all that it divides by."""
        parser = _WeightParser(text.translate(_PASTED_SIGNS), self._work, shown)
        try:
            value = self.canonical(parser.field, parser.parse())
        except ZeroDivisionError:
            place = parser.divisors[-1][2] + 1
            raise TheoryCheckError(f"{quoted(shown)} divides by zero at character {place}") from None
        return value, [(parser.field.expression(x), words, place) for x, words, place in parser.divisors]

    def _from_number(self, weight: object) -> sympy.Expr:
        if isinstance(weight, bool) or not isinstance(weight, numbers.Real | Decimal):
            raise TheoryCheckError(f"{quoted(weight)} is not a number or an expression")
        if isinstance(weight, numbers.Rational):
            return self._from_sympy(sympy.Rational(int(weight.numerator), int(weight.denominator)), {})
        if not (weight.is_finite() if isinstance(weight, Decimal) else math.isfinite(weight)):
            raise TheoryCheckError(f"{quoted(weight)} is not a finite number")
        # The shortest decimal that prints the float is what its author wrote: 0.1 is 1/10.
        return self._from_text(str(weight))

    def _from_text(self, text: str) -> sympy.Expr:
        limits.enforce(len(text), limits.TEXT_SIZE, "characters in a weight")
        text = text.translate(_PASTED_SIGNS).strip()
        if text.isidentifier():
            return self._from_sympy(sympy.Symbol(text), {})
        if _SIGNED_NUMBER.fullmatch(text):
            return self._from_sympy(sympy.Rational(*_decimal(text)), {})
        parser = _WeightParser(text, self._work)
        return self.canonical(parser.field, parser.parse())

    def _from_sympy(self, weight: sympy.Expr, values: dict[str, sympy.Expr]) -> sympy.Expr:
        if weight.is_Rational and _fits(weight):
            return weight
        if floats := weight.atoms(sympy.Float):
            weight = weight.xreplace({number: self._from_number(float(number)) for number in floats})
        for symbol in weight.free_symbols:
            if not symbol.is_Symbol or symbol.is_Dummy or not symbol.name.isidentifier():
                raise TheoryCheckError(f"the symbol {quoted(symbol)} needs a name such as a, b_1 or beta")
            limits.enforce(len(symbol.name), 3 * limits.NAME_LENGTH, "characters in the name of a symbol")
        if weight.is_Symbol:
            return values.get(weight.name, sympy.Symbol(weight.name))
        used = {symbol.name: values.get(symbol.name, symbol) for symbol in weight.free_symbols}
        field = _field_of({symbol for value in used.values() for symbol in value.free_symbols})
        elements = {name: field.element(value) for name, value in used.items()}
        return self.canonical(field, field.element(weight, elements))

    def canonical(self, field: Field, element: Scalar) -> sympy.Expr:
        """A computed weight, held to the same limits as a written one so that its model reads back."""
        self._terms.spend(max(field.term_count(_within_limits(field, element)) - 1, 0))
        return field.expression(element)


def weight_text(weight: sympy.Expr, kept_denominators: tuple[int, ...] = (1, 2, 4, 8)) -> str:
    """`weight` as text that reads back to it; a short decimal is written as one."""
    if weight.is_Symbol:
        return str(weight.name)
    try:
        if weight.is_Rational and weight.q not in kept_denominators and 10**30 % weight.q == 0:
            return f"{Decimal(f'{weight.p * 10**30 // weight.q}e-30'):f}".rstrip("0")
        return str(sympy.sstr(weight, order="lex"))
    except ValueError:
        raise LimitError(f"too many digits to print in a result: the limit is {limits.DIGITS:,}") from None
