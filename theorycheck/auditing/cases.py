"""One audited model: what brute force finds for it, and what the paper's groupings predict."""

from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from random import Random

import sympy

from theorycheck.auditing.oracle.faithfulness import fine_tuned_parts
from theorycheck.auditing.oracle.rivals import (
    Matrix,
    Number,
    Rival,
    Weights,
    block,
    direction,
    has_no_zero_effect,
    is_separable,
    rivals,
    total_effects,
)
from theorycheck.graphs.dag import Dag, bits, causal_order, mask_of
from theorycheck.identify.unknown.assumptions.loci import PARTS
from theorycheck.identify.unknown.classes import GROUPINGS, EquivalenceClass, equivalence_class
from theorycheck.models.model import Model, build_model
from theorycheck.models.oriented import OrientedModel
from theorycheck.search.catalogue import Structure

Numbers = tuple[sympy.Expr, ...]
Group = tuple[frozenset[int], frozenset[int]]

_SMALL, _REPEATED_WHEN_SMALL, _REPEATED_DRAWS = 4, 4, 12


def fractions_of(model: Model, names: Sequence[str]) -> Weights:
    """A numeric model's weights, with each variable numbered by its place in `names`."""
    return {
        (names.index(a), names.index(b)): int(w.p) if w.q == 1 else Fraction(int(w.p), int(w.q))
        for (a, b), w in model.edges.items()
    }


def normal_form(weights: Weights, latents: Iterable[int]) -> Hashable:
    """Equal for two models that differ only in the order and scale of their latents."""
    columns: dict[int, dict[int, Number]] = {latent: {} for latent in latents}
    rest = {}
    for (parent, child), weight in weights.items():
        if parent in columns:
            columns[parent][child] = weight
        else:
            rest[parent, child] = weight.numerator, weight.denominator
    return frozenset(rest.items()), tuple(sorted(map(direction, columns.values())))


class Candidate:
    """A model that brute force found to have the mixing matrix of an `Evidence`."""

    def __init__(self, rival: Rival, evidence: "Evidence") -> None:
        self.weights, self.carriers = rival
        self.evidence = evidence
        self.form = normal_form(self.weights, evidence.latents)
        self.noiseless = set(evidence.matrix) - set(self.carriers.values())
        self.satisfies_a = has_no_zero_effect(rival, evidence.matrix)

    @cached_property
    def fine_tuned(self) -> set[str]:
        """Which of (b1) and (b2) fail. A SEM-UR satisfies them when its dual does."""
        size, weights, leaves = self.evidence.size, self.weights, self.noiseless
        if self.evidence.family == "ur":
            weights, leaves = {(b, a): w for (a, b), w in weights.items()}, set(self.evidence.latents)
        place = {variable: index for index, variable in enumerate(causal_order(size, weights))}
        weights = {(place[parent], place[child]): weight for (parent, child), weight in weights.items()}
        dag = Dag([mask_of(parent for parent, child in weights if child == vertex) for vertex in range(size)])
        return fine_tuned_parts(dag, mask_of(place[leaf] for leaf in leaves), total_effects(size, weights))

    def satisfies(self, parts: frozenset[str]) -> bool:
        if "a" in parts and not self.satisfies_a:
            return False
        return parts <= {"a"} or not parts & self.fine_tuned

    def model(self, kinds: dict[str, str]) -> Model:
        names = list(kinds)
        pairs = sorted(self.weights.items(), key=lambda item: item[0][::-1])
        return build_model(
            kinds, {(names[a], names[b]): sympy.Rational(w.numerator, w.denominator) for (a, b), w in pairs}
        )

    @cached_property
    def groups(self) -> dict[str, dict[int, Group]]:
        """Each variable's group by each grouping. This belongs to the paper's side of a claim.

        A latent has no name of its own, so in a SEM-UR a group is its observed variable and its columns.
        """
        latents = self.evidence.latents
        kinds = {
            str(v): "latent" if v in latents else "measured" if v in self.noiseless else "observed"
            for v in range(self.evidence.size)
        }
        model, groups = self.model(kinds), {}
        for grouping in GROUPINGS:
            found: dict[int, Group] = {}
            for names in equivalence_class(model, grouping).groups:
                members = frozenset(map(int, names))
                columns = (c for c, carrier in self.carriers.items() if latents and carrier in members)
                found |= dict.fromkeys(members, (members.difference(latents), frozenset(columns)))
            groups[grouping] = found
        return groups


class Evidence:
    """All that follows from a mixing matrix, whichever of the variables with children are measured."""

    def __init__(self, structure: Structure, numbers: Numbers) -> None:
        model = structure.model(numbers)
        self.family, self.size = structure.family, len(model.variables)
        kinds = list(model.kinds.values())
        self.latents = [variable for variable, kind in enumerate(kinds) if kind == "latent"]
        rows = [variable for variable, kind in enumerate(kinds) if kind != "latent"]
        columns = [variable for variable, kind in enumerate(kinds) if kind != "measured"]
        self.matrix: Matrix = block(
            total_effects(self.size, fractions_of(model, model.variables)), rows, columns
        )
        self.separable = self.family != "ur" or is_separable(self.matrix, columns)
        self.candidates = [Candidate(rival, self) for rival in rivals(self.matrix, columns)]
        (self.truth,) = (c for c in self.candidates if all(a == b for a, b in c.carriers.items()))


@lru_cache(maxsize=512)
def evidence_for(structure: Structure, numbers: Numbers) -> Evidence:
    """`structure` must have only its u-leaves or latents marked."""
    return Evidence(structure, numbers)


@lru_cache(maxsize=256)
def faithful_numbers(structure: Structure) -> Numbers:
    """Random whole weights, the same on every run, that lie on no exception."""
    random = Random(repr(structure))
    while True:
        numbers = tuple(
            sympy.Integer(random.randint(2, 99) * random.choice((1, -1))) for _ in structure.pairs
        )
        if evidence_for(structure, numbers).truth.satisfies(frozenset(PARTS)):
            return numbers


@lru_cache(maxsize=256)
def repeated_numbers(structure: Structure) -> tuple[Numbers, ...]:
    """A few random weightings in 1, -1, 2 and -2 that satisfy (a).

    Their coincidences can remove edges from the other candidates, which no exception of the model does.
    """
    random, pairs = Random(repr(structure)), structure.pairs
    wanted = _REPEATED_WHEN_SMALL if len(structure.parents) <= _SMALL else 1
    found: dict[Numbers, None] = {}
    for _ in range(_REPEATED_DRAWS if pairs else 0):
        values = [random.choice((1, -1, 1, -1, 1, -1, 2, -2)) for _ in pairs]
        effects = total_effects(len(structure.parents), dict(zip(pairs, values, strict=True)))
        if all(effects[parent].keys() <= effects[child].keys() for parent, child in pairs):
            found[tuple(map(sympy.Integer, values))] = None
            if len(found) == wanted:
                break
    return tuple(found)


class Case:
    """A numeric model under audit, with the parts of faithfulness that are `assumed` at most."""

    def __init__(self, structure: Structure, numbers: Numbers, assumed: frozenset[str]) -> None:
        self.family = structure.family
        self.model = structure.model(numbers)
        self.evidence = evidence_for(structure.canonical_kinds(), numbers)
        self.truth = self.evidence.truth
        self.assumed = {"aog": assumed & {"a"}, "dog": assumed}
        self.view = OrientedModel(self.model)
        self.classes = {grouping: EquivalenceClass(self.view, grouping) for grouping in GROUPINGS}
        measured = set(bits(structure.marked))
        # With the kinds known, only a measured variable can be a u-leaf.
        self.candidates = [c for c in self.evidence.candidates if c.noiseless <= measured]

    def meets(self, grouping: str) -> bool:
        """Whether the assumptions of Theorem 2 ("aog") or Theorem 3 ("dog") hold."""
        return self.evidence.separable and self.truth.satisfies(self.assumed[grouping])

    def admissible(self, grouping: str, *, kinds_known: bool = True) -> list[Candidate]:
        """By brute force, the models with this mixing matrix that meet those assumptions too."""
        pool = self.candidates if kinds_known else self.evidence.candidates
        return [candidate for candidate in pool if candidate.satisfies(self.assumed[grouping])]

    def by_definition(self, grouping: str, parts: frozenset[str] | None = None) -> list[Candidate]:
        """The class of Definition 5 or 7: the models with this mixing matrix and these groups.

        The definitions do not say how faithful a member is. By default it meets the theorem's assumptions;
        otherwise just those among `parts`.
        """
        groups = set(self.truth.groups[grouping].values())
        required = self.assumed[grouping] if parts is None else self.assumed[grouping] & parts
        pool = (candidate for candidate in self.candidates if candidate.satisfies(required))
        return [c for c in pool if c is self.truth or set(c.groups[grouping].values()) == groups]

    def form_of(self, member: Model) -> Hashable:
        if member is self.model:
            return self.truth.form
        return normal_form(fractions_of(member, self.model.variables), self.evidence.latents)
