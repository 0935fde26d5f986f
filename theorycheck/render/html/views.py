"""The exact checker's results as HTML."""

from collections.abc import Iterable, Sequence
from itertools import islice

from theorycheck.errors import LimitError, TheoryCheckError
from theorycheck.formats.graphs.language import parse
from theorycheck.identify.effect import Effect
from theorycheck.identify.report import Report
from theorycheck.identify.summary import headline
from theorycheck.identify.unknown.classes import EquivalenceClass
from theorycheck.models.assembly import Edge
from theorycheck.models.model import Model
from theorycheck.models.names import name_text
from theorycheck.render.draw.drawing import Drawing, compared, shown_part
from theorycheck.render.draw.scene import panel_of, toned, with_paths
from theorycheck.render.html import markup
from theorycheck.verdict import Verdict
from theorycheck.witnesses import (
    CancellationWitness,
    CounterexampleWitness,
    InseparableWitness,
    ReplicationWitness,
    Witness,
    of_shape,
)

SHOWN_MEMBERS = 6

_FAMILIES = {"me": "SEM-ME", "ur": "SEM-UR", "mixed": "Mixed model"}
_ANSWERS = {"holds": "yes", "fails": "no", "undecided": "undecided"}

Groups = Sequence[Sequence[str]]


def side_by_side(models: Sequence[Model], titles: Sequence[str], groups: Groups = ()) -> Drawing:
    """The models with their differences; of large ones, the part where they differ."""
    first = models[0]
    changed = (edge for model in models[1:] for edge, _ in model.edges.items() ^ first.edges.items())
    in_change = {name for edge in changed for name in edge}
    part = shown_part(first, [name for name in first.causal_order if name in in_change])
    whole = len(part) == len(first.kinds)
    panels = [
        panel_of(model, title=title, groups=groups, only=shown_part(model) if whole else part)
        for model, title in zip(models, titles, strict=True)
    ]
    return compared(models, panels)


def model_html(model: Model) -> str:
    return markup.picture(side_by_side([model], [""])) + markup.notes(model.notices, "Notice: ")


def drawing_html(drawing: Drawing) -> str:
    return markup.picture(drawing)


def class_html(found: EquivalenceClass) -> str:
    heading = markup.paragraph(f"<b>{found.grouping.upper()} class</b> of {markup.text(str(found))}")
    members: list[Model] = []
    try:
        members.extend(islice(found, SHOWN_MEMBERS if len(found.model.kinds) <= 12 else 2))
    except LimitError:
        members = [found.model]
    titles = ["the model", *(f"member {number}" for number in range(2, len(members) + 1))]
    rest = f"Only the first {len(members)} members are drawn." if found.size > len(members) else ""
    return heading + markup.picture(side_by_side(members, titles, found.groups), rest)


def _violation(model: Model, witness: Witness, groups: Groups = ()) -> tuple[Drawing, str]:
    """The model with what a witness names in colour, and the key to the colours."""
    edges: dict[Edge, str] = {}
    paths: Groups = ()
    if cancellation := of_shape(witness, CancellationWitness):
        paths = cancellation["paths"]
        tones = dict.fromkeys((cancellation["cause"], cancellation["outcome"]), "marked")
        key = "In colour: the paths that cancel."
    elif replication := of_shape(witness, ReplicationWitness):
        target, members = replication["variable"], replication["replicated_by"]
        tones = dict.fromkeys(members, "second") | {target: "marked"}
        for edge in model.edges:
            near, far = edge if model.family == "ur" else edge[::-1]
            if near in (target, replication.get("apart_from")) and far not in members:
                edges[edge] = "marked"
        key = f"Blue: what replicates {name_text(target)}. Orange: the edges that it makes needless."
    elif inseparable := of_shape(witness, InseparableWitness):
        tones = {inseparable["column"]: "marked", inseparable["proportional_to"] or "": "second"}
        key = "Orange: a latent that cannot be separated."
    focus = [name for names in (tones, *paths, *edges) for name in names if name in model.kinds]
    panel = toned(toned(panel_of(model, groups=groups, only=shown_part(model, focus)), tones), edges)
    return Drawing([model], [with_paths(panel, paths)]), key


def witness_html(witness: Witness | None, groups: Groups = (), *, legend: bool = True) -> str:
    if witness is None or "model" not in witness:
        return ""
    found = of_shape(witness, CounterexampleWitness)
    if found and (evidence := found["evidence"]) and evidence.get("model") == witness["model"]:
        return witness_html(evidence)
    try:
        models = [parse(str(witness.get(key))) for key in ("model", "other", "dual") if key in witness]
    except TheoryCheckError as error:
        return markup.note(f"No picture: {error}.")
    if witness["kind"] in ("cancellation", "replication", "inseparable"):
        return markup.picture(*_violation(models[0], witness, groups), legend=legend)
    if "dual" in witness:
        titles = [_FAMILIES[model.family] for model in models]
    else:
        titles = ["the model", "its twin"] if witness["kind"] in ("twin", "merger") else ["first", "second"]
    return markup.picture(
        side_by_side(models, titles if len(models) == 2 else [""] * len(models), groups), legend=legend
    )


def verdict_html(verdict: Verdict, lead: str = "") -> str:
    """The verdict and its witness. `lead` replaces the status where that alone would mislead."""
    start = f"<b>{lead}</b>" if lead else markup.status(verdict.status)
    assuming = f"; assuming {', '.join(verdict.assumptions)}" if verdict.assumptions else ""
    scope = markup.note(f"Scope: {verdict.scope}{assuming}.")
    return markup.paragraph(f"{start}: {markup.text(verdict.reason)}") + scope + witness_html(verdict.witness)


def effect_html(effect: Effect) -> str:
    values = " &nbsp;or&nbsp; ".join(map(markup.formula, effect.values[: markup.SHOWN_ROWS]))
    if len(effect.values) > markup.SHOWN_ROWS:
        values += f", and {len(effect.values) - markup.SHOWN_ROWS:,} more values"
    subject = markup.text(f"Effect of {name_text(effect.cause)} on {name_text(effect.outcome)}")
    return markup.paragraph(f"<b>{subject}</b>: {values}") + verdict_html(effect.verdict)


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
    yield "DOG class", "", markup.text(str(report.dog))
    for label, verdict in (("Model", report.model_identified), ("Structure", report.structure_identified)):
        yield f"{label} identified", markup.status(_ANSWERS[verdict.status]), markup.text(verdict.reason)


def report_html(report: Report) -> str:
    _, verdict, rest = headline(report)
    parts = [
        markup.paragraph(f"<b>{markup.text(verdict.capitalize())}</b>: {markup.text(rest)}"),
        markup.note(
            f"{_FAMILIES[report.family]}, {report.scope}. print() also reports on each edge and weight."
        ),
        markup.notes(report.notices, "Notice: "),
        markup.table(_report_rows(report)),
    ]
    groups: Groups = ()
    boxes = ""
    if report.family != "mixed":
        found = report.dog if report.faithfulness_b.status == "holds" else report.aog
        groups = found.groups
        boxes = f"Shaded: the groups of the {found.grouping.upper()}." * any(len(g) > 1 for g in groups)
    checked = (report.separability, report.faithfulness_a, report.faithfulness_b, report.model_identified)
    witnesses = [verdict.witness for verdict in checked if verdict.status == "fails" and verdict.witness]
    parts.append(markup.row(witness_html(w, groups, legend=not index) for index, w in enumerate(witnesses)))
    if not witnesses:
        parts.append(markup.picture(side_by_side([report.model], [""], groups)))
    return "".join([*parts, markup.note(boxes)])
