"""Weights for sources that are uncorrelated but not independent.

When the size of a noise depends on the signal, or a response is slightly curved, some cumulants of orders 3
and 4 gain terms that no linear model has. These are treated as random effects whose variances are estimated
by restricted maximum likelihood. A statistic then counts for less just as far as the data show it to be
disturbed, and the log determinant of the added covariance is the price of saying so.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from theorycheck.core.numerics import Floats, stiffened
from theorycheck.estimate.matching.criterion import Criterion, inverse_root
from theorycheck.estimate.matching.disturbances import Disturbances
from theorycheck.estimate.matching.inference import Linearised

Variances = Mapping[Hashable, float]

# A prior against variances above their first guess. Without it a wrong graph can excuse any misfit.
_RELUCTANCE = 2.0
# An added variance below this share of the sampling variance is left out.
_NEGLIGIBLE = 0.05
# No variance may reach 0, where the fixed point would hold it, or grow without end.
_VARIANCE_RANGE = 1e-6, 100
# This share of the diagonal keeps the factorisation positive definite.
_PRECISION_RIDGE = 1e-10


@dataclass(frozen=True)
class Discounted:
    """The `strict` whitener, followed by taking `discounts` off along the orthonormal `directions`."""

    strict: Any
    directions: Floats
    discounts: Floats

    def __matmul__(self, statistics: Floats) -> Floats:
        whitened = self.strict @ statistics
        return np.asarray(whitened - self.directions @ (self.discounts * (whitened.T @ self.directions)).T)


@dataclass(frozen=True)
class Allowance:
    """A criterion that allows for dependence, the variances behind it, and its price."""

    criterion: Criterion
    variances: Variances
    price: float


def allow(local: Linearised, terms: Disturbances, earlier: Variances, updates: int) -> Allowance:
    """Improve the `earlier` variances by MacKay's (1992) fixed point, from the residuals of a `local` fit."""
    variances = terms.tied(np.array([earlier.get(name, guess) for name, guess in terms.guesses.items()]))
    strict, guesses = local.criterion, np.array(list(terms.guesses.values()))
    design = strict.whitener @ terms.patterns
    if updates and len(variances):
        # What the model's own parameters can absorb is no evidence either way.
        left = local.left_over(design)
        gram, slopes = left.T @ left, local.residuals @ left
        for _ in range(updates):
            seen, expected = _evidence(gram, slopes, variances[terms.family])
            reluctance = _RELUCTANCE * variances / (variances + guesses)
            ratio = np.bincount(terms.family, seen) / (np.bincount(terms.family, expected) + reluctance)
            variances = terms.tied(np.clip(variances * ratio, *_VARIANCE_RANGE))
    scaled = design * np.sqrt(variances[terms.family])
    scaled = scaled[:, np.einsum("sk,sk->k", scaled, scaled) > _NEGLIGIBLE]
    gains, turns = np.linalg.eigh(scaled.T @ scaled)
    felt = gains > _NEGLIGIBLE
    directions = scaled @ (turns[:, felt] / np.sqrt(gains[felt]))
    whitener = Discounted(strict.whitener, directions, 1 - 1 / np.sqrt(1 + gains[felt]))
    allowed = directions * np.sqrt(gains[felt] / (1 + gains[felt]))
    price = _RELUCTANCE * np.log1p(variances / guesses).sum() + np.log1p(gains[felt]).sum()
    named = dict(zip(terms.guesses, variances.tolist(), strict=True))
    return Allowance(Criterion(strict.cumulants, whitener, allowed=allowed), named, float(price))


def _evidence(gram: Floats, slopes: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """Each effect's squared posterior mean, and what that would be on average if its variance were right."""
    spread = np.sqrt(variances)
    precision = gram * np.outer(spread, spread)
    root = inverse_root(stiffened(precision, _PRECISION_RIDGE) + np.eye(len(gram)))
    means = root.T @ (root @ (spread * slopes))
    return means**2, np.maximum(1 - np.einsum("ij,ij->j", root, root), 0)
