"""Guesses at one more source, from what a fit leaves unexplained."""

from dataclasses import dataclass

import numpy as np

from theorycheck.core.numerics import SLIGHT, Floats
from theorycheck.estimate.matching.criterion import Criterion, Mixture

# The directions that are drawn.
_TRIALS = 900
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
    effects = criterion.whitener @ Mixture(cumulants, trials, ones, ones).by_shape()
    slopes = -(residuals @ effects)
    gains = (slopes**2 / (np.einsum("sj,sj->j", effects, effects) + SLIGHT)).reshape(2, -1).sum(axis=0)
    best = [gains.argmax()]
    while len(best) < count and (gains := gains * (np.abs(trials[:, best[-1]] @ trials) < _ALIKE)).any():
        best.append(gains.argmax())
    columns, signs = (
        np.linalg.solve(cumulants.basis, _LENGTH * trials[:, best]),
        np.sign(slopes.reshape(2, -1)[:, best]),
    )
    return [
        Seed(column, _SKEWNESS * skew, kurt) for column, skew, kurt in zip(columns.T, *signs, strict=True)
    ]
