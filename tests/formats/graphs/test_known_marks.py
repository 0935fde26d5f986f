"""Fixed and tied edges, constraints and loops, in the model language and through every format."""

import json
import pickle
from itertools import permutations
from pathlib import Path

import networkx
import pytest
from hypothesis import given, settings, strategies as st

import theorycheck as tc
from tests.formats.awkward import AWKWARD
from theorycheck.cli.main import main

SAMPLES = Path(__file__).parents[2] / "samples"
MARKED = """digraph {   # allows feedback
  F [latent]
  F -> a [beta=1, fixed]
  F -> b [beta=p, tied]  F -> c [beta=p, tied]
  b -> c -> b
  assume="var(a) == 2"
}"""


@st.composite
def marked_models(draw):
    names = draw(st.lists(st.sampled_from([*AWKWARD, "fixed", "tied"]), min_size=2, max_size=4, unique=True))
    pairs = [pair for pair in permutations(names, 2) if draw(st.booleans())]
    # Two ties may have one weight, and an edge outside them may have it too.
    marks = {pair: draw(st.sampled_from(["free", "fixed", "first", "second", "alike"])) for pair in pairs}
    weights = {"free": None, "fixed": "1/7", "first": "p", "second": "p", "alike": "p"}
    ties = [[pair for pair in pairs if marks[pair] == tie] for tie in ("first", "second")]
    return tc.Model(
        {pair: weights[mark] for pair, mark in marks.items()},
        variables=names,
        latent=names[:1],
        fixed=[pair for pair in pairs if marks[pair] == "fixed"],
        tied=[tie for tie in ties if len(tie) > 1],
        feedback=True,
    )


@settings(max_examples=30)
@given(model=marked_models())
def test_marks_and_loops_survive_every_format(read, model):
    copies = [
        *(read(tc.export(model, name)) for name in ("dagitty", "dot", "json")),
        read(str(model)),
        tc.parse(str(model)),
        tc.Model.from_networkx(model.to_networkx()),
        pickle.loads(pickle.dumps(model)),
    ]
    for copy in copies:
        assert (copy, hash(copy), copy.fixed, copy.tied) == (model, hash(model), model.fixed, model.tied)


def test_what_the_marks_give(read):
    model = tc.parse(MARKED)
    assert (model.fixed, model.tied, model.loops) == (
        {("F", "a")},
        ({("F", "b"), ("F", "c")},),
        (("b", "c"),),
    )
    assert read(MARKED) == model == tc.Model.from_networkx(model.to_networkx())
    assert model.subs(p=3) == tc.parse(MARKED.replace("=p", "=3"))
    for unmarked in (", fixed", ", tied", 'assume="var(a) == 2"'):
        assert tc.parse(MARKED.replace(unmarked, "")) != model
    assert tc.parse("fixed -> tied  tied [latent]").variables == ("fixed", "tied")


@pytest.mark.parametrize("name", ["dagitty", "dot", "json"])
def test_only_a_model_that_needs_it_is_in_the_second_format(name):
    model = tc.parse(MARKED)
    assert tc.read(SAMPLES / f"model-2.{name}") == model
    written, plain = tc.export(model, name), tc.export(tc.parse("digraph { a -> b }"), name)
    if name == "json":
        assert (json.loads(written)["format"], json.loads(plain)["format"]) == (2, 1)
    else:
        assert "format=2" in written and "format" not in plain
        assert "needs_format_2" not in written and tc.read(SAMPLES / f"model-2.{name}").roles == {}


@pytest.mark.parametrize(
    "text",
    [
        "digraph { a -> b -> a [color=red] }",
        "Graph Nodes:\na;b\n\nGraph Edges:\n1. a --> b\n2. b --> a",
        "\n".join(networkx.generate_gml(networkx.DiGraph(["ab", "ba"]))),
    ],
)
def test_a_loop_in_another_tools_file_opens_with_a_notice(read, text):
    model = read(text)
    assert model == tc.parse("digraph { a -> b -> a }")
    assert model.notices == ("a, b lie on a loop, which was read as feedback",)


def test_gml_holds_marks(read):
    graph = networkx.DiGraph([("a", "b", {"weight": 2, "fixed": True}), ("a", "c", {"tied": "t"})])
    graph.add_edge("b", "c", tied="t", weight=3)
    expected = "a -> b [beta=2, fixed]  {a b} -> c [beta=3, tied]"
    assert read("\n".join(networkx.generate_gml(graph))) == tc.parse(expected)


@pytest.mark.parametrize(
    "body", ["a <-> b", "a -> b [beta=-p]", "a -> b [beta=1/2]", "{a b} [latent]", "a ← b"]
)
def test_a_digraph_that_is_not_dot_is_in_the_model_language(read, body):
    assert read(f"digraph {{ {body} }}") == tc.parse(body)


def test_a_digraph_that_is_dot_stays_dot(read):
    assert "'format' has no meaning" in read("digraph { format=png; a -> b }").notices[0]
    assert read("digraph { a [latent]; a -> b, c [beta=1e+1] }") == tc.parse(
        "a [latent] a -> {b c} [beta=10]"
    )


def test_a_matrix_has_loops_only_if_asked(tmp_path, capsys):
    (path := tmp_path / "loop.csv").write_text("a,b\n0,2\n3,0\n")
    with pytest.raises(tc.TheoryCheckError, match="feedback"):
        tc.read(path, orientation="parent-child")
    assert main(["convert", str(path), "--orientation", "parent-child", "--feedback"]) == 0
    assert tc.parse(capsys.readouterr().out) == tc.parse("digraph { a -> b [beta=2]  b -> a [beta=3] }")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a -> b -> a", "cycle.*digraph"),
        ("dag { a -> b -> a }", "cycle.*digraph"),
        ("a -> b\nb -> c [fixed]", "line 2, column 9: b -> c is fixed, but has no weight"),
        ("a -> b [beta=1, tied]\nb -> c [beta=2, tied]", "line 2, column 17: .* different weights"),
        ("a -> b [beta=1, tied=t]\nb -> c [beta=2, tied=t]", "line 2, column 17: .* different weights"),
        ("a -> b [beta=1, tied]", "column 17: a -> b is tied to no other edge"),
        ("digraph {\na -> b [beta=p]\nb -> a [beta=1/p] }", "line 3, column 3: .*I - B is singular"),
        ("a <-> b [beta=1, tied]", "for equal covariances"),
        ("a [fixed]", "marks an edge"),
        ("a -> b [fixed=2]", r"write \[beta=2, fixed\]"),
        ('a -> b [beta=1]\nassume="beta(a -> b) > 2"', "line 2.*does not obey"),
        ('a <-> b\nassume="var(a) == 0"', "line 2.*nor 0 at a <->"),
        ('a -> b\nassume="var(c) == 1"', "line 2.*not in the model"),
    ],
)
def test_bad_marks_are_refused_with_their_place(text, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        tc.parse(text)
