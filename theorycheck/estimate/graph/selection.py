"""The cumulant method on standardised arrays: starts from ICA, search, and the number of sources."""

from dataclasses import dataclass

import numpy as np

from theorycheck.estimate.graph.dependent import GLANCE, DependentSearch, fit_dependent
from theorycheck.estimate.graph.independent import (
    LATENT_EDGE_PRICE,
    fit_independent,
    fits_for,
    with_missed_latents,
)
from theorycheck.estimate.graph.search import GraphSearch
from theorycheck.estimate.graph.starts import ordered_start, without_spare_latent
from theorycheck.estimate.graph.weighted import FittedGraph, Knowledge, WeightedGraph
from theorycheck.estimate.matching.criterion import Criterion

# The price of an edge, times log n.
EDGE_PRICE = 1.5
# Past this J per statistic no graph can fit, and searching among independent sources is time lost.
_HOPELESS = 3.0
# The search with dependence has far more freedom, so it has to win by the price of this many edges.
_PREMIUM = 4
# So many latents more often stand in for dependence than not.
_SUSPICIOUS_LATENTS = 3
# Up to here latents overlap enough to be missed, and a second search for them is cheap.
_FEW_COLUMNS = 10


@dataclass(frozen=True)
class Selected:
    """The chosen structure, and the criterion that it minimises."""

    structure: WeightedGraph
    criterion: Criterion
    dependent: bool
    # The latents that are there only because the user asked for so many.
    unsupported: list[int]
    cut_short: bool


def select(
    strict: Criterion,
    knowledge: Knowledge,
    latents: int | None,
    random: np.random.Generator,
    dependent: bool | None = None,
) -> Selected:
    """The best graph for independent sources, or for dependent ones if the evidence is for those."""
    log_rows = float(np.log(strict.cumulants.rows))
    by_count = fits_for(strict, knowledge, latents, random)
    allowing = DependentSearch(strict, knowledge, EDGE_PRICE * log_rows)

    def selected(fitted: FittedGraph, criterion: Criterion) -> Selected:
        search = GraphSearch(criterion, knowledge, LATENT_EDGE_PRICE * log_rows)
        while (smaller := without_spare_latent(knowledge, fitted.structure)) is not None:
            fitted = search.settle(smaller)
        needless = search.needless_latents(fitted) if latents else []
        is_dependent = criterion is not strict
        return Selected(
            fitted.structure, criterion, is_dependent, needless, is_dependent and allowing.exhausted
        )

    if dependent or (dependent is None and by_count[-1][0].cost > _HOPELESS * len(strict.cumulants.index)):
        adapted = fit_dependent(allowing, by_count, latents, [], random)
        return selected(adapted.fitted, adapted.allowance.criterion)
    search = GraphSearch(strict, knowledge, EDGE_PRICE * log_rows)
    best, smaller = fit_independent(search, by_count, latents, random)

    known = [fitted.structure for fitted in (best, *smaller)]
    crowded = latents is None and best.structure.latents >= min(_SUSPICIOUS_LATENTS, knowledge.size - 1)
    if dependent is None and (crowded or _hints_at_dependence(search, allowing, best, smaller)):
        adapted = fit_dependent(allowing, by_count, latents, known, random)
        # The misfit may only have come from a local minimum that this search has left.
        best = min(best, search.settle(adapted.fitted.structure), key=search.score)
        if adapted.score < search.score(best) - _PREMIUM * search.penalty:
            return selected(adapted.fitted, adapted.allowance.criterion)
    if latents is None and knowledge.size <= _FEW_COLUMNS:
        best = with_missed_latents(search, best, by_count, random)
    return selected(best, strict)


def _hints_at_dependence(
    search: GraphSearch, allowing: DependentSearch, best: FittedGraph, smaller: list[FittedGraph]
) -> bool:
    """Whether an allowance lets a graph at hand beat `best`, whose extra sources may only mimic one."""
    graphs = [best, *smaller[:1]]
    if best.structure.latents:
        graphs.append(search.settle(ordered_start(search.knowledge, search.criterion.cumulants)))
    goal = search.score(best) - _PREMIUM * search.penalty
    return any(allowing.adapt(fitted.structure, GLANCE).score < goal for fitted in graphs)
