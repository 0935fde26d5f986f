"""A linear SEM on standardised arrays, fitted in its own parameters.

The nodes are the p columns and then the latents. The sources are each node's noise and then the errors of
the measured non-leaves: the error of a measured leaf is that leaf's noise here.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from theorycheck.core.numerics import TINY, Flags, Floats, Indices, stiffened
from theorycheck.estimate.ica.unmixing import Sources
from theorycheck.estimate.matching.criterion import Criterion
from theorycheck.estimate.matching.mixtures import WEAK_PRIOR, Mixture, MixtureModel
from theorycheck.estimate.matching.optimiser import Effort
from theorycheck.graphs.components import closure

# Enough to rank graphs, whose scores differ by whole units.
_FOR_RANKING = Effort(steps=25, tolerance=0.2)
# The prior that holds a latent's scale at 1, since it has no units.
_HELD = 100
_CURVATURE_RIDGE = 1e-10
# A leaf that gains a child gives this share of its own variance to a new error.
_NEW_ERROR_SHARE = 0.5
# Scales are fitted as logarithms, so none may start at 0.
_LEAST_SCALE = 1e-7


@dataclass(frozen=True)
class Knowledge:
    """What the user says about the columns. The matrices are [child, parent].

    The parents are the columns, and then the first few latents if the user has named any.
    """

    measured: Flags
    forbidden: Flags
    required: Flags

    @property
    def named(self) -> int:
        return len(self.required.T) - self.size

    @property
    def of_columns(self) -> "Knowledge":
        return Knowledge(self.measured, self.forbidden[:, : self.size], self.required[:, : self.size])

    @property
    def size(self) -> int:
        return len(self.measured)

    def errors(self, edges: Flags) -> Indices:
        """The measured variables that have a child, whose errors are sources of their own."""
        return np.flatnonzero(self.measured & edges[:, : self.size].any(axis=0))

    def leaves(self, errors: Indices) -> Indices:
        """The measured variables with no error of their own: the u-leaves."""
        return np.setdiff1d(np.flatnonzero(self.measured), errors)

    def allowed(self, nodes: int) -> Flags:
        allowed = ~(self._on(self.forbidden, nodes) | np.eye(nodes, dtype=bool))
        allowed[self.size :] = False
        return allowed

    def fixed(self, nodes: int) -> Flags:
        return self._on(self.required, nodes)

    def _on(self, edges: Flags, nodes: int) -> Flags:
        square = np.zeros((nodes, nodes), dtype=bool)
        square[: self.size, : len(edges.T)] = edges[:, :nodes]
        return square


@dataclass(frozen=True)
class WeightedGraph(MixtureModel):
    """Weights on `edges[child, parent]`, with the scale and shape of each source.

    The parameters are the weights in row order, the logarithms of the scales, and the shapes.
    """

    size: int
    edges: Flags
    weights: Floats
    errors: Indices
    scales: Floats
    skewness: Floats
    kurtosis: Floats

    @property
    def nodes(self) -> int:
        return len(self.edges)

    @property
    def latents(self) -> int:
        return self.nodes - self.size

    @property
    def latent_nodes(self) -> range:
        return range(self.size, self.nodes)

    @property
    def extra(self) -> int:
        return len(self.scales) - self.size

    @property
    def complexity(self) -> int:
        return int(self.edges.sum()) + self.extra

    @property
    def dimension(self) -> int:
        """The weights and the errors' scales. Only a graph with more needs fine tuning to match this one."""
        return self.complexity - self.latents

    @cached_property
    def key(self) -> bytes:
        return self.edges.tobytes()

    @cached_property
    def effects(self) -> Floats:
        return np.linalg.inv(np.eye(self.nodes) - self.weights)

    @cached_property
    def loadings(self) -> Floats:
        """[node, source]: the underlying variables in terms of sources of unit variance."""
        loadings = np.zeros((self.nodes, len(self.scales)))
        loadings[:, : self.nodes] = self.effects * self.scales[: self.nodes]
        return loadings

    @cached_property
    def mixing(self) -> Floats:  # type: ignore[override]
        mixing = self.loadings[: self.size].copy()
        mixing[self.errors, np.arange(self.nodes, len(self.scales))] = self.scales[self.nodes :]
        return mixing

    @property
    def noise(self) -> Floats:
        """[column, source]: the errors of the measured non-leaves."""
        return self.mixing - self.loadings[: self.size]

    def sources(self) -> Sources:
        return Sources(self.mixing, self.skewness, self.kurtosis, tuple(self.errors.tolist()))

    @cached_property
    def parameters(self) -> Floats:
        return np.concatenate([self.weights[self.edges], np.log(self.scales), self.skewness, self.kurtosis])

    @property
    def prior(self) -> Floats:
        return np.repeat(
            [WEAK_PRIOR, _HELD, WEAK_PRIOR], [self.edges.sum() + self.size, self.latents, len(self.errors)]
        )

    def at(self, parameters: Floats) -> "WeightedGraph":
        weights, split = np.zeros(self.edges.shape), -3 * len(self.scales)
        weights[self.edges] = parameters[:split]
        log_scales, *shapes = parameters[split:].reshape(3, -1)
        return WeightedGraph(self.size, self.edges, weights, self.errors, np.exp(log_scales), *shapes)

    def by_edges(self, mixture: Mixture, edges: Flags) -> Any:
        """The derivatives by the weights of these edges, present or not."""
        children, parents = edges.nonzero()
        return mixture.along(self.effects[: self.size, children], self.loadings[parents])

    def slopes(self, mixture: Mixture) -> list[Floats]:
        return [self.by_edges(mixture, self.edges), mixture.by_log_scale()]

    @cached_property
    def depth(self) -> Any:
        """The number of each node's ancestors, which gives a causal order."""
        return closure(self.edges).sum(axis=1)

    def absent(self, knowledge: Knowledge) -> Any:
        """The edges that could be added."""
        return knowledge.allowed(self.nodes) & ~self.edges & ~closure(self.edges).T


@dataclass(frozen=True)
class FittedGraph:
    """A graph with the weights that minimise the `criterion`, and the `price` of any allowance in that.

    `cost` is J with the priors, and `curvature` its Gauss–Newton matrix.
    """

    structure: WeightedGraph
    cost: float
    curvature: Floats
    criterion: Criterion
    price: float

    @cached_property
    def covariance(self) -> Any:
        """Of the parameters, were the weights efficient. The search uses it; the intervals do not."""
        return np.linalg.inv(stiffened(self.curvature, _CURVATURE_RIDGE))


def fit_structure(
    criterion: Criterion,
    start: WeightedGraph,
    effort: Effort = _FOR_RANKING,
    rival: float = np.inf,
    price: float = 0,
) -> FittedGraph:
    best, curvature = start.minimum(criterion, effort, rival)
    return FittedGraph(best.found, best.cost, curvature, criterion, price)


def regress(
    knowledge: Knowledge, edges: Flags, loadings: Floats, noise: Floats, shapes: MixtureModel
) -> WeightedGraph:
    """A start on `edges`, by regressing each node on its parents.

    The nodes are `loadings` times the sources of `shapes`, and each column adds its row of `noise`.
    """
    size, errors = knowledge.size, knowledge.errors(edges)
    loadings, noise = loadings.copy(), noise.copy()
    leaves = np.setdiff1d(np.arange(size), errors)
    loadings[leaves] += noise[leaves]
    covariance = loadings @ loadings.T
    new = errors[~noise[errors].any(axis=1)]
    weights = np.zeros(edges.shape)
    for child in np.flatnonzero(edges.any(axis=1)):
        parents = np.flatnonzero(edges[child])
        among = covariance[parents][:, parents] + TINY * np.eye(len(parents))
        weights[child, parents] = np.linalg.solve(among, covariance[parents, child])
    own = loadings - weights @ loadings
    own[new] *= np.sqrt(_NEW_ERROR_SHARE)
    noise[new] = own[new]
    parts = np.vstack([own, noise[errors]])
    scales = np.maximum(np.linalg.norm(parts, axis=1), _LEAST_SCALE)
    parts /= scales[:, None]
    weights[:, size:] *= scales[size : len(edges)]
    scales[size : len(edges)] = 1
    return WeightedGraph(
        size, edges, weights, errors, scales, parts**3 @ shapes.skewness, parts**4 @ shapes.kurtosis
    )


def rewire(knowledge: Knowledge, structure: WeightedGraph, edges: Flags) -> WeightedGraph:
    """A start on other edges that keeps as much of `structure`'s distribution as regression can."""
    return regress(knowledge, edges, structure.loadings, structure.noise, structure)


def adjusted(knowledge: Knowledge, start: WeightedGraph) -> WeightedGraph:
    """A start whose edges have changed, with an error for each measured variable that now has a child."""
    is_right = np.array_equal(knowledge.errors(start.edges), start.errors)
    return start if is_right else rewire(knowledge, start, start.edges)
