"""Pictures of witnesses, classes, reports and fits. With `part`, each is cut to fit a notebook."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from theorycheck.core import limits
from theorycheck.core.blocks import Status
from theorycheck.core.errors import LimitError
from theorycheck.core.verdict import Verdict
from theorycheck.formats.graphs.language import parse
from theorycheck.identify.known.report import KnownReport
from theorycheck.identify.report import Report
from theorycheck.identify.unknown.classes import EquivalenceClass
from theorycheck.models.model import Model, hidden_causes
from theorycheck.models.names import name_text
from theorycheck.models.orientation import family_title, orientation_of
from theorycheck.render.draw.drawing import MOST_PANELS, Drawing, shown_part, side_by_side
from theorycheck.render.draw.scene import (
    Arrow,
    Groups,
    Panel,
    Tone,
    Tones,
    panel_of,
    path_tones,
    text_label,
    toned,
    with_arcs,
)
from theorycheck.render.notation import number

if TYPE_CHECKING:
    from theorycheck.estimate.result import Fit
    from theorycheck.recovery.result import Recovery

# A witness, of any kind.
Data = Mapping[str, Any]

# An edge in a smaller share of the resamples is dashed.
RARE = 0.8
# The thickness of an edge that is in no resample, and what all of them add to it.
_THINNEST, _THICKENING = 0.6, 1.2

_MODEL, _GIVEN, _FITTED = "the model", "the given graph", "the given graph, fitted"
# The title of the second model of a witness, by its kind.
_SECOND = {"rival": "a rival", "explanation": _FITTED, "no_explanation": _GIVEN}
_SECOND |= dict.fromkeys(("twin", "merger", "class_member"), "its twin")
_OPEN_TONES: dict[Status, Tone] = {"holds": "plain", "fails": "marked", "undecided": "second"}
_OPEN_KEYS = {
    "marked": "Orange: a weight that is not identified.",
    "second": "Blue: a weight that is undecided.",
}


def _panel(model: Model, part: bool, groups: Groups = (), focus: Iterable[str] = ()) -> Panel:
    return panel_of(model, groups=groups, only=shown_part(model, focus) if part else None)


def _witness_models(witness: Data) -> dict[str, Model]:
    """The models of a witness, by their titles."""
    second = witness.get("other", witness.get("dual"))
    if witness["kind"] == "no_explanation":
        second = witness.get("graph", witness["model"])
    title = _SECOND.get(witness["kind"], "second")
    texts = {
        "first" if second and title == "second" else _MODEL: witness["model"],
        _FITTED: witness.get("fitted", {}).get("other"),
        title: second,
    }
    models = {title: parse(text) for title, text in texts.items() if text}
    if "at" in witness:
        # The solver's rival is for these values of the symbols.
        model, at = models[_MODEL], witness["at"]
        models[_MODEL] = model.subs({symbol: at[symbol.name] for symbol in model.symbols})
    return models


def verdict_models(verdict: Verdict) -> list[Model]:
    """The model that a verdict is about, and the second model of its witness if there is one."""
    if verdict.witness is not None:
        return list(_witness_models(verdict.witness).values())
    return [verdict.claim.model] if verdict.claim and isinstance(verdict.claim.model, Model) else []


def witness_picture(witness: Data | None, groups: Groups = (), *, part: bool = False) -> Drawing | None:
    """The model with what the witness names in colour, or beside the witness's second model."""
    if witness is None:
        return None
    if (evidence := witness.get("evidence")) and evidence.get("model") == witness["model"]:
        return witness_picture(evidence, part=part)
    titled, kind = _witness_models(witness), witness["kind"]
    models, titles = list(titled.values()), list(titled) if len(titled) > 1 else []
    model, focus = models[0], []
    tones: Tones
    if kind == "cancellation":
        key, focus = "In colour: the paths that cancel.", witness["paths"]
        tones = {witness["cause"]: "marked", witness["outcome"]: "marked", **path_tones(focus)}
    elif kind == "replication":
        target, members = witness["variable"], witness["replicated_by"]
        key = f"Blue: what replicates {name_text(target)}. Orange: the edges that it makes needless."
        for edge in model.edges:
            far, near = orientation_of(model.family).edge(*edge)
            if near in (target, witness.get("apart_from")) and far not in members:
                focus.append(edge)
        tones = dict.fromkeys(members, "second")
        tones.update(dict.fromkeys([target, *focus], "marked"))
    elif kind == "inseparable":
        key = "Orange: a latent that cannot be separated."
        tones = {witness["column"]: "marked", witness["proportional_to"]: "second"}
    else:
        if kind == "transpose":
            titles = [family_title(each.family) for each in models]
        as_graphs = kind in ("no_explanation", "distributions")
        return side_by_side(models, titles, groups, part=part, as_graphs=as_graphs)
    panel = _panel(model, part, groups, chain(filter(model.kinds.__contains__, tones), *focus))
    return Drawing(models, [toned(panel, tones)], [key])


def class_picture(found: EquivalenceClass, most: int | None = None, *, part: bool) -> Drawing:
    """The members, or the first `most`, with the groups shaded."""
    if most is None:
        limits.enforce(found.size, MOST_PANELS, "members of a class in one drawing")
    members = list(islice(found, most))
    if not members:
        return side_by_side([found.model], ["the model, which is not a member"], part=part)
    titles = [f"member {place + 1}" for place in range(len(members))]
    if found.holds_model:
        titles[0] = _MODEL
    return side_by_side(members, titles, found.groups, part=part)


def shaded_groups(report: Report) -> tuple[Groups, list[str]]:
    """The groups of several variables, and their key.

    They are those of the narrowest class whose faithfulness the model is known to meet, or else of the AOG.
    """
    with suppress(LimitError):
        found = report.dog if report.answers.narrowing[1].status == "holds" else report.aog
        groups = [group for group in found.groups if len(group) > 1]
        # The class of a mixed model that is not minimal has the groups of another model.
        if groups and found.model is report.model:
            return groups, [f"Shaded: the groups of the {found.grouping.upper()}."]
    return [], []


def report_picture(report: Report, *, part: bool) -> Drawing:
    """The model as it was checked, with its groups."""
    groups, key = shaded_groups(report)
    panel = with_arcs(_panel(report.model, part, groups), hidden_causes(report.given_model))
    return Drawing([report.model], [panel], key)


def known_models(report: KnownReport) -> list[Model]:
    return [report.model] if report.graph is report.model else [report.model, report.graph]


def known_picture(report: KnownReport, *, part: bool) -> Drawing:
    """The model with its open weights in colour, or beside the other graph that is assumed."""
    if len(models := known_models(report)) > 1:
        return side_by_side(models, [_MODEL, _GIVEN], part=part, as_graphs=True)
    panel = with_arcs(_panel(report.model, part), hidden_causes(report.model))
    tones = {edge: _OPEN_TONES[report.weight_among_all(edge).status] for edge in panel.arrows}
    keys = [key for tone, key in _OPEN_KEYS.items() if tone in tones.values()]
    return Drawing(models, [toned(panel, tones)], keys)


def confidence_drawing(result: "Fit | Recovery", *, part: bool) -> Drawing:
    """The model with standard errors on its edges, the doubtful ones dashed and the open ones in colour."""
    from theorycheck.estimate.given.result import GivenFit
    from theorycheck.estimate.result import Fit

    model, errors, is_given = result.model, result.standard_errors, isinstance(result, GivenFit)
    found = {(each.parent, each.child): each for each in result.edges} if isinstance(result, Fit) else {}
    shares = {edge: each.frequency for edge, each in found.items() if each.frequency is not None}
    tones: Tones = {
        edge: "marked" if each.edge_open else "second" for edge, each in found.items() if each.weight_open
    }
    doubts = {
        f"in under {RARE:.0%} of resamples": {edge for edge, share in shares.items() if share < RARE},
        "not in a graph that fits about as well": {edge for edge, each in found.items() if each.disputed},
    }
    if not isinstance(result, Fit):
        doubts = {"a close call": {(call.parent, call.child) for call in result.close_calls}}
        if not result.fits:
            doubts = {"the model does not fit the matrix": set(model.edges)}
    groups = () if is_given else result.dog.groups
    panel, arrows = with_arcs(_panel(model, part, groups), hidden_causes(model)), {}
    for edge, arrow in panel.arrows.items():
        label = arrow.label
        if edge in errors and model.edges[edge].is_Rational:
            label = text_label(f"{number(float(model.edges[edge]))} ± {number(errors[edge], 2)}")
        is_doubtful = any(edge in edges for edges in doubts.values())
        thickness = _THINNEST + _THICKENING * shares[edge] if edge in shares else 1
        arrows[edge] = Arrow(label, tones.get(edge, "plain"), is_doubtful, thickness)
    reasons = ", or ".join(text for text, edges in doubts.items() if edges & arrows.keys())
    open_weight = "the data leave open" if is_given else "differs in another member"
    keys = {
        "Each weight has its standard error.": errors,
        "A thicker edge is in more of the resamples.": shares,
        f"Dashed: {reasons}.": reasons,
        "Shaded: a group of the DOG.": panel.groups,
        "Orange: an edge that another member of the class lacks.": "marked" in tones.values(),
        f"Blue: a weight that {open_weight}.": "second" in tones.values(),
    }
    return Drawing([model], [replace(panel, arrows=arrows, needs_room=True)], filter(keys.get, keys))
