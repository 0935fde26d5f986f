"""One check for each kind of witness with the graph unknown, and the table of all kinds."""

import math
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import get_args

from theorycheck.core import limits
from theorycheck.core.errors import LimitError, quoted
from theorycheck.core.verdict import Status
from theorycheck.core.witnesses import WITNESS_FORMAT
from theorycheck.verification.arithmetic import fresh_budget
from theorycheck.verification.context import Context, Saved, assumed, expect, expect_format, listed_in
from theorycheck.verification.definitions import (
    ReplicationProblem,
    centres_of,
    grouping_signature,
    partition,
    same_mixing,
    satisfies,
)
from theorycheck.verification.instances import Instance
from theorycheck.verification.known import witnesses as known_witnesses

_LISTED_PATHS = 100
# No audit goes further.
_MOST_VARIABLES = 7
_ALL_KINDS = {"observed", "measured", "latent"}
# The kinds that a model of each family must have, and those that it may.
_KINDS_IN_FAMILY: dict[str, tuple[set[str], set[str]]] = {
    "me": (set(), {"measured", "observed"}),
    "me-all": (set(), {"measured"}),
    "ur": (set(), {"latent", "observed"}),
    "mixed": ({"measured", "latent"}, _ALL_KINDS),
    "any": (set(), _ALL_KINDS),
}


def expect_duals(me: Instance, ur: Instance) -> None:
    expect(not me.latents and not ur.measured, "the two models are not a SEM-ME and a SEM-UR")
    expect(me.kinds.keys() == ur.kinds.keys(), "the two models have different variables")
    expect(me.u_leaves == ur.latents, "the u-leaves are not the latents")
    expect({edge[::-1]: w for edge, w in me.weights.items()} == ur.weights, "the edges are not reversed")


def expect_path(
    context: Context, model: Instance, path: list[str], ends: tuple[str, str], product: str
) -> None:
    expect((path[0], path[-1]) == ends, "a path has other ends")
    expect(all(edge in model.weights for edge in pairwise(path)), "a path is not in the graph")
    weight = context.point.product(model.weights[edge] for edge in pairwise(path))
    expect(weight == context.point.read(product), "the product along a path is wrong")


def transpose(witness: Saved, context: Context) -> None:
    model, dual = context.model(witness["model"]), context.model(witness["dual"])
    me, ur = (model, dual) if model.measured else (dual, model)
    expect_duals(me, ur)
    expect(witness["method"] in ("entries", "blocks"), "the method is unknown")
    everything, inner = sorted(me.kinds), sorted(me.kinds.keys() - me.u_leaves)
    labels = {"me_rows": everything, "me_columns": inner, "ur_rows": inner, "ur_columns": everything}
    for key, names in labels.items():
        expect(sorted(witness[key]) == names, f"{key} are not the labels of that matrix")
    for key, names in (("row_permutation", everything), ("column_permutation", inner)):
        expect(sorted(witness[key]) == list(range(len(names))), f"{key} is not a permutation")
    # Each row of W^ME is combined as `Instance.columns` combines the columns of W^UR.
    down = zip(witness["me_columns"], witness["column_permutation"], strict=True)
    rows = me.forwards({name: ur.column_sum({witness["ur_rows"][i]: 1}) for name, i in down})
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
    model, cause, outcome, paths = facts.model, witness["cause"], witness["outcome"], witness["paths"]
    expect(model.is_ancestor(cause, outcome), "the outcome is no descendant of the cause")
    expect(outcome not in model.effects_of(cause), "the total effect is not zero")
    count = model.count_paths(cause, outcome)
    expect(witness["path_count"] == count, "the number of paths is wrong")
    expect(
        len({tuple(path) for path in paths}) == len(paths) == min(count, _LISTED_PATHS), "paths are missing"
    )
    for path, product in zip(paths, witness["products"], strict=True):
        expect_path(context, model, path, (cause, outcome), product)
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
    expect(sorted(members) == sorted(witness["coefficients"]), "the coefficients are not those of the set")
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


def _level(witness: Saved) -> str:
    expect(witness["level"] in ("mixing", "aog", "dog"), "the level is unknown")
    return str(witness["level"])


def _is_mixed(first: Instance, second: Instance) -> bool:
    return "mixed" in (first.family, second.family)


def _are_one(first: Instance, second: Instance) -> bool:
    return first.without_latent_names(weighted=True) == second.without_latent_names(weighted=True)


def _is_member(text: str, level: str, context: Context) -> bool:
    return context.facts(text).mixed_members(level).holds_model


def equivalence(witness: Saved, context: Context) -> None:
    first, second = _both(witness, context)
    _same_mixing(witness, first, second)
    if (level := _level(witness)) != "mixing":
        expect(first.seen == second.seen, "the kinds of the variables differ")
        if not _is_mixed(first, second):
            expect(grouping_signature(first, level) == grouping_signature(second, level), "the groups differ")
        elif not _are_one(first, second):
            members = (_is_member(witness[key], level, context) for key in ("model", "other"))
            expect(all(members), f"one of the models is outside the {level.upper()} class")


def difference(witness: Saved, context: Context) -> None:
    first, second = _both(witness, context)
    level = _level(witness)
    if witness["differs"] == "variable":
        kinds = [model.seen.get(witness["variable"]) for model in (first, second)]
        expect(kinds[0] != kinds[1] and (level != "mixing" or None in kinds), "the variable is alike in both")
    elif witness["differs"] == "column":
        holder, rival = {"model": (first, second), "other": (second, first)}[witness["of"]]
        sought = holder.directions[witness["column"]]
        here, there = (Counter(model.directions.values())[sought] for model in (holder, rival))
        expect(here > there, "the column has a match in the other model")
    elif witness["differs"] == "class" and level != "mixing" and _is_mixed(first, second):
        expect(witness["of"] in ("model", "other") and not _are_one(first, second), "the two are one model")
        expect(not _is_member(witness[witness["of"]], level, context), "that model is in the class")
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
        leaves = moved & (first.u_leaves | first.latents)
        expect(sorted(witness["centres"]) == sorted(leaves), "the centres are wrong")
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
    latent, pair = witness["latent"], tuple(witness["variables"])
    expect(latent in first.latents, "what is dropped is no latent")
    expect(second.same_as(first.without({latent})), "the other model is not this one without it")
    directions = [set(model.directions.values()) - {0} for model in (first, second)]
    expect(directions[0] == directions[1], "the latent has a column of its own")
    if witness["differs"] == "edge":
        expect(pair in first.weights and pair not in second.weights, "the edge is not one that is lost")
    else:
        expect(witness["differs"] in ("model", "structure") and not pair, "what differs is unknown")


class _Rivals:
    """What is true of one model's mixing matrix, for the grouping at `level`."""

    def __init__(self, model: Instance, level: str, assuming: list[str]) -> None:
        self.model, self.level = model, level
        self.any_kinds = same_mixing(model)
        self.known_kinds = [other for other in self.any_kinds if other.u_leaves <= model.measured]
        self.faithful: Callable[[Instance], bool] = lambda m: all(satisfies(m, p) for p in assuming)
        self.admissible = list(filter(self.faithful, self.known_kinds))
        self.satisfying_a = [m for m in self.known_kinds if "a" not in assuming or satisfies(m, "a")]
        self.centres = centres_of(model, level)

    def class_at(self, level: str, pool: list[Instance] | None = None) -> list[Instance]:
        """The models of `pool`, by default those that meet the assumptions, with the same groups."""
        signature = grouping_signature(_only_leaves_measured(self.model), level)
        pool = self.admissible if pool is None else pool
        return [other for other in pool if grouping_signature(other, level) == signature]

    def group_sizes(self, *, swappable: bool) -> list[int]:
        sizes = Counter(self.centres.values())
        fixed = sizes.keys() - self.model.measured if swappable and self.model.measured else set()
        return [size for centre, size in sizes.items() if centre not in fixed]

    def is_one_swap_each(self, models: list[Instance]) -> bool:
        """Whether `models` are exactly those that exchange noises inside the groups."""
        own = Counter(self.centres[name] for name in self.model.kinds if name not in self.model.u_leaves)
        for other in models:
            if self.model.measured:
                inside = (
                    Counter(self.centres[name] for name in other.kinds if name not in other.u_leaves) == own
                )
            else:
                group_of = {self.model.directions[name]: c for name, c in self.centres.items()}
                observed = other.seen
                inside = all(group_of[other.directions[name]] == name for name in observed)
            if not inside:
                return False
        return len(models) == math.prod(self.group_sizes(swappable=True))


def _only_leaves_measured(model: Instance) -> Instance:
    kinds = {n: "observed" if n in model.measured - model.u_leaves else k for n, k in model.kinds.items()}
    return Instance(kinds, model.weights, model.point)


def _across_groups(model: Instance, level: str, *, closed: bool) -> frozenset[object]:
    """The edges, or with `closed` the ancestor relation, between variables known only by their groups."""
    centres = centres_of(model, level)
    label = {
        name: frozenset(
            model.directions[other] if model.latents else other
            for other in model.kinds
            if centres[other] == centres[name]
        )
        for name in model.kinds
    }
    above = model.ancestors if closed else lambda name: set(model.parents[name])
    pairs = Counter((label[a], label[b]) for b in model.kinds for a in above(b) if label[a] != label[b])
    return frozenset(pairs if closed else pairs.items())


def _sparsest(rivals: _Rivals) -> bool:
    inside = rivals.class_at("dog")
    outside = [other for other in rivals.class_at("aog", rivals.satisfying_a) if other not in inside]
    return all(len(other.weights) > len(member.weights) for other in outside for member in inside)


def _corollary(rivals: _Rivals, name: str) -> bool:
    models = (
        list(filter(rivals.faithful, rivals.any_kinds)) if name.endswith("unknown") else rivals.admissible
    )
    predicted = math.prod(rivals.group_sizes(swappable=name.endswith("corrected")))
    return len(models) == predicted if "(i)" in name else (len(models) == 1) == (predicted == 1)


_READINGS = ["(i)", "(i), SEM-UR", "(iii)", "(ii)"]
_READINGS += (f"{part}, {how}" for part in ("(i)", "(ii)") for how in ("corrected", "kinds unknown"))
_RESULTS: dict[str, tuple[str, Callable[[_Rivals], bool]]] = {
    "Theorem 2": ("aog", lambda rivals: rivals.is_one_swap_each(rivals.admissible)),
    "Theorem 3": ("dog", lambda rivals: rivals.is_one_swap_each(rivals.admissible)),
    "Proposition 1": (
        "aog",
        lambda f: len({_across_groups(m, "aog", closed=True) for m in f.class_at("aog")}) == 1,
    ),
    "Proposition 2": ("aog", lambda rivals: rivals.is_one_swap_each(rivals.class_at("aog"))),
    "Proposition 2, DOG": ("dog", lambda rivals: rivals.is_one_swap_each(rivals.class_at("dog"))),
    "Proposition 3": (
        "dog",
        lambda f: len({_across_groups(m, "dog", closed=False) for m in f.class_at("dog")}) == 1,
    ),
    "Proposition 4": ("dog", _sparsest),
    "Definition 5, literally": ("aog", lambda f: f.is_one_swap_each(f.class_at("aog", f.known_kinds))),
    "Definition 7, literally": ("dog", lambda f: f.is_one_swap_each(f.class_at("dog", f.known_kinds))),
    "Definition 7, with (a)": ("dog", lambda f: f.is_one_swap_each(f.class_at("dog", f.satisfying_a))),
    "Corollary 3": (
        "dog",
        lambda f: all(
            m.without_latent_names(weighted=False) == f.model.without_latent_names(weighted=False)
            for m in f.admissible
        ),
    ),
}
_COROLLARIES = {f"Corollary {n}{how}": level for n, level in ((1, "aog"), (2, "dog")) for how in _READINGS}
# The paper's claims that a mixing matrix can refute.
REFUTABLE = {*_RESULTS, *_COROLLARIES}


def refutation(witness: Saved, context: Context) -> None:
    model = context.model(witness["model"])
    limits.enforce(len(model.kinds), _MOST_VARIABLES, "variables to try every model on")
    name, family, assuming = witness["claim"], witness["family"], witness["assuming"]
    expect(name in REFUTABLE, "the claim is none that a mixing matrix can refute")
    expect(not {"me": model.latents, "ur": model.measured}[family], "the model is not in that family")
    if name.startswith("Corollary"):
        about_ur = name.endswith(("(iii)", "SEM-UR", " 3"))
        expect(about_ur == (family == "ur"), "the claim is about the other family")
    expect(isinstance(assuming, list) and set(assuming) <= {"a", "b1", "b2"}, "an assumption is unknown")
    expect(not context.facts(witness["model"]).inseparable, "the model is not separable")
    rivals = _Rivals(model, _COROLLARIES.get(name) or _RESULTS[name][0], assuming)
    expect(rivals.faithful(model), "the model does not meet the assumptions")
    holds = _corollary(rivals, name) if name in _COROLLARIES else _RESULTS[name][1](rivals)
    expect(not holds, f"{name} is true of this model")


def counterexample(witness: Saved, context: Context) -> None:
    """A user's claim is a program that is not at hand, so this checks the rest of what the search said."""
    text, family = witness["model"], witness["family"]
    model = context.as_typed(text) if family == "any" else context.model(text)
    needed, allowed = _KINDS_IN_FAMILY[family]
    expect(needed <= set(model.kinds.values()) <= allowed, "the model is not in that family")
    expect([len(model.kinds), len(model.weights)] == witness["size"], "the model is not of that size")
    if "pair" in witness:
        roles = list(map(context.parsed(text).roles.get, pair := listed_in(witness, "pair")))
        expect(roles == [("exposure",), ("outcome",)], "the pair is not the one that the model marks")
        expect(model.latents.isdisjoint(pair), "the pair holds a latent")
    if witness["evidence"] is not None:
        with context.at("evidence"):
            check_witness(witness["evidence"], context)
    context.skip("", "that the claim is false of this model rests on a function of the user's own")


# To add a kind of witness, list its check here.
WITNESS_CHECKS: dict[str, Callable[[Saved, Context], object]] = {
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
    "cases": known_witnesses.cases,
    "rival": known_witnesses.rival,
    "explanation": known_witnesses.explanation,
    "no_explanation": known_witnesses.no_explanation,
    "distributions": known_witnesses.distributions,
}


def check_witness(witness: Saved, context: Context, status: str | None = None) -> object:
    """Reject `witness` unless it is sound, and can show that a claim has `status`. Returns what it shows."""
    expect_format(witness, WITNESS_FORMAT, "the witness")
    kind = witness["kind"]
    expect(kind in WITNESS_CHECKS, f"the kind {quoted(kind)} is unknown")
    decisive = witness["parts"][0]["kind"] if kind == "distributions" else kind
    shows = "holds" if decisive in ("transpose", "equivalence", "cases", "explanation") else "fails"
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
    expect(verdict["status"] in get_args(Status), "its status is unknown")
    assumed(verdict)
    if verdict.get("witness") is not None:
        with context.at("witness"):
            return check_witness(verdict["witness"], context, witness_shows or verdict["status"])
    return None
