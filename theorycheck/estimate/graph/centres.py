"""From a noisy mixing matrix to starting graphs, by choosing which sources are the variables' own."""

from itertools import combinations, product
from math import comb, prod
from operator import itemgetter

import numpy as np
from scipy.optimize import linear_sum_assignment

from theorycheck.core.numerics import SLIGHT, Flags, Floats, Indices
from theorycheck.estimate.graph.weighted import Knowledge, WeightedGraph, regress
from theorycheck.estimate.ica.unmixing import Sources
from theorycheck.graphs.components import closure

# Of the choices listed, those that leave the largest determinants are tried, down to this share of the best.
_CHOICES_LISTED, _CHOICES_TRIED, _LEAST_VOLUME = 5_000, 80, 0.02
# A coefficient counts as an edge at this many standard errors of 1 / √n, kept within the range below.
_STANDARD_ERRORS, _LOWEST_LEVEL, _HIGHEST_LEVEL = 5, 0.03, 0.25
# Choices that tie to this many digits keep their order, whatever rounding does.
_TIE_DIGITS = 6
_INVERSION_RIDGE = 1e-10


def starting_structures(
    knowledge: Knowledge, rows: int, latents: int, sources: Sources, count: int
) -> list[WeightedGraph]:
    """Up to `count` sparse readings of `sources`, the sparsest first. The other extra sources are errors."""
    level = min(_HIGHEST_LEVEL, max(_LOWEST_LEVEL, _STANDARD_ERRORS / np.sqrt(rows)))
    readings = [
        (*_strengths(knowledge, sources, extra, level), extra) for extra in _choices(sources, latents)
    ]
    starts, mixing = [], sources.mixing
    for _, strength, extra in sorted(readings, key=itemgetter(0))[:count]:
        noise = mixing * np.isin(range(len(mixing.T)), extra[latents:])
        loadings = np.vstack([mixing - noise, np.eye(len(mixing.T))[extra[:latents]]])
        starts.append(regress(knowledge, strongest_dag(knowledge, strength, level), loadings, noise, sources))
    return starts


def _choices(sources: Sources, latents: int) -> list[Indices]:
    """Sets of `latents` free columns and of error columns whose removal leaves a matrix far from singular."""
    size, total = sources.mixing.shape
    counts = latents, sources.extra - latents
    if latents > sources.free or not 0 <= counts[1] <= len(sources.errors):
        return []
    null = np.linalg.svd(sources.mixing)[2][size:].T
    pools = [
        sorted(pool, key=lambda column: -float(null[column] @ null[column]))
        for pool in (range(sources.free), range(sources.free, total))
    ]
    while prod(sizes := list(map(comb, map(len, pools), counts))) > _CHOICES_LISTED:
        pools[int(np.argmax(sizes))].pop()
    choices = np.array([free + known for free, known in product(*map(combinations, pools, counts))], int)
    volumes = np.abs(np.linalg.det(null[choices]))
    best = np.argsort(-volumes, kind="stable")[:_CHOICES_TRIED]
    return [np.sort(choices[choice]) for choice in best if volumes[choice] >= _LEAST_VOLUME * volumes.max()]


def _strengths(knowledge: Knowledge, sources: Sources, extra: Indices, level: float) -> tuple[float, Floats]:
    """How dense and cyclic the graph is once the columns `extra` are set aside, and how strong each edge."""
    mixing, size = sources.mixing, knowledge.size
    square = np.delete(mixing, extra, axis=1)
    unmixing = np.linalg.inv(square + _INVERSION_RIDGE * np.eye(size))
    # Weigh each coefficient by the part of its variable that no other variable predicts.
    scaled = np.abs(unmixing) / np.linalg.norm(unmixing, axis=0)
    _, owner = linear_sum_assignment(-np.log(scaled.T + SLIGHT))
    latents = extra[extra < sources.free]
    strength = np.zeros((size + len(latents),) * 2)
    strength[:size, :size] = scaled[owner] * ~np.eye(size, dtype=bool)
    strength[:size, size:] = np.abs(unmixing[owner] @ mixing[:, latents])
    presence = strength**2 / (strength**2 + (2 * level) ** 2)
    among = presence[:size, :size]
    # Short cycles show a wrong choice, as do edges that the user rules out.
    cycles = np.sum((among + among @ among / 3) * among.T)
    roughness = presence.sum() + cycles + 2 * among[knowledge.forbidden[:, :size]].sum()
    return round(roughness, _TIE_DIGITS), strength


def strongest_dag(knowledge: Knowledge, strength: Floats, level: float) -> Flags:
    """The required edges, and those above `level` from the strongest down that close no cycle."""
    nodes = len(strength)
    edges = knowledge.fixed(nodes)
    reach = closure(edges) | np.eye(nodes, dtype=bool)
    wanted = (strength > level) & knowledge.allowed(nodes)
    for latent in range(knowledge.size, nodes):
        wanted[np.argsort(-strength[: knowledge.size, latent], kind="stable")[:2], latent] = True
    for child, parent in np.argwhere(wanted)[np.argsort(-strength[wanted], kind="stable")]:
        if not reach[parent, child]:
            edges[child, parent] = True
            reach |= np.outer(reach[:, child], reach[parent])
    return edges
