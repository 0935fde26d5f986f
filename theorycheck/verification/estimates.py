"""Models recovered from a matrix or fitted to data.

Neither result holds its input, so what is rechecked is what follows exactly from its model.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from itertools import product
from typing import Any

from theorycheck.formats.graphs.language import parse
from theorycheck.models.constraints import Edge
from theorycheck.verification import reports
from theorycheck.verification.classes import ModelFacts
from theorycheck.verification.context import (
    Context,
    Saved,
    Unchecked,
    assumed,
    edge_of,
    ends_of,
    expect,
    expect_edges,
    expect_listed,
    one_of,
)
from theorycheck.verification.definitions import same_mixing, satisfies
from theorycheck.verification.instances import Instance
from theorycheck.verification.reports import check_groups
from theorycheck.verification.verdicts import Topic, placed, witness_of
from theorycheck.verification.witnesses import check_status, expect_family

# A fit prints its exact weights as floats, and its mixing matrix is compared in floating point.
_TOLERANCE = 1e-9
SPARSITY = ("sparsest", "unique")


def _check_model(data: Saved, context: Context, is_saved_as: Callable[[Any, Any], bool]) -> None:
    """The result's family, latents, edges and weights are those of its model."""
    model, written = context.as_typed(data["model"]), parse(data["model"])
    weights = written.edges
    with context.claim("family"):
        expect_family(model, one_of(data, "family", "me", "ur", "mixed"))
    if "latents" in data:
        expect_listed(data, "latents", model.latents & written.kinds.keys())
    with context.claim("edges"):
        expect_edges(data["edges"], weights)
        for number, entry in enumerate(data["edges"]):
            with context.at(number, "weight"):
                expect(is_saved_as(weights[edge_of(entry)], entry["weight"]), "it is not the model's")


def _beats(other: Instance, facts: ModelFacts, about: str) -> bool:
    """Whether `other`, which has the same mixing matrix, shows that the model is not sparsest or unique."""
    spare = len(facts.model.weights) - len(other.weights)
    if spare or about == "sparsest":
        return spare > 0
    return not facts.members("dog").has(other)


def sparsity_verdict(verdict: Saved, context: Context, about: str, result: Saved) -> None:
    """Whether the model of the recovery `result` is the sparsest with its matrix, or is unique in that."""
    check_status(verdict, context, witness_shows="holds")
    witness, status = witness_of(verdict), verdict["status"]
    with context.claim(witnessed=bool(witness)):
        facts = context.facts(placed(verdict, context, result.get("model"), Topic(about)))
        model = facts.model
        if witness:
            expect((witness["kind"], status) == ("equivalence", "fails"), "its witness shows something else")
            if result:
                context.expect_same(witness["other"], result["rival"], "the rival is not that of its witness")
        elif status == "undecided":
            raise Unchecked("it is left undecided")
        elif not result:
            raise Unchecked("it is rechecked only as part of its recovery")
        elif result["method"] != "exact":
            raise Unchecked("it may rest on a matrix of floats, which the result does not hold")
        if status == "fails":
            rival = context.model(witness["other"] if witness else result["rival"])
            expect(rival.has_matrix_of(model), "the rival has another mixing matrix")
            expect(_beats(rival, facts, about), "the rival has too many edges, or is in the DOG class")
        elif facts.is_mixed:
            # Its DOG class is defined as the sparsest models, so one check serves for both verdicts.
            expect(facts.meets("a", "minimality", "sparsity"), "a rival has fewer latents or edges")
        else:
            for other in same_mixing(model):
                if other.u_leaves <= model.measured and (
                    "faithfulness_a" not in assumed(verdict) or satisfies(other, "a")
                ):
                    rival = Instance(model.kinds, other.weights, context.point) if model.measured else other
                    expect(not _beats(rival, facts, about), "a rival has the same mixing matrix")


def recovery(data: Saved, context: Context) -> None:
    point = context.point
    _check_model(data, context, lambda weight, text: point.value(weight) == point.read(text))
    reports.check_groupings(data, context)
    with context.at("rival"):
        failed = "fails" in (data["sparsest"]["status"], data["unique"]["status"])
        expect(failed == (data["rival"] is not None), "it disagrees with the verdicts")
    for about in SPARSITY:
        with context.at(about):
            sparsity_verdict(data[about], context, about, data)
    context.skip("", "the matrix is not in the result, so neither is how well the model fits it")


def _check_matrix(data: Saved, model: Instance, weights: dict[Edge, float]) -> None:
    """Each column solves the model's equations, up to the rounding of their terms."""
    for column, cells in reports.columns_of(data, model.seen, model.columns):
        entries = {column: 1} | cells
        for row in model.seen:
            terms = [float(row == model.errors.get(column, column)), -entries[row]]
            if column not in model.errors:
                terms += (weights[parent, row] * entries.get(parent, 0) for parent in model.parents[row])
            expect(abs(sum(terms)) <= _TOLERANCE * sum(map(abs, terms)), f"the column {column} is wrong")


def fit(data: Saved, context: Context) -> None:
    _check_model(data, context, lambda weight, saved: math.isclose(weight, saved, rel_tol=_TOLERANCE))
    text, dog = data["model"], data["dog"]
    model, members = context.model(text), context.facts(text).members("dog")
    weights = {edge: float(weight) for edge, weight in context.parsed(text).edges.items()}
    ruled_out = dog.get("ruled_out")
    with context.at("dog"):
        if ruled_out:
            dog = dog | {"class_size": dog["class_size"] + ruled_out}
            context.skip("", "the background knowledge is not in the result, so neither is what it settles")
        check_groups(dog, context, text, "dog")
    for number, entry in enumerate(data["edges"]):
        with context.at("edges", number):
            parent, _ = edge = edge_of(entry)
            # A latent that can trade places with a noise changes its variance, and so all its weights.
            is_rescaled = parent in model.latents and members.centres[parent] != parent
            if entry["edge_open"] or not ruled_out:
                context.expect_value(entry, "edge_open", members.differ("edge", edge))
            if entry["weight_open"] or not ruled_out:
                context.expect_value(entry, "weight_open", is_rescaled or members.differ("weight", edge))
    with context.claim("mixing_matrix"):
        _check_matrix(data["mixing_matrix"], model, weights)
    with context.claim("open_effects"):
        listed = sorted(map(ends_of, data["open_effects"]))
        pairs = listed if ruled_out else product(sorted(model.seen), repeat=2)
        wanted = [pair for pair in pairs if members.differ("effect", pair)]
        expect(listed == wanted, "they are not the effects that differ within the DOG class")
    context.skip(
        "", "the data are not in the result, so the model, its intervals and its tests are estimates"
    )


def effect_estimate(data: Saved, context: Context) -> None:
    """An estimated effect. Where a fit knows more than its model, that model's answer is `identification`."""
    if "identification" not in data:
        reports.effect(data, context)
    else:
        answer = data["identification"]
        with context.at("identification"):
            reports.effect(answer, context)
        expect(ends_of(data) == ends_of(answer), "it is of another effect")
        is_single = len(data["values"] or ()) == 1 and not data.get("alternative_values")
        if "given" in data:
            is_single = is_single and answer["identified"]
        is_claimed = data["identified"] or data.get("status") == "holds"
        expect(is_single or not is_claimed, "it is called identified, but has other values")
        context.skip(
            "values", "they rest on the data or on background knowledge, which are not in the result"
        )
    with context.at("intervals"):
        for value in map(float, map(Fraction, data["values"] or ())):
            # An open end is saved as null.
            slack = _TOLERANCE * abs(value)
            is_inside = any(
                (low is None or low <= value + slack) and (high is None or value - slack <= high)
                for low, high in data["intervals"]
            )
            expect(is_inside, "they leave out an estimate")
        raise Unchecked("the data are not in the result, so their ends are estimates")


def given_fit(data: Saved, context: Context) -> None:
    def is_saved_as(weight: Any, saved: float | None) -> bool:
        return not weight.is_Atom or saved == (None if weight.is_Symbol else float(weight))

    _check_model(data, context, is_saved_as)
    for number, entry in enumerate(data["effects"]):
        with context.at("effects", number):
            effect_estimate(entry, context)
    context.skip("", "the data are not in the result, so the weights, their sets and the test are estimates")
