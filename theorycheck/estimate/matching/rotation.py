"""Square ICA, which gives the basis in which the cumulants are taken."""

from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import binom

from theorycheck.core.numerics import Floats

# The basis only has to be nearly independent, so a few sweeps over a grid of half degrees are enough.
_SWEEPS = 12
_SMALLEST_ANGLE = 2e-3
_ANGLES = np.linspace(-np.pi / 4, np.pi / 4, 181)


def whitening(centred: Floats) -> Floats:
    """The symmetric matrix that takes the columns to unit covariance."""
    values, vectors = np.linalg.eigh(centred.T @ centred / len(centred))
    return np.asarray((vectors / np.sqrt(values)) @ vectors.T)


def independent_basis(centred: Floats) -> Floats:
    """Q such that Qx is white and as near to independent as a square matrix can make it.

    Pairs of components are rotated to maximise their squared skewness and kurtosis (Comon 1994).
    Unlike a fixed-point iteration this needs no random start and cannot cycle.
    """
    basis = whitening(centred)
    components = basis @ centred.T
    for _ in range(_SWEEPS):
        before = basis.copy()
        for pair in map(list, combinations(range(len(basis)), 2)):
            if abs(angle := _best_angle(*components[pair])) > _SMALLEST_ANGLE:
                turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
                components[pair], basis[pair] = turn @ components[pair], turn @ basis[pair]
        if np.array_equal(basis, before):
            break
    return basis


@cache
def _rotated_powers(order: int) -> Any:
    """[axis, angle, k]: the weight of E[x^(order−k) y^k] in the moment of each rotated axis."""
    powers, angles = np.arange(order + 1), np.add.outer([0, np.pi / 2], _ANGLES)[..., None]
    return binom(order, powers) * np.cos(angles) ** (order - powers) * np.sin(angles) ** powers


def _best_angle(x: Floats, y: Floats) -> float:
    xx, xy, yy = x * x, x * y, y * y
    skewness = _rotated_powers(3) @ [xx @ x, xx @ y, yy @ x, yy @ y] / len(x)
    kurtosis = _rotated_powers(4) @ [xx @ xx, xx @ xy, xx @ yy, xy @ yy, yy @ yy] / len(x) - 3
    return float(_ANGLES[np.argmax((4 * skewness**2 + kurtosis**2).sum(axis=0))])
