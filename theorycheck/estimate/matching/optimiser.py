"""Levenberg–Marquardt for cumulant matching (Marquardt 1963).

SciPy's least_squares factorises the tall Jacobian at every step and cannot give up on a fit that will not
beat a rival, which is how most of the fits in a search end.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from scipy.linalg.lapack import dposv

from theorycheck.core.numerics import Floats

# No parameter moves further in one step, or by more times its own size.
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


@dataclass(frozen=True)
class Trial:
    """What was `found` at some parameters, its cost, and the residuals whose `slopes` give the next step."""

    found: Any
    cost: float
    residuals: Floats
    slopes: Callable[[], Floats]


def minimise(
    evaluate: Callable[[Floats], Trial],
    parameters: Floats,
    effort: Effort,
    rival: float = np.inf,
    ridge: Any = 0,
) -> tuple[Trial, Floats]:
    """A local minimum near the `parameters`, and its Gauss–Newton matrix.

    It is abandoned early once it plainly will not cost less than `rival`. The cost includes `ridge` times
    each parameter's square, which the residuals leave out.
    """
    best, damping = evaluate(parameters), _FIRST_DAMPING
    for step in range(effort.steps):
        jacobian = best.slopes()
        curvature, gradient = jacobian.T @ jacobian, best.residuals @ jacobian + ridge * parameters
        curvature.flat[:: len(curvature) + 1] += ridge
        scale = np.diag(curvature.diagonal() + _CURVATURE_FLOOR)
        for _ in range(_MOST_REFUSALS):
            _, move, failed = dposv(curvature + damping * scale, -gradient, lower=True)
            if not failed:
                if damping <= _FIRST_DAMPING and -gradient @ move < _NEGLIGIBLE * effort.tolerance:
                    return best, curvature
                move /= max(1.0, (abs(move) / np.maximum(1, abs(parameters))).max() / _LARGEST_STEP)
                with suppress(LinAlgError):
                    if (trial := evaluate(parameters + move)).cost < best.cost:
                        break
            damping = max(damping * _DAMPING_RISE, _LEAST_RAISED_DAMPING)
        else:
            break
        gain, best, parameters = best.cost - trial.cost, trial, parameters + move
        is_hopeless = step and best.cost - _HOPED_GAINS * gain > rival
        if is_hopeless or gain < effort.tolerance * max(
            1.0, best.cost / (len(jacobian) + np.count_nonzero(ridge))
        ):
            break
        damping /= _DAMPING_FALL
    return best, curvature
