"""Reading a table from what users hold, and refusing one that no estimator could use."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from theorycheck.core import limits
from theorycheck.core.arguments import Codes, Missing, choices
from theorycheck.core.errors import LimitError, TheoryCheckError, listed, quoted, unknown_name
from theorycheck.core.numerics import Floats, Indices
from theorycheck.estimate.doubt.codes import coded_cells
from theorycheck.formats.arrays import SAMPLES, Variables, read_array
from theorycheck.formats.tables import numerals
from theorycheck.formats.tables.samples import ROUNDING, SampleTable, refuse_covariance
from theorycheck.models.names import clean_names

# The fourth cumulants grow with the fourth power of the columns, and each needs many rows.
MOST_COLUMNS = 25
LEAST_ROWS = 20
LEAST_ROWS_PER_COLUMN = 5
# Covariances alone are fewer, and need fewer rows.
_MOST_FOR_COVARIANCES, _ROWS_FOR_COVARIANCES = 60, 2
MOST_CONTROLS = 500
# The share of a column's variance that the others must leave unexplained.
_LEAST_OWN_VARIANCE = 1e-8
# A smaller spread, or slope, in standard units is rounding.
_LEAST_SPREAD = 1e-15
_LEAST_SLOPE = 1e-4
# A message names this many faults.
_SHOWN_FAULTS = 5


@dataclass(frozen=True)
class Data:
    """Finite `values`, whose rows stood at the positions `kept` among the `given` rows of the input.

    The `controls`, whose values are `held`, have been partialled out of `values`, but not of `raw`. The
    `unused` columns were not read. With `stated_rows`, the few `values` only have the covariances of so many.
    """

    variables: Variables
    values: Floats
    kept: Indices
    given: int
    raw: Floats
    held: Floats
    controls: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()
    stated_rows: int = 0

    @property
    def names(self) -> tuple[str, ...]:
        return self.variables.names

    @property
    def dropped(self) -> tuple[int, ...]:
        return tuple(np.delete(np.arange(self.given), self.kept).tolist())


def read_data(
    table: Any,
    names: object,
    missing: Missing | Codes,
    controls: object = (),
    seen: Collection[str] | None = None,
    rows: int | None = None,
) -> Data:
    """All the columns, or for a given graph those that it has `seen`, within the limits for covariances.

    With a number of `rows`, the table is their covariance matrix.
    """
    array = read_array(table, SAMPLES)
    height, width = array.cells.shape
    if rows is None and width - height in (0, 1):
        refuse_covariance(array.cells.columns(), _column)
    if rows is not None and names is None and array.own_labels("column") is None:
        raise TheoryCheckError("the covariance matrix has no labels: give a data frame, or names")
    held = tuple(dict.fromkeys(clean_names(() if controls is None else controls)))
    limits.enforce(len(held), MOST_CONTROLS, "controls")
    if seen is None:
        _require_columns(height, max(width - len(held), min(width, 2)), MOST_COLUMNS)
    every = array.named("column", names, array.column_labels)
    known = (*every.names, *(table.unwanted if isinstance(table, SampleTable) else ()))
    fitted = _fitted_columns(known, held, seen)
    _require_columns(height, len(fitted), _MOST_FOR_COVARIANCES)
    chosen, columns = (*fitted, *held), dict(zip(every.names, array.cells.columns(), strict=True))
    values = _numbers(columns, chosen)
    if rows is not None:
        labels = list(map(str, array.own_labels("row") or ()))
        if sorted(labels) == sorted(every.names):
            values = values[list(map(labels.index, every.names))]
        # As in lavaan, the matrix is taken to have been divided by rows - 1.
        values = _rows_behind(every.names, chosen, values * (1 - 1 / max(rows, 2)))
    way = missing if isinstance(missing, str) else None
    if way not in choices(Missing):
        values[coded_cells(missing, chosen, values)] = np.nan
    finite = np.isfinite(values)
    if way == "error" and not finite.all():
        raise TheoryCheckError(_not_finite(chosen, values, array.lines))
    if len(values) and (empty := _named(chosen, ~finite.any(axis=0))):
        raise TheoryCheckError(f"every value is missing or infinite in {listed(empty)}: leave that out")
    kept = np.flatnonzero(finite.all(axis=1))
    per_column = LEAST_ROWS_PER_COLUMN if seen is None else _ROWS_FOR_COVARIANCES
    complete, given = (len(kept), len(values)) if rows is None else (rows, rows)
    _require_rows(complete, given, len(chosen), max(LEAST_ROWS, per_column * len(fitted)) + len(held))
    if seen is None:
        _refuse_ids(fitted, values)
    raw, others = np.hsplit(values[kept], [len(fitted)])
    require_variation(fitted, raw)
    variables = Variables(fitted, tuple(name for name in every.measured if name in fitted))
    unused = tuple(name for name in known if name not in chosen)
    left = _partialled(fitted, raw, others) if held else raw
    return Data(variables, left, kept, len(values), raw, others, held, unused, rows or 0)


def _named(names: Sequence[str], chosen: Any) -> list[str]:
    return list(map(quoted, compress(names, chosen)))


def _rows_behind(names: Sequence[str], chosen: Sequence[str], columns: Floats) -> Floats:
    """A few rows with the covariances in the `chosen` `columns` of a matrix, or of one triangle of it.

    The first of the `names` may be that of a column of labels.
    """
    fault = "rows is for a covariance matrix, but this table is not {}: for rows of data, leave it out"
    if len(names) - len(columns) not in (0, 1):
        raise TheoryCheckError(fault.format("square"))
    matrix = columns[[names.index(name) - len(names) for name in chosen]]
    matrix = np.where(np.isnan(matrix), matrix.T, matrix)
    if not np.allclose(matrix, matrix.T, rtol=ROUNDING, atol=0):
        raise TheoryCheckError(fault.format("symmetric"))
    try:
        root = np.linalg.cholesky(matrix * len(matrix)).T
    except np.linalg.LinAlgError:
        raise TheoryCheckError("the covariance matrix is not positive definite, so no rows have it") from None
    return np.vstack([root, -root])


def _fitted_columns(
    columns: Sequence[str], controls: Sequence[str], seen: Collection[str] | None
) -> tuple[str, ...]:
    for name in require_columns(controls, columns, "control"):
        if name in (seen or ()):
            raise TheoryCheckError(
                f"{quoted(name)} is both a control and a variable of the graph: choose one"
            )
    for name in seen or ():
        if name not in columns:
            error = unknown_name(name, columns, "column")
            raise TheoryCheckError(f"each variable of the graph that is not latent must be a column; {error}")
    return tuple(name for name in columns if name not in controls and (seen is None or name in seen))


def _partialled(names: Sequence[str], values: Floats, controls: Floats) -> Floats:
    """What least squares on the controls leaves. They may be collinear, as a full set of dummies is."""
    (scores, spread), design = standardised(values), standardised(controls)[0]
    left = scores - design @ np.linalg.lstsq(design, scores, rcond=_LEAST_OWN_VARIANCE)[0]
    if spent := _named(names, left.var(axis=0) < _LEAST_OWN_VARIANCE):
        raise TheoryCheckError(f"the controls explain all of {listed(spent)}, and leave nothing to fit")
    require_variation(names, left)
    return left * spread


def require_higher_orders(rows: int, columns: int) -> None:
    """Refuse a table that is large enough for its covariances, but not for further cumulants."""
    limits.enforce(columns, MOST_COLUMNS, "columns for cumulants beyond order=2")
    _require_rows(rows, rows, columns, LEAST_ROWS_PER_COLUMN * columns)


def _refuse_ids(names: Sequence[str], values: Floats) -> None:
    """A column of ids, or the index that pandas saved, would be fitted like any variable."""
    for name, column in zip(names, values.T, strict=False):
        if numerals.heading(name) and not numerals.heads_labels(name):
            continue
        if np.all(column % 1 == 0) and np.all(np.diff(column) > 0):
            raise TheoryCheckError(
                f"column {quoted(name)} only numbers the rows: leave it out, or rename it if it is a variable"
            )


def _require_columns(rows: int, columns: int, most: int) -> None:
    if columns < 2:
        raise TheoryCheckError(f"a graph needs at least 2 columns, not {columns}: {SAMPLES.layout}")
    if columns > most:
        hint = f"is it transposed? {SAMPLES.layout}" if 0 < rows < columns else "choose fewer"
        raise LimitError(f"too many columns: the table has {columns:,} and the limit is {most}; {hint}")


def _require_rows(rows: int, given: int, columns: int, least: int) -> None:
    if rows < least:
        complete = f" complete rows (of {given:,})" if rows < given else " rows"
        raise TheoryCheckError(
            f"too few rows: {rows}{complete} for {columns} columns. A fit needs at least {least}, "
            "and a reliable one several hundred per column"
        )


def _numbers(columns: Mapping[str, Any], names: Sequence[str]) -> Floats:
    converted, faults = [], []
    for name in names:
        try:
            converted.append(_column(columns[name]))
        except TheoryCheckError as fault:
            faults.append(f"column {quoted(name)} {fault}")
    if faults:
        # One word in a NumPy array turns all its numbers into text, so the word is named first.
        faults.sort(key=lambda fault: fault.endswith("to numbers"))
        raise TheoryCheckError(listed(faults, _SHOWN_FAULTS))
    return np.column_stack(converted)


def _column(column: Any) -> Floats:
    if str(getattr(column, "dtype", "")).lower().startswith("categor"):
        raise TheoryCheckError("holds text or categories, not numbers: leave it out")
    array = np.array(column, dtype=object) if isinstance(column, Sequence) else np.asarray(column)
    if array.ndim != 1:
        raise TheoryCheckError("holds lists, not numbers")
    if array.dtype.kind in "mM":
        raise TheoryCheckError("holds dates or times, not numbers: leave it out")
    if array.dtype.kind in "fiub":
        values = array.astype(float)
    else:
        cells = array.tolist()
        if texts := [cell for cell in cells if isinstance(cell, str | bytes)]:
            words = [text for text in texts if not numerals.is_value(str(text))]
            cure = "leave it out" if words else "convert it to numbers"
            raise TheoryCheckError(f"holds text, such as {quoted((words or texts)[0], 30)}: {cure}")
        values = np.array([_number(cell, row) for row, cell in enumerate(cells, 1)], dtype=float)
    return np.where(np.ma.getmaskarray(column), np.nan, values) if np.ma.isMaskedArray(column) else values


def _number(cell: object, row: int) -> float:
    if cell is None or type(cell).__name__ == "NAType":
        return np.nan
    if not isinstance(cell, Real | Decimal | np.bool_):
        raise TheoryCheckError(f"has {quoted(cell, 30)} in row {row}, which is not a real number")
    try:
        return float(cell)
    except (OverflowError, ValueError):
        return np.inf


def _not_finite(names: Sequence[str], values: Floats, lines: Sequence[int] | None) -> str:
    faults = []
    for name, column in zip(names, values.T, strict=True):
        for kind, rows in (("missing", np.isnan(column)), ("infinite", np.isinf(column))):
            if count := int(rows.sum()):
                row = int(rows.argmax())
                place = f"in row {row + 1}" if lines is None else f"on line {lines[row]}"
                amount = f"1 {kind} value," if count == 1 else f"{count:,} {kind} values, the first"
                faults.append(f"column {quoted(name)} has {amount} {place}")
    option = 'missing="drop"' if lines is None else "--missing drop"
    return f"{listed(faults, _SHOWN_FAULTS)}. Correct the data, or drop such rows with {option}"


def standardised(values: Floats) -> tuple[Floats, Floats]:
    """The columns with mean 0 and variance 1, and their standard deviations, without overflow."""
    # NumPy sums a column several times faster where it lies in one piece.
    values = np.asfortranarray(values)
    # A power of two loses no digits.
    unit = np.ldexp(0.5, np.frexp(abs(values).max(axis=0))[1])
    centred = values / unit
    for _ in range(2):
        centred -= centred.mean(axis=0)
    spread = centred.std(axis=0)
    spread[spread < _LEAST_SPREAD] = 0
    return centred / np.where(spread > 0, spread, np.inf), spread * unit


def require_variation(names: Sequence[str], values: Floats) -> None:
    """Refuse a column that is constant, or a linear function of others."""
    scores, spread = standardised(values)
    if constant := _named(names, spread == 0):
        subject = f"column {constant[0]} is" if len(constant) == 1 else f"columns {listed(constant)} are"
        raise TheoryCheckError(f"{subject} constant, and can show no cause or effect: leave that out")
    correlation = scores.T @ scores / len(scores)
    for column in range(1, len(names)):
        slopes = np.linalg.solve(correlation[:column, :column], correlation[:column, column])
        if 1 - slopes @ correlation[:column, column] < _LEAST_OWN_VARIANCE:
            others = _named(names, abs(slopes) > _LEAST_SLOPE)
            raise TheoryCheckError(
                f"column {quoted(names[column])} is a linear function of {listed(others, MOST_COLUMNS)} "
                "(they are collinear), with no noise of its own: leave one of them out"
            )


def require_columns(names: object, columns: Sequence[str], role: str) -> list[str]:
    """The `names` as text, each of which must be one of the `columns`."""
    for name in (found := clean_names(names)):
        if name not in columns:
            raise unknown_name(name, columns, role)
    return found
