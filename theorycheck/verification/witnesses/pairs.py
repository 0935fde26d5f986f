"""Witnesses about two models: that they are equivalent, that they are not, or that they are twins."""

from collections import Counter

from theorycheck.verification.facts.faithful_models import has_same_matrix
from theorycheck.verification.facts.groups import (
    centres_of,
    grouping_signature,
    partition,
    without_latent_names,
)
from theorycheck.verification.facts.instances import Instance
from theorycheck.verification.ledger import Ledger, Saved, expect


def _both(witness: Saved, ledger: Ledger) -> tuple[Instance, Instance]:
    return ledger.model(witness["model"]), ledger.model(witness["other"])


def _seen_kinds(model: Instance) -> dict[str, str]:
    return {name: kind for name, kind in model.kinds.items() if kind != "latent"}


def _same_mixing(witness: Saved, first: Instance, second: Instance) -> None:
    permutation, scales, point = witness["permutation"], witness["scales"], first.point
    expect(_seen_kinds(first).keys() == _seen_kinds(second).keys(), "the matrices have different rows")
    expect(sorted(permutation) == sorted(scales) == sorted(second.columns), "some columns are not listed")
    expect(sorted(permutation.values()) == sorted(first.columns), "the columns are not paired one to one")
    for column, source in permutation.items():
        scale = point.read(scales[column])
        expect(
            scale and second.columns[column] == point.product([scale, first.columns[source]]),
            f"the column {column} is not that multiple of {source}",
        )


def _level(witness: Saved) -> str:
    expect(witness["level"] in ("mixing", "aog", "dog"), "the level is unknown")
    return str(witness["level"])


def _is_mixed(first: Instance, second: Instance) -> bool:
    return "mixed" in (first.family, second.family)


def _are_one(first: Instance, second: Instance) -> bool:
    return without_latent_names(first, weighted=True) == without_latent_names(second, weighted=True)


def _is_member(text: str, level: str, ledger: Ledger) -> bool:
    return ledger.dossier(text).mixed_members(level).holds_model


def equivalence(witness: Saved, ledger: Ledger) -> None:
    first, second = _both(witness, ledger)
    _same_mixing(witness, first, second)
    if (level := _level(witness)) != "mixing":
        expect(_seen_kinds(first) == _seen_kinds(second), "the kinds of the variables differ")
        if not _is_mixed(first, second):
            expect(grouping_signature(first, level) == grouping_signature(second, level), "the groups differ")
        elif not _are_one(first, second):
            members = (_is_member(witness[key], level, ledger) for key in ("model", "other"))
            expect(all(members), f"one of the models is outside the {level.upper()} class")


def difference(witness: Saved, ledger: Ledger) -> None:
    first, second = _both(witness, ledger)
    level = _level(witness)
    if witness["differs"] == "variable":
        kinds = [_seen_kinds(model).get(witness["variable"]) for model in (first, second)]
        expect(kinds[0] != kinds[1] and (level != "mixing" or None in kinds), "the variable is alike in both")
    elif witness["differs"] == "column":
        holder, rival = {"model": (first, second), "other": (second, first)}[witness["of"]]
        sought = holder.directions[witness["column"]]
        here, there = (Counter(model.directions.values())[sought] for model in (holder, rival))
        expect(here > there, "the column has a match in the other model")
    elif witness["differs"] == "class" and level != "mixing" and _is_mixed(first, second):
        expect(witness["of"] in ("model", "other") and not _are_one(first, second), "the two are one model")
        expect(not _is_member(witness[witness["of"]], level, ledger), "that model is in the class")
    else:
        expect(witness["differs"] == "groups" and level != "mixing", "what differs is unknown")
        for key, model in (("groups", first), ("other_groups", second)):
            expect(
                set(map(frozenset, witness[key])) == partition(centres_of(model, level)), f"{key} are wrong"
            )
        expect(
            grouping_signature(first, level) != grouping_signature(second, level), "the groups are the same"
        )


def twin(witness: Saved, ledger: Ledger) -> None:
    first, second = _both(witness, ledger)
    expect(first.kinds == second.kinds, "the two models differ in their variables or kinds")
    _same_mixing(witness, first, second)
    if "centres" in witness:
        moved = {name for name, source in witness["permutation"].items() if name != source}
        leaves = moved & (first.u_leaves | first.latents)
        expect(sorted(witness["centres"]) == sorted(leaves), "the centres are wrong")
    _expect_to_differ(witness, first, second)


def class_member(witness: Saved, ledger: Ledger) -> None:
    first, second = _both(witness, ledger)
    expect(has_same_matrix(first, second), "the two models differ in their variables or mixing matrices")
    expect(ledger.dossier(witness["other"]).meets(("a",)), "the second model is not faithful")
    if witness["differs"] in ("latents", "edges") and not witness["variables"]:
        latents, edges = len(first.latents) - len(second.latents), len(first.weights) - len(second.weights)
        is_smaller = latents > 0 if witness["differs"] == "latents" else edges > 0 and not latents
        expect(is_smaller, f"the second model does not just have fewer {witness['differs']}")
    else:
        expect(
            witness["differs"] != "effect" or witness["variables"][0] not in first.latents,
            "it rescales a latent",
        )
        _expect_to_differ(witness, first, second)


def _expect_to_differ(witness: Saved, first: Instance, second: Instance) -> None:
    about, pair = witness["differs"], tuple(witness["variables"])
    if about in ("model", "structure") and not pair:
        values = [without_latent_names(model, weighted=about == "model") for model in (first, second)]
    elif about == "effect":
        cause, outcome = pair
        values = [model.effects_of(cause).get(outcome) for model in (first, second)]
    else:
        expect(about in ("edge", "weight"), "what differs is unknown")
        expect(pair in first.weights, "the model has no such edge")
        values = [m.weights.get(pair) if about == "weight" else pair in m.weights for m in (first, second)]
    expect(values[0] != values[1], f"the {about} is the same in both models")


def merger(witness: Saved, ledger: Ledger) -> None:
    first, second = _both(witness, ledger)
    latent, pair = witness["latent"], tuple(witness["variables"])
    expect(latent in first.latents, "what is dropped is no latent")
    expect(second.same_as(first.without({latent})), "the other model is not this one without it")
    directions = [set(model.directions.values()) - {0} for model in (first, second)]
    expect(directions[0] == directions[1], "the latent has a column of its own")
    if witness["differs"] == "edge":
        expect(pair in first.weights and pair not in second.weights, "the edge is not one that is lost")
    else:
        expect(witness["differs"] in ("model", "structure") and not pair, "what differs is unknown")
