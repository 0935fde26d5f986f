"""The default estimator on standardised arrays: starts from ICA, search, and the number of sources."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from theorycheck.estimate.centres import starting_structures
from theorycheck.estimate.criterion import Criterion
from theorycheck.estimate.dependence import refine_allowing
from theorycheck.estimate.search import Search
from theorycheck.estimate.starts import latent_starts, ordered_start
from theorycheck.estimate.structure import Fitted, Knowledge, Structure
from theorycheck.estimate.tolerant import Adapted, TolerantSearch
from theorycheck.estimate.unmixing import Sources, climb_ladder

PENALTY_PER_LOG_ROW = 1.5
# Past this J per statistic no graph can fit, and searching among independent sources is time lost.
_HOPELESS = 3.0


@dataclass(frozen=True)
class Selected:
    """The chosen structure, and the criterion that it minimises."""

    structure: Structure
    criterion: Criterion
    dependent: bool
    # The latents that are there only because the user asked for so many.
    unsupported: list[int]


def select(
    strict: Criterion,
    knowledge: Knowledge,
    latents: int | None,
    random: np.random.Generator,
    dependent: bool | None = None,
) -> Selected:
    """The best graph for independent sources, or for dependent ones if the evidence is for those."""
    cumulants = strict.cumulants
    penalty = PENALTY_PER_LOG_ROW * float(np.log(cumulants.rows))
    measured = np.flatnonzero(knowledge.measured).tolist()
    free = bool(measured) or latents is None
    rungs = climb_ladder(strict, measured, None if free else latents, random)
    search, tolerant = Search(strict, knowledge, penalty), TolerantSearch(strict, knowledge, penalty)

    def selected(fitted: Fitted, criterion: Criterion) -> Selected:
        needless = [] if free else Search(criterion, knowledge, penalty).needless_latents(fitted)
        return Selected(fitted.structure, criterion, criterion is not strict, needless)

    if dependent or (dependent is None and rungs[-1][0].cost > _HOPELESS * len(cumulants.index)):
        adapted = _best_tolerant(tolerant, rungs, latents, [])
        return selected(adapted.fitted, adapted.allowance.criterion)
    found = _best_strict(search, rungs if free else rungs[-1:])
    best = min(found, key=search.score)
    # Each variance of the allowance is a parameter too.
    goal = search.score(best) - 3 * len(best.structure.scales) - penalty
    if dependent is None and any(tolerant.adapt(fitted.structure, rounds=1).score < goal for fitted in found):
        adapted = _best_tolerant(tolerant, rungs, latents, [fitted.structure for fitted in found])
        if adapted.score < goal:
            return selected(adapted.fitted, adapted.allowance.criterion)
    return selected(best, strict)


def _best_strict(search: Search, rungs: list[list[Sources]]) -> list[Fitted]:
    """The best graph from each rung that could win, from the most sources down."""
    found: list[Fitted] = []
    for fits in reversed(rungs):
        if found:
            best = min(found, key=search.score)
            # No graph costs less than free columns do, and one source fewer saves only a few edges.
            if fits[0].cost + search.penalty * (best.structure.complexity - 6) > search.score(best):
                break
        settled: list[Fitted] = []
        for start in _starts(search, fits):
            settled.append(search.settle(start, min(map(search.score, settled), default=np.inf)))
        settled.sort(key=search.score)
        found.append(min((search.climb(fitted) for fitted in settled[:2]), key=search.score))
    return found


def _starts(search: Search, fits: list[Sources]) -> Iterator[Structure]:
    cumulants = search.criterion.cumulants
    for rank, sources in enumerate(fits):
        if not rank or fits[rank - 1].cost + 1 < sources.cost < fits[0].cost + 40:
            yield from starting_structures(search.knowledge, sources, cumulants.rows, 2 if rank else 3)
    if search.knowledge.measured.any() or not fits[0].extra:
        yield ordered_start(search.knowledge, cumulants)


def _best_tolerant(
    search: TolerantSearch, rungs: list[list[Sources]], latents: int | None, known: list[Structure]
) -> Adapted:
    knowledge, cumulants = search.knowledge, search.strict.cumulants

    def readings(fits: list[Sources]) -> list[Structure]:
        return starting_structures(knowledge, refine_allowing(search.strict, fits[0])[0], cumulants.rows, 2)

    starts = [ordered_start(knowledge, cumulants)]
    if knowledge.measured.any():
        return search.best([*starts, *known, *(start for fits in rungs[-3:] for start in readings(fits))], 3)
    best = None
    for count in range(len(rungs) if latents is None else latents + 1):
        starts += readings(rungs[count]) + [structure for structure in known if structure.latents == count]
        found = search.best(starts, 2)
        if latents is None and best is not None and found.score >= best.score:
            break
        best, starts = found, latent_starts(knowledge, found.fitted.structure, 3)
    assert best is not None
    return best
