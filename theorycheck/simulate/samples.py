"""Samples and noisy mixing matrices from a model, by the protocol of Yang et al. (2022, Section 5)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np
import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.core import limits
from theorycheck.core.arguments import (
    Kind,
    Whole,
    choices,
    flag,
    non_negative,
    require_choice,
    whole_number,
)
from theorycheck.core.errors import TheoryCheckError, printable, quoted
from theorycheck.core.numerics import Floats
from theorycheck.core.results import Json, Result, versioned
from theorycheck.formats.arrays import MIXING, SAMPLES, ArrayResult, LabelledArray, RowCells
from theorycheck.models.constrained.region import Region
from theorycheck.models.constrained.truth import solved_parameters
from theorycheck.models.constraints import Constraints, Edge, Parameter, covariance, error_of, is_variance
from theorycheck.models.marks import GAUSSIAN, GAUSSIAN_ERROR
from theorycheck.models.mixing import u_leaves
from theorycheck.models.model import (
    Model,
    changed,
    constraints_of,
    contents_of,
    expanded,
    hidden_causes,
    require_model,
)
from theorycheck.models.names import names_text

# A purpose's place in this list is part of its seed.
Stream = Literal["model", "perturbation", "sample"]

Variances = dict[Parameter, float]

# Of a larger array only the corners are printed.
_SHOWN_VALUES = 200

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

# The chance that an entry, zero or not, gets noise a second time.
_SECOND_NOISE_CHANCE = 0.2
_OVERFLOW = "the model's total effects are too large for floating point, or a loop is too close to singular"


def generator(stream: Stream, random_state: Whole) -> np.random.Generator:
    """A random stream for each purpose, so that one seed can serve for a model and for its data."""
    return np.random.default_rng([choices(Stream).index(stream), whole_number(random_state, "random_state")])


@dataclass(frozen=True, eq=False, repr=False)
class Simulated(Result, ArrayResult):
    """A table of samples (a column per name) or, if `is_mixing`, a mixing matrix (a row per name).

    `model` is the truth, with its weights in the units of `values`.
    """

    values: Floats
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

    def to_dict(self) -> Json:
        """The result as JSON-ready data, with every value."""
        return versioned(
            "simulation",
            {
                "model": str(self.model),
                "names": list(self.names),
                "measured": list(self.measured),
                "is_mixing": self.is_mixing,
                "values": self.values.tolist(),
            },
        )

    @property
    def _summary(self) -> str:
        rows, columns = self.values.shape
        if self.is_mixing:
            return f"mixing matrix of {rows:,} variables and {columns:,} sources"
        return f"table of {rows:,} rows and {columns:,} columns"

    def __str__(self) -> str:
        lines = [f"A simulated {self._summary}"]
        for label, names in (
            ("rows" if self.is_mixing else "columns", self.names),
            ("measured", self.measured),
        ):
            if names:
                lines.append(f"{label}: {printable(names_text(names))}")
        return "\n".join([*lines, np.array2string(self.values, precision=3, threshold=_SHOWN_VALUES)])

    def __repr__(self) -> str:
        return f"<Simulated {self._summary}>"


def _with_causes(model: Model, rng: np.random.Generator, *, unequal: bool = False) -> tuple[Model, Variances]:
    """The model with a latent for each `<->` and, if any are constrained, the variances of all sources."""
    if all(len(part) == 2 for other in constraints_of(model).others for part in other.parameters):
        return _with_drawn_causes(model, rng), {}
    if model.symbols:
        raise TheoryCheckError(
            f"a simulation needs numbers, which model.subs sets, for {quoted(model.symbols[0])}"
        )
    solved = solved_parameters(model)
    values, ratios, meanings = solved.truth
    wishes = {
        symbol: Fraction(_NOISE_VARIANCE * 4 ** (rng.uniform(-1, 1) * unequal))
        for symbol, part in meanings.items()
        if is_variance(part)
    }
    point = Region(solved).point(lambda symbol: wishes.get(symbol, Fraction(1)), distinct=False)
    if point is None:
        raise TheoryCheckError("no variances were found that obey the constraints: fix them at numbers")
    variances = {part: float(value.xreplace(point)) for part, value in values.items() if len(part) != 2}
    weights = dict(expanded(model).edges)
    for latent, pair in hidden_causes(model).items():
        ratio = point[ratios[arc := covariance(*pair)]]
        variances[latent,] = variances.pop(arc) / float(ratio)
        for name, weight in zip(arc[::2], (sympy.S.One, ratio), strict=True):
            weights[latent, name] = weight
            variances[name,] -= variances[latent,] * float(weight) ** 2
            if variances[name,] <= 0:
                raise TheoryCheckError(
                    f"a simulation takes each <-> as one hidden cause, and those at {quoted(name)} need more "
                    "than its variance: write a cause that several share as a latent"
                )
    notices = [*model.notices, *["each <-> was simulated as one latent cause"] * bool(ratios)]
    return changed(expanded(model), edges=weights, notices=notices), variances


def _with_drawn_causes(model: Model, rng: np.random.Generator) -> Model:
    """The model with a latent for each `<->`, with the weights drawn that its `beta` leaves open."""
    explicit = expanded(model)
    if explicit is model:
        return model
    open_weights = (symbol for symbol in explicit.symbols if symbol not in model.symbols)
    drawn = explicit.subs({symbol: round(rng.uniform(0.5, 1), 2) for symbol in open_weights})
    notice = (
        "each <-> was simulated as one latent cause, with weights drawn from 0.5 to 1 where they are open"
    )
    return changed(drawn, notices=(*drawn.notices, notice))


def float_weights(model: Model) -> dict[Edge, float]:
    for (parent, child), weight in model.edges.items():
        if not weight.is_number:
            raise TheoryCheckError(
                f"the edge from {quoted(parent)} to {quoted(child)} has the weight {quoted(weight)}: "
                "a simulation needs numbers, which model.subs sets"
            )
    return {edge: float(weight) for edge, weight in model.edges.items()}


def of_kind(model: Model, *kinds: Kind) -> tuple[str, ...]:
    return tuple(name for name in model.variables if model.kinds[name] in kinds)


def _sources(model: Model, merged: bool) -> list[Parameter]:
    """The noises, but if `merged` not those of the u-leaves, and then the errors."""
    noiseless = set(u_leaves(model) if merged else ())
    return [
        *((name,) for name in model.variables if name not in noiseless),
        *map(error_of, of_kind(model, "measured")),
    ]


def overall_matrix(model: Model, *, merged: bool = True) -> Floats:
    """The seen rows of (I - B)⁻¹ and of the errors, with a column for each of `_sources`.

    In causal order the transpose of I - B is block upper triangular, so pivoting stays inside each loop and
    structural zeros are exact.
    """
    from scipy.sparse import identity
    from scipy.sparse.linalg import splu

    place = {name: index for index, name in enumerate(model.causal_order)}
    system = identity(len(place), format="dok")
    for (parent, child), weight in float_weights(model).items():
        system[place[parent], place[child]] -= weight
    try:
        factors = splu(system.tocsc(), permc_spec="NATURAL")
    except RuntimeError:
        raise TheoryCheckError(_OVERFLOW) from None
    shown = [place[name] for name in of_kind(model, "measured", "observed")]
    effects = factors.solve(np.equal.outer(range(len(place)), shown).astype(float))
    noises = effects[[place[source[0]] for source in _sources(model, merged) if len(source) == 1]]
    if not np.isfinite(noises).all():
        raise TheoryCheckError(_OVERFLOW)
    errors = np.equal.outer(shown, [place[name] for name in of_kind(model, "measured")])
    return np.hstack([noises.T, errors])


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
    return changed(model, edges=weights, notices=notices, constraints=known)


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

    A noise or error that is marked as Gaussian is so, as is the cause behind its `<->`. Constraints on
    variances and covariances are obeyed, with the free variances at 1/12 where they can be. In a model with
    such a mark or constraint, a u-leaf's noise and error are two sources.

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
    require_model(model)
    model, variances = _with_causes(model, rng, unequal=flag(unequal_variances, "unequal_variances"))
    marks = contents_of(model).gaussian
    matrix = overall_matrix(model, merged=(merged := not (marks or variances)))
    count = matrix.shape[1]
    rows = SAMPLES_PER_SOURCE * count if rows is None else whole_number(rows, "rows", least=1)
    limits.enforce(rows * max(matrix.shape), MOST_VALUES, "simulated values")
    sources = np.empty((count, rows))
    for source, part, law in zip(
        sources, _sources(model, merged), rng.integers(len(laws), size=(count,)), strict=True
    ):
        is_gaussian = (part[0], GAUSSIAN if len(part) == 1 else GAUSSIAN_ERROR) in marks
        draw = _LAWS["gaussian" if is_gaussian else laws[law]]
        source[:] = math.sqrt(variances.get(part, _NOISE_VARIANCE)) * draw(rng, rows)
    names = of_kind(model, "measured", "observed")
    spreads, units = 2 ** rng.uniform(-1, 1, count), 10 ** rng.uniform(-2, 2, len(names))
    if unequal_variances and not variances:
        matrix = matrix * spreads
    if flag(random_units, "random_units"):
        matrix = matrix * units[:, None]
        model = _in_units(model, dict(zip(names, units.tolist(), strict=True)))
    return Simulated(sources.T @ matrix.T, names, of_kind(model, "measured"), model)


def perturbed_matrix(model: Model, d: float, *, random_state: Whole = 0) -> Simulated:
    """The paper's Case 1: the overall mixing matrix with noise, and with its columns shuffled.

    Parameters
    ----------
    model : Model
        The truth, with a number for every weight.
    d : float
        N(0, d²) is added to each non-zero entry, and again to any entry with probability 0.2.
    random_state : int
        The same seed gives the same result.

    Returns
    -------
    Simulated
        The matrix, with a row for each name, which `recover` takes as it is.

    Examples
    --------
    >>> truth = tc.random_model(8, "ur", random_state=1)
    >>> tc.score(tc.recover(tc.perturbed_matrix(truth, 0.01), "ur"), truth).f1
    1.0
    """
    level, rng = non_negative(d, "d"), generator("perturbation", random_state)
    require_model(model)
    model, _ = _with_causes(model, rng)
    matrix = overall_matrix(model)
    matrix = matrix[:, rng.permutation(matrix.shape[1])]
    noise = rng.standard_normal(matrix.shape) * (matrix != 0)
    noise += rng.standard_normal(matrix.shape) * (rng.random(matrix.shape) < _SECOND_NOISE_CHANCE)
    names = of_kind(model, "measured", "observed")
    return Simulated(matrix + level * noise, names, of_kind(model, "measured"), model, is_mixing=True)
