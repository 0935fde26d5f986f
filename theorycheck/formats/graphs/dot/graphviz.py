"""Nodes and edges with their attributes, as Graphviz's own parser finds them.

Graphviz is given one token a line, with a number in place of each name and value. So its errors and its
values lead back to a line and column, and it never meets what it would garble: long strings, ids that
start with %, bare words such as `BMP6.10` and `1e-3`, and marks with no value.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from theorycheck.core.errors import LimitError, TheoryCheckError, quoted
from theorycheck.formats.graphs.dot.sizes import refuse_large_graph
from theorycheck.formats.graphs.dot.tokens import Token, dot_tokens
from theorycheck.models.language.places import Place
from theorycheck.models.marks import BARE


class DotValue(NamedTuple):
    value: object
    place: Place


DotAttributes = dict[str, DotValue]


class DotEdge(NamedTuple):
    tail: str
    head: str
    attributes: DotAttributes
    place: Place


@dataclass
class DotGraph:
    """Besides nodes and edges, what Graphviz would pass over and a reader may want to mention."""

    nodes: dict[str, DotAttributes] = field(default_factory=dict)
    places: dict[str, Place] = field(default_factory=dict)
    edges: list[DotEdge] = field(default_factory=list)
    merged: list[DotEdge] = field(default_factory=list)
    settings: list[tuple[str, DotValue]] = field(default_factory=list)
    ports: list[DotValue] = field(default_factory=list)
    crowded: dict[str, Place] = field(default_factory=dict)


def parse_dot(text: str) -> DotGraph:
    return _Translation(text).graph()


class _Translation:
    def __init__(self, text: str) -> None:
        self.text = text
        tokens = dot_tokens(text)
        self.tokens = [token for token in tokens if token.kind != "port"]
        self.found = DotGraph(ports=[self.value_of(token) for token in tokens if token.kind == "port"])
        self.first_use: dict[str, int] = {}
        self.nodes: set[int] = set()
        self.keys: set[str] = set()
        self.lines = list(self.translate())

    def place(self, index: int) -> Place:
        return Place(self.text, self.tokens[index].start)

    def value_of(self, token: Token) -> DotValue:
        return DotValue(token.text, Place(self.text, token.start))

    def translate(self) -> Iterator[str]:
        tokens = self.tokens
        in_list, owner = False, ""
        for index, token in enumerate(tokens[:-1]):
            before, after = tokens[index - 1].kind, tokens[index + 1].kind
            if token.kind in ("[", "]"):
                in_list, owner = token.kind == "[", owner if before == "]" else before
            if token.kind != "id":
                is_spare = token.kind in ",;" and (in_list or before in "{;" or tokens[index - 2].kind == "=")
                yield "" if is_spare else token.kind
                continue
            number = self.first_use.setdefault(token.text, index)
            if before == "=":
                yield str(index)
            elif in_list or after == "=":
                self.keys.add(token.text)
                if not in_list or owner == "graph":
                    self.found.settings.append((token.text, self.value(index + 2 if after == "=" else index)))
                yield f"{number}" if after == "=" else f"{number}={index}"
            elif before in ("subgraph", "digraph", "graph"):
                self.found.settings.append(("name", self.value_of(token)))
                yield str(number)
            else:
                self.note_node(index)
                # The port tells an edge where it was written.
                yield f"{number}:{index}" if "->" in (before, after) else str(number)

    def note_node(self, index: int) -> None:
        self.nodes.add(index)
        self.found.places.setdefault(self.tokens[index].text, self.place(index))
        previous, token = self.tokens[index - 1 : index + 1]
        if previous.kind in ("id", "]") and "\n" not in self.text[previous.end : token.start]:
            for at in (index - 1, index):
                is_word = at in self.nodes and self.text[self.tokens[at].start] not in '"<'
                if is_word and self.tokens[at + 1].kind != "[":
                    self.found.crowded.setdefault(self.tokens[at].text, self.place(at))

    def value(self, index: int) -> DotValue:
        is_bare = self.tokens[index - 1].kind != "="
        return (
            DotValue(BARE, self.place(index)) if is_bare else self.value_of(self.tokens[min(index, self.end)])
        )

    @property
    def end(self) -> int:
        return len(self.tokens) - 1

    def graph(self) -> DotGraph:
        is_strict = self.tokens[0].kind == "strict"
        if self.tokens[is_strict].kind == "graph":
            raise TheoryCheckError(
                f"{self.place(0)}: this is an undirected graph, and a model must be a DAG: write a digraph"
            )
        refuse_large_graph(self.text, self.tokens, self.nodes, len(self.keys))
        found = self.found
        # A strict graph is read again without that word, to see which edges it merged.
        parsed, *unmerged = self.parse([self.lines, ["", *self.lines[1:]]][: 1 + is_strict])
        found.nodes = {self.tokens[int(node)].text: self.attributes(raw) for node, raw in parsed["nodes"]}
        found.edges = self.edges(parsed)
        if unmerged and len(unmerged[0]["edges"]) > len(found.edges):
            found.merged = self.edges(unmerged[0])
        return found

    def attributes(self, raw: dict[str, str]) -> DotAttributes:
        """An empty value is Graphviz's way to unset an attribute."""
        numbers = {int(key): int(value) for key, value in raw.items() if value and key.isdigit()}
        found = {self.tokens[key].text: self.value(index) for key, index in numbers.items()}
        return {key: entry for key, entry in found.items() if entry.value != ""}

    def edges(self, parsed: Any) -> list[DotEdge]:
        edges = []
        for *ends, raw in parsed["edges"]:
            tail, head = (self.tokens[int(node)].text for node in ends)
            index = int(raw.get("headport") or raw.get("tailport") or max(ends, key=int))
            edges.append(DotEdge(tail, head, self.attributes(raw), self.place(index)))
        return sorted(edges, key=lambda edge: edge.place.offset)

    def parse(self, versions: list[list[str]]) -> Any:
        request = {"path": list(map(str, sys.path)), "texts": ["\n".join([*lines, ""]) for lines in versions]}
        command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("worker.py"))]
        done = subprocess.run(command, input=json.dumps(request).encode(), capture_output=True)
        complaint = done.stderr.decode(errors="replace")
        # After some errors Graphviz hands back the part of the graph that it has read.
        if done.returncode or re.search("^(Error|Warning): ", complaint, re.MULTILINE):
            raise self.error(complaint)
        return json.loads(done.stdout)

    def error(self, complaint: str) -> TheoryCheckError:
        line = re.search(r"in line (\d+)", complaint)
        if line is None:
            cause = complaint.strip().rpartition("\n")[2]
            return TheoryCheckError(f"Graphviz cannot read this DOT: {quoted(cause, 200)}")
        index = min(int(line[1]) - 1, self.end)
        if "memory exhausted" in complaint:
            return LimitError(f"{self.place(index)}: this chain of edges is too long for Graphviz: split it")
        found = quoted(self.tokens[index].text) if index < self.end else "the end of the text"
        return TheoryCheckError(f"{self.place(index)}: not valid DOT: Graphviz did not expect {found}")
