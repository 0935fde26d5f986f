"""Rows that depend on those before them, as in a time series, a trend or a cluster."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from theorycheck.core.numerics import TINY, Floats

# The distances between rows that are compared: neighbours, and the usual seasons.
_LAGS = (1, 2, 3, 4, 5, 6, 7, 12, 24, 52)
# The share of tables with independent rows in which a correlation passes for real.
_FALSE_ALARMS = 0.001
# A weaker correlation changes no standard error by much, however many rows prove it.
_LEAST_CORRELATION = 0.1
# The degree of the curve by which a column may follow the one that the table is sorted by.
_CURVE = 7


class Serial(NamedTuple):
    """A column's rank correlation with itself `lag` rows earlier, or with the row's number if that is 0."""

    column: int
    lag: int
    correlation: float


def serial_columns(scores: Floats, keys: Floats) -> list[Serial]:
    """The strongest sign in each column that has one. Sorting by one of the `keys` is no dependence."""
    steps = np.sign(np.diff(keys / 2, axis=0))
    is_sorted = (steps.min(axis=0) >= 0) | (steps.max(axis=0) <= 0)
    sorted_by = np.flatnonzero(is_sorted & steps.any(axis=0))
    columns = np.arange(scores.shape[1])
    if sorted_by.size:
        columns = columns[columns != sorted_by[0]]
        scores = _beside(keys[:, sorted_by[0]], scores[:, columns])
    found = _signs(scores)
    if not found and len(columns) > 1:
        # A series can hide in a small noise, behind independent causes.
        found = _signs(scores @ np.linalg.pinv(scores.T @ scores))
    return [sign._replace(column=int(columns[sign.column])) for sign in found]


def _beside(key: Floats, scores: Floats) -> Floats:
    """What is left of `scores` beside a smooth function of `key`."""
    curve = np.polynomial.legendre.legvander(ranks(key[:, None])[:, 0] / np.sqrt(3), _CURVE)
    design = np.column_stack([curve, key / np.abs(key).max()])
    return np.asarray(scores - design @ np.linalg.lstsq(design, scores, rcond=None)[0])


def ranks(columns: Floats) -> Floats:
    """Mid-ranks, spread evenly over the range of a uniform variable with mean 0 and variance 1."""
    found = np.empty(columns.shape, order="F")
    for place, column in enumerate(columns.T):
        _, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
        found[:, place] = (np.cumsum(counts) - counts / 2)[inverse]
    return np.asarray((found / len(columns) - 0.5) * np.sqrt(12))


def _signs(scores: Floats) -> list[Serial]:
    rows, size = scores.shape
    time = ranks(np.arange(rows, dtype=float)[:, None])
    level = ranks(scores)
    level /= level.std(axis=0) + TINY
    lags = [0, *(lag for lag in _LAGS if 4 * lag < rows)]
    limit = -ndtri(_FALSE_ALARMS / (4 * size * len(lags)))
    found: dict[int, Serial] = {}
    for lag in lags:
        products = level[lag:] * (level[:-lag] if lag else time)
        correlations = products.mean(axis=0)
        # Where a column is nearly constant, one coincidence would pass for proof without its own variance.
        variances = np.maximum(1, np.einsum("rc,rc->c", products, products) / len(products) - correlations**2)
        least = np.maximum(limit * np.sqrt(variances / len(products)), _LEAST_CORRELATION)
        for column in np.flatnonzero(np.abs(correlations) > least).tolist():
            if column not in found or abs(correlations[column]) > abs(found[column].correlation):
                found[column] = Serial(column, lag, float(np.clip(correlations[column], -1, 1)))
    return sorted(found.values())
