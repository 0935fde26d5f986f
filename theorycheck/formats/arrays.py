"""The one intake for arrays: whatever holds a table or a matrix becomes a `LabelledArray`."""

import os
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence, Set, Sized
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np
import sympy

from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError, listed, quoted
from theorycheck.formats.cells import Cells, ColumnCells, RowCells, SparseCells
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.models.names import clean_names

# Made dense, a matrix of this many floats takes 240 MB.
MOST_ENTRIES = 30_000_000

Axis = Literal["row", "column"]


@dataclass(frozen=True)
class Purpose:
    """What an array stands for, in the words of the messages about it."""

    noun: str
    layout: str
    file_reader: str


SAMPLES = Purpose("table", "give one row per sample and one column per variable", "`theorycheck fit`")
MIXING = Purpose("matrix", "give one row per variable and one column per noise", "`theorycheck recover`")
ADJACENCY = Purpose("matrix", "give one row and one column per variable", "tc.read")

_CONTENTS = {
    SAMPLES: "a table of samples, which tc.fit and tc.overcomplete_ica take",
    MIXING: "a mixing matrix, which tc.recover takes",
}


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
        return None if labels is None or _are_positions(labels) else labels

    def named(self, axis: Axis, names: object, labels: Sequence[Any] | None) -> Variables:
        """The variables along an axis that has these `labels`, which `names` may supply or confirm."""
        count = self.cells.shape[axis == "column"]
        # The labels of a frame or file are the user's word, but a result may be given new names.
        can_rename = self.purpose is not None and not self.is_sheet
        chosen = _variable_names(labels, names, count, axis, can_rename)
        renamed = dict(zip(clean_names(labels), chosen, strict=False)) if self.measured else {}
        return Variables(tuple(chosen), tuple(renamed.get(name, name) for name in self.measured))


class ArrayResult(ABC):
    """A result of this package that another call takes in place of an array."""

    @abstractmethod
    def _as_array(self) -> LabelledArray: ...


@runtime_checkable
class EstimatedMixing(Protocol):
    """A mixing matrix that carries its own names and errors, as the result of `overcomplete_ica` does."""

    names: Any
    measured: Any
    standard_errors: Any

    def to_numpy(self) -> Any: ...


def read_array(value: Any, purpose: Purpose) -> LabelledArray:
    """Nested lists, NumPy, SciPy, SymPy, pandas, Polars, a mapping of columns, or one of our results."""
    array = _unpacked(value, purpose)
    if array.purpose not in (None, purpose):
        raise TheoryCheckError(f"this is {_CONTENTS[array.purpose]}; here, {purpose.layout}")
    return array


def _variable_names(
    labels: Sequence[Any] | None, names: object, count: int, axis: Axis, can_rename: bool
) -> list[str]:
    """Distinct names for `count` rows or columns: `names`, or else the `labels`, or else X1, X2 and so on."""
    if isinstance(names, set | frozenset):
        raise TheoryCheckError(f"names must be in the order of the {axis}s, and a set has no order")
    if names is None:
        chosen = numbered_names(count) if labels is None else clean_names(labels)
    elif len(chosen := clean_names(names)) != count:
        raise TheoryCheckError(
            f"there are {len(chosen)} names for {count} {axis}s: each {axis} is a variable. "
            "Are the rows and columns transposed?"
        )
    elif labels is not None and not _are_placeholders(labels):
        own = clean_names(labels)
        for number, (name, label) in enumerate(zip(chosen, own, strict=True), 1):
            if name != label and (not can_rename or name in own):
                raise TheoryCheckError(
                    f"names differs from the table's own labels: {axis} {number} is labelled "
                    f"{quoted(label)}, but names calls it {quoted(name)}"
                )
    if repeated := [quoted(name) for name, uses in Counter(chosen).items() if uses > 1]:
        raise TheoryCheckError(f"the name {listed(repeated)} is repeated: give each {axis} its own")
    return chosen


def numbered_names(count: int) -> list[str]:
    return [f"X{number}" for number in range(1, count + 1)]


def _are_positions(labels: Sequence[Any]) -> bool:
    return all(isinstance(label, int | np.integer) and label == place for place, label in enumerate(labels))


def _are_placeholders(labels: Sequence[Any]) -> bool:
    """Whether pandas or Polars made the labels up."""
    return _are_positions(labels) or all(str(x) == f"column_{place}" for place, x in enumerate(labels))


def _is_from(value: object, library: str, name: str) -> bool:
    """`isinstance` for a library that we do not import: a value can come from it only if it is loaded."""
    return isinstance(value, getattr(sys.modules.get(library), name, ()))


def _unpacked(value: Any, purpose: Purpose) -> LabelledArray:
    if isinstance(value, LabelledArray):
        return value
    if isinstance(value, ArrayResult):
        return value._as_array()
    if isinstance(value, LabelledMatrix):
        return _from_labelled_matrix(value)
    if isinstance(value, sympy.MatrixBase):
        entries = value.todok()
        has_floats = any(entry.has(sympy.Float) for entry in entries.values())
        return LabelledArray(_sparse(entries, value.shape, has_floats))
    if _is_from(value, "pandas", "DataFrame"):
        cells = ColumnCells([column for _, column in value.items()], len(value))
        return LabelledArray(cells, value.index, list(value.columns), is_sheet=True)
    if _is_from(value, "polars", "DataFrame"):
        return replace(_from_columns(value.to_dict()), is_sheet=True)
    if _is_from(value, "polars", "LazyFrame"):
        raise TheoryCheckError("the frame is lazy: pass frame.collect()")
    if _is_from(value, "scipy.sparse", "sparray") or _is_from(value, "scipy.sparse", "spmatrix"):
        return _from_scipy(value, purpose)
    if isinstance(value, EstimatedMixing):
        cells_only = _from_numpy(value.to_numpy(), purpose).cells
        measured = tuple(clean_names(value.measured))
        return LabelledArray(cells_only, value.names, None, MIXING, measured, value.standard_errors)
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
        return _from_rows(value, purpose)
    return _from_numpy(value, purpose)


def _sparse(entries: Mapping[tuple[int, int], Any], shape: tuple[int, int], has_floats: bool) -> SparseCells:
    limits.enforce(shape[0], MOST_ENTRIES, "rows")
    rows: list[dict[int, Any]] = [{} for _ in range(shape[0])]
    for row, column in sorted(entries):
        rows[row][column] = entries[row, column]
    return SparseCells(rows, shape[1], has_floats)


def _from_labelled_matrix(matrix: LabelledMatrix) -> LabelledArray:
    place = {label: index for index, label in enumerate(matrix.columns)}
    rows: dict[str, dict[int, Any]] = {name: {} for name in matrix.rows}
    for (name, label), entry in matrix.entries.items():
        rows[name][place[label]] = entry
    cells = SparseCells(list(rows.values()), len(place))
    purpose = None if matrix.kind == "block" else MIXING
    return LabelledArray(cells, matrix.rows, matrix.columns, purpose, matrix.measured)


def _from_scipy(matrix: Any, purpose: Purpose) -> LabelledArray:
    _require_two_dimensions(len(matrix.shape), purpose)
    limits.enforce(matrix.shape[0] * matrix.shape[1], limits.VARIABLES**2, f"entries in the {purpose.noun}")
    return _from_numpy(matrix.toarray(), purpose)


def _from_numpy(value: Any, purpose: Purpose) -> LabelledArray:
    array = value if np.ma.isMaskedArray(value) else np.asarray(value)
    if array.dtype.names and array.ndim == 1:
        return _from_columns({name: array[name] for name in array.dtype.names})
    if not array.ndim:
        raise TheoryCheckError(
            f"expected a {purpose.noun} as nested lists, NumPy, SymPy or a data frame, "
            f"not {type(value).__name__}"
        )
    _require_two_dimensions(array.ndim, purpose)
    found = LabelledArray(RowCells(array))
    # The frames of other libraries, such as Arrow's and Modin's, must not lose their names.
    labels = getattr(value, "column_names", getattr(value, "columns", None))
    if labels is None:
        return found
    return replace(found, row_labels=getattr(value, "index", None), column_labels=list(labels), is_sheet=True)


def _require_two_dimensions(count: int, purpose: Purpose) -> None:
    if count != 2:
        raise TheoryCheckError(
            f"expected a two-dimensional {purpose.noun}, not one of {count} dimension{'s' * (count > 1)}: "
            f"{purpose.layout}"
        )


def _is_line(value: object) -> bool:
    """Whether the value can be one row or column."""
    if isinstance(value, str | bytes | Mapping | Set) or not isinstance(value, Sized):
        return False
    return getattr(value, "ndim", 1) == 1


def _require_one_index(lines: Sequence[Any], axis: Axis) -> None:
    """pandas would match the values of several Series by their labels, and we go by position."""
    indices = [line.index for line in lines if _is_from(line, "pandas", "Series")]
    if not all(index.equals(indices[0]) for index in indices):
        raise TheoryCheckError(f"the {axis}s are Series with different indices: join them in a data frame")


def _from_rows(rows: Sequence[Any], purpose: Purpose) -> LabelledArray:
    if not rows:
        raise TheoryCheckError(
            f"expected a two-dimensional {purpose.noun}, not an empty list: {purpose.layout}"
        )
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list | tuple) and not _is_line(row):
            raise TheoryCheckError(f"row {number} is {quoted(row)}, not a list of numbers: {purpose.layout}")
        if len(row) != len(rows[0]):
            raise TheoryCheckError(
                f"the rows are ragged: row {number} has {len(row)} values and row 1 has {len(rows[0])}"
            )
    if not isinstance(rows[0], Sequence):
        _require_one_index(rows, "row")
    return LabelledArray(RowCells(rows))


def _from_columns(columns: Mapping[Any, Any]) -> LabelledArray:
    for label, column in columns.items():
        if not _is_line(column):
            raise TheoryCheckError(f"column {quoted(label)} is not a list of numbers")
    series = list(columns.values())
    if len(set(map(len, series))) > 1:
        lengths = [f"{quoted(label)} has {len(column):,}" for label, column in columns.items()]
        raise TheoryCheckError(f"the columns differ in length: {listed(lengths)}")
    _require_one_index(series, "column")
    # Polars has integers of 128 bits, and NumPy has none.
    series = [c.to_list() if str(getattr(c, "dtype", "")).endswith("Int128") else c for c in series]
    return LabelledArray(ColumnCells(series, len(series[0]) if series else 0), None, list(columns))
