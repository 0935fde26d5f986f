"""The one intake for arrays: whatever holds a table or a matrix becomes a `LabelledArray`.

Its cells are stored by rows, by columns or sparsely. Each way gives the columns and the non-zero entries.
"""

import math
import os
import re
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set, Sized
from dataclasses import dataclass, replace
from numbers import Rational
from typing import Any, Literal, TypeAlias

import numpy as np
import sympy

from theorycheck.core import blocks, limits
from theorycheck.core.errors import TheoryCheckError, listed, quoted
from theorycheck.formats.tables.numerals import is_decimal
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.models.names import clean_names

_FLOATS = (float, np.floating, sympy.Float)
_PLAIN = (int, float, str)
_ZERO = re.compile(r"[-+]?0+(\.0*)?([eE][-+]?0+)?")

# Made dense, a matrix of this many floats takes 240 MB.
MOST_ENTRIES = 30_000_000

Axis = Literal["row", "column"]


@dataclass(frozen=True, eq=False)
class SparseCells:
    """The entries that are not plainly zero, by row and then column, as the user gave them."""

    rows: list[dict[int, Any]]
    width: int
    has_floats: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.width

    def column(self, index: int) -> list[Any]:
        return [row.get(index, 0) for row in self.rows]

    def columns(self) -> list[Any]:
        return list(map(self.column, range(self.width)))

    def sparse(self) -> "SparseCells":
        return self


@dataclass(frozen=True, eq=False)
class RowCells:
    """A NumPy array, or rows of one length."""

    rows: Any

    @property
    def shape(self) -> tuple[int, int]:
        return getattr(self.rows, "shape", None) or (len(self.rows), len(self.rows[0]))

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


@dataclass(frozen=True)
class Purpose:
    """What an array stands for, in the words of the messages about it."""

    noun: str
    layout: str
    file_reader: str
    contents: str = ""


SAMPLES = Purpose(
    "table",
    "give one row per sample and one column per variable",
    "`theorycheck fit`",
    "a table of samples, which tc.fit and tc.overcomplete_ica take",
)
MIXING = Purpose(
    "matrix",
    "give one row per variable and one column per noise",
    "`theorycheck recover`",
    "a mixing matrix, which tc.recover takes",
)
ADJACENCY = Purpose("matrix", "give one row and one column per variable", "tc.read")


@dataclass(frozen=True)
class Variables:
    """Distinct `names`, and those among them that the array's holder knows to be `measured`."""

    names: tuple[str, ...]
    measured: tuple[str, ...]

    def measured_or(self, given: object, family: str) -> list[str]:
        """Those that the caller marks as measured, or else, outside a SEM-UR, the holder's own."""
        marked = clean_names(given)
        if family != "ur":
            return marked or list(self.measured)
        if marked:
            raise TheoryCheckError(
                "a SEM-UR has no measured variables: leave them out, or use the family 'me' or 'mixed'"
            )
        return []


@dataclass(frozen=True, eq=False)
class LabelledArray:
    """Cells in rows and columns, with all that their holder knows about them.

    `lines` gives each row's line in a file. `is_sheet` marks a file or data frame, where labels and remarks
    may stand among the entries.
    """

    cells: Cells
    row_labels: Sequence[Any] | None = None
    column_labels: Sequence[Any] | None = None
    purpose: Purpose | None = None
    measured: tuple[str, ...] = ()
    standard_errors: Any = None
    lines: Sequence[int] | None = None
    is_sheet: bool = False
    notices: tuple[str, ...] = ()

    def own_labels(self, axis: Axis) -> Sequence[Any] | None:
        """The labels, unless they are only the 0, 1, 2 that a data frame has by default."""
        labels = self.row_labels if axis == "row" else self.column_labels
        return None if labels is None or _are_positions(labels) else list(labels)

    def named(self, axis: Axis, names: object, labels: Sequence[Any] | None) -> Variables:
        """The variables along an axis: `names`, which must agree with any `labels`, or those, or X1, X2."""
        count = self.cells.shape[axis == "column"]
        if isinstance(names, set | frozenset):
            raise TheoryCheckError(f"names must be in the order of the {axis}s, and a set has no order")
        own = numbered_names(count) if labels is None else clean_names(labels)
        chosen = own if names is None else clean_names(names)
        if len(chosen) != count:
            raise TheoryCheckError(
                f"there are {len(chosen)} names for {count} {axis}s: each {axis} is a variable. "
                "Are the rows and columns transposed?"
            )
        # pandas and Polars make labels up.
        is_made_up = labels is None or _are_positions(labels) or own == [f"column_{j}" for j in range(count)]
        renamed = {label: name for label, name in zip(own, chosen, strict=True) if label != name}
        for label, name in renamed.items():
            # The labels of a frame or file are the user's word, but a result may be given new names.
            if not is_made_up and (self.purpose is None or self.is_sheet or name in own):
                raise TheoryCheckError(
                    f"names differs from the table's own labels: {axis} {own.index(label) + 1} is labelled "
                    f"{quoted(label)}, but names calls it {quoted(name)}"
                )
        if repeated := [quoted(name) for name, uses in Counter(chosen).items() if uses > 1]:
            raise TheoryCheckError(f"the name {listed(repeated)} is repeated: give each {axis} its own")
        return Variables(tuple(chosen), tuple(renamed.get(name, name) for name in self.measured))


class ArrayResult(ABC):
    """A result of this package that another call takes in place of an array."""

    @abstractmethod
    def _as_array(self) -> LabelledArray: ...


def read_array(value: Any, purpose: Purpose) -> LabelledArray:
    """Nested lists, NumPy, SciPy, SymPy, pandas, Polars, a mapping of columns, or one of our results."""
    array = _unpacked(value, purpose)
    if array.purpose and array.purpose != purpose:
        raise TheoryCheckError(f"this is {array.purpose.contents}; here, {purpose.layout}")
    return array


def numbered_names(count: int) -> list[str]:
    return [f"X{number}" for number in range(1, count + 1)]


def _are_positions(labels: Sequence[Any]) -> bool:
    return all(isinstance(label, int | np.integer) and label == place for place, label in enumerate(labels))


def _is_from(value: object, library: str, name: str) -> bool:
    """`isinstance` for a library that we do not import: a value can come from it only if it is loaded."""
    return isinstance(value, getattr(sys.modules.get(library), name, ()))


def _unpacked(value: Any, purpose: Purpose) -> LabelledArray:
    if isinstance(value, LabelledArray):
        return value
    if isinstance(value, ArrayResult):
        return value._as_array()
    if isinstance(value, LabelledMatrix):
        cells = _sparse(value.entries, value.rows, value.columns)
        stated = None if value.kind == "block" else MIXING
        return LabelledArray(cells, value.rows, value.columns, stated, value.measured)
    if isinstance(value, sympy.MatrixBase):
        limits.enforce(max(value.shape), MOST_ENTRIES, "rows or columns")
        entries = dict(sorted(value.todok().items()))
        has_floats = any(entry.has(sympy.Float) for entry in entries.values())
        return LabelledArray(_sparse(entries, range(value.rows), range(value.cols), has_floats))
    if _is_from(value, "pandas", "DataFrame"):
        series = [column for _, column in value.items()]
        return LabelledArray(ColumnCells(series, len(value)), value.index, list(value.columns), is_sheet=True)
    if _is_from(value, "polars", "DataFrame"):
        return replace(_from_columns(value.to_dict()), is_sheet=True)
    if _is_from(value, "polars", "LazyFrame"):
        raise TheoryCheckError("the frame is lazy: pass frame.collect()")
    if hasattr(value, "toarray"):  # A sparse array or matrix of SciPy's.
        limits.enforce(math.prod(value.shape), limits.VARIABLES**2, f"entries in the {purpose.noun}")
        return _from_numpy(value.toarray(), purpose)
    if isinstance(value, str | bytes | os.PathLike):
        raise TheoryCheckError(
            f"expected a {purpose.noun}, not a file name: load the file, or use {purpose.file_reader}"
        )
    if isinstance(value, Mapping):
        if purpose is not SAMPLES:
            raise TheoryCheckError(
                "a mapping does not say whether it lists the rows or the columns of a matrix: "
                "pass nested lists of the rows, or a data frame"
            )
        return _from_columns(value)
    if isinstance(value, Sequence):
        if not value:
            raise TheoryCheckError(f"expected a two-dimensional {purpose.noun}, not an empty list")
        _require_alike(enumerate(value, 1), "row", purpose)
        return LabelledArray(RowCells(value))
    return _from_numpy(value, purpose)


def _sparse(
    entries: Mapping[Any, Any], rows: Sequence[Any], columns: Sequence[Any], has_floats: bool = False
) -> SparseCells:
    place = {label: index for index, label in enumerate(columns)}
    found: dict[Any, dict[int, Any]] = {label: {} for label in rows}
    for (row, column), entry in entries.items():
        found[row][place[column]] = entry
    return SparseCells(list(found.values()), len(columns), has_floats)


def _from_numpy(value: Any, purpose: Purpose) -> LabelledArray:
    array = value if np.ma.isMaskedArray(value) else np.asarray(value)
    if array.dtype.names and array.ndim == 1:
        return _from_columns({name: array[name] for name in array.dtype.names})
    if not array.ndim:
        raise TheoryCheckError(
            f"expected a {purpose.noun} as nested lists, NumPy, SymPy or a data frame, "
            f"not {type(value).__name__}"
        )
    if array.ndim != 2:
        raise TheoryCheckError(
            f"expected a two-dimensional {purpose.noun}, not one of {blocks.count(array.ndim, 'dimension')}: "
            f"{purpose.layout}"
        )
    # The frames of other libraries, such as Arrow's and Modin's, must not lose their names.
    labels = getattr(value, "column_names", getattr(value, "columns", None))
    if labels is None:
        return LabelledArray(RowCells(array))
    return LabelledArray(RowCells(array), getattr(value, "index", None), list(labels), is_sheet=True)


def _require_alike(lines: Iterable[tuple[object, Any]], axis: Axis, purpose: Purpose) -> None:
    """Each of these named rows or columns must be flat, and all must match."""
    lengths: dict[int, object] = {}
    indices = []
    for name, line in lines:
        if not isinstance(line, list | tuple):
            is_flat = isinstance(line, Sized) and getattr(line, "ndim", 1) == 1
            if not is_flat or isinstance(line, str | bytes | Mapping | Set):
                raise TheoryCheckError(
                    f"{axis} {name} is {quoted(line)}, not a list of numbers: {purpose.layout}"
                )
            if _is_from(line, "pandas", "Series"):
                indices.append(line.index)
        lengths.setdefault(len(line), name)
    if len(lengths) > 1:
        found = [f"{axis} {name} has {length:,} values" for length, name in reversed(lengths.items())]
        raise TheoryCheckError(f"the {axis}s differ in length, or are ragged: {listed(found)}")
    # pandas would match the values of several Series by their labels, and we go by position.
    if not all(index.equals(indices[0]) for index in indices):
        raise TheoryCheckError(f"the {axis}s are Series with different indices: join them in a data frame")


def _from_columns(columns: Mapping[Any, Any]) -> LabelledArray:
    _require_alike(zip(map(quoted, columns), columns.values(), strict=True), "column", SAMPLES)
    # Polars has integers of 128 bits, and NumPy has none.
    series = [c.to_list() if str(getattr(c, "dtype", "")).endswith("Int128") else c for c in columns.values()]
    return LabelledArray(ColumnCells(series, len(series[0]) if series else 0), None, list(columns))
