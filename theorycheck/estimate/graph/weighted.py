"""A linear SEM on standardised arrays, fitted in its own parameters.

The nodes are the p columns and then the latents. The sources are each node's noise and then the errors of
the measured non-leaves: the error of a measured leaf is that leaf's noise here.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from theorycheck.core.numerics import TINY, Flags, Floats, Indices, stiffened
from theorycheck.estimate.ica.unmixing import Sources
from theorycheck.estimate.matching.criterion import Criterion, Mixture
from theorycheck.estimate.matching.optimiser import WEAK_PRIOR, Effort, Minimum, Problem, minimise

# Enough to rank graphs, whose scores differ by whole units.
_FOR_RANKING = Effort(steps=25, tolerance=0.2)
# The precision of the prior that holds a latent's scale at 1, since it has no units.
_HELD = 1e4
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
        allowed = np.zeros((nodes, nodes), dtype=bool)
        allowed[: self.size] = True
        allowed[: self.size, : self.size + self.named] = ~self.forbidden[:, :nodes]
        np.fill_diagonal(allowed, False)
        return allowed

    def fixed(self, nodes: int) -> Flags:
        fixed = np.zeros((nodes, nodes), dtype=bool)
        fixed[: self.size, : self.size + self.named] = self.required[:, :nodes]
        return fixed


@dataclass(frozen=True)
class WeightedGraph:
    """Weights on `edges[child, parent]`, with the scale and shape of each source."""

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
        return np.linalg.inv(np.eye(self.nodes) - self.weights).astype(float, copy=False)

    @cached_property
    def loadings(self) -> Floats:
        """[node, source]: the underlying variables in terms of sources of unit variance."""
        loadings = np.zeros((self.nodes, len(self.scales)))
        loadings[:, : self.nodes] = self.effects * self.scales[: self.nodes]
        return loadings

    @cached_property
    def mixing(self) -> Floats:
        mixing = self.loadings[: self.size].copy()
        mixing[self.errors, np.arange(self.nodes, len(self.scales))] = self.scales[self.nodes :]
        return mixing

    @property
    def noise(self) -> Floats:
        """[column, source]: the errors of the measured non-leaves."""
        return self.mixing - self.loadings[: self.size]

    def sources(self) -> Sources:
        return Sources(self.mixing, self.skewness, self.kurtosis, tuple(self.errors.tolist()))


class EdgeWeights(Problem):
    """Parameters: the weights in row order, the sources' log scales, the shapes."""

    def __init__(self, criterion: Criterion, start: WeightedGraph) -> None:
        self.criterion = criterion
        self.sources = len(start.scales)
        self._like = start
        self._children, self._parents = np.nonzero(start.edges)
        count = len(self._children)
        self.ridge = np.full(count + self.sources, WEAK_PRIOR)
        self.ridge[count + start.size : count + start.nodes] = _HELD
        self.start = np.concatenate(
            [start.weights[start.edges], np.log(start.scales), start.skewness, start.kurtosis]
        )
        self._latest = self.start, start

    def structure(self, parameters: Floats) -> WeightedGraph:
        if parameters is not self._latest[0]:
            like, count = self._like, len(self._children)
            weights = np.zeros_like(like.weights)
            weights[self._children, self._parents] = parameters[:count]
            log_scales, skewness, kurtosis = parameters[count:].reshape(3, -1)
            found = WeightedGraph(
                like.size, like.edges, weights, like.errors, np.exp(log_scales), skewness, kurtosis
            )
            self._latest = parameters, found
        return self._latest[1]

    def mixture(self, parameters: Floats) -> Mixture:
        structure, cumulants = self.structure(parameters), self.criterion.cumulants
        return Mixture(cumulants, cumulants.basis @ structure.mixing, structure.skewness, structure.kurtosis)

    def derivatives(self, parameters: Floats, mixture: Mixture) -> Floats:
        structure = self.structure(parameters)
        by_weight = self.by_edges(structure, mixture, self._children, structure.loadings[self._parents])
        return np.concatenate([by_weight, mixture.by_log_scale(), mixture.by_shape()], axis=1)

    def by_edges(
        self, structure: WeightedGraph, mixture: Mixture, children: Indices, parents: Floats
    ) -> Floats:
        """Derivatives by the weights of edges into `children` from variables with the loadings `parents`."""
        directions = self.criterion.cumulants.basis @ structure.effects[: structure.size, children]
        return mixture.along(directions, parents)


@dataclass(frozen=True)
class FittedGraph:
    """A graph with the weights that minimise the `criterion`, and the `price` of any allowance in that."""

    structure: WeightedGraph
    minimum: Minimum
    criterion: Criterion
    price: float = 0

    @cached_property
    def covariance(self) -> Floats:
        """Of the parameters, were the weights efficient. The search uses it; the intervals do not."""
        return np.linalg.inv(stiffened(self.minimum.curvature, _CURVATURE_RIDGE)).astype(float, copy=False)


def fit_structure(
    criterion: Criterion, start: WeightedGraph, effort: Effort = _FOR_RANKING, *, rival: float = np.inf
) -> FittedGraph:
    problem = EdgeWeights(criterion, start)
    minimum = minimise(problem, effort, rival)
    return FittedGraph(problem.structure(minimum.parameters), minimum, criterion)


def regress(
    knowledge: Knowledge, edges: Flags, loadings: Floats, noise: Floats, skewness: Floats, kurtosis: Floats
) -> WeightedGraph:
    """A start on `edges`, by regressing each node on its parents.

    The nodes are `loadings` times sources of the given shapes, and each column adds its row of `noise`.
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
    return WeightedGraph(size, edges, weights, errors, scales, parts**3 @ skewness, parts**4 @ kurtosis)


def rewire(knowledge: Knowledge, structure: WeightedGraph, edges: Flags) -> WeightedGraph:
    """A start on other edges that keeps as much of `structure`'s distribution as regression can."""
    loadings = structure.loadings[: len(edges)]
    return regress(knowledge, edges, loadings, structure.noise, structure.skewness, structure.kurtosis)
