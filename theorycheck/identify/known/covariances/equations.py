"""Formulas for the weights, one equation at a time, by sets of instruments (the half-trek argument)."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from theorycheck.algebra.elimination import expand
from theorycheck.algebra.vectors import Vector, add_multiple
from theorycheck.core import limits
from theorycheck.core.errors import LimitError
from theorycheck.identify.known.covariances.adjustment import OneStep
from theorycheck.identify.known.covariances.indicators import Knowledge, StandIn, with_notes
from theorycheck.identify.known.covariances.moments import (
    Finding,
    Form,
    at,
    combined,
    extends,
    length,
    regression_method,
)
from theorycheck.identify.known.covariances.terms import GENERIC, OWN, Term

# Past this many ways to replace an equation's hidden parents, only one parent's is varied at a time.
_COMBINATIONS = 40
# The work is counted in products of numbers. A graph of 200 variables and 600 edges needs about half of it.
_WORK = 12_000_000
# What one product costs when it is a formula's, and one search for controls for each seen variable.
_TERM_COST = 20
_CONTROLS_COST = 300

# For each link into a node, what replaces its parent; None leaves the parent in the error.
Choice = dict[int, StandIn | None]


class Instrument(NamedTuple):
    form: Form
    name: str
    values: tuple[Vector, Vector]


def _instrument(form: Form, name: str) -> Instrument:
    return Instrument(form, name, (at(form, GENERIC), at(form, OWN)))


class Equations:
    """Adds to `known` until nothing more follows. The residual of a solved equation is a new instrument."""

    def __init__(self, known: Knowledge, one_step: OneStep) -> None:
        self._known, self._one_step, self._moments = known, one_step, known.moments
        moments = self._moments
        self._instruments = [_instrument(moments.single(node), moments.name(node)) for node in moments.seen]
        self._budget = limits.Budget(_WORK, "steps toward a formula")
        self._offered: set[frozenset[object]] = set()
        self._finite = {index for index in known.links if known.scales.is_finite_weight(index)}

    def solve(self) -> None:
        # What was found before the budget ran out still holds.
        with suppress(LimitError):
            self._repeat()

    def _repeat(self) -> None:
        known = self._known
        while self._finite - known.found.keys():
            before = len(known.found)
            for node in range(known.diagram.size):
                self._solve_node(node)
            if not self._offer_residuals() and len(known.found) == before:
                for index in sorted(self._finite - known.found.keys()):
                    self._solve_by_controls(index)
                if len(known.found) == before:
                    return

    def _wanted(self, node: int) -> list[int]:
        return [i for i in self._known.into[node] if i in self._finite and i not in self._known.found]

    def _offer_residuals(self) -> bool:
        known, before = self._known, len(self._instruments)
        for node in range(known.diagram.size):
            for outcome in known.scaled(node, node)[:1] if known.into[node] else ():
                form = known.remainder(node, outcome)
                key = frozenset((seen, str(value)) for seen, value in at(form).items())
                if len(form) > 1 and key not in self._offered and length(form) < limits.FORMULA_ENTRIES:
                    self._offered.add(key)
                    self._instruments.append(_instrument(form, f"the residual of {self._moments.name(node)}"))
        self._instruments.sort(key=lambda instrument: length(instrument.form))
        return len(self._instruments) > before

    def _solve_by_controls(self, index: int) -> None:
        """A conditional instrument, for the equation as it is or with its known part taken out."""
        known, (parent, child) = self._known, self._known.links[index][:2]
        truth, barred = known.scales.weight(index), known.diagram.reach[child]
        for x, y in product(known.scaled(parent, child), known.scaled(child, child)):
            for form in {len(form): form for form in (known.remainder(child, y), y.form)}.values():
                if index in known.found:
                    return
                self._budget.spend(_CONTROLS_COST * len(self._moments.seen))
                if found := self._one_step.between(x, y._replace(form=form), parent, child, truth, barred):
                    known.learn(index, found)

    def _choices(self, node: int) -> Iterator[Choice]:
        known, into = self._known, self._known.into[node]
        options: list[list[StandIn | None]] = []
        for index in into:
            parent = known.links[index].parent
            options.append(
                [*known.stand_ins(parent, node), *([] if parent in known.diagram.seen else [None])]
            )
        if math.prod(map(len, options)) <= _COMBINATIONS:
            yield from (dict(zip(into, chosen, strict=True)) for chosen in product(*options))
            return
        first = {index: choices[0] for index, choices in zip(into, options, strict=True)}
        yield first
        yield {index: chosen if chosen and chosen.is_scaled else None for index, chosen in first.items()}
        for index, choices in zip(into, options, strict=True):
            yield from (first | {index: other} for other in choices[1:])

    def _solve_node(self, node: int) -> None:
        if not self._wanted(node) or len(self._known.into[node]) > limits.FORMULA_EQUATIONS:
            return
        for outcome, choice in product(self._known.scaled(node, node), self._choices(node)):
            if targets := [i for i in self._wanted(node) if (chosen := choice[i]) and chosen.is_scaled]:
                self._attempt(outcome, choice, targets)

    def _attempt(self, outcome: StandIn, choice: Choice, targets: list[int]) -> None:
        """Write the equation in seen variables, and find the instruments that its error leaves valid."""
        known, moments = self._known, self._moments
        left, error, controls = outcome.form, dict(outcome.exact), set(outcome.controls)
        columns: dict[int, Form] = {}
        for index, chosen in choice.items():
            if chosen is None:
                continue
            add_multiple(error, -known.scales.weight(index)[GENERIC], chosen.exact)
            controls |= chosen.controls
            if chosen.is_scaled and index in known.found:
                left = combined((moments.one, left), (-known.found[index].term, chosen.form))
            else:
                # Tied weights share one regressor, the sum of their parents.
                shared = (i for i in known.tied_with(index) if i in columns and chosen.is_scaled)
                key = next(shared, index)
                columns[key] = combined((moments.one, columns.get(key, {})), (moments.one, chosen.form))
        regressors = [*columns.values(), *map(moments.single, sorted(controls))]
        self._budget.spend(len(error) * sum(len(z.form) for z in self._instruments))
        valid = [z for z in self._instruments if not moments.number(z.values[GENERIC], error)]
        own = {seen for form in regressors for seen in form}
        valid.sort(key=lambda z: len(z.form) > 1 or not own.issuperset(z.form))
        used = [outcome, *filter(None, choice.values())]
        rows, basis = self._independent(valid, regressors)
        for column, index in enumerate(columns):
            if index in targets and index not in known.found:
                source = expand({column: moments.modulus.one}, basis)[1]
                if max(source) < 0:
                    instruments = [rows[~key] for key in sorted(source, reverse=True)]
                    self._write(index, left, [regressors[column], *regressors], instruments, used)

    def _independent(
        self, instruments: list[Instrument], regressors: list[Form]
    ) -> tuple[list[Instrument], dict[int, Vector]]:
        """The first instruments that are independent even at the model's weights, and their generic span."""
        values = [[at(form, point) for form in regressors] for point in (GENERIC, OWN)]

        def row(z: Instrument, point: int) -> Vector:
            return {j: self._moments.number(z.values[point], x, point) for j, x in enumerate(values[point])}

        chosen: list[Instrument] = []
        generic: dict[int, Vector] = {}
        own: dict[int, Vector] = {}
        for z in instruments:
            if len(chosen) < len(regressors) and extends(own, row(z, OWN)):
                extends(generic, row(z, GENERIC) | {~len(chosen): self._moments.modulus.one})
                chosen.append(z)
        return chosen, generic

    def _write(
        self,
        index: int,
        left: Form,
        regressors: list[Form],
        instruments: list[Instrument],
        used: list[StandIn],
    ) -> None:
        """Learn the first regressor's weight, keeping as many of the others as there are instruments."""
        moments, basis = self._moments, dict[int, Vector]()
        self._budget.spend(_TERM_COST * sum(len(z.form) for z in instruments) * sum(map(len, regressors)))
        kept = []
        for form in regressors:
            values = at(form, OWN)
            if extends(
                basis, {i: moments.number(z.values[OWN], values, OWN) for i, z in enumerate(instruments)}
            ):
                kept.append(form)
        if len(kept) < len(instruments):
            return
        term = moments.coefficient(
            left, kept, [z.form for z in instruments], self._known.scales.weight(index)
        )
        if term is not None:
            involved = {seen for form in (left, *kept) for seen in form}
            notes = [stand_in for stand_in in used if involved.issuperset(stand_in.form)]
            self._known.learn(index, self._finding(term, kept, instruments, notes))

    def _finding(
        self, term: Term, kept: Sequence[Form], instruments: list[Instrument], notes: list[StandIn]
    ) -> Finding:
        is_regression = sorted([*form] for form in kept) == sorted([*z.form] for z in instruments)
        if is_regression and all(len(form) == 1 for form in kept):
            controls = frozenset(seen for form in kept[1:] for seen in form)
            method = with_notes(regression_method(self._moments.names(controls)), *notes)
            return Finding(term, method, None if any(s.note for s in notes) else controls)
        plural, names = "s" if len(instruments) > 1 else "", ", ".join(z.name for z in instruments)
        has_residual = any(len(z.form) > 1 for z in instruments)
        method = (
            f"with {names} as instrument{plural}" if has_residual else f"with the instrument{plural} {names}"
        )
        return Finding(term, with_notes(method, *notes))
