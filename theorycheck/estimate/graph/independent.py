"""The best graph for independent sources, over the number of those sources."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from theorycheck.estimate.graph.centres import starting_structures
from theorycheck.estimate.graph.search import GraphSearch
from theorycheck.estimate.graph.starts import latent_starts, ordered_start, seeded_starts, without_latent
from theorycheck.estimate.graph.weighted import FittedGraph, Knowledge, WeightedGraph
from theorycheck.estimate.ica.unmixing import Sources, column_price, fits_by_source_count, grow, most_latents
from theorycheck.estimate.matching.criterion import Criterion

# Prices for choosing the number of latents, times log n. A latent brings several edges at once, so the
# search's own price would hide the weak ones.
LATENT_EDGE_PRICE, _LATENT_PRICE = 0.8, 0.5
# Past so many columns a needless latent has more places to gain by chance, and pays this times their log.
_NARROW, _PLACES_PRICE = 7, 4
# A source that gains this many times what chance would is taken without a search that lacks it.
_PLAIN = 2
# With errors, graphs are read from this many of the largest counts of sources, and as many are climbed.
MEASURED_STARTS = 3
_CLIMBS = 2
# The starts of each kind for a new latent.
_PLACEMENTS = 3
# The graphs read from the best ICA fit, and from each other one whose J is distinct and not far behind.
_BEST_READINGS, _OTHER_READINGS, _DISTINCT, _FAR_BEHIND = 3, 2, 1, 40
# A start is not climbed if it trails by this many penalties: one with a new latent, and any other.
_NEW_LATENT_LAG, _LAG = 2, 4

# From the best graph so far: that graph, perhaps improved, and a rival with one latent more if there is one.
_Attempt = Callable[[FittedGraph], tuple[FittedGraph, FittedGraph | None]]


def fits_for(
    criterion: Criterion, knowledge: Knowledge, latents: int | None, random: np.random.Generator
) -> list[list[Sources]]:
    """The ICA fits that a search for so many latents starts from. The errors are not counted beforehand."""
    if measured := np.flatnonzero(knowledge.measured).tolist():
        return fits_by_source_count(criterion, measured, None, random, has_latents=latents != 0)
    return fits_by_source_count(criterion, [], latents, random)


def fit_independent(
    search: GraphSearch, by_count: list[list[Sources]], latents: int | None, random: np.random.Generator
) -> tuple[FittedGraph, list[FittedGraph]]:
    """The best graph, and those with fewer latents that it beat."""
    if latents is not None:
        return _with_latents(search, by_count, latents, random), []
    plain = _PLAIN * column_price(search.criterion, known=False)
    # With measured columns, the ICA does not say whether a source is a latent or an error.
    costs = [] if search.knowledge.measured.any() else [fits[0].cost for fits in by_count]
    count = 0
    while count + 1 < len(costs) and costs[count] - costs[count + 1] > plain:
        count += 1

    def by_placing_a_latent(best: FittedGraph) -> tuple[FittedGraph, FittedGraph | None]:
        read = _readings(search, by_count, best.structure.latents + 1)
        settled = _settled(search, [*_with_new_latent(search, best, random), *read])
        bar = score_of_count(search, best) + _NEW_LATENT_LAG * search.penalty
        if score_of_count(search, settled[0]) > bar:
            return best, None
        larger = _climbed(search, settled, _CLIMBS)
        # The new latent may only have led the search out of a local minimum.
        if search.score(reduced := _reduced(search, larger)) < search.score(best) + search.penalty:
            best = min(best, search.climb(reduced), key=search.score)
        return best, larger

    *smaller, best = _add_latents(search, _with_latents(search, by_count, count, random), by_placing_a_latent)
    return best, smaller


def with_missed_latents(
    search: GraphSearch, best: FittedGraph, by_count: list[list[Sources]], random: np.random.Generator
) -> FittedGraph:
    """`best`, unless a whole search with one latent more beats it.

    Adding a latent to the best smaller graph fails when that graph has bent to do without it.
    """
    by_count = list(by_count)

    def by_a_whole_search(best: FittedGraph) -> tuple[FittedGraph, FittedGraph]:
        wanted = best.structure.latents + 1
        while len(by_count) <= wanted:
            by_count.append(grow(search.criterion, by_count[-1][0], random))
        larger = _with_latents(search, by_count, wanted, random)
        if score_of_count(search, larger) < score_of_count(search, best):
            # The larger search may only have found a better graph for the same latents.
            reduced = search.climb(_reduced(search, larger))
            best = min(best, reduced, key=lambda fitted: score_of_count(search, fitted))
        return best, larger

    return _add_latents(search, best, by_a_whole_search)[-1]


def _add_latents(search: GraphSearch, start: FittedGraph, attempt: _Attempt) -> list[FittedGraph]:
    """The best graph for each number of latents from `start`'s on, for as long as one more pays."""
    found = [start]
    while found[-1].structure.latents < most_latents(search.knowledge.size):
        found[-1], larger = attempt(found[-1])
        if larger is None or score_of_count(search, larger) >= score_of_count(search, found[-1]):
            break
        found.append(larger)
    return found


def score_of_count(search: GraphSearch, fitted: FittedGraph) -> float:
    """The score by which graphs with different numbers of latents are compared."""
    structure = fitted.structure
    size = LATENT_EDGE_PRICE * structure.edges.sum() + _LATENT_PRICE * structure.extra
    places = _PLACES_PRICE * max(0.0, np.log(structure.size / _NARROW)) * structure.latents
    return float(fitted.minimum.cost + size * np.log(search.criterion.cumulants.rows) + places)


def _with_latents(
    search: GraphSearch, by_count: list[list[Sources]], latents: int, random: np.random.Generator
) -> FittedGraph:
    """The best graph with so many latents."""
    starts, is_measured = list(_readings(search, by_count, latents)), search.knowledge.measured.any()
    if not latents:
        starts.append(ordered_start(search.knowledge, search.criterion.cumulants))
    elif not starts:
        starts = _with_new_latent(search, _with_latents(search, by_count, latents - 1, random), random)
    best = _climbed(search, _settled(search, starts), MEASURED_STARTS if is_measured else _CLIMBS)
    if not best.structure.latents:
        return best
    # Free columns often miss a weak latent, so the weakest is placed afresh.
    rival = _settled(search, _with_new_latent(search, _reduced(search, best), random))[0]
    if search.score(rival) > search.score(best) + _NEW_LATENT_LAG * search.penalty:
        return best
    return min(best, search.climb(rival), key=search.score)


def _reduced(search: GraphSearch, fitted: FittedGraph) -> FittedGraph:
    """`fitted` without the latent that it needs least."""
    structure = fitted.structure
    latents = structure.latent_nodes
    return _settled(search, (without_latent(search.knowledge, structure, latent) for latent in latents))[0]


def _with_new_latent(
    search: GraphSearch, fitted: FittedGraph, random: np.random.Generator
) -> list[WeightedGraph]:
    seeded = seeded_starts(search.criterion, fitted.structure, random, _PLACEMENTS)
    return seeded + latent_starts(search.knowledge, fitted.structure, _PLACEMENTS)


def rungs(knowledge: Knowledge, by_count: list[list[Sources]], latents: int) -> list[list[Sources]]:
    """The ICA fits in which to look for so many latents. The search adds and removes errors by itself."""
    return by_count[latents : latents + 1 + int(knowledge.measured.sum())][-MEASURED_STARTS:]


def _readings(search: GraphSearch, by_count: list[list[Sources]], latents: int) -> Iterator[WeightedGraph]:
    """Starts from each distinct fit that is nearly as good as the first of its rung."""
    rows = search.criterion.cumulants.rows
    for fits in rungs(search.knowledge, by_count, latents):
        for rank, sources in enumerate(fits):
            if not rank or fits[rank - 1].cost + _DISTINCT < sources.cost < fits[0].cost + _FAR_BEHIND:
                count = _OTHER_READINGS if rank else _BEST_READINGS
                yield from starting_structures(search.knowledge, sources, rows, count, latents)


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
        if not fits_well or search.score(fitted) < search.score(best) + _LAG * search.penalty:
            best = min(best, search.climb(fitted), key=search.score)
    return best
