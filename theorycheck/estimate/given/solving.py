"""A given graph fitted at one order of cumulants, and the estimates that follow from its minima."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, partial

import numpy as np
import sympy

from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.core.numerics import TINY, Floats
from theorycheck.estimate.effects import WHOLE_LINE, Estimate, Interval, joined, wald_estimate
from theorycheck.estimate.given.equations import Equations, Quantity, entry
from theorycheck.estimate.given.plan import Plan, Target
from theorycheck.estimate.given.precision import FIRM, WEAK, Inversion, Local, Reading
from theorycheck.estimate.given.problem import Family, Solution
from theorycheck.estimate.given.search import WINDOW, Search, first_start
from theorycheck.estimate.matching.criterion import given_criterion
from theorycheck.estimate.matching.inference import gaussian_columns
from theorycheck.estimate.preparation import table_arithmetic
from theorycheck.identify.dispatch import check
from theorycheck.identify.known.report import KnownReport
from theorycheck.models.model import Model

# Minima whose costs differ by less are tied, and values that differ by less, in standard errors, are one.
_TIED, _SAME_VALUE = 1e-3, 0.05
# A variance that is so many standard errors below zero rules out a minimum that has a sound rival.
_IMPOSSIBLE = 3.0


@dataclass
class Branch:
    """A quantity at one minimum, which `is_tied` with the best or only not far behind."""

    local: Local
    quantity: Quantity
    is_tied: bool

    @cached_property
    def reading(self) -> Reading:
        return self.local.read(self.quantity)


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
        criterion, equations = given_criterion(scores, order), Equations(plan.layout, units)
        self.family, self._rank = Family(equations, criterion.cumulants), plan.rank(order)
        self.freedom = len(criterion.cumulants.index) - self._rank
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
        return Local(self.family, solution, self._rank, self._correction)

    @cached_property
    def noises(self) -> dict[int, Quantity]:
        """The variances and covariances that this order determines, by their places."""
        layout = self.plan.layout
        places = {place: partial(entry, place) for place in range(layout.count, len(layout.numbers))}
        return {place: q for place, q in places.items() if self.plan.is_settled(q, self.order)}

    def _admissible(self, minima: list[Local]) -> list[Local]:
        if len(minima) == 1:
            return minima
        layout = self.plan.layout
        variances = [
            q
            for p, q in self.noises.items()
            if layout.firsts[p - layout.count] == layout.seconds[p - layout.count]
        ]
        readings = [[local.with_error(quantity) for quantity in variances] for local in minima]
        sound = [all(value >= -_IMPOSSIBLE * error for value, error in each) for each in readings]
        return [local for local, is_sound in zip(minima, sound, strict=True) if is_sound] or minima

    def _plainness(self, local: Local) -> tuple[bool, float]:
        """Among tied minima, one with stable loops comes first, and then that with the smallest weights."""
        total = local.state.point.total
        is_unstable = (
            bool(np.abs(1 - 1 / np.linalg.eigvals(total)).max() > 1) if self.plan.graph.loops else False
        )
        return is_unstable, sum(abs(t.quantity(local.state.point)[0]) / self.unit(t) for t in self.goals)

    def unit(self, target: Target) -> float:
        """One standard unit of a weight or an effect."""
        units = self.family.equations.node_units
        cause, outcome = (
            1.0 if name in target.rescaled else units[self.plan.node[name]] for name in target.ends
        )
        return float(outcome / cause)

    @cached_property
    def _report(self) -> KnownReport:
        """The engine's report at the weights of one best fit, whose rivals are the others."""
        state, layout, equations = self.minima[0].state, self.plan.layout, self.family.equations
        free = (state.point.entries * equations.units)[layout.free_places]
        values = {number: exact(value) for number, value in zip(layout.free, free.tolist(), strict=True)}
        angles = (
            state.unknowns[layout.moved : self.family.moved]
            if self.family.angles
            else 1 + np.arange(len(layout.arcs))
        )
        shares = np.array([np.cos(angles), np.sin(angles)]) * equations.node_units[layout.arc_ends]
        for arc, pair in zip(layout.arcs, shares.T.tolist(), strict=True):
            values.update(zip(layout.diagram.out[arc], map(exact, pair), strict=True))
        return check(self.plan.model(values), given="graph")

    def _start_from(self, rival: Model) -> Floats:
        layout, equations = self.plan.layout, self.family.equations
        weights = [float(rival.edges.get(edge, 0)) for edge in self.plan.graph.edges]
        start = self.minima[0].state.unknowns[: self.family.moved].copy()
        for column, number in enumerate(layout.free[: layout.moved]):
            if number < len(weights):
                start[column] = weights[number] / equations.units[layout.place[number]]
        for column, arc in enumerate(layout.arcs[: self.family.angles]):
            shares = [weights[link] for link in layout.diagram.out[arc]] / equations.node_units[
                layout.arc_ends[:, column]
            ]
            start[layout.moved + column] = np.arctan2(shares[1], shares[0])
        return start

    def _rivals(self, target: Target) -> Iterator[Local]:
        if target.valued != "one":
            for rival in target.spread(self._report).rivals[1:]:
                with suppress(LimitError):
                    found = self.search.polish(self._start_from(rival.model))
                    if found is not None and found.cost < self.minima[0].cost + WINDOW:
                        yield self._local(found)

    def branches(self, target: Target) -> list[Branch]:
        """The distinct values of a quantity at the minima, that of the best fit first."""
        key = target.subject
        if key not in self._branches:
            found: list[Branch] = []
            ranked = sorted([*self._rivals(target), *self.minima], key=lambda local: local.cost)
            for local in (self.best, *(local for local in ranked if local is not self.best)):
                value = target.quantity(local.state.point)[0]
                slack = TINY**0.5 * self.unit(target)
                if all(
                    abs(value - b.reading.value) > max(_SAME_VALUE * b.reading.error, slack) for b in found
                ):
                    behind = local.cost - self.best.cost
                    branch = Branch(local, target.quantity, behind < _TIED)
                    if not found or behind < max(branch.reading.critical, found[0].reading.critical):
                        found.append(branch)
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
        inversion = Inversion(
            local, target.quantity, self.unit(target), self.search.bounds, bool(target.rescaled)
        )
        return inversion.intervals(
            reading, max(critical, reading.critical) - max(local.cost - self.best.cost, 0)
        )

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
        is_held = any(pin.quantity(self.best.state.point)[0] < pin.value for pin in self.search.bounds)
        return is_held or self.best.has_converged

    def is_weak(self, target: Target) -> bool:
        return self.identifies(target) and self.strength(target) < WEAK
