"""The answer of the solver for one quantity: its degree, its verdict, and the evidence for both."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

import sympy

from theorycheck.algebra.roots import NumberField, RootSet
from theorycheck.algebra.weights import weight_text
from theorycheck.core import limits
from theorycheck.core.blocks import Status, count
from theorycheck.core.errors import LimitError
from theorycheck.core.results import Json
from theorycheck.identify.known.polynomial.admissible import (
    Solution,
    Way,
    admissible_at,
    always_admissible,
    bounds_on,
    rational_values,
)
from theorycheck.identify.known.polynomial.equations import Bound
from theorycheck.identify.known.polynomial.graph import EXISTENCE, FIRST, Estimand, Noises, Numbers
from theorycheck.identify.known.polynomial.problem import Setting
from theorycheck.identify.known.polynomial.search import Leaf, Proof, lines_of, proof_data
from theorycheck.identify.known.rivals import Rival
from theorycheck.models.constraints import Parameter, is_effect

Count = Literal["none", "one", "finite", "infinite", "unknown"]
# A whole number, infinity, or None if it is undecided.
Degree = int | float | None
# So many points are tried for a rival before the other solutions are suspected of being inadmissible.
_FIRST_POINTS = 2
_NODES_WITHOUT_A_TANGENT = 12
_STEPS_PER_TERM = 100


def values_text(degree: float) -> str:
    return "infinitely many values" if degree == math.inf else count(int(degree), "value")


class Tally(NamedTuple):
    """The number of values, the leaves that gave new ones, and the proof that there are no more."""

    degree: Degree
    leaves: tuple[Leaf, ...] = ()
    proof: Proof | None = None
    bounds: tuple[Bound, ...] = ()
    is_from_covariances: bool = False


class SolvedSet:
    """The values of `estimand` over the rivals of `setting`, each part worked out when first asked for.

    Each of the tasks may take `steps`. `weaker` is the same question from covariances alone.
    """

    # Only the linear engine has a rival in the symbols for each value.
    rivals: Sequence[Rival] = ()

    def __init__(
        self, setting: Setting, estimand: Estimand, steps: int, weaker: SolvedSet | None = None
    ) -> None:
        self.setting, self.problem, self.estimand = setting, setting.problem, estimand
        self.steps, self._weaker = steps, weaker
        # Why the answer is undecided, if it is.
        self.doubt = ""

    @property
    def has_undefined(self) -> bool:
        """Whether setting a cause may leave some rival's loop with no solution."""
        graph = self.problem.graph
        causes = (term[0] for term in self.estimand.terms if is_effect(term))
        return any(graph.place[cause] in graph.looped for cause in causes)

    def _true_values(self) -> RootSet:
        is_true = self.problem.is_own and self.estimand is not EXISTENCE
        value = self.estimand.at(self.problem.truth) if is_true else None
        return RootSet(self.problem.field) if value is None else RootSet(self.problem.field, value)

    @cached_property
    def _at_once(self) -> Tally | None:
        """The answer where the linear equations alone give it, or else the tangent space does."""
        is_small = self.problem.graph.size <= _NODES_WITHOUT_A_TANGENT
        if not is_small and self.setting.moves(self.estimand):
            return Tally(math.inf)
        with suppress(LimitError):
            search = self.setting.search
            self.problem.allow(self.steps)
            # The truth is a solution, so one value is its value.
            if self.problem.is_own and (closure := search.constant(self.estimand)):
                return Tally(1, proof=Proof(0, closure))
            is_weight = self.estimand[1:3] == (FIRST, 1) and len(self.estimand.terms[0]) == 2
            if self.problem.is_own and is_weight and search.is_linear:
                return Tally(math.inf)
        return Tally(math.inf) if self.setting.moves(self.estimand) else None

    @property
    def is_quick(self) -> bool:
        return self._at_once is not None

    def _tally(self, bounds: tuple[Bound, ...] = ()) -> Tally:
        known, leaves, search = self._true_values(), [], self.setting.search
        self.problem.allow(self.steps)
        walk = search.explore(self.estimand, known, bounds)
        try:
            while True:
                leaves.append(leaf := next(walk))
                if leaf.values is None:
                    return Tally(math.inf)
                known.add(leaf.values.coefficients)
        except StopIteration as end:
            return Tally(len(known), tuple(leaves), end.value, bounds)

    @cached_property
    def _moving(self) -> Way | None:
        own = self.setting.tangent
        return (
            Way.near_the_truth(self.setting, own, self.estimand)
            if own and self.setting.moves(self.estimand)
            else None
        )

    @cached_property
    def tally(self) -> Tally:
        # What covariances identify is identified under any assumptions.
        weaker = self._weaker if self.problem.is_own else None
        if weaker and (weaker.is_quick or not self._at_once) and weaker.degree == 1:
            return weaker.tally._replace(is_from_covariances=True)
        if self._at_once:
            return self._at_once
        try:
            return self._tally()
        except LimitError as error:
            self.doubt = f"solving its equations takes {error}"
            return Tally(None)

    @property
    def degree(self) -> Degree:
        return self.tally.degree

    @cached_property
    def _others(self) -> list[tuple[Leaf, Way]]:
        """The leaves on which it has another value than the true one, as far as the budget goes."""
        found = []
        with suppress(LimitError):
            search = self.setting.search
            self.problem.allow(self.steps)
            for leaf in islice(search.explore(self.estimand, self._true_values()), limits.RIVAL_LEAVES):
                found.append((leaf, Way.of_leaf(leaf)))
        return found

    def _differ(self, first: Numbers, second: Numbers) -> bool:
        one, other = map(self.estimand.at, (first, second))
        if one is None or other is None:
            return bool(self.estimand.unscaled) and one is not other
        assert isinstance(second.field, NumberField)
        return not second.field.ball(other).overlaps(
            first.field.ball(one)
            if isinstance(first.field, NumberField)
            else second.field.ball(second.field.number([one]))
        )

    def _rivals_on(self, ways: Iterable[Way], points: slice, wanted: int) -> tuple[Solution, ...]:
        """So many admissible rivals at one point, with different values. The truth may be the first."""
        problem, ways = self.problem, list(ways)
        problem.allow(self.steps)
        with suppress(LimitError):
            for number, (point, equations) in islice(
                enumerate(problem.at_points()), points.start, points.stop
            ):
                found: list[Numbers] = [equations.truth] if problem.is_own else []
                for way in ways:
                    for numbers in admissible_at(self.setting, way, self.estimand, equations, (-1) ** number):
                        has_value = self.estimand.unscaled or self.estimand.at(numbers) is not None
                        if has_value and all(self._differ(earlier, numbers) for earlier in found):
                            found.append(numbers)
                        if len(found) == wanted:
                            return tuple(Solution(each, point) for each in found)
        return ()

    @cached_property
    def _first_rivals(self) -> tuple[Solution, ...]:
        if self._moving and (found := self._rivals_on([self._moving], slice(_FIRST_POINTS), 2)):
            return found
        return self._rivals_on((way for _, way in self._others), slice(_FIRST_POINTS), 2)

    @cached_property
    def rivals_shown(self) -> tuple[Solution, ...]:
        """Two admissible rivals with different values, or none if they were not found."""
        ways = [self._moving] if self._moving else []
        later = slice(_FIRST_POINTS, None)
        return self._first_rivals or self._rivals_on([*ways, *(way for _, way in self._others)], later, 2)

    def rivals_in_full(self) -> tuple[Solution, ...]:
        """Those of a no, with the whole budget. It raises `LimitError` if they are not found."""
        found = self.rivals_shown
        if not found and self.steps < self.problem.steps:
            found = SolvedSet(self.setting, self.estimand, self.problem.steps).rivals_shown
        if not found:
            raise LimitError("too many steps or trials of small values to write out a rival")
        return found

    @cached_property
    def fitted(self) -> tuple[Solution, ...]:
        """On another graph, an admissible rival at some point."""
        return self._rivals_on((way for _, way in self._others), slice(None), 1)

    @cached_property
    def admissible(self) -> Tally:
        """The tally without the solutions that are inadmissible whatever the truth is."""
        if self.degree in (0, None) or (self.degree == 1 and self.problem.is_own):
            return self.tally
        bounds: dict[Bound, None] = {}
        others = self._others
        self.problem.allow(self.steps, in_symbols=True)
        with suppress(LimitError):
            for leaf, way in others:
                bounds |= dict.fromkeys(bounds_on(self.problem, leaf, way))
        with suppress(LimitError):
            if bounds and (found := self._tally(tuple(bounds))).proof:
                used = {line.origin for line in lines_of(found.proof)}
                return self._tally(tuple(bound for n, bound in enumerate(bounds) if ("bound", n) in used))
        return self.tally

    @property
    def _is_interior(self) -> bool:
        """Whether the rivals near the truth are admissible, as they are if it meets no inequality's edge."""
        others = self.problem.graph.constraints.others
        return not others or (all(c.relation != ">=" for c in others) and any(self.problem.at_points()))

    @cached_property
    def status(self) -> Status:
        if self.degree is None:
            return "undecided"
        if self.degree == 1 and (self.problem.is_own or self.fitted):
            return "holds"
        if self.setting.moves(self.estimand) and self._is_interior:
            return "fails"
        if self.degree > 1 and self._first_rivals:
            return "fails"
        if self.admissible.degree == 1 and (self.problem.is_own or self.fitted):
            return "holds"
        if self.rivals_shown if self.admissible.degree else self.estimand is EXISTENCE:
            return "fails"
        self.doubt = (
            f"it has {values_text(self.degree)} over the complex numbers, "
            f"and no {'other ' if self.problem.is_own else ''}real solution "
            "with possible variances was found, nor were they all ruled out"
        )
        return "undecided"

    @property
    def count(self) -> Count:
        if self.status == "holds":
            return "one"
        if self.status == "undecided" or self.degree is None:
            return "unknown"
        if self.estimand is EXISTENCE:
            return "none"
        return "infinite" if self.degree == math.inf else "finite"

    def values(self, limit: int) -> tuple[sympy.Expr, ...]:
        """Those other than the truth's own, in its symbols. Too long ones raise `LimitError`."""
        tally, problem = self.admissible if self.count == "one" else self.tally, self.problem
        if self.count in ("none", "infinite") or not tally.leaves:
            return ()
        problem.allow(min(self.steps, limit * _STEPS_PER_TERM), in_symbols=True)
        equations = problem.symbolic
        function, further = equations.function(self.estimand)
        further += (equations.bound(*numbered) for numbered in enumerate(tally.bounds))
        found: dict[sympy.Expr, None] = {}
        for leaf in tally.leaves:
            for value in rational_values(Way.of_leaf(leaf).ideal(equations, further), function):
                if value is None:
                    raise LimitError("roots of a polynomial, which are not rational in the symbols")
                if not problem.is_own or value != self.estimand.at(equations.truth):
                    found[equations.field.expression(value)] = None
        return tuple(found)

    def own_solution(self) -> Solution:
        """The truth itself, on a graph that states the same."""
        truth = self.problem.symbolic.truth
        return Solution(Numbers(self.problem.graph, truth.field, truth.values, truth.budget))

    def always_admissible(self) -> Solution | None:
        """A rival for all values of the truth's symbols."""
        others = self._others
        self.problem.allow(self.steps, in_symbols=True)
        with suppress(LimitError):
            return next(filter(None, (always_admissible(self.problem, way) for _, way in others)), None)
        return None

    def proof_data(self, tally: Tally) -> Json:
        """The certificate that there are no more values than `tally` counts."""
        assert tally.proof is not None
        data = proof_data(tally.proof, self.problem.equations)
        if tally.bounds:
            data["bounds"] = [{"on": list(name), "value": weight_text(value)} for name, value in tally.bounds]
        is_weakest = not self.setting.demands.sources and not self.setting.demands.plain
        return {
            "gaussian": is_weakest or tally.is_from_covariances,
            "rescaled": sorted(self.problem.graph.rescaled),
        } | data

    def relied_on(self) -> Iterator[Parameter]:
        """For a yes, the noises of which its proof uses that they are not Gaussian."""
        if self.admissible.is_from_covariances:
            return
        proof, graph, demands = self.admissible.proof, self.problem.graph, self.setting.demands
        assert proof is not None
        origins = (line.origin for line in lines_of(proof) if isinstance(line.origin, tuple))
        used = {origin[1] for origin in origins if origin[0] == "choice"}
        for kind, subject in used.union(part.split for part in proof.walk() if part.split):
            if kind == "noise":
                yield graph.variances[graph.place[subject]]
            elif kind == "source":
                yield from (graph.variances[node] for node in graph.entries[subject])
                # A plain node is no longer an option once it has another direction.
                nodes = (graph.place[name] for option in demands.options[kind, subject] for name in option)
                yield from (graph.variances[node] for node in nodes if node in demands.plain)


def lost_if_gaussian(found: SolvedSet, groups: list[Noises], steps: int, most: int) -> list[Noises] | None:
    """The minimal unions of `groups` whose being Gaussian turns a yes into a no; None past `most` trials.

    Marking more noises can also help, so the sets are tried in order of size. A proof survives any further
    marks that it does not rely on, which prunes as in Reiter's (1987) hitting-set tree.
    """
    setting, lost, tried = found.setting, list[Noises](), 0
    level = {frozenset[Parameter](): found}
    while level:
        larger = {
            marked | group
            for marked, answer in level.items()
            for relied in [set(answer.relied_on())]
            for group in groups
            if not group.isdisjoint(relied) and not group <= marked
        }
        level = {}
        for marked in sorted(larger, key=sorted):
            if any(smaller <= marked for smaller in lost):
                continue
            if (tried := tried + 1) > most:
                return None
            gaussian = Setting(found.problem, setting.true | marked, setting.allowed | marked)
            answer = SolvedSet(gaussian, found.estimand, steps)
            if answer.status == "undecided":
                return None
            if answer.status == "fails":
                lost.append(marked)
            else:
                level[marked] = answer
    return lost
