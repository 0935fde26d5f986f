"""GML, as NetworkX, igraph and DoWhy write it. NetworkX parses it."""

import re
from collections import Counter
from itertools import islice
from typing import Any

from theorycheck.core import limits
from theorycheck.core.errors import LimitError, TheoryCheckError, printable, quoted
from theorycheck.formats.tables.numerals import is_not_finite
from theorycheck.models.assembly import Assembly
from theorycheck.models.language.places import placed, repeated
from theorycheck.models.names import edge_text
from theorycheck.models.networkx_graphs import assemble_networkx

# Unlike dagitty's `graph [bb=...]`, a key is followed by its value with no sign between.
_GAP = r"\s*+" + repeated(r"#[^\n]*+\s*+")
_PREAMBLE = repeated(rf'\w++[ \t]++(?:"[^"]*+"|[\d.]++){_GAP}')
_START = re.compile(rf'{_GAP}{_PREAMBLE}graph{_GAP}\[{_GAP}\w++\s*+[-\["\d]')
_TOKEN = re.compile(r'"[^"]*"|[^\s\[\]]+|\S')
_EDGE = re.compile(r"\bedge\s*+\[")
_COMMENT_OR_WEIGHT = re.compile(r'("[^"]*")|#[^\n]*|\b((?:weight|beta)\s++)([-+.\d][-+.\w]*)')
_POSITION = re.compile(r"(.*) at \((\d+), \d+\)", re.DOTALL)
_COSMETIC = ("comment", "LabelGraphics", "Creator", "Version", "hierarchic", "id", "x", "y", "pos", "color")
# An edge with a weight takes nine, and NetworkX reads a million in a few seconds.
_MOST_TOKENS = 10 * limits.EDGES


def is_gml(text: str) -> bool:
    return _START.match(text) is not None


def read_gml(text: str) -> Assembly:
    """The model of a directed graph, whose nodes are named by `label`, or else by `name` or `id`."""
    import networkx

    graph = _parse(text)
    names = {
        node: found.pop("label" if found.get("label", "") != "" else "name", node)
        for node, found in graph.nodes(data=True)
    }
    for name, count in Counter(map(str, names.values())).items():
        if count > 1:
            raise TheoryCheckError(f"{count} nodes have the name {quoted(name)}")
    if any(isinstance(name, list | dict) for name in names.values()):
        raise TheoryCheckError("a node has several labels, or a list for one")
    graph.graph.pop("label", None)
    for parent, child, found in graph.edges(data=True):
        edge = edge_text(str(names[parent]), str(names[child]))
        if found.get("bidirected", 0) not in (0, "false", "no"):
            raise TheoryCheckError(
                f"{edge} is bidirected: draw its hidden cause as a latent with two children"
            )
        for weight in (str(found.get(key, 0)) for key in ("weight", "beta")):
            if is_not_finite(weight) or weight == "NA":
                raise TheoryCheckError(f"the weight of {edge} is {quoted(weight)}, not a finite number")
    parts = assemble_networkx(networkx.relabel_nodes(graph, names), _COSMETIC)
    parts.feedback = parts.notes_loops = True
    return parts


def _parse(text: str) -> Any:
    import networkx

    limits.enforce(len(_EDGE.findall(text)), limits.EDGES, "edges")
    tokens = sum(1 for _ in islice(_TOKEN.finditer(text), _MOST_TOKENS + 1))
    limits.enforce(tokens, _MOST_TOKENS, "keys, values and brackets")
    # NetworkX reads 1e-3 as 1 and rounds decimals, and a quote in a comment hides the lines after it.
    text = _COMMENT_OR_WEIGHT.sub(lambda m: m[1] or (f'{m[2]}"{m[3]}"' if m[2] else ""), text)
    try:
        return networkx.parse_gml(text.split("\n"), label=None)
    except RecursionError:
        raise LimitError("the GML is nested too deeply") from None
    except networkx.NetworkXError as error:
        position = _POSITION.fullmatch(str(error))
        cause = printable((position[1] if position else str(error))[:200])
        with placed(f"line {position[2]}: not valid GML" if position else "not valid GML"):
            raise TheoryCheckError(cause) from None
    except (AttributeError, IndexError, TypeError, ValueError):
        raise TheoryCheckError(
            "not valid GML: a node or an edge is no [ ... ] list, an id is repeated in one, "
            f"a quote is not closed, or a number has over {limits.DIGITS:,} digits"
        ) from None
