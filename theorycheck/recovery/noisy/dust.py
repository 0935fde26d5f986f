"""Telling the dust that inversion leaves for zeros from entries that are only in small units."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from theorycheck.numerics.arrays import LEAST_FLOAT, SLIGHT, Flags, Floats

# An entry above this share of its row and column is sound, and one below `_DUST` once balanced is not.
_SURELY_SOUND, _DUST = 1e-6, 1e-11
_BALANCING_ROUNDS = 20
# The logarithm of the largest rescaling, about 1e150, which keeps every entry within floating point.
_LARGEST_LOG = 345


def balance(values: Floats, used: Flags) -> Floats:
    """The matrix rescaled by rows and columns so that the `used` entries are as near to 1 as can be."""
    logs = np.log(np.abs(values), out=np.zeros(values.shape), where=used)
    counts, sums = np.maximum(used.sum(axis=0), 1), logs.sum(axis=0)
    shares = used / counts
    laplacian = np.diag(used.sum(axis=1) + SLIGHT) - shares @ used.T
    by_row = np.linalg.solve(laplacian, logs.sum(axis=1) - shares @ sums)
    by_column = (sums - by_row @ used) / counts
    return np.asarray(values * np.exp(np.clip(-by_row[:, None] - by_column, -_LARGEST_LOG, _LARGEST_LOG)))


def _linked(used: Flags) -> Flags:
    """The entries whose row and column the `used` entries connect, and so put on one scale."""
    rows, columns = np.nonzero(used)
    links = coo_array((np.ones(len(rows)), (rows, columns + len(used))), shape=(sum(used.shape),) * 2)
    part = connected_components(links, directed=False)[1]
    return np.asarray(part[: len(used), None] == part[len(used) :])


def with_less_and_less_dust(values: Floats) -> list[Floats]:
    """The matrix; then without the dust that inversion leaves for zeros; then without all that may be dust.

    An entry that is tiny in its row and column may only be in small units. It is surely dust if it stays
    tiny when the other entries fix the units. Dust is rescaled with its row and column, so the entries
    trusted at first are the large ones, and the rest are let in as the units settle.
    """
    sizes = np.abs(values)
    for axis in (0, 1):
        sizes = sizes / np.maximum(sizes.max(axis=axis, keepdims=True, initial=0), LEAST_FLOAT)
    sound = sizes > _SURELY_SOUND
    if (sound == (values != 0)).all():
        return [values]
    for _ in range(_BALANCING_ROUNDS):
        linked = _linked(sound)
        settled = linked & (np.abs(balance(values, sound)) > _DUST)
        if (settled == sound).all():
            break
        sound = settled
    if (sound == (values != 0)).all():
        return [values]
    return [values, np.where(sound | ~linked, values, 0), np.where(sound, values, 0)]
