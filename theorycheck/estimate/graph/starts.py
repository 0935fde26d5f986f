"""Starting graphs that need no ICA, for data on which the ICA goes astray."""

from itertools import pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment

from theorycheck.core.numerics import SLIGHT, Floats
from theorycheck.estimate.graph.weighted import Knowledge, WeightedGraph, adjusted, regress
from theorycheck.estimate.ica.unmixing import independent_components
from theorycheck.estimate.matching.cumulants import Cumulants
from theorycheck.graphs.components import closure
from theorycheck.graphs.dag import Dag, mask_of
from theorycheck.graphs.groupings import spare_latents

# A new latent takes over part of a proxy's noise. The squares add to 1, so the variance stays as it is.
_TAKEN, _LEFT = 0.8, 0.6
# Its weight on a partner, in units of the partner's noise.
_WEAK = 0.1


def ordered_start(knowledge: Knowledge, cumulants: Cumulants) -> WeightedGraph:
    """The complete graph in an order found as DirectLiNGAM finds it, by peeling off roots."""
    mixing = (sources := independent_components(cumulants)).mixing
    rank = np.argsort(_causal_order(knowledge, mixing @ cumulants.components))
    edges = (rank[:, None] > rank) & knowledge.allowed(knowledge.size)
    return regress(knowledge, edges, mixing, 0 * mixing, sources)


def _causal_order(knowledge: Knowledge, columns: Floats) -> list[int]:
    """A root leaves residuals whose mean does not depend on it, whatever their variance does."""
    remaining, order = list(range(len(columns))), []
    rows, before = columns.shape[1], closure(knowledge.required)
    while remaining:
        columns = columns / columns.std(axis=1, keepdims=True)
        correlation = columns @ columns.T / rows
        misfit = np.zeros_like(correlation)
        for curve in (columns * columns, np.tanh(columns)):
            curve -= curve.mean(axis=1, keepdims=True)
            curve -= (curve * columns).mean(axis=1, keepdims=True) * columns
            misfit += (curve @ columns.T / rows / (curve.std(axis=1, keepdims=True) + SLIGHT)) ** 2
        misfit /= np.maximum(1 - correlation**2, SLIGHT)
        doubt = np.maximum(misfit - misfit.T, 0).sum(axis=1)
        doubt[before[np.ix_(remaining, remaining)].any(axis=1)] = np.inf
        root = int(np.argmin(doubt))
        columns = np.delete(columns - np.outer(correlation[root], columns[root]), root, axis=0)
        order.append(remaining.pop(root))
    return order


def with_latent(
    knowledge: Knowledge, structure: WeightedGraph, proxy: int, partner: int | None = None
) -> WeightedGraph:
    """One more latent, for which `proxy` was standing in: it takes over most of that variable's noise.

    With a `partner` it starts as a weak cause of the two, and the other edges stay.
    """
    edges, weights = np.pad(structure.edges, (0, 1)), np.pad(structure.weights, (0, 1))
    scales = np.insert(structure.scales, structure.nodes, 1.0)
    own = scales[proxy]
    edges[proxy, -1], weights[proxy, -1], scales[proxy] = True, _TAKEN * own, _LEFT * own
    if partner is not None:
        edges[partner, -1], weights[partner, -1] = True, _WEAK * scales[partner]
    else:
        for child in np.flatnonzero(structure.edges[:, proxy]):
            edges[child] |= edges[proxy]
            weights[child] += weights[child, proxy] * weights[proxy]
            edges[child, proxy], weights[child, proxy] = knowledge.required[child, proxy], 0
        edges &= knowledge.allowed(len(edges))
    skewness, kurtosis = (
        np.insert(shape, structure.nodes, shape[proxy]) for shape in (structure.skewness, structure.kurtosis)
    )
    return adjusted(
        knowledge,
        WeightedGraph(structure.size, edges, weights * edges, structure.errors, scales, skewness, kurtosis),
    )


def without_latent(knowledge: Knowledge, structure: WeightedGraph, latent: int) -> WeightedGraph:
    """One latent fewer: its children are joined in causal order, and share their parents."""
    edges = structure.edges.copy()
    children = sorted(np.flatnonzero(edges[:, latent]), key=structure.depth.item)
    for earlier, later in pairwise(children):
        edges[later] |= edges[earlier]
        edges[later, earlier] = True
    kept = np.arange(structure.nodes) != latent
    edges = (edges & knowledge.allowed(structure.nodes))[kept][:, kept]
    return regress(knowledge, edges, structure.loadings[kept], structure.noise, structure)


def without_spare_latent(knowledge: Knowledge, structure: WeightedGraph) -> WeightedGraph | None:
    """The same distribution with a latent as a measured leaf's own noise, if the graph is not minimal."""
    order = np.argsort(structure.depth, kind="stable")
    dag = Dag([mask_of(np.flatnonzero(line).tolist()) for line in structure.edges[np.ix_(order, order)]])
    place = np.argsort(order)
    leaves = mask_of(place[knowledge.leaves(structure.errors)].tolist())
    latents = mask_of(place[structure.size :].tolist())
    for spare in spare_latents(dag, leaves, latents).items():
        latent, leaf = order[list(spare)]
        edges, kept = structure.edges.copy(), np.arange(structure.nodes) != latent
        children = edges[:, latent] & (np.arange(structure.nodes) != leaf)
        edges[children] |= edges[leaf]
        edges[children, leaf] = True
        if not (edges & ~knowledge.allowed(structure.nodes)).any():
            loadings, noise = structure.loadings.copy(), structure.noise
            noise[leaf, leaf], loadings[leaf, leaf] = loadings[leaf, leaf], 0
            return regress(knowledge, edges[kept][:, kept], loadings[kept], noise, structure)
    return None


def latent_starts(knowledge: Knowledge, structure: WeightedGraph, count: int) -> list[WeightedGraph]:
    """Starts with one more latent, behind the `count` variables that pass on the most of their noise."""
    size = structure.size
    passed = (structure.weights[:size, :size] * structure.scales[:size] / structure.scales[:size, None]) ** 2
    strength = (passed / (1 + passed)).sum(axis=0)
    proxies = [int(proxy) for proxy in np.argsort(-strength, kind="stable")[:count] if strength[proxy] > 0]
    if not proxies:
        return [with_latent(knowledge, structure, 0, partner=1)]
    return [with_latent(knowledge, structure, proxy) for proxy in proxies]


def placed(knowledge: Knowledge, start: WeightedGraph) -> WeightedGraph:
    """`start`, with each latent that the user has named where it suits best, and with its own edges."""
    if not knowledge.named:
        return start
    size, named = start.size, slice(start.size, start.size + knowledge.named)
    allowed, fixed = knowledge.allowed(start.nodes), knowledge.fixed(start.nodes)
    if not ((start.edges & ~allowed) | (fixed & ~start.edges)).any():
        return start
    strength = np.abs(start.weights[:, size:])
    _, chosen = linear_sum_assignment((~allowed[:, named] * 1.0 - fixed[:, named]).T @ strength)
    order = [*range(size), *(size + chosen), *np.setdiff1d(start.latent_nodes, size + chosen)]
    edges = (start.edges[:, order] & allowed) | fixed
    for latent in start.latent_nodes:
        if edges[:, latent].sum() < 2:
            edges[:, latent] = allowed[:, latent]
    return regress(knowledge, edges, start.loadings[order], start.noise, start)
