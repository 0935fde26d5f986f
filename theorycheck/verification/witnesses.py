"""One check for each kind of witness with the graph unknown, and the table of all kinds."""

import math
from collections import Counter
from collections.abc import Callable, Hashable
from itertools import pairwise
from typing import Any, get_args

from theorycheck.core import limits
from theorycheck.core.blocks import Status
from theorycheck.core.errors import LimitError, quoted
from theorycheck.core.witnesses import WITNESS_FORMAT
from theorycheck.formats.graphs.language import parse
from theorycheck.models.constraints import Edge
from theorycheck.models.model import Model
from theorycheck.verification.arithmetic import fresh_budget
from theorycheck.verification.context import (
    Context,
    Saved,
    assumed,
    ends_of,
    expect,
    expect_format,
    expect_listed,
    listed_in,
    one_of,
)
from theorycheck.verification.definitions import (
    Pairing,
    ReplicationProblem,
    centres_of,
    grouping_signature,
    partition,
    same_mixing,
    satisfies,
)
from theorycheck.verification.instances import Instance
from theorycheck.verification.known import comparisons, moments

_LEVELS = ("mixing", "aog", "dog")
_LISTED_PATHS = 100
# No audit goes further.
_MOST_VARIABLES = 7
_BARRED_KINDS = {
    "me": ["latent"],
    "me-all": ["latent", "observed"],
    "ur": ["measured"],
    "mixed": [],
    "any": [],
    "admg": ["latent", "measured"],
    "dmg": ["latent", "measured"],
}

Check = Callable[[Saved, Context], object]


def expect_family(model: Instance | Model, family: str) -> None:
    expect(set(model.kinds.values()).isdisjoint(_BARRED_KINDS[family]), "the model is not in that family")


def expect_duals(first: Instance, second: Instance) -> tuple[Instance, Instance]:
    """Returns the SEM-ME and then the SEM-UR."""
    me, ur = (first, second) if first.measured else (second, first)
    expect(not me.latents and not ur.measured, "the two models are not a SEM-ME and a SEM-UR")
    expect(me.kinds.keys() == ur.kinds.keys(), "the two models have different variables")
    expect(me.u_leaves == ur.latents, "the u-leaves are not the latents")
    expect(me.parents == ur.children, "the edges are not reversed")
    return me, ur


def expect_paths(model: Instance, ends: Edge, listed: list[tuple[Any, str]], count: int) -> None:
    """These are `count` different paths between the `ends`, each with the product along it."""
    expect(len({tuple(path) for path, _ in listed}) == len(listed) == count, "paths are missing or repeated")
    for path, product in listed:
        expect((path[0], path[-1]) == ends, "a path has other ends")
        weight = model.point.product(model.weights[edge] for edge in pairwise(path))
        expect(weight == model.point.read(product), "the product along a path is wrong")


def transpose(witness: Saved, context: Context) -> None:
    me, ur = expect_duals(context.model(witness["model"]), context.model(witness["dual"]))
    one_of(witness, "method", "entries", "blocks")
    everything, inner = me.kinds.keys(), me.kinds.keys() - me.u_leaves
    for key, names in {
        "me_rows": everything,
        "me_columns": inner,
        "ur_rows": inner,
        "ur_columns": everything,
    }.items():
        expect_listed(witness, key, names)
    expect_listed(witness, "row_permutation", range(len(everything)))
    expect_listed(witness, "column_permutation", range(len(inner)))
    # Each row of W^ME is combined as `Instance.columns` combines the columns of W^UR.
    down = zip(witness["me_columns"], witness["column_permutation"], strict=True)
    rows = ur.backwards(
        {name: context.point.mixture({witness["ur_rows"][i]: 1}, "column") for name, i in down}
    )
    for name, i in zip(witness["me_rows"], witness["row_permutation"], strict=True):
        column = ur.columns[witness["ur_columns"][i]]
        expect(rows.get(name, 0) == column, f"the row of {name} is not the column that it is paired with")


def inseparable(witness: Saved, context: Context) -> None:
    columns, point = context.model(witness["model"]).columns, context.point
    column, other, ratio = witness["column"], witness["proportional_to"], point.read(witness["ratio"])
    if other is None:
        expect(not columns[column] and not ratio, "the column is not zero")
    else:
        expect(column != other, "a column is compared with itself")
        expect(columns[column] == point.product([ratio, columns[other]]), "the columns are not in that ratio")


def cancellation(witness: Saved, context: Context) -> None:
    facts = context.facts(witness["model"])
    model, (cause, outcome) = facts.model, ends_of(witness)
    expect(model.is_ancestor(cause, outcome), "the outcome is no descendant of the cause")
    expect(outcome not in model.effects_of(cause), "the total effect is not zero")
    count = model.count_paths(cause, outcome)
    expect(witness["path_count"] == count, "the number of paths is wrong")
    listed = list(zip(witness["paths"], witness["products"], strict=True))
    expect_paths(model, (cause, outcome), listed, min(count, _LISTED_PATHS))
    facts.broken.add("a")


def replication(witness: Saved, context: Context) -> None:
    facts, point, budget = context.facts(witness["model"]), context.point, fresh_budget()
    model, variable, members = facts.model.as_sem_me, witness["variable"], witness["replicated_by"]
    if witness["clause"] == "b2":
        problem = ReplicationProblem(model, variable, witness["apart_from"])
        applies = variable in model.u_leaves and problem.owner in model.parents[variable]
        expect(applies, "(b2) does not apply to these two")
    else:
        expect(witness["clause"] == "b1" and "apart_from" not in witness, "the clause is not b1 or b2")
        problem = ReplicationProblem(model, variable, variable)
    expect(set(members) <= problem.possible_parents(), "the set holds a variable that is no possible parent")
    expect(len(members) <= problem.most, "the set is too large")
    expect_listed(witness, "coefficients", members)
    rest = problem.target(model, budget)
    for name in members:
        rest = point.combination(
            (1, rest), (-point.read(witness["coefficients"][name]), model.row(name, budget))
        )
    expect(not rest, "the coefficients do not replicate the variable")
    expect(not problem.is_generic(members, budget), "the set replicates the variable at generic weights too")
    facts.broken.add(witness["clause"])


def _both(witness: Saved, context: Context) -> tuple[Instance, Instance]:
    return context.model(witness["model"]), context.model(witness["other"])


def _same_mixing(witness: Saved, first: Instance, second: Instance) -> None:
    permutation, scales, point = witness["permutation"], witness["scales"], first.point
    expect(first.seen.keys() == second.seen.keys(), "the matrices have different rows")
    expect(sorted(permutation) == sorted(scales) == sorted(second.columns), "some columns are not listed")
    expect(sorted(permutation.values()) == sorted(first.columns), "the columns are not paired one to one")
    for column, source in permutation.items():
        scale = point.read(scales[column])
        expect(
            scale and second.columns[column] == point.product([scale, first.columns[source]]),
            f"the column {column} is not that multiple of {source}",
        )


def _is_mixed(first: Instance, second: Instance) -> bool:
    return "mixed" in (first.family, second.family)


def _are_one(first: Instance, second: Instance) -> bool:
    return first.without_latent_names(weighted=True) == second.without_latent_names(weighted=True)


def _is_member(text: str, level: str, context: Context) -> bool:
    return context.facts(text).mixed_members(level).holds_model


def equivalence(witness: Saved, context: Context) -> None:
    first, second = _both(witness, context)
    _same_mixing(witness, first, second)
    if (level := one_of(witness, "level", *_LEVELS)) != "mixing":
        expect(first.seen == second.seen, "the kinds of the variables differ")
        if not _is_mixed(first, second):
            expect(grouping_signature(first, level) == grouping_signature(second, level), "the groups differ")
        elif not _are_one(first, second):
            members = (_is_member(witness[key], level, context) for key in ("model", "other"))
            expect(all(members), f"one of the models is outside the {level.upper()} class")


def difference(witness: Saved, context: Context) -> None:
    first, second = _both(witness, context)
    level = one_of(witness, "level", *_LEVELS)
    if witness["differs"] == "variable":
        kinds = [model.seen.get(witness["variable"]) for model in (first, second)]
        expect(kinds[0] != kinds[1] and (level != "mixing" or None in kinds), "the variable is alike in both")
    elif witness["differs"] == "column":
        holder, rival = {"model": (first, second), "other": (second, first)}[witness["of"]]
        sought = holder.directions[witness["column"]]
        here, there = (Counter(model.directions.values())[sought] for model in (holder, rival))
        expect(here > there, "the column has a match in the other model")
    elif witness["differs"] == "class" and level != "mixing" and _is_mixed(first, second):
        expect(not _are_one(first, second), "the two are one model")
        expect(
            not _is_member(witness[one_of(witness, "of", "model", "other")], level, context),
            "that model is in the class",
        )
    else:
        expect(witness["differs"] == "groups" and level != "mixing", "what differs is unknown")
        for key, model in (("groups", first), ("other_groups", second)):
            expect(
                set(map(frozenset, witness[key])) == partition(centres_of(model, level)), f"{key} are wrong"
            )
        expect(
            grouping_signature(first, level) != grouping_signature(second, level), "the groups are the same"
        )


def twin(witness: Saved, context: Context) -> None:
    first, second = _both(witness, context)
    expect(first.kinds == second.kinds, "the two models differ in their variables or kinds")
    _same_mixing(witness, first, second)
    if "centres" in witness:
        moved = {name for name, source in witness["permutation"].items() if name != source}
        expect_listed(witness, "centres", moved & (first.u_leaves | first.latents))
    _expect_to_differ(witness, first, second)


def class_member(witness: Saved, context: Context) -> None:
    first, second = _both(witness, context)
    expect(first.has_matrix_of(second), "the two models differ in their variables or mixing matrices")
    expect(context.facts(witness["other"]).meets("a"), "the second model is not faithful")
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
        values = [model.without_latent_names(weighted=about == "model") for model in (first, second)]
    elif about == "effect":
        cause, outcome = pair
        values = [model.effects_of(cause).get(outcome) for model in (first, second)]
    else:
        expect(about in ("edge", "weight"), "what differs is unknown")
        expect(pair in first.weights, "the model has no such edge")
        values = [m.weights.get(pair) if about == "weight" else pair in m.weights for m in (first, second)]
    expect(values[0] != values[1], f"the {about} is the same in both models")


def merger(witness: Saved, context: Context) -> None:
    first, second = _both(witness, context)
    latent = witness["latent"]
    expect(latent in first.latents, "what is dropped is no latent")
    expect(second.same_as(first.without({latent})), "the other model is not this one without it")
    directions = [set(model.directions.values()) - {0} for model in (first, second)]
    expect(directions[0] == directions[1], "the latent has a column of its own")
    one_of(witness, "differs", "edge", "model", "structure")
    _expect_to_differ(witness, first, second)


def _class_size(model: Instance, centres: Pairing, *, is_corrected: bool) -> int:
    """The product of the groups' sizes. Corrected, it leaves out those whose centre has to stay one."""
    sizes = Counter(centres.values())
    fixed = sizes.keys() - model.measured if is_corrected and model.measured else set()
    return math.prod(size for centre, size in sizes.items() if centre not in fixed)


def _are_the_swaps(others: list[Instance], model: Instance, centres: Pairing) -> bool:
    """Whether `others` are exactly the models that exchange noises inside the groups."""
    if model.measured:
        own, *rest = (
            Counter(centres[name] for name in m.kinds.keys() - m.u_leaves) for m in (model, *others)
        )
        are_inside = all(noises == own for noises in rest)
    else:
        centre_of = {model.directions[name]: centre for name, centre in centres.items()}
        are_inside = all(centre_of[other.directions[name]] == name for other in others for name in other.seen)
    return are_inside and len(others) == _class_size(model, centres, is_corrected=True)


def _across_groups(model: Instance, level: str) -> Hashable:
    """The ancestor relation for the AOG, or the edges for the DOG, with each variable known by its group."""
    label = {
        name: frozenset(model.directions[other] for other in group) if model.latents else group
        for group in partition(centres_of(model, level))
        for name in group
    }
    above = {name: model.ancestors(name) for name in label} if level == "aog" else model.parents
    pairs = Counter((label[a], label[b]) for b in label for a in above[b] if label[a] != label[b])
    return frozenset(pairs if level == "aog" else pairs.items())


_READINGS = ["(i)", "(i), SEM-UR", "(iii)", "(ii)"]
_READINGS += (f"{part}, {how}" for part in ("(i)", "(ii)") for how in ("corrected", "kinds unknown"))
# The paper's claims that a mixing matrix can refute, by the grouping that they are about.
_ON_AOG = {"Theorem 2", "Proposition 1", "Proposition 2", "Definition 5, literally"}
_ON_AOG |= {f"Corollary 1{how}" for how in _READINGS}
REFUTABLE = {
    *_ON_AOG,
    "Theorem 3",
    "Proposition 2, DOG",
    "Proposition 3",
    "Proposition 4",
    "Definition 7, literally",
    "Definition 7, with (a)",
    "Corollary 3",
    *(f"Corollary 2{how}" for how in _READINGS),
}


def _is_true(claim: str, model: Instance, assuming: set[str]) -> bool:
    """Whether one of the paper's claims holds across the models that have the mixing matrix of `model`."""
    level = "aog" if claim in _ON_AOG else "dog"
    centres = centres_of(model, level)
    rivals = [
        m for m in same_mixing(model) if claim.endswith("kinds unknown") or m.u_leaves <= model.measured
    ]

    def meeting(parts: set[str]) -> list[Instance]:
        return [rival for rival in rivals if all(satisfies(rival, part) for part in parts)]

    def class_at(level: str, pool: list[Instance]) -> list[Instance]:
        signature = grouping_signature(model, level)
        return [rival for rival in pool if grouping_signature(rival, level) == signature]

    members = class_at(level, admissible := meeting(assuming))
    match claim:
        case "Theorem 2" | "Theorem 3":
            return _are_the_swaps(admissible, model, centres)
        case "Proposition 2" | "Proposition 2, DOG":
            return _are_the_swaps(members, model, centres)
        case "Definition 5, literally" | "Definition 7, literally":
            return _are_the_swaps(class_at(level, rivals), model, centres)
        case "Definition 7, with (a)":
            return _are_the_swaps(class_at(level, meeting(assuming & {"a"})), model, centres)
        case "Proposition 1" | "Proposition 3":
            return len({_across_groups(member, level) for member in members}) == 1
        case "Proposition 4":
            outside = [other for other in class_at("aog", meeting(assuming & {"a"})) if other not in members]
            return all(len(other.weights) > len(member.weights) for other in outside for member in members)
        case "Corollary 3":
            graph = model.without_latent_names(weighted=False)
            return all(other.without_latent_names(weighted=False) == graph for other in admissible)
    predicted = _class_size(model, centres, is_corrected=claim.endswith("corrected"))
    return len(admissible) == predicted if "(i)" in claim else (len(admissible) == 1) == (predicted == 1)


def refutation(witness: Saved, context: Context) -> None:
    facts = context.facts(witness["model"])
    model, assuming = facts.model, set(listed_in(witness, "assuming"))
    limits.enforce(len(model.kinds), _MOST_VARIABLES, "variables to try every model on")
    claim, family = one_of(witness, "claim", *REFUTABLE), one_of(witness, "family", "me", "ur")
    expect_family(model, family)
    if claim.startswith("Corollary"):
        about_ur = claim.endswith(("(iii)", "SEM-UR", " 3"))
        expect(about_ur == (family == "ur"), "the claim is about the other family")
    expect(assuming <= {"a", "b1", "b2"}, "an assumption is unknown")
    expect(not facts.inseparable, "the model is not separable")
    expect(all(satisfies(model, part) for part in assuming), "the model does not meet the assumptions")
    expect(not _is_true(claim, model, assuming), f"{claim} is true of this model")


def counterexample(witness: Saved, context: Context) -> None:
    """A user's claim is a program that is not at hand, so this checks the rest of what the search said."""
    text, family = witness["model"], witness["family"]
    # A family with no <-> of its own reads each as a latent.
    model = parse(text) if family in ("admg", "dmg") else context.parsed(text)
    expect_family(model, family)
    expect(family == "dmg" or not model.loops, "the model has a loop")
    expect(family == "any" or context.as_typed(text).has_root_latents, "a latent has parents")
    expect(family != "mixed" or model.family == family, "the model is not mixed")
    size = [len(model.kinds), len(model.edges) + len(model.bidirected)]
    expect(size == witness["size"], "the model is not of that size")
    if "pair" in witness:
        roles = list(map(model.roles.get, pair := listed_in(witness, "pair")))
        expect(roles == [("exposure",), ("outcome",)], "the pair is not the one that the model marks")
        expect("latent" not in map(model.kinds.get, pair), "the pair holds a latent")
    if witness["evidence"] is not None:
        with context.at("evidence"):
            check_witness(witness["evidence"], context)
    context.skip("", "that the claim is false of this model rests on a function of the user's own")


# To add a kind of witness, list its check here.
WITNESS_CHECKS: dict[str, Check] = {
    "transpose": transpose,
    "inseparable": inseparable,
    "cancellation": cancellation,
    "replication": replication,
    "equivalence": equivalence,
    "difference": difference,
    "twin": twin,
    "merger": merger,
    "class_member": class_member,
    "refutation": refutation,
    "counterexample": counterexample,
    **dict.fromkeys(comparisons.ON_A_GRAPH, comparisons.on_a_graph),
    "distributions": comparisons.distributions,
    "identity": moments.identity,
    "non_identity": moments.identity,
}


def check_witness(witness: Saved, context: Context, status: str | None = None) -> object:
    """Reject `witness` unless it is sound, and can show that a claim has `status`. Returns what it shows."""
    if witness.get("kind") not in comparisons.ON_A_GRAPH:
        expect_format(witness, WITNESS_FORMAT, "the witness")
    kind = one_of(witness, "kind", *WITNESS_CHECKS)
    decisive = witness["parts"][0]["kind"] if kind == "distributions" else kind
    shows = (
        "holds" if decisive in ("transpose", "equivalence", "cases", "explanation", "identity") else "fails"
    )
    expect(status in (None, shows), f"it cannot stand behind the status {quoted(status)}")
    try:
        shown = WITNESS_CHECKS[kind](witness, context)
    except LimitError as error:
        name = f"the witness at {context.place}" if context.place else "the witness"
        context.unfinished.append(f"rechecking {name} takes {error}")
        raise
    context.witnesses += 1
    return shown


def check_status(verdict: Saved, context: Context, witness_shows: str | None = None) -> object:
    """Check a verdict's status, phrases and witness. Returns what that shows, unless it is past a limit."""
    status = one_of(verdict, "status", *get_args(Status))
    assumed(verdict)
    if verdict.get("witness") is not None:
        with context.at("witness"):
            return check_witness(verdict["witness"], context, witness_shows or status)
    return None
