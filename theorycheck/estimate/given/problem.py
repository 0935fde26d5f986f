"""The cumulants of a given graph, as least-squares problems.

They are linear in the joint cumulants of the noises, so a search moves only the weights and solves for the
rest. The unknowns are the free entries, and then the noises' third and fourth cumulants.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv, dpotrf, dtrtri

from theorycheck.core.numerics import LEAST_FLOAT, TINY, Floats, Indices
from theorycheck.estimate.given.equations import Equations, Point, Quantity
from theorycheck.estimate.matching.criterion import Criterion
from theorycheck.estimate.matching.cumulants import Cumulants
from theorycheck.estimate.matching.optimiser import Effort, LeastSquares, minimise

_FAILED = np.inf, None, np.zeros(1)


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
    """`columns` has each noise's in the `basis`, and `design` the statistics' slopes by the noises' terms."""

    unknowns: Floats
    basis: Floats
    point: Point
    columns: Floats
    factors: list[list[Floats]]
    design: Floats

    @property
    def terms(self) -> Floats:
        layout = self.point.equations.layout
        return np.concatenate([self.point.entries[layout.count :], self.unknowns[len(layout.free) :]])

    @property
    def values(self) -> Floats:
        return self.design @ self.terms


class Solution(NamedTuple):
    """Where a fit ended. `cost` is on the scale of a χ² statistic."""

    state: State
    cost: float
    criterion: Criterion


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
        self._tensors = []
        for order in range(2, self.order + 1):
            terms, rows = layout.terms(order), np.flatnonzero(cumulants.order == order)
            numbered = enumerate(terms, len(self.terms))
            table = np.array([(n, *cell) for n, term in numbered for cell in sorted(set(permutations(term)))])
            self._tensors.append(_Tensor(rows, cumulants.index[rows, :order].T, table.T[1:], table.T[0]))
            self.terms += terms
        # For each unknown that is one of the terms, its place among them.
        self.places = np.concatenate(
            [layout.free - layout.count, np.arange(len(self.terms))[len(layout.pairs) :]]
        )
        self.count = len(self.places)

    def state(self, unknowns: Floats, basis: Floats) -> State:
        point = self.equations.at(unknowns[: len(self.layout.free)])
        columns, factors = basis @ point.total[self.equations.seen], []
        design = np.zeros((len(self.cumulants.index), len(self.terms)))
        for rows, slots, cells, terms in self._tensors:
            factors.append([columns[:, cell][slot] for slot, cell in zip(slots, cells, strict=True)])
            firsts = terms.searchsorted(np.arange(terms[0], terms[-1] + 1))
            design[rows, terms[0] : terms[-1] + 1] = np.add.reduceat(_product(factors[-1]), firsts, axis=1)
        return State(unknowns, basis, point, columns, factors, design)

    def by_free(self, state: State, count: int) -> Floats:
        """The slopes of the statistics by the first `count` free entries."""
        layout, slopes, sizes = self.layout, state.point.slopes[:, :count], state.terms
        pushes, parents = state.columns[:, layout.children], state.point.total[layout.parents].T
        by_weights = np.zeros((len(state.design), layout.count))
        for (rows, slots, cells, terms), factors in zip(self._tensors, state.factors, strict=True):
            # A weight puts its parent in the place of one component of a statistic.
            by_weights[rows] = sum(
                _product(factors[:n] + factors[n + 1 :]) * sizes[terms] @ parents[cells[n]] * pushes[slot]
                for n, slot in enumerate(slots)
            )
        return np.asarray(np.hstack([by_weights, state.design[:, : len(layout.pairs)]]) @ slopes)

    def jacobian(self, state: State) -> Floats:
        moved = self.layout.moved
        return np.hstack([self.by_free(state, moved), state.design[:, self.places[moved:]]])


def _product(factors: list[Floats]) -> Floats:
    return np.asarray(reduce(np.multiply, factors))


class GivenProblem(LeastSquares):
    """A cost on the scale of a χ² statistic, with that of the `pins` added."""

    def __init__(self, family: Family, criterion: Criterion, start: Floats, pins: Sequence[Pin] = ()) -> None:
        self.family, self.criterion, self.start, self.pins = family, criterion, start, pins
        self._latest: tuple[Floats | None, tuple[float, Any, Floats]] = None, _FAILED

    @abstractmethod
    def _evaluate(self, parameters: Floats) -> tuple[Solution, Any, Floats]:
        """The fit without the pins, whatever else the derivatives need, and the residuals."""

    @abstractmethod
    def _jacobian(self, state: State, more: Any) -> Floats: ...

    def evaluate(self, parameters: Floats) -> tuple[float, Any, Floats]:
        if parameters is not self._latest[0]:
            try:
                found, more, residuals = self._evaluate(parameters)
            except np.linalg.LinAlgError:
                return _FAILED
            pulls = self._pulls(found.state.point)
            cost = found.cost + sum(miss * miss for miss, _ in pulls)
            whole = cost, (found._replace(cost=cost), more, pulls), residuals
            self._latest = parameters, whole if np.isfinite(cost) else _FAILED
        return self._latest[1]

    def _pulls(self, point: Point) -> list[tuple[float, Floats]]:
        """Each pin's residual, and its slopes."""
        readings = ((pin, *point.read(pin.quantity)) for pin in self.pins)
        return [
            ((value - pin.value) / pin.slack, slopes[: len(self.start)] / pin.slack)
            for pin, value, slopes in readings
            if not pin.is_bound or value < pin.value
        ]

    def normal_equations(self, parameters: Floats, state: Any, residuals: Floats) -> tuple[Floats, Floats]:
        found, more, pulls = state
        jacobian = self._jacobian(found.state, more)
        curvature, gradient = jacobian.T @ jacobian, residuals @ jacobian
        for miss, slopes in pulls:
            curvature += np.outer(slopes, slopes)
            gradient += miss * slopes
        return curvature, gradient

    def solve(self, effort: Effort, rival: float = np.inf) -> Solution | None:
        """None if the start has no finite cost."""
        if not np.isfinite(cost := self.evaluate(self.start)[0]):
            return None
        is_done = not len(self.start) or cost < effort.tolerance
        found: Solution = self.evaluate(self.start if is_done else minimise(self, effort, rival).parameters)[
            1
        ][0]
        return found


class Matching(GivenProblem):
    """J as a function of the first unknowns, as many as `start` has. The others are solved for.

    That is variable projection (Golub and Pereyra 1973), with Kaufman's Jacobian.
    """

    def _evaluate(self, parameters: Floats) -> tuple[Solution, Any, Floats]:
        family, criterion, moved = self.family, self.criterion, len(parameters)
        unknowns, free = np.concatenate([parameters, np.zeros(family.count - moved)]), family.layout.free
        state = family.state(unknowns, criterion.cumulants.basis)
        design = criterion.whitener @ state.design[:, family.places[moved:]]
        residuals, gram = criterion.residuals(state.values), design.T @ design
        # The ridge lets noises with one direction share their cumulants.
        gram.flat[:: len(gram) + 1] = gram.diagonal() * (1 + TINY) + LEAST_FLOAT
        unknowns[moved:] = -_solve(gram, residuals @ design)
        state.point.entries[free] = unknowns[: len(free)]
        residuals += design @ unknowns[moved:]
        return Solution(state, float(residuals @ residuals), criterion), (design, gram), residuals

    def _jacobian(self, state: State, more: Any) -> Floats:
        design, gram = more
        jacobian = self.criterion.whitener @ self.family.by_free(state, len(self.start))
        return np.asarray(jacobian - design @ _solve(gram, design.T @ jacobian))


class Likelihood(GivenProblem):
    """The Gaussian likelihood ratio, whose steps are those of J in the basis that whitens the fit."""

    def _evaluate(self, parameters: Floats) -> tuple[Solution, Any, Floats]:
        cumulants, seen = self.criterion.cumulants, self.family.equations.seen
        fitted = self.family.equations.at(parameters).covariance[seen][:, seen]
        lower, failed = dpotrf(cumulants.basis @ fitted @ cumulants.basis.T, lower=True)
        if failed:
            raise np.linalg.LinAlgError
        # The sample's covariance is the identity in the criterion's basis, and the fit's after `turn`.
        turn = dtrtri(lower, lower=True)[0]
        misses = np.eye(len(turn)) - turn @ turn.T
        ratio = cumulants.rows * (2 * np.log(lower.diagonal()).sum() - misses.trace())
        turned = replace(cumulants, basis=turn @ cumulants.basis, components=turn @ cumulants.components)
        state = self.family.state(parameters, turned.basis)
        found = Solution(state, max(float(ratio), 0.0), Criterion(turned, self.criterion.whitener))
        return found, None, self.criterion.whitener @ misses[cumulants.index[:, 0], cumulants.index[:, 1]]

    def _jacobian(self, state: State, more: Any) -> Floats:
        return np.asarray(self.criterion.whitener @ self.family.jacobian(state))


def _solve(gram: Floats, right: Floats) -> Floats:
    if not len(gram):
        return right
    _, solved, failed = dposv(gram, right)
    if failed:
        raise np.linalg.LinAlgError
    return np.asarray(solved)
