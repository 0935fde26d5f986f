"""The test of a given graph, the cumulants that it fits worst, and the `<->` that it lacks most."""

from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement, product

import numpy as np
from scipy.special import chdtri, factorial

from theorycheck.estimate.given.solving import Solved
from theorycheck.estimate.matching.disturbances import permanents
from theorycheck.estimate.matching.inference import NOT_TESTED, GoodnessOfFit
from theorycheck.models.names import arc_text, name_text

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
    matched = solved.best.test(solved.best.cost) if solved.freedom else NOT_TESTED
    if not matched.degrees_of_freedom:
        return NOT_TESTED
    statistic = float(chdtri(solved.freedom, matched.p_value))
    if not np.isfinite(statistic):
        statistic = matched.statistic * solved.freedom / matched.degrees_of_freedom
    return GoodnessOfFit(statistic, float(solved.freedom), matched.p_value)


def worst_residuals(solved: Solved) -> tuple[Residual, ...]:
    """Among the cumulants of one or two columns."""
    if not solved.freedom:
        return ()
    best, cumulants, names = solved.best, solved.best.criterion.cumulants, list(solved.plan.diagram.rows)
    pairs = product(range(2, solved.order + 1), combinations_with_replacement(range(cumulants.size), 2))
    groups = list(
        dict.fromkeys(group for order, pair in pairs for group in combinations_with_replacement(pair, order))
    )
    repeats = factorial(cumulants.powers).prod(axis=1) * factorial(4 - cumulants.order)
    forms = permanents(np.linalg.inv(cumulants.basis).T, cumulants.index, groups) / repeats[:, None]
    sizes = (cumulants.values - best.state.values) @ forms
    scores = best.scores(np.linalg.solve((best.criterion.whitener @ np.eye(len(forms))).T, forms))
    worst = np.argsort(-np.abs(scores).round(6), kind="stable")[:_SHOWN]
    return tuple(
        Residual(tuple(names[column] for column in groups[g]), float(sizes[g]), float(scores[g]))
        for g in worst
        if scores[g]
    )


def likeliest_arc(solved: Solved) -> str:
    """The absent `<->` with the largest score statistic, which is lavaan's modification index."""
    best, diagram = solved.best, solved.plan.diagram
    pairs = list(combinations(range(diagram.first_error), 2))
    patterns = permanents(best.state.columns, best.criterion.cumulants.index, pairs)
    scores = np.abs(best.scores(best.criterion.whitener @ patterns)).round(6)
    arc = arc_text(*(diagram.names[node] for node in pairs[scores.argmax()]))
    return f"{arc} ({scores.max():.1f} standard errors)"
