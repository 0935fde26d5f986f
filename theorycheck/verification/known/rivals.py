"""Whether some weights are a rival: they lie on the graph, obey it, and give the model's data."""

from collections.abc import Mapping

import sympy

from theorycheck.models.constraints import Constraint, placeholder
from theorycheck.models.model import Model
from theorycheck.models.names import edge_text
from theorycheck.verification.known.equations import slopes_of
from theorycheck.verification.known.linear import Form
from theorycheck.verification.known.replay import listed_in
from theorycheck.verification.known.settings import ZERO, Setting, Weighting
from theorycheck.verification.ledger import Ledger, Saved, expect

_BROKEN = "it breaks a constraint of the graph"


def _sharing(weighting: Weighting, node: str) -> set[str]:
    return {other for other, way in weighting.ways.items() if way == weighting.ways[node]}


def _variance_factor(setting: Setting, rival: Weighting, node: str) -> int | None:
    """The variance of a noise over its true one, if the rival can make do with the true noise rescaled."""
    true = setting.true
    if rival.ways[node] == ZERO:
        return 1
    if (
        setting.is_own
        and rival.ways[node] == true.ways[node]
        and _sharing(rival, node) == _sharing(true, node)
    ):
        return setting.point.ratio(true.scales[node] ** 2, rival.scales[node] ** 2)
    return None


def _is_surely_obeyed(setting: Setting, constraint: Constraint, model: Model, rival: Weighting) -> bool:
    """Rejects a constraint that is surely broken. The graph's own weights and variances obey it."""
    point, own, new, noises = setting.point, [], [], []
    for part in constraint.parameters:
        if len(part) == 2:
            own.append(setting.graph.weights[part])
            new.append(rival.weight(part))
        elif (factor := _variance_factor(setting, rival, part[0])) is None:
            return False
        else:
            noises.append(part[0])
            own.append(point.draw(("variance", part)))
            new.append(own[-1] * factor)
    value = point.of_constraint(constraint, new)
    if not noises and constraint.relation == "==":
        expect(value == 0, _BROKEN)
        return True
    if value == point.of_constraint(constraint, own):
        return True
    if noises:
        is_known = constraint.relation == "==" and len(own) == 1 and slopes_of(constraint)
        expect(not (is_known and len(_sharing(rival, noises[0])) == 1), _BROKEN)
        return False
    weights = (model.edges.get((part[0], part[-1]), sympy.S.Zero) for part in constraint.parameters)
    exact = constraint.expression.xreplace({placeholder(n): weight for n, weight in enumerate(weights)})
    expect(not exact.is_Rational or exact.p >= (constraint.relation == ">"), _BROKEN)
    return bool(exact.is_Rational)


def on_graph(setting: Setting, ledger: Ledger, text: str, at: Mapping[str, int] | None = None) -> Weighting:
    """The model of `text` as a rival, but for its noises. `at` gives some of its symbols their values."""
    graph, model, point = setting.graph, ledger.parsed(text), setting.point.at(at or {})
    expect(model.kinds == graph.model.kinds, "it does not have the variables of the graph")
    expect(model.edges.keys() <= graph.model.edges.keys(), "it has an edge that the graph lacks")
    weights = {(name, label): 1 for label, name in graph.errors.items()}
    weights |= {edge: point.value(weight) for edge, weight in model.edges.items()}
    for edge, weight in graph.fixed.items():
        expect(weights.get(edge) == weight, f"it changes the fixed weight of {edge_text(*edge)}")
    for tie in graph.ties:
        expect(len({weights.get(e, 0) for e in tie}) == 1, f"it breaks the tie of {edge_text(*min(tie))}")
    rival = setting.rival(weights)
    if not all([_is_surely_obeyed(setting, other, model, rival) for other in graph.others]):  # noqa: C419
        ledger.skip("", "whether it obeys a constraint turns on the variances, or on the signs of symbols")
    return rival


def _check_noises(setting: Setting, groups: list[Saved], rival: Weighting) -> None:
    """Each group's columns are the given multiples of one vector, and the other columns are unchanged."""
    point, sides = setting.point, {"model": setting.true, "other": rival}
    left: dict[str, dict[str, Form]] = {
        side: {node: column for node, column in weighting.columns.items() if column}
        for side, weighting in sides.items()
    }
    for group in groups:
        vectors = set()
        for side, weighting in sides.items():
            expect(group[side], "a group of noises has an empty side")
            for node, multiple in group[side].items():
                expect(left[side].pop(node, None), f"the noise of {node} has no column, or is used twice")
                vectors.add((weighting.ways[node], point.ratio(weighting.scales[node], point.read(multiple))))
        expect(len(vectors) == 1, "the columns of a group of noises are not those multiples of one vector")
    expect(left["model"] == left["other"], "a noise that is in no group does not keep its column")


def checked_rival(setting: Setting, ledger: Ledger, data: Saved) -> Weighting:
    """The weights `other` of `data`, which with its `noises` give the model's distribution."""
    rival = on_graph(setting, ledger, data["other"])
    _check_noises(setting, listed_in(data, "noises"), rival)
    return rival
