"""Every reader knows the same marks, and names what it drops."""

import enum
import json

import networkx as nx
import numpy as np
import pytest

import theorycheck as tc

EDGES = [("U", "X"), ("U", "Y"), ("X", "Y")]
BOW = tc.Model(EDGES, latent=["U"])


def bow_graph(attributes):
    graph = nx.DiGraph(EDGES)
    graph.nodes["U"].update(attributes)
    return graph


def listed(attributes):
    return ", ".join(f'{key}="{value}"' for key, value in attributes.items())


WRITERS = {
    "language": lambda marks: f"U [{listed(marks)}]; U -> X; U -> Y; X -> Y",
    "dot": lambda marks: f"digraph {{ U [{listed(marks)}]; U -> X; U -> Y; X -> Y }}",
    "gml": lambda marks: "\n".join(nx.generate_gml(bow_graph(marks))),
    "json": lambda marks: json.dumps(
        {
            "format": 1,
            "variables": [{"name": "U", **marks}, {"name": "X"}, {"name": "Y"}],
            "edges": [{"parent": parent, "child": child} for parent, child in EDGES],
        }
    ),
    "tetrad": lambda marks: (
        "Graph Nodes:\nU;X;Y\n\nGraph Edges:\n1. U --> X\n2. U --> Y\n3. X --> Y\n\nGraph Node Attributes:\n"
        + "".join(f"{key}: [U: {value}]\n" for key, value in marks.items())
    ),
}


@pytest.fixture(params=[*WRITERS, "networkx"])
def marked(request, read):
    if request.param == "networkx":
        return lambda **marks: tc.Model.from_networkx(bow_graph(marks))
    return lambda **marks: read(WRITERS[request.param](marks))


def test_each_mark_for_hidden(marked):
    for marks in [
        *({key: "yes"} for key in ("latent", "hidden", "Unobserved", "UNMEASURED", "is_latent", "isHidden")),
        *({"latent": value} for value in (True, 1, "TRUE", "T", "Y")),
        *({"observed": value} for value in ("no", "No", False, 0, "FALSE")),
        *({key: "Latent"} for key in ("kind", "Kind", "type", "node_type", "status")),
        {"kind": "hidden", "observed": "no"},
    ]:
        model = marked(**marks)
        assert (model, model.notices) == (BOW, ()), marks


def test_marks_that_do_not_hide(marked):
    for marks, kind in [
        ({"latent": "no"}, "observed"),
        ({"observed": "yes"}, "observed"),
        ({"hidden": ""}, "observed"),
        ({"nodeType": "MEASURED"}, "observed"),
        ({"Measured": "yes"}, "measured"),
        ({"measured": 1, "observed": "yes", "latent": 0}, "measured"),
    ]:
        model = marked(**marks)
        assert (model.kinds["U"], model.notices) == (kind, ()), marks


def test_contradictions_and_unclear_values_are_refused(marked):
    for marks, cause in [
        ({"latent": "yes", "observed": "yes"}, "both as latent and as not latent"),
        ({"hidden": "no", "kind": "latent"}, "both as latent and as not latent"),
        ({"observed": "no", "measured": "yes"}, "two kinds"),
        ({"observed": "partly"}, "'observed'.*'partly'"),
        ({"kind": "latnet"}, "did you mean 'latent'"),
        ({"type": "measured"}, "some tools say for observed"),
    ]:
        with pytest.raises(tc.TheoryCheckError, match=cause):
            marked(**marks)


@pytest.mark.parametrize("marks", [{"missing": "yes"}, {"latnet": "yes"}, {"measured": "no"}, {"u": 1}])
def test_what_is_dropped_or_doubtful_is_named(marked, marks):
    try:
        said = " ".join(marked(**marks).notices)
    except tc.TheoryCheckError as error:
        said = str(error)
    assert f"'{next(iter(marks))}'" in said


def test_selection_draws_its_notice(marked):
    model = marked(selected="yes")
    assert model.roles == {"U": ("selected",)}
    assert ["does not cover selection" in notice for notice in model.notices] == [True]


@pytest.mark.parametrize("wrapper", ["dag", "digraph"])
@pytest.mark.parametrize("mark", ["u", "U", "unobserved", "Hidden", "eps=2 latent", 'observed="no"'])
def test_a_bare_mark_confounds_the_effect(read, wrapper, mark):
    model = read(f"{wrapper}{{U [{mark}] U->X U->Y X->Y}}")
    assert model == BOW
    assert not tc.effect(model, "X", "Y").identified


def test_python_values_in_networkx():
    node_type = enum.Enum("NodeType", "MEASURED LATENT")
    for marks in (
        {"hidden": np.True_},
        {"latent": 1.0},
        {"node_type": node_type.LATENT},
        {"roles": {"latents"}},
    ):
        assert tc.Model.from_networkx(bow_graph(marks)) == BOW
    assert tc.Model.from_networkx(bow_graph({"latent": np.nan, "kind": None})) == tc.Model(EDGES)
    graph = bow_graph({})
    graph.latents = {"U"}
    assert tc.Model.from_networkx(graph) == BOW


def test_networkx_names_every_attribute_that_it_drops():
    graph = bow_graph({"color": "red"})
    graph.add_edge("X", "Y", beta=2, bidirected=True)
    graph.graph["confounders"] = ["U"]
    model = tc.Model.from_networkx(graph)
    assert model.edges["X", "Y"] == 2
    assert [notice.split("'")[1] for notice in model.notices] == ["color", "bidirected", "confounders"]
    with pytest.raises(tc.TheoryCheckError, match="'age' and 'income'"):
        tc.Model.from_networkx(nx.Graph([("age", "income")]))
