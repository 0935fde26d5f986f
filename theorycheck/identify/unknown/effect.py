"""A total effect when the graph is unknown."""

from functools import cached_property
from typing import Any

import sympy

from theorycheck.algebra.weights import weight_text
from theorycheck.core import limits
from theorycheck.core.arguments import Grouping
from theorycheck.core.errors import LimitError
from theorycheck.core.verdict import Verdict
from theorycheck.identify.effect import Effect
from theorycheck.identify.question import Question
from theorycheck.identify.unknown.answers import Answers
from theorycheck.identify.unknown.values import EffectValues, Value


class ClassEffect(Effect):
    """A total effect when the graph is unknown: its values across the class of `grouping`."""

    def __init__(self, answers: Answers, cause: str, outcome: str, grouping: Grouping) -> None:
        self._answers = answers
        self._question = Question("effect", (cause, outcome))
        self._finding = answers.find(self._question, grouping)
        super().__init__(answers.model, cause, outcome, grouping, self._finding.status)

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
        try:
            shown = self._sums.shown(self._with_rivals)
        except LimitError:
            shown = (*self._sums.shown([Value(self.cause)]), "perhaps other values")
        return shown if self._finding.rescaled is None else (shown[0], "any non-zero multiple of that")

    def _details(self, limit: int) -> dict[str, Any]:
        try:
            if limit < limits.EXPANDED_TERMS:
                self._sums.expanded(self._with_rivals, limit)
            return {key: list(map(weight_text, getattr(self, key))) for key in ("values", "rival_values")}
        except LimitError as error:
            return {"values": None, "rival_values": None, "values_omitted": str(error)}

    def _remarks(self) -> list[str]:
        return [str(self._answers.in_words(self._question, self._finding))]
