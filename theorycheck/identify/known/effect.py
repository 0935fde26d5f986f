"""A total effect when the graph is given."""

from contextlib import suppress
from functools import cached_property
from typing import Any, Literal

import sympy

from theorycheck.algebra.fields import Field
from theorycheck.algebra.printing import abbreviated, is_short
from theorycheck.algebra.weights import weight_text
from theorycheck.core import limits
from theorycheck.core.arguments import Grouping
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.core.verdict import Verdict, note_open
from theorycheck.identify.effect import Effect
from theorycheck.identify.known.answers import Count, GraphAnswers
from theorycheck.identify.known.covariances.answers import ByCovariances, covariances_of
from theorycheck.identify.known.engine.quantities import NoValue, total_effect
from theorycheck.identify.known.formulas import Formula, identifying_formula
from theorycheck.identify.known.notation import formula_data, formula_text
from theorycheck.identify.known.wording import verdict_on
from theorycheck.identify.question import Question
from theorycheck.models.model import vertex_of
from theorycheck.models.names import name_text

_FROM_COVARIANCES = {
    "one": "identified {method}",
    "finite": "finitely many values, but no formula was found",
    "infinite": "infinitely many values",
    None: "undecided: {method}",
}


class NoEffect(TheoryCheckError):
    """At the model's weights, setting the cause leaves a loop with no solution."""


class KnownEffect(Effect):
    """A total effect for an analyst who assumes `graph`: its values over all rivals, and its formulas.

    A rival is any choice of weights on that graph that keeps its constraints and gives the same data.
    """

    def __init__(
        self, answers: GraphAnswers, cause: str, outcome: str, grouping: Grouping = "dog", because: str = ""
    ) -> None:
        self.graph, self._answers, self._because = answers.graph.model, answers, because
        self._ends = vertex_of(self.graph, cause), vertex_of(self.graph, outcome)
        self._quantity = total_effect(answers.graph, *self._ends)
        self._spread = answers.spread(self._quantity, self._ends)
        if self._spread.is_undefined:
            pair = f"{name_text(cause)} on {name_text(outcome)}"
            raise NoEffect(f"there is no effect of {pair}: {NoValue.UNDEFINED.value}")
        super().__init__(answers.model, cause, outcome, grouping, self._spread.status)
        if self.identified is None:
            note_open(lambda: self.verdict.reason)
        elif self.count == "unknown":
            note_open(f"{cause} on {outcome} may have further values")

    def __reduce__(self) -> tuple[Any, ...]:
        return KnownEffect, (self._answers, self.cause, self.outcome, self.grouping, self._because)

    @property
    def count(self) -> Count:
        """How many values there are. With "unknown", `values` has only those that were found."""
        return self._spread.count

    @cached_property
    def verdict(self) -> Verdict:
        """The answer. The witness of a no is a rival, and that of a yes the case split that excludes one."""
        question = Question("effect", (self.cause, self.outcome))
        scope = f"; the graph was taken as known because {self._because}" if self._because else ""
        return verdict_on(self._answers, question, self._quantity, self._spread, scope)

    def _expanded(self, limit: int) -> tuple[sympy.Expr, ...]:
        self._answers.unmetered()
        rivals = self._spread.rivals[: 1 if self.count == "infinite" else None]
        return tuple(rival.value(self._quantity, limit) for rival in rivals)

    @cached_property
    def values(self) -> tuple[sympy.Expr, ...] | None:
        """The distinct values, the model's own first, or None if there are infinitely many."""
        return None if self.count == "infinite" else self._expanded(limits.EXPANDED_TERMS)

    @cached_property
    def shown_values(self) -> tuple[sympy.Expr | str, ...]:
        """The values for display: a long one is abbreviated, and so is text."""
        try:
            shown = [v if is_short(v) else abbreviated(v) for v in self._expanded(limits.SHOWN_TERMS)]
        except LimitError:
            shown = [
                "a value too long to show",
                *["another"] * (self.count != "infinite") * (len(self._spread.rivals) - 1),
            ]
        more = {"none": ["no value"], "infinite": ["infinitely many others"], "unknown": ["perhaps others"]}
        return (*shown, *more.get(self.count, [])) if shown or self.count == "none" else ("not worked out",)

    @cached_property
    def bias(self) -> tuple[sympy.Expr, ...] | None:
        """Each of `values` less the true effect; None if they are infinite, or there is no true one."""
        if self.values is None or not {self.cause, self.outcome} <= self.model.kinds.keys():
            return None
        ends = vertex_of(self.model, self.cause), vertex_of(self.model, self.outcome)
        if (true := self._answers.true_value(total_effect(self._answers.truth, *ends))) is None:
            return None
        field = Field([true, *self.values])
        return tuple(field.expression(field.element(value) - field.element(true)) for value in self.values)

    @cached_property
    def _formula(self) -> Formula | None:
        if not self.identified or self.graph.loops or self.model.loops:
            return None
        return identifying_formula(self._answers, self._quantity, *self._ends)

    @property
    def formula(self) -> sympy.Expr | None:
        """The effect in the entries `W[row, column]` of the mixing matrix, if identified with no loop."""
        return self._formula and self._formula.expression

    @property
    def columns(self) -> dict[str, str]:
        """For each column in `formula`, how it is told from the others when they have no labels."""
        return dict(self._formula.columns) if self._formula else {}

    @cached_property
    def _from_covariances(self) -> ByCovariances:
        return covariances_of(self.graph).effect(self.cause, self.outcome)

    @property
    def _covariances(self) -> ByCovariances:
        if (found := self._from_covariances).count is None:
            note_open(f"what covariances give {self.cause} on {self.outcome} is not settled: {found.method}")
        return found

    @property
    def by_covariances(self) -> Literal["one", "finite", "infinite"] | None:
        """How many values covariances alone leave, generically for the graph; None if that is undecided."""
        return self._covariances.count

    @property
    def covariance_formula(self) -> sympy.Expr | None:
        """The effect in the covariances `Sigma[a, b]`, if `by_covariances` is "one"."""
        return self._covariances.formula

    @property
    def covariance_method(self) -> str:
        """The instruments or adjustment set behind `covariance_formula`, in words."""
        return self._covariances.method

    def _details(self, limit: int) -> dict[str, Any]:
        data: dict[str, Any] = {
            "given": "graph" if self._answers.is_own else str(self.graph),
            "count": self.count,
        }
        try:
            values = (
                self.values
                if limit == limits.EXPANDED_TERMS or self.count == "infinite"
                else self._expanded(limit)
            )
            if not self._answers.is_own:
                data["bias"] = None if self.bias is None else list(map(weight_text, self.bias))
            data["values"] = None if values is None else list(map(weight_text, values))
        except LimitError as error:
            data |= {"values": None, "values_omitted": str(error)}
        try:
            data |= {"formula": formula_data(self.formula), "columns": self.columns}
        except LimitError as error:
            data |= {"formula": None, "columns": {}, "formula_omitted": str(error)}
        return data | {
            "by_covariances": self.by_covariances,
            "covariance_formula": formula_data(self.covariance_formula),
            "covariance_method": self.covariance_method,
        }

    @property
    def covariance_text(self) -> str:
        """What covariances alone give, in a phrase."""
        return _FROM_COVARIANCES[self.by_covariances].format(method=self.covariance_method)

    def formula_lines(self) -> list[str]:
        """The formulas, and what covariances alone give, as text."""
        try:
            lines = [f"from the mixing matrix: {formula_text(self.formula)}"] if self.columns else []
            lines += [f"  the column {name_text(name)} is {words}" for name, words in self.columns.items()]
        except LimitError as error:
            lines = [f"from the mixing matrix: the formula takes {error}"]
        gaussian = ", so the noises need not be non-Gaussian" * (self.by_covariances == "one")
        lines.append(f"from covariances alone: {self.covariance_text}{gaussian}")
        if self.covariance_formula is not None and self.covariance_formula.free_symbols:
            lines.append(f"  {formula_text(self.covariance_formula)}")
        return lines

    @property
    def advice(self) -> str:
        """Where to turn if the effect is not identified on the model's own graph, and otherwise nothing."""
        return super().advice if self._answers.is_own else ""

    def _remarks(self) -> list[str]:
        if self.count == "none":
            return [str(self.verdict)]
        lines = [str(self.verdict), *self.formula_lines()]
        if not self._answers.is_own:
            with suppress(LimitError):
                self._expanded(limits.SHOWN_TERMS)
                lines[:0] = (
                    [f"bias against the true effect: {' or '.join(map(abbreviated, self.bias))}"]
                    if self.bias
                    else []
                )
        return lines

    def _key(self) -> tuple[object, ...]:
        return *super()._key(), self.graph
