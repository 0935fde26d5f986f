"""The exact checker's results as HTML."""

from collections.abc import Sequence

from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.core.verdict import Verdict
from theorycheck.core.witnesses import Witness
from theorycheck.identify.effect import Effect
from theorycheck.identify.known.effect import KnownEffect
from theorycheck.identify.known.remedies.results import Remedy
from theorycheck.identify.known.report import KnownReport
from theorycheck.identify.report import Report
from theorycheck.identify.text import LABELS
from theorycheck.identify.unknown.classes import EquivalenceClass
from theorycheck.models.model import Model
from theorycheck.render.draw.drawing import Groups, side_by_side
from theorycheck.render.draw.verdicts import (
    class_picture,
    known_picture,
    report_picture,
    reported_class,
    shading_key,
    witness_picture,
)
from theorycheck.render.html import markup
from theorycheck.render.tables import effects, reports
from theorycheck.render.tables.table import grounds, joined, sentence

# The members of a class that fill a notebook's width twice, if they are small, and if they are not.
_SMALL_MEMBERS, _LARGE_MEMBERS = 6, 2
_SMALL_VARIABLES = 12
# More marked effects would push the report itself off the screen.
_SHOWN_EFFECTS = 6


def model_picture(model: Model) -> str:
    return markup.picture(side_by_side([model], [""], part=True))


def model_html(model: Model) -> str:
    return model_picture(model) + markup.notices(model.notices)


def class_html(found: EquivalenceClass) -> str:
    heading = markup.paragraph(f"<b>{found.grouping.upper()} class</b> of {markup.text(str(found))}")
    most = _SMALL_MEMBERS if len(found.model.kinds) <= _SMALL_VARIABLES else _LARGE_MEMBERS
    try:
        drawing = class_picture(found, most, part=True)
    except LimitError:
        drawing = class_picture(found, most := 1, part=True)
    rest = f"Only the first {most} members are drawn." if found.size > most else ""
    return heading + markup.notices(found.model.notices) + markup.picture(drawing, rest)


def witness_html(witness: Witness | None, groups: Groups = (), *, legend: bool = True) -> str:
    try:
        drawing = witness_picture(witness, groups, part=True)
    except TheoryCheckError as error:
        return markup.note(f"No picture: {error}.")
    return "" if drawing is None else markup.picture(drawing, legend=legend)


def verdict_html(verdict: Verdict, lead: str = "") -> str:
    """The verdict and its witness. `lead` replaces the status where that alone would mislead."""
    start = f"<b>{lead}</b>" if lead else markup.status(verdict.status)
    about = verdict.claim.model if verdict.claim else None
    parts = [
        markup.paragraph(f"{start}: {markup.text(verdict.reason)}"),
        markup.note(grounds(verdict)),
        markup.notices(about.notices if isinstance(about, Model) else ()),
        witness_html(verdict.witness),
    ]
    return "".join(parts)


def effect_lines(effect: Effect) -> str:
    """The answer, with every value that it leaves open, and its formulas."""
    shown, verdict = effect.shown_values, effect.verdict
    values = markup.cell(joined(shown[: markup.SHOWN_ROWS], effects.OR))
    if len(shown) > markup.SHOWN_ROWS:
        values += f", or {len(shown) - markup.SHOWN_ROWS:,} more values"
    subject = markup.text(f"Effect of {effects.pair_text(effect)}")
    answer = markup.status(verdict.status, LABELS[verdict.status].lower())
    answer = f"{answer} {effects.question(effect)}".rstrip()
    verb = "has" if isinstance(effect, KnownEffect) and effect.count == "none" else "is"
    rows = [(label, markup.cell(content)) for label, content in effects.formulas(effect).items()]
    parts = [
        markup.paragraph(f"<b>{subject}</b>: {answer}. It {verb} {values}."),
        markup.paragraph(markup.text(sentence(verdict.reason))),
        markup.table(rows) if rows else "",
        markup.notes([*effects.column_key(effect), grounds(verdict)]),
    ]
    return "".join(parts)


def effect_html(effect: Effect) -> str:
    picture = witness_html(effect.verdict.witness)
    return effect_lines(effect) + markup.notices(effect.notices) + picture + markup.note(effect.advice)


def remedy_html(remedy: Remedy) -> str:
    return markup.paragraph(f"<b>Remedy</b>: {markup.text(remedy.description)}.") + effect_html(remedy.effect)


def _marked_effects(marked: Sequence[Effect]) -> str:
    rest = len(marked) - _SHOWN_EFFECTS
    more = markup.note(f"The report's marked_effects has {rest:,} more.") if rest > 0 else ""
    return "".join(map(effect_lines, marked[:_SHOWN_EFFECTS])) + more


def _report_pictures(report: Report) -> str:
    checked = (report.separability, report.faithfulness_a, report.faithfulness_b, report.model_identified)
    witnesses = [verdict.witness for verdict in checked if verdict.status == "fails" and verdict.witness]
    if not witnesses:
        return markup.picture(report_picture(report, part=True))
    found = reported_class(report)
    groups = found.groups if found else ()
    pictures = (witness_html(witness, groups, legend=not index) for index, witness in enumerate(witnesses))
    return markup.row(pictures) + markup.notes(shading_key(found))


def known_html(report: KnownReport) -> str:
    table, verdict = markup.described(reports.known_table(report)), report.model_identified
    rival = witness_html(verdict.witness) if verdict.status == "fails" else ""
    return (
        _marked_effects(report.marked_effects)
        + table
        + (rival or markup.picture(known_picture(report, part=True)))
    )


def report_html(report: Report) -> str:
    known = reports.known_part(report)
    parts = [
        _marked_effects(report.marked_effects),
        markup.described(reports.unknown_table(report)),
        _report_pictures(report),
        _marked_effects(report.known.marked_effects if known.rows else ()),
        markup.described(known),
        markup.note(
            "print() also reports on each edge and weight; .known is the last part, with its picture."
        ),
    ]
    return "".join(parts)
