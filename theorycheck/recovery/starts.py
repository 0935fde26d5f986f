"""A first structure for a noisy matrix, and the moves that change which of its columns are latents.

The start is ours: a greedy causal order, centres by linear assignment, and one stepwise regression per row.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment

from theorycheck.core.numerics import Floats, Indices
from theorycheck.graphs.dag import Dag, mask_of
from theorycheck.graphs.groupings import spare_latents
from theorycheck.recovery.least_squares import FitTarget, MatrixFit

# In noise variances: an entry above the first is taken as present, and one below the second as absent.
_PRESENT, _ABSENT = 12, 6
# A measured row owns no column at first if an absent entry would need to cancel this many variances.
_CANCELLED = 20

# A row, and the column that it comes to own, or None if it becomes a u-leaf.
Move = tuple[int, int | None]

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


def _first_latents(target: FitTarget, level: float) -> Indices:
    """The columns left once rows, the observed first, have taken those that they can own faithfully.

    A centre passes all its noises on to each row that its own noise reaches.
    """
    power = (target.standardised / level) ** 2
    present = power * (power > _PRESENT)
    width, absent = power.shape[1], power < _ABSENT
    # For each row and column, the square of the largest effect that passes through and does not show.
    passed = np.array([(absent * row).max(axis=1) for row in present])
    cancelled = np.array([(present * row[:, None]).max(axis=0) for row in passed]) / np.maximum(power, 1)
    costs = np.maximum(cancelled, _CANCELLED) + present.astype(bool).sum(axis=1, keepdims=True) / width
    pairs = np.argwhere((present > 0) & (target.pinned[:, None] | (cancelled < _CANCELLED))).tolist()
    owned: dict[int, int] = {}
    for row, column in sorted(
        pairs, key=lambda p: (not target.pinned[p[0]], costs[p[0], p[1]], -power[p[0], p[1]])
    ):
        on_a_cycle = any(present[row, other] and present[owner, column] for other, owner in owned.items())
        if column not in owned and row not in owned.values() and not on_a_cycle:
            owned[column] = row
    # An observed row that found no column still needs one, and takes the best that is left.
    for row in np.setdiff1d(np.flatnonzero(target.pinned), list(owned.values())):
        if len(owned) < width:
            owned[max(set(range(width)) - owned.keys(), key=lambda column: power[row, column])] = row
    return np.setdiff1d(np.arange(width), list(owned))


def _resized(fit: MatrixFit, rows: Indices) -> MatrixFit:
    """The fit with only these `rows`, and a target whose latents are the centres past the seen rows."""
    latents = np.argsort(fit.centres)[np.count_nonzero(~fit.is_latent) :]
    target = fit.target.with_latents(latents)
    return MatrixFit(
        target, np.searchsorted(rows, fit.centres), fit.edges[rows], fit.coefficients[rows], fit.pivots
    )


def _freed(fit: MatrixFit, column: int) -> MatrixFit:
    """The same fitted matrix with the centre of `column` as a u-leaf, and its noise as a latent."""
    centre, height = fit.centres[column], len(fit.edges)
    # The latent starts as a u-leaf: the centre less its parents.
    equation = np.where(np.arange(len(fit.centres)) == column, 1, -fit.coefficients[centre])
    coefficients = np.vstack([fit.coefficients, equation * fit.target.scale / fit.pivots[column]])
    edges = np.vstack([fit.edges, fit.edges[centre] | (equation != 0)])
    freed = MatrixFit(fit.target, fit.centres, edges, coefficients, fit.pivots).swapped(height, column)
    freed.edges[height], freed.coefficients[height] = False, 0
    return _resized(freed, np.arange(height + 1))


def _taken(fit: MatrixFit, leaf: int, column: int) -> MatrixFit:
    """The same fitted matrix with the latent of `column` as the own noise of `leaf`."""
    return _resized(fit.swapped(leaf, column), np.delete(np.arange(len(fit.edges)), fit.centres[column]))


def moves(fit: MatrixFit) -> Iterator[Move]:
    """Each row with a latent parent that it can own, and then each measured centre that can do without."""
    if not fit.target.is_mixed:
        return
    yield from map(tuple, np.argwhere(fit.last_parents & fit.is_latent).tolist())
    yield from ((row, None) for row in sorted(fit.centres.tolist()) if not fit.target.pinned[row])


def moved(fit: MatrixFit, row: int, column: int | None) -> MatrixFit:
    for own in np.flatnonzero(fit.centres == row).tolist():
        fit = _freed(fit, own)
    return fit if column is None else _taken(fit, row, column)


def with_fewest_latents(fit: MatrixFit) -> MatrixFit:
    """The same fitted matrix without the latents that can be u-leaves' noises, even if that adds edges."""
    # A centre has more ancestors than any of its parents, so this is a causal order.
    order = np.argsort(fit.support[fit.centres].sum(axis=1))
    rows = [*fit.centres[order], *fit.leaves]
    dag = Dag([mask_of(np.flatnonzero(fit.edges[row, order]).tolist()) for row in rows])
    latents = mask_of(np.flatnonzero(fit.is_latent[order]).tolist())
    for latent, leaf in spare_latents(dag, mask_of(range(len(order), len(rows))), latents).items():
        fit = _taken(fit, rows[leaf], order[latent])
    return fit


def _column_order(target: FitTarget, level: float) -> Indices:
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
    return np.array(order)


def _choose_centres(target: FitTarget, order: Indices, level: float) -> Indices:
    """For each column a row with a sound pivot, little after it, and few entries before it."""
    power = (target.standardised[:, order] / level) ** 2
    after = power @ np.tri(len(order), k=-1)
    weakness = np.maximum(0, 1 - power / _SOUND_PIVOT**2) * 4 * _SOUND_PIVOT**2 + _HUGE * (power == 0)
    entries = np.minimum(power, _ENTRY_CAP).sum(axis=1, keepdims=True)
    # Sparsity only breaks ties: it must never outweigh a weak pivot.
    costs = np.minimum(
        after + weakness + entries * _SPARSITY_CAP / max(entries.max(), _SPARSITY_CAP), 2 * _HUGE
    )
    seen = len(target.seen.values)
    costs[seen:] = np.where(power[seen:] > 0, 0, np.inf)
    # The rows that are left over become u-leaves, which a pinned row cannot.
    spare = np.where(target.pinned[:, None], np.inf, np.zeros(len(costs) - len(order)))
    places = linear_sum_assignment(np.hstack([costs, spare]))[1]
    return np.argsort(places)[np.argsort(order)]


def layout(target: FitTarget, level: float) -> tuple[FitTarget, Indices, Indices]:
    """The matrix with any latents' rows, its columns in causal order, and their centres."""
    if target.is_mixed:
        target = target.with_latents(_first_latents(target, level))
    order = _column_order(target, level)
    return target, order, _choose_centres(target, order, level)


def _stepwise(regressors: Floats, response: Floats, penalty: float) -> Floats:
    """Stepwise regression by the sweep operator (Goodnight 1979). Unchosen coefficients are exactly 0."""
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


def regress_rows(target: FitTarget, order: Indices, centres: Indices, penalty: float) -> MatrixFit:
    """Each row regressed on the *fitted* rows before it, so that their noise does not spread."""
    values = target.values
    roots = np.sqrt(target.weights)
    coefficients, basis = np.zeros(values.shape), np.zeros((len(order), len(order)))
    pivots = values[centres].diagonal()
    for place, row in enumerate([*centres[order], *np.setdiff1d(range(len(values)), centres)]):
        earlier = order[:place]
        regressors = basis[np.ix_(earlier, earlier)] * roots[row, earlier]
        coefficients[row, earlier] = _stepwise(regressors, target.standardised[row, earlier], penalty)
        if place < len(order):
            column = order[place]
            basis[column] = coefficients[row] @ basis
            basis[column, column] = pivots[column]
    return MatrixFit(target, centres, coefficients != 0, coefficients, pivots)
