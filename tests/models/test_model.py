import copy
import pickle
from decimal import Decimal
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import sympy
from hypothesis import given

import theorycheck as tc
from tests.generators import build, plain_models

a, b = sympy.symbols("a b")


def test_a_model_is_an_immutable_value():
    model = tc.parse("A -> B [beta=a*(b+1)]  C [latent]")
    same = tc.Model({("A", "B"): a * b + a}, variables=["C"], latent=["C"])
    assert model == same and hash(model) == hash(same) and model != tc.parse("A -> B  C [latent]")
    assert pickle.loads(pickle.dumps(model)) == copy.deepcopy(model) == model
    with pytest.raises(AttributeError):
        model.notices = ()
    with pytest.raises(TypeError):
        model.edges["B", "A"] = 1


@pytest.mark.parametrize(
    "weight",
    [0.1, "0.1", "1/10", Fraction(1, 10), Decimal("0.1"), np.float64(0.1), np.float32(0.1), sympy.Float(0.1)],
)
def test_a_tenth_is_exact_however_it_is_given(weight):
    assert tc.Model([(1, 2, weight)]).edges == {("1", "2"): sympy.Rational(1, 10)}


@pytest.mark.parametrize(
    "weight",
    [
        float("nan"),
        float("inf"),
        True,
        1j,
        [1],
        sympy.sqrt(2),
        sympy.pi,
        sympy.sin(a),
        sympy.zoo,
        a**b,
        sympy.Dummy(),
    ],
)
def test_a_weight_that_is_not_rational_names_its_edge(weight):
    with pytest.raises(tc.TheoryCheckError, match="weight of A -> B"):
        tc.Model([("A", "B", weight)])


def test_an_unweighted_edge_never_shares_its_symbol():
    model = tc.Model([("A_B", "C"), ("A", "B_C"), ("X", "Y", "w_A_B_C_2"), ("P", "Q"), ("Q", "R", "w_P_Q")])
    assert len(model.symbols) == 5 and tc.parse(str(model)) == model


def test_substitution_is_simultaneous_and_can_remove_an_edge():
    model = tc.parse('A -> B [beta="a - b"]  B -> C [beta="1/a"]')
    assert model.subs({a: b, "b": "a"}).edges == {("A", "B"): b - a, ("B", "C"): 1 / b}
    cancelled = model.subs(a=0.5, b="1/2")
    assert cancelled.edges == {("B", "C"): 2} and "A" in cancelled.kinds
    assert "A -> B" in cancelled.notices[0]
    with pytest.raises(tc.TheoryCheckError, match=r"B -> C.*divides by zero"):
        model.subs(a=0)
    with pytest.raises(tc.TheoryCheckError, match="did you mean 'a'"):
        model.subs(aa=1)


@given(plain_models("me", "ur", "mixed"))
def test_networkx_round_trip(plain):
    model = build(plain)
    graph = model.to_networkx()
    assert dict(graph.nodes(data="kind")) == plain.kinds and set(graph.edges) == set(plain.weights)
    assert tc.Model.from_networkx(graph) == model


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (nx.Graph([(1, 2)]), "undirected"),
        (nx.DiGraph([(1, "1")]), "two nodes"),
        (nx.DiGraph([((0, 1), 2)]), "string or an integer"),
        (nx.MultiDiGraph([(1, 2, {"weight": 1}), (1, 2, {"weight": 2})]), "two different weights"),
        (nx.DiGraph(), "empty"),
    ],
)
def test_bad_networkx_graphs(graph, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        tc.Model.from_networkx(graph)


@pytest.mark.parametrize("function", [tc.check, tc.mixing_matrix, tc.dual, tc.equivalence_class])
def test_text_in_place_of_a_model_is_explained(function):
    with pytest.raises(tc.TheoryCheckError, match=r"tc\.parse"):
        function("A -> B")
