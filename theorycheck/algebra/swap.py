"""The swap of a centre (Proposition 2), in the orientation of a SEM-ME."""

from collections.abc import Mapping

from theorycheck.algebra.elimination import Meter, expand
from theorycheck.algebra.vectors import Vector, plus_multiple


class Swap:
    """The equations of a model once leaves have taken the places of some centres.

    An equation is a variable's weights on its parents, and `leaves` maps each centre that gives way to
    the equation of its successor. In the new equations a successor goes by its old centre's number.
    """

    def __init__(self, leaves: Mapping[int, Vector], meter: Meter | None = None) -> None:
        self.leaves = leaves
        self._meter = meter

    def rewritten(self, equation: Vector) -> Vector:
        """The equation of a variable that takes no part, in terms of the new centres."""
        coefficients, remainder = expand(equation, self.leaves, self._meter)
        return remainder | coefficients

    def old_centre(self, centre: int) -> Vector:
        """The equation of `centre`, which is now a leaf."""
        link = self.leaves[centre][centre]
        return self.rewritten({centre: link / link})

    def new_centre(self, centre: int, old_equation: Vector) -> Vector:
        """The equation of the successor of `centre`, which inherits the parents in `old_equation`."""
        others = dict(self.leaves[centre])
        link = others.pop(centre)
        return self.rewritten(plus_multiple(others, link, old_equation))
