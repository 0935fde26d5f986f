"""Telling a covariance or correlation matrix from the samples that it sums up."""

import re
from collections.abc import Sequence

import numpy as np

from theorycheck.core.errors import TheoryCheckError
from theorycheck.formats.tables.grid import Row
from theorycheck.formats.tables.numerals import decimal_marks, plain
from theorycheck.numerics.arrays import Floats

# A larger file is not searched, so that refusing it stays quick.
_MOST_VARIABLES = 500
# Software prints the two halves of a symmetric matrix to the same few digits, or computes them apart.
_ROUNDING = 1e-6


def refuse_covariance(values: Floats) -> None:
    """Refuse a symmetric matrix with a positive diagonal, or one triangle of it with the other missing."""
    size = len(values)
    if size < 2 or values.shape != (size, size) or not (values.diagonal() > 0).all():
        return
    mirrored = np.where(np.isnan(values), values.T, values)
    if np.allclose(mirrored, mirrored.T, rtol=_ROUNDING, atol=0):
        raise TheoryCheckError(
            "this is a covariance matrix, or one of correlations, and the method needs the rows of data "
            "behind it: directions and standard errors rest on their shapes, which covariances lose"
        ) from None


def refuse_covariance_rows(rows: Sequence[Row]) -> None:
    """The same for the last rows of numbers in a file, as Tetrad or a paper lays them out."""
    if len(rows) > _MOST_VARIABLES:
        return
    lines = [numbers for row in rows if (numbers := _numbers(row.cells))]
    size = max(map(len, lines), default=0)
    if not 2 <= size <= len(lines) <= size + 2:
        return
    lines = lines[-size:]
    lengths, rising = list(map(len, lines)), list(range(1, size + 1))
    if lengths in (rising, rising[::-1], [size] * size):
        values = np.full((size, size), np.nan)
        for row, line in enumerate(lines):
            start = 0 if lengths == rising else size - len(line)
            values[row, start : start + len(line)] = line
        refuse_covariance(values)


def _numbers(cells: Sequence[str]) -> list[float]:
    # The delimiter of a triangle is often missed, and stars mark significant correlations.
    bare = [cell.rstrip("*") for cell in (re.split(r"[\s,]+", cells[0]) if len(cells) == 1 else cells)]
    return [float(plain(cell, marks[0])) for cell in bare if (marks := decimal_marks(cell))]
