"""Models recovered from a matrix or fitted to data. Neither result holds its input."""

import math
from fractions import Fraction

from theorycheck.verification.facts.dossier import Dossier
from theorycheck.verification.facts.faithfulness import satisfies
from theorycheck.verification.facts.instances import Edge, Instance
from theorycheck.verification.facts.rivals import same_mixing
from theorycheck.verification.known.results import IDENTIFIED
from theorycheck.verification.ledger import Ledger, Saved, Unchecked, expect
from theorycheck.verification.results import reports
from theorycheck.verification.results.classes import check_groups
from theorycheck.verification.results.verdicts import check_status, named_parts

# A fit prints its exact weights as floats, and its mixing matrix is compared in floating point.
_TOLERANCE = 1e-9
_SPARSITY = ("sparsest", "unique")


def _model(data: Saved, ledger: Ledger) -> Dossier:
    """The result's model, once its family and its list of edges agree with it."""
    dossier = ledger.dossier(data["model"])
    model = dossier.model
    with ledger.claim("family"):
        barred = {"me": model.latents, "ur": model.measured, "mixed": ()}[data["family"]]
        expect(not barred, "the model is not in it")
    with ledger.at("edges"):
        edges = sorted((entry["parent"], entry["child"]) for entry in data["edges"])
        expect(edges == sorted(model.weights), "they are not the edges of the model")
    return dossier


def _beats(other: Instance, dossier: Dossier, about: str) -> bool:
    """Whether `other`, which has the same mixing matrix, shows that the model is not sparsest or unique."""
    spare = len(dossier.model.weights) - len(other.weights)
    if spare or about == "sparsest":
        return spare > 0
    return not dossier.members("dog").has_up_to_names(other)


def _sparsity(data: Saved, ledger: Ledger, about: str) -> None:
    verdict, dossier = data[about], ledger.dossier(data["model"])
    model, witness = dossier.model, check_status(verdict, ledger, witness_shows="holds")
    with ledger.claim(witnessed=witness is not None):
        if "claim" in verdict:
            expect(verdict["claim"]["about"] == about, "its claim is about something else")
            ledger.expect_same(verdict["claim"]["model"], data["model"], "its claim is about another model")
        expect(witness is None or verdict["status"] == "fails", "its witness is a rival")
        if verdict["status"] == "undecided":
            raise Unchecked("it is left undecided")
        if witness is not None:
            expect(witness["kind"] == "equivalence", "its witness shows something else")
            ledger.expect_same(witness["model"], data["model"], "its witness is about another model")
            ledger.expect_same(witness["other"], data["rival"], "the rival is not that of its witness")
        if verdict["status"] == "fails":
            rival = ledger.model(data["rival"])
            expect(
                len(rival.weights) < len(model.weights) + (about == "unique"), "the rival has too many edges"
            )
        if witness is None and data["method"] != "exact":
            raise Unchecked("it may rest on a matrix of floats, which the result does not hold")
        if verdict["status"] == "fails":
            kinds = [{n: k for n, k in m.kinds.items() if k != "latent"} for m in (model, rival)]
            ways = [sorted(m.directions.values()) for m in (model, rival)]
            expect(kinds[0] == kinds[1] and ways[0] == ways[1], "the rival has another mixing matrix")
            expect(_beats(rival, dossier, about), "the rival is in the DOG class")
            return
        if dossier.is_mixed:
            # Its DOG class is defined as the sparsest models, so one check serves for both verdicts.
            expect(dossier.meets(("a", "minimality", "sparsity")), "a rival has fewer latents or edges")
            return
        for other in same_mixing(model):
            if other.u_leaves <= model.measured and all(
                satisfies(other, p) for p in named_parts(verdict) & {"a"}
            ):
                rival = Instance(model.kinds, other.weights, ledger.point) if model.measured else other
                expect(not _beats(rival, dossier, about), "a rival has the same mixing matrix")


def is_sparsity_verdict(verdict: Saved) -> bool:
    if "claim" in verdict:
        return verdict["claim"]["about"] in _SPARSITY
    # Saved with no claim, only its scope tells it from a comparison whose status was changed.
    return str(verdict.get("scope")).startswith("among ")


def sparsity_verdict(verdict: Saved, ledger: Ledger) -> None:
    """One verdict of a recovery, saved alone."""
    if verdict.get("witness") is None:
        raise Unchecked("it is rechecked only as part of its recovery")
    about, witness = verdict.get("claim", {}).get("about", "unique"), verdict["witness"]
    _sparsity({about: verdict, "model": witness["model"], "rival": witness["other"]}, ledger, about)


def recovery(data: Saved, ledger: Ledger) -> None:
    model = _model(data, ledger).model
    for number, entry in enumerate(data["edges"]):
        with ledger.claim("edges", number, "weight"):
            weight = model.weights[entry["parent"], entry["child"]]
            expect(ledger.point.read(entry["weight"]) == weight, "it is not the model's")
    for level in ("aog", "dog"):
        with ledger.at(level):
            check_groups(data[level], ledger, data["model"], level)
    with ledger.at("rival"):
        failed = "fails" in (data["sparsest"]["status"], data["unique"]["status"])
        expect(failed == (data["rival"] is not None), "it disagrees with the verdicts")
    for about in _SPARSITY:
        with ledger.at(about):
            _sparsity(data, ledger, about)
    ledger.skip("", "the matrix is not in the result, so neither is how well the model fits it")


def _fitted_matrix(data: Saved, model: Instance, weights: dict[Edge, float]) -> None:
    expect(sorted(data["rows"]) == sorted(model.kinds.keys() - model.latents), "its rows are not the model's")
    expect(sorted(data["columns"]) == sorted(model.columns), "its columns are not the model's")
    for column, *cells in zip(data["columns"], *data["matrix"], strict=True):
        # Each entry comes with the sum of the sizes of its terms, which bounds its rounding.
        totals = {name: (float(name == model.errors.get(column, column)),) * 2 for name in model.kinds}
        for name in () if column in model.errors else model.position:
            for parent in model.parents[name]:
                weight, (total, size), (step, bound) = weights[parent, name], totals[name], totals[parent]
                totals[name] = total + weight * step, size + abs(weight) * bound
        for row, cell in zip(data["rows"], cells, strict=True):
            expect(abs(cell - totals[row][0]) <= _TOLERANCE * totals[row][1], f"the column {column} is wrong")


def fit(data: Saved, ledger: Ledger) -> None:
    dossier = _model(data, ledger)
    model, members = dossier.model, dossier.members("dog")
    weights = {e: float(Fraction(int(w.p), int(w.q))) for e, w in ledger.parsed(data["model"]).edges.items()}
    with ledger.claim("latents"):
        expect(sorted(data["latents"]) == sorted(model.latents), "they are not the model's")
    ruled_out = data["dog"].get("ruled_out", 0)
    with ledger.at("dog"):
        expect(not ruled_out or min(ruled_out, data["dog"]["class_size"]) >= 0, "a count is negative")
        whole = {"class_size": data["dog"]["class_size"] + ruled_out} if ruled_out else {}
        check_groups({**data["dog"], **whole}, ledger, data["model"], "dog")
    if ruled_out:
        ledger.skip("dog", "the background knowledge is not in the result, so neither is what it settles")
    for number, entry in enumerate(data["edges"]):
        with ledger.at("edges", number):
            edge = entry["parent"], entry["child"]
            expect(
                math.isclose(entry["weight"], weights[edge], rel_tol=_TOLERANCE),
                "its weight is not the model's",
            )
            # A latent that can trade places with a noise changes its variance, and so all its weights.
            is_rescaled = edge[0] in model.latents and members.centres[edge[0]] != edge[0]
            if entry["edge_open"] or not ruled_out:
                ledger.expect_value(entry, "edge_open", members.differ("edge", edge))
            if entry["weight_open"] or not ruled_out:
                ledger.expect_value(entry, "weight_open", is_rescaled or members.differ("weight", edge))
    with ledger.at("absent_edges"):
        absent = ((entry["parent"], entry["child"]) for entry in data["absent_edges"])
        expect(model.weights.keys().isdisjoint(absent), "the model has one of them")
    with ledger.claim("mixing_matrix"):
        _fitted_matrix(data["mixing_matrix"], model, weights)
    with ledger.claim("open_effects"):
        seen = sorted(model.kinds.keys() - model.latents)
        causes = [name for name in seen if dossier.is_mixed or members.centres[name] in members.owners]
        wanted = [(a, b) for a in causes for b in seen if members.differ("effect", (a, b))]
        listed = sorted((entry["cause"], entry["outcome"]) for entry in data["open_effects"])
        wanted = [pair for pair in wanted if pair in listed or not ruled_out]
        expect(listed == wanted, "they are not the effects that differ within the DOG class")
    ledger.skip("", "the data are not in the result, so the model, its intervals and its tests are estimates")


def _in_set(value: float, intervals: list[list[float | None]]) -> bool:
    """An open end is saved as null."""
    slack = _TOLERANCE * abs(value)
    return any(
        (low is None or low <= value + slack) and (high is None or value - slack <= high)
        for low, high in intervals
    )


def _estimates(data: Saved, ledger: Ledger) -> None:
    with ledger.claim("intervals"):
        values = (float(Fraction(value)) for value in data["values"] or ())
        expect(all(_in_set(value, data["intervals"]) for value in values), "they leave out an estimate")
    ledger.skip("intervals", "the data are not in the result, so their ends are estimates")


def effect(data: Saved, ledger: Ledger) -> None:
    """An estimated effect. Where a fit knows more than its model, that model's answer is `identification`."""
    if "identification" not in data:
        reports.effect(data, ledger)
    else:
        answer = data["identification"]
        with ledger.at("identification"):
            reports.effect(answer, ledger)
        with ledger.claim("values"):
            expect(
                all(data[key] == answer[key] for key in ("cause", "outcome", "model")),
                "they are of another effect",
            )
            expect(data["values"][0] == answer["values"][0], "the first is not the model's")
            expect(set(data["values"]) <= set(answer["values"]), "the class has no such value")
        with ledger.claim("identified"):
            status = (
                "fails"
                if len(data["values"]) > 1
                else "undecided"
                if data["alternative_values"]
                else data["status"]
            )
            expect(
                (data["status"], data["identified"]) == (status, IDENTIFIED[status]),
                "it disagrees with the values",
            )
        ledger.skip("status", "it rests on the data or on background knowledge, which are not in the result")
    _estimates(data, ledger)


def given_effect(data: Saved, ledger: Ledger) -> None:
    """An effect estimated on a given graph, beside what that graph identifies."""
    answer = data["identification"]
    with ledger.at("identification"):
        reports.effect(answer, ledger)
    with ledger.claim("values"):
        expect(all(data[end] == answer[end] for end in ("cause", "outcome")), "they are of another effect")
        expect(data["values"] is None or answer["count"] != "infinite", "the graph leaves it no number")
    with ledger.claim("identified"):
        is_single = len(data["values"] or ()) == 1
        expect(data["identified"] is not True or (is_single and answer["identified"]), "it has other values")
    _estimates(data, ledger)


def given_fit(data: Saved, ledger: Ledger) -> None:
    model = ledger.parsed(data["model"])
    ledger.expect_value(data, "family", model.family)
    with ledger.claim("latents"):
        latents = (name for name, kind in model.kinds.items() if kind == "latent")
        expect(sorted(data["latents"]) == sorted(latents), "they are not the model's")
    with ledger.claim("edges"):
        edges = sorted((entry["parent"], entry["child"]) for entry in data["edges"])
        expect(edges == sorted(model.edges), "they are not the edges of the model")
    for number, entry in enumerate(data["edges"]):
        with ledger.claim("edges", number):
            weight, values = model.edges[entry["parent"], entry["child"]], entry["values"]
            expect(entry["weight"] == next(iter(values), None), "its weight is not the first of its values")
            is_saved = (
                not values if weight.is_Symbol else not weight.is_Rational or values[:1] == [float(weight)]
            )
            expect(is_saved, "its weight is not the model's")
            expect(
                all(_in_set(value, entry["intervals"]) for value in values), "its set leaves out an estimate"
            )
            expect(entry["weight_open"] or len(values) == 1, "it is open")
    for number, entry in enumerate(data["effects"]):
        with ledger.at("effects", number):
            given_effect(entry, ledger)
    ledger.skip("", "the data are not in the result, so the weights, their sets and the test are estimates")
