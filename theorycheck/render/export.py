"""Results as files for a paper or for another tool."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from theorycheck.arguments import require_choice
from theorycheck.errors import TheoryCheckError, quoted
from theorycheck.files import write_atomically
from theorycheck.formats.graphs.dagitty import dagitty_text
from theorycheck.formats.graphs.dot import dot_text
from theorycheck.formats.graphs.model_json import model_data
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.models.model import Model
from theorycheck.render.derive.steps import Derivation, derivation_latex
from theorycheck.render.draw.drawing import Drawing, as_svg, as_tikz, draw
from theorycheck.render.draw.tikz import PREAMBLE
from theorycheck.render.latex import matrix_latex

FORMATS = ("dagitty", "dot", "json", "latex", "svg", "tikz")

_SUFFIXES = {f".{name}": name for name in FORMATS} | {
    ".dag": "dagitty",
    ".txt": "dagitty",
    ".gv": "dot",
    ".tex": "latex",
}


def export(result: object, format: str, *, standalone: bool = False) -> str:
    """`result` as text in a format: "dagitty", "dot", "json", "latex", "svg" or "tikz".

    A model takes any of them; a drawing, fit or recovery "svg" or "tikz"; a matrix or derivation
    "latex"; a report or other result "json". With `standalone`, LaTeX and TikZ come as a whole document.
    """
    require_choice(format, FORMATS, "format")
    writers = _writers(result)
    if format not in writers:
        choices = f"it can be {', '.join(sorted(writers))}" if writers else "it is not one of the results"
        raise TheoryCheckError(f"cannot export a {type(result).__name__} as {format}: {choices}")
    if standalone and format not in ("latex", "tikz"):
        raise TheoryCheckError(f"'standalone' applies to latex and tikz, not to {format}")
    text = writers[format]()
    if not standalone:
        return text
    return (
        _document(text)
        if isinstance(result, Derivation)
        else _fitted_page(text, isinstance(result, LabelledMatrix))
    )


def write(
    result: object, path: str | os.PathLike[str], format: str | None = None, *, standalone: bool = False
) -> None:
    """Write `export(result, format)` to `path`, whole or not at all. The suffix gives the default format."""
    write_atomically(path, export(result, format or format_of(path), standalone=standalone))


def format_of(path: str | os.PathLike[str]) -> str:
    if not isinstance(path, str | os.PathLike):
        raise TheoryCheckError(f"expected a path, not {type(path).__name__}")
    suffix = Path(path).suffix.lower()
    if suffix not in _SUFFIXES:
        raise TheoryCheckError(
            f"the suffix of {quoted(path, 300)} names no format: state one, or use {', '.join(_SUFFIXES)}"
        )
    return _SUFFIXES[suffix]


def _json(data: object) -> str:
    return json.dumps(data, indent=2) + "\n"


def _writers(result: object) -> dict[str, Callable[[], str]]:
    writers: dict[str, Callable[[], str]] = {}
    if hasattr(result, "to_dict") and type(result).__module__.startswith("theorycheck."):
        writers["json"] = lambda: _json(result.to_dict())
    if isinstance(result, LabelledMatrix):
        writers["latex"] = lambda: matrix_latex(result) + "\n"
    if isinstance(result, Derivation):
        writers["latex"] = lambda: derivation_latex(result)
    if isinstance(result, Model):
        writers["dagitty"] = lambda: dagitty_text(result)
        writers["dot"] = lambda: dot_text(result)
        writers["json"] = lambda: _json(model_data(result))
    if isinstance(result, Drawing) and len(result._models) == 1:
        panel = result._panels[0]
        labels = any(arrow.label for arrow in panel.arrows.values())
        writers["dot"] = lambda: dot_text(result._models[0], panel.groups, labels=labels)
    if isinstance(result, Model | Drawing) or hasattr(result, "standard_errors"):
        writers["svg"] = lambda: as_svg(_drawing(result))
        writers["tikz"] = writers["latex"] = lambda: as_tikz(_drawing(result))
    return writers


def _drawing(result: Any) -> Drawing:
    if isinstance(result, Model | Drawing):
        return result if isinstance(result, Drawing) else draw(result)
    from theorycheck.render.draw.confidence import confidence_drawing

    return confidence_drawing(result)


def _document(body: str) -> str:
    preamble = [r"\documentclass{article}", r"\usepackage[margin=2cm]{geometry}", r"\usepackage{amsmath}"]
    return "\n".join([*preamble, r"\begin{document}", body + "\\end{document}\n"])


def _fitted_page(body: str, is_math: bool) -> str:
    """A page cut to its content, without the `standalone` class, which a small TeX lacks."""
    content = f"$\\displaystyle\n{body}$" if is_math else body.rstrip()
    return "\n".join(
        [
            r"\documentclass{article}",
            *PREAMBLE,
            r"\newsavebox{\content}",
            r"\begin{document}",
            r"\begin{lrbox}{\content}",
            content,
            r"\end{lrbox}",
            r"\ifdefined\pdfpagewidth\else\let\pdfpagewidth\pagewidth\let\pdfpageheight\pageheight\fi",
            r"\pdfpagewidth=\dimexpr\wd\content+8pt\relax",
            r"\pdfpageheight=\dimexpr\ht\content+\dp\content+8pt\relax",
            r"\hoffset=\dimexpr4pt-1in\relax \voffset=\hoffset",
            r"\shipout\box\content",
            "\\end{document}\n",
        ]
    )
