"""Starts for graphs that differ from one in several edges at once, and yet are easily mistaken for it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from theorycheck.core.numerics import SLIGHT, Flags, Floats
from theorycheck.estimate.graph.weighted import EdgeWeights, Knowledge, WeightedGraph, regress, rewire
from theorycheck.estimate.matching.criterion import Criterion
from theorycheck.graphs.components import closure

# With no instrument, an effect starts so far below the regression's slope, in units of the residual's spread.
_OFFSETS = (0.3, 0.7)
# An error starts with these shares of the most that the covariances allow it.
_ERROR_SHARES = (0.5, 0.85)
# The precision of the prior that keeps the shapes of nearly parallel sources finite.
_SHAPE_RIDGE = 0.5


def among_confounded(knowledge: Knowledge, structure: WeightedGraph) -> Iterator[WeightedGraph]:
    """An edge between two children of a latent is the hardest to see, and to tell from a parent's."""
    shared = structure.edges[:, structure.size :]
    for child, parent in np.argwhere((shared @ shared.T) & ~structure.edges):
        edges = structure.edges.copy()
        edges[child, parent], edges[parent, child] = True, False
        common = np.flatnonzero((edges[child] & edges[parent])[: structure.size])
        for dropped in (common[:0], *common):
            fewer = edges.copy()
            fewer[child, dropped] = False
            if _is_possible(knowledge, fewer):
                yield rewire(knowledge, structure, fewer)


def _is_possible(knowledge: Knowledge, edges: Flags) -> bool:
    """Whether the edges between columns obey the user, and close no cycle."""
    size = knowledge.size
    among = edges[:size, :size]
    wrong = (among & ~knowledge.allowed(size)) | (knowledge.fixed(size) & ~among)
    return not (wrong.any() or closure(among).diagonal().any())


class _Pair(NamedTuple):
    """A graph with an edge from `cause` to `outcome`, whose `nodes` are given in terms of `sources`."""

    sources: WeightedGraph
    edges: Flags
    nodes: Floats
    cause: int
    outcome: int


def tangles(structure: WeightedGraph) -> tuple[Flags, Flags]:
    """The latents with only two children, and the pairs with an edge and a common parent."""
    size, edges = structure.size, structure.edges
    is_private = (np.arange(structure.nodes) >= size) & (edges.sum(axis=0) == 2)
    return is_private, (edges | edges.T) & (edges[:, :size] @ edges[:, :size].T)


def bows(knowledge: Knowledge, structure: WeightedGraph, latents: range) -> Iterator[WeightedGraph]:
    """Each tangled pair of columns solved afresh, as a confounded effect whose cause may have an error.

    A pair is tangled if it has a latent of its own, or an edge and a common parent. The number of latents
    stays within `latents`.
    """
    size, edges = structure.size, structure.edges
    is_private, is_triangle = tangles(structure)
    is_confounded = edges[:, is_private] @ edges[:, is_private].T
    for cause, outcome in np.argwhere(
        (is_confounded | is_triangle) & ~np.eye(len(edges), dtype=bool)
    ).tolist():
        kept = ~(is_private & edges[cause] & edges[outcome])
        count = int(kept.sum()) - size + 1
        wired = edges[kept][:, kept]
        parents = wired[cause] | wired[outcome]
        parents[[cause, outcome]] = False
        below = closure(wired)[:, [cause, outcome]].any(axis=1)
        allowed = knowledge.allowed(len(wired))
        wired[cause], wired[outcome] = parents & ~below & allowed[cause], parents & allowed[outcome]
        wired[outcome, cause] = True
        if count not in latents or not _is_possible(knowledge, wired):
            continue
        nodes = structure.loadings[kept]
        nodes[[cause, outcome]] = structure.mixing[[cause, outcome]]
        pair = _Pair(structure, wired, nodes, cause, outcome)
        shares = [0.0] * (not knowledge.measured[cause])
        shares += _ERROR_SHARES * bool(knowledge.measured[cause] or count + 1 in latents)
        instruments = np.flatnonzero((wired[cause] & ~knowledge.fixed(len(wired))[outcome])[:size]).tolist()
        for share in shares:
            yield from filter(None, (_bow(knowledge, pair, share, instrument=z) for z in instruments))
            if is_confounded[cause, outcome] and share == shares[0]:
                yield from filter(None, (_bow(knowledge, pair, share, offset=offset) for offset in _OFFSETS))


def _bow(
    knowledge: Knowledge, pair: _Pair, share: float, instrument: int | None = None, offset: float = 0
) -> WeightedGraph | None:
    """The pair's covariances, from the two noises, a new latent, and an error if it has a `share`."""
    structure, edges, nodes, cause, outcome = pair
    ends, edges = [cause, outcome], edges.copy()
    parents = np.flatnonzero(edges[cause] | edges[outcome])
    parents = parents[parents != cause]
    slopes = np.linalg.lstsq(nodes[parents].T, nodes[ends].T, rcond=None)[0].T
    rest = nodes[ends] - slopes @ nodes[parents]
    (first, between), (_, second) = rest @ rest.T
    error = share * (first - between**2 / second)
    first -= error
    spread = second - between**2 / first
    if instrument is None:
        effect = between / first - offset * np.sqrt(abs(spread) / first)
    else:
        on_cause, on_outcome = slopes[:, np.searchsorted(parents, instrument)]
        effect, edges[outcome, instrument] = on_outcome * on_cause / (on_cause**2 + SLIGHT), False
    if min(first, spread) < SLIGHT:
        return None
    # The latent takes a share of the cause's variance, halfway between the least that it needs and all.
    confounded = between - effect * first
    left = spread + confounded**2 / first
    taken = (first + confounded**2 / left) / 2
    # Four new sources replace what the pair's residuals were made of: latent, two noises and error.
    nodes, noise = (np.pad(part, ((0, 0), (0, 4))) for part in (nodes, structure.noise))
    new = np.eye(nodes.shape[1])[-4:]
    signal = np.sqrt(taken) * new[0] + np.sqrt(first - taken) * new[1]
    own = confounded / np.sqrt(taken) * new[0] + np.sqrt(left - confounded**2 / taken) * new[2]
    noise[ends], latents, seen = 0, [new[0]], np.sqrt(error) * new[3]
    if knowledge.measured[cause]:
        noise[cause], seen = seen, 0 * seen
    elif share:
        latents.append(new[3])
    fresh = slopes @ nodes[parents] + [signal + seen, effect * signal + own]
    # What lies downstream follows the pair as it did.
    passed = structure.effects[: structure.size, ends] @ np.linalg.inv(structure.effects[np.ix_(ends, ends)])
    nodes[: structure.size] += passed @ (fresh - np.pad(structure.loadings[ends], ((0, 0), (0, 4))))
    nodes[ends] = fresh
    edges = np.pad(edges, (0, len(latents)))
    edges[ends, len(nodes) :] = True
    return regress(knowledge, edges, np.vstack([nodes, latents]), noise, *np.zeros((2, len(new.T))))


def with_best_shapes(criterion: Criterion, start: WeightedGraph) -> WeightedGraph:
    """Cumulants are linear in the skewnesses and kurtoses, so those need no start."""
    problem = EdgeWeights(criterion, start)
    mixture = problem.mixture(problem.start)
    slopes = criterion.whitener @ mixture.by_shape()
    information = slopes.T @ slopes + _SHAPE_RIDGE * np.eye(len(slopes.T))
    skewness, kurtosis = np.linalg.solve(information, -criterion.residuals(mixture.values) @ slopes).reshape(
        2, -1
    )
    skewness += start.skewness
    return replace(start, skewness=skewness, kurtosis=np.maximum(start.kurtosis + kurtosis, skewness**2 - 2))
