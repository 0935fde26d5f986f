"""The commands that take a graph as given."""

import json

import pytest

import theorycheck as tc
from theorycheck.formats.graphs.examples import EXAMPLES


def test_check_answers_both_questions_or_the_second_alone(run):
    headlines = [
        line.split(",")[0] for line in run("check instrument")[1].splitlines() if "with the graph" in line
    ]
    assert headlines[:2] == ["Identified with the graph unknown", "Identified with the graph known"]
    status, out, _ = run("check bow --given graph --require identified")
    assert status == 1 and out.startswith("Not identified with the graph known") and "unknown" not in out
    assert all(
        part in " ".join(out.split())
        for part in ("2 values: H -> X, H -> Y, X -> Y", "do not identify X -> Y")
    )


@pytest.mark.parametrize("name", EXAMPLES)
def test_both_answers_fit_on_one_screen(run, name):
    assert run(f"check {name}")[1].count("\n") <= 30


def test_a_long_report_is_shortened_and_keeps_every_answer(run):
    text = "X [exposure] Y [outcome] {A B} [latent]  X -> Y  X <-> Y  A -> X  B -> Y  Y -> Z"
    out = run("check -", text)[1]
    assert out.count("\n") <= 30
    words = " ".join(out.split())
    assert "separability fails" in words and "infinitely many values: X -> Y" in words
    assert words.count("X on Y is not identified") == 2
    assert "acts linearly" in words and "covariances alone do not identify" in words


def test_the_json_of_a_large_model_has_both_answers_too(run):
    chain = " -> ".join(f"V{number}" for number in range(120))
    assert tc.check(tc.parse(chain)).to_dict()["known"] is None
    assert json.loads(run("check - --json", chain)[1])["known"]["identified"]["model"]["status"] == "holds"


def test_a_latent_outcome_takes_the_graph_as_known_and_says_so(run):
    out = run("effects - X F", "F [latent]  X -> F -> Y")[1]
    assert "infinitely many" in out and "because the outcome is latent" in out and "remedies" in out


def test_an_effect_that_does_not_exist_stops_no_listing(run):
    text = "digraph { B -> C [beta=2] B -> D [beta=1] C -> B [beta=1] D -> B [beta=1] }"
    status, out, _ = run("effects -", text)
    assert (
        status == 0
        and "B on C yes" in " ".join(out.split())
        and "Notice: there is no effect of C on B" in out
    )
    assert tc.verify(json.loads(run("effects - --json", text)[1])).status == "holds"
    status, _, err = run("effects - C B", text)
    assert status == 2 and "there is no effect of C on B" in err


def test_a_wrong_graph(run):
    wrong = "I -> {T Y}  T -> Y  U [latent]  U -> {T Y}"
    assert "bias against the true effect  0 or q/p" in run("effects instrument T Y --given -", wrong)[1]
    status, out, _ = run("explains - instrument --require", wrong)
    assert status == 0 and ("I", "Y") not in tc.parse(out.split("\n", 1)[1]).edges
    assert run("explains - instrument --require", "I -> T -> Y")[0] == 1
    assert run("equivalent - instrument --level distribution --require", wrong)[0] == 1
    assert run("equivalent - bow --level distribution --require", "X -> Y  U [latent]  U -> {X Y}")[0] == 0
    assert run("equivalent - bow --level distribution --require", "X -> Y  X <-> Y")[0] == 1


def test_remedies_take_the_marked_effect(run):
    data = json.loads(run("remedies - --json", "X [exposure]  Y [outcome]  X -> Y  X <-> Y")[1])
    assert data["remedies"][0]["changes"] == [{"change": "instrument", "variables": ["X"]}]
    assert "already identified" in run("remedies instrument T Y")[1]


def test_two_factors_need_a_pair_of_fixed_loadings():
    found = tc.remedies(tc.parse("{F G} [latent]  F -> {G a b}  G -> {c d}"), "F", "G")
    assert (("F", "a"), ("G", "c")) in [remedy.subjects for remedy in found if remedy.kinds == ("fix", "fix")]
    cut_short = tc.remedies(tc.parse("{F G} [latent]  F -> {G a b}  G -> {c d}"), "F", "G", budget=2_000)
    assert found.is_complete and not cut_short.is_complete and "budget ran out" in cut_short.summary


@pytest.mark.parametrize(
    ("command", "stdin", "cause"),
    [
        ("explains - bow", "X -> Z", "the same seen variables, but only one has Y, Z"),
        ("remedies bow X Yy", "", "did you mean 'Y'"),
        ("remedies bow X", "", "name a cause and an outcome"),
        ("check bow --given graph --require faithfulness", "", "only 'identified'"),
        ("check bow --given grpah", "", "grpah"),
    ],
)
def test_bad_input_is_one_message(run, command, stdin, cause):
    status, out, err = run(command, stdin)
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err


def test_direct_effects(run):
    text = "X -> M -> Y  X -> Y  M <-> Y"
    assert "weight of X -> Y is not identified" in run("effects - X Y --direct", text)[1]
    data = json.loads(run("effects - --direct --json", text)[1])
    degrees = {(each["cause"], each["outcome"]): each["degree"] for each in data["effects"]}
    assert degrees == {("X", "M"): 1, ("M", "Y"): "infinite", ("X", "Y"): "infinite"} and tc.verify(data)
