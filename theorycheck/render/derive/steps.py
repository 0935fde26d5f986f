"""A derivation, its steps and their equations, as text, Markdown and LaTeX.

An equation cannot be shown without being checked, since each side carries its value with its notation.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import sympy

from theorycheck.algebra.weights import weight_text
from theorycheck.core.assumptions import Assumption
from theorycheck.core.results import Result, notice_lines
from theorycheck.models.names import clean_names, name_text
from theorycheck.render.latex import written_matrix
from theorycheck.render.notation import name_latex, noise_latex, prose_latex, prose_markdown, weight_latex

# In characters of plain text: a longer equation takes several lines.
WIDEST_LINE = 90
# In letters: a longer stretch with no place for a break can be wider than a page.
_WIDEST_PIECE = 36
_PREMISE = f"To find a mixing matrix from data, the paper assumes {Assumption.NON_GAUSSIAN}."
# \fitted scales what is wider than the line. Without graphicx it can only set that in the smallest type.
_DEFINITIONS = r"""\begingroup\raggedright\lineskip=3pt
\def\fitted#1{\sbox0{$#1$}\ifdim\wd0<0.92\linewidth\box0\else
  \ifdefined\resizebox\resizebox{0.92\linewidth}{!}{$#1$}\else\mbox{\tiny$#1$}\fi\fi}%"""
_EQUATIONS = r"\begin{list}{}{\leftmargin=2em \itemindent=-1em \itemsep=0pt \everymath{\displaystyle}}"
_TOKEN = re.compile(r"( [-+=] | \\to |,\\, )|\\begin|\\end|\\.|.", re.DOTALL)
_DEPTHS = {"{": 1, "}": -1, r"\begin": 1, r"\end": -1}


class Term(NamedTuple):
    """A SymPy scalar or matrix, as LaTeX and as text. One that is only mentioned has no value."""

    latex: str
    text: str
    value: Any = None

    def within(self, latex: str, text: str, value: Any = None) -> "Term":
        """The term in place of %s in each pattern."""
        return Term(latex % self.latex, text % self.text, value)

    def __matmul__(self, other: "Term") -> "Term":
        return joined([self, other], " ", " ", self.value * other.value)

    def transposed(self) -> "Term":
        return self.within(r"(%s)^{\top}" if "^" in self.text else r"%s^{\top}", "(%s)^T", self.value.T)


# Sides that SymPy has found equal.
Identity = list[Term]
# How one of the formats sets a user's text, and a term.
Prose = Callable[[str], str]
Formula = Callable[[Term], str]


def joined(terms: Iterable[Term], latex: str, text: str, value: Any = None) -> Term:
    """The terms with a sign between them."""
    parts = list(terms)
    return Term(latex.join(part.latex for part in parts), text.join(part.text for part in parts), value)


def listing(terms: Iterable[Term]) -> Term:
    found = joined(terms, r",\, ", ", ")
    return found if found.text else Term(r"\emptyset", "none")


def scalar(value: Any) -> Term:
    value = sympy.Integer(value) if isinstance(value, int) else value
    return Term(weight_latex(value), weight_text(value), value)


def matrix(value: sympy.Matrix, rows: Iterable[str] = (), columns: Iterable[Term] = ()) -> Term:
    """A matrix written out, with labels if they are given."""
    labels = list(columns)
    text = f"[{'; '.join(', '.join(map(weight_text, row)) for row in value.tolist())}]"
    if rows:
        text += f" (rows {names(rows).text}; columns {listing(labels).text})"
    return Term(written_matrix(value, rows, [label.latex for label in labels]), text, value)


def bold(letter: str, value: Any = None, family: str = "") -> Term:
    """A matrix by its name."""
    term = Term(rf"\mathbf{{{letter}}}", letter, value)
    return term.within(f"%s^{{{family}}}", f"%s^{family}", value) if family else term


def variable(name: str, value: Any = None) -> Term:
    return Term(name_latex(name), name_text(name), value)


def names(variables: Iterable[str]) -> Term:
    return listing(map(variable, variables))


def braced(term: Term) -> Term:
    return term.within(r"\{%s\}", "{%s}")


def noise(name: str, value: Any = None, mark: str = "") -> Term:
    return Term(noise_latex(name, mark), f"N{mark}({name_text(name)})", value)


def primed(term: Term, mark: str, value: Any) -> Term:
    """The counterpart of `term` in another model."""
    return term.within("{%s}" + mark, "%s" + mark, value)


def applied(word: str, argument: Term, value: Any) -> Term:
    """Such as var(a)."""
    return argument.within(rf"\operatorname{{{word}}}(%s)", f"{word}(%s)", value)


def combination(pairs: Iterable[tuple[Any, Term]]) -> Term:
    """The sum of coefficient times term."""
    latex = text = ""
    values = []
    for factor, term in ((scalar(c), term) for c, term in pairs if c != 0):
        values.append(factor.value * term.value)
        sign = " + " if text else ""
        if factor.value.is_Add:
            factor = factor.within(r"\left(%s\right)", "(%s)")
        elif factor.value.could_extract_minus_sign():
            sign, factor = " - " if text else "-", scalar(-factor.value)
        product = term if factor.value == 1 else joined([factor, term], r"\,", "*")
        latex += sign + product.latex
        text += sign + product.text
    return Term(latex, text, sum(values[1:], values[0])) if values else scalar(0)


def is_zero(value: Any) -> bool:
    if isinstance(value, sympy.MatrixBase):
        return all(map(is_zero, value))
    return bool(sympy.expand(value) == 0 or sympy.expand(value.as_numer_denom()[0]) == 0)


def tidy(value: Any) -> Any:
    """Each entry as one expanded polynomial, or one fraction in lowest terms."""
    if isinstance(value, sympy.MatrixBase):
        return value.applyfunc(tidy)
    return sympy.expand(value) if value.is_polynomial() else sympy.cancel(value)


def _written(value: Any) -> Term:
    return matrix(value) if isinstance(value, sympy.MatrixBase) else scalar(value)


def equal(*given: object) -> Identity:
    """The identity, checked, and without a side that only repeats the one before it.

    A side that is only a value is written out.
    """
    sides = [side if isinstance(side, Term) else _written(side) for side in given]
    if not all(is_zero(side.value - sides[0].value) for side in sides[1:]):
        raise AssertionError(f"a step of the derivation is false, which is a bug: {_text(sides)}")
    return sides[:2] + [side for before, side in pairwise(sides[1:]) if side.latex != before.latex]


def written_out(term: Term, *others: Term) -> Identity:
    """A term, its value, and any others that equal it."""
    return equal(term, term.value, *others)


def _text(identity: Identity) -> str:
    return " = ".join(side.text for side in identity)


class DerivationStep:
    """One step of a `Derivation`: its sentence as `text`, and the `source` or rule that it uses.

    Each of `equations` is a tuple of equal SymPy values, in which a variable stands for its sum of noises.
    """

    def __init__(
        self,
        source: str,
        sentence: str,
        identities: Iterable[Identity] = (),
        remark: str = "",
        **mentions: object,
    ) -> None:
        """Users' names are only in `remark`, which is escaped, and in `mentions`: terms, names or lists."""
        self.source, self._sentence, self._remark = source, sentence, remark
        self._mentions = {
            key: each if isinstance(each, Term) else names(clean_names(each))
            for key, each in mentions.items()
        }
        self._identities = tuple(identities)
        self.text = self._worded(str, lambda term: term.text)
        self.equations = tuple(tuple(side.value for side in sides) for sides in self._identities)

    def _worded(self, prose: Prose, math: Formula) -> str:
        mentions = {key: math(term) for key, term in self._mentions.items()}
        return self._sentence.format(**mentions) + prose(self._remark)

    def __repr__(self) -> str:
        return "\n     ".join([f"{self.text} [{self.source}]", *map(_text, self._identities)])


Steps = Iterator[DerivationStep]


@dataclass(frozen=True, repr=False)
class Derivation(Result):
    """What `derive` returns: `steps` whose every equation SymPy has checked for one model, within `scope`.

    `notices` are the model's, and the warnings of the fit or recovery that it came from.
    """

    title: str
    steps: tuple[DerivationStep, ...]
    scope: str
    notices: tuple[str, ...] = ()
    premise: str = _PREMISE
    # What stands for each long name in the subscripts of the typeset forms.
    _short: Mapping[str, str] = field(default_factory=dict, compare=False)

    def _opening(self, prose: Prose, math: Formula) -> list[str]:
        key = listing(joined(map(variable, (form, name)), " = ", "") for name, form in self._short.items())
        lines = list(map(prose, notice_lines(self.notices)))
        return [*lines, f"In subscripts, {math(key)}."] if self._short else lines

    def _closing(self) -> list[str]:
        return [f"SymPy checked every equation for this model, {self.scope}.", self.premise]

    def __str__(self) -> str:
        steps = (f"{number}. {step!r}" for number, step in enumerate(self.steps, 1))
        return "\n".join([self.title, *notice_lines(self.notices), *steps, *self._closing()])

    def __repr__(self) -> str:
        return f"<derivation: {self.title}, {len(self.steps)} steps>"


def _inline(term: Term) -> str:
    return f"${term.latex}$"


def _aligned(identity: Identity) -> str:
    left, *others = (side.latex for side in identity)
    return f"{left} &= " + (" = " if len(_text(identity)) <= WIDEST_LINE else " \\\\\n&= ").join(others)


def derivation_markdown(derivation: Derivation) -> str:
    parts = [f"**{prose_markdown(derivation.title)}**", *derivation._opening(prose_markdown, _inline)]
    for number, step in enumerate(derivation.steps, 1):
        sentence = step._worded(prose_markdown, _inline)
        parts.append(f"**{number}.** {sentence} *({step.source})*")
        if lines := " \\\\[4pt]\n".join(map(_aligned, step._identities)):
            parts.append(f"$$\n\\begin{{aligned}}\n{lines}\n\\end{{aligned}}\n$$")
    return "\n\n".join([*parts, f"*{prose_markdown(' '.join(derivation._closing()))}*"])


def _breakable(term: Term) -> str:
    """LaTeX that TeX can break at each sign and comma outside a fraction or matrix, and scale in between."""
    pieces, depth = [""], 0
    for token in _TOKEN.finditer(term.latex.replace(r"\left(", r"\bigl(").replace(r"\right)", r"\bigr)")):
        depth += _DEPTHS.get(token[0], 0)
        if token[1] and not depth:
            pieces += [token[0].replace(r"\,", r"\allowbreak\,"), ""]
        else:
            pieces[-1] += token[0]
    fitted = (
        rf"\fitted{{{piece}}}" if len(re.sub(r"\\[a-zA-Z]+|[{}]", "", piece)) > _WIDEST_PIECE else piece
        for piece in pieces
    )
    return f"${''.join(fitted)}$"


def derivation_latex(derivation: Derivation) -> str:
    """Each equation is a paragraph, so that TeX breaks its lines and pages."""
    lines = [rf"\paragraph{{{prose_latex(derivation.title)}.}}", _DEFINITIONS]
    lines += map(prose_latex, derivation._closing())
    lines += [rf"\par {line}" for line in derivation._opening(prose_latex, _breakable)]
    lines.append(r"\begin{enumerate}")
    for step in derivation.steps:
        sentence = step._worded(prose_latex, _breakable)
        lines.append(rf"\item {sentence} \emph{{({step.source})}}")
        if items := [rf"\item {_breakable(joined(each, ' = ', ''))}" for each in step._identities]:
            lines += [_EQUATIONS, *items, r"\end{list}"]
    return "\n".join([*lines, r"\end{enumerate}\endgroup"])
