"""A first structure for a noisy matrix, and which of its columns are latents.

The start is ours: a greedy causal order, centres by linear assignment, and one forward regression per row.
"""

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


def taken(fit: MatrixFit, leaf: int, column: int) -> MatrixFit:
    """The same fitted matrix with the latent of `column` as the own noise of `leaf`."""
    rows, fit = np.delete(np.arange(len(fit.edges)), fit.centres[column]), fit.swapped(leaf, column)
    target = fit.target.with_latents(np.argsort(fit.centres)[np.count_nonzero(~fit.is_latent) :])
    centres = np.searchsorted(rows, fit.centres)
    return MatrixFit(target, centres, fit.edges[rows], fit.coefficients[rows], fit.pivots)


def with_fewest_latents(fit: MatrixFit) -> MatrixFit:
    """The same fitted matrix without the latents that can be u-leaves' noises, even if that adds edges."""
    # A centre has more ancestors than any of its parents, so this is a causal order.
    order = np.argsort(fit.support[fit.centres].sum(axis=1))
    rows = [*fit.centres[order], *fit.leaves]
    dag = Dag([mask_of(np.flatnonzero(fit.edges[row, order]).tolist()) for row in rows])
    latents = mask_of(np.flatnonzero(fit.is_latent[order]).tolist())
    for latent, leaf in spare_latents(dag, mask_of(range(len(order), len(rows))), latents).items():
        fit = taken(fit, rows[leaf], order[latent])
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


def _selected(regressors: Floats, response: Floats, penalty: float) -> Floats:
    """Regression by forward selection. Unchosen coefficients are exactly 0."""
    # The regressors and then the response, each less what the chosen ones explain.
    rest, chosen = np.vstack([regressors, response]), []
    floors, price = _COLLINEAR * (regressors**2).sum(axis=1), max(penalty, _ROUNDING * response @ response)
    for _ in regressors:
        norms = (rest[:-1] ** 2).sum(axis=1)
        gains = (rest[:-1] @ rest[-1]) ** 2 / np.where(norms > floors, norms, np.inf)
        if not gains[best := gains.argmax()] > price:
            break
        rest -= np.outer(rest @ rest[best], rest[best] / norms[best])
        chosen.append(best)
    coefficients = np.zeros(len(regressors))
    coefficients[chosen] = np.linalg.lstsq(regressors[chosen].T, response, rcond=None)[0]
    return coefficients


def regress_rows(target: FitTarget, order: Indices, centres: Indices, penalty: float) -> MatrixFit:
    """Each row regressed on the *fitted* rows before it, so that their noise does not spread."""
    values = target.values
    roots = np.sqrt(target.weights)
    coefficients, basis = np.zeros(values.shape), np.zeros((len(order), len(order)))
    pivots = values[centres].diagonal()
    for place, row in enumerate([*centres[order], *np.setdiff1d(range(len(values)), centres)]):
        earlier = order[:place]
        regressors = basis[np.ix_(earlier, earlier)] * roots[row, earlier]
        coefficients[row, earlier] = _selected(regressors, target.standardised[row, earlier], penalty)
        if place < len(order):
            column = order[place]
            basis[column] = coefficients[row] @ basis
            basis[column, column] = pivots[column]
    return MatrixFit(target, centres, coefficients != 0, coefficients, pivots)
