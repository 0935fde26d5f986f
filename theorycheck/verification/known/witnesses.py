"""The witnesses on a known graph. Each check returns what its witness has shown.

Weights are a rival if they lie on the graph, obey its constraints, and give the model's distribution.
"""

from itertools import chain
from typing import NamedTuple

import sympy

from theorycheck.models.constraints import Constraint, placeholder
from theorycheck.models.model import Model, constraints_of, gaussian_errors
from theorycheck.models.names import edge_text
from theorycheck.verification.arithmetic import ModularPoint
from theorycheck.verification.context import Context, Saved, expect, listed_in, one_of
from theorycheck.verification.known.mixed import MixedNetwork
from theorycheck.verification.known.proofs import CaseEquations, open_cases, replay
from theorycheck.verification.known.settings import (
    ZERO,
    Estimand,
    Setting,
    Values,
    WeightedNetwork,
    setting_of,
)

_BROKEN = "it breaks a constraint of the graph"


class Shown(NamedTuple):
    """The count of values that is `proved`, which is "unknown" if `values` may be only some of them."""

    proved: str
    values: Values = ()
    has_undefined: bool = False
    # From the solver: a polynomial whose simple roots include every complex value.
    roots: list[int] | None = None


def _sharing(weighting: WeightedNetwork, node: str) -> set[str]:
    return {other for other, way in weighting.ways.items() if way == weighting.ways[node]}


def _variance_factor(setting: Setting, rival: WeightedNetwork, node: str) -> int | None:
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


def _is_surely_obeyed(setting: Setting, constraint: Constraint, model: Model, rival: WeightedNetwork) -> bool:
    """Rejects a constraint that is surely broken. The graph's own weights and variances obey it."""
    point, own, new, noises = setting.point, [], [], []
    for part in constraint.parameters:
        if len(part) == 2:
            own.append(setting.graph.weights[part])
            new.append(rival.weight(part))
        elif len(part) > 1 or (factor := _variance_factor(setting, rival, part[0])) is None:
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
        is_known = constraint.relation == "==" and len(own) == 1 and point.coefficients(constraint)
        expect(not (is_known and len(_sharing(rival, noises[0])) == 1), _BROKEN)
        return False
    weights = {
        placeholder(n): model.edges.get((part[0], part[-1]), sympy.S.Zero)
        for n, part in enumerate(constraint.parameters)
    }
    exact = constraint.expression.xreplace(weights)
    expect(not exact.is_Rational or exact.p >= (constraint.relation == ">"), _BROKEN)
    return bool(exact.is_Rational)


def _on_graph(setting: Setting, context: Context, text: str, point: ModularPoint) -> WeightedNetwork:
    """The model of `text` as a rival, but for its noises. Its symbols take their values from `point`."""
    graph, model = setting.graph, context.parsed(text)
    expect(model.kinds == graph.model.kinds, "it does not have the variables of the graph")
    expect(model.edges.keys() <= graph.model.edges.keys(), "it has an edge that the graph lacks")
    weights = graph.measurements | {edge: point.value(weight) for edge, weight in model.edges.items()}
    for edge, weight in graph.fixed.items():
        expect(weights.get(edge) == weight, f"it changes the fixed weight of {edge_text(*edge)}")
    for tie in graph.ties:
        expect(len({weights.get(e, 0) for e in tie}) == 1, f"it breaks the tie of {edge_text(*min(tie))}")
    rival = setting.rival(weights)
    if not all([_is_surely_obeyed(setting, other, model, rival) for other in graph.others]):  # noqa: C419
        context.skip("", "whether it obeys a constraint turns on the variances, or on the signs of symbols")
    return rival


def _check_noises(setting: Setting, groups: list[Saved], rival: WeightedNetwork) -> None:
    """Each group's columns are the given multiples of one vector, and the other columns are unchanged."""
    point, sides = setting.point, {"model": setting.true, "other": rival}
    left = {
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


def _checked_rival(setting: Setting, context: Context, data: Saved) -> WeightedNetwork:
    """The weights `other` of `data`, which with its `noises` give the model's distribution."""
    rival = _on_graph(setting, context, data["other"], context.point)
    _check_noises(setting, listed_in(data, "noises"), rival)
    return rival


def _setting(witness: Saved, context: Context) -> Setting:
    expect(witness.get("graph", "") is not None, "its graph is no text")
    for text in (witness[key] for key in ("model", "graph") if key in witness):
        model = context.parsed(text)
        expect(not (model.gaussian or gaussian_errors(model)), "it takes a Gaussian noise as non-Gaussian")
        if any(not other.is_on_weights for other in constraints_of(model).others):
            graph = context.kept(MixedNetwork, text)
            # A noise that is added to a childless variable adds the same column to every rival.
            expect(
                not any(graph.children[n] for n in graph.nodes if n not in graph.noisy),
                "it counts on a noise that is zero",
            )
    return setting_of(context, witness["model"], witness.get("graph"))


def _first(setting: Setting, witness: Saved, context: Context) -> WeightedNetwork:
    """The rival that gives the first value: on the model's own graph, the truth."""
    if setting.is_own:
        expect("fitted" not in witness, "it has fitted weights, but no other graph")
        return setting.true
    if "fitted" not in witness and not setting.graph.model.edges:
        return setting.rival(setting.graph.weights)
    return _checked_rival(setting, context, witness["fitted"])


def _around(setting: Setting, rival: WeightedNetwork) -> CaseEquations:
    """The equations of all nodes, with each in the direction that it has in `rival`."""
    return CaseEquations(
        setting, {node: 1 << way for node, way in rival.ways.items()}, setting.graph.nodes[::-1]
    )


def _unscaled(setting: Setting, witness: Saved, context: Context, first: WeightedNetwork) -> frozenset[str]:
    graph, named = setting.graph, frozenset(listed_in(witness, "up_to_scale"))
    expect(named <= graph.latents, "only a latent's scale can be open")
    found = set(filter(_around(setting, first).has_open_scale, graph.latents))
    if named != found:
        is_doubtful = not setting.is_own or (named > found and (graph.ties or graph.others))
        expect(is_doubtful, "`up_to_scale` does not list the latents whose scale is open")
        context.skip("up_to_scale", "other latents than these have an open scale in the first rival")
    return named


def _quantities(setting: Setting, witness: Saved, context: Context, first: WeightedNetwork) -> list[Estimand]:
    """What it is about. For the model, that is each weight, or each at the latents in `variables`."""
    about = one_of(witness, "about", "model", "weight", "effect")
    names, model = listed_in(witness, "variables"), setting.graph.model
    if about == "model":
        unscaled = _unscaled(setting, witness, context, first)
        chosen = set(names or model.kinds)
        expect(len(unscaled & chosen) == len(names) or not names, "it names no latents with an open scale")
        return [Estimand(False, edge, unscaled) for edge in model.edges if not chosen.isdisjoint(edge)]
    expect(witness["up_to_scale"] == [], "only the model can be identified up to scales")
    cause, outcome = names
    expect(about == "effect" or (cause, outcome) in model.edges, "it names no edge")
    expect(model.kinds.keys() >= {cause, outcome}, "it names no effect")
    return [Estimand(about == "effect", (cause, outcome))]


def cases(witness: Saved, context: Context) -> Shown:
    setting = _setting(witness, context)
    first = _first(setting, witness, context)
    values = {q: q.value(setting, first) for q in _quantities(setting, witness, context, first)}
    expect(None not in values.values(), "setting the cause leaves a loop with no solution")
    has_undefined = replay(setting, witness["proof"], {q: (value,) for q, value in values.items()})
    return Shown("one", tuple(values.values()), has_undefined)


def _check_family(setting: Setting, family: Saved, context: Context, quantity: Estimand) -> None:
    """Along a curve of rivals the value is a rational function, so two values mean infinitely many."""
    name, given = family["symbol"], (*setting.truth.model.symbols, *setting.graph.model.symbols)
    expect(all(name != symbol.name for symbol in given), "the symbol of its family is one of the model's")
    points = (context.point, context.point.at({name: context.point.draw(("family", name))}))
    values = {quantity.value(setting, _on_graph(setting, context, family["other"], at)) for at in points}
    expect(len(values - {None}) == 2, "the value does not change along its family")


def rival(witness: Saved, context: Context) -> Shown:
    setting = _setting(witness, context)
    first, second = _first(setting, witness, context), _checked_rival(setting, context, witness)
    quantities = _quantities(setting, witness, context, first)
    if witness["about"] == "model":
        differs = any(q.value(setting, first) != q.value(setting, second) for q in quantities)
        expect(differs, "its rival has the same weights, up to the open scales")
        expect(witness.keys().isdisjoint(("further", "proof", "family")), "a model has no count of values")
        return Shown("unknown")
    (quantity,), graph = quantities, setting.graph
    further = (_checked_rival(setting, context, data) for data in listed_in(witness, "further"))
    values = tuple(quantity.value(setting, found) for found in chain((first, second), further))
    expect(None not in values, "in a rival, setting the cause leaves a loop with no solution")
    expect(len(set(values)) == len(values), "its rivals do not give different values")
    if "family" in witness:
        _check_family(setting, witness["family"], context, quantity)
    if "proof" in witness:
        return Shown("finite", values, replay(setting, witness["proof"], {quantity: values}))
    # With no constraints, nearly every solution that has the directions of a rival is one too.
    is_infinite = "family" in witness or (
        not (graph.ties or graph.others) and quantity.value(setting, _around(setting, second)) != values[1]
    )
    return Shown("infinite" if is_infinite else "unknown", values)


def explanation(witness: Saved, context: Context) -> None:
    _checked_rival(_setting(witness, context), context, witness)


def no_explanation(witness: Saved, context: Context) -> Shown:
    setting = _setting(witness, context)
    expect(not any(open_cases(setting, witness["proof"], setting.by_support)), "a case is not excluded")
    return Shown("none")
