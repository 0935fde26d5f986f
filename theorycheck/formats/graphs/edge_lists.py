"""A table with one edge on each row, under a header that says which end is which."""

import re
from collections.abc import Sequence
from itertools import islice

from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.formats.tables import numerals
from theorycheck.formats.tables.grid import Grid, GridRow
from theorycheck.models.assembly import Assembly, unoriented_edge
from theorycheck.models.language.places import placed
from theorycheck.models.marks import EDGE_MARKS

_HEADINGS = {
    "from": ("from", "source", "parent", "cause", "tail"),
    "to": ("to", "target", "child", "effect", "head"),
    "weight": ("weight", "beta", "coef", "coefficient"),
    "arrow": (
        "arrow",
        "direction",
        "directed",
        "type",
        "edge type",
        "edge",
        "kind",
        "op",
        "operator",
        "relation",
    ),
} | {mark: (mark,) for mark in EDGE_MARKS}
_ROLES = {heading: role for role, headings in _HEADINGS.items() for heading in headings}
_ARROWS = {
    "->": "->",
    "-->": "->",
    "→": "->",
    "directed": "->",
    "<->": "<->",
    "↔": "<->",
    "bidirected": "<->",
    "<-": "<-",
    "<--": "<-",
    "←": "<-",
    "--": "--",
    "---": "--",
    "undirected": "--",
}
_SIGN_OF_A_GRAPH = re.compile(r"->|<-|[→←↔⟶⟵⟷]")
_SEPARATOR = re.compile(r"[,;\t|]")
# The header is sought on this many lines.
_TOP_LINES = 20


def _roles(cells: Sequence[str]) -> list[str]:
    return [_ROLES.get(numerals.heading(cell).lower().replace("_", " "), "") for cell in cells]


def is_header(cells: Sequence[str]) -> bool:
    return {"from", "to"} <= set(_roles(cells))


def is_edge_list(text: str) -> bool:
    """Whether a line near the top is such a header, and what follows is no graph's text."""
    lines = [line[0] for line in islice(re.finditer(r"[^\s,;].*", text), _TOP_LINES)]
    for line in (line for line in lines if not line.startswith("#")):
        # On one line, `from; to` is how a model of those two variables is written.
        if "{" in line or (line is lines[-1] and "," not in line):
            return False
        is_spaced = not _SEPARATOR.search(line)
        cells = [cell.strip('" \ufeff') for cell in (line.split() if is_spaced else _SEPARATOR.split(line))]
        # A title such as "From school to work" has more words than a row has cells.
        if is_header(cells) and not (is_spaced and len(cells) > len(lines[-1].split())):
            return "arrow" in _roles(cells) or not _SIGN_OF_A_GRAPH.search(text, text.index(line))
    return False


def refuse_bare_pairs(text: str) -> None:
    """Rows such as `Z,X` and `X,Y` would be variables with no edge, but a list of those repeats none."""
    pairs = re.findall(r"^ *+([\w.]++) *+[,\t] *+([\w.]++) *+$", text, re.MULTILINE)
    if len({name for pair in pairs for name in pair}) < 2 * len(pairs) and not _SIGN_OF_A_GRAPH.search(text):
        raise TheoryCheckError("this looks like a list of edges: head its columns with from and to")


def read_edge_list(grid: Grid, weights: bool | None = None, feedback: bool = False) -> Assembly:
    parts = Assembly(feedback=feedback)
    start = next((index for index, row in enumerate(grid.rows) if is_header(row.cells)), None)
    if start is None:
        raise TheoryCheckError("the header of this list of edges does not have the separator of its rows")
    header, *body = grid.rows[start:]
    parts.notices += grid.notices + [f"line {row.line} was left out as a title" for row in grid.rows[:start]]
    rows = _by_role(header, body, parts)
    cells = {place: row["weight"] for place, row in rows.items() if row.get("weight")}
    decimal = grid.decimal_mark(cells.items())
    written = {place: numerals.plain(cell, decimal) for place, cell in cells.items()}
    # Gephi writes 1 for an edge with no weight, and equal weights would make many graphs unfaithful.
    is_marked = any(row.keys() & EDGE_MARKS for row in rows.values())
    if written and set(written.values()) <= {"1", "1.0"} and weights is None and not is_marked:
        parts.notices.append(
            "every weight is 1, so each edge got a symbol of its own; weights=True keeps them"
        )
        written = {}
    for place, row in rows.items():
        with placed(place):
            _add_edge(parts, row, written.get(place, ""), place)
    return parts


def _by_role(header: GridRow, body: Sequence[GridRow], parts: Assembly) -> dict[str, dict[str, str]]:
    """The cells of each row by their roles. Any other column draws a notice."""
    headings = header.cells
    # R and printed data frames give no heading to the column that numbers the rows.
    if body and all(len(row.cells) == len(headings) + 1 and row.cells[0].isdigit() for row in body):
        headings = ["", *headings]
    roles = _roles(headings)
    for heading, role in zip(headings, roles, strict=True):
        if role and roles.count(role) > 1:
            raise TheoryCheckError(
                f"line {header.line}: {quoted(heading)} and another heading both mean {role}"
            )
        if not role and numerals.heading(heading):
            parts.doubts.ignore(heading, f"line {header.line}")
    rows = {}
    for line, cells in body:
        if cells == header.cells:
            raise TheoryCheckError(f"line {line} repeats the names of the columns: delete it")
        if any(cells[len(roles) :]):
            raise TheoryCheckError(f"line {line} has more cells than line {header.line} has headings")
        for role, cell in zip(roles, cells, strict=False):
            if not role and _ARROWS.get(cell.lower(), "->") != "->":
                raise TheoryCheckError(f"line {line}: head the column of {quoted(cell)} with 'arrow'")
        rows[f"line {line}"] = dict(zip(roles, cells, strict=False))
    return rows


def _add_edge(parts: Assembly, row: dict[str, str], weight: str, place: str) -> None:
    ends = []
    for end in ("from", "to"):
        if (cell := row.get(end, "")) in ("", "NA", "<NA>", "#N/A", "NaN", "nan"):
            raise TheoryCheckError(
                f"an edge needs two ends, and this has no {end!r}: mend the line, or start it with #"
            )
        ends.append(parts.add_variable(numerals.heading(cell) or cell))
    first, second = ends
    arrow = _ARROWS.get((row.get("arrow") or "->").lower())
    if arrow is None:
        raise TheoryCheckError(f"{quoted(row['arrow'])} is no kind of edge: write ->, <- or <->")
    if arrow == "--":
        raise unoriented_edge(first, second)
    if weight and (numerals.is_missing(weight) or numerals.is_not_finite(weight)):
        raise TheoryCheckError(f"{quoted(weight)} is no weight: leave the cell empty for a symbol of its own")
    if weight.startswith("(") and numerals.is_number(weight.strip("()")):
        raise TheoryCheckError(f"{quoted(weight)} may be a negative number: write it with its sign")
    edge = (second, first) if arrow == "<-" else (first, second)
    parts.add_edge(*edge, weight or None, bidirected=arrow == "<->", place=place)
    for mark in EDGE_MARKS:
        if row.get(mark):
            parts.knowledge.mark(edge, mark, row[mark], place, bidirected=arrow == "<->")
