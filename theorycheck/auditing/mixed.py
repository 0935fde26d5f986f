"""This project's rules for models with measured variables and latent roots, each with its check."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from theorycheck.auditing.cases import Numbers, fractions_of
from theorycheck.auditing.oracle.evidence import normal_form
from theorycheck.auditing.oracle.mixed import MixedEvidence
from theorycheck.auditing.weightings import mixed_weightings
from theorycheck.core.arguments import Grouping
from theorycheck.graphs.dag import bits
from theorycheck.identify.dispatch import check
from theorycheck.identify.unknown.classes import GROUPINGS, equivalence_class
from theorycheck.models.model import Model
from theorycheck.search.catalogue import Structure


@lru_cache(maxsize=512)
def _evidence_for(structure: Structure, numbers: Numbers) -> MixedEvidence:
    model = structure.model(numbers)
    return MixedEvidence(structure.kinds, fractions_of(model, model.variables))


class _MixedCase:
    def __init__(self, structure: Structure, numbers: Numbers) -> None:
        self.model = structure.model(numbers)
        self.measured = set(bits(structure.marked))
        self.evidence = _evidence_for(structure._replace(marked=structure.leaves), numbers)
        self.is_minimal = self.evidence.is_minimal(self.measured)


def _minimality(case: _MixedCase) -> str | None:
    said = check(case.model).minimality.status
    if said == ("holds" if case.is_minimal else "fails"):
        return None
    return f"minimality {said}, but {'no' if case.is_minimal else 'a'} faithful model has fewer latents"


def _groups(grouping: Grouping, case: _MixedCase) -> str | None:
    groups = equivalence_class(case.model, grouping).groups
    predicted = {frozenset(map(case.model.variables.index, group)) for group in groups if len(group) > 1}
    if predicted == case.evidence.groups(grouping):
        return None
    return f"its {grouping.upper()} groups are not the sets of variables that trade noises"


def _members(grouping: Grouping, case: _MixedCase) -> str | None:
    predicted, found = equivalence_class(case.model, grouping), case.evidence.members(grouping, case.measured)
    if predicted.size != len(found):
        return f"its groups give a class of {predicted.size}, but its mixing matrix one of {len(found)}"
    names = case.model.variables
    latents = [number for number, name in enumerate(names) if case.model.kinds[name] == "latent"]
    forms = Counter(normal_form(fractions_of(member, names), latents) for member in predicted)
    return None if forms == Counter(m.form for m in found) else "a member of its class has the wrong weights"


class MixedRule(NamedTuple):
    """`refute` says what is wrong with a case, if anything. Every rule assumes separability and (a)."""

    name: str
    statement: str
    refute: Callable[[_MixedCase], str | None]
    needs_minimality: bool = True
    needs_generic: bool = False


_GROUP_RULES = {
    "aog": "a centre's group has each u-leaf child whose other parents are all its ancestors, "
    "and each latent parent whose other children are all its descendants",
    "dog": "the DOG group keeps those of the AOG group that fail Condition 1 or Condition 2",
}
_SIZE_RULE = (
    "the class has one model for each choice of a centre and its noise in each group: the product of "
    "(1 + u-leaves)(1 + latents), without the u-leaves of an observed centre"
)

RULES = (
    MixedRule(
        "Mixed minimality",
        "a model is not minimal if and only if a latent has a u-leaf child whose ancestors are ancestors of "
        "each of its other children",
        _minimality,
        needs_minimality=False,
    ),
    *(
        MixedRule(f"Mixed {level.upper()} {what}", statement, partial(refute, level), True, level == "dog")
        for level in GROUPINGS
        for what, statement, refute in (
            ("groups", _GROUP_RULES[level], _groups),
            ("class", _SIZE_RULE, _members),
        )
    ),
)


def trials(structure: Structure) -> Iterator[tuple[int, Model, str | None]]:
    """For each rule, by number, that applies to a weighting of `structure`: what is wrong, if anything."""
    for is_tuned, numbers in enumerate(mixed_weightings(structure)):
        case = _MixedCase(structure, numbers)
        for number, rule in enumerate(RULES if case.evidence.separable else ()):
            if (case.is_minimal or not rule.needs_minimality) and not (is_tuned and rule.needs_generic):
                yield number, case.model, rule.refute(case)
