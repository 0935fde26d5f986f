"""The terms that dependence between sources adds to the cumulants.

A cumulant of the sources such as κ(j, j, l) adds the symmetric product a_j·a_j·a_l of their columns. The
terms come in families, and the members of a family share one prior variance.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from math import factorial, prod

import numpy as np
from scipy.linalg import block_diag, null_space

from theorycheck.core.numerics import TINY, Floats, Indices
from theorycheck.estimate.matching.cumulants import Cumulants

# Prior variances before any evidence: a noise's size often follows the signal, and the rest is rarer.
LIKELY, POSSIBLE, UNLIKELY = 0.1, 0.003, 0.0002
# Bounds the memory that the products take.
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


class Collector:
    """Gathers families of terms. A term lists the vectors that it multiplies; the columns come first."""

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
        repeats = [
            prod(map(factorial, Counter(term).values())) * factorial(4 - len(term)) for term in self._terms
        ]
        patterns = permanents(np.transpose(self._vectors), self._cumulants.index, self._terms) / repeats
        ties = np.array(self._ties, dtype=np.intp).reshape(-1, 2)
        return Disturbances(patterns, np.array(self._family, dtype=np.intp), self._guesses, ties)


def permanents(vectors: Floats, index: Indices, terms: Sequence[tuple[int, ...]]) -> Floats:
    """[statistic, term]: the sum over all pairings of a statistic's components with a term's `vectors`."""
    # The last row and column pick out the padding of a statistic of lower order.
    table, total = block_diag(vectors, 1), np.zeros((len(index), len(terms)))
    for start in range(0, len(terms), _TERMS_AT_ONCE):
        part = slice(start, start + _TERMS_AT_ONCE)
        slots = np.transpose([(*term, -1, -1)[:4] for term in terms[part]])
        outers = (table[:, None, first] * table[:, second] for first, second in combinations(slots, 2))
        pairs = [outer + outer.swapaxes(0, 1) for outer in outers]
        for front, back in zip(pairs, reversed(pairs), strict=True):
            total[:, part] += front[index[:, 0], index[:, 1]] * back[index[:, 2], index[:, 3]]
    return total


def of_columns(cumulants: Cumulants, mixing: Floats) -> Disturbances:
    """With no graph to go by, each source's size and shape may depend on any other direction."""
    columns = cumulants.basis @ mixing
    columns /= np.linalg.norm(columns, axis=0) + TINY
    terms = Collector(cumulants, columns)
    for j, column in enumerate(columns.T):
        across = [terms.vector(vector) for vector in null_space(column[None]).T]
        terms.add((j, "size"), POSSIBLE, ((j, j, v) for v in across))
        terms.add((j, "skew"), UNLIKELY, ((j, j, j, v) for v in across))
        terms.add((j, "size²"), POSSIBLE, ((j, j, *vw) for vw in combinations_with_replacement(across, 2)))
    return terms.finish()
