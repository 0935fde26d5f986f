"""What `remedies` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

from theorycheck.core import limits
from theorycheck.core.arguments import Names
from theorycheck.core.blocks import Block, Paragraph, Table, count
from theorycheck.core.errors import listed
from theorycheck.core.results import Json, LaidOut, notice_blocks, versioned
from theorycheck.identify.known.covariances.answers import CovarianceCount
from theorycheck.identify.known.effect import KnownEffect
from theorycheck.identify.known.remedies.changes import Change, ChangeKind
from theorycheck.identify.question import grounds, in_users_terms
from theorycheck.models.model import Model
from theorycheck.models.names import arc_text, edge_text

_SHOWN_ALIKE = 4
_COVARIANCES = {
    "one": "covariances then suffice, {method}",
    "finite": "covariances alone then leave several values",
    "infinite": "covariances still do not suffice",
    None: "whether covariances then suffice is undecided",
}


class Remedy(LaidOut):
    """One change, or two, that gives `model`, in which `effect` is identified with the graph known."""

    kind = "remedy"

    def __init__(self, changes: Sequence[Change], effect: KnownEffect) -> None:
        self.kinds: tuple[ChangeKind, ...] = tuple(change.kind for change in changes)
        self.subjects = tuple(change.subject for change in changes)
        self.model: Model = effect.model
        self.effect = effect
        self._preferences = tuple(change.preference for change in changes)
        self._words = ", and ".join(change.words for change in changes)

    @property
    def by_covariances(self) -> CovarianceCount:
        """How many values covariances alone then leave the effect."""
        return self.effect.by_covariances

    @property
    def description(self) -> str:
        """What to do, and whether covariances then suffice."""
        return (
            f"{self._words}; {_COVARIANCES[self.by_covariances].format(method=self.effect.covariance_method)}"
        )

    def to_dict(self) -> Json:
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

    def blocks(self) -> list[Block]:
        """The change, and the effect after it."""
        change = in_users_terms([Paragraph(f"Remedy: {self.description}.")], self.model)
        return [*change, *self.effect.blocks()]

    def __str__(self) -> str:
        return self.description

    def __repr__(self) -> str:
        return f"<Remedy: {self._words}>"


def _subject_text(kind: ChangeKind, subject: Names) -> str:
    """A variable, an edge, two edges, or a `<->`."""
    if kind in ("unconfound", "one cause"):
        return arc_text(*subject) if subject else "one cause for each <->"
    return " = ".join(edge_text(*edge) for edge in (subject[:2], subject[2:]) if edge)


@dataclass(frozen=True, repr=False)
class Remedies(LaidOut, Sequence[Remedy]):
    """The changes that would identify `effect` with the graph known: single ones, and then pairs.

    `unsettled` counts the changes that the engine left undecided. Unless `is_complete`, the budget ran out.
    """

    kind = "remedies"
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
        """What was found, in a sentence."""
        start = f"With the graph known, {self.effect.question.subject()}"
        if self.effect.identified:
            return f"{start} is already identified, so it needs no remedy."
        singles = sum(len(remedy.kinds) == 1 for remedy in self.found)
        text = count(singles, "single change") if singles else "no single change"
        if pairs := len(self.found) - singles:
            text += f"{' and' if singles else ', but'} {count(pairs, 'pair')} of changes"
        text = f"{text} would identify it" if self.found else "no change was found that would identify it"
        if self.unsettled:
            text += f"; {count(self.unsettled, 'change')} stayed undecided"
        if not self.is_complete:
            text += "; the budget ran out before all were tried"
        return f"{start} is not {'identified' if self.effect.identified is False else 'settled'}: {text}."

    def to_dict(self) -> Json:
        """The remedies as JSON-ready data."""
        effect = self.effect
        data = {
            "cause": effect.cause,
            "outcome": effect.outcome,
            "summary": self.summary,
            "complete": self.is_complete,
            "unsettled": self.unsettled,
            "notices": list(effect.notices),
            "model": str(effect.model),
            "effect": effect.entry(limits.WEIGHT_TERMS),
            "remedies": [remedy.to_dict() for remedy in self],
        }
        return versioned("remedies", data)

    def blocks(self) -> list[Block]:
        """Alike remedies share a row. The rows are in the order in which a researcher would try them."""
        alike: dict[tuple[object, ...], list[Remedy]] = {}
        for remedy in self:
            needs = "covariances alone" if remedy.by_covariances == "one" else "non-Gaussian noises"
            alike.setdefault((needs, *sorted(remedy._preferences)), []).append(remedy)
        rows = []
        for (label, *_), (first, *others) in alike.items():
            places = [" with ".join(map(_subject_text, other.kinds, other.subjects)) for other in others]
            likewise = f"; or likewise for {listed(places, _SHOWN_ALIKE)}" if others else ""
            rows.append((str(label), first._words + likewise))
        table = Table(rows, ("It then needs", "Change") if rows else ())
        assumed = grounds(self.effect.question.assumptions, self.effect.model)
        blocks = [Paragraph(self.summary), table, assumed, *notice_blocks(self.effect.notices)]
        return in_users_terms(blocks, self.effect.model)

    def __repr__(self) -> str:
        return str(self)
