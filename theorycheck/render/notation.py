"""Names and weights as mathematics: in LaTeX, and as runs of text for SVG and HTML."""

import html
import re
import unicodedata
from decimal import Context, Decimal
from typing import Literal, NamedTuple

import sympy

from theorycheck.algebra.weights import weight_text
from theorycheck.formats.graphs.foreign import decimal_text
from theorycheck.models.names import fresh_name

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon "
    "phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
GREEK = dict(zip(_GREEK_NAMES.split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", strict=True))
# Inside \text, LaTeX, MathJax and KaTeX disagree on escapes, so signs are set in math mode.
_SIGNS = (
    {sign: rf"\{sign}" for sign in "_%#&${}"}
    | {sign: f"{{{sign}}}" for sign in "<>|*[]"}
    | {letter: rf"{{\{name}}}" for name, letter in GREEK.items()}
    | {"\\": r"{\backslash}", "^": r"\hat{\ }", "~": r"{\sim}", "`": r"\grave{\ }", '"': r'\texttt{"}'}
    | {"'": r"\text{'}", "-": r"\text{-}", "−": "{-}", "→": r"{\to}", "≈": r"{\approx}", "…": r"{\ldots}"}
    | {"≤": r"{\le}", "≥": r"{\ge}", "φ": r"{\varphi}", "±": r"{\pm}"}
)
_PROSE_SIGNS = {sign: rf"\{sign}" for sign in "_%#&"} | {sign: sign for sign in "-'"}
_SIGN = re.compile(f"([{re.escape(''.join(_SIGNS))}])")
_INDEXED = re.compile(r"([A-Za-z])([0-9]*)")
_WEIGHT_TOKEN = re.compile(r"\*\*(\d+|\(-\d+\))|([\d.]+)|(\w+)|(.)")
# In characters: a longer number is rounded in a picture.
_LONGEST_EXACT_NUMBER = 9
# From here on an estimate is written with an exponent.
_LARGEST_PLAIN_NUMBER = 1e7


class Run(NamedTuple):
    """A stretch of text in one style."""

    text: str
    italic: bool = False
    level: Literal[-1, 0, 1] = 0


Runs = tuple[Run, ...]


def text_latex(text: str) -> str:
    """Any text as upright math that shows it literally."""
    pieces = _SIGN.split(unicodedata.normalize("NFC", re.sub(r"\s", " ", text)))
    return "".join(_SIGNS.get(piece) or rf"\text{{{piece}}}" for piece in pieces if piece)


def prose_latex(text: str) -> str:
    """Any text as LaTeX for running text."""
    # A blank line would end a paragraph, and two hyphens or quotes would be set as one sign.
    plain = unicodedata.normalize("NFC", re.sub(r"[^\S\xa0]", " ", text))
    escaped = _SIGN.sub(lambda sign: _PROSE_SIGNS.get(sign[0]) or f"${_SIGNS[sign[0]]}$", plain)
    escaped = re.sub(r"below 10\$\\hat\{\\ \}\$(-\d+)", r"below $10^{\1}$", escaped)
    return re.sub(r"([-'])(?=\1)", r"\1{}", escaped)


def prose_markdown(text: str) -> str:
    """Any text as Markdown within a line. Its markup becomes entities, which MathJax does not read either."""

    def entity(sign: re.Match[str]) -> str:
        return f"<span>&#{ord(sign[0])};</span>" if sign[0] in "$\\" else f"&#{ord(sign[0])};"

    return re.sub(
        r"""[^\w ,.;:()'"=/+\-−%?>\xa0]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.""", entity, text
    )


def name_latex(name: str) -> str:
    """A variable: a letter and its digits as Z₁, anything else as it is written."""
    if match := _INDEXED.fullmatch(name):
        return f"{match[1]}_{{{match[2]}}}" if match[2] else name
    return text_latex(name)


def noise_latex(name: str, mark: str = "") -> str:
    return f"N{mark}_{{{name_latex(name)}}}"


def _symbol_parts(name: str) -> tuple[str, list[str]]:
    stem, *indices = name.split("_")
    return (GREEK.get(stem, stem), indices) if stem and all(indices) else (name, [])


def _symbol_latex(name: str) -> str:
    stem, indices = _symbol_parts(name)
    if stem.isascii() and stem.isalnum():
        base = stem if len(stem) == 1 else rf"\mathit{{{stem}}}"
    else:
        base = text_latex(stem)
    subscript = ",".join(
        index if index.isascii() and index.isdigit() else name_latex(index) for index in indices
    )
    return f"{base}_{{{subscript}}}" if indices else base


def _without_entries(formula: sympy.Expr) -> tuple[sympy.Expr, dict[str, list[str]]]:
    """`formula` with a symbol for each entry of W or Sigma, and the matrix and labels behind each symbol."""
    entries = {e: [str(e.base), *(index.name for index in e.indices)] for e in formula.atoms(sympy.Indexed)}
    taken = {symbol.name for symbol in formula.atoms(sympy.Symbol)}
    names = {
        e: fresh_name(f"Z_{n:04}", taken) for n, e in enumerate(sorted(entries, key=entries.__getitem__))
    }
    plain = formula.xreplace({entry: sympy.Symbol(name) for entry, name in names.items()})
    return plain, {name: entries[entry] for entry, name in names.items()}


def weight_latex(weight: sympy.Expr) -> str:
    """An exact expression, which may have entries of W or Sigma."""
    if weight.is_Rational and (text := decimal_text(weight)) != weight_text(weight):
        return text
    weight, entries = _without_entries(weight)
    names = {symbol: _symbol_latex(symbol.name) for symbol in weight.free_symbols}
    for symbol, (base, *labels) in entries.items():
        letter = r"\Sigma" if base == "Sigma" else base
        names[sympy.Symbol(symbol)] = f"{letter}[{', '.join(map(name_latex, labels))}]"
    times = None if _are_letters(weight) else "dot"
    return str(sympy.latex(weight, symbol_names=names, order="lex", mul_symbol=times))


def _are_letters(weight: sympy.Expr) -> bool:
    """Whether products can be written with no sign."""
    return all(len(_symbol_parts(symbol.name)[0]) == 1 for symbol in weight.free_symbols)


def rounded(weight: sympy.Expr) -> str | None:
    """Three digits of a number that is too long for a picture."""
    if not weight.is_Rational or len(decimal_text(weight)) <= _LONGEST_EXACT_NUMBER:
        return None
    return f"≈{Context(prec=3).divide(Decimal(weight.p), Decimal(weight.q)):g}".replace("-", "−")


def number(value: float, digits: int = 3) -> str:
    """An estimate, to a few digits."""
    text = f"{value:,.0f}" if 10**digits <= abs(value) < _LARGEST_PLAIN_NUMBER else f"{value:.{digits}g}"
    return text.replace("-", "−")


def name_runs(name: str) -> Runs:
    if match := _INDEXED.fullmatch(name):
        return (Run(match[1], True), Run(match[2], level=-1)) if match[2] else (Run(name, True),)
    return (Run(name),)


def weight_runs(weight: sympy.Expr) -> Runs:
    """An exact expression on one line."""
    weight, entries = _without_entries(weight)
    tight = _are_letters(weight)
    runs = []
    for power, number, word, sign in _WEIGHT_TOKEN.findall(decimal_text(weight)):
        if word in entries:
            base, row, column = entries[word]
            runs += [Run(GREEK.get(base, base), base not in GREEK), Run("["), *name_runs(row)]
            runs += [Run(", "), *name_runs(column), Run("]")]
        elif word:
            stem, indices = _symbol_parts(word)
            runs += [Run(stem, True), Run(",".join(indices), level=-1)]
        else:
            shown = power.strip("()") or number or sign.replace("*", "" if tight else "·")
            runs.append(Run(shown.replace("-", "−"), level=1 if power else 0))
    return tuple(run for run in runs if run.text)


def plain_text(runs: Runs) -> str:
    return "".join(run.text for run in runs)


def escaped(text: str) -> str:
    """Any text as HTML. Dollars and backslashes stand alone, so that MathJax finds no formula."""
    return re.sub(r"[$\\]", lambda sign: f"<span>{sign[0]}</span>", html.escape(text))


def runs_html(runs: Runs) -> str:
    tags = [{-1: "sub", 1: "sup"}.get(run.level, "i" if run.italic else "") for run in runs]
    return "".join(
        f"<{tag}>{escaped(run.text)}</{tag}>" if tag else escaped(run.text)
        for run, tag in zip(runs, tags, strict=True)
    )
