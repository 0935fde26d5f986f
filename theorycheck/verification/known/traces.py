"""Replays the solver's proof that a quantity has no other values than the roots of some polynomial.

Each equation is built anew from its name, at the verifier's own point and prime. Each further line is a
remainder of an earlier one or of an S-polynomial, so it is zero wherever those are, whatever the trace says.
A line may rest on a case only within that case, and a split must cover every way to meet its demand.
docs/known-graph.md has the demands, and docs/json.md the names.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterable
from functools import cache, cached_property
from typing import Any, cast

import sympy
from sympy.polys.galoistools import gf_lcm, gf_sqf_part

from theorycheck.algebra.weights import WeightReader
from theorycheck.core import limits
from theorycheck.models.constraints import Parameter, is_seen_covariance, placeholder
from theorycheck.verification.arithmetic import STEPS, System, fresh_budget
from theorycheck.verification.context import Context, Rejected, Saved, expect, listed_in
from theorycheck.verification.known.mixed import MixedNetwork, Quantity, TrueData, frozen, in_terms, slope
from theorycheck.verification.known.signs import signs_of

# The degree and then the unknowns in rising order, which compare in graded reverse lexicographic order.
Monomial = tuple[int, ...]
Demand = tuple[str, Any]
# The options that a line takes for granted.
Premises = frozenset[tuple[Demand, Any]]


class Polynomial:
    """Modulo the prime of `trace`."""

    def __init__(self, trace: Trace, terms: Iterable[tuple[Monomial, int]]) -> None:
        total = Counter[Monomial]()
        for monomial, value in terms:
            total[monomial] += value
        trace.budget.spend(1 + len(total))
        self.trace, self.terms = trace, {key: rest for key, x in total.items() if (rest := x % trace.prime)}

    def __add__(self, other: Polynomial) -> Polynomial:
        return Polynomial(self.trace, (*self.terms.items(), *other.terms.items()))

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self + other * self.trace.constant(-1)

    def __mul__(self, other: Polynomial) -> Polynomial:
        self.trace.budget.spend(len(self.terms) * len(other.terms))
        pairs = ((a, x, b, y) for a, x in self.terms.items() for b, y in other.terms.items())
        return Polynomial(
            self.trace, (((a[0] + b[0], *sorted(a[1:] + b[1:])), x * y) for a, x, b, y in pairs)
        )

    def __truediv__(self, other: Polynomial) -> Polynomial:
        ((monomial, value),) = other.terms.items()
        expect(monomial == (0,), "an equation divides by an unknown")
        return self * self.trace.constant(pow(value, -1, self.trace.prime))

    @cached_property
    def lead(self) -> Counter[int]:
        return Counter(max(self.terms)[1:])

    def raised_to(self, unknowns: Counter[int]) -> Polynomial:
        """The multiple whose leading term is the product of `unknowns`."""
        rest = sorted((unknowns - self.lead).elements())
        factor = pow(self.terms[max(self.terms)], -1, self.trace.prime)
        return self * Polynomial(self.trace, [((len(rest), *rest), factor)])


def _remainders(divisors: list[Polynomial]) -> Callable[[Polynomial], Polynomial]:
    """Division in which each term is cancelled by the divisor with the least leading monomial that can."""
    ordered = sorted(divisors, key=lambda divisor: max(divisor.terms))

    @cache
    def multiple(monomial: Monomial) -> Polynomial | None:
        unknowns, present = Counter(monomial[1:]), set(monomial[1:])
        fitting = (each for each in ordered if present.issuperset(each.lead) and each.lead <= unknowns)
        return next((each.raised_to(unknowns) for each in fitting), None)

    def remainder(polynomial: Polynomial) -> Polynomial:
        left, kept, trace = dict(polynomial.terms), [], polynomial.trace
        while left:
            monomial = max(left)
            trace.budget.spend(1 + len(left) // 16)
            if (factor := left[monomial] % trace.prime) and (by := multiple(monomial)):
                trace.budget.spend(len(by.terms))
                for key, value in by.terms.items():
                    left[key] = left.get(key, 0) - factor * value
            else:
                kept.append((monomial, factor))
            del left[monomial]
        return Polynomial(trace, kept)

    return remainder


def true_data(context: Context, model: str) -> TrueData:
    domain = sympy.GF(context.point.prime)
    return TrueData(context.kept(MixedNetwork, model), domain, lambda atom: domain(context.point.value(atom)))


class Trace:
    """One proof about `quantity`, for the data of `model` on `graph`."""

    def __init__(self, context: Context, model: str, graph: str, quantity: Quantity, proof: Saved) -> None:
        self._context, self._model, self._quantity, self._proof = context, model, quantity, proof
        self.prime, self.budget = context.point.prime, fresh_budget(4 * STEPS)
        self._truth, self._graph = context.kept(true_data, model), context.kept(MixedNetwork, graph)
        expect(
            self._truth.covariances.keys() == set(self._graph.rows.values()),
            "the graphs differ in what is seen",
        )
        self._places = {name: place for place, name in enumerate(map(frozen, listed_in(proof, "unknowns")))}
        # To take every noise as Gaussian only adds rivals.
        self._directions = {} if proof["gaussian"] else self._truth.directions
        self._plain = set() if proof["gaussian"] else self._graph.plain
        self._rescaled, known = set(listed_in(proof, "rescaled")), self._graph.fixed.union(*self._graph.ties)
        free = {
            name for name, kind in self._graph.model.kinds.items() if kind == "latent"
        } - self._graph.looped
        expect(self._rescaled <= free.difference(*known), "it sets a scale that is not free")
        self._options = cache(self._all_options)
        self._lines: list[tuple[Polynomial, Premises]] = []
        for line in listed_in(proof, "lines"):
            self._lines.append(self._line(line))

    def constant(self, value: Any) -> Polynomial:
        return Polynomial(self, [((0,), int(value))])

    def _known(self, expression: sympy.Expr) -> Polynomial:
        return self.constant(self._context.point.value(expression))

    def _unknown(self, *name: Hashable) -> Polynomial:
        return Polynomial(self, [((1, self._places.setdefault(name, len(self._places))), 1)])

    def _non_zero(self, name: Hashable, polynomial: Polynomial) -> Polynomial:
        return polynomial * self._unknown("inverse", name) - self.constant(1)

    def _weight(self, edge: Parameter) -> Polynomial:
        graph = self._graph
        if edge in graph.measurements or edge in graph.fixed:
            return self._known(graph.model.edges.get(edge, sympy.S.One))
        expect(edge in graph.model.edges, "an equation names no edge")
        return self._unknown("weight", *next((min(tie) for tie in graph.ties if edge in tie), edge))

    def _applied(self, node: str, vector: Callable[[str], Polynomial]) -> Polynomial:
        """An entry of (I - B) times a vector."""
        total = vector(node)
        for parent in self._graph.parents[node]:
            total -= self._weight((parent, node)) * vector(parent)
        return total

    def _covariance(self, first: str, second: str) -> Polynomial:
        rows = self._graph.rows
        if first in rows and second in rows:
            return self.constant(self._truth.covariances[rows[first]].get(rows[second], 0))
        return self._unknown("covariance", *sorted((first, second)))

    def _has_half_trek(self, noise: str, node: str) -> bool:
        return noise in self._graph.noisy and node in self._graph.reach(noise, *self._graph.siblings[noise])

    def _moment(self, noise: str, node: str) -> Polynomial:
        return self._applied(noise, lambda other: self._covariance(other, node))

    def _noises(self, first: str, second: str) -> Polynomial:
        zero = self.constant(0)
        return self._applied(
            second, lambda n: self._moment(first, n) if self._has_half_trek(first, n) else zero
        )

    def _effect(self, cause: str, node: str) -> Polynomial:
        if node == cause or node not in self._graph.reach(cause):
            return self.constant(node == cause)
        return self._unknown("effect", cause, node)

    def _term(self, term: Parameter, unscaled: Container[str]) -> Polynomial:
        """A rescaled latent is the model's own times its unit."""
        if is_seen_covariance(term):
            return self.constant(self._truth.term(term))
        is_noise = term in self._graph.entries
        if is_noise:
            found = self._noises(*self._graph.entries[term])
        else:
            found = self._weight(term) if len(term) == 2 else self._effect(term[0], term[-1])
        for name, is_cause in ((term[0], not is_noise), (term[-1], False)):
            if name in self._rescaled and name not in unscaled:
                found *= self._unknown("unit", name) if is_cause else self._unknown("inverse", ("unit", name))
        return found

    def _in_terms(
        self, expression: sympy.Expr, terms: tuple[Parameter, ...], unscaled: Container[str] = ()
    ) -> Polynomial:
        return cast(
            Polynomial, in_terms(expression, terms, lambda term: self._term(term, unscaled), self._known)
        )

    def _of_quantity(self, part: sympy.Expr) -> Polynomial:
        return self._in_terms(part, self._quantity.terms, self._quantity.unscaled)

    def _markers(self, latent: str) -> list[str | None]:
        """The children in order, the first with a weight being the unit, and None if none may have one.

        A seen child has a weight if it has no other parent or `<->`, and covaries with a non-descendant.
        """
        graph, children = self._graph, sorted(self._graph.children[latent])
        expect(latent in self._rescaled and latent not in self._plain, "it sets a scale that is not free")
        for child in children:
            is_pure = child in graph.rows and graph.parents[child] == [latent] and not graph.siblings[child]
            if is_pure and self._truth.covariances[child].keys() - set(
                map(graph.rows.get, graph.reach(child))
            ):
                return [child]
        return [*children, None]

    def _determinant(
        self, loop: tuple[str, ...], remainder: Callable[[Polynomial], Polynomial]
    ) -> Polynomial:
        @cache
        def minor(columns: tuple[str, ...]) -> Polynomial:
            row, total = loop[-len(columns)], self.constant(not columns)
            for place, column in enumerate(columns):
                if column == row or column in self._graph.parents[row]:
                    entry = self.constant(-1) if column == row else remainder(self._weight((column, row)))
                    total -= (
                        self.constant((-1) ** place) * entry * minor(columns[:place] + columns[place + 1 :])
                    )
            return total

        return minor(loop)

    def _bound(self, bound: Saved) -> Polynomial:
        """It is not zero in an admissible rival."""
        kind, *numbers = name = frozen(bound["on"])
        if kind == "product":
            first, second = (self._graph.inequalities["constraint", number] for number in numbers)
            x = placeholder(0)
            expect({first.expression, second.expression} <= {x, -x}, "it multiplies no signs")
            parts, relation = first.parameters + second.parameters, ">="
            expression = first.expression * second.expression.xreplace({x: placeholder(1)})
        else:
            parts, expression, relation = self._graph.inequalities[name]
        value = WeightReader().read(bound["value"])
        sign = self._context.kept(signs_of, self._model).sign(value)
        expect(sign == -1 or (sign == 0 and relation == ">"), "a bound is not shown to be negative")
        # A unit that enters squared changes no sign.
        ends = Counter(term[end] for term in parts for end in (0, -1))
        squared = {"constraint": (), "product": [latent for latent, times in ends.items() if times % 2 == 0]}
        unscaled = squared.get(kind, self._rescaled)
        return self._in_terms(sympy.Mul(*expression.as_numer_denom()), parts, unscaled) - self._known(value)

    def _equation(self, name: Any, remainder: Callable[[Polynomial], Polynomial]) -> Polynomial:
        graph, quantity = self._graph, self._quantity
        match name:
            case "half-trek", noise, node if not self._has_half_trek(noise, node):
                return self._moment(noise, node)
            case "noises", first, second if first != second and second not in graph.siblings[first]:
                return self._noises(first, second)
            case "constraint" | "denominator" as part, int(number) if graph.others[number].relation == "==":
                parameters, expression, _ = graph.others[number]
                top, bottom = (self._in_terms(each, parameters) for each in expression.as_numer_denom())
                return top if part == "constraint" else self._non_zero(name, bottom)
            case "unit", latent:
                return self._non_zero(name, self._unknown("unit", latent))
            case "loop", member:
                (loop,) = (loop for loop in graph.model.loops if member in loop)
                return self._non_zero(name, self._determinant(loop, remainder))
            case "effect", cause, node if cause != node and any(
                term[:2] == (cause, "effect") and len(term) == 3 and term[2] in graph.reach(node)
                for term in quantity.terms
            ):
                return self._applied(node, lambda other: self._effect(cause, other))
            case ("quotient",):
                bottom = self._of_quantity(quantity.bottom)
                return self._unknown("quotient") * bottom - self._of_quantity(quantity.top)
            case ("divisor",) if not quantity.unscaled:
                return self._non_zero(name, self._of_quantity(quantity.bottom))
            case "bound", int(number):
                return self._non_zero(name, self._bound(self._proof["bounds"][number]))
            case "choice", ("scale", latent), option, child if (order := self._markers(latent)).index(
                child
            ) <= order.index(option):
                unit = self._truth.network.model.edges.get((latent, child), sympy.S.One)
                return self._weight((latent, child)) - self._known(unit if child == option else sympy.S.Zero)
            case "choice", ("noise" | "source", _) as demand, option, node:
                return self._carries(demand, option, node)
        raise Rejected("it uses an equation that a rival need not obey")

    def _carries(self, demand: Demand, option: Any, node: str) -> Polynomial:
        graph, (kind, subject) = self._graph, demand
        source, carrier = (option, (subject,)) if kind == "noise" else (subject, option)
        direction, reach = {} if source is None else self._directions[source], graph.reach(*carrier)
        if node in carrier:
            expect(
                kind == "noise" and (source is None or node in self._rescaled),
                "it sets a scale that is not free",
            )

        def entry(other: str) -> Polynomial:
            if other in graph.rows:
                return self.constant(direction.get(graph.rows[other], 0))
            return self._unknown("entry", demand, other) if other in reach else self.constant(0)

        return self._applied(node, entry) - self.constant(node in carrier)

    def _earlier(self, data: Saved, key: str) -> tuple[list[Polynomial], Premises]:
        expect(
            all(type(number) is int and number >= 0 for number in listed_in(data, key)), "it names no line"
        )
        lines = [self._lines[number] for number in data[key]]
        return [polynomial for polynomial, _ in lines], frozenset().union(
            *(premises for _, premises in lines)
        )

    def _line(self, line: Saved) -> tuple[Polynomial, Premises]:
        divisors, premises = self._earlier(line, "modulo")
        remainder = _remainders(divisors)
        if "equation" in line:
            source = self._equation(name := frozen(line["equation"]), remainder)
            premises |= {name[1:3]} if name[0] == "choice" else set()
        else:
            (source, *others), inherited = self._earlier(line, "from")
            premises |= inherited
            for other in others:
                source = source.raised_to(both := source.lead | other.lead) - other.raised_to(both)
        found = remainder(source)
        expect(found.terms, "a line of its trace is zero")
        return found, premises

    def _carrier(self, clique: list[str], source: Parameter) -> frozenset[str] | None:
        """The members that can load on a source, if they reach wherever its direction is not zero.

        A seen one on no loop at which the direction is zero can do so only to cancel an earlier member.
        """
        graph, direction, kept = self._graph, self._directions[source], list[str]()
        for node in clique:
            if (
                node in graph.looped
                or graph.rows.get(node, None) in (None, *direction)
                or node in graph.reach(*kept)
            ):
                kept.append(node)
        return frozenset(kept) if direction.keys() <= set(map(graph.rows.get, graph.reach(*kept))) else None

    def _meaning(self, demand: Demand, option: Any) -> Any:
        if demand[0] == "source":
            return frozenset(option)
        return slope(self._directions[option]) if demand[0] == "noise" and option is not None else option

    def _all_options(self, demand: Demand) -> set[Any]:
        graph, (kind, subject) = self._graph, demand
        if kind == "source":
            carriers = {found for clique in graph.cliques if (found := self._carrier(clique, subject))}
            return {carrier for carrier in carriers if not any(carrier < other for other in carriers)}
        if kind == "scale":
            return set(self._markers(subject))
        expect(kind == "noise" and subject in self._plain, "it makes a demand that a rival need not meet")
        slopes = {
            slope(each) for source, each in self._directions.items() if self._carrier([subject], source)
        }
        return slopes if subject in graph.rows and subject not in graph.looped else {*slopes, None}

    def _closure(self, case: Saved, chosen: dict[Demand, Any]) -> list[int]:
        divisors, premises = self._earlier(case, "modulo")
        once = Counter(demand for demand, _ in premises if demand[0] == "noise")
        for demand, option in premises:
            meaning, left = (
                self._meaning(demand, option),
                [chosen[demand]] if demand in chosen else self._options(demand),
            )
            is_granted = all(each <= meaning if demand[0] == "source" else each == meaning for each in left)
            expect(is_granted and once[demand] <= 1, "a case uses an equation of another")
        remainder, quantity = _remainders(divisors), self._quantity
        function = self._of_quantity(quantity.top) if quantity.bottom == 1 else self._unknown("quotient")
        factor, power = remainder(function), remainder(self.constant(1))
        system, places = System(self._context.point, self.budget), dict[Monomial, int]()
        for exponent in range(case["power"] + 1):
            row = {places.setdefault(key, len(places)): value for key, value in power.terms.items()}
            # Negative keys record the powers that a row is made of.
            if max(relation := system.reduced(row | {~exponent: 1})) < 0:
                expect(exponent == case["power"], "a case has a polynomial of another degree")
                return [relation.get(~k, 0) for k in range(exponent, -1, -1)]
            system.add(relation)
            power = remainder(power * factor) if exponent else factor
        raise Rejected("a case does not leave the quantity so few values")

    def _roots(self, case: Saved, chosen: dict[Demand, Any], depth: int) -> list[int]:
        limits.enforce(depth - 1, limits.NESTED_CASES, "nested cases")
        if "split" not in case:
            return list(gf_sqf_part(sympy.ZZ.map(self._closure(case, chosen)), self.prime, sympy.ZZ))
        demand, total = frozen(case["split"]), [sympy.ZZ.one]
        parts = {self._meaning(demand, frozen(part["option"])): part for part in listed_in(case, "cases")}
        expect(
            len(parts) == len(case["cases"]) and parts.keys() <= self._options(demand), "a case is no option"
        )
        for option in self._options(demand):
            made = {demand: option}
            if demand[0] == "source" and (noise := ("noise", min(option)))[1] in self._plain:
                made[noise] = direction = slope(self._directions[demand[1]])
                if direction not in ([chosen[noise]] if noise in chosen else self._options(noise)):
                    continue
            expect(option in parts, "a split leaves out a case")
            total = gf_lcm(total, self._roots(parts[option], chosen | made, depth + 1), self.prime, sympy.ZZ)
        return total

    @cached_property
    def roots(self) -> list[int]:
        """The coefficients, highest first, of a monic polynomial that has each value for a simple root."""
        return list(map(int, self._roots(self._proof, {}, 0)))
