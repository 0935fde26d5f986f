"""What is identified on a given graph: from the values that rivals give a quantity, to a verdict."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import sympy

from theorycheck.algebra.fields import Field
from theorycheck.algebra.residues import CHANCE, Residues
from theorycheck.core import limits
from theorycheck.core.assumptions import Assumption
from theorycheck.core.errors import LimitError, TheoryCheckError, listed
from theorycheck.core.verdict import Status
from theorycheck.identify.known.engine.cases import CaseSearch, Survey
from theorycheck.identify.known.engine.diagram import diagram_of
from theorycheck.identify.known.engine.directions import Directions
from theorycheck.identify.known.engine.quantities import NoValue, Quantity, Reading
from theorycheck.identify.known.engine.rivals import Rival
from theorycheck.identify.known.engine.solver import Solver
from theorycheck.identify.known.engine.spaces import CONSTANT, Pinning
from theorycheck.models.model import Model, scope_of
from theorycheck.models.names import name_text

Count = Literal["none", "one", "finite", "infinite", "unknown"]

NOT_LINEAR = "it turns on constraints that are not linear in the unknowns, and the values tried show nothing"

# Besides the true weights, these are tried for a tie that cannot be made linear.
_PINNED_VALUES = (2, 3)
# A task on the whole graph may take the budget once for each so many of its nodes.
_NODES_PER_BUDGET = 100


@dataclass(frozen=True)
class Spread:
    """The values of a quantity over all rivals: how many, and a rival for each one that was found.

    The first rival is the truth, if the graph is the model's own. `doubt` says why the count is unknown.
    """

    count: Count
    rivals: tuple[Rival, ...] = ()
    survey: Survey | None = None
    doubt: str = ""
    values: tuple[Reading | None, ...] = ()
    is_undefined: bool = False

    @property
    def status(self) -> Status:
        if self.count == "unknown" and len(self.rivals) < 2:
            return "undecided"
        return "holds" if self.count == "one" else "fails"


class GraphAnswers:
    """Answers questions about `model` for an analyst who assumes `graph`, with `steps` for each."""

    def __init__(self, model: Model, graph: Model, steps: int) -> None:
        for checked in (model, graph):
            limits.enforce(len(checked.kinds), limits.KNOWN_VARIABLES, "variables for a known graph")
            limits.enforce(len(checked.edges), limits.KNOWN_EDGES, "edges for a known graph")
        self.model, self.steps, self.is_own = model, steps, graph is model
        self.truth, self.graph = diagram_of(model), diagram_of(graph)
        if apart := sorted(self.truth.rows.keys() ^ self.graph.rows.keys()):
            names = listed([name_text(name) for name in apart])
            raise TheoryCheckError(
                f"the two graphs must have the same seen variables, but only one has {names}"
            )
        self._budget = limits.Budget(steps, "search steps")
        # The steps taken up to the last renewal of the budget.
        self.spent = 0
        self._searches: dict[Pinning | None, CaseSearch | LimitError] = {}
        pinned = (link.weight for link in self.graph.links if link.is_fixed or self.graph.restrictions)
        self._weights = [*model.edges.values(), *pinned]
        self._is_symbolic = any(not weight.is_Rational for weight in self._weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return GraphAnswers, (self.model, self.graph.model, self.steps)

    @property
    def weights_scope(self) -> str:
        return f"generic in the symbols, {CHANCE}" if self._is_symbolic else scope_of(self.model)

    @property
    def scope(self) -> str:
        graph = "with the graph known" if self.is_own else "with the given graph assumed"
        return f"{graph}, {self.weights_scope}"

    @cached_property
    def assumptions(self) -> tuple[str, ...]:
        constraints = self.graph.constraints
        assumed = [Assumption.OWN_GRAPH if self.is_own else Assumption.GIVEN_GRAPH]
        if constraints:
            assumed.append(Assumption.CONSTRAINTS)
        if len(self.graph.sight) < self.graph.size:
            assumed.append(Assumption.LINEAR_CAUSES)
        return (*assumed, Assumption.NON_GAUSSIAN)

    def _charge(self, _: object, vector: dict[int, Any]) -> None:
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
                solver = Solver(self.graph, self.directions, self._charge, pinning)
                self._searches[pinning] = CaseSearch(solver, self.directions, self._budget)
            except LimitError as error:
                self._searches[pinning] = error
        if isinstance(found := self._searches[pinning], LimitError):
            raise found
        self._renew(self.steps if steps is None else steps)
        return found

    def unmetered(self) -> None:
        """Let a witness or a value redo what the search has already been allowed to do."""
        self._budget.limit = limits.UNLIMITED

    def pinnings(self, ends: tuple[int, ...] = ()) -> Iterator[Pinning | None]:
        """The searches whose rivals surely obey every constraint."""
        if not self.graph.restrictions:
            yield None
            return
        yield from (Pinning(value) for value in (None, *_PINNED_VALUES))
        bound = (n for n in ends if n not in self.graph.sight and self.graph.block_of[n].restrictions)
        yield from (Pinning(None, frozenset([n])) for n in bound)

    @cached_property
    def unscaled(self) -> frozenset[int]:
        """The latents whose scale nothing on the graph fixes."""
        search = self.search()
        if search.base is None:
            return frozenset()
        latents = (node for node in range(self.graph.size) if node not in self.graph.sight)
        scales = ((node, search.solver.space(node, search.base).scale(node)) for node in latents)
        return frozenset(node for node, scale in scales if scale and scale.keys() != {CONSTANT})

    def true_value(self, quantity: Quantity) -> sympy.Expr | None:
        """A quantity of the model's own graph at its own weights, or None if it has no value there."""
        self.unmetered()
        found = self.directions
        truth = Rival(Solver(self.truth, found, self._charge), found, [1 << own for own in found.own])
        return None if truth.reading(quantity) is NoValue.UNDEFINED else truth.value(quantity)

    def keeps_apart(self, quantity: Quantity, rival: Rival) -> bool:
        """Whether the directions of a rival from a model with the same nodes give a second value here too.

        It solves a few blocks and searches nothing, so a no says nothing.
        """
        self._renew(self.steps)
        found, graph, assignment = self.directions, self.graph, rival.assignment
        if found.own != rival.found.own or graph.constraints.others:
            return False
        truth = [1 << own for own in found.own]
        first = quantity.value(Solver(graph, found, self._charge), truth)
        moved = (node for node, mask in enumerate(truth) if assignment[node] != mask)
        blocks = graph.blocks_around([*moved, *quantity.solved])
        for pinning in self.pinnings() if not isinstance(first, NoValue) else ():
            solver = Solver(graph, found, self._charge, pinning)
            if all(solver.is_feasible(block, assignment) for block in blocks if block.restrictions):
                if not all(solver.is_feasible(block, assignment) for block in blocks):
                    return False
                second = quantity.value(solver, assignment)
                return not isinstance(second, NoValue) and second != first
        return False

    def spread(self, quantity: Quantity, ends: tuple[int, ...], steps: int | None = None) -> Spread:
        try:
            return self._spread(quantity, ends, steps)
        except LimitError as error:
            return Spread("unknown", doubt=f"the search for rivals takes {error}")
        finally:
            self._renew(self.steps)

    def _spread(self, quantity: Quantity, ends: tuple[int, ...], steps: int | None) -> Spread:
        outer = self.search(None, steps)
        widest = outer.survey(quantity)
        if outer.base is None:
            return Spread("none", survey=widest)
        rivals: dict[Reading | None, Rival] = {}
        if self.is_own:
            truth = Rival(outer.solver, self.directions, outer.base)
            # The truth may be a special point among rivals that do give the quantity a value.
            if self.graph.looped and truth.reading(quantity) is NoValue.UNDEFINED:
                return Spread("none", is_undefined=True)
            is_constant = widest.base_value not in (None, NoValue.OPEN)
            # Without constraints, a quantity that is open at the truth has no values to be compared with.
            rivals[
                widest.base_value if is_constant or not self.graph.restrictions else truth.reading(quantity)
            ] = truth
        for pinning in self.pinnings(ends):
            if widest.proof is not None and rivals and rivals.keys() == widest.values.keys():
                break
            search = self.search(pinning, steps)
            survey = widest if search is outer else search.survey(quantity)
            for value, assignment in survey.values.items():
                rivals.setdefault(value, Rival(search.solver, self.directions, assignment))
            if survey.varying is not None:
                first = next(
                    iter(rivals.values()), Rival(search.solver, self.directions, survey.varying, quantity)
                )
                return Spread(
                    "infinite",
                    (first, Rival(search.solver, self.directions, survey.varying, quantity, first)),
                )
        if widest.proof is not None and rivals and rivals.keys() == widest.values.keys():
            return Spread(
                "one" if len(rivals) == 1 else "finite", tuple(rivals.values()), widest, values=tuple(rivals)
            )
        if widest.stopped is not None:
            doubt = f"the search for rivals takes {widest.stopped}"
        elif widest.proof is not None and not widest.values:
            doubt = "setting the cause leaves a loop with no solution in every rival"
        else:
            doubt = NOT_LINEAR
        return Spread("unknown", tuple(rivals.values()), doubt=doubt)
