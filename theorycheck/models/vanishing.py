"""Whether a total effect is zero, decided without expanding it."""

from enum import Enum
from functools import cached_property

from theorycheck.algebra.elimination import sum_of_products
from theorycheck.algebra.factoring import possibly_related
from theorycheck.algebra.fields import Field
from theorycheck.algebra.residues import Residues
from theorycheck.core import limits
from theorycheck.core.errors import LimitError
from theorycheck.graphs.dag import bits
from theorycheck.models.effects import effects_on, term_budget
from theorycheck.models.model import Model, graph_of, remembered


class Sum(Enum):
    NOT_ZERO = "not zero"
    ZERO = "zero"
    ZERO_AT_A_RANDOM_POINT = "zero at a random point, and too long to confirm"


class PathSums:
    """Tests sums over the paths of one model, whose vertices are in causal order."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @cached_property
    def can_cancel(self) -> bool:
        return bool(possibly_related(self.model.edges))

    @cached_property
    def residues(self) -> Residues:
        return Residues(self.model.edges.values())

    def _is_zero(self, cause: int, steps: list[int], outcome: int, field: Field | None, limit: int) -> bool:
        names, budget = self.model.causal_order, term_budget(limit)
        weights = [self.model.edges[names[cause], names[step]] for step in steps]
        field, totals = effects_on(self.model, steps, outcome, budget, weights, field)
        return not sum_of_products(zip(map(field.element, weights), totals, strict=True), field, budget)

    def test(self, cause: int, outcome: int, *, not_through: int | None = None) -> Sum:
        """The paths from `cause` to `outcome`, without those that start with the edge to `not_through`."""
        if cause == outcome:
            return Sum.NOT_ZERO
        dag = graph_of(self.model)
        toward = dag.children[cause] & (dag.ancestors[outcome] | 1 << outcome)
        steps = [step for step in bits(toward) if step != not_through]
        if not steps:
            return Sum.ZERO
        if not self.can_cancel or not self._is_zero(
            cause, steps, outcome, self.residues, limits.EXPANDED_TERMS
        ):
            return Sum.NOT_ZERO
        # Numbers are always confirmed exactly, and symbols where that takes few terms.
        limit = limits.PROOF_TERMS if self.model.symbols else limits.EXPANDED_TERMS
        try:
            return Sum.ZERO if self._is_zero(cause, steps, outcome, None, limit) else Sum.NOT_ZERO
        except LimitError:
            return Sum.ZERO_AT_A_RANDOM_POINT


def path_sums(model: Model) -> PathSums:
    return remembered(model, PathSums)
