"""The terms that dependence between sources adds to the cumulants.

A cumulant of the sources such as κ(j, j, l) adds the symmetric product a_j·a_j·a_l of their columns. The
terms come in families, and the members of a family share one prior variance.
"""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from math import factorial, prod

import numpy as np
from scipy.linalg import null_space

from theorycheck.estimate.graph.weighted import WeightedGraph, ancestors
from theorycheck.estimate.matching.cumulants import Cumulants
from theorycheck.numerics.arrays import Floats, Indices

# Prior variances before any evidence: a noise's size often follows the signal, and the rest is rarer.
_LIKELY, _POSSIBLE, _UNLIKELY = 0.1, 0.003, 0.0002
_TERMS_AT_ONCE = 64
# The variance of twice the square of a Gaussian effect, over the square of its variance.
_PRODUCT_SPREAD = 12.0


@dataclass(frozen=True)
class Disturbances:
    """`patterns[statistic, term]`, the family of each term, and each family's name and first variance."""

    patterns: Floats
    family: Indices
    guesses: dict[Hashable, float]
    # Each row is a family of products, and the family of their factors.
    ties: Indices

    def tied(self, variances: Floats) -> Floats:
        products, factors = self.ties.T
        variances = variances.copy()
        variances[products] = _PRODUCT_SPREAD * variances[factors] ** 2
        return variances


class _Collector:
    def __init__(self, cumulants: Cumulants, columns: Floats) -> None:
        self._cumulants = cumulants
        self._vectors = list(columns.T)
        self._terms: list[tuple[int, ...]] = []
        self._family: list[int] = []
        self._guesses: dict[Hashable, float] = {}
        self._ties: list[tuple[int, ...]] = []

    def vector(self, vector: Floats) -> int:
        self._vectors.append(vector)
        return len(self._vectors) - 1

    def add(self, name: Hashable, guess: float, terms: Iterable[tuple[int, ...]]) -> None:
        if listed := list(terms):
            self._terms += listed
            self._family += [len(self._guesses)] * len(listed)
            self._guesses[name] = guess

    def add_squares(self, name: Hashable, terms: Iterable[tuple[int, ...]]) -> None:
        """Terms that are products of two effects of the family `name`."""
        self._ties.append((len(self._guesses), list(self._guesses).index(name)))
        self.add((name, "squared"), 1.0, terms)

    def finish(self) -> Disturbances:
        # The last vector picks out the padding of a statistic of lower order.
        table = np.pad(np.array(self._vectors).T, ((0, 1), (0, 1)))
        table[-1, -1] = 1
        padded = [(*term, -1, -1)[:4] for term in self._terms]
        terms = np.array(padded, dtype=np.intp).reshape(-1, 4)
        repeats = np.array([prod(map(factorial, Counter(term).values())) for term in padded])
        patterns = np.empty((len(self._cumulants.index), len(terms)))
        for start in range(0, len(terms), _TERMS_AT_ONCE):
            part = slice(start, start + _TERMS_AT_ONCE)
            patterns[:, part] = _permanents(table, self._cumulants.index, terms[part]) / repeats[part]
        ties = np.array(self._ties, dtype=np.intp).reshape(-1, 2)
        return Disturbances(patterns, np.array(self._family, dtype=np.intp), self._guesses, ties)


def _permanents(table: Floats, index: Indices, terms: Indices) -> Floats:
    """[statistic, term]: the sum over all ways to pair the statistic's components with the term's vectors."""
    vectors = [table[:, slot] for slot in terms.T]
    pairs = {}
    for first, second in combinations(range(4), 2):
        outer = vectors[first][:, None] * vectors[second]
        pairs[first, second] = outer + outer.transpose(1, 0, 2)
    total = np.zeros((len(index), len(terms)))
    for front, back in zip(pairs.values(), reversed(pairs.values()), strict=True):
        total += front[index[:, 0], index[:, 1]] * back[index[:, 2], index[:, 3]]
    return total


def of_columns(cumulants: Cumulants, mixing: Floats) -> Disturbances:
    """With no graph to go by, each source's size and shape may depend on any other direction."""
    columns = cumulants.basis @ mixing
    columns /= np.linalg.norm(columns, axis=0) + 1e-12
    terms = _Collector(cumulants, columns)
    for j, column in enumerate(columns.T):
        across = [terms.vector(vector) for vector in null_space(column[None]).T]
        terms.add((j, "size"), _POSSIBLE, ((j, j, v) for v in across))
        terms.add((j, "skew"), _UNLIKELY, ((j, j, j, v) for v in across))
        terms.add((j, "size²"), _POSSIBLE, ((j, j, *vw) for vw in combinations_with_replacement(across, 2)))
    return terms.finish()


def of_structure(cumulants: Cumulants, structure: WeightedGraph) -> Disturbances:
    """A noise may depend on what is upstream of it, and a cause may act through a curve."""
    columns = cumulants.basis @ structure.mixing
    terms = _Collector(cumulants, columns)
    _add_noises(terms, structure, columns)
    _add_curves(terms, structure, columns)
    return terms.finish()


def _direction(columns: Floats, loadings: Floats) -> Floats:
    """The column that a combination of the sources would have, scaled to variance 1."""
    return np.asarray(columns @ loadings / (np.linalg.norm(loadings) + 1e-12))


def _add_noises(terms: _Collector, structure: WeightedGraph, columns: Floats) -> None:
    nodes, errors = structure.nodes, structure.errors
    above = ancestors(structure.edges)
    # A measurement error's signal is the variable that it blurs.
    upstream = np.vstack([above, (above | np.eye(nodes, dtype=bool))[errors]])
    signals = np.vstack([structure.weights @ structure.loadings, structure.loadings[errors]])
    names = [*range(nodes), *(f"error {error}" for error in errors)]
    for j in np.flatnonzero(upstream.any(axis=1)).tolist():
        name, sources = names[j], np.flatnonzero(upstream[j]).tolist()
        s = terms.vector(_direction(columns, signals[j]))
        terms.add((name, "size by signal"), _LIKELY, [(j, j, s)])
        terms.add((name, "size by signal²"), _LIKELY, [(j, j, s, s)])
        terms.add((name, "skew by signal"), _UNLIKELY + _LIKELY * structure.skewness[j] ** 2, [(j, j, j, s)])
        terms.add((name, "mean by signal²"), _UNLIKELY, [(j, s, s)])
        terms.add((name, "mean by signal³"), _UNLIKELY, [(j, s, s, s)])
        terms.add((name, "size"), _POSSIBLE, ((j, j, v) for v in sources))
        terms.add((name, "size²"), _POSSIBLE, ((j, j, v, v) for v in sources))
        terms.add((name, "skew"), _UNLIKELY, ((j, j, j, v) for v in sources))
    related = np.argwhere(np.triu(upstream.astype(int) @ upstream.T, 1)).tolist()
    terms.add("common size", _POSSIBLE, ((i, i, j, j) for i, j in related))


def _add_curves(terms: _Collector, structure: WeightedGraph, columns: Floats) -> None:
    for cause in np.flatnonzero(structure.edges.any(axis=0)).tolist():
        c = terms.vector(_direction(columns, structure.loadings[cause]))
        children = np.flatnonzero(structure.edges[:, cause])
        # A unit added to a child moves the columns as its noise does, divided by that noise's scale.
        pushes = columns[:, children] * structure.weights[children, cause] / structure.scales[children]
        ways = {"each": [terms.vector(push) for push in pushes.T]}
        if len(children) > 1:
            ways["all"] = [terms.vector(pushes.sum(axis=1))]
        for way, targets in ways.items():
            terms.add((cause, way, "curve"), _UNLIKELY, ((c, c, t) for t in targets))
            terms.add((cause, way, "curve³"), _UNLIKELY, ((c, c, c, t) for t in targets))
            if len(children) > 1:
                # The curve is itself a common cause of the children, as strong as its square.
                pairs = combinations_with_replacement(targets, 2)
                more = [(), (c,), (c, c)] if way == "all" else [()]
                terms.add_squares((cause, way, "curve"), ((*pair, *rest) for pair in pairs for rest in more))
