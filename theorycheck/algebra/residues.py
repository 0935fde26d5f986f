"""Arithmetic modulo a prime, with a pseudo-random value for each symbol.

Testing a rational function for zero at one such point is the Schwartz-Zippel test (Schwartz 1980;
Zippel 1979).
"""

import hashlib
import random
from collections.abc import Iterable
from functools import lru_cache, partial
from itertools import count
from typing import Any, cast

import flint
import sympy

from theorycheck.algebra.fields import Field, Scalar, Substituted

# A non-zero function of degree d vanishes at a random point with a chance of d in the prime. At this
# size the chance stays under `CHANCE` for every model within the limits.
_BITS = 160
CHANCE = "with a chance of error below 10^-18"
# A prime of at most so many bits fits in a machine word, and then its field has dense matrices too.
WORD_BITS = 62

# flint's dense matrix, with `*`, `transpose()`, `inv()` and `tolist()`.
Matrix = Any
Rows = list[list[Scalar]]


@lru_cache(maxsize=4096)
def _drawn(seed: bytes, label: str) -> int:
    return int.from_bytes(hashlib.sha256(seed + label.encode()).digest())


@lru_cache(maxsize=64)
def _integers_modulo_a_prime(seed: bytes, bits: int) -> tuple[int, Any]:
    start = 1 << bits - 1 | _drawn(seed, "") % (1 << bits - 2) | 1
    prime = next(n for n in count(start, 2) if flint.fmpz(n).is_probable_prime())
    return prime, partial(flint.nmod, mod=prime) if bits <= WORD_BITS else flint.fmpz_mod_ctx(prime)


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
            self.prime, self._ring = _integers_modulo_a_prime(self._seed, bits)
            self.zero, self.one = self._ring(0), self._ring(1)
            self._known: dict[sympy.Expr, Scalar] = {}
            try:
                self._known = {weight: self.element(weight) for weight in distinct}
            except ZeroDivisionError:
                continue
            if all(self._known.values()):
                break

    def rational(self, numerator: int, denominator: int = 1) -> Scalar:
        return cast(Scalar, self._ring(numerator) / self._ring(denominator))

    def symbol(self, name: str) -> Scalar:
        return cast(Scalar, self._ring(_drawn(self._seed, name)))

    def element(self, expression: sympy.Expr, values: Substituted = None) -> Scalar:
        known = None if values else self._known.get(expression)
        return super().element(expression, values) if known is None else known

    def integer(self, expression: sympy.Expr) -> int:
        """The residue of `expression`, from 0 to the prime."""
        return int(cast(Any, self.element(expression)))

    @staticmethod
    def words(element: Scalar) -> int:
        return 1

    def cost(self, element: Scalar) -> int:
        return 1

    def price(self, first: Scalar, second: Scalar) -> int:
        return 1

    def matrix(self, height: int, width: int, entries: Iterable[tuple[int, int, Scalar]]) -> Matrix:
        """The matrix with these (row, column, value) entries, and zeros elsewhere."""
        matrix: Matrix = flint.nmod_mat(height, width, self.prime)
        for row, column, value in entries:
            matrix[row, column] = value
        return matrix

    def random_matrix(self, height: int, width: int, label: str) -> Matrix:
        """A matrix that depends on the prime and `label` alone."""
        draw = random.Random(f"{self.prime} {label}").getrandbits
        return flint.nmod_mat(height, width, [draw(WORD_BITS) for _ in range(height * width)], self.prime)

    def _dense(self, rows: Any) -> Matrix:
        return flint.nmod_mat(rows, self.prime)

    def solve(self, rows: Rows, right: list[Scalar]) -> list[Scalar]:
        """The one solution of a square system. Raises ZeroDivisionError if the system is singular."""
        return list(self._dense(rows).solve(self._dense([right]).transpose()).entries())

    def relations(self, vectors: Rows) -> Rows:
        """A basis of the coefficients with which `vectors` add up to zero."""
        if not vectors:
            return []
        basis, nullity = self._dense(vectors).transpose().nullspace()
        return [[basis[row, column] for row in range(len(vectors))] for column in range(nullity)]

    def random_relation(self, vectors: Rows) -> list[Scalar]:
        """The coefficients of a random one of the combinations of `vectors` that are zero."""
        if not vectors:
            return []
        basis, _ = self._dense(vectors).transpose().nullspace()
        return list((basis * self.random_matrix(len(vectors), 1, "relation")).entries())
