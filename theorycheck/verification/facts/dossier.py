"""What has been worked out about one model, so that the claims about it share the work."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from theorycheck.core.errors import LimitError
from theorycheck.verification.facts.faithful_models import FaithfulModels
from theorycheck.verification.facts.faithfulness import satisfies
from theorycheck.verification.facts.instances import Instance
from theorycheck.verification.facts.members import Members
from theorycheck.verification.facts.mixed_members import MixedMembers

# What Theorems 2 and 3 assume.
_NEEDED = {"aog": ("separability", "a"), "dog": ("separability", "a", "b1", "b2")}
_NEEDED_IF_MIXED = {
    "aog": (*_NEEDED["aog"], "minimality"),
    "dog": (*_NEEDED["aog"], "minimality", "sparsity"),
}


class Dossier:
    """The assumptions and classes of `model`. `is_free` says that each edge has a symbol of its own.

    `is_mixed` keeps the definitions for a mixed model in one that has lost its latents.
    """

    def __init__(self, model: Instance, *, is_free: bool, is_mixed: bool = False) -> None:
        self.model, self.is_free, self.is_mixed = model, is_free, is_mixed or model.family == "mixed"
        self.needed = _NEEDED_IF_MIXED if self.is_mixed else _NEEDED
        self._mixed_classes: dict[str, MixedMembers] = {}
        self._assumptions: dict[str, bool | LimitError] = {}
        self._classes: dict[str, Members] = {}

    @cached_property
    def _faithful_models(self) -> FaithfulModels | LimitError:
        try:
            return FaithfulModels(self.model)
        except LimitError as error:
            return error

    def mixed_members(self, level: str) -> MixedMembers:
        """A class by the definitions for a mixed model, which apply to any."""
        if level not in _NEEDED:
            raise ValueError("the grouping is unknown")
        if isinstance(models := self._faithful_models, LimitError):
            raise LimitError(str(models))
        if level not in self._mixed_classes:
            self._mixed_classes[level] = MixedMembers(models, level, is_free=self.is_free)
        return self._mixed_classes[level]

    def members(self, level: str) -> Any:
        """The `Members` or `MixedMembers` of a class, which answer the same questions."""
        if self.is_mixed or level not in _NEEDED:
            return self.mixed_members(level)
        if level not in self._classes:
            self._classes[level] = Members(self.model, level)
        return self._classes[level]

    def record_failure(self, assumption: str) -> None:
        """Take note of what a sound witness has shown."""
        self._assumptions[assumption] = False

    def _decide(self, assumption: str) -> bool | LimitError:
        if assumption == "separability":
            return not self.invisible
        try:
            if assumption == "sparsity":
                return self.mixed_members("dog").holds_model
            if assumption == "minimality":
                fewest = self.mixed_members("aog").models.latents if self.model.family == "mixed" else None
                return fewest is None or fewest >= len(self.model.latents)
            return self.is_free or satisfies(self.model, assumption)
        except LimitError as error:
            return error

    def meets(self, assumptions: Iterable[str]) -> bool:
        """Whether all of these hold, named as in `needed`. One failure settles it."""
        unsettled = None
        for name in assumptions:
            if name not in self._assumptions:
                self._assumptions[name] = self._decide(name)
            if (answer := self._assumptions[name]) is False:
                return False
            unsettled = answer if isinstance(answer, LimitError) else unsettled
        if unsettled is not None:
            raise LimitError(str(unsettled))
        return True

    @cached_property
    def invisible(self) -> set[str]:
        """The latents whose columns are zero or proportional to another. No other two columns can be."""
        ways = self.model.directions
        counts = Counter(ways.values())
        return {name for name in self.model.latents if not ways[name] or counts[ways[name]] > 1}

    @cached_property
    def merged(self) -> "Dossier":
        """The model without each latent whose column is zero, or in the direction of one that is kept."""
        model, dropped = self.model, set()
        taken = {0, *(way for name, way in model.directions.items() if name not in model.latents)}
        for name in model.kinds:
            if name in model.latents:
                if model.directions[name] in taken:
                    dropped.add(name)
                taken.add(model.directions[name])
        return (
            Dossier(model.without(dropped), is_free=self.is_free, is_mixed=self.is_mixed) if dropped else self
        )
