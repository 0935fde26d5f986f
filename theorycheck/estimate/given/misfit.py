"""The test of a given graph, and the cumulants that it fits worst."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import nan

import numpy as np
from scipy.special import chdtri, factorial

from theorycheck.core.numerics import SLIGHT
from theorycheck.estimate.given.solving import Solved
from theorycheck.estimate.matching.disturbances import permanents
from theorycheck.estimate.matching.inference import GoodnessOfFit, matched_test
from theorycheck.models.names import name_text

_SHOWN = 5
_CUMULANTS = {2: "covariance", 3: "third cumulant", 4: "fourth cumulant"}


@dataclass(frozen=True)
class Residual:
    """The sample's cumulant of `variables` less the fitted one. Two variables make a covariance.

    `size` is for columns of variance 1, and `score` is in standard errors.
    """

    variables: tuple[str, ...]
    size: float
    score: float

    def __str__(self) -> str:
        names = ", ".join(map(name_text, self.variables))
        miss = f"{self.size:+.2g} ({abs(self.score):.1f} standard errors)"
        return f"the {_CUMULANTS[len(self.variables)]} of {names} by {miss}"


def graph_test(solved: Solved) -> GoodnessOfFit:
    """The matched test, quoted as the χ² on the graph's own degrees of freedom that has its p-value."""
    if not solved.freedom:
        return GoodnessOfFit(0.0, 0.0, nan)
    best = solved.best
    matched = matched_test(best.cost, best.residual_spread)
    if not matched.degrees_of_freedom:
        return GoodnessOfFit(0.0, 0.0, nan)
    statistic = float(chdtri(solved.freedom, matched.p_value))
    if not np.isfinite(statistic):
        statistic = matched.statistic * solved.freedom / matched.degrees_of_freedom
    return GoodnessOfFit(statistic, float(solved.freedom), matched.p_value)


def worst_residuals(solved: Solved) -> tuple[Residual, ...]:
    """Among the cumulants of one or two columns."""
    if not solved.freedom:
        return ()
    best, cumulants, names = solved.best, solved.best.criterion.cumulants, list(solved.plan.diagram.rows)
    size = cumulants.size
    groups = list(
        dict.fromkeys(
            group
            for order in range(2, solved.order + 1)
            for pair in combinations_with_replacement(range(size), 2)
            for group in combinations_with_replacement(pair, order)
        )
    )
    # The last row and column pick out the padding of a statistic of lower order.
    table = np.eye(size + 1)
    table[:size, :size] = np.linalg.inv(cumulants.basis).T
    terms = np.array([(*group, size, size)[:4] for group in groups])
    repeats = factorial(cumulants.powers).prod(axis=1) * factorial(4 - cumulants.order)
    forms = permanents(table, cumulants.index, terms) / repeats[:, None]
    # What the fit absorbs of a sampling error is no part of the residual.
    absorbed = (
        (best.criterion.whitener @ np.eye(len(forms))).T
        @ best.tangent
        @ (best.root.T @ (best.slopes.T @ forms))
    )
    errors, whole = (
        np.einsum("sg,sg->g", part, cumulants.covariance @ part) for part in (forms - absorbed, forms)
    )
    sizes = (cumulants.values - best.state.values) @ forms
    is_free = errors > SLIGHT * whole
    scores = sizes * is_free / np.sqrt(np.where(is_free, errors, 1) / cumulants.rows)
    worst = np.argsort(-np.abs(scores).round(6), kind="stable")[:_SHOWN]
    return tuple(
        Residual(tuple(names[column] for column in groups[g]), float(sizes[g]), float(scores[g]))
        for g in worst
        if is_free[g]
    )
