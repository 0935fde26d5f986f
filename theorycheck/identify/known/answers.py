"""Which engine answers a question on a known graph, and the verdict that its answer comes to.

With no `<->`, no Gaussian mark and no noise ruled out, the rivals solve linear systems, and that engine is
much the quicker. It leaves out the constraints that it cannot make linear. So its yes always stands, and
its no where those constraints are met too. Everything else goes to the polynomial solver.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, cast

from theorycheck.algebra.weights import weight_text
from theorycheck.core.assumptions import Assumption
from theorycheck.core.blocks import Status, count
from theorycheck.core.errors import LimitError
from theorycheck.core.results import Json, Recipe
from theorycheck.core.verdict import DeferredVerdict, Verdict
from theorycheck.core.witnesses import SOLVER_FORMAT, NameMap, Witness, make_witness
from theorycheck.identify.known.covariances.answers import ByCovariances, covariances_of
from theorycheck.identify.known.identified_sets import Certifier, GraphAnswers, IdentifiedSet
from theorycheck.identify.known.polynomial.admissible import Solution
from theorycheck.identify.known.polynomial.graph import EXISTENCE, Estimand, MixedGraph
from theorycheck.identify.known.polynomial.problem import SOLVER_CHANCE, Problem, Setting
from theorycheck.identify.known.polynomial.solved import Degree, SolvedSet, values_text
from theorycheck.identify.known.polynomial.wording import ruled_out
from theorycheck.identify.known.rivals import Quantity, Weight, total_effect
from theorycheck.identify.moments.formulas import FormulaFinder
from theorycheck.identify.question import Assumed, Question
from theorycheck.models.expressions import function_of
from theorycheck.models.model import Model, constraints_of, contents_of, vertex_of
from theorycheck.models.names import names_text

ValueSet = IdentifiedSet | SolvedSet
SOLVABLE = ", among rivals in which setting the cause leaves a system with a solution"
_RIVALS = "the weights on this graph that give the same data"
# In a larger graph, a formula in covariances is found sooner than the equations are written out.
_NODES_SOLVED_FIRST = 80


def _needs_the_solver(model: Model) -> bool:
    contents = contents_of(model)
    if contents.arcs or contents.gaussian:
        return True
    with suppress(LimitError):
        return bool(contents.constraints.others and MixedGraph(model).noiseless)
    return True


def how_many(found: ValueSet) -> str:
    """The number of values, in words."""
    if found.degree is None:
        return f"at least {count(len(found.rivals), 'value')}"
    return "one value" if found.count == "one" else values_text(found.degree)


def assumptions_of(graph: Model, is_own: bool) -> Assumed:
    contents = contents_of(graph)
    stated = {
        Assumption.OWN_GRAPH if is_own else Assumption.GIVEN_GRAPH: True,
        Assumption.CONSTRAINTS: contents.constraints,
        Assumption.LINEAR_LATENTS: "latent" in graph.kinds.values(),
        Assumption.UNLESS_MARKED if contents.gaussian else Assumption.NON_GAUSSIAN: True,
        Assumption.ANY_DEPENDENCE: contents.arcs,
    }
    return tuple(assumption for assumption, applies in stated.items() if applies)


class KnownAnswers(GraphAnswers):
    """Answers questions about `model` for an analyst who assumes `graph`, under all that the graph states."""

    def __init__(self, model: Model, graph: Model, steps: int) -> None:
        super().__init__(model, graph, steps)
        self.assumptions = assumptions_of(graph, self.is_own)
        self.has_linear = not (_needs_the_solver(model) or _needs_the_solver(graph))
        self._solved: dict[tuple[Estimand, bool], SolvedSet] = {}
        self._functions: dict[str, Estimand] = {}

    def __reduce__(self) -> Recipe:
        return KnownAnswers, (self.model, self.assumed, self.steps)

    @cached_property
    def problem(self) -> Problem:
        return Problem(self.model, self.assumed, self.steps)

    @cached_property
    def _settings(self) -> dict[bool, Setting]:
        """As stated, and with every noise Gaussian."""
        true, graph = self.problem.truth.graph, self.problem.graph
        every = Setting(self.problem, frozenset(true.variances), frozenset(graph.variances))
        is_same = (true.gaussian, graph.gaussian) == (every.true, every.allowed)
        return {
            False: every if is_same else Setting(self.problem, true.gaussian, graph.gaussian),
            True: every,
        }

    def solved(self, estimand: Estimand, steps: int | None = None, *, gaussian: bool = False) -> SolvedSet:
        """With `gaussian`, from covariances alone. It raises `LimitError` if the truth cannot be written."""
        settings = self._settings
        key = estimand, gaussian or settings[False] is settings[True]
        found, steps = self._solved.get(key), steps or self.steps
        if found is None or (found.steps < steps and found.status == "undecided"):
            weaker = None if key[1] else self.solved(estimand, steps, gaussian=True)
            found = self._solved[key] = SolvedSet(settings[key[1]], estimand, steps, weaker)
        return found

    @property
    def is_singular(self) -> bool:
        """Whether the covariances may leave more open at the model's weights than at generic ones."""
        return not self.problem.graph.is_generic and self._settings[True].tangent is None

    def no_explanation(
        self, reason: str = "no weights on the given graph give the model's data"
    ) -> Verdict | None:
        """The verdict that the graph cannot give the model's data, if that is shown."""
        with suppress(LimitError):
            if self.has_linear and self.search().base is None:
                return self.verdict("fails", reason, Certifier.no_explanation)
            needs_solver = not self.has_linear or constraints_of(self.assumed)
            if needs_solver and (found := self.solved(EXISTENCE)).count == "none":
                return self.no(Question("model"), found, reason, {})
        return None

    @property
    def all_spent(self) -> int:
        return self.spent + (self.problem.spent if "problem" in vars(self) else 0)

    def quantity(self, question: Question, unscaled: Iterable[str] = ()) -> Quantity:
        if question.about == "weight":
            return Weight(self.graph, self.graph.link_of[question.variables], tuple(unscaled))
        return total_effect(self.graph, *(vertex_of(self.graph.model, name) for name in question.variables))

    def estimand(self, question: Question) -> Estimand:
        if question.about == "quantity":
            if question.expression not in self._functions:
                self._functions[question.expression] = Estimand(
                    *function_of(self.assumed, question.expression)
                )
            return self._functions[question.expression]
        return (
            Estimand.effect(*question.variables)
            if question.about == "effect"
            else Estimand((question.variables,))
        )

    @cached_property
    def formulas(self) -> list[FormulaFinder]:
        """A formula that rests on a marked noise being Gaussian comes last."""
        marked = [FormulaFinder(self.assumed, as_marked=True)] if contents_of(self.assumed).gaussian else []
        return [FormulaFinder(self.assumed), *marked]

    def by_the_solver(self, estimand: Estimand, steps: int | None = None) -> ValueSet:
        try:
            if not self.is_own and (nothing := self.solved(EXISTENCE, steps)).count == "none":
                return nothing
            return self.solved(estimand, steps)
        except LimitError as error:
            return IdentifiedSet(None, "unknown", doubt=f"the solver cannot take {error}")

    def values_of(
        self, question: Question, linear: IdentifiedSet | None, steps: int | None = None
    ) -> ValueSet:
        """The linear engine's answer if that is whole, and otherwise the solver's unless it says less."""
        if linear is not None and (linear.count != "unknown" or not constraints_of(self.assumed)):
            return linear
        found = self.by_the_solver(self.estimand(question), steps)
        return linear if linear and linear.status == "fails" and found.status != "fails" else found

    def formula_in_covariances(self, question: Question) -> ByCovariances:
        answers = covariances_of(self.assumed)
        return (answers.weight if question.about == "weight" else answers.effect)(*question.variables)

    def covariance_degree(self, question: Question, steps: int | None = None) -> Degree:
        """The solver's, unless a formula or the Jacobian of a generic graph gives it sooner."""
        with suppress(LimitError):
            is_small = self.is_own and self.problem.graph.size <= _NODES_SOLVED_FIRST
            if (
                is_small
                and question.about == "weight"
                and self.problem.equations.is_settled(question.variables)
            ):
                return 1
            found = self.solved(self.estimand(question), steps, gaussian=True)
            if not self.is_own or (is_small and found.is_quick):
                return found.degree
        count = self.formula_in_covariances(question).count if self.is_own and question.variables else None
        if count == "one":
            return 1
        with suppress(LimitError):
            is_open = count == "infinite" and self.problem.graph.is_generic
            return math.inf if is_open else self.solved(self.estimand(question), steps, gaussian=True).degree
        return None

    @property
    def solver_scope(self) -> str:
        weights = "generic in the symbols" if self.model.symbols else "at these weights"
        graph = "with the graph known" if self.is_own else "with the given graph assumed"
        return f"{graph}, {weights}, for generic variances, {SOLVER_CHANCE}"

    def solver_verdict(
        self, status: Status, reason: str, kind: str, details: Callable[[], Json], scope: str = ""
    ) -> Verdict:
        def witness() -> Witness:
            graph = {} if self.is_own else {"graph": str(self.assumed)}
            found: Any = make_witness(kind, self.model, **details(), **graph)
            return cast(Witness, found | {"format": SOLVER_FORMAT})

        return DeferredVerdict(status, reason, self.solver_scope + scope, self.assumptions, witness)

    def yes(
        self,
        question: Question,
        parts: Mapping[Any, ValueSet],
        reason: str,
        markers: NameMap,
        scope: str = "",
    ) -> Verdict:
        """That each of some quantities, by its ends, has one value. One engine has answered for all."""
        solved = {ends: found for ends, found in parts.items() if isinstance(found, SolvedSet)}
        if not solved and (parts or (self.has_linear and not markers)):
            linear = cast(list[IdentifiedSet], list(parts.values()))
            return self.verdict("holds", reason, lambda c: c.identified(question, linear), scope)

        def details() -> Json:
            proofs = [
                {"variables": list(ends), **found.proof_data(found.admissible)}
                | (_degree(found, "degree") if found.degree != 1 else {})
                for ends, found in solved.items()
            ]
            fitted = () if self.is_own else self.solved(EXISTENCE).fitted
            if not (fitted or self.is_own):
                raise LimitError("too many steps or trials of small values to write out a rival")
            return _about(question, markers) | {"proofs": proofs} | _shown(fitted, "fitted")

        return self.solver_verdict("holds", reason, "cases", details, scope)

    def no(
        self, question: Question, found: ValueSet, reason: str, markers: NameMap, scope: str = ""
    ) -> Verdict:
        """That a quantity has no value or several. For the whole model, it is the first weight of `found`."""
        if isinstance(found, IdentifiedSet):
            return self.verdict("fails", reason, lambda c: c.not_identified(question, found), scope)
        if found.count == "none":
            return self.solver_verdict(
                "fails",
                reason,
                "no_explanation",
                lambda: {"proof": found.proof_data(found.admissible)},
                scope,
            )

        def details() -> Json:
            first, second = found.rivals_in_full()
            weight = {"weight": list(found.estimand.terms[0])} if question.about == "model" else {}
            fitted = _shown(() if self.is_own else (first,), "fitted")
            return _about(question, markers) | weight | fitted | _shown((second,)) | _degree(found, "proof")

        return self.solver_verdict("fails", reason, "rival", details, scope)

    def verdict_on(self, question: Question, found: ValueSet, scope: str = "") -> Verdict:
        subject, is_solved = question.subject(), isinstance(found, SolvedSet)
        if found.has_undefined:
            scope += SOLVABLE
        if found.status == "undecided":
            where = self.solver_scope if is_solved else self.scope
            return Verdict(
                "undecided", f"{subject} is not settled: {found.doubt}", where + scope, self.assumptions
            )
        if found.status == "holds":
            reason = f"{subject} is identified: all {_RIVALS} agree on it"
            if isinstance(found, SolvedSet) and found.admissible.bounds:
                reason = f"{subject} is identified: its other solutions {ruled_out(found)}"
            return self.yes(question, {question.variables: found}, reason, {}, scope)
        reason = f"{subject} is not identified: {_RIVALS} give it {how_many(found)}"
        if found.count == "none":
            reason = f"{subject} has no value: no weights on the given graph give the model's data"
        elif unscaled := self.unscaled_ends(question, found):
            reason += f", and no weight fixes the scale of {names_text(unscaled)}"
        return self.no(question, found, reason, {}, scope)

    def unscaled_ends(self, question: Question, found: ValueSet) -> list[str]:
        """For a quantity with infinitely many values, its ends that are latents with no fixed scale."""
        latents = [name for name in question.variables if self.assumed.kinds[name] == "latent"]
        if found.count != "infinite" or not latents:
            return []
        if isinstance(found, IdentifiedSet):
            return [name for name in latents if name in self.unscaled]
        named = {
            name
            for other in constraints_of(self.assumed).others
            for part in other.parameters
            for name in part
        }
        return [name for name in latents if name in self.problem.graph.rescaled - named]


class Findings:
    """The engines' answers to one question, each worked out when it is first read."""

    def __init__(self, answers: KnownAnswers, question: Question) -> None:
        self._answers, self._question = answers, question

    @cached_property
    def linear(self) -> IdentifiedSet | None:
        answers = self._answers
        applies = answers.has_linear and self._question.about != "quantity"
        return answers.spread(answers.quantity(self._question)) if applies else None

    @cached_property
    def spread(self) -> ValueSet:
        return self._answers.values_of(self._question, self.linear)


def _about(question: Question, markers: NameMap) -> Json:
    about: Json = {"about": question.about, "variables": list(question.variables)}
    about |= {"expression": question.expression} if question.expression else {}
    return about | {"up_to_scale": list(markers), "markers": dict(markers)}


def _degree(found: SolvedSet, key: str) -> Json:
    return {key: found.proof_data(found.tally)} if found.tally.proof else {}


def _shown(rivals: tuple[Solution, ...], key: str = "") -> Json:
    """A rival, if there is one, and the values of the symbols at which it is."""
    if not rivals:
        return {}
    data, point = rivals[0].to_dict(), rivals[0].point or {}
    at = {symbol.name: weight_text(point[symbol]) for symbol in sorted(point, key=str)}
    return {"at": at} | ({key: data} if key else data)
