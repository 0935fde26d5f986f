"""The entries of a matrix in a file, and the names of its rows and columns."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.formats.arrays import ArrayResult, LabelledArray
from theorycheck.formats.cells import RowCells
from theorycheck.formats.tables import numerals, words
from theorycheck.formats.tables.grid import Grid, Row, naming, read_grid
from theorycheck.formats.tables.layout import (
    are_row_numbers,
    doubt_header,
    header_and_body,
)
from theorycheck.formats.tables.numerals import is_missing, is_number

_SIGN_OF_FORMULA = re.compile(r"[\w)]\s*(\*\*?|\^|\+|\s-\s)\s*[\w(]|^[-−(]|/\s*\d")


@dataclass(frozen=True)
class MatrixFile(ArrayResult):
    """The entries of a matrix as text, numbers written as in Python, and the names that the file gives."""

    row_names: tuple[str, ...] | None
    column_names: tuple[str, ...] | None
    cells: list[list[str]]
    notices: tuple[str, ...] = ()

    def _as_array(self) -> LabelledArray:
        labels = (self.row_names, self.column_names)
        return LabelledArray(RowCells(self.cells), *labels, is_sheet=True, notices=self.notices)


def read_matrix(path: str | os.PathLike[str]) -> MatrixFile:
    """The matrix in a file of any kind that `read_table` takes. Entries may be fractions or formulas."""
    with naming(path):
        grid = read_grid(path)
        if not isinstance(grid, Grid):
            rows = [[str(int(x) if isinstance(x, np.bool_) else x) for x in row] for row in grid]
            return MatrixFile(None, grid.dtype.names, rows)
        header, body = header_and_body(grid, _is_matrix_entry)
        if header is not None and not _names_the_columns(header, body):
            body.insert(0, header)
            header = None
        elif header is None and len(body) > 1 and words.heads_labels(body[0].cells[0]):
            header = body.pop(0)
        doubt_header(header, grid)
        names = None if header is None else [words.heading(cell) for cell in header.cells]
        row_names = _take_row_names(body, names, grid)
        cells = _entries(body, names, grid)
        return MatrixFile(row_names, tuple(names) if names else None, cells, tuple(grid.notices))


def _is_matrix_entry(cell: str) -> bool:
    return all(is_number(part.strip()) for part in cell.split("/", 1))


def _are_entries(cells: Sequence[str], others: Sequence[Sequence[str]], place: str) -> bool:
    """Whether a first row or column holds entries of the matrix rather than names."""
    if any(_is_matrix_entry(cell) or _SIGN_OF_FORMULA.search(cell) for cell in cells):
        return True
    formulas = [cell for row in others for cell in row if not (_is_matrix_entry(cell) or is_missing(cell))]
    symbols = {word for cell in formulas for word in re.findall(r"[^\W\d]\w*", cell)}
    if symbols.intersection(cells):
        return True
    if symbols and len(formulas) == sum(map(len, others)):
        raise TheoryCheckError(
            f"{place} could hold names or symbols: for names, label both the rows and the columns and leave "
            "the corner empty; for symbols, write one of them as a product, such as 1*a"
        )
    return False


def _names_the_columns(header: Row, body: Sequence[Row]) -> bool:
    if not header.cells[0] or words.heads_labels(header.cells[0]) or all(map(str.isdigit, header.cells)):
        return True
    # A last column that repeats the header names the rows; `sheet` says so.
    last = {row.cells[-1] for row in body}
    names_rows = len(last) == len(body) > 1 and last <= set(header.cells[:-1])
    if all(words.is_text(cell) or not cell for cell in header.cells) and (
        names_rows or any(map(words.heads_labels, header.cells))
    ):
        return True
    is_wordy = 2 * sum(map(words.is_prose, header.cells)) > len(header.cells)
    if is_wordy and all(_is_matrix_entry(cell) for row in body for cell in row.cells[1:]):
        return True
    entries = [row.cells if _SIGN_OF_FORMULA.search(row.cells[0]) else row.cells[1:] for row in body]
    return not _are_entries(header.cells, entries, f"line {header.line}")


def _names_the_rows(first: Sequence[str], names: Sequence[str] | None, body: Sequence[Row]) -> bool:
    if names is None and len(set(first)) < len(first):
        return False
    if names is not None and words.heads_labels(names[0]) and all(map(words.is_text, first)):
        return True
    return not _are_entries(first, [row.cells[1:] for row in body], "the first column")


def _take_row_names(body: list[Row], names: list[str] | None, grid: Grid) -> tuple[str, ...] | None:
    """Remove from `body` and `names` the leading columns that number or name the rows."""
    while len(body[0].cells) > 1:
        first = [row.cells[0] for row in body]
        if names is None or (names[0] and first != names[1:]):
            if not _names_the_rows(first, names, body):
                break
            grid.notices.append("the first column was read as names; to make it symbols, write 1*a for a")
        if "" in first:
            raise TheoryCheckError(f"line {body[first.index('')].line}: the row has no name")
        for cells in [names or [], *(row.cells for row in body)]:
            del cells[:1]
        if not are_row_numbers(first):
            return tuple(map(words.heading, first))
    return None


def _fill_blanks(body: Sequence[Row], names: Sequence[str] | None, grid: Grid) -> None:
    """An empty cell is a zero only where the others are all ticks."""
    if (row := next((row for row in body if "" in row.cells), None)) is None:
        return
    if all(cell.lower() in words.TICKS or cell in ("", "1") for other in body for cell in other.cells):
        grid.notices.append("the empty cells were read as 0")
        for other in body:
            other.cells[:] = [cell or "0" for cell in other.cells]
        return
    column = row.cells.index("")
    name = f" (column {quoted(names[column])})" if names else ""
    is_text = all(words.is_text(other.cells[column]) for other in body if other.cells[column])
    advice = "write 0 for a zero" + ", or delete the column if it holds remarks" * is_text
    raise TheoryCheckError(f"line {row.line}: entry {column + 1}{name} is empty; {advice}")


def _entries(body: Sequence[Row], names: Sequence[str] | None, grid: Grid) -> list[list[str]]:
    _fill_blanks(body, names, grid)
    if grid.delimiter != ";" and not grid.decimal and all(numerals.are_plain(row.cells) for row in body):
        return [row.cells for row in body]
    line_of = {cell: row.line for row in reversed(body) for cell in row.cells}
    marked = ((f"line {line}", cell) for cell, line in line_of.items())
    mark = numerals.decimal_mark(marked, semicolons=grid.delimiter == ";", stated=grid.decimal)
    clean = {cell: "nan" if is_missing(cell) else numerals.plain(cell, mark) for cell in line_of}
    for cell, line in line_of.items():
        if cell[0] + cell[-1] == "()" and is_number(cell[1:-1]) and cell[1].isdigit():
            raise TheoryCheckError(f"line {line}: {quoted(cell)} may or may not be negative: write its sign")
    return [[clean[cell] for cell in row.cells] for row in body]
