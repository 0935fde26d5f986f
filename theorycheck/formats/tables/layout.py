"""Which rows of a grid are its title, its header, its body and its footnotes."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.formats.tables.grid import SAMPLE_ROWS, TITLE_ROWS, Grid, Row, usual_width
from theorycheck.formats.tables.numerals import is_missing, is_number

# In this many rows, a column does not count up or keep rising by chance.
TELLING_ROWS = 10

# A name such as x, T2 or heart_rate, of which no title is made.
_CODE = re.compile(r"\w{1,2}|(?=.*[\d_.])[^\W\d][\w.]*")
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|mean:?|average:?", re.IGNORECASE)


def header_and_body(grid: Grid, is_entry: Callable[[str], bool]) -> tuple[Row | None, list[Row]]:
    """The header, if any, and the rows below it, all of one width. What is left out gets a notice."""
    rows = grid.rows
    if not rows:
        raise TheoryCheckError("the table is empty")
    width = usual_width(rows)
    start = _first_data_row(rows, width, is_entry)
    header = _choose_header(rows[:start], width, grid)
    if header is not None:
        start = rows.index(header) + 1
        if all(map(is_number, header.cells)):
            grid.notices.append(
                f"the whole numbers on line {header.line} were read as the names of the columns"
            )
        if start < len(rows) and _is_units(rows[start]):
            grid.notices.append(f"line {rows[start].line} was read as units and left out")
            start += 1
    elif (
        any(map(is_entry, rows[max(start - 1, 0)].cells[1:])) and len(rows[max(start - 1, 0)].cells) == width
    ):
        start = max(start - 1, 0)
    titles = [row for row in rows[:start] if header is None or row.line < header.line]
    body = rows[start:]
    notes = []
    while len(body) > 1 and width > 1 and _is_note(body[-1], width, is_entry):
        notes.append(body.pop())
    remarks = [comment for comment in grid.comments if body and body[0].line < comment.line < body[-1].line]
    for role, left_out in (("title", titles), ("comment", remarks), ("footnote", notes[::-1])):
        if left_out:
            more = f" with {len(left_out) - 1} more" if len(left_out) > 1 else ""
            grid.notices.append(
                f"line {left_out[0].line} ({_shown(left_out[0])}) was left out as a {role}{more}"
            )
    if not body:
        raise TheoryCheckError("the table has names but no rows of numbers")
    header = _header_in_comment(grid, body[0], width) if header is None else header
    return _squared(header, body, width, grid)


def doubt_header(header: Row | None, grid: Grid) -> None:
    """Give notice of a header that could be a title with as many words as there are columns."""
    if header is None or header.line not in grid.phrases:
        return
    if not all(_CODE.fullmatch(cell) or not cell for cell in header.cells):
        grid.notices.append(
            f"line {header.line} ({_shown(header)}) was read as the names of the columns; "
            "if it is a title, start it with #"
        )


def are_row_numbers(cells: Sequence[str]) -> bool:
    """Whether the cells count up by one from 0 or 1."""
    return any(all(cell == str(count) for count, cell in enumerate(cells, first)) for first in (0, 1))


def are_row_labels(cells: Sequence[str]) -> bool:
    """Whether the cells are text, or whole numbers that all differ, as an index does."""
    if all(cell.isascii() and cell.isdigit() for cell in cells):
        return len(set(cells)) == len(cells)
    return not any(map(is_number, cells[:SAMPLE_ROWS]))


def _shown(row: Row) -> str:
    return quoted(" ".join(filter(None, row.cells)), 40)


def _first_data_row(rows: Sequence[Row], width: int, is_entry: Callable[[str], bool]) -> int:
    sample = [row.cells for row in rows[:SAMPLE_ROWS] if len(row.cells) == width]
    sample = [cells for cells in sample if any(map(is_entry, cells))]
    numeric = [
        column
        for column in range(width)
        if 2 * sum(is_entry(cells[column]) for cells in sample) > len(sample)
    ]

    def measurements(row: Row) -> list[str]:
        return [row.cells[column] for column in numeric if column < len(row.cells)]

    # A title may hold a number, such as a year, so look for names above the first complete row.
    first = 0
    for index, row in enumerate(rows[:TITLE_ROWS]):
        cells = measurements(row)
        if len(cells) == len(numeric) and all(map(is_entry, cells)):
            break
        if len(row.cells) == width > 1 and not any(is_entry(cell) or is_missing(cell) for cell in row.cells):
            first = index
            break
    for index, row in enumerate(rows[first:], first):
        cells = measurements(row)
        if any(map(is_entry, cells)) and all(is_entry(cell) or is_missing(cell) for cell in cells):
            return index + _numbers_the_columns(row, rows[index + 1 : index + SAMPLE_ROWS], rows[:index])
    return next(index for index, row in enumerate(rows) if len(row.cells) == width) + 1


def _numbers_the_columns(row: Row, below: Sequence[Row], above: Sequence[Row]) -> bool:
    """Whether a row of numbers is a header: the 0, 1, 2 that pandas writes, or years above decimals."""
    if not below or any(sum(map(bool, other.cells)) >= max(len(row.cells) - 1, 2) for other in above):
        return False
    if not row.cells[0] or len(row.cells) == len(below[0].cells) - 1:
        names = row.cells if row.cells[0] else row.cells[1:]
        firsts = [other.cells[0] for other in below]
        return any(firsts) and (are_row_numbers(names) or names[: len(firsts)] == firsts)
    if any(cell.lstrip("-").isdigit() for other in below for cell in other.cells):
        return False
    if len(below) >= TELLING_ROWS:
        return len(row.cells) > 1 and all(map(str.isdigit, row.cells)) and are_row_labels(row.cells)
    return len(below) > 1 and row.cells[0] == "0" and are_row_numbers(row.cells)


def _is_units(row: Row) -> bool:
    return all(re.fullmatch(r"\(.*\)|\[.*\]|-?", cell) for cell in row.cells)


def _choose_header(above: Sequence[Row], width: int, grid: Grid) -> Row | None:
    wide = [row for row in above if _could_name(row, width) and not _is_units(row)]
    wide = [row for row in wide if not all(map(is_missing, row.cells))]
    if not wide:
        last = above[-1] if above else None
        if last and sum(map(bool, last.cells)) > 1 and not any(map(is_number, last.cells)):
            advice = "quote names that contain spaces" if grid.delimiter == " " else "check the decimal marks"
            raise TheoryCheckError(
                f"line {last.line} has {sum(map(bool, last.cells))} names but the rows have {width} cells: "
                f"name every column, {advice}, or start the line with # if it is a title"
            )
        return None
    wordy = [row for row in wide if not any(map(is_number, row.cells))]
    if not wordy:
        return wide[0]
    if grid.delimiter == " ":
        rivals = [row for row in wordy[:-1] if len(row.cells) == len(wordy[-1].cells) and not _is_prose(row)]
        wordy = [*rivals, wordy[-1]]
    full = [row for row in wordy if sum(map(bool, row.cells)) >= sum(map(bool, wordy[-1].cells)) - 1]
    for first, second in pairwise(full[-2:]):
        if second.line == first.line + 1 and sum(map(bool, first.cells)) > 1:
            raise TheoryCheckError(
                f"line {first.line} ({_shown(first)}) and line {second.line} ({_shown(second)}) could each "
                "be the names of the columns: delete the other one, or start it with #"
            )
    return wordy[-1]


def _is_prose(row: Row) -> bool:
    """Whether the words of a line have the punctuation of a title rather than of names."""
    return any(word.count("(") != word.count(")") or word.endswith((":", ",")) for word in row.cells)


def _could_name(row: Row, width: int) -> bool:
    filled = sum(map(bool, row.cells))
    fits = len(row.cells) >= width - 1 and not any(row.cells[width:])
    return fits and (filled > 1 or width == 1 or (width == 2 and (len(row.cells) == 1 or not row.cells[0])))


def _is_note(row: Row, width: int, is_entry: Callable[[str], bool]) -> bool:
    filled = [cell for cell in row.cells if cell]
    if not re.match(r"[*(†]*\s*[^\W\d]", filled[0]) or is_missing(filled[0]) or is_entry(filled[0]):
        return False
    if len(filled) == 1:
        return " " in filled[0] or len(row.cells) == 1
    return len(row.cells) != width and not any(map(is_entry, filled))


def _header_in_comment(grid: Grid, first: Row, width: int) -> Row | None:
    """NumPy's savetxt writes the names as a comment just above the numbers."""
    for comment in grid.comments:
        if comment.line == first.line - 1 and len(comment.cells) == width and any(comment.cells[1:]):
            cells = [cell.strip() for cell in comment.cells]
            if not any(map(is_number, cells)):
                grid.notices.append(
                    f"the comment on line {comment.line} was read as the names of the columns"
                )
                return Row(comment.line, cells)
    return None


def _squared(header: Row | None, body: list[Row], width: int, grid: Grid) -> tuple[Row | None, list[Row]]:
    """The rows at one width, without the columns that are empty from top to bottom."""
    used = [any(row.cells[column] for row in body if column < len(row.cells)) for column in range(width)]
    needed = max(column for column in range(width) if used[column] or not column) + 1
    for line, cells in body:
        if len(cells) != width:
            if len(cells) < needed or any(cells[width:]):
                raise TheoryCheckError(f"line {line} has {len(cells)} cells where other rows have {width}")
            cells[:] = (cells + [""] * width)[:width]
        if header is not None and cells == header.cells and not all(map(is_number, filter(None, cells))):
            raise TheoryCheckError(f"line {line} repeats the names of the columns: delete it")
    if len(body) > 2 and any(_SUMMARY.fullmatch(cell) for cell in set(body[-1].cells) - set(body[-2].cells)):
        names = header.cells if header else []
        if not any(_SUMMARY.fullmatch(name) and name in body[-1].cells for name in names):
            raise TheoryCheckError(
                f"line {body[-1].line} ({_shown(body[-1])}) is a summary, not data: delete it"
            )
    if header is not None:
        names = header.cells[:width]
        if len(names) < needed:
            # R and printed data frames give no name to their first column, the index.
            if not are_row_labels([row.cells[0] for row in body]) or (width == 2 and grid.delimiter == ","):
                raise TheoryCheckError(
                    f"line {header.line} has {len(names)} name(s) but the rows have {width} cells: "
                    "name every column, and check for decimal commas"
                )
            names = ["", *names]
        header = Row(header.line, (names + [""] * width)[:width])
        used = [in_use or bool(name) for in_use, name in zip(used, header.cells, strict=True)]
    if not all(used):
        for row in body if header is None else [header, *body]:
            row.cells[:] = [cell for cell, in_use in zip(row.cells, used, strict=True) if in_use]
    return header, body
