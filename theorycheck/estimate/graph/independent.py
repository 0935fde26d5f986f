"""The best graph for independent sources, over the number of those sources."""

from collections.abc import Iterable, Iterator

import numpy as np

from theorycheck.estimate.graph.centres import starting_structures
from theorycheck.estimate.graph.search import GraphSearch
from theorycheck.estimate.graph.starts import latent_starts, ordered_start, seeded_starts, without_latent
from theorycheck.estimate.graph.weighted import FittedGraph, WeightedGraph
from theorycheck.estimate.ica.unmixing import Sources, column_price, grow, most_latents

# Prices for choosing the number of latents, times log n. A latent brings several edges at once, so the
# search's own price would hide the weak ones.
LATENT_EDGE_PRICE, _LATENT_PRICE = 0.8, 0.5


def fit_independent(
    search: GraphSearch, by_count: list[list[Sources]], latents: int | None, random: np.random.Generator
) -> tuple[FittedGraph, list[FittedGraph]]:
    """The best graph, and those with fewer latents that it beat."""
    if search.knowledge.measured.any():
        # The search adds and removes errors by itself, so every rung is only a start.
        starts = [start for fits in by_count[-3:] for start in _readings(search, fits)]
        starts.append(ordered_start(search.knowledge, search.criterion.cumulants))
        return _climbed(search, _settled(search, starts), 3), []
    if latents is not None:
        return _with_latents(search, by_count[-1], random), []
    plain = 2 * column_price(search.criterion, known=False)
    count = 0
    while count + 1 < len(by_count) and by_count[count][0].cost - by_count[count + 1][0].cost > plain:
        count += 1
    found = [_with_latents(search, by_count[count], random)]
    while (count := count + 1) <= most_latents(search.knowledge.size):
        starts = _with_new_latent(search, found[-1], random)
        settled = _settled(
            search, [*starts, *_readings(search, by_count[count] if count < len(by_count) else [])]
        )
        goal = _score_of_count(search, found[-1])
        if _score_of_count(search, settled[0]) > goal + 2 * search.penalty:
            break
        larger = _climbed(search, settled, 2)
        # The new latent may only have led the search out of a local minimum.
        if search.score(reduced := _reduced(search, larger)) < search.score(found[-1]) + search.penalty:
            found[-1] = min(found[-1], search.climb(reduced), key=search.score)
        if _score_of_count(search, larger) >= _score_of_count(search, found[-1]):
            break
        found.append(larger)
    return found[-1], found[:-1]


def with_missed_latents(
    search: GraphSearch, best: FittedGraph, by_count: list[list[Sources]], random: np.random.Generator
) -> FittedGraph:
    """`best`, unless a whole search with one latent more beats it.

    Adding a latent to the best smaller graph fails when that graph has bent to do without it.
    """
    by_count = list(by_count)
    while (count := best.structure.latents + 1) <= most_latents(search.knowledge.size):
        while len(by_count) <= count:
            by_count.append(grow(search.criterion, by_count[-1][0], random))
        larger = _with_latents(search, by_count[count], random)
        if larger.structure.latents < count or _score_of_count(search, larger) >= _score_of_count(
            search, best
        ):
            break
        # The larger search may only have found a better graph for the same latents.
        reduced = search.climb(_reduced(search, larger))
        if _score_of_count(search, reduced) <= _score_of_count(search, larger):
            return reduced
        best = larger
    return best


def _score_of_count(search: GraphSearch, fitted: FittedGraph) -> float:
    structure = fitted.structure
    size = LATENT_EDGE_PRICE * structure.edges.sum() + _LATENT_PRICE * structure.latents
    # Among more columns there are more places for a needless latent to gain by chance.
    places = 4 * max(0.0, np.log(structure.size / 7)) * structure.latents
    return float(fitted.minimum.cost + size * np.log(search.criterion.cumulants.rows) + places)


def _with_latents(search: GraphSearch, fits: list[Sources], random: np.random.Generator) -> FittedGraph:
    """The best graph with as many sources as `fits` have."""
    starts = list(_readings(search, fits))
    if not fits[0].extra:
        starts.append(ordered_start(search.knowledge, search.criterion.cumulants))
    best = _climbed(search, _settled(search, starts), 2)
    if not best.structure.latents:
        return best
    # Free columns often miss a weak latent, so the weakest is placed afresh.
    rival = _settled(search, _with_new_latent(search, _reduced(search, best), random))[0]
    if search.score(rival) > search.score(best) + 2 * search.penalty:
        return best
    return min(best, search.climb(rival), key=search.score)


def _reduced(search: GraphSearch, fitted: FittedGraph) -> FittedGraph:
    """`fitted` without the latent that it needs least."""
    structure = fitted.structure
    latents = range(structure.size, structure.nodes)
    return _settled(search, (without_latent(search.knowledge, structure, latent) for latent in latents))[0]


def _with_new_latent(
    search: GraphSearch, fitted: FittedGraph, random: np.random.Generator
) -> list[WeightedGraph]:
    seeded = seeded_starts(search.criterion, fitted.structure, random, 3)
    return seeded + latent_starts(search.knowledge, fitted.structure, 3)


def _readings(search: GraphSearch, fits: list[Sources]) -> Iterator[WeightedGraph]:
    """Starts from each distinct fit that is nearly as good as the first."""
    rows = search.criterion.cumulants.rows
    for rank, sources in enumerate(fits):
        if not rank or fits[rank - 1].cost + 1 < sources.cost < fits[0].cost + 40:
            yield from starting_structures(search.knowledge, sources, rows, 2 if rank else 3)


def _settled(search: GraphSearch, starts: Iterable[WeightedGraph]) -> list[FittedGraph]:
    settled: list[FittedGraph] = []
    for start in starts:
        settled.append(search.settle(start, min(map(search.score, settled), default=np.inf)))
    return sorted(settled, key=search.score)


def _climbed(search: GraphSearch, settled: list[FittedGraph], most: int) -> FittedGraph:
    """The best summit from the first few starts. A start that lags far behind a good fit is passed over."""
    best = search.climb(settled[0])
    for fitted in settled[1:most]:
        fits_well = best.minimum.cost < len(best.minimum.residuals)
        if not fits_well or search.score(fitted) < search.score(best) + 4 * search.penalty:
            best = min(best, search.climb(fitted), key=search.score)
    return best
