"""Trimming outlying rows, and a form of the table that forgets its columns' order, units and offsets."""

from dataclasses import dataclass

import numpy as np

from theorycheck.errors import TheoryCheckError
from theorycheck.estimate.data import Data, require_variation, standardised
from theorycheck.numerics.arrays import Flags, Floats, Indices

_CORE_SHARE = 0.85
# Rounding makes the same data in other units the same bits, so that the search takes the same path.
_GRID = 2.0**24


@dataclass(frozen=True)
class StandardTable:
    """`scores[:, i]` is the table's column `order[i]`, centred and divided by the signed `units[i]`."""

    names: tuple[str, ...]
    scores: Floats
    order: Indices
    units: Floats


def prepare(names: tuple[str, ...], values: Floats) -> StandardTable:
    scores, units = standardised(values)
    square = scores * scores
    skewness = (square * scores).mean(axis=0)
    correlation = scores.T @ scores / len(scores)
    # Columns of ranks, or of a design, have equal moments, and differ only in how they relate to others.
    keys = [np.abs(scores[0]), (correlation**2).sum(axis=0), np.abs(skewness), (square * square).mean(axis=0)]
    order = np.lexsort(np.round(keys, 7))
    first_away_from_mean = scores[(np.abs(scores) > 1e-3).argmax(axis=0), np.arange(len(names))]
    signs = np.sign(np.where(np.abs(skewness) > 1e-7, skewness, first_away_from_mean))
    rounded = np.round(np.ascontiguousarray((scores * signs)[:, order]) * _GRID) / _GRID
    return StandardTable(tuple(names[column] for column in order), rounded, order, (units * signs)[order])


def outlying(data: Data) -> Flags:
    """The rows so far from the rest that a few of them would decide every fourth cumulant.

    Distances are Mahalanobis distances from the tightest 85% of the rows, so outliers cannot hide each other.
    """
    rows, size = data.values.shape
    none = np.zeros(rows, dtype=bool)
    # Halves, so that differences cannot overflow.
    offsets = data.values / 2 - np.median(data.values / 2, axis=0)
    spread = np.quantile(np.abs(offsets), _CORE_SHARE, axis=0)
    if not spread.all() or rows < 20 * size:
        return none
    scores = np.clip(offsets / spread, -1e50, 1e50)
    distances = np.linalg.norm(scores, axis=1)
    try:
        for _ in range(4):
            distances = _distances(scores, distances <= np.quantile(distances, _CORE_SHARE))
        # The core understates the spread of a heavy tail, so the final distances use all ordinary rows.
        distances = _distances(scores, distances <= _tail_end(distances))
        limit = min(_tail_end(distances), np.sqrt(max(10 * size, 100)))
        far = distances > limit
        if far.sum() < max(4, rows / 1500):
            # A heavy tail puts a row or two just past any limit.
            far = distances > 1.5 * limit
        require_variation(data.names, data.values[~far])
    except (np.linalg.LinAlgError, TheoryCheckError):
        # The rare rows are all the variation that some column has.
        return none
    return np.asarray(far)


def _distances(scores: Floats, core: Flags) -> Floats:
    root = np.linalg.cholesky(np.cov(scores[core].T))
    return np.asarray(np.linalg.norm((scores - scores[core].mean(axis=0)) @ np.linalg.inv(root).T, axis=1))


def _tail_end(distances: Floats) -> float:
    """The distance that one table in a thousand would reach, were the tail exponential."""
    middle, high = np.quantile(distances, [0.5, _CORE_SHARE])
    rate = (high - middle) / np.log(0.5 / (1 - _CORE_SHARE))
    return float(max(high + rate * np.log(1000 * (1 - _CORE_SHARE) * len(distances)), 2 * high))
