"""Trimming outlying rows, and a form of the table that forgets its columns' order, units and offsets."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.numerics import Flags, Floats, Indices, floating_point
from theorycheck.estimate.data import Data, require_variation, standardised

# Distances are measured from this share of the rows, the tightest, which is found in so many rounds.
_CORE_SHARE, _CORE_ROUNDS = 0.85, 4
# With fewer rows for each column, the core's covariance is too rough to trim by.
_ROWS_TO_TRIM = 20
# Squares of larger scores could overflow.
_LARGEST_SCORE = 1e50
# An exponential tail reaches the limit in one table in so many.
_TABLES = 1000
# However heavy the tail, the limit's square is at most so much for each column, or so much in all.
_FAR_PER_COLUMN, _FAR_IN_ALL = 10, 100
# A heavy tail puts a few rows just past any limit. If no more than that are, the limit is widened.
_FEW_ROWS, _ROWS_PER_STRAY, _WIDENING = 4, 1500, 1.5
# Moments that agree to so many digits are tied, and a score below `_AT_MEAN` has no reliable sign.
_TIE_DIGITS, _AT_MEAN = 7, 1e-3
# Rounding makes the same data in other units the same bits, so that the search takes the same path.
_GRID = 2.0**24


@dataclass(frozen=True)
class StandardTable:
    """`scores[:, i]` is the table's column `order[i]`, centred and divided by the signed `units[i]`."""

    names: tuple[str, ...]
    scores: Floats
    order: Indices
    units: Floats


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def table_arithmetic() -> Iterator[None]:
    """One BLAS thread, which is faster on small matrices and adds up in the same order in every process."""
    cause = "some columns are nearly linear functions of others, or vary in only a few rows"
    with _thread_pools().limit(limits=1, user_api="blas"), floating_point(cause):
        yield


def prepare(names: tuple[str, ...], values: Floats) -> StandardTable:
    scores, units = standardised(values)
    square = scores * scores
    skewness = (square * scores).mean(axis=0)
    correlation = scores.T @ scores / len(scores)
    # Columns of ranks, or of a design, have equal moments, and differ only in how they relate to others.
    keys = [np.abs(scores[0]), (correlation**2).sum(axis=0), np.abs(skewness), (square * square).mean(axis=0)]
    order = np.lexsort(np.round(keys, _TIE_DIGITS))
    first_away_from_mean = scores[(np.abs(scores) > _AT_MEAN).argmax(axis=0), np.arange(len(names))]
    signs = np.sign(np.where(np.abs(skewness) > 10.0**-_TIE_DIGITS, skewness, first_away_from_mean))
    rounded = np.round(np.ascontiguousarray((scores * signs)[:, order]) * _GRID) / _GRID
    return StandardTable(tuple(names[column] for column in order), rounded, order, (units * signs)[order])


def outlying(data: Data, trim: bool) -> Flags:
    """The rows to `trim`: those so far from the rest that a few would decide every fourth cumulant.

    Distances are Mahalanobis distances from the tightest rows, so outliers cannot hide each other.
    """
    rows, size = data.values.shape
    none = np.zeros(rows, dtype=bool)
    if not trim:
        return none
    # Halves, so that differences cannot overflow.
    offsets = data.values / 2 - np.median(data.values / 2, axis=0)
    spread = np.quantile(np.abs(offsets), _CORE_SHARE, axis=0)
    if not spread.all() or rows < _ROWS_TO_TRIM * size:
        return none
    scores = np.clip(offsets / spread, -_LARGEST_SCORE, _LARGEST_SCORE)
    distances = np.linalg.norm(scores, axis=1)
    try:
        for _ in range(_CORE_ROUNDS):
            distances = _distances(scores, distances <= np.quantile(distances, _CORE_SHARE))
        # The core understates the spread of a heavy tail, so the final distances use all ordinary rows.
        distances = _distances(scores, distances <= _tail_end(distances))
        limit = min(_tail_end(distances), np.sqrt(max(_FAR_PER_COLUMN * size, _FAR_IN_ALL)))
        far = distances > limit
        if far.sum() < max(_FEW_ROWS, rows / _ROWS_PER_STRAY):
            far = distances > _WIDENING * limit
        require_variation(data.names, data.values[~far])
    except (np.linalg.LinAlgError, TheoryCheckError):
        # The rare rows are all the variation that some column has.
        return none
    return np.asarray(far)


def any_far(white: Floats) -> bool:
    """A quick look at whitened components, by row, for a sample that no ordinary tail would give."""
    return bool(np.einsum("ij,ij->j", white, white).max() > max(_FAR_PER_COLUMN * len(white), _FAR_IN_ALL))


def _distances(scores: Floats, core: Flags) -> Floats:
    root = np.linalg.cholesky(np.cov(scores[core].T))
    return np.asarray(np.linalg.norm((scores - scores[core].mean(axis=0)) @ np.linalg.inv(root).T, axis=1))


def _tail_end(distances: Floats) -> float:
    """The distance that a table would seldom reach, were the tail exponential."""
    middle, high = np.quantile(distances, [0.5, _CORE_SHARE])
    rate = (high - middle) / np.log(0.5 / (1 - _CORE_SHARE))
    return float(max(high + rate * np.log(_TABLES * (1 - _CORE_SHARE) * len(distances)), 2 * high))
