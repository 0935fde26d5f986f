from collections import Counter
from itertools import islice, permutations

import networkx
import pytest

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
def test_each_filter_keeps_exactly_what_it_names(name, values, measure):
    measured = [(model, measure(model)) for model in structures(4, "ur")]
    for value in values:
        assert list(structures(4, "ur", **{name: value})) == [
            model for model, has in measured if has == value
        ]


def test_a_large_size_is_listed_lazily():
    assert [len(model.edges) for model in islice(structures(12, "me-all"), 7)] == [0, 1, 2, 2, 2, 2, 3]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((0, "me"), {}, "whole number"),
        ((3, "ME"), {}, "unknown family"),
        ((3, "me"), {"latents": 1}, "has no latents"),
        ((3, "ur"), {"connected": "yes"}, "True, False or None"),
        ((13, "ur"), {}, "estimated .* years"),
    ],
)
def test_bad_arguments_are_refused_at_the_call(arguments, options, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        structures(*arguments, **options)
