"""The nodes and edges of a DOT text, with their attributes, as Graphviz's own parser finds them.

Graphviz is given one piece of the text a line, with a number in place of each name and value. So its errors
and its values lead back to a line and column, and it never meets what it would garble in silence: long
strings, ids that start with %, bare words such as `BMP6.10` and `1e-3`, and marks with no value.
"""

import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Sized
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from theorycheck.core import limits
from theorycheck.core.errors import LimitError, TheoryCheckError, quoted
from theorycheck.models.assembly import unoriented_edge
from theorycheck.models.language.places import MENTIONS, MOST_MENTIONS, Place, placed, repeated
from theorycheck.models.marks import BARE

_GAP = r"[\s\ufeff]*+" + repeated(r"(?://[^\n]*+|#[^\n]*+|/\*(?s:.*?)\*/)[\s\ufeff]*+")
_STRING = '"' + repeated(r'[^"\\]++|\\(?s:.)') + '"'
_STRINGS = _STRING + repeated(rf"\s*+\+\s*+{_STRING}")
_HTML = "<(?!-)" + repeated("[^<>]++|<[^<>]*+>") + ">"
# Graphviz takes all that is not ASCII for letters, even pasted spaces, arrows, dashes and quotes.
_LETTERS = r"[^\s\0-\-/:-@\[-^`{-\x7f\ufeff\u2190-\u21ff\u2794-\u27ff\u2900-\u297f−–—“”„‘]++"
# A minus that touches the word before it is a hyphen, as in IL-6, which Graphviz would read as two nodes.
_ID = rf"(?>{_STRINGS}|{_HTML}|(?:(?<![^\s=\[\]{{}},;>/])-(?=[\d.]))?(?:[\d.]++[eE][-+]\d+|{_LETTERS}))"
_TITLE = rf"(?!{_LETTERS}){_GAP}(?:(?P<title>{_ID}){_GAP})?"
_HEADER = re.compile(rf"(?i){_GAP}(?P<strict>strict(?!{_LETTERS}){_GAP})?(?P<di>di)?graph{_TITLE}\{{")
_PIECE = re.compile(
    rf"{_GAP}(?P<piece>(?P<subgraph>(?i:subgraph){_TITLE})?\{{"
    rf"|(?P<id>{_ID})(?:{_GAP}={_GAP}(?P<value>{_ID}))?(?:\s*+:\s*+(?P<port>{_ID})(?::\s*+{_ID})?)?"
    r"|(?P<sign>->|--|[}\[\]=,;]|\Z)|<->|/\*|\S)"
)
_SLIPS = {
    "<->": "DOT has no '<->': write X -> Y [dir=both] for a hidden common cause",
    "<": "this '<' is never closed; DOT has no '<-', so write the cause first",
    "-": 'a name with a hyphen needs double quotes, as in "self-esteem" and "IL-6"',
    '"': "this quote is never closed",
    "/*": "this comment is never closed",
}
_KEYWORDS = ("strict", "graph", "digraph", "subgraph", "node", "edge")
# Graphviz takes about two seconds for 50,000 subgraphs.
_MOST = {"->": (limits.EDGES, "edges"), "{": (50_000, "subgraphs")}

_OWN_FORMAT = re.compile(r"\Adigraph \{\n *format=\d+\n")
# What DOT lacks: more arrows and quotes, a bare mark on an edge or a group, and a bare expression.
_OWN_SYNTAX = re.compile(
    r"<-|[→←↔⟶⟵⟷“‘`]|\s'|[\[,\s](?:fixed|tied) *+(?:\]|,[^\[\]\n]{0,99}\])|\} *+\[(?:latent|measured)\]"
    r'|\bbeta *+= *+(?![<"]|(?:-?[\d.]++[eE][-+]\d++|-[\d.]++|[\w.]++)\s*+[\w,;\]"])'
)
_GRAPHVIZ_SYNTAX = re.compile(
    r"//|/\*|\b(?:strict|subgraph)\b|\b(?:node|edge) *+\[|= *+<"
    r"|\b(?:dir|arrow\w++|label|weight|shape|style|color|rank\w*+) *+="
)

# Graphviz gets a process of its own: it reports errors only on the standard error of C, and pygraphviz
# leaks an open file with each one. The script imports nothing of this package, so that it starts quickly.
_SCRIPT = """
import json, sys
sys.path[:], text = json.load(sys.stdin)
import pygraphviz
graph = pygraphviz.AGraph(string=text)
nodes = [(node, node.attr.to_dict()) for node in graph.nodes_iter()]
edges = [(*edge, edge.attr.to_dict()) for edge in graph.edges_iter()]
print(json.dumps([nodes, edges]))
"""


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
    """Besides nodes and edges, what Graphviz would pass over and a reader may want to mention.

    `unmerged` are the edges of a strict graph as they were written. `crowded` are the bare words that stand
    next to another on a line, as the words of a sentence do.
    """

    nodes: dict[str, DotAttributes] = field(default_factory=dict)
    places: dict[str, Place] = field(default_factory=dict)
    edges: list[DotEdge] = field(default_factory=list)
    unmerged: list[DotEdge] = field(default_factory=list)
    settings: list[tuple[str, DotValue]] = field(default_factory=list)
    ports: list[DotValue] = field(default_factory=list)
    crowded: dict[str, Place] = field(default_factory=dict)


class _Piece(NamedTuple):
    """`kind` is "name" (of a node), "attribute", a keyword, a sign, or "" at the end of the text."""

    kind: str
    text: str
    match: re.Match[str]

    @property
    def place(self) -> Place:
        return Place(self.match.string, self.match.start("piece"))

    @property
    def value(self) -> DotValue:
        return _value(self.match, "value") if self.match["value"] else DotValue(BARE, self.place)


_Pieces = list[_Piece]


def is_dot(text: str) -> bool:
    """Whether the text is a graph of Graphviz's, and no `digraph { }` of the model language."""
    if _HEADER.match(text) is None or _OWN_FORMAT.search(text):
        return False
    return not _OWN_SYNTAX.search(re.sub(f"{_STRING}|#.*", '""', text)) or bool(_GRAPHVIZ_SYNTAX.search(text))


def parse_dot(text: str) -> DotGraph:
    """The graph of a text for which `is_dot` holds."""
    header = _HEADER.match(text)
    assert header is not None
    graph = DotGraph(settings=[("name", _value(header, "title"))])
    pieces = _pieces(text, header.end() - 1, graph)
    if not header["di"]:
        raise TheoryCheckError("this is an undirected graph, and a model must be a DAG: write a digraph")
    _refuse_large_graph(pieces)
    body = _numbered(pieces)
    graph.nodes, graph.edges = _parsed(f"digraph {body}", pieces)
    if header["strict"]:
        graph.unmerged = graph.edges
        graph.nodes, graph.edges = _parsed(f"strict digraph {body}", pieces)
    graph.crowded = _crowded(pieces)
    return graph


def _value(match: re.Match[str], group: str) -> DotValue:
    return DotValue(_unquoted(match[group] or ""), Place(match.string, match.start(group)))


def _unquoted(written: str) -> str:
    if written.startswith('"'):
        joined = "".join(part[1:-1] for part in re.findall(_STRING, written))
        return re.sub(r'\\(["\\])|\\\n', r"\1", joined)
    return written[1:-1] if written.startswith("<") else written


def _pieces(text: str, start: int, graph: DotGraph) -> _Pieces:
    """Cut up the text from its opening brace, and note the places, settings and ports in `graph`."""
    pieces = []
    counts: Counter[str] = Counter()
    in_list, owner = False, ""
    for match in _PIECE.finditer(text, start):
        written = match["piece"]
        if match["id"] and (in_list or match["value"]):
            piece = _Piece("attribute", _unquoted(match["id"]), match)
            if not in_list or owner == "graph":
                graph.settings.append((piece.text, piece.value))
        elif written.lower() in _KEYWORDS or match["sign"] is not None:
            piece = _Piece(written.lower(), written, match)
        elif match["id"]:
            piece = _Piece("name", _unquoted(match["id"]), match)
            graph.places.setdefault(piece.text, piece.place)
        elif written.endswith("{"):
            piece = _Piece("{", _unquoted(match["title"] or ""), match)
            graph.settings.append(("name", DotValue(piece.text, piece.place)))
        else:
            cause = _SLIPS.get(written, f"{quoted(written)} is no part of DOT, unless it is in double quotes")
            raise TheoryCheckError(f"{Place(text, match.start('piece'))}: {cause}")
        if match["port"]:
            graph.ports.append(_value(match, "port"))
        if written in ("[", "]"):
            in_list = written == "["
        elif not in_list:
            owner = piece.kind
        counts[piece.kind] += 1
        limits.enforce(counts[piece.kind], *_MOST.get(piece.kind, (MOST_MENTIONS, MENTIONS)))
        if not (in_list and written in (",", ";")):
            pieces.append(piece)
    if counts["--"]:
        at = [piece.kind for piece in pieces].index("--")
        sides = (pieces[at::-1], pieces[at:])
        first, second = (next((piece.text for piece in side if piece.kind == "name"), "") for side in sides)
        with placed(pieces[at].place):
            raise unoriented_edge(first, second)
    return pieces


def _refuse_large_graph(pieces: _Pieces) -> None:
    """Bound what Graphviz would build, since `{...} -> {...}` stands for every edge between the two.

    This follows the braces, so it also refuses what Graphviz would silently pass over after one.
    """
    # Graphviz stores each node and edge once for each subgraph around it, and once for each attribute in use.
    stored = limits.Budget(25 * limits.EDGES, "nodes and edges, counted for each subgraph and attribute")
    keys = len({piece.text for piece in pieces if piece.kind == "attribute"})
    nodes: set[str] = set()
    open_braces = [(0, nodes)]
    deepest = 0
    # The nodes that a piece stands for beside an arrow. A subgraph that is opened again keeps its members.
    ends: dict[int, Sized] = {}
    subgraphs: dict[object, set[str]] = {}
    listed: list[str] = []
    for index, piece in enumerate(pieces[1:-1], 1):
        if piece.kind == "name":
            if pieces[index - 1].kind != ",":
                listed = []
            listed.append(piece.text)
            ends[index] = listed
            open_braces[-1][1].add(piece.text)
        elif piece.kind == "{":
            ends[index] = members = subgraphs.setdefault(piece.text or index, set())
            deepest = max(deepest, len(open_braces))
            limits.enforce(deepest, limits.NESTING, "levels of nested braces")
            open_braces.append((index, members))
        elif piece.kind == "}":
            opened, members = open_braces.pop()
            after = pieces[index + 1]
            if not open_braces:
                if after.kind:
                    raise TheoryCheckError(
                        f"{after.place}: expected nothing after the '}}' that closes the graph"
                    )
                break
            if after.kind == "[" and pieces[opened - 1].kind != "->":
                raise TheoryCheckError(
                    f"{after.place}: DOT ignores attributes after a subgraph: put node [...] in its braces"
                )
            ends[index] = members
            open_braces[-1][1].update(members)
            stored.spend(keys + len(members))
    arrows = [index for index, piece in enumerate(pieces) if piece.kind == "->"]
    edges = sum(len(ends.get(index - 1, ())) * len(ends.get(index + 1, ())) for index in arrows)
    limits.enforce(len(nodes), limits.VARIABLES, "variables")
    limits.enforce(edges, limits.EDGES, "edges")
    stored.spend(keys * len(nodes) + (1 + deepest + keys) * edges)


def _numbered(pieces: _Pieces) -> str:
    """The text for Graphviz. A name becomes the number of the first piece that has it."""
    first_use: dict[str, int] = {}
    lines = []
    for index, piece in enumerate(pieces):
        number = first_use.setdefault(piece.text, index)
        if piece.kind == "name":
            lines.append(f"{number}:{index}")  # The port tells an edge where it was written.
        elif piece.kind == "attribute":
            lines.append(f"{number}={index}")
        elif piece.kind == "{" and piece.text:
            lines.append(f"subgraph {number} {{")
        elif piece.kind in (",", ";") and pieces[index - 1].kind in ("{", ";", "attribute"):
            lines.append("")
        else:
            lines.append(piece.kind)
    return "\n".join(lines)


def _parsed(text: str, pieces: _Pieces) -> tuple[dict[str, DotAttributes], list[DotEdge]]:
    def attributes(raw: dict[str, str]) -> DotAttributes:
        given = [pieces[int(index)] for key, index in raw.items() if index and key.isdigit()]
        # An empty value is Graphviz's way to unset an attribute.
        return {piece.text: entry for piece in given if (entry := piece.value).value != ""}

    nodes, numbered_edges = _run_graphviz(text, pieces)
    edges = []
    for tail, head, raw in numbered_edges:
        written_at = raw.get("headport") or raw.get("tailport") or max(tail, head, key=int)
        place = pieces[int(written_at)].place
        edges.append(DotEdge(pieces[int(tail)].text, pieces[int(head)].text, attributes(raw), place))
    edges.sort(key=lambda edge: edge.place.offset)
    return {pieces[int(node)].text: attributes(raw) for node, raw in nodes}, edges


def _run_graphviz(text: str, pieces: _Pieces) -> Any:
    request = json.dumps([list(map(str, sys.path)), text]).encode()
    done = subprocess.run([sys.executable, "-I", "-S", "-c", _SCRIPT], input=request, capture_output=True)
    complaint = done.stderr.decode(errors="replace")
    # After some errors Graphviz hands back the part of the graph that it has read.
    if not done.returncode and not re.search("^(Error|Warning): ", complaint, re.MULTILINE):
        return json.loads(done.stdout)
    line = re.search(r"in line (\d+)", complaint)
    if line is None:
        cause = complaint.strip().rpartition("\n")[2]
        raise TheoryCheckError(f"Graphviz cannot read this DOT: {quoted(cause, 200)}")
    piece = pieces[min(int(line[1]), len(pieces)) - 1]
    if "memory exhausted" in complaint:
        raise LimitError(f"{piece.place}: this chain of edges is too long for Graphviz: split it")
    found = quoted(piece.match["piece"]) if piece.kind else "the end of the text"
    raise TheoryCheckError(f"{piece.place}: not valid DOT: Graphviz did not expect {found}")


def _crowded(pieces: _Pieces) -> dict[str, Place]:
    crowded: dict[str, Place] = {}
    for before, piece, after in zip(pieces, pieces[1:], pieces[2:], strict=False):
        if piece.kind == "name" and before.kind in ("name", "attribute", "]") and "\n" not in piece.match[0]:
            for word, following in ((before, piece), (piece, after)):
                if word.kind == "name" and word.text == word.match["id"] and following.kind != "[":
                    crowded.setdefault(word.text, word.place)
    return crowded
