"""The exact checker's results as HTML."""

from collections.abc import Iterable, Sequence

from theorycheck.errors import LimitError, TheoryCheckError, listed
from theorycheck.identify.effect import Effect
from theorycheck.identify.question import marked_pairs
from theorycheck.identify.report import Report
from theorycheck.identify.summary import headline
from theorycheck.identify.text import LABELS
from theorycheck.identify.unknown.assumptions.wording import NON_GAUSSIAN
from theorycheck.identify.unknown.classes import EquivalenceClass
from theorycheck.models.model import Model
from theorycheck.models.names import name_text
from theorycheck.models.orientation import family_title
from theorycheck.render.draw.drawing import Groups, side_by_side
from theorycheck.render.draw.verdicts import (
    class_picture,
    report_picture,
    reported_class,
    shading_key,
    witness_picture,
)
from theorycheck.render.html import markup
from theorycheck.verdict import Verdict
from theorycheck.witnesses import Witness

# The members of a class that fill a notebook's width twice, if they are small, and if they are not.
_SMALL_MEMBERS, _LARGE_MEMBERS = 6, 2
_SMALL_VARIABLES = 12
# More marked effects would push the report itself off the screen.
_SHOWN_EFFECTS = 6

_ANSWERS = {"holds": "yes", "fails": "no", "undecided": "undecided"}


def model_html(model: Model) -> str:
    return markup.picture(side_by_side([model], [""], part=True)) + markup.notices(model.notices)


def class_html(found: EquivalenceClass) -> str:
    heading = markup.paragraph(f"<b>{found.grouping.upper()} class</b> of {markup.text(str(found))}")
    most = _SMALL_MEMBERS if len(found.model.kinds) <= _SMALL_VARIABLES else _LARGE_MEMBERS
    try:
        drawing = class_picture(found, most, part=True)
    except LimitError:
        drawing = class_picture(found, most := 1, part=True)
    rest = f"Only the first {most} members are drawn." if found.size > most else ""
    return heading + markup.notices(found.model.notices) + markup.picture(drawing, rest)


def _witness_html(witness: Witness | None, groups: Groups = (), *, legend: bool = True) -> str:
    try:
        drawing = witness_picture(witness, groups, part=True)
    except TheoryCheckError as error:
        return markup.note(f"No picture: {error}.")
    return "" if drawing is None else markup.picture(drawing, legend=legend)


def _grounds(verdict: Verdict) -> str:
    assuming = f"; assuming {', '.join(verdict.assumptions)}" if verdict.assumptions else ""
    return markup.note(f"Scope: {verdict.scope}{assuming}.")


def verdict_html(verdict: Verdict, lead: str = "") -> str:
    """The verdict and its witness. `lead` replaces the status where that alone would mislead."""
    start = f"<b>{lead}</b>" if lead else markup.status(verdict.status)
    about = verdict.claim.model if verdict.claim else None
    parts = [
        markup.paragraph(f"{start}: {markup.text(verdict.reason)}"),
        _grounds(verdict),
        markup.notices(about.notices if isinstance(about, Model) else ()),
        _witness_html(verdict.witness),
    ]
    return "".join(parts)


def _effect_lines(effect: Effect) -> str:
    """The answer, with every value that it leaves open."""
    shown, verdict = effect.shown_values, effect.verdict
    values = " &nbsp;or&nbsp; ".join(
        markup.text(value) if isinstance(value, str) else markup.formula(value)
        for value in shown[: markup.SHOWN_ROWS]
    )
    if len(shown) > markup.SHOWN_ROWS:
        values += f", or {len(shown) - markup.SHOWN_ROWS:,} more values"
    subject = markup.text(f"Effect of {name_text(effect.cause)} on {name_text(effect.outcome)}")
    answer = markup.status(verdict.status, LABELS[verdict.status].lower())
    heading = markup.paragraph(f"<b>{subject}</b>: {answer}. It is {values}.")
    reason = verdict.reason[:1].upper() + verdict.reason[1:]
    return heading + markup.paragraph(f"{markup.text(reason)}.") + _grounds(verdict)


def effect_html(effect: Effect) -> str:
    return _effect_lines(effect) + markup.notices(effect.notices) + _witness_html(effect.verdict.witness)


def _marked_effects(report: Report) -> str:
    effects = report.marked_effects
    parts = list(map(_effect_lines, effects[:_SHOWN_EFFECTS]))
    if len(effects) > _SHOWN_EFFECTS:
        parts.append(markup.note(f"The report's marked_effects has {len(effects) - _SHOWN_EFFECTS:,} more."))
    answered = {(effect.cause, effect.outcome) for effect in effects}
    if rest := [
        " on ".join(map(name_text, pair)) for pair in marked_pairs(report.model) if pair not in answered
    ]:
        subject, answer = markup.text(f"Effect of {listed(rest)}"), markup.status("undecided")
        parts.append(
            markup.paragraph(f"<b>{subject}</b>: {answer}. The paper's theory does not cover it here.")
        )
    return "".join(parts)


def _report_rows(report: Report) -> Iterable[Sequence[str]]:
    verdicts = {
        "Separability": report.separability,
        "Faithfulness (a)": report.faithfulness_a,
        "Faithfulness (b)": report.faithfulness_b,
        "Transpose": report.transpose,
    }
    for label, verdict in verdicts.items():
        yield label, markup.status(verdict.status), markup.text(verdict.reason)
    if report.family == "mixed":
        return
    yield "AOG class", "", markup.text(str(report.aog))
    void = "does not apply, as faithfulness (b) fails; " * (report.faithfulness_b.status == "fails")
    yield "DOG class", "", markup.text(f"{void}{report.dog}")
    rewired = "Rewired " * report.rewired
    for label, verdict in (("Model", report.model_identified), ("Structure", report.structure_identified)):
        answer = markup.status(verdict.status, _ANSWERS[verdict.status])
        yield f"{rewired}{label} identified".capitalize(), answer, markup.text(verdict.reason)


def _report_pictures(report: Report) -> str:
    checked = (report.separability, report.faithfulness_a, report.faithfulness_b, report.model_identified)
    witnesses = [verdict.witness for verdict in checked if verdict.status == "fails" and verdict.witness]
    if not witnesses:
        return markup.picture(report_picture(report, part=True))
    found = reported_class(report)
    groups = found.groups if found else ()
    pictures = (_witness_html(witness, groups, legend=not index) for index, witness in enumerate(witnesses))
    return markup.row(pictures) + markup.notes(shading_key(found))


def report_html(report: Report) -> str:
    status, label, text = headline(report)
    parts = [
        _marked_effects(report),
        markup.paragraph(f"{markup.status(status, label.capitalize())}: {markup.text(text)}"),
        markup.note(
            f"{family_title(report.family)}, {report.scope}. Every answer assumes {NON_GAUSSIAN}, and that "
            "the graph is unknown. print() also reports on each edge and weight."
        ),
        markup.notices(report.notices),
        markup.table(_report_rows(report)),
        _report_pictures(report),
    ]
    return "".join(parts)
