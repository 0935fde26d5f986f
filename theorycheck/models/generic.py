"""A graph with generic weights, for what has to hold whatever its free weights are."""

from collections.abc import Container
from itertools import count

import sympy

from theorycheck.models.constraints import covariance
from theorycheck.models.looks import PLAIN
from theorycheck.models.model import Model, arcs_of, changed, constraints_of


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


def generic_class(graph: Model) -> Model:
    """A generic member of the class that a graph states, in which a marked noise need not be Gaussian."""
    return changed(with_generic_weights(graph, set(graph.symbols)), gaussian=frozenset())
