"""Dense matrices modulo a prime that fits in a machine word."""

import random
from collections.abc import Iterable, Sequence
from typing import Any, cast

import flint

from theorycheck.algebra.fields import Scalar

WORD_BITS = 62

Rows = list[list[Scalar]]


class Matrix:
    """An immutable matrix. `rows()` unpacks it, which costs more than a product does."""

    def __init__(self, entries: Any) -> None:
        self._entries = entries

    def __matmul__(self, other: "Matrix") -> "Matrix":
        return Matrix(self._entries * other._entries)

    def __getitem__(self, place: tuple[int, int]) -> Scalar:
        return cast(Scalar, self._entries[place])

    def transposed(self) -> "Matrix":
        return Matrix(self._entries.transpose())

    def inverse(self) -> "Matrix":
        """Raises ZeroDivisionError if there is none."""
        return Matrix(self._entries.inv())

    def rows(self) -> Rows:
        return cast(Rows, self._entries.tolist())


class Modulus:
    """Makes the scalars and matrices of one prime. What it draws at random depends on the prime alone."""

    def __init__(self, prime: int) -> None:
        self._prime = prime
        self.zero, self.one = self.scalar(0), self.scalar(1)

    def scalar(self, residue: Scalar | int) -> Scalar:
        return cast(Scalar, flint.nmod(int(cast(Any, residue)), self._prime))

    def matrix(self, rows: Sequence[Sequence[Scalar]]) -> Matrix:
        return Matrix(flint.nmod_mat(cast(Any, rows), self._prime))

    def sparse(self, height: int, width: int, entries: Iterable[tuple[int, int, Scalar]]) -> Matrix:
        """The matrix with these (row, column, value) entries, and zeros elsewhere."""
        matrix: Any = flint.nmod_mat(height, width, self._prime)
        for row, column, value in entries:
            matrix[row, column] = value
        return Matrix(matrix)

    def random(self, height: int, width: int, label: str) -> Matrix:
        draw = random.Random(f"{self._prime} {label}").getrandbits
        entries = [draw(WORD_BITS) for _ in range(height * width)]
        return Matrix(flint.nmod_mat(height, width, entries, self._prime))

    def solve(self, rows: Rows, right: Sequence[Scalar]) -> list[Scalar]:
        """The one solution of a square system. Raises ZeroDivisionError if the system is singular."""
        if not rows:
            return []
        column = self.matrix([[entry] for entry in right])
        return cast(list[Scalar], self.matrix(rows)._entries.solve(column._entries).entries())

    def random_relation(self, vectors: Rows) -> list[Scalar]:
        """The coefficients of a random one of the combinations of `vectors` that are zero."""
        if not vectors:
            return []
        basis, _ = self.matrix(vectors)._entries.transpose().nullspace()
        return cast(list[Scalar], (basis * self.random(len(vectors), 1, "relation")._entries).entries())
