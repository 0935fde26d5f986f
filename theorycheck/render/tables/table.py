"""A table's content, in no format yet."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import sympy

from theorycheck.core.verdict import Status, Verdict

_ANSWERS = {"holds": "yes", "fails": "no", "undecided": "undecided"}


class Answer(NamedTuple):
    """A word that stands for a status."""

    status: Status
    word: str


class Code(NamedTuple):
    """Text to paste, such as a model."""

    text: str


# A string is shown literally, and an expression as mathematics.
Piece: TypeAlias = str | sympy.Expr | Answer | Code
Cell: TypeAlias = Piece | list[Piece]


@dataclass(frozen=True)
class Table:
    """`lead` are paragraphs above the rows, and `notes` the small print below. There may be no rows."""

    heading: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    lead: Sequence[Cell] = ()
    notes: Sequence[str] = ()
    notices: Sequence[str] = ()


def columns_in_use(
    keys: Iterable[str], records: Sequence[Mapping[str, Cell]]
) -> tuple[list[str], list[list[Cell]]]:
    """A heading and rows, without the columns that no record fills."""
    used = [key for key in keys if any(record.get(key, "") not in ("", []) for record in records)]
    return used, [[record.get(key, "") for key in used] for record in records]


def pieces_of(cell: Cell) -> list[Piece]:
    return cell if isinstance(cell, list) else [cell]


def joined(pieces: Iterable[Piece], separator: str) -> list[Piece]:
    return [part for piece in pieces for part in (separator, piece)][1:]


def outcome(status: Status) -> Answer:
    return Answer(status, status)


def yes_or_no(status: Status) -> Answer:
    return Answer(status, _ANSWERS[status])


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."


def grounds(verdict: Verdict) -> str:
    assuming = f"; assuming {', '.join(verdict.assumptions)}" if verdict.assumptions else ""
    return f"Scope: {verdict.scope}{assuming}."
