"""Witnesses from searches: a counterexample to one of the paper's results, or to a user's claim.

The first is rechecked from nothing but the model, by trying every way to hand out its noises.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import combinations, permutations

from theorycheck import limits
from theorycheck.errors import LimitError
from theorycheck.formats.graphs.language import parse
from theorycheck.verification.arithmetic import Instance, Point, Row, Saved, expect, rank, transposed
from theorycheck.verification.pairs import centres_of, direction, grouping_signature, without_latent_names

_MOST_VARIABLES = 7


def _explanation(model: Instance, order: tuple[tuple[str, str], ...], rows: dict[str, Row]) -> Instance:
    """The model in which each (variable, column) of `order` pairs a variable with its own noise."""
    own = dict(order)
    spare = sorted(model.columns.keys() & model.kinds.keys() - set(own.values()))
    latent_of = dict(zip(spare, sorted(model.latents), strict=True))
    weights: dict[tuple[str, str], Fraction] = {}
    for child, row in rows.items():
        rest = {column: entry for column, entry in row.items() if column != own.get(child)}
        for parent, column in reversed(order):
            if rest.get(column):
                weights[parent, child] = weight = rest[column] / rows[parent][column]
                rest = {c: rest.get(c, 0) - weight * rows[parent].get(c, 0) for c in {*rest, *rows[parent]}}
        weights |= {(latent_of[column], child): entry for column, entry in rest.items() if entry}
    kinds = {
        name: "observed" if name in own else "latent" if model.latents else "measured" for name in model.kinds
    }
    return Instance(kinds, weights)


def _same_mixing(model: Instance) -> list[Instance]:
    """Every model with the mixing matrix of `model`, each with only its u-leaves measured."""
    columns = {name: column for name, column in model.columns.items() if name in model.kinds}
    rows: dict[str, Row] = {name: {} for name in model.kinds if name not in model.latents} | transposed(
        columns
    )
    side = min(len(rows), len(columns))
    found = {}
    for owned in combinations(columns, side):
        for variables in permutations(rows, side):
            order: list[tuple[str, str]] = []
            for variable in variables:
                new = set(owned).intersection(rows[variable]) - {column for _, column in order}
                if len(new) != 1:
                    break
                order.append((variable, new.pop()))
            else:
                found[frozenset(order)] = tuple(order)
    return [_explanation(model, order, rows) for order in found.values()]


def _replication_problems(model: Instance, part: str) -> Iterator[tuple[str, set[str], str, int]]:
    for variable, parents in model.parents.items():
        if part == "b1":
            yield variable, model.ancestors(variable), variable, len(parents)
        for parent in parents if part == "b2" and variable in model.u_leaves else ():
            yield (
                variable,
                model.ancestors(variable) - {parent},
                parent,
                len(parents | model.parents[parent]) - 1,
            )


def _satisfies(instance: Instance, part: str, point: Point) -> bool:
    if part == "a":
        return all(instance.ancestors(name) <= instance.effects[name].keys() for name in instance.kinds)
    model = instance.as_sem_me()
    generic = Instance(model.kinds, {edge: point.draw(repr(edge)) for edge in model.weights})

    def replicates(of: Instance, members: tuple[str, ...], variable: str, noises: set[str]) -> bool:
        rows = [{n: e for n, e in of.effects[name].items() if n in noises} for name in (*members, variable)]
        return rank(rows) == rank(rows[:-1])

    for variable, noises, owner, most in _replication_problems(model, part):
        before = model.ancestors(owner)
        possible = before | {leaf for leaf in model.u_leaves - {owner} if model.parents[leaf] <= before}
        for members in (
            chosen for size in range(most + 1) for chosen in combinations(sorted(possible), size)
        ):
            if replicates(model, members, variable, noises) and not replicates(
                generic, members, variable, noises
            ):
                return False
    return True


class _Facts:
    """What is true of one model's mixing matrix, for the grouping at `level`."""

    def __init__(self, model: Instance, level: str, assuming: list[str], point: Point) -> None:
        self.model, self.level = model, level
        self.any_kinds = _same_mixing(model)
        self.known_kinds = [other for other in self.any_kinds if other.u_leaves <= model.measured]
        self.faithful: Callable[[Instance], bool] = lambda m: all(_satisfies(m, p, point) for p in assuming)
        self.admissible = list(filter(self.faithful, self.known_kinds))
        self.satisfying_a = [m for m in self.known_kinds if "a" not in assuming or _satisfies(m, "a", point)]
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
                group_of = {direction(self.model.columns[name]): c for name, c in self.centres.items()}
                observed = other.kinds.keys() - other.latents
                inside = all(group_of[direction(other.columns[name])] == name for name in observed)
            if not inside:
                return False
        return len(models) == math.prod(self.group_sizes(swappable=True))


def _only_leaves_measured(model: Instance) -> Instance:
    kinds = {n: "observed" if n in model.measured - model.u_leaves else k for n, k in model.kinds.items()}
    return Instance(kinds, model.weights)


def _across_groups(model: Instance, level: str, *, closed: bool) -> frozenset[object]:
    """The edges, or with `closed` the ancestor relation, between variables known only by their groups."""
    centres = centres_of(model, level)
    label = {
        name: frozenset(
            direction(model.columns[other]) if model.latents else other
            for other in model.kinds
            if centres[other] == centres[name]
        )
        for name in model.kinds
    }
    above = model.ancestors if closed else model.parents.__getitem__
    pairs = Counter((label[a], label[b]) for b in model.kinds for a in above(b) if label[a] != label[b])
    return frozenset(pairs if closed else pairs.items())


def _sparsest(facts: _Facts) -> bool:
    inside = facts.class_at("dog")
    outside = [other for other in facts.class_at("aog", facts.satisfying_a) if other not in inside]
    return all(len(other.weights) > len(member.weights) for other in outside for member in inside)


def _corollary(facts: _Facts, name: str) -> bool:
    models = list(filter(facts.faithful, facts.any_kinds)) if name.endswith("unknown") else facts.admissible
    predicted = math.prod(facts.group_sizes(swappable=name.endswith("corrected")))
    return len(models) == predicted if "(i)" in name else (len(models) == 1) == (predicted == 1)


_READINGS = ["(i)", "(i), SEM-UR", "(iii)", "(ii)"]
_READINGS += (f"{part}, {how}" for part in ("(i)", "(ii)") for how in ("corrected", "kinds unknown"))
_RESULTS: dict[str, tuple[str, Callable[[_Facts], bool]]] = {
    "Theorem 2": ("aog", lambda facts: facts.is_one_swap_each(facts.admissible)),
    "Theorem 3": ("dog", lambda facts: facts.is_one_swap_each(facts.admissible)),
    "Proposition 1": (
        "aog",
        lambda f: len({_across_groups(m, "aog", closed=True) for m in f.class_at("aog")}) == 1,
    ),
    "Proposition 2": ("aog", lambda facts: facts.is_one_swap_each(facts.class_at("aog"))),
    "Proposition 2, DOG": ("dog", lambda facts: facts.is_one_swap_each(facts.class_at("dog"))),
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
            without_latent_names(m, weighted=False) == without_latent_names(f.model, weighted=False)
            for m in f.admissible
        ),
    ),
}
_COROLLARIES = {f"Corollary {n}{how}": level for n, level in ((1, "aog"), (2, "dog")) for how in _READINGS}


def refutation(witness: Saved, point: Point) -> None:
    model = Instance.of(parse(witness["model"]), point)
    limits.enforce(len(model.kinds), _MOST_VARIABLES, "variables to try every model on")
    name, family, assuming = witness["claim"], witness["family"], witness["assuming"]
    expect(name in _RESULTS or name in _COROLLARIES, "the claim is none that a mixing matrix can refute")
    expect(not {"me": model.latents, "ur": model.measured}[family], "the model is not in that family")
    if name.startswith("Corollary"):
        about_ur = name.endswith(("(iii)", "SEM-UR", " 3"))
        expect(about_ur == (family == "ur"), "the claim is about the other family")
    expect(isinstance(assuming, list) and set(assuming) <= {"a", "b1", "b2"}, "an assumption is unknown")
    directions = [direction(column) for column in model.columns.values()]
    expect(all(directions) and len(set(directions)) == len(directions), "the model is not separable")
    facts = _Facts(model, _COROLLARIES.get(name) or _RESULTS[name][0], assuming, point)
    expect(facts.faithful(model), "the model does not meet the assumptions")
    holds = _corollary(facts, name) if name in _COROLLARIES else _RESULTS[name][1](facts)
    expect(not holds, f"{name} is true of this model")


def counterexample(witness: Saved, point: Point) -> None:
    """A user's claim is a program that is not at hand, so this checks the rest of what the search said."""
    from theorycheck.verification.recheck import verify

    model = Instance.of(parse(witness["model"]), point)
    allowed = {"me": {"measured", "observed"}, "me-all": {"measured"}, "ur": {"latent", "observed"}}
    expect(set(model.kinds.values()) <= allowed[witness["family"]], "the model is not in that family")
    expect([len(model.kinds), len(model.weights)] == witness["size"], "the model is not of that size")
    if witness["evidence"] is not None:
        verdict = verify({"witness": witness["evidence"]})
        if verdict.status == "undecided":
            raise LimitError(verdict.reason)
        expect(verdict, verdict.reason)
