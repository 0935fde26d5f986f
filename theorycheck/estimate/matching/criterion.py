"""The weighted distance between the sample cumulants and those of a mixture of independent sources."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dtrtri

from theorycheck.core.numerics import Floats
from theorycheck.estimate.matching.cumulants import Cumulants, take_cumulants

# The powers of a column with few distinct values are linearly dependent.
_COVARIANCE_RIDGE = 1e-3
# Dense weights are for at most so many statistics. They lean towards those of independent components by
# this many times the statistics for each row.
_MOST_JOINT, _SHRINKAGE = 250, 10
# A row's square is raised by so many times its leverage, which brings a test on skewed noises to its level.
_LEVERAGE = 1.3


@dataclass(frozen=True)
class Criterion:
    """J = |whitener·(fitted − sample cumulants)|², on the scale of a χ² statistic.

    `learnt` is the share of the weights that comes from the statistics' whole sample covariance. The
    columns of `allowed` are what dependent noises may add to the weighted statistics. The `correction` of
    the sampling variance is for controls.
    """

    cumulants: Cumulants
    whitener: Any
    learnt: float = 0.0
    allowed: Floats | None = None
    correction: float = 1

    @cached_property
    def spread(self) -> Any:
        """The covariance of the weighted statistics.

        Weights that were learnt from the rows play down each far one, so it counts for more by its leverage.
        """
        cumulants, whitener = self.cumulants, self.whitener
        if self.learnt:
            blocks = (whitener @ block / cumulants.rows for block in cumulants.influences())
            raised = (
                block * np.sqrt(1 + _LEVERAGE * self.learnt * (block * block).sum(axis=0)) for block in blocks
            )
            return sum(block @ block.T for block in raised) * self.correction
        sampling = whitener @ (whitener @ cumulants.covariance).T / cumulants.rows * self.correction
        return sampling if self.allowed is None else sampling + self.allowed @ self.allowed.T

    def residuals(self, values: Floats) -> Floats:
        return np.asarray(self.whitener @ (values - self.cumulants.values))


class Diagonal(NamedTuple):
    """A whitener that only scales."""

    scales: Floats

    def __matmul__(self, statistics: Floats) -> Floats:
        return (statistics.T * self.scales).T


def given_criterion(centred: Floats, highest: int, more: int = 0, stated_rows: int = 0) -> Criterion:
    """The criterion for one graph, with statistics up to the `highest` order.

    Covariances alone are weighed as for Gaussian rows, which is steady on few. Beyond that, the components
    of extra sources are not independent, so where the rows allow, all statistics are taken as correlated.
    """
    cumulants = replace(take_cumulants(centred, highest, more), stated_rows=stated_rows)
    count = len(cumulants.index)
    if highest == 2:
        return Criterion(cumulants, Diagonal(np.sqrt(cumulants.rows / (1 + cumulants.is_variance))))
    share = _SHRINKAGE * count / cumulants.rows
    if count > _MOST_JOINT or share > 1:
        return strict_criterion(cumulants)
    covariance = (1 - share) * cumulants.covariance + share * cumulants.covariance_if_independent()
    return Criterion(cumulants, _whitener(covariance, cumulants.rows), 1 - share)


def strict_criterion(cumulants: Cumulants) -> Criterion:
    """The criterion for independent sources.

    Its covariance is halfway between the empirical one, which is noisy, and that of independent components.
    Only statistics of the same components are taken as correlated: for independent components the others
    are not, and leaving them out keeps the weights sparse.
    """
    supports = (cumulants.powers > 0) @ 2 ** np.arange(cumulants.size)
    covariance = (cumulants.covariance + cumulants.covariance_if_independent()) / 2
    whitener = _whitener(covariance * (supports[:, None] == supports), cumulants.rows)
    return Criterion(cumulants, sparse.csr_array(whitener))


def _whitener(covariance: Floats, rows: int) -> Any:
    return inverse_root(covariance + _COVARIANCE_RIDGE * np.eye(len(covariance))) * np.sqrt(rows)


def inverse_root(matrix: Floats) -> Any:
    """The inverse of the lower Cholesky factor."""
    return dtrtri(np.linalg.cholesky(matrix), lower=True)[0]
