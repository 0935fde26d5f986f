"""A matrix in a file or a data frame: its entries, and the names of its rows and columns.

Any word is a valid symbol and any column a valid noise, so nothing later could tell a name or a remark from
an entry. Names stand in the first row and the first column. What looks like one elsewhere is refused, and
any other text is read as symbols, with a notice.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from sympy.core.alphabets import greeks

from theorycheck.core.arguments import FilePath
from theorycheck.core.errors import TheoryCheckError, listed, quoted
from theorycheck.formats.arrays import ColumnCells, LabelledArray, RowCells
from theorycheck.formats.tables import numerals
from theorycheck.formats.tables.grid import Grid, GridRow, are_row_numbers, header_and_body, naming, read_grid
from theorycheck.formats.tables.numerals import heading, heads_labels, is_missing, is_number

_NUMBER = re.compile(r"[-+]?[0-9]*(\.[0-9]*)?([eE][-+]?[0-9]+|/[0-9]+)?")
_WHOLE_NUMBER = re.compile(r"[0-9]{1,18}")
_FORMULA = re.compile(r"[\w)]\s*(\*\*?|\^|\+|\s-\s)\s*[\w(]|^[-−(]|/\s*\d")
_WORD = re.compile(r"[^\W\d]\w*")
_PHRASE = re.compile(r"(?!.* - )[^\W\d]\w*([ .,:;!?'-]+\w+)*[.!?]?")
# Language, unlike the symbols a, b1, w_X_Y and beta.
_PROSE = re.compile(rf"(?!(?:{'|'.join(greeks)})$)[^\W\d_]{{3,}}|ok|no|ja|\w+ \w.*", re.IGNORECASE)
_REMARK_HEADING = re.compile(
    r"(remark|note|comment|description|status|unit|total|sum|mean|average)s?", re.IGNORECASE
)
# These would pass for formulas: 2-Jan, Jan-02, 1/2/2024, the range 1-2, and (0.5) or (mg) in brackets.
_NO_FORMULA = re.compile(
    r"""(?: \d+ (?:-|\.?[ ]) [^\W\d_]{3,} \.? (?:[-/ ]\d+)?
    | [^\W\d_]{3,} (?:-|\.?[ ]) \d+
    | \d+ / [A-Z][a-z]{2} (?:/\d+)?  |  \d+ ([-/.]) \d+ \1 \d+  |  \d+ - \d+
    | \( (?:[\d.,]+|[^\W\d][\w/]*) \)
    ) (?: [ T] \d\d? : [\d:.]+ )?""",
    re.VERBOSE,
)
# Two numbers count up by chance too often to mean anything.
_LEAST_COUNT = 3
_AS_SYMBOL = "write 1*a for a symbol a"


def read_matrix(path: FilePath) -> LabelledArray:
    """The matrix in a file of any kind that `read_table` takes: text, with numbers written as in Python."""
    grid = read_grid(path)
    with naming(path):
        if not isinstance(grid, Grid):
            rows = [[str(int(x) if isinstance(x, np.bool_) else x) for x in row] for row in grid]
            return LabelledArray(RowCells(rows), None, grid.dtype.names, is_sheet=True)
        names, body = header_and_body(grid, _has_names)
        cells = RowCells([row.cells for row in body])
        array = with_row_names(LabelledArray(cells, None, names, is_sheet=True, notices=tuple(grid.notices)))
        columns = array.cells.columns()
        if grid.delimiter == ";" or grid.decimal or not all(map(numerals.are_plain, columns)):
            line_of = {cell: row.line for column in columns for row, cell in zip(body, column, strict=True)}
            mark = grid.decimal_mark((f"line {line}", cell) for cell, line in line_of.items())
            plain = {
                cell: "nan" if cell and is_missing(cell) else numerals.plain(cell, mark) for cell in line_of
            }
            columns = [[plain[cell] for cell in column] for column in columns]
        return replace(array, cells=ColumnCells(columns, len(body)))


def _is_numeric(cell: str) -> bool:
    return is_number(cell.partition("/")[0].strip())


def _are_names(cells: Sequence[str], others: Iterable[object], place: str) -> bool:
    """Whether a first row or column holds names, rather than symbols that the `others` may share."""
    if any(_is_numeric(cell) or _FORMULA.search(cell) for cell in cells):
        return False
    texts = set(map(str, others))
    formulas = [text for text in texts if not _is_numeric(text)]
    if set(cells).intersection(_WORD.findall(" ".join(formulas))):
        return False
    if 0 < len(formulas) == len(texts):
        raise TheoryCheckError(
            f"{place} could hold names or symbols: for names, label both the rows and the columns and leave "
            f"the corner empty, or else {_AS_SYMBOL}"
        )
    return True


def _has_names(first: GridRow, below: Sequence[GridRow]) -> bool:
    corner, *rest = first.cells
    if not below or all(map(_is_numeric, first.filled)):
        return False
    labels = [row.cells[0] for row in below]
    has_corner = not corner or heads_labels(corner) or (len(rest) > 1 and rest == labels)
    if has_corner or len(first.cells) < len(below[0].cells):
        return True
    # A word in the first column may name its row, but a formula there is an entry.
    others = [cell for row in below for cell in row.cells[1:]] + list(filter(_FORMULA.search, labels))
    is_wordy = 2 * len(list(filter(_PROSE.fullmatch, first.cells))) > len(first.cells)
    if is_wordy and all(_is_numeric(cell) or _WORD.fullmatch(cell) for cell in others):
        return True
    return _are_names(first.cells, others, str(first))


def _headings(array: LabelledArray) -> list[str]:
    return [heading(str(label)) for label in array.own_labels("column") or ()]


def _row_names(array: LabelledArray) -> list[str]:
    return list(map(str, array.own_labels("row") or ()))


def _noted(array: LabelledArray, notice: str) -> LabelledArray:
    return replace(array, notices=(*array.notices, notice))


def with_row_names(array: LabelledArray, *, expects_symbols: bool = False) -> LabelledArray:
    """The matrix without the first columns of a file or data frame, if they name or number its rows.

    If it `expects_symbols`, words beside whole numbers stay entries unless their heading says otherwise.
    """
    if not array.is_sheet:
        return array
    # The rows may have both numbers and names, in either order.
    return _without_labels(_without_labels(array, expects_symbols), expects_symbols)


def _without_labels(array: LabelledArray, expects_symbols: bool) -> LabelledArray:
    height, width = array.cells.shape
    if not height or width < 2:
        return array
    headings, row_names = _headings(array), _row_names(array)
    name, others = next(iter(headings), None), headings[1:]
    first, *rest = array.cells.columns()
    # An array of floats has saved whole numbers as 1.0, 2.0 and so on.
    labels = [str(cell).removesuffix(".0") for cell in first]
    is_headed = name is not None and name not in row_names and (not name or heads_labels(name))
    is_distinct, matches_headings = len(set(labels)) == height, set(labels) == set(others)
    are_names = not row_names
    if all(map(_WHOLE_NUMBER.fullmatch, labels)):
        counts = are_row_numbers(labels)
        if not (is_headed and is_distinct) or (name and not (height > 1 and (counts or width > height))):
            return array
        are_names &= (matches_headings and labels != others) or not (name or counts)
        if not are_names and (name or not counts):
            array = _noted(array, f"column {quoted(name)} was left out, since it only numbers the rows")
    elif row_names or not all(isinstance(cell, str) for cell in first):
        return array
    elif matches_headings or (is_headed and not (name and any(map(_is_numeric, labels)))):
        labels = list(first)
    elif expects_symbols and not array.cells.sparse().has_floats:
        return array
    elif is_distinct and _are_names(labels, chain.from_iterable(rest), "the first column"):
        array = _noted(array, f"the first column was read as names; to make it symbols, {_AS_SYMBOL}")
    else:
        return array
    if "" in labels:
        raise TheoryCheckError(
            f"row {labels.index('') + 1} has no name: name it, or delete it if it holds units"
        )
    return replace(
        array,
        cells=ColumnCells(rest, height),
        row_labels=list(map(heading, labels)) if are_names else array.row_labels,
        column_labels=None if array.column_labels is None else array.column_labels[1:],
    )


def vet_entries(array: LabelledArray, *, is_mixing: bool) -> LabelledArray:
    """The matrix with sparse cells. In a file or data frame, what may be no entry is refused or noticed."""
    cells = array.cells.sparse()
    array = replace(array, cells=cells)
    height, width = cells.shape
    if not (array.is_sheet and height and width):
        return array
    headings, row_names = _headings(array), _row_names(array)
    names = headings or [""] * width
    titles = [f"column {quoted(name) if name else number}" for number, name in enumerate(names, 1)]
    # A column that is named after a row is that variable's own.
    own = set(row_names)
    others = [j for j, name in enumerate(names) if name not in own]
    texts = {cell for row in cells.rows for cell in row.values() if isinstance(cell, str)}
    texts = {text for text in texts if not text or not (_NUMBER.fullmatch(text) or is_missing(text))}
    # Symbols are expected in a mixing matrix as this package prints it.
    is_printed = is_mixing and len(others) < width and not cells.has_floats
    wordy = [j for j in others if texts and _holds_words(cells.column(j), names)]
    for j in others:
        is_remark = _REMARK_HEADING.fullmatch(names[j]) or (heads_labels(names[j]) and not is_printed)
        if (is_remark and width > height) or (j in wordy and not is_printed):
            raise TheoryCheckError(
                f"{titles[j]}, which starts with {quoted(cells.column(j)[0], 30)}, is no part of the matrix: "
                "move it to the front if it names the rows, and delete it if it holds remarks or totals. "
                f"If it holds entries, rename it or {_AS_SYMBOL}"
            )
    if slips := {text for text in texts if not text or _NO_FORMULA.fullmatch(text) or texts <= {"O", "o"}}:
        row, j, slip = next(
            (row, j, cell)
            for row, entries in enumerate(cells.rows)
            for j, cell in entries.items()
            if isinstance(cell, str) and cell in slips
        )
        raise TheoryCheckError(
            f"{quoted(slip)} in row {quoted(row_names[row]) if row_names else row + 1}, {titles[j]} is "
            "no clear entry: write 0 for a zero, a decimal for a fraction that became a date, a sign for a "
            f"negative number and spaces around the minus of a formula, or {_AS_SYMBOL}; "
            "delete a row of units"
        )
    words = sorted(filter(_PHRASE.fullmatch, texts))
    if words and (not is_printed or width - 1 in wordy):
        array = _noted(
            array, f"text among the numbers was read as symbols: {listed(list(map(quoted, words)))}"
        )
    # A row or column too many leaves an adjacency matrix not square, but a mixing matrix has any shape.
    if is_mixing and not headings:
        array = _doubt_counting(array, "the first row", [cells.rows[0].get(j, 0) for j in range(width)])
    if is_mixing and (headings or width > height):
        for j in sorted({0, width - 1}.intersection(others)):
            array = _doubt_counting(array, titles[j], cells.column(j))
    return array


def _holds_words(column: Sequence[Any], headings: Sequence[str]) -> bool:
    """Whether a column has only remarks, or only the names of other columns."""
    filled = [str(cell) for cell in column if not is_missing(cell)]
    if not filled or not all(map(_PHRASE.fullmatch, filled)):
        return False
    return set(filled) <= set(headings) or any(map(_PROSE.fullmatch, filled))


def _doubt_counting(array: LabelledArray, title: str, entries: list[Any]) -> LabelledArray:
    """A row or column of rising whole numbers may only number the others."""
    line = list(map(str, entries))
    numbers = list(map(int, line)) if all(map(_WHOLE_NUMBER.fullmatch, line)) else []
    if len(numbers) < 2 or numbers != sorted(set(numbers)):
        return array
    cells, counts = array.cells.sparse(), are_row_numbers(line)
    shown = f"{title}, {listed(line, 4)},"
    (height, width), is_long = cells.shape, len(line) >= _LEAST_COUNT
    # Along the shorter side, it may be what keeps the matrix from being square.
    stands_out = len(line) < max(height, width) and cells.has_floats
    if counts and ((stands_out and is_long) or (len(line) < height and not numbers[0])):
        raise TheoryCheckError(
            f"{shown} could be a header or entries: delete it if it only counts, "
            "or else write its entries as decimals"
        )
    if (counts and is_long) or (stands_out and numbers[0]):
        return _noted(array, f"{shown} was read as entries; delete it if it only numbers the others")
    return array
