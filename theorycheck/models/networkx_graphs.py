"""The parts of a model in a NetworkX graph, which a user built or a file holds, and the way back."""

from collections.abc import Collection
from typing import Any

from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.models.assembly import Assembly, unoriented_edge
from theorycheck.models.bidirected import with_hidden_causes
from theorycheck.models.constrained.text import assumed_texts
from theorycheck.models.contents import Contents
from theorycheck.models.language.places import placed
from theorycheck.models.marks import EDGE_MARKS
from theorycheck.models.names import edge_text, name_text
from theorycheck.models.text import edge_marks

_WEIGHT_KEYS = ("weight", "beta")
# How yEd, Cytoscape and Graphviz draw an arrow from its source to its target, and no other way.
_NO_HEAD = ("none", "0", "false")
_PLAIN_ENDS = {"arrow": ("last",), "dir": ("forward",), "sourcearrow": _NO_HEAD}
_HEADS = ("targetarrow", "arrowhead")


def networkx_graph(contents: Contents, *, loops: bool) -> Any:
    import networkx

    graph: Any = networkx.DiGraph()
    constraints = contents.constraints
    whole, causes = with_hidden_causes(contents._replace(constraints=constraints._replace(others=())))
    for name, kind in whole.kinds.items():
        marks = dict.fromkeys(contents.gaussian_marks(name), True)
        graph.add_node(name, kind=kind, **marks, **contents.looks.data(name, upward=True))
    for edge, marked in edge_marks(whole).items():
        graph.add_edge(*edge, weight=whole.edges[edge], **marked)
    for latent, pair in causes.items():
        graph.nodes[latent].update(bidirected=True, covariance=contents.arcs[pair])
    if assumed := assumed_texts(constraints.others, contents.definitions):
        graph.graph["assume"] = "; ".join(assumed)
    if loops:
        graph.graph["feedback"] = True
    return graph


def assemble_networkx(graph: Any, cosmetic: Collection[str] = ()) -> Assembly:
    """Each attribute that is not a mark, a weight or `cosmetic` draws a notice."""
    if not hasattr(graph, "is_directed"):
        raise TheoryCheckError(f"expected a NetworkX DiGraph, not {type(graph).__name__}")
    if not graph.is_directed():
        for first, second in graph.edges():
            raise unoriented_edge(first, second)
        raise TheoryCheckError("the graph is undirected, and a model must be a DAG")
    parts = Assembly()
    arcs = {node: data for node, data in graph.nodes(data=True) if data.get("bidirected") is True}
    for node, attributes in graph.nodes(data=True):
        if node in arcs:
            continue
        name = parts.add_node(node)
        place = f"node {name_text(name)}"
        with placed(place):
            for key, value in attributes.items():
                parts.describe(name, str(key), value, place, cosmetic)
    # pgmpy's graphs list their hidden nodes apart.
    parts.mark_all(latent=getattr(graph, "latents", ()))
    for parent, child, attributes in graph.edges(data=True):
        if parent in arcs:
            continue
        edge = parts.add_edge(parent, child)
        place = f"edge {edge_text(*edge)}"
        with placed(place):
            _require_one_head(attributes)
        for key, value in attributes.items():
            if key in _WEIGHT_KEYS:
                parts.add_edge(parent, child, value)
            elif key in EDGE_MARKS:
                with placed(place):
                    parts.knowledge.mark(edge, key, value, place)
            elif key not in cosmetic:
                parts.doubts.ignore(str(key), place)
    for node, attributes in arcs.items():
        if graph.out_degree(node) != 2 or graph.in_degree(node):
            raise TheoryCheckError(
                f"node {quoted(node)} is bidirected, so it needs two children and no parent"
            )
        first, second = graph.successors(node)
        parts.add_edge(first, second, attributes.get("covariance"), bidirected=True)
    for key, value in graph.graph.items():
        if key == "feedback":
            parts.feedback = value in (True, "true", "yes")
        elif key == "assume":
            parts.assume(value, "the graph")
        elif key != "name" and key not in cosmetic:
            parts.doubts.ignore(str(key), "the graph")
    return parts


def _require_one_head(attributes: Any) -> None:
    """An edge that is drawn with two heads, or none, is not meant as a cause and its effect."""
    graphics = attributes.get("graphics")
    for key, value in (attributes | (graphics if isinstance(graphics, dict) else {})).items():
        name, text = str(key).lower().replace("_", ""), str(value).lower().strip('"')
        if text not in _PLAIN_ENDS.get(name, [text]) or (name in _HEADS and text in (*_NO_HEAD, "odot")):
            raise TheoryCheckError(
                f"with {quoted(f'{key} {value}')} it is not one arrow from its source to its target: "
                "draw it so, or draw a hidden common cause as a latent with two children"
            )
