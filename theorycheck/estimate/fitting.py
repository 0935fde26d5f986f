"""`fit`: from a table to a model."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from theorycheck import limits
from theorycheck.arguments import require_choice
from theorycheck.errors import TheoryCheckError
from theorycheck.estimate import cautions
from theorycheck.estimate.bootstrap import MOST_RESAMPLES, Refit, edge_frequencies
from theorycheck.estimate.cumulant_method import estimate, search_graph
from theorycheck.estimate.data import read_data
from theorycheck.estimate.ica.rica import pruned_mixing
from theorycheck.estimate.preparation import StandardTable, outlying, prepare
from theorycheck.estimate.result import Fit
from theorycheck.estimate.settings import Settings, flag, numerics, read_settings, whole_number
from theorycheck.parallel import worker_count
from theorycheck.recovery import recover

METHODS = ("cumulant", "paper")


def fit(
    X: Any,
    family: str,
    *,
    names: Iterable[str | int] | None = None,
    measured: Iterable[str | int] = (),
    latents: int | None = None,
    random_state: int = 0,
    method: str = "cumulant",
    forbidden: Iterable[tuple[str | int, str | int]] = (),
    required: Iterable[tuple[str | int, str | int]] = (),
    missing: str = "error",
    trim: bool = True,
    bootstrap: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Fit:
    """The SEM-ME (`family="me"`) or SEM-UR (`"ur"`) behind a table with one row per sample.

    `X` is a NumPy array, nested lists, a dict of columns, or a pandas or Polars frame. `measured` names the
    columns of a SEM-ME that carry error. `latents` is the number of a SEM-UR's latents; None chooses it.
    `forbidden` and `required` list (parent, child) pairs of columns. `method="paper"` runs the paper's own.

    `missing="drop"` drops the rows with a missing or infinite value, and `trim=False` keeps outlying rows.
    `bootstrap` resamples give each edge's frequency; they run on `workers` processes (None: every core) or on
    the Dask cluster at `scheduler`, and `progress` shows a bar.
    """
    require_choice(family, ("me", "ur"), "family")
    require_choice(method, METHODS, "method")
    seed, resamples = whole_number(random_state, "random_state"), whole_number(bootstrap, "bootstrap")
    limits.enforce(resamples, MOST_RESAMPLES, "bootstrap resamples")
    if workers is not None:
        worker_count(workers)
    data = read_data(X, names, missing)
    marked = data.variables.measured_or(measured, family)
    settings = read_settings(data.names, family, marked, latents, forbidden, required)
    if method == "paper" and (settings.forbidden or settings.required):
        raise TheoryCheckError("the paper's pipeline cannot forbid or require edges: use the default method")
    with numerics():
        far = outlying(data) if flag(trim, "trim") else np.zeros(len(data.values), dtype=bool)
        values = data.values[~far]
        prepared = prepare(data.names, values)
        if method == "paper":
            sources = _count_sources(prepared, settings, seed)
            mixing = pruned_mixing(values, sources, family, seed)
            found = recover(mixing, family, names=data.names, measured=settings.measured, method="exhaustive")
            result = Fit(found.model, family, method, len(values), warnings=found.warnings)
        else:
            result, sources = _default_fit(prepared, settings, seed)
        dropped = np.setdiff1d(np.arange(data.given), data.kept)
        warnings = cautions.about_rows(len(dropped), int(far.sum()), data.given)
        warnings += cautions.about_information(prepared, sources) + result.warnings
    if family == "me" and not settings.measured:
        warnings.append("no column is marked as measured, so the fit allows for no measurement error")
    if resamples:
        paper_sources = sources if method == "paper" else None
        refit = Refit(data.names, values, settings, result.model, seed, result.dependent_noise, paper_sources)
        frequencies, failures = edge_frequencies(refit, resamples, workers, scheduler, progress)
        result, warnings = replace(result, frequencies=frequencies), warnings + failures
    return replace(
        result,
        dropped_rows=tuple(dropped.tolist()),
        outlying_rows=tuple(data.kept[far].tolist()),
        warnings=warnings,
    )


def _default_fit(prepared: StandardTable, settings: Settings, seed: int) -> tuple[Fit, int]:
    found = estimate(prepared, settings, seed)
    warnings = cautions.about_fit(found.test, settings.family, found.dependent)
    result = Fit(
        found.model,
        settings.family,
        "cumulant",
        len(prepared.scores),
        standard_errors=found.standard_errors,
        test=found.test,
        dependent_noise=found.dependent,
        warnings=warnings + cautions.about_search(found.unsupported_latents, found.cut_short),
    )
    return result, found.sources


def _count_sources(prepared: StandardTable, settings: Settings, seed: int) -> int:
    """The paper takes the number of sources as known. Where it is not, the default estimator counts them."""
    if settings.latents is not None and not settings.measured:
        return len(prepared.names) + settings.latents
    return len(search_graph(prepared, settings, seed)[1].structure.scales)
