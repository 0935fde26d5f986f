"""Derivations of effects, against planted weights."""

from itertools import permutations

import pytest
import sympy
from hypothesis import assume, given, settings, strategies as st

import theorycheck as tc
from theorycheck.render.derive import derivation as topics

BOW, INSTRUMENT = tc.example("bow"), tc.example("instrument")


def planted_effect(model, cause, outcome):
    """From the definition: cut the edges into the cause, and solve."""
    names = list(model.kinds)
    weights = sympy.Matrix([[model.edges.get((p, c), 0) * int(c != cause) for p in names] for c in names])
    system = sympy.eye(len(names)) - weights
    return system.inv()[names.index(outcome), names.index(cause)] if system.det() else None


def step_of(derivation, source):
    (step,) = (step for step in derivation.steps if step.source == source)
    return step


@st.composite
def planted_models(draw):
    names, has_loops = "ABCD"[: draw(st.integers(2, 4))], draw(st.booleans())
    kinds = [draw(st.sampled_from(["observed", "observed", "measured", "latent"])) for _ in names]
    weights = st.sampled_from(["", "", "2", "-3", "5", "1/7", "1, fixed"])
    edges = [
        f"{a} -> {b} [beta={weight}]"
        for a, b in permutations(names, 2)
        if (a < b or has_loops) and (weight := draw(weights))
    ]
    assume(set(kinds) != {"latent"})
    variables = [f"{name} [{kind}]" for name, kind in zip(names, kinds, strict=True)]
    try:
        return tc.parse(f"digraph {{ {' '.join([*variables, *edges])} }}"), *draw(st.permutations(names))[:2]
    except tc.TheoryCheckError:
        assume(False)


@settings(max_examples=30)
@given(planted_models())
def test_a_derivation_ends_at_the_planted_effect_and_a_rival_at_another(case):
    model, cause, outcome = case
    assume((planted := planted_effect(model, cause, outcome)) is not None)
    effect = tc.effect(model, cause, outcome, given="graph")
    derivation = tc.derive(model, "effect", cause=cause, outcome=outcome)
    first, *others = step_of(derivation, "conclusion").equations
    assert set(first) == {planted}
    assert ("not identified" in derivation.title) == bool(others) == (not effect.identified)
    if others:
        rival = tc.parse(effect.verdict.witness["other"])
        assert set(others[0]) == {planted_effect(rival, cause, outcome)} != {planted}
    for sides in (sides for step in derivation.steps for sides in step.equations):
        assert all(
            (sympy.Matrix([side]) - sympy.Matrix([sides[0]])).expand().is_zero_matrix for side in sides
        )


@pytest.mark.parametrize(
    ("name", "weights", "planted", "by_covariances"),
    [
        ("errors in variables", {"c": 3}, 3, False),
        ("mismeasured confounder", {"p": 2, "q": 5, "c": -3}, -3, False),
        ("front door", {"p": 2, "q": 5, "a": 3, "b": 7}, 21, True),
        ("difference in differences", {"p": 2, "c": 7}, 7, True),
        ("two factors", {"c": 5, "a_2": 2}, 5, True),
        ("supply and demand", {"a": 2, "b": 3, "s": 5, "d": -7}, -7, True),
    ],
)
def test_each_formula_of_an_example_gives_the_planted_effect(name, weights, planted, by_covariances):
    derivation = tc.derive(tc.example(name).subs(weights), "effect")
    ends = [step for step in derivation.steps if step.source in ("conclusion", "covariances")]
    assert [set(step.equations[-1]) for step in ends] == [{planted}] * (1 + by_covariances)


def test_the_instrument_is_derived_to_both_formulas():
    derivation = tc.derive(INSTRUMENT, "effect", cause="T", outcome="Y")
    assert "effect = W[Y, I]/W[T, I] = c" in str(derivation)
    assert r"\frac{\operatorname{cov}(I, Y)}{\operatorname{cov}(I, T)} = c" in tc.export(derivation, "latex")
    assert "non-Gaussian" in derivation.premise


def test_a_result_brings_its_own_question():
    wrong = tc.parse("I -> {T Y}  T -> Y  U [latent]  U -> {T Y}")
    derivation = tc.derive(tc.effect(INSTRUMENT, "T", "Y", given=wrong), "effect")
    assert str(derivation) == str(tc.derive(INSTRUMENT, "effect", cause="T", outcome="Y", given=wrong))
    assert {sides[-1] for sides in step_of(derivation, "bias").equations[1:]} == {
        0,
        sympy.Symbol("q") / sympy.Symbol("p"),
    }
    assert "has no value" in tc.derive(tc.effect(BOW, "X", "Y", given=tc.parse("X -> Y")), "effect").title


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"topic": "effect"}, "needs both"),
        ({"topic": "effect", "cause": "X"}, "needs both"),
        ({"topic": "effect", "cause": "X", "outcome": "Q"}, "unknown variable"),
        ({"topic": "effect", "cause": "X", "outcome": "Y", "given": "it"}, "given must be"),
        ({"topic": "mixing", "cause": "X"}, "belong to the topic 'effect'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        tc.derive(BOW, **options)


def test_a_false_proof_is_never_shown(monkeypatch):
    effect = tc.effect(tc.example("supply and demand"), "price", "quantity", given="graph")
    (split,) = effect.verdict.witness["proof"]["splits"]
    split["cases"].pop()
    monkeypatch.setattr(topics, "effect", lambda *question, given: effect)
    with pytest.raises(AssertionError, match="false"):
        tc.derive(effect, "effect")
