"""Matrices in the LaTeX that pdflatex, MathJax and KaTeX all accept."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, permutations, product
from typing import TYPE_CHECKING

import sympy

from theorycheck.algebra.printing import is_short
from theorycheck.models.canonical import CanonicalForm
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.render.notation import (
    name_latex,
    naming,
    noise_latex,
    number,
    short_names,
    subscript_latex,
    text_latex,
    weight_latex,
)

if TYPE_CHECKING:
    from theorycheck.estimate.separation import Separation

Cells = list[list[str]]

# What fits across a notebook: rows or columns, and the operations in one entry.
_SHOWN_SIDE = 14
_SHOWN_OPERATIONS = 32
# In letters: a wider matrix is too small to read once scaled to a page, and keeps only its short entries.
_WIDEST_MATRIX, _WIDEST_ENTRY = 200, 12
_LONG = r"\ast"
_LONG_NOTE = r"\ast\text{ stands for a long entry.}"

_TITLES = {"W^ME": r"\mathbf{W}^{ME}", "W^UR": r"\mathbf{W}^{UR}", "overall W": r"\mathbf{W}"}
_TITLES |= {letter: rf"\mathbf{{{letter}}}" for letter in "ABCDW"}


def _title_latex(matrix: LabelledMatrix) -> str:
    return _TITLES.get(matrix.title) or text_latex(matrix.title)


def _stack(cells: Cells, columns: str) -> str:
    return rf"\begin{{array}}{{{columns}}}" + "\n" + " \\\\\n".join(map(" & ".join, cells)) + "\n\\end{array}"


def _above(table: str, notes: Sequence[str]) -> str:
    return _stack([[line] for line in (table, *notes)], "l") if notes else table


def _letters(latex: str) -> int:
    return len(re.sub(r"\\[a-zA-Z]+|[{}_^ ]", "", latex))


def _narrowed(cells: Cells) -> Cells:
    if sum(max(map(_letters, column)) for column in zip(*cells, strict=True)) <= _WIDEST_MATRIX:
        return cells
    return [[_LONG if _letters(cell) > _WIDEST_ENTRY else cell for cell in row] for row in cells]


def written_matrix(matrix: sympy.Matrix, rows: Iterable[str], columns: Sequence[str]) -> str:
    """In brackets; or with its labels, and then without its long entries if it is too wide."""
    cells = [list(map(weight_latex, row)) for row in matrix.tolist()]
    if rows:
        shown = _narrowed(cells)
        return _above(_labelled("", rows, columns, shown), [] if shown == cells else [_LONG_NOTE])
    # `array`, unlike `bmatrix`, takes more than ten columns.
    return rf"\left[{_stack(cells, 'c' * matrix.cols)}\right]" if len(matrix) else r"\left[\;\right]"


def _labelled(corner: str, rows: Iterable[str], columns: Sequence[str], cells: Cells) -> str:
    """`rows` are names, and the rest is LaTeX."""
    lines = [[name_latex(name), *row] for name, row in zip(rows, cells, strict=True)]
    table = _stack([[corner, *columns], *lines], "c|" + "c" * len(columns))
    return table.replace("\\\\\n", "\\\\ \\hline\n", 1)


def _column_labels(matrix: LabelledMatrix) -> list[str]:
    """In a mixing matrix a column is a noise or a measurement error; in a block, a variable."""
    if matrix.kind == "block":
        return list(map(name_latex, matrix.columns))
    errors = matrix.measured if matrix.kind == "overall" else ()
    noises = matrix.columns[: len(matrix.columns) - len(errors)]
    return [*map(noise_latex, noises), *map(_error_latex, errors)]


def _entry_latex(entry: sympy.Expr, summary: bool) -> str:
    if summary and (not is_short(entry) or sympy.count_ops(entry) > _SHOWN_OPERATIONS):
        return _LONG
    return weight_latex(entry)


def _spelled_out(matrix: LabelledMatrix, row: str, column: str) -> str:
    """An entry as an equation, with a line for each term."""
    first, *rest = map(weight_latex, matrix[row, column].as_ordered_terms())
    place = f"{_title_latex(matrix)}[{subscript_latex(row)}, {subscript_latex(column)}]"
    lines = [f"{place} = {first}", *(rf"\qquad {{}}+ {term}".replace("+ -", "-") for term in rest)]
    return " \\\\\n".join(lines)


def _matrix_latex(matrix: LabelledMatrix, summary: bool) -> str:
    """The long entries of one that is too wide stand below it."""
    side = _SHOWN_SIDE if summary else None
    rows, columns = matrix.rows[:side], matrix.columns[:side]
    is_numeric = all(entry.is_Number for entry in matrix.entries.values())
    names = {} if is_numeric else dict.fromkeys(rows + columns)
    short = short_names(names)
    # A matrix does not know its model, but an edge joins two of its labels.
    with naming(permutations(names, 2), short):
        cells = _narrowed(
            [[_entry_latex(matrix[row, column], summary) for column in columns] for row in rows]
        )
        places = zip(product(rows, columns), chain(*cells), strict=True)
        left_out = [place for place, cell in places if cell == _LONG]
        table = _labelled(_title_latex(matrix), rows, _column_labels(matrix)[:side], cells)
        notes = [_LONG_NOTE] if left_out else []
        if not summary:
            notes += [_spelled_out(matrix, *place) for place in left_out]
    if (rows, columns) != (matrix.rows, matrix.columns):
        shape = f"{len(matrix.rows):,} by {len(matrix.columns):,}"
        notes.append(
            text_latex(f"This is the first {len(rows)} by {len(columns)} of {shape}; the rest is left out.")
        )
    if summary and notes:
        notes.append(text_latex("print() shows every entry."))
    return _above(table, [text_latex(f"{form} = {name}") for name, form in short.items()] + notes)


def matrices_latex(result: LabelledMatrix | CanonicalForm, *, summary: bool = False) -> str:
    """A matrix with its labels, or the blocks that have entries beside one another.

    A summary is cut to fit a page, and says what it leaves out.
    """
    if isinstance(result, LabelledMatrix):
        return _matrix_latex(result, summary)
    filled = (block for block in result.blocks.values() if block.rows and block.columns)
    return r" \qquad ".join(_matrix_latex(block, summary) for block in filled)


def sources_latex(found: "Separation") -> str:
    """An estimated mixing matrix, whose last columns are the errors of the measured variables."""
    sources = [f"S_{{{place + 1}}}" for place in range(found.matrix.shape[1] - len(found.measured))]
    cells = [[text_latex(number(entry + 0)) for entry in row] for row in found.matrix]
    return _labelled(r"\hat{\mathbf{W}}", found.names, [*sources, *map(_error_latex, found.measured)], cells)


def _error_latex(name: str) -> str:
    return rf"\varepsilon_{{{name_latex(name)}}}"
