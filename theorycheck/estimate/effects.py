"""A quantity that was estimated from data, with a 95% confidence set."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

from theorycheck.core.blocks import Block, Note, Status, Table, sentence, warning_blocks
from theorycheck.core.results import Json, LaidOut, ResultKind, attributes, notice_blocks, versioned
from theorycheck.core.verdict import Verdict
from theorycheck.identify.effect import Effect
from theorycheck.identify.question import pair_text

Interval = tuple[float, float]
# A status, and the reason for it.
Ruling = tuple[Status, str] | None

WHOLE_LINE = ((-math.inf, math.inf),)
# A 95% interval reaches this many standard errors to each side.
NORMAL_QUANTILE = 1.959963984540054
# A weight has at least so many significant digits, and so many beyond its standard error's first.
_DIGITS, _GUARD_DIGITS = 6, 3


class Estimate(NamedTuple):
    """One value of a quantity, and the part of the confidence set that belongs to it."""

    value: float
    standard_error: float | None
    intervals: tuple[Interval, ...]

    def with_more(self, parts: Iterable[Interval]) -> "Estimate":
        return self._replace(intervals=joined([*self.intervals, *parts]))


def rounded(weight: float, error: float) -> float:
    """Short enough to read, and always finer than the standard error."""
    needed = int(math.log10(abs(weight) / error)) + _GUARD_DIGITS if 0 < error < abs(weight) else 0
    return float(f"{weight:.{max(_DIGITS, needed)}g}")


def wald_estimate(value: float, error: float | None) -> Estimate:
    if error is None:
        return Estimate(value, None, WHOLE_LINE)
    return Estimate(value, error, ((value - NORMAL_QUANTILE * error + 0.0, value + NORMAL_QUANTILE * error),))


def joined(intervals: Iterable[Interval]) -> tuple[Interval, ...]:
    """The same union, as disjoint intervals in rising order."""
    found: list[Interval] = []
    for low, high in sorted(intervals):
        if found and low <= found[-1][1]:
            found[-1] = found[-1][0], max(high, found[-1][1])
        else:
            found.append((low, high))
    return tuple(found)


def confidence_set(estimates: Sequence[Estimate]) -> tuple[Interval, ...]:
    """With no estimate, no value is ruled out."""
    return joined(part for estimate in estimates for part in estimate.intervals) or WHOLE_LINE


def holds(intervals: Iterable[Interval], value: float) -> bool:
    return any(low <= value <= high for low, high in intervals)


def intervals_text(intervals: Iterable[Interval]) -> str:
    return " or ".join(f"[{low:.4g}, {high:.4g}]" for low, high in intervals)


class QuantityEstimate(LaidOut):
    """The estimates of `subject`, with the `warnings` of their fit and what that is `assuming`.

    `values` has those that fit equally well, that of the fit's model first, or is None. `standard_errors` has
    one for each. The union of `intervals`, which are (low, high) pairs, is a 95% confidence set; an end may
    be infinite. It spans the `alternative_values`: estimates on other graphs, which this one rules out.
    """

    kind: ClassVar[ResultKind] = "quantity_estimate"
    notices: tuple[str, ...] = ()
    _heading = "Quantity"

    def __init__(
        self,
        subject: str,
        estimates: Sequence[Estimate],
        warnings: Sequence[str],
        assuming: str,
        others: Sequence[Estimate] = (),
    ) -> None:
        self.subject, self.warnings, self.assuming = subject, list(warnings), assuming
        self._values = tuple(estimate.value for estimate in estimates)
        self.standard_errors = tuple(estimate.standard_error for estimate in estimates)
        own, self.intervals = confidence_set(estimates), confidence_set([*estimates, *others])
        self.alternative_values = tuple(sorted({e.value for e in others if not holds(own, e.value)}))

    @property
    def values(self) -> tuple[float, ...] | None:
        """The estimates that fit equally well, that of the fit's `model` first; None if there are none."""
        return self._values or None

    @property
    def shown_values(self) -> tuple[str, ...]:
        """The estimates to four digits."""
        return tuple(f"{value:.4g}" for value in self._values) or ("no number",)

    @property
    def advice(self) -> str:
        """Where to turn if the graph leaves an effect open, and otherwise nothing."""
        return ""

    def _numbers(self) -> Json:
        return attributes(
            self, "values", "standard_errors", "intervals", "alternative_values", "assuming", "warnings"
        )

    def to_dict(self) -> Json:
        """The estimates as JSON-ready data."""
        return versioned(self.kind, {"subject": self.subject} | self._numbers())

    def blocks(self) -> list[Block]:
        """The estimates and their confidence set, below the fit's warnings."""
        notes = ["these values fit the data equally well"] if len(self._values) > 1 else []
        if others := ", ".join(dict.fromkeys(f"{value:.2g}" for value in self.alternative_values)):
            notes.append(f"other graphs fit about as well, and give {others}")
        if self.intervals == ((0, 0),):
            notes.append("it is exactly 0 since what you gave, or an effect the other way, leaves no path")
        notes += [f"assuming {self.assuming}", self.advice]
        row = self.subject, " or ".join(self.shown_values), intervals_text(self.intervals)
        table = Table([row], (self._heading, "Estimate", "95% confidence set"))
        remarks = [Note(sentence(note)) for note in notes if note]
        return [*warning_blocks(self.warnings), table, *remarks, *notice_blocks(self.notices)]

    def __repr__(self) -> str:
        values = " or ".join(self.shown_values)
        return f"<Estimate of {self.subject}: {values}, in {intervals_text(self.intervals)}>"


class EffectEstimate(QuantityEstimate, Effect):
    """A total effect estimated from data.

    `identified` and `verdict` say what the graph would allow if it were right, and nothing about whether it
    is. They are undecided if there are `alternative_values`, or if the set is unbounded.
    """

    kind: ClassVar[ResultKind] = "effect_estimate"
    _heading = "Effect of"

    def __init__(
        self,
        exact: Effect,
        estimates: Sequence[Estimate],
        warnings: Sequence[str],
        assuming: str,
        others: Sequence[Estimate] = (),
        ruling: Ruling = None,
    ) -> None:
        """There is a `ruling` where the fit knows more than the `exact` answer."""
        super().__init__(pair_text(exact.cause, exact.outcome), estimates, warnings, assuming, others)
        self._exact, self.question = exact, exact.question
        self._status, self._reason = ruling or (exact._status, "")
        if self._status == "holds" and self.alternative_values:
            self._status, self._reason = "undecided", "graphs that fit about as well give other values"
        if self._status == "holds" and math.isinf(self.intervals[-1][1] - self.intervals[0][0]):
            self._status, self._reason = "undecided", "these data leave it unbounded"
        Effect.__init__(self, exact.model, exact.cause, exact.outcome, exact.grouping)

    @property
    def verdict(self) -> Verdict:
        """Whether the effect would be identified, were the graph right."""
        exact = self._exact.verdict
        return Verdict(self._status, self._reason, exact.scope, exact.assumptions) if self._reason else exact

    @property
    def rival_values(self) -> tuple[float, ...]:
        """The further values in the AOG class, where a failed assumption keeps them from being excluded."""
        return tuple(map(float, getattr(self._exact, "rival_values", ())))

    def _details(self, limit: int) -> dict[str, Any]:
        return self._exact._details(limit) | self._numbers() | {"identification": self._exact.to_dict()}

    def to_dict(self) -> Json:
        """The effect as JSON-ready data."""
        return Effect.to_dict(self)

    @property
    def advice(self) -> str:
        """Where to turn if the graph leaves the effect open, and otherwise nothing."""
        return self._exact.advice if self.identified is False else ""

    def _key(self) -> tuple[object, ...]:
        return *super()._key(), self.intervals
