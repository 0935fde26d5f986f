"""The search over carriers: a case split with backjumping (Prosser 1993), and an ideal in each case.

Fewer equations have more solutions. So a case is closed as soon as the equations in hand leave the quantity
only values that are known, and a split that the reason does not rest on is skipped. A Gröbner basis is
completed only where every demand is met. The method is ours.
"""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from theorycheck.algebra.ideals import Equation, Ideal, Line, MinimalPolynomial, Polynomial, cases_of
from theorycheck.algebra.roots import RootSet
from theorycheck.core import limits
from theorycheck.core.errors import LimitError
from theorycheck.core.results import Json
from theorycheck.identify.known.polynomial.equations import Bound, Choices, Demand, Demands, Equations, Option
from theorycheck.identify.known.polynomial.graph import Estimand

# Within the tree, only what promises a polynomial of at most this degree is worked out.
_CHEAP = 2


class Proof(NamedTuple):
    """A polynomial that has every value for a root, or a `split` on a demand with a proof for each option.

    `cases` is the mask of the depths of the earlier splits on which it rests.
    """

    cases: int
    closure: MinimalPolynomial | None = None
    split: Demand | None = None
    parts: tuple[tuple[Option, Proof], ...] = ()

    def walk(self) -> Iterator[Proof]:
        yield self
        for _, part in self.parts:
            yield from part.walk()


class Leaf(NamedTuple):
    """A way to meet every demand, with its complete ideal. `values` is None if there are infinitely many."""

    choices: Choices
    ideal: Ideal
    values: MinimalPolynomial | None


class Case:
    """Some `choices`, each with the mask of its split in `depths`, and what follows from them."""

    def __init__(
        self, search: CarrierSearch, ideal: Ideal, choices: Choices, depths: dict[Demand, int]
    ) -> None:
        self._search, self.ideal, self.choices, self._depths = search, ideal, choices, depths
        self.depth = max(depths.values(), default=0).bit_length()
        self._children: dict[Option, Case] = {}
        self._complete: Ideal | None = None
        # The most steps with which its completion has been tried in vain.
        self._failure: tuple[int, LimitError] | None = None

    @cached_property
    def split(self) -> tuple[Demand, list[Option], int] | None:
        """The open demand with the fewest options, and the mask of the splits that took its others away."""
        demands, found = self._search.demands, []
        carried = {
            demands.leader.get(option) for (kind, _), option in self.choices.items() if kind == "noise"
        }
        for demand, options in self._search.options.items():
            if demand in self.choices or (demand[0] == "source" and demand[1] in carried):
                continue
            taken = {o: self._depths.get(("noise", o[0])) for o in options} if demand[0] == "source" else {}
            left = [option for option in options if taken.get(option) is None]
            found.append((demand, left, sum(set(filter(None, taken.values())))))
        return min(found, key=lambda each: len(each[1]), default=None)

    def child(self, demand: Demand, option: Option) -> Case:
        if option not in self._children:
            limits.enforce(self.depth + 1, limits.NESTED_CASES, "nested cases")
            made, chosen = self._search.as_choice(demand, option)
            stated = self._search.equations.of_choices({made: chosen})
            ideal = self.ideal.plus(stated, bit := 1 << self.depth)
            self._children[option] = Case(
                self._search, ideal, self.choices | {made: chosen}, self._depths | {made: bit}
            )
        return self._children[option]

    def completed(self) -> Ideal:
        if self._complete is None:
            budget = self.ideal.budget
            room = budget.limit - budget.spent
            if self._failure and room < 2 * self._failure[0]:
                raise self._failure[1]
            try:
                self._complete = self._search.equations.invertible(self.ideal).complete()
            except LimitError as error:
                self._failure = room, error
                raise
        return self._complete


def _closed(closure: MinimalPolynomial | None, known: RootSet) -> Proof | None:
    if closure is None or not known.has_roots_of(closure.coefficients):
        return None
    return Proof(cases_of(closure.divisors), closure)


def _constant(ideal: Ideal, function: Polynomial, further: list[Equation]) -> MinimalPolynomial | None:
    return (ideal.plus(further).complete(1) if further else ideal).minimal_polynomial(function, most=1)


class CarrierSearch:
    """The cases in which `demands` can be met."""

    def __init__(self, equations: Equations, demands: Demands) -> None:
        self.equations, self.demands, self.options = equations, demands, demands.options
        only = ((demand, options[0]) for demand, options in self.options.items() if len(options) == 1)
        forced = dict(choice for choice in only if self.as_choice(*choice) == choice)
        stated = equations.of_choices(forced)
        carried = {demands.leader.get(option) for (kind, _), option in forced.items() if kind == "noise"}
        for demand, options in self.options.items():
            if demand[0] == "source" and len(options) > 1 and demand[1] not in carried:
                stated += equations.of_choices({demand: tuple(sorted(set().union(*options)))})
        self.root = Case(
            self, equations.base.plus(stated) if stated else equations.base, forced, dict.fromkeys(forced, 0)
        )

    def as_choice(self, demand: Demand, option: Option) -> tuple[Demand, Option]:
        """For a plain node to carry a source is for its noise to have that direction."""
        if demand[0] == "source" and (noise := ("noise", *option)) in self.options:
            leader = self.demands.leader
            return noise, next(own for own in self.options[noise] if leader.get(own) == demand[1])
        return demand, option

    @property
    def is_linear(self) -> bool:
        """Whether the rivals are all the solutions of some linear equations."""
        return not (self.root.split or self.equations.graph.looped) and self.root.ideal.is_linear

    def constant(self, estimand: Estimand) -> MinimalPolynomial | None:
        """The quantity's one value, if linear equations give it before any split."""
        return _constant(self.root.ideal, *self.equations.function(estimand))

    def explore(
        self, estimand: Estimand, known: RootSet, bounds: Iterable[Bound] = ()
    ) -> Generator[Leaf, None, Proof]:
        """Gives each leaf with a value that is not `known`. The proof holds if each is then added."""
        function, further = self.equations.function(estimand)
        further += (self.equations.bound(*numbered) for numbered in enumerate(bounds))
        random = self.equations.field.symbol("a random value")

        def visit(case: Case) -> Generator[Leaf, None, Proof]:
            if proof := _closed(_constant(case.ideal, function, further), known):
                return proof
            if (deeper := case.ideal.complete(_CHEAP)) is not case.ideal:
                case.ideal = deeper
                if proof := _closed(_constant(deeper, function, further), known):
                    return proof
            if case.split is None:
                ideal = case.completed().plus(further).complete()
                values = None if ideal.is_free(function, random) else ideal.minimal_polynomial(function)
                if not _closed(values, known):
                    yield Leaf(case.choices, ideal, values)
                return _closed(values, known) or Proof(-1)
            demand, options, cases = case.split
            parts = []
            for option in options:
                proof = yield from visit(case.child(demand, option))
                if not proof.cases >> case.depth & 1:
                    return proof
                parts.append((option, proof))
                cases |= proof.cases & ~(1 << case.depth)
            return Proof(cases, None, demand, tuple(parts))

        return visit(self.root)


def lines_of(proof: Proof) -> list[Line]:
    """The lines that a proof uses, each after those from which it is derived."""
    pending = [line for part in proof.walk() if part.closure for line in part.closure.divisors]
    found = set(pending)
    for line in pending:
        new = {*line.parents, *line.divisors} - found
        found |= new
        pending += new
    return sorted(found, key=lambda line: line.serial)


def _as_lists(name: object) -> object:
    return list(map(_as_lists, name)) if isinstance(name, tuple) else name


def proof_data(proof: Proof, equations: Equations) -> Json:
    """docs/json.md describes it. It holds no number of the field, so it can be replayed in any other."""
    lines = lines_of(proof)
    number = {line: place for place, line in enumerate(lines)}

    def line_data(line: Line) -> Json:
        origin = (
            {"from": [number[p] for p in line.parents]}
            if line.parents
            else {"equation": _as_lists(line.origin)}
        )
        return origin | {"modulo": sorted(map(number.__getitem__, line.divisors))}

    def case_data(case: Proof) -> Json:
        if case.closure:
            divisors = sorted(map(number.__getitem__, case.closure.divisors))
            return {"power": len(case.closure.coefficients) - 1, "modulo": divisors}
        cases = [{"option": _as_lists(option), **case_data(part)} for option, part in case.parts]
        return {"split": _as_lists(case.split), "cases": cases}

    used = {unknown for line in lines for monomial in line.polynomial for unknown in monomial[1:]}
    unknowns = [_as_lists(name) for name, unknown in equations.unknowns.items() if unknown in used]
    return {"unknowns": unknowns, "lines": list(map(line_data, lines)), **case_data(proof)}
