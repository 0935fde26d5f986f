"""Graphviz's DOT language, in and out. `beta` holds a weight and `kind` a variable's kind."""

import difflib
import html
from collections.abc import Iterable

from theorycheck.algebra.weights import weight_text
from theorycheck.errors import TheoryCheckError, listed, quoted
from theorycheck.formats.graphs.dot_syntax import DotEdge, DotGraph, parse_dot
from theorycheck.formats.graphs.foreign import (
    ROLES,
    clean_roles,
    edges_with_own_symbol,
    finish,
    placed,
    refuse_edge,
)
from theorycheck.models.assembly import KINDS, Assembly
from theorycheck.models.mixing import u_leaves
from theorycheck.models.model import Model
from theorycheck.models.names import fresh_name

_OURS = ("beta", "kind", "latent", "measured")
_LOOKS = {
    "observed": "shape=box",
    "measured": "shape=ellipse",
    "u-leaf": "shape=ellipse, peripheries=2",
    "latent": "shape=hexagon, style=dashed",
}


def read_dot(text: str, measured: object, latent: object, weights: bool | None) -> Model:
    """The model of a digraph. Labels are weights only if `weights` is true; if false, nothing is."""
    graph = parse_dot(text)
    parts = Assembly()
    names = _names(graph, parts.notices)
    roles = {}
    for node, attributes in graph.nodes.items():
        with placed(f"line {graph.lines[node]}"):
            parts.add_variable(names[node], attributes.get("kind"))
            marks = [key for key, value in attributes.items() if value.lower() in ("true", "1")]
            for kind in (mark for mark in marks if mark in KINDS):
                parts.add_variable(names[node], kind)
            if chosen := [*attributes.get("roles", "").split(), *(mark for mark in marks if mark in ROLES)]:
                roles[names[node]] = clean_roles(chosen)
    drawn = [edge for edge in graph.edges if "invis" not in edge.attributes.get("style", "")]
    _refuse_uncertain(drawn)
    for edge in drawn:
        with placed(f"line {edge.line}"):
            tail, head = _ends(edge)
            pair = (
                (names[edge.tail], names[edge.head])
                if head == "arrow"
                else (names[edge.head], names[edge.tail])
            )
            weight = parts.read_weight(_weight(edge, weights), pair)
            parts.connect(pair, weight, bidirected=tail == head)
    parts.notices += _notices(graph, drawn, weights, kinds_given=bool(measured or latent))
    return finish(parts, measured, latent, roles)


def _names(graph: DotGraph, notices: list[str]) -> dict[str, str]:
    labels = {
        node: html.unescape(found.get("label", "\\N")).replace("\\N", node)
        for node, found in graph.nodes.items()
    }
    labelled = [node for node, label in labels.items() if label != node and "kind" not in graph.nodes[node]]
    usable = len(set(labels.values())) == len(labels) and all(label.strip() for label in labels.values())
    if labelled and usable and all(node.isdigit() for node in labels):
        notices.append("the nodes are numbered, so their labels were taken as the variables' names")
        return labels
    if labelled:
        notices.append(
            f"variables are named by their DOT ids, not their labels: {listed(list(map(quoted, labelled)))}"
        )
    return {node: found.get("variable", node) for node, found in graph.nodes.items()}


def _ends(edge: DotEdge) -> tuple[str, str]:
    """What is drawn at the tail and at the head: "none", "arrow" or "circle"."""
    direction = edge.attributes.get("dir", "forward")
    if direction not in ("forward", "back", "both", "none"):
        raise TheoryCheckError(
            f"line {edge.line}: dir={quoted(direction)} is not forward, back, both or none"
        )

    def mark(key: str, shown_by: str) -> str:
        shape = edge.attributes.get(key, "normal") if direction in (shown_by, "both") else "none"
        return "none" if shape == "none" else "circle" if "dot" in shape else "arrow"

    return mark("arrowtail", "back"), mark("arrowhead", "forward")


def _refuse_uncertain(edges: list[DotEdge]) -> None:
    for edge in edges:
        if "circle" in _ends(edge):
            refuse_edge(edge.line, f"{edge.tail} -> {edge.head}", "PAG")
    for edge in edges:
        if "arrow" not in _ends(edge):
            refuse_edge(edge.line, f"{edge.tail} -> {edge.head}", "CPDAG")


def _weight(edge: DotEdge, weights: bool | None) -> str | None:
    keys = ("beta",) if weights is None else ("beta", "label", "xlabel", "weight") if weights else ()
    return next((edge.attributes[key] for key in keys if edge.attributes.get(key, "").strip()), None)


def _notices(
    graph: DotGraph, drawn: list[DotEdge], weights: bool | None, *, kinds_given: bool
) -> Iterable[str]:
    if len(drawn) < len(graph.edges):
        yield f"{len(graph.edges) - len(drawn)} invisible edge(s) only arrange the picture and were left out"
    for edge in drawn if weights is None else ():
        if _weight(edge, None) is None and (text := _weight(edge, True)) is not None:
            yield (
                f"line {edge.line}: {quoted(text)} was not taken for a weight, nor was any other label or "
                "layout weight; to take them, use weights=True or `theorycheck convert --weights`"
            )
            break
    lists = {id(found): found for found in (*graph.nodes.values(), *(edge.attributes for edge in drawn))}
    for key in sorted({key for found in lists.values() for key in found} - set(_OURS))[:100]:
        meant = difflib.get_close_matches(key.lower()[:20], _OURS, n=1, cutoff=0.75)
        if meant or key.lower().startswith("coef"):
            yield f"the attribute {quoted(key)} is ignored: did you mean {quoted((meant or _OURS)[0])}?"
    looks = {
        (found.get("shape"), found.get("style"), found.get("peripheries")) for found in graph.nodes.values()
    }
    if (
        len(looks) > 1
        and not kinds_given
        and not any({"kind", *KINDS} & set(found) for found in graph.nodes.values())
    ):
        yield "a shape or style does not set a variable's kind: write kind=latent or kind=measured"


def _string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def dot_text(model: Model, groups: Iterable[Iterable[str]] = (), *, labels: bool = True) -> str:
    """DOT that Graphviz draws and `read_dot` reads back, with a box around each of `groups`."""
    leaves = set(u_leaves(model))
    # Graphviz keeps ids that start with a percent sign for itself.
    ids = {
        name: _string(fresh_name(f"{place}:{name}", model.kinds) if name[0] == "%" else name)
        for place, name in enumerate(model.kinds)
    }
    lines = [r'node [label="\N"];']
    for name, kind in model.kinds.items():
        attributes = [f"kind={kind}", _LOOKS["u-leaf" if name in leaves else kind]]
        if model.roles.get(name):
            attributes.append(f"roles={_string(' '.join(model.roles[name]))}")
        if name[0] == "%":
            attributes.append(f"variable={_string(name)}")
        if name[0] == "%" or "&" in name:  # Graphviz decodes entities in a label.
            attributes.append(f"label={_string(name.replace('&', '&amp;'))}")
        lines.append(f"{ids[name]} [{', '.join(attributes)}];")
    for number, group in enumerate(groups):
        lines.append(
            f"subgraph cluster_{number} {{ style=rounded; {'; '.join(ids[name] for name in group)}; }}"
        )
    own = edges_with_own_symbol(model)
    for (parent, child), weight in model.edges.items():
        text = _string(weight_text(weight))
        shown = f", label={text}" if labels else ""
        suffix = "" if (parent, child) in own else f" [beta={text}{shown}]"
        lines.append(f"{ids[parent]} -> {ids[child]}{suffix};")
    return "digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"
