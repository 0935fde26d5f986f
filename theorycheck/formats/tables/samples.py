"""A table of samples in a file, as numbers."""

import shlex
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any, NoReturn

import numpy as np

from theorycheck.core.arguments import FilePath
from theorycheck.core.errors import TheoryCheckError, listed, printable, quoted, unknown_name
from theorycheck.core.numerics import Floats
from theorycheck.formats.arrays import (
    SAMPLES,
    ArrayResult,
    LabelledArray,
    RowCells,
    numbered_names,
    read_array,
)
from theorycheck.formats.tables import numerals
from theorycheck.formats.tables.grid import (
    TELLING_ROWS,
    Grid,
    GridRow,
    are_row_labels,
    are_row_numbers,
    header_and_body,
    naming,
    read_grid,
)
from theorycheck.formats.tables.numerals import is_missing, is_number, is_value

_Columns = dict[str, Sequence[str]]
# Software prints the two halves of a symmetric matrix to the same few digits, or computes them apart.
ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class SampleTable(ArrayResult):
    """One row of `values` for each sample, NaN where missing; `lines` gives each row's line in the file."""

    names: tuple[str, ...]
    values: Floats
    lines: Sequence[int]
    notices: tuple[str, ...] = ()
    unwanted: tuple[str, ...] = ()

    def _as_array(self) -> LabelledArray:
        return LabelledArray(RowCells(self.values), None, self.names, lines=self.lines, is_sheet=True)


def read_table(
    path: FilePath, *, columns: Sequence[str] | None = None, wanted: Sequence[str] = ()
) -> SampleTable:
    """The numbers in a CSV, TSV, whitespace-separated, xlsx or npy file; only `columns`, if given.

    Columns with no header are named X1, X2, ... The notices say what was left out, and are for the user.
    With `wanted`, those of these columns that there are get read, and the others are listed as `unwanted`.
    """
    grid = read_grid(path)
    with naming(path):
        if isinstance(grid, Grid):
            names, cells, lines = _columns(grid)
        else:
            array = read_array(grid, SAMPLES)
            cells, lines = array.cells.columns(), range(1, len(grid) + 1)
            names = list(array.column_labels or numbered_names(len(cells)))
        if wanted:
            columns = [name for name in dict.fromkeys(names) if name in wanted] or wanted
        chosen = _chosen(names, cells, columns)
        if len(chosen) < len(cells):
            # Once some of its columns are left out, a covariance matrix passes for data.
            refuse_covariance(cells, _floats)
        values = _numbers(chosen, lines, grid) if isinstance(grid, Grid) else chosen
    return SampleTable(
        tuple(chosen),
        np.column_stack([values[name] for name in chosen]).astype(float, copy=False),
        lines,
        tuple(getattr(grid, "notices", ())),
        tuple(name for name in names if wanted and name not in chosen),
    )


def refuse_covariance(columns: Sequence[Any], as_numbers: Callable[[Any], Any]) -> None:
    """Refuse a symmetric matrix with a positive diagonal, or one triangle of it with the other missing.

    A first column may name its rows. `as_numbers` converts a column, or raises a `ValueError`.
    """
    size = len(columns[0]) if columns else 0
    if size < 2 or len(columns) not in (size, size + 1):
        return
    try:
        values = np.column_stack(list(map(as_numbers, columns[-size:])))
    except ValueError:
        return
    mirrored = np.where(np.isnan(values), values.T, values)
    if (values.diagonal() > 0).all() and np.allclose(mirrored, mirrored.T, rtol=ROUNDING, atol=0):
        raise TheoryCheckError(
            "this is a covariance matrix, or one of correlations. A search needs the rows of data behind it, "
            "and a given graph their number, as rows= or --rows"
        )


def _floats(cells: Sequence[object]) -> list[float]:
    return [float("nan" if is_missing(cell) else str(cell).replace(",", ".")) for cell in cells]


def _has_names(first: GridRow, below: Sequence[GridRow]) -> bool:
    """Whether the first row is a header: it has only text, or it has text above numbers and no decimal."""
    numbers = list(filter(is_number, first.cells))
    if numbers:
        words = [j for j, cell in enumerate(first.cells) if not is_value(cell)]
        is_above_numbers = any(
            is_number(cell) for row in below for j, cell in enumerate(row.cells) if j in words
        )
        return is_above_numbers and all(map(str.isdecimal, numbers))
    if len(below) > 1 and not any(map(is_value, below[0].filled)) and any(map(is_number, below[1].cells)):
        raise TheoryCheckError(
            f"{first} and {below[0]} could each be the names of the columns: delete the other one, "
            "or start it with #"
        )
    return not all(map(is_missing, first.cells))


def _columns(grid: Grid) -> tuple[list[str], list[Any], Sequence[int]]:
    """The names and cells of the columns that do not only label the rows, and the line of each row."""
    names, body = header_and_body(grid, _has_names)
    cells = list(zip(*(row.cells for row in body), strict=True))
    if names is None:
        if len(body) >= TELLING_ROWS and len(cells) > 1 and are_row_numbers(cells[0]):
            grid.notices.append("the first column counts the rows and was left out")
            del cells[0]
        grid.notices.append("the table has no header, so its columns are named X1, X2 and so on")
        names = numbered_names(len(cells))
    while len(names) > 1 and not names[0] and are_row_labels(cells[0]):
        grid.notices.append("the first column has no name and was left out as row labels")
        del names[0], cells[0]
    return names, cells, [row.line for row in body]


def _chosen(names: list[str], cells: list[Any], columns: Sequence[str] | None) -> dict[str, Any]:
    if columns is None and "" in names:
        raise TheoryCheckError(f"column {names.index('') + 1} has no name: name it, or choose with --columns")
    by_name, uses = dict(zip(names, cells, strict=True)), Counter(names)
    chosen = {}
    for column in names if columns is None else columns:
        name = unicodedata.normalize("NFC", str(column))
        if name not in by_name:
            raise unknown_name(name, filter(None, names), "column")
        if uses[name] > 1:
            raise TheoryCheckError(
                f"the name {quoted(name)} is repeated in the header: give each column its own"
            )
        if name in chosen:
            raise TheoryCheckError(f"the column {quoted(name)} is chosen twice")
        chosen[name] = by_name[name]
    if not chosen:
        raise TheoryCheckError("no columns were chosen")
    return chosen


def _numbers(columns: _Columns, lines: Sequence[int], grid: Grid) -> dict[str, Floats]:
    # Most columns are plain numbers with one of the decimal marks, and `float` reads those quickly.
    values = {}
    marks = {}
    for name, mark in product(columns, ".,"):
        if name not in marks and numerals.are_plain(columns[name], mark):
            with suppress(ValueError):
                values[name] = np.array([float(cell.replace(mark, ".") or "nan") for cell in columns[name]])
                marks[name] = mark
    if texts := [name for name in columns if name not in marks and not all(map(is_value, columns[name]))]:
        _refuse_text(columns, texts, values, lines)

    def telling() -> Iterator[tuple[str, str]]:
        """The cells that bear on the decimal mark. A plain column has no more to tell after one proof."""
        for name, cells in columns.items():
            for line, cell in zip(lines, cells, strict=True):
                if "." in cell or "," in cell:
                    yield f"line {line}, column {quoted(name)}", cell
                    if name in marks and numerals.decimal_marks(cell) == marks[name]:
                        break

    mark = grid.decimal_mark(telling())
    for name, cells in columns.items():
        if marks.get(name) != mark:
            exact = {cell: "nan" if is_missing(cell) else numerals.plain(cell, mark) for cell in set(cells)}
            values[name] = np.array([float(exact[cell]) for cell in cells])
    return values


def _refuse_text(
    columns: _Columns, texts: list[str], values: dict[str, Floats], lines: Sequence[int]
) -> NoReturn:
    """One message for everything that stands in the way, so that the next attempt can succeed."""
    refuse_covariance(list(values.values()), np.asarray)
    examples = []
    for name in texts:
        line, cell = next(pair for pair in zip(lines, columns[name], strict=True) if not is_value(pair[1]))
        example = f"{quoted(cell, 30)} on line {line}"
        if 2 * sum(map(is_number, columns[name])) >= len(lines):
            raise TheoryCheckError(
                f"column {quoted(name)} has {example}, which is not a number: correct or empty it, "
                "or start the line with # if it is a note"
            )
        examples.append(f"{name} ({example})")
    constant = [name for name in values if len(set(columns[name])) == 1 < len(lines)]
    rising = [name for name in values if len(lines) >= TELLING_ROWS and (np.diff(values[name]) > 0).all()]
    reasons = {"text": examples, "constant": constant, "always rising, like a timestamp or counter": rising}
    found = "".join(f"\n  {why}: {printable(listed(names, 50))}" for why, names in reasons.items() if names)
    left_out = {*texts, *constant, *rising}
    if usable := [name for name in columns if name not in left_out]:
        choice = printable(shlex.quote(",".join(usable[:100])))
        raise TheoryCheckError(
            f"leave out these columns{found}\nChoose among the others with --columns {choice}"
        )
    raise TheoryCheckError(f"no column can be used; check the separator and the header{found}")
