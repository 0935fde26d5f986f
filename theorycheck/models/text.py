"""A model written in the model language."""

from collections import Counter
from collections.abc import Mapping

import sympy

from theorycheck.algebra.weights import weight_text
from theorycheck.models.marks import mark_named
from theorycheck.models.names import DEFAULT_WORDS, edge_symbol_name, edge_text, name_text, string_text

_Edges = Mapping[tuple[str, str], sympy.Expr]


def own_symbol_edges(edges: _Edges) -> set[tuple[str, str]]:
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


def model_text(kinds: Mapping[str, str], edges: _Edges, roles: Mapping[str, tuple[str, ...]]) -> str:
    """One statement a line. A weight is left out when reading the text gives the same symbol back."""
    connected = {name for edge in edges for name in edge}
    lines = []
    for name, kind in kinds.items():
        marks = ([] if kind == "observed" else [kind]) + list(roles.get(name, ()))
        if marks or name not in connected:
            lines.append(lone_name_text(name) + (f" [{', '.join(marks)}]" if marks else ""))
    own = own_symbol_edges(edges)
    for edge, weight in edges.items():
        if edge in own:
            lines.append(edge_text(*edge))
        else:
            text = weight_text(weight)
            bare = weight.is_Symbol or (weight.is_Rational and "/" not in text)
            value = text if bare else f'"{text}"'
            lines.append(f"{edge_text(*edge)} [beta={value}]")
    return "dag {\n" + "".join(f"  {line}\n" for line in lines) + "}"
