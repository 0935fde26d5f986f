"""Feedback: a loop's equations must have one solution."""

from collections.abc import Sequence

from theorycheck.algebra.elimination import Vector, Vectors, echelon, metered, sum_of_products
from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.residues import Residues
from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError
from theorycheck.models.constraints import Weights
from theorycheck.models.names import Names, names_text

# The key of an equation's constant, which sorts before every unknown.
_CONSTANT = -1


class FaultyLoop(TheoryCheckError):
    """A fault of the loop whose variables are `cycle`."""

    def __init__(self, message: str, cycle: Names = ()) -> None:
        super().__init__(message)
        self.cycle = cycle


class SingularLoop(FaultyLoop):
    """The equations of a loop have no single solution."""


def require_solvable(loop: Names, edges: Weights) -> None:
    """Refuse a strong component on which I - B is singular."""
    limits.enforce(len(loop), limits.LOOP_VARIABLES, "variables on one loop")
    place = {name: index for index, name in enumerate(loop)}
    inside = {(place[p], place[c]): edges[p, c] for p in loop for c in loop if (p, c) in edges}
    field: Field = Residues(inside.values())
    rows = [{index: -field.one} for index in place.values()]
    for (parent, child), weight in inside.items():
        rows[child][parent] = field.element(weight)
    if len(echelon(rows)) < len(loop):
        raise SingularLoop(
            f"the loop of {names_text(loop)} has no single solution at these weights: I - B is singular",
            loop,
        )


def equilibrium(
    parts: Sequence[Sequence[int]],
    equations: Vectors,
    source: int,
    field: Field,
    budget: limits.Budget,
) -> Vector:
    """The non-zero effects of the noise of `source`, given each variable's weights by parent.

    `parts` are the strong components, in causal order.
    """
    effects: Vector = {}

    def total(terms: Vector) -> Scalar:
        return sum_of_products(
            ((w, effects[key]) for key, w in terms.items() if key in effects), field, budget
        )

    for part in parts:
        rows = []
        for vertex in part:
            row = {parent: weight for parent, weight in equations[vertex].items() if parent in part}
            inflow = field.one if vertex == source else total(equations[vertex])
            if row:
                rows.append(row | {vertex: -field.one} | ({_CONSTANT: inflow} if inflow else {}))
            elif inflow:  # It is on no loop.
                effects[vertex] = inflow
        for pivot, row in sorted(echelon(rows, metered(field, budget)).items()):
            if value := total(row) + row.get(_CONSTANT, field.zero):
                effects[pivot] = -value / row[pivot]
    return effects
