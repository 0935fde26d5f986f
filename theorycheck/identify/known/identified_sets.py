"""What is identified on a given graph: the set of values that rivals give a quantity, and the evidence.

The evidence is a witness for the verifier, and for an identified effect its formula in the mixing matrix.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import sympy

from theorycheck.algebra.elimination import Vector
from theorycheck.algebra.fields import Field, Scalar, Substituted
from theorycheck.algebra.residues import CHANCE, Residues
from theorycheck.algebra.terms import TracedNumber
from theorycheck.core import limits
from theorycheck.core.blocks import Status
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.core.results import Json
from theorycheck.core.verdict import DeferredVerdict, Verdict
from theorycheck.core.witnesses import NameMap, Witness, make_witness
from theorycheck.graphs.dag import bits
from theorycheck.identify.known.cases import CaseSearch, CaseTree, Deduction
from theorycheck.identify.known.diagram import ZERO, Diagram, Directions, diagram_of, reachable
from theorycheck.identify.known.polynomial.solved import Count, Degree
from theorycheck.identify.known.rivals import (
    TRIALS,
    NoValue,
    Quantity,
    RatioOfEntries,
    Reading,
    Rival,
    trial_point,
)
from theorycheck.identify.known.solutions import Pinning, Solver, is_constant
from theorycheck.identify.question import Assumed, Question
from theorycheck.models.effects import term_budget
from theorycheck.models.model import Model, arcs_of, scope_of
from theorycheck.models.names import name_text, names_text

NOT_LINEAR = "it turns on constraints that are not linear in the unknowns, and the values tried show nothing"

# Besides the true weights, these are tried for a tie that cannot be made linear.
_PINNED_VALUES = (2, 3)
# A task on the whole graph may take the budget once for each so many of its nodes.
_NODES_PER_BUDGET = 100


@dataclass(frozen=True)
class IdentifiedSet:
    """The values of a quantity over all rivals: how many, and a rival for each one that was found.

    The first rival is the truth, if the graph is the model's own. `doubt` says why the count is unknown.
    With a finite count, `proof` excludes all but the rivals' `values`, and cases in which the quantity is
    undefined if it `has_undefined`. On the model's own graph the count is "none" only if the truth is one.
    """

    quantity: Any
    count: Count
    rivals: Sequence[Rival] = ()
    doubt: str = ""
    proof: CaseTree | None = None
    values: Sequence[Reading | None] = ()
    has_undefined: bool = False

    @property
    def degree(self) -> Degree:
        return {"unknown": None, "infinite": math.inf}.get(self.count, len(self.rivals))

    @property
    def status(self) -> Status:
        if self.count == "unknown" and len(self.rivals) < 2:
            return "undecided"
        return "holds" if self.count == "one" else "fails"


class GraphAnswers:
    """The linear engine's answers on `model` for an analyst who assumes `graph`, with `steps` for each.

    It takes each `<->` as one linear cause, and every noise as non-Gaussian.
    """

    assumptions: Assumed

    def __init__(self, model: Model, graph: Model, steps: int) -> None:
        for kinds, edges, arcs in ((m.kinds, m.edges, arcs_of(m)) for m in (model, graph)):
            limits.enforce(len(kinds) + len(arcs), limits.KNOWN_VARIABLES, "variables for a known graph")
            limits.enforce(len(edges) + 2 * len(arcs), limits.KNOWN_EDGES, "edges for a known graph")
        self.model, self.assumed, self.steps, self.is_own = model, graph, steps, graph is model
        seen = [{name for name, kind in m.kinds.items() if kind != "latent"} for m in (model, graph)]
        if apart := sorted(seen[0] ^ seen[1]):
            raise TheoryCheckError(
                f"the two graphs must have the same seen variables, but only one has {names_text(apart)}"
            )
        self._budget = limits.Budget(steps, "search steps")
        # The steps taken up to the last renewal of the budget.
        self.spent = 0
        self._searches: dict[Pinning | None, CaseSearch | LimitError] = {}

    @cached_property
    def truth(self) -> Diagram:
        return diagram_of(self.model)

    @cached_property
    def graph(self) -> Diagram:
        return diagram_of(self.assumed)

    @cached_property
    def _weights(self) -> list[sympy.Expr]:
        pinned = (link.weight for link in self.graph.links if link.is_fixed or self.graph.restrictions)
        return [*self.truth.model.edges.values(), *pinned]

    @cached_property
    def _is_symbolic(self) -> bool:
        return any(not weight.is_Rational for weight in self._weights)

    @property
    def scope(self) -> str:
        graph = "with the graph known" if self.is_own else "with the given graph assumed"
        weights = f"generic in the symbols, {CHANCE}" if self._is_symbolic else scope_of(self.model)
        return f"{graph}, {weights}"

    def verdict(
        self, status: Status, reason: str, witness: Callable[[Certifier], Witness], scope: str = ""
    ) -> Verdict:
        """A verdict whose witness is written when it is first read."""
        return DeferredVerdict(
            status, reason, self.scope + scope, self.assumptions, lambda: witness(Certifier(self))
        )

    def _charge(self, _: object, vector: Vector) -> None:
        self._budget.spend(len(vector))

    @property
    def whole_steps(self) -> int:
        """The steps for a task on the whole graph."""
        return self.steps * (1 + self.graph.size // _NODES_PER_BUDGET)

    def _renew(self, steps: int) -> None:
        self.spent += self._budget.spent
        self._budget.limit, self._budget.spent = steps, 0

    @cached_property
    def directions(self) -> Directions:
        return Directions(self.truth, Residues(self._weights) if self._is_symbolic else Field(), self._charge)

    def search(self, pinning: Pinning | None = None, steps: int | None = None) -> CaseSearch:
        """The rivals that obey the constraints as far as they are linear, or those of one pinning.

        The next question that is put to the search may take `steps`, or else the whole budget.
        """
        if pinning not in self._searches:
            self._renew(self.whole_steps)
            try:
                solver = Solver(self.graph, self.directions, pinning)
                self._searches[pinning] = CaseSearch(solver, self._budget)
            except LimitError as error:
                self._searches[pinning] = error
        if isinstance(found := self._searches[pinning], LimitError):
            raise found
        self._renew(self.steps if steps is None else steps)
        return found

    def unmetered(self) -> None:
        """Let a witness or a value redo what the search has already been allowed to do."""
        self._budget.limit = limits.UNLIMITED

    def pinnings(self) -> list[Pinning | None]:
        """The searches whose rivals surely obey every constraint."""
        if not all(other.is_on_weights for other in self.graph.constraints.others):
            return []
        return [Pinning(value) for value in (None, *_PINNED_VALUES)] if self.graph.restrictions else [None]

    @cached_property
    def unscaled(self) -> list[str]:
        """The latents whose scale nothing on the graph fixes."""
        search, graph = self.search(), self.graph
        if search.base is None:
            return []
        scales = ((node, search.solver.space(node, search.base).scale(node)) for node in graph.latents)
        return [graph.names[node] for node, scale in scales if scale and not is_constant(scale)]

    def keeps_apart(self, quantity: Quantity, rival: Rival) -> bool:
        """Whether the directions of a rival from a model with the same nodes give a second value here too.

        It solves a few blocks and searches nothing, so a no says nothing.
        """
        self._renew(self.steps)
        found, graph, assignment = self.directions, self.graph, rival.assignment
        if found.own != rival.solver.vectors.own or graph.constraints.others:
            return False
        first = quantity.value(Solver(graph, found), [1 << own for own in found.own])
        blocks = graph.blocks_around([*rival.moved, *quantity.solved])
        for pinning in self.pinnings() if not isinstance(first, NoValue) else ():
            solver = Solver(graph, found, pinning)
            if all(solver.is_feasible(block, assignment) for block in blocks if block.restrictions):
                if not all(solver.is_feasible(block, assignment) for block in blocks):
                    return False
                second = quantity.value(solver, assignment)
                return not isinstance(second, NoValue) and second != first
        return False

    def spread(self, quantity: Quantity, steps: int | None = None) -> IdentifiedSet:
        try:
            return self._spread(quantity, steps)
        except LimitError as error:
            return IdentifiedSet(quantity, "unknown", doubt=f"the search for rivals takes {error}")
        finally:
            self._renew(self.steps)

    def _spread(self, quantity: Quantity, steps: int | None) -> IdentifiedSet:
        """The search without pinning bounds the set from outside, and those with one from inside."""
        outer = self.search(None, steps)
        widest = outer.enumerate_values(quantity)
        if outer.base is None:
            return IdentifiedSet(quantity, "none")
        rivals: dict[Reading | None, Rival] = {}
        if self.is_own:
            truth, value = Rival(outer.solver, outer.base), next(iter(widest.values), None)
            # The truth may be a special point among rivals that do give the quantity a value.
            if self.graph.looped and truth.reading(quantity) is NoValue.UNDEFINED:
                return IdentifiedSet(quantity, "none")
            # Without constraints, a quantity that is open at the truth has no values to be compared with.
            if value is None and self.graph.restrictions:
                value = truth.reading(quantity)
            rivals[value] = truth

        def is_complete() -> bool:
            return widest.proof is not None and bool(rivals) and rivals.keys() == widest.values.keys()

        for pinning in self.pinnings():
            if is_complete():
                break
            search = self.search(pinning, steps)
            inner = widest if search is outer else search.enumerate_values(quantity)
            for value, assignment in inner.values.items():
                rivals.setdefault(value, Rival(search.solver, assignment))
            if inner.varying is not None:
                first = next(iter(rivals.values()), Rival(search.solver, inner.varying, quantity))
                return IdentifiedSet(
                    quantity, "infinite", (first, Rival(search.solver, inner.varying, quantity, first))
                )
        if is_complete():
            count: Count = "one" if len(rivals) == 1 else "finite"
            return IdentifiedSet(
                quantity, count, tuple(rivals.values()), "", widest.proof, tuple(rivals), widest.has_undefined
            )
        if widest.stopped is not None:
            doubt = f"the search for rivals takes {widest.stopped}"
        elif widest.proof is not None and not widest.values:
            doubt = "setting the cause leaves a loop with no solution in every rival"
        else:
            doubt = NOT_LINEAR
        return IdentifiedSet(quantity, "unknown", tuple(rivals.values()), doubt)


class Certifier:
    """Writes the search's findings with names in place of numbers."""

    def __init__(self, answers: GraphAnswers) -> None:
        self._answers, self._graph = answers, answers.graph
        self._opening = answers.search().opening
        answers.unmetered()

    def _column(self, direction: int) -> str | None:
        return None if direction == ZERO else self._answers.directions.name(direction)

    def _nodes(self, nodes: Sequence[int]) -> list[str]:
        return [self._graph.names[node] for node in nodes]

    def _reason(self, step: Deduction) -> Json:
        data: Json = {"by": step.by}
        if step.by == "rank":
            return data | {"equations": self._nodes(self._graph.block_of[step.node].members)}
        columns = list(map(self._column, bits(step.directions)))
        if step.by == "counting":
            return data | {"columns": columns}
        data["node"] = self._graph.names[step.node]
        return data | {"keeps": columns} if step.by == "span" else data

    def _steps(self, branch: CaseTree) -> Json:
        return {"steps": list(map(self._reason, branch.needs()[0]))}

    def _case(self, branch: CaseTree, values: Sequence[Reading | None]) -> Json:
        data = self._steps(branch)
        if branch.excluded is not None:
            return data | {"excluded": self._reason(branch.excluded)}
        if branch.split is None:
            return data | {"value": None if branch.value is NoValue.UNDEFINED else values.index(branch.value)}
        cases = [{"column": self._column(d), **self._case(case, values)} for d, case in branch.cases.items()]
        return data | {"split": self._graph.names[branch.split], "cases": cases}

    def _proof(self, parts: Sequence[IdentifiedSet]) -> Json:
        """The steps that hold before any split, and then a case split for each quantity."""
        opening, splits = CaseTree(self._opening.steps), []
        for part in parts:
            assert part.proof is not None
            opening.reads |= part.proof.needs()[1]
            about = {
                "variables": self._nodes(part.quantity.ends),
                "equations": self._nodes(part.quantity.solved),
            }
            splits.append(about | self._case(part.proof, part.values))
        return self._steps(opening) | {"splits": splits}

    def _witness(self, kind: str, **details: Any) -> Witness:
        graph = {} if self._answers.is_own else {"graph": str(self._answers.assumed)}
        return make_witness(kind, self._answers.model, **details, **graph)

    def _about(self, question: Question, parts: Sequence[IdentifiedSet]) -> Json:
        """The question and, on another graph than the model's, the weights that stand for the truth."""
        unscaled = list(self._answers.unscaled) if question.about == "model" else []
        data: Json = {"about": question.about, "variables": list(question.variables), "up_to_scale": unscaled}
        if parts and not self._answers.is_own:
            data["fitted"] = self._rival(parts[0].rivals[0])
        return data

    @staticmethod
    def _rival(rival: Rival) -> Json:
        return {"other": str(rival.model), "noises": rival.noises}

    def identified(self, question: Question, parts: Sequence[IdentifiedSet]) -> Witness:
        return self._witness("cases", **self._about(question, parts), proof=self._proof(parts))

    def not_identified(self, question: Question, spread: IdentifiedSet) -> Witness:
        if spread.count == "none":
            return self.no_explanation()
        _, second, *further = spread.rivals
        details = self._about(question, [spread]) | self._rival(second)
        if question.about != "model":
            details["further"] = list(map(self._rival, further))
            if spread.count == "finite":
                details["proof"] = self._proof([spread])
            elif spread.count == "infinite" and (family := second.family(spread.quantity)):
                details["family"] = family
        return self._witness("rival", **details)

    def explanation(self, rival: Rival) -> Witness:
        return self._witness("explanation", **self._rival(rival))

    def no_explanation(self) -> Witness:
        return self._witness("no_explanation", proof=self._case(self._opening, []))


W = sympy.IndexedBase("W")


class _TracedField(Field):
    def __init__(self, numbers: Field) -> None:
        self._numbers = numbers
        super().__init__()

    def rational(self, numerator: int, denominator: int = 1) -> Scalar:
        return self.element(sympy.Rational(numerator, denominator))

    def element(self, expression: sympy.Expr, values: Substituted = None) -> Scalar:
        if values and expression.free_symbols:
            return super().element(expression, values)
        return TracedNumber((self._numbers.element(expression),), 0, lambda: expression)


class _TracedDirections(Directions):
    """The true directions by their entries, each of which is traced as a symbol.

    With only symbols for entries the equations would contradict one another, so the numbers decide what is
    zero and where to pivot. `symbols` has the seen node and the direction of each.
    """

    def __init__(self, found: Directions) -> None:
        self._found, self.truth, self.field = found, found.truth, _TracedField(found.field)
        self.symbols: dict[sympy.Symbol, tuple[int, int]] = {}
        self.unit, self.meter = cache(self._unit), found.meter

    def _entry(self, node: int, number: int, value: Scalar) -> Scalar:
        # No weight can have such a name.
        symbol = sympy.Symbol(f"W {node} {number}")
        self.symbols[symbol] = node, number
        return TracedNumber((value,), 0, lambda: symbol)

    def seen_column(self, number: int) -> Vector:
        return {node: self._entry(node, number, x) for node, x in self._found.seen_column(number).items()}

    def direction(self, number: int) -> Vector:
        return {self.truth.variable_at[node]: entry for node, entry in self.seen_column(number).items()}

    def _unit(self, row: str) -> Vector:
        return {self.truth.variable_at[self.truth.rows[row]]: self.field.one}


def _plainest_column(found: Directions, cause: int, outcome: int) -> int | None:
    """A column that has the effect as its ratio, and that its zeros alone tell from the rest.

    That of `cause` has, and so has that of an ancestor whose every path to `outcome` runs through `cause`.
    """
    graph, supports = found.truth, found.supports
    bypassing = reachable(outcome, graph.parents, {cause})
    for node in range(cause, -1, -1):
        if graph.reach[node] >> cause & 1 and node not in bypassing:
            support = supports[found.own[node]]
            if support >> graph.indicator_of[cause] & 1 and supports.count(support) == 1:
                return found.own[node]
    return None


def _by_zeros(found: Directions, number: int) -> tuple[str, int]:
    """A few zeros and non-zeros that only columns of this one's support have, and how many those are."""
    supports, truth = found.supports, found.truth
    own = supports[number]
    differences = [support ^ own for support in supports[1:] if support != own]
    rows = sorted(truth.row_of, key=lambda row: (not own >> row & 1, truth.variable_at[row]))
    chosen = 0
    while left := [mask for mask in differences if not mask & chosen]:
        chosen |= 1 << max(rows, key=lambda row: sum(mask >> row & 1 for mask in left))
    for row in bits(chosen):
        if all(mask & chosen & ~(1 << row) for mask in differences):
            chosen &= ~(1 << row)
    parts = {"non-zero": own & (chosen or 1 << rows[0]), "zero": chosen & ~own}
    names = {
        word: [name_text(truth.row_of[row]) for row in rows if mask >> row & 1]
        for word, mask in parts.items()
    }
    return " and ".join(f"{word} at {', '.join(at)}" for word, at in names.items() if at), supports.count(own)


def _told_apart(answers: GraphAnswers, number: int) -> str:
    found, graph = answers.directions, answers.graph
    pattern, alike = _by_zeros(found, number)
    if alike == 1:
        return f"the only one that is {pattern}"
    holders = [node for node, mask in enumerate(answers.search().base or []) if mask == 1 << number]
    near = sorted({*holders, *(parent for node in holders for parent in graph.parents[node])})
    names = names_text(graph.names[node] for node in near)
    return (
        f"one of the {alike} that are {pattern}; take any with which the graph's equations "
        f"(those of {names} among them) can be solved, as each gives the same value"
    )


def identifying_formula(answers: GraphAnswers, quantity: Quantity) -> tuple[sympy.Expr, NameMap]:
    """For an identified effect on an acyclic graph: one rival's solution, traced in the entries of W.

    With it comes, for each column that it uses, how that is known among unlabelled ones.
    """
    base, found = answers.search().base, answers.directions
    answers.unmetered()
    assignment, vectors = list(base or []), _TracedDirections(found)
    if (
        answers.is_own
        and isinstance(quantity, RatioOfEntries)
        and (plain := _plainest_column(found, *quantity.ends))
    ):
        assignment[quantity.ends[0]] = 1 << plain
    solver = Solver(answers.graph, vectors)
    for trial in range(TRIALS):
        try:
            result = quantity.at(trial_point(solver, assignment, trial))
        except ZeroDivisionError:
            continue
        assert isinstance(result, TracedNumber), "on an acyclic graph every effect has a value"
        expression = result.in_lowest_terms(term_budget())
        entries, used = {}, set()
        for symbol in expression.free_symbols & vectors.symbols.keys():
            node, number = vectors.symbols[symbol]
            entries[symbol] = W[sympy.Symbol(found.truth.row_of[node]), sympy.Symbol(found.name(number))]
            used.add(number)
        return expression.xreplace(entries), {found.name(n): _told_apart(answers, n) for n in sorted(used)}
    raise LimitError(f"too many trials of small weights for a formula: the limit is {TRIALS}")
