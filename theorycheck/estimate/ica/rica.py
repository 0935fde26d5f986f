"""The paper's ICA: Reconstruction ICA on subsamples, with the doubtful entries pruned."""

import numpy as np
from scipy.optimize import linear_sum_assignment, minimize
from scipy.special import stdtrit

from theorycheck.core.arguments import ModelFamily
from theorycheck.core.numerics import Floats
from theorycheck.estimate.data import standardised
from theorycheck.estimate.matching.rotation import whitening

# The paper's protocol: so many subsamples, each with this share of the rows.
RESAMPLES, _SHARE = 50, 0.8
# An entry is pruned if its 95% interval, widened by its family's margin, holds 0.
_QUANTILE = 0.975
_MARGINS = {"ur": 0.1, "me": 0.2}
# The fit to all rows is the best of this many, and every subsample starts from it.
_STARTS = 3
_STOPPING = {"maxiter": 200, "ftol": 1e-6}


def reconstruction_cost(flat: Floats, white: Floats, covariance: Floats) -> tuple[float, Floats]:
    """Le et al.'s objective, with the contrast for sub-Gaussian sources, and its gradient."""
    columns = flat.reshape(len(covariance), -1)
    gap = columns @ columns.T - np.eye(len(covariance))
    features = 2 * white @ columns
    sizes = np.abs(features)
    decay = np.exp(-2 * sizes)
    contrast = (sizes.sum() + np.log1p(decay).sum()) / (2 * len(white))
    slopes = np.copysign((1 - decay) / (1 + decay), features)
    gradient = 2 * (gap @ covariance + covariance @ gap) @ columns - white.T @ slopes / len(white)
    return float(np.sum(gap @ covariance * gap) - contrast), gradient.ravel()


def _rica(white: Floats, start: Floats) -> tuple[float, Floats]:
    covariance = white.T @ white / len(white)
    found = minimize(
        reconstruction_cost, start.ravel(), (white, covariance), "L-BFGS-B", True, options=_STOPPING
    )
    columns = found.x.reshape(start.shape)
    return found.fun, columns


def pruned_mixing(values: Floats, sources: int, family: ModelFamily, seed: int) -> Floats:
    """The mean mixing matrix over resamples, each column's largest entry 1, its doubtful entries 0."""
    random = np.random.default_rng(seed)
    scores, units = standardised(values)
    sphere = whitening(scores)
    white, colour = scores @ sphere, np.linalg.inv(sphere) * (units / units.max())[:, None]
    fits = [
        _rica(white, random.normal(size=(len(units), sources)) / np.sqrt(sources)) for _ in range(_STARTS)
    ]
    reference = min(fits, key=lambda fit: fit[0])[1]
    largest = np.abs(colour @ reference).argmax(axis=0)
    draws = []
    for _ in range(RESAMPLES):
        _, columns = _rica(white[random.permutation(len(white))[: int(_SHARE * len(white))]], reference)
        _, match = linear_sum_assignment(np.abs(reference.T @ columns), maximize=True)
        mixing = colour @ columns[:, match]
        draws.append(mixing / (np.abs(mixing).max(axis=0) * np.sign(mixing[largest, np.arange(sources)])))
    mean = np.mean(draws, axis=0)
    interval = stdtrit(RESAMPLES - 1, _QUANTILE) * np.std(draws, axis=0, ddof=1) / np.sqrt(RESAMPLES)
    kept = np.abs(mean) > interval + _MARGINS[family]
    # No source may vanish, and no variable be left without one.
    kept[largest, np.arange(sources)] = True
    kept[np.arange(len(units)), np.abs(mean).argmax(axis=1)] = True
    return np.asarray(mean * kept)
