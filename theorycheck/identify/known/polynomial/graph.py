"""A graph with its `<->`, the numbers that its parameters give, and the quantities that are asked for."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any, NamedTuple, cast

import sympy

from theorycheck.algebra.elimination import ReducedForm, Vector, add_multiple, combination
from theorycheck.algebra.fields import Field, Scalar, Substituted
from theorycheck.algebra.residues import Matrix, Residues
from theorycheck.core import limits
from theorycheck.core.limits import Budget
from theorycheck.graphs.dag import bits
from theorycheck.identify.known.diagram import Diagram
from theorycheck.models.constrained.truth import true_parameters
from theorycheck.models.constraints import (
    Constraint,
    Parameter,
    covariance,
    effect_of,
    error_of,
    is_seen_covariance,
    placeholder,
)
from theorycheck.models.model import Model, arcs_of, gaussian_errors

InequalityName = tuple[str | int, ...]
Values = dict[Parameter, Scalar]
# A noise's parameter stands for the noise, and a covariance for the one linear cause behind it.
Noises = frozenset[Parameter]
# 1, 0 or -1, or None if it is not known.
Sign = Callable[[Scalar], int | None]
FIRST = placeholder(0)
_MINOR = placeholder(0) * placeholder(1) - placeholder(2) ** 2


class MixedGraph(Diagram):
    """A diagram in which each `<->` stays a covariance of two noises.

    `variances` has the parameter of each node's noise, and `entries` the two nodes of each variance and
    covariance. `siblings` are the other ends of a node's `<->`.
    """

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.place = self.node
        self.variances: list[Parameter] = [(name,) for name in self.names[: self.first_error]]
        self.variances += [error_of(self.names[node]) for node in self.variable_at[self.first_error :]]
        self.entries = {parameter: (node, node) for node, parameter in enumerate(self.variances)}
        self.arcs = sorted(covariance(*pair) for pair in arcs_of(model))
        self.siblings: list[set[int]] = [set() for _ in self.names]
        for arc in self.arcs:
            first, second = self.entries[arc] = self.place[arc[0]], self.place[arc[2]]
            self.siblings[first].add(second)
            self.siblings[second].add(first)
        self.true = true_parameters(model)
        self.parameters: list[Parameter] = [*model.edges, *self.entries]
        self.gaussian = frozenset(
            [*((name,) for name in model.gaussian), *map(error_of, gaussian_errors(model))]
        )

    @cached_property
    def noiseless(self) -> frozenset[int]:
        values = self.true.values if self.constraints.others else {}
        return frozenset(node for node, parameter in enumerate(self.variances) if values.get(parameter) == 0)

    @cached_property
    def is_generic(self) -> bool:
        """A quick test: each free parameter and each tie has its own symbol, and nothing else binds them."""
        (fixed, tied, others), values = self.constraints, self.true.values
        copies = {edge for tie in tied for edge in sorted(tie)[1:]}
        own = [
            values[p]
            for p in self.parameters
            if p not in copies and not (p in fixed and values[p].is_Rational)
        ]
        return not others and len({value for value in own if value.is_Symbol}) == len(own)

    @cached_property
    def rescaled(self) -> frozenset[str]:
        """The latents on no loop that no fixed weight or tie touches. The equations choose their units."""
        named = {name for edge in self.constraints.fixed.union(*self.constraints.tied) for name in edge}
        return frozenset(self.names[node] for node in self.latents if node not in self.looped) - named

    @cached_property
    def inequalities(self) -> dict[InequalityName, Constraint]:
        """By name, what an admissible rival keeps from being negative: constraints, variances and minors."""
        others = enumerate(self.constraints.others)
        found: dict[InequalityName, Constraint]
        found = {("constraint", number): other for number, other in others if other.relation != "=="}
        # The signs of two weights can contradict each other, whatever the sign of a latent that they share.
        signs = {name[1]: each for name, each in found.items() if each.expression in (FIRST, -FIRST)}
        for (one, first_sign), (other, second_sign) in combinations(signs.items(), 2):
            parts = first_sign.parameters + second_sign.parameters
            if not self.rescaled.isdisjoint(set(parts[0]) & set(parts[1])):
                product = first_sign.expression * second_sign.expression.xreplace({FIRST: placeholder(1)})
                found["product", one, other] = Constraint(parts, product, ">=")
        for parameter, (first, second) in self.entries.items():
            if first == second:
                found["variance", self.names[first]] = Constraint((parameter,), FIRST, ">=")
            else:
                parts = self.variances[first], self.variances[second], parameter
                found["minor", *parameter[::2]] = Constraint(parts, _MINOR, ">=")
        return found

    def between(self, cause: int, outcome: int) -> list[int]:
        return [node for node in bits(self.reach[cause]) if self.reach[node] >> outcome & 1]


def named(values: list[Scalar]) -> dict[str, Scalar]:
    return {placeholder(place).name: value for place, value in enumerate(values)}


class Numbers:
    """A graph at some `values` of its parameters. `known` gives values to the symbols in its constraints."""

    def __init__(
        self, graph: MixedGraph, field: Field, values: Values, budget: Budget, known: Substituted = None
    ) -> None:
        self.graph, self.field, self.values, self.budget = graph, field, values, budget
        self.known = dict(known or {})

    def evaluated(self, expression: sympy.Expr, terms: tuple[Parameter, ...]) -> Scalar:
        """An expression in the placeholders of `terms`. It raises ZeroDivisionError where it has no value."""
        return self.field.element(expression, self.known | named(list(map(self.term, terms))))

    def term(self, term: Parameter) -> Scalar:
        if term in self.values:
            return self.values[term]
        if is_seen_covariance(term):
            return cast(Scalar, self.covariances[self.graph.rows[term[0]], self.graph.rows[term[2]]])
        column, zero = self.columns[cause := self.graph.place[term[0]]], self.field.zero
        return column.get(self.graph.place[term[2]], zero) / column.get(cause, zero)

    def _weights_out(self, node: int) -> Vector:
        graph = self.graph
        edges = ((child, (graph.names[node], graph.names[child])) for child in graph.children[node])
        return {child: self.values.get(edge, self.field.one) for child, edge in edges}

    def charge(self, factor: Scalar, vector: Mapping[Any, Scalar]) -> None:
        self.budget.spend(
            len(vector) * max((self.field.price(factor, x) for x in vector.values()), default=0)
        )

    def matrix(self, rows: list[Vector]) -> Matrix:
        """Modulo a prime, with a column for each node."""
        entries = ((row, key, value) for row, vector in enumerate(rows) for key, value in vector.items())
        return cast(Residues, self.field).matrix(len(rows), self.graph.size, entries)

    @cached_property
    def total(self) -> Matrix:
        """Modulo a prime, the transpose of T = (I - B)⁻¹."""
        limits.enforce(size := self.graph.size, limits.COVARIANCE_PARAMETERS, "variables for the solver")
        identity = self.matrix([{node: self.field.one} for node in range(size)])
        return (identity - self.matrix(list(map(self._weights_out, range(size))))).inv()

    @cached_property
    def columns(self) -> list[Vector]:
        """The effects of each node's noise on all the nodes."""
        if isinstance(self.field, Residues):
            return [{key: x for key, x in enumerate(row) if x} for row in self.total.tolist()]
        nodes = range(self.graph.size)
        form = ReducedForm(len(nodes), self.field.one, self._weights_out, watched=nodes, meter=self.charge)
        return list(map(form.column, nodes))

    def noise_rows(self) -> list[Vector]:
        rows: list[Vector] = [{} for _ in self.graph.names]
        for parameter, (first, second) in self.graph.entries.items():
            if value := self.values[parameter]:
                rows[first][second] = rows[second][first] = value
        return rows

    @cached_property
    def covariances(self) -> Matrix:
        """Of all the nodes, by [row, column]: T Ω Tᵀ."""
        if isinstance(self.field, Residues):
            return self.total.transpose() * self.matrix(self.noise_rows()) * self.total
        rows: list[Vector] = [{} for _ in self.graph.names]
        for node, noises in enumerate(self.noise_rows()):
            with_noise = combination(
                ((x, self.columns[k]) for k, x in noises.items()), self.field, self.budget
            )
            for row, effect in self.columns[node].items():
                self.charge(effect, with_noise)
                add_multiple(rows[row], effect, with_noise)
        entries = {(row, key): value for row, vector in enumerate(rows) for key, value in vector.items()}
        return defaultdict(lambda: self.field.zero, entries)

    def obeys(self, sign: Sign, *, only_stated: bool = False) -> bool:
        """Whether the graph's inequalities surely hold."""
        with suppress(ZeroDivisionError):
            return all(
                sign(self.evaluated(expression, parameters)) in ((1,) if relation == ">" else (0, 1))
                for name, (parameters, expression, relation) in self.graph.inequalities.items()
                if name[0] == "constraint" or not only_stated
            )
        return False

    def is_admissible(self, sign: Sign) -> bool:
        """Ω is positive semidefinite if elimination meets no negative pivot, nor a zero one in a row."""
        rows = self.noise_rows()
        for node, row in enumerate(rows):
            if row and (node not in row or sign(row[node]) != 1):
                return False
            for other in row.keys() - {node}:
                add_multiple(rows[other], -row[other] / row[node], row)
        return self.obeys(sign, only_stated=True)


class Truth(Numbers):
    """A model at its own weights, and with generic noises, in `field` or at the values `known`."""

    def __init__(self, graph: MixedGraph, field: Field, budget: Budget, known: Substituted = None) -> None:
        expressions, self._ratios, _ = graph.true
        values = {parameter: field.element(value, known) for parameter, value in expressions.items()}
        super().__init__(graph, field, values, budget, known)

    def loadings(self, source: Parameter) -> Vector:
        """The multiples of a source in the noises."""
        first, second = self.graph.entries[source]
        ratio = {} if first == second else {second: self.field.element(self._ratios[source], self.known)}
        return {first: self.field.one} | ratio

    def effects(self, source: Parameter) -> Vector:
        """The effects of a source on all the nodes."""
        terms = ((factor, self.columns[node]) for node, factor in self.loadings(source).items())
        return combination(terms, self.field, self.budget)

    def direction(self, source: Parameter) -> dict[str, Scalar]:
        """Its effects on what is seen, by the names of the variables."""
        row_of = self.graph.row_of
        return {row_of[node]: effect for node, effect in self.effects(source).items() if node in row_of}

    def sources(self, gaussian: Noises) -> list[Parameter]:
        """The non-Gaussian ones. The cause behind a `<->` is Gaussian if either end is."""
        variances = self.graph.variances
        return [
            source
            for source, ends in self.graph.entries.items()
            if self.values[source] and gaussian.isdisjoint(variances[end] for end in ends)
        ]

    def positives(self) -> list[Scalar]:
        """What is positive at the truth, where each `<->` is one cause and leaves its ends some noise."""
        graph, own = self.graph, [self.values[parameter] for parameter in self.graph.variances]
        found = [self.evaluated(each.expression, each.parameters) for each in graph.inequalities.values()]
        for arc in graph.arcs:
            (first, _), (second, ratio) = self.loadings(arc).items()
            found.append(share := self.values[arc] / ratio)
            own[first], own[second] = own[first] - share, own[second] - share * ratio * ratio
        return [*found, *own]


class Estimand(NamedTuple):
    """`top` over `bottom`, in the placeholders of `terms`, which are parameters, effects and covariances.

    One with `unscaled` latents is a weight that does not change with their scales. It has any value where
    both `top` and `bottom` are zero; any other has none where `bottom` is.
    """

    terms: tuple[Parameter, ...]
    top: sympy.Expr = FIRST
    bottom: sympy.Expr = sympy.S.One
    unscaled: frozenset[str] = frozenset()

    @classmethod
    def effect(cls, cause: str, outcome: str) -> "Estimand":
        return cls((effect_of(cause, outcome),))

    @classmethod
    def sum_of_products(cls, products: list[list[Parameter]]) -> "Estimand":
        terms = tuple(dict.fromkeys(term for product in products for term in product))
        return cls(
            terms, sympy.Add(*(sympy.Mul(*(placeholder(terms.index(t)) for t in p)) for p in products))
        )

    @classmethod
    def weight(cls, edge: Parameter, markers: dict[str, str]) -> "Estimand":
        """`markers` has, for each latent whose scale is set aside, the child whose weight is its unit."""

        def path(name: str) -> list[Parameter]:
            return [(name, markers[name]), *path(markers[name])] if name in markers else []

        above, below = [edge, *path(edge[1])], path(edge[0])
        if len(above) + len(below) == 1:
            return cls((edge,))
        symbols = list(map(placeholder, range(len(above) + len(below))))
        top, bottom = sympy.Mul(*symbols[: len(above)]), sympy.Mul(*symbols[len(above) :])
        return cls((*above, *below), top, bottom, frozenset(markers))

    def at(self, numbers: Numbers) -> Scalar | None:
        try:
            if self.top == FIRST and self.bottom is sympy.S.One:
                return numbers.term(self.terms[0])
            return numbers.evaluated(self.top, self.terms) / numbers.evaluated(self.bottom, self.terms)
        except ZeroDivisionError:
            return None


# Asks only whether there is a solution.
EXISTENCE = Estimand((), sympy.S.Zero)


@lru_cache(maxsize=256)
def slopes_of(expression: sympy.Expr, terms: int) -> list[sympy.Expr]:
    return [expression.diff(placeholder(place)) for place in range(terms)]
