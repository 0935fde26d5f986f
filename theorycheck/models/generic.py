"""A graph with generic weights, for what has to hold whatever its free weights are."""

from collections.abc import Container
from itertools import count
from typing import Any

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.models.constrained.text import constraint_text
from theorycheck.models.constrained.truth import true_parameters
from theorycheck.models.constraints import covariance, placeholder
from theorycheck.models.looks import PLAIN
from theorycheck.models.model import Model, arcs_of, changed, constraints_of, contents_of


def with_generic_weights(graph: Model, taken: Container[sympy.Symbol]) -> Model:
    """The graph with a new symbol on each free edge and each tie."""
    constraints = constraints_of(graph)
    kept = {*constraints.fixed, *(part for other in constraints.others for part in other.parameters)}
    symbols = (symbol for number in count(1) if (symbol := sympy.Symbol(f"g{number}")) not in taken)
    edges = dict(graph.edges)
    tied = {edge for tie in constraints.tied for edge in tie}
    for tie in (*constraints.tied, *({edge} for edge in graph.edges if edge not in tied)):
        if kept.isdisjoint(tie):
            edges.update(dict.fromkeys(tie, next(symbols)))
    arcs = {pair: value if covariance(*pair) in kept else None for pair, value in arcs_of(graph).items()}
    return changed(graph, edges=edges, arcs=arcs, notices=(), roles={}, looks=PLAIN)


def generic_class(graph: Model, *, as_marked: bool = False) -> Model:
    """A generic member of the class that a graph states. It raises `LimitError` if none can be written.

    A marked noise is Gaussian only `as_marked`. Inequalities are left out: no polynomial identity needs them.
    """
    constraints, own = constraints_of(graph), set(graph.symbols)
    equations = tuple(other for other in constraints.others if other.relation == "==")
    free = with_generic_weights(changed(graph, constraints=constraints._replace(others=())), own)
    edges: dict[Any, sympy.Expr] = dict(free.edges)
    for equation in (each for each in equations if all(part in edges for part in each.parameters)):
        weights = {placeholder(place): edges[part] for place, part in enumerate(equation.parameters)}
        if (top := sympy.cancel(equation.expression.xreplace(weights)).as_numer_denom()[0]) == 0:
            continue
        for symbol in sorted(top.free_symbols - own, key=str):
            slope, rest = top.diff(symbol), top.xreplace({symbol: 0})
            if not slope.has(symbol) and sympy.gcd(slope, rest).is_Rational:
                edges = {
                    edge: WeightReader().read(x, {symbol.name: -rest / slope}) for edge, x in edges.items()
                }
                break
        else:
            raise LimitError(f"a constraint with no single solution: {constraint_text(equation)}")
    marks = contents_of(graph).gaussian if as_marked else frozenset()
    found = changed(free, edges=edges, gaussian=marks, constraints=constraints._replace(others=equations))
    try:
        true_parameters(found)
    except TheoryCheckError as error:
        raise LimitError(f"constraints that generic weights do not obey: {error}") from None
    return found
