"""Degrees on mixed graphs, against published counts, examples and a criterion."""

import random
from collections import Counter

import pytest

from tests.identify.known.mixed_graphs import (
    COUNTS,
    census,
    covariance_degrees,
    meets_path_criterion,
    published,
    random_acyclic,
    weights,
)
from tests.programs import needs


@needs("nauty-geng", "nauty-directg")
@pytest.mark.parametrize("is_acyclic", [True, False])
def test_the_counts_of_four_nodes(is_acyclic):
    assert census(4, is_acyclic) == COUNTS[4, is_acyclic]


@pytest.mark.parametrize("name", ["half_trek_examples", "mixed_10_nodes"])
def test_the_degrees_of_published_graphs(outside, name):
    graphs = published(outside / "graphs" / f"{name}.json")[:100]
    assert graphs
    for graph, degrees in graphs:
        assert covariance_degrees(graph) == degrees, graph.text


def test_a_weight_has_one_value_exactly_if_it_meets_the_path_criterion():
    tally = Counter()
    for seed in range(60):
        graph = random_acyclic(random.Random(seed), 12)
        expected = [meets_path_criterion(graph, *edge) for edge in graph.edges]
        found = [weight.degree for weight in weights(graph)]
        assert None not in found and [degree == 1 for degree in found] == expected, graph.text
        tally.update(expected)
    assert tally[True] > 50 and tally[False] > 50
