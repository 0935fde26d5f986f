"""The weighted distance between the sample cumulants and those of a mixture of independent sources."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dtrtri

from theorycheck.core.numerics import Floats, Indices
from theorycheck.estimate.matching.cumulants import Cumulants, take_cumulants

# Wide priors that only keep a vanishing source's shape finite.
_SKEWNESS_SCALE = 5.0
_KURTOSIS_SCALE = 25.0
# How hard a source is held to kurtosis ≥ skewness² − 2, which every law obeys.
_BOUND_STIFFNESS = 10.0
# The powers of a column with few distinct values are linearly dependent.
_COVARIANCE_RIDGE = 1e-3
# Dense weights are for at most so many statistics. They lean towards those of independent components by
# this many times the statistics for each row.
_MOST_JOINT, _SHRINKAGE = 250, 10
# A row's square is raised by so many times its leverage, which brings a test on skewed noises to its level.
_LEVERAGE = 1.3


class Mixture:
    """The cumulants of Σ columns[:, j]·s_j for sources of unit variance, and their derivatives."""

    def __init__(self, cumulants: Cumulants, columns: Floats, skewness: Floats, kurtosis: Floats) -> None:
        self._cumulants = cumulants
        padded = np.ones((len(columns) + 1, columns.shape[1]))
        padded[:-1] = columns
        self._factors = factors = padded[cumulants.index.T]
        self._left, self._right = factors[0] * factors[1], factors[2] * factors[3]
        self.products: Floats = self._left * self._right
        self._shape = np.array([np.ones_like(skewness), skewness, kurtosis])[cumulants.order - 2]
        self.values: Floats = np.einsum("sj,sj->s", self.products, self._shape)

    def by_log_scale(self) -> Floats:
        return np.asarray(self.products * self._shape * self._cumulants.order[:, None])

    def by_shape(self) -> Floats:
        """Derivatives by every skewness, then by every kurtosis."""
        order = self._cumulants.order[:, None]
        return np.concatenate([self.products * (order == 3), self.products * (order == 4)], axis=1)

    def along(self, directions: Floats, loadings: Floats) -> Floats:
        """Derivatives along each change directions[:, e] ⊗ loadings[e] of the columns."""
        padded = np.zeros((len(directions) + 1, directions.shape[1]))
        padded[:-1] = directions
        result = np.zeros((len(self.values), len(loadings)))
        left, right, (first, second, third, fourth) = (
            self._left * self._shape,
            self._right * self._shape,
            self._factors,
        )
        rests = second * right, first * right, fourth * left, third * left
        for slot, rest in zip(self._cumulants.index.T, rests, strict=True):
            result += (rest @ loadings.T) * padded[slot]
        return result


@dataclass(frozen=True)
class Criterion:
    """J = |whitener·(fitted − sample cumulants)|², on the scale of a χ² statistic.

    `learnt` is the share of the weights that comes from the statistics' whole sample covariance. The
    columns of `allowed` are what dependent noises may add to the weighted statistics.
    """

    cumulants: Cumulants
    whitener: Any
    learnt: float = 0.0
    allowed: Floats | None = None

    @cached_property
    def spread(self) -> Floats:
        """The covariance of the weighted statistics.

        Weights that were learnt from the rows play down each far one, so it counts for more by its leverage.
        """
        cumulants, whitener = self.cumulants, self.whitener
        if self.learnt:
            blocks = (whitener @ block / cumulants.rows for block in cumulants.influences())
            raised = (
                block * np.sqrt(1 + _LEVERAGE * self.learnt * (block * block).sum(axis=0)) for block in blocks
            )
            return np.asarray(sum(block @ block.T for block in raised))
        sampling = whitener @ (whitener @ cumulants.covariance).T / cumulants.rows
        return np.asarray(sampling if self.allowed is None else sampling + self.allowed @ self.allowed.T)

    def residuals(self, values: Floats) -> Floats:
        return np.asarray(self.whitener @ (values - self.cumulants.values))


class Diagonal(NamedTuple):
    """A whitener that only scales."""

    scales: Floats

    def __matmul__(self, statistics: Floats) -> Floats:
        return np.asarray((statistics.T * self.scales).T)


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
        return _in_blocks(cumulants)
    covariance = (1 - share) * cumulants.covariance + share * cumulants.covariance_if_independent()
    root = np.linalg.cholesky(covariance + _COVARIANCE_RIDGE * np.eye(count))
    return Criterion(cumulants, dtrtri(root, lower=True)[0] * np.sqrt(cumulants.rows), 1 - share)


def strict_criterion(centred: Floats) -> Criterion:
    """The criterion for independent sources.

    Its covariance is halfway between the empirical one, which is noisy, and that of independent components.
    Only statistics of the same components are taken as correlated: for independent components the others
    are not, and leaving them out keeps the weights sparse.
    """
    return _in_blocks(take_cumulants(centred))


def _in_blocks(cumulants: Cumulants) -> Criterion:
    covariance = (cumulants.covariance + cumulants.covariance_if_independent()) / 2
    covariance[np.diag_indices_from(covariance)] += _COVARIANCE_RIDGE
    whitener = np.zeros_like(covariance)
    for blocks in _blocks_by_size(cumulants):
        cells = blocks[:, :, None], blocks[:, None, :]
        whitener[cells] = np.tril(np.linalg.inv(np.linalg.cholesky(covariance[cells])))
    return Criterion(cumulants, sparse.csr_array(whitener * np.sqrt(cumulants.rows)))


def _blocks_by_size(cumulants: Cumulants) -> list[Indices]:
    blocks: dict[bytes, list[int]] = {}
    for statistic, support in enumerate(cumulants.powers > 0):
        blocks.setdefault(support.tobytes(), []).append(statistic)
    sizes = sorted({len(block) for block in blocks.values()})
    return [np.array([block for block in blocks.values() if len(block) == size]) for size in sizes]


def shape_penalty(shape: Floats) -> Floats:
    """Residuals that hold the skewnesses and kurtoses finite, with kurtosis ≥ skewness² − 2."""
    skewness, kurtosis = shape.reshape(2, -1)
    excess = np.maximum(skewness**2 - 2 - kurtosis, 0)
    return np.concatenate([skewness / _SKEWNESS_SCALE, kurtosis / _KURTOSIS_SCALE, _BOUND_STIFFNESS * excess])


def shape_penalty_jacobian(shape: Floats) -> Floats:
    skewness, kurtosis = shape.reshape(2, -1)
    count = len(skewness)
    each = np.arange(count)
    active = _BOUND_STIFFNESS * (skewness**2 - 2 > kurtosis)
    jacobian = np.zeros((3 * count, 2 * count))
    jacobian[each, each] = 1 / _SKEWNESS_SCALE
    jacobian[count + each, count + each] = 1 / _KURTOSIS_SCALE
    jacobian[2 * count + each, each] = 2 * skewness * active
    jacobian[2 * count + each, count + each] = -active
    return jacobian
