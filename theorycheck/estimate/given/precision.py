"""How well one minimum determines a quantity: sandwich errors, the strength of identification, and sets.

The strength is the squared length of the quantity's own direction among the weighted statistics, over the
sampling variance of that direction. For an instrument it is about the first stage's F.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from theorycheck.core.numerics import LEAST_FLOAT, TINY, Floats
from theorycheck.estimate.effects import Interval
from theorycheck.estimate.given.equations import Quantity
from theorycheck.estimate.given.problem import Family, Pin, State, matching
from theorycheck.estimate.matching.criterion import Criterion
from theorycheck.estimate.matching.inference import Linearised
from theorycheck.estimate.matching.optimiser import Effort, Trial, minimise

# Below the first strength identification is weak (Staiger and Stock's rule), and below the second the
# test is inverted, since a Wald interval would cover too seldom.
WEAK, FIRM = 10.0, 25.0
LEVEL = 0.05
# At this strength, summed over its dimensions, a critical value is halfway between its two extremes.
_HALFWAY = 3.0
# Far rows make learnt weights understate a standard error, but move the rise in cost much less. So much of
# the logarithm of that inflation is left out of a critical value, which brings inverted tests to their level.
_SPARED = 2 / 3
# The step of a finite difference, in standard errors or in standard units, whichever is less.
_NUDGE = 1e-4
# A fit has converged if one more Gauss–Newton step would gain less than this.
_SETTLED = 0.01
# A quantity is held at distances from its estimate that start at one standard error and grow by a factor, and
# at so many values of ordinary size. So many standard units, or times the estimate, count as infinite.
_GROWTH, _ORDINARY, _FAR = 1.6, 12, 40.0
# The slack of that pin as a share of the step, and the fits that then place each end of the set.
_PIN_SLACK, _HALVINGS = 0.001, 8
_PINNED = Effort(steps=40, tolerance=1e-3)


class Reading(NamedTuple):
    """`inflation` is the mean rise in cost at the true value, which ideal weights make 1. `dimensions`
    counts the directions in which noise can mimic identification, as the number of instruments does."""

    value: float
    error: float
    strength: float
    inflation: float
    dimensions: float

    @property
    def critical(self) -> float:
        """How far the cost may rise within a 95% set, much as in Moreira's conditional test."""
        firm, void = chdtri([1, self.dimensions], LEVEL)
        return self.inflation * float(firm + (void - firm) / (1 + self.dimensions * self.strength / _HALFWAY))


class Local(Linearised):
    """A given graph near a minimum. `cost` is on the scale of a χ² statistic."""

    state: State

    def __init__(self, trial: Trial) -> None:
        criterion, self.state = trial.found
        self.family, self.cost, self.read = self.state.family, float(trial.cost), self.state.point.read
        # Those of any pins come after the statistics' own.
        residuals = trial.residuals[: len(criterion.cumulants.index)]
        super().__init__(criterion, residuals, partial(self.family.jacobian, self.state))

    @property
    def has_converged(self) -> bool:
        return bool(
            np.sum((self.residuals @ self.tangent) ** 2) < _SETTLED * max(1, self.cost / len(self.residuals))
        )

    def _along(self, quantity: Quantity) -> tuple[float, float, Floats]:
        """The value, and its slopes along `root` as a size and a vector, since their squares may overflow."""
        value, slopes = self.read(quantity)
        size = float(np.abs(slopes).max(initial=LEAST_FLOAT))
        (used,) = slopes.nonzero()
        return float(value) + 0.0, size, slopes[used] / size @ self.root[used]

    def with_error(self, quantity: Quantity) -> tuple[float, float]:
        value, size, along = self._along(quantity)
        return value, size * math.sqrt(abs(along @ self.inner @ along))

    def stepped(self, quantity: Quantity) -> tuple[float, float]:
        """The value and its error after one Gauss–Newton step, which will do from near a minimum."""
        (value, error), (_, size, along) = self.with_error(quantity), self._along(quantity)
        return value - size * float(self.residuals @ self.tangent @ along), error

    def reading(self, quantity: Quantity, is_regression: bool) -> Reading:
        value, size, along = self._along(quantity)
        if not along.any():
            return Reading(value, 0.0, np.inf, 1.0, 1.0)
        naive = float(np.linalg.norm(along))
        along /= naive
        inflation = float(abs(along @ self.inner @ along))
        error, rise = size * naive * inflation**0.5, inflation ** (1 - _SPARED * self.criterion.learnt)
        if is_regression:
            return Reading(value, error, np.inf, rise, 1.0)
        # By the symmetry of second derivatives, one difference gives the direction's slope by every unknown.
        move = self.root @ along
        step = _NUDGE / max(1.0, np.abs(move).max())
        there = self.family.state(self.state.unknowns + step * move, self.state.basis)
        nudged = self.criterion.whitener @ self.family.jacobian(there)
        turning = (nudged - self.jacobian) @ self.root / step
        absorbed = self.tangent.T @ turning
        turning -= self.tangent @ (absorbed - np.outer(along, along @ absorbed))
        noise = turning.T @ turning @ self.inner
        total = float(np.trace(noise)) + LEAST_FLOAT
        dimensions = max(1.0, total**2 / (float(np.sum(noise * noise.T)) + LEAST_FLOAT))
        return Reading(value, error, 1 / total, rise, dimensions)


def solve(
    family: Family,
    criterion: Criterion,
    start: Floats,
    effort: Effort,
    pins: Sequence[Pin] = (),
    rival: float = np.inf,
    method: Callable[[Family, Criterion, Floats], Trial] = matching,
) -> Local | None:
    """The least cost near `start`, with that of the `pins` added. None if the start has no finite cost."""

    def trial(parameters: Floats) -> Trial:
        if parameters is start and first:
            return first
        free = method(family, criterion, parameters)
        readings = ((pin, free.found[1].point.read(pin.quantity)) for pin in pins)
        pulls = [
            ((value - pin.value) / pin.slack, slopes[: len(start)] / pin.slack)
            for pin, (value, slopes) in readings
            if not pin.is_bound or value < pin.value
        ]
        if not pulls:
            return free
        misses, slopes = map(np.array, zip(*pulls, strict=True))
        return Trial(
            free.found,
            free.cost + misses @ misses,
            np.append(free.residuals, misses),
            lambda: np.vstack([free.slopes(), slopes]),
        )

    first = None
    with suppress(np.linalg.LinAlgError):
        best = first = trial(start)
        if len(start) and effort.tolerance < best.cost < np.inf:
            best, _ = minimise(trial, start, effort, rival)
        if best.cost < np.inf:
            return Local(best)
    return None


class _Held(NamedTuple):
    """The best fit that was found with a quantity at `value`."""

    cost: float
    value: float
    unknowns: Floats


class Inversion:
    """The values of a quantity at which the best fit within the `bounds` costs at most `room` more.

    This is the set of Anderson and Rubin (1949) for an instrument, and that of Fieller (1954) for a ratio.
    """

    def __init__(
        self, local: Local, quantity: Quantity, bounds: Sequence[Pin], room: float, is_ratio: bool = False
    ) -> None:
        self._local, self._bounds = local, bounds
        parts: tuple[Quantity, Quantity | None] = quantity.as_numer_denom() if is_ratio else (quantity, None)
        self._top, self._bottom = parts
        layout, (value, slopes) = local.family.layout, local.read(quantity)
        self._unit = math.hypot(*slopes)
        if is_ratio:
            top, bottom = (
                math.hypot(size, *by_free) for size, by_free in map(local.read, (self._top, self._bottom))
            )
            self._unit = top / bottom
        held = [slopes, *(local.read(pin.quantity)[1] for pin in bounds)]
        moved = len(layout.free) if np.array(held)[:, layout.moved :].any() else layout.moved
        self._first = _Held(
            float(local.residuals @ local.residuals), float(value), local.state.unknowns[:moved]
        )
        self._ceiling = self._first.cost + room

    def _held(self, start: Floats, value: float, step: float) -> _Held:
        pin = Pin(self._top, value, _PIN_SLACK * max(abs(step), TINY * self._unit))
        if self._bottom is not None:
            # Multiplied out, a ratio has no pole to cross.
            difference = self._top - value * self._bottom
            pin = Pin(difference, 0, _PIN_SLACK**0.5 * self._local.with_error(difference)[1])
        pins = [*self._bounds, pin]
        found = solve(self._local.family, self._local.criterion, start, _PINNED, pins)
        return (
            _Held(np.inf, value, start)
            if found is None
            else _Held(found.cost, value, found.state.unknowns[: len(start)])
        )

    def intervals(self, error: float, is_weak: bool) -> list[Interval]:
        """A set that `is_weak` can resume beyond a gap."""
        centre, unit = self._first.value, self._unit
        far, step = _FAR * max(unit, abs(centre)), min(error, unit) or unit
        distances = step * _GROWTH ** np.arange(math.log(far / _GROWTH / step, _GROWTH))
        # An estimate that is far out must not step over the values of ordinary size.
        ordinary = np.tan(np.linspace(-1, 1, _ORDINARY) * np.arctan(_FAR / 2)) * unit
        grid = np.concatenate([centre - distances, centre + distances, ordinary, [-far, far]])
        values = sorted(set(grid.tolist()))
        below, above = [v for v in values if v < centre], [v for v in values if v > centre]
        best = {centre: self._first}
        for own, other in ((above, below), (below[::-1], above[::-1])):
            for held in self._walk(own, other, is_weak):
                best[held.value] = min(held, best.get(held.value, held), key=lambda fit: fit.cost)
        fits = [best[value] for value in sorted(best)]
        ends = [-math.inf] if self._is_inside(fits[0]) else []
        ends += [self._crossing(a, b) for a, b in pairwise(fits) if self._is_inside(a) != self._is_inside(b)]
        return list(zip(ends[::2], [*ends[1::2], math.inf], strict=False))

    def _is_inside(self, held: _Held) -> bool:
        return held.cost <= self._ceiling

    def _walk(self, own: list[float], other: list[float], is_weak: bool) -> Iterator[_Held]:
        """Outward on one side, and then through infinity and inward on the other, as a ratio goes."""
        before = last = self._first
        for value in (*own, *other):
            start = last.unknowns
            if not self._is_inside(last) and (value in other or not is_weak):
                return
            if value == other[0]:
                # What grows with the quantity changes its sign with it.
                start = start + (start - before.unknowns) * (value - last.value) / (last.value - before.value)
            before, last = last, self._held(start, value, value - last.value)
            yield last

    def _crossing(self, first: _Held, second: _Held) -> float:
        """By bisection, always from the fit that is inside."""
        inner, outer = (first, second) if self._is_inside(first) else (second, first)
        for _ in range(_HALVINGS):
            held = self._held(inner.unknowns, (inner.value + outer.value) / 2, second.value - first.value)
            inner, outer = (held, outer) if self._is_inside(held) else (inner, held)
        return (inner.value + outer.value) / 2
