"""What stands among the entries of a matrix in a file or a data frame, and is no entry.

Any word is a valid symbol and any column a valid noise, so nothing later could tell.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from theorycheck.core.errors import TheoryCheckError, listed, quoted
from theorycheck.formats.arrays import LabelledArray
from theorycheck.formats.cells import SparseCells
from theorycheck.formats.tables import words
from theorycheck.formats.tables.layout import are_row_numbers
from theorycheck.formats.tables.numerals import is_blank

# Two numbers count up by chance too often to mean anything.
_LEAST_COUNT = 3
_PLAIN_NUMBER = re.compile(r"[-+]?[0-9]*(\.[0-9]*)?([eE][-+]?[0-9]+|/[0-9]+)?")
_WHOLE_NUMBER = re.compile(r"[0-9]{1,18}")
_TYPED_FOR = {"O": "0", "o": "0", "l": "1", "I": "1"}
_AS_SYMBOL = "write 1*a for a symbol a"


def set_labels_apart(array: LabelledArray, *, is_square: bool) -> LabelledArray:
    """The matrix with sparse cells, and without a row or columns that only name or number the others."""
    array = replace(array, cells=array.cells.sparse())
    if not array.is_sheet or not all(array.cells.shape):
        return array
    if array.column_labels is None:
        array = _without_numbered_header(array, is_square)
    while (column := _label_column(array, is_square)) is not None:
        array = _without_column(array, column)
    return array if is_square else _doubt_counting_columns(array)


def vet_text(array: LabelledArray, *, expects_symbols: bool) -> LabelledArray:
    """Refuse remarks, dates and slips among the entries, and give notice of words that may be one of them.

    Where the matrix `expects_symbols` beside whole numbers, as a mixing matrix does, they are in no doubt.
    """
    if not array.is_sheet:
        return array
    _refuse_remarks(array)
    cells = array.cells.sparse()
    texts = {cell for row in cells.rows for cell in row.values() if isinstance(cell, str)}
    texts = {text for text in texts if not (_PLAIN_NUMBER.fullmatch(text) or is_blank(text))}
    if not texts:
        return array
    doubted = _vet_text_columns(array, texts)
    if dates := set(filter(words.is_date, texts)):
        raise TheoryCheckError(
            f"{_first_of(array, dates)} looks like a date or a range: "
            "if a spreadsheet made it from a fraction, write the number as a decimal"
        )
    if all(_TYPED_FOR.get(text) == "0" for text in texts):
        raise TheoryCheckError(f"{_first_of(array, texts)} is a letter: write 0 for a zero, or {_AS_SYMBOL}")
    doubted |= texts & _TYPED_FOR.keys()
    has_numbers = any(not (isinstance(x, str) and x in texts) for row in cells.rows for x in row.values())
    if has_numbers and (cells.has_floats or not expects_symbols):
        doubted |= {text for text in texts if text[0].isalpha()}
    elif all(map(words.is_prose, texts)) and not (expects_symbols and _names_noises_by_rows(array)):
        doubted |= texts
    if not doubted:
        return array
    shown = listed(sorted(map(quoted, doubted)))
    return _noted(array, f"text among the numbers was read as symbols: {shown}")


def _names_noises_by_rows(array: LabelledArray) -> bool:
    """Whether some columns are named after rows, as in a matrix that this package printed."""
    return not _row_names(array).isdisjoint(_headings(array) or ())


def _noted(array: LabelledArray, notice: str) -> LabelledArray:
    return replace(array, notices=(*array.notices, notice))


def _column(array: LabelledArray, column: int) -> list[Any]:
    return [row.get(column, 0) for row in array.cells.sparse().rows]


def _headings(array: LabelledArray) -> list[str] | None:
    labels = array.own_labels("column")
    return None if labels is None else [words.heading(str(label)) for label in labels]


def _row_names(array: LabelledArray) -> set[str]:
    labels = array.own_labels("row")
    return set() if labels is None else set(map(str, labels))


def _column_text(array: LabelledArray, column: int) -> str:
    labels = array.own_labels("column")
    return f"column {quoted(labels[column]) if labels is not None and labels[column] else column + 1}"


def _first_of(array: LabelledArray, texts: set[str]) -> str:
    """The first cell that is one of `texts`, with its place."""
    row, column, cell = next(
        (row, column, cell)
        for row, entries in enumerate(array.cells.sparse().rows)
        for column, cell in entries.items()
        if isinstance(cell, str) and cell in texts
    )
    labels = array.own_labels("row")
    name = row + 1 if labels is None else quoted(labels[row])
    return f"{quoted(cell)} in row {name}, {_column_text(array, column)}"


def _whole_numbers(cells: Sequence[Any]) -> list[int]:
    """The cells as integers if all are written as whole numbers, with no decimal point; otherwise none."""
    texts = list(map(str, cells))
    return list(map(int, texts)) if all(map(_WHOLE_NUMBER.fullmatch, texts)) else []


def _counts(cells: Sequence[Any]) -> bool:
    return are_row_numbers(list(map(str, cells)))


def _without_numbered_header(array: LabelledArray, is_square: bool) -> LabelledArray:
    """pandas heads a matrix with 0, 1, 2, which only the shape can tell from a row of entries."""
    cells = array.cells.sparse()
    height, width = cells.shape
    first = [cells.rows[0].get(column, 0) for column in range(width)]
    if width < 2 or not _counts(first):
        return array
    doubt = f"the first row, {listed(list(map(str, first)), 4)},"
    if is_square:
        if height != width + 1:
            return array
        labels = None if array.row_labels is None else array.row_labels[1:]
        array = replace(array, cells=replace(cells, rows=cells.rows[1:]), row_labels=labels)
        return _noted(array, f"{doubt} only numbers the columns and was left out")
    if height > width and not first[0]:
        raise TheoryCheckError(
            f"{doubt} could be a header or entries: delete it if it numbers the columns, "
            "or else put a line of names above it"
        )
    if width < _LEAST_COUNT:
        return array
    return _noted(array, f"{doubt} was read as entries; delete it if it numbers the columns")


def _ids(array: LabelledArray, column: int) -> list[int]:
    """A column of whole numbers, which an array of floats would have saved as 1.0, 2.0 and so on."""
    return _whole_numbers([str(cell).removesuffix(".0") for cell in _column(array, column)])


def _label_column(array: LabelledArray, is_square: bool) -> int | None:
    """A column that names or numbers the rows, going by its heading, or by the shape where that is known."""
    height, width = array.cells.shape
    if width < 2 or (is_square and width <= height):
        return None
    headings, row_names = _headings(array), _row_names(array)
    for column, name in enumerate(headings or ()):
        if (words.heads_labels(name) or (not name and not column)) and name not in row_names:
            ids = _ids(array, column)
            if len(set(ids)) == height and (width > height or _counts(ids)):
                return column
    first = _column(array, 0)
    if is_square and _counts(first):
        return 0
    are_names = all(isinstance(cell, str) and not _PLAIN_NUMBER.fullmatch(cell) for cell in first)
    if row_names or not are_names or len(set(first)) < height:
        return None
    if headings is not None and (not headings[0] or words.heads_labels(headings[0])):
        return 0
    names_columns = headings is not None and set(first) <= set(headings[1:])
    beside_numbers = is_square or array.cells.sparse().has_floats
    return 0 if names_columns or (beside_numbers and all(map(words.is_text, first))) else None


def _without_column(array: LabelledArray, column: int) -> LabelledArray:
    cells = array.cells.sparse()
    rows = [{j - (j > column): cell for j, cell in row.items() if j != column} for row in cells.rows]
    headings = array.own_labels("column")
    rest = None if headings is None else [*headings[:column], *headings[column + 1 :]]
    # Numbers name the rows only where they name the columns too.
    ids = _ids(array, column)
    names = ids or _column(array, column)
    are_names = not _row_names(array) and (not ids or set(map(str, ids)) == set(map(str, rest or ())))
    fate = "read as the names of the rows" if are_names else "left out, since it only numbers the rows"
    return replace(
        _noted(array, f"{_column_text(array, column)} was {fate}"),
        cells=SparseCells(rows, cells.width - 1, cells.has_floats),
        row_labels=names if are_names else array.row_labels,
        column_labels=rest,
    )


def _doubt_counting_columns(array: LabelledArray) -> LabelledArray:
    """A first or last column of rising whole numbers, under any other heading, may be ids or a noise."""
    (height, width), headings = array.cells.shape, _headings(array)
    if min(height, width) < 2 or (width <= height and headings is None):
        return array
    stands_out = headings is not None and width > height and array.cells.sparse().has_floats
    for column in (0, width - 1):
        numbers = _whole_numbers(_column(array, column))
        if not numbers or (headings is not None and headings[column] in _row_names(array)):
            continue
        counts = height >= _LEAST_COUNT and _counts(numbers)
        name = _column_text(array, column)
        if counts and stands_out:
            raise TheoryCheckError(f"{name} counts the rows: delete it, or write its entries as decimals")
        if counts or (stands_out and numbers[0] and numbers == sorted(set(numbers))):
            array = _noted(array, f"{name} was read as a noise; delete it if it only numbers the rows")
    return array


def _refuse_remarks(array: LabelledArray) -> None:
    (height, width), row_names = array.cells.shape, _row_names(array)
    for column, name in enumerate(_headings(array) or ()):
        if words.heads_remarks(name) and name not in row_names and width > height:
            raise TheoryCheckError(
                f"{_column_text(array, column)} is no part of the matrix, going by its name: "
                "delete it, or rename it if it holds entries"
            )


def _vet_text_columns(array: LabelledArray, texts: set[str]) -> set[str]:
    """Refuse a column of names or remarks. The words of one that may hold symbols are returned."""
    cells, headings, row_names = array.cells.sparse(), _headings(array), _row_names(array)
    doubted: set[str] = set()
    for column, top in cells.rows[0].items():
        name = "" if headings is None else headings[column]
        if name in row_names or not (words.is_text(top) or is_blank(top)):
            continue
        filled = [cell for cell in _column(array, column) if not is_blank(cell)]
        if not filled or not all(map(words.is_text, filled)):
            continue
        distinct = set(filled)
        are_names = words.heads_labels(name) or distinct <= set(headings or ())
        is_prose = any(map(words.is_prose, distinct))
        # Beside symbols or formulas, words are likely to be symbols too.
        stands_out = all(text in distinct or words.is_prose(text) for text in texts)
        if are_names or (is_prose and stands_out and (cells.has_floats or len(distinct) < len(filled))):
            raise TheoryCheckError(
                f"{_column_text(array, column)} holds text, such as {quoted(filled[0], 30)}: "
                f"move it to the front if it names the rows, delete it if it holds remarks, or {_AS_SYMBOL}"
            )
        # Names stand first, unless the rows have some already, and remarks last.
        if (column == cells.width - 1 and (is_prose or stands_out)) or (
            not column and not row_names and stands_out
        ):
            doubted |= distinct
    return doubted
