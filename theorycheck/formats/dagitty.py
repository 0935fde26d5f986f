"""A model as text that dagitty opens as well as `parse` does."""

import re

import sympy

from theorycheck.algebra.weights import weight_text
from theorycheck.formats.foreign import edges_with_own_symbol
from theorycheck.models.model import Model
from theorycheck.models.names import name_text


def dagitty_text(model: Model) -> str:
    """Stricter than `str(model)`: every variable is listed, and only ASCII names go unquoted."""
    lines = []
    for name, kind in model.kinds.items():
        marks = ([] if kind == "observed" else [kind]) + list(model.roles.get(name, ()))
        lines.append(_name(name) + (f" [{','.join(marks)}]" if marks else ""))
    own = edges_with_own_symbol(model)
    for edge, weight in model.edges.items():
        beta = "" if edge in own else f' [beta="{_weight(weight)}"]'
        lines.append(" -> ".join(map(_name, edge)) + beta)
    return "dag {\n" + "".join(f"{line}\n" for line in lines) + "}\n"


def _name(name: str) -> str:
    text = name_text(name)
    is_keyword = text.lower() in ("node", "edge", "subgraph")
    return (
        text
        if text[0] == '"' or (re.fullmatch(r"[\w.]+", text, re.ASCII) and not is_keyword)
        else f'"{text}"'
    )


def _weight(weight: sympy.Expr) -> str:
    """dagitty simulates only from decimals, so 1/2 is written as 0.5."""
    if weight.is_Rational and weight.q in (2, 4, 5, 8):
        whole, thousandths = divmod(abs(weight.p) * 1000 // weight.q, 1000)
        return f"{'-' if weight.p < 0 else ''}{whole}.{thousandths:03}".rstrip("0")
    return weight_text(weight)
