"""The audited models: their weights, and what the oracle finds for each beside what the library predicts."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from random import Random

import sympy

from theorycheck.auditing.oracle import (
    Candidate,
    Evidence,
    Weights,
    normal_form,
    total_effects,
)
from theorycheck.core.arguments import Grouping, Kind
from theorycheck.core.assumptions import Assumption
from theorycheck.core.witnesses import Part, Parts
from theorycheck.graphs.dag import bits
from theorycheck.identify.unknown.classes import GROUPINGS, EquivalenceClass
from theorycheck.identify.unknown.theory import Assumptions
from theorycheck.models.model import Model, build_model
from theorycheck.models.orientation import SEM_ME, SEM_UR
from theorycheck.search.catalogue import Structure, exceptional_weights

Numbers = tuple[sympy.Expr, ...]
Group = tuple[frozenset[int], frozenset[int]]

FAITHFULNESS: dict[Part, Assumption] = {
    "a": Assumption.FAITHFULNESS_A,
    "b1": Assumption.FAITHFULNESS_B1,
    "b2": Assumption.FAITHFULNESS_B2,
}

# Wide enough that a draw seldom lands on an exception, and narrow enough to read.
_FAITHFUL_RANGE = (2, 99)
# Mostly 1 and -1, among which coincidences are commonest.
_REPEATED_VALUES = (1, -1, 1, -1, 1, -1, 2, -2)
# Structures of up to _SMALL variables are few, so each can afford several weightings.
_SMALL, _REPEATED_WHEN_SMALL = 4, 4
# Many such weightings of a dense graph cancel, so the draws are bounded.
_REPEATED_DRAWS = 12
# Among weights this large, a coincidence in any rival of any audited model is all but impossible.
_GENERIC_RANGE = (2, 2**60)


def fractions_of(model: Model, names: Sequence[str]) -> Weights:
    """A numeric model's weights, with each variable numbered by its place in `names`."""
    return {
        (names.index(a), names.index(b)): int(w.p) if w.q == 1 else Fraction(int(w.p), int(w.q))
        for (a, b), w in model.edges.items()
    }


def model_of(candidate: Candidate, kinds: Mapping[str, Kind]) -> Model:
    names = list(kinds)
    weights = {(names[a], names[b]): sympy.Rational(w) for (a, b), w in candidate.weights.items()}
    return build_model(dict(kinds), weights)


@lru_cache(maxsize=512)
def evidence_for(structure: Structure, numbers: Numbers) -> Evidence:
    """`structure` must have only its u-leaves or latents marked."""
    model = structure.model(numbers)
    return Evidence(list(model.kinds.values()), fractions_of(model, model.variables))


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
    decided, groups = Assumptions(model_of(candidate, kinds)), {}
    for grouping in GROUPINGS:
        found: dict[int, Group] = {}
        for names in EquivalenceClass(decided, grouping).groups:
            members = frozenset(map(int, names))
            columns = (c for c, carrier in candidate.carriers.items() if latents and carrier in members)
            found |= dict.fromkeys(members, (members.difference(latents), frozenset(columns)))
        groups[grouping] = found
    return groups


class Case:
    """A numeric model under audit, with the parts of faithfulness that are `assumed` at most.

    `broken` holds the assumptions that it does not meet. A mixed model must satisfy faithfulness (a).
    """

    def __init__(self, structure: Structure, numbers: Numbers, assumed: Parts) -> None:
        self.orientation = SEM_UR if structure.family == "ur" else SEM_ME
        self.model = structure.model(numbers)
        self.evidence = evidence = evidence_for(structure._replace(marked=structure.leaves), numbers)
        self.truth = evidence.truth
        self.assumed = {"aog": assumed & {"a"}, "dog": assumed}
        self.decided = Assumptions(self.model)
        self.measured = set(bits(structure.marked))
        # With the kinds known, only a measured variable can be a u-leaf.
        self.candidates = [c for c in evidence.candidates if c.noiseless <= self.measured]
        if not evidence.separable:
            self.broken = {Assumption.SEPARABILITY}
        elif structure.family == "mixed":
            self.broken = set() if evidence.is_minimal(self.measured) else {Assumption.MINIMALITY}
        else:
            self.broken = {FAITHFULNESS[part] for part in assumed if not self.truth.satisfies([part])}

    @cached_property
    def classes(self) -> dict[Grouping, EquivalenceClass]:
        return {grouping: EquivalenceClass(self.decided, grouping) for grouping in GROUPINGS}

    def admissible(self, grouping: Grouping, *, kinds_known: bool = True) -> list[Candidate]:
        """By brute force, the models with this mixing matrix that meet the assumptions behind a class."""
        if self.model.family == "mixed":
            return self.evidence.members(grouping, self.measured)
        pool = self.candidates if kinds_known else self.evidence.candidates
        return [candidate for candidate in pool if candidate.satisfies(self.assumed[grouping])]

    def by_definition(self, grouping: Grouping, parts: Parts | None = None) -> list[Candidate]:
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


def _random_for(structure: Structure) -> Random:
    # Stored audits were made with this very seed.
    family, parents, marked, *_ = structure
    return Random(f"Structure({family=}, {parents=}, {marked=})")


@lru_cache(maxsize=256)
def _faithful_numbers(structure: Structure) -> Numbers:
    """Random whole weights, the same on every run, that lie on no exception."""
    random = _random_for(structure)
    while True:
        numbers = tuple(
            sympy.Integer(random.randint(*_FAITHFUL_RANGE) * random.choice((1, -1))) for _ in structure.pairs
        )
        if evidence_for(structure, numbers).truth.satisfies(FAITHFULNESS):
            return numbers


@lru_cache(maxsize=256)
def _repeated_numbers(structure: Structure) -> tuple[Numbers, ...]:
    """A few random weightings in 1, -1, 2 and -2 that satisfy (a).

    Their coincidences can remove edges from the other candidates, which no exception of the model does.
    """
    random, pairs = _random_for(structure), structure.pairs
    wanted = _REPEATED_WHEN_SMALL if len(structure.parents) <= _SMALL else 1
    found: dict[Numbers, None] = {}
    for _ in range(_REPEATED_DRAWS if pairs else 0):
        values = [random.choice(_REPEATED_VALUES) for _ in pairs]
        effects = total_effects(len(structure.parents), dict(zip(pairs, values, strict=True)))
        if all(effects[parent].keys() <= effects[child].keys() for parent, child in pairs):
            found[tuple(map(sympy.Integer, values))] = None
            if len(found) == wanted:
                break
    return tuple(found)


def weightings(structure: Structure, assumed: Parts) -> Iterator[Numbers]:
    """Faithful weights first, then a point on each exception, then small repeated weights.

    For a mixed structure the first are generic, there are no exceptions, and all satisfy (a).
    """
    shared = structure._replace(marked=structure.leaves)
    if structure.family == "mixed":
        random = _random_for(shared)
        yield tuple(sympy.Integer(random.randint(*_GENERIC_RANGE)) for _ in structure.pairs)
    else:
        yield _faithful_numbers(shared)
        # No claim that depends on the weights applies where an assumed (a) fails.
        yield from exceptional_weights(shared, frozenset(FAITHFULNESS) - (assumed & {"a"}))
    yield from _repeated_numbers(shared)
