"""A model written in the model language."""

from collections import Counter

import sympy

from theorycheck.algebra.weights import weight_text
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.core.results import Json
from theorycheck.models.constrained.text import assumed_texts, fixed_arcs
from theorycheck.models.constraints import Constraints, Edge, Weights
from theorycheck.models.contents import Contents
from theorycheck.models.marks import mark_named
from theorycheck.models.names import (
    DEFAULT_WORDS,
    edge_symbol_name,
    name_text,
    string_text,
)

# Format 2 adds loops, marks on edges and constraints. In format 3 a variance includes what a `<->` adds and
# may be 0, and there are Gaussian marks, error() and symbols in constraints.
MARKED_FORMAT, BIDIRECTED_FORMAT = 2, 3


def require_format(value: object) -> None:
    if str(value) not in map(str, range(1, BIDIRECTED_FORMAT + 1)):
        raise TheoryCheckError(f"this release reads formats 1 to {BIDIRECTED_FORMAT}, not {quoted(value)}")


def format_of(contents: Contents, *, loops: bool) -> int:
    """The earliest format whose readers take the text rightly."""
    is_marked = contents.constraints or loops
    is_new = any(
        other.symbols or other.is_zero_variance or any(len(part) == 3 for part in other.parameters)
        for other in contents.constraints.others
    )
    if is_new or contents.gaussian or contents.definitions or (contents.arcs and is_marked):
        return BIDIRECTED_FORMAT
    return MARKED_FORMAT if is_marked else 1


def own_symbol_edges(edges: Weights) -> set[Edge]:
    """The edges whose weight is the symbol that they get when written with none."""
    uses = Counter(symbol for weight in edges.values() for symbol in weight.free_symbols)
    return {
        edge
        for edge, weight in edges.items()
        if weight.is_Symbol and uses[weight] == 1 and weight.name == edge_symbol_name(*edge)
    }


def lone_name_text(name: str) -> str:
    """`name` as a statement of its own, quoted if it could be taken for a mark or a keyword."""
    return string_text(name) if mark_named(name) or name.lower() in DEFAULT_WORDS else name_text(name)


def tie_labels(edges: Weights, constraints: Constraints, *, needed: bool = False) -> dict[Edge, str]:
    """Each tied edge's label or, if only those `needed`, where the weight does not tell the ties apart."""
    uses = Counter(edges[min(tie)] for tie in constraints.tied)
    ties = [tie for tie in constraints.tied if not needed or uses[edges[min(tie)]] > 1]
    return {edge: f"t{number}" for number, tie in enumerate(ties, 1) for edge in tie}


def edge_marks(contents: Contents) -> dict[Edge, Json]:
    """The attributes `fixed` and `tied` of each edge, in those formats where an attribute has a value."""
    marks: dict[Edge, Json] = {edge: {} for edge in contents.edges}
    for edge in contents.constraints.fixed:
        marks[edge]["fixed"] = True
    for edge, label in tie_labels(contents.edges, contents.constraints).items():
        marks[edge]["tied"] = label
    return marks


def wrapped(lines: list[str], contents: Contents, *, loops: bool, indent: str = "  ") -> str:
    """Statements as a whole text."""
    number = format_of(contents, loops=loops)
    version = [f"format={number}"] if number > 1 else []
    body = "".join(f"{indent}{line}\n" for line in (*version, *lines))
    return f"{'digraph' if loops else 'dag'} {{\n{body}}}"


def statements(contents: Contents, *, for_dagitty: bool = False) -> list[str]:
    """A weight is left out when reading the text gives the same symbol back.

    `for_dagitty`, every variable is listed, only ASCII names go unquoted, and each weight is quoted.
    """

    def beta(weight: sympy.Expr) -> str:
        # dagitty simulates only from decimals.
        text = decimal_text(weight) if for_dagitty else weight_text(weight)
        is_word = weight.is_Symbol or (weight.is_Rational and "/" not in text)
        return f"beta={text}" if is_word and not for_dagitty else f'beta="{text}"'

    def statement(head: str, attributes: list[str]) -> str:
        return f"{head} [{comma.join(attributes)}]" if attributes else head

    kinds, edges, _, roles, constraints, _, looks, arcs, _, definitions = contents
    lone, end, comma = (
        (_dagitty_name, _dagitty_name, ",") if for_dagitty else (lone_name_text, name_text, ", ")
    )
    connected = {name for edge in (*edges, *arcs) for name in edge}
    lines = []
    for name, kind in kinds.items():
        marks = [] if kind == "observed" else [kind]
        marks += [*contents.gaussian_marks(name), *roles.get(name, ()), *looks.attributes(name)]
        if marks or for_dagitty or name not in connected:
            lines.append(statement(lone(name), marks))
    tied, labels = tie_labels(edges, constraints), tie_labels(edges, constraints, needed=True)
    own = own_symbol_edges(edges).difference(constraints.fixed, tied)
    for edge, weight in edges.items():
        marks = [] if edge in own else [beta(weight)]
        if edge in constraints.fixed:
            marks.append("fixed")
        if edge in tied:
            marks.append(f"tied={labels[edge]}" if edge in labels else "tied")
        lines.append(statement(" -> ".join(map(end, edge)), marks))
    known = fixed_arcs(arcs, constraints.others)
    for pair, value in arcs.items():
        marks = [] if value is None else [beta(value), "fixed"] if pair in known else [beta(value)]
        lines.append(statement(" <-> ".join(map(end, pair)), marks))
    others = (other for other in constraints.others if other not in known.values())
    return lines + [f"assume={string_text(text)}" for text in assumed_texts(others, definitions)]


def _dagitty_name(name: str) -> str:
    return lone_name_text(name) if name.isascii() and name.lower() != "subgraph" else string_text(name)


def decimal_text(weight: sympy.Expr) -> str:
    """As `weight_text`, but with 1/2 as 0.5."""
    return weight_text(weight, kept_denominators=(1,))
