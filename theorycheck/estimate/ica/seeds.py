"""Guesses at one more source, from what a fit leaves unexplained."""

from dataclasses import dataclass

import numpy as np

from theorycheck.core.numerics import SLIGHT, Floats, Indices
from theorycheck.estimate.matching.criterion import Criterion, Mixture

# Each round draws this many directions, later ones scattered by `_SCATTER` about the best so far.
_ROUNDS, _TRIALS, _SCATTER = 3, 300, 0.3
# Even a component that is fitted well is drawn now and then.
_LEAST_MISFIT = 1e-6
# Directions with a larger cosine are the same guess.
_ALIKE = 0.85
# A seed's length in the whitened basis, and the size of its skewness.
_LENGTH, _SKEWNESS = 0.65, 0.3


@dataclass(frozen=True)
class Seed:
    """A guess at one more source."""

    column: Floats
    skewness: float
    kurtosis: float


def seeds(criterion: Criterion, base: Mixture, random: np.random.Generator, count: int) -> list[Seed]:
    """Unlike directions in which a new source would best explain what `base` leaves over."""
    cumulants = criterion.cumulants
    residuals = criterion.residuals(base.values)
    # Draw directions mostly among the components that are badly fitted.
    misfit = np.maximum(residuals**2 - 1, 0) @ (cumulants.powers > 0) + _LEAST_MISFIT
    trials = random.normal(size=(cumulants.size, _TRIALS)) * np.sqrt(misfit)[:, None]
    trials /= np.linalg.norm(trials, axis=0)
    ones = np.ones(trials.shape[1])
    for _ in range(_ROUNDS):
        effects = criterion.whitener @ Mixture(cumulants, trials, ones, ones).by_shape()
        slopes = -(residuals @ effects)
        gains = (slopes**2 / (np.einsum("sj,sj->j", effects, effects) + SLIGHT)).reshape(2, -1).sum(axis=0)
        best = _unlike(trials, np.argsort(-gains, kind="stable"), count)
        chosen, signs = trials[:, best], np.sign(slopes.reshape(2, -1)[:, best])
        trials = chosen[:, np.arange(len(ones)) % len(best)]
        trials[:, len(best) :] += random.normal(size=(cumulants.size, len(ones) - len(best))) * (
            _SCATTER * np.sqrt(misfit / misfit.sum())[:, None]
        )
        trials /= np.linalg.norm(trials, axis=0)
    columns = np.linalg.solve(cumulants.basis, _LENGTH * chosen)
    return [
        Seed(column, _SKEWNESS * skew, kurt) for column, skew, kurt in zip(columns.T, *signs, strict=True)
    ]


def _unlike(directions: Floats, ranking: Indices, count: int) -> list[int]:
    chosen: list[int] = []
    allowed = np.ones(directions.shape[1], dtype=bool)
    for candidate in ranking:
        if allowed[candidate]:
            chosen.append(int(candidate))
            if len(chosen) == count:
                break
            allowed &= np.abs(directions[:, candidate] @ directions) < _ALIKE
    return chosen
