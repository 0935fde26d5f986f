"""The three ways in which an array's cells are stored. Each gives its columns and its non-zero entries."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Rational
from typing import Any, TypeAlias

import numpy as np
import sympy

from theorycheck.formats.tables.numerals import is_decimal

_FLOATS = (float, np.floating, sympy.Float)
_PLAIN = (int, float, str)
_ZERO = re.compile(r"[-+]?0+(\.0*)?([eE][-+]?0+)?")


@dataclass(frozen=True, eq=False)
class SparseCells:
    """The entries that are not plainly zero, by row and then column, as the user gave them."""

    rows: list[dict[int, Any]]
    width: int
    has_floats: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.width

    def columns(self) -> list[Any]:
        return [[row.get(column, 0) for row in self.rows] for column in range(self.width)]

    def sparse(self) -> "SparseCells":
        return self


@dataclass(frozen=True, eq=False)
class RowCells:
    """A NumPy array, or rows of one length."""

    rows: Any

    @property
    def is_numeric(self) -> bool:
        return isinstance(self.rows, np.ndarray) and self.rows.dtype.kind in "biuf"

    @property
    def shape(self) -> tuple[int, int]:
        if isinstance(self.rows, np.ndarray):
            return len(self.rows), self.rows.shape[1]
        return len(self.rows), len(self.rows[0])

    def columns(self) -> list[Any]:
        return list(self.rows.T if isinstance(self.rows, np.ndarray) else zip(*self.rows, strict=True))

    def sparse(self) -> SparseCells:
        lines = [_non_zero(row) for row in self.rows]
        return SparseCells([line for line, _ in lines], self.shape[1], any(floats for _, floats in lines))


@dataclass(frozen=True, eq=False)
class ColumnCells:
    """Columns of one length, each with a type of its own, as in a data frame."""

    series: list[Any]
    height: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, len(self.series)

    def columns(self) -> list[Any]:
        return self.series

    def sparse(self) -> SparseCells:
        rows: list[dict[int, Any]] = [{} for _ in range(self.height)]
        has_floats = False
        for column, series in enumerate(self.series):
            entries, floats = _non_zero(series)
            has_floats |= floats
            for row, entry in entries.items():
                rows[row][column] = entry
        return SparseCells(rows, len(self.series), has_floats)


Cells: TypeAlias = SparseCells | RowCells | ColumnCells


def _non_zero(line: Any) -> tuple[dict[int, Any], bool]:
    """The entries of a row or column by their places, and whether any cell is a float or a decimal."""
    if np.ma.is_masked(line):
        line = line.tolist()
    elif not isinstance(line, Sequence):
        line = np.asarray(line)
        if line.dtype.kind in "biuf":
            places = np.flatnonzero(line)
            # Widening a float32 would turn 0.1 into 0.10000000149.
            is_narrow = line.dtype.kind == "f" and line.dtype != np.float64
            values = list(line[places]) if is_narrow else line[places].tolist()
            return dict(zip(places.tolist(), values, strict=True)), line.dtype.kind == "f"
        line = (line.astype(str) if line.dtype.kind in "mM" else line).tolist()
    kinds = set(map(type, line))
    has_floats = any(issubclass(kind, _FLOATS) for kind in kinds)
    if all(issubclass(kind, Rational | float) and kind is not bool for kind in kinds):
        return {place: cell for place, cell in enumerate(line) if cell}, has_floats
    texts = {cell for cell in line if isinstance(cell, str)}
    zeros = {0, *filter(_ZERO.fullmatch, texts)}
    entries = {place: cell for place, cell in enumerate(line) if not (type(cell) in _PLAIN and cell in zeros)}
    return entries, has_floats or any(map(is_decimal, texts))
