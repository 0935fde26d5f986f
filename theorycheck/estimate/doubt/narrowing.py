"""The part of a DOG class that obeys what the user knows."""

from collections.abc import Iterable, Iterator, Set
from typing import Any, NamedTuple

from theorycheck.core.arguments import Name
from theorycheck.core.blocks import count
from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.witnesses import Aspect
from theorycheck.identify.unknown.classes import EquivalenceClass
from theorycheck.models.constraints import Edge
from theorycheck.models.effects import total_effect
from theorycheck.models.model import Model


class Background(NamedTuple):
    """The edges that a model must lack, and have."""

    forbidden: Set[Edge] = frozenset()
    required: Set[Edge] = frozenset()

    def allows(self, model: Model) -> bool:
        return self.forbidden.isdisjoint(model.edges) and self.required <= model.edges.keys()

    def may_lead(self, cause: str, outcome: str) -> bool:
        return (cause, outcome) not in self.forbidden and (outcome, cause) not in self.required

    def narrowed(self, whole: EquivalenceClass) -> EquivalenceClass:
        if not any(self):
            return whole
        members = list(filter(self.allows, whole))
        return whole if len(members) == whole.size else NarrowedClass(whole, members)


class NarrowedClass(EquivalenceClass):
    """Only the `members` of a `whole` class. The groups stay those of the graph."""

    def __init__(self, whole: EquivalenceClass, members: list[Model]) -> None:
        self._whole, self._allowed, self.size = whole, members, len(members)
        self.model, self.holds_model, self.grouping = whole.model, whole.holds_model, whole.grouping
        self.groups, self.group_product = whole.groups, whole.group_product

    def __iter__(self) -> Iterator[Model]:
        return iter(self._allowed)

    def member(self, centres: Iterable[Name] = ()) -> Model:
        if (found := self._whole.member(centres)) not in self._allowed:
            raise TheoryCheckError("that member has a forbidden edge, or lacks a required one")
        return found

    def to_dict(self) -> dict[str, Any]:
        return self._whole.to_dict() | {"class_size": self.size, "ruled_out": self._whole.size - self.size}

    def __str__(self) -> str:
        _, _, groups = str(self._whole).partition("; ")
        ruled_out = f"background knowledge rules out {self._whole.size - self.size:,} more"
        return f"{count(self.size, 'model')}; {groups} ({ruled_out})"

    def varies(self, about: Aspect, pair: Edge) -> bool:
        if about == "effect":
            return len({total_effect(member, *pair) for member in self._allowed}) > 1
        weights = {member.edges.get(pair) for member in self._allowed}
        return None in weights if about == "edge" else len(weights) > 1
