"""A given graph fitted at one order of cumulants, and the estimates that follow from its minima."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy

from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.core.numerics import TINY, Floats
from theorycheck.estimate.effects import WHOLE_LINE, Estimate, Interval, joined, wald_estimate
from theorycheck.estimate.given.equations import Equations, Quantity
from theorycheck.estimate.given.plan import Plan, Target
from theorycheck.estimate.given.precision import FIRM, WEAK, Inversion, Local, Reading
from theorycheck.estimate.given.problem import Family, Solution
from theorycheck.estimate.given.search import WINDOW, Search, first_start
from theorycheck.estimate.matching.criterion import given_criterion
from theorycheck.estimate.matching.inference import gaussian_columns
from theorycheck.estimate.preparation import table_arithmetic
from theorycheck.identify.dispatch import check
from theorycheck.identify.known.report import KnownReport

# Minima whose costs differ by less are tied, and values that differ by less, in standard errors, are one.
_TIED, _SAME_VALUE = 1e-3, 0.05
# A variance that is so many standard errors below zero rules out a minimum that has a sound rival.
_IMPOSSIBLE = 3.0


class Branch(NamedTuple):
    """A quantity at one minimum, which `is_tied` with the best or only not far behind."""

    local: Local
    reading: Reading
    is_tied: bool


def exact(value: float) -> sympy.Rational:
    """The shortest decimal for a float. A model has no edge of weight 0."""
    numerator, denominator = Decimal(repr(float(value) or TINY)).as_integer_ratio()
    return sympy.Rational(numerator, denominator)


class Solved:
    """The `minima` for the standardised `scores`, the best first. `earlier` is a fit at a lower order."""

    def __init__(
        self,
        plan: Plan,
        scores: Floats,
        units: Floats,
        order: int,
        controls: int,
        seed: int,
        earlier: Sequence[Floats] = (),
    ) -> None:
        self.plan, self.order, self._scores = plan, order, scores
        criterion = given_criterion(scores, order, plan.layout.joint_terms(order))
        equations = Equations(plan.layout, units)
        self.family = Family(equations, criterion.cumulants)
        self.freedom = len(criterion.cumulants.index) - plan.rank(order)
        self._correction = len(scores) / (len(scores) - controls)
        self.search = Search(self.family, criterion, self.freedom, plan.unsigned, seed)
        self.goals = [target for target in plan.goals if self.identifies(target)]
        firsts = [first_start(equations, scores.T @ scores / len(scores)), *earlier]
        found = self.search.run(firsts, order == 2 and plan.have_formulas)
        if not found:
            raise TheoryCheckError(
                "no weights on the graph give a covariance matrix that could be fitted: "
                "its fixed variances and constraints leave some columns with no noise of their own"
            )
        self.minima = self._admissible([self._local(s) for s in found if s.cost < found[0].cost + WINDOW])
        self._branches: dict[str, list[Branch]] = {}
        rivals = [local for target in self.goals for local in self._rivals(target)]
        tied = [local for local in self.minima if local.cost < self.minima[0].cost + _TIED] + rivals
        self.best = min(tied, key=self._plainness) if len(tied) > 1 else tied[0]

    def identifies(self, target: Target) -> bool:
        return target.order is not None and target.order <= self.order

    def _local(self, solution: Solution) -> Local:
        return Local(self.family, solution, self._correction)

    @cached_property
    def noises(self) -> dict[tuple[int, int], Quantity]:
        """The variances and covariances that this order determines."""
        return {pair: q for pair, q in self.plan.noises.items() if self.plan.is_settled(q, self.order)}

    def _admissible(self, minima: list[Local]) -> list[Local]:
        def is_sound(local: Local) -> bool:
            variances = (local.with_error(q) for (a, b), q in self.noises.items() if a == b)
            return all(value >= -_IMPOSSIBLE * error for value, error in variances)

        return minima if len(minima) == 1 else list(filter(is_sound, minima)) or minima

    def _plainness(self, local: Local) -> tuple[bool, float]:
        """Among tied minima, one with stable loops comes first, and then that with the smallest weights."""
        is_unstable = (
            self.plan.graph.loops and np.abs(1 - 1 / np.linalg.eigvals(local.state.point.total)).max() > 1
        )
        readings = (local.read(target.quantity) for target in self.goals)
        return bool(is_unstable), sum(abs(value) / (math.hypot(*slopes) or 1) for value, slopes in readings)

    @cached_property
    def _report(self) -> KnownReport:
        """The engine's report at the weights of one best fit, whose rivals are the others."""
        layout, point = self.plan.layout, self.minima[0].state.point
        moved = layout.free[: layout.moved].tolist()
        return check(
            self.plan.model({n: exact(point.entries[n] * point.equations.units[n]) for n in moved}),
            given="graph",
        )

    def _rivals(self, target: Target) -> Iterator[Local]:
        layout, point = self.plan.layout, self.minima[0].state.point
        for rival in (
            target.spread(self._report).rivals[1:] if target.spread and target.valued != "one" else ()
        ):
            with suppress(LimitError):
                entries = point.entries.copy()
                for number, edge in enumerate(self.plan.graph.edges):
                    entries[number] = float(rival.model.edges.get(edge, 0)) / point.equations.units[number]
                found = self.search.polish(entries[layout.free])
                if found is not None and found.cost < self.minima[0].cost + WINDOW:
                    yield self._local(found)

    def branches(self, target: Target) -> list[Branch]:
        """The distinct values of a quantity at the minima, that of the best fit first."""
        key = target.subject
        if key not in self._branches:
            found: list[Branch] = []
            ranked = sorted([*self._rivals(target), *self.minima], key=lambda local: local.cost)
            for local in (self.best, *(local for local in ranked if local is not self.best)):
                value, slopes = local.read(target.quantity)
                slack = TINY**0.5 * math.hypot(*slopes)
                if all(
                    abs(value - b.reading.value) > max(_SAME_VALUE * b.reading.error, slack) for b in found
                ):
                    behind = local.cost - self.best.cost
                    reading = local.reading(target.quantity, self.plan.is_regression(target.quantity))
                    if not found or behind < max(reading.critical, found[0].reading.critical):
                        found.append(Branch(local, reading, behind < _TIED))
            self._branches[key] = found
        return self._branches[key]

    @cached_property
    def looks_gaussian(self) -> bool:
        return self.order > 2 and len(gaussian_columns(self._scores)) == self._scores.shape[1]

    def strength(self, target: Target) -> float:
        if target.order != 2 and self.looks_gaussian:
            return 0.0
        # The likelihood bears many instruments well: Stock and Yogo's bounds for it fall about as this root.
        power = 0.5 * (self.order == 2)
        readings = (branch.reading for branch in self.branches(target) if branch.is_tied)
        return float(min(reading.strength * reading.dimensions**power for reading in readings))

    def is_decisive(self) -> bool:
        """Whether a higher order has nothing to add: no value that the graph rules out, and beyond order 2 no
        weakness, which is what symmetric noises leave at order 3."""
        for target in self.goals:
            branches = self.branches(target)
            tied = self.count(target)
            if tied > 1 and target.valued == "one":
                return False
            if self.order > 2 and (
                tied < len(branches) or (target.order != 2 and self.strength(target) < FIRM)
            ):
                return False
        return True

    def _intervals(self, target: Target, branch: Branch, critical: float) -> Sequence[Interval]:
        local, reading = branch.local, branch.reading
        if reading.strength >= FIRM:
            return wald_estimate(reading.value, reading.error).intervals
        room = max(critical, reading.critical) - max(local.cost - self.best.cost, 0)
        inversion = Inversion(local, target.quantity, self.search.bounds, room)
        return inversion.intervals(reading.error, reading.strength < WEAK)

    @table_arithmetic()
    def estimates(self, target: Target, *, both_signs: bool = False) -> list[Estimate]:
        """Each value that fits best. A minimum that is only near adds to the set of the first.

        With `both_signs` a latent whose sign is open gives each value's negative too.
        """
        if not self.identifies(target):
            return []
        branches = self.branches(target)
        # Where the best fit was not reached, nor would be those that an inverted test compares with it.
        if not self.strength(target) or (self.is_weak(target) and not self.has_converged):
            sets: list[Sequence[Interval]] = [WHOLE_LINE] * len(branches)
        else:
            sets = [self._intervals(target, branch, branches[0].reading.critical) for branch in branches]
        near = [
            part for branch, parts in zip(branches, sets, strict=True) if not branch.is_tied for part in parts
        ]
        sets[0] = [*sets[0], *near]
        found = [
            Estimate(branch.reading.value, branch.reading.error, joined(parts))
            for branch, parts in zip(branches, sets, strict=True)
            if branch.is_tied
        ]
        if (
            both_signs
            and self.plan.leads(*target.ends)
            and any(self.plan.node[name] in self.plan.unsigned for name in target.ends)
        ):
            found += [
                Estimate(-value, error, joined((-high, -low) for low, high in parts))
                for value, error, parts in found
            ]
        return found

    def count(self, target: Target) -> int:
        """How many values fit best."""
        return sum(branch.is_tied for branch in self.branches(target)) if self.identifies(target) else 0

    @property
    def has_converged(self) -> bool:
        """At the edge of an inequality the misfit alone is not level."""
        is_held = any(self.best.read(pin.quantity)[0] < pin.value for pin in self.search.bounds)
        return is_held or self.best.has_converged

    def is_weak(self, target: Target) -> bool:
        return self.identifies(target) and self.strength(target) < WEAK
