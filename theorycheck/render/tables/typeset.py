"""Tables as LaTeX and as Markdown. Unlike a notebook's view, they leave no row out."""

import math
import re
from collections.abc import Callable, Iterable, Sequence

import sympy

from theorycheck.algebra.printing import is_short
from theorycheck.core.results import notice_lines
from theorycheck.identify.known.notation import formula_text
from theorycheck.render.notation import plain_text, prose_latex, prose_markdown, weight_latex, weight_runs
from theorycheck.render.tables.table import Answer, Cell, Code, Piece, Table, pieces_of

PREAMBLE = r"\usepackage{amsmath,array,booktabs,longtable}"

# In letters: a line of an article, the gap between two columns, and a column that is never wrapped.
_LINE, _GAP, _NARROW = 76, 3, 12
# A table of more lines may not fit a page, and so is one that can be broken.
_PAGE_LINES = 32


def _written(
    cell: Cell, prose: Callable[[str], str], code: Callable[[str], str], formula: Callable[[sympy.Expr], str]
) -> str:
    def piece_text(piece: Piece) -> str:
        if isinstance(piece, Code):
            return f" {code(piece.text)}"
        if isinstance(piece, str | Answer):
            return prose(piece if isinstance(piece, str) else piece.word)
        return formula(piece) if is_short(piece) else prose(formula_text(piece))

    return "".join(map(piece_text, pieces_of(cell)))


def _words(text: str) -> str:
    return text.replace(" \xa0", " ").replace("\xa0 ", " ")


def _markdown(cell: Cell) -> str:
    def formula(value: sympy.Expr) -> str:
        return "$" + weight_latex(value).replace("|", r"\vert").replace("*", r"\ast") + "$"

    return _written(cell, lambda text: prose_markdown(_words(text)), prose_markdown, formula)


def _in_line(value: sympy.Expr) -> str:
    """A formula that can be broken in a narrow column, and so a ratio of entries with a slash."""
    top, bottom = sympy.fraction(value)
    sides = [(top, top.is_Add), (bottom, bottom.is_Add or bottom.is_Mul)]
    parts = (f"({weight_latex(side)})" if wide else weight_latex(side) for side, wide in sides)
    latex = r" \mathbin{/} ".join(parts) if bottom.has(sympy.Indexed) else weight_latex(value)
    plain = re.sub(r"\\(left|right)(?=[()])", "", latex)
    between_entries = re.sub(r"(?<=]) (?![-+]|\\mathbin)", r"\\allowbreak{} ", plain)
    # Within an entry only as a last resort.
    return "$" + between_entries.replace(", ", r",\penalty5000{} ") + "$"


def _latex(cell: Cell) -> str:
    def prose(text: str) -> str:
        return prose_latex(_words(text).replace(" -> ", "\xa0→\xa0")).replace("\xa0", "~")

    return _written(cell, prose, lambda text: rf"\texttt{{{prose_latex(text)}}}", _in_line)


def _length(cell: Cell) -> int:
    return len(_written(cell, str, str, lambda value: plain_text(weight_runs(value))))


def _widths(longest: Sequence[int]) -> list[float]:
    """Each column's share of a line, in letters. Narrow ones get what they need, and wide ones the rest."""
    room, widths = _LINE - _GAP * (len(longest) - 1), [float(length) for length in longest]
    wide = sorted(
        (place for place, length in enumerate(longest) if length > _NARROW), key=longest.__getitem__
    )
    room -= sum(length for length in longest if length <= _NARROW)
    left = float(max(room, _NARROW * len(wide)))
    for done, place in enumerate(wide):
        # By square roots, so that a column of sentences does not squeeze one of formulas.
        share = math.sqrt(longest[place]) / sum(math.sqrt(longest[other]) for other in wide[done:])
        widths[place] = min(longest[place], left * share)
        left -= widths[place]
    return widths


def _tabular(table: Table) -> str:
    lengths = [list(map(_length, row)) for row in (table.heading, *table.rows)]
    longest = [max(1, *column) for column in zip(*lengths, strict=True)]
    widths = _widths(longest)
    columns = "".join(
        "l" if width == length else rf">{{\raggedright\arraybackslash}}p{{{width / _LINE:.2f}\linewidth}}"
        for width, length in zip(widths, longest, strict=True)
    )
    lines = sum(max(math.ceil(n / width) for n, width in zip(row, widths, strict=True)) for row in lengths)
    heading, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in (table.heading, *table.rows))
    is_long = lines > _PAGE_LINES
    kind = "longtable" if is_long else "tabular"
    opening = r"\noindent" * (not is_long) + rf"\begin{{{kind}}}{{@{{}}{columns}@{{}}}}"
    top = [r"\toprule", heading, r"\midrule" + r"\endhead" * is_long]
    return "\n".join([opening, *top, *rows, r"\bottomrule", rf"\end{{{kind}}}"])


def tables_latex(tables: Iterable[Table]) -> str:
    blocks = []
    for table in tables:
        parts = [rf"\noindent {_latex(text)}" for text in (*table.lead, *notice_lines(table.notices))]
        parts += [_tabular(table)] if table.rows else []
        parts += [rf"{{\noindent\footnotesize {_latex(' '.join(table.notes))}\par}}"] if table.notes else []
        blocks.append("\n\\par\\nopagebreak\\smallskip\n".join(parts))
    return f"% Needs {PREAMBLE}\n" + "\n\\par\\bigskip\n".join(blocks)


def tables_markdown(tables: Iterable[Table]) -> str:
    parts: list[str] = []
    for table in tables:
        parts += map(_markdown, (*table.lead, *notice_lines(table.notices)))
        if table.rows:
            heading, *rows = (
                f"| {' | '.join(map(_markdown, row))} |" for row in (table.heading, *table.rows)
            )
            parts.append("\n".join([heading, "|" + "---|" * len(table.heading), *rows]))
        parts += map(_markdown, table.notes)
    return "\n\n".join(parts)
