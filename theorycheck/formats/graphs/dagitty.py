"""A model as text that dagitty opens as well as `parse` does."""

import re

from theorycheck.formats.graphs.foreign import decimal_text, edges_with_own_symbol
from theorycheck.models.model import Model
from theorycheck.models.names import name_text


def dagitty_text(model: Model) -> str:
    """Stricter than `str(model)`: every variable is listed, and only ASCII names go unquoted."""
    lines = []
    for name, kind in model.kinds.items():
        marks = ([] if kind == "observed" else [kind]) + list(model.roles.get(name, ()))
        lines.append(_name(name) + (f" [{','.join(marks)}]" if marks else ""))
    # dagitty simulates only from decimals.
    own = edges_with_own_symbol(model)
    for edge, weight in model.edges.items():
        beta = "" if edge in own else f' [beta="{decimal_text(weight)}"]'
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
