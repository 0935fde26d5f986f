import contextlib
from itertools import combinations

import pytest
import sympy
from hypothesis import example, given, settings, strategies as st

import theorycheck as tc
from theorycheck.identify.unknown.classes import EquivalenceClass
from theorycheck.render.derive import terms
from theorycheck.render.derive.steps import equal, scalar
from theorycheck.render.subjects import derive

TOPICS = ("mixing", "transpose", "faithfulness", "swap", "recovery")
ONLY_B1 = tc.Model(
    {("A", "B"): 2, ("A", "C"): 1, ("B", "C"): 1, ("A", "D"): -2, ("B", "D"): -2}, measured=list("ABCD")
)
a, b, c, d = sympy.symbols("a b c d")


@st.composite
def small_models(draw):
    names = list("ABCDE")[: draw(st.integers(1, 5))]
    weights = st.sampled_from([0, 0, 1, -1, 1, -1, 2, "a", "1/a"])
    edges = {pair: draw(weights) for pair in combinations(names, 2)}
    kinds = draw(
        st.sampled_from(
            [["measured"], ["measured", "observed"], ["latent", "observed"], ["latent", "measured"]]
        )
    )
    kind = {name: draw(st.sampled_from(kinds)) for name in names}
    marks = {mark: [name for name in names if kind[name] == mark] for mark in ("measured", "latent")}
    return tc.Model(edges, variables=names, **marks)


@settings(max_examples=40)
@example(ONLY_B1)
@example(tc.dual(ONLY_B1))
@example(tc.dual(tc.example("figure2a")))
@given(small_models())
def test_every_equation_holds_at_a_point_and_only_a_stated_cause_stops_a_derivation(model):
    report = tc.check(model)
    one_family = report.family != "mixed"
    has_entries = bool(tc.mixing_matrix(model).entries)
    possible = {
        "faithfulness": "fails" in (report.faithfulness_a.status, report.faithfulness_b.status),
        "swap": one_family and report.aog.size > 1,
        "mixing": bool(tc.mixing_matrix(model).rows),
        "transpose": one_family and has_entries,
        "recovery": one_family and has_entries and report.separability and report.faithfulness_a,
    }
    for topic in TOPICS:
        with contextlib.nullcontext() if possible[topic] else contextlib.suppress(tc.TheoryCheckError):
            for step in derive(model, topic).steps:
                assert step.source
                assert step.equations
                for sides in step.equations:
                    values = [sympy.Matrix([side]) for side in sides]
                    symbols = sorted(set().union(*(value.free_symbols for value in values)), key=str)
                    point = {symbol: sympy.prime(5 + index) for index, symbol in enumerate(symbols)}
                    assert all(value.xreplace(point) == values[0].xreplace(point) for value in values)


def test_figure_2_is_derived_as_the_paper_prints_it():
    figure = tc.example("figure2a")
    printed = sympy.Matrix([[1, 0, 0], [a, 1, 0], [a * b + d, b, 1], [a * (b + c), b + c, 1]]).expand()
    assert printed[[3, 0, 1, 2], :] == derive(figure, "transpose").steps[-1].equations[0][0].T
    assert "Z4 = (b + c)*Z2 + N(Z3)" in str(derive(figure, "faithfulness"))
    assert "5 edges, against 6" in str(derive(figure, "swap"))
    assert "edges(Z4) = 5\n     edges(Z3) = 6" in str(derive(figure, "recovery"))


def test_the_swap_in_the_bow_gives_the_second_effect():
    assert "Y = q*H' + (c + q/p)*X + N(Y)" in str(derive(tc.example("bow"), "swap", centres=["H"]))


def test_a_false_equation_is_never_shown():
    with pytest.raises(AssertionError, match="false"):
        equal(scalar((a + b) ** 2), scalar(a**2 + b**2))


def test_a_wrong_mixing_matrix_from_the_core_is_caught(monkeypatch):
    figure = tc.example("figure2a")
    monkeypatch.setattr(terms, "mixing_matrix", lambda model: tc.mixing_matrix(model.subs(b=7)))
    with pytest.raises(AssertionError, match="false"):
        derive(figure, "mixing")


def test_a_wrong_count_of_edges_is_caught(monkeypatch):
    instrument = tc.example("instrument")
    monkeypatch.setattr(EquivalenceClass, "member", lambda self, centres: self.model)
    with pytest.raises(AssertionError, match="false"):
        derive(instrument, "recovery")


@pytest.mark.parametrize(
    ("model", "topic", "options", "message"),
    [
        (tc.example("figure2b"), "faithfulness", {}, "no violation"),
        (tc.example("proxy"), "swap", {}, "alone in its AOG class"),
        (tc.example("bow"), "swap", {"centres": ["X"]}, "centres already"),
        (tc.example("bow"), "mixing", {"centres": ["H"]}, "belong to"),
        (tc.example("bow"), "proof", {}, "unknown topic"),
        (tc.parse("H [latent] Z [measured] H -> Z"), "transpose", {}, "both measured and latent"),
        (tc.Model(combinations(range(14), 2)), "mixing", {}, "too many"),
        (tc.parse("H [latent]"), "mixing", {}, "matrix is empty"),
        ("A -> B", "mixing", {}, "expected a Model"),
    ],
)
def test_refusals(model, topic, options, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        derive(model, topic, **options)
