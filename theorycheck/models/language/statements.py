"""Reads the statements of the model language into the parts of a model."""

import re
from itertools import product
from typing import NamedTuple

from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError, nearest, printable, quoted
from theorycheck.models.assembly import Assembly, unoriented_edge
from theorycheck.models.language.cosmetic import COSMETIC
from theorycheck.models.language.places import MENTIONS, MOST_MENTIONS, placed
from theorycheck.models.language.scanner import Attribute, Scanner, refuse_long_text
from theorycheck.models.looks import LOOK_KEYS
from theorycheck.models.marks import BARE, EDGE_MARKS, KINDS, mark_named, read_marks, unknown_mark
from theorycheck.models.names import DEFAULT_WORDS, GRAPH_TYPES, name_text
from theorycheck.models.provenance import heading_notices, notice_for
from theorycheck.models.text import require_format

_LAYOUT = ("pos", "bb")
_WEIGHT_SYNONYMS = ("weight", "w", "b", "coef", "coefficient", "value")
_HEADER = re.compile(
    rf"(?:{'|'.join(sorted(GRAPH_TYPES))}|subgraph)(?:[^\S\n]++[\w.]++)?\s*+\{{", re.IGNORECASE
)
# How the arrows of Tetrad's PAGs read here: as a variable `o` that touches an arrow.
_CIRCLE = re.compile(r"o(?:->|-o)\s")
_COMMA = re.compile(r"\s*+,[^;]*+\Z")
_SETTING = re.compile(r"[\w.]++[\s;]*+(?:=(?!>)|\[)")


class _Statement(NamedTuple):
    names: list[str]
    has_edge: bool
    has_attributes: bool
    has_mark: bool
    start: int

    @property
    def is_bare(self) -> bool:
        return bool(self.names) and not (self.has_edge or self.has_attributes)


class _Parser(Scanner):
    def __init__(self, text: str, parts: Assembly) -> None:
        super().__init__(text)
        self.parts = parts
        self.arrows = 0
        self.beside_edges: dict[str, None] = {}
        self.mentions = limits.Budget(MOST_MENTIONS, MENTIONS)
        # `str(model)` and `repr(model)` write a variable with no edge alone, in braces or on one line.
        self.lone_names_are_meant = "\n" not in text.strip()

    def document(self) -> None:
        start = self.offset
        graph_type = self.header()
        if graph_type is None:
            self.statements(0)
            if self.peek():
                self.refuse("this '}' closes nothing")
            return
        self.lone_names_are_meant = True
        # A graph of another type is read too, so that its first undirected edge can be named.
        if graph_type in GRAPH_TYPES:
            self.group(0)
        if graph_type not in ("dag", "digraph"):
            self.refuse(f"the graph is a {quoted(graph_type)}, and a model must be a dag or a digraph", start)
        self.parts.feedback |= graph_type == "digraph"
        if self.peek():
            self.expected("nothing after the '}' that closes the graph")

    def header(self) -> str | None:
        """The type in `dag name {` if the text starts so, leaving the scanner on its brace."""
        start = self.offset
        words: list[str] = []
        if self.peek().isalpha():
            while len(words) < 3 and (word := self.name()) is not None:
                words.append(word)
        if words and self.peek() == "{":
            graph_type = words[words[0] == "strict" and len(words) > 1].lower()
            if graph_type in GRAPH_TYPES or len(words) == 1:
                return graph_type
        self.move_to(start)
        return None

    def group(self, depth: int) -> list[str]:
        self.blamed = opening = self.offset
        limits.enforce(depth, limits.NESTING, "levels of nested braces")
        self.take("{")
        names = self.statements(depth)
        if not self.take("}"):
            self.refuse("this '{' is never closed", opening)
        return names

    def statements(self, depth: int) -> list[str]:
        """Read up to a closing brace or the end, and give the variables mentioned."""
        mentioned: dict[str, None] = {}
        previous, previous_end = None, 0
        while self.peek() not in ("", "}"):
            start = self.offset
            if self.commas() or self.setting():
                continue
            gap = self.text[previous_end:start]
            beside = None if "\n" in gap or ";" in gap else previous
            if beside and _CIRCLE.match(self.text, start):
                self.move_to(start + len("o->"))
                self.refuse_unoriented(beside.names, "@", start, depth)
            arrows = self.arrows
            statement = self.statement(depth)
            if depth == 0 and arrows == self.arrows and not statement.has_attributes:
                self.parts.lone.update(dict.fromkeys(statement.names))
            if previous and (beside or _COMMA.match(gap)):
                self.refuse_shared_mark(previous, statement)
            if beside:
                self.note_neighbours(beside, statement)
            elif statement.is_bare:
                self.note_lone_name(statement)
            previous, previous_end = statement, self.previous_end
            mentioned.update(dict.fromkeys(statement.names))
        return list(mentioned)

    def refuse_shared_mark(self, first: _Statement, second: _Statement) -> None:
        """`U, V [latent]` marks both variables in DOT and in most readers' eyes, and only V in dagitty."""
        if second.has_mark and first.is_bare:
            one, other = name_text(first.names[-1]), name_text(second.names[0])
            marks = re.sub(r"(?s)\A.*\[", "[", self.text[second.start : self.previous_end])
            self.refuse(
                f"{quoted(marks)} may be meant for {one} as well as {other}. For both, use braces, as in "
                f"{{{one} {other}}} {printable(marks[:60])}; for {other} alone, put a ; before it",
                first.start,
            )

    def note_neighbours(self, first: _Statement, second: _Statement) -> None:
        """`U latent`, `A -> heart rate` and `A, B -> C` are legal, but seldom mean what they say."""
        for lone, other in ((first, second), (second, first)):
            if not lone.is_bare:
                continue
            name = lone.names[0]
            if other.has_edge and not first.has_attributes:
                self.beside_edges[name] = None
            is_word = not self.is_quoted(lone.start)
            if is_word and (mark_named(name) or name not in self.beside_edges):
                self.parts.doubts.word(name, self.place(lone.start), crowded=True)

    def note_lone_name(self, lone: _Statement) -> None:
        """A title of one word, or a mark on a line of its own, reads as a variable with no edge."""
        is_mark = mark_named(lone.names[0]) and not self.is_quoted(lone.start)
        if is_mark or not self.lone_names_are_meant:
            self.parts.doubts.word(lone.names[0], self.place(lone.start), crowded=False)

    def setting(self) -> bool:
        """Read `key=value` or `graph [...]`, which describe the whole graph, if one comes next."""
        start, previous_end = self.offset, self.previous_end
        if header := _HEADER.match(self.text, start):
            self.refuse(
                f"{quoted(header[0])} opens a graph, and must come first: start a title's line with #"
            )
        if not _SETTING.match(self.text, start):
            return False
        key = self.name() or ""
        if self.take("="):
            self.graph_attribute(Attribute(key, self.value(), start))
            return True
        if key.lower() in DEFAULT_WORDS and self.defaults(key):
            return True
        self.offset, self.previous_end = start, previous_end
        return False

    def graph_attribute(self, attribute: Attribute) -> None:
        key, value, self.blamed = attribute
        self.mentions.spend()
        if key == "format":
            require_format(value)
            self.parts.format = value
        elif key == "assume":
            self.parts.assume(value, self.here)
        elif key not in COSMETIC:
            raise TheoryCheckError(
                f"unknown setting {quoted(key)}: a weight or a mark goes in square brackets, "
                "as in A -> B [beta=2] and U [latent]"
            )

    def defaults(self, word: str) -> bool:
        """Read DOT's `graph [...]`, `node [...]` or `edge [...]`. A mark or a position makes it a name."""
        attributes = self.attributes()
        for key, value, self.blamed in attributes:
            if key in LOOK_KEYS:
                return False
            if value is BARE or read_marks(key, value) is not None:
                notice = f"{word} [{key}] marks a variable named {word}, and sets no default for the others"
                if notice not in self.parts.notices:
                    self.parts.notices.append(notice)
                return False
        self.mentions.spend(len(attributes))
        for attribute in attributes:
            if attribute.key in ("format", "assume"):
                self.graph_attribute(attribute)
            elif word.lower() != "graph" or attribute.key not in COSMETIC:
                self.ignore(attribute)
        return True

    def operand(self, depth: int) -> list[str]:
        start = self.offset
        if self.peek() == "{":
            names = self.group(depth + 1)
            self.blamed = start
            self.mentions.spend(len(names) or 1)
            return names
        name = self.name()
        if name is None:
            self.expected("a name (put one with unusual characters in double quotes, and a title after #)")
        self.blamed = start
        self.mentions.spend()
        return [self.parts.add_variable(name)]

    def statement(self, depth: int) -> _Statement:
        start = self.offset
        operands = [self.operand(depth)]
        arrows = []
        offset = self.offset
        while arrow := self.arrow():
            if arrow in ("--", "@"):
                self.refuse_unoriented(operands[-1], arrow, offset, depth)
            arrows.append((arrow, offset))
            operands.append(self.operand(depth))
            offset = self.offset
        attributes = self.attributes()
        self.mentions.spend(len(attributes))
        if arrows:
            self.connect(operands, arrows, attributes)
        else:
            for attribute in attributes:
                self.mark(operands[0], attribute)
        if attributes and self.arrow():
            self.refuse("attributes end a statement: write X [latent] and X -> Y separately", offset)
        names = [name for names in operands for name in names]
        has_mark = bool(names) and not arrows and any(read_marks(key, value) for key, value, _ in attributes)
        return _Statement(names, bool(arrows), bool(attributes), has_mark, start)

    def refuse_unoriented(self, left: list[str], arrow: str, offset: int, depth: int) -> None:
        right = self.operand(depth)
        if not left or not right:
            self.refuse("this edge has an empty group at one end", offset)
        self.refuse(unoriented_edge(left[-1], right[0], circle=arrow == "@"), offset)

    def connect(
        self, operands: list[list[str]], arrows: list[tuple[str, int]], attributes: list[Attribute]
    ) -> None:
        beta, weight = self.weight_attribute(attributes), None
        marks = [attribute for attribute in attributes if attribute.key.lower() in EDGE_MARKS]
        self.arrows += len(arrows)
        for left, (arrow, offset), right in zip(operands, arrows, operands[1:], strict=False):
            if not left or not right:
                self.refuse("this edge has an empty group at one end", offset)
            parents, children = (right, left) if arrow == "<-" else (left, right)
            if beta is not None and weight is None:
                self.blamed = beta.offset
                weight = self.parts.read_weight(beta.value, (parents[0], children[0]))
            self.blamed = offset
            limits.enforce(len(parents) * len(children), limits.EDGES, "edges")
            self.mentions.spend(len(parents) * len(children) - 1)
            place, bidirected = self.place(offset), arrow == "<->"
            for edge in product(parents, children):
                self.parts.connect(edge, weight, bidirected=bidirected, place=place)
                for key, value, self.blamed in marks:
                    self.parts.knowledge.mark(edge, key, value, self.here, bidirected=bidirected)

    def weight_attribute(self, attributes: list[Attribute]) -> Attribute | None:
        beta = None
        for attribute in attributes:
            key, value, self.blamed = attribute
            if key.lower() in EDGE_MARKS:
                continue
            if mark_named(key):
                raise TheoryCheckError(
                    f"{quoted(key)} marks a variable, not an edge: write X [{key}] as its own statement"
                )
            if key == "beta" and value is not BARE:
                if beta is not None and beta.value != value:
                    raise TheoryCheckError("this edge is given two different weights")
                beta = attribute
            elif key != "label" and (value is BARE or _is_slip_for_beta(key)):
                hint = 'a weight is written beta=0.5 or beta="a*b", and its marks are fixed and tied'
                raise TheoryCheckError(f"unknown edge attribute {quoted(key)}: {hint}")
            else:
                self.ignore(attribute)
        return beta

    def mark(self, names: list[str], attribute: Attribute) -> None:
        key, value, self.blamed = attribute
        if (key in LOOK_KEYS and value is not BARE) or read_marks(key, value) is not None:
            self.mentions.spend(len(names))
            for name in names:
                self.parts.describe(name, key, value, self.here, upward=False)
        elif key == "beta":
            raise TheoryCheckError("beta is the weight of an edge, and this statement has no edge")
        elif key.lower() in EDGE_MARKS:
            raise TheoryCheckError(f"{quoted(key)} marks an edge, as in A -> B [beta=1, {key}]")
        elif value is BARE:
            raise unknown_mark(key)
        elif (word := mark_named(str(value))) in KINDS:
            raise TheoryCheckError(f"unknown mark {quoted(key)}: did you mean {quoted(word)}?")
        else:
            self.ignore(attribute)

    def ignore(self, attribute: Attribute) -> None:
        key, value, self.blamed = attribute
        if key == "dir":
            raise TheoryCheckError("'dir' belongs to DOT; here write ->, <- or <->")
        if key == "comment" and (notice := notice_for(str(value))):
            self.parts.notices.append(notice)
        elif key not in _LAYOUT:
            self.parts.doubts.ignore(key, self.here)


def _is_slip_for_beta(key: str) -> bool:
    return key not in _LAYOUT and (key.lower() in _WEIGHT_SYNONYMS or nearest(key, ["beta"]) is not None)


def model_source(text: object) -> str:
    """A user's text, within the limits and with one kind of line end."""
    if not isinstance(text, str):
        raise TheoryCheckError(f"expected the text of a model, not {type(text).__name__}")
    limits.enforce(len(text), limits.TEXT_SIZE, "characters in the text of a model")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    refuse_long_text(text)
    return text


def read_statements(text: str, parts: Assembly) -> Assembly:
    """Add to `parts` what a text from `model_source` says."""
    parts.notices += heading_notices(text)
    parser = _Parser(text, parts)
    try:
        parser.document()
    except TheoryCheckError:
        with placed(parser.here):
            raise
    parts.notices += [
        f"{name_text(name)} stands next to an edge and is no part of it; "
        "a name with a space needs double quotes, and several names need braces"
        for name in parser.beside_edges
    ]
    return parts
