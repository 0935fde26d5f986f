"""The cumulants of a given graph, as least-squares problems.

They are linear in the cumulants of the noises, so a search moves only the weights and solves for the rest.
The unknowns are the free entries that are moved, an angle for each `<->`, the other free entries, and each
source's third and fourth cumulant. A `<->` is a covariance of either sign, and beyond order 2 also a source,
which its angle shares out between its two ends.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv, dpotrf, dtrtri

from theorycheck.core.numerics import LEAST_FLOAT, Floats
from theorycheck.estimate.given.equations import Equations, Point, Quantity
from theorycheck.estimate.matching.criterion import Criterion, Mixture
from theorycheck.estimate.matching.cumulants import Cumulants
from theorycheck.estimate.matching.optimiser import Effort, LeastSquares, minimise

# Lets noises with one direction share their cumulants.
_RIDGE = 1e-12
_FAILED = np.inf, None, np.zeros(1)


@dataclass
class State:
    """The `unknowns`, and what follows from them. `design` has the slopes by those that are solved for."""

    unknowns: Floats
    basis: Floats
    point: Point
    loadings: Floats
    mixture: Mixture
    design: Floats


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
    """The mixtures that a graph allows, seen through these statistics."""

    def __init__(self, equations: Equations, cumulants: Cumulants) -> None:
        self.equations, self.cumulants, self.layout = equations, cumulants, equations.layout
        layout, self.order = equations.layout, int(cumulants.order.max())
        self.angles = len(layout.arcs) * (self.order > 2)
        self.moved = layout.moved + self.angles
        is_pair = layout.firsts != layout.seconds
        nodes, pairs = int((~is_pair).sum()), int(is_pair.sum())
        # The columns are the nodes', the angles', and for each covariance the sum of its ends' columns.
        self._shaped = nodes + self.angles
        self._columns = np.concatenate([np.arange(nodes), self._shaped + np.arange(pairs)])
        self._entering = np.zeros((layout.size, self._shaped + pairs))
        self._entering[layout.firsts, self._columns] = self._entering[layout.seconds, self._columns] = 1
        self._turning = nodes + np.arange(self.angles)
        self._variances = np.zeros((self._shaped + pairs, nodes + pairs))
        self._variances[:nodes] = -self._entering[layout.firsts[:nodes]][:, self._columns]
        self._variances[self._columns, np.arange(nodes + pairs)] = 1
        self._solved = layout.free_places[layout.moved :] - layout.count
        self._by_solved = self._variances[:, self._solved]
        self._orders = [(cumulants.order == order)[:, None] for order in range(2, self.order + 1)]
        self.count = self.moved + len(self._solved) + self._shaped * (self.order - 2)
        self.free = np.concatenate([np.arange(layout.moved), self.moved + np.arange(len(self._solved))])

    def state(self, unknowns: Floats, basis: Floats, point: Point | None = None) -> State:
        layout, point, entering = self.layout, point or self.equations.at(unknowns[self.free]), self._entering
        if self.angles:
            angles, entering = unknowns[layout.moved : self.moved], entering.copy()
            entering[layout.arc_ends, self._turning] = np.cos(angles), np.sin(angles)
        loadings = point.total @ entering
        mixture = Mixture(self.cumulants, basis @ loadings[layout.seen])
        parts = [mixture.products @ self._by_solved * self._orders[0]]
        parts += [mixture.products[:, : self._shaped] * rows for rows in self._orders[1:]]
        state = State(unknowns, basis, point, loadings, mixture, np.concatenate(parts, axis=1))
        self._set_sources(state)
        return state

    def _set_sources(self, state: State) -> None:
        sources = np.zeros((self.order - 1, len(self._variances)))
        sources[0] = self._variances @ state.point.entries[self.layout.count :]
        if self.order > 2:
            sources[1:, : self._shaped] = state.unknowns[self.moved + len(self._solved) :].reshape(
                -1, self._shaped
            )
        state.mixture.set_sources(sources)

    def complete(self, state: State, solved: Floats) -> None:
        """Put in the unknowns that are solved for."""
        state.unknowns[self.moved :] = solved
        state.point.entries[self.layout.count + self._solved] = solved[: len(self._solved)]
        state.point.free = state.unknowns[self.free]
        self._set_sources(state)

    def by_moved(self, state: State) -> Floats:
        """The slopes of the statistics by the unknowns that are moved."""
        layout, point, mixture = self.layout, state.point, state.mixture
        effects, slopes = state.basis @ point.total[layout.seen], point.slopes[:, : layout.moved]
        found = (
            mixture.along(effects[:, layout.children], state.loadings[layout.parents])
            @ slopes[: layout.count]
        )
        if len(self._solved) < len(layout.firsts):
            found += (mixture.products * self._orders[0]) @ (self._variances @ slopes[layout.count :])
        if not self.angles:
            return found
        angles, (first, second) = state.unknowns[layout.moved : self.moved], layout.arc_ends
        turns = effects[:, second] * np.cos(angles) - effects[:, first] * np.sin(angles)
        return np.concatenate(
            [found, mixture.along(turns, np.eye(len(self._variances))[self._turning])], axis=1
        )

    def jacobian(self, state: State) -> Floats:
        return np.concatenate([self.by_moved(state), state.design], axis=1)

    def reading(self, quantity: Quantity, point: Point) -> tuple[float, Floats]:
        """A quantity, and its slopes by all the unknowns."""
        slopes = np.zeros(self.count)
        value, slopes[self.free] = quantity(point)
        return float(value), slopes


class GivenProblem(LeastSquares):
    """A cost on the scale of a χ² statistic, with that of the `pins` added."""

    def __init__(self, family: Family, criterion: Criterion, start: Floats, pins: Sequence[Pin] = ()) -> None:
        self.family, self.criterion, self.start, self.pins = family, criterion, start, pins
        self._latest: tuple[Floats | None, tuple[float, Any, Floats]] = None, _FAILED

    @abstractmethod
    def _evaluate(self, parameters: Floats) -> tuple[float, Point, Any, Floats]:
        """The cost without the pins, the point, whatever the derivatives need, and the residuals."""

    @abstractmethod
    def _jacobian(self, state: Any) -> Floats: ...

    @abstractmethod
    def _solution(self, state: Any, cost: float) -> Solution: ...

    def evaluate(self, parameters: Floats) -> tuple[float, Any, Floats]:
        if parameters is not self._latest[0]:
            try:
                cost, point, state, residuals = self._evaluate(parameters)
            except np.linalg.LinAlgError:
                return _FAILED
            pulls = self._pulls(point)
            cost += sum(miss * miss for miss, _ in pulls)
            self._latest = parameters, (cost, (state, pulls), residuals) if np.isfinite(cost) else _FAILED
        return self._latest[1]

    def _pulls(self, point: Point) -> list[tuple[float, Floats]]:
        """Each pin's residual, and its slopes."""
        readings = ((pin, *self.family.reading(pin.quantity, point)) for pin in self.pins)
        return [
            ((value - pin.value) / pin.slack, slopes[: len(self.start)] / pin.slack)
            for pin, value, slopes in readings
            if not pin.is_bound or value < pin.value
        ]

    def normal_equations(
        self, parameters: Floats, state: Any, residuals: Floats
    ) -> tuple[Floats, Floats, Floats]:
        jacobian = self._jacobian(state[0])
        curvature, gradient = jacobian.T @ jacobian, residuals @ jacobian
        for miss, slopes in state[1]:
            curvature += np.outer(slopes, slopes)
            gradient += miss * slopes
        return jacobian, curvature, gradient

    def solve(self, effort: Effort, rival: float = np.inf) -> Solution | None:
        """None if the start has no finite cost."""
        if not np.isfinite(cost := self.evaluate(self.start)[0]):
            return None
        is_done = not len(self.start) or cost < effort.tolerance
        cost, (state, _), _ = self.evaluate(
            self.start if is_done else minimise(self, effort, rival).parameters
        )
        return self._solution(state, cost)


class Matching(GivenProblem):
    """J as a function of the moved unknowns alone (variable projection, with Kaufman's Jacobian)."""

    def __init__(self, family: Family, criterion: Criterion, start: Floats, pins: Sequence[Pin] = ()) -> None:
        super().__init__(family, criterion, start[: family.moved], pins)

    def _evaluate(self, parameters: Floats) -> tuple[float, Point, Any, Floats]:
        family = self.family
        unknowns = np.concatenate([parameters, np.zeros(family.count - family.moved)])
        state = family.state(unknowns, self.criterion.cumulants.basis)
        design, residuals = self.criterion.whitener @ state.design, self.criterion.residuals(state.mixture)
        gram = design.T @ design
        gram.flat[:: len(gram) + 1] = gram.diagonal() * (1 + _RIDGE) + LEAST_FLOAT
        solved = -_solve(gram, residuals @ design)
        family.complete(state, solved)
        residuals += design @ solved
        return float(residuals @ residuals), state.point, (state, design, gram), residuals

    def _jacobian(self, state: Any) -> Floats:
        inner, design, gram = state
        jacobian = self.criterion.whitener @ self.family.by_moved(inner)
        return np.asarray(jacobian - design @ _solve(gram, design.T @ jacobian))

    def _solution(self, state: Any, cost: float) -> Solution:
        return Solution(state[0], cost, self.criterion)


class Direct(GivenProblem):
    """J as a function of all the unknowns, so that a pin may hold any of them."""

    def _evaluate(self, parameters: Floats) -> tuple[float, Point, Any, Floats]:
        state = self.family.state(parameters, self.criterion.cumulants.basis)
        residuals = self.criterion.residuals(state.mixture)
        return float(residuals @ residuals), state.point, state, residuals

    def _jacobian(self, state: Any) -> Floats:
        return np.asarray(self.criterion.whitener @ self.family.jacobian(state))

    def _solution(self, state: Any, cost: float) -> Solution:
        return Solution(state, cost, self.criterion)


class Likelihood(GivenProblem):
    """The Gaussian likelihood ratio, whose steps are those of J in the basis that whitens the fit."""

    def _evaluate(self, parameters: Floats) -> tuple[float, Point, Any, Floats]:
        cumulants, seen = self.criterion.cumulants, self.family.layout.seen
        point = self.family.equations.at(parameters)
        lower, failed = dpotrf(
            cumulants.basis @ point.covariance[seen][:, seen] @ cumulants.basis.T, lower=True
        )
        if failed:
            raise np.linalg.LinAlgError
        # The sample's covariance is the identity in the criterion's basis, and the fit's after `turn`.
        turn = dtrtri(lower, lower=True)[0]
        misses = np.eye(len(turn)) - turn @ turn.T
        ratio = cumulants.rows * (2 * np.log(lower.diagonal()).sum() - misses.trace())
        residuals = self.criterion.whitener @ misses[cumulants.index[:, 0], cumulants.index[:, 1]]
        return max(float(ratio), 0.0), point, (point, turn), residuals

    def _jacobian(self, state: Any) -> Floats:
        point, turn = state
        inner = self.family.state(point.free, turn @ self.criterion.cumulants.basis, point)
        return np.asarray(self.criterion.whitener @ self.family.jacobian(inner))

    def _solution(self, state: Any, cost: float) -> Solution:
        (point, turn), cumulants = state, self.criterion.cumulants
        turned = Cumulants(turn @ cumulants.basis, turn @ cumulants.components, cumulants.index)
        return Solution(
            self.family.state(point.free, turned.basis, point),
            cost,
            Criterion(turned, self.criterion.whitener),
        )


def _solve(gram: Floats, right: Floats) -> Floats:
    if not len(gram):
        return right
    _, solved, failed = dposv(gram, right)
    if failed:
        raise np.linalg.LinAlgError
    return np.asarray(solved)
