import pytest

import theorycheck as tc

TEXT = "F [latent]  x [exposure]  F -> a [beta=1, fixed]  F -> {b c} [beta=p, tied]  x -> b  a <-> c"
MODEL = tc.parse(TEXT)


@pytest.mark.parametrize(
    "text",
    ["I", "x -> c", "x <-> b", "b [measured]", "a [outcome]", 'assume="var(a) == 1"', "a -> b [beta=2]"],
)
def test_what_is_added_can_be_removed(text):
    added = MODEL.add(text)
    assert (added, added.roles) == ((whole := tc.parse(f"{TEXT}\n{text}")), whole.roles)
    assert (added.remove(text), added.remove(text).roles) == (MODEL, MODEL.roles)


def test_marks_go_on_and_off_an_edge_that_stays():
    assert MODEL.remove("F -> a [fixed]") == tc.parse(TEXT.replace(", fixed", ""))
    assert MODEL.remove("F -> a [fixed]").add("F -> a [fixed]") == MODEL
    assert MODEL.add("x -> b [beta=p, tied]").tied == ({("F", "b"), ("F", "c"), ("x", "b")},)
    assert MODEL.remove("b") == tc.parse("F [latent] x  F -> a [beta=1, fixed]  F -> c [beta=p]  a <-> c")


def test_a_loop_is_added_only_on_purpose():
    with pytest.raises(tc.CycleError, match="digraph"):
        MODEL.add("b -> x")
    assert MODEL.add("digraph { b -> x }").remove("b -> x") == MODEL


@pytest.mark.parametrize(
    "text",
    ["z", "a -> b", "a <-> b", "a [latent]", "x -> b [fixed]", "F -> a [beta=2]", 'assume="var(a) > 1"'],
)
def test_what_is_absent_cannot_be_removed(text):
    with pytest.raises(tc.TheoryCheckError, match=r"does not have it|unknown variable"):
        MODEL.remove(text)
