"""Which columns of a mixed model's noisy matrix are latents: a first guess, and the moves that change it."""

from collections.abc import Iterator

import numpy as np

from theorycheck.graphs.dag import mask_of
from theorycheck.graphs.groupings import spare_latents
from theorycheck.numerics.arrays import Indices
from theorycheck.recovery.noisy.least_squares import MatrixFit, Target

# In noise variances: an entry above the first is taken as present, and one below the second as absent.
_PRESENT, _ABSENT = 12, 6
# A measured row owns no column at first if an absent entry would need to cancel this many variances.
_CANCELLED = 20

# A row, and the column that it comes to own, or None if it becomes a u-leaf.
Move = tuple[int, int | None]


def first_latents(target: Target, level: float) -> Indices:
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
    for row in sorted(set(np.flatnonzero(target.pinned).tolist()) - set(owned.values())):
        if len(owned) < width:
            owned[max(set(range(width)) - owned.keys(), key=lambda column: power[row, column])] = row
    return np.setdiff1d(np.arange(width), list(owned))


def _resized(fit: MatrixFit, centres: Indices, rows: Indices) -> MatrixFit:
    """The fit with only these `rows`, and a target whose latents are the `centres` past the seen rows."""
    place = np.zeros(len(fit.edges), dtype=np.intp)
    place[rows] = np.arange(len(rows))
    latents = np.argsort(centres)[np.count_nonzero(centres < len(fit.target.seen.values)) :]
    target = fit.target.with_latents(latents)
    return MatrixFit(target, place[centres], fit.edges[rows], fit.coefficients[rows], fit.pivots)


def _freed(fit: MatrixFit, column: int) -> MatrixFit:
    """The same fitted matrix with the centre of `column` as a u-leaf, and its noise as a latent."""
    centre, height = fit.centres[column], len(fit.edges)
    # The latent starts as a u-leaf: the centre less its parents.
    equation = np.where(np.arange(len(fit.centres)) == column, 1, -fit.coefficients[centre])
    coefficients = np.vstack([fit.coefficients, equation * fit.target.scale / fit.pivots[column]])
    edges = np.vstack([fit.edges, fit.edges[centre] | (equation != 0)])
    freed = MatrixFit(fit.target, fit.centres, edges, coefficients, fit.pivots).swapped(height, column)
    freed.edges[height], freed.coefficients[height] = False, 0
    return _resized(freed, freed.centres, np.arange(height + 1))


def _taken(fit: MatrixFit, leaf: int, column: int) -> MatrixFit:
    """The same fitted matrix with the latent of `column` as the own noise of `leaf`."""
    taken = fit.swapped(leaf, column)
    return _resized(taken, taken.centres, np.delete(np.arange(len(fit.edges)), fit.centres[column]))


def moves(fit: MatrixFit) -> Iterator[Move]:
    """Each row with a latent parent that it can own, and then each measured centre that can do without."""
    if not fit.target.is_mixed:
        return
    seen = len(fit.target.seen.values)
    latents = np.flatnonzero(fit.centres >= seen)
    # A latent that also arrives through another parent would close a cycle.
    indirect = fit.edges @ (fit.support[fit.centres] & ~np.eye(len(fit.centres), dtype=bool))
    for row, latent in np.argwhere(((fit.coefficients != 0) & ~indirect)[:, latents]).tolist():
        yield row, int(latents[latent])
    yield from ((row, None) for row in sorted(fit.centres.tolist()) if not fit.target.pinned[row])


def moved(fit: MatrixFit, row: int, column: int | None) -> MatrixFit:
    for own in np.flatnonzero(fit.centres == row).tolist():
        fit = _freed(fit, own)
    return fit if column is None else _taken(fit, row, column)


def with_fewest_latents(fit: MatrixFit) -> MatrixFit:
    """The same fitted matrix without the latents that can be u-leaves' noises, even if that adds edges."""
    if not fit.target.latents:
        return fit
    order, leaves, dag = fit.graph
    latents = mask_of(
        v for v, column in enumerate(order) if fit.centres[column] >= len(fit.target.seen.values)
    )
    for latent, leaf in spare_latents(dag, mask_of(range(len(order), len(dag))), latents).items():
        fit = _taken(fit, leaves[leaf - len(order)], order[latent])
    return fit
