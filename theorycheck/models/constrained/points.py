"""Points at which a model obeys all that is assumed of it, to try a rival at and to show to users."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import count
from random import Random

from theorycheck.core.errors import LimitError
from theorycheck.models.constrained.inequalities import Conflict
from theorycheck.models.constrained.region import Point, Region, drawn_wish
from theorycheck.models.constrained.truth import solved_parameters
from theorycheck.models.loops import SingularLoop, require_solvable
from theorycheck.models.model import Model

_POINTS = 40
# The search ends after so many attempts in a row have failed.
_PATIENCE = 6


def admissible_points(model: Model) -> Iterator[Point]:
    """Values for the model's symbols, and for the new ones of `true_parameters(model)`.

    At each, no weight or covariance is 0, I - B is invertible, every inequality that is not forced to be an
    equation holds strictly, and the noises whose variance is not 0 have a positive definite covariance.
    The first point is 2, 3, 4, ... as far as that is allowed, and the later ones range ever more widely.
    There may be none, as for two noises that are perfectly correlated. Raises `LimitError` as
    `true_parameters` does.
    """
    region, rng, plain = Region(solved_parameters(model)), Random(0), count(2)
    found: list[Point] = []
    failures = 0

    def wish(_: object) -> Fraction:
        return drawn_wish(rng, max(1, len(found) // 12)) if found or failures else Fraction(next(plain))

    for _ in range(2 * _POINTS):
        try:
            point = region.point(wish)
        except (Conflict, LimitError):
            return
        if point is None or not _is_solvable(model, point):
            failures += 1
        elif point not in found:
            found.append(point)
            failures = 0
            yield dict(point)
        if len(found) == _POINTS or failures == _PATIENCE:
            return


def _is_solvable(model: Model, point: Point) -> bool:
    weights = {edge: weight.xreplace(point) for edge, weight in model.edges.items() if model.loops}
    try:
        for loop in model.loops:
            require_solvable(loop, weights)
    except SingularLoop:
        return False
    return True
