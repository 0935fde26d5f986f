"""The sign of a rational function wherever some others are positive, as far as its factors show it.

A square is positive but at exceptional points, so only the factors of odd multiplicity count. Their sign is
known if they are those of a product of the positive functions, or if all their terms have one known sign.
The test is ours. It is sound and not complete.
"""

from collections.abc import Iterable
from typing import Any, cast

from theorycheck.algebra.fields import RationalFunction, Scalar

# Irreducible monic polynomials, by their text, and a sign to multiply their product by.
_Product = tuple[frozenset[str], int]


def _terms(polynomial: Any) -> list[Any]:
    return [polynomial.context().from_dict({monomial: value}) for monomial, value in polynomial.terms()]


class Signs:
    """Signs in a field of symbols, where each of `positive` is so."""

    def __init__(self, positive: Iterable[Scalar]) -> None:
        # Positive products, each by its last factor.
        self._positive: dict[str, _Product] = {}
        facts = (cast(RationalFunction, element) for element in positive if element)
        for polynomial in sorted((fact.numerator * fact.denominator for fact in facts), key=len):
            self._learn(polynomial)
            # A positive sum has a positive term.
            first, *others = [term for term in _terms(polynomial) if self._of(term) != -1] or [polynomial]
            if not others:
                self._learn(first)

    def _learn(self, polynomial: Any) -> None:
        factors, sign = self._reduced(polynomial)
        if factors:
            self._positive[max(factors)] = factors, sign

    def _reduced(self, polynomial: Any) -> _Product:
        """The factors of unknown sign, after Gaussian elimination modulo 2."""
        unknown, sign = frozenset[str](), 1 if polynomial.leading_coefficient() > 0 else -1
        for factor, multiplicity in polynomial.factor()[1]:
            factor /= factor.leading_coefficient()
            shared = {self._of(term) for term in _terms(factor)} if len(factor) > 1 else set()
            if multiplicity % 2 and shared not in ({1}, {-1}):
                unknown |= {str(factor)}
            elif multiplicity % 2 and shared == {-1}:
                sign = -sign
        while known := unknown & self._positive.keys():
            factors, other = self._positive[max(known)]
            unknown, sign = unknown ^ factors, sign * other
        return unknown, sign

    def _of(self, polynomial: Any) -> int | None:
        unknown, sign = self._reduced(polynomial)
        return None if unknown else sign

    def is_never_zero(self, polynomial: Any) -> bool:
        """Of an irreducible one. A lone symbol may be zero unless it is known to be positive."""
        return self._of(polynomial) is not None and (
            len(polynomial) == 1 or any(map(self._is_positive_product, _terms(polynomial)))
        )

    def _is_positive_product(self, term: Any) -> bool:
        return all(self._of(factor) is not None for factor, _ in term.factor()[1])

    def sign(self, element: Scalar) -> int | None:
        """1, 0 or -1, or None if it is not known."""
        quotient = cast(RationalFunction, element)
        return self._of(quotient.numerator * quotient.denominator) if element else 0
