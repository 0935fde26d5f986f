"""A total effect, and whether it is identified."""

from functools import cached_property
from typing import Any

import sympy

from theorycheck import limits
from theorycheck.algebra.weights import weight_text
from theorycheck.arguments import Grouping
from theorycheck.errors import LimitError
from theorycheck.identify.question import Question
from theorycheck.identify.unknown.answers import Answers
from theorycheck.identify.unknown.values import EffectValues, Value
from theorycheck.models.names import name_text
from theorycheck.results import Result, notice_lines, versioned
from theorycheck.verdict import Verdict


class Effect(Result):
    """The total effect of `cause` on `outcome` in `model`, across the class of `grouping`.

    Whether it is identified is known at once. Values and the witness are worked out when first read.
    """

    def __init__(self, answers: Answers, cause: str, outcome: str, grouping: Grouping) -> None:
        self.model, self.notices = answers.model, answers.model.notices
        self.cause, self.outcome, self.grouping = cause, outcome, grouping
        self._answers = answers
        self._question = Question("effect", (cause, outcome))
        self._finding = answers.find(self._question, grouping)

    @property
    def identified(self) -> bool | None:
        """Whether the assumptions that hold leave one value; None when that is undecided."""
        return None if self._finding.status == "undecided" else self._finding.status == "holds"

    @cached_property
    def verdict(self) -> Verdict:
        """The answer with its reason, scope and assumptions, and after a no the second model."""
        return self._answers.verdict(self._question, self._finding, self.grouping)

    def _across(self, grouping: Grouping) -> list[Value]:
        return self._answers.effect_values(self.cause, self.outcome, grouping)

    @property
    def _sums(self) -> EffectValues:
        return EffectValues(self.model, self.outcome)

    @property
    def _with_rivals(self) -> list[Value]:
        """The values across the class, and then across a wider one if a no came from there."""
        wider = self._finding.status == "fails" and self._finding.level not in (None, self.grouping)
        return self._across(self.grouping) + (self._across("aog") if wider else [])

    @cached_property
    def values(self) -> tuple[sympy.Expr, ...]:
        """The distinct values across the class, the model's own first. Too long ones raise `LimitError`."""
        return self._sums.expanded(self._across(self.grouping))

    @cached_property
    def rival_values(self) -> tuple[sympy.Expr, ...]:
        """The further values in the AOG class, where a failed assumption keeps them from being excluded."""
        values = self._with_rivals
        return (
            () if values == self._across(self.grouping) else self._sums.expanded(values)[len(self.values) :]
        )

    @cached_property
    def shown_values(self) -> tuple[sympy.Expr | str, ...]:
        """`values` and `rival_values` for display: a long one is abbreviated, and so is text."""
        shown = self._sums.shown(self._with_rivals)
        return shown if self._finding.rescaled is None else (shown[0], "any non-zero multiple of that")

    def _value_data(self, limit: int) -> dict[str, Any]:
        try:
            if limit < limits.EXPANDED_TERMS:
                self._sums.expanded(self._with_rivals, limit)
            return {key: list(map(weight_text, getattr(self, key))) for key in ("values", "rival_values")}
        except LimitError as error:
            return {"values": None, "rival_values": None, "values_omitted": str(error)}

    def entry(self, limit: int = limits.EXPANDED_TERMS) -> dict[str, Any]:
        """The JSON for a list of effects that names its model once.

        Parameters
        ----------
        limit : int
            The most terms to expand; past it the values are left out, with the reason.
        """
        verdict = self.verdict.to_dict()
        del verdict["claim"]
        question = {"cause": self.cause, "outcome": self.outcome, "grouping": self.grouping}
        return question | self._value_data(limit) | {"identified": self.identified} | verdict

    def to_dict(self) -> dict[str, Any]:
        """The effect as JSON-ready data."""
        return versioned(self.entry() | {"notices": list(self.notices), "model": str(self.model)})

    @property
    def value_text(self) -> str:
        """`shown_values` in one phrase."""
        return " or ".join(v if isinstance(v, str) else weight_text(v) for v in self.shown_values)

    def lines(self) -> list[str]:
        """The values and the verdict as text, without the model's notices."""
        pair = f"{name_text(self.cause)} on {name_text(self.outcome)}"
        verdict = self._answers.in_words(self._question, self._finding)
        return [f"{pair}: {self.value_text}", f"  {verdict}"]

    def __str__(self) -> str:
        return "\n".join([*self.lines(), *notice_lines(self.notices)])

    def __repr__(self) -> str:
        return (
            f"<Effect of {self.cause!r} on {self.outcome!r}: {self.value_text}; identified={self.identified}>"
        )

    def _key(self) -> tuple[object, ...]:
        return self.cause, self.outcome, self.grouping, self.identified, self.model

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Effect) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())
