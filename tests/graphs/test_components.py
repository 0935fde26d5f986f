import networkx

from theorycheck.graphs.components import strong_components


def test_strong_components_agree_with_networkx_and_follow_those_that_they_reach():
    for seed in range(300):
        graph = networkx.gnm_random_graph(9, seed % 20, seed, directed=True)
        parts = strong_components(graph, graph.successors)
        assert sorted(parts) == sorted(map(sorted, networkx.strongly_connected_components(graph)))
        place = {vertex: index for index, part in enumerate(parts) for vertex in part}
        assert all(place[child] <= place[parent] for parent, child in graph.edges)
