"""How often each edge comes back when the rows are resampled."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from theorycheck.core.arguments import Names
from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.numerics import Floats
from theorycheck.core.parallel import run_jobs
from theorycheck.estimate.cumulant_method import named_model, search_graph
from theorycheck.estimate.data import require_variation
from theorycheck.estimate.paper_method import run_pipeline
from theorycheck.estimate.preparation import prepare, table_arithmetic
from theorycheck.estimate.result import Fit
from theorycheck.estimate.settings import Settings
from theorycheck.models.constraints import Edge
from theorycheck.models.model import Model
from theorycheck.simulate.scores import score

MOST_RESAMPLES = 10_000


def edge_frequencies(
    found: Fit,
    names: Names,
    values: Floats,
    settings: Settings,
    sources: int,
    seed: int,
    resamples: int,
    **running: Any,
) -> Fit:
    """The fit with the share of resamples that have each edge. `running` is for `run_jobs`."""
    model, method = found.model, found.method
    # Resampling doubles the misfit, which would pass for dependence; so the first fit's finding stands.
    dependent = found.dependent_noise

    def fitted(rows: Floats) -> Model:
        require_variation(names, rows)
        if method == "paper":
            return run_pipeline(names, rows, settings, sources, seed).model
        prepared = prepare(names, rows)
        return named_model(prepared, settings, search_graph(prepared, settings, seed, dependent)[1].best)

    def edges_of(number: int) -> list[Edge] | None:
        """In the member of the resample's class, and with the latents, that are nearest to `model`."""
        try:
            with table_arithmetic():
                rows = np.random.default_rng([seed, number]).choice(values, len(values))
                difference = score(model, fitted(rows))
        except TheoryCheckError:
            return None
        others = [edge for edge in difference.missed if edge[0] in model.kinds]
        return [edge for edge in model.edges if edge not in difference.extra] + others

    fits = list(run_jobs(edges_of, range(resamples), **running))
    counts = Counter(edge for edges in fits for edge in edges or ())
    edges = sorted({*model.edges, *counts}, key=lambda edge: (-counts[edge], edge))
    warnings = list(found.warnings)
    if failed := fits.count(None):
        warnings.append(
            f"{failed} of {resamples} resamples had too little variation to fit, and count as having no edge"
        )
    return replace(found, warnings=warnings, frequencies={edge: counts[edge] / resamples for edge in edges})
