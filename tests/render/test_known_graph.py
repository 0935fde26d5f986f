"""Pictures and notebook views of models with marks and loops, and of the answers on a known graph."""

from itertools import combinations, permutations

import pygraphviz
import pytest
from hypothesis import given, settings, strategies as st

import theorycheck as tc
from tests.render.test_drawing import texts, tones
from tests.render.test_notebook_display import Page, panels
from theorycheck.render.draw.geometry import LABEL_HEIGHT

BOW, NAIVE = tc.example("bow"), tc.parse("X -> Y")
MARKED = tc.parse("F [latent]  F -> A [beta=1, fixed]  F -> {B C} [beta=p, tied]  A -> B [beta=r]")


@pytest.mark.parametrize(
    ("weights", "expected"),
    [(None, ["1 (fixed)", "p (tied)", "p (tied)", "r"]), (False, ["1 (fixed)", "tied", "tied"])],
)
def test_every_picture_shows_fixed_and_tied_weights(weights, expected, tmp_path):
    drawing = tc.draw(MARKED, weights=weights)
    assert sorted(texts(drawing)[: -len(MARKED.kinds)]) == expected
    tikz = tc.export(drawing, "tikz")
    assert (tikz.count("fixed"), tikz.count("tied")) == (1, 2)
    dot = pygraphviz.AGraph(string=tc.export(drawing, "dot"))
    assert sorted(filter(None, (edge.attr["label"] for edge in dot.edges()))) == expected
    tc.write(drawing, tmp_path / "marked.dot")
    assert tc.read(tmp_path / "marked.dot") == MARKED


def test_two_ties_are_told_apart_and_a_mark_is_a_difference():
    model = tc.parse("A -> {B C} [beta=p, tied]  D -> {B C} [beta=q, tied]")
    assert sorted(texts(model)[:4]) == ["p (tie 1)", "p (tie 1)", "q (tie 2)", "q (tie 2)"]
    drawing = tc.draw(tc.parse("A -> B [beta=1, fixed]"), tc.parse("A -> B [beta=1]"))
    assert tones(drawing) == {("A", "B"): "second"}


@settings(max_examples=40)
@given(st.sets(st.sampled_from(list(permutations("ABCD", 2))), min_size=2), st.booleans())
def test_each_edge_of_a_loop_has_its_own_curve_from_parent_to_child(edges, weights):
    model = tc.parse("digraph { " + " ".join(f"{a} -> {b}" for a, b in sorted(edges)) + " }")
    geometry = tc.draw(model, weights=weights)._geometry
    for parent, child in edges:
        curve = geometry.curves[parent, child]
        assert abs(curve[0] - geometry.centres[parent]) < LABEL_HEIGHT
        assert abs(curve[-1] - geometry.centres[child]) < LABEL_HEIGHT
        assert (child, parent) not in edges or curve != geometry.curves[child, parent][::-1]
    for one, other in combinations(edges if weights else (), 2):
        assert abs(geometry.labels[one] - geometry.labels[other]) >= LABEL_HEIGHT


@pytest.mark.parametrize(
    ("make", "titles"),
    [
        (lambda: tc.effect(BOW, "X", "Y", given="graph"), ["the model", "a rival"]),
        (lambda: tc.check(BOW, given="graph"), ["the model", "a rival"]),
        (lambda: tc.effect(BOW, "X", "Y", given=NAIVE), ["the model", "the given graph"]),
        (lambda: tc.explains(NAIVE, BOW), ["the model", "the given graph"]),
        (lambda: tc.explains(BOW, NAIVE), ["the model", "the given graph, fitted"]),
        (lambda: tc.equivalent(NAIVE, BOW, "distribution"), ["first", "second"]),
    ],
)
def test_the_other_model_stands_beside_the_users(make, titles):
    (picture,) = Page(make()).pictures
    assert ["".join(panel.find("{*}text").itertext()) for panel in picture.iterfind("{*}g")] == titles


def test_a_rival_is_drawn_with_its_own_value():
    assert {"c", "c + q/p"} <= set(texts(tc.effect(BOW, "X", "Y", given="graph")))


def test_graphs_are_compared_without_their_free_weights():
    drawing = tc.draw(tc.equivalent(BOW, NAIVE, "distribution"))
    assert tones(drawing) == {("H", "X"): "marked", ("H", "Y"): "marked"}
    assert set(texts(drawing)) == {"first", "second", "H", "X", "Y"}


def test_an_identified_effect_shows_its_formulas():
    page = Page(tc.effect(tc.example("instrument"), "T", "Y", given="graph"))
    assert page.text.startswith(
        "The effect of T on Y is identified with the graph known, from covariances alone: it is c."
    )
    for part in (
        "W[Y, I]/W[T, I]",
        "cov(I, Y)/cov(I, T), with the instrument I",
        "non-zero at I",
        "non-Gaussian",
    ):
        assert part in page.text
    assert [panels(picture) for picture in page.pictures] == [1]


def test_a_wrong_graph_shows_its_bias_or_that_it_has_no_value():
    wrong = tc.parse("I -> {T Y}  T -> Y  U [latent]  U -> {T Y}")
    assert "true effect0 or q/p" in Page(tc.effect(tc.example("instrument"), "T", "Y", given=wrong)).text
    assert "X on Y has no value" in Page(tc.effect(BOW, "X", "Y", given=NAIVE)).text


def test_a_report_answers_both_questions_and_colours_what_is_open():
    report = tc.check(tc.parse("{X Y} [measured]  X -> Y"))
    text = Page(report).text
    assert text.index("Not identified with the graph unknown") < text.index("Identified with the graph known")
    assert tones(tc.draw(tc.check(BOW.add("Y -> Z"), given="graph"))).keys() == BOW.edges.keys()


def test_remedies_are_listed_and_each_shows_its_model():
    remedies = tc.remedies(BOW, "X", "Y")
    page = Page(remedies)
    assert page.text.startswith(remedies.summary)
    # Two alike remedies share a row, and to know the effect already is none.
    assert page.tags.count("tr") == 1 + len(remedies) - 1
    assert (
        "H -> X (an exclusion restriction); or likewise for H -> Y" in page.text and "X -> Y" not in page.text
    )
    assert "I -> X" in Page(remedies[0]).pictures[0].find("{*}title").text
