from collections import Counter
from itertools import combinations, islice, permutations, product

import networkx
import pytest
from networkx.algorithms.isomorphism import DiGraphMatcher

import theorycheck as tc
from theorycheck.search.catalogue import structures
from theorycheck.search.census import census


def canonical(model):
    return min(
        (
            [model.kinds[name] for name in order],
            sorted((order.index(a), order.index(b)) for a, b in model.edges),
        )
        for order in permutations(model.variables)
    )


@pytest.mark.parametrize(("family", "total"), [("me", 420), ("me-all", 31), ("ur", 93)])
def test_each_structure_appears_once_in_order_of_edges(family, total):
    models = list(structures(4, family))
    assert len(models) == len({repr(canonical(model)) for model in models}) == total
    sizes = [len(model.edges) for model in models]
    assert sizes == sorted(sizes)
    for model in models:
        assert tc.parse(str(model)) == model and len(model.symbols) == len(model.edges)
        assert not any(model.kinds[child] == "latent" for _, child in model.edges)


@pytest.mark.parametrize(("n", "anywhere", "mixed"), [(2, 15, 2), (3, 127, 22), (4, 2019, 303)])
def test_both_kinds_against_every_labelled_graph(n, anywhere, mixed):
    def unlabelled(kinds, edges):
        orders = permutations(range(n))
        return min(
            (tuple(kinds[v] for v in o), tuple(sorted((o.index(a), o.index(b)) for a, b in edges)))
            for o in orders
        )

    pairs = list(combinations(range(n), 2))
    graphs = [edges for count in range(len(pairs) + 1) for edges in combinations(pairs, count)]
    every = {unlabelled(k, g) for k in product(["observed", "measured", "latent"], repeat=n) for g in graphs}
    both = {
        (kinds, edges)
        for kinds, edges in every
        if {"measured", "latent"} <= set(kinds) and all(kinds[child] != "latent" for _, child in edges)
    }
    assert (len(every), len(both)) == (anywhere, mixed)
    for family, expected in (("any", every), ("mixed", both)):
        found = [canonical(model) for model in structures(n, family)]
        assert sorted((tuple(kinds), tuple(edges)) for kinds, edges in found) == sorted(expected)


@pytest.mark.parametrize(("n", "family"), [(4, "me"), (5, "me-all"), (5, "ur")])
def test_the_census_agrees_with_the_classes_of_the_models(n, family):
    counts = Counter()
    for model in structures(n, family):
        counts.update(["total", *(g for g in ("aog", "dog") if tc.equivalence_class(model, g).size == 1)])
    found = census(n, family)
    assert counts == {"total": found.total, "aog": found.unique_aog, "dog": found.unique_dog}


@pytest.mark.parametrize(
    ("name", "values", "measure"),
    [
        ("latents", range(6), lambda model: list(model.kinds.values()).count("latent")),
        ("connected", [True, False], lambda model: networkx.is_weakly_connected(model.to_networkx())),
        ("separable", [True, False], lambda model: bool(tc.check(model).separability)),
    ],
)
@pytest.mark.parametrize("family", ["ur", "mixed", "any"])
def test_each_filter_keeps_exactly_what_it_names(name, values, measure, family):
    measured = [(model, measure(model)) for model in structures(4, family)]
    for value in values:
        assert list(structures(4, family, **{name: value})) == [
            model for model, has in measured if has == value
        ]


@pytest.mark.parametrize(
    ("family", "text"),
    [
        ("ur", "H [latent]; H -> X; H -> Y; X -> Y"),
        ("ur", "A -> C; B -> C; D"),
        ("me", "Z [measured]; A -> Z -> B"),
        ("mixed", "A <-> B"),
        ("any", "H [latent]; Z [measured]; A -> H -> Z"),
        ("any", "A -> B; C -> D"),
    ],
)
def test_a_pattern_keeps_the_graphs_in_which_networkx_finds_it(family, text):
    pattern = tc.parse(text)

    def same_kind(first, second):
        return first["kind"] == second["kind"]

    def contains(model):
        matcher = DiGraphMatcher(model.to_networkx(), pattern.to_networkx(), node_match=same_kind)
        return matcher.subgraph_is_monomorphic()

    kept = list(structures(4, family, containing=pattern))
    assert kept and kept == list(filter(contains, structures(4, family)))


def test_a_large_size_is_listed_lazily():
    assert [len(model.edges) for model in islice(structures(12, "me-all"), 7)] == [0, 1, 2, 2, 2, 2, 3]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((0, "me"), {}, "whole number"),
        ((3, "ME"), {}, "unknown family"),
        ((3, "me"), {"latents": 1}, "has no latents"),
        ((3, "ur"), {"connected": "yes"}, "True, False or None"),
        ((3, "ur"), {"containing": "A -> B"}, "expected a Model"),
        ((3, "ur"), {"containing": tc.parse("Z [measured]")}, "has the measured variable Z, which no"),
        ((3, "me-all"), {"containing": tc.parse("A -> B")}, "has the observed variable A"),
        ((3, "mixed"), {"containing": tc.parse("H [latent]; A -> H")}, "into a latent, A -> H"),
        ((3, "any"), {"containing": tc.parse("digraph { A -> B -> A }")}, "has a loop"),
        ((3, "any"), {"containing": tc.parse("A -> B [beta=1, fixed]")}, "has fixed"),
        ((3, "any"), {"containing": tc.Model(variables=range(13))}, "variables in a pattern"),
        ((13, "any"), {}, "estimated .* years"),
        ((13, "ur"), {}, "estimated .* years"),
    ],
)
def test_bad_arguments_are_refused_at_the_call(arguments, options, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        structures(*arguments, **options)
