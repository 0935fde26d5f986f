"""Pruning against regressions fitted afresh, for which the first order is exact."""

import numpy as np
import pytest

from theorycheck.core import numerics


def regression(seed):
    random = np.random.default_rng(seed)
    design = random.normal(size=(40, 6)) @ random.normal(size=(6, 6))
    return design, design @ [2, 0, 0.1, 0, -1, 0] + random.normal(size=40)


def refit(design, response, kept):
    estimates = np.zeros(len(kept))
    estimates[kept] = np.linalg.lstsq(design[:, kept], response, rcond=None)[0]
    return estimates, np.sum((response - design @ estimates) ** 2)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("protected", [[], [1]])
def test_pruning_is_backward_elimination(seed, protected):
    design, response = regression(seed)
    every, expected = np.arange(6), np.ones(6, dtype=bool)
    start = refit(design, response, expected)[0]
    while True:
        squares = refit(design, response, expected)[1]
        free = [j for j in range(5) if expected[j] and j not in protected]
        rise, weakest = min((refit(design, response, expected & (every != j))[1] - squares, j) for j in free)
        if rise >= 4:
            break
        expected[weakest] = False
    covariance = np.linalg.inv(design.T @ design)
    estimates, kept = numerics.prune(
        start, covariance, 5, 4, lambda kept: kept & ~np.isin(range(5), protected)
    )
    assert kept.tolist() == expected[:5].tolist() and not kept.all()
    assert estimates == pytest.approx(refit(design, response, expected)[0], abs=1e-8)
