"""Weights for sources that are uncorrelated but not independent.

When the size of a noise depends on the signal, or a response is slightly curved, some cumulants of orders 3
and 4 gain terms that no linear model has. These are treated as random effects whose variances are estimated
by restricted maximum likelihood. A statistic then counts for less just as far as the data show it to be
disturbed, and the log determinant of the added covariance is the price of saying so.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky
from scipy.linalg.lapack import dtrtri

from theorycheck.estimate.arrays import Floats
from theorycheck.estimate.criterion import Criterion
from theorycheck.estimate.disturbances import Disturbances, of_columns
from theorycheck.estimate.optimiser import Problem
from theorycheck.estimate.unmixing import FreeColumns, Sources, refine

Variances = Mapping[Hashable, float]


@dataclass(frozen=True)
class Allowance:
    """A criterion that allows for dependence, the variances behind it, and its price."""

    criterion: Criterion
    variances: Variances
    price: float


def allow(
    strict: Criterion, problem: Problem, terms: Disturbances, earlier: Variances, updates: int
) -> Allowance:
    """Improve the `earlier` variances by MacKay's fixed point, from the residuals at `problem`'s start."""
    variances = np.array([earlier.get(name, guess) for name, guess in terms.guesses.items()])
    design = strict.whitener @ terms.patterns
    if updates and len(variances):
        mixture = problem.mixture(problem.start)
        residuals = strict.residuals(mixture)
        jacobian = strict.whitener @ problem.derivatives(problem.start, mixture)
        # What the model's own parameters can absorb is no evidence either way.
        curvature = jacobian.T @ jacobian
        absorbing = cho_factor(curvature + np.diag(1e-8 * curvature.diagonal() + 1.0))
        left = design - jacobian @ cho_solve(absorbing, jacobian.T @ design)
        for _ in range(updates):
            seen, expected = _evidence(design.T @ left, residuals @ left, variances[terms.family])
            ratio = np.bincount(terms.family, seen) / (np.bincount(terms.family, expected) + 1e-12)
            variances = np.clip(variances * ratio, 1e-6, 100)
    scaled = design * np.sqrt(variances[terms.family])
    root, _ = dtrtri(cholesky(np.eye(len(design)) + scaled @ scaled.T, lower=True), lower=True)
    criterion = Criterion(strict.cumulants, np.ascontiguousarray((strict.whitener.T @ root.T).T))
    price = float(-2 * np.log(root.diagonal()).sum())
    return Allowance(criterion, dict(zip(terms.guesses, variances.tolist(), strict=True)), price)


def _evidence(gram: Floats, slopes: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """Each effect's squared posterior mean, and what that would be on average if its variance were right."""
    spread = np.sqrt(variances)
    root, _ = dtrtri(cholesky(np.eye(len(gram)) + gram * np.outer(spread, spread), lower=True), lower=True)
    means = root.T @ (root @ (spread * slopes))
    return means**2, np.maximum(1 - np.einsum("ij,ij->j", root, root), 0)


def refine_allowing(strict: Criterion, sources: Sources, rounds: int = 3) -> tuple[Sources, Allowance]:
    """Fit the columns and the variances in turn."""
    variances: Variances = {}
    for updates in (0, *[2] * rounds):
        terms = of_columns(strict.cumulants, sources.mixing)
        allowance = allow(strict, FreeColumns(strict, sources), terms, variances, updates)
        sources, variances = refine(allowance.criterion, sources), allowance.variances
    return sources, allowance
