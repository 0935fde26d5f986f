"""An effect that was estimated from data, with a 95% confidence set."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import sympy

from theorycheck.algebra.weights import weight_text
from theorycheck.core.blocks import Block, Note, Table, count, sentence, warning_blocks
from theorycheck.core.numerics import Floats
from theorycheck.core.results import ResultKind, notice_blocks
from theorycheck.core.verdict import Verdict
from theorycheck.identify.dispatch import check
from theorycheck.identify.effect import Effect
from theorycheck.identify.question import pair_text
from theorycheck.models.assembly import Edge
from theorycheck.models.model import Model, build_model

Interval = tuple[float, float]

WHOLE_LINE = ((-math.inf, math.inf),)
# A 95% interval reaches this many standard errors to each side.
NORMAL_QUANTILE = 1.959963984540054
# The relative change of a weight by which an effect is differentiated, in exact arithmetic.
_NUDGE = sympy.Rational(1, 10**12)


class Estimate(NamedTuple):
    """One value of a quantity, and the part of the confidence set that belongs to it."""

    value: float
    standard_error: float | None
    intervals: tuple[Interval, ...]


def wald_estimate(value: float, error: float | None) -> Estimate:
    if error is None:
        return Estimate(value, None, WHOLE_LINE)
    return Estimate(value, error, ((value - NORMAL_QUANTILE * error, value + NORMAL_QUANTILE * error),))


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


def intervals_text(intervals: Iterable[Interval]) -> str:
    return " or ".join(f"[{low:.4g}, {high:.4g}]" for low, high in intervals)


def interval_data(interval: Interval) -> list[float | None]:
    """JSON has no infinity, so an open end is null."""
    return [end if math.isfinite(end) else None for end in interval]


class EffectEstimate(Effect):
    """A total effect estimated from data, with the `warnings` of its fit and what that is `assuming`.

    The union of `intervals`, which are (low, high) pairs, is a 95% confidence set; an end may be infinite.
    `standard_errors` has one for each of `values`. `identified` and `verdict` say what the graph would
    allow if it were right, and nothing about whether it is. They are undecided if there are
    `alternative_values`: estimates on graphs that fit about as well, which this graph would rule out.
    """

    kind: ClassVar[ResultKind] = "effect_estimate"

    def __init__(
        self,
        exact: Effect,
        estimates: Sequence[Estimate],
        warnings: Sequence[str],
        assuming: str,
        intervals: tuple[Interval, ...] | None = None,
    ) -> None:
        self._exact, self._status, self.question = exact, exact._status, exact.question
        super().__init__(exact.model, exact.cause, exact.outcome, exact.grouping)
        self._estimates = tuple(estimates)
        self.standard_errors = tuple(estimate.standard_error for estimate in estimates)
        self.intervals = intervals or confidence_set(estimates)
        self.warnings, self.assuming = list(warnings), assuming
        self.alternative_values: tuple[float, ...] = ()
        # These are set where the fit knows more than the exact answer about its model.
        self._values: tuple[sympy.Expr, ...] | None = None
        self._reason = ""

    def _narrow(self, values: tuple[sympy.Expr, ...], is_whole_class: bool) -> None:
        """Keep only the `values` that background knowledge leaves."""
        self._values = values
        self._status = "fails" if len(values) > 1 else "holds" if is_whole_class else "undecided"
        self._reason = f"the background knowledge leaves {count(len(values), 'value')} in the DOG class"

    def _widen(self, others: Sequence[Estimate]) -> None:
        """Take in the estimates on other graphs."""
        apart = (e.value for e in others if not any(low <= e.value <= high for low, high in self.intervals))
        self.alternative_values = tuple(sorted(set(apart)))
        self.intervals = joined([*self.intervals, *(part for other in others for part in other.intervals)])
        if self.alternative_values and self._status == "holds":
            self._status, self._reason = "undecided", "graphs that fit about as well give other values"

    @property
    def verdict(self) -> Verdict:
        """Whether the effect would be identified, were the graph right."""
        exact = self._exact.verdict
        return Verdict(self._status, self._reason, exact.scope, exact.assumptions) if self._reason else exact

    @property
    def values(self) -> tuple[sympy.Expr, ...] | None:
        """The distinct estimates, that of the fit's `model` first."""
        return self._values or self._exact.values

    @property
    def rival_values(self) -> tuple[sympy.Expr, ...]:
        """The further values in the AOG class, where a failed assumption keeps them from being excluded."""
        return getattr(self._exact, "rival_values", ())

    @property
    def shown_values(self) -> tuple[sympy.Expr | str, ...]:
        """The estimates to four digits."""
        return tuple(f"{estimate.value:.4g}" for estimate in self._estimates) or ("no number",)

    def _doubts(self) -> dict[str, Any]:
        return {
            "standard_errors": list(self.standard_errors),
            "intervals": list(map(interval_data, self.intervals)),
            "assuming": self.assuming,
            "warnings": list(self.warnings),
        }

    def _details(self, limit: int) -> dict[str, Any]:
        data = self._exact._details(limit) | self._doubts()
        data["alternative_values"] = list(self.alternative_values)
        if self._values:
            data["values"] = list(map(weight_text, self._values))
        return data | ({"identification": self._exact.to_dict()} if self._reason else {})

    def blocks(self) -> list[Block]:
        """The estimates and their confidence set, below the fit's warnings."""
        notes = ["these values fit the data equally well"] if len(self._estimates) > 1 else []
        if others := ", ".join(dict.fromkeys(f"{value:.2g}" for value in self.alternative_values)):
            notes.append(f"other graphs fit about as well, and give {others}")
        notes += [f"assuming {self.assuming}", self.advice]
        row = pair_text(self.cause, self.outcome), self.value_text, intervals_text(self.intervals)
        table = Table([row], ("Effect of", "Estimate", "95% confidence set"))
        remarks = [Note(sentence(note)) for note in notes if note]
        return [*warning_blocks(self.warnings), table, *remarks, *notice_blocks(self.notices)]

    @property
    def advice(self) -> str:
        """Where to turn if the graph leaves the effect open, and otherwise nothing."""
        return self._exact.advice if self.identified is False else ""

    def __repr__(self) -> str:
        pair = f"{self.cause!r} on {self.outcome!r}"
        return f"<Estimate of {pair}: {self.value_text}, in {intervals_text(self.intervals)}>"

    def _key(self) -> tuple[object, ...]:
        return *super()._key(), self.intervals


class TotalEffects:
    """Those of a fitted acyclic model, in floating point. With no path, one is exactly 0."""

    def __init__(self, model: Model) -> None:
        self._place = place = {name: index for index, name in enumerate(model.causal_order)}
        self._edges = [(place[a], place[b], float(weight)) for (a, b), weight in model.edges.items()]
        self._matrix = np.eye(len(place))
        for parent, child, weight in sorted(self._edges):
            self._matrix[child] += weight * self._matrix[parent]

    def of(self, cause: str, outcome: str) -> float:
        return float(self._matrix[self._place[outcome], self._place[cause]])

    def slopes(self, cause: str, outcome: str) -> Floats:
        """The derivatives by the logarithm of each weight."""
        before, after = self._matrix[:, self._place[cause]], self._matrix[self._place[outcome]]
        return np.array([before[parent] * weight * after[child] for parent, child, weight in self._edges])


def class_estimates(exact: Effect, covariance: Floats | None) -> list[Estimate]:
    """Each value across the DOG class, with its error by the delta method.

    `covariance` is that of the model's weights in their order, each as a multiple of its estimate.
    """
    model, values = exact.model, exact.values or ()
    if covariance is None or model.kinds[exact.cause] == "latent" or model.kinds[exact.outcome] == "latent":
        # A latent has no units, so no multiple of its effect can be ruled out.
        return [wald_estimate(float(value), None) for value in values]

    if len(values) == 1:
        slopes = TotalEffects(model).slopes(exact.cause, exact.outcome)[:, None]
    else:
        slopes = np.array([_slopes(exact, edge) for edge in model.edges]).reshape(-1, len(values))
    sizes = np.abs(slopes).max(axis=0, initial=0)
    slopes /= np.where(sizes > 0, sizes, 1)
    errors = sizes * np.sqrt(np.abs(np.einsum("ev,ef,fv->v", slopes, covariance, slopes)))
    return [wald_estimate(float(value), error) for value, error in zip(values, errors.tolist(), strict=True)]


def _slopes(exact: Effect, edge: Edge) -> list[float]:
    model, values = exact.model, exact.values or ()
    nudged = build_model(model.kinds, {**model.edges, edge: model.edges[edge] * (1 + _NUDGE)})
    moved = check(nudged).effect(exact.cause, exact.outcome).values or ()
    return [float(min((other - value for other in moved), key=abs) / _NUDGE) for value in values]
