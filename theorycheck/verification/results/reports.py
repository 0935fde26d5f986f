"""The checker's results: reports, effects, twins and comparisons."""

from theorycheck.verification.known import results as known
from theorycheck.verification.ledger import Ledger, Saved, Unchecked, expect
from theorycheck.verification.results.classes import check_conditions, check_groups
from theorycheck.verification.results.verdicts import (
    Topic,
    check_scope,
    check_status,
    check_verdict,
    claimed_topic,
    is_not_covered,
)

# The clauses of (b) come first, so that a witness against one is known when the whole is rechecked.
_VERDICTS = (
    "transpose",
    "separability",
    "faithfulness_a",
    "faithfulness_b1",
    "faithfulness_b2",
    "faithfulness_b",
)


def _model_named_in(verdict: Saved) -> str | None:
    holders = (verdict, verdict.get("claim") or {}, verdict.get("witness") or {})
    return next((holder["model"] for holder in holders if "model" in holder), None)


def _values(data: Saved, ledger: Ledger, model: str | None) -> None:
    if data["values"] is None:
        expect(data["values_omitted"], "they are left out for no reason")
        return
    with ledger.claim():
        expect(isinstance(data["values"], list), "they are not a list")
        expect(data["status"] != "holds" or len(data["values"]) == 1, "an identified effect has one value")
        if model is None:
            raise Unchecked("the result does not say which model they are of")
        members = ledger.dossier(model).members(data["grouping"])
        own, *others = members.effects(data["cause"], data["outcome"], members.owners)
        first, *rest = map(ledger.point.read, data["values"])
        expect((first, sorted(rest)) == (own, sorted(others)), "they are not the values across the class")


def effect(data: Saved, ledger: Ledger, model: str | None = None) -> None:
    if "given" in data:
        known.effect(data, ledger, _model_named_in(data) if model is None else model)
        return
    if model is not None and "model" in data:
        ledger.expect_same(data["model"], model, "it is about another model")
    model = _model_named_in(data) if model is None else model
    expect(data["grouping"] in ("aog", "dog"), "its grouping is unknown")
    check_verdict(data, ledger, model, Topic("effect", (data["cause"], data["outcome"]), data["grouping"]))
    with ledger.at("identified"):
        expect(data["identified"] is known.IDENTIFIED[data["status"]], "it disagrees with the status")
    with ledger.at("values"):
        _values(data, ledger, model)


def effect_listing(data: Saved, ledger: Ledger) -> None:
    """What `theorycheck effects` prints. If it names no model, one witness names it for the rest."""
    entries = data["effects"]
    shared = next(filter(None, (_model_named_in(entry) for entry in entries if "model" not in entry)), None)
    for number, entry in enumerate(entries):
        with ledger.at("effects", number):
            effect(entry, ledger, data.get("model", entry.get("model", shared)))


def edge_entry(data: Saved, ledger: Ledger, model: str | None = None) -> None:
    for about in ("edge", "weight"):
        with ledger.at(about):
            check_verdict(data[about], ledger, model, Topic(about, (data["parent"], data["child"]), "dog"))


def report(data: Saved, ledger: Ledger) -> None:
    text = data["model"]
    model = ledger.model(text)
    ledger.expect_value(data, "family", model.family)
    check_scope(data, ledger, text)
    if "given_model" in data:
        with ledger.claim("given_model"):
            expect(
                ledger.as_typed(data["given_model"]).rewired().same_as(model),
                "rewiring it gives another model",
            )
    # The first release said little of a mixed model.
    is_bare = (
        model.family == "mixed" and "minimality" not in data and is_not_covered(data["identified"]["model"])
    )
    for key in (*_VERDICTS, *("minimality", "sparsity") * (model.family == "mixed" and not is_bare)):
        with ledger.at(key):
            check_verdict(data[key], ledger, text, Topic(key))
    with ledger.at("edge_conditions"):
        if data["edge_conditions"] or not is_bare:
            check_conditions(data["edge_conditions"], ledger, text)
    for level in ("aog", "dog"):
        with ledger.at(level):
            check_groups(data[level], ledger, text, level)
    for about in ("model", "structure"):
        with ledger.at("identified", about):
            check_verdict(data["identified"][about], ledger, text, Topic(about, level="dog"))
    with ledger.at("identified", "edges"):
        entries = data["identified"]["edges"]
        edges = sorted((entry["parent"], entry["child"]) for entry in entries)
        expect(edges == sorted(model.weights), "they are not the edges of the model")
        for number, entry in enumerate(entries):
            with ledger.at(number):
                edge_entry(entry, ledger, text)
    as_typed = data.get("given_model", text)
    for number, entry in enumerate(data.get("effects", ())):
        with ledger.at("effects", number):
            effect(entry, ledger, as_typed if "given" in entry else text)
    if data.get("known") is not None:
        with ledger.at("known"):
            known.report(data["known"], ledger, as_typed)


def twin(data: Saved, ledger: Ledger) -> None:
    witness = data.get("witness") or {}
    topic = claimed_topic(data) if "claim" in data else Topic("no_twin", level=data["level"])
    expect(
        topic.about == "no_twin" or topic == Topic("model", level="dog"), "its claim is about something else"
    )
    check_verdict(data, ledger, None, topic)
    expect(witness or data["status"] != "fails", "it has no witness")
    if not witness:
        expect(
            (data["twin"], data["level"], data["noise_scales"]) == (None, None, {}),
            "no witness shows its twin",
        )
        return
    with ledger.claim("twin"):
        ledger.expect_same(data["twin"], witness["other"], "it is not the second model of the witness")
    level = None
    if witness.get("kind") == "twin":
        dossier, other = ledger.dossier(witness["model"]), ledger.model(witness["other"])
        levels = (
            name for name in ("dog", "aog") if all(map(dossier.members(name).has, (other, dossier.model)))
        )
        level = next(levels, "mixing")
    ledger.expect_value(data, "level", level)
    with ledger.claim("noise_scales"):
        scales, point = data["noise_scales"], ledger.point
        noises = {column: entry["noise"] for column, entry in scales.items()}
        expect(noises == witness.get("permutation", {}), "they pair other noises than the witness does")
        for column, entry in scales.items():
            product = point.product(map(point.read, (entry["factor"], witness["scales"][column])))
            expect(product == 1, f"the factor on {column} does not give the same data")


def comparison(data: Saved, ledger: Ledger) -> None:
    """The verdict of `equivalent`, whose witness is all that names the two models."""
    if (data.get("witness") or {}).get("kind") == "distributions":
        known.verdict(data, ledger)
        return
    witness = check_status(data, ledger)
    with ledger.at():
        if data["status"] == "undecided":
            raise Unchecked("it is undecided, and does not say which models it is about")
        if data.get("level") == "distribution" and witness is None and data.get("witness_omitted"):
            raise Unchecked("its witness was too large to write out")
        expect(
            witness is not None and witness["kind"] in ("equivalence", "difference"), "no witness shows it"
        )
        level = data["witness"]["level"]
        expect(data.get("level", level) == level, "its level is not that of its witness")
        check_scope(data, ledger, data["witness"]["model"], data["witness"]["other"])
