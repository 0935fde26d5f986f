"""The results on a known graph: verdicts, effects and reports, each tied to its witness."""

from typing import NamedTuple, get_args

from theorycheck.core import limits
from theorycheck.core.verdict import Status
from theorycheck.verification.known import formulas
from theorycheck.verification.known.networks import expect_same_graph, network_of
from theorycheck.verification.known.quantities import Quantity, Value, path_sum
from theorycheck.verification.known.replay import listed_in
from theorycheck.verification.known.settings import setting_of
from theorycheck.verification.known.witnesses import Shown
from theorycheck.verification.ledger import Ledger, Saved, Unchecked, expect
from theorycheck.verification.witnesses.kinds import check_witness

KINDS = ("cases", "rival", "explanation", "no_explanation", "distributions")
IDENTIFIED = {"holds": True, "fails": False, "undecided": None}
_COUNTS = {"holds": ("one",), "fails": ("none", "finite", "infinite", "unknown"), "undecided": ("unknown",)}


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

    def expect_same(self, other: "Given", ledger: Ledger, what: str) -> None:
        expect((self.graph is None) == (other.graph is None), f"{what} assumes another graph")
        expect_same_graph(ledger, self.model, other.model, f"{what} is about another model")
        expect_same_graph(ledger, self.assumed, other.assumed, f"{what} assumes another graph")


def _check_terms(data: Saved, ledger: Ledger, given: Given) -> None:
    """The scope and the assumptions leave out nothing that the answer rests on."""
    graph, scope, named = network_of(ledger, given.assumed), data["scope"], "; ".join(data["assumptions"])
    is_symbolic = bool(ledger.parsed(given.model).symbols)
    opening = "with the graph known" if given.graph is None else "with the given graph"
    expect(scope.startswith(opening), "its scope does not say which graph is assumed")
    wrong = "at these weights" if is_symbolic else "generic in" if given.graph is None else None
    expect(wrong is None or wrong not in scope, "its scope is not that of its model")
    needs = {
        "graph": True,
        "non-Gaussian": True,
        "fixed weights": graph.model.fixed,
        "ties": graph.ties,
        "constraints": graph.others,
        "acts linearly": graph.latents,
    }
    expect(all(words in named for words in needs if needs[words]), "it omits an assumption that it needs")


def _witnessed(data: Saved, ledger: Ledger) -> Shown | None:
    """What the witness of a verdict shows, unless there is none or it is past a limit."""
    expect(data["status"] in get_args(Status), "its status is unknown")
    if data.get("witness") is not None:
        with ledger.at("witness"):
            shown = check_witness(data["witness"], ledger, data["status"])
            expect(data["witness"]["kind"] in KINDS, "it shows something else")
            if isinstance(shown, Shown):
                says_so = "setting the cause" in data["scope"]
                expect(says_so or not shown.has_undefined, "the scope omits the rivals that give no value")
                return shown
    return None


def _answer(data: Saved, ledger: Ledger, given: Given, about: str, variables: list[str]) -> Shown | None:
    """Recheck the verdict on whether something is identified."""
    shown, witness = _witnessed(data, ledger), data.get("witness")
    _check_terms(data, ledger, given)
    if witness is not None:
        given.expect_same(Given(witness["model"], witness.get("graph")), ledger, "its witness")
        expect(
            witness["kind"] == "no_explanation"
            or (
                witness["kind"] in ("cases", "rival")
                and [witness["about"], witness["variables"]] == [about, variables]
            ),
            "its witness shows something else",
        )
    elif data["status"] == "undecided":
        ledger.skip("", "it is left undecided")
    else:
        expect(data.get("witness_omitted"), "no witness shows it")
        ledger.skip("", "its witness was too large to write out")
    return shown


def verdict(data: Saved, ledger: Ledger) -> None:
    """A verdict outside any result, which its witness has to place."""
    _witnessed(data, ledger)
    witness = data["witness"]
    is_comparison = witness["kind"] == "distributions"
    expect(data.get("level") in (None, "distribution" if is_comparison else None), "its level is another")
    if "scope" in data and is_comparison:
        expect(data["scope"].startswith("at generic weights"), "its scope is not that of its witness")
        expect("non-Gaussian" in "; ".join(data["assumptions"]), "it omits an assumption that it needs")
    elif "scope" in data:
        _check_terms(data, ledger, Given(witness["model"], witness.get("graph")))


def _check_count(count: str, status: str, shown: Shown | None, ledger: Ledger) -> None:
    with ledger.claim("count", witnessed=True):
        expect(count in _COUNTS[status], "it disagrees with the status")
        if shown is not None and (count, shown.count) == ("infinite", "unknown"):
            raise Unchecked("its witness shows two values, but no family of rivals")
        is_weaker = shown is not None and (count, shown.count) == ("unknown", "infinite")
        expect(shown is None or count == shown.count or is_weaker, "its witness shows another count")


def _values(data: Saved, ledger: Ledger, given: Given, shown: Shown | None) -> None:
    if data["values"] is None or data["count"] == "infinite":
        is_excused = data["count"] == "infinite" or data["values_omitted"]
        expect(data["values"] is None and is_excused, "they disagree with the count")
        return
    values: tuple[Value, ...] = tuple(map(ledger.point.read, listed_in(data, "values")))
    if shown is not None:
        expect(values == shown.values, "they are not the values in the rivals of its witness")
    elif given.graph is None and values:
        setting = setting_of(ledger, *given)
        own = Quantity(True, (data["cause"], data["outcome"])).value(setting, setting.true)
        expect(values[0] == own, "the first is not the model's own")
    if shown is None and len(values) > (given.graph is None):
        raise Unchecked("no witness shows them")


def _bias(data: Saved, ledger: Ledger, given: Given) -> None:
    setting, ends = setting_of(ledger, *given), (data["cause"], data["outcome"])
    has_ends = setting.truth.model.kinds.keys() >= set(ends)
    true = path_sum(setting.truth, setting.true.weight, *ends, setting.budget) if has_ends else None
    if data["values"] is None or true is None:
        expect(data.get("bias") is None, "there are no values and true effect to give one")
        return
    pairs = zip(listed_in(data, "values"), listed_in(data, "bias"), strict=True)
    read = ledger.point.read
    expect(
        all((read(value) - read(bias)) % setting.prime == true for value, bias in pairs),
        "it is not each value less the true effect",
    )


def effect(data: Saved, ledger: Ledger, model: str | None) -> None:
    if model is None:
        _witnessed(data, ledger)
        raise Unchecked("the result does not say which model it is about")
    if "model" in data:
        expect_same_graph(ledger, data["model"], model, "it is about another model")
    given, ends = Given.of(data, model), [data["cause"], data["outcome"]]
    graph = ledger.parsed(given.assumed)
    expect(graph.kinds.keys() >= set(ends), "it names no effect")
    expect(data["grouping"] in ("aog", "dog"), "its grouping is unknown")
    shown = _answer(data, ledger, given, "effect", ends)
    with ledger.at("identified"):
        expect(data["identified"] is IDENTIFIED[data["status"]], "it disagrees with the status")
    _check_count(data["count"], data["status"], shown, ledger)
    with ledger.claim("values"):
        _values(data, ledger, given, shown)
    if given.graph is not None or "bias" in data:
        with ledger.claim("bias"):
            _bias(data, ledger, given)
    has_formula = data["status"] == "holds" and not graph.loops and not ledger.parsed(model).loops
    with ledger.claim("formula", witnessed=data["formula"] is None):
        if data["formula"] is None:
            expect(data["columns"] == {} and (not has_formula or data["formula_omitted"]), "it is missing")
        else:
            expect(has_formula, "only an identified effect with no loop has one")
            if shown is None:
                raise Unchecked("no witness shows the value that it is to give")
            formulas.check_formula(data, setting_of(ledger, *given), shown.values[0])
    formulas.check_by_covariances(data, ledger, given.assumed)


def _edges(identified: Saved, ledger: Ledger, given: Given, unscaled: set[str] | None) -> None:
    """`unscaled` has the latents up to whose scales the model was shown to be identified, if it was."""
    entries, edges, bare = listed_in(identified, "edges"), ledger.parsed(given.assumed).edges, 0
    expect(
        sorted((e["parent"], e["child"]) for e in entries) == sorted(edges), "they are not the graph's edges"
    )
    for number, entry in enumerate(entries):
        with ledger.at(number):
            ends, weight, shown = [entry["parent"], entry["child"]], entry["weight"], None
            if "witness" in weight or len(edges) <= limits.EDGES_WITH_WITNESSES:
                with ledger.at("weight"):
                    shown = _answer(weight, ledger, given, "weight", ends)
            elif unscaled is not None and unscaled.isdisjoint(ends):
                ledger.expect_value(weight, "status", "holds")
            else:
                bare += 1
            _check_count(entry["count"], weight["status"], shown, ledger)
    if bare:
        ledger.skip("", f"{bare:,} of them have no witness in so large a report: ask `weight_identified`")


def _scales(data: Saved, ledger: Ledger, given: Given, unscaled: set[str] | None) -> None:
    named = listed_in(data, "only_scale_missing")
    if unscaled is not None:
        with ledger.claim("only_scale_missing"):
            expect(sorted(named) == sorted(unscaled), "they are not the latents whose scale is open")
    if (
        named and unscaled is None and data["identified"]["model"]["status"] != "holds"
    ) or "up_to_scale" in data["identified"]:
        with ledger.at("identified", "up_to_scale"):
            proof = data["identified"]["up_to_scale"]
            expect(named and proof["status"] == "holds", "it does not bear out `only_scale_missing`")
            _answer(proof, ledger, given, "model", named)
    elif named and unscaled is None:
        ledger.skip("only_scale_missing", "the witness that shows it was not rechecked")


def report(data: Saved, ledger: Ledger, model: str | None = None) -> None:
    """`model` is that of the report that holds this one, if there is one."""
    given = Given.of(data, data["model"])
    if model is not None:
        given.expect_same(Given(model, None), ledger, "it")
    ledger.expect_value(data, "family", ledger.as_typed(given.model).family)
    _check_terms(data, ledger, given)
    unscaled = None
    with ledger.at("identified", "model"):
        whole = data["identified"]["model"]
        if (shown := _answer(whole, ledger, given, "model", [])) is not None and shown.count == "one":
            unscaled = set(whole["witness"]["up_to_scale"])
    with ledger.at("identified", "edges"):
        _edges(data["identified"], ledger, given, unscaled)
    _scales(data, ledger, given, unscaled)
    formulas.check_open_parameters(data, ledger, given.assumed)
    for number, entry in enumerate(listed_in(data, "effects")):
        with ledger.at("effects", number):
            given.expect_same(Given.of(entry, given.model), ledger, "it")
            effect(entry, ledger, given.model)
