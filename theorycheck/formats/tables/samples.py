"""A table of samples in a file, as numbers."""

import os
import shlex
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from theorycheck.core.errors import TheoryCheckError, listed, printable, quoted, unknown_name
from theorycheck.formats.arrays import ArrayResult, LabelledArray, numbered_names
from theorycheck.formats.cells import RowCells
from theorycheck.formats.tables import numerals, words
from theorycheck.formats.tables.covariance import refuse_covariance_rows
from theorycheck.formats.tables.grid import Grid, naming, read_grid
from theorycheck.formats.tables.layout import (
    TELLING_ROWS,
    are_row_labels,
    are_row_numbers,
    doubt_header,
    header_and_body,
)
from theorycheck.formats.tables.numerals import is_missing, is_number
from theorycheck.numerics.arrays import Floats


@dataclass(frozen=True, eq=False)
class Table(ArrayResult):
    """One row of `values` for each sample, NaN where missing; `lines` gives each row's line in the file."""

    names: tuple[str, ...]
    values: Floats
    lines: Sequence[int]
    notices: tuple[str, ...] = ()
    unwanted: tuple[str, ...] = ()

    def _as_array(self) -> LabelledArray:
        return LabelledArray(RowCells(self.values), None, self.names, lines=self.lines, is_sheet=True)


def read_table(
    path: str | os.PathLike[str], *, columns: Sequence[str] | None = None, wanted: Sequence[str] = ()
) -> Table:
    """The numbers in a CSV, TSV, whitespace-separated, xlsx or npy file; only `columns`, if given.

    Columns with no header are named X1, X2, ... The notices say what was left out, and are for the user.
    With `wanted`, those of these columns that there are get read, and the others are listed as `unwanted`.
    """
    with naming(path):
        grid = read_grid(path)
        if not isinstance(grid, Grid):
            return _table_from_array(grid, columns, wanted)
        try:
            table = _table_from_grid(grid, columns, wanted)
        except TheoryCheckError:
            refuse_covariance_rows(grid.rows)
            raise
        if len(table.names) == 1 or table.unwanted:
            # The longer rows of a triangle can pass for titles.
            refuse_covariance_rows(grid.rows)
        return table


def _table_from_grid(grid: Grid, columns: Sequence[str] | None, wanted: Sequence[str]) -> Table:
    header, body = header_and_body(grid, is_number)
    doubt_header(header, grid)
    texts = list(zip(*(row.cells for row in body), strict=True))
    names = numbered_names(len(texts)) if header is None else [words.heading(cell) for cell in header.cells]
    while len(names) > 1 and not names[0] and are_row_labels(texts[0]):
        grid.notices.append("the first column has no name and was left out as row labels")
        del names[0], texts[0]
    if header is None and len(body) >= TELLING_ROWS and are_row_numbers(texts[0]) and len(texts) > 1:
        grid.notices.append("the first column counts the rows and was left out")
        del names[-1], texts[0]
    if header is None:
        grid.notices.append("the table has no header, so its columns are named X1, X2 and so on")
    chosen = {names[index]: texts[index] for index in _choose(names, columns, wanted)}
    unwanted = tuple(name for name in names if wanted and name not in chosen)
    lines = [row.line for row in body]
    return Table(tuple(chosen), _numbers(chosen, lines, grid), lines, tuple(grid.notices), unwanted)


def _choose(names: Sequence[str], columns: Sequence[str] | None, among: Sequence[str]) -> list[int]:
    if among:
        columns = [name for name in dict.fromkeys(names) if name in among] or among
    if columns is None and "" in names:
        raise TheoryCheckError(f"column {names.index('') + 1} has no name: name it, or choose with --columns")
    wanted = names if columns is None else [unicodedata.normalize("NFC", str(name)) for name in columns]
    if not wanted:
        raise TheoryCheckError("no columns were chosen")
    position = {name: index for index, name in enumerate(names)}
    in_file, asked = Counter(names), Counter(wanted)
    for name in wanted:
        if name not in position:
            raise unknown_name(name, filter(None, names), "column")
        if in_file[name] > 1:
            raise TheoryCheckError(
                f"the name {quoted(name)} is repeated in the header: give each column its own"
            )
        if asked[name] > 1:
            raise TheoryCheckError(f"the column {quoted(name)} is chosen twice")
    return [position[name] for name in wanted]


def _table_from_array(array: NDArray[Any], columns: Sequence[str] | None, wanted: Sequence[str]) -> Table:
    names = array.dtype.names or numbered_names(array.shape[1])
    chosen = _choose(names, columns, wanted)
    unwanted = tuple(name for index, name in enumerate(names) if wanted and index not in chosen)
    parts = [array[names[index]] if array.dtype.names else array[:, index] for index in chosen]
    values = np.column_stack(parts).astype(float)
    return Table(tuple(names[index] for index in chosen), values, range(1, len(values) + 1), (), unwanted)


def _quick_floats(cells: Sequence[str], mark: str) -> Floats | None:
    """The column, if it holds nothing but plain numbers with this decimal mark."""
    try:
        if numerals.are_plain(cells, mark):
            return np.array([float(cell.replace(mark, ".") or "nan") for cell in cells])
    except ValueError:
        pass
    return None


def _numbers(columns: dict[str, tuple[str, ...]], lines: Sequence[int], grid: Grid) -> Floats:
    values: dict[str, Floats | None] = {}
    marks: dict[str, str] = {}
    text: dict[str, int] = {}
    for name, cells in columns.items():
        for mark in ".,":
            if name not in marks and (quick := _quick_floats(cells, mark)) is not None:
                values[name], marks[name] = quick, mark
        if name not in marks:
            values[name] = None
            odd = (index for index, cell in enumerate(cells) if not (is_number(cell) or is_missing(cell)))
            if (index := next(odd, None)) is not None:
                text[name] = index
    if text:
        raise TheoryCheckError(_unusable_columns(columns, values, text, lines))
    marked = (
        (f"line {line}, column {quoted(name)}", cell)
        for name, cells in columns.items()
        for line, cell in _telling(cells, lines, marks.get(name))
    )
    mark = numerals.decimal_mark(marked, semicolons=grid.delimiter == ";", stated=grid.decimal)
    for name, cells in columns.items():
        if marks.get(name) != mark:
            exact = {cell: "nan" if is_missing(cell) else numerals.plain(cell, mark) for cell in set(cells)}
            values[name] = np.array([float(exact[cell]) for cell in cells])
    return np.column_stack([column for column in values.values() if column is not None])


def _telling(cells: Sequence[str], lines: Sequence[int], plain_with: str | None) -> Iterator[tuple[int, str]]:
    """The cells that bear on the decimal mark. A plain column has no more to tell after one proof."""
    for line, cell in zip(lines, cells, strict=True):
        if "." in cell or "," in cell:
            yield line, cell
            if plain_with and numerals.decimal_marks(cell) == plain_with:
                return


def _unusable_columns(
    columns: dict[str, tuple[str, ...]],
    values: dict[str, Floats | None],
    text: dict[str, int],
    lines: Sequence[int],
) -> str:
    """One message for everything that stands in the way, so that the next attempt can succeed."""
    examples = {
        name: f"{quoted(columns[name][index], 30)} on line {lines[index]}" for name, index in text.items()
    }
    for name in text:
        if 2 * sum(map(is_number, columns[name])) >= len(lines):
            return f"column {quoted(name)} has {examples[name]}, which is not a number: correct or empty it"
    constant = [
        name for name, cells in columns.items() if name not in text and len(set(cells)) == 1 < len(cells)
    ]
    rising = [
        name
        for name, column in values.items()
        if column is not None and len(column) >= TELLING_ROWS and bool(np.all(column[1:] > column[:-1]))
    ]
    reasons = {
        "text": [f"{name} ({example})" for name, example in examples.items()],
        "constant": constant,
        "always rising, like a timestamp or counter": rising,
    }
    found = "".join(f"\n  {why}: {printable(listed(names, 50))}" for why, names in reasons.items() if names)
    left_out = {*text, *constant, *rising}
    usable = [name for name in columns if name not in left_out]
    if not usable:
        return f"no column can be used; check the separator and the header{found}"
    choice = printable(shlex.quote(",".join(usable[:100])))
    return f"leave out these columns{found}\nChoose among the others with --columns {choice}"
