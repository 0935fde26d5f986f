"""A total effect when the graph is given."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property

import sympy

from theorycheck.algebra.fields import Field
from theorycheck.algebra.printing import abbreviated, is_short
from theorycheck.algebra.weights import weight_text
from theorycheck.core import limits
from theorycheck.core.arguments import Grouping
from theorycheck.core.assumptions import Assumption
from theorycheck.core.blocks import Block, Cell, Paragraph, Rows, Table, count, headline, separated
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.core.results import Json, Recipe
from theorycheck.core.verdict import Verdict, note_open
from theorycheck.core.witnesses import NameMap
from theorycheck.identify.effect import Effect, ShownValues, Values, as_math
from theorycheck.identify.known.covariances.answers import ByCovariances, CovarianceCount, covariances_of
from theorycheck.identify.known.identified_sets import (
    Count,
    GraphAnswers,
    IdentifiedSet,
    identifying_formula,
)
from theorycheck.identify.known.rivals import NoValue, total_effect
from theorycheck.identify.question import Assumed, Question, pair_text
from theorycheck.identify.unknown.variation import EffectValues, Value
from theorycheck.models.effects import total_effect as true_effect
from theorycheck.models.model import Model, expanded, vertex_of
from theorycheck.models.names import fresh_name, name_text, names_text

_WITHOUT_A_FORMULA = {
    "finite": "finitely many values, but no formula was found",
    "infinite": "not identified: infinitely many values",
}
_RIVALS = "the weights on this graph that give the same data"
_SOLVABLE = ", among rivals in which setting the cause leaves a system with a solution"


def how_many(spread: IdentifiedSet) -> str:
    """The number of values, in words."""
    if spread.count in ("one", "infinite"):
        return "one value" if spread.count == "one" else "infinitely many values"
    values = count(len(spread.rivals), "value")
    return f"at least {values}" if spread.count == "unknown" else values


def verdict_on(answers: GraphAnswers, question: Question, spread: IdentifiedSet, scope: str = "") -> Verdict:
    if spread.has_undefined:
        scope += _SOLVABLE
    subject = question.subject()
    if spread.status == "undecided":
        return answers.undecided(f"{subject} is not settled: {spread.doubt}", scope)
    if spread.status == "holds":
        reason = f"{subject} is identified: all {_RIVALS} agree on it"
        return answers.verdict("holds", reason, lambda c: c.identified(question, [spread]), scope)
    reason = f"{subject} is not identified: {_RIVALS} give it {how_many(spread)}"
    if spread.count == "none":
        reason = f"{subject} has no value: no weights on the given graph give the model's data"
    elif unscaled := _unscaled_ends(answers, spread):
        reason += f", and no weight fixes the scale of {names_text(unscaled)}"
    return answers.verdict("fails", reason, lambda c: c.not_identified(question, spread), scope)


def _unscaled_ends(answers: GraphAnswers, spread: IdentifiedSet) -> list[str]:
    """For a quantity with infinitely many values, those of its ends that are latents with no fixed scale."""
    graph = answers.graph
    latents = (graph.names[node] for node in spread.quantity.ends if node not in graph.indicator_of)
    return [name for name in latents if spread.count == "infinite" and name in answers.unscaled]


def with_covariances_alone(assumptions: Iterable[str]) -> Assumed:
    """What stands in for `assumptions` in an answer that needs nothing but covariances."""
    kept = (each for each in assumptions if each not in (Assumption.NON_GAUSSIAN, Assumption.LINEAR_CAUSES))
    return *kept, Assumption.LINEAR, Assumption.UNCORRELATED


def non_gaussian_condition(graph: Model) -> str:
    """What a yes rests on if covariances do not give it."""
    arcs = " and each <-> is one linear cause" if graph.bidirected else ""
    return f"if the noises are non-Gaussian{arcs}"


def _formula_data(formula: sympy.Expr | None) -> Json | None:
    """For programs: an `expression` in the syntax of weights, and the labels behind its `entries`."""
    if formula is None:
        return None
    labels = {entry: [index.name for index in entry.indices] for entry in formula.atoms(sympy.Indexed)}
    taken = {symbol.name for symbol in formula.atoms(sympy.Symbol)}
    symbols = {
        entry: sympy.Symbol(fresh_name(f"{entry.base}{number}", taken))
        for number, entry in enumerate(sorted(labels, key=labels.__getitem__), start=1)
    }
    return {
        "expression": str(sympy.sstr(formula.xreplace(symbols), order="lex")),
        "entries": {symbol.name: labels[entry] for entry, symbol in symbols.items()},
    }


class NoEffect(TheoryCheckError):
    """At the model's weights, setting the cause leaves a loop with no solution."""


class KnownEffect(Effect):
    """A total effect for an analyst who assumes `graph`: its values over all rivals, and its formulas.

    A rival is any choice of weights on that graph that keeps its constraints and gives the same data.
    `spread` has those that were found, and `answers` is the engine that found them.
    """

    def __init__(
        self,
        answers: GraphAnswers,
        cause: str,
        outcome: str,
        grouping: Grouping = "dog",
        because: str = "",
        whole: Callable[[], Verdict] | None = None,
    ) -> None:
        """`whole` gives the verdict on all the weights together, up to the scales of latents."""
        self.graph, self.answers, self._whole = answers.assumed, answers, whole
        self.question = Question(
            "effect", (cause, outcome), self.graph, answers.assumptions, answers.is_own, because
        )
        ends = (vertex_of(answers.graph.model, name) for name in (cause, outcome))
        self.spread = answers.spread(total_effect(answers.graph, *ends))
        if self.count == "none" and answers.is_own:
            raise NoEffect(f"there is no effect of {pair_text(cause, outcome)}: {NoValue.UNDEFINED.value}")
        super().__init__(answers.model, cause, outcome, grouping, self.spread.status)
        if self.identified is None:
            note_open(lambda: self.verdict.reason)
        elif self.count == "unknown":
            note_open(f"{pair_text(cause, outcome)} may have further values")

    def __reduce__(self) -> Recipe:
        return KnownEffect, (self.answers, self.cause, self.outcome, self.grouping, self.question.because)

    @property
    def count(self) -> Count:
        """How many values there are. With "unknown", `values` has only those that were found."""
        return self.spread.count

    @cached_property
    def verdict(self) -> Verdict:
        """The answer. The witness of a no is a rival, and that of a yes the case split that excludes one."""
        because = self.question.because
        scope = f"; the graph was taken as known because {because}" if because else ""
        return verdict_on(self.answers, self.question, self.spread, scope)

    def _expanded(self, limit: int) -> Values:
        self.answers.unmetered()
        rivals = self.spread.rivals[: 1 if self.count == "infinite" else None]
        return tuple(rival.value(self.spread.quantity, limit) for rival in rivals)

    @cached_property
    def values(self) -> Values | None:
        """The distinct values, the model's own first, or None if there are infinitely many."""
        return None if self.count == "infinite" else self._expanded(limits.EXPANDED_TERMS)

    @cached_property
    def shown_values(self) -> ShownValues:
        """The values for display: a long one is abbreviated, and so is text."""
        if self.count == "one" and self.answers.is_own and not self.model.loops:
            # It is the model's own sum over paths, which is described and not expanded if it is long.
            with suppress(LimitError):
                return EffectValues(expanded(self.model), self.outcome).shown([Value(self.cause)])
        try:
            shown = [v if is_short(v) else abbreviated(v) for v in self._expanded(limits.SHOWN_TERMS)]
        except LimitError:
            found = 1 if self.count == "infinite" else len(self.spread.rivals)
            shown = ["another" if place else "a value too long to show" for place in range(found)]
        more = {"none": ["no value"], "infinite": ["infinitely many others"], "unknown": ["perhaps others"]}
        return (*shown, *more.get(self.count, [])) if shown or self.count == "none" else ("not worked out",)

    @cached_property
    def bias(self) -> Values | None:
        """Each of `values` less the true effect; None if they are infinite, or there is no true one."""
        if self.values is None:
            return None
        try:
            true = true_effect(self.model, self.cause, self.outcome)
        except LimitError:
            raise
        except TheoryCheckError:
            return None
        field = Field([true, *self.values])
        return tuple(field.expression(field.element(value) - field.element(true)) for value in self.values)

    @cached_property
    def _formula(self) -> tuple[sympy.Expr | None, NameMap]:
        if not self.identified or self.graph.loops or self.model.loops:
            return None, {}
        return identifying_formula(self.answers, self.spread.quantity)

    @property
    def formula(self) -> sympy.Expr | None:
        """The effect in the entries `W[row, column]` of the mixing matrix, if identified with no loop."""
        return self._formula[0]

    @property
    def columns(self) -> NameMap:
        """For each column in `formula`, how it is told from the others when they have no labels."""
        return dict(self._formula[1])

    @cached_property
    def _from_covariances(self) -> ByCovariances:
        return covariances_of(self.graph).effect(self.cause, self.outcome)

    @property
    def _covariances(self) -> ByCovariances:
        if (found := self._from_covariances).count is None:
            note_open(
                f"what covariances give {pair_text(self.cause, self.outcome)} is not settled: {found.method}"
            )
        return found

    @property
    def by_covariances(self) -> CovarianceCount:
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

    def _details(self, limit: int) -> Json:
        data: Json = {
            "given": "graph" if self.answers.is_own else str(self.graph),
            "count": self.count,
        }
        try:
            values = (
                self.values
                if limit == limits.EXPANDED_TERMS or self.count == "infinite"
                else self._expanded(limit)
            )
            if not self.answers.is_own:
                data["bias"] = None if self.bias is None else list(map(weight_text, self.bias))
            data["values"] = None if values is None else list(map(weight_text, values))
        except LimitError as error:
            data |= {"values": None, "values_omitted": str(error)}
        try:
            data |= {"formula": _formula_data(self.formula), "columns": self.columns}
        except LimitError as error:
            data |= {"formula": None, "columns": {}, "formula_omitted": str(error)}
        return data | {
            "by_covariances": self.by_covariances,
            "covariance_formula": _formula_data(self.covariance_formula),
            "covariance_method": self.covariance_method,
        }

    @property
    def _covariances_suffice(self) -> bool:
        return self.identified is True and self.by_covariances == "one"

    @property
    def condition(self) -> str:
        """The weakest assumption that gives a yes, in a few words."""
        if self._covariances_suffice:
            return "from covariances alone"
        return non_gaussian_condition(self.graph) if self.identified else ""

    @property
    def assumed(self) -> Assumed:
        """What the printed answer rests on: less than its verdict does, if covariances suffice."""
        assumptions = self.question.assumptions
        return with_covariances_alone(assumptions) if self._covariances_suffice else assumptions

    @cached_property
    def _scaled_by(self) -> list[str]:
        if self._whole is None:
            return []
        unscaled = _unscaled_ends(self.answers, self.spread)
        return unscaled if unscaled and self._whole().status == "holds" else []

    def _headline(self, in_full: bool) -> Block:
        subject, setting = f"The effect of {pair_text(self.cause, self.outcome)}", self.question.setting
        if self.count == "none":
            return headline("fails", f"{subject} has no value", f" {setting}, which cannot give the data.")
        if self._scaled_by:
            scales = " and of ".join(map(name_text, self._scaled_by))
            rest = f" {setting}, {non_gaussian_condition(self.graph)}."
            return headline("fails", f"{subject} is identified only up to the scale of {scales}", rest)
        return super()._headline(in_full)

    def _covariance_cell(self) -> Cell:
        """What covariances alone give: the formula in its named steps, or why there is none."""
        found = self._covariances
        if not found.steps:
            return _WITHOUT_A_FORMULA.get(found.count or "", f"undecided: {found.method}")
        *earlier, (_, effect) = found.steps
        cell = [as_math(effect), f", {found.method}"]
        for place, (name, step) in enumerate(earlier):
            cell += ["; " if place else "; here ", as_math(sympy.Symbol(name)), " = ", as_math(step)]
        return cell

    def covariance_blocks(self) -> list[Block]:
        """What this answer adds to a yes with the graph unknown: a formula, if covariances suffice."""
        if not self._covariances_suffice:
            return []
        return [
            Paragraph("With the graph known, covariances alone identify it:"),
            Table([[self._covariance_cell()]]),
        ]

    def _bias_cell(self) -> Cell:
        if not self.answers.is_own:
            with suppress(LimitError):
                self._expanded(limits.SHOWN_TERMS)
                return separated(map(as_math, self.bias or ()), " or ")
        return ""

    def _mixing_cell(self) -> Cell:
        try:
            columns = [f"column {name_text(name)} is {words}" for name, words in self.columns.items()]
        except LimitError as error:
            return f"the formula takes {error}"
        if not columns:
            return ""
        return [as_math(self.formula), f" in the mixing matrix W, whose {', and whose '.join(columns)}"]

    def _rows(self, in_full: bool) -> Rows:
        if self.count == "none":
            return []
        rows = {
            "why": self.verdict.reason if self.identified is None else "",
            "bias against the true effect": self._bias_cell(),
            "from covariances": self._covariance_cell(),
            "with non-Gaussian noises": self._mixing_cell()
            if in_full or not self._covariances_suffice
            else "",
            "scope": self.verdict.scope if self.verdict.scope.endswith(_SOLVABLE) else "",
        }
        return [(label, cell) for label, cell in rows.items() if cell]

    def _other_answer(self) -> list[Block]:
        return self.question.why_known()

    def _cells(self) -> dict[str, Cell]:
        formulas = {"Bias": self._bias_cell(), "From covariances": self._covariance_cell()}
        return super()._cells() | ({} if self.count == "none" else formulas)

    def _key(self) -> tuple[object, ...]:
        return *super()._key(), self.graph
