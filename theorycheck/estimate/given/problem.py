"""The cumulants of a given graph, as least-squares problems.

They are linear in the joint cumulants of the noises, so a search moves only the weights and solves for the
rest. The unknowns are the free entries, and then the noises' third and fourth cumulants.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from theorycheck.core.numerics import LEAST_FLOAT, TINY, Floats, Indices
from theorycheck.estimate.given.equations import Equations, Point, Quantity
from theorycheck.estimate.matching.criterion import Criterion, inverse_root
from theorycheck.estimate.matching.cumulants import Cumulants
from theorycheck.estimate.matching.optimiser import Trial


class _Tensor(NamedTuple):
    """One order of cumulants. The statistics in `rows` are of the components `slots[:, statistic]`.

    The noises' tensor has the `cells[:, cell]`, each of which holds one of the `terms`.
    """

    rows: Indices
    slots: Indices
    cells: Indices
    terms: Indices


@dataclass
class State:
    """A member of the `family`. `columns` has each noise's in the `basis`."""

    family: "Family"
    unknowns: Floats
    basis: Floats
    point: Point
    columns: Floats

    @cached_property
    def factors(self) -> list[list[Floats]]:
        return [
            [self.columns.take(cell, axis=1)[slot] for slot, cell in zip(slots, cells, strict=True)]
            for _, slots, cells, _ in self.family.tensors
        ]

    @cached_property
    def design(self) -> Floats:
        """The statistics' slopes by the noises' terms."""
        design = np.zeros((len(self.family.cumulants.index), len(self.family.terms)))
        for (rows, _, _, terms), factors in zip(self.family.tensors, self.factors, strict=True):
            firsts = terms.searchsorted(np.arange(terms[0], terms[-1] + 1))
            design[rows, terms[0] : terms[-1] + 1] = np.add.reduceat(_product(factors), firsts, axis=1)
        return design

    @property
    def terms(self) -> Floats:
        layout = self.family.layout
        return np.concatenate([self.point.entries[layout.count :], self.unknowns[len(layout.free) :]])

    @property
    def values(self) -> Floats:
        return self.design @ self.terms


class Pin(NamedTuple):
    """Holds `quantity` at `value`, or if it `is_bound` above it. To miss by `slack` costs 1."""

    quantity: Quantity
    value: float
    slack: float
    is_bound: bool = False


class Family:
    """The cumulants that a graph allows, seen through these statistics."""

    def __init__(self, equations: Equations, cumulants: Cumulants) -> None:
        self.equations, self.cumulants, self.layout = equations, cumulants, equations.layout
        layout, self.order = equations.layout, int(cumulants.order.max())
        self.terms: list[tuple[int, ...]] = []
        self.tensors = []
        for order in range(2, self.order + 1):
            terms, rows = layout.terms(order), np.flatnonzero(cumulants.order == order)
            numbered = enumerate(terms, len(self.terms))
            table = np.array([(n, *cell) for n, term in numbered for cell in sorted(set(permutations(term)))])
            self.tensors.append(_Tensor(rows, cumulants.index[rows, :order].T, table.T[1:], table.T[0]))
            self.terms += terms
        # For each unknown that is one of the terms, its place among them.
        self.places = np.concatenate(
            [layout.free - layout.count, np.arange(len(self.terms))[len(layout.pairs) :]]
        )
        self.count = len(self.places)

    def state(self, unknowns: Floats, basis: Floats) -> State:
        point = self.equations.at(unknowns[: len(self.layout.free)])
        return State(self, unknowns, basis, point, basis @ point.total[self.equations.seen])

    def by_free(self, state: State, count: int) -> Floats:
        """The slopes of the statistics by the first `count` free entries."""
        layout, slopes, sizes = self.layout, state.point.slopes[:, :count], state.terms
        pushes, parents = state.columns[:, layout.children], state.point.total[layout.parents].T
        by_weights = np.zeros((len(state.design), layout.count))
        for (rows, slots, cells, terms), factors in zip(self.tensors, state.factors, strict=True):
            # A weight puts its parent in the place of one component of a statistic.
            by_weights[rows] = sum(
                _product(factors[:n] + factors[n + 1 :]) * sizes[terms] @ parents[cells[n]] * pushes[slot]
                for n, slot in enumerate(slots)
            )
        return np.hstack([by_weights, state.design[:, : len(layout.pairs)]]) @ slopes

    def jacobian(self, state: State) -> Floats:
        moved = self.layout.moved
        return np.hstack([self.by_free(state, moved), state.design[:, self.places[moved:]]])


def _product(factors: list[Floats]) -> Floats:
    return np.asarray(reduce(np.multiply, factors))


def matching(family: Family, criterion: Criterion, parameters: Floats) -> Trial:
    """J at the first unknowns, as many as there are `parameters`. The others are solved for.

    That is variable projection (Golub and Pereyra 1973), with Kaufman's Jacobian.
    """
    moved, free = len(parameters), family.layout.free
    unknowns = np.append(parameters, np.zeros(family.count - moved))
    state = family.state(unknowns, criterion.cumulants.basis)
    design = criterion.whitener @ state.design[:, family.places[moved:]]
    residuals, gram = criterion.residuals(state.values), design.T @ design
    # The ridge lets noises with one direction share their cumulants.
    gram.flat[:: len(gram) + 1] = gram.diagonal() * (1 + TINY) + LEAST_FLOAT
    unknowns[moved:] = -_solve(gram, residuals @ design)
    state.point.entries[free] = unknowns[: len(free)]
    residuals += design @ unknowns[moved:]

    def slopes() -> Any:
        jacobian = criterion.whitener @ family.by_free(state, moved)
        return jacobian - design @ _solve(gram, design.T @ jacobian)

    return Trial((criterion, state), float(residuals @ residuals), residuals, slopes)


def likelihood(family: Family, criterion: Criterion, parameters: Floats) -> Trial:
    """The Gaussian likelihood ratio, whose steps are those of J in the basis that whitens the fit."""
    cumulants, whitener, seen = criterion.cumulants, criterion.whitener, family.equations.seen
    fitted = family.equations.at(parameters).covariance[seen][:, seen]
    # The sample's covariance is the identity in the criterion's basis, and the fit's after `turn`.
    turn = inverse_root(cumulants.basis @ fitted @ cumulants.basis.T)
    misses = np.eye(len(turn)) - turn @ turn.T
    ratio = -cumulants.rows * (2 * np.log(turn.diagonal()).sum() + misses.trace())
    turned = replace(cumulants, basis=turn @ cumulants.basis, components=turn @ cumulants.components)
    state, residuals = family.state(parameters, turned.basis), whitener @ misses[*cumulants.index.T[:2]]
    found = replace(criterion, cumulants=turned), state
    return Trial(found, max(ratio, 0), residuals, lambda: whitener @ family.jacobian(state))


def _solve(gram: Floats, right: Floats) -> Floats:
    if not len(gram):
        return right
    _, solved, failed = dposv(gram, right)
    if failed:
        raise np.linalg.LinAlgError
    return np.asarray(solved)
