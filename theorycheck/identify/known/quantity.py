"""Any function of a known graph's parameters, with all that an effect has."""

from contextlib import suppress
from functools import cached_property

import sympy

from theorycheck.core import limits
from theorycheck.core.blocks import Cell
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.core.results import Json, Recipe
from theorycheck.identify.known.covariances.answers import ByCovariances
from theorycheck.identify.known.effect import KnownEffect
from theorycheck.identify.moments.claims import at_random, in_symbols
from theorycheck.identify.moments.cumulants import entry_of
from theorycheck.identify.question import Question
from theorycheck.models.constraints import Parameter, is_effect, is_seen_covariance, placeholder
from theorycheck.models.expressions import read_about
from theorycheck.models.terms import Moment, Undefined


class Quantity(KnownEffect):
    """The values of an `expression` over all rivals, with its degree and its formula. See `KnownEffect`."""

    kind = "quantity"
    advice = ""

    @property
    def expression(self) -> str:
        """As it was asked."""
        return self.question.expression

    def __reduce__(self) -> Recipe:
        return Quantity, (self.answers, self.question)

    def _require_a_value(self) -> None:
        estimand = self.answers.estimand(self.question)
        with suppress(LimitError):
            at_random(self.answers.problem.graph, *read_about(self.graph, self.expression))
            if self.answers.is_own and estimand.at(self.answers.problem.truth) is None:
                raise Undefined(f"{self.question.subject()} divides by what is zero on the whole model")

    def true_value(self) -> sympy.Expr:
        """In the model's symbols and the variances of its noises."""
        symbolic = in_symbols(self.answers.problem.truth.graph, self.answers.steps).numbers
        if not self.answers.is_own:
            read_about(self.model, self.expression)
        if (value := self.answers.estimand(self.question).at(symbolic)) is None:
            raise TheoryCheckError(f"{self.question.subject()} has no value in the model")
        return symbolic.field.expression(value)

    def _named_formula(self, term: Parameter) -> sympy.Expr | None:
        if is_seen_covariance(term):
            return entry_of(Moment(term[::2]))
        if len(term) != 2 and not is_effect(term):
            return None
        part = Question("weight" if len(term) == 2 else "effect", (term[0], term[-1]))
        return self.answers.formula_in_covariances(part).formula

    @cached_property
    def _covariances(self) -> ByCovariances:
        terms, top, bottom, _ = self.answers.estimand(self.question)
        parts = {placeholder(place): self._named_formula(term) for place, term in enumerate(terms)}
        if None in parts.values():
            return ByCovariances(None, None, "")
        return ByCovariances("one", (top / bottom).xreplace(parts), "from the formulas for its parts")

    def entry(self, limit: int = limits.EXPANDED_TERMS) -> Json:
        """The JSON for a list that names its model once.

        Parameters
        ----------
        limit : int
            The most terms to expand; past it the values are left out, with the reason.
        """
        data = {key: x for key, x in super().entry(limit).items() if key not in ("cause", "outcome")}
        return {"expression": self.expression} | data

    def _cells(self) -> dict[str, Cell]:
        _, *rest = super()._cells().items()
        return {"Quantity": self.expression, **dict(rest)}

    def __repr__(self) -> str:
        return f"<Quantity {self.expression!r}: {self.value_text}; identified={self.identified}>"
