"""Models and the exact checker's results. Nothing here loads NumPy."""

from functools import partial
from typing import Any

from theorycheck.formats.graphs.model_json import model_data
from theorycheck.identify.effect import Effect
from theorycheck.identify.report import Report
from theorycheck.identify.unknown.classes import EquivalenceClass
from theorycheck.identify.unknown.conditions import EdgeCondition
from theorycheck.models.canonical import CanonicalForm
from theorycheck.models.duality import Duals
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.models.model import Model
from theorycheck.render.derive.steps import Derivation, derivation_latex, derivation_markdown
from theorycheck.render.draw.drawing import Drawing
from theorycheck.render.draw.verdicts import class_picture, report_picture, verdict_models, witness_picture
from theorycheck.render.html import checks, markup
from theorycheck.render.latex import blocks_latex, matrix_latex
from theorycheck.render.registry.presentation import Presentation, as_html, as_math
from theorycheck.verdict import Claim, Verdict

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
    Presentation(
        Effect,
        models=lambda effect: verdict_models(effect.verdict),
        picture=lambda effect: witness_picture(effect.verdict.witness),
        notebook=as_html(checks.effect_html),
        json=Effect.to_dict,
    ),
    Presentation(
        Report,
        models=lambda report: [report.model],
        picture=report_picture,
        notebook=as_html(checks.report_html),
        json=Report.to_dict,
    ),
    Presentation(Claim, json=Claim.to_dict),
    Presentation(EdgeCondition, json=EdgeCondition.to_dict),
)
