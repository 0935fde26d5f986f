"""A total effect or a weight when the graph is given."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property

import sympy

from theorycheck.algebra.fields import Field
from theorycheck.algebra.printing import abbreviated, is_short
from theorycheck.algebra.terms import Steps
from theorycheck.algebra.weights import weight_text
from theorycheck.core import limits
from theorycheck.core.arguments import Grouping
from theorycheck.core.assumptions import Assumption
from theorycheck.core.blocks import (
    Block,
    Cell,
    Paragraph,
    Rows,
    Status,
    Table,
    capitalised,
    headline,
    separated,
)
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.core.results import Json, Recipe
from theorycheck.core.verdict import OPEN_ANSWERS, Verdict, note_open
from theorycheck.core.witnesses import NameMap
from theorycheck.identify.effect import Effect, ShownValues, Values, as_math, formula_text
from theorycheck.identify.known.answers import SOLVABLE, Findings, KnownAnswers, assumptions_of
from theorycheck.identify.known.covariances.answers import ByCovariances, CovarianceCount
from theorycheck.identify.known.identified_sets import identifying_formula
from theorycheck.identify.known.polynomial.graph import Noises
from theorycheck.identify.known.polynomial.solved import Count, Degree, SolvedSet, lost_if_gaussian
from theorycheck.identify.known.polynomial.wording import (
    gaussian_condition,
    noise_labels,
    rival_rows,
    ruled_out,
)
from theorycheck.identify.known.rivals import NoValue
from theorycheck.identify.moments.formulas import ORDERS, MomentEquation
from theorycheck.identify.question import Assumed, Question, pair_text
from theorycheck.identify.unknown.variation import EffectValues, Value
from theorycheck.models.effects import total_effect as true_effect
from theorycheck.models.model import (
    Model,
    contents_of,
    expanded,
    gaussian_errors,
    hidden_causes,
    with_gaussian,
)
from theorycheck.models.names import fresh_name, name_text

# Printing seeks the noises that a yes needs only in so small a graph, and among so few sets of them.
_VARIABLES_WITH_NAMED_NOISES, _PRINTED_SETS = 8, 30
# And a formula in moments only in so small a graph, with this share of the budget.
_VARIABLES_WITH_FORMULAS, _PRINTED_FORMULA_SHARE = 12, 25
_PRINTED_POLYNOMIAL = 140
_OF_DISTRIBUTIONS = (
    Assumption.NON_GAUSSIAN,
    Assumption.UNLESS_MARKED,
    Assumption.LINEAR_LATENTS,
    Assumption.ANY_DEPENDENCE,
)


def with_covariances_alone(assumptions: Iterable[str]) -> Assumed:
    """What stands in for `assumptions` in an answer that needs nothing but covariances."""
    stated = list(assumptions)
    noises = Assumption.UNCORRELATED if Assumption.ANY_DEPENDENCE in stated else Assumption.ALL_UNCORRELATED
    return *(each for each in stated if each not in _OF_DISTRIBUTIONS), Assumption.LINEAR, noises


def moment_assumptions(model: Model, order: int) -> Assumed:
    """What a fact about the moments up to `order` rests on. The noises may have any cumulants."""
    assumed = assumptions_of(model, is_own=True)
    if order == 2:
        return with_covariances_alone(assumed)
    return *(
        Assumption.INDEPENDENT if each in _OF_DISTRIBUTIONS[:2] else each for each in assumed
    ), Assumption.LINEAR


def non_gaussian_condition(graph: Model) -> str:
    """What a yes rests on if covariances do not give it."""
    return f"if the {'unmarked ' if contents_of(graph).gaussian else ''}noises are non-Gaussian"


def degree_data(degree: Degree) -> int | str | None:
    """JSON has no infinity."""
    return "infinite" if degree == math.inf else None if degree is None else int(degree)


def formula_data(formula: sympy.Expr | None) -> Json | None:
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


def _steps_cell(steps: Steps, method: str) -> Cell:
    *earlier, (_, effect) = steps
    cell = [as_math(effect), method]
    for place, (name, step) in enumerate(earlier):
        cell += ["; " if place else "; here ", as_math(sympy.Symbol(name)), " = ", as_math(step)]
    return cell


def _equation_data(found: MomentEquation, graph: Model) -> Json:
    steps, coefficients = list[tuple[str, sympy.Expr]](), found.coefficients
    if found.traced:
        *steps, (_, value) = found.steps(graph)
        coefficients = [-value, sympy.S.One]
    named = [{"name": name, **(formula_data(step) or {})} for name, step in steps]
    data = {"order": found.order, "steps": named, "coefficients": list(map(formula_data, coefficients))}
    return data | {"needs_gaussian": found.as_marked}


class NoEffect(TheoryCheckError):
    """At the model's weights, setting the cause leaves a loop with no solution."""


class KnownEffect(Effect):
    """A total effect or a weight for an analyst who assumes `graph`: its values, and its formulas.

    A rival is any choice of parameters on that graph that keeps its assumptions and gives the same data.
    `found` has what was found of them, and `answers` has the engines.
    """

    def __init__(
        self,
        answers: KnownAnswers,
        question: Question,
        grouping: Grouping = "dog",
        whole: Callable[[], Verdict] | None = None,
    ) -> None:
        """`whole` gives the verdict on all the weights together, up to the scales of latents."""
        self.graph, self.answers, self.question, self._whole = answers.assumed, answers, question, whole
        self.found, (cause, outcome) = Findings(answers, question), question.variables or ("", "")
        self._require_a_value()
        super().__init__(answers.model, cause, outcome, grouping)
        if OPEN_ANSWERS.get() is None:
            return
        if self.identified is None:
            note_open(lambda: self.verdict.reason)
        elif self.count == "unknown":
            note_open(f"{question.subject()} may have further values")

    def __reduce__(self) -> Recipe:
        return KnownEffect, (self.answers, self.question, self.grouping)

    def _require_a_value(self) -> None:
        if (
            self.answers.is_own
            and self.graph.loops
            and self.question.about == "effect"
            and self._is_undefined()
        ):
            raise NoEffect(
                f"there is no effect of {pair_text(*self.question.variables)}: {NoValue.UNDEFINED.value}"
            )

    def _is_undefined(self) -> bool:
        if self.found.linear is not None:
            return self.found.linear.count == "none"
        with suppress(LimitError):
            return self.answers.estimand(self.question).at(self.answers.problem.truth) is None
        return False

    @cached_property
    def _status(self) -> Status:  # type: ignore[override]
        return (
            "fails" if self.found.linear and self.found.linear.status == "fails" else self.found.spread.status
        )

    @property
    def count(self) -> Count:
        """How many values there are. With "unknown", `values` has only those that were found."""
        return self.found.spread.count

    @property
    def degree(self) -> Degree:
        """The number of its values over all complex solutions: an int, `math.inf`, or None if undecided."""
        if (degree := self.found.spread.degree) is None:
            note_open(f"the degree of {self.question.subject()} is not settled: {self.found.spread.doubt}")
        return degree

    @cached_property
    def _covariance_degree(self) -> Degree:
        return self.answers.covariance_degree(self.question)

    @property
    def covariance_degree(self) -> Degree:
        """The degree with every noise Gaussian, so from covariances alone."""
        if self._covariance_degree is None:
            note_open(f"what covariances give {self.question.subject()} is not settled")
        return self._covariance_degree

    @cached_property
    def _covariances_suffice(self) -> bool:
        if not self.identified or self.covariance_degree in (1, None, math.inf):
            return bool(self.identified) and self.by_covariances == "one"
        return self._solved(gaussian=True).status == "holds"

    def _solved(self, *, gaussian: bool = False) -> SolvedSet:
        return self.answers.solved(self.answers.estimand(self.question), gaussian=gaussian)

    def _lost(self, most: int, steps: int) -> list[Noises] | None:
        if not (self.identified and self.answers.is_own):
            return None
        if self._covariances_suffice:
            return []
        with suppress(LimitError):
            if most and (found := self._solved()).status == "holds":
                return lost_if_gaussian(found, list(noise_labels(found.problem.graph)), steps, most)
        return None

    @cached_property
    def lost_if_gaussian(self) -> tuple[frozenset[str], ...] | None:
        """The minimal sets of noises whose being Gaussian loses a yes, by the labels of their columns.

        It is None unless the quantity is identified on the model's own graph, and if they are not all found.
        """
        lost = self._lost(limits.GAUSSIAN_SETS, self.answers.steps)
        return None if lost is None else self._labelled(lost)

    def _labelled(self, lost: list[Noises]) -> tuple[frozenset[str], ...]:
        labels = noise_labels(self.answers.problem.graph) if lost else {}
        return tuple(frozenset(label for group, label in labels.items() if group <= each) for each in lost)

    @cached_property
    def verdict(self) -> Verdict:
        """The answer. The witness of a no is a rival, and that of a yes the case split that excludes one."""
        because = self.question.because
        scope = f"; the graph was taken as known because {because}" if because else ""
        return self.answers.verdict_on(self.question, self.found.spread, scope)

    def true_value(self) -> sympy.Expr:
        """In the model's symbols."""
        if self.question.about == "weight":
            return self.model.edges.get(self.question.variables, sympy.S.Zero)  # type: ignore[arg-type]
        return true_effect(self.model, self.cause, self.outcome)

    def _expanded(self, limit: int) -> Values:
        if isinstance(self.found.spread, SolvedSet):
            others = self.found.spread.values(limit)
            return (self.true_value(), *others) if self.answers.is_own else others
        self.answers.unmetered()
        rivals = self.found.spread.rivals[: 1 if self.count == "infinite" else None]
        return tuple(rival.value(self.found.spread.quantity, limit) for rival in rivals)

    @cached_property
    def values(self) -> Values | None:
        """The distinct values, the model's own first, or None if there are infinitely many."""
        return None if self.count == "infinite" else self._expanded(limits.EXPANDED_TERMS)

    @cached_property
    def shown_values(self) -> ShownValues:
        """The values for display: a long one is abbreviated, and so is text."""
        shown: list[sympy.Expr | str] = []
        is_solved = isinstance(self.found.spread, SolvedSet)
        if (self.count == "one" or is_solved) and self.answers.is_own and self.question.about == "effect":
            # It is the model's own sum over paths, which is described and not expanded if it is long.
            with suppress(LimitError):
                if not self.model.loops:
                    shown += EffectValues(expanded(self.model), self.outcome).shown([Value(self.cause)])
        try:
            if not shown or self.count not in ("one", "infinite"):
                shown = [v if is_short(v) else abbreviated(v) for v in self._expanded(limits.SHOWN_TERMS)]
        except LimitError:
            found = (
                self.found.spread.degree
                if self.count == "finite"
                else len(self.found.spread.rivals[:1]) or is_solved
            )
            if not shown and is_solved and self.answers.is_own:
                with suppress(LimitError):
                    shown = list(filter(is_short, [self.true_value()]))
            shown = shown or ["a value too long to show"][: int(found or 0)]
            shown += (
                [f"one of {found - 1:,} others" if found > 2 else "another"] if found and found > 1 else []
            )
        if self.count == "infinite" and not shown:
            return ("any of infinitely many values",)
        more = {"none": ["no value"], "infinite": ["infinitely many others"], "unknown": ["perhaps others"]}
        if self.count == "unknown" and self.found.spread.degree:
            more["unknown"] = more["infinite"] if self.found.spread.degree == math.inf else []
        return (*shown, *more.get(self.count, [])) if shown or self.count == "none" else ("not worked out",)

    @cached_property
    def bias(self) -> Values | None:
        """Each of `values` less the true effect; None if they are infinite, or there is no true one."""
        if self.values is None:
            return None
        try:
            true = self.true_value()
        except LimitError:
            raise
        except TheoryCheckError:
            return None
        field = Field([true, *self.values])
        return tuple(field.expression(field.element(value) - field.element(true)) for value in self.values)

    @cached_property
    def _formula(self) -> tuple[sympy.Expr | None, NameMap]:
        found = self.found.linear
        if not (self.identified and self.question.variables) or self.graph.loops or self.model.loops:
            return None, {}
        # The rivals in which each <-> is one linear cause are among those that agree.
        if found is None and not (contents_of(self.graph).gaussian or contents_of(self.model).gaussian):
            has_variances = not all(
                other.is_on_weights for other in contents_of(self.graph).constraints.others
            )
            found = None if has_variances else self.answers.spread(self.answers.quantity(self.question))
        if found is None or found.count != "one":
            return None, {}
        return identifying_formula(self.answers, found.quantity)

    @property
    def formula(self) -> sympy.Expr | None:
        """The effect in the entries `W[row, column]` of the mixing matrix, if identified with no loop."""
        return self._formula[0]

    @property
    def columns(self) -> NameMap:
        """For each column in `formula`, how it is told from the others when they have no labels."""
        return dict(self._formula[1])

    @cached_property
    def _covariances(self) -> ByCovariances:
        return self.answers.formula_in_covariances(self.question)

    @property
    def by_covariances(self) -> CovarianceCount:
        """How many values covariances alone leave; None if that is undecided."""
        degree = self.covariance_degree
        if not self.answers.is_own and (not degree or self._covariances.count == "one"):
            return self._covariances.count
        return (
            None
            if degree is None
            else "one"
            if degree == 1
            else "infinite"
            if degree == math.inf
            else "finite"
        )

    @property
    def covariance_formula(self) -> sympy.Expr | None:
        """The quantity in the covariances `Sigma[a, b]`, if they identify it and a formula was found."""
        return self._covariances.formula if self.by_covariances == "one" else None

    def _sought(self, steps: int) -> MomentEquation | None:
        if (named := self.covariance_formula) is not None:
            return MomentEquation(2, [-named, sympy.S.One])
        degree = self.found.spread.degree
        if not (self.answers.is_own and isinstance(degree, int) and steps):
            return None
        orders = [order for order in ORDERS if order > 2 or degree == self._covariance_degree]
        with suppress(LimitError):
            estimand = self.answers.estimand(self.question)
            for finder in self.answers.formulas:
                if found := finder.find(estimand, degree, orders, steps):
                    return found
        return None

    @cached_property
    def _equation(self) -> MomentEquation | None:
        return self._sought(self.answers.steps)

    @cached_property
    def _quick_equation(self) -> MomentEquation | None:
        is_small = len(self.graph.kinds) <= _VARIABLES_WITH_FORMULAS and self.found.spread.degree in (1, 2)
        return self._sought(self.answers.steps // _PRINTED_FORMULA_SHARE if is_small else 0)

    @property
    def order(self) -> int | None:
        """The lowest order of moments at which `equation` was found, or None if it was not."""
        return self._equation.order if self._equation else None

    @property
    def moment_formula(self) -> sympy.Expr | None:
        """The quantity in `Sigma[a, b]` and the cumulants `K[a, b, c, ...]`, if its degree is 1.

        It is None if no formula was found within the budget.
        """
        return self._equation.formula if self._equation else None

    @property
    def equation(self) -> sympy.Expr | None:
        """A polynomial in `Symbol("q")` and the moments, whose roots are the values, if one was found."""
        return self._equation.polynomial if self._equation else None

    @property
    def needs_gaussian(self) -> bool:
        """Whether `equation` and `moment_formula` hold only if the marked noises are Gaussian."""
        return bool(self._equation and self._equation.as_marked)

    def _moment_rows(self, in_full: bool) -> Rows:
        """The formula or polynomial, unless the covariances have a named one."""
        if (
            self.covariance_formula is not None
            or not isinstance(self.found.spread.degree, int)
            or not in_full
        ):
            return []
        if (found := self._quick_equation) is None:
            more = "no formula was found within a short search; .equation searches for longer"
            return [("from moments", more)] if self.identified and self.answers.is_own else []
        label = "from covariances" if found.order == 2 else f"from cumulants up to order {found.order}"
        marked = ", if the marked noises are Gaussian" if found.as_marked else ""
        if found.formula is None:
            is_brief = len(formula_text(found.polynomial)) <= _PRINTED_POLYNOMIAL
            words = f"a polynomial of degree {len(found.coefficients) - 1}, which .equation and the JSON have"
            return [(label, ["it is a root q of ", as_math(found.polynomial) if is_brief else words, marked])]
        return [(label, _steps_cell(found.steps(self.graph), marked))]

    @property
    def covariance_method(self) -> str:
        """The instruments or adjustment set behind `covariance_formula`, in words, or why there is none."""
        count, degree = self.by_covariances, self._covariance_degree
        if count == "one":
            return self._covariances.method if self._covariances.steps else "by solving the equations"
        if count is None:
            return "solving the equations is past the budget"
        number = "infinitely many" if count == "infinite" else f"{degree:,}" if degree else "finitely many"
        return f"{number} values give the same covariances"

    def _covariance_proof(self) -> Json:
        """The certificate of a finite degree that no formula shows."""
        has_formula = self.covariance_formula is not None and self.answers.is_own
        if has_formula or self._covariance_degree in (None, math.inf):
            return {}
        found = self._solved(gaussian=True)
        return {"covariance_proof": found.proof_data(found.tally)} if found.tally.proof else {}

    def _details(self, limit: int) -> Json:
        data: Json = {
            "given": "graph" if self.answers.is_own else str(self.graph),
            **({} if self.question.about == "effect" else {"about": self.question.about}),
            "count": self.count,
            "degree": degree_data(self.degree),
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
            data |= {"formula": formula_data(self.formula), "columns": self.columns}
        except LimitError as error:
            data |= {"formula": None, "columns": {}, "formula_omitted": str(error)}
        return data | {
            "by_covariances": self.by_covariances,
            "covariance_formula": formula_data(self.covariance_formula),
            "covariance_method": self.covariance_method,
            "covariance_degree": degree_data(self.covariance_degree),
            **self._covariance_proof(),
        }

    def to_dict(self) -> Json:
        """The answer as JSON-ready data. A small graph's has the noises that a yes needs, with witnesses."""
        lost, witnesses = self._quickly_lost, []
        for marked in lost or ():
            noises = self.model.gaussian | {part[0] for part in marked if len(part) == 1}
            errors = gaussian_errors(self.model) | {part[0] for part in marked if len(part) > 1}
            model = with_gaussian(self.model, noises, errors)
            witnesses.append(
                type(self)(
                    KnownAnswers(model, model, self.answers.steps // 10), self.question
                ).verdict.witness
            )
        sets = None if lost is None else list(map(sorted, self._labelled(lost)))
        found = self._quick_equation
        more = {"lost_if_gaussian": sets, "equation": found and _equation_data(found, self.graph)}
        return super().to_dict() | more | ({"gaussian_rivals": witnesses} if lost else {})

    @cached_property
    def _quickly_lost(self) -> list[Noises] | None:
        is_small = len(self.graph.kinds) <= _VARIABLES_WITH_NAMED_NOISES
        return self._lost(_PRINTED_SETS if is_small else 0, self.answers.steps // _PRINTED_SETS)

    @cached_property
    def _named_noises(self) -> str:
        return (
            gaussian_condition(self._quickly_lost, self.answers.problem.graph) if self._quickly_lost else ""
        )

    @property
    def condition(self) -> str:
        """The weakest assumption that gives a yes, in a few words."""
        if self._covariances_suffice:
            return "from covariances alone"
        return non_gaussian_condition(self.graph) if self.identified else ""

    def _setting(self, in_full: bool) -> str:
        return (
            f"{self.question.setting}, {self._named_noises}"
            if self._named_noises
            else super()._setting(in_full)
        )

    @property
    def assumed(self) -> Assumed:
        """What the printed answer rests on: less than its verdict does, if its first line says so."""
        assumptions = self.question.assumptions
        if self._covariances_suffice:
            return with_covariances_alone(assumptions)
        is_named = "_named_noises" in vars(self) and self._named_noises
        return tuple(
            Assumption.INDEPENDENT if is_named and a in _OF_DISTRIBUTIONS[:2] else a for a in assumptions
        )

    @cached_property
    def _scaled_by(self) -> list[str]:
        if self._whole is None:
            return []
        unscaled = self.answers.unscaled_ends(self.question, self.found.spread)
        return unscaled if unscaled and self._whole().status == "holds" else []

    def _headline(self, in_full: bool) -> Block:
        subject, setting = capitalised(self.question.subject()), self.question.setting
        if self.count == "none":
            return headline("fails", f"{subject} has no value", f" {setting}, which cannot give the data.")
        if self._scaled_by:
            scales = " and of ".join(map(name_text, self._scaled_by))
            rest = f" {setting}, {non_gaussian_condition(self.graph)}."
            return headline("fails", f"{subject} is identified only up to the scale of {scales}", rest)
        return super()._headline(in_full)

    def _covariance_cell(self) -> Cell:
        """What covariances alone give: the formula in its named steps, or why there is none."""
        if self.by_covariances != "one" or not (found := self._covariances).steps:
            start = {"one": "one value, ", "infinite": "not identified: ", None: "undecided: "}
            return start.get(self.by_covariances, "") + self.covariance_method
        return _steps_cell(found.steps, f", {found.method}")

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
        # The column of a <-> is there only if that is one linear cause.
        if not columns or not self.columns.keys().isdisjoint(hidden_causes(self.model)):
            return ""
        return [as_math(self.formula), f" in the mixing matrix W, whose {', and whose '.join(columns)}"]

    def _ruled_out(self) -> str:
        found = (
            self._solved(gaussian=True)
            if self._covariances_suffice and self.covariance_degree != 1
            else self.found.spread
        )
        return ruled_out(found) if isinstance(found, SolvedSet) and found.status == "holds" else ""

    def _rival_rows(self) -> Rows:
        return (
            rival_rows(self.found.spread)
            if isinstance(self.found.spread, SolvedSet)
            else super()._rival_rows()
        )

    def _rows(self, in_full: bool) -> Rows:
        if self.count == "none":
            return []
        rows = {
            "why": self.verdict.reason if self.identified is None else "",
            "the other solutions": self._ruled_out(),
            "bias against the true effect": self._bias_cell(),
            "from covariances": self._covariance_cell(),
            **dict(self._moment_rows(in_full)),
            "with non-Gaussian noises": self._mixing_cell()
            if in_full or not self._covariances_suffice
            else "",
            "scope": SOLVABLE.removeprefix(", ")
            if self.found.spread.has_undefined and self.count != "infinite"
            else "",
        }
        return [(label, cell) for label, cell in rows.items() if cell]

    def _other_answer(self) -> list[Block]:
        return self.question.why_known()

    def _cells(self) -> dict[str, Cell]:
        formulas = {"Bias": self._bias_cell(), "From covariances": self._covariance_cell()}
        return super()._cells() | ({} if self.count == "none" else formulas)

    def _key(self) -> tuple[object, ...]:
        return *super()._key(), self.graph, self.question.about, self.question.expression
