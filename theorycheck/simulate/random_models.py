"""Seeded random models, samples and perturbed mixing matrices, by the protocol of the paper's Section 5."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from theorycheck import limits
from theorycheck.arguments import require_choice
from theorycheck.errors import TheoryCheckError, quoted
from theorycheck.formats.arrays import MIXING, SAMPLES, ArrayResult, LabelledArray
from theorycheck.formats.cells import RowCells
from theorycheck.models.model import Model

Array = NDArray[np.float64]

MOST_VALUES = 200_000_000
SAMPLES_PER_SOURCE = 500
_REDRAWS = 1_000
# The variance of the authors' noise, which is uniform on [-0.5, 0.5].
_NOISE_VARIANCE = 1 / 12

# Each law has mean 0 and variance 1.
_LAWS: dict[str, Callable[[np.random.Generator, int], Array]] = {
    "uniform": lambda rng, size: rng.uniform(-math.sqrt(3), math.sqrt(3), size),
    "laplace": lambda rng, size: rng.laplace(0, math.sqrt(0.5), size),
    "exponential": lambda rng, size: rng.exponential(1, size) - 1,
    "gaussian": lambda rng, size: rng.standard_normal(size),
}
_MIXED = ("uniform", "laplace", "exponential")


@dataclass(frozen=True, eq=False)
class Simulated(ArrayResult):
    """A table of samples (a column per name) or an overall mixing matrix (a row per name).

    `model` is the truth, with its weights in the units of `values`.
    """

    values: Array
    names: tuple[str, ...]
    measured: tuple[str, ...]
    model: Model
    is_mixing: bool = False

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.values, dtype=dtype) if copy else np.asarray(self.values, dtype=dtype)

    def _as_array(self) -> LabelledArray:
        if self.is_mixing:
            return LabelledArray(RowCells(self.values), self.names, None, MIXING, self.measured)
        return LabelledArray(RowCells(self.values), None, self.names, SAMPLES, self.measured)


def _count(value: object, least: int, what: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise TheoryCheckError(f"{what} must be a whole number of at least {least}, not {quoted(value)}")
    return int(value)


def _generator(seed: object, purpose: int) -> np.random.Generator:
    """Each purpose has its own stream, so one seed can serve for a model and for its data."""
    return np.random.default_rng([purpose, _count(seed, 0, "random_state")])


def _random_dag(size: int, chance: float, rng: np.random.Generator) -> list[tuple[int, int]]:
    return [
        (int(parent), child) for child in range(size) for parent in np.flatnonzero(rng.random(child) < chance)
    ]


def _measured_structure(
    size: int, non_leaves: int, chance: float, rng: np.random.Generator
) -> tuple[list[tuple[int, int]], set[int]]:
    for _ in range(_REDRAWS):
        edges = _random_dag(size, chance, rng)
        parents = {parent for parent, _ in edges}
        if len(parents) >= non_leaves:
            measured = set(rng.permutation(sorted(parents))[:non_leaves].tolist())
            return edges, measured | {v for v in range(size) if v not in parents and rng.random() < 0.5}
    raise TheoryCheckError(
        f"none of {_REDRAWS:,} random graphs on {size} variables has {non_leaves} non-leaves: "
        "ask for fewer extra_sources"
    )


def _latent_structure(
    size: int, latents: int, chance: float, rng: np.random.Generator
) -> list[tuple[int, int]]:
    observed = size - latents
    if latents and observed < 2:
        raise TheoryCheckError(
            f"{latents} latents among {size} variables leave fewer than the two children that each needs"
        )
    edges = _random_dag(observed, chance, rng)
    for latent in range(observed, size):
        while len(children := np.flatnonzero(rng.random(observed) < chance)) < 2:
            pass
        edges += [(latent, int(child)) for child in children]
    return edges


def random_model(
    n: int, family: str, *, extra_sources: int | None = None, signed: bool = False, random_state: int = 0
) -> Model:
    """A random model on `n` variables, latents included, by the authors' protocol.

    Each edge is present with probability min(0.5, 2.5 / (n - 1)) and has a weight uniform on [0.5, 1],
    with a random sign if `signed`. `extra_sources` counts the measured non-leaves of a SEM-ME (default
    n // 2; each leaf is measured with probability 0.5), or the latents of a SEM-UR (default n // 5; each
    has at least two children). Neither the names nor their order show the causal order.
    """
    require_choice(family, ("me", "ur"), "family")
    n = _count(n, 1, "n")
    limits.enforce(n, limits.VARIABLES, "variables")
    default = n // 2 if family == "me" else n // 5
    extra = default if extra_sources is None else _count(extra_sources, 0, "extra_sources")
    if extra >= n:
        raise TheoryCheckError(f"extra_sources is {extra}, but must be below the {n} variables")
    rng = _generator(random_state, 0)
    chance = min(0.5, 2.5 / max(n - 1, 1))
    if family == "me":
        pairs, measured = _measured_structure(n, extra, chance, rng)
        shown = n
    else:
        pairs, measured = _latent_structure(n, extra, chance, rng), set()
        shown = n - extra
    variables = [f"X{i + 1}" for i in range(shown)] + [f"H{i + 1}" for i in range(n - shown)]
    names = [variables[i] for i in rng.permutation(shown)] + variables[shown:]
    weights = rng.uniform(0.5, 1, len(pairs))
    if signed:
        weights *= rng.choice([-1, 1], len(pairs))
    return Model(
        {(names[p], names[c]): float(weight) for (p, c), weight in zip(pairs, weights, strict=True)},
        variables=variables,
        measured=[names[v] for v in sorted(measured)],
        latent=variables[shown:],
    )


def _float_weights(model: Model) -> dict[tuple[str, str], float]:
    if not isinstance(model, Model):
        raise TheoryCheckError(f"expected a Model, not {type(model).__name__}")
    for (parent, child), weight in model.edges.items():
        if not weight.is_number:
            raise TheoryCheckError(
                f"the edge from {quoted(parent)} to {quoted(child)} has the weight {quoted(weight)}: "
                "a simulation needs numbers, which model.subs sets"
            )
    return {edge: float(weight) for edge, weight in model.edges.items()}


def _of_kind(model: Model, *kinds: str) -> tuple[str, ...]:
    return tuple(name for name in model.variables if model.kinds[name] in kinds)


def _overall_matrix(model: Model) -> Array:
    """Equation 6 or 7 in floats. Built row by row, so that every structural zero is exactly 0."""
    weights = _float_weights(model)
    parents: dict[str, list[str]] = {name: [] for name in model.variables}
    for parent, child in weights:
        parents[child].append(parent)
    measured, shown = _of_kind(model, "measured"), _of_kind(model, "measured", "observed")
    u_leaves = set(measured) - {parent for parent, _ in weights}
    column = {name: j for j, name in enumerate(name for name in model.variables if name not in u_leaves)}
    rows = {name: np.zeros(len(column) + len(measured)) for name in model.variables}
    with np.errstate(over="ignore", invalid="ignore"):
        for name in TopologicalSorter(parents).static_order():
            for parent in parents[name]:
                rows[name] += weights[parent, name] * rows[parent]
            if name in column:
                rows[name][column[name]] = 1
    for j, name in enumerate(measured, len(column)):
        rows[name][j] = 1
    matrix = np.array([rows[name] for name in shown]).reshape(len(shown), len(column) + len(measured))
    if not np.isfinite(matrix).all():
        raise TheoryCheckError("the model's total effects are too large for floating point")
    return matrix


def perturbed_matrix(model: Model, d: float, *, random_state: int = 0) -> Simulated:
    """The paper's Case 1: the overall mixing matrix with noise, and with its columns shuffled.

    N(0, d²) is added to each non-zero entry, and again to any entry with probability 0.2.
    """
    if isinstance(d, bool) or not isinstance(d, Real) or not 0 <= float(d) < math.inf:
        raise TheoryCheckError(f"d must be a finite number of at least 0, not {quoted(d)}")
    rng = _generator(random_state, 1)
    matrix = _overall_matrix(model)
    matrix = matrix[:, rng.permutation(matrix.shape[1])]
    noise = rng.standard_normal(matrix.shape) * (matrix != 0)
    noise += rng.standard_normal(matrix.shape) * (rng.random(matrix.shape) < 0.2)
    names = _of_kind(model, "measured", "observed")
    return Simulated(matrix + float(d) * noise, names, _of_kind(model, "measured"), model, is_mixing=True)


def _laws(noise: str | Sequence[str]) -> Sequence[str]:
    if isinstance(noise, str):
        require_choice(noise, [*_LAWS, "mixed"], "noise law")
        return _MIXED if noise == "mixed" else (noise,)
    if not isinstance(noise, Sequence) or not noise:
        raise TheoryCheckError(f"noise must be the name of a law or a list of names, not {quoted(noise)}")
    for law in noise:
        require_choice(law, list(_LAWS), "noise law")
    return noise


def _in_units(model: Model, units: dict[str, float]) -> Model:
    weights = {
        (parent, child): weight * units.get(child, 1) / units.get(parent, 1)
        for (parent, child), weight in _float_weights(model).items()
    }
    measured, latent = _of_kind(model, "measured"), _of_kind(model, "latent")
    return Model(weights, variables=model.variables, measured=measured, latent=latent)


def sample(
    model: Model,
    rows: int | None = None,
    *,
    noise: str | Sequence[str] = "uniform",
    unequal_variances: bool = False,
    random_units: bool = False,
    random_state: int = 0,
) -> Simulated:
    """The paper's Case 2: `rows` samples (default 500 per source) of the variables that are not latent.

    A source is a column of the overall mixing matrix, so a u-leaf's noise and error count as one. `noise` is
    "uniform", "laplace", "exponential" or "gaussian", or a list from which each source draws its law;
    "mixed" lists the first three. Every source has variance 1/12, and `unequal_variances` multiplies each
    standard deviation by a factor from 0.5 to 2. `random_units` multiplies each variable by one from 0.01
    to 100. Both factors are log-uniform.
    """
    laws, rng = _laws(noise), _generator(random_state, 2)
    matrix = _overall_matrix(model)
    count = matrix.shape[1]
    rows = SAMPLES_PER_SOURCE * count if rows is None else _count(rows, 1, "rows")
    limits.enforce(rows * max(matrix.shape), MOST_VALUES, "simulated values")
    sources = np.empty((count, rows))
    for source, law in zip(sources, rng.integers(len(laws), size=(count,)), strict=True):
        source[:] = math.sqrt(_NOISE_VARIANCE) * _LAWS[laws[law]](rng, rows)
    names = _of_kind(model, "measured", "observed")
    spreads, units = 2 ** rng.uniform(-1, 1, count), 10 ** rng.uniform(-2, 2, len(names))
    if unequal_variances:
        matrix = matrix * spreads
    if random_units:
        matrix = matrix * units[:, None]
        model = _in_units(model, dict(zip(names, units.tolist(), strict=True)))
    return Simulated(sources.T @ matrix.T, names, _of_kind(model, "measured"), model)
