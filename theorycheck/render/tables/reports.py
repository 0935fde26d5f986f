"""The reports on a model, with its graph unknown and known."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from theorycheck.core.assumptions import Assumption
from theorycheck.core.errors import LimitError, listed
from theorycheck.identify.known.report import KnownReport
from theorycheck.identify.known.summary import known_headline, known_rows
from theorycheck.identify.question import marked_pairs
from theorycheck.identify.report import Report
from theorycheck.identify.summary import assumption_verdicts, class_texts, headline
from theorycheck.identify.text import Headline
from theorycheck.models.names import name_text
from theorycheck.models.orientation import family_title
from theorycheck.render.tables.effects import effects_table
from theorycheck.render.tables.table import Answer, Cell, Table, outcome, yes_or_no


def _lead(found: Headline) -> Cell:
    return [Answer(found.status, found.label.capitalize()), f": {found.text}"]


def _unanswered(report: Report) -> list[Cell]:
    answered = {(effect.cause, effect.outcome) for effect in report.marked_effects}
    rest = [" on ".join(map(name_text, pair)) for pair in marked_pairs(report.model) if pair not in answered]
    text = ". The paper's theory does not cover it here."
    return [[f"Effect of {listed(rest)}: ", outcome("undecided"), text]] if rest else []


def _report_rows(report: Report) -> Iterator[Sequence[Cell]]:
    for label, verdict in assumption_verdicts(report).items():
        yield label.capitalize(), outcome(verdict.status), verdict.reason
    yield from ((label, "", text) for label, text in class_texts(report).items())
    rewired = "Rewired " * report.rewired
    for label, verdict in (("Model", report.model_identified), ("Structure", report.structure_identified)):
        yield f"{rewired}{label} identified".capitalize(), yes_or_no(verdict.status), verdict.reason


def unknown_table(report: Report) -> Table:
    return Table(
        ("Question", "Answer", "Why"),
        list(_report_rows(report)),
        [*_unanswered(report), _lead(headline(report))],
        [
            f"{family_title(report.family)}, {report.scope}. "
            f"Every answer assumes {Assumption.NON_GAUSSIAN}, and that "
            "the graph is unknown."
        ],
        report.notices,
    )


def known_table(report: KnownReport) -> Table:
    return Table(
        ("Of", "What is identified"),
        [(label.capitalize(), text) for label, text in known_rows(report)],
        [_lead(known_headline(report))],
        [f"Scope: {report.scope}; assuming {'; '.join(report.assumptions)}."],
        report.notices,
    )


def known_part(report: Report) -> Table:
    """The second half of a report, without the notices that the first has."""
    try:
        return replace(known_table(report.known), notices=())
    except LimitError as error:
        return Table((), (), [_lead(Headline("undecided", "undecided with the graph known", f"{error}."))])


def _marked(report: Report | KnownReport) -> list[Table]:
    return [effects_table(report.marked_effects)] if report.marked_effects else []


def known_tables(report: KnownReport) -> list[Table]:
    return [known_table(report), *_marked(report)]


def report_tables(report: Report) -> list[Table]:
    known = known_part(report)
    return [unknown_table(report), *_marked(report), known, *(_marked(report.known) if known.rows else [])]
