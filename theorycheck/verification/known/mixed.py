"""A model with its `<->`, its Gaussian marks and its variances, and the numbers that it gives in any field.

The verifier takes from the model layer only what a text means: its graph, and its true variances.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cached_property, reduce
from operator import add, mul
from typing import Any, NamedTuple

import sympy
from sympy.polys.matrices import DomainMatrix

from theorycheck.core import limits
from theorycheck.formats.graphs.language import parse
from theorycheck.models.constrained.truth import true_parameters
from theorycheck.models.constraints import (
    Constraint,
    Parameter,
    covariance,
    effect_of,
    error_of,
    is_effect,
    is_seen_covariance,
    placeholder,
)
from theorycheck.models.expressions import function_of
from theorycheck.models.model import constraints_of, gaussian_errors
from theorycheck.verification.context import Context, Rejected, Saved, expect, listed_in, one_of

# An element of one of SymPy's domains, or a polynomial.
Element = Any
Lookup = Callable[[Parameter], Element]
Column = dict[str, Element]


def frozen(data: Any) -> Any:
    """A name that JSON has turned into lists."""
    return tuple(map(frozen, data)) if isinstance(data, list) else data


def evaluated(expression: sympy.Expr, atom: Callable[[sympy.Expr], Element]) -> Element:
    if expression.is_Atom:
        return atom(expression)
    if expression.is_Pow:
        power = reduce(mul, [evaluated(expression.base, atom)] * abs(int(expression.exp)))
        return power if expression.exp > 0 else atom(sympy.S.One) / power
    return reduce(add if expression.is_Add else mul, (evaluated(part, atom) for part in expression.args))


def in_terms(
    expression: sympy.Expr, terms: tuple[Parameter, ...], term: Lookup, atom: Callable[[sympy.Expr], Element]
) -> Element:
    named = {placeholder(place): each for place, each in enumerate(terms)}
    return evaluated(expression, lambda part: term(named[part]) if part in named else atom(part))


class MixedNetwork:
    """A measured variable is hidden, and has a seen child of weight 1. `entries` has the two nodes of each
    variance and covariance, and `rows` the variable that each seen node shows."""

    def __init__(self, context: Context, text: str) -> None:
        self.model = model = parse(text)
        errors = context.as_typed(text).errors
        self.fixed, self.ties, self.others = constraints_of(model)
        self.nodes = [*model.causal_order, *errors]
        limits.enforce(len(self.nodes), limits.KNOWN_VARIABLES, "variables for a known graph")
        self.rows = {name: name for name, kind in model.kinds.items() if kind == "observed"} | errors
        self.measurements = [(name, label) for label, name in errors.items()]
        self.variance = {name: error_of(errors[name]) if name in errors else (name,) for name in self.nodes}
        self.entries = {parameter: (node, node) for node, parameter in self.variance.items()}
        self.arcs = {covariance(*pair): (min(pair), max(pair)) for pair in model.bidirected}
        self.entries |= self.arcs
        self.gaussian = model.gaussian | {
            label for label, name in errors.items() if name in gaussian_errors(model)
        }
        self.parents: dict[str, list[str]] = {node: [] for node in self.nodes}
        self.children: dict[str, list[str]] = {node: [] for node in self.nodes}
        for parent, child in (*model.edges, *self.measurements):
            self.parents[child].append(parent)
            self.children[parent].append(child)
        self.siblings = {
            node: {end for pair in self.arcs.values() if node in pair for end in pair} for node in self.nodes
        }
        self.looped = {name for loop in model.loops for name in loop}
        values = true_parameters(model).values if self.others else {}
        self.noisy = {node for node in self.nodes if values.get(self.variance[node]) != 0}

    def reach(self, *nodes: str) -> set[str]:
        found, pending = set(nodes), list(nodes)
        for node in pending:
            pending += set(self.children[node]) - found
            found.update(self.children[node])
        return found

    @cached_property
    def plain(self) -> set[str]:
        """The nodes that have to carry a true direction alone, or have a zero column."""
        return {node for node in self.noisy - self.gaussian if not self.siblings[node]}

    @cached_property
    def cliques(self) -> list[list[str]]:
        import networkx

        graph = networkx.Graph(list(self.arcs.values()))
        graph.add_nodes_from(self.noisy)
        found: list[list[str]] = []
        for clique in networkx.find_cliques(graph):
            found.append(sorted(clique, key=self.nodes.index))
            limits.enforce(len(found), limits.CLIQUES, "maximal cliques of <->")
        return found

    @cached_property
    def inequalities(self) -> dict[Hashable, Constraint]:
        """By name: the stated ones, and that no variance or minor of two noises is negative."""
        x, y, z = map(placeholder, range(3))
        found: dict[Hashable, Constraint] = {
            ("variance", n): Constraint((p,), x, ">=") for n, p in self.variance.items()
        }
        for arc, (a, b) in self.arcs.items():
            found["minor", a, b] = Constraint(((a,), (b,), arc), x * y - z**2, ">=")
        return found | {
            ("constraint", n): other for n, other in enumerate(self.others) if other.relation != "=="
        }


class Parametrised:
    """A network at `values` of its parameters in `domain`, into which `atom` takes numbers and symbols."""

    def __init__(
        self,
        network: MixedNetwork,
        domain: Any,
        atom: Callable[[sympy.Expr], Element],
        values: Mapping[Parameter, sympy.Expr],
    ) -> None:
        self.network, self.domain, self.atom = network, domain, atom
        self.values = {parameter: evaluated(value, atom) for parameter, value in values.items()}
        self.values |= dict.fromkeys(network.measurements, domain.one)

    def matrix(self, rows: list[Column]) -> DomainMatrix:
        place = {node: number for number, node in enumerate(self.network.nodes)}
        entries = ({place[node]: value for node, value in row.items() if value} for row in rows)
        return DomainMatrix(
            {n: row for n, row in enumerate(entries) if row}, (len(rows), len(place)), self.domain
        )

    def _by_node(self, matrix: DomainMatrix) -> dict[str, Column]:
        nodes, rows = self.network.nodes, matrix.to_dod()
        return {
            node: {nodes[k]: value for k, value in rows.get(n, {}).items()} for n, node in enumerate(nodes)
        }

    @cached_property
    def _total(self) -> DomainMatrix:
        """(I - B)⁻¹, transposed."""
        nodes, children, one = self.network.nodes, self.network.children, self.domain.one
        rows = [
            {child: -self.values[node, child] for child in children[node]} | {node: one} for node in nodes
        ]
        both, pivots = (
            self.matrix(rows).hstack(self.matrix([{node: one} for node in nodes])).rref(method="GJ")
        )
        expect(pivots == tuple(range(len(nodes))), "I - B is singular at its weights")
        return both[:, len(nodes) :]

    @cached_property
    def columns(self) -> dict[str, Column]:
        return self._by_node(self._total)

    def noises(self) -> dict[str, Column]:
        rows: dict[str, Column] = {node: {} for node in self.network.nodes}
        for parameter, (first, second) in self.network.entries.items():
            if value := self.values[parameter]:
                rows[first][second] = rows[second][first] = value
        return rows

    def seen(self, column: Column) -> Column:
        return {self.network.rows[node]: x for node, x in column.items() if x and node in self.network.rows}

    @cached_property
    def covariances(self) -> dict[str, Column]:
        """Of what is seen, by the names of the variables."""
        every = self._by_node(
            self._total.transpose() * self.matrix(list(self.noises().values())) * self._total
        )
        return {name: self.seen(every[node]) for node, name in self.network.rows.items()}

    def term(self, term: Parameter) -> Element:
        if is_seen_covariance(term):
            return self.covariances[term[0]].get(term[-1], self.domain.zero)
        if not is_effect(term):
            return self.values[term]
        if term[0] not in (column := self.columns[term[0]]):
            raise ZeroDivisionError("setting the cause leaves a loop with no solution")
        return column.get(term[-1], self.domain.zero) / column[term[0]]

    def of(self, expression: sympy.Expr, terms: tuple[Parameter, ...]) -> Element:
        return in_terms(expression, terms, self.term, self.atom)


class TrueData(Parametrised):
    """The model at its own parameters."""

    def __init__(self, network: MixedNetwork, domain: Any, atom: Callable[[sympy.Expr], Element]) -> None:
        values, self.ratios, _ = true_parameters(network.model)
        super().__init__(network, domain, atom, values)

    @cached_property
    def directions(self) -> dict[Parameter, Column]:
        """Those of the non-Gaussian sources, unless they are zero."""
        network, found, zero = self.network, {}, self.domain.zero
        for source, (first, second) in network.entries.items():
            if self.values[source] and network.gaussian.isdisjoint((first, second)):
                column = dict(self.columns[first])
                for node, entry in self.columns[second].items() if first != second else ():
                    column[node] = column.get(node, zero) + self.atom(self.ratios[source]) * entry
                found[source] = self.seen(column)
        return {source: direction for source, direction in found.items() if direction}

    def positives(self) -> Iterator[Element]:
        """What is not negative at the truth, where each `<->` is a cause that leaves its ends some noise."""
        yield from (self.of(value, parts) for parts, value, _ in self.network.inequalities.values())
        own = {node: self.values[parameter] for node, parameter in self.network.variance.items()}
        for arc, (first, second) in self.network.arcs.items():
            yield (share := self.values[arc] / (ratio := self.atom(self.ratios[arc])))
            own[first], own[second] = own[first] - share, own[second] - share * ratio * ratio
        yield from own.values()


def slope(column: Column) -> Hashable:
    """What multiples of one vector share."""
    return frozenset((name, entry / column[min(column)]) for name, entry in column.items())


class Quantity(NamedTuple):
    """`top` over `bottom`, in the placeholders of `terms`. No scale of `unscaled` changes it."""

    terms: tuple[Parameter, ...]
    top: sympy.Expr = placeholder(0)
    bottom: sympy.Expr = sympy.S.One
    unscaled: frozenset[str] = frozenset()

    def at(self, numbers: Parametrised) -> Element | None:
        try:
            top, bottom = (numbers.of(part, self.terms) for part in (self.top, self.bottom))
        except ZeroDivisionError:
            return None
        return top / bottom if bottom else None


EXISTENCE = Quantity((), sympy.S.Zero)


def quantity_in(data: Saved, ends: list[str], graph: MixedNetwork) -> Quantity:
    """The effect or weight at `ends`. For the model, `markers` has the units of latents."""
    if data["about"] == "quantity":
        expect(not (ends or data.get("markers")), "a quantity has neither variables nor markers")
        return Quantity(*function_of(graph.model, data["expression"]))
    about, markers, (first, second) = (
        one_of(data, "about", "model", "weight", "effect"),
        data.get("markers", {}),
        ends,
    )
    expect(about == "model" or not markers, "only the model can be identified up to scales")
    expect(
        listed_in(data, "up_to_scale") == list(markers) if "up_to_scale" in data else True,
        "its markers are others",
    )
    if about == "effect":
        expect(graph.model.kinds.keys() >= set(ends), "it names no effect")
        return Quantity((effect_of(first, second),))

    def path(name: str) -> list[Parameter]:
        if name in markers and graph.model.kinds[name] != "latent":
            raise Rejected("only a latent's scale can be open")
        return [(name, markers[name]), *path(markers[name])] if name in markers else []

    above, below = [(first, second), *path(second)], path(first)
    expect(graph.model.edges.keys() >= {*above, *below}, "it names no edge")
    symbols = list(map(placeholder, range(len(above) + len(below))))
    top, bottom = sympy.Mul(*symbols[: len(above)]), sympy.Mul(*symbols[len(above) :])
    return Quantity((*above, *below), top, bottom, frozenset(markers if symbols[1:] else ()))
