"""The cumulants of a linear model, which are those of its noises under the map (I - B)⁻¹ in each index.

Noises that `<->` connect may depend on each other in any way, so their joint cumulants are free. Any others
have none (the connected set Markov property; Richardson 2003). A Gaussian noise has none above order 2.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, cached_property, reduce
from operator import add, mul

import sympy

from theorycheck.algebra.elimination import ReducedForm, Vector, add_multiple, eliminate
from theorycheck.algebra.fields import Scalar
from theorycheck.graphs.dag import Vertices
from theorycheck.identify.known.polynomial.graph import MixedGraph, Numbers
from theorycheck.models.constraints import is_effect
from theorycheck.models.names import cumulant_namer
from theorycheck.models.terms import Expression, Moment, Term

SIGMA, K = sympy.IndexedBase("Sigma"), sympy.IndexedBase("K")
_STEPS_PER_SYMBOL = 20
# A symmetric tensor, by its entries with rising indices.
Tensor = dict[Vertices, Scalar]


def entry_of(moment: Moment) -> sympy.Expr:
    names = map(sympy.Symbol, (*moment.names, *moment.given))
    return (SIGMA if len(moment.names) == 2 else K)[tuple(names)]


def connected_multisets(
    pairs: Iterable[tuple[int, int]], order: int, spend: Callable[[int], None] = lambda _: None
) -> list[Vertices]:
    """The multisets of `order` noises that the `pairs` connect. Each noise is paired with itself."""
    near = defaultdict(set)
    for first, second in pairs:
        near[first].add(second)
        near[second].add(first)
    terms: set[Vertices] = {(node,) for node in near}
    for _ in range(order - 1):
        spend(_STEPS_PER_SYMBOL * sum(len(near[term[0]]) for term in terms))
        terms = {tuple(sorted((*term, new))) for term in terms for node in term for new in near[node]}
    return sorted(terms)


def cumulant_symbols(
    graph: MixedGraph, order: int, spend: Callable[[int], None]
) -> dict[Vertices, sympy.Symbol]:
    name = cumulant_namer(graph.names, graph.model.symbols)
    nodes = {n for n, part in enumerate(graph.variances) if part not in graph.gaussian} - graph.noiseless
    keys = connected_multisets(filter(nodes.issuperset, graph.entries.values()), order, spend)
    return {key: sympy.Symbol(name(graph.names[node] for node in key)) for key in keys}


class Cumulants:
    """Those of `numbers`, where `draw` gives each free cumulant of the noises by its symbol."""

    def __init__(self, numbers: Numbers, draw: Callable[[sympy.Symbol], Scalar] | None = None) -> None:
        self.numbers, self.graph, self.field = numbers, numbers.graph, numbers.field
        self._draw = draw or (lambda symbol: self.field.symbol(symbol.name))
        self.of_noises, self._contracted = cache(self._of_noises), cache(self._contract)
        self.row = cache(self._row)

    def _of_noises(self, order: int) -> Tensor:
        graph, values = self.graph, self.numbers.values
        if order == 2:
            return {tuple(sorted(ends)): values[part] for part, ends in graph.entries.items() if values[part]}
        symbols = cumulant_symbols(graph, order, self.numbers.budget.spend)
        return {key: self._draw(symbol) for key, symbol in symbols.items()}

    @cached_property
    def _upward(self) -> ReducedForm:
        """The graph with its edges turned round, and so with its nodes numbered from the end."""
        graph, numbers, last = self.graph, self.numbers, self.graph.size - 1

        def parents(turned: int) -> Vector:
            edges = (
                (node, (graph.names[node], graph.names[last - turned]))
                for node in graph.parents[last - turned]
            )
            return {last - node: numbers.values.get(edge, self.field.one) for node, edge in edges}

        return ReducedForm(
            graph.size, self.field.one, parents, watched=range(graph.size), meter=numbers.charge
        )

    def _row(self, index: int) -> Vector:
        """The multiples of the noises in a node or, for the complement of a node's number, in its noise."""
        last = self.graph.size - 1
        if index < 0:
            return {~index: self.field.one}
        return {last - node: effect for node, effect in self._upward.column(last - index).items()}

    def _contract(self, order: int, indices: Vertices) -> Tensor:
        if not indices:
            return self.of_noises(order)
        row, total = self.row(indices[-1]), Tensor()
        for key, value in self._contracted(order, indices[:-1]).items():
            shares = {key[:n] + key[n + 1 :]: row[node] for n, node in enumerate(key) if node in row}
            self.numbers.charge(value, shares)
            add_multiple(total, value, shares)
        return total

    def joint(self, *indices: int) -> Scalar:
        """Of nodes, or of their noises where a number is complemented."""
        return self._contracted(len(indices), tuple(sorted(indices))).get((), self.field.zero)

    def term(self, term: Term) -> Scalar:
        """It raises ZeroDivisionError for an effect or a partial covariance that is not defined."""
        graph, zero = self.graph, self.field.zero
        if not isinstance(term, Moment):
            if not is_effect(term):
                return self.numbers.values[term]
            cause, outcome = graph.place[term[0]], graph.place[term[-1]]
            return self.row(outcome).get(cause, zero) / (
                self.row(cause).get(cause, zero) if cause in graph.looped else self.field.one
            )
        nodes, given = ([graph.rows[name] for name in names] for names in term)
        if not given:
            return self.joint(*nodes)
        # The Schur complement.
        rows = [{b: x for b in (*given, nodes[1]) if (x := self.joint(a, b))} for a in (*given, nodes[0])]
        for node in given:
            if node not in (pivot := rows.pop(0)):
                raise ZeroDivisionError
            rows = [eliminate(row, node, pivot, self.numbers.charge) for row in rows]
        return rows[0].get(nodes[1], zero)

    def value(self, expression: Expression, part: sympy.Expr | None = None) -> Scalar:
        """That of an expression, or of a `part` of it."""
        value = expression.value if part is None else part
        terms = {s.name: self.term(term) for s, term in expression.terms.items() if value.has(s)}
        return self.field.element(value, self.numbers.known | terms)

    def of_formula(self, formula: sympy.Expr) -> Scalar:
        """That of an expression in `Sigma` and `K`, in which each shared part is worked out once."""

        @cache
        def value(part: sympy.Expr) -> Scalar:
            if isinstance(part, sympy.Indexed):
                names = tuple(index.name for index in part.indices)
                return self.term(Moment(names[:2], names[2:]) if part.base == SIGMA else Moment(names))
            if part.is_Pow:
                return self.field.power(value(part.base), int(part.exp))
            return (
                self.field.element(part, self.numbers.known)
                if part.is_Atom
                else reduce(add if part.is_Add else mul, map(value, part.args))
            )

        return value(formula)
