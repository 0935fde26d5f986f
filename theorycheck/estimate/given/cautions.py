"""What a fit on a given graph has to own up to, in plain words."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from theorycheck.core.errors import TheoryCheckError, listed
from theorycheck.estimate.cautions import BAD_FIT, about_length, about_rows
from theorycheck.estimate.data import MOST_COLUMNS, Data
from theorycheck.estimate.doubt.symptoms import about_table_for
from theorycheck.estimate.given.misfit import likeliest_arc, worst_residuals
from theorycheck.estimate.given.noises import FittedNoise
from theorycheck.estimate.given.plan import MOST_TERMS, Plan, Target
from theorycheck.estimate.given.precision import WEAK
from theorycheck.estimate.given.solving import Solved
from theorycheck.estimate.matching.inference import GoodnessOfFit
from theorycheck.estimate.preparation import any_far, outlying
from theorycheck.identify.known.remedies.search import remedies
from theorycheck.models.constrained.text import constraint_text
from theorycheck.models.names import name_text

# The steps of a search for remedies, and how many of those are quoted.
_REMEDY_BUDGET, _SHOWN_REMEDIES = 20_000, 3
# With no degrees of freedom a cost above this means that the equations have no solution.
_UNSOLVED = 0.01
LIMITS = (
    f"a higher order takes at most {MOST_COLUMNS} columns, and {MOST_TERMS} joint cumulants of the noises "
    "(make covariates controls, to spare their <->)"
)


def _subjects(targets: Sequence[Target]) -> str:
    return listed([target.subject for target in targets])


def obstacle(plan: Plan, target: Target) -> str:
    """Why a quantity has no number."""
    if target.order is not None:
        return f"it needs order={target.order}, and noises that are not Gaussian"
    if target.valued == "infinite":
        return "the graph leaves it infinitely many values"
    limits = "" if plan.orders[-1] == 4 else f", and {LIMITS}"
    return f"cumulants up to order {plan.orders[-1]} leave it infinitely many values{limits}"


def remedy(plan: Plan, target: Target, order: int) -> str:
    """Why a quantity has no single value at `order`, and what would give it one."""
    if target.order is not None and target.order > order:
        return obstacle(plan, target)
    parts = [] if target.order else [obstacle(plan, target)]
    if unscaled := [name_text(name) for name in target.ends if plan.node[name] in plan.unscaled]:
        parts.append(f"nothing sets the scale of {' or '.join(unscaled)}, as a fixed weight would")
    with suppress(TheoryCheckError):
        found = remedies(plan.generic, *target.ends, budget=_REMEDY_BUDGET)
        if words := [each._words for each in found[:_SHOWN_REMEDIES]]:
            parts.append(f"to identify the effect, {', or '.join(words)} (tc.remedies lists all the ways)")
    return "; ".join(parts)


def nothing_identified(plan: Plan, order: int) -> TheoryCheckError:
    start = "nothing in the graph is identified" + f" at order={order}" * bool(plan.goals)
    if (target := next(iter(plan.goals or plan.weights.values()), None)) is None:
        edges = "those of a <->, or of a latent with two children"
        return TheoryCheckError(f"{start}: its only edges are {edges}, whose weights have no scale")
    return TheoryCheckError(f"{start}. Of {target.subject}: {remedy(plan, target, order)}")


def conventions(solved: Solved, target: Target) -> str:
    """What had to be chosen to give a weight a number."""
    plan = solved.plan
    if not target.rescaled and len(solved.mirrors(target)) == 1:
        return ""
    signed = [
        name for name in target.ends if plan.node[name] in plan.unsigned and name not in target.rescaled
    ]
    parts = [f"{name_text(name)} to have variance 1" for name in target.rescaled]
    return " and ".join(parts + [f"one of the two signs of {name_text(name)}" for name in signed])


def about_order(solved: Solved, targets: Sequence[Target]) -> list[str]:
    """Where the order rose by itself, the user has not chosen to assume independence."""
    if not (beyond := [t for t in targets if solved.floor and solved.floor.count(t) != 1]):
        return []
    return [
        f"covariances do not identify {_subjects(beyond)}. An estimate rests on independent non-Gaussian "
        "noises, but its set holds every value that the covariances allow, since the size of a noise may "
        f"depend on the signal. If the noises are independent, order={solved.order} gives a narrower set"
    ]


def about_weakness(solved: Solved, targets: Sequence[Target]) -> list[str]:
    shapes = "it rests on non-Gaussian noises, but these are nearly Gaussian or act too much alike"
    shapes += ", or are symmetric, which needs order=4" * (solved.order == 3)
    slopes = "an instrument or indicator is too weak for so few rows"
    slopes += ", though order=4 may help if the noises are not Gaussian" * (
        solved.order == 2 < solved.plan.orders[-1]
    )
    warnings = []
    for is_by_covariances, cause in ((True, slopes), (False, shapes)):
        if weak := [t for t in targets if (t.order == 2) == is_by_covariances and solved.is_weak(t)]:
            strength = f"strength {min(map(solved.strength, weak)):.2g}, where {WEAK:g} is needed"
            warnings.append(
                f"identification is weak for {_subjects(weak)} ({strength}): {cause}. Do not rely on the "
                "estimate or its standard error; the confidence set inverts the test, and may be unbounded"
            )
    return warnings


def about_values(solved: Solved) -> list[str]:
    plan, warnings = solved.plan, []
    if several := [target for target in solved.goals if solved.count(target) > 1]:
        warnings.append(f"several values fit equally well for {_subjects(several)}: the model shows only one")
    if lacking := [target for target in plan.weights.values() if not solved.identifies(target)]:
        first = f"of {lacking[0].subject}: " * (len(lacking) > 1)
        warnings.append(
            f"there is no number for {_subjects(lacking)}; {first}{remedy(plan, lacking[0], solved.order)}"
        )
    if merged := [t for t in solved.goals if t.valued == "finite" and solved.count(t) == 1]:
        warnings.append(f"the graph leaves several values for {_subjects(merged)}, but only one was found")
    unsure = [t for t in solved.goals if t.valued == "unknown" and t.order != 2]
    if unsure:
        warnings.append(f"it is undecided whether {_subjects(unsure)} can have other values than those found")
    return warnings


def require_bounds(solved: Solved) -> None:
    for rule, pin in zip(solved.plan.layout.inequalities, solved.search.bounds, strict=True):
        if solved.best.read(pin.quantity)[0] < 0:
            raise TheoryCheckError(f"no weights were found that obey the constraint {constraint_text(rule)}")


def about_data(solved: Solved, data: Data, trim: bool) -> list[str]:
    cumulants = solved.family.cumulants
    if data.stated_rows:
        return []
    warnings = about_table_for(solved.plan.graph, solved.order, data)
    warnings += about_rows(data, cumulants.rows)
    if solved.order == 2 and any_far(cumulants.components) and (far := outlying(data, trim)).any():
        warnings.append(
            f"{far.sum():,} of {data.given:,} rows lie far from all the others, the first being row "
            f"{data.kept[far][0] + 1}: order 2 keeps them, but they may sway the estimates"
        )
    return warnings


def about_fit(solved: Solved, test: GoodnessOfFit) -> list[str]:
    best, warnings = solved.best, []
    if not solved.has_converged:
        warnings.append(
            "the optimiser did not converge: do not rely on the estimates, their errors or the test"
        )
    if test.p_value < BAD_FIT:
        worst = "; ".join(map(str, worst_residuals(solved)[:2]))
        more = " Beyond order 2, noises that are not independent do that too." * (solved.order > 2)
        warnings.append(
            f"the graph fits badly ({test}).{more} The <-> that would help most is {likeliest_arc(solved)}. "
            f"It misses most: {worst}"
        )
    if not solved.freedom and best.cost > _UNSOLVED:
        warnings.append(
            "the graph has no degrees of freedom, and yet no weights were found that reproduce the data"
        )
    for rule, pin in zip(solved.plan.layout.inequalities, solved.search.bounds, strict=True):
        if best.read(pin.quantity)[0] < 2 * pin.value:
            warnings.append(
                f"the fit lies on the edge of {constraint_text(rule)}, which its errors and test ignore"
            )
    if solved.order > 2:
        warnings += about_length(
            solved.family.cumulants.rows, solved.plan.diagram.size, f"cumulants of order {solved.order}"
        )
    return warnings


def about_noises(solved: Solved, noises: Sequence[FittedNoise]) -> list[str]:
    """Variances and correlations that no distribution has (Heywood cases)."""
    ending, warnings = "no distribution has that, so the graph is wrong or the rows are too few", []
    if negative := [
        ("the error of " if noise.kind == "error variance" else "") + name_text(noise.variables[0])
        for noise in noises
        if noise.kind != "covariance" and (noise.value or 0) < 0
    ]:
        warnings.append(f"the estimated variance of the noise is negative for {listed(negative)}: {ending}")
    # A variance or covariance that is open may be what makes the others possible.
    matrix = np.full((solved.plan.layout.size,) * 2, 0.0)
    for (a, b), noise in zip(solved.plan.noises, noises, strict=True):
        matrix[a, b] = matrix[b, a] = np.nan if noise.value is None else noise.value
    kept = matrix.diagonal() > 0
    spreads = np.sqrt(matrix.diagonal()[kept])
    if np.isfinite(matrix := matrix[kept][:, kept] / np.outer(spreads, spreads)).all() and np.any(
        np.linalg.eigvalsh(matrix) < 0
    ):
        warnings.append(f"the covariances of the <-> are too large for the variances beside them: {ending}")
    return warnings
