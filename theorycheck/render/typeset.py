"""Blocks as LaTeX and as Markdown. Unlike a notebook's view, they leave no row out."""

import math
import re
from collections.abc import Callable, Iterable, Sequence

import sympy

from theorycheck.algebra.printing import is_short
from theorycheck.core.blocks import Block, Cell, Math, Note, Paragraph, Table, cell_text, pieces_of
from theorycheck.render.notation import prose_latex, prose_markdown, weight_latex

PREAMBLE = r"\usepackage{amsmath,array,booktabs,longtable}"

# In letters: a line of an article, the gap between two columns, and the longest ratio that is stacked.
_LINE, _GAP, _STACKED = 68, 3, 24
# Capitals and signs are wider than the average letter, by about this much.
_SLACK = 1.25
# A table of more lines may not fit a page, and so is one that can be broken.
_PAGE_LINES = 32
_BREAKABLE_UNDERSCORE = r"\_\allowbreak{}"
# No line can be broken within a subscript, so a weight with a longer name is set as text.
_LONGEST_SYMBOL = 12


def _written(cell: Cell, prose: Callable[[str], str], formula: Callable[[Math], str]) -> str:
    return "".join(
        formula(piece) if isinstance(piece, Math) and is_short(piece.expression) else prose(cell_text(piece))
        for piece in pieces_of(cell)
    )


def _markdown(cell: Cell) -> str:
    def formula(piece: Math) -> str:
        return "$" + weight_latex(piece.expression).replace("|", r"\vert").replace("*", r"\ast") + "$"

    return _written(cell, prose_markdown, formula)


def _unstacked(value: sympy.Expr) -> str:
    """A formula with a slash for each ratio, so that a line can be broken anywhere in it."""
    if value.is_Add:
        return " + ".join(map(_unstacked, value.as_ordered_terms())).replace("+ -", "-")
    top, bottom = sympy.fraction(value)
    if bottom == 1:
        return weight_latex(value)
    above, below = _unstacked(top), _unstacked(bottom)
    return rf"{f'({above})' if top.is_Add else above} \mathbin{{/}} " + (
        f"({below})" if bottom.is_Add or bottom.is_Mul else below
    )


def _in_line(piece: Math) -> str:
    longest = _longest(symbol.name for symbol in piece.expression.atoms(sympy.Symbol))
    if longest > _LONGEST_SYMBOL and not piece.expression.has(sympy.Indexed):
        return _prose(piece.text)
    latex = (weight_latex if len(piece.text) <= _STACKED else _unstacked)(piece.expression)
    latex = re.sub(r"\\(left|right)(?=[()])", "", latex).replace(r"\_", _BREAKABLE_UNDERSCORE)
    # A line may be broken between two factors, and within an entry only as a last resort.
    latex = re.sub(r"(?<=[])}]) (?=[\w(]|\\operatorname)", r"\\allowbreak{} ", latex)
    return "$" + re.sub(r"(,|\\mid) ", r"\1\\penalty5000{} ", latex) + "$"


def _prose(text: str) -> str:
    latex = (
        prose_latex(text.replace(" -> ", "\xa0→ ")).replace("\xa0", "~").replace(r"\_", _BREAKABLE_UNDERSCORE)
    )
    latex = latex.replace(prose_latex("<->"), r"$\leftrightarrow$").replace(
        prose_latex("*"), r"$*$\allowbreak{}"
    )
    return re.sub(re.escape(prose_latex("W^")) + "(ME|UR)", r"$W^{\1}$", latex)


def _latex(cell: Cell) -> str:
    return _written(cell, _prose, _in_line)


def _longest(texts: Iterable[str]) -> int:
    return max(map(len, texts), default=0)


def _widths(columns: Sequence[Sequence[str]]) -> list[float]:
    """In letters. Each column has room for its longest word, and they share the rest of the line."""
    words = [_SLACK * _longest(re.split(r"[\s_*/]", " ".join(column))) + 1 for column in columns]
    # By square roots, so that a column of sentences does not squeeze the others.
    wants = [math.sqrt(max(_longest(column) - word, 0)) for column, word in zip(columns, words, strict=True)]
    spare = max(_LINE - _GAP * (len(columns) - 1) - sum(words), 0)
    return [word + spare * want / (sum(wants) or 1) for word, want in zip(words, wants, strict=True)]


def _tabular(table: Table) -> str:
    rows = [table.heading, *table.rows] if table.heading else table.rows
    texts = [list(map(cell_text, row)) for row in rows]
    columns = list(zip(*texts, strict=True))
    layout, lines = "l" * len(columns), len(rows)
    if _SLACK * sum(map(_longest, columns)) + _GAP * len(columns) > _LINE:
        widths = _widths(columns)
        room = rf"\dimexpr\linewidth-{2 * (len(columns) - 1)}\tabcolsep\relax"
        shares = (math.floor(1000 * width / sum(widths)) / 1000 for width in widths)
        layout = "".join(rf">{{\raggedright\arraybackslash}}p{{{share}{room}}}" for share in shares)
        lines = sum(
            max(math.ceil(len(text) / w) for text, w in zip(row, widths, strict=True)) for row in texts
        )
    body = [" & ".join(map(_latex, row)) + r" \\" for row in rows]
    kind = "longtable" if lines > _PAGE_LINES else "tabular"
    if table.heading:
        body.insert(1, r"\midrule\endhead" if kind == "longtable" else r"\midrule")
    opening = rf"\noindent\begin{{{kind}}}{{@{{}}{layout}@{{}}}}"
    return "\n".join([opening, r"\toprule", *body, r"\bottomrule", rf"\end{{{kind}}}"])


def as_latex(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Table) and block.rows:
            parts.append(_tabular(block))
        elif isinstance(block, Paragraph):
            size = r"\footnotesize" if isinstance(block, Note) else ""
            parts.append(
                rf"{{\raggedright{size} {_latex(block.content)}\par}}" if block.content else r"\medskip"
            )
    return f"% Needs {PREAMBLE}\n" + "\n\\par\\smallskip\n".join(parts)


def as_markdown(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Table) and block.rows:
            heading = block.heading or [""] * len(block.rows[0])
            first, *rows = (f"| {' | '.join(map(_markdown, row))} |" for row in (heading, *block.rows))
            parts.append("\n".join([first, "|" + "---|" * len(heading), *rows]))
        elif isinstance(block, Paragraph) and block.content:
            parts.append(_markdown(block.content))
    return "\n\n".join(parts)
