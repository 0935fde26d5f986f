"""Levenberg–Marquardt for cumulant matching.

SciPy's least_squares factorises the tall Jacobian at every step and cannot give up on a fit that will not
beat a rival, which is how most of the fits in a search end.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg.lapack import dposv

from theorycheck.core.numerics import Floats
from theorycheck.estimate.matching.criterion import Criterion, Mixture, shape_penalty, shape_penalty_jacobian

# The precision of the wide prior that keeps a weight or a log scale finite.
WEAK_PRIOR = 0.01
# No weight or log scale moves further in one step.
_LARGEST_STEP = 3.0
# The damping rises after each refused step and falls after each taken one.
_FIRST_DAMPING, _LEAST_RAISED_DAMPING = 1e-3, 1e-4
_DAMPING_RISE, _DAMPING_FALL, _MOST_REFUSALS = 8, 6, 8
# Damps the parameters that have almost no curvature of their own.
_CURVATURE_FLOOR = 10.0
# A fit is not expected to gain more than this many times its last step.
_HOPED_GAINS = 6
# A step that promises less than this share of the tolerance is not worth trying.
_NEGLIGIBLE = 1e-3


@dataclass(frozen=True)
class Effort:
    """A fit stops after `steps`, or once a step lowers J by less than `tolerance`."""

    steps: int
    tolerance: float


class LeastSquares(ABC):
    """What `minimise` takes."""

    start: Floats

    @abstractmethod
    def evaluate(self, parameters: Floats) -> tuple[float, Any, Floats]:
        """The cost, whatever the derivatives need, and the weighted residuals."""

    @abstractmethod
    def normal_equations(self, parameters: Floats, state: Any, residuals: Floats) -> tuple[Floats, Floats]:
        """The Gauss–Newton matrix, and half the cost's gradient."""

    def stride(self, parameters: Floats, move: Floats) -> float:
        """The size of a move, which is limited. Far from zero a parameter may move further."""
        return float((np.abs(move) / np.maximum(1, np.abs(parameters))).max())


class Problem(LeastSquares):
    """A family of mixtures. Its parameters end with the skewnesses and then the kurtoses of its sources."""

    criterion: Criterion
    sources: int
    # The precision of a zero-mean prior on each parameter before those.
    ridge: Floats

    @abstractmethod
    def mixture(self, parameters: Floats) -> Mixture: ...

    @abstractmethod
    def derivatives(self, parameters: Floats, mixture: Mixture) -> Floats:
        """The Jacobian of the fitted cumulants."""

    def stride(self, parameters: Floats, move: Floats) -> float:
        return float(np.abs(move[: len(self.ridge)]).max())

    def evaluate(self, parameters: Floats) -> tuple[float, Mixture, Floats]:
        mixture = self.mixture(parameters)
        residuals = self.criterion.residuals(mixture.values)
        split = len(self.ridge)
        penalty = shape_penalty(parameters[split:])
        cost = residuals @ residuals + penalty @ penalty + self.ridge @ parameters[:split] ** 2
        return float(cost) if np.isfinite(cost) else np.inf, mixture, residuals

    def normal_equations(
        self, parameters: Floats, state: Mixture, residuals: Floats
    ) -> tuple[Floats, Floats]:
        jacobian = self.criterion.whitener @ self.derivatives(parameters, state)
        curvature, gradient = jacobian.T @ jacobian, residuals @ jacobian
        split = len(self.ridge)
        bounds = shape_penalty_jacobian(parameters[split:])
        curvature[split:, split:] += bounds.T @ bounds
        gradient[split:] += shape_penalty(parameters[split:]) @ bounds
        each = np.arange(split)
        curvature[each, each] += self.ridge
        gradient[:split] += self.ridge * parameters[:split]
        return curvature, gradient


@dataclass(frozen=True)
class Minimum:
    """Where a fit ended. `cost` is J with the priors, and `curvature` its Gauss–Newton matrix."""

    parameters: Floats
    cost: float
    residuals: Floats
    curvature: Floats


def minimise(problem: LeastSquares, effort: Effort, rival: float = np.inf) -> Minimum:
    """A local minimum near the start, abandoned early once it plainly will not cost less than `rival`."""
    parameters, damping = problem.start, _FIRST_DAMPING
    cost, mixture, residuals = problem.evaluate(parameters)
    for step in range(effort.steps):
        curvature, gradient = problem.normal_equations(parameters, mixture, residuals)
        scale = np.diag(curvature.diagonal() + _CURVATURE_FLOOR)
        for _ in range(_MOST_REFUSALS):
            _, move, failed = dposv(curvature + damping * scale, -gradient, lower=True)
            if not failed:
                if damping <= _FIRST_DAMPING and -gradient @ move < _NEGLIGIBLE * effort.tolerance:
                    return Minimum(parameters, cost, residuals, curvature)
                move /= max(1.0, problem.stride(parameters, move) / _LARGEST_STEP)
                trial = problem.evaluate(parameters + move)
                if trial[0] < cost:
                    break
            damping = max(damping * _DAMPING_RISE, _LEAST_RAISED_DAMPING)
        else:
            break
        gain = cost - trial[0]
        parameters, (cost, mixture, residuals) = parameters + move, trial
        is_hopeless = step >= 1 and cost - _HOPED_GAINS * gain > rival
        if is_hopeless or gain < effort.tolerance * max(1.0, cost / len(residuals)):
            break
        damping /= _DAMPING_FALL
    return Minimum(parameters, cost, residuals, curvature)
