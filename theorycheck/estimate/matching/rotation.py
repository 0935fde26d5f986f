"""Square ICA, which gives the basis in which the cumulants are taken."""

import numpy as np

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

    Pairs of components are rotated to maximise their squared skewness and kurtosis (Comon's contrast).
    Unlike a fixed-point iteration this needs no random start and cannot cycle.
    """
    basis = whitening(centred)
    components = basis @ centred.T
    size = len(basis)
    cubes, fourths = _rotated_powers(3), _rotated_powers(4)
    moved = np.ones(size, dtype=bool)
    for _ in range(_SWEEPS):
        stale, moved = moved, np.zeros(size, dtype=bool)
        for first in range(size):
            for second in range(first + 1, size):
                if not (stale[first] or stale[second] or moved[first] or moved[second]):
                    continue
                angle = _best_angle(components[first], components[second], cubes, fourths)
                if abs(angle) > _SMALLEST_ANGLE:
                    pair = [first, second]
                    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
                    components[pair], basis[pair] = turn @ components[pair], turn @ basis[pair]
                    moved[pair] = True
    return basis


def _rotated_powers(order: int) -> Floats:
    """[axis, angle, k]: the weight of E[x^(order−k) y^k] in the moment of each rotated axis."""
    binomials = np.array([1, 3, 3, 1] if order == 3 else [1, 4, 6, 4, 1])
    powers = np.arange(order + 1)
    angles = np.stack([_ANGLES, _ANGLES + np.pi / 2])[..., None]
    return np.asarray(binomials * np.cos(angles) ** (order - powers) * np.sin(angles) ** powers)


def _best_angle(x: Floats, y: Floats, cubes: Floats, fourths: Floats) -> float:
    xx, xy, yy = x * x, x * y, y * y
    skewness = cubes @ np.array([xx @ x, xx @ y, yy @ x, yy @ y]) / len(x)
    kurtosis = fourths @ np.array([xx @ xx, xx @ xy, xx @ yy, xy @ yy, yy @ yy]) / len(x) - 3
    return float(_ANGLES[np.argmax((4 * skewness**2 + kurtosis**2).sum(axis=0))])
