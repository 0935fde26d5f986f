"""The default method, from a standardised table to a named model with standard errors."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from theorycheck.errors import TheoryCheckError, quoted
from theorycheck.estimate.graph.selection import Selected, select
from theorycheck.estimate.graph.weighted import EdgeWeights, WeightedGraph, fit_structure
from theorycheck.estimate.matching.criterion import Criterion, strict_criterion
from theorycheck.estimate.matching.inference import GoodnessOfFit, goodness_of_fit, parameter_covariance
from theorycheck.estimate.matching.optimiser import Effort
from theorycheck.estimate.preparation import StandardTable
from theorycheck.estimate.settings import Settings
from theorycheck.models.assembly import Edge
from theorycheck.models.model import Model
from theorycheck.models.names import fresh_name
from theorycheck.numerics.arrays import TINY, Floats

# The final weights converge far below their standard errors.
_POLISHED = Effort(steps=100, tolerance=1e-5)
# A weight has at least so many significant digits, and so many beyond its standard error's first.
_DIGITS, _GUARD_DIGITS = 6, 3
# The ratios of units that leave a weight room in floating point.
_LEAST_RATIO, _GREATEST_RATIO = 1e-300, 1e300


@dataclass(frozen=True)
class CumulantEstimate:
    """A model in the table's terms, and what the search learnt on the way to it."""

    model: Model
    standard_errors: dict[Edge, float]
    # Of the weights, each as a multiple of its estimate, in the order of the model's edges.
    covariance: Floats
    test: GoodnessOfFit
    dependent: bool
    sources: int
    unsupported_latents: list[str]
    cut_short: bool


def search_graph(
    prepared: StandardTable, settings: Settings, seed: int, dependent: bool | None = None
) -> tuple[Criterion, Selected]:
    strict = strict_criterion(prepared.scores)
    knowledge = settings.knowledge(prepared.names)
    return strict, select(strict, knowledge, settings.latents, np.random.default_rng(seed), dependent)


def estimate(prepared: StandardTable, settings: Settings, seed: int) -> CumulantEstimate:
    strict, selected = search_graph(prepared, settings, seed)
    structure = _polished(selected.criterion, selected.structure)
    count = int(structure.edges.sum())
    covariance = parameter_covariance(strict, EdgeWeights(selected.criterion, structure))[:count, :count]
    errors = np.sqrt(np.abs(covariance.diagonal()))
    tested = _polished(strict, structure) if selected.dependent else structure
    names, factors = _names(prepared, structure), _unit_factors(prepared, structure)
    standard_errors = dict(zip(factors, (errors * np.abs(list(factors.values()))).tolist(), strict=True))
    model = named_model(prepared, settings, structure, standard_errors)
    weights = structure.weights[structure.edges]
    weights, places = np.where(weights, weights, TINY), [list(factors).index(edge) for edge in model.edges]
    return CumulantEstimate(
        model,
        {edge: standard_errors[edge] for edge in model.edges},
        (covariance / np.outer(weights, weights))[places][:, places],
        goodness_of_fit(EdgeWeights(strict, tested)),
        selected.dependent,
        len(structure.scales),
        [names[node] for node in selected.unsupported],
        selected.cut_short,
    )


def _polished(criterion: Criterion, structure: WeightedGraph) -> WeightedGraph:
    return fit_structure(criterion, structure, _POLISHED).structure


def _names(prepared: StandardTable, structure: WeightedGraph) -> list[str]:
    latents = [fresh_name(f"H{number + 1}", prepared.names) for number in range(structure.latents)]
    return [*prepared.names, *latents]


def _unit_factors(prepared: StandardTable, structure: WeightedGraph) -> dict[Edge, float]:
    """What turns each standardised weight, in row order, into the data's units."""
    names, size = _names(prepared, structure), structure.size
    # A latent gets variance 1, and the sign that makes its strongest weight positive.
    strongest = np.abs(structure.weights[:size, size:]).argmax(axis=0)
    signs = np.sign(
        structure.weights[strongest, np.arange(size, structure.nodes)] * prepared.units[strongest]
    )
    units = np.concatenate(
        [prepared.units, np.where(signs < 0, -1, 1) / structure.scales[size : structure.nodes]]
    )
    return {
        (names[parent], names[child]): float(units[child] / units[parent])
        for child, parent in zip(*np.nonzero(structure.edges), strict=True)
    }


def named_model(
    prepared: StandardTable,
    settings: Settings,
    structure: WeightedGraph,
    standard_errors: Mapping[Edge, float],
) -> Model:
    """The model under the table's names, in its order and units."""
    names = _names(prepared, structure)
    variables = [names[node] for node in np.argsort(prepared.order)] + names[structure.size :]
    factors, weights = _unit_factors(prepared, structure), {}
    for (edge, factor), weight in zip(
        factors.items(), structure.weights[structure.edges].tolist(), strict=True
    ):
        if not _LEAST_RATIO < abs(factor) < _GREATEST_RATIO:
            raise TheoryCheckError(
                f"the units of {quoted(edge[0])} and {quoted(edge[1])} are too far apart for floating point"
            )
        # A required edge can have no effect at all, and a Model has no edge of weight 0.
        weights[edge] = rounded((weight or TINY) * factor, standard_errors.get(edge))
    edges = sorted(weights, key=lambda edge: (variables.index(edge[0]), variables.index(edge[1])))
    return Model(
        {edge: weights[edge] for edge in edges},
        variables=variables,
        measured=settings.measured,
        latent=names[structure.size :],
    )


def rounded(weight: float, error: float | None) -> float:
    """Short enough to read, and always finer than the standard error."""
    needed = int(np.log10(abs(weight) / error)) + _GUARD_DIGITS if error and error < abs(weight) else 0
    return float(f"{weight:.{max(_DIGITS, needed)}g}")
