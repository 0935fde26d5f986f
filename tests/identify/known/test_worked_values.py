"""Textbook graphs and traps, with values that a brute force found, through the public calls."""

import random
import re
from collections import Counter
from functools import partial

import pytest
import sympy

import theorycheck as tc
from tests.identify.known.cases import Case, generic, graph_at, value_at
from tests.identify.known.comparison import SIGMA, Comparison, W, entry
from tests.identify.known.conjectures import CONJECTURES, all_hold

BOW = "X->Y H->X H->Y"
FACTORS = "F->G F->a! F->b F->c G->d! G->e G->f"
MEDIATOR = "X->(M)->Y X->Y H->M H->Y"
INFINITE = None


def model_of(short):
    """`!` fixes a weight at 1, (X) is measured, and F, G, H and L are latent."""
    marks = [f"{name} [measured]" for name in re.findall(r"\((\w)\)", short)]
    marks += [f"{name} [latent]" for name in "FGHL" if name in short]
    edges = re.sub(r"[()]", "", short).replace("!", " [beta=1, fixed]")
    return tc.parse(f"digraph {{ {' '.join(marks)} {edges} }}")


WORKED = [
    (BOW, "XY", 2, "infinite"),
    (f"{BOW} I->X", "XY", 1, "one"),
    (f"{BOW} I->X I->Y", "XY", 2, "infinite"),
    (f"{BOW} L->X", "XY", 2, "infinite"),
    (f"{BOW} H->W", "XY", 1, "infinite"),
    (f"{BOW} H->P P->Y", "XY", 1, "infinite"),
    ("X->Y H->X H->Y! H->P!", "XY", 1, "one"),
    ("(X)->Y", "XY", 1, "infinite"),
    ("(X)->(Y)", "XY", 1, "infinite"),
    ("(X)->Y H->X H->Y", "XY", 2, "infinite"),
    ("I->(X)->Y H->X H->Y", "XY", 1, "one"),
    ("X->Y (C)->X C->Y", "XY", 1, "infinite"),
    (MEDIATOR, "XY", 1, "one"),
    (MEDIATOR, "MY", 2, "infinite"),
    (MEDIATOR, "XM", 1, "one"),
    ("X->F->Y", "XY", 1, "one"),
    ("X->F->Y", "XF", INFINITE, "infinite"),
    (FACTORS, "FG", 1, "one"),
    (FACTORS.replace("!", ""), "FG", INFINITE, "infinite"),
    ("F->G F->a! F->b G->d! G->e H->F H->G", "FG", 2, "infinite"),
    ("X->Y Y->X", "XY", 2, "infinite"),
    ("X->Y Y->X I->X", "XY", 1, "one"),
    ("X->Y Y->X I->X J->Y H->X H->Y", "XY", 1, "one"),
]


def compare(model):
    """Holds all that is said of the graph against the brute force, which also evaluates each formula."""
    draw = random.Random(0)
    graph = graph_at(model, {symbol: generic(draw) for symbol in sorted(model.symbols, key=str)})
    Comparison(Case(graph, symbolic=True), draw, Counter()).run()


@pytest.mark.parametrize(("graph", "pair", "count", "by_covariances"), WORKED)
def test_worked_values(graph, pair, count, by_covariances):
    effect = tc.effect(model_of(graph), *pair, given="graph")
    assert (effect.values and len(effect.values), effect.by_covariances) == (count, by_covariances)
    assert effect.identified is (count == 1)
    assert (effect.formula is not None) == (count == 1 and "Y->X" not in graph)
    assert (effect.covariance_formula is not None) == (by_covariances == "one")


@pytest.mark.parametrize("graph", dict.fromkeys(row[0] for row in WORKED))
def test_the_brute_force_agrees_on_the_worked_graphs(graph):
    compare(model_of(graph))


def sigma(pair):
    return entry(SIGMA, *sorted(pair))


def given(pair, control):
    return sigma(pair) - sigma(pair[0] + control) * sigma(pair[1] + control) / sigma(control * 2)


@pytest.mark.parametrize(
    ("graph", "formula", "named"),
    [
        ("X->Y C->X C->Y", given("XY", "C") / given("XX", "C"), "C"),
        (f"{BOW} C->I->X C->Y", given("IY", "C") / given("IX", "C"), "CI"),
        ("X->M->Y H->X H->Y", sigma("XM") / sigma("XX") * given("MY", "X") / given("MM", "X"), "M"),
        ("I->(X)->Y", sigma("IY") / sigma("IX"), "I"),
    ],
    ids=["back door", "conditional instrument", "front door", "mismeasured treatment"],
)
def test_the_classic_designs_get_their_covariance_formulas(graph, formula, named):
    effect = tc.effect(model_of(graph), "X", "Y", given="graph")
    assert sympy.cancel(effect.covariance_formula - formula) == 0
    assert set(named) <= set(re.findall(r"\w+", effect.covariance_method))


@pytest.mark.parametrize(
    ("graph", "pair"),
    [
        ("X->Y H->{X Y A B C D} G->{X Y A B C D}", "XY"),
        ("X->F X->G F<->G F->{A B C}! G->B! G->C [beta=2, fixed]", "XG"),
        ("X->F X->G F->{A B C}! G->A [beta=-1, fixed] G->B! G->C [beta=3, fixed]", "XF"),
    ],
    ids=["two confounders with four proxies", "a growth curve's slope", "its level, with time centred"],
)
def test_latents_that_share_every_indicator_are_measured_together(graph, pair):
    model, draw = model_of(graph), random.Random(0)
    effect = tc.effect(model, *pair, given="graph")
    truth = graph_at(model, {symbol: generic(draw) for symbol in sorted(model.symbols, key=str)})
    covariances = truth.covariances({node: generic(draw) for node in truth.columns})
    point = {entry(SIGMA, *names): value for names, value in covariances.items()}
    assert value_at(effect.covariance_formula, point) == truth.effect(*pair)
    assert "together" in effect.covariance_method


def test_the_instruments_formula_in_the_mixing_matrix():
    effect = tc.effect(model_of(f"{BOW} I->X"), "X", "Y", given="graph")
    assert effect.formula == entry(W, "Y", "I") / entry(W, "X", "I")
    assert effect.columns == {"I": "the only one that is non-zero at I"}


def test_the_three_conjectures_hold_up_to_four_variables():
    result = tc.find_counterexample(partial(all_hold, list(CONJECTURES)), "any", max_nodes=4, min_nodes=2)
    assert (result.status, result.checked) == ("holds", 15 + 127 + 2019)


def test_the_rivals_of_separate_bows_are_not_multiplied_out():
    bows = " ".join(f"X{n} -> Y{n}  H{n} [latent]  H{n} -> {{X{n} Y{n}}}" for n in range(100))
    report = tc.check(tc.parse(bows), given="graph", budget=20_000)
    assert all(len(report.effect(f"X{n}", f"Y{n}").values) == 2 for n in range(100))


def test_a_shared_symbol_is_knowledge_only_where_it_is_tied():
    text = "H [latent] H -> X H -> Y I -> J [beta=c{0}] X -> Y [beta=c{0}]"
    shared, tied = (tc.effect(tc.parse(text.format(m)), "X", "Y", given="graph") for m in ("", ", tied"))
    assert (len(shared.values), tied.values) == (2, (sympy.Symbol("c"),))


def test_setting_a_cause_cuts_its_loop_and_a_rival_need_not_be_stable():
    effect = tc.effect(tc.parse('digraph { X -> Y [beta="1/2"] Y -> X [beta="1/3"] }'), "X", "Y")
    assert effect.values == (sympy.Rational(1, 2), 3)
    assert dict(tc.parse(effect.verdict.witness["other"]).edges) == {("X", "Y"): 3, ("Y", "X"): 2}


def test_a_verdict_names_what_it_assumes_of_a_bidirected_edge():
    model = tc.parse("I -> X -> Y  X <-> Y  I <-> Y")
    effect, linear = (tc.effect(each, "X", "Y", given="graph") for each in (model, tc.rewire_latents(model)))
    shared = tc.effect(model_of(f"{BOW} X->Z H->Z"), "X", "Y", given="graph")
    assert (effect.identified, linear.identified, shared.identified) == (False, True, False)
    assert any("<->" in text and "any dependence" in text for text in effect.verdict.assumptions)
    assert any("acts linearly" in text for text in linear.verdict.assumptions)
    plain = tc.effect(tc.parse("X -> Y"), "X", "Y", given="graph")
    assert not any("<->" in text for text in plain.verdict.assumptions)


def test_a_weight_can_be_identified_where_its_direction_is_open():
    model = model_of("(X)->(Y)")
    assert tc.check(model, given="graph").weight_identified("X", "Y").status == "holds"
    assert tc.effect(model, "X", "Y").identified is False


def test_a_latent_says_whether_its_scale_is_all_that_is_unknown():
    assert tc.check(model_of(FACTORS.replace("!", "")), given="graph").only_scale_missing == ("F", "G")
    assert tc.check(model_of(BOW), given="graph").only_scale_missing == ()


def test_an_effect_that_the_truth_leaves_undefined_is_refused_though_rivals_have_one():
    model = tc.parse("digraph { F [latent] G [latent] G -> Y [beta=1] Y -> G [beta=1] F -> G -> F }")
    with pytest.raises(tc.TheoryCheckError, match="no effect of F on Y"):
        tc.effect(model, "F", "Y")


def test_a_tie_binds_a_weight_into_a_latent_that_reaches_nothing_seen():
    model = tc.parse("F [latent] X -> Y [beta=p, tied] X -> F [beta=p, tied]")
    assert tc.effect(model, "X", "F").values == (sympy.Symbol("p"),)
    compare(model)


def test_a_tie_through_a_latent_leaves_its_sign_open():
    model, p = tc.parse("F [latent] X -> F [beta=p, tied] F -> Y [beta=p, tied]"), sympy.Symbol("p")
    effect = tc.effect(model, "X", "F")
    assert (effect.identified, effect.values) == (False, (p, -p))
    compare(model)


def test_a_graph_with_a_latent_that_explains_nothing_has_a_report():
    report = tc.check(tc.parse("X -> Y"), given=tc.parse("H [latent] X Y")).to_dict()
    assert (report["identified"]["model"]["status"], report["only_scale_missing"]) == ("fails", [])


def test_the_bias_against_a_truth_with_a_loop():
    truth = tc.parse("digraph { {F H} [latent] X -> Y -> F -> Y [beta=2] H -> {X Y} [beta=1] }")
    effect = tc.effect(truth, "X", "Y", given=tc.example("bow"))
    third = sympy.Rational(1, 3)
    assert set(zip(effect.values, effect.bias, strict=True)) == {(-2 * third, 0), (-1, -third)}


@pytest.mark.parametrize("predictors", [7, 30])
def test_a_formula_in_partial_covariances_is_rechecked(predictors):
    model = tc.parse(f"y ~ {' + '.join(f'x{i}' for i in range(predictors))}")
    data = tc.effect(model, "x0", "y", given="graph").to_dict()
    assert data["by_covariances"] == "one" and tc.verify(data).status == "holds"
    for labels in data["covariance_formula"]["entries"].values():
        labels.pop()
    assert tc.verify(data).status == "fails"
