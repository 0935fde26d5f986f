"""Matrices in the LaTeX that pdflatex, MathJax and KaTeX all accept."""

from collections.abc import Sequence

import sympy

from theorycheck.algebra.printing import is_short
from theorycheck.models.canonical import CanonicalForm
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.render.notation import name_latex, noise_latex, number, text_latex, weight_latex

# What fits across a notebook: rows or columns, and the operations in one entry.
_SHOWN_SIDE = 14
_SHOWN_OPERATIONS = 32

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


def bordered(corner: str, rows: Sequence[str], columns: Sequence[str], cells: Sequence[Sequence[str]]) -> str:
    """A matrix with labels above and to its left. All arguments are LaTeX."""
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


def _is_long(entry: sympy.Expr) -> bool:
    return not is_short(entry) or sympy.count_ops(entry) > _SHOWN_OPERATIONS


def matrix_latex(matrix: LabelledMatrix, *, summary: bool = False) -> str:
    """The matrix with its labels. A summary is cut to fit a page, and says what it leaves out."""
    side = _SHOWN_SIDE if summary else None
    rows, columns = matrix.rows[:side], matrix.columns[:side]
    shortened = False
    cells: list[list[str]] = []
    for row in rows:
        entries = [matrix[row, column] for column in columns]
        long = [summary and _is_long(entry) for entry in entries]
        shortened |= any(long)
        cells.append([r"\ast" if cut else weight_latex(e) for e, cut in zip(entries, long, strict=True)])
    labels = _column_labels(matrix)[:side]
    table = bordered(_title_latex(matrix), list(map(name_latex, rows)), labels, cells)
    notes = [r"\ast\text{ stands for a long entry.}"] if shortened else []
    if (len(rows), len(columns)) != (len(matrix.rows), len(matrix.columns)):
        shape = f"{len(matrix.rows):,} by {len(matrix.columns):,}"
        notes.append(
            text_latex(f"This is the first {len(rows)} by {len(columns)} of {shape}; the rest is left out.")
        )
    if not notes:
        return table
    return _stack([[table], *([note] for note in notes), [text_latex("print() shows every entry.")]], "l")


def blocks_latex(form: CanonicalForm, *, summary: bool = False) -> str:
    """The blocks that have entries, beside one another."""
    filled = (block for block in form.blocks.values() if block.rows and block.columns)
    return r" \qquad ".join(matrix_latex(block, summary=summary) for block in filled)


def sources_latex(rows: Sequence[Sequence[float]], names: Sequence[str], measured: Sequence[str]) -> str:
    """An estimated mixing matrix, whose last columns are the errors of `measured`."""
    sources = [f"S_{{{place + 1}}}" for place in range(len(rows[0]) - len(measured))]
    cells = [[text_latex(number(entry + 0)) for entry in row] for row in rows]
    return bordered(
        r"\hat{\mathbf{W}}", list(map(name_latex, names)), [*sources, *map(error_latex, measured)], cells
    )


def error_latex(name: str) -> str:
    return rf"\varepsilon_{{{name_latex(name)}}}"
