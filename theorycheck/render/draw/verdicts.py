"""Pictures of witnesses, classes and reports. With `part`, each is cut to fit a notebook."""

from collections.abc import Mapping
from itertools import islice

from theorycheck.core import limits
from theorycheck.core.verdict import Status, Verdict
from theorycheck.core.witnesses import (
    CancellationWitness,
    CasesWitness,
    CounterexampleWitness,
    DistributionsWitness,
    ExplanationWitness,
    InseparableWitness,
    NoExplanationWitness,
    ReplicationWitness,
    RivalWitness,
    TransposeWitness,
    Witness,
    of_shape,
)
from theorycheck.formats.graphs.language import parse
from theorycheck.identify.known.report import KnownReport
from theorycheck.identify.report import Report
from theorycheck.identify.unknown.classes import EquivalenceClass
from theorycheck.models.assembly import Edge
from theorycheck.models.model import Model
from theorycheck.models.names import name_text
from theorycheck.models.orientation import family_title, orientation_of
from theorycheck.render.draw.drawing import MOST_PANELS, Drawing, Groups, shown_part, side_by_side
from theorycheck.render.draw.scene import Tone, panel_of, toned, with_paths

_MODEL, _GIVEN, _FITTED = "the model", "the given graph", "the given graph, fitted"
_OPEN: dict[Status, tuple[Tone, str]] = {
    "fails": ("marked", "Orange: a weight that is not identified."),
    "undecided": ("second", "Blue: a weight that is undecided."),
}


def _on_a_graph(witness: Witness) -> dict[str, str]:
    """The models of a witness about a given graph, by their titles; nothing for any other witness."""
    titled = {_MODEL: witness["model"]}
    if about := of_shape(witness, RivalWitness) or of_shape(witness, CasesWitness):
        titled |= {_FITTED: about["fitted"]["other"]} if "fitted" in about else {}
        return titled | ({"a rival": rival["other"]} if (rival := of_shape(witness, RivalWitness)) else {})
    if explanation := of_shape(witness, ExplanationWitness):
        return titled | {_FITTED: explanation["other"]}
    if obstacle := of_shape(witness, NoExplanationWitness):
        return titled | {_GIVEN: obstacle.get("graph", obstacle["model"])}
    return {}


def _witness_models(witness: Witness) -> list[Model]:
    texts = _on_a_graph(witness).values() or [witness.get(key) for key in ("model", "other", "dual")]
    return [parse(text) for text in texts if isinstance(text, str)]


def verdict_models(verdict: Verdict) -> list[Model]:
    """The model that a verdict is about, and the second model of its witness if there is one."""
    if verdict.witness is not None:
        return _witness_models(verdict.witness)
    return [verdict.claim.model] if verdict.claim and isinstance(verdict.claim.model, Model) else []


def witness_picture(witness: Witness | None, groups: Groups = (), *, part: bool = False) -> Drawing | None:
    """The model with what the witness names in colour, or beside the witness's second model."""
    if witness is None or not (models := _witness_models(witness)):
        return None
    model = models[0]

    def coloured(
        key: str, tones: Mapping[str, Tone], edges: Mapping[Edge, Tone], paths: Groups = ()
    ) -> Drawing:
        focus = [name for names in (tones, *paths, *edges) for name in names]
        panel = panel_of(model, groups=groups, only=shown_part(model, focus) if part else None)
        return Drawing([model], [with_paths(toned(toned(panel, tones), edges), paths)], [key])

    if found := of_shape(witness, CounterexampleWitness):
        evidence = found["evidence"]
        if evidence and evidence.get("model") == found["model"]:
            return witness_picture(evidence, part=part)
    if cancelling := of_shape(witness, CancellationWitness):
        ends: dict[str, Tone] = {cancelling["cause"]: "marked", cancelling["outcome"]: "marked"}
        return coloured("In colour: the paths that cancel.", ends, {}, cancelling["paths"])
    if replication := of_shape(witness, ReplicationWitness):
        target = replication["variable"]
        tones: dict[str, Tone] = {**dict.fromkeys(replication["replicated_by"], "second"), target: "marked"}
        key = f"Blue: what replicates {name_text(target)}. Orange: the edges that it makes needless."
        return coloured(key, tones, dict.fromkeys(_needless_edges(model, replication), "marked"))
    if inseparable := of_shape(witness, InseparableWitness):
        tones = {inseparable["column"]: "marked"}
        # The other column can be a measurement error, which is not drawn.
        tones |= {name: "second" for name in model.kinds if name == inseparable["proportional_to"]}
        return coloured("Orange: a latent that cannot be separated.", tones, {})
    if len(titles := list(_on_a_graph(witness))) > 1:
        return side_by_side(models, titles, part=part, as_graphs=_GIVEN in titles)
    if of_shape(witness, DistributionsWitness):
        return side_by_side(models, ["first", "second"], part=part, as_graphs=True)
    if of_shape(witness, TransposeWitness):
        titles = [family_title(each.family) for each in models]
    elif witness["kind"] in ("twin", "merger", "class_member"):
        titles = ["the model", "its twin"]
    else:
        titles = ["first", "second"] if len(models) == 2 else [""]
    return side_by_side(models, titles, groups, part=part)


def _needless_edges(model: Model, witness: ReplicationWitness) -> list[Edge]:
    orientation, near = orientation_of(model.family), (witness["variable"], witness.get("apart_from"))
    oriented = {edge: orientation.edge(*edge) for edge in model.edges}
    return [
        edge for edge, (far, end) in oriented.items() if end in near and far not in witness["replicated_by"]
    ]


def class_picture(found: EquivalenceClass, most: int | None = None, *, part: bool = False) -> Drawing:
    """The members, or the first `most`, with the groups shaded."""
    if most is None:
        limits.enforce(found.size, MOST_PANELS, "members of a class in one drawing")
    members = list(islice(found, most))
    if not members:
        return side_by_side([found.model], ["the model, which is not a member"], part=part)
    first = "the model" if found.holds_model else "member 1"
    titles = [first, *(f"member {number}" for number in range(2, len(members) + 1))]
    return side_by_side(members, titles, found.groups, part=part)


def reported_class(report: Report) -> EquivalenceClass | None:
    """The narrowest class whose faithfulness the model is known to meet, or else the AOG class."""
    found = report._class("dog" if report._assumptions.narrowing[1].status == "holds" else "aog")
    # The class of a mixed model that is not minimal has the groups of another model.
    return found if isinstance(found, EquivalenceClass) and found.model is report.model else None


def shading_key(found: EquivalenceClass | None) -> list[str]:
    if found is None or all(len(group) == 1 for group in found.groups):
        return []
    return [f"Shaded: the groups of the {found.grouping.upper()}."]


def report_picture(report: Report, *, part: bool = False) -> Drawing:
    """The model as it was checked, with its groups."""
    model, found = report.model, reported_class(report)
    panel = panel_of(model, groups=found.groups if found else (), only=shown_part(model) if part else None)
    return Drawing([model], [panel], shading_key(found))


def known_models(report: KnownReport) -> list[Model]:
    return [report.model] if report.graph is report.model else [report.model, report.graph]


def known_picture(report: KnownReport, *, part: bool = False) -> Drawing:
    """The model with its open weights in colour, or beside the other graph that is assumed."""
    if len(models := known_models(report)) > 1:
        return side_by_side(models, [_MODEL, _GIVEN], part=part, as_graphs=True)
    panel = panel_of(report.model, only=shown_part(report.model) if part else None)
    statuses = {edge: report._weight_verdict(edge).status for edge in panel.arrows}
    tones = {edge: _OPEN[status][0] for edge, status in statuses.items() if status in _OPEN}
    keys = [key for status, (_, key) in _OPEN.items() if status in statuses.values()]
    return Drawing(models, [toned(panel, tones)], keys)
