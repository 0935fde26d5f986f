"""Arithmetic modulo a prime, with a pseudo-random value for each symbol."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import count
from typing import Any, cast

import flint
import sympy

from theorycheck.algebra.fields import Field, Scalar

# A non-zero function of degree d vanishes at a random point with a chance of d in the prime. At this
# size the chance stays under `CHANCE` for every model within the limits.
_BITS = 160
CHANCE = "with a chance of error below 10^-18"


def _drawn(seed: bytes, label: str) -> int:
    return int.from_bytes(hashlib.sha256(seed + label.encode()).digest())


@lru_cache(maxsize=64)
def _integers_modulo_a_prime(seed: bytes, bits: int) -> Any:
    start = 1 << bits - 1 | _drawn(seed, "") % (1 << bits - 2) | 1
    return flint.fmpz_mod_ctx(next(n for n in count(start, 2) if flint.fmpz(n).is_probable_prime()))


class Residues(Field):
    """A field in which none of `weights` is zero. What is not zero here is not zero; the converse can fail.

    The prime and the point depend on every number in the weights, so that none can be fitted to them.
    """

    def __init__(self, weights: Iterable[sympy.Expr], bits: int = _BITS) -> None:
        distinct = dict.fromkeys(weights)
        numbers = {n for weight in distinct if not weight.is_Symbol for n in weight.atoms(sympy.Rational)}
        digits = " ".join(sorted(f"{number.p:x}/{number.q:x}" for number in numbers))
        self.symbols = ()
        for attempt in count():
            self._seed = hashlib.sha256(f"{attempt} {digits}".encode()).digest()
            self._ring = _integers_modulo_a_prime(self._seed, bits)
            self.zero, self.one = self._ring(0), self._ring(1)
            self._known: dict[sympy.Expr, Scalar] = {}
            try:
                self._known = {weight: self.element(weight) for weight in distinct}
            except ZeroDivisionError:
                continue
            if all(self._known.values()):
                break
        self.prime = int(self._ring.modulus())

    def rational(self, numerator: int, denominator: int = 1) -> Scalar:
        return cast(Scalar, self._ring(numerator) / self._ring(denominator))

    def symbol(self, name: str) -> Scalar:
        return cast(Scalar, self._ring(_drawn(self._seed, name)))

    def power(self, base: Scalar, exponent: int) -> Scalar:
        return cast(Scalar, cast(Any, self.one / base if exponent < 0 else base) ** abs(exponent))

    def element(self, expression: sympy.Expr, values: Mapping[str, Scalar] | None = None) -> Scalar:
        known = None if values else self._known.get(expression)
        return super().element(expression, values) if known is None else known

    def integer(self, expression: sympy.Expr) -> int:
        """The residue of `expression`, from 0 to the prime."""
        return int(cast(Any, self.element(expression)))

    def cost(self, element: Scalar) -> int:
        return 1
