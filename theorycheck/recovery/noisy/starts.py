"""A first structure for a noisy matrix: a causal order, centres, and one regression per row."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from theorycheck.numerics.arrays import Floats, Indices
from theorycheck.recovery.noisy.latents import first_latents
from theorycheck.recovery.noisy.least_squares import MatrixFit, Target

# An entry this many noise levels from 0 is a sound pivot.
_SOUND_PIVOT = 5
# The cost of a pivot that is exactly 0, finite so that an assignment always exists.
_HUGE = 1e12
# In noise variances: what any row is taken to leave outside, and the least that its largest entry counts for.
_NOISE_OUTSIDE, _LEAST_CLAIM = 4, 1e-6
# In noise variances: the most that one entry counts against a row's sparsity, and that all of them do.
_ENTRY_CAP, _SPARSITY_CAP = 12, 30
# Shares of a sum of squares below which a regressor is collinear, and a gain is only rounding.
_COLLINEAR, _ROUNDING = 1e-12, 1e-14
# A stepwise regression stops after this many steps for each regressor.
_STEPS_PER_REGRESSOR = 3


def _column_order(target: Target, level: float) -> Indices:
    """Claim in turn the column that leaves least of some row outside the claimed columns."""
    power = target.standardised**2
    seen = len(power) - target.latents
    order = power[seen:].argmax(axis=1).tolist()
    rows, columns = list(range(seen)), [column for column in range(power.shape[1]) if column not in order]
    while columns:
        block = power[np.ix_(rows, columns)]
        largest = block.max(axis=1)
        outside = np.sort(block, axis=1)[:, :-1].sum(axis=1)
        # The floor keeps a row of pure noise from claiming a column, and the cap a very long row.
        badness = (outside + _NOISE_OUTSIDE * level**2) / np.clip(
            largest, _LEAST_CLAIM * level**2, target.scale**2 + level**2
        )
        best = int(badness.argmin())
        order.append(columns.pop(int(block[best].argmax())))
        del rows[best]
    return np.array(order, dtype=np.intp)


def _choose_centres(target: Target, order: Indices, level: float) -> Indices:
    """For each column a row with a sound pivot, little after it, and few entries before it."""
    power = (target.standardised[:, order] / level) ** 2
    after = np.zeros_like(power)
    after[:, :-1] = np.cumsum(power[:, :0:-1], axis=1)[:, ::-1]
    weakness = np.maximum(0, 1 - power / _SOUND_PIVOT**2) * 4 * _SOUND_PIVOT**2 + _HUGE * (power == 0)
    entries = np.minimum(power, _ENTRY_CAP).sum(axis=1, keepdims=True)
    # Sparsity only breaks ties: it must never outweigh a weak pivot.
    costs = np.minimum(
        after + weakness + entries * _SPARSITY_CAP / max(entries.max(), _SPARSITY_CAP), 2 * _HUGE
    )
    latents = np.arange(len(costs) - target.latents, len(costs))
    costs[latents] = np.where(power[latents] > 0, 0, np.inf)
    # The rows that are left over become u-leaves, which a pinned row cannot.
    spare = np.where(target.pinned, np.inf, 0)[:, None].repeat(len(costs) - len(order), axis=1)
    rows, places = linear_sum_assignment(np.hstack([costs, spare]))
    centres = np.empty(len(order), dtype=np.intp)
    centres[order[places[places < len(order)]]] = rows[places < len(order)]
    return centres


def layout(target: Target, level: float) -> tuple[Target, Indices, Indices]:
    """The matrix with any latents' rows, its columns in causal order, and their centres."""
    if target.is_mixed:
        target = target.with_latents(first_latents(target, level))
    order = _column_order(target, level)
    return target, order, _choose_centres(target, order, level)


def mass_against_order(target: Target, order: Indices, centres: Indices) -> tuple[float, int]:
    """The sum of squares and the number of the non-zero entries that the order says are noise."""
    above = np.triu(target.standardised[np.ix_(centres[order], order)], 1)
    return float((above**2).sum()), int(np.count_nonzero(above))


def _stepwise(regressors: Floats, response: Floats, penalty: float) -> Floats:
    """Forward-backward regression by the sweep operator. Unchosen coefficients are exactly 0."""
    stacked = np.vstack([regressors, response])
    table = stacked @ stacked.T
    norms, chosen = np.diag(table)[:-1].copy(), np.zeros(len(regressors), dtype=bool)
    for _ in range(_STEPS_PER_REGRESSOR * len(regressors)):
        diagonal = np.diag(table)[:-1]
        usable = chosen | (diagonal > _COLLINEAR * norms)
        worth = np.divide(table[:-1, -1] ** 2, np.abs(diagonal), out=np.zeros(len(norms)), where=usable)
        gains = np.where(chosen, penalty - worth, worth - penalty)
        best = int(gains.argmax())
        if gains[best] <= 0 or (not chosen[best] and worth[best] < _ROUNDING * (response @ response)):
            break
        pivot, line = table[best, best], table[best].copy()
        table -= np.outer(line, line / pivot)
        table[best] = table[:, best] = line / abs(pivot)
        table[best, best] = -1 / pivot
        chosen[best] = not chosen[best]
    return np.asarray(table[:-1, -1] * chosen)


def regress_rows(target: Target, order: Indices, centres: Indices, penalty: float) -> MatrixFit:
    """Each row regressed on the *fitted* rows before it, so that their noise does not spread."""
    values = target.values
    roots = np.ones(values.shape) if target.weights is None else np.sqrt(target.weights)
    coefficients, basis = np.zeros(values.shape), np.zeros((len(order), len(order)))
    pivots = values[centres, np.arange(len(order))]

    def regress(row: int, columns: Indices) -> None:
        regressors = basis[np.ix_(columns, columns)] * roots[row, columns]
        coefficients[row, columns] = _stepwise(
            regressors, values[row, columns] * roots[row, columns], penalty
        )

    for place, column in enumerate(order):
        regress(centres[column], order[:place])
        basis[column] = coefficients[centres[column]] @ basis
        basis[column, column] = pivots[column]
    for leaf in np.setdiff1d(np.arange(len(values)), centres):
        regress(leaf, order)
    return MatrixFit(target, centres, coefficients != 0, coefficients, pivots)
