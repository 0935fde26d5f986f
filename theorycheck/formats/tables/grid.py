"""From a text, xlsx or npy file to rows of cells, and from those to a header and a body.

Titles, separators and empty rows are worked out. Any other layout is refused with its line.
"""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from theorycheck.core import limits
from theorycheck.core.arguments import FilePath
from theorycheck.core.errors import TheoryCheckError, listed, printable, quoted, unknown_name
from theorycheck.core.files import decode, read_sheet
from theorycheck.formats.tables.numerals import decimal_marks, heading, is_number, is_value
from theorycheck.models.language.places import placed

if TYPE_CHECKING:
    from numpy.typing import NDArray

TABLE_BYTES = 200_000_000
TABLE_ROWS = 2_000_000
TABLE_CELLS = 20_000_000
# The rows that settle the delimiter and the width; titles are sought among the first third of them.
SAMPLE_ROWS = 60
TITLE_ROWS = 20
# In this many rows, a column does not count up or keep rising by chance.
TELLING_ROWS = 10

_WHITESPACE = " "
_DELIMITERS = ("\t", ";", "|", ",", _WHITESPACE)
_DIRECTIVE = re.compile(r"""["#\s]*(sep|decimal) ?= ?(.)[\s",;]*""")
# "#N/A" and "#DIV/0!" are cells of a spreadsheet, whose rows must not vanish.
_COMMENT = re.compile(r"```|\s*#(?!N/A|[A-Z/0]+[!?]|#+\s*[,;\t]\s*-?\d)")
_RULE = re.compile(r":?[-=+]{3}[-=+:]*")
# The brackets with which Python, R and MATLAB print a matrix, and this package a wide one.
_PRINT_OUT = re.compile(r"\s*(?:[\w.]+\()?\[(?:\s*[\[,\d.-]|.*\] = )")
# A cell between spaces: text in quotes, or a word, or a sum such as `c*p + q`.
_TERM = r"(?:(?=\S++ [-+] )(?=(?:\S++ [-+] )??\S*?[^\W\d])\S++ [-+] )"
_WORD = re.compile(rf'"((?:[^"]|"")*)"(?![^ \t])|({_TERM}*[^ \t]+)')
_GAP = re.compile(r"[ \t]{2,}")
# A name such as x, T2 or heart_rate, of which no title is made.
_CODE = re.compile(r"\w{0,2}|(?=.*[\d_.])[^\W\d][\w.]*")
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|mean:?|average:?", re.IGNORECASE)
_PHRASE = re.compile(r'[^\s"]+(?: [^\s"]+)+')
_FORMULA = re.compile(rb"<(?:\w+:)?f[ />]")
_STALE = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
NPY, XLSX = b"\x93NUMPY", b"PK\x03\x04"
_OTHER_FILES = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file: save it as xlsx or CSV",
    b"\x1f\x8b": "compressed with gzip: unpack it first",
    b"PAR1": "a Parquet file: save it as CSV",
    b"%PDF": "a PDF, not a table",
}


def naming(path: object) -> placed:
    """Put the file's name before any complaint about its content."""
    return placed("standard input" if path == "-" else printable(str(path)))


class GridRow(NamedTuple):
    """The cells of one line, and its number in the file."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))

    def __str__(self) -> str:
        return f"line {self.line} ({quoted(' '.join(self.filled), 40)})"


@dataclass
class Grid:
    """The rows of a file that are not empty, and what the file says about how to read them.

    `lines` are the lines of a text, and `comments` the numbers of those that start with #.
    """

    rows: list[GridRow]
    notices: list[str] = field(default_factory=list)
    lines: Sequence[str] = ()
    comments: Sequence[int] = ()
    delimiter: str = ","
    decimal: str | None = None

    def decimal_mark(self, cells: Iterable[tuple[str, str]]) -> str:
        """The one decimal mark of these (place, cell) pairs, refusing to guess what 1,234 means."""
        proof = {self.decimal: "the line 'decimal='"} if self.decimal else {}
        doubt = None
        for place, cell in cells:
            marks = decimal_marks(cell)
            if len(marks) == 1:
                proof.setdefault(marks, f"{quoted(cell)} ({place})")
            # Semicolons come from places where a point may separate thousands.
            elif marks and ("," in cell or ("." in cell and self.delimiter == ";")):
                doubt = doubt or f"{quoted(cell)} ({place})"
        if len(proof) == 2:
            raise TheoryCheckError(
                f"{proof['.']} has a decimal point and {proof[',']} a decimal comma: "
                "use one of them throughout"
            )
        if doubt and not proof:
            raise TheoryCheckError(
                f"{doubt} is ambiguous: the mark may separate thousands or decimals. "
                "State the decimal mark in a first line, 'decimal=,' or 'decimal=.'"
            )
        return next(iter(proof), ".")


def read_grid(path: FilePath) -> "Grid | NDArray[Any]":
    """The rows of a file, told by its content and not its name. An npy file gives its array."""
    data, sheet = read_sheet(path, TABLE_BYTES)
    with naming(path):
        for signature, description in _OTHER_FILES.items():
            if data.startswith(signature):
                raise TheoryCheckError(f"the file is {description}")
        if data.startswith(NPY):
            return _read_array(data)
        if data.startswith(XLSX):
            return read_workbook(data, sheet)
    text = decode(data, str(path))
    with naming(path):
        return split_text(text)


def _usual_width(rows: Sequence[GridRow]) -> int:
    """The commonest number of cells, going by the rows that hold numbers, since titles seldom do."""
    sample = rows[:SAMPLE_ROWS]
    numeric = [row for row in sample if 2 * sum(map(is_number, row.cells)) >= len(row.cells)]
    return Counter(len(row.cells) for row in reversed(numeric or sample)).most_common(1)[0][0]


def split_text(text: str) -> Grid:
    """The rows of delimited text."""
    limits.enforce(text.count("\n"), TABLE_ROWS, "lines in a table")
    written = text.rstrip("\x1a").replace("\ufeff", "").replace("\u200b", "").split("\n")
    lines = ["" if _COMMENT.match(line) else line for line in written]
    stated = {}
    for index, line in enumerate(written[:TITLE_ROWS]):
        if match := _DIRECTIVE.fullmatch(line):
            stated[match[1]] = match[2]
            lines[index] = written[index] = ""
        elif _PRINT_OUT.match(line):
            raise TheoryCheckError(
                f"line {index + 1} ({quoted(line.strip(), 40)}) is a program's print-out: save the table as "
                "CSV, with numpy.savetxt, write.csv or writematrix"
            )
    if stated.get("decimal", ".") not in ".," or stated.get("sep") == '"':
        raise TheoryCheckError(
            "the first lines may state 'decimal=,' or 'decimal=.', and a 'sep=' but no quote"
        )
    delimiter = stated.get("sep") or _find_delimiter(list(islice(filter(str.strip, lines), SAMPLE_ROWS)))
    if delimiter != _WHITESPACE:
        limits.enforce(text.count(delimiter), TABLE_CELLS, "cells in a table")
    comments = [number for number, line in enumerate(written, 1) if line != lines[number - 1]]
    return Grid(_collect(_split(lines, delimiter)), [], written, comments, delimiter, stated.get("decimal"))


def _spaced_cells(line: str) -> list[str]:
    """A single space parts two cells, except in a line of names that wider gaps set apart."""
    words = [bare or inner.replace('""', '"') for inner, bare in _WORD.findall(line)]
    if (
        '"' in line
        or "  " not in line
        or any(is_value(first) and is_value(second) for first, second in pairwise(words))
    ):
        return words
    aligned = _GAP.split(line.strip())
    return aligned if len(aligned) > 1 else words


def _split(lines: Sequence[str], delimiter: str) -> Iterator[GridRow]:
    if delimiter == _WHITESPACE:
        yield from (GridRow(number, _spaced_cells(line)) for number, line in enumerate(lines, 1))
        return
    # Spaces after a closing quote are harmless; the strict reader is for quotes that never close.
    padding = re.compile(f'(?<=[^"{re.escape(delimiter)} ]") +(?={re.escape(delimiter)}|$)')
    tidy = ((padding.sub("", line) if '" ' in line else line) + "\n" for line in lines)
    reader = csv.reader(tidy, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield GridRow(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise TheoryCheckError(
            f"line {number}: a quote is not closed, or a cell is too long ({error})"
        ) from None


def _collect(rows: Iterable[GridRow]) -> list[GridRow]:
    kept = []
    count = 0
    for line, cells in rows:
        count += len(cells)
        limits.enforce(count, TABLE_CELLS, "cells in a table")
        cells = [cell.strip() for cell in cells]
        # An empty row goes as the rule under a Markdown header does.
        if not all(map(_RULE.fullmatch, filter(None, cells))):
            kept.append(GridRow(line, cells))
    return kept


def _find_delimiter(lines: Sequence[str]) -> str:
    """The first delimiter that splits most lines alike, unless only a later one leaves pure numbers."""
    splitting = []
    for delimiter in _DELIMITERS:
        rows = []
        for line in lines:
            with suppress(TheoryCheckError):
                rows += _collect(_split([line], delimiter))
        if not rows or (width := _usual_width(rows)) == 1:
            continue
        alike = [row.cells for row in rows if len(row.cells) == width]
        numeric = sum(all(map(is_value, cells)) for cells in alike)
        if 2 * numeric > len(alike):
            return delimiter
        if 3 * sum(len(row.cells) > 1 for row in rows) > len(lines):
            splitting.append(delimiter)
    return splitting[0] if splitting else ","


def _read_array(data: bytes) -> "NDArray[Any]":
    import numpy as np

    try:
        array: NDArray[Any] = np.load(io.BytesIO(data), allow_pickle=False)
    except Exception as error:  # A damaged header fails in NumPy's parser in many ways.
        raise TheoryCheckError(
            "the npy file is cut short or damaged, or holds Python objects, which are never loaded: "
            + quoted(error, 200)
        ) from None
    dtype = array.dtype
    kinds = [dtype[name] for name in dtype.names] if dtype.names else [dtype]
    if any(kind.kind not in "biuf" for kind in kinds):
        raise TheoryCheckError(f"the npy file holds {quoted(dtype)}, not real numbers")
    if array.ndim != (1 if dtype.names else 2) or not array.size:
        raise TheoryCheckError(f"the npy file has shape {array.shape}: it needs rows and columns")
    limits.enforce(array.size * len(kinds), TABLE_CELLS, "cells in a table")
    return array


def read_workbook(data: bytes, sheet: str | None) -> Grid:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            limits.enforce(sum(item.file_size for item in archive.infolist()), TABLE_BYTES, "unpacked bytes")
            has_formulas = any(_FORMULA.search(archive.read(n)) for n in archive.namelist() if "sheet" in n)
            is_stale = _STALE.search(archive.read("xl/workbook.xml")) is not None
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They concern styles, which are not read.
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = {page.title: _collect(_sheet_rows(page)) for page in book.worksheets}
            for page in openpyxl.load_workbook(io.BytesIO(data), read_only=True) if has_formulas else ():
                if sheet in (None, page.title):
                    _require_saved_values(page, book[page.title], is_stale)
    except TheoryCheckError:
        raise
    except Exception as error:  # openpyxl lets the errors of zipfile and of its XML parser through.
        raise TheoryCheckError(
            f"the file is a damaged workbook, or an archive but no xlsx workbook ({quoted(error, 200)}): "
            "save it as xlsx, CSV or npy"
        ) from None
    if sheet is not None:
        if sheet not in sheets:
            raise unknown_name(sheet, sheets, "sheet")
        return Grid(sheets[sheet])
    filled = [name for name in sheets if sheets[name]]
    # A sheet of notes has no two rows with numbers.
    tables = [
        name
        for name in filled
        if sum(any(map(is_number, row.cells)) for row in sheets[name][:SAMPLE_ROWS]) > 1
    ] or filled
    if len(tables) > 1:
        raise TheoryCheckError(
            f"the workbook has several tables ({printable(listed(tables))}): "
            f"name a sheet after the file, as in {quoted(f'book.xlsx#{tables[0]}')}"
        )
    notices = [f"read the sheet {quoted(tables[0])}, the only one with a table"] if len(filled) > 1 else []
    return Grid(sheets[tables[0]] if tables else [], notices)


def _require_saved_values(formulas: Any, values: Any, is_stale: bool) -> None:
    """A program that writes formulas leaves their values empty, or at 0 in a workbook that `is_stale`."""
    formulas.reset_dimensions()
    for cells, saved_cells in zip(formulas.iter_rows(), values.iter_rows(), strict=True):
        for cell, saved in zip(cells, saved_cells, strict=True):
            # A formula whose value is the empty text is saved with the type "str".
            is_unsaved = saved.data_type != "str" if saved.value is None else is_stale and saved.value == 0
            if cell.data_type == "f" and is_unsaved:
                raise TheoryCheckError(
                    f"cell {cell.coordinate} of the sheet {quoted(formulas.title)} has a formula with no "
                    "saved value: open the workbook in a spreadsheet program, recalculate it and save it"
                )


def _sheet_rows(page: Any) -> Iterator[GridRow]:
    page.reset_dimensions()  # Some writers state a wrong size, which would cut the table short.
    rows = []
    width = 0
    for number, values in enumerate(page.iter_rows(values_only=True), 1):
        limits.enforce(number, TABLE_ROWS, "rows in a sheet")
        cells = [_cell_text(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(GridRow(number, cells))
            width = max(width, len(cells))
            limits.enforce(width * len(rows), TABLE_CELLS, "cells in a table")
    return (GridRow(number, cells + [""] * (width - len(cells))) for number, cells in rows)


def _cell_text(value: object) -> str:
    text = "" if value is None else str(value)
    # A stored number is certain, so it is spelled in a way that cannot be taken for thousands.
    return f"{text}0" if isinstance(value, float) and re.fullmatch(r"-?[1-9]\d*\.\d{3}", text) else text


def are_row_numbers(cells: Sequence[str]) -> bool:
    """Whether the cells count up by one from 0 or 1."""
    return any(all(cell == str(count) for count, cell in enumerate(cells, first)) for first in (0, 1))


def are_row_labels(cells: Sequence[str]) -> bool:
    """Whether the cells are text, or whole numbers that all differ, as an index does."""
    if all(map(str.isdecimal, cells)):
        return len(set(cells)) == len(cells)
    return not any(map(is_number, cells[:SAMPLE_ROWS]))


def header_and_body(
    grid: Grid, has_names: Callable[[GridRow, Sequence[GridRow]], bool]
) -> tuple[list[str] | None, list[GridRow]]:
    """The headings, if any, and the rows below them, all of one width. What is left out gets a notice.

    `has_names` judges the first row below the titles, given some of those that follow.
    """
    if not grid.rows:
        raise TheoryCheckError("the table is empty")
    width = _usual_width(grid.rows)
    start = _count_titles(grid, width)
    titles, (first, *body) = grid.rows[:start], grid.rows[start:]
    header: GridRow | None = first
    below = body[:SAMPLE_ROWS]
    if not (_numbers_the_columns(first, below, width) or has_names(first, below)):
        body.insert(0, first)
        header = _header_in_comment(grid, first.line - 1, width)
        if titles and len(titles[-1].filled) > 1 and not any(map(is_number, titles[-1].cells)):
            raise _too_few_names(titles[-1], width)
    elif not body:
        raise TheoryCheckError("the table has names but no rows of numbers")
    elif any(map(is_number, first.cells)) or _is_sentence(first, grid):
        grid.notices.append(f"{first} was read as the names of the columns; a title starts with #")
    grid.notices += [f"{title} was left out as a title" for title in titles]
    if comments := [str(line) for line in grid.comments if body[0].line < line < body[-1].line]:
        grid.notices.append(f"line {listed(comments)} was left out as a comment")
    return _squared(header, body, width, grid.delimiter)


def _count_titles(grid: Grid, width: int) -> int:
    """A title does not fit the columns, or else it stands apart from the names below it."""

    def fits(row: GridRow) -> bool:
        filled = row.filled
        if 2 * sum(map(is_number, filled)) > len(filled):
            return True
        if len(filled) == 1:
            return width == 1 or (width == 2 and row.cells[-1] != "")
        is_prose = any(word.count("(") != word.count(")") or word[-1] in ":," for word in filled)
        is_wide = len(row.cells) >= width - 1 and not any(row.cells[width:])
        return is_wide and not (is_prose and grid.delimiter == _WHITESPACE)

    fitting = list(filter(fits, grid.rows[:TITLE_ROWS])) or grid.rows[:1]
    for row, below in pairwise(fitting):
        # A header may be one name short of its rows, but a sentence is a title at any other length.
        least = len(below.filled) if _is_sentence(row, grid) else max(len(below.filled) - 1, 2)
        stands_apart = below.line > row.line + 1 or len(row.filled) < least
        if not stands_apart or any(map(is_value, below.filled)) or sum(map(is_number, row.cells)) > 1:
            return grid.rows.index(row)
    return grid.rows.index(fitting[-1])


def _numbers_the_columns(row: GridRow, below: Sequence[GridRow], width: int) -> bool:
    """Whether whole numbers are a header: the 0, 1, 2 that pandas writes, or years above decimals."""
    names = row.filled
    if not below or not all(map(str.isdecimal, names)):
        return False
    if not row.cells[0] or len(row.cells) < width:
        labels = [other.cells[0] for other in below]
        return any(labels) and (are_row_numbers(names) or set(labels) <= set(names))
    if len(names) < 2 or any(cell.lstrip("-").isdecimal() for other in below for cell in other.cells):
        return False
    is_from_pandas = len(below) > 1 and names[0] == "0" and are_row_numbers(names)
    return is_from_pandas or (len(below) >= TELLING_ROWS and are_row_labels(names))


def _is_sentence(row: GridRow, grid: Grid) -> bool:
    """Whether a row is words between single spaces, as a title is, but also the header of spaced text."""
    if grid.delimiter != _WHITESPACE or all(map(_CODE.fullmatch, row.cells)):
        return False
    return _PHRASE.fullmatch(grid.lines[row.line - 1].strip()) is not None


def _header_in_comment(grid: Grid, line: int, width: int) -> GridRow | None:
    """NumPy's savetxt writes the names as a comment just above the numbers."""
    if line in grid.comments:
        text = grid.lines[line - 1].lstrip("# ").replace('"', "")
        for _, cells in _collect(_split([text], grid.delimiter)):
            if len(cells) == width > 1 and not any(map(is_number, cells)):
                grid.notices.append(f"the comment on line {line} was read as the names of the columns")
                return GridRow(line, cells)
    return None


def _too_few_names(header: GridRow, width: int) -> TheoryCheckError:
    return TheoryCheckError(
        f"{header} has {len(header.filled)} names but the rows have {width} cells: name every column, quote "
        "names with spaces and check for decimal commas, or start the line with # if it is a title"
    )


def _squared(
    header: GridRow | None, body: list[GridRow], width: int, delimiter: str
) -> tuple[list[str] | None, list[GridRow]]:
    """The headings and rows at one width, without the columns that are empty from top to bottom."""
    names = header.cells if header else []
    used = {j for j in range(width) if any(row.cells[j] for row in body if j < len(row.cells))}
    needed = max(used, default=0) + 1
    for row in body:
        if len(row.cells) != width:
            if len(row.cells) < needed or any(row.cells[width:]):
                raise TheoryCheckError(
                    f"line {row.line} has {len(row.cells)} cells where other rows have {width}; "
                    "if it is a note, start it with #"
                )
            row.cells[:] = (row.cells + [""] * width)[:width]
        if row.cells == names and not all(map(is_number, row.filled)):
            raise TheoryCheckError(f"line {row.line} repeats the names of the columns: delete it")
    if len(body) > 2 and any(map(_SUMMARY.fullmatch, set(body[-1].cells).difference(body[-2].cells, names))):
        raise TheoryCheckError(f"{body[-1]} is a summary, not data: delete it")
    if header and len(names) < needed:
        # R and printed data frames give no name to their first column, the index.
        if not are_row_labels([row.cells[0] for row in body]) or (width == 2 and delimiter == ","):
            raise _too_few_names(header, width)
        names = ["", *names]
    names = names + [""] * width
    kept = [j for j in range(width) if names[j] or j in used]
    if len(kept) < width:
        body = [GridRow(line, [cells[j] for j in kept]) for line, cells in body]
    return [heading(names[j]) for j in kept] if header else None, body
