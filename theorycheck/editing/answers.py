"""What the editor says of a model: first the verdicts, and then the remedies, which take longer."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from theorycheck.core.blocks import Block, Note, Paragraph, Picture
from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.results import notice_blocks
from theorycheck.editing.picture import Subject, key_of
from theorycheck.identify import dispatch
from theorycheck.identify.known.remedies.search import remedies
from theorycheck.identify.known.report import KnownReport
from theorycheck.identify.question import grounds, in_users_terms, marked_pairs
from theorycheck.identify.report import Report
from theorycheck.models.model import Model, hidden_causes, with_positions
from theorycheck.render.draw.pictures import shaded_groups
from theorycheck.render.notebook import as_html

_SHOWN_REMEDIES = 60


class Answer(NamedTuple):
    """`weights` has each edge's status with the graph known, and `grouped` what shares a group, by key."""

    html: str
    weights: Mapping[str, str] = {}
    grouped: Sequence[str] = ()
    complete: bool = True
    # Without pictures, which a sanitized export would show as raw tags.
    saved: str = ""


class Cures(NamedTuple):
    summary: str
    descriptions: Sequence[str] = ()
    models: Sequence[Model] = ()


def _section(report: Report | KnownReport, pair: tuple[str, str] | None) -> list[Block]:
    """The first marked effect and the whole model. Only the graph known has a picture, of its rival."""
    blocks = []
    verdict = report.model_identified
    assumed = verdict.assumptions if verdict.status == "holds" else report.question.assumptions
    if pair is not None and (isinstance(report, KnownReport) or report.model.kinds[pair[1]] != "latent"):
        effect = report.effect(*pair)
        blocks, verdict, assumed = effect.statement(), effect.verdict, (*assumed, *effect.assumed)
    blocks += [report.headline(), grounds(assumed, report.model)]
    if isinstance(report, Report):
        return [*blocks, *map(Note, shaded_groups(report)[1])]
    return [*blocks, Picture(verdict)] if verdict.status == "fails" else blocks


def _grouped(model: Model, report: Report | KnownReport) -> list[str]:
    """The members of each group of several, and the edges that join them."""
    groups = list(map(set, shaded_groups(report)[0])) if isinstance(report, Report) else []
    arcs = hidden_causes(model)
    subjects: list[Subject] = [
        frozenset(arcs[name]) if name in arcs else name for group in groups for name in sorted(group)
    ]
    subjects += [edge for edge in model.edges if any(group.issuperset(edge) for group in groups)]
    return list(map(key_of, subjects))


def verdicts(model: Model | None) -> Answer:
    if model is None:
        return Answer(
            as_html([Paragraph("The canvas is empty. Double-click it to add a variable, or type.")])
        )
    # A rival's long labels need a layout of their own, and moving a variable must not outdate it.
    model = with_positions(model, {})
    pairs = marked_pairs(model)
    pair = pairs[0] if pairs else None
    report = dispatch.check(model)
    known = dispatch.check(model, given="graph")
    blocks = notice_blocks(report.notices)
    if len(pairs) != 1:
        several = "Several effects are marked, and this is the first."
        blocks.insert(
            0, Note(several if pairs else "Choose an exposure and an outcome, to ask about an effect.")
        )
    for asked in (known, report):
        try:
            if because := asked.question.because:
                blocks.append(Note(f"With the graph unknown there is no question, as {because}."))
            else:
                blocks += _section(asked, pair)
        except TheoryCheckError as error:
            blocks.append(Paragraph(f"No answer {asked.question.setting}: {error}."))
    weights = {key_of(edge): known.weight_identified(*edge).status for edge in model.edges}
    shown = list(in_users_terms(blocks, model))
    return Answer(
        as_html(shown),
        weights,
        _grouped(model, report),
        complete=pair is None or known.effect(*pair).identified is not False,
        saved=as_html(part for part in shown if not isinstance(part, Picture)),
    )


def cures(model: Model) -> Cures:
    found = remedies(model, *marked_pairs(model)[0])
    shown = found[:_SHOWN_REMEDIES]
    rest = f" The first {len(shown)} follow; tc.remedies lists all." if len(found) > len(shown) else ""
    return Cures(found.summary + rest, [each.description for each in shown], [each.model for each in shown])
