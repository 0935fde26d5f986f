"""What `remedies` returns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, overload

from theorycheck.core import limits
from theorycheck.core.errors import listed
from theorycheck.core.results import Result, notice_lines, versioned
from theorycheck.identify.known.effect import KnownEffect
from theorycheck.identify.known.remedies.changes import Change, ChangeKind
from theorycheck.identify.question import Question
from theorycheck.identify.text import count, wrapped
from theorycheck.models.model import Model

_SHOWN_OF_A_KIND = 8
_COVARIANCES = {
    "one": "covariances then suffice, {method}",
    "finite": "covariances alone then leave finitely many values",
    "infinite": "covariances still do not suffice",
    None: "whether covariances then suffice is undecided",
}


class Remedy(Result):
    """One change, or two, that gives `model`, in which `effect` is identified with the graph known."""

    def __init__(self, changes: Sequence[Change], effect: KnownEffect) -> None:
        self.kinds: tuple[ChangeKind, ...] = tuple(change.kind for change in changes)
        self.subjects = tuple(change.subject for change in changes)
        self.model: Model = effect.model
        self.effect = effect
        self._words = ", and ".join(change.words for change in changes)

    @property
    def by_covariances(self) -> Literal["one", "finite", "infinite"] | None:
        """How many values covariances alone then leave the effect."""
        return self.effect.by_covariances

    @property
    def description(self) -> str:
        """What to do, and whether covariances then suffice."""
        return (
            f"{self._words}; {_COVARIANCES[self.by_covariances].format(method=self.effect.covariance_method)}"
        )

    def to_dict(self) -> dict[str, Any]:
        """The remedy as JSON-ready data."""
        return {
            "kind": "remedy",
            "description": self.description,
            "changes": [
                {"change": k, "variables": list(s)} for k, s in zip(self.kinds, self.subjects, strict=True)
            ],
            "by_covariances": self.by_covariances,
            "model": str(self.model),
            "effect": self.effect.entry(limits.WEIGHT_TERMS),
        }

    def __str__(self) -> str:
        return self.description

    def __repr__(self) -> str:
        return f"<Remedy: {self._words}>"


@dataclass(frozen=True, repr=False)
class Remedies(Result, Sequence[Remedy]):
    """The changes that would identify `effect` with the graph known: single ones, and then pairs.

    `unsettled` counts the changes that the engine left undecided. Unless `is_complete`, the budget ran out.
    """

    effect: KnownEffect
    found: tuple[Remedy, ...] = ()
    unsettled: int = 0
    is_complete: bool = True

    def __len__(self) -> int:
        return len(self.found)

    @overload
    def __getitem__(self, index: int) -> Remedy: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Remedy]: ...
    def __getitem__(self, index: int | slice) -> Remedy | Sequence[Remedy]:
        return self.found[index]

    @property
    def summary(self) -> str:
        """What was found, in a sentence or two."""
        effect = self.effect
        subject = Question("effect", (effect.cause, effect.outcome)).subject()
        if effect.identified:
            return f"With the graph known, {subject} is already identified, so it needs no remedy."
        state = "is not identified" if effect.identified is False else "is not settled"
        singles = sum(len(remedy.kinds) == 1 for remedy in self)
        numbers = [count(singles, "single change") if singles else "no single change"]
        numbers += [f"{count(len(self) - singles, 'pair')} of changes"] * (len(self) > singles)
        text = (
            f"{(' and ' if singles else ', but ').join(numbers)} would identify it"
            if self.found
            else "no change was found that would identify it"
        )
        gaps = [f"{count(self.unsettled, 'change')} stayed undecided"] * bool(self.unsettled)
        gaps += ["the budget ran out before all were tried"] * (not self.is_complete)
        return f"With the graph known, {subject} {state}; {text}{f' ({listed(gaps)})' * bool(gaps)}."

    def to_dict(self) -> dict[str, Any]:
        """The remedies as JSON-ready data."""
        effect = self.effect
        data = {"cause": effect.cause, "outcome": effect.outcome, "summary": self.summary}
        state = {"complete": self.is_complete, "unsettled": self.unsettled, "notices": list(effect.notices)}
        found = {
            "effect": effect.entry(limits.WEIGHT_TERMS),
            "remedies": [remedy.to_dict() for remedy in self],
        }
        return versioned("remedies", data | state | {"model": str(effect.model)} | found)

    def __str__(self) -> str:
        lines, shown = [wrapped(self.summary)], Counter[tuple[str, ...]]()
        for number, remedy in enumerate(self, start=1):
            shown[remedy.kinds] += 1
            if shown[remedy.kinds] <= _SHOWN_OF_A_KIND:
                lines.append(wrapped(remedy.description, f"{number:>3}. ", " " * 5))
        if rest := sum(max(number - _SHOWN_OF_A_KIND, 0) for number in shown.values()):
            lines.append(f"{rest:,} more of these kinds are in the result itself, and in its JSON.")
        lines.append(
            wrapped(
                f"Assuming {'; '.join(self.effect.verdict.assumptions)}. Scope: {self.effect.verdict.scope}."
            )
        )
        return "\n".join([*lines, *notice_lines(self.effect.notices)])

    def __repr__(self) -> str:
        return str(self)
