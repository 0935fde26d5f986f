"""The search for instruments: one with its controls, or a set of them for a whole equation.

The graphical criteria that these stand for are not tested on the graph. Each comes to some covariances
being zero and a rank being full, and those are read off the generic point, which is our way of doing it.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product

from theorycheck.algebra.elimination import Basis, Vector, add_multiple, expand, plus_multiple
from theorycheck.algebra.terms import Values
from theorycheck.core import limits
from theorycheck.core.errors import LimitError
from theorycheck.graphs.components import reach_of
from theorycheck.graphs.dag import VertexLists, bits, mask_of
from theorycheck.identify.known.covariances.moments import (
    GENERIC,
    OWN,
    Form,
    FoundFormula,
    Instrument,
    Moments,
    ScalingIndicator,
    SolvedWeights,
    at,
    extends,
    instrument,
    length,
)

# Each pool of possible controls costs one large regression.
_POOLS = 12
# Candidates that are valid for the graph fail only at special weights, or by being too long.
_TRIES = 12
# Past this many ways to replace an equation's hidden parents, only one parent's is varied at a time.
_COMBINATIONS = 40
# The work is counted in products of numbers. A graph of 200 variables and 600 edges needs about half of it.
_WORK = 12_000_000
# What one product costs when it is a formula's, and one search for controls for each seen variable.
_TERM_COST = 20
_CONTROLS_COST = 300

# For each link into a node, what replaces its parent; None leaves the parent in the error.
Choice = dict[int, ScalingIndicator | None]
# Instruments, each with its controls.
Conditionals = Iterator[tuple[int, list[int]]]


class SingleInstrument:
    """Seeks a variable that is uncorrelated with outcome - truth * cause, given some controls.

    If it is the cause itself, the formula is a regression on an adjustment set, as by the back-door
    criterion (Pearl 2009, Theorem 3.3.2). Otherwise it is a conditional instrument (Brito and Pearl 2002).
    With `partial`, a formula may be in partial covariances.
    """

    def __init__(self, moments: Moments, *, partial: bool = False) -> None:
        self._moments, self._partial = moments, partial
        seen = mask_of(moments.seen)
        self._seen_ancestors = [mask & seen for mask in reach_of(moments.diagram.parents)]

    def find(
        self, known: SolvedWeights, cause: int, outcome: int, truth: Values, source: int
    ) -> FoundFormula | None:
        """A formula for `truth` that controls for no descendant of `source`."""
        pairs = product(known.scaled(cause, outcome), known.scaled(outcome, outcome))
        return next(filter(None, (self.between(x, y, cause, outcome, truth, source) for x, y in pairs)), None)

    def between(
        self, x: ScalingIndicator, y: ScalingIndicator, cause: int, outcome: int, truth: Values, source: int
    ) -> FoundFormula | None:
        """The same, with `x` and `y` in the places of the cause and the outcome."""
        moments, error = self._moments, plus_multiple(at(y.form), -truth[GENERIC], at(x.form))
        barred = moments.diagram.reach[source] | mask_of(x.form) | mask_of(y.form if len(y.form) == 1 else ())
        above = self._seen_ancestors[outcome] | self._seen_ancestors[cause] | mask_of(x.controls | y.controls)
        for node, controls in islice(self._candidates(at(x.form), error, cause, above, barred), _TRIES):
            instruments = [moments.variables[seen] for seen in (node, *controls)]
            regressors = [x.form, *(z.form for z in instruments[1:])]
            notes = x.note, y.note
            if found := moments.formula(y.form, regressors, instruments, truth, notes, partial=self._partial):
                return found
        return None

    def _needed(self, vector: Vector, pool: list[int]) -> list[int]:
        """The nodes of `pool` that have a coefficient when `vector` is regressed on them all."""
        try:
            return list(self._moments.regression(vector, pool))
        except ZeroDivisionError:
            return pool

    def _candidates(self, x: Vector, error: Vector, cause: int, above: int, barred: int) -> Conditionals:
        """Instruments with their controls, simplest first."""
        moments, ancestors = self._moments, self._seen_ancestors
        nearest: VertexLists = {}

        def conditional(node: int) -> Conditionals:
            # If any controls separate the two, their ancestors do; two regressions leave a minimal set.
            pool = (above | ancestors[node]) & ~barred | 1 << node
            if pool not in nearest and len(nearest) < _POOLS:
                nearest[pool] = self._needed(error, list(bits(pool)))
            if pool in nearest and node not in nearest[pool]:
                controls = self._needed({node: moments.field.one}, nearest[pool])
                if [node] == [*x]:
                    other = self._needed(error, self._needed(x, list(bits(pool ^ 1 << node))))
                    yield from ((node, nodes) for nodes in sorted([controls, other], key=len))
                elif node in self._needed(x, [node, *controls]):
                    yield node, controls

        if len(x) == 1:
            (itself,) = x
            yield from conditional(itself) if moments.with_node(itself, error) else [(itself, [])]
        relevant = [node for node in moments.seen if [node] != [*x] and moments.with_node(node, x)]
        relevant.sort(key=lambda n: (n not in moments.diagram.parents[cause], not ancestors[cause] >> n & 1))
        yield from ((node, []) for node in relevant if not moments.with_node(node, error))
        given = (found for node in relevant if moments.with_node(node, error) for found in conditional(node))
        yield from sorted(given, key=lambda found: len(found[1]))


class InstrumentalSets(SolvedWeights):
    """Solves one equation at a time by a set of instruments (Brito and Pearl 2002), until nothing follows.

    Scaling indicators replace its latents (Bollen 1996). The residual of a solved equation is a new
    instrument, as in the proof of the half-trek criterion (Foygel, Draisma and Drton 2012, Theorem 1).
    """

    def __init__(self, moments: Moments, single: SingleInstrument) -> None:
        super().__init__(moments)
        self._single, self._instruments = single, list(moments.variables.values())
        self._budget = limits.Budget(_WORK, "steps toward a formula")
        self._offered: set[frozenset[object]] = set()
        # What was found before the budget ran out still holds.
        with suppress(LimitError):
            self._solve()

    def _solve(self) -> None:
        while wanted := self.moments.scales.finite - self.found.keys():
            before = len(self.found)
            for node in range(self.diagram.size):
                self._solve_equation(node)
            if not self._offer_residuals() and len(self.found) == before:
                for index in sorted(wanted):
                    self._solve_by_controls(index)
                if len(self.found) == before:
                    return

    def _offer_residuals(self) -> bool:
        before = len(self._instruments)
        for node, links in enumerate(self.into):
            for outcome in self.scaled(node, node)[:1] if links else ():
                form = self.residual(node, outcome.form)
                key = frozenset(at(form).items())
                if len(form) > 1 and key not in self._offered and length(form) < limits.FORMULA_ENTRIES:
                    self._offered.add(key)
                    self._instruments.append(instrument(form, f"the residual of {self.moments.name(node)}"))
        self._instruments.sort(key=lambda z: length(z.form))
        return len(self._instruments) > before

    def _solve_by_controls(self, index: int) -> None:
        """A conditional instrument, for the equation as it is or with its known part taken out."""
        parent, child = self.links[index][:2]
        for x, y in product(self.scaled(parent, child), self.scaled(child, child)):
            for form in {len(form): form for form in (self.residual(child, y.form), y.form)}.values():
                if index in self.found:
                    return
                self._budget.spend(_CONTROLS_COST * len(self.moments.seen))
                if found := self._single.between(
                    x, y._replace(form=form), parent, child, self.weights[index], child
                ):
                    self.learn(index, found)

    def _choices(self, node: int) -> Iterator[Choice]:
        options: dict[int, list[ScalingIndicator | None]] = {}
        for index in self.into[node]:
            parent = self.links[index].parent
            options[index] = [*self.indicators(parent, node)]
            if parent not in self.diagram.seen:
                options[index].append(None)
        if math.prod(map(len, options.values())) <= _COMBINATIONS:
            yield from (dict(zip(options, chosen, strict=True)) for chosen in product(*options.values()))
            return
        first = {index: choices[0] for index, choices in options.items()}
        yield first
        yield {index: chosen if chosen and chosen.is_scaled else None for index, chosen in first.items()}
        yield from (first | {index: other} for index, choices in options.items() for other in choices[1:])

    def _solve_equation(self, node: int) -> None:
        wanted = self.moments.scales.finite.intersection(self.into[node]).difference(self.found)
        if not wanted or len(self.into[node]) > limits.FORMULA_EQUATIONS:
            return
        for outcome, choice in product(self.scaled(node, node), self._choices(node)):
            if targets := [i for i in wanted if i not in self.found and (c := choice[i]) and c.is_scaled]:
                self._attempt(outcome, choice, targets)

    def _attempt(self, outcome: ScalingIndicator, choice: Choice, targets: list[int]) -> None:
        """Write the equation in seen variables, and find the instruments that its error leaves valid."""
        moments, used = self.moments, [outcome]
        left, error = outcome.form, dict(outcome.exact)
        columns: dict[int, Form] = {}
        for index, chosen in choice.items():
            if chosen is None:
                continue
            used.append(chosen)
            add_multiple(error, -self.weights[index][GENERIC], chosen.exact)
            if chosen.is_scaled and index in self.found:
                left = plus_multiple(left, -self.found[index].term, chosen.form)
            else:
                # Tied weights share one regressor, the sum of their parents.
                tied = (i for i in columns if chosen.is_scaled and self.ratios[i] == self.ratios[index])
                add_multiple(columns.setdefault(min(tied, default=index), {}), moments.one, chosen.form)
        controls = {seen for indicator in used for seen in indicator.controls}
        regressors = [*columns.values(), *({seen: moments.one} for seen in sorted(controls))]
        self._budget.spend(len(error) * sum(len(z.form) for z in self._instruments))
        valid = [z for z in self._instruments if not moments.number(z.values[GENERIC], error)]
        own = {seen for form in regressors for seen in form}
        valid.sort(key=lambda z: len(z.form) > 1 or not own.issuperset(z.form))
        rows, basis = self._independent(valid, regressors)
        for column, index in enumerate(columns):
            if index in targets and index not in self.found:
                source = expand({column: moments.field.one}, basis)[1]
                if max(source) < 0:
                    instruments = [rows[~key] for key in sorted(source, reverse=True)]
                    self._write(index, left, [regressors[column], *regressors], instruments, used)

    def _covariances(self, vector: Vector, others: list[Vector], point: int) -> Vector:
        return {place: self.moments.number(vector, other, point) for place, other in enumerate(others)}

    def _independent(
        self, instruments: list[Instrument], regressors: list[Form]
    ) -> tuple[list[Instrument], Basis]:
        """The first instruments that are independent even at the model's weights, and their generic span."""
        at_generic, at_own = ([at(form, point) for form in regressors] for point in (GENERIC, OWN))
        chosen, generic, own = list[Instrument](), Basis(), Basis()
        for z in instruments:
            if len(chosen) < len(regressors) and extends(own, self._covariances(z.values[OWN], at_own, OWN)):
                row = self._covariances(z.values[GENERIC], at_generic, GENERIC)
                extends(generic, row | {~len(chosen): self.moments.field.one})
                chosen.append(z)
        return chosen, generic

    def _write(
        self,
        index: int,
        left: Form,
        regressors: list[Form],
        instruments: list[Instrument],
        used: list[ScalingIndicator],
    ) -> None:
        """Learn the first regressor's weight, keeping as many of the others as there are instruments."""
        self._budget.spend(_TERM_COST * sum(len(z.form) for z in instruments) * sum(map(len, regressors)))
        basis, values = Basis(), [z.values[OWN] for z in instruments]
        kept = [x for x in regressors if extends(basis, self._covariances(at(x, OWN), values, OWN))]
        involved = set(left).union(*kept)
        notes = (indicator.note for indicator in used if involved.issuperset(indicator.form))
        if found := self.moments.formula(left, kept, instruments, self.weights[index], notes):
            self.learn(index, found)
