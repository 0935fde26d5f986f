"""The statistics that every fit matches: cumulants of orders 2 to 4 in a nearly independent basis.

There are about p⁴/24 of them, but one that spans three or more components carries information only where
those components depend on each other, and an extra source ties just a few together. So all the cumulants
of one or two components are kept, and of the rest a fixed sample of a size proportional to p.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations_with_replacement
from random import Random

import numpy as np

from theorycheck.core.numerics import Floats, Indices
from theorycheck.estimate.matching.rotation import independent_basis, whitening

# How many of the cumulants that span three or four components are kept.
_WIDE_PER_COLUMN = 16
# Rows are taken in blocks that fit the processor's cache.
_CELLS_AT_ONCE, _LEAST_ROWS_AT_ONCE = 60_000, 256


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
    return Cumulants(basis, basis @ centred.T, statistics(len(basis), highest, more))


@cache
def statistics(size: int, highest: int, more: int) -> Indices:
    """The `index` of the cumulants that are kept."""
    narrow: list[tuple[int, ...]] = []
    wide: list[tuple[int, ...]] = []
    for order in range(2, highest + 1):
        for index in combinations_with_replacement(range(size), order):
            (narrow if len(set(index)) <= 2 else wide).append(index + (size,) * (4 - order))
    Random(0).shuffle(wide)
    return np.array(narrow + wide[: _WIDE_PER_COLUMN * size + more])


def _hermite(y: Floats, highest: int = 4) -> Floats:
    square = y * y
    return np.stack(
        [np.ones_like(y), y, square - 1, y * (square - 3), square * (square - 6) + 3][: highest + 1]
    )
