"""The true variances and covariances of a model's noises, which are generic but for its constraints."""

from theorycheck.core.errors import LimitError
from theorycheck.models.constrained.solving import (
    SolvedParameters,
    TrueParameters as TrueParameters,
    generic_parameters,
)
from theorycheck.models.constrained.text import constraint_text
from theorycheck.models.model import Model, constraints_of, contents_of, remembered


def _solved(model: Model) -> SolvedParameters:
    solved = SolvedParameters(contents_of(model))
    for equation in solved.unsolved:
        raise LimitError(f"a constraint with no single solution for a variance: {constraint_text(equation)}")
    return solved


def solved_parameters(model: Model) -> SolvedParameters:
    return remembered(model, _solved)


def true_parameters(model: Model) -> TrueParameters:
    """Each equation is solved for a variance or covariance. Raises `LimitError` if one cannot be."""
    return (
        solved_parameters(model).truth
        if constraints_of(model).others
        else generic_parameters(contents_of(model))
    )
