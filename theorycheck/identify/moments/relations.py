"""Polynomial relations among the moments of a graph, found by interpolation one multidegree at a time.

Rescaling a variable rescales each moment by the number of times that it names the variable. So a relation
can be sought among the few monomials of one multidegree, as a null vector of their values at random models.
Cummings and Hollering (2023) compute implicit equations in this way; the use for formulas is ours.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import combinations, combinations_with_replacement
from math import comb, lcm
from operator import mul

import sympy

from theorycheck.algebra.batches import POINTS, SPARE, Batches, dependences
from theorycheck.algebra.fields import Scalar
from theorycheck.core import limits
from theorycheck.graphs.components import joined
from theorycheck.identify.known.polynomial.graph import Estimand, MixedGraph, Truth
from theorycheck.identify.moments.cumulants import Cumulants, entry_of
from theorycheck.models.constraints import Parameter, is_effect, placeholder
from theorycheck.models.terms import Moment

QUANTITY = sympy.Symbol("q")
# For each class of variables that can only be rescaled together, how often it is named: a digit
# in the base below. A difference with a negative digit has the top bit of some digit set.
Multidegree = int
_BASE = 256
# The numbers of some moments, in falling order, so that tuples compare as a monomial order does.
Monomial = tuple[int, ...]
Relation = dict[Monomial, Fraction]
# In steps: a multidegree, a monomial in it, and so many entries of a matrix to one.
_DEGREE_STEPS, _MONOMIAL_STEPS, _ENTRIES_IN_A_STEP = 10, 3, 16
_HIGHEST_DEGREE, _MOMENTS = 16, 2_000


class Relations:
    """Among the moments of the variables `names` up to an `order`, on a graph with generic weights."""

    def __init__(self, graph: MixedGraph, names: Sequence[str], order: int, steps: int) -> None:
        self.budget = limits.Budget(steps, "steps of interpolation")
        self.cumulants = Cumulants(Truth(graph, Batches(), limits.Budget(4 * limits.SEARCH_BUDGET, "steps")))
        fixed, tied, others = graph.constraints
        bound = (
            [part[end] for part in c.parameters for end in (0, -1)] for c in others if c.relation == "=="
        )
        alike = [*fixed, *([edge[end] for edge in tie] for tie in tied for end in (0, 1)), *bound]
        classes = [part for part in joined(graph.model.kinds, alike) if not set(names).isdisjoint(part)]
        self._class_of = {name: number for number, part in enumerate(classes) for name in part}
        self._units = [_BASE**number for number in range(len(classes))]
        self._negative = _BASE // 2 * sum(self._units)
        limits.enforce(comb(len(names) + order - 1, order), _MOMENTS, "moments for interpolation")
        every = (
            Moment(key)
            for k in range(2, order + 1)
            for key in combinations_with_replacement(sorted(names), k)
        )
        self.moments = [moment for moment in every if self.cumulants.term(moment)]
        self._degrees = [
            sum(self._units[self._class_of[name]] for name in each.names) for each in self.moments
        ]
        self._standard: dict[Multidegree, dict[Monomial, None]] = {0: {(): None}}
        self._value = lru_cache(20_000)(self._of_monomial)
        # With higher cumulants, most formulas need few variables.
        self._penalty = 2 * (order > 2)
        # Each relation that is no multiple of an earlier one, in the order of discovery.
        self.found: list[Relation] = []

    def _of_monomial(self, monomial: Monomial) -> Scalar:
        if not monomial:
            return self.cumulants.field.one
        return self._value(monomial[1:]) * self.cumulants.term(self.moments[monomial[0]])

    def _dependences(self, columns: list[Scalar]) -> dict[int, dict[int, Fraction]]:
        self.budget.spend(_MONOMIAL_STEPS * len(columns) + len(columns) ** 2 // _ENTRIES_IN_A_STEP)
        return dependences(columns[: POINTS - SPARE]) if len(columns) > 1 else {}

    def standard(self, degree: Multidegree) -> dict[Monomial, None]:
        """The monomials of a multidegree that are no combination of smaller ones on the model."""
        if degree not in self._standard:
            self.budget.spend(_DEGREE_STEPS + len(self._degrees) // 16)
            made = Counter[Monomial]()
            for number, own in enumerate(self._degrees):
                if not (rest := degree - own) & self._negative:
                    made.update(tuple(sorted((number, *each), reverse=True)) for each in self.standard(rest))
            self.budget.spend(made.total())
            # Each divisor of a standard monomial is standard.
            monomials = sorted(each for each, ways in made.items() if ways == len(set(each)))
            dependent = self._dependences(list(map(self._value, monomials)))
            for place, factors in dependent.items():
                self.found.append(
                    {monomials[place]: Fraction(1)} | {monomials[k]: -x for k, x in factors.items()}
                )
            self._standard[degree] = {
                each: None for place, each in enumerate(monomials) if place not in dependent
            }
        return self._standard[degree]

    def multidegrees(self) -> Iterator[Multidegree]:
        """By rising total degree, where each variable beyond the third counts as several."""
        for cost in range(_HIGHEST_DEGREE + 1):
            for size in range(min(cost, len(self._units)) + 1):
                more = cost - size - self._penalty * max(0, size - 3)
                for units in combinations(self._units, size) if more >= 0 else ():
                    for repeated in combinations_with_replacement(units, more):
                        self.budget.spend(1)
                        yield sum(units) + sum(repeated)

    def written(self, relation: Relation) -> sympy.Expr:
        terms = (
            sympy.Mul(sympy.Rational(x), *(entry_of(self.moments[k]) for k in key))
            for key, x in relation.items()
        )
        return sympy.Add(*terms)

    def _grade(self, estimand: Estimand) -> Multidegree | None:
        """How a quantity changes with the units of the variables, if it does so as a monomial does."""

        def of_term(term: Parameter) -> sympy.Expr:
            first, last = (sympy.Symbol(str(self._class_of.get(term[end], term[end]))) for end in (0, -1))
            return last / first if len(term) == 2 or is_effect(term) else first * last

        value = estimand.top / estimand.bottom
        scaled = value.xreplace(
            {placeholder(n): placeholder(n) * of_term(t) for n, t in enumerate(estimand.terms)}
        )
        powers = sympy.cancel(scaled / value).as_powers_dict()
        grade = [int(powers.pop(sympy.Symbol(str(number)), 0)) for number in range(len(self._units))]
        is_monomial = all(base == 1 for base in powers) and all(
            abs(each) <= _HIGHEST_DEGREE for each in grade
        )
        return sum(map(mul, grade, self._units)) if is_monomial else None

    def equations(self, estimand: Estimand, degree: int) -> Iterator[list[sympy.Expr]]:
        """The coefficients, lowest first, of polynomials of that degree with the quantity for a root."""
        value, field = estimand.at(self.cumulants.numbers), self.cumulants.field
        if value is None or (grade := self._grade(estimand)) is None:
            return
        powers = [field.power(value, power) for power in range(degree + 1)]
        for top in self.multidegrees():
            shifted = [top + n * grade for n in range(degree, -1, -1)]
            if any(each & self._negative for each in shifted) or not (
                self.standard(top) and self.standard(shifted[0])
            ):
                continue
            terms = [(power, each) for power, part in enumerate(shifted) for each in self.standard(part)]
            dependent = self._dependences([powers[power] * self._value(each) for power, each in terms])
            for place in sorted(dependent, key=lambda place: len(dependent[place])):
                relation = {terms[place]: Fraction(1)} | {terms[k]: -x for k, x in dependent[place].items()}
                scale = lcm(*(x.denominator for x in relation.values()))
                if terms[place][0] == degree:
                    yield [
                        self.written({key: x * scale for (k, key), x in relation.items() if k == power})
                        for power in range(degree + 1)
                    ]
