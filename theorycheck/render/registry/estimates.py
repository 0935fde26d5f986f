"""What is recovered from a matrix, fitted to data or simulated."""

from typing import Any

from theorycheck.estimate.result import Fit
from theorycheck.estimate.separation import Separation
from theorycheck.recovery.result import Recovery
from theorycheck.render.derive.derivation import Origin
from theorycheck.render.draw.confidence import confidence_drawing
from theorycheck.render.html import estimates
from theorycheck.render.latex import sources_latex
from theorycheck.render.registry.presentation import Presentation, as_html
from theorycheck.simulate.simulated import Simulated


def _recovery_origin(recovery: Recovery) -> Origin:
    remark = "" if recovery.residual is None else "whose mixing matrix is a fit to the one that was given"
    return Origin(remark, tuple(recovery.warnings), is_recovered=True)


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
        origin=lambda fit: Origin("whose graph and weights are estimates", tuple(fit.warnings)),
        picture=confidence_drawing,
        notebook=as_html(estimates.fit_html),
        json=Fit.to_dict,
    ),
    Presentation(
        Separation, latex=lambda found: sources_latex(found.matrix.tolist(), found.names, found.measured)
    ),
    Presentation(Simulated, models=lambda simulated: [simulated.model]),
)
