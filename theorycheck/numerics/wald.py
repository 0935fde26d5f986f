"""What setting parameters to zero does to a least-squares fit, to first order."""

from collections.abc import Callable

import numpy as np

from theorycheck.numerics.arrays import LEAST_FLOAT, Flags, Floats


def wald_statistics(parameters: Floats, covariance: Floats) -> Floats:
    """For each parameter, how much the sum of squares rises when it is set to 0 and the others adapt."""
    return parameters**2 / np.maximum(covariance.diagonal(), LEAST_FLOAT)


def without_parameter(parameters: Floats, covariance: Floats, index: int) -> tuple[Floats, Floats]:
    """The estimates and their covariance, given that the parameter at `index` is 0."""
    slopes = covariance[index] / max(covariance[index, index], LEAST_FLOAT)
    return parameters - parameters[index] * slopes, covariance - np.outer(slopes, covariance[index])


def prune(
    parameters: Floats,
    covariance: Floats,
    count: int,
    penalty: float,
    removable: Callable[[Flags], Flags] = lambda kept: kept,
) -> tuple[Floats, Flags]:
    """Drop those of the first `count` parameters that are worth less than `penalty`, the weakest first.

    `removable` says which of the ones kept so far may go next. Returns the new estimates, and which are kept.
    """
    kept = np.ones(count, dtype=bool)
    while (candidates := removable(kept)).any():
        costs = np.where(candidates, wald_statistics(parameters, covariance)[:count], np.inf)
        weakest = int(costs.argmin())
        if costs[weakest] >= penalty:
            break
        parameters, covariance = without_parameter(parameters, covariance, weakest)
        kept[weakest] = False
    return parameters, kept
