import subprocess
from collections import Counter
from itertools import combinations, permutations
from math import comb, factorial

import pytest

from tests.programs import needs
from theorycheck.graphs.enumeration import shapes, shards


def all_shapes(size, edges=None, parts=1):
    return [shape for shard in shards(size, edges, parts) for shape in shapes(shard)]


def edges_of(shape):
    return frozenset((a, b) for b, mask in enumerate(shape.parents) for a in range(b) if mask >> a & 1)


def relabelled(edges, order):
    return frozenset((order[a], order[b]) for a, b in edges)


def canonical(edges, size):
    return min(tuple(sorted(relabelled(edges, order))) for order in permutations(range(size)))


def generated_group(shape):
    group = [tuple(range(len(shape.parents)))]
    known = set(group)
    for member in group:
        for generator in shape.automorphisms:
            if (product := tuple(generator[v] for v in member)) not in known:
                known.add(product)
                group.append(product)
    return known


@pytest.mark.parametrize("size", range(1, 6))
def test_each_dag_appears_once(size):
    pairs = list(combinations(range(size), 2))
    every = {
        canonical(edges, size) for count in range(len(pairs) + 1) for edges in combinations(pairs, count)
    }
    assert sorted(canonical(edges_of(shape), size) for shape in all_shapes(size)) == sorted(every)


def test_the_generators_give_exactly_the_automorphisms():
    for shape in all_shapes(5):
        edges = edges_of(shape)
        expected = {order for order in permutations(range(5)) if relabelled(edges, order) == edges}
        assert generated_group(shape) == expected


def test_the_orbits_add_up_to_the_published_number_of_labelled_dags():
    assert sum(factorial(6) // len(generated_group(shape)) for shape in all_shapes(6)) == 3_781_503


def test_shards_split_one_fixed_order():
    assert all_shapes(6, 7, parts=1) == all_shapes(6, 7, parts=5) == all_shapes(6, 7, parts=1000)


def test_asking_by_edges_gives_the_same_dags():
    everything = all_shapes(6)
    for edges in range(comb(6, 2) + 1):
        assert sorted(all_shapes(6, edges)) == sorted(s for s in everything if len(edges_of(s)) == edges)


@needs("nauty-geng", "nauty-directg")
@pytest.mark.parametrize(("size", "most"), [(6, 15), (9, 6), (12, 5)])
def test_the_counts_by_edges_agree_with_nauty(size, most):
    graphs = subprocess.run(["nauty-geng", "-q", str(size), f"0:{most}"], capture_output=True, check=True)
    dags = subprocess.run(["nauty-directg", "-qaT"], input=graphs.stdout, capture_output=True, check=True)
    theirs = Counter(int(line.split()[1]) for line in dags.stdout.splitlines())
    assert {edges: len(all_shapes(size, edges, 3)) for edges in range(most + 1)} == theirs
