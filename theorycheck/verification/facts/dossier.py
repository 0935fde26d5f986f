"""What has been worked out about one model, so that the claims about it share the work."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from theorycheck.errors import LimitError
from theorycheck.verification.facts.faithfulness import satisfies
from theorycheck.verification.facts.instances import Instance
from theorycheck.verification.facts.members import Members

# What Theorems 2 and 3 assume.
NEEDED = {"aog": ("separability", "a"), "dog": ("separability", "a", "b1", "b2")}


class Dossier:
    """The assumptions and classes of `model`. `is_free` says that each edge has a symbol of its own."""

    def __init__(self, model: Instance, *, is_free: bool) -> None:
        self.model, self.is_free = model, is_free
        self._assumptions: dict[str, bool | LimitError] = {}
        self._classes: dict[str, Members] = {}

    def members(self, level: str) -> Members:
        if level not in self._classes:
            if level not in NEEDED:
                raise ValueError("the grouping is unknown")
            self._classes[level] = Members(self.model, level)
        return self._classes[level]

    def record_failure(self, assumption: str) -> None:
        """Take note of what a sound witness has shown."""
        self._assumptions[assumption] = False

    def _decide(self, assumption: str) -> bool | LimitError:
        if assumption == "separability":
            return not self.invisible
        try:
            return self.is_free or satisfies(self.model, assumption)
        except LimitError as error:
            return error

    def meets(self, assumptions: Iterable[str]) -> bool:
        """Whether all of these hold: "separability", "a", "b1", "b2". One failure settles it."""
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
        return Dossier(model.without(dropped), is_free=self.is_free) if dropped else self
