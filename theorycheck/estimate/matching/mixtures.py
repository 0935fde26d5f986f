"""The cumulants of a mixture of independent sources, and fitting a family of mixtures to a table's."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np

from theorycheck.core.numerics import Floats
from theorycheck.estimate.matching.criterion import Criterion
from theorycheck.estimate.matching.cumulants import Cumulants
from theorycheck.estimate.matching.inference import Linearised
from theorycheck.estimate.matching.optimiser import Effort, Trial, minimise

# Wide priors, as inverse scales, that only keep the parameters of a vanishing source finite.
WEAK_PRIOR, _SKEWNESS_PRIOR, _KURTOSIS_PRIOR = 0.1, 0.2, 0.04
# How hard a source is held to kurtosis ≥ skewness² − 2, which every law obeys.
_BOUND_STIFFNESS = 10.0


class Mixture:
    """The cumulants of Σ columns[:, j]·s_j for sources of unit variance, and their derivatives."""

    def __init__(self, cumulants: Cumulants, columns: Floats, skewness: Floats, kurtosis: Floats) -> None:
        self.basis, self._slots, self._order = cumulants.basis, cumulants.index.T, cumulants.order[:, None]
        # The last row stands for the padding of a statistic of lower order.
        self._factors = first, second, third, fourth = np.vstack([columns, np.ones_like(skewness)])[
            self._slots
        ]
        self._left, self._right = first * second, third * fourth
        self._products = self._left * self._right
        self._shape = np.array([np.ones_like(skewness), skewness, kurtosis])[cumulants.order - 2]
        self.values: Floats = np.einsum("sj,sj->s", self._products, self._shape)

    def by_log_scale(self) -> Any:
        return self._products * self._shape * self._order

    def by_shape(self) -> Floats:
        """Derivatives by every skewness, then by every kurtosis."""
        return np.hstack([self._products * (self._order == order) for order in (3, 4)])

    @property
    def _rests(self) -> list[Floats]:
        """For each place in a statistic, the product of the other factors."""
        left, right = self._left * self._shape, self._right * self._shape
        first, second, third, fourth = self._factors
        return [second * right, first * right, fourth * left, third * left]

    def _padded(self, directions: Floats) -> Floats:
        """[place, statistic, direction]."""
        return np.vstack([self.basis @ directions, np.zeros(len(directions.T))])[self._slots]

    def along(self, directions: Floats, loadings: Floats) -> Any:
        """Derivatives along each change directions[:, e] ⊗ loadings[e] of the mixing matrix."""
        pairs = zip(self._rests, self._padded(directions), strict=True)
        return sum(rest @ loadings.T * push for rest, push in pairs)

    def by_entries(self) -> Any:
        """Derivatives by the entries of the mixing matrix, row by row."""
        pushes = self._padded(np.eye(len(self.basis))).transpose(1, 2, 0)
        return (pushes @ np.stack(self._rests, axis=1)).reshape(len(pushes), -1)


class MixtureModel(ABC):
    """A member of a family of mixtures. Its `parameters` end with the skewnesses and then the kurtoses."""

    mixing: Floats
    skewness: Floats
    kurtosis: Floats

    @cached_property
    @abstractmethod
    def parameters(self) -> Floats: ...

    @property
    def prior(self) -> Floats:
        """The inverse scale of a zero-mean prior on each parameter before the shapes."""
        return np.full(len(self.parameters) - 2 * len(self.skewness), WEAK_PRIOR)

    @abstractmethod
    def at(self, parameters: Floats) -> Self: ...

    @abstractmethod
    def slopes(self, mixture: Mixture) -> list[Floats]:
        """The derivatives of the cumulants by the parameters before the shapes, in blocks."""

    def mixture(self, cumulants: Cumulants) -> Mixture:
        return Mixture(cumulants, cumulants.basis @ self.mixing, self.skewness, self.kurtosis)

    def linearised(self, criterion: Criterion) -> Linearised:
        mixture = self.mixture(criterion.cumulants)
        return Linearised(
            criterion,
            criterion.residuals(mixture.values),
            lambda: np.hstack([*self.slopes(mixture), mixture.by_shape()]),
        )

    def minimum(self, criterion: Criterion, effort: Effort, rival: float) -> tuple[Trial, Floats]:
        """That of J with the priors, from this start."""
        ridge = np.append(self.prior, np.repeat([_SKEWNESS_PRIOR, _KURTOSIS_PRIOR], len(self.skewness))) ** 2

        def trial(parameters: Floats) -> Trial:
            found = self.at(parameters)
            local, excess = found.linearised(criterion), found.skewness**2 - 2 - found.kurtosis
            held = _BOUND_STIFFNESS * (excess > 0)
            residuals = np.append(local.residuals, held * excess)

            def slopes() -> Floats:
                bounds = np.outer(held, 0 * self.prior), np.diag(2 * found.skewness * held), np.diag(-held)
                return np.vstack([local.jacobian, np.hstack(bounds)])

            cost = residuals @ residuals + ridge @ parameters**2
            return Trial(found, np.fmin(cost, np.inf), residuals, slopes)

        return minimise(trial, self.parameters, effort, rival, ridge)
