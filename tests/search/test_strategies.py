import pytest
from hypothesis import find, given, settings, strategies as st

import theorycheck as tc
from tests.search.helpers import violated
from theorycheck import strategies

FAMILIES = st.sampled_from(["me", "me-all", "ur"])
KINDS = {"me": {"observed", "measured"}, "me-all": {"measured"}, "ur": {"observed", "latent"}}
QUICK = settings(max_examples=25)


def size(model):
    return len(model.kinds), len(model.edges)


@QUICK
@given(FAMILIES, st.data())
def test_structures_keep_to_their_family_and_size(family, data):
    model = data.draw(strategies.structures(family, min_nodes=3, max_nodes=8))
    assert 3 <= len(model.kinds) <= 8 and set(model.kinds.values()) <= KINDS[family]
    assert tc.rewire_latents(model) == model and len(model.symbols) == len(model.edges)


@QUICK
@given(FAMILIES, st.data())
def test_generic_and_faithful_models_are_numeric_and_faithful(family, data):
    generic, small = (
        data.draw(strategies.generic_models(family)),
        data.draw(strategies.faithful_models(family)),
    )
    assert not (generic.symbols or small.symbols or violated(generic) or violated(small))
    assert len({abs(weight) for weight in generic.edges.values()}) == len(generic.edges)


@QUICK
@given(FAMILIES, st.permutations(["a", "b1", "b2"]), st.integers(1, 3), st.data())
def test_unfaithful_models_violate_what_they_are_asked_to(family, parts, kept, data):
    options = {"violating": parts[0], "satisfying": parts[1:kept], "min_nodes": 5}
    model = data.draw(strategies.unfaithful_models(family, **options))
    assert parts[0] in violated(model) and not violated(model) & set(parts[1:kept])
    assert 5 <= len(model.kinds) <= 6 and set(model.kinds.values()) <= KINDS[family]


def test_they_shrink_to_the_smallest_example():
    def ambiguous(model):
        return tc.equivalence_class(model).size > 1

    assert size(find(strategies.structures("me", max_nodes=6), ambiguous)) == (2, 1)
    assert size(find(strategies.generic_models("ur", max_nodes=4), ambiguous)) == (2, 1)
    assert set(find(strategies.faithful_models("me", max_nodes=4), ambiguous).edges.values()) == {1}
    assert size(find(strategies.unfaithful_models("me", max_nodes=5, violating="a"), lambda model: True)) == (
        3,
        3,
    )


def test_an_impossible_request_is_refused():
    with pytest.raises(tc.TheoryCheckError, match="at least 4"):
        strategies.unfaithful_models(max_nodes=3, violating="b", satisfying="a")
    with pytest.raises(tc.TheoryCheckError, match="not also to be satisfied"):
        strategies.unfaithful_models(violating="a", satisfying="a")
    with pytest.raises(tc.TheoryCheckError, match="max_nodes"):
        strategies.structures(min_nodes=7)


def is_mixed(model):
    return model.family == "mixed" and all(model.kinds[child] != "latent" for _, child in model.edges)


@QUICK
@given(st.sampled_from(["mixed", "any"]), st.data())
def test_every_strategy_takes_both_kinds(family, data):
    makers = (strategies.structures, strategies.generic_models, strategies.faithful_models)
    models = [data.draw(make(family)) for make in (*makers, strategies.unfaithful_models)]
    assert [bool(violated(model)) for model in models] == [False, False, False, True]
    assert all(len(model.kinds) <= 6 and (family == "any" or is_mixed(model)) for model in models)


@QUICK
@given(strategies.unfaithful_models("any", min_nodes=6, violating="b", satisfying="a"))
def test_any_graph_violates_b_where_that_is_defined(model):
    assert violated(model) and "a" not in violated(model) and len(model.kinds) == 6


def test_both_kinds_shrink_and_refuse():
    def has_inner_latent(model):
        return model.family == "mixed" and not is_mixed(model)

    assert size(find(strategies.structures("any"), has_inner_latent)) == (2, 1)
    assert size(find(strategies.structures("mixed"), lambda model: True)) == (2, 0)
    with pytest.raises(tc.TheoryCheckError, match=r"only faithfulness \(a\)"):
        strategies.unfaithful_models("mixed", violating="b")
    with pytest.raises(tc.TheoryCheckError, match="at least 2"):
        strategies.structures("mixed", max_nodes=1)
