"""Models and the exact checker's results. Nothing here loads NumPy."""

from dataclasses import replace
from functools import partial
from typing import Any

from theorycheck.core.verdict import Claim, Verdict
from theorycheck.formats.graphs.model_json import model_data
from theorycheck.identify.effect import Effect
from theorycheck.identify.known.covariances.answers import UnidentifiedParameter
from theorycheck.identify.known.effect import KnownEffect
from theorycheck.identify.known.remedies.results import Remedies, Remedy
from theorycheck.identify.known.report import KnownReport
from theorycheck.identify.report import Report
from theorycheck.identify.unknown.classes import EquivalenceClass
from theorycheck.identify.unknown.conditions import EdgeCondition
from theorycheck.identify.unknown.effect import ClassEffect
from theorycheck.models.canonical import CanonicalForm
from theorycheck.models.duality import Duals
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.models.model import Model
from theorycheck.render.derive.derivation import Origin
from theorycheck.render.derive.steps import Derivation, derivation_latex, derivation_markdown
from theorycheck.render.draw.drawing import Drawing
from theorycheck.render.draw.verdicts import (
    class_picture,
    known_models,
    known_picture,
    report_picture,
    verdict_models,
    witness_picture,
)
from theorycheck.render.html import checks, markup
from theorycheck.render.latex import blocks_latex, matrix_latex
from theorycheck.render.registry.presentation import Presentation, as_html, as_math, as_table
from theorycheck.render.tables import effects, reports


def _effect_origin(effect: Effect) -> Origin:
    graph = effect.graph if isinstance(effect, KnownEffect) and effect.graph is not effect.model else None
    return Origin(typed=effect.model, graph=graph, ends=(effect.cause, effect.outcome))


_EFFECT: Presentation[Any] = Presentation(
    ClassEffect,
    models=lambda effect: verdict_models(effect.verdict),
    origin=_effect_origin,
    picture=lambda effect: witness_picture(effect.verdict.witness),
    notebook=as_html(checks.effect_html),
    json=Effect.to_dict,
    tables=lambda effect: [effects.effects_table([effect], effect.notices)],
)

PRESENTATIONS: tuple[Presentation[Any], ...] = (
    Presentation(Model, models=lambda model: [model], notebook=as_html(checks.model_html), json=model_data),
    Presentation(Duals, models=iter),
    Presentation(
        Drawing,
        models=lambda drawing: drawing._models,
        picture=lambda drawing: drawing,
        notebook=as_html(markup.picture),
    ),
    Presentation(
        Derivation,
        notebook=lambda derivation: {"text/markdown": derivation_markdown(derivation)},
        latex=derivation_latex,
        is_prose=True,
    ),
    Presentation(
        LabelledMatrix,
        notebook=as_math(partial(matrix_latex, summary=True)),
        json=LabelledMatrix.to_dict,
        latex=matrix_latex,
    ),
    Presentation(
        CanonicalForm,
        models=lambda form: [form.model],
        notebook=as_math(partial(blocks_latex, summary=True)),
        latex=blocks_latex,
    ),
    Presentation(
        EquivalenceClass,
        models=iter,
        picture=class_picture,
        notebook=as_html(checks.class_html),
        json=EquivalenceClass.to_dict,
    ),
    Presentation(
        Verdict,
        models=verdict_models,
        picture=lambda verdict: witness_picture(verdict.witness),
        notebook=as_html(checks.verdict_html),
        json=Verdict.to_dict,
    ),
    _EFFECT,
    replace(
        _EFFECT, kind=KnownEffect, models=lambda effect: verdict_models(effect.verdict) or [effect.model]
    ),
    Presentation(
        Report,
        models=lambda report: [report.model],
        origin=lambda report: Origin(typed=report.given_model),
        picture=report_picture,
        notebook=as_html(checks.report_html),
        json=Report.to_dict,
        tables=reports.report_tables,
    ),
    Presentation(
        KnownReport,
        models=known_models,
        origin=lambda report: Origin(graph=None if report.graph is report.model else report.graph),
        picture=known_picture,
        notebook=as_html(checks.known_html),
        json=KnownReport.to_dict,
        tables=reports.known_tables,
    ),
    Presentation(
        Remedies,
        models=lambda remedies: [remedies.effect.model],
        origin=lambda remedies: _effect_origin(remedies.effect),
        notebook=as_table(effects.remedies_table),
        json=Remedies.to_dict,
        tables=lambda remedies: [effects.remedies_table(remedies)],
    ),
    Presentation(
        Remedy,
        models=lambda remedy: [remedy.model],
        origin=lambda remedy: _effect_origin(remedy.effect),
        notebook=as_html(checks.remedy_html),
        json=Remedy.to_dict,
    ),
    Presentation(UnidentifiedParameter, json=UnidentifiedParameter.to_dict),
    Presentation(Claim, json=Claim.to_dict),
    Presentation(EdgeCondition, json=EdgeCondition.to_dict),
)
