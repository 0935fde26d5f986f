"""The pieces that plain-text reports are made of."""

import textwrap
from collections.abc import Sequence
from typing import Literal, NamedTuple

from theorycheck.core.assumptions import Assumption
from theorycheck.core.verdict import Status
from theorycheck.identify.effect import Effect
from theorycheck.models.names import name_text

LABELS = {"holds": "IDENTIFIED", "fails": "NOT IDENTIFIED", "undecided": "UNDECIDED"}

_WIDTH = 100
_GLUED_ARROW = "\0->\0"
SHOWN_EFFECTS = 12


class Headline(NamedTuple):
    """The conclusion about the whole model: `label` is its first few words, and `text` the rest."""

    status: Status
    label: str
    text: str


def wrapped(text: str, first: str = "", later: str = "") -> str:
    """`text` in lines that fit the screen, none of which breaks an edge."""
    glued = text.replace(" -> ", _GLUED_ARROW)
    lines = textwrap.fill(
        glued, _WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False
    )
    return lines.replace(_GLUED_ARROW, " -> ")


def row(label: str, *cells: str) -> str:
    """A line of a table, whose last cell wraps."""
    start = f"  {label:<18}" + "".join(f"{cell:<11}" for cell in cells[:-1])
    return wrapped(cells[-1], start, " " * len(start))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def effect_lines(
    effects: Sequence[Effect], graph: Literal["known", "unknown"], *, brief: bool = False
) -> list[str]:
    """The effects that lead a report. If `brief`, they leave out what the report says below."""
    lines = []
    for effect in effects[:SHOWN_EFFECTS]:
        verdict = effect.verdict
        pair = f"{name_text(effect.cause)} on {name_text(effect.outcome)}"
        answer = f"{LABELS[verdict.status]} with the graph {graph}"
        lines.append(wrapped(f"Effect of {pair}: {answer}. It is {effect.value_text}.", "", "  "))
        reason = "" if brief and effect.identified else f"{verdict.reason}; "
        assumed = [each for each in verdict.assumptions if not (brief and each == Assumption.NON_GAUSSIAN)]
        lines.append(wrapped(f"{reason}assuming {', '.join(assumed or verdict.assumptions)}", "  ", "  "))
    if len(effects) > SHOWN_EFFECTS:
        lines.append(f"The JSON report lists {count(len(effects) - SHOWN_EFFECTS, 'more marked effect')}.")
    return lines
