"""The forms of the groupings that the census and recovery use agree with the plain one."""

from itertools import product

from theorycheck.graphs.dag import Dag, bits
from theorycheck.graphs.groupings import LayerGrouping, aog_centres, aog_centres_by_noises, dog_centres

CENTRES, LEAVES = 4, 0b110000
CORES = list(product(*(range(1 << vertex) for vertex in range(CENTRES))))
LAYERS = list(product(range(1 << CENTRES), repeat=2))


def test_a_layer_is_grouped_as_the_whole_graph_is():
    for core in CORES:
        grouping = LayerGrouping(core)
        for layer in LAYERS:
            dag, joined = Dag(core + layer), list(grouping.joining(layer))
            assert {CENTRES + leaf: centre for leaf, centre, _ in joined} == aog_centres(dag, LEAVES)
            assert {CENTRES + leaf: c for leaf, c, direct in joined if direct} == dog_centres(dag, LEAVES)


def test_the_noises_that_reach_each_variable_give_the_ancestral_groups():
    for core, parents in product(CORES, range(1 << CENTRES)):
        dag = Dag((*core, parents, 1))
        centres = {centre: dag.ancestors[centre] | 1 << centre for centre in range(CENTRES)}
        leaves = {leaf: dag.ancestors[leaf] for leaf in bits(LEAVES)}
        assert aog_centres_by_noises(centres, leaves) == aog_centres(dag, LEAVES)
