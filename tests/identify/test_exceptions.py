import pickle
from random import Random

import pytest
import sympy

import theorycheck as tc
from tests.search.helpers import violated
from theorycheck.identify.unknown.exceptions import exceptions
from theorycheck.search.catalogue import StructureFilter, structures
from theorycheck.search.counterexamples import random_structure

a, b, c, d, e, f = sympy.symbols("a b c d e f")


def predicted(found, values):
    def zero(polynomials):
        return [polynomial.xreplace(values) == 0 for polynomial in polynomials]

    return {x.part for x in found if all(zero(x.equations)) and not (x.unless and all(zero(x.unless)))}


def test_the_exceptions_of_figure_2(figure_2):
    assert {(x.part, *x.equations) for x in exceptions(figure_2)} == {
        ("a", a * b + d),
        ("a", b * f + c),
        ("a", a * b * f + a * c + d * f + e),
        ("b2", b * f + c),
        ("b2", e + d * f),
    }
    assert "faithfulness (b2) fails when d*f + e = 0: {Z2} replicates Z4" in str(exceptions(figure_2))


@pytest.mark.parametrize("family", ["me", "ur"])
def test_the_exceptions_are_exactly_where_check_finds_a_violation(family):
    random, seen = Random(family), set()
    for _ in range(50):
        model = random_structure(StructureFilter(family), 4, 6, random).model()
        found = exceptions(model)
        for _ in range(8):
            values = {symbol: sympy.Integer(random.choice([1, 1, -1, -1, 2])) for symbol in model.symbols}
            failed = violated(model.subs(values))
            assert predicted(found, values) == failed, model.subs(values)
            seen |= failed
    assert seen == {"a", "b1", "b2"}


@pytest.mark.parametrize(
    ("text", "shape"),
    [("C -> P; D -> Q; {P Q} -> V; {P C D} -> U; {Q C D} -> W", (2, 0)), ("{A B C} -> {U W V}", (1, 2))],
)
def test_an_exception_can_need_several_equations_or_a_proviso(text, shape):
    model = tc.parse(text, measured=["U", "W"])
    found, random = exceptions(model), Random(0)
    (exception,) = (x for x in found if (len(x.equations), len(x.unless)) == shape)
    tuned = found.model_on(exception)
    values = {model.edges[edge]: weight for edge, weight in tuned.edges.items()}
    assert predicted([exception], values) == {"b1"} == violated(tuned)
    for _ in range(40):
        values = {symbol: sympy.Integer(random.choice([1, -1, 2])) for symbol in model.symbols}
        assert predicted(found, values) == violated(model.subs(values))


def test_weights_on_an_exception_are_non_zero_and_violate_its_part():
    for model in [*structures(4, "me-all"), *structures(4, "ur")]:
        found = exceptions(model)
        for exception in found:
            tuned = found.model_on(exception)
            assert (
                tuned.edges.keys() == model.edges.keys() and all(tuned.edges.values()) and not tuned.symbols
            )
            values = {model.edges[edge]: weight for edge, weight in tuned.edges.items()}
            assert exception.part in violated(tuned)
            hit = [other for other in found if predicted([other], values)]
            assert {other.equations for other in hit} == {exception.equations}


def test_satisfies_a_and_violates_b(figure_2):
    found = exceptions(figure_2)
    models = {found.model_violating("b", satisfying="a", seed=seed) for seed in range(5)}
    assert len(models) > 1 and all(violated(model) == {"b2"} for model in models)
    assert all(tc.verify(tc.check(model).faithfulness_b) for model in models)
    assert violated(found.model_violating("a")) == {"a"}
    assert pickle.loads(pickle.dumps(found)).model_violating("b") == found.model_violating("b")


def test_an_impossible_request_says_why(figure_2):
    with pytest.raises(
        tc.TheoryCheckError, match=r"no non-zero weights of this model violate faithfulness \(b1\)"
    ):
        exceptions(figure_2).model_violating("b1")
    triangle = exceptions(tc.parse("A -> B -> C; A -> C", measured="C"))
    with pytest.raises(
        tc.TheoryCheckError, match=r"violate faithfulness \(b2\) and satisfy faithfulness \(a\)"
    ):
        triangle.model_violating("b2", satisfying="a")
    with pytest.raises(tc.TheoryCheckError, match="not one of this model's"):
        triangle.model_on(exceptions(figure_2)[0])
    with pytest.raises(tc.TheoryCheckError, match="unknown part"):
        triangle.model_violating("c")


def triangle(first, second, direct):
    return tc.Model({("A", "B"): first, ("B", "C"): second, ("A", "C"): direct})


def test_conditions_are_factored_and_leave_out_zero_weights():
    found = exceptions(triangle("a*c", "a/b", "-b*c"))
    assert {x.equations for x in found} == {(a - b,), (a + b,)}
    assert all(violated(found.model_on(x)) == {"a"} for x in found)


def test_a_condition_that_is_linear_in_no_symbol():
    circle = exceptions(triangle("a", "a", "b^2 - 25"))
    assert violated(circle.model_on(circle[0])) == {"a"}
    irrational = exceptions(triangle("a", "a", -2))
    assert irrational[0].equations == (a**2 - 2,)
    with pytest.raises(tc.TheoryCheckError, match="no non-zero rational weights"):
        irrational.model_on(irrational[0])


@pytest.mark.parametrize("model", [triangle(2, 3, -6), triangle("a", "b", "-a*b")])
def test_a_model_that_always_fails(model):
    (always,) = found = exceptions(model)
    assert always.equations == () and "at all weights" in str(always)
    assert violated(found.model_on(always)) == {"a"}


def test_a_model_with_none():
    assert str(exceptions(triangle(1, 1, 1))).startswith("no exceptions")


def test_a_mixed_model_has_only_part_a():
    found = exceptions(tc.parse("H [latent]; C [measured]; H -> B -> C; H -> C"))
    assert [x.part for x in found] == found.to_dict()["parts"] == ["a"] and "not examined" in str(found)


def test_latents_with_parents_keep_their_own_symbols():
    model = tc.parse("H [latent]; A -> H -> B -> C; A -> C")
    found = exceptions(model)
    tuned = found.model_violating("a")
    assert tuned.edges.keys() == model.edges.keys() and tc.total_effect(tuned, "A", "C") == 0


def test_past_the_budget_nothing_is_cut_short(figure_2):
    with pytest.raises(tc.LimitError, match="steps"):
        exceptions(figure_2, budget=20)


def test_a_sem_ur_is_described_in_its_own_terms():
    text = " ".join(str(exceptions(tc.parse("H [latent]; H -> X -> Y; H -> Y"))).split())
    assert "the effects of H on its descendants other than X" in text and "dual" not in text


def test_a_long_condition_is_printed_without_being_converted():
    found = exceptions(tc.Model([(i, j) for j in range(9) for i in range(j)]))
    assert "+ ... (128 terms) = 0" in " ".join(str(found).split()) and "_listed" not in vars(found)


def test_a_point_on_an_exception_keeps_the_cause_behind_an_arc():
    found = tc.exceptions(tc.parse("A -> B; A <-> B")).model_violating("a")
    assert "latent" in found.kinds.values() and tc.check(found).faithfulness_a.status == "fails"
