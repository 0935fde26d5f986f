"""Standard errors and tests. They use each row's influence, so they do not trust the weights of the fit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import chdtrc

from theorycheck.core.numerics import TINY, Floats
from theorycheck.estimate.matching.criterion import Criterion, inverse_root
from theorycheck.estimate.matching.rotation import independent_basis

# A smaller p-value is printed as a bound.
_LEAST_SHOWN = 1e-10
# Below this mean of J the model has as many parameters as there are statistics.
_SATURATED = 0.5
# A smaller share of a form's square is what the ridge and rounding leave.
_LEAST_LEFT = 1e-6
# The table looks Gaussian if no component departs at the first level, which is shared among them. If one
# does, those that do not depart at the second look Gaussian.
_ANY_DEPARTS, _ONE_DEPARTS = 0.001, 0.02
# The test of normality is not valid on fewer.
_LEAST_ROWS = 20


@dataclass(frozen=True)
class GoodnessOfFit:
    """A χ² test that the sample's cumulants are those of the model with independent noises.

    A small `p_value` speaks against the model. The `degrees_of_freedom` are matched, so need not be whole.
    With none left nothing is tested, and `p_value` is NaN.
    """

    statistic: float
    degrees_of_freedom: float
    p_value: float

    def __str__(self) -> str:
        if not self.degrees_of_freedom:
            return "not tested, as no degrees of freedom are left"
        chance = f"< {_LEAST_SHOWN:g}" if self.p_value < _LEAST_SHOWN else f"= {self.p_value:.2g}"
        return (
            f"chi-square {self.statistic:.1f} on {self.degrees_of_freedom:.1f} degrees of freedom, p {chance}"
        )


NOT_TESTED = GoodnessOfFit(0.0, 0.0, np.nan)


class Linearised:
    """A fit near its minimum, with its weighted `residuals`, and the statistics' `slopes` by its unknowns."""

    def __init__(self, criterion: Criterion, residuals: Floats, slopes: Callable[[], Floats]) -> None:
        self.criterion, self.residuals, self._slopes = criterion, residuals, slopes

    @cached_property
    def jacobian(self) -> Floats:
        return np.asarray(self.criterion.whitener @ self._slopes())

    @cached_property
    def root(self) -> Any:
        """The inverse of the curvature is root·rootᵀ."""
        curvature = self.jacobian.T @ self.jacobian
        sizes = curvature.diagonal()
        # The ridge tells only in the directions in which the statistics stand still.
        ridge = TINY * np.where(sizes > TINY**2 * sizes.max(), sizes, sizes.max())
        return inverse_root(curvature + np.diag(ridge)).T

    @cached_property
    def tangent(self) -> Floats:
        """Times its transpose, this projects the weighted statistics on what the unknowns can absorb."""
        return np.asarray(self.jacobian @ self.root)

    @cached_property
    def inner(self) -> Floats:
        """The unknowns' covariance is the sandwich root·inner·rootᵀ (Hansen 1982)."""
        return np.asarray(self.tangent.T @ self.criterion.spread @ self.tangent)

    def left_over(self, weighted: Floats) -> Floats:
        """What the unknowns cannot absorb of these weighted statistics."""
        return weighted - self.tangent @ (self.tangent.T @ weighted)

    def scores(self, forms: Floats) -> Floats:
        """Each linear form of what the fit misses, in standard errors; 0 if the unknowns absorb it."""
        left = self.left_over(forms)
        variances = np.einsum("sf,sf->f", left, self.criterion.spread @ left)
        is_free = (left * left).sum(axis=0) > _LEAST_LEFT * (forms * forms).sum(axis=0)
        return np.where(is_free, -self.residuals @ left / np.sqrt(variances), 0)

    def test(self, misfit: float) -> GoodnessOfFit:
        """J, the `misfit`, scaled to the χ² that has its mean and variance (Satterthwaite 1946)."""
        spread = self.left_over(self.left_over(self.criterion.spread).T)
        mean, half_variance = float(np.trace(spread)), float(np.sum(spread * spread))
        if mean < _SATURATED:
            return NOT_TESTED
        statistic, freedom = misfit * mean / half_variance, mean**2 / half_variance
        return GoodnessOfFit(statistic, freedom, float(chdtrc(freedom, statistic)))


def gaussian_columns(scores: Floats) -> list[int]:
    """The columns whose own independent component cannot be told from a Gaussian one.

    The components are found on one half of the rows and tested on the other, since ICA finds some
    non-Gaussian direction in any sample. The halves are drawn from the sorted rows, so
    their order is immaterial.
    """
    from scipy.stats import normaltest

    size = scores.shape[1]
    if len(scores) < 2 * _LEAST_ROWS:
        return list(range(size))
    halves = np.array_split(np.random.default_rng(0).permutation(np.lexsort(scores.T)), 2)
    train, test = (scores[half] - scores[half].mean(axis=0) for half in halves)
    basis = independent_basis(train if np.linalg.matrix_rank(train) == size else scores)
    p_values = np.nan_to_num(normaltest(test @ basis.T).pvalue)
    if p_values.min() > _ANY_DEPARTS / size:
        return list(range(size))
    _, owner = linear_sum_assignment(-np.log(np.abs(basis) + TINY))
    return sorted(owner[p_values > _ONE_DEPARTS].tolist())
