"""The text in which Tetrad and causal-learn save a graph."""

import re
from collections.abc import Container
from itertools import islice

from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.models.assembly import Assembly, unoriented_edge
from theorycheck.models.language.places import MENTIONS, MOST_MENTIONS, placed
from theorycheck.models.marks import Mark, mark_named

_START = re.compile(r"^[ \t]*Graph Nodes:", re.MULTILINE | re.IGNORECASE)
_HEADING = re.compile(r"(graph (?:nodes|edges|attributes|node attributes)):(.*)", re.IGNORECASE)
_TRIPLES = re.compile(r"[\w ]*triples\b.*:", re.IGNORECASE)
# A bootstrap lists, with dots, the pairs that most of its graphs leave unjoined.
_ARROW = re.compile(r"(?<=\s)(?:[-<o]-[->o]|\.\.\.|--)(?=\s)")
_CIRCLE = re.compile(r"\s(?:o-[->o]|[-<]-o)\s")
_NO_EDGE = "..."
_NUMBER = re.compile(r"\A\d+\.\s+")
_BRACKETS = {"()": "latent", "[]": "selected"}
_SCORES = ("score", "bic")

# The place and the text of each.
_Lines = list[tuple[str, str]]


def is_tetrad(text: str) -> bool:
    return _START.search(text) is not None


def read_tetrad(text: str) -> Assembly:
    """The model of a Tetrad graph. `(X)` is latent, `[X]` selected, and `<->` a hidden common cause."""
    limits.enforce(text.count("\n"), MOST_MENTIONS, "lines")
    sections = _sections(text)
    if "graph edges" not in sections:
        raise TheoryCheckError("this Tetrad graph has no line 'Graph Edges:'")
    limits.enforce(len(sections["graph edges"]), limits.EDGES, "edges")
    parts = Assembly(notes_loops=True)
    _add_nodes(parts, sections["graph nodes"])
    _add_edges(parts, sections["graph edges"])
    _add_attributes(parts, sections.get("graph node attributes", []), parts.kinds)
    _add_attributes(parts, sections.get("graph attributes", []), ())
    for place, line in sections["other"][:1]:
        parts.notices.append(f"{place}: text outside the nodes and edges, such as {quoted(line)}, is ignored")
    return parts


def _sections(text: str) -> dict[str, _Lines]:
    sections: dict[str, _Lines] = {"other": []}
    current = sections["other"]
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        place = f"line {number}"
        if heading := _HEADING.match(line):
            if heading[1].lower() in sections:
                raise TheoryCheckError(f"{place}: a second graph starts here; keep one in a file")
            current = sections[heading[1].lower()] = []
            line = heading[2].strip()
        elif line.startswith("#") and not _ARROW.search(line) and ";" not in line:
            continue
        elif line.endswith(":") and not _ARROW.search(line):
            # Triples say nothing about the graph itself.
            current = [] if _TRIPLES.fullmatch(line) else sections["other"]
        elif current is not sections.get("graph edges") and _NUMBER.match(line) and _ARROW.search(line):
            raise TheoryCheckError(f"{place}: this edge is not under the line 'Graph Edges:'")
        if line:
            current.append((place, line))
    return sections


def _add_nodes(parts: Assembly, lines: _Lines) -> None:
    mentions = limits.Budget(MOST_MENTIONS, MENTIONS)
    for place, line in lines:
        separator = ";" if ";" in line else "," if "," in line else None
        nodes = line.split(separator)
        with placed(place):
            mentions.spend(len(nodes))
            for node in filter(None, map(str.strip, nodes)):
                mark = _BRACKETS.get(node[0] + node[-1])
                name = parts.add_variable(node[1:-1].strip() if mark else node)
                if mark:
                    parts.mark(name, Mark(mark))
                elif len(lines) > 1 or mark_named(name):  # Tetrad writes all the nodes on one line.
                    parts.doubts.word(name, place, crowded=False)


def _add_edges(parts: Assembly, lines: _Lines) -> None:
    remarks = {}
    # Circles first, since a PAG may have undirected edges too.
    for place, line in sorted(lines, key=lambda entry: not _CIRCLE.search(entry[1])):
        with placed(place):
            if remark := _add_edge(parts, line):
                remarks[place] = remark
    for place, remark in islice(remarks.items(), 1):
        parts.notices.append(f"{place}: text after an edge, such as {quoted(remark)}, is ignored")
    if parts.bidirected:
        parts.notices.append(
            "each <-> was read as a hidden common cause and each --> as direct, unlike in a MAG"
        )


def _add_edge(parts: Assembly, line: str) -> str:
    """Returns the text after the edge."""
    match = _ARROW.search(line)
    if match is None:
        raise TheoryCheckError(f"expected an edge such as '1. X --> Y', found {quoted(line)}")
    arrow, rest = match[0], line[match.end() :].strip()
    unremarked = rest.partition(" [")[0].strip()
    left = parts.known(_NUMBER.sub("", line[: match.start()]).strip())
    right = parts.known(
        rest if rest in parts.kinds else unremarked if unremarked in parts.kinds else rest.split()[0]
    )
    remark = rest.removeprefix(right).strip()
    if _ARROW.search(unremarked):
        raise TheoryCheckError("write one edge on each line")
    if "o" in arrow or not arrow.strip("-"):
        raise unoriented_edge(left, right, circle="o" in arrow)
    if {"pd", "pl"} & set(remark.split()):
        raise TheoryCheckError(f"{quoted(remark)} marks an edge of a PAG, and a model must be a DAG")
    if arrow != _NO_EDGE:
        parts.connect((right, left) if arrow == "<--" else (left, right), None, bidirected=arrow == "<->")
    return remark


def _add_attributes(parts: Assembly, lines: _Lines, names: Container[str]) -> None:
    """Lines such as `Score: [A: -4.4;B: -4.5]`, of which only marks of the nodes `names` mean something."""
    for place, line in lines:
        key, _, values = map(str.strip, line.partition(":"))
        if key.lower() in _SCORES:
            continue
        with placed(place):
            for entry in filter(str.strip, values.strip("[]").split(";")) if values else [""]:
                name, _, value = map(str.strip, entry.rpartition(":"))
                if name in names:
                    parts.describe(name, key, value, place)
                else:
                    parts.doubts.ignore(key, place)
