"""Systems of polynomial equations over any exact field, solved by Buchberger's algorithm.

The algorithm and its two criteria are as in Cox, Little and O'Shea, Ideals, Varieties, and Algorithms,
chapter 2. The order of work is ours: linear equations are substituted at once, which alone solves most
systems that come from a graph, and S-polynomials that promise a low degree come first. Each polynomial
remembers how it was derived, so that a proof can be written out.
"""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable, Hashable, Iterable, Sequence
from copy import copy
from functools import cache, lru_cache
from heapq import heapify, heappop, heappush
from itertools import count
from operator import attrgetter
from typing import NamedTuple

from theorycheck.algebra.elimination import add_multiple, extend
from theorycheck.algebra.fields import Field, Scalar
from theorycheck.core.limits import UNLIMITED, Budget

# The degree, and then the numbers of the unknowns in rising order, with repeats. Such tuples compare as
# monomials do in the graded reverse lexicographic order.
Monomial = tuple[int, ...]
ONE: Monomial = (0,)
Polynomial = dict[Monomial, Scalar]
Terms = list[tuple[Monomial, Scalar]]
# The name of an equation, and its side that is zero.
Equation = tuple[Hashable, Polynomial]
# Each (unknown, k) for k below its exponent: a divisor is a subset, and a least common multiple a union.
Factors = frozenset[tuple[int, int]]
# In steps, of which one is about the time to subtract one term from another.
_NEW_TERM, _NEW_LINE = 4, 20
_serials = count()


@lru_cache(1 << 16)
def _product(first: Monomial, second: Monomial) -> Monomial:
    return first[0] + second[0], *sorted(first[1:] + second[1:])


@lru_cache(1 << 14)
def _factors(monomial: Monomial) -> Factors:
    unknowns = monomial[1:]
    return frozenset((unknown, place - unknowns.index(unknown)) for place, unknown in enumerate(unknowns))


def _monomial(factors: Factors) -> Monomial:
    return len(factors), *sorted(unknown for unknown, _ in factors)


def _unknowns(*polynomials: Polynomial) -> set[int]:
    return {unknown for polynomial in polynomials for monomial in polynomial for unknown in monomial[1:]}


def add_product(target: Polynomial, first: Polynomial, second: Polynomial) -> Polynomial:
    """Add a product to `target`, in place, and return that."""
    for left, factor in first.items():
        for right, coefficient in second.items():
            key = _product(left, right)
            if value := target[key] + factor * coefficient if key in target else factor * coefficient:
                target[key] = value
            else:
                del target[key]
    return target


def times(first: Polynomial, second: Polynomial) -> Polynomial:
    return add_product({}, first, second)


def constant(value: Scalar) -> Polynomial:
    return {ONE: value} if value else {}


def determinant(rows: Sequence[dict[int, Polynomial]], one: Scalar, budget: Budget) -> Polynomial:
    """Laplace's expansion of a sparse matrix, with each minor worked out once."""

    @cache
    def minor(columns: tuple[int, ...]) -> Polynomial:
        if not columns:
            return {ONE: one}
        total: Polynomial = {}
        for column, entry in rows[-len(columns)].items():
            if column in columns:
                place = columns.index(column)
                rest = minor(columns[:place] + columns[place + 1 :])
                budget.spend(_NEW_LINE + _NEW_TERM * len(entry) * len(rest))
                add_multiple(total, -one if place % 2 else one, times(entry, rest))
        return total

    return minor(tuple(range(len(rows))))


class Line:
    """A non-zero polynomial of an ideal: the remainder of its `origin` on division by the `divisors`.

    The origin is the name of an equation, or the lines that are its `parents`: one, or two for their
    S-polynomial. `cases` is the mask of the hypotheses on which it rests.
    """

    __slots__ = ("_multiples", "cases", "divisors", "lead", "origin", "parents", "polynomial", "serial")

    def __init__(
        self,
        polynomial: Polynomial,
        origin: Hashable,
        parents: Sequence[Line],
        divisors: set[Line],
        cases: int,
    ) -> None:
        self.polynomial, self.origin, self.parents, self.divisors = polynomial, origin, parents, divisors
        self.lead, self.serial = max(polynomial), next(_serials)
        self.cases = cases | cases_of(parents) | cases_of(divisors)
        self._multiples: dict[Monomial, Terms] = {}

    def rewriting(self, monomial: Monomial, budget: Budget) -> Terms:
        """What a multiple of the leading monomial equals where this line is zero."""
        if (terms := self._multiples.get(monomial)) is None:
            if monomial == self.lead:
                scale = -self.polynomial[monomial]
                terms = [(key, value / scale) for key, value in self.polynomial.items() if key != monomial]
            else:
                budget.spend(_NEW_TERM * len(self.polynomial))
                rest = _monomial(_factors(monomial) - _factors(self.lead))
                terms = [(_product(rest, key), value) for key, value in self.rewriting(self.lead, budget)]
            self._multiples[monomial] = terms
        return terms


def cases_of(lines: Iterable[Line]) -> int:
    cases = 0
    for line in lines:
        cases |= line.cases
    return cases


class MinimalPolynomial(NamedTuple):
    """The `coefficients`, lowest first, of a relation among a function's powers, which `divisors` show."""

    coefficients: list[Scalar]
    divisors: set[Line]


# A degree, a monomial, two serial numbers that break ties, and a line to insert or a pair to treat.
_Task = tuple[int, Monomial, int, int, tuple[Line, ...]]


class Ideal:
    """What follows from some equations. Its basis is a Gröbner basis once `complete` has returned.

    Until then, and after the budget has stopped it, what reduces to zero still follows from the equations.
    """

    def __init__(self, field: Field, budget: Budget) -> None:
        self.field, self.budget = field, budget
        self.contradiction: Line | None = None
        self._linear: dict[int, Line] = {}
        self._solved: set[int] = set()
        self._basis: list[Line] = []
        self._tasks: list[_Task] = []
        self._untreated: set[frozenset[Line]] = set()
        self._divisors: dict[Monomial, Line | None] = {}
        # The unknowns that were solved for since the other lines last had them substituted.
        self._fresh: set[int] = set()

    def plus(self, equations: Iterable[Equation], cases: int = 0) -> Ideal:
        """A copy with more equations, which rest on the hypotheses in `cases`."""
        ideal = copy(self)
        vars(ideal).update({k: v.copy() for k, v in vars(self).items() if isinstance(v, dict | list | set)})
        self.budget.spend(_NEW_LINE + (len(self._linear) + len(self._tasks)) // 16)
        ideal.add(equations, cases)
        return ideal

    def add(self, equations: Iterable[Equation], cases: int = 0) -> None:
        """In place. Each is divided by those before it, so the linear ones are best put first."""
        for name, polynomial in equations:
            self._take(self._line(polynomial, name, (), set(), cases))
        self._substitute()

    @property
    def is_linear(self) -> bool:
        return not (self._tasks or self._basis)

    def is_solved(self, unknown: int) -> bool:
        """Whether the linear equations give it one value."""
        if unknown not in self._solved and (line := self._linear.get(unknown)):
            others = (key[1] for key in reversed(line.polynomial) if key not in (ONE, line.lead))
            self._solved.update([unknown] if all(map(self.is_solved, others)) else [])
        return unknown in self._solved

    def plus_built(
        self, name: Hashable, build: Callable[[Callable[[Polynomial], Polynomial]], Polynomial]
    ) -> Ideal:
        """A copy with an equation that is cheaper to build from remainders, which `build` can take."""
        ideal, used = self.plus(()), set[Line]()
        ideal._take(self._line(build(lambda part: self.remainder(part, used)), name, (), used))
        ideal._substitute()
        return ideal

    def _divisor(self, monomial: Monomial) -> Line | None:
        """Of the lines whose leading monomial divides `monomial`, that with the least."""
        for unknown in monomial[1:]:
            if unknown in self._linear:
                return self._linear[unknown]
        if monomial[0] < 2 or not self._basis:
            return None
        if monomial not in self._divisors:
            self.budget.spend(len(self._basis) // 3)
            factors = _factors(monomial)
            found = (line for line in self._basis if _factors(line.lead) <= factors)
            self._divisors[monomial] = next(found, None)
        return self._divisors[monomial]

    def remainder(self, polynomial: Polynomial, used: set[Line]) -> Polynomial:
        """The remainder on division by the basis. The lines that it divides by are added to `used`."""
        if self.contradiction:
            used.add(self.contradiction)
            return {}
        left, waiting, result = dict(polynomial), sorted(polynomial), {}
        budget, price = self.budget, self.field.price
        budget.spend(_NEW_LINE + _NEW_TERM * len(left))
        while waiting:
            if not (factor := left.pop(monomial := waiting.pop())):
                continue
            if (line := self._divisor(monomial)) is None:
                result[monomial] = factor
                continue
            used.add(line)
            terms = line.rewriting(monomial, budget)
            if terms:
                budget.spend(len(terms) * price(factor, terms[-1][1]))
            for key, value in terms:
                if key in left:
                    left[key] += factor * value
                else:
                    left[key] = factor * value
                    insort(waiting, key)
        return result

    def _line(
        self,
        polynomial: Polynomial,
        origin: Hashable,
        parents: Sequence[Line],
        used: set[Line],
        cases: int = 0,
    ) -> Line | None:
        rest = polynomial and self.remainder(polynomial, used)
        return Line(rest, origin, parents, used, cases) if rest and self.field.can_lead(rest) else None

    def _take(self, line: Line | None) -> None:
        if line is None:
            return
        if line.lead == ONE:
            self.contradiction = line
        elif line.lead[0] == 1:
            self._linear[line.lead[1]] = line
            self._fresh.add(line.lead[1])
        else:
            heappush(self._tasks, (line.lead[0], line.lead, line.serial, 0, (line,)))

    def _retire(self, is_stale: Callable[[Line], bool]) -> list[Line]:
        stale = [line for line in self._basis if is_stale(line)]
        self._basis = [line for line in self._basis if line not in stale]
        self._divisors.clear()
        return stale

    def _substitute(self) -> None:
        """Substitute the linear lines in the others, for as long as that gives new ones."""
        while self._fresh and not self.contradiction:
            fresh, self._fresh = self._fresh, set()
            stale = self._retire(lambda line: not fresh.isdisjoint(line.lead[1:]))  # noqa: B023
            tasks, self._tasks = self._tasks, []
            self.budget.spend(len(tasks))
            for task in tasks:
                line, *partner = task[-1]
                if partner or all(fresh.isdisjoint(monomial[1:]) for monomial in line.polynomial):
                    self._tasks.append(task)
                else:
                    stale.append(line)
            heapify(self._tasks)
            for line in stale:
                self._take(self._line(line.polynomial, None, (line,), set()))

    def _insert(self, line: Line) -> None:
        factors = _factors(line.lead)
        for stale in self._retire(lambda other: factors <= _factors(other.lead)):
            self._take(stale)
        self.budget.spend(_NEW_TERM * len(self._basis))
        for other in self._basis:
            # Buchberger's first criterion: a pair with coprime leading monomials needs no treatment.
            if not factors.isdisjoint(_factors(other.lead)):
                multiple = _monomial(factors | _factors(other.lead))
                degree = multiple[0] - min(self._drop(line), self._drop(other))
                heappush(self._tasks, (degree, multiple, line.serial, other.serial, (line, other)))
                self._untreated.add(frozenset((line, other)))
        insort(self._basis, line, key=attrgetter("lead"))

    def _drop(self, line: Line) -> int:
        """By how much the degree falls when the leading monomial is rewritten."""
        terms = line.rewriting(line.lead, self.budget)
        return line.lead[0] - (terms[0][0][0] if terms else 0)

    def _s_polynomial(self, multiple: Monomial, first: Line, second: Line) -> Polynomial:
        """It is nothing if a member has been retired, or by Buchberger's second criterion."""
        if first not in self._basis or second not in self._basis:
            return {}
        factors = _factors(multiple)
        self.budget.spend(len(self._basis))
        for third in self._basis:
            if _factors(third.lead) <= factors and third not in (first, second):  # noqa: SIM102
                if self._untreated.isdisjoint([frozenset((first, third)), frozenset((second, third))]):
                    return {}
        difference = dict(first.rewriting(multiple, self.budget))
        add_multiple(difference, -self.field.one, dict(second.rewriting(multiple, self.budget)))
        return difference

    def complete(self, degree: int = UNLIMITED) -> Ideal:
        """A copy in which all is done that promises a polynomial of at most that degree."""
        if self.contradiction or not self._tasks or self._tasks[0][0] > degree:
            return self
        ideal = self.plus(())
        while not ideal.contradiction and ideal._tasks and ideal._tasks[0][0] <= degree:
            _, monomial, _, _, lines = heappop(ideal._tasks)
            ideal._untreated.discard(frozenset(lines))
            source = lines[0].polynomial if len(lines) == 1 else ideal._s_polynomial(monomial, *lines)
            if (line := ideal._line(source, None, lines, set())) and line.lead[0] > 1:
                ideal._insert(line)
            else:
                ideal._take(line)
                ideal._substitute()
        return ideal

    def is_free(self, function: Polynomial, random: Scalar) -> bool:
        """Whether `function` has infinitely many values on a complete ideal: whether it can be `random`."""
        rest = self.remainder(function, set())
        if rest.keys() <= {ONE}:
            return False
        return not self.is_finite(rest) and not self.fixing(rest, random).contradiction

    def is_finite(self, *functions: Polynomial) -> bool:
        """A quick test of a complete ideal: each unknown that bears on `functions` is bound."""
        unknowns = _unknowns(*(self.remainder(function, set()) for function in functions))
        lines = {line: _unknowns(line.polynomial) for line in self._basis}
        while near := [line for line, own in lines.items() if not own.isdisjoint(unknowns)]:
            unknowns.update(*map(lines.pop, near))
        return unknowns <= {line.lead[1] for line in self._basis if line.lead[1] == line.lead[-1]}

    def fixing(self, function: Polynomial, value: Scalar) -> Ideal:
        """The complete ideal in which `function` has that value."""
        difference = dict(function)
        add_multiple(difference, -self.field.one, constant(value))
        return self.plus([("pin", difference)]).complete()

    def minimal_polynomial(self, function: Polynomial, most: int = UNLIMITED) -> MinimalPolynomial | None:
        """The first relation among the remainders of the powers of `function`, up to the power `most`."""
        used, power = set[Line](), {ONE: self.field.one}
        if self.contradiction:
            return MinimalPolynomial([self.field.one], {self.contradiction})
        if (rest := self.remainder(function, used)).keys() <= {ONE}:
            return MinimalPolynomial([-rest.get(ONE, self.field.zero), self.field.one], used)
        places: dict[Monomial, int] = {}
        basis: dict[int, dict[int, Scalar]] = {}
        for exponent in range(most + 1) if most > 1 else ():
            # Negative keys record the powers that a vector is made of.
            vector = {places.setdefault(key, len(places)): value for key, value in power.items()}
            relation = extend(basis, vector | {~exponent: self.field.one}, self._meter)
            if max(relation) < 0:
                return MinimalPolynomial(
                    [relation.get(~k, self.field.zero) for k in range(exponent + 1)], used
                )
            self.budget.spend(_NEW_TERM * len(power) * len(rest))
            power = self.remainder(times(power, rest), used)
        return None

    def _meter(self, factor: Scalar, vector: dict[int, Scalar]) -> None:
        self.budget.spend(len(vector) * self.field.price(factor, vector[min(vector)]))
