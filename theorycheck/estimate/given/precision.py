"""How well one minimum determines a quantity: sandwich errors, the strength of identification, and sets.

The strength is the squared length of the quantity's own direction among the weighted statistics, over the
sampling variance of that direction. For an instrument it is about the first stage's F.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from theorycheck.core.numerics import LEAST_FLOAT, TINY, Floats
from theorycheck.estimate.effects import Interval
from theorycheck.estimate.given.equations import Quantity
from theorycheck.estimate.given.problem import Direct, Family, Matching, Pin, Solution
from theorycheck.estimate.matching.inference import left_over, sampling_spread
from theorycheck.estimate.matching.optimiser import Effort

# Below the first strength identification is weak (Staiger and Stock's rule), and below the second the
# test is inverted, since a Wald interval would cover too seldom.
WEAK, FIRM = 10.0, 25.0
LEVEL = 0.05
# At this strength, summed over its dimensions, a critical value is halfway between its two extremes.
_HALFWAY = 3.0
# Far rows make learnt weights understate a standard error, but move the rise in cost much less. So much of
# the logarithm of that inflation is left out of a critical value, which brings inverted tests to their level.
_SPARED = 2 / 3
# The least curvature, with the Jacobian's columns of length 1.
_FLOOR = 1e-14
# The step of a finite difference, in standard errors or in standard units, whichever is less.
_NUDGE = 1e-4
# A fit has converged if one more Gauss–Newton step would gain less than this.
_SETTLED = 0.01
# A quantity is held at these distances from its estimate, in standard errors or standard units, whichever
# is less, and then at distances that grow by a factor up to so many standard units, which count as infinite.
_NEAR, _GROWTH, _FAR = (0.7, 1.4, 2.1, 2.9, 3.9), 1.6, 40.0
_PIN_SLACK, _REFINEMENTS, _ORDINARY = 0.003, 3, 12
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


class Local:
    """A minimum, at which the statistics determine `rank` unknowns. `correction` is for the controls."""

    def __init__(self, family: Family, solution: Solution, rank: int, correction: float) -> None:
        self.family, self.solution, self._correction = family, solution, correction
        self.state, self.cost, self.criterion = solution
        slopes = family.jacobian(self.state)
        self.jacobian = self.criterion.whitener @ slopes
        lengths = np.linalg.norm(self.jacobian, axis=0)
        lengths[lengths <= _FLOOR * lengths.max()] = lengths.max()
        _, sizes, axes = np.linalg.svd(self.jacobian / lengths, full_matrices=False)
        # The inverse of the curvature is root·rootᵀ, and the columns of `tangent` are orthonormal.
        self._root = (axes[:rank] / np.maximum(sizes[:rank, None], _FLOOR**0.5) / lengths).T
        self.tangent, self.moves = self.jacobian @ self._root, slopes @ self._root
        self.residuals = self.criterion.residuals(self.state.mixture)

    @cached_property
    def _spread(self) -> Floats:
        return sampling_spread(self.criterion) * self._correction

    @cached_property
    def _inner(self) -> Floats:
        return np.asarray(self.tangent.T @ self._spread @ self.tangent)

    @cached_property
    def residual_spread(self) -> Floats:
        return left_over(self._spread, self.tangent, self.tangent.T)

    @property
    def has_converged(self) -> bool:
        return bool(
            np.sum((self.residuals @ self.tangent) ** 2) < _SETTLED * max(1, self.cost / len(self.residuals))
        )

    def with_plain_error(self, quantity: Quantity) -> tuple[float, float]:
        """With the error that the weights assume, which takes no pass over the rows."""
        value, slopes = self.family.reading(quantity, self.state.point)
        return value, math.hypot(*(slopes @ self._root).tolist())

    def with_error(self, quantity: Quantity) -> tuple[float, float]:
        value, slopes = self.family.reading(quantity, self.state.point)
        size = np.abs(slopes).max(initial=LEAST_FLOAT)
        along = slopes / size @ self._root
        return value, float(size * np.sqrt(abs(along @ self._inner @ along)))

    def read(self, quantity: Quantity) -> Reading:
        value, slopes = self.family.reading(quantity, self.state.point)
        if not (size := np.abs(slopes).max(initial=0)):
            return Reading(value, 0.0, np.inf, 1.0, 1.0)
        along = slopes / size @ self._root
        naive = float(np.linalg.norm(along))
        along /= naive
        inflation = float(abs(along @ self._inner @ along))
        # By the symmetry of second derivatives, one difference gives the direction's slope by every unknown.
        move = self._root @ along
        step = _NUDGE / max(1.0, np.abs(move).max())
        there = self.family.state(self.state.unknowns + step * move, self.state.basis)
        nudged = self.criterion.whitener @ self.family.jacobian(there)
        turning = (nudged - self.jacobian) @ self._root / step
        absorbed = self.tangent.T @ turning
        turning -= self.tangent @ (absorbed - np.outer(along, along @ absorbed))
        noise = turning.T @ turning @ self._inner
        total = float(np.trace(noise)) + LEAST_FLOAT
        dimensions = max(1.0, total**2 / (float(np.sum(noise * noise.T)) + LEAST_FLOAT))
        error, rise = size * naive * inflation**0.5, inflation ** (1 - _SPARED * self.criterion.learnt)
        return Reading(value, float(error), 1 / total, rise, dimensions)


class Inversion:
    """The values of a quantity at which the best fit costs no more than `ceiling`.

    `unit` is a standard unit of the quantity. Only a quantity that `is_direct` depends on the noises.
    """

    def __init__(
        self, local: Local, quantity: Quantity, unit: float, pins: Sequence[Pin], is_direct: bool
    ) -> None:
        self._local, self._quantity, self._unit, self._pins = local, quantity, unit, pins
        self._is_direct = is_direct

    def _held(self, start: Floats, value: float, step: float) -> tuple[Floats, float]:
        local = self._local
        pins = [*self._pins, Pin(self._quantity, value, _PIN_SLACK * max(step, TINY * self._unit))]
        found = (Direct if self._is_direct else Matching)(local.family, local.criterion, start, pins).solve(
            _PINNED
        )
        return (start, np.inf) if found is None else (found.state.unknowns, found.cost)

    def intervals(self, reading: Reading, room: float) -> list[Interval]:
        """`room` is how far the cost may rise above that of this minimum."""
        ceiling = float(self._local.residuals @ self._local.residuals) + room
        step = min(reading.error, self._unit)
        distances = [step * distance for distance in _NEAR]
        while distances[-1] < _FAR * self._unit:
            distances.append(distances[-1] * _GROWTH)
        # An estimate that is far out must not step over the values of ordinary size.
        ordinary = np.tan(np.linspace(-1, 1, _ORDINARY) * np.arctan(_FAR)) * self._unit - reading.value
        crossings = []
        for side in (-1, 1):
            extra = [d for d in (side * ordinary).tolist() if d > 0 and abs(reading.value) > self._unit]
            crossings += self._walk(reading, [side * d for d in sorted({*distances, *extra})], ceiling, room)
        crossings.sort()
        return list(zip(crossings[::2], crossings[1::2], strict=True))

    def _walk(self, reading: Reading, offsets: list[float], ceiling: float, room: float) -> list[float]:
        """The ends of the set on one side. A weakly identified set can resume beyond a gap."""
        crossings: list[float] = []
        start, before = self._local.state.unknowns, ceiling - room
        for near, far in pairwise([0.0, *offsets]):
            reached, cost = self._held(start, reading.value + far, abs(far - near))
            if (cost <= ceiling) != (before <= ceiling):
                ends = [(reading.value + near, before), (reading.value + far, cost)]
                crossings.append(self._crossing(start, ends, ceiling))
                if reading.strength >= WEAK:
                    return crossings
            start, before = reached, cost
        return crossings + [np.copysign(np.inf, offsets[0]).item()] * (before <= ceiling)

    def _crossing(self, start: Floats, ends: list[tuple[float, float]], ceiling: float) -> float:
        step = abs(ends[0][0] - ends[1][0])
        for refinement in range(_REFINEMENTS + 1):
            (first, low), (second, high) = ends
            share = np.nan_to_num((ceiling - low) / (high - low), nan=0.5)
            middle = first + (second - first) * float(
                share if refinement == _REFINEMENTS else np.clip(share, 0.2, 0.8)
            )
            if refinement < _REFINEMENTS:
                cost = self._held(start, middle, step)[1]
                ends[(cost <= ceiling) != (low <= ceiling)] = middle, cost
        return middle
