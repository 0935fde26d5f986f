"""Equations that cannot be shown without being checked: each side carries its value with its notation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import sympy

from theorycheck.algebra.weights import weight_text
from theorycheck.identify.known.notation import formula_text
from theorycheck.models.names import name_text
from theorycheck.render.latex import bordered, bracketed
from theorycheck.render.notation import name_latex, noise_latex, weight_latex

# In letters: what fits the text width of an article.
WIDEST_LINE = 62


@dataclass(frozen=True)
class Term:
    """A SymPy scalar or matrix, as LaTeX and as text.

    `width` is roughly its typeset width in letters, and `is_tall` says that it takes several lines.
    """

    latex: str
    text: str
    value: Any = field(default=None, compare=False)
    width: int = 4
    is_tall: bool = False
    has_superscript: bool = False

    def __matmul__(self, other: "Term") -> "Term":
        return Term(
            f"{self.latex} {other.latex}",
            f"{self.text} {other.text}",
            self.value * other.value,
            self.width + other.width,
            is_tall=self.is_tall or other.is_tall,
            has_superscript=self.has_superscript or other.has_superscript,
        )

    def transposed(self) -> "Term":
        return Term(
            rf"\left({self.latex}\right)^{{\top}}" if self.has_superscript else rf"{self.latex}^{{\top}}",
            f"({self.text})^T",
            self.value.T,
            self.width + 2,
        )


def _width(entry: sympy.Expr) -> int:
    return len(weight_text(entry).replace("*", "").replace("_", "").replace(" ", ""))


def scalar(value: sympy.Expr) -> Term:
    return Term(weight_latex(value), weight_text(value), value, _width(value))


def matrix(value: sympy.Matrix, rows: Sequence[Term] = (), columns: Sequence[Term] = ()) -> Term:
    """A matrix written out, with labels if they are given."""
    text = "[" + "; ".join(", ".join(map(weight_text, row)) for row in value.tolist()) + "]"
    width = sum(2 + max(map(_width, value.col(index))) for index in range(value.cols)) if value.rows else 2
    if not rows:
        return Term(bracketed(value), text, value, width + 2, is_tall=True)
    cells = [[weight_latex(entry) for entry in row] for row in value.tolist()]
    table = bordered("", [row.latex for row in rows], [column.latex for column in columns], cells)
    labels = f"rows {', '.join(r.text for r in rows)}; columns {', '.join(c.text for c in columns)}"
    return Term(table, f"{text} ({labels})", value, width + 5, is_tall=True)


def bold(letter: str, value: sympy.Matrix, family: str = "") -> Term:
    """A matrix by its name."""
    raised = (f"^{{{family}}}", f"^{family}") if family else ("", "")
    return Term(
        rf"\mathbf{{{letter}}}{raised[0]}",
        letter + raised[1],
        value,
        2 + len(family),
        has_superscript=bool(family),
    )


def variable(name: str, value: Any = None) -> Term:
    return Term(name_latex(name), name_text(name), value, len(name))


def noise(name: str, value: Any = None, mark: str = "") -> Term:
    return Term(noise_latex(name, mark), f"N{mark}({name_text(name)})", value, len(name) + 1)


def primed(term: Term, mark: str, value: Any = None) -> Term:
    """The counterpart of `term` in another model, with the same value unless one is given."""
    value = term.value if value is None else value
    return Term(f"{{{term.latex}}}{mark}", term.text + mark, value, term.width + len(mark))


def applied(word: str, arguments: Sequence[Term], value: Any = None) -> Term:
    """Such as rank(a, b)."""
    inside, width = listing(arguments), len(word) + sum(each.width + 1 for each in arguments)
    return Term(rf"\operatorname{{{word}}}({inside.latex})", f"{word}({inside.text})", value, width)


def formula(expression: sympy.Expr, value: sympy.Expr) -> Term:
    """An expression in the entries of W or Sigma."""
    text = formula_text(expression)
    return Term(weight_latex(expression), text, value, len(text) // 2, is_tall=sympy.denom(expression) != 1)


def column(entries: Sequence[Term]) -> Term:
    lines = r" \\ ".join(entry.latex for entry in entries)
    text = "[" + "; ".join(entry.text for entry in entries) + "]"
    values = sympy.Matrix([entry.value for entry in entries])
    return Term(rf"\left[\begin{{array}}{{c}}{lines}\end{{array}}\right]", text, values, 6, is_tall=True)


def listing(entries: Iterable[Term]) -> Term:
    """Names for a sentence."""
    items = list(entries)
    return Term(
        r",\, ".join(item.latex for item in items) or r"\emptyset", ", ".join(i.text for i in items) or "none"
    )


def braced(names: Iterable[str]) -> Term:
    """A set of variables."""
    items = listing(map(variable, names))
    return Term(rf"\{{{items.latex}\}}", f"{{{items.text}}}")


def combination(pairs: Iterable[tuple[sympy.Expr, Term]]) -> Term:
    """The sum of coefficient times term."""
    latex = text = ""
    values, width = [], 0
    for coefficient, term in ((sympy.S(c), term) for c, term in pairs if c != 0):
        values.append(coefficient * term.value)
        negative = not coefficient.is_Add and coefficient.could_extract_minus_sign()
        factor = scalar(-coefficient if negative else coefficient)
        if coefficient.is_Add:
            factor = Term(rf"\left({factor.latex}\right)", f"({factor.text})", width=factor.width + 2)
        sign = (" - " if text else "-") if negative else (" + " if text else "")
        unit = coefficient in (1, -1)
        latex += sign + ("" if unit else factor.latex + r"\,") + term.latex
        text += sign + ("" if unit else factor.text + "*") + term.text
        width += 2 + factor.width + term.width
    return Term(latex or "0", text or "0", sum(values[1:], values[0]) if values else sympy.S.Zero, width)


def is_zero(value: Any) -> bool:
    if isinstance(value, sympy.MatrixBase):
        return all(map(is_zero, value))
    return bool(sympy.expand(value) == 0 or sympy.expand(value.as_numer_denom()[0]) == 0)


def tidy(value: Any) -> Any:
    """Each entry as one expanded polynomial, or one fraction in lowest terms."""
    if isinstance(value, sympy.MatrixBase):
        return value.applyfunc(tidy)
    return sympy.expand(value) if value.is_polynomial() else sympy.cancel(value)


@dataclass(frozen=True)
class Identity:
    """Sides that SymPy has found equal."""

    sides: tuple[Term, ...]

    def __post_init__(self) -> None:
        for side in self.sides[1:]:
            if not is_zero(side.value - self.sides[0].value):
                raise AssertionError(f"a step of the derivation is false, which is a bug: {self}")

    def latex(self) -> str:
        """Lines for `aligned`, broken before an equals sign where they would be too wide."""
        text, used = (
            f"{self.sides[0].latex} &= {self.sides[1].latex}",
            self.sides[0].width + self.sides[1].width,
        )
        for side in self.sides[2:]:
            fits = used + side.width + 2 <= WIDEST_LINE
            text += (" = " if fits else " \\\\\n&= ") + side.latex
            used = (used + 2 if fits else self.sides[0].width) + side.width
        return text

    def __str__(self) -> str:
        return " = ".join(side.text for side in self.sides)


def equal(*sides: Term) -> Identity:
    """The identity, without a side that only repeats the one before it."""
    kept = [side for index, side in enumerate(sides) if index < 2 or side.latex != sides[index - 1].latex]
    return Identity(tuple(kept))
