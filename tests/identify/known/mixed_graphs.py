"""Graphs with `<->` and no hidden variable, for which others have published degrees and a criterion."""

import json
import math
import subprocess
from collections import Counter
from itertools import combinations, permutations
from typing import NamedTuple

import networkx as nx

import theorycheck as tc

# Foygel, Draisma and Drton (2012): graphs with at most one edge for each pair of nodes in all, up to
# isomorphism. By (nodes, whether acyclic), how many have degree 1, a higher one, and infinitely many values.
COUNTS = {
    (4, True): {"one": 343, "finite": 4, "infinite": 368},
    (4, False): {"one": 239, "finite": 75, "infinite": 404},
    (5, True): {"one": 32_378, "finite": 1_166, "infinite": 70_126},
}


class MixedGraph(NamedTuple):
    size: int
    edges: list
    bidirected: list

    @property
    def text(self):
        lines = [f"v{node}" for node in range(self.size)]
        lines += [f"v{a} -> v{b}" for a, b in self.edges] + [f"v{a} <-> v{b}" for a, b in self.bidirected]
        return f"digraph {{ {'; '.join(lines)} }}"

    @property
    def arrows(self):
        arrows = nx.DiGraph(self.edges)
        arrows.add_nodes_from(range(self.size))
        return arrows

    def neighbours(self, node):
        """The node, and those that a `<->` joins to it."""
        return {node}.union(*(pair for pair in self.bidirected if node in pair))


def published(path):
    """The graphs of a file, each with the degrees of its weights from covariances."""
    return [
        (
            MixedGraph(entry["nodes"], [*map(tuple, entry["edges"])], [*map(tuple, entry["bidirected"])]),
            [math.inf if degree is None else degree for degree in entry["degrees"]],
        )
        for entry in json.loads(path.read_text())
    ]


def weights(graph, model=None):
    report = tc.check(tc.parse(graph.text) if model is None else model, given="graph")
    return [report.weight(f"v{a}", f"v{b}") for a, b in graph.edges]


def covariance_degrees(graph, model=None):
    return [weight.covariance_degree for weight in weights(graph, model)]


def up_to_isomorphism(size, is_acyclic):
    """Nauty lists the directed parts. Of the sets of `<->` that a symmetry exchanges, the least is kept."""
    pairs = list(combinations(range(size), 2))
    skeletons = subprocess.check_output(["nauty-geng", "-q", str(size)])
    command = ["nauty-directg", "-q", "-T", *(["-a"] if is_acyclic else [])]
    for line in subprocess.check_output(command, input=skeletons).splitlines():
        ends = [int(word) for word in line.split()[2:]]
        edges = list(zip(ends[::2], ends[1::2], strict=True))
        if nx.is_directed_acyclic_graph(nx.DiGraph(edges)) != is_acyclic:
            continue
        symmetries = [p for p in permutations(range(size)) if {(p[a], p[b]) for a, b in edges} == set(edges)]
        for number in range(len(pairs) - len(edges) + 1):
            for chosen in map(list, combinations(pairs, number)):
                images = (sorted(tuple(sorted((p[a], p[b]))) for a, b in chosen) for p in symmetries)
                if all(chosen <= image for image in images):
                    yield MixedGraph(size, edges, chosen)


def worst(degrees):
    """A graph's class is that of its worst weight."""
    if math.inf in degrees:
        return "infinite"
    if None in degrees:
        return "undecided"
    return "one" if set(degrees) <= {1} else "finite"


def census(size, is_acyclic):
    return Counter(worst(covariance_degrees(graph)) for graph in up_to_isomorphism(size, is_acyclic))


def random_acyclic(draw, most):
    size = draw.randint(3, most)
    pairs = list(combinations(draw.sample(range(size), size), 2))
    edges, bidirected = (draw.sample(pairs, min(draw.randint(2, 2 * size), len(pairs))) for _ in range(2))
    return MixedGraph(size, edges, bidirected)


def meets_path_criterion(graph, parent, child):
    """Whether non-Gaussian noises identify the weight (Tramontano, Drton and Etesami, arXiv 2405.20856)."""
    arrows, own = graph.arrows, graph.neighbours(child)
    removable = [node for node in nx.ancestors(arrows, child) if not graph.neighbours(node) <= own]

    def disjoint_paths(ends):
        network = nx.DiGraph()
        network.add_nodes_from(["source", "sink"])
        network.add_edges_from((((node, "in"), (node, "out")) for node in arrows), capacity=1)
        network.add_edges_from(((a, "out"), (b, "in")) for a, b in graph.edges)
        network.add_edges_from(("source", (node, "in")) for node in removable)
        network.add_edges_from(((node, "out"), "sink") for node in ends)
        return nx.maximum_flow_value(network, "source", "sink")

    parents = set(arrows.predecessors(child))
    return disjoint_paths(parents - {parent}) < disjoint_paths(parents)
