"""A given graph fitted at one order of cumulants, and the estimates that follow from its minima."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import sympy

from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.core.numerics import TINY, Floats
from theorycheck.estimate.data import Data
from theorycheck.estimate.effects import (
    NORMAL_QUANTILE,
    WHOLE_LINE,
    Estimate,
    Interval,
    confidence_set,
    joined,
    wald_estimate,
)
from theorycheck.estimate.given.equations import Equations, Quantity
from theorycheck.estimate.given.plan import Plan, Target
from theorycheck.estimate.given.precision import FIRM, WEAK, Inversion, Local, Reading, solve
from theorycheck.estimate.given.problem import Family
from theorycheck.estimate.given.search import POLISHED, WINDOW, Search, bound, first_start
from theorycheck.estimate.matching.criterion import given_criterion
from theorycheck.estimate.matching.inference import gaussian_columns
from theorycheck.estimate.preparation import table_arithmetic
from theorycheck.graphs import components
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
    """The `minima` for the standardised `scores`, the best first. `earlier` has starts from another order.

    With a `floor`, which is the fit to the covariances, each set also holds what those alone allow.
    """

    floor: "Solved | None" = None

    def __init__(
        self,
        plan: Plan,
        data: Data,
        scores: Floats,
        units: Mapping[str, float],
        order: int,
        seed: int,
        earlier: Sequence[Floats] = (),
    ) -> None:
        self.plan, self.order, self._scores = plan, order, scores
        criterion = given_criterion(scores, order, plan.layout.joint_terms(order), data.stated_rows)
        equations, rows = Equations(plan.layout, units), criterion.cumulants.rows
        self.family = Family(equations, criterion.cumulants)
        self.freedom = len(criterion.cumulants.index) - plan.rank(order)
        criterion = replace(criterion, correction=rows / (rows - len(data.controls)))
        self.search = Search(self.family, criterion, self.freedom, plan.unsigned, seed)
        self.goals = [target for target in plan.goals if self.identifies(target)]
        firsts = [first_start(equations, scores.T @ scores / len(scores)), *earlier]
        found = self.search.run(firsts, order == 2 and plan.have_formulas)
        if not found:
            raise TheoryCheckError(
                "no weights on the graph give a covariance matrix that could be fitted: "
                "its fixed variances and constraints leave some columns with no noise of their own"
            )
        self.minima = self._admissible([each for each in found if each.cost < found[0].cost + WINDOW])
        self._branches: dict[Quantity, list[Branch]] = {}
        rivals = [local for target in self.goals for local in self._rivals(target)]
        tied = [local for local in self.minima if local.cost < self.minima[0].cost + _TIED] + rivals
        self.minima += rivals
        self.best = min(tied, key=self._plainness) if len(tied) > 1 else tied[0]

    def identifies(self, target: Target) -> bool:
        return target.order is not None and target.order <= self.order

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
        # What the engine could not settle at generic weights, it will not at these.
        if not target.spread or target.spread(self.plan.report).status != "fails":
            return
        for rival in target.spread(self._report).rivals[1:]:
            with suppress(LimitError):
                entries = point.entries.copy()
                for number, edge in enumerate(self.plan.graph.edges):
                    entries[number] = float(rival.model.edges.get(edge, 0)) / point.equations.units[number]
                found = self.search.polish(entries[layout.free])
                if found is not None and found.cost < self.minima[0].cost + WINDOW:
                    yield found

    def branches(self, target: Target) -> list[Branch]:
        """The distinct values of a quantity at the minima, that of the best fit first."""
        key = target.quantity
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
        # Formulas leave one value, and Gaussian rows have nothing more to tell.
        for target in () if self.looks_gaussian else (goal for goal in self.goals if goal.spread):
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
        """Wald's interval, unless identification is not firm, a bound is near or the quantity is a ratio."""
        local, reading, bounds = branch.local, branch.reading, self.search.bounds
        margins = (local.with_error(pin.quantity) for pin in bounds)
        is_plain = target.ends or target.quantity.as_numer_denom()[1].is_number
        if (
            is_plain
            and reading.strength >= FIRM
            and all(size > NORMAL_QUANTILE * error for size, error in margins)
        ):
            return wald_estimate(reading.value, reading.error).intervals
        if not reading.error:
            return [(reading.value, reading.value)]
        room = max(critical, reading.critical) - max(local.cost - self.best.cost, 0)
        inversion = Inversion(local, target.quantity, bounds, room, is_ratio=not is_plain)
        return inversion.intervals(reading.error, reading.strength < WEAK or not is_plain)

    def _allowed(self, target: Target, start: Branch) -> Sequence[Interval]:
        """The values that the covariances allow. Where they leave many, only negative variances rule any out.

        For a cause with error these are Frisch's bounds, the two regressions' slopes.
        """
        if self.identifies(target):
            return confidence_set(self.estimates(target))
        variances = (part for (first, second), part in self.plan.noises.items() if first == second)
        bounds = [*self.search.bounds, *(bound(self.family.equations, part) for part in variances)]
        criterion = self.search.criterion
        found = solve(self.family, criterion, start.local.state.point.free, POLISHED, bounds)
        if found is None:
            return WHOLE_LINE
        # No one direction decides the ends, so the least favourable one sets the level.
        room = NORMAL_QUANTILE**2 * np.linalg.eigvalsh(criterion.spread)[-1]
        return Inversion(found, target.quantity, bounds, room).intervals(start.reading.error, True)

    @table_arithmetic()
    def estimates(self, target: Target) -> list[Estimate]:
        """Each value that fits best. A minimum that is only near adds to the set of the first."""
        if not self.identifies(target):
            return []
        branches = self.branches(target)
        # Where the best fit was not reached, nor would be those that an inverted test compares with it.
        is_void = not self.strength(target) or (self.is_weak(target) and not self.has_converged)
        found: list[Estimate] = []
        for branch in sorted(branches, key=lambda branch: not branch.is_tied):
            parts = WHOLE_LINE if is_void else self._intervals(target, branch, branches[0].reading.critical)
            if self.floor and parts != WHOLE_LINE:
                parts = [*parts, *self.floor._allowed(target, branch)]
            if branch.is_tied:
                found.append(Estimate(branch.reading.value, branch.reading.error, joined(parts)))
            else:
                found[0] = found[0].with_more(parts)
        return found

    @cached_property
    def _flips(self) -> list[list[tuple[int, ...]]]:
        """For each group of latents that inequalities link, the sets whose signs can change within those."""
        layout, best, rules = self.plan.layout, self.best, self.plan.layout.inequalities.values()
        ties = (
            [node for node in self.plan.unsigned if layout.mirrored(rule, [node]) != rule] for rule in rules
        )
        return [
            [
                nodes
                for size in range(len(group) + 1)
                for nodes in combinations(group, size)
                if all(best.read(layout.mirrored(rule, nodes))[0] >= 0 for rule in rules)
            ]
            for group in components.joined(sorted(self.plan.unsigned), filter(None, ties))
        ]

    def mirrors(self, target: Target) -> list[Target]:
        """The target, and what it becomes by each change of latents' signs that the constraints allow."""
        found = [target.quantity]
        for flips in self._flips if self.best.read(target.quantity)[1].any() else ():
            found = list(dict.fromkeys(self.plan.layout.mirrored(q, nodes) for nodes in flips for q in found))
        return [target._replace(quantity=quantity) for quantity in found]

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
