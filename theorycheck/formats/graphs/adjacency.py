"""Adjacency matrices, whose orientation is always stated."""

from collections.abc import Iterable, Sequence
from typing import Any

import sympy

from theorycheck import limits
from theorycheck.arguments import require_choice
from theorycheck.errors import TheoryCheckError, quoted
from theorycheck.formats.arrays import ADJACENCY, LabelledArray, read_array
from theorycheck.formats.graphs.foreign import ORIENTATION_HELP, ORIENTATIONS, finish, placed
from theorycheck.formats.tables.numerals import is_missing
from theorycheck.models.assembly import Assembly, Edge
from theorycheck.models.model import Model
from theorycheck.models.names import edge_text


def from_adjacency(
    matrix: Any,
    *,
    orientation: str | None = None,
    names: Iterable[str | int] | None = None,
    measured: Iterable[str | int] = (),
    latent: Iterable[str | int] = (),
    weights: bool | None = None,
) -> Model:
    """The model of a square array, nested list, SymPy matrix or data frame.

    `orientation` must be given: "parent-child" for matrix[parent, child], or "child-parent". The
    entries are the weights, except in a matrix of only 0 and 1, whose edges each get a symbol;
    `weights=True` or `False` decides that outright.
    """
    array = read_array(matrix, ADJACENCY)
    if orientation is None:
        raise TheoryCheckError(f"state the orientation of the adjacency matrix: {ORIENTATION_HELP}")
    require_choice(orientation, ORIENTATIONS, "orientation")
    height, width = array.cells.shape
    limits.enforce(max(height, width), limits.VARIABLES, "variables")
    if height != width:
        raise TheoryCheckError(f"the matrix must be square, but has {height} rows and {width} columns")
    row_names, column_names = _matching_names(array, names)
    parts = Assembly()
    parts.notices += array.notices
    for name in row_names:
        parts.add_variable(name)
    entries: dict[Edge, sympy.Expr] = {}
    for row_name, row in zip(row_names, array.cells.sparse().rows, strict=True):
        for column, cell in row.items():
            pair = (row_name, column_names[column])
            edge = pair if orientation == "parent-child" else (pair[1], pair[0])
            with placed(f"row {quoted(pair[0])}, column {quoted(pair[1])}"):
                if weight := parts.read_weight(_entry(cell), edge):
                    entries[edge] = weight
            limits.enforce(len(entries), limits.EDGES, "edges")
    _refuse_mutual(entries)
    if weights is None:
        weights = set(entries.values()) != {1}
        if not weights:
            parts.notices.append(
                "the matrix holds only 0 and 1, so each edge got a symbol of its own; "
                "for weights of 1, use weights=True or `theorycheck convert --weights`"
            )
    for edge, weight in entries.items():
        parts.connect(edge, weight if weights else None)
    return finish(parts, measured, latent)


def _matching_names(array: LabelledArray, names: object) -> tuple[Sequence[str], Sequence[str]]:
    """The names of the rows and of the columns, which may be in different orders."""
    rows, columns = array.own_labels("row"), array.own_labels("column")
    index, header = array.row_labels, array.column_labels
    if (rows is None) != (columns is None) and index is not None and set(index) == set(header or ()):
        # One axis of a frame with no names was sorted or shuffled.
        rows, columns = index, header
    if rows is None:
        row_names = array.named("column", names, columns).names
        return row_names, row_names
    row_names = array.named("row", names, rows).names
    column_names = row_names if columns is None else array.named("column", None, columns).names
    if unmatched := sorted(set(row_names) - set(column_names)):
        raise TheoryCheckError(f"{quoted(unmatched[0])} names a row but no column")
    return row_names, column_names


def _entry(cell: Any) -> Any:
    text = str(cell).lower()
    if is_missing(text):
        raise TheoryCheckError(
            "the entry is missing; write 0 for no edge, and where NaN marks a hidden common cause, "
            "give that cause a row and a column and mark it latent"
        )
    return {"true": 1, "false": 0}.get(text, cell)


def _refuse_mutual(entries: dict[Edge, sympy.Expr]) -> None:
    mutual = [edge for edge in entries if edge[0] != edge[1] and edge[::-1] in entries]
    if not mutual:
        return
    values = set(entries.values())
    cause = "a cycle"
    if values == {1}:
        cause = "an undirected edge of a CPDAG, or a cycle"
    elif values <= {-1, 1, 2, 3}:
        cause = "the end marks of a PAG or CPDAG, as causal-learn and pcalg write them, or a cycle"
    both = f"{edge_text(*mutual[0])} and {edge_text(*mutual[0][::-1])}"
    raise TheoryCheckError(f"the matrix has both {both}: that is {cause}, and a model must be a DAG")
