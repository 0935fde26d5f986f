"""A model written in the model language."""

from collections import Counter
from collections.abc import Mapping

import sympy

from theorycheck.algebra.weights import weight_text
from theorycheck.models.names import edge_symbol_name, edge_text, name_text


def model_text(
    kinds: Mapping[str, str],
    edges: Mapping[tuple[str, str], sympy.Expr],
    roles: Mapping[str, tuple[str, ...]],
) -> str:
    """One statement a line. A weight is left out when reading the text gives the same symbol back."""
    connected = {name for edge in edges for name in edge}
    uses = Counter(symbol for weight in edges.values() for symbol in weight.free_symbols)
    lines = []
    for name, kind in kinds.items():
        marks = ([] if kind == "observed" else [kind]) + list(roles.get(name, ()))
        if marks or name not in connected:
            lines.append(name_text(name) + (f" [{', '.join(marks)}]" if marks else ""))
    for edge, weight in edges.items():
        if weight.is_Symbol and uses[weight] == 1 and weight.name == edge_symbol_name(*edge):
            lines.append(edge_text(*edge))
        else:
            text = weight_text(weight)
            bare = weight.is_Symbol or (weight.is_Rational and "/" not in text)
            value = text if bare else f'"{text}"'
            lines.append(f"{edge_text(*edge)} [beta={value}]")
    return "dag {\n" + "".join(f"  {line}\n" for line in lines) + "}"
