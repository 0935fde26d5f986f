"""The rows of a mixing matrix as variables, and its entries as exact or floating-point numbers."""

import math
from collections.abc import Iterable
from numbers import Complex, Rational, Real
from typing import Any, TypeGuard

import numpy as np
import sympy

from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.vectors import Vector
from theorycheck.algebra.weights import WeightReader
from theorycheck.core import limits
from theorycheck.core.arguments import ModelFamily
from theorycheck.core.errors import TheoryCheckError, listed, quoted, unknown_name
from theorycheck.formats.arrays import MIXING, MOST_ENTRIES, LabelledArray, SparseCells, read_array
from theorycheck.formats.tables.matrix import vet_entries, with_row_names
from theorycheck.formats.tables.numerals import is_decimal, is_not_finite
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.models.names import clean_names, name_text
from theorycheck.numerics.arrays import Floats
from theorycheck.recovery.frame import Frame

# The square of any entry in this range is still a float.
_SMALLEST, _LARGEST = 1e-150, 1e150


def read_mixing(value: Any) -> LabelledArray:
    """A mixing matrix, or the standard errors of one, in any form. Its cells are sparse."""
    array = read_array(value, MIXING)
    height, width = array.cells.shape
    limits.enforce(height, limits.VARIABLES, "rows")
    limits.enforce(width, 2 * limits.VARIABLES, "columns")
    if not isinstance(value, LabelledMatrix):
        limits.enforce(height * width, MOST_ENTRIES, "entries in the matrix")
    return vet_entries(with_row_names(array), is_mixing=True)


def lacks_errors(value: object) -> TypeGuard[LabelledMatrix]:
    return isinstance(value, LabelledMatrix) and value.kind == "mixing"


def about_measured(value: object, family: str, measured: object) -> list[str]:
    """A warning if the measured variables are taken from W^ME, which shows only those with no child."""
    if not lacks_errors(value) or not value.measured or family == "ur" or clean_names(measured):
        return []
    shown = listed([name_text(name) for name in value.measured])
    return [f"W^ME shows only that {shown} are measured; the rest were taken as observed"]


def read_frame(matrix: LabelledArray, family: ModelFamily, names: object, measured: object) -> Frame:
    height, width = matrix.cells.shape
    if not height:
        raise TheoryCheckError(f"the matrix is empty: {MIXING.layout}")
    variables = matrix.named("row", names, matrix.own_labels("row"))
    row_names, marked = variables.names, variables.measured_or(measured, family)
    known = set(row_names)
    for name in marked:
        if name not in known:
            raise unknown_name(name, row_names, "measured variable")
    frame = Frame(family, row_names, frozenset(marked), width)
    frame.check_shape()
    return frame


def _place(frame: Frame, row: int, column: int) -> str:
    return f"the entry in row {row + 1} ({name_text(frame.names[row])}), column {column + 1}"


def _number(entry: object, as_float: bool) -> float | Rational | sympy.Expr:
    if isinstance(entry, Rational) and not isinstance(entry, bool):
        return entry
    if isinstance(entry, str):
        if is_not_finite(entry) or (as_float and is_decimal(entry)):
            entry = float(entry)
    elif entry is None or (isinstance(entry, Complex) and not isinstance(entry, Real)):
        raise TheoryCheckError(f"{quoted(entry)} is not a real number")
    elif isinstance(entry, sympy.Expr) and entry.has(sympy.nan, sympy.oo, -sympy.oo, sympy.zoo):
        raise TheoryCheckError(f"{quoted(entry)} is not a finite number")
    if as_float and isinstance(entry, float | np.floating | sympy.Float) and math.isfinite(entry):
        return float(entry)
    return WeightReader().read(entry)


def read_numbers(cells: SparseCells, frame: Frame, as_float: bool) -> list[dict[int, Any]]:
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
            if entry and not _SMALLEST <= abs(number) <= _LARGEST:
                raise TheoryCheckError(
                    f"{_place(frame, row, column)} is {number:.3g}: floats must lie between {_SMALLEST} "
                    f"and {_LARGEST} in size; rescale the matrix, or give exact entries"
                )
    return values
