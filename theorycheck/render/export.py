"""Results as files for a paper or for another tool."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal, get_args

from theorycheck.core.arguments import FilePath, choices, flag, require_choice, require_path
from theorycheck.core.blocks import Block
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.core.files import write_atomically
from theorycheck.core.results import Result
from theorycheck.formats.graphs.dagitty import dagitty_text
from theorycheck.formats.graphs.dot import dot_text
from theorycheck.formats.graphs.lavaan import lavaan_text
from theorycheck.formats.graphs.model_json import model_data
from theorycheck.identify.effect import Effect, effects_blocks
from theorycheck.models.canonical import CanonicalForm
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.models.model import Model, changed
from theorycheck.models.provenance import notices_for
from theorycheck.render import typeset
from theorycheck.render.contents import edges_of, kind_of, models_of, origin_of
from theorycheck.render.derive.steps import Derivation, derivation_latex
from theorycheck.render.draw import tikz
from theorycheck.render.draw.drawing import Drawing, as_dot, as_svg, as_tikz
from theorycheck.render.latex import matrices_latex, sources_latex
from theorycheck.render.notation import naming
from theorycheck.render.subjects import draw

ExportFormat = Literal["booktabs", "dagitty", "dot", "json", "latex", "lavaan", "markdown", "svg", "tikz"]

_NO_FORMAT = f"it takes none of {', '.join(choices(ExportFormat))}"
# The kinds of result that have tables for a paper. For those that are drawn, "latex" is still the picture.
_DRAWN_WITH_TABLES = ("fit", "given_fit")
_WITH_TABLES = (
    *("report", "known_report", "effect", "remedies", "exceptions", "census", "audit"),
    *("quantity", "holds", "implications"),
    *("effect_estimate", "given_effect", *_DRAWN_WITH_TABLES),
)
SUFFIXES: dict[str, ExportFormat] = {
    **{f".{name}": name for name in get_args(ExportFormat)},
    ".dag": "dagitty",
    ".txt": "dagitty",
    ".gv": "dot",
    ".tex": "latex",
    ".md": "markdown",
    ".lav": "lavaan",
}

# Whole documents, with %s for the content. The first takes its packages as well.
_ARTICLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
%s
\begin{document}
%%s
\end{document}
"""
_DERIVATION_PAGE = _ARTICLE % r"\usepackage{amsmath,graphicx}"
_TABLES_PAGE = _ARTICLE % typeset.PREAMBLE
# A page cut to its content, without the `standalone` class, which a small TeX lacks.
_CUT_PAGE = r"""\documentclass{article}
%s
%s
\newsavebox{\content}
\begin{document}
\begin{lrbox}{\content}
%%s
\end{lrbox}
\ifdefined\pdfpagewidth\else\let\pdfpagewidth\pagewidth\let\pdfpageheight\pageheight\fi
\pdfpagewidth=\dimexpr\wd\content+8pt\relax
\pdfpageheight=\dimexpr\ht\content+\dp\content+8pt\relax
\hoffset=\dimexpr4pt-1in\relax \voffset=\hoffset
\shipout\box\content
\end{document}
"""
_PICTURE_PAGE = _CUT_PAGE % tikz.PREAMBLE
_FORMULA_PAGE = _PICTURE_PAGE % "$\\displaystyle\n%s\n$"


def export(result: object, format: ExportFormat, *, standalone: bool = False) -> str:
    """A model or result as text, for a paper or for another tool.

    Parameters
    ----------
    result
        A model, or what another call returned. A format that it lacks is refused, naming those that it has.
    format
        "svg" or "tikz" for whatever `draw` takes; "dagitty", "dot" or "lavaan" for whatever holds one model;
        "json" for a model or a result with `to_dict`; "booktabs" or "markdown" for the tables of a report, an
        effect or a list of them, remedies, exceptions, a census, an audit or a fit; "latex" for a matrix, a
        derivation or those tables, but as "tikz" for a fit and for the rest.
    standalone
        Make LaTeX or TikZ a whole document.

    Examples
    --------
    >>> bow = tc.example("bow")
    >>> tc.parse(tc.export(tc.twin(bow), "dagitty")) == tc.twin(bow).model
    True
    >>> print(tc.export(tc.effect(bow, "X", "Y"), "markdown"))
    The effect of X on Y is not identified even with the graph known: it is $c$ or $c + ...$.
    ...
    """
    require_choice(format, ExportFormat, "format")
    standalone, available = flag(standalone, "standalone"), set[str]()
    for name, writer, page in _writers(result):
        if name == format:
            if standalone and not page:
                raise TheoryCheckError(
                    f"'standalone' applies to latex and tikz, and to booktabs, not to {format}"
                )
            with naming(edges_of(result)):
                text = writer()
            if page is None:
                return text
            return page % text if standalone else f"{text}\n"
        available.add(name)
    others = f"it can be {', '.join(sorted(available))}" if available else _NO_FORMAT
    raise TheoryCheckError(f"cannot export this {type(result).__name__} as {format}: {others}")


def write(
    result: object, path: FilePath, format: ExportFormat | None = None, *, standalone: bool = False
) -> None:
    """Write what `export` gives to a file, whole or not at all.

    Parameters
    ----------
    result
        A model, or what another call returned.
    path
        The file, which is replaced if it exists.
    format
        As for `export`. By default the suffix of `path` names it.
    standalone
        Make LaTeX or TikZ a whole document.

    Examples
    --------
    >>> tc.write(tc.example("bow"), "bow.dot")
    >>> tc.read("bow.dot") == tc.example("bow")
    True
    """
    require_path(path)
    write_atomically(path, export(result, format or _format_of(path), standalone=standalone))


def _format_of(path: FilePath) -> ExportFormat:
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise TheoryCheckError(
            f"the suffix of {quoted(path, 300)} names no format: state one, or use {', '.join(SUFFIXES)}"
        )
    return SUFFIXES[suffix]


def _tables(result: Any) -> Callable[[], list[Block]] | None:
    if not (isinstance(result, list | tuple) and result and all(isinstance(e, Effect) for e in result)):
        return result.blocks if kind_of(result) in _WITH_TABLES else None
    if all(effect.kind == "effect" for effect in result):
        return partial(effects_blocks, result)
    # An estimate is no verdict, so each keeps its own table, with its warnings.
    return lambda: [block for effect in result for block in effect.blocks()]


def _writers(result: Any) -> Iterator[tuple[str, Callable[[], str], str | None]]:
    """The formats of this result, the best first, each with its writer and, for LaTeX, its whole document.

    The result's models are built only if one of their formats is wanted.
    """
    is_ours = type(result).__module__.startswith("theorycheck.") or isinstance(result, Result)
    data = partial(model_data, result) if isinstance(result, Model) else getattr(result, "to_dict", None)
    if data and is_ours:
        yield "json", lambda: json.dumps(data(), indent=2) + "\n", None
    if isinstance(result, Derivation):
        yield "latex", lambda: derivation_latex(result), _DERIVATION_PAGE
    if isinstance(result, LabelledMatrix | CanonicalForm):
        yield "latex", lambda: matrices_latex(result), _FORMULA_PAGE
    if kind_of(result) == "separation":
        yield "latex", lambda: sources_latex(result), _FORMULA_PAGE
    if tables := _tables(result):
        yield "markdown", lambda: typeset.as_markdown(tables()) + "\n", None
        for name in ["booktabs"] if kind_of(result) in _DRAWN_WITH_TABLES else ["booktabs", "latex"]:
            yield name, lambda: typeset.as_latex(tables()), _TABLES_PAGE
    models = list(islice(models_of(result), 2))
    if models:
        yield "svg", lambda: as_svg(draw(result)), None
        for name in ("tikz", "latex"):
            yield name, lambda: as_tikz(draw(result)), _PICTURE_PAGE
    if len(models) == 1:
        model = partial(_with_warnings, models[0], result)
        yield "dagitty", lambda: dagitty_text(model()), None
        yield "lavaan", lambda: lavaan_text(model()), None
        yield "dot", lambda: as_dot(result) if isinstance(result, Drawing) else dot_text(model()), None


def _with_warnings(model: Model, result: object) -> Model:
    origin = origin_of(result)
    notices = notices_for(origin.warnings, is_estimate=origin.is_estimate)
    return changed(model, notices=(*model.notices, *notices))
