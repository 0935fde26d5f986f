"""Each refusal names its cause, and a spent budget is "undecided"."""

from itertools import combinations, pairwise, permutations

import pytest

import theorycheck as tc
from theorycheck.core import limits
from theorycheck.core.errors import LimitError

BOW = tc.example("bow")
ASKING = {
    "check": lambda model, graph: tc.check(model, given=graph),
    "effect": lambda model, graph: tc.effect(model, "X", "Y", given=graph),
    "explains": lambda model, graph: tc.explains(graph, model),
    "equivalent": lambda model, graph: tc.equivalent(model, graph, "distribution"),
}


@pytest.mark.parametrize("call", ["check", "effect"])
@pytest.mark.parametrize("given", ["Graph", "", "X -> Y", True, False, 0, ["graph"], {"X": "Y"}, b"graph"])
def test_given_is_the_word_graph_or_a_model(call, given):
    with pytest.raises(tc.TheoryCheckError, match='given must be "graph" or a Model, not '):
        ASKING[call](BOW, given)


@pytest.mark.parametrize("call", ASKING)
@pytest.mark.parametrize(
    ("text", "name"), [("X -> Y -> Z", "Z"), ("Y [latent] X -> Y", "Y"), ("H -> X -> Y", "H")]
)
def test_the_seen_variables_must_be_the_same(call, text, name):
    with pytest.raises(tc.TheoryCheckError, match=f"same seen variables, but only one has {name}$"):
        ASKING[call](BOW, tc.parse(text))


@pytest.mark.parametrize("pair", [("Q", "Y"), ("X", "Q")])
def test_an_unknown_cause_or_outcome_is_named(pair):
    report = tc.check(BOW, given="graph")
    for call in (report.effect, report.weight_identified, lambda *ends: tc.remedies(BOW, *ends)):
        with pytest.raises(tc.TheoryCheckError, match="Q"):
            call(*pair)


def test_a_question_is_about_the_assumed_graph():
    with pytest.raises(tc.TheoryCheckError, match="H"):
        tc.effect(BOW, "H", "Y", given=tc.parse("X -> Y"))
    with pytest.raises(tc.TheoryCheckError, match="no edge Y -> X"):
        tc.check(BOW, given="graph").weight_identified("Y", "X")


def test_text_is_no_model():
    for call in (lambda: tc.explains("X -> Y", BOW), lambda: tc.remedies("X -> Y", "X", "Y")):
        with pytest.raises(tc.TheoryCheckError, match="Model"):
            call()


def test_an_identified_effect_has_no_remedies_and_says_so():
    remedies = tc.remedies(tc.parse("I -> X -> Y  X <-> Y"), "X", "Y")
    assert not remedies and "already identified" in str(remedies)
    assert "remedies" in str(tc.effect(BOW, "X", "Y", given="graph"))


@pytest.mark.parametrize(
    ("edges", "what"),
    [
        (pairwise(["X", "Y", *range(limits.KNOWN_VARIABLES - 1)]), "variables"),
        (combinations(["X", "Y", *range(244)], 2), "edges"),
    ],
)
def test_a_graph_past_a_limit_is_refused(edges, what):
    model = tc.Model(dict.fromkeys(edges, 1))
    for call in (*ASKING.values(), lambda model, _: tc.remedies(model, "X", "Y")):
        with pytest.raises(LimitError, match=f"too many {what} for a known graph"):
            call(model, model)


def test_the_weights_of_a_report_share_one_budget():
    edges = " ".join(f"{a} -> {b} [beta={3 + a * a + 7 * b}]" for a, b in permutations(range(7), 2))
    report = tc.check(tc.parse(f"digraph {{ {edges} }}"), given="graph", budget=100_000)
    assert str(report).startswith("Not identified") and report.to_dict()["identified"]["edges"]
    assert report._answers.spent < 400_000


def test_what_one_question_lacks_points_to_the_other():
    with pytest.raises(AttributeError, match='pass given="graph"'):
        _ = tc.effect(BOW, "X", "Y").formula
    with pytest.raises(AttributeError, match=r"only with the graph unknown: .* has a loop"):
        _ = tc.check(tc.parse("digraph { X -> Y -> X }")).minimality


def test_past_the_budget_nothing_is_claimed():
    report, other = tc.check(BOW, given="graph", budget=1), tc.parse("X -> Y  X <-> Y")
    verdicts = [
        report.effect("X", "Y").verdict,
        report.weight_identified("X", "Y"),
        report.model_identified,
        tc.explains(other, BOW, budget=1),
        tc.equivalent(other, BOW, "distribution", budget=1),
    ]
    assert all(verdict.status == "undecided" and "limit is 1" in verdict.reason for verdict in verdicts)
    remedies = tc.remedies(BOW, "X", "Y", budget=1)
    assert not remedies.is_complete and "the budget ran out" in remedies.summary
