"""Latents that the user has named in a required or forbidden edge.

The search treats latents as interchangeable, so it runs first, and the names are then given out.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from theorycheck.estimate.graph.centres import starting_structures
from theorycheck.estimate.graph.independent import LATENT_EDGE_PRICE, score_of_count
from theorycheck.estimate.graph.search import GraphSearch
from theorycheck.estimate.graph.selection import EDGE_PRICE, Selected
from theorycheck.estimate.graph.starts import with_latent
from theorycheck.estimate.graph.weighted import FittedGraph, Knowledge, WeightedGraph, regress
from theorycheck.estimate.ica.unmixing import most_latents

# The other choices of centres that are tried, and the starts that are climbed.
_READINGS, _CLIMBS = 5, 3


def placed(knowledge: Knowledge, start: WeightedGraph) -> WeightedGraph:
    """`start`, with each name on the latent that suits it best, and with the edges that the name demands."""
    size, named = start.size, slice(start.size, start.size + knowledge.named)
    allowed, fixed = knowledge.allowed(start.nodes), knowledge.fixed(start.nodes)
    if not ((start.edges & ~allowed) | (fixed & ~start.edges))[:, named].any():
        return start
    strength = np.abs(start.weights[:, size:])
    _, chosen = linear_sum_assignment((~allowed[:, named] * 1.0 - fixed[:, named]).T @ strength)
    order = [*range(size), *(size + chosen), *np.setdiff1d(start.latent_nodes, size + chosen)]
    edges = (start.edges[:, order] & allowed) | fixed
    for latent in start.latent_nodes:
        if edges[:, latent].sum() < 2:
            edges[:, latent] = allowed[:, latent]
    return regress(knowledge, edges, start.loadings[order], start.noise, start.skewness, start.kurtosis)


class _PlacedSearch(GraphSearch):
    def settle(self, start: WeightedGraph, rival: float = np.inf) -> FittedGraph:
        return super().settle(placed(self.knowledge, start), rival)


def with_named_latents(selected: Selected, knowledge: Knowledge, *, may_add: bool) -> Selected:
    """The best graph near the `selected` one that has the named latents where the user put them."""
    log_rows = float(np.log(selected.criterion.cumulants.rows))
    search = _PlacedSearch(selected.criterion, knowledge, EDGE_PRICE * log_rows)
    settled = map(search.settle, _starts(selected, knowledge, may_add))
    ranked = sorted(settled, key=lambda fitted: score_of_count(search, fitted))
    best = min(map(search.climb, ranked[:_CLIMBS]), key=lambda fitted: score_of_count(search, fitted))
    free = GraphSearch(selected.criterion, knowledge.of_columns, LATENT_EDGE_PRICE * log_rows)
    return replace(selected, structure=best.structure, unsupported=free.needless_latents(best))


def _starts(selected: Selected, knowledge: Knowledge, may_add: bool) -> Iterator[WeightedGraph]:
    base, free, rows = selected.structure, knowledge.of_columns, selected.criterion.cumulants.rows
    for start in (base, *starting_structures(free, base.sources(), rows, _READINGS, base.latents)):
        while start.latents < knowledge.named:
            start = _with_new(knowledge, start, start.latents)
        yield start
    if may_add and knowledge.named <= base.latents < most_latents(base.size):
        # The latents that were found may be others than those that the user has in mind.
        yield from (_with_new(knowledge, base, latent) for latent in range(knowledge.named))


def _with_new(knowledge: Knowledge, structure: WeightedGraph, latent: int) -> WeightedGraph:
    """One more latent, on two of the children that the named `latent` must or may have."""
    node = structure.size + latent
    wanted = knowledge.fixed(node + 1)[:, node] * 1 + knowledge.allowed(node + 1)[:, node]
    proxy, partner = np.argsort(-wanted, kind="stable")[:2].tolist()
    return with_latent(knowledge.of_columns, structure, proxy, partner)
