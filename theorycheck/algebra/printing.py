"""Expressions at a length that a person can read."""

import math
from collections.abc import Callable
from typing import Any

import sympy

from theorycheck.algebra.weights import weight_text

_READABLE_PARTS = 120
_READABLE_TERMS = 12
_SHOWN_TERMS = 3
_SHOWN_DIGITS = 15
# A number counts as one part for each of this many bits.
_BITS_PER_PART = 8


def count_text(count: int) -> str:
    """A count in digits, or of a vast one its order of magnitude."""
    return f"{count:,}" if count < 10**_SHOWN_DIGITS else f"more than 10^{int(math.log10(count))}"


def is_short(expression: sympy.Expr) -> bool:
    """Whether `expression` can be printed whole. A long one is not walked to its end."""
    parts = 0
    for node in sympy.preorder_traversal(expression):
        parts += 1 + (max(abs(node.p), node.q).bit_length() // _BITS_PER_PART if node.is_Rational else 0)
        if parts > _READABLE_PARTS:
            return False
    return True


def abbreviated(expression: sympy.Expr) -> str:
    """`expression` as text; of a long one, its first terms and their number."""
    if is_short(expression):
        return weight_text(expression)
    if expression.is_Rational:
        return f"about {expression.evalf(_SHOWN_DIGITS)}"
    if expression.is_Pow:
        return f"({abbreviated(expression.base)})**{expression.exp}"
    if expression.is_Add:
        first, terms = map(abbreviated, expression.args[:_SHOWN_TERMS]), len(expression.args)
        rest = f" + ... ({terms:,} terms)" if terms > _SHOWN_TERMS else ""
        return " + ".join(first).replace("+ -", "- ") + rest
    factors = [f"({abbreviated(part)})" if part.is_Add else abbreviated(part) for part in expression.args]
    if len(factors) > _SHOWN_TERMS:
        factors[_SHOWN_TERMS - 1 : -1] = [f"... ({len(factors):,} factors)"]
    return "*".join(factors)


def polynomial_start(polynomial: Any, convert: Callable[[Any], sympy.Expr]) -> sympy.Expr | str:
    """A short FLINT polynomial in SymPy; of a long one only its first terms are converted, as text."""
    if len(polynomial) <= _READABLE_TERMS:
        return convert(polynomial)
    first = {polynomial.monomial(place): polynomial.coefficient(place) for place in range(_SHOWN_TERMS)}
    return f"{abbreviated(convert(polynomial.context().from_dict(first)))} + ... ({len(polynomial):,} terms)"
