"""Each kind of comparison, as a function of a seed that adds what it compared to a tally."""

from contextlib import contextmanager
from functools import cache
from itertools import combinations, permutations
from random import Random

import networkx

import theorycheck as tc
from tests.identify.known.cases import Case, another_graph, every_structure, random_case
from tests.identify.known.certifier import load_certifier
from tests.identify.known.comparison import Comparison
from tests.identify.known.remedy_check import compare_remedies
from tests.identify.known.test_covariances_planted import planted_counts
from tests.known_reference import INFINITE, Graph, Rivals


@contextmanager
def naming(*cases):
    try:
        yield
    except BaseException as error:
        error.add_note(" given ".join(case.text for case in cases))
        raise


@cache
def four_variables():
    return list(every_structure(4, Random(0)))


def _compare(case, draw, tally, *given):
    with naming(case, *given):
        Comparison(case, draw, tally, *given).run()


def _structure(seed, tally):
    _compare(Case(four_variables()[seed], symbolic=True), Random(seed), tally)


def _random(seed, tally):
    draw = Random(seed)
    _compare(random_case(draw), draw, tally)


def _ties(seed, tally):
    draw = Random(seed)
    _compare(random_case(draw, 5, ties=True), draw, tally)


def _another_graph(seed, tally):
    draw = Random(seed)
    case = random_case(draw, 5)
    _compare(case, draw, tally, another_graph(draw, case.graph))


def _remedies(seed, tally):
    """Effects with finitely many values come first, since more kinds of change can help them."""
    draw, pairs = Random(seed), []
    while not pairs:
        case = random_case(draw, 5)
        if len(case.graph.weights) <= 6:
            rivals, graph = Rivals(case.graph), case.graph
            defined = [pair for pair in permutations(graph.kinds, 2) if graph.effect(*pair) is not None]
            values = {pair: rivals.values(Graph.effect, *pair) for pair in defined}
            pairs = [pair for pair in defined if len(values[pair] or ()) > 1]
            pairs = pairs or [pair for pair in defined if values[pair] is INFINITE and seed % 2]
    with naming(case):
        compare_remedies(case, *draw.choice(pairs), draw, tally)


def _certifier(seed, tally):
    """A SEM-UR of up to 9 variables. The latents are the first nodes, as the certifier needs."""
    draw, graph = Random(seed), networkx.DiGraph()
    latents, density = draw.randint(1, 3), draw.uniform(0.3, 0.9)
    seen = range(latents, latents + draw.randint(2, 6))
    graph.add_nodes_from(range(seen.stop))
    graph.add_edges_from(pair for pair in combinations(seen, 2) if draw.random() < density)
    for latent in range(latents):
        graph.add_edges_from((latent, child) for child in draw.sample(seen, draw.randint(2, len(seen))))
    model, certify = tc.Model.from_networkx(graph, latent=range(latents)), load_certifier()
    for pair in permutations(seen, 2):
        expected = certify(graph, pair, latents)[0]
        assert tc.effect(model, *pair, given="graph").identified is expected, f"{pair} in {model}"
        tally["identified" if expected else "not identified"] += 1


def _covariances(seed, tally):
    """Each effect is counted at the model's weights and again at others."""
    counts = planted_counts([seed])
    tally.update({"with a formula": counts["one"] // 2, "finite with none": counts["finite"] // 2})


RUNS = {
    "structures": _structure,
    "random": _random,
    "ties": _ties,
    "another graph": _another_graph,
    "remedies": _remedies,
    "certifier": _certifier,
    "covariances": _covariances,
}
