"""Standard errors and tests. They use each row's influence, so they do not trust the weights of the fit."""

from dataclasses import asdict, dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import chdtrc

from theorycheck.core.numerics import TINY, Floats, stiffened
from theorycheck.estimate.matching.criterion import Criterion
from theorycheck.estimate.matching.dependence import Discounted
from theorycheck.estimate.matching.optimiser import Problem, curvature_at_start
from theorycheck.estimate.matching.rotation import independent_basis

# A smaller p-value is printed as a bound.
_LEAST_SHOWN = 1e-10
# Below this mean of J the model has as many parameters as there are statistics.
_SATURATED = 0.5
# A row's square is raised by so many times its leverage, which brings a test on skewed noises to its level.
_LEVERAGE = 1.3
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

    def _data(self) -> dict[str, float | None]:
        """JSON has no NaN."""
        return asdict(self) | ({} if self.degrees_of_freedom else {"p_value": None})

    def __str__(self) -> str:
        if not self.degrees_of_freedom:
            return "not tested, as no degrees of freedom are left"
        chance = f"< {_LEAST_SHOWN:g}" if self.p_value < _LEAST_SHOWN else f"= {self.p_value:.2g}"
        return (
            f"chi-square {self.statistic:.1f} on {self.degrees_of_freedom:.1f} degrees of freedom, p {chance}"
        )


def parameter_covariance(strict: Criterion, problem: Problem) -> Floats:
    """The sandwich estimate at `problem`'s start, with the spread that an allowance for dependence adds."""
    cumulants, whitener = strict.cumulants, problem.criterion.whitener
    jacobian, curvature = curvature_at_start(problem)
    inverse = np.linalg.inv(stiffened(curvature, TINY))
    response = jacobian @ inverse
    if isinstance(whitener, Discounted):
        response = whitener.discount(response)
    influence = strict.whitener.T @ response
    # `inverse` counts the priors, the allowance and the assumed sampling error. The last is replaced.
    sampling = influence.T @ cumulants.covariance @ influence / cumulants.rows
    return np.asarray(inverse - response.T @ response + sampling)


def goodness_of_fit(problem: Problem) -> GoodnessOfFit:
    """J at a strict `problem`'s start, scaled to the χ² with its mean and variance (Satterthwaite)."""
    residuals = problem.criterion.residuals(problem.mixture(problem.start).values)
    jacobian, curvature = curvature_at_start(problem)
    absorbed: Floats = np.linalg.solve(stiffened(curvature, TINY), jacobian.T).astype(float, copy=False)
    spread = left_over(sampling_spread(problem.criterion), jacobian, absorbed)
    return matched_test(float(residuals @ residuals), spread)


def sampling_spread(criterion: Criterion) -> Floats:
    """The covariance of the weighted statistics.

    Weights that were learnt from the rows play down each far one, so it counts for more by its leverage.
    """
    cumulants, whitener = criterion.cumulants, criterion.whitener
    if criterion.learnt:
        blocks = (whitener @ block / cumulants.rows for block in cumulants.influences())
        raised = (
            block * np.sqrt(1 + _LEVERAGE * criterion.learnt * (block * block).sum(axis=0))
            for block in blocks
        )
        return np.asarray(sum(block @ block.T for block in raised))
    return np.asarray(whitener @ (whitener @ cumulants.covariance).T / cumulants.rows)


def left_over(spread: Floats, jacobian: Floats, absorbed: Floats) -> Floats:
    """The covariance of the residuals, once the parameters have moved by `absorbed` times the statistics."""
    for _ in range(2):
        spread = (spread - jacobian @ (absorbed @ spread)).T
    return spread


def matched_test(misfit: float, spread: Floats) -> GoodnessOfFit:
    """The test of J, the `misfit`, for residuals whose covariance is `spread`."""
    mean, half_variance = float(np.trace(spread)), float(np.sum(spread * spread))
    if mean < _SATURATED:
        return GoodnessOfFit(0.0, 0.0, np.nan)
    statistic, freedom = misfit * mean / half_variance, mean**2 / half_variance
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
    p_values = normality(test @ basis.T)
    if p_values.min() > _ANY_DEPARTS / size:
        return list(range(size))
    _, owner = linear_sum_assignment(-np.log(np.abs(basis) + TINY))
    return sorted(owner[p_values > _ONE_DEPARTS].tolist())


def normality(columns: Floats) -> Floats:
    """The p-values of D'Agostino and Pearson's test. SciPy has it, but takes longer to import than a fit."""
    n = float(len(columns))
    if n < _LEAST_ROWS:
        return np.ones(columns.shape[1])
    scores = (columns - columns.mean(axis=0)) / (columns.std(axis=0) + TINY)
    square = scores * scores
    skewness = (square * scores).mean(axis=0) * np.sqrt((n + 1) * (n + 3) / (6 * (n - 2)))
    tails = 3 * (n * n + 27 * n - 70) * (n + 1) * (n + 3) / ((n - 2) * (n + 5) * (n + 7) * (n + 9))
    width = np.sqrt(2 * (tails - 1)) - 1
    skew_score = np.arcsinh(skewness * np.sqrt((width - 1) / 2)) / np.sqrt(np.log(width) / 2)
    variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    kurtosis = ((square * square).mean(axis=0) - 3 * (n - 1) / (n + 1)) / np.sqrt(variance)
    lean = (
        6
        * (n * n - 5 * n + 2)
        / ((n + 7) * (n + 9))
        * np.sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    )
    freedom = 6 + 8 / lean * (2 / lean + np.sqrt(1 + 4 / lean**2))
    root = np.cbrt((1 - 2 / freedom) / (1 + kurtosis * np.sqrt(2 / (freedom - 4))))
    kurtosis_score = (1 - 2 / (9 * freedom) - root) / np.sqrt(2 / (9 * freedom))
    return np.asarray(np.exp(-(skew_score**2 + kurtosis_score**2) / 2))
