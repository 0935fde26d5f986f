"""Random graphs under every kind of assumption, and the package's answers held against Singular's."""

import json
import math
import random
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import combinations, permutations

import theorycheck as tc
from tests.admissible_reference import refuted
from tests.singular_reference import Graph, PastTheLimitError, Truth, degrees, error, searched

SMALL = (1, -1, 1, -1, 2, -2)
ATTEMPTS = 30  # to find an admissible rival
NOISES = 4  # Each set of so many is tried as Gaussian.


def random_graph(seed):
    """A graph of up to 6 variables. A fifth have small numbers for weights, which often cancel."""
    draw = random.Random(seed)
    while True:
        graph = random_noises(random_weights(draw), draw)
        if Truth(graph, draw).totals:
            return random_signs(graph, draw)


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


def random_signs(graph, draw):
    free = [edge for edge in graph.weights if edge not in graph.fixed]
    # A known variance leaves a latent's sign open, so that is where a known sign tells most.
    loadings = [(a, b) for a, b in free if graph.kinds[a] == "latent" and a in graph.variances]
    if not free or draw.random() > (0.5 if loadings else 0.15):
        return graph
    edge = draw.choice(loadings or free)
    weight = graph.weights[edge]
    return replace(
        graph, signs={edge: draw.choice((1, -1)) if isinstance(weight, str) else weight // abs(weight)}
    )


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
    for (a, b), sign in graph.signs.items():
        lines.append(f'assume="beta({a} -> {b}) {">" if sign > 0 else "<"} 0"')
    return f"digraph {{ {'; '.join(lines)} }}"


@dataclass
class Outcome:
    """What came of one graph."""

    text: str
    disagreements: list = field(default_factory=list)
    unverified: list = field(default_factory=list)  # the results of which `tc.verify` does not hold
    tally: Counter = field(default_factory=Counter)  # what was compared, undecided or past Singular's limit
    is_past_the_limit: bool = False

    @contextmanager
    def limited(self, question):
        try:
            yield
        except PastTheLimitError:
            self.is_past_the_limit = True
            self.tally[f"graphs past Singular's limit for {question}"] += 1

    def degree(self, key, attribute, found, expected):
        if found is None:
            self.tally[f"{attribute} undecided"] += 1
        else:
            size = {1: "1", math.inf: "infinite"}.get(expected, "finite")
            self.tally[f"{attribute} {size}"] += 1
            if found != expected:
                self.disagreements.append(f"{key}: {attribute} is {found}, and {expected} by Singular")

    def verdict(self, key, identified, degree):
        """One value is a yes, and infinitely many are not."""
        self.tally[{True: "verdict yes", False: "verdict no", None: "verdict undecided"}[identified]] += 1
        if (identified, degree) in ((False, 1), (True, math.inf)):
            self.disagreements.append(f"{key}: identified is {identified}, with degree {degree} by Singular")

    def verify(self, key, result):
        checked = tc.verify(json.loads(json.dumps(result.to_dict())))
        self.tally["verified" if checked.status == "holds" else "not verified"] += 1
        if checked.status != "holds":
            self.unverified.append(f"{key}: {checked}")

    def admissible(self, search, results, draw):
        """A yes with several values claims that no admissible rival differs. A no is left to its witness."""
        claimed = [key for key, result in results.items() if result.identified and search.degrees[key] > 1]
        self.tally["verdict yes with several values"] += len(claimed)
        for key, values in refuted(search.graph, search.choices, claimed, draw, ATTEMPTS).items():
            self.disagreements.append(f"{key}: identified, but admissible models give {values}")

    def lost_if_gaussian(self, graph, results, degrees_of):
        """A listed set leaves several values; one that leaves infinitely many has a listed set in it."""
        labels = {name: name for name in graph.kinds} | {
            node: f"error({n})" for n, node in graph.errors.items()
        }
        noises = [node for node in graph.nodes if node not in graph.gaussian]
        answers = {key: result.lost_if_gaussian for key, result in results.items() if result.identified}
        answers = {key: listed for key, listed in answers.items() if listed is not None}
        if len(noises) > NOISES or not answers:
            return
        for nodes in (nodes for size in range(len(noises)) for nodes in combinations(noises, size + 1)):
            found = degrees_of(replace(graph, gaussian=graph.gaussian | {*nodes}))
            named = frozenset(labels[node] for node in nodes)
            for key, listed in answers.items():
                self.tally["sets of Gaussian noises"] += 1
                is_covered = any(smallest <= named for smallest in listed)
                if (named in listed and found[key] == 1) or (not is_covered and found[key] == math.inf):
                    self.disagreements.append(
                        f"{key}: lost_if_gaussian is {listed}, but {nodes} leave degree {found[key]}"
                    )


def compare(seed, singular, seconds=None):
    """Hold each free weight and effect of a random graph against Singular, with `seconds` a question."""
    graph, draw = random_graph(seed), random.Random(seed)
    outcome = Outcome(text(graph))
    model, totals = tc.parse(outcome.text), Truth(graph, draw).totals
    report = tc.check(model, given="graph")
    results = {("weight", *edge): report.weight(*edge) for edge in graph.weights if edge not in graph.fixed}
    for x, y in permutations(graph.kinds, 2):
        if totals[x][x]:
            results["effect", x, y] = tc.effect(model, x, y, given="graph")
    for key, result in {**results, "the report": report}.items():
        outcome.verify(key, result)

    def degrees_of(assumed):
        return degrees(assumed, singular, seconds, seed)

    with outcome.limited("degree"):
        search = searched(graph, singular, seconds, seed)
        for key, result in results.items():
            outcome.degree(key, "degree", result.degree, search.degrees[key])
            outcome.verdict(key, result.identified, search.degrees[key])
        outcome.admissible(search, results, draw)
    with outcome.limited("covariance_degree"):
        for key, expected in degrees_of(graph.all_gaussian).items():
            outcome.degree(key, "covariance_degree", results[key].covariance_degree, expected)
    if not outcome.is_past_the_limit:
        outcome.tally["graphs compared in full"] += 1
        with outcome.limited("lost_if_gaussian"):
            outcome.lost_if_gaussian(graph, results, degrees_of)
    return outcome
