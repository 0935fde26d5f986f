"""Results as files for a paper or for another tool."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal

from theorycheck.core.arguments import FilePath, choices, flag, require_choice, require_path
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.core.files import write_atomically
from theorycheck.formats.graphs.dagitty import dagitty_text
from theorycheck.formats.graphs.dot import dot_text
from theorycheck.formats.graphs.lavaan import lavaan_text
from theorycheck.identify.effect import Effect
from theorycheck.identify.known.effect import KnownEffect
from theorycheck.identify.unknown.effect import ClassEffect
from theorycheck.models.model import Model, build_model
from theorycheck.models.provenance import notices_for
from theorycheck.render.draw.drawing import Drawing, as_dot, as_svg, as_tikz
from theorycheck.render.pages import article, formula_page, picture_page, table_page
from theorycheck.render.registry.lookup import models_of, presentation_of
from theorycheck.render.subjects import draw
from theorycheck.render.tables.effects import effects_table
from theorycheck.render.tables.table import Table
from theorycheck.render.tables.typeset import tables_latex, tables_markdown

ExportFormat = Literal["booktabs", "dagitty", "dot", "json", "latex", "lavaan", "markdown", "svg", "tikz"]

_NO_FORMAT = f"it takes none of {', '.join(choices(ExportFormat))}"
_SUFFIXES: dict[str, ExportFormat] = {
    ".booktabs": "booktabs",
    ".dagitty": "dagitty",
    ".dag": "dagitty",
    ".txt": "dagitty",
    ".dot": "dot",
    ".gv": "dot",
    ".json": "json",
    ".latex": "latex",
    ".tex": "latex",
    ".md": "markdown",
    ".markdown": "markdown",
    ".lav": "lavaan",
    ".lavaan": "lavaan",
    ".svg": "svg",
    ".tikz": "tikz",
}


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
    | Effect of | Identified | Value |
    |---|---|---|
    | X on Y | no | $c$ or $c + ...$ |
    ...
    """
    require_choice(format, ExportFormat, "format")
    available: set[str] = set()
    for name, writer in _writers(result, flag(standalone, "standalone")):
        if name == format:
            if standalone and format not in ("booktabs", "latex", "tikz"):
                raise TheoryCheckError(
                    f"'standalone' applies to latex and tikz, and to booktabs, not to {format}"
                )
            return writer()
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
    write_atomically(path, export(result, format or format_of(path), standalone=standalone))


def format_of(path: FilePath) -> ExportFormat:
    suffix = Path(path).suffix.lower()
    if suffix not in _SUFFIXES:
        raise TheoryCheckError(
            f"the suffix of {quoted(path, 300)} names no format: state one, or use {', '.join(_SUFFIXES)}"
        )
    return _SUFFIXES[suffix]


def _tables(result: object) -> Callable[[], Sequence[Table]] | None:
    if isinstance(result, list | tuple) and result and all(isinstance(each, Effect) for each in result):
        if not all(isinstance(each, ClassEffect | KnownEffect) for each in result):
            # An estimate is no verdict, so each keeps its own table, with its warnings.
            return lambda: [table for each in result for table in (_tables(each) or list)()]
        notices = list(dict.fromkeys(notice for effect in result for notice in effect.notices))
        return lambda: [effects_table(result, notices)]
    tables = presentation_of(result).tables
    return None if tables is None else partial(tables, result)


def _writers(result: object, standalone: bool) -> Iterator[tuple[ExportFormat, Callable[[], str]]]:
    """The formats of this result, the best first. Its models are built only if one of theirs is wanted."""

    def typeset(body: str, page: Callable[[str], str]) -> str:
        return page(body) if standalone else f"{body}\n"

    forms = presentation_of(result)
    name: ExportFormat
    if data := forms.json:
        yield "json", lambda: json.dumps(data(result), indent=2) + "\n"
    if latex := forms.latex:
        yield "latex", lambda: typeset(latex(result), article if forms.is_prose else formula_page)
    if tables := _tables(result):
        yield "markdown", lambda: tables_markdown(tables()) + "\n"
        for name in ("booktabs", "latex"):
            if name != "latex" or not forms.is_picture:
                yield name, lambda: typeset(tables_latex(tables()), table_page)
    models = list(islice(models_of(result), 2))
    if models:
        yield "svg", lambda: as_svg(draw(result))
        for name in ("tikz", "latex"):
            yield name, lambda: typeset(as_tikz(draw(result)), picture_page)
    if len(models) == 1:
        model = partial(_with_warnings, models[0], result)
        yield "dagitty", lambda: dagitty_text(model())
        yield "lavaan", lambda: lavaan_text(model())
        yield "dot", lambda: as_dot(result) if isinstance(result, Drawing) else dot_text(model())


def _with_warnings(model: Model, result: object) -> Model:
    origin = presentation_of(result).origin(result)
    if not (notices := notices_for(origin.warnings, is_estimate=origin.is_estimate)):
        return model
    return build_model(*model._contents._replace(notices=(*model.notices, *notices)))
