"""The floating-point mechanisms that recovery and estimation share.

Array types and floors, a guard against breakdown, greedy local search, and backward elimination by Wald
statistics. This file needs NumPy, so nothing else in `core` imports it.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from theorycheck.core.errors import TheoryCheckError

Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

# Added to a size of about 1 that is to be divided by. The first is for a sum of squares over many rows.
SLIGHT = 1e-9
TINY = 1e-12
LEAST_FLOAT = float(np.finfo(float).tiny)


State = TypeVar("State")


def stiffened(curvature: Floats, share: float) -> Floats:
    """`curvature` with its diagonal raised by a `share` of itself, so that it can be inverted."""
    return np.asarray(curvature + np.diag(share * curvature.diagonal()))


@contextmanager
def floating_point(cause: str) -> Iterator[None]:
    """A trial step may overflow and is then rejected; a breakdown beyond that is put down to `cause`."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (ArithmeticError, np.linalg.LinAlgError):
        raise TheoryCheckError(f"the fit broke down in floating point: {cause}") from None


@dataclass(frozen=True)
class LocalOptima(Generic[State]):
    """A cache of where earlier searches ended, by the `key` of each state that they passed.

    A lower `score` is better. States with one key can score differently, so an earlier end stands only if it
    is worse than the present state by less than `slack`.
    """

    key: Callable[[State], Hashable]
    score: Callable[[State], float]
    slack: float
    ends: dict[Hashable, State] = field(default_factory=dict)


def climb(
    state: State,
    improved: Callable[[State], State | None],
    most_moves: int | None = None,
    optima: LocalOptima[State] | None = None,
) -> State:
    """Hill climbing: follow `improved` until it gives None, the moves run out, or `optima` knows the end."""
    passed = []
    for _ in islice(count(), most_moves):
        if optima is not None:
            end = optima.ends.get(key := optima.key(state))
            if end is not None and optima.score(end) < optima.score(state) + optima.slack:
                state = end
                break
            passed.append(key)
        if (better := improved(state)) is None:
            break
        state = better
    if optima is not None:
        optima.ends.update(dict.fromkeys(passed, state))
    return state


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
