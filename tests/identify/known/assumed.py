"""Random graphs under every kind of assumption, and the package's answers held against Singular's."""

import json
import math
import random
from collections import Counter
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import combinations, permutations

import theorycheck as tc
from tests.singular_reference import Graph, PastTheLimitError, Truth, degrees, error

SMALL = (1, -1, 1, -1, 2, -2)


def random_graph(seed):
    """A graph of up to 6 variables. A fifth have small numbers for weights, which often cancel."""
    draw = random.Random(seed)
    while True:
        graph = random_noises(random_weights(draw), draw)
        if Truth(graph, draw).totals:
            return graph


def random_weights(draw):
    names = "ABCDEF"[: draw.choice((2, 3, 3, 4, 4, 4, 5, 5, 5, 6, 6, 6))]
    kinds = dict.fromkeys(names, "observed")
    kinds |= dict.fromkeys(draw.sample(names, draw.choice((0, 0, 0, 1, 1, 2))), "measured")
    kinds |= dict.fromkeys(draw.sample(names, min(draw.choice((0, 0, 1, 1, 2)), len(names) - 2)), "latent")
    order = draw.sample(names, len(names))
    if draw.random() < 0.5:
        order.sort(key=lambda name: kinds[name] != "latent")
    pairs = list(combinations(order, 2))
    edges = draw.sample(pairs, min(draw.randint(len(names) - 1, len(names) + 2), len(pairs)))
    if draw.random() < 0.25:
        a, b = draw.choice(edges)
        onward = [c for parent, c in edges if parent == b]
        edges.append((draw.choice([b, *onward]), a))
    is_numeric = draw.random() < 0.2
    weights = {(a, b): draw.choice(SMALL) if is_numeric else f"w{a}{b}" for a, b in edges}

    # Most latents get a scale, as they do in practice.
    scaled = [name for name in names if kinds[name] == "latent" and draw.random() < 0.5]
    fixed = {next((edge for edge in edges if edge[0] == name), edges[0]) for name in scaled}
    if draw.random() < 0.15:
        fixed.add(draw.choice(edges))
    weights |= {edge: 1 for edge in sorted(fixed) if not is_numeric and draw.random() < 0.8}
    free, tied = [edge for edge in edges if edge not in fixed], ()
    if len(free) > 1 and draw.random() < 0.2:
        tied = (tuple(draw.sample(free, min(draw.choice((2, 2, 2, 3)), len(free)))),)
        weights |= dict.fromkeys(tied[0], weights[tied[0][0]])
    return Graph(kinds, weights, frozenset(fixed), tied)


def random_noises(graph, draw):
    pairs = list(combinations(graph.kinds, 2))
    bidirected = {
        (a, b): draw.choice((f"r{a}{b}", Fraction(1, 4))) if draw.random() < 0.15 else None
        for a, b in draw.sample(pairs, min(draw.choice((0, 0, 0, 1, 1, 2, 3, 4)), len(pairs)))
    }
    share = draw.choice((0, 0, 0.2, 0.4, 0.7))
    gaussian = frozenset(node for node in graph.nodes if draw.random() < share)
    nodes, variances, equal = draw.sample(graph.nodes, len(graph.nodes)), {}, ()
    if draw.random() < 0.25:
        equal = (tuple(nodes.pop() for _ in range(min(draw.choice((2, 2, 3)), len(nodes)))),)
    for node in nodes[: draw.choice((0, 0, 0, 0, 1, 1, 2))]:
        variances[node] = draw.choice((1, 1, 2, f"v{len(variances)}"))
    children = {child for _, child in graph.weights} | {*graph.errors.values()}
    silent = [n for n in nodes if n in children - gaussian and not any(n in pair for pair in bidirected)]
    if silent and draw.random() < 0.12:
        variances[silent[-1]] = 0
    return replace(graph, bidirected=bidirected, gaussian=gaussian, variances=variances, equal=equal)


def text(graph):
    """The graph in the model language."""

    def marked(statement, marks):
        chosen = ", ".join(mark for mark, applies in marks.items() if applies)
        return f"{statement} [{chosen}]" if chosen else statement

    variance = {name: f"var({name})" for name in graph.kinds}
    variance |= {node: f"error({name})" for name, node in graph.errors.items()}
    lines = []
    for name, kind in graph.kinds.items():
        marks = {"gaussian": name in graph.gaussian, "gaussian_error": error(name) in graph.gaussian}
        lines.append(marked(name, {kind: kind != "observed"} | marks))
    for (a, b), weight in graph.weights.items():
        marks = {f'beta="{weight}"': True, "fixed": (a, b) in graph.fixed}
        ties = {f"tied=t{i}": (a, b) in tie for i, tie in enumerate(graph.tied)}
        lines.append(marked(f"{a} -> {b}", marks | ties))
    for (a, b), known in graph.bidirected.items():
        lines.append(marked(f"{a} <-> {b}", {f'beta="{known}", fixed': known is not None}))
    lines += [f'assume="{variance[node]} == {known}"' for node, known in graph.variances.items()]
    lines += [f'assume="{variance[a]} == {variance[b]}"' for a, *others in graph.equal for b in others]
    return f"digraph {{ {'; '.join(lines)} }}"


@dataclass
class Outcome:
    """What came of one graph."""

    text: str
    disagreements: list = field(default_factory=list)
    unverified: list = field(default_factory=list)  # the results of which `tc.verify` does not hold
    tally: Counter = field(default_factory=Counter)  # what was compared, undecided or past Singular's limit

    def degree(self, key, attribute, found, expected):
        if found is None:
            self.tally[f"{attribute} undecided"] += 1
        elif expected is not None:
            size = {1: "1", math.inf: "infinite"}.get(expected, "finite")
            self.tally[f"{attribute} {size}"] += 1
            if found != expected:
                self.disagreements.append(f"{key}: {attribute} is {found}, and {expected} by Singular")

    def verdict(self, key, identified, degree):
        """One value is a yes, and infinitely many are not. Admissibility, in between, is not checked."""
        self.tally[{True: "verdict yes", False: "verdict no", None: "verdict undecided"}[identified]] += 1
        if (identified, degree) in ((False, 1), (True, math.inf)):
            self.disagreements.append(f"{key}: identified is {identified}, with degree {degree} by Singular")

    def verify(self, key, result):
        checked = tc.verify(json.loads(json.dumps(result.to_dict())))
        self.tally["verified" if checked.status == "holds" else "not verified"] += 1
        if checked.status != "holds":
            self.unverified.append(f"{key}: {checked}")


def compare(seed, singular, seconds=None):
    """Hold each free weight and effect of a random graph against Singular, with `seconds` a question."""
    graph = random_graph(seed)
    outcome, expected = Outcome(text(graph)), {}
    for attribute, assumed in (("degree", graph), ("covariance_degree", graph.all_gaussian)):
        try:
            expected[attribute] = degrees(assumed, singular, seconds, seed)
        except PastTheLimitError:
            expected[attribute] = {}
            outcome.tally[f"graphs past Singular's limit for {attribute}"] += 1
    outcome.tally["graphs compared in full"] += all(expected.values())

    model, totals = tc.parse(outcome.text), Truth(graph, random.Random(seed)).totals
    report = tc.check(model, given="graph")
    results = {("weight", *edge): report.weight(*edge) for edge in graph.weights if edge not in graph.fixed}
    for x, y in permutations(graph.kinds, 2):
        if totals[x][x]:
            results["effect", x, y] = tc.effect(model, x, y, given="graph")
    for key, result in results.items():
        for attribute, found in expected.items():
            outcome.degree(key, attribute, getattr(result, attribute), found.get(key))
        outcome.verdict(key, result.identified, expected["degree"].get(key))
        outcome.verify(key, result)
    outcome.verify("the report", report)
    return outcome
