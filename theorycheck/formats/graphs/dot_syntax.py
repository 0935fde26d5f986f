"""The grammar of DOT: from text to nodes and edges with their attributes."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

from theorycheck import limits
from theorycheck.errors import TheoryCheckError, quoted

Attributes = dict[str, str]

_GAP = r"(?:[\s\ufeff]+|//[^\n]*|#[^\n]*|/\*(?s:.*?)\*/)*+"
_SKIP = re.compile(_GAP)
_STRING = r'"((?:[^"\\]+|\\(?s:.))*+)"'
_TOKEN = re.compile(rf"{_STRING}|(-?[\d.]+[eE][-+]\d+|-?[\w.]+)|<->|->|--|\S")
_START = re.compile(rf"{_GAP}(?:strict\b{_GAP})?(?:di)?graph\b{_GAP}(?:(?:{_STRING}|[\w.]+){_GAP})?\{{", re.I)
_KEYWORDS = frozenset({"strict", "graph", "digraph", "subgraph", "node", "edge"})


class DotEdge(NamedTuple):
    tail: str
    head: str
    attributes: Attributes
    line: int


@dataclass
class DotGraph:
    """Each node's attributes and the line that first names it, and the edges in order."""

    nodes: dict[str, Attributes] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    edges: list[DotEdge] = field(default_factory=list)


def is_dot(text: str) -> bool:
    return _START.match(text) is not None


def parse_dot(text: str) -> DotGraph:
    return _Parser(text).document()


class _Parser:
    """Recursive descent. `kind` is "id", a keyword, a sign, or "" at the end."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.graph = DotGraph()
        self.subgraphs: dict[str, dict[str, None]] = {}
        self.work = limits.Budget(20 * limits.EDGES, "mentions of nodes, edges and attributes")
        self.start = self.end = 0
        self.line = 1
        self.kind = self.value = ""
        self.advance()

    def advance(self) -> None:
        gap = _SKIP.match(self.text, self.end)
        start = gap.end() if gap else self.end
        self.line += self.text.count("\n", self.start, start)
        self.start = start
        match = _TOKEN.match(self.text, start)
        if match is None:
            self.kind = self.value = ""
            return
        self.end, self.value = match.end(), match[0]
        if match[1] is not None:
            self.kind = "id"
            self.value = re.sub(r'\\(["\\])|\\\n', lambda escape: escape[1] or "", match[1])
        elif match[2] is not None:
            self.kind = self.value.lower() if self.value.lower() in _KEYWORDS else "id"
            if self.value[0] == "-" and not re.match(r"-[\d.]", self.value):
                self.refuse('a name with a hyphen needs double quotes, as in "self-esteem"')
        elif self.value == "<":
            self.html_string()
        else:
            self.kind = self.value

    def html_string(self) -> None:
        depth = 0
        for bracket in re.compile("[<>]").finditer(self.text, self.start):
            depth += 1 if bracket[0] == "<" else -1
            if not depth:
                self.end = bracket.end()
                self.kind, self.value = "id", re.sub("<[^<>]*>", "", self.text[self.start + 1 : self.end - 1])
                return
        self.refuse("this '<' is never closed")

    def refuse(self, cause: str) -> NoReturn:
        column = self.start - self.text.rfind("\n", 0, self.start)
        raise TheoryCheckError(f"line {self.line}, column {column}: {cause}")

    def take(self, *kinds: str) -> bool:
        found = self.kind in kinds
        if found:
            self.advance()
        return found

    def expect(self, kind: str, description: str) -> str:
        value = self.value
        if not self.take(kind):
            self.refuse(
                f"expected {description}, found {quoted(value) if self.kind else 'the end of the text'}"
            )
        return value

    def identifier(self, description: str) -> str:
        pieces = [self.expect("id", description)]
        while self.take("+"):
            pieces.append(self.expect("id", "a string after '+'"))
        return "".join(pieces)

    def document(self) -> DotGraph:
        self.take("strict")
        if self.kind == "graph":
            self.refuse("this is an undirected graph, and a model must be a DAG: write a digraph")
        self.expect("digraph", "'digraph'")
        self.take("id")
        self.block({"node": {}, "edge": {}, "graph": {}}, 0)
        if self.kind:
            self.refuse("expected nothing after the '}' that closes the graph")
        return self.graph

    def block(self, inherited: dict[str, Attributes], depth: int) -> dict[str, None]:
        limits.enforce(depth, limits.NESTING, "levels of nested braces")
        defaults = {kind: dict(attributes) for kind, attributes in inherited.items()}
        mentioned: dict[str, None] = {}
        self.expect("{", "'{'")
        while not self.take("}"):
            self.work.spend(1 + sum(map(len, defaults.values())))
            if (kind := self.kind) in defaults:
                self.advance()
                defaults[kind].update(self.attributes())
            elif not self.take(";"):
                mentioned.update(dict.fromkeys(self.statement(defaults, depth)))
        return mentioned

    def statement(self, defaults: dict[str, Attributes], depth: int) -> list[str]:
        is_subgraph = self.kind != "id"
        operands = [self.operand(defaults, depth)]
        lines = []
        while self.kind in ("->", "--", "<->"):
            if self.kind == "--":
                self.refuse("'--' is an undirected edge, as in a CPDAG; a model must be a DAG")
            if self.kind == "<->":
                self.refuse("DOT has no '<->': write X -> Y [dir=both] for a hidden common cause")
            lines.append(self.line)
            self.advance()
            operands.append(self.operand(defaults, depth))
        attributes = self.attributes()
        for node in () if lines or is_subgraph else operands[0]:
            self.work.spend(len(attributes))
            self.graph.nodes[node].update(attributes)
        if attributes and is_subgraph and not lines:
            self.refuse("DOT ignores attributes after a subgraph: put node [...] inside its braces")
        attributes = defaults["edge"] | attributes
        for tails, heads, line in zip(operands, operands[1:], lines, strict=False):
            limits.enforce(len(self.graph.edges) + len(tails) * len(heads), limits.EDGES, "edges")
            self.graph.edges += [DotEdge(tail, head, attributes, line) for tail in tails for head in heads]
        return [node for nodes in operands for node in nodes]

    def operand(self, defaults: dict[str, Attributes], depth: int) -> list[str]:
        if self.kind in ("subgraph", "{"):
            members: dict[str, None] = {}
            if self.take("subgraph") and self.kind == "id":
                members = self.subgraphs.setdefault(self.identifier("a name"), {})
            members.update(self.block(defaults, depth + 1))
            self.work.spend(len(members))
            return list(members)
        nodes: list[str] = []
        while not nodes or self.take(","):
            line, end = self.line, self.end
            node = self.identifier("a name or '}'")
            if self.take("="):
                self.identifier("a value after '='")
                self.take(",")
                return nodes
            if self.kind == "id" and self.start == end and self.value.startswith("-"):
                self.refuse('a name with a hyphen needs double quotes, as in "IL-6"')
            while self.take(":"):
                self.identifier("a port after ':'")
            if node not in self.graph.nodes:
                limits.enforce(len(self.graph.nodes) + 1, limits.VARIABLES, "variables")
                self.work.spend(len(defaults["node"]))
                self.graph.nodes[node], self.graph.lines[node] = dict(defaults["node"]), line
            nodes.append(node)
        return nodes

    def attributes(self) -> Attributes:
        found = {}
        while self.take("["):
            while not self.take("]"):
                if not self.take(",", ";"):
                    key = self.identifier("an attribute or ']'")
                    found[key] = self.identifier("a value after '='") if self.take("=") else "true"
        return found
