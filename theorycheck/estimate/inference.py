"""Standard errors and tests. They use each row's influence, so they do not trust the weights of the fit."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import linear_sum_assignment
from scipy.special import chdtrc

from theorycheck.estimate.arrays import Floats
from theorycheck.estimate.criterion import Criterion
from theorycheck.estimate.optimiser import Problem, curvature_at_start
from theorycheck.estimate.rotation import independent_basis


@dataclass(frozen=True)
class GoodnessOfFit:
    """A χ² test that the sample's cumulants are those of the model with independent noises."""

    statistic: float
    degrees_of_freedom: float
    p_value: float

    def __str__(self) -> str:
        chance = "< 1e-10" if self.p_value < 1e-10 else f"= {self.p_value:.2g}"
        return (
            f"chi-square {self.statistic:.1f} on {self.degrees_of_freedom:.1f} degrees of freedom, p {chance}"
        )


def parameter_covariance(strict: Criterion, problem: Problem) -> Floats:
    """The sandwich estimate at `problem`'s start, with the spread that an allowance for dependence adds."""
    cumulants, whitener = strict.cumulants, problem.criterion.whitener
    jacobian, curvature = curvature_at_start(problem)
    inverse = np.linalg.inv(curvature + np.diag(1e-12 * curvature.diagonal()))
    response = jacobian @ inverse
    influence = whitener.T @ response
    covariance = influence.T @ cumulants.covariance @ influence / cumulants.rows
    # Where only the priors pin a parameter, their width is its uncertainty.
    covariance += inverse - response.T @ response
    if problem.criterion is not strict:
        sampling = solve_triangular(strict.whitener.toarray(), influence, lower=True, trans="T")
        covariance += response.T @ response - sampling.T @ sampling
    return np.asarray(covariance)


def goodness_of_fit(problem: Problem) -> GoodnessOfFit:
    """J at a strict `problem`'s start, scaled to the χ² with its mean and variance (Satterthwaite)."""
    criterion = problem.criterion
    cumulants, whitener = criterion.cumulants, criterion.whitener
    residuals = criterion.residuals(problem.mixture(problem.start))
    jacobian, curvature = curvature_at_start(problem)
    absorbed = np.linalg.solve(curvature + np.diag(1e-12 * curvature.diagonal()), jacobian.T)
    spread = whitener @ (whitener @ cumulants.covariance).T / cumulants.rows
    for _ in range(2):
        spread = (spread - jacobian @ (absorbed @ spread)).T
    mean, half_variance = float(np.trace(spread)), float(np.sum(spread * spread))
    if mean < 0.5:
        # The model has as many parameters as there are statistics.
        return GoodnessOfFit(0.0, 0.0, 1.0)
    statistic, freedom = float(residuals @ residuals) * mean / half_variance, mean**2 / half_variance
    return GoodnessOfFit(statistic, freedom, float(chdtrc(freedom, statistic)))


def gaussian_columns(scores: Floats) -> list[int]:
    """The columns whose own independent component cannot be told from a Gaussian one.

    The components are found on one half of the rows and tested on the other, since ICA finds some
    non-Gaussian direction in any sample.
    """
    size = scores.shape[1]
    halves = np.array_split(np.random.default_rng(0).permutation(len(scores)), 2)
    train, test = (scores[half] - scores[half].mean(axis=0) for half in halves)
    basis = independent_basis(train if np.linalg.matrix_rank(train) == size else scores)
    p_values = _normality(test @ basis.T)
    if p_values.min() > 0.001 / size:
        return list(range(size))
    _, owner = linear_sum_assignment(-np.log(np.abs(basis) + 1e-12))
    return sorted(owner[p_values > 0.02].tolist())


def _normality(columns: Floats) -> Floats:
    """D'Agostino and Pearson's test of skewness and kurtosis."""
    from scipy.stats import normaltest

    if len(columns) < 20:
        return np.ones(columns.shape[1])
    varied = columns.std(axis=0) > 1e-6
    p_values = np.zeros(columns.shape[1])
    p_values[varied] = np.nan_to_num(normaltest(columns[:, varied]).pvalue)
    return p_values
