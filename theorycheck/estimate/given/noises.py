"""The variances and covariances of the noises in a fit of a given graph."""

from dataclasses import dataclass
from typing import Any, Literal

from theorycheck.core.blocks import estimate_text
from theorycheck.estimate.given.solving import Solved
from theorycheck.models.names import name_text


@dataclass(frozen=True)
class FittedNoise:
    """The variance of a variable's residual or of its measurement's error, or the covariance of a `<->`.

    `value` and `standard_error` are None if the fit's order leaves it open.
    """

    kind: Literal["variance", "error variance", "covariance"]
    variables: tuple[str, ...]
    value: float | None
    standard_error: float | None

    @property
    def _label(self) -> str:
        return f"{self.kind} of {' <-> '.join(map(name_text, self.variables))}"

    def __str__(self) -> str:
        return f"{self._label}  {estimate_text(self.value) or 'no number'}"


def fitted_noise(solved: Solved, pair: tuple[int, int]) -> FittedNoise:
    diagram, quantity = solved.plan.diagram, solved.noises.get(pair)
    names = tuple(diagram.names[diagram.variable_at[node]] for node in dict.fromkeys(pair))
    kind: Any = (
        "covariance" if names[1:] else "variance" if pair[0] < diagram.first_error else "error variance"
    )
    value, error = (None, None) if quantity is None else solved.best.with_error(quantity)
    return FittedNoise(kind, names, value, error)
