"""Reading a matrix and its names from what users hold: lists, NumPy, SymPy, data frames, LabelledMatrix."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Complex, Rational, Real
from typing import Any

import numpy as np
import sympy

from theorycheck import limits
from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.vectors import Vector
from theorycheck.algebra.weights import WeightReader
from theorycheck.errors import TheoryCheckError, listed, quoted, unknown_name
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.models.names import clean_names, name_text
from theorycheck.models.orientation import orientation_of
from theorycheck.numerics.arrays import Floats
from theorycheck.recovery.frame import ORIENTATION, Frame

MOST_ENTRIES = 30_000_000

_DECIMAL = re.compile(r"[-+]?(?:(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)")
_NOT_FINITE = re.compile(r"[-+]?(?:nan|inf|infinity)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Cells:
    """The entries that are not plainly zero, by row and column, as the user gave them."""

    rows: list[dict[int, Any]]
    width: int
    labels: Sequence[Any] | None = None
    has_floats: bool = False


def _is_sequence(value: object) -> bool:
    return isinstance(value, Sequence | np.ndarray) and not isinstance(value, str | bytes)


def _check_size(height: int, width: int) -> None:
    limits.enforce(height, limits.VARIABLES, "rows")
    limits.enforce(width, 2 * limits.VARIABLES, "columns")
    limits.enforce(height * width, MOST_ENTRIES, "entries in the matrix")


def _from_array(array: Any, labels: Sequence[Any] | None) -> Cells:
    if np.ma.is_masked(array):
        return _from_lists(array.tolist(), labels)
    array = np.asarray(array)
    if array.ndim != 2:
        raise TheoryCheckError(f"the matrix has {array.ndim} dimensions, not 2: {ORIENTATION}")
    _check_size(*array.shape)
    if array.dtype.kind not in "fiu":
        return _from_lists(array.tolist(), labels)
    rows = [dict(zip(np.flatnonzero(row).tolist(), row[row != 0].tolist(), strict=True)) for row in array]
    return Cells(rows, array.shape[1], labels, array.dtype.kind == "f")


def _from_lists(matrix: Sequence[Any], labels: Sequence[Any] | None) -> Cells:
    rows, has_floats = [], False
    for number, row in enumerate(matrix, 1):
        if not _is_sequence(row) or (isinstance(row, np.ndarray) and row.ndim != 1):
            raise TheoryCheckError(f"row {number} is {quoted(row)}, not a list of entries: {ORIENTATION}")
        if len(row) != len(matrix[0]):
            raise TheoryCheckError(
                f"the rows are ragged: row {number} has {len(row)} entries and row 1 has {len(matrix[0])}"
            )
        _check_size(len(matrix), len(row))
        kinds = set(map(type, row))
        has_floats |= any(issubclass(kind, float | np.floating | sympy.Float) for kind in kinds)
        if all(issubclass(kind, Rational | float) and kind is not bool for kind in kinds):
            rows.append({column: entry for column, entry in enumerate(row) if entry})
            continue
        texts = {entry for entry in row if isinstance(entry, str)}
        has_floats |= any(_DECIMAL.fullmatch(text.strip()) for text in texts)
        rows.append(
            {j: entry for j, entry in enumerate(row) if not (isinstance(entry, str) and entry == "0")}
        )
    return Cells(rows, len(matrix[0]) if rows else 0, labels, has_floats)


def read_cells(matrix: Any) -> Cells:
    if isinstance(matrix, LabelledMatrix):
        place = {label: index for index, label in enumerate(matrix.columns)}
        by_name: dict[str, dict[int, Any]] = {name: {} for name in matrix.rows}
        for (name, label), entry in matrix.entries.items():
            by_name[name][place[label]] = entry
        return Cells(list(by_name.values()), len(place), matrix.rows)
    if isinstance(matrix, sympy.MatrixBase):
        _check_size(*matrix.shape)
        rows: list[dict[int, Any]] = [{} for _ in range(matrix.rows)]
        for (row, column), entry in sorted(matrix.todok().items()):
            rows[row][column] = entry
        has_floats = any(entry.has(sympy.Float) for row in rows for entry in row.values())
        return Cells(rows, matrix.cols, None, has_floats)
    if hasattr(matrix, "to_numpy"):
        index = list(matrix.index) if hasattr(matrix, "iloc") else []
        return _from_array(matrix.to_numpy(), None if index == list(range(len(index))) else index)
    if hasattr(matrix, "toarray"):
        _check_size(matrix.shape[0], matrix.shape[-1])
        return _from_array(matrix.toarray(), None)
    if isinstance(matrix, np.ndarray):
        return _from_array(matrix, None)
    if not _is_sequence(matrix):
        raise TheoryCheckError(
            f"expected a matrix as nested lists, NumPy, SymPy or a data frame, not {type(matrix).__name__}"
        )
    return _from_lists(matrix, None)


def _row_names(cells: Cells, names: object) -> list[str]:
    height = len(cells.rows)
    if names is None:
        return clean_names(cells.labels or [f"X{number + 1}" for number in range(height)])
    if isinstance(names, set | frozenset):
        raise TheoryCheckError("names must be in the order of the rows, and a set has no order")
    given = clean_names(names)
    if len(given) != height:
        hint = "; is it transposed?" if len(given) == cells.width else ""
        raise TheoryCheckError(
            f"{len(given)} names for a {height} x {cells.width} matrix: {ORIENTATION}{hint}"
        )
    for number, (name, label) in enumerate(zip(given, cells.labels or given, strict=True), 1):
        if name != str(label):
            raise TheoryCheckError(
                f"row {number} is labelled {quoted(label)}, but names calls it {quoted(name)}"
            )
    return given


def read_frame(cells: Cells, family: str, names: object, measured: object) -> Frame:
    if not cells.rows:
        raise TheoryCheckError(f"the matrix is empty: {ORIENTATION}")
    row_names, marked = _row_names(cells, names), clean_names(measured)
    if repeated := [name_text(name) for name, uses in Counter(row_names).items() if uses > 1]:
        raise TheoryCheckError(f"more than one row is named {listed(repeated)}")
    known = set(row_names)
    for name in marked:
        if name not in known:
            raise unknown_name(name, row_names, "measured variable")
    if marked and family == "ur":
        raise TheoryCheckError("a SEM-UR has no measured variables: leave them out, or use the family 'me'")
    frame = Frame(orientation_of(family), tuple(row_names), frozenset(marked), cells.width)
    frame.check_shape()
    return frame


def _place(frame: Frame, row: int, column: int) -> str:
    return f"the entry in row {row + 1} ({name_text(frame.names[row])}), column {column + 1}"


def _number(entry: object, as_float: bool) -> float | Rational | sympy.Expr:
    if isinstance(entry, Rational) and not isinstance(entry, bool):
        return entry
    if isinstance(entry, str):
        if _NOT_FINITE.fullmatch(entry.strip()) or (as_float and _DECIMAL.fullmatch(entry.strip())):
            entry = float(entry)
    elif entry is None or (isinstance(entry, Complex) and not isinstance(entry, Real)):
        raise TheoryCheckError(f"{quoted(entry)} is not a real number")
    elif isinstance(entry, sympy.Expr) and entry.has(sympy.nan, sympy.oo, -sympy.oo, sympy.zoo):
        raise TheoryCheckError(f"{quoted(entry)} is not a finite number")
    if as_float and isinstance(entry, float | np.floating | sympy.Float) and math.isfinite(entry):
        return float(entry)
    return WeightReader().read(entry)


def read_numbers(cells: Cells, frame: Frame, as_float: bool) -> list[dict[int, Any]]:
    """Each entry as a float, if it is one and `as_float`, or else as an exact expression."""
    rows: list[dict[int, Any]] = []
    for row, entries in enumerate(cells.rows):
        rows.append({})
        for column, entry in entries.items():
            try:
                rows[row][column] = _number(entry, as_float)
            except TheoryCheckError as error:
                raise type(error)(f"{_place(frame, row, column)}: {error}") from None
    return rows


def _expressions(rows: list[dict[int, Any]]) -> Iterable[sympy.Expr]:
    return (e for row in rows for e in row.values() if isinstance(e, sympy.Expr) and not e.is_Rational)


def has_symbols(rows: list[dict[int, Any]]) -> bool:
    return any(entry.free_symbols for entry in _expressions(rows))


def exact_rows(rows: list[dict[int, Any]]) -> tuple[Field, list[Vector]]:
    field = Field(_expressions(rows))
    budget = limits.Budget(10 * limits.EXPANDED_TERMS, "expanded terms in the matrix")

    def element(entry: Any) -> Scalar:
        if isinstance(entry, sympy.Expr):
            return field.element(entry)
        return field.rational(int(entry.numerator), int(entry.denominator))

    vectors: list[Vector] = []
    for row in rows:
        vectors.append({j: value for j, entry in row.items() if (value := element(entry))})
        budget.spend(sum(map(field.cost, vectors[-1].values())) if field.symbols else 0)
    return field, vectors


def float_array(rows: list[dict[int, Any]], frame: Frame) -> Floats:
    values = np.zeros((len(rows), frame.width))
    for row, entries in enumerate(rows):
        for column, entry in entries.items():
            values[row, column] = number = float(entry)
            if entry and not 1e-150 <= abs(number) <= 1e150:
                raise TheoryCheckError(
                    f"{_place(frame, row, column)} is {number:.3g}: floats must lie between 1e-150 and 1e150 "
                    "in size; rescale the matrix, or give exact entries"
                )
    return values
