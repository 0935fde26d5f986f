"""A user's label in mathematics. It is read into runs of text, so none of it reaches LaTeX as a command."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from typing import Literal

from theorycheck.render.notation import GREEK, Run, Runs, text_latex

_Level = Literal[-1, 0, 1]

_ACCENTS = {"tilde": "\u0303", "hat": "\u0302", "bar": "\u0304"}
_SIGNS = GREEK | {"ast": "*", "star": "*", "prime": "′", "varepsilon": "ε", "varphi": "φ"}
_COMMAND = re.compile(rf"\\({'|'.join(_SIGNS)})(?![A-Za-z]) ?")
_ACCENTED = re.compile(rf"\\({'|'.join(_ACCENTS)})(?:\{{(\w)\}}| (\w))")
_SCRIPT = re.compile(r"([_^])(?:\{([^{}]+)\}|([^{}]))|(.)", re.DOTALL)
_LONE_LETTER = re.compile(r"(?<![^\W\d_]|[\u0300-\u036f])([^\W\d_][\u0300-\u036f]*+)(?![^\W\d_])|(.)")
_LEVELS: dict[str, _Level] = {"_": -1, "^": 1, "<sub>": -1, "<super>": 1}


def _characters(label: str) -> Iterator[tuple[str, _Level]]:
    text = _COMMAND.sub(lambda found: _SIGNS[found[1]], re.sub(r"^\$(.+)\$$", r"\1", label))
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
    runs: list[Run] = []
    for level, group in groupby(_characters(label), key=lambda pair: pair[1]):
        text = "".join(char for char, _ in group)
        for letter, rest in _LONE_LETTER.findall(text):
            if rest and runs and runs[-1][1:] == (False, level):
                rest = runs.pop().text + rest
            runs.append(Run(letter or rest, bool(letter), level))
    return tuple(runs)


def _run_latex(run: Run) -> str:
    if not run.italic:
        return r"{\prime}".join(map(text_latex, run.text.split("′")))
    letter, marks = run.text[0], run.text[1:]
    commands = [name for name, mark in _ACCENTS.items() if mark == marks]
    if marks and not commands:
        return text_latex(run.text)
    base = letter if letter.isascii() else text_latex(letter)
    return rf"\{commands[0]}{{{base}}}" if commands else base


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
