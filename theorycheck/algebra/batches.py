"""Arithmetic at many random points at once, modulo a prime, and the linear relations among such values.

A relation that holds at more random points than it has terms holds everywhere, but for a small chance. Its
coefficients are small fractions, which their residues determine (Wang 1981).
"""

from __future__ import annotations

from fractions import Fraction
from typing import Any
from zlib import crc32

import flint

from theorycheck.algebra.fields import Field, Scalar

# The product of two residues fits in 64 bits.
_PRIME = 2**31 - 1
POINTS = 256
# The points beyond one for each term.
SPARE = 6


class Batch:
    """A value at each point. It is false if all of them are zero."""

    def __init__(self, values: Any) -> None:
        self.values = values % _PRIME

    def __bool__(self) -> bool:
        return bool(self.values.any())

    def __neg__(self) -> Batch:
        return Batch(-self.values)

    def __add__(self, other: Batch) -> Batch:
        return Batch(self.values + other.values)

    def __sub__(self, other: Batch) -> Batch:
        return Batch(self.values - other.values)

    def __mul__(self, other: Batch) -> Batch:
        return Batch(self.values * other.values)

    def __truediv__(self, other: Batch) -> Batch:
        if not other.values.all():
            raise ZeroDivisionError
        inverses = other.values.copy()
        inverses[:] = [pow(value, -1, _PRIME) for value in inverses.tolist()]
        return self * Batch(inverses)


class Batches(Field):
    """A symbol has a random value at each point, which depends on its name alone."""

    def rational(self, numerator: int, denominator: int = 1) -> Scalar:
        import numpy as np

        return Batch(np.full(POINTS, numerator * pow(denominator, -1, _PRIME) % _PRIME, dtype=np.int64))

    def symbol(self, name: str) -> Scalar:
        import numpy as np

        return Batch(np.random.default_rng(crc32(name.encode())).integers(1, _PRIME, POINTS))

    @staticmethod
    def words(element: Scalar) -> int:
        return 4


def _fraction(residue: int) -> Fraction:
    (previous, remainder), (before, factor) = (_PRIME, residue), (0, 1)
    while 2 * remainder**2 > _PRIME:
        quotient = previous // remainder
        previous, remainder = remainder, previous - quotient * remainder
        before, factor = factor, before - quotient * factor
    return Fraction(remainder, factor)


def dependences(columns: list[Any]) -> dict[int, dict[int, Fraction]]:
    """Each batch that is a combination of earlier ones, with their factors. The caller confirms those."""
    import numpy as np

    height = len(columns) + SPARE
    entries = np.stack([column.values[:height] for column in columns], axis=1).ravel().tolist()
    reduced: Any
    reduced, rank = flint.nmod_mat(height, len(columns), entries, _PRIME).rref()
    pivots: list[int] = []
    found = {}
    for column in range(len(columns)) if rank < len(columns) else ():
        if reduced[len(pivots), column]:
            pivots.append(column)
        else:
            factors = ((pivot, int(reduced[row, column])) for row, pivot in enumerate(pivots))
            found[column] = {pivot: _fraction(factor) for pivot, factor in factors if factor}
    return found
