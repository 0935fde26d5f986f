"""Adjacency matrices, whose orientation is always stated."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import sympy

from theorycheck import limits
from theorycheck.arguments import require_choice
from theorycheck.errors import TheoryCheckError, quoted
from theorycheck.formats.graphs.foreign import ORIENTATION_HELP, ORIENTATIONS, finish, placed
from theorycheck.formats.tables.numerals import is_missing
from theorycheck.models.assembly import Assembly, Edge
from theorycheck.models.model import Model
from theorycheck.models.names import clean_name, clean_names, edge_text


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
    row_names, column_names = _frame_labels(matrix)
    if names is not None:
        given = clean_names(names)
        if (row_names or column_names) not in (None, given):
            raise TheoryCheckError("the data frame has names of its own, which differ from `names`")
        row_names, column_names = given, column_names or given
    return adjacency_model(_rows(matrix), row_names, column_names, orientation, measured, latent, weights, ())


def adjacency_model(
    rows: Sequence[Sequence[Any]],
    row_names: Sequence[str] | None,
    column_names: Sequence[str] | None,
    orientation: str | None,
    measured: object,
    latent: object,
    weights: bool | None,
    notices: Iterable[str],
) -> Model:
    if orientation is None:
        raise TheoryCheckError(f"state the orientation of the adjacency matrix: {ORIENTATION_HELP}")
    require_choice(orientation, ORIENTATIONS, "orientation")
    limits.enforce(len(rows), limits.VARIABLES, "variables")
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows):
            raise TheoryCheckError(
                f"the matrix must be square, but has {len(rows)} rows and {len(row)} entries in row {number}"
            )
    row_names, column_names = _matching_names(row_names, column_names, len(rows))
    parts = Assembly()
    parts.notices += notices
    for name in row_names:
        parts.add_variable(name)
    entries: dict[Edge, sympy.Expr] = {}
    for row_name, row in zip(row_names, rows, strict=True):
        for column in _candidates(row):
            pair = (row_name, column_names[column])
            edge = pair if orientation == "parent-child" else (pair[1], pair[0])
            with placed(f"row {quoted(pair[0])}, column {quoted(pair[1])}"):
                if weight := parts.read_weight(_entry(row[column]), edge):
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


def _frame_labels(matrix: Any) -> tuple[list[str] | None, list[str] | None]:
    if not hasattr(matrix, "columns") or not hasattr(matrix, "to_numpy"):
        return getattr(matrix, "rows", None) if hasattr(matrix, "entries") else None, getattr(
            matrix, "columns", None
        )

    def labels(axis: Any) -> list[str] | None:
        unnamed = axis is None or list(axis) == list(range(len(axis)))
        return None if unnamed else [clean_name(label) for label in axis]

    index, columns = getattr(matrix, "index", None), matrix.columns
    if index is not None and set(index) == set(columns) and list(index) != list(columns):
        return clean_names(list(index)), clean_names(list(columns))
    return labels(index), labels(columns)


def _rows(matrix: Any) -> Sequence[Sequence[Any]]:
    matrix = getattr(matrix, "matrix", matrix) if hasattr(matrix, "entries") else matrix
    for method in ("to_numpy", "toarray"):
        if hasattr(matrix, method):
            matrix = getattr(matrix, method)()
    if isinstance(matrix, sympy.MatrixBase):
        matrix = matrix.tolist()
    if isinstance(matrix, np.ndarray):
        matrix = list(np.asarray(matrix)) if matrix.ndim == 2 else None
    if not isinstance(matrix, list | tuple) or not all(
        isinstance(row, list | tuple | np.ndarray) for row in matrix
    ):
        raise TheoryCheckError("an adjacency matrix needs rows and columns; for a file use tc.read")
    return matrix


def _matching_names(
    rows: Sequence[str] | None, columns: Sequence[str] | None, size: int
) -> tuple[Sequence[str], Sequence[str]]:
    rows = rows or columns or [f"X{number}" for number in range(1, size + 1)]
    columns = columns or rows
    for names in (rows, columns):
        if len(names) != size:
            raise TheoryCheckError(f"there are {len(names)} names for {size} variables")
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise TheoryCheckError(f"the name {quoted(repeated[0])} is repeated")
    if unmatched := sorted(set(rows) - set(columns)):
        raise TheoryCheckError(f"{quoted(unmatched[0])} names a row but no column")
    return rows, columns


def _candidates(row: Any) -> Iterable[int]:
    """The places in a row that may not be zero."""
    if isinstance(row, np.ndarray) and row.dtype.kind in "biuf" and row.ndim == 1:
        return map(int, np.flatnonzero(row))
    return (
        i for i, cell in enumerate(row) if not (type(cell) in (int, float, str) and cell in (0, "0", "0.0"))
    )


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
