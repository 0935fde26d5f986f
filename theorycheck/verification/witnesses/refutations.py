"""A counterexample to one of the paper's results, rechecked by trying every way to hand out its noises."""

import math
from collections import Counter
from collections.abc import Callable

from theorycheck.core import limits
from theorycheck.verification.facts.faithfulness import satisfies
from theorycheck.verification.facts.groups import centres_of, grouping_signature, without_latent_names
from theorycheck.verification.facts.instances import Instance
from theorycheck.verification.facts.rivals import same_mixing
from theorycheck.verification.ledger import Ledger, Saved, expect

# No audit goes further.
_MOST_VARIABLES = 7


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
                observed = other.kinds.keys() - other.latents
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


def _sparsest(facts: _Rivals) -> bool:
    inside = facts.class_at("dog")
    outside = [other for other in facts.class_at("aog", facts.satisfying_a) if other not in inside]
    return all(len(other.weights) > len(member.weights) for other in outside for member in inside)


def _corollary(facts: _Rivals, name: str) -> bool:
    models = list(filter(facts.faithful, facts.any_kinds)) if name.endswith("unknown") else facts.admissible
    predicted = math.prod(facts.group_sizes(swappable=name.endswith("corrected")))
    return len(models) == predicted if "(i)" in name else (len(models) == 1) == (predicted == 1)


_READINGS = ["(i)", "(i), SEM-UR", "(iii)", "(ii)"]
_READINGS += (f"{part}, {how}" for part in ("(i)", "(ii)") for how in ("corrected", "kinds unknown"))
_RESULTS: dict[str, tuple[str, Callable[[_Rivals], bool]]] = {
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


def refutation(witness: Saved, ledger: Ledger) -> None:
    model = ledger.model(witness["model"])
    limits.enforce(len(model.kinds), _MOST_VARIABLES, "variables to try every model on")
    name, family, assuming = witness["claim"], witness["family"], witness["assuming"]
    expect(name in _RESULTS or name in _COROLLARIES, "the claim is none that a mixing matrix can refute")
    expect(not {"me": model.latents, "ur": model.measured}[family], "the model is not in that family")
    if name.startswith("Corollary"):
        about_ur = name.endswith(("(iii)", "SEM-UR", " 3"))
        expect(about_ur == (family == "ur"), "the claim is about the other family")
    expect(isinstance(assuming, list) and set(assuming) <= {"a", "b1", "b2"}, "an assumption is unknown")
    expect(not ledger.dossier(witness["model"]).invisible, "the model is not separable")
    facts = _Rivals(model, _COROLLARIES.get(name) or _RESULTS[name][0], assuming)
    expect(facts.faithful(model), "the model does not meet the assumptions")
    holds = _corollary(facts, name) if name in _COROLLARIES else _RESULTS[name][1](facts)
    expect(not holds, f"{name} is true of this model")
