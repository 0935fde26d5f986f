"""Every single change of each kind, made on the reference's graphs and judged by the brute force."""

from dataclasses import replace
from itertools import combinations, pairwise, permutations
from random import Random

import theorycheck as tc
from tests.identify.known.cases import generic, graph_at
from tests.identify.known.comparison import verify
from tests.known_reference import INFINITE, Graph, Rivals


def identifies(graph, cause, outcome):
    """None where a tie is not linear, so that the brute force cannot say no."""
    if not graph.totals or graph.effect(cause, outcome) is None:
        return False
    rivals = Rivals(graph)
    values = rivals.values(Graph.effect, cause, outcome)
    return (values is not INFINITE and len(values) == 1) or (False if rivals.is_exact else None)


def is_on_a_path(graph, edge, cause, outcome):
    others = graph.kinds.keys() - {cause, outcome}
    between = (inner for size in range(len(others) + 1) for inner in permutations(others, size))
    paths = (set(pairwise((cause, *inner, outcome))) for inner in between)
    return any(edge in path and path <= graph.weights.keys() for path in paths)


def is_the_effect(graph, cause, outcome):
    """Whether the weight of cause -> outcome is the total effect at any weights."""
    draw = Random(0)
    other = replace(graph, weights={edge: generic(draw) for edge in graph.weights})
    return other.effect(cause, outcome) == other.weights[cause, outcome]


def single_changes(graph, cause, outcome, draw):
    """Each as its kind, what it is about, and the changed graphs. A tie may keep either weight."""
    kinds, weights = graph.kinds, graph.weights
    for name, kind in kinds.items():
        for word, edge in (("instrument", ("New", name)), ("indicator", (name, "New"))):
            more = {"kinds": kinds | {"New": "observed"}, "weights": weights | {edge: generic(draw)}}
            yield word, {(name,)}, [replace(graph, **more)]
        if kind != "observed":
            yield "observe", {(name,)}, [replace(graph, kinds=kinds | {name: "observed"})]
    for edge in weights:
        if not is_on_a_path(graph, edge, cause, outcome):
            rest = {other: weight for other, weight in weights.items() if other != edge}
            yield "rule out", {edge}, [replace(graph, weights=rest, fixed=graph.fixed - {edge})]
    free = [edge for edge in weights if edge not in graph.fixed]
    for edge in free:
        yield "fix", {edge}, [replace(graph, fixed=graph.fixed | {edge})]
    for a, b in combinations(free, 2):
        tied = [
            replace(graph, weights=weights | {a: weights[e], b: weights[e]}, tied=((a, b),)) for e in (a, b)
        ]
        yield "tie", {a + b, b + a}, tied


def compare_remedies(case, cause, outcome, draw, tally):
    """For an effect that is not identified, in a graph with no tie."""
    remedies = tc.remedies(case.model, cause, outcome)
    assert remedies.is_complete
    verify(remedies, in_full=False)
    for remedy in remedies:
        point = {symbol: generic(draw) for symbol in remedy.model.symbols} | case.point
        assert identifies(graph_at(remedy.model, point), cause, outcome), remedy.description
        tally["remedies"] += 1
    found = {(remedy.kinds[0], remedy.subjects[0]) for remedy in remedies if len(remedy.kinds) == 1}
    for kind, subjects, graphs in single_changes(case.graph, cause, outcome, draw):
        # Equal weights may undo a coincidence and so identify the effect, which is not the tie's doing.
        untied = (replace(graph, tied=()) for graph in graphs if graph.tied)
        works = all(identifies(graph, cause, outcome) for graph in graphs)
        if kind == "fix" and subjects == {(cause, outcome)} and is_the_effect(case.graph, cause, outcome):
            assert (kind, (cause, outcome)) not in found
        elif works and not any(identifies(graph, cause, outcome) for graph in untied):
            assert any((kind, subject) in found for subject in subjects), f"missed: {kind} {min(subjects)}"
            tally[kind] += 1
    tally["effects"] += 1
    return remedies
