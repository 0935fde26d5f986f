"""The witnesses on a known graph. Each check returns what its witness has shown."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain

from theorycheck.core.witnesses import WITNESS_FORMAT
from theorycheck.verification.known.equations import Equations
from theorycheck.verification.known.networks import Network, network_of
from theorycheck.verification.known.quantities import Quantity, Value
from theorycheck.verification.known.replay import Replay, listed_in
from theorycheck.verification.known.rivals import checked_rival, on_graph
from theorycheck.verification.known.settings import Setting, Weighting, setting_of
from theorycheck.verification.ledger import Ledger, Saved, expect, expect_format


@dataclass(frozen=True)
class Shown:
    """The `count` of values that is proved, which is "unknown" if `values` may be only some of them."""

    count: str
    values: tuple[Value, ...] = ()
    has_undefined: bool = False


def _setting(witness: Saved, ledger: Ledger) -> Setting:
    expect(witness.get("graph", "") is not None, "its graph is no text")
    return setting_of(ledger, witness["model"], witness.get("graph"))


def _first(setting: Setting, witness: Saved, ledger: Ledger) -> Weighting:
    """The rival that gives the first value: on the model's own graph, the truth."""
    if setting.is_own:
        expect("fitted" not in witness, "it has fitted weights, but no other graph")
        return setting.true
    if "fitted" not in witness and not setting.graph.model.edges:
        return setting.rival(setting.graph.weights)
    return checked_rival(setting, ledger, witness["fitted"])


def _around(setting: Setting, rival: Weighting, nodes: list[str]) -> Equations:
    """The equations of `nodes`, with each node in the direction that it has in `rival`."""
    return Equations(setting, {node: 1 << way for node, way in rival.ways.items()}, nodes)


def _unscaled(setting: Setting, witness: Saved, ledger: Ledger, first: Weighting) -> frozenset[str]:
    graph, named = setting.graph, frozenset(listed_in(witness, "up_to_scale"))
    expect(named <= graph.latents, "only a latent's scale can be open")
    equations = _around(setting, first, graph.nodes[::-1])
    found = set(filter(equations.has_open_scale, graph.latents))
    if named != found:
        is_doubtful = not setting.is_own or (named > found and (graph.ties or graph.others))
        expect(is_doubtful, "`up_to_scale` does not list the latents whose scale is open")
        ledger.skip("up_to_scale", "other latents than these have an open scale in the first rival")
    return named


def _quantities(setting: Setting, witness: Saved, ledger: Ledger, first: Weighting) -> list[Quantity]:
    """What it is about. For the model, that is each weight, or each at the latents in `variables`."""
    about, names, model = witness["about"], listed_in(witness, "variables"), setting.graph.model
    if about == "model":
        unscaled = _unscaled(setting, witness, ledger, first)
        chosen = set(names or model.kinds)
        expect(len(unscaled & chosen) == len(names) or not names, "it names no latents with an open scale")
        return [Quantity(False, edge, unscaled) for edge in model.edges if not chosen.isdisjoint(edge)]
    expect(about in ("weight", "effect") and witness["up_to_scale"] == [], "what it is about is unknown")
    cause, outcome = names
    if about == "weight":
        expect((cause, outcome) in model.edges, "it names no edge")
    expect(model.kinds.keys() >= {cause, outcome}, "it names no effect")
    return [Quantity(about == "effect", (cause, outcome))]


def _replayed(setting: Setting, proof: Saved, wanted: dict[Quantity, tuple[Value, ...]]) -> bool:
    """Check that each quantity has no other values. Returns whether a case gives one none at all."""
    replay, splits = Replay(setting), listed_in(proof, "splits")
    by_ends = {tuple(split["variables"]): split for split in splits}
    expect(
        len(splits) == len(wanted) and by_ends.keys() == {quantity.ends for quantity in wanted},
        "its case splits are not one for each quantity",
    )
    start = replay.narrowed(proof)
    for quantity, values in wanted.items():
        replay.leaves_only(by_ends[quantity.ends], start, quantity, values)
    return replay.has_undefined


def cases(witness: Saved, ledger: Ledger) -> Shown:
    setting = _setting(witness, ledger)
    first = _first(setting, witness, ledger)
    values = {q: q.value(setting, first) for q in _quantities(setting, witness, ledger, first)}
    expect(None not in values.values(), "setting the cause leaves a loop with no solution")
    has_undefined = _replayed(setting, witness["proof"], {q: (value,) for q, value in values.items()})
    return Shown("one", tuple(values.values()), has_undefined)


def _check_family(setting: Setting, family: Saved, ledger: Ledger, quantity: Quantity) -> None:
    """Along a curve of rivals the value is a rational function, so two values mean infinitely many."""
    name, given = family["symbol"], (*setting.truth.model.symbols, *setting.graph.model.symbols)
    expect(all(name != symbol.name for symbol in given), "the symbol of its family is one of the model's")
    points = ({name: setting.point.draw(("family", number))} for number in (1, 2))
    values = {quantity.value(setting, on_graph(setting, ledger, family["other"], at)) for at in points}
    expect(len(values - {None}) == 2, "the value does not change along its family")


def rival(witness: Saved, ledger: Ledger) -> Shown:
    setting = _setting(witness, ledger)
    first, second = _first(setting, witness, ledger), checked_rival(setting, ledger, witness)
    quantities = _quantities(setting, witness, ledger, first)
    if witness["about"] == "model":
        differs = any(q.value(setting, first) != q.value(setting, second) for q in quantities)
        expect(differs, "its rival has the same weights, up to the open scales")
        expect(witness.keys().isdisjoint(("further", "proof", "family")), "a model has no count of values")
        return Shown("unknown")
    (quantity,), graph = quantities, setting.graph
    further = (checked_rival(setting, ledger, data) for data in listed_in(witness, "further"))
    values = tuple(quantity.value(setting, found) for found in chain((first, second), further))
    expect(None not in values, "in a rival, setting the cause leaves a loop with no solution")
    expect(len(set(values)) == len(values), "its rivals do not give different values")
    if "family" in witness:
        _check_family(setting, witness["family"], ledger, quantity)
    if "proof" in witness:
        return Shown("finite", values, _replayed(setting, witness["proof"], {quantity: values}))
    # With no constraints, nearly every solution that has the directions of a rival is one too.
    is_infinite = "family" in witness or (
        not (graph.ties or graph.others)
        and quantity.value(setting, _around(setting, second, graph.nodes[::-1])) != values[1]
    )
    return Shown("infinite" if is_infinite else "unknown", values)


def explanation(witness: Saved, ledger: Ledger) -> None:
    checked_rival(_setting(witness, ledger), ledger, witness)


def no_explanation(witness: Saved, ledger: Ledger) -> Shown:
    Replay(_setting(witness, ledger)).excludes_all(witness["proof"])
    return Shown("none")


def _is_generic(graph: Network) -> bool:
    """Whether each free weight, or tie, that no other constraint binds has a symbol of its own."""
    edges, bound = graph.model.edges, {*graph.fixed, *(p for c in graph.others for p in c.parameters)}
    uses = Counter(symbol for weight in edges.values() for symbol in weight.free_symbols)
    tie_of = {edge: tie for tie in graph.ties for edge in tie}
    ties = {tie_of.get(edge, frozenset([edge])) for edge in edges}
    return all(uses[edges[min(tie)]] == len(tie) for tie in ties if bound.isdisjoint(tie))


def status_of_distributions(witness: Saved) -> str:
    return "holds" if witness["parts"][0]["kind"] == "explanation" else "fails"


def distributions(witness: Saved, ledger: Ledger) -> None:
    first, second = (network_of(ledger, witness[key]) for key in ("model", "other"))
    parts, holds = listed_in(witness, "parts"), status_of_distributions(witness) == "holds"
    kinds = ["explanation"] * 2 if holds else ["no_explanation"]
    expect([part["kind"] for part in parts] == kinds, "its parts are not two explanations, or one obstacle")
    orders = [(first, second), (second, first)]
    for number, part in enumerate(parts):
        expect_format(part, WITNESS_FORMAT, "the witness")
        model, graph = (network_of(ledger, part[key]) for key in ("model", "graph"))
        allowed = [orders[number]] if holds else orders
        expect(any(model.same_as(a) and graph.same_as(b) for a, b in allowed), "a part is about other graphs")
        (explanation if holds else no_explanation)(part, ledger)
    if holds:
        expect(_is_generic(first) and _is_generic(second), "its weights are not generic")
        if any(len(part) == 2 for graph in (first, second) for c in graph.others for part in c.parameters):
            ledger.skip("", "the weights that a constraint binds are taken only at the values given")
