"""Graphviz's DOT language, in and out. `beta` holds a weight and `kind` a variable's kind."""

import html
import re
from collections.abc import Iterable, Iterator, Mapping

from theorycheck.algebra.weights import weight_text
from theorycheck.core.errors import TheoryCheckError, listed, quoted
from theorycheck.formats.graphs.dot_syntax import DotAttributes, DotEdge, DotGraph, parse_dot
from theorycheck.formats.graphs.foreign import edges_with_own_symbol
from theorycheck.models.assembly import Assembly, unoriented_edge
from theorycheck.models.constrained.text import assumed_texts, fixed_arcs
from theorycheck.models.constraints import Edge
from theorycheck.models.language.cosmetic import COSMETIC
from theorycheck.models.language.places import placed
from theorycheck.models.marks import BARE, EDGE_MARKS, KINDS, mark_named
from theorycheck.models.mixing import u_leaves
from theorycheck.models.model import Model, constraints_of, contents_of
from theorycheck.models.names import fresh_name, string_text
from theorycheck.models.provenance import remarks
from theorycheck.models.text import edge_marks, format_of, require_format

_NODE_KEYS = COSMETIC | {"variable"}
_EDGE_KEYS = COSMETIC | {"beta", "dir", "arrowhead", "arrowtail", "weight"}
_WEIGHT_KEYS = ("beta", "label", "xlabel", "headlabel", "taillabel", "weight")
_COMPASS = ("n", "ne", "e", "se", "s", "sw", "w", "nw", "c", "_")
# Some stored files of format 2 have this role, which says nothing about the variable.
_STORED_ROLE = "needs_format_2"
_LOOKS = {
    "observed": "shape=box",
    "measured": "shape=ellipse",
    "u-leaf": "shape=ellipse, peripheries=2",
    "latent": "shape=hexagon, style=dashed",
}


def read_dot(text: str, weights: bool | None, is_marked: bool) -> Assembly:
    """The model of a digraph. Labels are weights only if `weights` is true; if false, nothing is.

    It `is_marked` if the caller adds kinds of its own.
    """
    graph = parse_dot(text)
    parts = Assembly(notes_loops=True)
    names = _names(graph, parts.notices)
    _add_nodes(parts, graph, names)
    drawn = [edge for edge in graph.edges if "invis" not in _text(edge.attributes, "style")]
    # Circles first, since a PAG may have undirected edges too.
    for edge in sorted(drawn, key=lambda edge: "circle" not in _ends(edge)):
        with placed(edge.place):
            _add_edge(parts, edge, names, weights)
    for key, (value, place) in graph.settings:
        with placed(place):
            if key in COSMETIC:
                parts.doubts.caption(str(value), place)
            elif key == "format" and str(value).isdigit():
                require_format(value)
                # Only this package writes a format, and it writes a loop on purpose.
                parts.format, parts.notes_loops = value, False
            elif key == "assume":
                parts.assume(value, place)
            else:
                parts.doubts.ignore(key, place)
    parts.notices += _edge_notices(graph, drawn, weights)
    if not is_marked and _looks_stand_for_kinds(graph, parts):
        parts.notices.append(
            "a shape or style does not set a variable's kind: write kind=latent or kind=measured"
        )
    return parts


def _text(attributes: DotAttributes, key: str, default: str = "") -> str:
    if key not in attributes:
        return default
    value, place = attributes[key]
    if value is BARE:
        raise TheoryCheckError(f"{place}: {quoted(key)} needs a value")
    is_html = place.text[place.offset] == "<"
    return re.sub("<[^<>]*>", "", str(value)) if is_html else str(value)


def _names(graph: DotGraph, notices: list[str]) -> dict[str, str]:
    # igraph numbers the nodes and writes `name`; \N stands for the id.
    labels = {
        node: html.unescape(_text(found, "label") or _text(found, "name", "\\N")).replace("\\N", node)
        for node, found in graph.nodes.items()
    }
    labelled = [node for node, label in labels.items() if label != node and "kind" not in graph.nodes[node]]
    usable = len(set(labels.values())) == len(labels) and all(map(str.strip, labels.values()))
    if labelled and usable and all(map(str.isdigit, labels)):
        notices.append("the nodes are numbered, so their labels were taken as the variables' names")
        return labels
    if labelled:
        notices.append(
            f"variables are named by their DOT ids, not their labels: {listed(list(map(quoted, labelled)))}"
        )
    return {node: _text(found, "variable", node) for node, found in graph.nodes.items()}


def _add_nodes(parts: Assembly, graph: DotGraph, names: dict[str, str]) -> None:
    for node, attributes in graph.nodes.items():
        with placed(first := graph.places[node]):
            name = parts.add_node(names[node])
        for key, (value, place) in attributes.items():
            with placed(place):
                if key == "roles" and isinstance(value, str):
                    value = value.removesuffix(_STORED_ROLE)
                parts.describe(name, key, value, place, _NODE_KEYS)
        if node in graph.crowded:
            parts.doubts.word(name, graph.crowded[node], crowded=True)
        elif mark_named(node) and first.text[first.offset] != '"':
            parts.doubts.word(name, first, crowded=False)


def _add_edge(parts: Assembly, edge: DotEdge, names: dict[str, str], weights: bool | None) -> None:
    ends, pair = _ends(edge), (names[edge.tail], names[edge.head])
    if "circle" in ends or "arrow" not in ends:
        raise unoriented_edge(*pair, circle="circle" in ends)
    if ends[1] != "arrow":
        pair = pair[::-1]
    bidirected = ends[0] == ends[1]
    parts.add_edge(*pair, _weight(edge, weights), bidirected=bidirected, place=edge.place)
    for key, (value, place) in edge.attributes.items():
        if key.lower() in EDGE_MARKS:
            parts.knowledge.mark(pair, key, value, place, bidirected=bidirected)
        elif key not in _EDGE_KEYS:
            parts.doubts.ignore(key, place)


def _ends(edge: DotEdge) -> tuple[str, str]:
    """What is drawn at the tail and at the head: "none", "arrow" or "circle"."""
    direction = _text(edge.attributes, "dir", "forward")
    if direction not in ("forward", "back", "both", "none"):
        place = edge.attributes["dir"].place
        raise TheoryCheckError(f"{place}: dir={quoted(direction)} is not forward, back, both or none")

    def mark(key: str, shown_by: str) -> str:
        shape = _text(edge.attributes, key, "normal") if direction in (shown_by, "both") else "none"
        return "none" if shape == "none" else "circle" if "dot" in shape else "arrow"

    return mark("arrowtail", "back"), mark("arrowhead", "forward")


def _weight(edge: DotEdge, weights: bool | None) -> str | None:
    is_marked = any(key.lower() in EDGE_MARKS for key in edge.attributes)
    keys = _WEIGHT_KEYS if weights else _WEIGHT_KEYS[:1] if weights is None or is_marked else ()
    return next((text for key in keys if (text := _text(edge.attributes, key)).strip()), None)


def _edge_notices(graph: DotGraph, drawn: list[DotEdge], weights: bool | None) -> Iterator[str]:
    """One notice for each way in which the edges may say more than was read."""
    if len(drawn) < len(graph.edges):
        yield f"{len(graph.edges) - len(drawn)} invisible edge(s) only arrange the picture and were left out"
    for edge in drawn if weights is None else ():
        if _weight(edge, None) is None and (text := _weight(edge, True)) is not None:
            yield (
                f"{edge.place}: {quoted(text)} was not taken for a weight, nor was any other label or "
                "layout weight; to take them, use weights=True or `theorycheck convert --weights`"
            )
            break
    for edge in drawn:
        if "dir" not in edge.attributes and _text(edge.attributes, "arrowtail", "none") != "none":
            yield f"{edge.place}: 'arrowtail' is ignored, as in Graphviz, unless the edge has dir=both"
            break
    kept = {(edge.tail, edge.head): edge for edge in graph.edges}
    for edge in graph.unmerged:
        last = kept[edge.tail, edge.head]
        if _ends(edge) != _ends(last) or _weight(edge, weights) not in (None, _weight(last, weights)):
            yield (
                f"{edge.place}: a strict graph has one edge from {quoted(edge.tail)} to {quoted(edge.head)}, "
                "with the attributes given last; remove 'strict' to keep each"
            )
            break
    for port, place in graph.ports:
        if port not in _COMPASS:
            yield f"{place}: {quoted(f':{port}')} is a port and no part of the name, unless all is in quotes"
            break


def _looks_stand_for_kinds(graph: DotGraph, parts: Assembly) -> bool:
    """Whether the nodes differ in outline, and none has a kind."""
    looks = {
        tuple(_text(node, key) for key in ("shape", "style", "peripheries")) for node in graph.nodes.values()
    }
    return len(looks) > 1 and not any(word in KINDS for _, word in parts.holds)


def dot_text(
    model: Model, groups: Iterable[Iterable[str]] = (), *, labels: bool = True, words: Mapping[Edge, str] = {}
) -> str:
    """DOT that Graphviz draws and `read_dot` reads back, with a box around each of `groups`.

    `words` stand on their edges, after the weight if that is shown.
    """
    contents, constraints, leaves = contents_of(model), constraints_of(model), set(u_leaves(model))
    # Graphviz keeps ids that start with a percent sign for itself.
    ids = {
        name: string_text(fresh_name(f"{place}:{name}", model.kinds) if name[0] == "%" else name)
        for place, name in enumerate(model.kinds)
    }
    lines = [r'node [label="\N"];']
    if (version := format_of(contents, loops=bool(model.loops))) > 1:
        lines.append(f"graph [format={version}];")
    known = fixed_arcs(contents.arcs, constraints.others)
    if others := assumed_texts(
        (other for other in constraints.others if other not in known.values()), contents.definitions
    ):
        lines.append(f"graph [assume={string_text('; '.join(others))}];")
    lines += [f"graph [comment={string_text(remark)}];" for remark in remarks(model.notices)]
    for name, kind in model.kinds.items():
        attributes = [f"kind={kind}", _LOOKS["u-leaf" if name in leaves else kind]]
        attributes += [f"{word}=true" for word in contents.gaussian_marks(name)]
        if roles := model.roles.get(name):
            attributes.append(f"roles={string_text(' '.join(roles))}")
        attributes += contents.looks.attributes(name, upward=True)
        if name[0] == "%":
            attributes.append(f"variable={string_text(name)}")
        if name[0] == "%" or "&" in name:  # Graphviz decodes entities in a label.
            attributes.append(f"label={string_text(name.replace('&', '&amp;'))}")
        lines.append(f"{ids[name]} [{', '.join(attributes)}];")
    for number, group in enumerate(groups):
        lines.append(
            f"subgraph cluster_{number} {{ style=rounded; {'; '.join(ids[name] for name in group)}; }}"
        )
    own = edges_with_own_symbol(model)
    for edge, stated in edge_marks(contents).items():
        text = weight_text(model.edges[edge])
        label = text if labels else ""
        if word := words.get(edge):
            label = f"{text} ({word})" if labels or "fixed" in stated else word
        marks = "".join(f", {key}={value}".lower() for key, value in stated.items())
        marks += f", label={string_text(label)}" if label else ""
        suffix = "" if edge in own else f" [beta={string_text(text)}{marks}]"
        lines.append(f"{ids[edge[0]]} -> {ids[edge[1]]}{suffix};")
    for (first, second), value in contents.arcs.items():
        keys = () if value is None else ("beta", "label") if labels else ("beta",)
        marks = "".join(f", {key}={string_text(weight_text(value))}" for key in keys)
        marks += ", fixed=true" if (first, second) in known else ""
        lines.append(f"{ids[first]} -> {ids[second]} [dir=both, style=dashed, constraint=false{marks}];")
    return "digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"
