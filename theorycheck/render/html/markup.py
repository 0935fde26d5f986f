"""Pieces of HTML. They set no background or text colour, so that they follow the page's theme."""

import base64
import html
from collections.abc import Iterable, Sequence

import sympy

from theorycheck.algebra.printing import is_short
from theorycheck.core.errors import LimitError
from theorycheck.core.results import notice_lines
from theorycheck.core.verdict import Status
from theorycheck.identify.known.notation import formula_text
from theorycheck.render.draw.drawing import Drawing, as_svg, description, width_of
from theorycheck.render.draw.scene import SHAPES, TONES, Tone
from theorycheck.render.notation import escaped, runs_html, weight_runs
from theorycheck.render.tables.table import Answer, Cell, Code, Piece, Table, pieces_of

# What a notebook shows of something long: a table's rows, and the characters of a text.
SHOWN_ROWS = 20
_LONGEST_TEXT = 600
# In pixels, so that the caption of a thin picture is not a column of single words.
_NARROWEST_CAPTION = 340

_STATUS_TONES: dict[Status, Tone] = {"holds": "third", "fails": "marked", "undecided": "plain"}
_SHAPE_NAMES = dict(zip(SHAPES, ("box", "circle", "double circle", "dashed hexagon"), strict=True))
_CELL = 'style="text-align:left;vertical-align:top;padding:3px 12px 3px 4px"'


def text(content: str) -> str:
    rest = len(content) - _LONGEST_TEXT
    return escaped(content[:_LONGEST_TEXT]) + (f"… ({rest:,} more characters)" if rest > 0 else "")


def paragraph(content: str) -> str:
    """A paragraph around HTML."""
    return f'<p style="margin:6px 0;text-align:left">{content}</p>'


def note(content: str) -> str:
    return paragraph(f"<small>{text(content)}</small>") if content else ""


def notes(contents: Iterable[str]) -> str:
    return "".join(map(note, contents))


def code(content: str) -> str:
    style = "white-space:pre-wrap;margin:6px 0;background-color:transparent;font-family:monospace"
    return f'<pre style="{style}">{text(content)}</pre>'


def status(verdict: Status, word: str = "") -> str:
    """A status in its colour, or another word for it."""
    return f'<b style="color:{TONES[_STATUS_TONES[verdict]]}">{escaped(word or verdict)}</b>'


def notices(contents: Sequence[str]) -> str:
    """In full size, since a notice can change what a verdict is about."""
    return "".join(paragraph(text(line)) for line in notice_lines(contents))


def formula(weight: sympy.Expr) -> str:
    """An expression without LaTeX, which not every notebook typesets inside HTML."""
    return runs_html(weight_runs(weight)) if is_short(weight) else text(formula_text(weight))


def table(rows: Iterable[Sequence[str]], heading: Sequence[str] = (), most: int = SHOWN_ROWS) -> str:
    """A table whose cells are HTML."""
    listed = list(rows)
    head = "".join(f"<th {_CELL}>{escaped(cell)}</th>" for cell in heading)
    body = "".join(
        "<tr>" + "".join(f"<td {_CELL}>{cell}</td>" for cell in row) + "</tr>" for row in listed[:most]
    )
    rest = f"{len(listed) - most:,} more rows are left out; print() shows them." if len(listed) > most else ""
    thead = f"<thead><tr>{head}</tr></thead>" if heading else ""
    return f'<table style="margin:6px 0;table-layout:auto">{thead}<tbody>{body}</tbody></table>{note(rest)}'


def _piece(piece: Piece) -> str:
    if isinstance(piece, Answer):
        return status(*piece)
    if isinstance(piece, Code):
        return code(piece.text)
    return text(piece) if isinstance(piece, str) else formula(piece)


def cell(content: Cell) -> str:
    return "".join(map(_piece, pieces_of(content)))


def described(found: Table, most: int = SHOWN_ROWS) -> str:
    """A table with what stands above and below it."""
    lead = "".join(paragraph(cell(content)) for content in found.lead)
    rows = table(([*map(cell, cells)] for cells in found.rows), found.heading, most) if found.rows else ""
    return lead + notices(found.notices) + rows + notes(found.notes)


def row(blocks: Iterable[str]) -> str:
    """Blocks of HTML beside one another, where there is room."""
    style = "display:inline-block;vertical-align:top;max-width:100%;margin-right:24px"
    return "".join(f'<div style="{style}">{block}</div>' for block in blocks)


def picture(drawing: Drawing, *remarks: str, legend: bool = True) -> str:
    """The drawing with its key, or its models as text if it cannot be drawn.

    It is an image, not inline SVG, because Jupyter strips that from a notebook that it did not run.
    """
    try:
        svg = as_svg(drawing)
    except LimitError as error:
        return code(str(drawing)) + note(f"No picture: {error}.")
    return image(svg, drawing, *remarks, legend=legend)


def image(svg: str, drawing: Drawing, *remarks: str, legend: bool = True) -> str:
    data = base64.b64encode(svg.encode()).decode()
    used = {node.shape for panel in drawing._panels for node in panel.nodes.values()}
    key = "; ".join(f"{_SHAPE_NAMES[shape]}: {shape}" for shape in SHAPES if shape in used)
    caption = [f"{key[0].upper()}{key[1:]}."] if legend and key else []
    alternative = html.escape(description(drawing)[:_LONGEST_TEXT])
    image = f'<img src="data:image/svg+xml;base64,{data}" alt="{alternative}" style="max-width:100%">'
    words = note(" ".join(filter(None, [*caption, *remarks, *drawing.notes])))
    width = max(_NARROWEST_CAPTION, round(width_of(drawing)))
    return f'<div>{image}</div><div style="max-width:{width}px">{words}</div>'
