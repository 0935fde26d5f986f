"""Formulas and implications, against published ones, planted noises and d-separation."""

import json
import random
from collections import Counter
from itertools import combinations

import networkx as nx
import pytest
import sympy

import theorycheck as tc
from tests.identify.known.mixed_graphs import published
from tests.identify.moments.planted import Planted, trial
from theorycheck.identify.effect import formula_text

q = sympy.Symbol("q")
BOW = "H [latent]; H -> X -> Y; H -> Y"
PROXIES = "U [latent]; V [latent]; X -> Y; U -> {X Y A B C D}; V -> {X Y A B C D}"


def moment(names):
    return sympy.IndexedBase("Sigma" if len(names) == 2 else "K")[tuple(map(sympy.Symbol, sorted(names)))]


def terms(polynomial):
    return len(sympy.Add.make_args(sympy.expand(polynomial)))


def known(text, cause="X", outcome="Y"):
    return tc.effect(tc.parse(text), cause, outcome, given="graph")


def test_the_published_formulas_of_order_three():
    measured, proxy = known("X [measured]; X -> Y"), known(f"{BOW}; H -> W")
    assert (measured.order, measured.moment_formula) == (3, moment("XYY") / moment("XXY"))
    top = moment("XXY") * moment("XW") - moment("XXW") * moment("XY")
    bottom = moment("XXX") * moment("XW") - moment("XXW") * moment("XX")
    assert proxy.order == 3 and sympy.cancel(proxy.moment_formula - top / bottom) == 0
    assert "cum(X, Y, Y)/cum(X, X, Y)" in str(measured)
    assert "cum(X, Y, Y)/cum(X, X, Y) = w_X_Y" in str(tc.derive(measured, "effect"))


def test_the_bow_has_a_quadratic_whose_roots_are_its_values():
    bow = known(BOW)
    assert (bow.order, bow.moment_formula, terms(bow.equation)) == (4, None, 6)
    planted = Planted(bow.model, 0)
    weights = {bow.model.edges[edge]: weight for edge, weight in planted.weights.items()}
    assert set(sympy.solve(planted.value(bow.equation), q)) == {value.subs(weights) for value in bow.values}


def test_two_confounders_with_four_proxies():
    effect = known(PROXIES)
    planted = Planted(effect.model, 0)
    assert effect.order == 2 and list(map(terms, effect.moment_formula.as_numer_denom())) == [6, 6]
    assert planted.value(effect.moment_formula) == planted.weights["X", "Y"]
    assert tc.implications(effect.model).is_complete


def test_a_dynamic_panel_of_three_waves():
    text = "U [latent]; U -> Y0; Y0 -> Y1 -> Y2 [beta=r, tied]; U -> {Y1 Y2} [beta=1, fixed]"
    effect = known(text, "Y1", "Y2")
    for entry in effect.moment_formula.atoms(sympy.Indexed):
        assert len(entry.indices) == 2
    claim = f"r == {formula_text(effect.moment_formula)}"
    assert tc.holds(effect.model, claim) and tc.implications(effect.model).is_complete
    assert tc.holds(effect.model, "r == (cov(Y0, Y2) - cov(Y0, Y1))/(cov(Y0, Y1) - cov(Y0, Y0))")
    assert tc.verify(effect).status == "holds"


def test_the_half_trek_examples(outside):
    found = Counter()
    for graph, degrees in published(outside / "graphs" / "half_trek_examples.json"):
        model = tc.parse(graph.text)
        report = tc.check(model, given="graph")
        gaussian = tc.check(model.add("; ".join(f"{name} [gaussian]" for name in model.kinds)), given="graph")
        planted = Planted(model, 0)
        for edge in model.edges:
            if (degree := report.weight(*edge).covariance_degree) in (1, 2):
                weight = gaussian.weight(*edge)
                equation = sympy.Poly(planted.value(weight.equation), q)
                assert (weight.order, equation.degree(), equation(planted.weights[edge])) == (2, degree, 0)
                found[degree] += 1
        assert len(degrees) == len(model.edges)
    assert found[1] and found[2]


def test_the_published_implications():
    (verma,) = tc.implications(tc.parse("A -> B -> C -> D; A -> C; B <-> D"))
    (pentad,) = tc.implications(tc.parse("F [latent]; G [latent]; {F G} -> {A B C D E}"))
    assert (terms(verma.expression), terms(pentad.expression)) == (8, 12)
    three = "F -> {a b c}; G -> {d e f}; H -> {g h i}; F <-> G; G <-> H; F <-> H; G [latent]; H [latent]"
    for text, tetrads in (("F -> {A B C D E}", 5), (three, 24)):
        found = tc.implications(tc.parse(f"F [latent]; {text}"))
        assert found.is_complete and [each.description.split()[1] for each in found] == ["tetrad"] * tetrads
    assert r"\operatorname{cov}(a," in tc.export(found, "latex")


def test_a_formula_that_needs_a_gaussian_confounder_says_so():
    model = tc.parse("H [latent, gaussian]; H -> {X Y}; X -> Y")
    effect = tc.effect(model, "X", "Y", given="graph")
    assert (effect.order, effect.needs_gaussian) == (3, True) and "if the marked noises are Gaussian" in str(
        effect
    )
    marked = Planted(model, 0, as_marked=True)
    assert marked.value(effect.moment_formula) == marked.weights["X", "Y"]
    assert Planted(model, 0).value(effect.moment_formula) != marked.weights["X", "Y"]
    data = effect.to_dict()
    assert tc.verify(data).status == "holds"
    data["equation"]["needs_gaussian"] = False
    assert tc.verify(data).status == "fails"


def test_random_graphs_with_planted_noises():
    counts = sum(map(trial, range(6, 20)), Counter())
    assert counts["formulas"] >= 0.98 * counts["degree 1"] > 30 and counts["complete"] == 14


@pytest.mark.parametrize("seed", range(15))
def test_the_implications_of_a_dag_are_its_d_separations(seed):
    """Each is one, and there is one for each absent edge. Together they are the ordered Markov property."""
    draw, graph = random.Random(seed), nx.DiGraph()
    graph.add_nodes_from("ABCDEF")
    graph.add_edges_from(pair for pair in combinations("ABCDEF", 2) if draw.random() < 0.45)
    found = tc.implications(tc.Model.from_networkx(graph))
    assert found.is_complete and len(found) == 15 - len(graph.edges)
    for each in found:
        (a, *given), (b, *same) = each.rows, each.columns
        assert given == same and nx.is_d_separator(graph, {a}, {b}, set(given))
        assert set(given) in (set(graph.predecessors(a)), set(graph.predecessors(b)))


def test_implications_of_higher_order():
    model = tc.parse("X -> Y -> Z; X <-> Z")
    found, planted = tc.implications(model, 3), Planted(model, 0)
    assert found.is_complete and len(found) > len(tc.implications(model))
    assert all(
        planted.value(each.expression) == 0 != planted.off_the_model(each.expression) for each in found
    )
    with pytest.raises(tc.TheoryCheckError, match="the order is 2, 3 or 4"):
        tc.implications(model, 5)


def test_past_the_budget_a_list_is_incomplete_and_a_formula_absent():
    found = tc.implications(tc.parse("F [latent]; G [latent]; {F G} -> {A B C D E}"), budget=100)
    assert (len(found), found.is_complete) == (0, False) and "incomplete" in str(found)
    text = f"{BOW}; H -> W; " + "; ".join(f"Y -> Z{n}" for n in range(12))
    assert known(text).identified and "no formula was found" in str(known(text))


def test_edited_formulas_and_implications_are_rejected():
    saved = known(f"{BOW}; H -> W").to_dict()
    assert tc.verify(saved).status == "holds"
    for old, new in (('["X", "X", "Y"]', '["X", "Y", "Y"]'), ('"order": 3', '"order": 2')):
        assert tc.verify(json.dumps(saved).replace(old, new)).status == "fails"
    listed = tc.implications(tc.parse("A -> B -> C")).to_dict()
    assert tc.verify(listed).status == "holds"
    assert tc.verify(listed | {"model": "A -> B -> C; A <-> C"}).status == "fails"


@pytest.mark.parametrize(
    ("rule", "count"), [("beta(F -> B) + beta(F -> C) == 5", 1), ("beta(F -> B) > beta(F -> C)", 0)]
)
def test_nothing_rests_on_the_numbers_that_a_constrained_weight_happens_to_have(rule, count):
    text = 'F [latent]; F -> A [beta=1, fixed]; F -> B [beta={}]; F -> C [beta={}]; assume="{}"'
    model, other = tc.parse(text.format(3, 2, rule)), tc.parse(text.format(4, 1, rule))
    found, weight = tc.implications(model), tc.quantity(model, "beta(F -> B)*var(F)")
    assert found.is_complete and len(found) == count
    assert all(tc.holds(other, f"{formula_text(each.expression)} == 0") for each in found)
    assert tc.holds(other, f"{formula_text(weight.moment_formula)} == beta(F -> B)*var(F)")
    assert tc.verify([found, weight]).status == "holds"
