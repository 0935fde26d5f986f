"""The default method, from a standardised table to a named model with standard errors."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.core.numerics import TINY, Floats
from theorycheck.estimate.doubt.placing import with_named_latents
from theorycheck.estimate.doubt.search import AlternativeSearch
from theorycheck.estimate.graph.selection import Selected, select
from theorycheck.estimate.graph.weighted import EdgeWeights, WeightedGraph, fit_structure
from theorycheck.estimate.ica.unmixing import most_latents
from theorycheck.estimate.matching.criterion import Criterion, strict_criterion
from theorycheck.estimate.matching.inference import GoodnessOfFit, goodness_of_fit, parameter_covariance
from theorycheck.estimate.matching.optimiser import Effort
from theorycheck.estimate.preparation import StandardTable
from theorycheck.estimate.settings import Settings, latent_names
from theorycheck.models.assembly import Edge
from theorycheck.models.model import Model

# The final weights converge far below their standard errors.
_POLISHED = Effort(steps=100, tolerance=1e-5)
# A weight has at least so many significant digits, and so many beyond its standard error's first.
_DIGITS, _GUARD_DIGITS = 6, 3
# The ratios of units that leave a weight room in floating point.
_LEAST_RATIO, _GREATEST_RATIO = 1e-300, 1e300


class _UnitsError(TheoryCheckError):
    """A weight is beyond floating point."""


@dataclass(frozen=True)
class Weighted:
    """A model in the table's terms."""

    model: Model
    standard_errors: dict[Edge, float]
    # Of the weights, each as a multiple of its estimate, in the order of the model's edges.
    covariance: Floats


@dataclass(frozen=True)
class CumulantEstimate:
    """The best model, those that fit about as well, and what the search learnt on the way."""

    best: Weighted
    alternatives: list[Weighted]
    is_disputed: bool
    test: GoodnessOfFit
    dependent: bool
    sources: int
    unsupported_latents: list[str]
    cut_short: bool


def search_graph(
    prepared: StandardTable, settings: Settings, seed: int, dependent: bool | None = None
) -> tuple[Criterion, Selected]:
    strict = strict_criterion(prepared.scores)
    knowledge, random = settings.knowledge(prepared.names), np.random.default_rng(seed)
    selected = select(strict, knowledge.of_columns, settings.latents, random, dependent)
    if not knowledge.named:
        return strict, selected
    if settings.latents is None and selected.structure.latents < knowledge.named:
        selected = select(strict, knowledge.of_columns, knowledge.named, random, dependent)
    return strict, with_named_latents(selected, knowledge, may_add=settings.latents is None)


def estimate(prepared: StandardTable, settings: Settings, seed: int) -> CumulantEstimate:
    strict, selected = search_graph(prepared, settings, seed)
    criterion, structure = selected.criterion, _polished(selected.criterion, selected.structure)
    tested = _polished(strict, structure) if selected.dependent else structure
    counts = range(most_latents(structure.size) + 1)
    if settings.latents is not None:
        counts = range(structure.latents, settings.latents + 1)
    others = AlternativeSearch(criterion, settings.knowledge(prepared.names), structure, counts).run()
    weighted = partial(_weighted, prepared, settings, strict, criterion)
    alternatives = []
    for other in others.graphs:
        # At the edge of floating point a latent's weights cannot be written. The warning still stands.
        with suppress(_UnitsError):
            alternatives.append(weighted(other))
    return CumulantEstimate(
        weighted(structure),
        alternatives,
        others.is_disputed,
        goodness_of_fit(EdgeWeights(strict, tested)),
        selected.dependent,
        len(structure.scales),
        [_names(prepared, structure)[node] for node in selected.unsupported],
        selected.cut_short,
    )


def _weighted(
    prepared: StandardTable,
    settings: Settings,
    strict: Criterion,
    criterion: Criterion,
    structure: WeightedGraph,
) -> Weighted:
    count = int(structure.edges.sum())
    covariance = parameter_covariance(strict, EdgeWeights(criterion, structure))[:count, :count]
    errors, factors = np.sqrt(np.abs(covariance.diagonal())), _unit_factors(prepared, structure)
    standard_errors = dict(zip(factors, (errors * np.abs(list(factors.values()))).tolist(), strict=True))
    model = named_model(prepared, settings, structure, standard_errors)
    weights = structure.weights[structure.edges]
    weights, places = np.where(weights, weights, TINY), [list(factors).index(edge) for edge in model.edges]
    return Weighted(
        model,
        {edge: standard_errors[edge] for edge in model.edges},
        (covariance / np.outer(weights, weights))[places][:, places],
    )


def _polished(criterion: Criterion, structure: WeightedGraph) -> WeightedGraph:
    return fit_structure(criterion, structure, _POLISHED).structure


def _names(prepared: StandardTable, structure: WeightedGraph) -> list[str]:
    return [*prepared.names, *latent_names(prepared.names, structure.latents)]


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
            raise _UnitsError(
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
