"""The ways in which the sources of a given graph may depend on each other."""

from collections.abc import Hashable
from itertools import combinations_with_replacement

import numpy as np

from theorycheck.core.numerics import TINY, Floats
from theorycheck.estimate.graph.weighted import WeightedGraph
from theorycheck.estimate.matching.cumulants import Cumulants
from theorycheck.estimate.matching.disturbances import LIKELY, POSSIBLE, UNLIKELY, Collector, Disturbances
from theorycheck.graphs.components import closure


def of_structure(cumulants: Cumulants, structure: WeightedGraph) -> Disturbances:
    """A noise may depend on what is upstream of it, and a cause may act through a curve."""
    columns = cumulants.basis @ structure.mixing
    terms = Collector(cumulants, columns)
    _add_noises(terms, structure, columns)
    _add_curves(terms, structure, columns)
    return terms.finish()


def of_sizes(cumulants: Cumulants, structure: WeightedGraph, by_signal: bool) -> Disturbances:
    """Only the size of a noise varies: with its signal, or else with each of its parents."""
    columns = cumulants.basis @ structure.mixing
    terms = Collector(cumulants, columns)
    for j in np.flatnonzero(structure.edges.any(axis=1)).tolist():
        causes = (
            [structure.weights[j] @ structure.loadings]
            if by_signal
            else structure.loadings[structure.edges[j]]
        )
        for number, cause in enumerate(causes):
            _add_size(terms, structure, (j, number), j, terms.vector(_direction(columns, cause)))
    return terms.finish()


def _add_size(terms: Collector, structure: WeightedGraph, name: Hashable, j: int, s: int) -> None:
    """The size of the source `j` follows the vector `s`."""
    terms.add((name, "size by signal"), LIKELY, [(j, j, s)])
    terms.add((name, "size by signal²"), LIKELY, [(j, j, s, s)])
    terms.add((name, "skew by signal"), UNLIKELY + LIKELY * structure.skewness[j] ** 2, [(j, j, j, s)])


def _direction(columns: Floats, loadings: Floats) -> Floats:
    """The column that a combination of the sources would have, scaled to variance 1."""
    return np.asarray(columns @ loadings / (np.linalg.norm(loadings) + TINY))


def _add_noises(terms: Collector, structure: WeightedGraph, columns: Floats) -> None:
    nodes, errors = structure.nodes, structure.errors
    above = closure(structure.edges)
    # A measurement error's signal is the variable that it blurs.
    upstream = np.vstack([above, (above | np.eye(nodes, dtype=bool))[errors]])
    signals = np.vstack([structure.weights @ structure.loadings, structure.loadings[errors]])
    names = [*range(nodes), *(f"error {error}" for error in errors)]
    for j in np.flatnonzero(upstream.any(axis=1)).tolist():
        name, sources = names[j], np.flatnonzero(upstream[j]).tolist()
        s = terms.vector(_direction(columns, signals[j]))
        _add_size(terms, structure, name, j, s)
        terms.add((name, "mean by signal²"), UNLIKELY, [(j, s, s)])
        terms.add((name, "mean by signal³"), UNLIKELY, [(j, s, s, s)])
        terms.add((name, "size"), POSSIBLE, ((j, j, v) for v in sources))
        terms.add((name, "size²"), POSSIBLE, ((j, j, v, v) for v in sources))
        terms.add((name, "skew"), UNLIKELY, ((j, j, j, v) for v in sources))
    related = np.argwhere(np.triu(upstream.astype(int) @ upstream.T, 1)).tolist()
    terms.add("common size", POSSIBLE, ((i, i, j, j) for i, j in related))


def _add_curves(terms: Collector, structure: WeightedGraph, columns: Floats) -> None:
    for cause in np.flatnonzero(structure.edges.any(axis=0)).tolist():
        c = terms.vector(_direction(columns, structure.loadings[cause]))
        children = np.flatnonzero(structure.edges[:, cause])
        # A unit added to a child moves the columns as its noise does, divided by that noise's scale.
        pushes = columns[:, children] * structure.weights[children, cause] / structure.scales[children]
        ways = {"each": [terms.vector(push) for push in pushes.T]}
        if len(children) > 1:
            ways["all"] = [terms.vector(pushes.sum(axis=1))]
        for way, targets in ways.items():
            terms.add((cause, way, "curve"), UNLIKELY, ((c, c, t) for t in targets))
            terms.add((cause, way, "curve³"), UNLIKELY, ((c, c, c, t) for t in targets))
            if len(children) > 1:
                # The curve is itself a common cause of the children, as strong as its square.
                pairs = combinations_with_replacement(targets, 2)
                more = [(), (c,), (c, c)] if way == "all" else [()]
                terms.add_squares((cause, way, "curve"), ((*pair, *rest) for pair in pairs for rest in more))
