"""One audited model: what the oracle finds for it, beside what the library's groupings predict."""

from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache

import sympy

from theorycheck.auditing.oracle.evidence import Candidate, Evidence, normal_form
from theorycheck.auditing.oracle.rivals import Weights
from theorycheck.core.arguments import Grouping, Kind
from theorycheck.core.witnesses import Part
from theorycheck.graphs.dag import bits
from theorycheck.identify.unknown.classes import EquivalenceClass, equivalence_class
from theorycheck.models.model import Model, build_model
from theorycheck.models.oriented import OrientedModel
from theorycheck.search.catalogue import Structure
from theorycheck.search.families import FAMILIES

Numbers = tuple[sympy.Expr, ...]
Group = tuple[frozenset[int], frozenset[int]]

_GROUPINGS: tuple[Grouping, ...] = ("aog", "dog")


def assumed_for(grouping: Grouping, assumed: frozenset[Part]) -> frozenset[Part]:
    """The parts of faithfulness, among `assumed`, that Theorem 2 ("aog") or Theorem 3 ("dog") assumes."""
    return assumed & {"a"} if grouping == "aog" else assumed


def fractions_of(model: Model, names: Sequence[str]) -> Weights:
    """A numeric model's weights, with each variable numbered by its place in `names`."""
    return {
        (names.index(a), names.index(b)): int(w.p) if w.q == 1 else Fraction(int(w.p), int(w.q))
        for (a, b), w in model.edges.items()
    }


def model_of(candidate: Candidate, kinds: Mapping[str, Kind]) -> Model:
    names = list(kinds)
    pairs = sorted(candidate.weights.items(), key=lambda item: item[0][::-1])
    weights = {(names[a], names[b]): sympy.Rational(w.numerator, w.denominator) for (a, b), w in pairs}
    return build_model(dict(kinds), weights)


@lru_cache(maxsize=512)
def evidence_for(structure: Structure, numbers: Numbers) -> Evidence:
    """`structure` must have only its u-leaves or latents marked."""
    model = structure.model(numbers)
    return Evidence(structure.family, list(model.kinds.values()), fractions_of(model, model.variables))


@lru_cache(maxsize=1024)
def groups_of(candidate: Candidate) -> dict[Grouping, dict[int, Group]]:
    """Each variable's group, by each of the library's groupings.

    A latent has no name of its own, so in a SEM-UR a group is its observed variable and its columns.
    """
    latents = candidate.evidence.latents
    kinds: dict[str, Kind] = {
        str(v): "latent" if v in latents else "measured" if v in candidate.noiseless else "observed"
        for v in range(candidate.evidence.size)
    }
    model, groups = model_of(candidate, kinds), {}
    for grouping in _GROUPINGS:
        found: dict[int, Group] = {}
        for names in equivalence_class(model, grouping).groups:
            members = frozenset(map(int, names))
            columns = (c for c, carrier in candidate.carriers.items() if latents and carrier in members)
            found |= dict.fromkeys(members, (members.difference(latents), frozenset(columns)))
        groups[grouping] = found
    return groups


class Case:
    """A numeric model under audit, with the parts of faithfulness that are `assumed` at most."""

    def __init__(self, structure: Structure, numbers: Numbers, assumed: frozenset[Part]) -> None:
        self.orientation = FAMILIES[structure.family].orientation
        self.family = self.orientation.family
        self.model = structure.model(numbers)
        self.evidence = evidence_for(structure.canonical_kinds(), numbers)
        self.truth = self.evidence.truth
        self.assumed = {grouping: assumed_for(grouping, assumed) for grouping in _GROUPINGS}
        self.view = OrientedModel(self.model)
        self.classes = {grouping: EquivalenceClass(self.view, grouping) for grouping in _GROUPINGS}
        measured = set(bits(structure.marked))
        # With the kinds known, only a measured variable can be a u-leaf.
        self.candidates = [c for c in self.evidence.candidates if c.noiseless <= measured]

    def meets(self, grouping: Grouping) -> bool:
        """Whether the assumptions of Theorem 2 ("aog") or Theorem 3 ("dog") hold."""
        return self.evidence.separable and self.truth.satisfies(self.assumed[grouping])

    def admissible(self, grouping: Grouping, *, kinds_known: bool = True) -> list[Candidate]:
        """By brute force, the models with this mixing matrix that meet those assumptions too."""
        pool = self.candidates if kinds_known else self.evidence.candidates
        return [candidate for candidate in pool if candidate.satisfies(self.assumed[grouping])]

    def by_definition(self, grouping: Grouping, parts: frozenset[Part] | None = None) -> list[Candidate]:
        """The class of Definition 5 or 7: the models with this mixing matrix and these groups.

        The definitions do not say how faithful a member is. By default it meets the theorem's assumptions;
        otherwise just those among `parts`.
        """
        groups = set(groups_of(self.truth)[grouping].values())
        required = self.assumed[grouping] if parts is None else self.assumed[grouping] & parts
        pool = (candidate for candidate in self.candidates if candidate.satisfies(required))
        return [c for c in pool if c is self.truth or set(groups_of(c)[grouping].values()) == groups]

    def form_of(self, member: Model) -> Hashable:
        if member is self.model:
            return self.truth.form
        return normal_form(fractions_of(member, self.model.variables), self.evidence.latents)
