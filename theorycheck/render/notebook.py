"""What a notebook shows for a result: its blocks as HTML, and its pictures.

The HTML sets no background or text colour, so that it follows the page's theme. It has only the few tags
that Jupyter's export to HTML lets through: div, span, b, i, pre, table, tr and td.
"""

import base64
import html
from collections.abc import Iterable, Iterator
from itertools import groupby

import sympy

from theorycheck.algebra.printing import is_short
from theorycheck.core.blocks import (
    Block,
    Cell,
    Code,
    Math,
    Note,
    Paragraph,
    Picture,
    Piece,
    Stated,
    Status,
    Table,
    pieces_of,
)
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.core.results import Bundle, LaidOut, notice_blocks
from theorycheck.core.witnesses import Witness
from theorycheck.identify.effect import as_math
from theorycheck.identify.known.report import KnownReport
from theorycheck.identify.report import Report
from theorycheck.identify.unknown.classes import EquivalenceClass
from theorycheck.identify.unknown.equivalence import Twin
from theorycheck.models.canonical import CanonicalForm
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.models.model import Model
from theorycheck.models.names import name_text
from theorycheck.render.contents import edges_of, picture_of
from theorycheck.render.derive.steps import Derivation, derivation_markdown
from theorycheck.render.draw.drawing import Drawing, as_svg, caption, description, side_by_side
from theorycheck.render.draw.pictures import class_picture, shaded_groups, witness_picture
from theorycheck.render.draw.scene import TONES, Tone
from theorycheck.render.latex import matrices_latex
from theorycheck.render.notation import Run, escaped, naming, weight_runs

# What is shown of something long. The plain text is stored in the notebook's file, even where it is hidden.
_SHOWN_ROWS = 100
_LONGEST_TEXT = 600
_SHOWN_LINES, _SHOWN_CHARACTERS = 120, 20_000
# The members of a class that fill a notebook's width twice, if they are small, and if they are not.
_SMALL_MEMBERS, _LARGE_MEMBERS = 6, 2
_SMALL_VARIABLES = 12

_STATUS_TONES: dict[Status, Tone] = {"holds": "third", "fails": "marked", "undecided": "plain"}
_CELL = 'style="text-align:left;vertical-align:top;padding:3px 12px 3px 4px"'
_CODE = 'style="white-space:pre-wrap;margin:6px 0;background-color:transparent;font-family:monospace"'
_SUPERSCRIPTS = str.maketrans("0123456789−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


def _text(content: str) -> str:
    rest = len(content) - _LONGEST_TEXT
    return escaped(content[:_LONGEST_TEXT]) + (f"… ({rest:,} more characters)" if rest > 0 else "")


def _run(run: Run) -> str:
    text = escaped(run.text)
    if run.level < 0:
        return f'<span style="vertical-align:sub;font-size:smaller">{text}</span>'
    if run.level > 0:
        return text.translate(_SUPERSCRIPTS)
    return f"<i>{text}</i>" if run.italic else text


def _piece(piece: Piece) -> str:
    """Formulas are set without LaTeX, which not every notebook typesets inside HTML."""
    if isinstance(piece, Stated):
        return f'<b style="color:{TONES[_STATUS_TONES[piece.status]]}">{escaped(piece.text)}</b>'
    if isinstance(piece, Math) and is_short(piece.expression) and not piece.expression.has(sympy.Indexed):
        return "".join(map(_run, weight_runs(piece.expression)))
    return _text(piece if isinstance(piece, str) else piece.text)


def _cell(content: Cell) -> str:
    return "".join(map(_piece, pieces_of(content)))


def _table(table: Table) -> str:
    rows = [[f"<b>{escaped(title)}</b>" for title in table.heading]] if table.heading else []
    rows += [list(map(_cell, row)) for row in table.rows[:_SHOWN_ROWS]]
    body = "".join("<tr>" + "".join(f"<td {_CELL}>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    rest = len(table.rows) - _SHOWN_ROWS
    cut = _block(Note(f"{rest:,} more rows are left out; print() shows them.")) if rest > 0 else ""
    return f'<table style="margin:6px 0;table-layout:auto">{body}</table>{cut}'


def _block(block: Block | Drawing) -> str:
    if isinstance(block, Drawing):
        # An image, not inline SVG, because Jupyter strips that from a notebook that it did not run.
        source = "data:image/svg+xml;base64," + base64.b64encode(as_svg(block).encode()).decode()
        alternative = html.escape(description(block)[:_LONGEST_TEXT])
        return f'<div><img src="{source}" alt="{alternative}" style="max-width:100%"></div>'
    if isinstance(block, Paragraph):
        size = ";font-size:smaller" if isinstance(block, Note) else ""
        return f'<div style="margin:6px 0;text-align:left{size}">{_cell(block.content)}</div>'
    if isinstance(block, Code):
        return f"<pre {_CODE}>{_text(block.text)}</pre>"
    return _table(block) if isinstance(block, Table) and block.rows else ""


def _drawings(subject: object) -> Iterator[Drawing | Block | None]:
    if isinstance(subject, Model):
        yield side_by_side([subject], part=True)
    elif isinstance(subject, tuple):
        yield side_by_side(subject, ["the model", "a rival"], part=True)
    elif isinstance(subject, EquivalenceClass):
        most = _SMALL_MEMBERS if len(subject.model.kinds) <= _SMALL_VARIABLES else _LARGE_MEMBERS
        try:
            yield class_picture(subject, most, part=True)
        except LimitError:
            yield class_picture(subject, most := 1, part=True)
        if subject.size > most:
            yield Note(f"Only the first {most} members are drawn.")
    elif isinstance(subject, Report) and (failures := _failures(subject)):
        groups, key = shaded_groups(subject)
        yield from (witness_picture(each, groups, part=True) for each in failures)
        yield from map(Note, key)
    elif isinstance(subject, KnownReport) and subject.model_identified.status == "fails":
        yield picture_of(subject.model_identified, part=True) or picture_of(subject, part=True)
    else:
        yield picture_of(subject, part=True)


def _failures(report: Report) -> list[Witness]:
    checked = (report.separability, report.faithfulness_a, report.faithfulness_b, report.model_identified)
    return [verdict.witness for verdict in checked if verdict.status == "fails" and verdict.witness]


def _drawn(blocks: Iterable[Block]) -> Iterator[Block | Drawing]:
    """Each picture as its drawings and their captions, or as the reason that there is none."""
    for block in blocks:
        if not isinstance(block, Picture):
            yield block
            continue
        if block.title:
            yield Paragraph(Stated("undecided", block.title))
        drawing = None
        try:
            for drawing in filter(None, _drawings(block.subject)):
                if isinstance(drawing, Drawing):
                    # One that is too large is refused here.
                    as_svg(drawing)
                    yield from (drawing, Note(caption(drawing)))
                else:
                    yield drawing
        except TheoryCheckError as error:
            yield from (Code(str(drawing or "")), Note(f"No picture: {error}."))


def as_html(blocks: Iterable[Block]) -> str:
    return "".join(map(_block, _drawn(blocks)))


def _blocks(result: object) -> list[Block]:
    """With the layouts of those results whose text is a model or a single line."""
    if isinstance(result, Model):
        return [Picture(result), *notice_blocks(result.notices)]
    if isinstance(result, EquivalenceClass):
        lead = Paragraph(f"{result.grouping.upper()} class of {result}")
        return [lead, *notice_blocks(result.model.notices), Picture(result)]
    if isinstance(result, Twin):
        noises = [
            (name_text(name), name_text(source), as_math(factor))
            for name, (source, factor) in result.noise_scales.items()
            if (source, factor) != (name, 1)
        ]
        first, *rest = result.verdict.blocks()
        if result.model is not None:
            first = Paragraph(f"A twin: {result.verdict.reason}")
        return [first, *rest, Table(noises, ("The twin's noise of", "is the model's noise of", "times"))]
    if not isinstance(result, LaidOut):
        return [Picture(result)]
    return [*result.blocks(), Table([[line] for line in getattr(result, "unchecked", ())], ["Unchecked"])]


def _shortened(text: str) -> str:
    kept = "\n".join(text[:_SHOWN_CHARACTERS].split("\n")[:_SHOWN_LINES])
    if kept == text:
        return text
    return f"{kept}\n... {len(text) - len(kept):,} more characters are left out; print() shows them all"


def _rich_outputs(result: object, pictures_apart: bool) -> Iterator[Bundle]:
    if isinstance(result, Derivation):
        yield {"text/markdown": derivation_markdown(result)}
    elif isinstance(result, LabelledMatrix | CanonicalForm):
        if latex := matrices_latex(result, summary=True):
            yield {"text/latex": f"$\\displaystyle {latex}$"}
    else:
        parts = _drawn(_blocks(result))
        for apart, group in groupby(
            parts, lambda part: pictures_apart and isinstance(part, Drawing) and part
        ):
            if isinstance(apart, Drawing):
                yield {"image/svg+xml": as_svg(apart), "text/plain": description(apart)}
            elif content := "".join(map(_block, group)):
                yield {"text/html": f"<div>{content}</div>", "text/plain": ""}


def outputs(result: object, pictures_apart: bool) -> list[Bundle]:
    """The richest form that the result has. The first output also holds all of it as plain text."""
    text = _shortened(str(result))
    try:
        with naming(edges_of(result)):
            first, *rest = list(_rich_outputs(result, pictures_apart)) or [{}]
    except TheoryCheckError as error:
        return [{"text/plain": f"{text}\n# shown as text: {error}"}]
    return [first | {"text/plain": text}, *rest]
