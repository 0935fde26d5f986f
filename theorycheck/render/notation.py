"""Names, labels and weights as mathematics: in LaTeX, and as runs of text for SVG and HTML.

A user's text is escaped or read into runs, so none of it reaches LaTeX as a command.
"""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import Context, Decimal
from itertools import groupby
from typing import Literal, NamedTuple

import sympy

from theorycheck.algebra.weights import weight_text
from theorycheck.core.blocks import estimate_text
from theorycheck.identify.effect import entry_text
from theorycheck.models.constraints import Edge
from theorycheck.models.names import edge_symbol_name, fresh_name
from theorycheck.models.text import decimal_text

_Level = Literal[-1, 0, 1]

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
# In characters: a longer name is shortened in subscripts.
_LONGEST_SUBSCRIPT = 6
# In characters: a longer number is rounded in a picture.
_LONGEST_EXACT_NUMBER = 9

_ACCENTS = {"tilde": "\u0303", "hat": "\u0302", "bar": "\u0304"}
_ACCENT_NAMES = {mark: name for name, mark in _ACCENTS.items()}
_LABEL_SIGNS = GREEK | {"ast": "*", "star": "*", "prime": "′", "varepsilon": "ε", "varphi": "φ"}
_COMMAND = re.compile(rf"\\({'|'.join(_LABEL_SIGNS)})(?![A-Za-z]) ?")
_ACCENTED = re.compile(rf"\\({'|'.join(_ACCENTS)})(?:\{{(\w)\}}| (\w))")
_SCRIPT = re.compile(r"([_^])(?:\{([^{}]+)\}|([^{}]))|(.)", re.DOTALL)
_LONE_LETTER = re.compile(r"(?<![^\W\d_]|[\u0300-\u036f])([^\W\d_][\u0300-\u036f]*+)(?![^\W\d_])")
_LEVELS: dict[str, _Level] = {"_": -1, "^": 1, "<sub>": -1, "<super>": 1}


class Run(NamedTuple):
    """A stretch of text in one style."""

    text: str
    italic: bool = False
    level: _Level = 0


Runs = tuple[Run, ...]

# The edges that each automatic symbol can stand for, and the short forms of names in subscripts.
_NAMING: ContextVar[tuple[Mapping[str, set[Edge]], Mapping[str, str]]] = ContextVar(
    "naming", default=({}, {})
)


@contextmanager
def naming(edges: Iterable[Edge], short: Mapping[str, str] = {}) -> Iterator[None]:
    """Within this, the automatic symbol of one of `edges` is set as w with the subscript "parent,child".

    Its name alone does not say where the parent ends: `w_a_b_c` can be on a -> b_c or on a_b -> c. So it is
    otherwise set as it is written. `short` has the forms that long names take in subscripts.
    """
    ends = dict(_NAMING.get()[0])
    for edge in edges:
        name = edge_symbol_name(*edge)
        ends[name] = {edge, *ends.get(name, ())}
    token = _NAMING.set((ends, short))
    try:
        yield
    finally:
        _NAMING.reset(token)


def short_names(names: Iterable[str]) -> dict[str, str]:
    """What stands for each long name in a subscript: its initials, or a word's first letters."""
    short = {name: name for name in names}
    for name in short:
        if len(name) > _LONGEST_SUBSCRIPT:
            initials = "".join(re.findall(r"(?<![^\W_])[^\W_]|\d", name))[:_LONGEST_SUBSCRIPT]
            short[name] = fresh_name(initials if len(initials) > 1 else name[:3], short.values())
    return {name: form for name, form in short.items() if form != name}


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


def subscript_latex(name: str) -> str:
    """A variable in a subscript."""
    return name if re.fullmatch("[0-9]+", name) else name_latex(_NAMING.get()[1].get(name, name))


def noise_latex(name: str, mark: str = "") -> str:
    return f"N{mark}_{{{subscript_latex(name)}}}"


def _symbol_parts(name: str) -> tuple[str, list[str]]:
    """A symbol's stem and subscripts."""
    if len(edges := _NAMING.get()[0].get(name, ())) == 1:
        return "w", list(*edges)
    stem, *indices = name.split("_")
    if not stem or not all(indices):
        return name, []
    return GREEK.get(stem, stem), ["_".join(indices)] if stem == "w" and len(indices) > 2 else indices


def _symbol_latex(name: str) -> str:
    stem, indices = _symbol_parts(name)
    if not stem.isascii() or not stem.isalnum():
        stem = text_latex(stem)
    elif len(stem) > 1:
        stem = rf"\mathit{{{stem}}}"
    return f"{stem}_{{{','.join(map(subscript_latex, indices))}}}" if indices else stem


def weight_latex(weight: sympy.Expr) -> str:
    """An exact expression, which may have entries of W, Sigma or K."""
    if weight.is_Rational and (text := decimal_text(weight)) != weight_text(weight):
        return text
    entries = {
        entry: sympy.Dummy(entry_text(entry, subscript_latex, r"\operatorname{{{}}}", r"\mid"))
        for entry in weight.atoms(sympy.Indexed)
    }
    weight = weight.xreplace(entries)
    names = {each: each.name if each.is_Dummy else _symbol_latex(each.name) for each in weight.free_symbols}
    times = None if _are_letters(weight) else "dot"
    return str(sympy.latex(weight, symbol_names=names, order="lex", mul_symbol=times))


def _are_letters(weight: sympy.Expr) -> bool:
    """Whether products can be written with no sign."""
    return all(each.is_Dummy or len(_symbol_parts(each.name)[0]) == 1 for each in weight.free_symbols)


def rounded(weight: sympy.Expr) -> str | None:
    """Three digits of a number that is too long for a picture."""
    if not weight.is_Rational or len(decimal_text(weight)) <= _LONGEST_EXACT_NUMBER:
        return None
    return f"≈{Context(prec=3).divide(Decimal(weight.p), Decimal(weight.q)):g}".replace("-", "−")


def number(value: float, digits: int = 3) -> str:
    """An estimate, to a few digits."""
    return estimate_text(value, digits).replace("-", "−")


def name_runs(name: str) -> Runs:
    if match := _INDEXED.fullmatch(name):
        return (Run(match[1], True), Run(match[2], level=-1)) if match[2] else (Run(name, True),)
    return (Run(name),)


def weight_runs(weight: sympy.Expr) -> Runs:
    """An exact expression with no entries, on one line."""
    times = "" if _are_letters(weight) else "·"
    runs = []
    for power, number, word, sign in _WEIGHT_TOKEN.findall(decimal_text(weight)):
        if word:
            stem, indices = _symbol_parts(word)
            runs += [Run(stem, True), Run(",".join(indices), level=-1)]
        else:
            shown = power.strip("()") or number or sign.replace("*", times)
            runs.append(Run(shown.replace("-", "−"), level=1 if power else 0))
    return tuple(run for run in runs if run.text)


def escaped(text: str) -> str:
    """Any text as HTML. Dollars and backslashes stand alone, so that MathJax finds no formula."""
    return re.sub(r"[$\\]", lambda sign: f"<span>{sign[0]}</span>", html.escape(text))


def _label_characters(label: str) -> Iterator[tuple[str, _Level]]:
    text = _COMMAND.sub(lambda found: _LABEL_SIGNS[found[1]], re.sub(r"^\$(.+)\$$", r"\1", label))
    text = _ACCENTED.sub(lambda found: (found[2] or found[3]) + _ACCENTS[found[1]], text)
    for sign, group, single, plain in _SCRIPT.findall(text):
        if sign:
            yield from ((char, _LEVELS[sign]) for char in group or single)
        elif (form := unicodedata.decomposition(plain).partition(" ")[0]) in _LEVELS:
            yield from ((char, _LEVELS[form]) for char in unicodedata.normalize("NFKC", plain))
        else:
            yield from ((char, 1 if plain == "*" else 0) for char in unicodedata.normalize("NFD", plain))


def label_runs(label: str) -> Runs:
    """`X*`, `Y_0`, `Y₀`, `\\xi` and `\\tilde{X}` as they are meant. Only a lone letter is italic."""
    runs = []
    for level, group in groupby(_label_characters(label), key=lambda pair: pair[1]):
        pieces = _LONE_LETTER.split("".join(char for char, _ in group))
        runs += [Run(piece, place % 2 == 1, level) for place, piece in enumerate(pieces) if piece]
    return tuple(runs)


def _run_latex(run: Run) -> str:
    if not run.italic:
        return r"{\prime}".join(map(text_latex, run.text.split("′")))
    letter, marks = run.text[0], run.text[1:]
    base = letter if letter.isascii() else text_latex(letter)
    if accent := _ACCENT_NAMES.get(marks):
        return rf"\{accent}{{{base}}}"
    return text_latex(run.text) if marks else base


def runs_latex(runs: Runs) -> str:
    text, scripts = "", {-1, 1}
    for level, group in groupby(runs, key=lambda run: run.level):
        body = "".join(map(_run_latex, group))
        # A base takes one script of each kind, so a further one gets an empty base.
        if level in scripts:
            text, scripts = text + "{}", set()
        text += f"{'_^'[level > 0]}{{{body}}}" if level else body
        scripts = scripts | {level} if level else set()
    return text
