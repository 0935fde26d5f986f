"""The methods "DOG" and "AOG" of Yang et al. (2022, Sections 4.4 and 5) on a float matrix, for comparison.

Entries and weights within a fixed threshold of 0 are taken as 0.
"""

import math
from itertools import product

import numpy as np

from theorycheck.core import limits
from theorycheck.core.numerics import Floats
from theorycheck.recovery.frame import Frame
from theorycheck.recovery.least_squares import FitTarget, MatrixFit, weights_of
from theorycheck.recovery.noisy import NoisyMatrix, undecided_recovery
from theorycheck.recovery.result import Recovery

# A graph fits if its relative residual is below this.
_FITS = 0.2


def _groups(target: FitTarget, threshold: float) -> tuple[list[int], list[list[int]]]:
    """The columns in causal order and their possible centres, by comparing thresholded supports.

    The row with the fewest unclaimed entries claims its largest; with noise it may have more than one.
    """
    sizes = np.abs(target.values)
    support = sizes > threshold
    rows, columns = list(range(len(sizes))), list(range(sizes.shape[1]))
    order, groups = [], []
    while columns:
        forced = int(target.pinned[rows].sum()) == len(columns)
        left = support[:, columns].sum(axis=1)
        centre = min(
            (row for row in rows if target.pinned[row] or not forced),
            key=lambda row: (left[row] or math.inf, support[row].sum(), not target.pinned[row]),
        )
        order.append(columns.pop(int(sizes[centre, columns].argmax())))
        alike = [row for row in rows if not target.pinned[row] and (support[row] == support[centre]).all()]
        # Enough rows must be left to claim the other columns.
        group = [centre] if target.pinned[centre] else alike[: len(rows) - len(columns)]
        groups.append(group)
        rows = [row for row in rows if row not in group]
    return order, groups


def _inverted(
    frame: Frame, target: FitTarget, order: list[int], rows: tuple[int, ...], threshold: float
) -> MatrixFit:
    """The model with these centres, without the weights that are within `threshold` of 0."""
    centres = np.array(rows, dtype=int)[np.argsort(order)]
    values = np.where(np.abs(target.values) > threshold, target.values, 0)
    pivots = target.values[centres].diagonal()
    pivots = np.where(pivots == 0, threshold or 1, pivots)
    square = np.ix_(rows, order)
    values[square] = np.tril(values[square], -1)
    coefficients = np.linalg.solve((values[centres] + np.diag(pivots)).T, values.T).T
    coefficients[square] = np.tril(coefficients[square], -1)
    weights = coefficients
    if frame.orientation.swaps_noises:
        units = np.ones(len(coefficients))
        units[centres] = pivots
        weights = coefficients * pivots / units[:, None]
    edges = np.abs(weights) > threshold
    return MatrixFit(target, centres, edges, coefficients * edges, pivots)


def recover_by_threshold(frame: Frame, values: Floats, method: str, threshold: float, steps: int) -> Recovery:
    """The sparsest of all choices of centres ("exhaustive"), or the first choice ("aog")."""
    data = NoisyMatrix.of(frame, values)
    height, width = values.shape
    if width > height or (width == height and not data.with_errors().has_false_errors(threshold)):
        data = data.with_errors()
    target = data.target
    order, groups = _groups(target, threshold)
    if method == "aog":
        groups = [group[:1] for group in groups]
    limits.enforce(math.prod(map(len, groups)), steps, "choices of centres for the exhaustive search")
    choices = (_inverted(frame, target, order, rows, threshold) for rows in product(*groups))
    fit = min(choices, key=lambda choice: choice.size)
    residual, warnings = data.relative_residual(fit.residuals), data.notices(fit)
    fits = residual < _FITS
    if not fits:
        warnings.append(f"the graph fits badly (relative residual {residual:.2g}). Do not rely on it")
    weights = weights_of(frame, fit)[0]
    reason = f"entries and weights within {threshold:g} of 0 were set to 0"
    return undecided_recovery(frame, weights, method, reason, fits=fits, residual=residual, warnings=warnings)
