"""The text in which Tetrad and causal-learn save a graph."""

import re

from theorycheck.errors import TheoryCheckError, quoted, unknown_name
from theorycheck.formats.graphs.foreign import finish, placed, refuse_edge
from theorycheck.models.assembly import Assembly
from theorycheck.models.model import Model

_START = re.compile(r"^[ \t]*Graph Nodes:", re.MULTILINE | re.IGNORECASE)
_ARROW = re.compile(r"(?<=\s)[-<o]-[->o](?=\s)")
_NUMBER = re.compile(r"\d+\.\s+")


def is_tetrad(text: str) -> bool:
    return _START.search(text) is not None


def read_tetrad(text: str, measured: object, latent: object) -> Model:
    """The model of a Tetrad graph. A name in parentheses is latent, and `<->` is a hidden common cause."""
    sections = _sections(text)
    if "graph edges" not in sections:
        raise TheoryCheckError("this Tetrad graph has no line 'Graph Edges:'")
    parts = Assembly()
    names: dict[str, None] = {}
    for number, line in sections["graph nodes"]:
        separator = ";" if ";" in line else "," if "," in line else None
        for node in filter(None, map(str.strip, line.split(separator))):
            hidden = node.startswith("(") and node.endswith(")")
            with placed(f"line {number}"):
                names[parts.add_variable(node[1:-1] if hidden else node, "latent" if hidden else None)] = None
    edges = [_edge(number, line, names) for number, line in sections["graph edges"]]
    for graph_type, arrows in (("PAG", ("o->", "<-o", "o-o", "--o", "o--")), ("CPDAG", ("---",))):
        for number, left, arrow, right, _ in edges:
            if arrow in arrows:
                refuse_edge(number, f"{left} {arrow} {right}", graph_type)
    for number, left, arrow, right, remark in edges:
        with placed(f"line {number}"):
            if {"pd", "pl"} & set(remark.split()):
                raise TheoryCheckError(f"{quoted(remark)} marks an edge of a PAG, and a model must be a DAG")
            parts.connect((right, left) if arrow == "<--" else (left, right), None, bidirected=arrow == "<->")
    if remarks := [(number, remark) for number, *_, remark in edges if remark]:
        parts.notices.append(
            f"line {remarks[0][0]}: text after an edge, such as {quoted(remarks[0][1])}, is ignored"
        )
    if any(arrow == "<->" for _, _, arrow, _, _ in edges):
        parts.notices.append(
            "each <-> was read as a hidden common cause and each --> as direct, unlike in a MAG"
        )
    return finish(parts, measured, latent)


def _sections(text: str) -> dict[str, list[tuple[int, str]]]:
    sections: dict[str, list[tuple[int, str]]] = {}
    current: list[tuple[int, str]] = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        heading = re.match(r"(graph (?:nodes|edges)):(.*)", line, re.IGNORECASE)
        if heading:
            if heading[1].lower() in sections:
                raise TheoryCheckError(f"line {number}: a second graph starts here; keep one in a file")
            current = sections[heading[1].lower()] = []
            line = heading[2].strip()
        elif line.endswith(":") and not _ARROW.search(line):
            current = []  # Scores and triples, which say nothing about the graph itself.
        if line:
            current.append((number, line))
    return sections


def _edge(number: int, line: str, names: dict[str, None]) -> tuple[int, str, str, str, str]:
    with placed(f"line {number}"):
        arrow = _ARROW.search(line)
        if arrow is None:
            raise TheoryCheckError(f"expected an edge such as '1. X --> Y', found {quoted(line)}")
        count = _NUMBER.match(line)
        left, rest = line[count.end() if count else 0 : arrow.start()].strip(), line[arrow.end() :].strip()
        right = rest if rest in names else rest.split()[0]
        for name in (left, right):
            if name not in names:
                raise unknown_name(name, names)
        if _ARROW.search(rest.split("[")[0]):
            raise TheoryCheckError("write one edge on each line")
        return number, left, arrow[0], right, rest[len(right) :].strip()
