"""The model language: dagitty's syntax with `measured`, expressions as `beta`, and comments."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from theorycheck import limits
from theorycheck.errors import TheoryCheckError, nearest, quoted
from theorycheck.formats.graphs.scanner import Attribute, Scanner
from theorycheck.models.assembly import Assembly, Edge
from theorycheck.models.model import CycleError, Model, build_model
from theorycheck.models.names import GRAPH_TYPES, name_text

LANGUAGE_FORMAT = 1

_KINDS = {"observed": "observed", "measured": "measured"} | dict.fromkeys(
    ("latent", "unobserved", "l", "u"), "latent"
)
_ROLES = {
    alias: role
    for role, aliases in {
        "exposure": ("source", "e"),
        "outcome": ("target", "o"),
        "adjusted": ("a",),
        "selected": ("s",),
    }.items()
    for alias in (role, *aliases)
}
_MARKS = [mark for mark in (*_KINDS, *_ROLES) if len(mark) > 1]
_LAYOUT = ("pos", "bb")
_WEIGHT_SYNONYMS = ("weight", "w", "b", "coef", "coefficient", "value")
# A statement may repeat an edge or a mark, so the work is limited as well as the result.
_MOST_MENTIONS = 4 * limits.EDGES


class _Statement(NamedTuple):
    names: list[str]
    has_edge: bool
    has_attributes: bool


class _Parser:
    def __init__(self, text: str) -> None:
        self.scanner = Scanner(text)
        self.parts = Assembly()
        self.roles: dict[str, tuple[str, ...]] = {}
        self.edge_offsets: dict[Edge, int] = {}
        self.ignored: dict[str, int] = {}
        self.stray_names: dict[str, None] = {}
        self.mentions = limits.Budget(_MOST_MENTIONS, "mentions of variables, edges and attributes")

    @contextmanager
    def at(self, offset: int) -> Iterator[None]:
        """Add the place to an error that does not know it."""
        try:
            yield
        except TheoryCheckError as error:
            raise type(error)(f"{self.scanner.place(offset)}: {error}") from None

    def document(self) -> None:
        scanner = self.scanner
        if self.header():
            self.group(0)
            if scanner.peek():
                scanner.expected("nothing after the '}' that closes the graph")
        else:
            self.statements(0)
            if scanner.peek():
                scanner.refuse("this '}' closes nothing")

    def header(self) -> bool:
        """Read `dag name` if the text starts so, leaving the scanner on its brace."""
        scanner = self.scanner
        start = scanner.offset
        words: list[str] = []
        if scanner.peek().isalpha():
            while len(words) < 3 and (word := scanner.name()) is not None:
                words.append(word)
        if words and scanner.peek() == "{":
            graph_type = words[words[0] == "strict" and len(words) > 1].lower()
            if graph_type == "dag":
                return True
            if graph_type in GRAPH_TYPES or len(words) == 1:
                hint = "; tc.read opens DOT files" if graph_type == "digraph" else ""
                scanner.refuse(f"the graph is a {quoted(graph_type)}, and a model must be a dag{hint}", start)
        scanner.move_to(start)
        return False

    def group(self, depth: int) -> list[str]:
        opening = self.scanner.offset
        with self.at(opening):
            limits.enforce(depth, limits.NESTING, "levels of nested braces")
        self.scanner.take("{")
        names = self.statements(depth)
        if not self.scanner.take("}"):
            self.scanner.refuse("this '{' is never closed", opening)
        return names

    def statements(self, depth: int) -> list[str]:
        """Read up to a closing brace or the end, and give the variables mentioned."""
        scanner = self.scanner
        mentioned: dict[str, None] = {}
        previous, previous_end = None, 0
        while scanner.peek() not in ("", "}"):
            start = scanner.offset
            if scanner.commas() or self.setting():
                continue
            statement = self.statement(depth)
            if previous is not None and not scanner.text[previous_end:start].strip(" \t,"):
                self.note_stray_name(previous, statement)
            previous, previous_end = statement, scanner.previous_end
            mentioned.update(dict.fromkeys(statement.names))
        return list(mentioned)

    def note_stray_name(self, first: _Statement, second: _Statement) -> None:
        """`A -> heart rate` and `A, B -> C` are legal, but seldom mean what they say."""
        lone = second if first.has_edge else first
        if first.has_edge != second.has_edge and not (first.has_attributes or lone.has_attributes):
            self.stray_names.update(dict.fromkeys(lone.names[:1]))

    def setting(self) -> bool:
        """Read `key=value`, which describes the whole graph, if it comes next."""
        scanner = self.scanner
        start, previous_end = scanner.offset, scanner.previous_end
        key = scanner.name()
        if scanner.text.startswith("graph", start) and key == "graph":
            # dagitty also writes the bounding box as `graph [bb=...]`.
            attributes = scanner.attributes()
            if attributes and all(attribute.key in _LAYOUT for attribute in attributes):
                return True
        if key is None or scanner.text.startswith("=>", scanner.offset) or not scanner.take("="):
            scanner.offset, scanner.previous_end = start, previous_end
            return False
        value = scanner.setting_value()
        with self.at(start):
            self.mentions.spend()
        if key == "format" and value != str(LANGUAGE_FORMAT):
            scanner.refuse(f"this release reads format {LANGUAGE_FORMAT}, not {quoted(value)}", start)
        if key not in ("format", *_LAYOUT):
            cause = "a weight goes in square brackets after its edge, as in A -> B [beta=2]"
            scanner.refuse(f"unknown setting {quoted(key)}: {cause}", start)
        return True

    def operand(self, depth: int) -> list[str]:
        scanner = self.scanner
        start = scanner.offset
        names = self.group(depth + 1) if scanner.peek() == "{" else None
        if names is None:
            name = scanner.name()
            if name is None:
                scanner.expected("a name (put one with unusual characters in double quotes) or '{'")
            names = [name]
        with self.at(start):
            self.mentions.spend(len(names) or 1)
            return [self.parts.add_variable(name) for name in names]

    def statement(self, depth: int) -> _Statement:
        scanner = self.scanner
        operands = [self.operand(depth)]
        arrows: list[tuple[str, int]] = []
        offset = scanner.offset
        while arrow := scanner.arrow():
            arrows.append((arrow, offset))
            operands.append(self.operand(depth))
            offset = scanner.offset
        attributes = scanner.attributes()
        with self.at(offset):
            self.mentions.spend(len(attributes))
        if arrows:
            self.connect(operands, arrows, self.weight_attribute(attributes))
        else:
            for attribute in attributes:
                self.mark(operands[0], attribute)
        if attributes and scanner.arrow():
            scanner.refuse("attributes end a statement: write X [latent] and X -> Y separately", offset)
        return _Statement([name for names in operands for name in names], bool(arrows), bool(attributes))

    def connect(
        self, operands: list[list[str]], arrows: list[tuple[str, int]], beta: Attribute | None
    ) -> None:
        weight = None
        for left, (arrow, offset), right in zip(operands, arrows, operands[1:], strict=False):
            if not left or not right:
                self.scanner.refuse("this edge has an empty group at one end", offset)
            parents, children = (right, left) if arrow == "<-" else (left, right)
            if beta is not None and weight is None:
                with self.at(beta.offset):
                    weight = self.parts.read_weight(beta.value, (parents[0], children[0]))
            with self.at(offset):
                limits.enforce(len(parents) * len(children), limits.EDGES, "edges")
                self.mentions.spend(len(parents) * len(children) - 1)
                for edge in ((parent, child) for parent in parents for child in children):
                    self.parts.connect(edge, weight, bidirected=arrow == "<->")
                    if arrow != "<->":
                        self.edge_offsets.setdefault(edge, offset)

    def weight_attribute(self, attributes: list[Attribute]) -> Attribute | None:
        beta = None
        for attribute in attributes:
            key, value, offset = attribute
            if key in _MARKS:
                cause = f"{quoted(key)} marks a variable, not an edge: write X [{key}] as its own statement"
                self.scanner.refuse(cause, offset)
            if key == "beta" and value is not None:
                if beta is not None and beta.value != value:
                    self.scanner.refuse("this edge is given two different weights", offset)
                beta = attribute
            elif value is None or key.lower() in _WEIGHT_SYNONYMS or nearest(key, ["beta"]):
                hint = 'a weight is written beta=0.5 or beta="a*b"'
                if key == "label":
                    self.ignore(attribute)
                else:
                    self.scanner.refuse(f"unknown edge attribute {quoted(key)}: {hint}", offset)
            else:
                self.ignore(attribute)
        return beta

    def mark(self, names: list[str], attribute: Attribute) -> None:
        key, value, offset = attribute
        is_mark = key in _KINDS or key in _ROLES
        if is_mark and value is not None and value.lower() not in ("1", "true"):
            self.scanner.refuse(f"{quoted(key)} takes no value: write it alone or leave it out", offset)
        if is_mark:
            with self.at(offset):
                self.mentions.spend(len(names))
                for name in names:
                    self.parts.add_variable(name, _KINDS.get(key))
                    if key in _ROLES and _ROLES[key] not in self.roles.get(name, ()):
                        self.roles[name] = (*self.roles.get(name, ()), _ROLES[key])
        elif key == "beta":
            self.scanner.refuse("beta is the weight of an edge, and this statement has no edge", offset)
        elif value is None or key.lower() in _MARKS or value.lower() in _MARKS[:4]:
            match = nearest(key if value is None or key.lower() in _MARKS else value, _MARKS)
            hint = f"did you mean {quoted(match)}?" if match else f"the marks are {', '.join(_MARKS)}"
            self.scanner.refuse(f"unknown mark {quoted(key)}: {hint}", offset)
        else:
            self.ignore(attribute)

    def ignore(self, attribute: Attribute) -> None:
        if attribute.key == "dir":
            self.scanner.refuse("'dir' belongs to DOT; here write ->, <- or <->", attribute.offset)
        if attribute.key not in _LAYOUT:
            self.ignored.setdefault(attribute.key, attribute.offset)
            with self.at(attribute.offset):
                limits.enforce(len(self.ignored), 100, "kinds of unknown attribute")

    def notices(self) -> list[str]:
        notices = [
            f"{self.scanner.place(offset)}: the attribute {quoted(key)} has no meaning here and is ignored"
            for key, offset in self.ignored.items()
        ]
        notices += [
            f"{name_text(name)} stands next to an edge and is no part of it; "
            "a name with a space needs double quotes, and several names need braces"
            for name in self.stray_names
        ]
        notices += [
            f"{name_text(name)} is a selection node, and the theory does not cover selection: "
            "every verdict is about the population before selection"
            for name, roles in self.roles.items()
            if "selected" in roles
        ]
        return notices

    def model(self) -> Model:
        kinds, edges = self.parts.kinds(), self.parts.edges()
        notices = self.parts.notices + self.notices()
        try:
            return build_model(kinds, edges, notices, self.roles)
        except CycleError as error:
            steps = zip(error.cycle, (*error.cycle[1:], error.cycle[0]), strict=True)
            closing = max(self.edge_offsets[step] for step in steps)
            raise CycleError(f"{self.scanner.place(closing)}: {error}", error.cycle) from None


def parse(text: str, *, measured: Iterable[str | int] = (), latent: Iterable[str | int] = ()) -> Model:
    """The model that `text` describes. `measured` and `latent` mark variables that it mentions."""
    if not isinstance(text, str):
        raise TheoryCheckError(f"expected the text of a model, not {type(text).__name__}")
    limits.enforce(len(text), limits.TEXT_SIZE, "characters in the text of a model")
    parser = _Parser(text.replace("\r\n", "\n").replace("\r", "\n"))
    parser.document()
    parser.parts.mark_all(measured=measured, latent=latent)
    return parser.model()
