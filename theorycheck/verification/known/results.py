"""The results on a known graph: verdicts, effects with their formulas, reports and remedies."""

from collections.abc import Callable, Container, Iterable
from functools import partial
from itertools import product
from typing import Any, NamedTuple, cast

import sympy
from sympy.polys.galoistools import gf_eval

from theorycheck.algebra.weights import WeightReader
from theorycheck.core import limits
from theorycheck.core.witnesses import WITNESS_FORMAT
from theorycheck.models.constraints import Constraints, Edge
from theorycheck.models.model import expanded, gaussian_errors, with_gaussian
from theorycheck.models.names import arc_text
from theorycheck.verification.context import (
    NO_MODEL,
    Context,
    Rejected,
    Saved,
    Unchecked,
    assumed,
    check_scope,
    edge_of,
    ends_of,
    expect,
    expect_edges,
    expect_listed,
    listed_in,
    one_of,
    read_model,
)
from theorycheck.verification.known.covariances import ImpliedCovariances
from theorycheck.verification.known.mixed import MixedNetwork, Quantity, quantity_in
from theorycheck.verification.known.moments import check_bias, check_equation
from theorycheck.verification.known.settings import Network, Value, network_of, path_sum, setting_of
from theorycheck.verification.known.traces import Trace, true_data
from theorycheck.verification.known.witnesses import Shown
from theorycheck.verification.witnesses import check_status, check_witness

_COUNTS = {"holds": ("one",), "fails": ("none", "finite", "infinite", "unknown"), "undecided": ("unknown",)}

_ANOTHER = "its model is not the given one with those changes"


def check_summary(effect: Saved, context: Context) -> None:
    """The keys `grouping` and `identified`, which an effect has whether or not the graph is known."""
    one_of(effect, "grouping", "aog", "dog")
    with context.at("identified"):
        wanted = {"holds": True, "fails": False, "undecided": None}[effect["status"]]
        expect(effect["identified"] is wanted, "it disagrees with the status")


def _expect_same_graph(context: Context, text: str | None, wanted: str | None, complaint: str) -> None:
    """Two texts are to give one model, with the same marks and constraints, or else both to be missing."""
    if text != wanted:
        expect(
            text and wanted and network_of(context, text).content == network_of(context, wanted).content,
            complaint,
        )


class Given(NamedTuple):
    """The texts of the true model, and of the assumed graph unless that is the model's own."""

    model: str
    graph: str | None

    @classmethod
    def of(cls, data: Saved, model: str) -> "Given":
        expect(isinstance(data["given"], str), "what is given is no text")
        return cls(model, None if data["given"] == "graph" else data["given"])

    @property
    def assumed(self) -> str:
        return self.model if self.graph is None else self.graph

    def expect_same(self, other: "Given", context: Context, what: str) -> None:
        _expect_same_graph(context, self.model, other.model, f"{what} is about another model")
        _expect_same_graph(context, self.graph, other.graph, f"{what} assumes another graph")


def _check_terms(data: Saved, context: Context, given: Given, shown: object = None) -> None:
    """The scope and the assumptions leave out nothing that the answer rests on."""
    graph = network_of(context, given.assumed)
    typed, stated = context.kept(MixedNetwork, given.assumed), assumed(data)
    needed = {
        "unless_marked" if typed.gaussian else "non_gaussian",
        "own_graph" if given.graph is None else "given_graph",
    }
    if graph.constraints:
        needed.add("constraints")
    # The linear engine takes each <-> as one cause.
    if typed.arcs and data.get("witness", {}).get("format") == WITNESS_FORMAT:
        needed.add("linear_causes")
    elif typed.arcs and "linear_causes" not in stated:
        needed.add("any_dependence")
    if "latent" in typed.model.kinds.values() and "linear_causes" not in stated:
        needed.add("linear_latents")
    expect(
        needed <= stated and not stated >= {"linear_causes", "any_dependence"},
        "it omits an assumption that it needs",
    )
    is_symbolic = bool(context.kept(MixedNetwork, given.model).model.symbols) or (
        "linear_causes" in stated and bool(context.parsed(given.model).symbols)
    )
    # What another graph fixes or ties can bring symbols that the model lacks.
    expected = is_symbolic if is_symbolic or given.graph is None else None
    check_scope(data, expected, has_undefined=isinstance(shown, Shown) and shown.has_undefined)


def _topic(data: Saved, ends: Iterable[str]) -> tuple[str, ...]:
    about = data.get("about", "effect")
    return (about, data["expression"]) if about == "quantity" else (about, *ends)


def _quantity_of(data: Saved, context: Context, given: Given) -> Quantity:
    ends = [] if data.get("about") == "quantity" else list(ends_of(data))
    return quantity_in({"about": "effect"} | data, ends, context.kept(MixedNetwork, given.assumed))


def check_answer(data: Saved, context: Context, given: Given, *topic: str) -> Shown | None:
    """Recheck a verdict on `topic`, an aspect and its variables. Returns what its witness shows, if any."""
    shown, witness = check_status(data, context), data.get("witness")
    _check_terms(data, context, given, shown)
    if witness is not None:
        given.expect_same(Given(witness["model"], witness.get("graph")), context, "its witness")
        is_on_it = witness["kind"] in ("cases", "rival") and _topic(witness, witness["variables"]) == topic
        expect(is_on_it or witness["kind"] == "no_explanation", "its witness shows something else")
    elif data["status"] == "undecided":
        context.skip("", "it is left undecided")
    else:
        expect(data.get("witness_omitted"), "no witness shows it")
        context.skip("", "its witness was too large to write out")
    return cast(Shown | None, shown)


def verdict(data: Saved, context: Context) -> None:
    """A verdict outside any result, which its witness has to place."""
    shown, witness = check_status(data, context), data["witness"]
    expect("level" not in data, "its witness is not one of a comparison")
    _check_terms(data, context, Given(witness["model"], witness.get("graph")), shown)


def _check_count(data: Saved, status: str, shown: Shown | None, context: Context) -> None:
    """The keys `count` and `degree`. Results of the first releases have no degree."""
    count = data["count"]
    with context.claim("count", witnessed=True):
        expect(count in _COUNTS[status], "it disagrees with the status")
        if shown is not None and count != shown.proved:
            if (count, shown.proved) == ("infinite", "unknown"):
                context.skip("", "its witness shows two values, but no family of rivals")
            else:
                expect((count, shown.proved) == ("unknown", "infinite"), "its witness shows another count")
    if "degree" not in data:
        return
    with context.claim("degree", witnessed=True):
        degree = data["degree"]
        if shown is not None and shown.roots:
            expect(
                degree == len(shown.roots) - 1 and degree is not True,
                "its proof leaves another number of values",
            )
            if degree > 1 + (status == "fails"):
                raise Unchecked(
                    "its proof shows that there are no more values, but not that there are so many"
                )
        elif (
            shown is not None
            and shown.values
            and count in ("one", "finite")
            and degree in (1, len(shown.values))
        ):
            expect(degree == len(shown.values), "its witness has another number of values")
        elif count in ("infinite", "unknown") and status == "fails":
            expect(degree == {"infinite": "infinite"}.get(count), "it disagrees with the count")
        else:
            expect(
                not (shown and shown.values) or degree == "infinite",
                "its witness has another number of values",
            )
            if degree and shown is not None and status != "fails":
                raise Unchecked("no proof shows it")


def _is_weight(data: Saved) -> bool:
    return "about" in data and bool(one_of(data, "about", "weight"))


def _values(data: Saved, context: Context, given: Given, shown: Shown | None) -> None:
    is_infinite = data["count"] == "infinite"
    if data["values"] is None:
        expect(is_infinite or data["values_omitted"], "they are left out for no reason")
        return
    expect(not is_infinite, "they disagree with the count")
    values = tuple(map(context.point.read, listed_in(data, "values")))
    if shown is not None and (shown.values or not shown.roots):
        expect(values == shown.values, "they are not the values in the rivals of its witness")
        return
    if shown is not None and shown.roots:
        are_roots = not any(gf_eval(shown.roots, value, context.point.prime, sympy.ZZ) for value in values)
        expect(
            are_roots and len(set(values)) == len(values) == len(shown.roots) - 1,
            "they are not those of its proof",
        )
    if given.graph is None and values:
        own = _quantity_of(data, context, given).at(context.kept(true_data, given.model))
        expect(
            own is not None and values[0] == int(own) % context.point.prime,
            "the first is not the model's own",
        )
        values = values[1:]
    if values and shown is None:
        raise Unchecked("no witness shows them")


def _bias(data: Saved, context: Context, given: Given) -> None:
    setting, ends = setting_of(context, *given), ends_of(data)
    has_ends = setting.truth.model.kinds.keys() >= set(ends)
    true = path_sum(setting.truth, setting.true.weight, ends, setting.budget) if has_ends else None
    if _is_weight(data):
        true = setting.true.weight(ends)
    if data["values"] is None or true is None:
        expect(data.get("bias") is None, "there are no values and true effect to give one")
        return
    pairs = zip(listed_in(data, "values"), listed_in(data, "bias"), strict=True)
    read = context.point.read
    expect(
        all((read(value) - read(bias)) % context.point.prime == true for value, bias in pairs),
        "it is not each value less the true effect",
    )


def _formula_value(formula: Saved, graph: Network, entry: Callable[[str, str], int]) -> int | None:
    """The value of `formula` at these entries. It may use only what the analyst knows."""
    expression, entries = WeightReader().read(formula["expression"]), formula["entries"]
    known = {symbol for edge in graph.model.fixed for symbol in graph.model.edges[edge].free_symbols}
    allowed = known.union(map(sympy.Symbol, entries), *(other.symbols for other in graph.others))
    expect(expression.free_symbols <= allowed, "it uses a weight that the analyst does not know")
    return graph.point.at({symbol: entry(*pair) for symbol, pair in entries.items()}).value(expression)


def _check_formula(data: Saved, context: Context, given: Given, value: Value) -> None:
    """The formula gives the effect whatever the scales of the columns, and not by a coincidence of weights.

    Changing the variables' units moves the weights apart, yet keeps every cancellation of paths, on which a
    formula at special weights may rest. Where the matrix shows none, generic weights are tried as well.
    """
    setting, formula, (cause, outcome) = setting_of(context, *given), data["formula"], ends_of(data)
    graph, point, columns = setting.graph, context.point, setting.true.columns

    def entry(row: str, column: str) -> int:
        return point.draw(("scale", column)) * graph.units[row] * columns[column].get(graph.rows[row], 0)

    in_units = point.ratio(cast(int, value) * graph.units[outcome], graph.units[cause])
    expect(_formula_value(formula, graph, entry) == in_units, "it does not give the effect")
    used = {column for _, column in formula["entries"].values()}
    expect(data["columns"].keys() == used, "`columns` does not describe the columns that it uses")
    if setting.is_own and used and not context.kept(read_model, given.model)[1].is_free:
        generic = context.kept(ImpliedCovariances, given.model, False)
        if _formula_value(formula, graph, generic.mixing_entry) != generic.effect(
            (cause, outcome), _is_weight(data)
        ):
            pairs = product(graph.rows, graph.nodes)
            if all(entry(*pair) or not generic.mixing_entry(*pair) for pair in pairs):
                # Paths can also cancel unseen: within one column, or against a weight that is known.
                complaint = "it gives the effect at these weights, but not at generic ones"
                expect(len(used) == 1 or graph.constraints, complaint)
                raise Unchecked(complaint)


def _check_covariance_proof(data: Saved, context: Context, given: Given) -> None:
    with context.claim("covariance_degree"):
        proof, degree = data["covariance_proof"], data["covariance_degree"]
        roots = Trace(context, given.model, given.assumed, _quantity_of(data, context, given), proof).roots
        is_plain = proof["gaussian"] is True and "bounds" not in proof and degree is not True
        expect(is_plain and degree == len(roots) - 1, "its proof leaves another number of values")
        count = "one" if degree == 1 else "finite"
        expect(given.graph or data["by_covariances"] == count, "it disagrees with the count")


def _check_by_covariances(data: Saved, context: Context, given: Given) -> None:
    """The keys `by_covariances`, `covariance_formula` and `covariance_degree`, which is newer."""
    graph, count, formula = (
        network_of(context, given.assumed),
        data["by_covariances"],
        data["covariance_formula"],
    )
    ends, is_direct, degree = ends_of(data), _is_weight(data), data.get("covariance_degree")
    implied = partial(context.kept, ImpliedCovariances, given.assumed)
    if formula is not None:
        with context.claim("covariance_formula"):
            expect(count == "one" and (degree in (None, 1) or given.graph), "it disagrees with the count")
            for own in (False, True) if graph.leads(*ends) and ends[0] != ends[1] else ():
                is_right = _formula_value(formula, graph, implied(own).entry) == implied(own).effect(
                    ends, is_direct
                )
                expect(is_right, "it does not give the effect")
            if ends[0] == ends[1] or not graph.leads(*ends):
                constant = {"expression": str(int(ends[0] == ends[1])), "entries": {}}
                expect(formula == constant, "the graph alone gives the effect")
    if "covariance_proof" in data:
        _check_covariance_proof(data, context, given)
    elif formula is None:
        with context.claim("by_covariances"):
            expect(
                count != "one" and (count is None or degree in (None, "infinite")),
                "no formula or proof shows it",
            )
            expect(
                "covariance_degree" not in data
                or (degree == "infinite") == (count == "infinite")
                or given.graph,
                "it disagrees with the degree",
            )
            if count is None:
                raise Unchecked("it is left undecided")
            # What has infinitely many values may be so only at the model's own weights.
            is_open = implied(False).is_open(ends, is_direct) or (
                degree and implied(True).is_open(ends, is_direct)
            )
            if given.graph and degree and not is_open:
                raise Unchecked(
                    "it turns on the model's covariances, which the graph's Jacobian does not show"
                )
            wanted = "infinite" if is_open else "finite"
            expect(count == wanted, f"they leave {wanted}ly many values")


def effect(data: Saved, context: Context, model: str | None) -> None:
    if model is None:
        check_status(data, context)
        raise Unchecked(NO_MODEL)
    _expect_same_graph(context, data.get("model", model), model, "it is about another model")
    given, ends = Given.of(data, model), ends_of(data)
    graph = context.parsed(given.assumed)
    expect(graph.kinds.keys() >= set(ends), "it names no effect")
    shown = check_answer(data, context, given, "weight" if _is_weight(data) else "effect", *ends)
    check_summary(data, context)
    _check_count(data, data["status"], shown, context)
    with context.claim("values"):
        _values(data, context, given, shown)
    if given.graph is not None or "bias" in data:
        with context.claim("bias"):
            _bias(data, context, given)
    has_formula = data["status"] == "holds" and not graph.loops and not context.parsed(model).loops
    with context.claim("formula", witnessed=data["formula"] is None):
        if data["formula"] is None:
            is_owed = has_formula and data.get("witness", {}).get("format") == WITNESS_FORMAT
            expect(data["columns"] == {} and (not is_owed or data["formula_omitted"]), "it is missing")
        else:
            expect(has_formula, "only an identified effect with no loop has one")
            if shown is None:
                raise Unchecked("no witness shows the value that it is to give")
            _check_formula(data, context, given, shown.values[0])
    _check_by_covariances(data, context, given)
    _check_needs(data, context, given)


def quantity(data: Saved, context: Context, model: str | None = None) -> None:
    given = Given.of(data, model or data["model"])
    shown = check_answer(data, context, given, one_of(data, "about", "quantity"), data["expression"])
    check_summary(data, context)
    _check_count(data, data["status"], shown, context)
    with context.claim("values"):
        _values(data, context, given, shown)
    expect(data["formula"] is None, "a quantity has no formula in the mixing matrix")
    if given.graph is not None:
        context.skip("bias", "that of a quantity is not rechecked")
    if (formula := data["covariance_formula"]) is not None:
        with context.claim("covariance_formula"):
            expect(
                data["by_covariances"] == "one" and (given.graph or data["covariance_degree"] == 1),
                "it disagrees with the count",
            )
            coefficients: list[Saved] = [{"expression": text, "entries": {}} for text in ("-value", "1")]
            equation = {"order": 2, "steps": [{"name": "value"} | formula], "coefficients": coefficients}
            check_equation(equation, context, given.assumed, _quantity_of(data, context, given), 1)
    if "covariance_proof" in data:
        _check_covariance_proof(data, context, given)
    elif formula is None:
        with context.claim("by_covariances"):
            expect(data["by_covariances"] in (None, "infinite"), "no formula or proof shows it")
            raise Unchecked("no family of rivals shows it")
    _check_needs(data, context, given)


def identity(data: Saved, context: Context) -> None:
    """The result of `holds`."""
    if data["status"] == "undecided":
        raise Unchecked("it is left undecided")
    expect(data["witness"]["kind"] in ("identity", "non_identity"), "its witness shows something else")
    check_status(data, context)
    if data.get("bias") is not None:
        with context.claim("bias"):
            check_bias(data, context)


def _check_needs(data: Saved, context: Context, given: Given) -> None:
    """The moments and the non-Gaussian noises that an answer needs."""
    if data.get("equation") is not None:
        with context.claim("equation"):
            degree = 1 if data["covariance_formula"] else data["degree"]
            check_equation(
                data["equation"], context, given.assumed, _quantity_of(data, context, given), degree
            )
    if data.get("lost_if_gaussian") is not None:
        with context.claim("lost_if_gaussian", witnessed=True):
            _check_losses(data, context, given)


def _check_losses(data: Saved, context: Context, given: Given) -> None:
    """Each set is shown to lose the quantity. That no other does is not part of the claim that is checked."""
    graph, sets = context.kept(MixedNetwork, given.model), listed_in(data, "lost_if_gaussian")
    expect(
        data["status"] == "holds" and given.graph is None, "only a yes on the model's own graph can be lost"
    )
    expect(sets or data["by_covariances"] != "infinite", "it is lost when every noise is Gaussian")
    for labels, witness in zip(sets, data.get("gaussian_rivals", []), strict=True):
        if witness is None:
            raise Unchecked("a witness was too large to write out")
        check_witness(witness, context, "fails")
        marked, topic = (
            context.kept(MixedNetwork, witness["model"]),
            _topic(witness, witness["variables"]),
        )
        # A measured variable with no child shares its error's column.
        leaves = {
            name for name, label in graph.measurements if label in labels and graph.children[name] == [label]
        }
        is_marked = (
            marked.gaussian - leaves == graph.gaussian.union(labels) - leaves and "graph" not in witness
        )
        is_same = with_gaussian(marked.model, (), ()) == with_gaussian(graph.model, (), ())
        expect(
            is_marked and is_same and topic == _topic(data, (data[end] for end in ("cause", "outcome"))),
            "a witness shows something else",
        )


def _edges(identified: Saved, context: Context, given: Given, unscaled: set[str] | None) -> None:
    """`unscaled` has the latents up to whose scales the model was shown to be identified, if it was."""
    entries, edges, bare = (
        listed_in(identified, "edges"),
        context.kept(MixedNetwork, given.assumed).model.edges,
        0,
    )
    # The first releases list the two weights of the cause behind each <-> too.
    if len(entries) > len(edges):
        edges = context.parsed(given.assumed).edges
    expect_edges(entries, edges)
    for number, entry in enumerate(entries):
        with context.at(number):
            ends, weight, shown = edge_of(entry), entry["weight"], None
            if "witness" in weight or len(edges) <= limits.EDGES_WITH_WITNESSES:
                with context.at("weight"):
                    shown = check_answer(weight, context, given, "weight", *ends)
            elif unscaled is not None and unscaled.isdisjoint(ends):
                context.expect_value(weight, "status", "holds")
            else:
                bare += 1
            _check_count(entry, weight["status"], shown, context)
    if bare:
        context.skip("", f"{bare:,} of them have no witness in so large a report: ask `weight_identified`")


def _scales(data: Saved, context: Context, given: Given, unscaled: set[str] | None) -> None:
    named, identified = listed_in(data, "only_scale_missing"), data["identified"]
    is_owed = named and unscaled is None
    if unscaled is not None:
        with context.claim("only_scale_missing"):
            expect_listed(data, "only_scale_missing", unscaled)
    if "up_to_scale" in identified or (is_owed and identified["model"]["status"] != "holds"):
        with context.at("identified", "up_to_scale"):
            proof = identified["up_to_scale"]
            expect(named and proof["status"] == "holds", "it does not bear out `only_scale_missing`")
            check_answer(proof, context, given, "model", *named)
    elif is_owed:
        context.skip("only_scale_missing", "the witness that shows it was not rechecked")


def _check_open_parameters(report: Saved, context: Context, text: str) -> None:
    with context.claim("not_by_covariances"):
        if report["not_by_covariances"] is None:
            raise Unchecked("it is left undecided")
        named = (
            (p["kind"], *(sorted if p["kind"] == "covariance" else list)(listed_in(p, "variables")))
            for p in listed_in(report, "not_by_covariances")
        )
        listed, generic = sorted(named), context.kept(ImpliedCovariances, text, False).open_parameters()
        if listed != generic:
            # At special weights the Jacobian may lose rank, and then shows only what can be open.
            own = context.kept(ImpliedCovariances, text, True).open_parameters()
            expect(
                own != generic and set(own) >= set(listed),
                "they are not the parameters that covariances leave open",
            )
            if listed != own:
                raise Unchecked("the Jacobian at its weights leaves more of them open")


def report(data: Saved, context: Context, model: str | None = None) -> None:
    """`model` is that of the report that holds this one, if there is one."""
    given = Given.of(data, data["model"])
    if model is not None:
        given.expect_same(Given(model, None), context, "it")
    context.expect_value(data, "family", context.as_typed(given.model).family)
    _check_terms(data, context, given)
    unscaled = None
    with context.at("identified", "model"):
        whole = data["identified"]["model"]
        if (shown := check_answer(whole, context, given, "model")) is not None and shown.proved == "one":
            unscaled = set(whole["witness"]["up_to_scale"])
    with context.at("identified", "edges"):
        _edges(data["identified"], context, given, unscaled)
    _scales(data, context, given, unscaled)
    _check_open_parameters(data, context, given.assumed)
    for number, entry in enumerate(listed_in(data, "effects")):
        with context.at("effects", number):
            given.expect_same(Given.of(entry, given.model), context, "it")
            effect(entry, context, given.model)
    for number, entry in enumerate(data.get("defined", ())):
        with context.at("defined", number):
            given.expect_same(Given.of(entry, given.model), context, "it")
            quantity(entry, context, given.model)


def _new_edge(after: Network, name: str, side: int, kinds: Container[str]) -> Edge:
    """The edge, with a symbol on it, from `name` to a new variable at its end `side`."""
    for edge, weight in after.model.edges.items():
        if edge[1 - side] == name and edge[side] not in kinds and weight.is_Symbol:
            return edge
    raise Rejected(_ANOTHER)


def _is_avoidable(graph: Network, edge: Edge, ends: Edge) -> bool:
    """Whether the effect can do without an edge. One within a loop may be on no path that never repeats."""
    (cause, outcome), (parent, child) = ends, edge
    is_between = graph.leads(cause, parent) and graph.leads(child, outcome)
    return not is_between or (graph.leads(child, parent) and edge != ends)


def _check_changes(changes: list[Saved], before: Network, after: Network, ends: Edge) -> None:
    """The changes turn `before` into `after`, from which new variables take their names."""
    kinds, fixed, ties = dict(before.model.kinds), set(before.model.fixed), set(before.ties)
    weights = {edge: before.weights[edge] for edge in before.model.edges}

    def untied(*edge: str) -> frozenset[Any]:
        """The edges tied to `edge`, which are then tied no more."""
        expect(edge in weights, "a change names no edge")
        ties.discard(tie := next((tie for tie in ties if edge in tie), frozenset([edge])))
        return tie

    for change in changes:
        names = listed_in(change, "variables")
        expect(before.model.kinds.keys() >= set(names), "a change names no variable of the model")
        match change["change"], names:
            case "observe", [name]:
                expect(kinds[name] != "observed", "it observes what is observed")
                kinds[name] = "observed"
            case "instrument" | "indicator" as added, [name]:
                edge = _new_edge(after, name, side := int(added == "indicator"), kinds)
                expect(after.weights[edge] not in weights.values(), _ANOTHER)
                kinds[edge[side]], weights[edge] = "observed", after.weights[edge]
            case "rule out", [a, b]:
                expect(_is_avoidable(before, (a, b), ends), "it rules out a part of the effect")
                ties.add(untied(a, b) - {(a, b)})
                del weights[a, b]
            case "fix", [a, b]:
                fixed |= untied(a, b)
            case "tie", [a, b, c, d]:
                first, second = untied(a, b), untied(c, d)
                weights |= dict.fromkeys(second, weights[a, b])
                ties.add(first | second)
            case _:
                raise Rejected("a change is unknown")
    # A mark or a constraint goes with an edge that is ruled out.
    left = Constraints.of(fixed, ties, before.others).kept(kinds, weights, ())
    expect((kinds, weights, left, *before.content[3:]) == after.content, _ANOTHER)


def _own_effect(data: Saved, context: Context, ends: Edge) -> Saved:
    found: Saved = data["effect"]
    with context.at("effect"):
        expect((ends_of(found), found["given"]) == (ends, "graph"), "it is another effect")
        effect(found, context, data["model"])
    return found


def remedy(data: Saved, context: Context, listing: Saved | None = None) -> None:
    ends = ends_of(listing or data["effect"])
    effect = _own_effect(data, context, ends)
    expect(effect["status"] == "holds", "it does not identify the effect")
    context.expect_value(data, "by_covariances", effect["by_covariances"])
    if listing is None:
        context.skip("changes", "the model that they change is not in the result")
        return
    with context.claim("changes"):
        expect(len(changes := listed_in(data, "changes")) in (1, 2), "a remedy is one change or two")
        model, others = context.kept(MixedNetwork, listing["model"]).model, []
        for change in changes:
            match change["change"], listed_in(change, "variables"):
                case "unconfound", [a, b]:
                    model = model.remove(arc_text(a, b))
                case "one cause", []:
                    model = expanded(model)
                case "non-gaussian", [name]:
                    model = with_gaussian(model, model.gaussian - {name}, gaussian_errors(model) - {name})
                case _:
                    others.append(change)
        _check_changes(others, network_of(context, str(model)), network_of(context, data["model"]), ends)
        is_kept = context.kept(MixedNetwork, data["model"]).model.bidirected == model.bidirected
        expect(is_kept or "linear_causes" in assumed(effect), _ANOTHER)


def remedies(data: Saved, context: Context) -> None:
    effect, found = _own_effect(data, context, ends_of(data)), listed_in(data, "remedies")
    if effect["status"] == "holds":
        expect((found, data["complete"], data["unsettled"]) == ([], True, 0), "the effect needs no remedy")
        return
    for number, entry in enumerate(found):
        with context.at("remedies", number):
            remedy(entry, context, data)
    context.skip("complete", "only running the search again can confirm that no remedy is missing")
