"""Matrices in the LaTeX that pdflatex, MathJax and KaTeX all accept."""

import re
from collections.abc import Sequence
from itertools import chain, permutations, product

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


def _stack(cells: Sequence[Sequence[str]], columns: str) -> str:
    return rf"\begin{{array}}{{{columns}}}" + "\n" + " \\\\\n".join(map(" & ".join, cells)) + "\n\\end{array}"


def bracketed(matrix: sympy.Matrix) -> str:
    """A plain matrix. `array`, unlike `bmatrix`, takes more than ten columns."""
    if not matrix.rows or not matrix.cols:
        return r"\left[\;\right]"
    cells = [[weight_latex(entry) for entry in row] for row in matrix.tolist()]
    return rf"\left[{_stack(cells, 'c' * matrix.cols)}\right]"


def _above(table: str, notes: Sequence[str]) -> str:
    return _stack([[line] for line in (table, *notes)], "l") if notes else table


def _letters(latex: str) -> int:
    return len(re.sub(r"\\[a-zA-Z]+|[{}_^ ]", "", latex))


def _narrowed(cells: list[list[str]]) -> list[list[str]]:
    if sum(max(map(_letters, column)) for column in zip(*cells, strict=True)) <= _WIDEST_MATRIX:
        return cells
    return [[_LONG if _letters(cell) > _WIDEST_ENTRY else cell for cell in row] for row in cells]


def bordered(corner: str, rows: Sequence[str], columns: Sequence[str], cells: list[list[str]]) -> str:
    """A matrix with its labels, and without its long entries if it is too wide. All arguments are LaTeX."""
    shown = _narrowed(cells)
    return _above(_labelled(corner, rows, columns, shown), [] if shown == cells else [_LONG_NOTE])


def _labelled(corner: str, rows: Sequence[str], columns: Sequence[str], cells: list[list[str]]) -> str:
    lines = [" & ".join([label, *row]) for label, row in zip(rows, cells, strict=True)]
    head = rf"\begin{{array}}{{c|{'c' * len(columns)}}}" + "\n" + " & ".join([corner, *columns])
    return head + " \\\\ \\hline\n" + " \\\\\n".join(lines) + "\n\\end{array}"


def _column_labels(matrix: LabelledMatrix) -> list[str]:
    """In a mixing matrix a column is a noise or a measurement error; in a block, a variable."""
    if matrix.kind == "block":
        return list(map(name_latex, matrix.columns))
    errors = matrix.measured if matrix.kind == "overall" else ()
    noises = matrix.columns[: len(matrix.columns) - len(errors)]
    return [*map(noise_latex, noises), *map(error_latex, errors)]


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


def matrix_latex(matrix: LabelledMatrix, *, summary: bool = False) -> str:
    """The matrix with its labels. A summary is cut to fit a page, and says what it leaves out.

    The long entries of one that is too wide stand below it.
    """
    side = _SHOWN_SIDE if summary else None
    rows, columns = matrix.rows[:side], matrix.columns[:side]
    names = dict.fromkeys([*rows, *columns])
    has_symbols = not all(entry.is_Number for entry in matrix.entries.values())
    short = short_names(names) if has_symbols else {}
    # A matrix does not know its model, but an edge joins two of its labels.
    with naming(permutations(names, 2) if has_symbols else (), short):
        cells = [[_entry_latex(matrix[row, column], summary) for column in columns] for row in rows]
        shown = _narrowed(cells)
        places = zip(product(rows, columns), chain(*shown), strict=True)
        left_out = [place for place, cell in places if cell == _LONG]
        labels = _column_labels(matrix)[:side]
        table = _labelled(_title_latex(matrix), list(map(name_latex, rows)), labels, shown)
        notes = [_LONG_NOTE] if left_out else []
        if not summary:
            notes += [_spelled_out(matrix, *place) for place in left_out]
    if (len(rows), len(columns)) != (len(matrix.rows), len(matrix.columns)):
        shape = f"{len(matrix.rows):,} by {len(matrix.columns):,}"
        notes.append(
            text_latex(f"This is the first {len(rows)} by {len(columns)} of {shape}; the rest is left out.")
        )
    if summary and notes:
        notes.append(text_latex("print() shows every entry."))
    key = [text_latex(f"{form} = {name}") for name, form in short.items()]
    return _above(table, [*key, *notes])


def blocks_latex(form: CanonicalForm, *, summary: bool = False) -> str:
    """The blocks that have entries, beside one another."""
    filled = (block for block in form.blocks.values() if block.rows and block.columns)
    return r" \qquad ".join(matrix_latex(block, summary=summary) for block in filled)


def sources_latex(rows: Sequence[Sequence[float]], names: Sequence[str], measured: Sequence[str]) -> str:
    """An estimated mixing matrix, whose last columns are the errors of `measured`."""
    sources = [f"S_{{{place + 1}}}" for place in range(len(rows[0]) - len(measured))]
    cells = [[text_latex(number(entry + 0)) for entry in row] for row in rows]
    return _labelled(
        r"\hat{\mathbf{W}}", list(map(name_latex, names)), [*sources, *map(error_latex, measured)], cells
    )


def error_latex(name: str) -> str:
    return rf"\varepsilon_{{{name_latex(name)}}}"
