"""The text in which Tetrad and causal-learn save a graph."""

import re
from typing import NamedTuple

from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError, quoted, unknown_name
from theorycheck.formats.graphs.foreign import finish, with_loops_noticed
from theorycheck.models.assembly import Assembly, unoriented_edge
from theorycheck.models.language.places import MENTIONS, MOST_MENTIONS, placed
from theorycheck.models.marks import Mark, mark_named
from theorycheck.models.model import Model

_START = re.compile(r"^[ \t]*Graph Nodes:", re.MULTILINE | re.IGNORECASE)
_HEADING = re.compile(r"(graph (?:nodes|edges|attributes|node attributes)):(.*)", re.IGNORECASE)
_TRIPLES = re.compile(r"[\w ]*triples\b.*:", re.IGNORECASE)
# A bootstrap lists, with dots, the pairs that most of its graphs leave unjoined.
_ARROW = re.compile(r"(?<=\s)(?:[-<o]-[->o]|\.\.\.|--)(?=\s)")
_NO_EDGE = "..."
_NUMBER = re.compile(r"\d+\.\s+")
_BRACKETS = {"()": "latent", "[]": "selected"}
_SCORES = ("score", "bic")

_Lines = list[tuple[int, str]]


class _TetradEdge(NamedTuple):
    line: int
    left: str
    arrow: str
    right: str
    remark: str


def is_tetrad(text: str) -> bool:
    return _START.search(text) is not None


def read_tetrad(text: str, measured: object, latent: object) -> Model:
    """The model of a Tetrad graph. `(X)` is latent, `[X]` selected, and `<->` a hidden common cause."""
    limits.enforce(text.count("\n"), MOST_MENTIONS, "lines")
    sections = _sections(text)
    if "graph edges" not in sections:
        raise TheoryCheckError("this Tetrad graph has no line 'Graph Edges:'")
    limits.enforce(len(sections["graph edges"]), limits.EDGES, "edges")
    parts = Assembly(feedback=True)
    names = _add_nodes(parts, sections["graph nodes"])
    _add_edges(parts, [_edge(number, line, names) for number, line in sections["graph edges"]])
    _add_attributes(parts, sections.get("graph node attributes", []), names)
    _add_attributes(parts, sections.get("graph attributes", []), {})
    for number, line in sections["other"][:1]:
        parts.notices.append(
            f"line {number}: text outside the nodes and edges, such as {quoted(line)}, is ignored"
        )
    return with_loops_noticed(finish(parts, measured, latent))


def _sections(text: str) -> dict[str, _Lines]:
    sections: dict[str, _Lines] = {"other": []}
    current = sections["other"]
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if heading := _HEADING.match(line):
            if heading[1].lower() in sections:
                raise TheoryCheckError(f"line {number}: a second graph starts here; keep one in a file")
            current = sections[heading[1].lower()] = []
            line = heading[2].strip()
        elif line.startswith("#") and not _ARROW.search(line) and ";" not in line:
            continue
        elif line.endswith(":") and not _ARROW.search(line):
            # Triples say nothing about the graph itself.
            current = [] if _TRIPLES.fullmatch(line) else sections["other"]
        elif current is not sections.get("graph edges") and _NUMBER.match(line) and _ARROW.search(line):
            raise TheoryCheckError(f"line {number}: this edge is not under the line 'Graph Edges:'")
        if line:
            current.append((number, line))
    return sections


def _add_nodes(parts: Assembly, lines: _Lines) -> dict[str, None]:
    names: dict[str, None] = {}
    mentions = limits.Budget(MOST_MENTIONS, MENTIONS)
    for number, line in lines:
        separator = ";" if ";" in line else "," if "," in line else None
        nodes = line.split(separator)
        place = f"line {number}"
        with placed(place):
            mentions.spend(len(nodes))
            for node in filter(None, map(str.strip, nodes)):
                mark = _BRACKETS.get(node[0] + node[-1])
                name = parts.add_variable(node[1:-1].strip() if mark else node)
                names[name] = None
                if mark:
                    parts.mark(name, Mark(mark))
                elif len(lines) > 1 or mark_named(name):  # Tetrad writes all the nodes on one line.
                    parts.doubts.word(name, place, crowded=False)
    return names


def _edge(number: int, line: str, names: dict[str, None]) -> _TetradEdge:
    with placed(f"line {number}"):
        arrow = _ARROW.search(line)
        if arrow is None:
            raise TheoryCheckError(f"expected an edge such as '1. X --> Y', found {quoted(line)}")
        count = _NUMBER.match(line)
        left, rest = line[count.end() if count else 0 : arrow.start()].strip(), line[arrow.end() :].strip()
        unremarked = rest.partition(" [")[0].strip()
        right = rest if rest in names else unremarked if unremarked in names else rest.split()[0]
        for name in (left, right):
            if name not in names:
                raise unknown_name(name, names)
        if _ARROW.search(unremarked):
            raise TheoryCheckError("write one edge on each line")
        return _TetradEdge(number, left, arrow[0], right, rest[len(right) :].strip())


def _add_edges(parts: Assembly, edges: list[_TetradEdge]) -> None:
    # Circles first, since a PAG may have undirected edges too.
    for number, left, arrow, right, remark in sorted(edges, key=lambda edge: "o" not in edge.arrow):
        with placed(f"line {number}"):
            if "o" in arrow or not arrow.strip("-"):
                raise unoriented_edge(left, right, circle="o" in arrow)
            if {"pd", "pl"} & set(remark.split()):
                raise TheoryCheckError(f"{quoted(remark)} marks an edge of a PAG, and a model must be a DAG")
            if arrow != _NO_EDGE:
                pair = (right, left) if arrow == "<--" else (left, right)
                parts.connect(pair, None, bidirected=arrow == "<->")
    for edge in [edge for edge in edges if edge.remark][:1]:
        parts.notices.append(
            f"line {edge.line}: text after an edge, such as {quoted(edge.remark)}, is ignored"
        )
    if any(edge.arrow == "<->" for edge in edges):
        parts.notices.append(
            "each <-> was read as a hidden common cause and each --> as direct, unlike in a MAG"
        )


def _add_attributes(parts: Assembly, lines: _Lines, names: dict[str, None]) -> None:
    """Lines such as `Score: [A: -4.4;B: -4.5]`, of which only marks of the nodes `names` mean something."""
    for number, line in lines:
        key, _, values = map(str.strip, line.partition(":"))
        place = f"line {number}"
        if key.lower() in _SCORES:
            continue
        with placed(place):
            for entry in filter(str.strip, values.strip("[]").split(";")) if values else [""]:
                name, _, value = map(str.strip, entry.rpartition(":"))
                if name in names:
                    parts.describe(name, key, value, place)
                else:
                    parts.doubts.ignore(key, place)
