"""The default method: a search proposes graphs, and the fit of each reports on it."""

from dataclasses import replace

import numpy as np

from theorycheck.core.errors import LimitError, quoted
from theorycheck.core.numerics import TINY
from theorycheck.estimate import cautions
from theorycheck.estimate.doubt.search import MOST_ALTERNATIVES, AlternativeSearch, simpler_graphs
from theorycheck.estimate.effects import NORMAL_QUANTILE, rounded
from theorycheck.estimate.evidence import Evidence
from theorycheck.estimate.given.equations import Layout
from theorycheck.estimate.given.search import ROUGH
from theorycheck.estimate.graph.selection import Selected, select
from theorycheck.estimate.graph.weighted import FittedGraph, fit_structure
from theorycheck.estimate.ica.unmixing import most_latents
from theorycheck.estimate.matching.criterion import Criterion, strict_criterion
from theorycheck.estimate.matching.cumulants import take_cumulants
from theorycheck.estimate.matching.optimiser import Effort
from theorycheck.estimate.preparation import StandardTable
from theorycheck.estimate.result import Fit
from theorycheck.estimate.settings import Settings, latent_names
from theorycheck.models.model import Model

# The final weights converge far below their standard errors.
_POLISHED = Effort(steps=100, tolerance=1e-5)
# The ratios of units that leave a weight room in floating point.
_LEAST_RATIO, _GREATEST_RATIO = 1e-300, 1e300


def search_graph(
    prepared: StandardTable, settings: Settings, seed: int, dependent: bool | None = None
) -> tuple[Criterion, Selected]:
    strict = strict_criterion(take_cumulants(prepared.scores))
    knowledge, random = settings.knowledge(prepared.names), np.random.default_rng(seed)
    return strict, select(strict, knowledge, settings.latents, random, dependent)


def cumulant_fit(prepared: StandardTable, settings: Settings, seed: int) -> tuple[Fit, int]:
    """The best graph's fit with its alternatives, and its number of sources."""
    strict, selected = search_graph(prepared, settings, seed)
    knowledge, structure = settings.knowledge(prepared.names), selected.best.structure

    def reported(found: FittedGraph) -> Fit:
        criterion = found.criterion
        model = named_model(prepared, settings, fit_structure(criterion, found.structure, _POLISHED))
        evidence = Evidence(prepared, criterion)
        return Fit(
            model,
            settings.family,
            "cumulant",
            len(prepared.scores),
            standard_errors=evidence.standard_errors(model),
            dependent_noise=criterion is not strict,
            _evidence=evidence,
            _background=settings.background,
        )

    best = reported(selected.best)
    counts = range(most_latents(structure.size) + 1)
    if settings.latents is not None:
        counts = range(structure.latents, settings.latents + 1)
    proposed = simpler_graphs(strict, knowledge, selected.best, counts)
    proposed += AlternativeSearch(selected.best.criterion, knowledge, structure, counts).run()
    others = [other for other in map(reported, proposed[:MOST_ALTERNATIVES]) if _contradicts(other, best)]
    tested = Evidence(prepared, strict).near(best.model, Layout(best.model), ROUGH)
    test = tested.test(tested.cost)
    result = replace(best, test=test, alternatives=tuple(others))
    warnings = cautions.about_fit(test, settings.family, best.dependent_noise)
    warnings += cautions.about_minimality(settings.latents, structure.latents)
    unsupported = [best.latents[node - structure.size] for node in selected.unsupported]
    warnings += cautions.about_search(unsupported, selected.cut_short)
    if others:
        warnings.append(cautions.about_alternatives(len(others), result._disputed))
    return replace(result, warnings=warnings), len(structure.scales)


def _contradicts(other: Fit, best: Fit) -> bool:
    """Whether it gives an edge between columns a weight outside the interval on the best graph."""
    edges = (edge for fit in (best, other) for edge in fit.model.edges if edge[0] not in fit.latents)
    return any(
        abs(other.model.edges.get(edge, 0) - best.model.edges.get(edge, 0))
        > NORMAL_QUANTILE * best.standard_errors.get(edge, 0)
        for edge in edges
    )


def named_model(prepared: StandardTable, settings: Settings, fitted: FittedGraph) -> Model:
    """The model under the table's names, in its order and units."""
    structure, size = fitted.structure, fitted.structure.size
    names = [*prepared.names, *latent_names(prepared.names, structure.latents)]
    variables = [names[node] for node in np.argsort(prepared.order)] + names[size:]
    # A latent gets variance 1, and the sign that makes its strongest weight positive.
    strongest = np.abs(structure.weights[:size, size:]).argmax(axis=0)
    is_negative = structure.weights[strongest, structure.latent_nodes] * prepared.units[strongest] < 0
    units = np.concatenate(
        [prepared.units, np.where(is_negative, -1, 1) / structure.scales[size : structure.nodes]]
    )
    weights, errors = {}, np.sqrt(np.abs(fitted.covariance.diagonal()))
    for (child, parent), error in zip(np.argwhere(structure.edges), errors, strict=False):
        edge, factor = (names[parent], names[child]), units[child] / units[parent]
        if not _LEAST_RATIO < abs(factor) < _GREATEST_RATIO:
            raise LimitError(
                f"the units of {quoted(edge[0])} and {quoted(edge[1])} are too far apart for floating point"
            )
        # A required edge can have no effect at all, and a Model has no edge of weight 0.
        weights[edge] = rounded((structure.weights[child, parent] or TINY) * factor, error * abs(factor))
    edges = sorted(weights, key=lambda edge: (variables.index(edge[0]), variables.index(edge[1])))
    # A simpler graph can do without the error of a cause that may have one.
    exact = {parent for parent, _ in edges} - {names[node] for node in structure.errors}
    measured = [name for name in settings.measured if name not in exact]
    return Model(
        {edge: weights[edge] for edge in edges}, variables=variables, measured=measured, latent=names[size:]
    )
