"""`fit`: from a table to a model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from theorycheck.core import limits
from theorycheck.core.arguments import (
    Codes,
    FitMethod,
    Missing,
    ModelFamily,
    Name,
    Order,
    Whole,
    flag,
    is_whole,
    require_choice,
    whole_number,
)
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.core.parallel import worker_count
from theorycheck.estimate import cautions
from theorycheck.estimate.bootstrap import MOST_RESAMPLES, edge_frequencies
from theorycheck.estimate.cumulant_method import cumulant_fit, search_graph
from theorycheck.estimate.data import read_data
from theorycheck.estimate.given.fitting import fit_graph, plan_for, seen_variables
from theorycheck.estimate.given.plan import ORDERS
from theorycheck.estimate.given.result import GivenFit
from theorycheck.estimate.paper_method import run_pipeline
from theorycheck.estimate.preparation import outlying, prepare, table_arithmetic
from theorycheck.estimate.result import Fit
from theorycheck.estimate.settings import Settings, read_settings
from theorycheck.models.model import Model, require_model


def fit(
    X: Any,
    family: ModelFamily | None = None,
    *,
    graph: Model | None = None,
    order: Order | None = None,
    rows: Whole | None = None,
    names: Iterable[Name] | None = None,
    measured: Iterable[Name] = (),
    latents: Whole | None = None,
    random_state: Whole = 0,
    method: FitMethod = "cumulant",
    forbidden: Iterable[tuple[Name, Name]] = (),
    required: Iterable[tuple[Name, Name]] = (),
    tiers: Iterable[Iterable[Name]] = (),
    controls: Iterable[Name] = (),
    missing: Missing | Codes = "error",
    trim: bool = True,
    bootstrap: Whole = 0,
    workers: Whole | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Fit | GivenFit:
    """Estimate the model behind a table, or the weights of a graph that is given.

    Parameters
    ----------
    X : table
        One row per sample: a NumPy array, nested lists, a dict of columns, a pandas or Polars frame, or the
        result of `sample`.
    family : {"me", "ur", "mixed"}
        Measurement error, unobserved roots, or both. The search assumes independent non-Gaussian noises.
    graph : Model, optional
        In place of `family`, the graph to fit, with its fixed and tied weights; the others are ignored.
    order : {2, 3, 4}, optional
        With `graph`, the highest order of cumulants to match; by default the lowest that identifies it.
        Give 3 or 4 to assume independent noises, which the default's confidence sets do not.
    rows : int, optional
        With `graph`, the number of rows behind `X`, which is then their labelled covariance matrix.
    names : list of str, optional
        The columns' names; by default the table's own, or X1, X2, ...
    measured : list of str, optional
        The columns that carry error; by default those that the table marks.
    latents : int, optional
        The number of latents; None chooses it.
    random_state : int
        The same seed gives the same result.
    method : {"cumulant", "paper"}
        Cumulant matching, or the paper's own pipeline.
    forbidden, required : list of (parent, child)
        Edges that the model must lack, or have. The parent may be a latent: H1, H2, ...
    tiers : list of lists of str
        Columns in order of time, the earliest first. No edge leads into an earlier tier.
    controls : list of str, optional
        Columns that are partialled out of the others by least squares, and are no part of the model.
    missing : {"error", "drop"}, number, list or dict
        What a row with a missing or infinite value leads to. A code such as -999, a list of codes, or either
        for each column by name drops the rows that hold one too.
    trim : bool
        Whether to leave out outlying rows. At order 2 they only draw a warning.
    bootstrap : int
        The number of resamples, each fitted afresh, that give each edge's frequency.
    workers : int, optional
        The processes that fit the resamples; None uses every core.
    scheduler : str, optional
        The address of a Dask cluster that fits them instead.
    progress : bool
        Whether to show a bar while they run.

    Returns
    -------
    Fit
        The model, its DOG class, the graphs that fit about as well, intervals, a test of fit and warnings.
        With `graph` it is a `GivenFit`.

    Examples
    --------
    >>> data = tc.sample(tc.parse("A -> B [beta=0.9]; B -> C [beta=-0.7]; B [measured]"), 5000)
    >>> [(edge.parent, edge.child, round(edge.weight, 1)) for edge in tc.fit(data, "me").edges]
    [('A', 'B', 0.9), ('B', 'C', -0.7)]
    >>> given = tc.fit(data, graph=tc.parse("A -> B -> C; B [measured]"))
    >>> given.order, round(given.effect("B", "C").values[0], 1)
    (2, -0.7)
    """
    require_choice(method, FitMethod, "method")
    seed, resamples = whole_number(random_state, "random_state"), whole_number(bootstrap, "bootstrap")
    limits.enforce(resamples, MOST_RESAMPLES, "bootstrap resamples")
    processes = None if workers is None else worker_count(workers)
    if graph is not None:
        require_model(graph)
        lists = {"measured": measured, "forbidden": forbidden, "required": required, "tiers": tiers}
        searching = {
            "family": family,
            "latents": latents is not None,
            "bootstrap": resamples,
            "method": method != "cumulant",
        }
        for option, value in (searching | lists).items():
            if list(value) if isinstance(value, Iterable) else value:
                raise TheoryCheckError(
                    f"{option} and graph are both given, but {option} is only for a search: leave one out"
                )
        if order is not None and not (is_whole(order) and order in ORDERS):
            raise TheoryCheckError(f"order must be 2, 3 or 4, not {quoted(order)}")
        if rows is not None:
            if order not in (None, 2):
                raise TheoryCheckError(
                    f"order={order} needs the rows of data: a covariance matrix has only order 2"
                )
            order, rows = 2, whole_number(rows, "rows")
        plan = plan_for(graph, order)
        data = read_data(X, names, missing, controls, seen_variables(graph), rows)
        return fit_graph(data, plan, order, flag(trim, "trim"), seed)
    if family is None:
        raise TheoryCheckError("give a family, to search for the graph, or the graph itself")
    if order is not None or rows is not None:
        raise TheoryCheckError(
            f"{'order' if rows is None else 'rows'} is for a graph that is given: "
            "the search for one always takes orders 2 to 4, from the rows of data"
        )
    require_choice(family, ModelFamily, "family")
    data = read_data(X, names, missing, controls)
    marked = data.variables.measured_or(measured, family)
    settings = read_settings(data.names, family, marked, latents, forbidden, required, tiers)
    if method == "paper" and family == "mixed":
        raise TheoryCheckError(
            "the paper's pipeline does not cover the family 'mixed': use the default method"
        )
    if method == "paper" and any(settings.background):
        raise TheoryCheckError(
            "the paper's pipeline cannot forbid or require edges, or take tiers: use the default method"
        )
    with table_arithmetic():
        far = outlying(data, flag(trim, "trim"))
        values = data.values[~far]
        prepared = prepare(data.names, values)
        if method == "paper":
            # The paper takes the number of sources as known. Where it is not, our search counts them.
            sources = len(data.names) + (settings.latents or 0)
            if settings.latents is None or settings.measured:
                sources = len(search_graph(prepared, settings, seed)[1].best.structure.scales)
            found = run_pipeline(data.names, values, settings, sources, seed)
            result = Fit(found.model, family, method, len(values), warnings=found.warnings)
        else:
            result, sources = cumulant_fit(prepared, settings, seed)
        warnings = (
            cautions.about_sample(data, prepared, sources, _roots(settings, data.names)) + result.warnings
        )
    if family != "ur" and not settings.measured:
        warnings.append("no column is marked as measured, so the fit allows for no measurement error")
    result = replace(result, warnings=warnings)
    if resamples:
        running = {"workers": processes, "scheduler": scheduler, "progress": progress and "resampling"}
        result = edge_frequencies(result, data.names, values, settings, sources, seed, resamples, **running)
    shared = partial(
        replace,
        dropped_rows=data.dropped,
        outlying_rows=tuple(data.kept[far].tolist()),
        controls=data.controls,
    )
    others = tuple(
        shared(other, warnings=[cautions.NOT_THE_BEST, *result.warnings]) for other in result.alternatives
    )
    return shared(result, alternatives=others)


def _roots(settings: Settings, columns: tuple[str, ...]) -> list[str]:
    """The columns with no error, into which every edge is forbidden."""
    causes = Counter(
        child for parent, child in settings.background.forbidden if parent != child and parent in columns
    )
    return [name for name in columns if causes[name] == len(columns) - 1 and name not in settings.measured]
