"""The true variances and covariances of a model's noises, which are generic but for its constraints."""

from theorycheck.models.constrained.solving import SolvedParameters, TrueParameters as TrueParameters
from theorycheck.models.model import Model, contents_of, remembered


def _solved(model: Model) -> SolvedParameters:
    return SolvedParameters(contents_of(model))


def solved_parameters(model: Model) -> SolvedParameters:
    return remembered(model, _solved)


def true_parameters(model: Model) -> TrueParameters:
    """Each equation is solved for a variance or covariance. Raises `LimitError` if one cannot be."""
    return solved_parameters(model).truth
