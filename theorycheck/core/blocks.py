"""The blocks that every result is laid out in, and their plain text.

A result says once what it shows, in its `blocks()`. `render/` turns the same blocks into HTML, LaTeX and
Markdown.
"""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from theorycheck.core.errors import printable
from theorycheck.core.limits import UNLIMITED

Status = Literal["holds", "fails", "undecided"]

_WIDTH = 100
# A longer cell does not widen its column.
_WIDEST_COLUMN = 48
_GAP = "  "
# Stands for a space at which no line is broken.
_GLUE = "\0"
# From here on an estimate is written with an exponent.
_LARGEST_PLAIN_NUMBER = 1e7


class Stated(NamedTuple):
    """Words that state a status, and have its colour."""

    status: Status
    text: str


class Math(NamedTuple):
    """A SymPy expression, and its `text` at a length that a person can read."""

    expression: Any
    text: str


# A string is shown literally.
Piece: TypeAlias = str | Stated | Math
Cell: TypeAlias = Piece | list[Piece]
# The rows of a table with no heading: a label and a cell.
Rows: TypeAlias = list[tuple[str, Cell]]


class Block:
    """A part of a result's layout: a paragraph, a note, a table, code or a picture."""


@dataclass(frozen=True)
class Paragraph(Block):
    """Running text. An empty one parts two answers."""

    content: Cell = ""


class Note(Paragraph):
    """Small print."""


@dataclass(frozen=True)
class Table(Block):
    """With no `heading`, the first cell of each row is its label."""

    rows: Sequence[Sequence[Cell]]
    heading: Sequence[str] = ()


@dataclass(frozen=True)
class Code(Block):
    """Text to paste, such as a model."""

    text: str


@dataclass(frozen=True)
class Picture(Block):
    """The drawing of a model, a result, or a model and its rival. It is worked out only for a notebook."""

    subject: object
    title: str = ""


def headline(status: Status, verdict: str, *rest: Piece) -> Block:
    """A sentence that starts with its verdict, and is true by itself."""
    return Paragraph([Stated(status, verdict), *rest])


def warning_blocks(warnings: Iterable[str]) -> list[Block]:
    return [headline("fails", "Warning", f": {text}") for text in warnings]


def table_of(records: Sequence[Mapping[str, Cell]]) -> Table:
    """A row for each record, without the columns that none of them fills."""
    keys = dict.fromkeys(key for record in records for key in record)
    used = [key for key in keys if any(record.get(key) for record in records)]
    return Table([[record.get(key, "") for key in used] for record in records], used)


def pieces_of(cell: Cell) -> list[Piece]:
    return cell if isinstance(cell, list) else [cell]


def separated(pieces: Iterable[Piece], separator: str) -> list[Piece]:
    return [part for piece in pieces for part in (separator, piece)][1:]


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return f"{capitalised(text).removesuffix('.')}."


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def estimate_text(value: float | None, digits: int = 4) -> str:
    """An estimate to a few digits, or nothing if there is none."""
    if value is None:
        return ""
    return f"{value:,.0f}" if 10**digits <= abs(value) < _LARGEST_PLAIN_NUMBER else f"{value:.{digits}g}"


def display_width(text: str) -> int:
    """The number of terminal cells that `text` fills: a character may be two cells wide, or none."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _padded(table: Sequence[Sequence[str]], widest: int, right: bool = False) -> list[str]:
    widths = [min(max(map(display_width, column)), widest) for column in zip(*table, strict=True)]

    def padded(cell: str, width: int) -> str:
        padding = " " * (width - display_width(cell))
        return padding + cell if right else cell + padding

    return [_GAP.join(map(padded, row, widths)) for row in table]


def aligned(table: Sequence[Sequence[str]], *, right: bool = False) -> list[str]:
    """One line for each row, with the cells padded to the width of their columns."""
    return [line.rstrip() for line in _padded(table, UNLIMITED, right)]


def cell_text(cell: Cell, space_in_math: str = " ") -> str:
    return "".join(
        piece.text.replace(" ", space_in_math)
        if isinstance(piece, Math)
        else printable(piece if isinstance(piece, str) else piece.text)
        for piece in pieces_of(cell)
    )


def _wrapped(cell: Cell, width: int, start: str = "") -> list[str]:
    """`start` and then the cell, in lines that break neither an edge nor a formula."""
    text = re.sub(" (<?->|=) ", rf"{_GLUE}\1{_GLUE}", cell_text(cell, _GLUE))
    indent = " " * display_width(start)
    room = max(width - len(indent), _WIDEST_COLUMN)
    first, *rest = textwrap.wrap(text, room, break_on_hyphens=False, break_long_words=False) or [""]
    lines = [(start + first).rstrip(), *(indent + line for line in rest)]
    return [line.replace(_GLUE, " ") for line in lines]


def _table_lines(table: Table, width: int) -> list[str]:
    rows = [table.heading, *table.rows] if table.heading else table.rows
    starts = _padded([["", *map(cell_text, row[:-1]), ""] for row in rows], _WIDEST_COLUMN)
    return [line for start, row in zip(starts, rows, strict=True) for line in _wrapped(row[-1], width, start)]


def as_text(blocks: Iterable[Block], width: int = _WIDTH) -> str:
    lines = []
    for block in blocks:
        if isinstance(block, Paragraph):
            lines += _wrapped(block.content, width)
        elif isinstance(block, Table):
            lines += _table_lines(block, width)
        elif isinstance(block, Code):
            lines.append(block.text)
    return "\n".join(lines)


def as_comments(blocks: Iterable[Block]) -> str:
    """The text as comments of the model language, with a whole paragraph or row in each."""
    return "\n".join(f"# {line}" for line in as_text(blocks, UNLIMITED).split("\n"))
