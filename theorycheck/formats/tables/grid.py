"""From a text, xlsx or npy file to rows of cells, before any cell has a meaning."""

import csv
import io
import math
import os
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError, listed, printable, quoted, unknown_name
from theorycheck.core.files import decode, read_sheet
from theorycheck.formats.tables.numerals import is_missing, is_number

TABLE_BYTES = 200_000_000
TABLE_ROWS = 2_000_000
TABLE_CELLS = 20_000_000
# The rows that settle the delimiter and the width; titles are sought among the first third of them.
SAMPLE_ROWS = 60
TITLE_ROWS = 20

_WHITESPACE = " "
_DELIMITERS = ("\t", ";", "|", ",", _WHITESPACE)
_DIRECTIVE = re.compile(r"""["#\s]*(sep|decimal) ?= ?(.)[\s",;]*""")
_WORD = re.compile(r'"((?:[^"]|"")*)"(?![^ \t])|([^ \t]+)')
_GAP = re.compile(r"[ \t]{2,}")
_PHRASE = re.compile(r'[^\s"]+(?: [^\s"]+)+')
_NESTED_LIST = re.compile(r"\s*(?:[\w.]+\()?\s*(\[\s*\[.*\])\s*(?:(?:,\s*dtype=\w+)?\)\s*)?", re.DOTALL)
_MATLAB_MATRIX = re.compile(r"\s*\[([^\[\]]*;[^\[\]]*)\];?\s*")
_R_HEADER = re.compile(r"^[ \t]*(?:\[,\d+\][ \t]*)+$", re.MULTILINE)
_R_ROW = re.compile(r"^[ \t]*\[(\d+),\]", re.MULTILINE)
_FORMULA = re.compile(rb"<(?:\w+:)?f[ />]")
_STALE = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_OTHER_FILES = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file: save it as xlsx or CSV",
    b"\x1f\x8b": "compressed with gzip: unpack it first",
    b"PAR1": "a Parquet file: save it as CSV",
    b"%PDF": "a PDF, not a table",
}


class Row(NamedTuple):
    """The cells of one line, and its number in the file."""

    line: int
    cells: list[str]


@dataclass
class Grid:
    """The rows of a file that are not empty, and what the file says about how to read them.

    `phrases` numbers the lines that have single spaces between their cells, as a title has between its words.
    """

    rows: list[Row]
    comments: list[Row] = field(default_factory=list)
    delimiter: str | None = None
    decimal: str | None = None
    notices: list[str] = field(default_factory=list)
    phrases: frozenset[int] = frozenset()


def read_grid(path: str | os.PathLike[str]) -> Grid | NDArray[Any]:
    """The rows of a file, told by its content and not its name. An npy file gives its array."""
    data, sheet = read_sheet(path, TABLE_BYTES)
    return grid_of(data, str(path), sheet)


def grid_of(data: bytes, source: str, sheet: str | None = None) -> Grid | NDArray[Any]:
    if data.startswith(b"\x93NUMPY"):
        return _read_array(data)
    if data.startswith(b"PK\x03\x04"):
        return _read_workbook(data, sheet)
    for signature, description in _OTHER_FILES.items():
        if data.startswith(signature):
            raise TheoryCheckError(f"the file is {description}")
    return split_text(decode(data, source))


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Put the file's name before any complaint about its content."""
    try:
        yield
    except TheoryCheckError as error:
        if quoted(path, 300) in str(error):
            raise
        source = "standard input" if path == "-" else printable(str(path)[:300])
        raise type(error)(f"{source}: {error}") from None


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells, going by the rows that hold numbers, since titles seldom do."""
    sample = rows[:SAMPLE_ROWS]
    numeric = [row for row in sample if 2 * sum(map(is_number, row.cells)) >= len(row.cells)]
    return Counter(len(row.cells) for row in reversed(numeric or sample)).most_common(1)[0][0]


def split_text(text: str) -> Grid:
    """The rows of delimited text."""
    limits.enforce(text.count("\n"), TABLE_ROWS, "lines in a table")
    lines = _without_brackets(text.rstrip("\x1a").replace("\ufeff", "").replace("\u200b", "")).split("\n")
    stated: dict[str, str] = {}
    for index, line in enumerate(lines[:3]):
        if match := _DIRECTIVE.fullmatch(line):
            stated[match[1]] = match[2]
            lines[index] = ""
    if stated.get("decimal", ".") not in ".," or stated.get("sep") == '"':
        raise TheoryCheckError(
            "the first lines may state 'decimal=,' or 'decimal=.', and a 'sep=' but no quote"
        )
    comments = {index: line for index, line in enumerate(lines) if _is_comment(line)}
    for index in comments:
        lines[index] = ""
    delimiter = stated.get("sep") or _find_delimiter(list(islice(filter(str.strip, lines), SAMPLE_ROWS)))
    limits.enforce(text.count(delimiter) if delimiter != _WHITESPACE else 0, TABLE_CELLS, "cells in a table")
    remarks = [
        Row(index + 1, row.cells)
        for index, line in islice(comments.items(), SAMPLE_ROWS)
        for row in _split([line.lstrip()[1:].replace('"', "")], delimiter)
    ]
    rows = _collect(_split(lines, delimiter))
    top = rows[:TITLE_ROWS] if delimiter == _WHITESPACE else []
    phrases = frozenset(row.line for row in top if _PHRASE.fullmatch(lines[row.line - 1].strip()))
    return Grid(rows, remarks, delimiter, stated.get("decimal"), phrases=phrases)


def _is_comment(line: str) -> bool:
    if line.startswith("```"):
        return True
    # "#N/A" and "#DIV/0!" are cells of a spreadsheet, whose rows must not vanish.
    return line.lstrip().startswith("#") and not re.match(r"\s*#(N/A|[A-Z/0]+[!?]|#+\s*[,;\t]\s*-?\d)", line)


def _without_brackets(text: str) -> str:
    """A matrix as Python, MATLAB or R prints it, as one row on each line."""
    if match := _MATLAB_MATRIX.fullmatch(text):
        return "\n".join(" ".join(row.split()) for row in re.split(r"[;\n]", match[1]) if row.strip())
    if match := _NESTED_LIST.fullmatch(text):
        if "..." in text:
            raise TheoryCheckError("the array was printed with '...' for some of its cells: save it whole")
        return "\n".join(" ".join(row.split()) for row in re.findall(r"\[([^\[\]]*)\]", match[1]))
    if "[," not in text and "[1,]" not in text:
        return text
    if len(_R_HEADER.findall(text)) > 1 or _R_ROW.findall(text).count("1") > 1:
        raise TheoryCheckError("R printed the matrix in several blocks: save it with write.csv")
    # R leaves the corner blank, so its header is one name short, as that of write.table is.
    text = _R_HEADER.sub(lambda header: re.sub(r"\[,(\d+)\]", r"X\1", header[0]), text)
    return _R_ROW.sub(r"\1 ", text)


def _split(lines: Sequence[str], delimiter: str) -> Iterator[Row]:
    if delimiter == _WHITESPACE:
        width = _aligned_width(lines)
        for number, line in enumerate(lines, 1):
            cells = [bare or inner.replace('""', '"') for inner, bare in _WORD.findall(line)]
            if 0 < width < len(cells) and len(spaced := _GAP.split(line.strip())) in (
                width,
                max(width - 1, 2),
            ):
                cells = [cell.strip('"') for cell in spaced]
            yield Row(number, cells)
        return
    # Spaces after a closing quote are harmless; the strict reader is for quotes that never close.
    padding = re.compile(f'(?<=[^"{re.escape(delimiter)} ]") +(?={re.escape(delimiter)}|$)')
    tidy = ((padding.sub("", line) if '" ' in line else line) + "\n" for line in lines)
    reader = csv.reader(tidy, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield Row(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise TheoryCheckError(
            f"line {number}: a quote is not closed, or a cell is too long ({error})"
        ) from None


def _aligned_width(lines: Sequence[str]) -> int:
    """The number of columns if wide gaps set them apart, so that a cell may hold one space; otherwise 0."""
    sample = list(islice(filter(str.strip, lines), SAMPLE_ROWS))
    rows = [_GAP.split(line.strip()) for line in sample[len(sample) // 2 :]]
    if len(sample) < 2 or len(set(map(len, rows))) > 1:
        return 0
    if any('"' in cell and not re.fullmatch('"[^"]*"', cell) for row in rows for cell in row):
        return 0
    crowded = any(re.search(r"[\w.] -?[\d.]|\d [\w.]", cell) for row in rows for cell in row[1:])
    crowded |= any(" " in row[0] and is_number(row[0].split()[0]) and "*" not in row[0] for row in rows)
    return 0 if crowded or len(rows[0]) == 1 else len(rows[0])


def _collect(rows: Iterable[Row]) -> list[Row]:
    kept = []
    count = 0
    for line, cells in rows:
        count += len(cells)
        limits.enforce(count, TABLE_CELLS, "cells in a table")
        cells = [cell.strip() for cell in cells]
        if any(cells) and not (cells[-1][-3:] in ("", "---", "--:", "===") and _is_rule(cells)):
            kept.append(Row(line, cells))
    return kept


def _is_rule(cells: Sequence[str]) -> bool:
    return all(re.fullmatch(r"(:?[-=+]{3,}:?)?", cell) for cell in cells)


def _find_delimiter(lines: Sequence[str]) -> str:
    """The first delimiter that splits most lines alike, unless only a later one leaves pure numbers."""
    splitting = []
    for delimiter in _DELIMITERS:
        rows = []
        for line in lines:
            try:
                rows += _collect(_split([line], delimiter))
            except TheoryCheckError:
                continue
        if not rows or (width := usual_width(rows)) == 1:
            continue
        alike = [row.cells for row in rows if len(row.cells) == width]
        numeric = sum(all(is_number(cell) or is_missing(cell) for cell in cells) for cells in alike)
        if 2 * numeric > len(alike):
            return delimiter
        splitting.append((3 * sum(len(row.cells) > 1 for row in rows) > len(lines), delimiter))
    return next((delimiter for often, delimiter in splitting if often), ",")


def _read_array(data: bytes) -> NDArray[Any]:
    stream = io.BytesIO(data)
    try:
        version = np.lib.format.read_magic(stream)
        first = version == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        if dtype.hasobject:
            raise ValueError("it holds Python objects, which are never loaded; save an array of numbers")
        # The header is checked first because loading allocates whatever size it claims.
        if math.prod(shape) * max(dtype.itemsize, 1) > len(data):
            raise ValueError("it is cut short")
        array: NDArray[Any] = np.load(io.BytesIO(data), allow_pickle=False)
    except Exception as error:  # A damaged header fails in NumPy's parser in many ways.
        raise TheoryCheckError(f"cannot read the npy file: {printable(str(error)[:200])}") from None
    kinds = [dtype[name] for name in dtype.names] if dtype.names else [dtype]
    if any(kind.kind not in "biuf" for kind in kinds):
        raise TheoryCheckError(f"the npy file holds {quoted(dtype)}, not real numbers")
    if array.ndim != (1 if dtype.names else 2) or not array.size:
        raise TheoryCheckError(f"the npy file has shape {array.shape}: it needs rows and columns")
    limits.enforce(array.size * len(kinds), TABLE_CELLS, "cells in a table")
    return array


def _read_workbook(data: bytes, sheet: str | None) -> Grid:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                raise TheoryCheckError(
                    "the file is an archive but no xlsx workbook: save it as xlsx, CSV or npy"
                )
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
        raise TheoryCheckError(f"the workbook is damaged: {printable(str(error)[:200])}") from None
    if sheet is not None:
        if sheet not in sheets:
            raise unknown_name(sheet, sheets, "sheet")
        return Grid(sheets[sheet])
    filled = [name for name, rows in sheets.items() if rows]
    tables = [name for name in filled if _holds_numbers(sheets[name])] or filled
    if len(tables) > 1:
        raise TheoryCheckError(
            f"the workbook has several tables ({printable(listed(tables))}): "
            f"name a sheet after the file, as in {quoted(f'book.xlsx#{tables[0]}')}"
        )
    notices = [f"read the sheet {quoted(tables[0])}, the only one with a table"] if len(filled) > 1 else []
    return Grid(sheets[tables[0]] if tables else [], notices=notices)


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


def _holds_numbers(rows: Sequence[Row]) -> bool:
    return sum(any(map(is_number, row.cells)) for row in rows[:SAMPLE_ROWS]) > 1


def _sheet_rows(page: Any) -> Iterator[Row]:
    page.reset_dimensions()  # Some writers state a wrong size, which would cut the table short.
    rows = []
    width = 0
    for number, values in enumerate(page.iter_rows(values_only=True), 1):
        limits.enforce(number, TABLE_ROWS, "rows in a sheet")
        cells = [_cell_text(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(Row(number, cells))
            width = max(width, len(cells))
            limits.enforce(width * len(rows), TABLE_CELLS, "cells in a table")
    return (Row(number, cells + [""] * (width - len(cells))) for number, cells in rows)


def _cell_text(value: object) -> str:
    text = "" if value is None else str(value)
    # A stored number is certain, so it is spelled in a way that cannot be taken for thousands.
    return f"{text}0" if isinstance(value, float) and re.fullmatch(r"-?[1-9]\d*\.\d{3}", text) else text
