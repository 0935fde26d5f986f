"""The models that a result stands for, its picture, and where it came from. Nothing here loads NumPy."""

from collections.abc import Iterable
from typing import Any

from theorycheck.core.results import Result
from theorycheck.core.verdict import Verdict
from theorycheck.identify.effect import Effect
from theorycheck.identify.known.report import KnownReport
from theorycheck.identify.report import Report
from theorycheck.identify.unknown.classes import EquivalenceClass
from theorycheck.models.constraints import Edge
from theorycheck.models.duality import Duals
from theorycheck.models.model import Model
from theorycheck.render.derive.derivation import Origin
from theorycheck.render.draw.drawing import Drawing, models_in
from theorycheck.render.draw.pictures import (
    class_picture,
    confidence_drawing,
    known_models,
    known_picture,
    report_picture,
    verdict_models,
    witness_picture,
)

_ESTIMATED = {
    "fit": "whose graph and weights are estimates",
    "effect_estimate": "whose graph and weights are estimates",
    "given_fit": "whose weights are estimates",
    "given_effect": "whose weights are estimates",
}


def kind_of(result: object) -> str:
    return getattr(result, "kind", "") if isinstance(result, Result) else ""


def _core(result: object) -> Any:
    """A fitted estimator stands for its fit, and remedies for their effect."""
    return getattr(result, "effect" if kind_of(result) in ("remedy", "remedies") else "result_", result)


def is_result(value: object) -> bool:
    return isinstance(_core(value), Result | Duals)


def models_of(result: object) -> Iterable[Model]:
    """Lazily, since a class can have a great many. By default a result stands for its `model`."""
    found = _core(result)
    if isinstance(found, Duals | EquivalenceClass):
        return found
    if isinstance(found, Drawing):
        return models_in(found)
    if isinstance(found, KnownReport):
        return known_models(found)
    if isinstance(found, Verdict):
        return verdict_models(found)
    if kind_of(result) in ("effect", "quantity", "effect_estimate"):
        return verdict_models(found.verdict) or [found.model]
    if isinstance(found, Result):
        found = getattr(found, "counterexample", getattr(found, "model", found))
    return [found] if isinstance(found, Model) else []


def edges_of(result: object) -> list[Edge]:
    """The edges that a result's symbols can be named after, for `notation.naming`."""
    if isinstance(result, list | tuple):
        return [edge for each in result for edge in edges_of(each)]
    found = _core(result)
    held = (found, getattr(found, "model", None), getattr(found, "given_model", None))
    return [edge for model in held if isinstance(model, Model) for edge in model.edges]


def picture_of(result: object, *, part: bool = False) -> Drawing | None:
    """That of a result with more to show than its models. With `part`, it is cut to fit a notebook."""
    found: Any = getattr(result, "result_", result)
    if isinstance(found, Drawing):
        return found
    if isinstance(found, EquivalenceClass):
        return class_picture(found, part=part)
    if isinstance(found, Report):
        return report_picture(found, part=part)
    if isinstance(found, KnownReport):
        return known_picture(found, part=part)
    if kind_of(found) in ("recovery", "fit", "given_fit"):
        return confidence_drawing(found, part=part)
    if kind_of(found) in ("effect", "quantity", "effect_estimate"):
        found = found.verdict
    return witness_picture(getattr(found, "witness", None), part=part)


def origin_of(result: object) -> Origin:
    found = _core(result)
    if remark := _ESTIMATED.get(kind_of(found)):
        return Origin(remark, tuple(found.warnings), is_estimate=True)
    if kind_of(found) == "recovery":
        remark = "" if found.residual is None else "whose mixing matrix is a fit to the one that was given"
        return Origin(remark, tuple(found.warnings), is_recovered=True)
    if isinstance(found, Report):
        return Origin(typed=found.given_model)
    if not isinstance(found, Effect | KnownReport):
        return Origin()
    graph = None if found.question.is_own_graph else found.question.graph
    if isinstance(found, Effect):
        return Origin(
            typed=found.given_model,
            graph=graph,
            ends=(found.cause, found.outcome),
            answer=found if found.question.about != "effect" else None,
        )
    return Origin(graph=graph)
