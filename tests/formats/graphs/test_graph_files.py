import contextlib
import json
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pygraphviz
import pytest
import scipy.sparse
import sympy
from hypothesis import given, settings, strategies as st

import theorycheck as tc
from tests.formats.awkward import AWKWARD, awkward_models
from theorycheck.formats.graphs.adjacency import from_adjacency
from theorycheck.formats.graphs.dagitty import dagitty_text
from theorycheck.formats.graphs.dot import dot_text
from theorycheck.formats.graphs.dot_syntax import parse_dot
from theorycheck.formats.graphs.model_json import model_data

SAMPLES = Path(__file__).parents[2] / "samples"
WRITERS = {"dagitty": dagitty_text, "dot": dot_text, "json": lambda model: json.dumps(model_data(model))}


@pytest.mark.parametrize("name", WRITERS)
@given(model=awkward_models())
def test_what_is_written_reads_back(read, name, model):
    again = read(WRITERS[name](model))
    assert (again, again.variables, again.roles, again.notices) == (model, model.variables, model.roles, ())


@pytest.mark.parametrize("name", WRITERS)
def test_stored_samples_of_the_first_version_still_read(name):
    expected = 'H [latent] Z [measured, exposure] H -> Z  H -> "50%" [beta="-a/3"]  Z -> "50%" [beta=0.5]'
    model = tc.read(SAMPLES / f"model-1.{name}")
    assert (model, model.roles) == (tc.parse(expected), {"Z": ("exposure",)})


def test_graphviz_shows_awkward_names_as_they_are():
    model = tc.Model(list(pairwise(AWKWARD)))
    drawn = ElementTree.fromstring(pygraphviz.AGraph(string=dot_text(model)).draw(format="svg", prog="dot"))
    shown = [text.text for text in drawn.iterfind(".//{*}text")]
    assert shown == AWKWARD


def test_dot_is_parsed_as_graphviz_parses_it():
    text = """/* a comment */ DiGraph "my graph" {
        rankdir=LR; edge [color=red] // another
        a:p:n -> {b "c" + "d"} -> e [penwidth=2][color=blue]
        subgraph s { edge [color=green]; f -> g } h -> subgraph s {}
        -1.5 -> "x \\"y\\"" ; i, j -> k; l [label=<<b>l</b>>]
    }"""
    ours, theirs = parse_dot(text), pygraphviz.AGraph(string=text)
    assert list(ours.nodes) == theirs.nodes()
    assert {(e.tail, e.head, e.attributes["color"].value) for e in ours.edges} == {
        (*edge, edge.attr["color"]) for edge in theirs.edges()
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("digraph { a -> b [dir=both] }", "a <-> b"),
        ("digraph { a -> b; edge [dir=both]; a -> b }", "a -> b  a <-> b"),
        ("digraph { a -> b [dir=back] }", "b -> a"),
        ("digraph { a -> b [style=invis] }", "a b"),
        ("digraph { a -> b [beta=1e-3] a [latent] }", "a [latent] a -> b [beta=0.001]"),
        ("digraph { 0 [label=X] 1 [label=Y] 0 -> 1 [dir=both arrowtail=none arrowhead=normal] }", "X -> Y"),
        ("Graph Nodes:\n(h);a;b\n\nGraph Edges:\n1. h --> a\n2. b <-- a\n", "h [latent] h -> a -> b"),
        ("Graph Nodes:\r\na b\r\n\r\nGraph Edges: \r\n1. a <-> b\r\n", "a <-> b"),
        ("Graph Nodes:\na,b\nGraph Edges:\n1. a --> b [no edge]:0.1;[a --> b]:0.9;\n", "a -> b"),
        ('{"a" "b"} -> c', "a -> c b -> c"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_other_tools_graphs(read, text, expected, encoding):
    assert read(text, encoding) == tc.parse(expected)


def test_a_label_is_a_weight_only_on_request(read):
    text = "digraph { a -> b [label=2.00] }"
    assert read(text) == tc.parse("a -> b")
    assert "'2.00' was not taken" in read(text).notices[0]
    assert read(text, weights=True) == tc.parse("a -> b [beta=2]")
    assert read("a -> b [beta=2]", weights=False) == tc.parse("a -> b")


def test_a_slip_in_an_attribute_draws_a_notice(read):
    notices = read("digraph { a [knd=latent, color=red]  a -> b [betta=2, penwidth=2] }").notices
    assert [notice.split("did you mean ")[1] for notice in notices] == ["'kind'?", "'beta'?"]


MODEL_JSON = '{"format": 1, "variables": [{"name": "a"}, {"name": "b"}], "edges": [%s]}'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("graph { a -- b }", "undirected"),
        ("digraph {\n a -> b [dir=none] }", "line 2.*CPDAG"),
        ("digraph { a -> b [dir=both, arrowtail=odot] }", "a PAG"),
        ("dag { a -> b -> a }", "cycle"),
        ("digraph { a [shape=box]; a <-> b }", "dir=both"),
        ("digraph { a -> self-esteem }", "hyphen"),
        ("digraph { a -> IL-6 }", "hyphen"),
        ("digraph { a -> b", "line 1, column 17"),
        ("digraph { a } digraph { b }", "nothing after"),
        ("digraph { a [kind=secret] }", "unknown kind"),
        ("digraph {" + "{" * 500, "nested"),
        ("Graph Nodes:\na;b\nGraph Edges:\n1. a --> c", "line 4: unknown variable 'c'"),
        ("Graph Nodes:\na;b\nGraph Edges:\n1. a --> b pd pl", "PAG"),
        ("Graph Nodes:\na;b\nGraph Edges:\n1. a b", "line 4: expected an edge"),
        (MODEL_JSON.replace("1", "4") % "", "formats 1 to 3, not '4'"),
        (MODEL_JSON % '{"parent": "a", "child": "c"}', r"edges\[0\]: unknown variable"),
        (MODEL_JSON % '{"parent": "a", "child": "b", "wieght": 1}', "did you mean 'weight'"),
        (MODEL_JSON % '{"parent": "a", "child": "b", "child": "a"}', "twice"),
        (MODEL_JSON % ("[" * 100_000), "nested"),
        ('{"format": 1, "family": "me"}', "not a model"),
        ("0,1\n0,0\n", "orientation"),
        (",a,b\na,0,1\nb,0,0\n", "orientation"),
        ("this,that\na,b\n", "from and to"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals_name_the_cause(read, text, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        read(text)


@settings(max_examples=300)
@given(st.sampled_from(sorted(SAMPLES.glob("model-1.*"))), st.data())
def test_a_damaged_file_never_crashes(read, path, data):
    text = path.read_text()
    start = data.draw(st.integers(0, len(text)))
    patch = data.draw(st.sampled_from(["", '"', "{", "]", "<", "null", "1", "=", ",", "[]"]))
    with contextlib.suppress(tc.TheoryCheckError):
        model = read(text[:start] + patch + text[start + data.draw(st.integers(0, 12)) :])
        assert tc.parse(str(model)) == model


def test_third_party_dot_files_agree_with_graphviz(outside):
    paths = sorted((outside / "graphs/dot").iterdir())
    assert len(paths) == 4
    for path in paths:
        model, graph = tc.read(path), pygraphviz.AGraph(str(path))
        assert list(model.kinds) == graph.nodes()
        assert set(model.edges) == {tuple(edge) for edge in graph.edges() if edge.attr["dir"] != "both"}
        assert model.bidirected == {frozenset(edge) for edge in graph.edges() if edge.attr["dir"] == "both"}


def test_third_party_tetrad_files_are_read_or_refused_by_name(outside):
    folder = outside / "graphs/tetrad"
    for name, word in {
        "pag8": "a PAG",
        "cpdag_linear_10": "a CPDAG",
    }.items():
        with pytest.raises(tc.TheoryCheckError, match=word):
            tc.read(folder / f"{name}.txt")
    looped = tc.read(folder / "feedback_network1_cyclic.txt")
    assert looped.loops and "read as feedback" in looped.notices[-1]
    for name, size, latents in [
        ("sachs", 11, []),
        ("latent_parentheses", 9, ["ep", "g"]),
        ("no_edges_with_attributes", 3, []),
    ]:
        path = folder / f"{name}.txt"
        model = tc.read(path)
        assert list(model.edges) == [
            tuple(line.split()[1::2]) for line in path.read_text().split("\n") if "-->" in line
        ]
        assert (len(model.kinds), [name for name, kind in model.kinds.items() if kind == "latent"]) == (
            size,
            latents,
        )


WEIGHTS = [[0, 0.1, 0], [0, 0, -2], [0, 0, 0]]
FRAME = pd.DataFrame(WEIGHTS, index=list("abc"), columns=list("abc"))
CHAIN = tc.parse("a -> b [beta=0.1]  b -> c [beta=-2]")


@pytest.mark.parametrize(
    "matrix",
    [
        WEIGHTS,
        np.array(WEIGHTS),
        np.float32(WEIGHTS),
        sympy.Matrix(WEIGHTS),
        scipy.sparse.csr_array(WEIGHTS),
        FRAME,
    ],
    ids=lambda matrix: type(matrix).__name__,
)
def test_both_orientations_of_every_kind_of_matrix(matrix):
    assert from_adjacency(matrix, orientation="parent-child", names=list("abc")) == CHAIN
    reverse = from_adjacency(matrix, orientation="child-parent", names=list("abc"))
    assert reverse == tc.parse("b -> a [beta=0.1]  c -> b [beta=-2]")


def test_frames_and_files_are_matched_by_name(read):
    shuffled = FRAME.loc[["c", "a", "b"]]
    assert from_adjacency(shuffled, orientation="parent-child") == CHAIN
    assert from_adjacency(pl.DataFrame(FRAME.to_dict("list")), orientation="parent-child") == CHAIN
    for text in (
        shuffled.to_csv(),
        FRAME.to_csv(index=False),
        FRAME.to_csv(sep=";", decimal=",", index_label="from"),
    ):
        assert read(text, orientation="parent-child") == CHAIN


def test_zeros_and_ones_are_a_structure_unless_stated():
    matrix = nx.to_numpy_array(nx.DiGraph([(0, 1), (1, 2)]))
    for structure in (matrix, matrix.astype(bool)):
        model = from_adjacency(structure, orientation="parent-child")
        assert model == tc.parse("X1 -> X2 -> X3")
        assert "only 0 and 1" in model.notices[0]
    assert from_adjacency(matrix, orientation="parent-child", weights=True) == tc.parse(
        "X1 -> X2 -> X3 [beta=1]"
    )


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        (WEIGHTS, {"orientation": None}, "state the orientation"),
        (WEIGHTS, {"names": ["a", "b"]}, "2 names for 3"),
        (WEIGHTS, {"names": ["a", "b", "a"]}, "repeated"),
        (FRAME.rename(index={"a": "z"}), {}, "'z' names a row but no column"),
        ([[0, 1], [1, 0]], {}, "CPDAG"),
        ([[0, -1], [2, 0]], {}, "PAG"),
        ([[0, 0.5], [0.2, 0]], {}, "cycle"),
        ([[1, 0], [0, 0]], {}, "self-loop"),
        ([[0, np.nan], [np.nan, 0]], {}, "row 'X1', column 'X2': the entry is missing"),
        ([[0, 1, 0], [0, 0, 1]], {}, "square"),
        ("graph.csv", {}, "tc.read"),
    ],
)
def test_a_bad_matrix_is_refused(matrix, options, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        from_adjacency(matrix, **{"orientation": "parent-child"} | options)
