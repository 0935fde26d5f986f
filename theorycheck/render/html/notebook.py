"""What a notebook shows for each kind of result."""

from collections.abc import Callable
from functools import singledispatch
from importlib import import_module
from typing import Any

from theorycheck.errors import TheoryCheckError
from theorycheck.identify.effect import Effect
from theorycheck.identify.report import Report
from theorycheck.identify.unknown.classes import EquivalenceClass
from theorycheck.models.canonical import CanonicalForm
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.models.model import Model
from theorycheck.render.derive.steps import Derivation, derivation_markdown
from theorycheck.render.draw.drawing import Drawing
from theorycheck.render.draw.geometry import INSTALL_HINT, can_draw
from theorycheck.render.html import views
from theorycheck.render.latex import matrix_latex
from theorycheck.verdict import Verdict

Bundle = dict[str, str]

_SHOWN_LINES = 120
_SHOWN_CHARACTERS = 20_000
# The views of these layers are loaded only once one of their results is shown.
_LATER_VIEWS = dict.fromkeys(("identify", "search", "auditing"), "search_views")
_LATER_VIEWS |= dict.fromkeys(("recovery", "estimate"), "fit_views")


def mimebundle(result: object) -> Bundle:
    """Plain text, and the richest form that the result has."""
    text = _shortened(str(result))
    if isinstance(result, Model | Drawing) and not can_draw():
        return {"text/plain": f"{text}\n# {INSTALL_HINT}"}
    layer = [*type(result).__module__.split("."), ""][1]
    if layer in _LATER_VIEWS:
        import_module(f"theorycheck.render.html.{_LATER_VIEWS[layer]}")
    try:
        return {"text/plain": text} | rich_forms(result)
    except TheoryCheckError as error:
        return {"text/plain": f"{text}\n# shown as text: {error}"}


def _shortened(text: str) -> str:
    kept = "\n".join(text[:_SHOWN_CHARACTERS].split("\n")[:_SHOWN_LINES])
    if kept == text:
        return text
    return f"{kept}\n... {len(text) - len(kept):,} more characters are left out; print() shows them all"


@singledispatch
def rich_forms(result: object) -> Bundle:
    return {}


def shown_as_html(kind: type, view: Callable[[Any], str]) -> None:
    rich_forms.register(kind, lambda result: {"text/html": f"<div>{view(result)}</div>"})


@rich_forms.register
def _matrix(matrix: LabelledMatrix) -> Bundle:
    return {"text/latex": f"$\\displaystyle {matrix_latex(matrix, summary=True)}$"}


@rich_forms.register
def _blocks(form: CanonicalForm) -> Bundle:
    blocks = [
        matrix_latex(block, summary=True) for block in form.blocks.values() if block.rows and block.columns
    ]
    return {"text/latex": "$\\displaystyle " + r" \qquad ".join(blocks) + "$"} if blocks else {}


@rich_forms.register
def _derivation(derivation: Derivation) -> Bundle:
    return {"text/markdown": derivation_markdown(derivation)}


shown_as_html(Model, views.model_html)
shown_as_html(Drawing, views.drawing_html)
shown_as_html(EquivalenceClass, views.class_html)
shown_as_html(Verdict, views.verdict_html)
shown_as_html(Effect, views.effect_html)
shown_as_html(Report, views.report_html)
