"""The part of a DOG class that obeys what the user knows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from theorycheck.core.arguments import Name
from theorycheck.core.blocks import count
from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.witnesses import Aspect
from theorycheck.estimate.effects import TotalEffects
from theorycheck.identify.unknown.classes import EquivalenceClass
from theorycheck.models.assembly import Edge
from theorycheck.models.model import Model

# Total effects are compared in floating point, and are the same if they agree to this share.
_SAME = 1e-9


@dataclass(frozen=True)
class Background:
    """The edges that a model must lack, and have."""

    forbidden: frozenset[Edge] = frozenset()
    required: frozenset[Edge] = frozenset()

    def allows(self, model: Model) -> bool:
        return self.forbidden.isdisjoint(model.edges) and self.required <= model.edges.keys()

    def narrowed(self, whole: EquivalenceClass) -> EquivalenceClass:
        if not (self.forbidden or self.required):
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

    @cached_property
    def _effects(self) -> list[TotalEffects]:
        return list(map(TotalEffects, self._allowed))

    def effects(self, cause: str, outcome: str) -> list[float]:
        """A total effect in each member."""
        return [effects.of(cause, outcome) for effects in self._effects]

    def varies(self, about: Aspect, pair: Edge) -> bool:
        if about == "effect":
            values = self.effects(*pair)
            return not np.allclose(values, values[0], rtol=_SAME, atol=0)
        weights = {member.edges.get(pair) for member in self._allowed}
        return None in weights if about == "edge" else len(weights) > 1
