"""Feedback: a loop's equations must have one solution."""

from collections.abc import Mapping, Sequence

import sympy

from theorycheck import limits
from theorycheck.algebra.elimination import echelon
from theorycheck.algebra.fields import Field
from theorycheck.algebra.residues import Residues
from theorycheck.errors import TheoryCheckError, listed
from theorycheck.models.names import name_text


class SingularLoop(TheoryCheckError):
    """The equations of the variables `loop` have no single solution."""

    def __init__(self, message: str, loop: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.loop = loop


def require_solvable(loop: Sequence[str], edges: Mapping[tuple[str, str], sympy.Expr]) -> None:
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
            f"the loop of {listed([name_text(name) for name in loop])} has no single solution at these "
            "weights: I - B is singular",
            tuple(loop),
        )
