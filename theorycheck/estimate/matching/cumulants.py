"""The statistics that every fit matches: cumulants of orders 2 to 4 in a nearly independent basis.

There are about p⁴/24 of them, but one that spans three or more components carries information only where
those components depend on each other, and an extra source ties just a few together. So all the cumulants
of one or two components are kept, and of the rest a number proportional to p.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations, combinations_with_replacement

import numpy as np

from theorycheck.core.numerics import SLIGHT, Floats, Indices
from theorycheck.estimate.matching.rotation import independent_basis, whitening

# How many of the cumulants that span three or four components are kept.
_WIDE_PER_COLUMN = 16
# Rows are taken in blocks that fit the processor's cache.
_CELLS_AT_ONCE, _LEAST_ROWS_AT_ONCE = 250_000, 256
# About the evidence that an independent pair shows by chance.
_CHANCE_EVIDENCE = 5


@dataclass(frozen=True)
class Cumulants:
    """Sample cumulants of y = basis·x. A row of `index` names the components of one, padded with p.

    With `stated_rows`, the `components` have only the covariances of so many rows, taken as Gaussian.
    """

    basis: Floats
    components: Floats
    index: Indices
    stated_rows: int = 0

    @property
    def size(self) -> int:
        return len(self.basis)

    @property
    def rows(self) -> int:
        return self.stated_rows or int(self.components.shape[1])

    @cached_property
    def order(self) -> Indices:
        return np.asarray((self.index < self.size).sum(axis=1))

    @cached_property
    def powers(self) -> Indices:
        """[statistic, component]: how often the component occurs."""
        return np.asarray((self.index[:, :, None] == np.arange(self.size)).sum(axis=1))

    @cached_property
    def values(self) -> Floats:
        if self.order.max() == 2:
            products = self.components @ self.components.T / self.components.shape[1]
            return np.asarray(products[self.index[:, 0], self.index[:, 1]])
        total = np.sum([block.sum(axis=1) for _, block in self._hermite_products()], axis=0)
        # The Hermite products of order 2 have the identity taken off.
        return np.asarray(total / self.rows + self.is_variance)

    @cached_property
    def covariance(self) -> Floats:
        """n times the sampling covariance of `values`, from each row's influence on them."""
        if self.stated_rows:
            return np.diag(1 + self.is_variance)
        total = np.zeros((len(self.index), len(self.index)))
        for block in self.influences():
            total += block @ block.T
        return total / self.rows

    def influences(self) -> Iterator[Floats]:
        """[statistic, row], in blocks of rows."""
        means = (self.values - self.is_variance)[:, None]
        linear = self._third_order_terms() if self.order.max() == 4 else None
        for components, block in self._hermite_products():
            block -= means if linear is None else linear @ components + means
            yield block

    def covariance_if_independent(self) -> Floats:
        """What `covariance` would be for independent components with the same marginal laws."""
        total = np.ones((len(self.index), len(self.index)))
        for y, power in zip(self.components, self.powers.T, strict=True):
            terms = _hermite(y)
            skewness, kurtosis = terms[3].mean(), terms[4].mean()
            terms[3] -= skewness
            terms[4] -= kurtosis + 4 * skewness * y
            gram = terms @ terms.T / self.rows
            present = np.flatnonzero(power)
            factor = gram[power[present]][:, power]
            total[present] *= factor
            total[np.ix_(power == 0, present)] = 0
        return total

    @property
    def is_variance(self) -> Floats:
        return np.asarray((self.order == 2) & (self.index[:, 0] == self.index[:, 1]), dtype=float)

    def _hermite_products(self) -> Iterator[tuple[Floats, Floats]]:
        """Blocks of rows: the components, and each statistic's product of Hermite polynomials of them."""
        present = np.argsort(self.powers == 0, axis=1, kind="stable")[:, : self.order.max()]
        factors = (np.take_along_axis(self.powers, present, axis=1) * self.size + present).T
        highest = int(self.order.max())
        step = max(_LEAST_ROWS_AT_ONCE, _CELLS_AT_ONCE // len(self.index))
        for start in range(0, self.rows, step):
            components = self.components[:, start : start + step]
            table = _hermite(components, highest).reshape((highest + 1) * self.size, -1)
            block = table[factors[0]]
            for factor in factors[1:]:
                block *= table[factor]
            yield components, block

    def _third_order_terms(self) -> Floats:
        """How estimating the mean moves a fourth cumulant: the four terms κ_ijk y_l."""
        y = self.components
        third = np.stack([(y * row) @ y.T for row in y]) / self.rows
        fourth = np.flatnonzero(self.order == 4)
        terms = np.zeros((len(self.index), self.size))
        for slot in range(4):
            others = np.delete(self.index[fourth], slot, axis=1)
            terms[fourth, self.index[fourth, slot]] += third[tuple(others.T)]
        return terms


def take_cumulants(centred: Floats, highest: int = 4, more: int = 0) -> Cumulants:
    """The statistics up to the `highest` order, and so many `more`, of columns that have mean zero."""
    basis = independent_basis(centred) if highest > 2 else whitening(centred)
    components = basis @ centred.T
    narrow, wide = _all_indices(len(basis), highest)
    if len(wide) > (room := _WIDE_PER_COLUMN * len(basis) + more):
        wide = _most_dependent(wide, components, room)
    return Cumulants(basis, components, np.concatenate([narrow, wide]))


def generic_cumulants(size: int, highest: int, more: int) -> Cumulants:
    """As many statistics as a table would give, in a random basis and with no rows, for counting ranks."""
    (narrow, wide), random = _all_indices(size, highest), np.random.default_rng(0)
    index = np.concatenate([narrow, random.permutation(wide)[: _WIDE_PER_COLUMN * size + more]])
    return Cumulants(np.linalg.qr(random.normal(size=(size, size)))[0], np.zeros((size, 0)), index)


def _hermite(y: Floats, highest: int = 4) -> Floats:
    square = y * y
    return np.stack(
        [np.ones_like(y), y, square - 1, y * (square - 3), square * (square - 6) + 3][: highest + 1]
    )


@cache
def _all_indices(size: int, highest: int) -> tuple[Indices, Indices]:
    """The cumulants that span at most two components, and those that span more."""
    narrow: list[tuple[int, ...]] = []
    wide: list[tuple[int, ...]] = []
    for order in range(2, highest + 1):
        for index in combinations_with_replacement(range(size), order):
            (narrow if len(set(index)) <= 2 else wide).append(index + (size,) * (4 - order))
    return np.array(narrow, dtype=np.intp), np.array(wide, dtype=np.intp).reshape(-1, 4)


def _most_dependent(wide: Indices, components: Floats, room: int) -> Indices:
    """The wide cumulants whose pairs depend most. Only pairs are looked at, so none picks itself."""
    size, rows = components.shape
    terms = _hermite(components)[1:4]
    terms -= terms.mean(axis=2, keepdims=True)
    # A column with two values has a constant square.
    terms /= terms.std(axis=2, keepdims=True) + SLIGHT
    evidence = np.zeros((size, size))
    for first, second in ((1, 0), (2, 0), (1, 1)):
        evidence += (terms[first] @ terms[second].T) ** 2 / rows
    strength = np.pad(np.log(_CHANCE_EVIDENCE + evidence + evidence.T), (0, 1))
    total, pairs = np.zeros(len(wide)), np.zeros(len(wide))
    for first, second in combinations(wide.T, 2):
        distinct = (first != second) & (second < size)
        total += distinct * strength[first, second]
        pairs += distinct
    return np.asarray(wide[np.sort(np.argsort(-total / pairs, kind="stable")[:room])])
