"""What is recovered from a matrix, fitted to data or simulated."""

from typing import Any

from theorycheck.estimate.effects import EffectEstimate
from theorycheck.estimate.estimator import SEMEstimator
from theorycheck.estimate.given.result import GivenEffect, GivenFit
from theorycheck.estimate.result import Fit
from theorycheck.estimate.separation import Separation
from theorycheck.recovery.result import Recovery
from theorycheck.render.derive.derivation import Origin
from theorycheck.render.draw.confidence import confidence_drawing
from theorycheck.render.draw.verdicts import verdict_models, witness_picture
from theorycheck.render.html import estimates
from theorycheck.render.latex import sources_latex
from theorycheck.render.registry.presentation import Presentation, as_html, as_table
from theorycheck.render.tables.estimates import estimate_table, given_fit_table
from theorycheck.render.tables.fits import fit_table
from theorycheck.simulate.scores import Score
from theorycheck.simulate.simulated import Simulated


def _recovery_origin(recovery: Recovery) -> Origin:
    remark = "" if recovery.residual is None else "whose mixing matrix is a fit to the one that was given"
    return Origin(remark, tuple(recovery.warnings), is_recovered=True)


def _fit_origin(fit: Fit | EffectEstimate) -> Origin:
    return Origin("whose graph and weights are estimates", tuple(fit.warnings), is_estimate=True)


def _given_origin(fit: GivenFit | GivenEffect) -> Origin:
    return Origin("whose weights are estimates", tuple(fit.warnings), is_estimate=True)


def _fits(estimator: SEMEstimator) -> list[Fit]:
    """Its fit, once it has one."""
    return [estimator.result_] if "result_" in vars(estimator) else []


PRESENTATIONS: tuple[Presentation[Any], ...] = (
    Presentation(
        Recovery,
        models=lambda recovery: [recovery.model],
        origin=_recovery_origin,
        picture=confidence_drawing,
        notebook=as_html(estimates.recovery_html),
        json=Recovery.to_dict,
    ),
    Presentation(
        Fit,
        models=lambda fit: [fit.model],
        origin=_fit_origin,
        picture=confidence_drawing,
        notebook=as_html(estimates.fit_html),
        json=Fit.to_dict,
        tables=lambda fit: [fit_table(fit)],
        is_picture=True,
    ),
    Presentation(
        EffectEstimate,
        models=lambda effect: verdict_models(effect.verdict) or [effect.model],
        picture=lambda effect: witness_picture(effect.verdict.witness),
        origin=_fit_origin,
        notebook=as_table(estimate_table),
        tables=lambda effect: [estimate_table(effect)],
        json=EffectEstimate.to_dict,
    ),
    Presentation(
        GivenFit,
        models=lambda fit: [fit.model],
        origin=_given_origin,
        picture=confidence_drawing,
        notebook=as_html(estimates.given_fit_html),
        json=GivenFit.to_dict,
        tables=lambda fit: [given_fit_table(fit)],
        is_picture=True,
    ),
    Presentation(
        GivenEffect,
        models=lambda effect: [effect.model],
        origin=_given_origin,
        notebook=as_table(estimate_table),
        json=GivenEffect.to_dict,
        tables=lambda effect: [estimate_table(effect)],
    ),
    Presentation(
        SEMEstimator,
        models=lambda estimator: [fit.model for fit in _fits(estimator)],
        origin=lambda estimator: _fit_origin(estimator.result_),
        picture=lambda estimator: next(map(confidence_drawing, _fits(estimator)), None),
    ),
    Presentation(
        Separation,
        json=Separation.to_dict,
        latex=lambda found: sources_latex(found.matrix.tolist(), found.names, found.measured),
    ),
    Presentation(Simulated, models=lambda simulated: [simulated.model], json=Simulated.to_dict),
    Presentation(Score, json=Score.to_dict),
)
