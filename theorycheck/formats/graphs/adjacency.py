"""Adjacency matrices, whose orientation is always stated."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sympy

from theorycheck.core import limits
from theorycheck.core.arguments import MatrixOrientation, Name, flag, require_choice
from theorycheck.core.errors import TheoryCheckError, nearest, quoted
from theorycheck.formats.arrays import ADJACENCY, LabelledArray, SparseCells, read_array
from theorycheck.formats.graphs.foreign import ORIENTATION_HELP
from theorycheck.formats.tables.matrix import vet_entries, with_row_names
from theorycheck.formats.tables.numerals import is_missing, is_not_finite
from theorycheck.models.assembly import Assembly
from theorycheck.models.constraints import Edge
from theorycheck.models.language.places import placed
from theorycheck.models.model import Model, assembled
from theorycheck.models.names import edge_text

_TICKS = frozenset({"x", "y", "t", "yes", "+", "×", "✓", "✔", "✗", "✘", "•", "●", "→"})
_NO_TICKS = frozenset({"", "no", "n", "f", "o"})
# causal-learn marks each end of an edge: entry [i, j] is the mark at i of the edge between i and j.
_TAIL, _ARROW = -1, 1
_OWN_SYMBOLS = "so each edge got a symbol of its own"
_KEEP_WEIGHTS = "use weights=True or `theorycheck convert --weights`"

_Entries = dict[Edge, sympy.Expr]


def from_adjacency(
    matrix: Any,
    *,
    orientation: MatrixOrientation | None = None,
    names: Iterable[Name] | None = None,
    measured: Iterable[Name] = (),
    latent: Iterable[Name] = (),
    weights: bool | None = None,
    feedback: bool = False,
) -> Model:
    """The model of an adjacency matrix.

    Parameters
    ----------
    matrix : array-like
        Nested lists, or a NumPy, SciPy sparse, SymPy, pandas or Polars matrix. Labelled rows and columns are
        matched by name. causal-learn's ``G.graph`` is read by its own convention if every edge is directed.
    orientation : {"parent-child", "child-parent"}
        Whether an edge's weight is ``matrix[parent, child]`` or ``matrix[child, parent]``. It must be given.
    names : list of str, optional
        The variables, in the order of the rows. By default the matrix's labels, or X1, X2 and so on.
    measured, latent : list of str
        The variables that are measured with error, and those that are hidden.
    weights : bool, optional
        Whether the entries are weights. By default they are, unless they are only ones or ticks; each edge
        then gets a symbol of its own.
    feedback : bool
        Allow loops. A matrix cannot say which weights are fixed or tied: `model.add` marks them.

    Returns
    -------
    Model

    Examples
    --------
    >>> tc.from_adjacency([[0, 0], [0.3, 0]], orientation="child-parent", names=["X", "Y"])
    tc.parse('X -> Y [beta=0.3]')
    """
    weights = None if weights is None else flag(weights, "weights")
    array = _bare(read_array(matrix, ADJACENCY))
    if orientation is None:
        raise TheoryCheckError(f"state the orientation of the adjacency matrix: {ORIENTATION_HELP}")
    require_choice(orientation, MatrixOrientation, "orientation")
    tick = None if weights else _tick(array.cells.sparse())
    array = vet_entries(_marked(array, _TICKS, _NO_TICKS) if tick else array, is_mixing=False)
    height, width = array.cells.shape
    if height != width:
        raise TheoryCheckError(
            f"the matrix must be square, but has {height} rows and {width} columns: delete a first row or "
            "column that only numbers the others"
        )
    row_names, column_names = _matching_names(array, names)
    parts = Assembly(feedback=flag(feedback, "feedback"))
    parts.notices += array.notices
    for name in row_names:
        parts.add_variable(name)
    entries = _entries(parts, array.cells.sparse(), row_names, column_names, orientation)
    values = set(entries.values())
    if not (weights or feedback) and (marked := _directed_end_marks(entries, orientation)):
        entries, weights = marked, False
        parts.notices.append(
            "the matrix holds causal-learn's end marks, whatever the orientation stated: -1 at [i, j] with 1 "
            f"at [j, i] is i -> j, {_OWN_SYMBOLS}"
        )
    if not feedback:
        _refuse_mutual(entries)
    if weights is None:
        weights = values != {1}
        if tick is not None:
            parts.notices.append(
                f"{quoted(tick)} was read as a tick, {_OWN_SYMBOLS}; for a weight, {_KEEP_WEIGHTS}"
            )
        elif not weights:
            parts.notices.append(
                f"the matrix holds only 0 and 1, {_OWN_SYMBOLS}; for weights of 1, {_KEEP_WEIGHTS}"
            )
        elif len(values) == 1 < len(entries):
            parts.notices.append(
                f"every edge has the same weight, {quoted(*values)}; if that only marks an edge, "
                "use weights=False or `theorycheck convert --no-weights`"
            )
    for edge, weight in entries.items():
        parts.connect(edge, weight if weights else None)
    return assembled(parts, measured, latent)


def _bare(array: LabelledArray) -> LabelledArray:
    """The matrix without its columns of labels, and with 1 and 0 for truth values."""
    limits.enforce(min(array.cells.shape), limits.VARIABLES, "variables")
    if isinstance(dense := getattr(array.cells, "rows", None), np.ndarray) and dense.dtype.kind in "biuf":
        # Counting is far quicker than listing the entries of a dense matrix.
        limits.enforce(int(np.count_nonzero(dense)), limits.EDGES, "edges")
    return _marked(with_row_names(array), {"true"}, {"false"})


def _word(cell: object) -> str:
    """The cell in lower case. A data frame holds an empty cell as NaN or None."""
    return "" if not isinstance(cell, str) and is_missing(cell) else str(cell).strip().lower()


def _marked(array: LabelledArray, ones: Container[str], zeros: Container[str]) -> LabelledArray:
    """The matrix with 1 and 0 for these words."""
    cells = array.cells.sparse()
    rows = [
        {j: 1 if word in ones else cell for j, cell in row.items() if (word := _word(cell)) not in zeros}
        for row in cells.rows
    ]
    return replace(array, cells=replace(cells, rows=rows))


def _tick(cells: SparseCells) -> str | None:
    """The mark, such as "x", if a single one stands for every edge."""
    words = {_word(cell): cell for row in cells.rows for cell in row.values()}
    marks = [cell for word, cell in words.items() if word not in _NO_TICKS and word not in ("1", "1.0")]
    return marks[0] if len(marks) == 1 and isinstance(marks[0], str) and _word(marks[0]) in _TICKS else None


def _matching_names(array: LabelledArray, names: object) -> tuple[Sequence[str], Sequence[str]]:
    """The names of the rows and of the columns, which may be in different orders."""
    rows, columns = array.own_labels("row"), array.own_labels("column")
    if (
        (rows or columns)
        and array.row_labels is not None
        and set(array.row_labels) == set(array.column_labels or ())
    ):
        # One axis of a frame with no names may have been sorted or shuffled.
        rows, columns = list(array.row_labels), array.column_labels
    row_names = array.named("row" if rows else "column", names, rows or columns).names
    column_names = array.named("column", None, columns).names if rows and columns else row_names
    if unmatched := sorted(set(row_names) - set(column_names)):
        match = nearest(unmatched[0], sorted(set(column_names) - set(row_names)))
        hint = "" if match is None else f": is it the column {quoted(match)}? Spell them alike"
        raise TheoryCheckError(f"{quoted(unmatched[0])} names a row but no column{hint}")
    return row_names, column_names


def _entries(
    parts: Assembly, cells: SparseCells, rows: Sequence[str], columns: Sequence[str], orientation: str
) -> _Entries:
    entries = {}
    for row_name, row in zip(rows, cells.rows, strict=True):
        for column, cell in row.items():
            edge = _edge(row_name, columns[column], orientation)
            with placed(f"row {quoted(row_name)}, column {quoted(columns[column])}"):
                if is_missing(cell):
                    raise TheoryCheckError(
                        "the entry is missing; write 0 for no edge, and where NaN marks a hidden common "
                        "cause, give that cause a row and a column and mark it latent"
                    )
                if isinstance(cell, str) and is_not_finite(cell):
                    raise TheoryCheckError(f"{quoted(cell)} is not a finite number; write 0 for no edge")
                if weight := parts.read_weight(cell, edge):
                    entries[edge] = weight
            limits.enforce(len(entries), limits.EDGES, "edges")
    return entries


def _edge(row: str, column: str, orientation: str) -> Edge:
    """The edge that an entry stands for. This is its own inverse."""
    return (row, column) if orientation == "parent-child" else (column, row)


def _directed_end_marks(entries: _Entries, orientation: str) -> _Entries:
    """The edges of causal-learn's matrix if each has a tail and an arrow; otherwise none."""
    if all({mark, entries.get((b, a))} == {_TAIL, _ARROW} for (a, b), mark in entries.items()):
        return {_edge(*pair, orientation): mark for pair, mark in entries.items() if mark == _TAIL}
    return {}


def _refuse_mutual(entries: _Entries) -> None:
    mutual = [edge for edge in entries if edge[0] != edge[1] and edge[::-1] in entries]
    if not mutual:
        return
    values = set(entries.values())
    # Of causal-learn's pairs, name one that is not a directed edge.
    mutual.sort(key=lambda edge: {entries[edge], entries[edge[::-1]]} == {_TAIL, _ARROW})
    cause = "a cycle"
    if values == {1}:
        cause = "an undirected edge of a CPDAG, or a cycle"
    elif values <= {-1, 1, 2, 3}:
        cause = "the end marks of a PAG or CPDAG, as causal-learn and pcalg write them, or a cycle"
    both = f"{edge_text(*mutual[0])} and {edge_text(*mutual[0][::-1])}"
    raise TheoryCheckError(
        f"the matrix has both {both}: that is {cause}; if feedback is meant, use feedback=True or "
        "`theorycheck convert --feedback`"
    )
