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

from theorycheck.estimate.arrays import Floats, Indices
from theorycheck.estimate.cumulants import Cumulants
from theorycheck.estimate.structure import Structure, ancestors

# Prior variances before any evidence: a noise's size often follows the signal, and the rest is rarer.
_LIKELY, _POSSIBLE, _UNLIKELY = 0.1, 0.003, 0.0002
_TERMS_AT_ONCE = 64


@dataclass(frozen=True)
class Disturbances:
    """`patterns[statistic, term]`, the family of each term, and each family's name and first variance."""

    patterns: Floats
    family: Indices
    guesses: dict[Hashable, float]


class _Collector:
    def __init__(self, cumulants: Cumulants, columns: Floats) -> None:
        self._cumulants = cumulants
        self._vectors = list(columns.T)
        self._terms: list[tuple[int, ...]] = []
        self._family: list[int] = []
        self._guesses: dict[Hashable, float] = {}

    def vector(self, vector: Floats) -> int:
        self._vectors.append(vector)
        return len(self._vectors) - 1

    def add(self, name: Hashable, guess: float, terms: Iterable[tuple[int, ...]]) -> None:
        if listed := list(terms):
            self._terms += listed
            self._family += [len(self._guesses)] * len(listed)
            self._guesses[name] = guess

    def finish(self) -> Disturbances:
        # The last vector picks out the padding of a third-order statistic.
        table = np.pad(np.array(self._vectors).T, ((0, 1), (0, 1)))
        table[-1, -1] = 1
        terms = np.array([(*term, -1)[:4] for term in self._terms], dtype=np.intp).reshape(-1, 4)
        repeats = np.array([prod(map(factorial, Counter(term).values())) for term in self._terms])
        patterns = np.empty((len(self._cumulants.index), len(terms)))
        for start in range(0, len(terms), _TERMS_AT_ONCE):
            part = slice(start, start + _TERMS_AT_ONCE)
            patterns[:, part] = _permanents(table, self._cumulants.index, terms[part]) / repeats[part]
        return Disturbances(patterns, np.array(self._family, dtype=np.intp), self._guesses)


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


def of_structure(cumulants: Cumulants, structure: Structure) -> Disturbances:
    """A noise's size, skew and mean may depend on its signal, or on any source upstream of it."""
    columns = cumulants.basis @ structure.mixing
    terms = _Collector(cumulants, columns)
    nodes, errors = structure.nodes, structure.errors
    above = ancestors(structure.edges)
    # A measurement error's signal is the variable that it blurs.
    upstream = np.vstack([above, (above | np.eye(nodes, dtype=bool))[errors]])
    signals = np.vstack([structure.weights @ structure.loadings, structure.loadings[errors]])
    names = [*range(nodes), *(f"error {error}" for error in errors)]
    for j in np.flatnonzero(upstream.any(axis=1)).tolist():
        name, sources = names[j], np.flatnonzero(upstream[j]).tolist()
        pairs = list(combinations_with_replacement(sources, 2))
        s = terms.vector(columns @ signals[j] / (np.linalg.norm(signals[j]) + 1e-12))
        terms.add((name, "size by signal"), _LIKELY, [(j, j, s)])
        terms.add((name, "size by signal²"), _LIKELY, [(j, j, s, s)])
        terms.add((name, "skew by signal"), _POSSIBLE, [(j, j, j, s)])
        terms.add((name, "size"), _POSSIBLE, ((j, j, v) for v in sources))
        terms.add((name, "size²"), _POSSIBLE, ((j, j, *vw) for vw in pairs))
        terms.add((name, "skew"), _UNLIKELY, ((j, j, j, v) for v in sources))
        terms.add((name, "curve"), _UNLIKELY, ((j, *vw) for vw in pairs))
        terms.add((name, "curve³"), _UNLIKELY, [(j, s, s, s), *((j, v, v, v) for v in sources)])
    related = np.triu(upstream.astype(int) @ upstream.T, 1)
    terms.add("common size", _POSSIBLE, ((i, i, j, j) for i, j in np.argwhere(related).tolist()))
    return terms.finish()
