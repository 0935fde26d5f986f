"""Samples from a model, by the protocol of the paper's Section 5."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from theorycheck.algebra.weights import WeightReader
from theorycheck.core import limits
from theorycheck.core.arguments import (
    Whole,
    flag,
    require_choice,
    whole_number,
)
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.models.constraints import Constraints
from theorycheck.models.model import Model, build_model, constraints_of
from theorycheck.numerics.arrays import Floats
from theorycheck.simulate.simulated import Simulated, float_weights, of_kind, overall_matrix
from theorycheck.simulate.streams import generator

NoiseLaw = Literal["uniform", "laplace", "exponential", "gaussian"]
Noise = Literal[NoiseLaw, "mixed"]

MOST_VALUES = 200_000_000
# The authors' protocol, whose noise is uniform on [-0.5, 0.5].
SAMPLES_PER_SOURCE = 500
_NOISE_VARIANCE = 1 / 12

# Each law has mean 0 and variance 1.
_LAWS: dict[NoiseLaw, Callable[[np.random.Generator, int], Floats]] = {
    "uniform": lambda rng, size: rng.uniform(-math.sqrt(3), math.sqrt(3), size),
    "laplace": lambda rng, size: rng.laplace(0, math.sqrt(0.5), size),
    "exponential": lambda rng, size: rng.exponential(1, size) - 1,
    "gaussian": lambda rng, size: rng.standard_normal(size),
}
_MIXED: tuple[NoiseLaw, ...] = ("uniform", "laplace", "exponential")


def _laws(noise: object) -> Sequence[Any]:
    if isinstance(noise, str):
        require_choice(noise, Noise, "noise law")
        return _MIXED if noise == "mixed" else (noise,)
    if not isinstance(noise, Sequence) or not noise:
        raise TheoryCheckError(f"noise must be the name of a law or a list of names, not {quoted(noise)}")
    for law in noise:
        require_choice(law, NoiseLaw, "noise law")
    return noise


def _in_units(model: Model, units: dict[str, float]) -> Model:
    """The model for rescaled variables. A fixed weight stays known, at its new value."""
    reader = WeightReader()
    weights = {
        (parent, child): reader.read(weight * units.get(child, 1) / units.get(parent, 1))
        for (parent, child), weight in float_weights(model).items()
    }
    known = Constraints(model.fixed)
    notices = (
        [] if known == constraints_of(model) else ["ties and other constraints do not hold in the new units"]
    )
    return build_model(model.kinds, weights, notices, model.roles, known, feedback=bool(model.loops))


def sample(
    model: Model,
    rows: Whole | None = None,
    *,
    noise: Noise | Sequence[NoiseLaw] = "uniform",
    unequal_variances: bool = False,
    random_units: bool = False,
    random_state: Whole = 0,
) -> Simulated:
    """The paper's Case 2: samples of the variables that are not latent.

    A source is a column of the overall mixing matrix, so a u-leaf's noise and error count as one. Every
    source has variance 1/12. A model with feedback is sampled at its equilibrium, x = (I - B)⁻¹ e.

    Parameters
    ----------
    model : Model
        The truth, with a number for every weight.
    rows : int, optional
        The number of samples; by default 500 for each source.
    noise : {"uniform", "laplace", "exponential", "gaussian", "mixed"}, or a list of the first four
        The sources' law. Each draws its own from a list, and "mixed" lists the first three.
    unequal_variances : bool
        Whether each source is multiplied by a log-uniform factor from 0.5 to 2.
    random_units : bool
        Whether each variable is multiplied by a log-uniform factor from 0.01 to 100.
    random_state : int
        The same seed gives the same result.

    Returns
    -------
    Simulated
        The table, with a column for each name, which `fit` takes as it is.

    Examples
    --------
    >>> data = tc.sample(tc.parse("H [latent]; H -> X [beta=1]; H -> Y [beta=2]"), 100)
    >>> data.names, data.values.shape
    (('X', 'Y'), (100, 2))
    """
    laws, rng = _laws(noise), generator("sample", random_state)
    matrix = overall_matrix(model)
    count = matrix.shape[1]
    rows = SAMPLES_PER_SOURCE * count if rows is None else whole_number(rows, "rows", least=1)
    limits.enforce(rows * max(matrix.shape), MOST_VALUES, "simulated values")
    sources = np.empty((count, rows))
    for source, law in zip(sources, rng.integers(len(laws), size=(count,)), strict=True):
        source[:] = math.sqrt(_NOISE_VARIANCE) * _LAWS[laws[law]](rng, rows)
    names = of_kind(model, "measured", "observed")
    spreads, units = 2 ** rng.uniform(-1, 1, count), 10 ** rng.uniform(-2, 2, len(names))
    if flag(unequal_variances, "unequal_variances"):
        matrix = matrix * spreads
    if flag(random_units, "random_units"):
        matrix = matrix * units[:, None]
        model = _in_units(model, dict(zip(names, units.tolist(), strict=True)))
    return Simulated(sources.T @ matrix.T, names, of_kind(model, "measured"), model)
