"""From a fit of the working matrix to the model's edges and weights.

The transpose does not carry scale, so this is where the families differ. Where a group trades noises, each
own noise has the weight 1 and a latent keeps its column's scale. Otherwise the coefficients are the weights,
but for those of a mixed model's latents, which keep their columns' scales too.
"""

import math

import numpy as np

from theorycheck.models.assembly import Edge
from theorycheck.numerics.arrays import Floats, Indices
from theorycheck.recovery.frame import Frame, Naming
from theorycheck.recovery.noisy.least_squares import MatrixFit


def naming_of(frame: Frame, fit: MatrixFit) -> Naming:
    return Naming(frame, fit.centres.tolist(), [np.flatnonzero(row).tolist() for row in fit.edges])


def weight_matrix(frame: Frame, centres: Indices, coefficients: Floats, pivots: Floats) -> Floats:
    """The weight that each coefficient stands for, up to a latent's sign."""
    if not frame.orientation.swaps_noises:
        return coefficients
    units = np.ones(len(coefficients))
    units[centres] = pivots
    return coefficients * pivots / units[:, None]


def weights_of(frame: Frame, fit: MatrixFit) -> tuple[Floats, Floats]:
    """The weights of the edges, and their derivatives by the fit's parameters."""
    values, slopes = fit.parameters[: fit.size].copy(), np.eye(fit.size, len(fit.parameters))
    # A latent's sign makes its first weight positive.
    if not frame.orientation.swaps_noises:
        columns = fit.positions[1]
        for column in np.flatnonzero(fit.centres >= len(frame.names)):
            out = np.flatnonzero(columns == column)
            pivot, sign = fit.pivots[column], np.sign(values[out[:1]] * fit.pivots[column])
            slopes[out, out], slopes[out, fit.size + column] = sign * pivot, sign * values[out]
            values[out] *= sign * pivot
        return values, slopes
    column_of = {int(row): column for column, row in enumerate(fit.centres)}
    signs: dict[int, float] = {}
    for index, (row, column) in enumerate(zip(*(part.tolist() for part in fit.positions), strict=True)):
        coefficient, pivot = values[index], fit.pivots[column]
        own = column_of.get(row)
        unit = (
            signs.setdefault(row, math.copysign(1, coefficient * pivot)) if own is None else fit.pivots[own]
        )
        values[index] = coefficient * pivot / unit
        slopes[index, [index, fit.size + column]] = pivot / unit, coefficient / unit
        if own is not None:
            slopes[index, fit.size + own] = -values[index] / unit
    return values, slopes


def edges_of(frame: Frame, fit: MatrixFit) -> list[Edge]:
    naming = naming_of(frame, fit)
    return [naming.edge(int(row), int(column)) for row, column in zip(*fit.positions, strict=True)]
