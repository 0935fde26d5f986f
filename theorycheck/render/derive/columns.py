"""Any model's equations and mixing matrix as terms, with latents where they are and loops allowed."""

from collections.abc import Sequence

import sympy

from theorycheck.algebra.elimination import metered
from theorycheck.algebra.fields import Field
from theorycheck.core import limits
from theorycheck.identify.known.engine.diagram import Diagram, diagram_of
from theorycheck.identify.known.engine.directions import TrueColumns
from theorycheck.identify.known.tracing import W
from theorycheck.models.effects import term_budget
from theorycheck.models.model import Model
from theorycheck.models.names import name_text
from theorycheck.render.derive.equations import (
    Identity,
    Term,
    applied,
    bold,
    combination,
    equal,
    matrix,
    noise,
    primed,
    tidy,
    variable,
)
from theorycheck.render.derive.terms import DERIVED_TERMS, DERIVED_VARIABLES
from theorycheck.render.latex import error_latex
from theorycheck.render.notation import name_latex

# Solving a loop passes through more terms than its solution has.
_WORKING_TERMS = 50 * DERIVED_TERMS


class ColumnTerms:
    """The nodes are the variables, and for each measured one its measurement.

    `total[c, j]` is what the noise of node j adds to node c. The exact core computes it, and SymPy checks
    it in each structural equation.
    """

    def __init__(self, model: Model, rows: Sequence[str] = ()) -> None:
        limits.enforce(len(model.kinds), DERIVED_VARIABLES, "variables for a derivation")
        self.model, self.graph = model, diagram_of(model)
        self.rows, self.nodes = list(rows or self.graph.rows), range(self.graph.size)
        field = Field(model.symbols)
        meter = metered(field, term_budget(_WORKING_TERMS))
        effects = TrueColumns(self.graph, field, meter).propagation(watched=self.nodes)
        columns = [effects.column(node) for node in self.nodes]
        terms = sum(field.term_count(entry) for column in columns for entry in column.values())
        limits.enforce(terms, DERIVED_TERMS, "expanded terms for a derivation")
        self.total = sympy.Matrix(
            [[field.expression(column.get(node, field.zero)) for column in columns] for node in self.nodes]
        )

    def node(self, node: int, value: object = None) -> Term:
        return node_term(self.graph, node, value)

    def noise(self, node: int) -> Term:
        name = self.graph.names[self.graph.variable_at[node]]
        # No weight can have such a name, so a noise is never confused with one.
        symbol = sympy.Symbol(f"N({self.graph.names[node]})")
        if node < self.graph.first_error:
            return noise(name, symbol)
        return Term(error_latex(name), f"error({name_text(name)})", symbol, len(name) + 1)

    def column(self, node: int) -> Term:
        """The effects of a node's noise on what is seen."""
        name, value = self.node(node), self.total[[self.graph.rows[row] for row in self.rows], node]
        return Term(f"w_{{{name.latex}}}", f"w({name.text})", value, name.width + 1)

    def unit(self, node: int) -> Term:
        name, value = self.node(node), sympy.eye(len(self.rows))[:, self.rows.index(self.graph.row_of[node])]
        return Term(f"e_{{{name.latex}}}", f"e({name.text})", value, name.width + 1)

    def mixing(self, nodes: Sequence[int]) -> Identity:
        value = sympy.Matrix.hstack(*(self.column(node).value for node in nodes))
        return equal(bold("W", value), matrix(value, [*map(variable, self.rows)], [*map(self.column, nodes)]))

    def column_equation(self, node: int) -> Identity:
        links = (self.graph.links[index] for index in self.graph.out[node])
        own = [(1, self.unit(node))] if node in self.graph.seen else []
        parts, column = [*own, *((b, self.column(child)) for _, child, b, _ in links)], self.column(node)
        return equal(column, combination(parts) if parts else Term("0", "0", 0 * column.value))

    def values(self, noises: Sequence[Term]) -> list[Term]:
        """Each node as its sum of `noises`."""
        sums = self.total * sympy.Matrix([each.value for each in noises])
        return [self.node(node, sums[node]) for node in self.nodes]

    def structural(self, nodes: Sequence[Term], noises: Sequence[Term]) -> list[Identity]:
        def equation(node: int) -> Identity:
            parents = [(b, nodes[parent]) for parent, child, b, _ in self.graph.links if child == node]
            return equal(nodes[node], combination([*parents, (1, noises[node])]))

        return list(map(equation, self.nodes))

    def effect(self, cause: str, outcome: str, mark: str = "") -> Term:
        """The effect of setting `cause`."""
        start, end = map(self.graph.names.index, (cause, outcome))
        return primed(tau(tidy(self.total[end, start] / self.total[start, start])), mark)

    def covariance(self, entry: sympy.Indexed) -> Term:
        """`Sigma[a, b]` in the variances of the noises."""
        first, second = (self.total[self.graph.rows[index.name], :] for index in entry.indices)
        variances = (applied("var", [self.noise(n)], sympy.Symbol(f"var({n})")) for n in self.nodes)
        return combination((tidy(a * b), v) for a, b, v in zip(first, second, variances, strict=True))

    def _entry(self, entry: sympy.Indexed) -> sympy.Expr:
        row, column = (index.name for index in entry.indices)
        if entry.base == W:
            return self.total[self.graph.rows[row], self.graph.names.index(column)]
        return self.covariance(entry).value

    def evaluated(self, formula: sympy.Expr) -> sympy.Expr:
        """What a formula in the entries of W or Sigma comes to in this model, in lowest terms."""
        values = {entry: self._entry(entry) for entry in formula.atoms(sympy.Indexed)}
        symbols = {entry: sympy.Symbol(f"entry {number}") for number, entry in enumerate(values)}
        plain = formula.xreplace(symbols)
        weights = plain.free_symbols - {*symbols.values()}
        field = Field([*weights, *values.values()])
        given = {symbol.name: field.symbol(symbol.name) for symbol in weights}
        given |= {symbols[entry].name: field.element(value) for entry, value in values.items()}
        return field.expression(field.element(plain, given))


def node_term(graph: Diagram, node: int, value: object = None) -> Term:
    name = graph.names[graph.variable_at[node]]
    if node < graph.first_error:
        return variable(name, value)
    return Term(rf"\widetilde{{{name_latex(name)}}}", f"seen({name_text(name)})", value, len(name))


def tau(value: sympy.Expr) -> Term:
    return Term(r"\tau", "effect", value, 1)
