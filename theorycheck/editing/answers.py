"""What the editor says of a model: first the verdicts, and then the remedies, which take longer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from theorycheck.core.errors import TheoryCheckError
from theorycheck.editing.picture import Subject, key_of
from theorycheck.editing.sketch import plain_arcs
from theorycheck.identify import dispatch
from theorycheck.identify.known.remedies.search import remedies
from theorycheck.identify.known.report import KnownReport
from theorycheck.identify.known.summary import known_headline
from theorycheck.identify.question import marked_pairs
from theorycheck.identify.report import Report
from theorycheck.identify.summary import headline
from theorycheck.identify.text import Headline
from theorycheck.models.looks import Looks
from theorycheck.models.model import Model, with_looks
from theorycheck.render.draw.verdicts import reported_class, shading_key
from theorycheck.render.html import checks, markup

_SHOWN_REMEDIES = 60


@dataclass(frozen=True)
class Answer:
    """`weights` has each edge's status with the graph known, and `grouped` what shares a group, by key."""

    html: str
    weights: Mapping[str, str] = field(default_factory=dict)
    grouped: Sequence[str] = ()
    complete: bool = True


@dataclass(frozen=True)
class Cures:
    summary: str
    descriptions: Sequence[str] = ()
    models: Sequence[Model] = ()


def _or_why_not(section: Callable[..., str], *arguments: Any) -> str:
    try:
        return section(*arguments)
    except TheoryCheckError as error:
        return markup.paragraph(markup.text(f"No answer: {error}."))


def _whole(line: Headline, assumptions: Sequence[str]) -> str:
    answer = f"<b>The whole model</b>: {markup.status(line.status, line.label.lower())}"
    return markup.paragraph(f"{answer}; {markup.text(line.text)}") + markup.note(
        f"Assuming {'; '.join(assumptions)}." if assumptions else ""
    )


def _effect(report: Report | KnownReport, pair: tuple[str, str]) -> str:
    effect = report.effect(*pair)
    rival = checks.witness_html(effect.verdict.witness, legend=False) if effect.identified is False else ""
    return checks.effect_lines(effect) + rival


def _known(report: KnownReport, pair: tuple[str, str] | None) -> str:
    if pair is not None:
        return _effect(report, pair) + _whole(known_headline(report), ())
    verdict = report.model_identified
    rival = checks.witness_html(verdict.witness, legend=False) if verdict.status == "fails" else ""
    return _whole(known_headline(report), report.assumptions) + rival


def _unknown(report: Report | KnownReport, pair: tuple[str, str] | None) -> str:
    if isinstance(report, KnownReport):
        return markup.paragraph(markup.text(f"This question has no meaning here: {report.because}."))
    whole = _whole(headline(report), report.model_identified.assumptions)
    whole += markup.notes(shading_key(reported_class(report)))
    if pair is not None and report.model.kinds.get(pair[1], "latent") == "latent":
        return markup.paragraph("An effect on a latent has an answer only with the graph known.") + whole
    return ("" if pair is None else _or_why_not(_effect, report, pair)) + whole


def _grouped(model: Model, report: Report | KnownReport) -> list[str]:
    """The members of each group of several, and the edges that join them."""
    found = reported_class(report) if isinstance(report, Report) else None
    groups = [set(group) for group in (found.groups if found else ()) if len(group) > 1]
    arcs = plain_arcs(model)
    subjects: list[Subject] = [
        frozenset(arcs[name]) if name in arcs else name for group in groups for name in sorted(group)
    ]
    subjects += [edge for edge in model.edges if any(group.issuperset(edge) for group in groups)]
    return list(map(key_of, subjects))


def verdicts(model: Model) -> Answer:
    # A rival's long labels need a layout of their own, and moving a variable must not outdate it.
    model = with_looks(model, Looks({}, dict(model.labels)))
    pairs = marked_pairs(model)
    pair = pairs[0] if pairs else None
    report = dispatch.check(model)
    known = dispatch.check(model, given="graph")
    sections = {
        "Graph known": _or_why_not(_known, known, pair),
        "Graph unknown": _or_why_not(_unknown, report, pair),
    }
    prompt = "Choose an exposure and an outcome, to ask about an effect." * (not pairs)
    prompt += "Several effects are marked, and this is the first." * (len(pairs) > 1)
    columns = "".join(
        f'<div style="flex:1 1 320px;min-width:0"><h4 style="margin:6px 0">{title}</h4>{content}</div>'
        for title, content in sections.items()
    )
    html = f'<div style="display:flex;flex-wrap:wrap;gap:0 24px">{columns}</div>'
    weights = {key_of(edge): known.weight_identified(*edge).status for edge in model.edges}
    return Answer(
        markup.note(prompt) + markup.notices(report.notices) + html,
        weights,
        _grouped(model, report),
        complete=pair is None or known.effect(*pair).identified is not False,
    )


def cures(model: Model) -> Cures:
    found = remedies(model, *marked_pairs(model)[0])
    shown = found[:_SHOWN_REMEDIES]
    rest = f" The first {len(shown)} follow; tc.remedies lists all." * (len(found) > len(shown))
    return Cures(found.summary + rest, [each.description for each in shown], [each.model for each in shown])
