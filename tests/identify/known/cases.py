"""Graphs to compare on, and the way from a reference graph to a model and back."""

from dataclasses import replace
from fractions import Fraction
from itertools import combinations, permutations
from math import prod

import sympy

import theorycheck as tc
from tests.known_reference import Graph, structures

SPECIAL = (-2, -1, 1, 2)


class Case:
    """A graph as a model. With `symbolic`, each distinct weight is a symbol, and `point` has its value."""

    def __init__(self, graph, symbolic=False):
        self.graph, self.symbolic = graph, symbolic
        large = dict.fromkeys(weight for weight in graph.weights.values() if symbolic and abs(weight) > 2)
        names = {weight: f"k{number}" for number, weight in enumerate(large)}
        self.point = {sympy.Symbol(name): weight for weight, name in names.items()}
        tied = {edge for group in graph.tied for edge in group}
        lines = [f"{name} [{kind}]" for name, kind in graph.kinds.items()]
        for edge, weight in graph.weights.items():
            marks = ", fixed" * (edge in graph.fixed) + ", tied" * (edge in tied)
            lines.append(f'{edge[0]} -> {edge[1]} [beta="{names.get(weight, weight)}"{marks}]')
        self.text = f"digraph {{ {'; '.join(lines)} }}"
        self.model = tc.parse(self.text)


def value_at(expression, point):
    """A rational expression in fractions; `point` maps its symbols and indexed entries to them."""
    if expression in point:
        return Fraction(point[expression])
    if expression.is_Rational:
        return Fraction(int(expression.p), int(expression.q))
    parts = [value_at(part, point) for part in expression.args]
    if expression.is_Add:
        return sum(parts)
    if expression.is_Pow:
        return parts[0] ** int(expression.exp)
    assert expression.is_Mul, f"no value for {expression}"
    return prod(parts)


def graph_at(model, point):
    weights = {edge: value_at(weight, point) for edge, weight in model.edges.items()}
    return Graph(dict(model.kinds), weights, frozenset(model.fixed), tuple(map(tuple, model.tied)))


def generic(draw):
    return Fraction(draw.randrange(10**6, 10**7))


def every_structure(size, draw):
    for kinds, edges in structures(size):
        weights = {(f"V{a}", f"V{b}"): generic(draw) for a, b in edges}
        yield Graph({f"V{v}": kind for v, kind in enumerate(kinds)}, weights)


def random_graph(draw, kinds, weight, loops, fixing):
    """None if I − B is singular."""
    names, density = draw.sample(list(kinds), len(kinds)), draw.uniform(0.25, 0.75)
    edges = [pair for pair in combinations(names, 2) if draw.random() < density]
    if loops:
        edges += draw.sample(list(permutations(names, 2)), draw.randint(1, min(3, len(names))))
    weights = {edge: weight() for edge in edges}
    fixed = frozenset(edge for edge in weights if draw.random() < fixing)
    graph = Graph(kinds, weights, fixed)
    return graph.totals and graph


def random_case(draw, most=6, ties=False):
    """Numbers in ±1 and ±2, a symbol an edge, a few shared symbols, or symbols among the numbers."""
    while True:
        size = draw.randint(3, most)
        kinds = {f"V{v}": draw.choices(("observed", "measured", "latent"), (5, 2, 3))[0] for v in range(size)}
        pool = draw.choice(
            [SPECIAL, SPECIAL, [generic(draw) for _ in range(3)], [1, -1, generic(draw), generic(draw)], None]
        )

        def weight(pool=pool):
            return Fraction(draw.choice(pool)) if pool else generic(draw)

        graph = random_graph(draw, kinds, weight, draw.random() < 0.4, draw.choice((0, 0, 0.15, 0.4)))
        if graph and ties:
            free = [edge for edge in graph.weights if edge not in graph.fixed]
            if len(free) < 2:
                continue
            tie = tuple(draw.sample(free, draw.choice((2, 2, min(3, len(free))))))
            graph = replace(graph, weights=graph.weights | dict.fromkeys(tie, weight()), tied=(tie,))
        if graph and graph.totals and graph.rows and list(kinds.values()).count("latent") <= 3:
            return Case(graph, symbolic=pool is not SPECIAL)


def another_graph(draw, truth):
    """A graph on the same seen variables. Half are the truth with more edges, so that many explain it."""
    while True:
        kinds = {row: truth.kinds[row] for row in truth.rows}
        kinds[draw.choice(truth.rows)] = draw.choice(("observed", "measured"))
        kinds |= {f"L{number}": "latent" for number in range(draw.randint(len(kinds) == 1, 2))}
        near = draw.random() < 0.5
        other = random_graph(
            draw,
            truth.kinds if near else kinds,
            lambda: Fraction(draw.choice(SPECIAL)),
            draw.random() < 0.3,
            draw.choice((0, 0, 0.15)),
        )
        if other and near:
            more = dict(draw.sample(sorted(other.weights.items()), min(2, len(other.weights))))
            weights = {edge: Fraction(draw.choice(SPECIAL)) for edge in truth.weights} | more
            other = Graph(truth.kinds, weights, other.fixed.intersection(more))
        if other and other.totals:
            return Case(other)
