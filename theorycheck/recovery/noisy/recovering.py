"""Recovery from a matrix with noise: the model, its standard errors, and how well it fits."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from theorycheck.numerics.arrays import Floats, Indices
from theorycheck.recovery.frame import Frame
from theorycheck.recovery.noisy.latents import with_fewest_latents
from theorycheck.recovery.noisy.least_squares import MatrixFit
from theorycheck.recovery.noisy.matrix import NoisyMatrix
from theorycheck.recovery.noisy.rounding import without_rounding_error
from theorycheck.recovery.noisy.selection import MatrixSearch, select_structure
from theorycheck.recovery.noisy.trust import (
    chance_of_fit,
    close_calls,
    misfit,
    refuse_missing_errors,
    undecided,
)
from theorycheck.recovery.noisy.weights import edges_of, weights_of
from theorycheck.recovery.result import Recovery

# The error columns' noise is surely below its estimate at the first quantile, and is put at the second.
_SURELY_BELOW, _PUT_AT = 0.995, 0.75
# A matrix of error columns alone fits if its relative residual is below this.
_FITS_WITHOUT_EDGES = 0.25
# The final weights converge to this share of a variance.
_POLISHED = 1e-9
# A noise level that rests on fewer entries draws a warning.
_FEW_ENTRIES = 5
# A fit that random matrices reach with a greater chance is no evidence.
_MERE_CHANCE = 1e-3


def _structure(
    data: NoisyMatrix, level: float | None
) -> tuple[Indices, MatrixFit | None, MatrixSearch | None]:
    """The error columns and the fit of the others, if there are any."""
    frame = data.frame
    errors = np.zeros(0, dtype=np.intp)
    if frame.is_mixed:
        if frame.lacks_errors or frame.width < len(frame.names) or data.has_no_errors():
            return errors, *select_structure(data.target(errors), level)
    elif not frame.measured or frame.width <= len(frame.names):
        fit, search = select_structure(data.target(errors), level)
        # A square matrix is W^ME if its measured variables have children, and the overall one if not.
        parents = set(fit.centres[fit.edges.any(axis=0)].tolist())
        if frame.width < len(frame.names) or parents.issuperset(frame.measured_rows):
            return errors, fit, search
    errors = data.error_columns()
    if len(errors) == frame.width:
        return errors, None, None
    fit, search = select_structure(data.target(errors), level)
    stray = data.stray_power(errors)
    count = np.count_nonzero(stray)
    # The error columns show pure noise. If it is far lower than the fit's, edges have passed for noise.
    if (
        level is None
        and count >= 2
        and stray.sum() / chdtri(count, _SURELY_BELOW) < search.criterion.variance(fit)
    ):
        fit, search = select_structure(data.target(errors), math.sqrt(stray.sum() / chdtri(count, _PUT_AT)))
    return errors, fit, search


def recover_noisy(frame: Frame, values: Floats, noise: float | Floats | None) -> Recovery:
    """`noise` is the entries' common standard error, one for each entry, or None to estimate it."""
    weights, level = (1 / noise**2, 1.0) if isinstance(noise, np.ndarray) else (None, noise)
    data = NoisyMatrix.of(frame, values, weights)
    errors, fit, search = _structure(data, level)
    verdict = undecided("with noise, the structure is the best that a penalised fit found")
    if fit is None or search is None:
        refuse_missing_errors(data, errors, (level or 0) ** 2, 0 if level is None else values.size)
        residual = data.relative_residual(errors, None)
        fits = residual < _FITS_WITHOUT_EDGES
        warnings = (
            [] if fits else [f"the matrix fits no {frame.title} well (relative residual {residual:.2g})"]
        )
        return Recovery(
            frame.model({}),
            frame.family,
            "noisy",
            verdict,
            verdict,
            fits=fits,
            residual=residual,
            warnings=warnings,
        )
    criterion = search.criterion
    fit = with_fewest_latents(fit).refined(_POLISHED * criterion.variance(fit))
    frame = replace(frame, latents=fit.target.latents)
    squares, freedom = fit.squares, criterion.freedom(fit)
    if misfit(fit, squares, freedom, level, np.zeros(0)) is None:
        refuse_missing_errors(data, errors, criterion.variance(fit), values.size if level else freedom)
    squares += float(data.stray_power(errors).sum())
    freedom += int(np.count_nonzero(data.values[:, errors] * data.stray(errors)))
    variance = level**2 if level else squares / max(freedom, 1)
    residual = data.relative_residual(errors, fit)
    warnings = data.notices(errors, fit)
    error_sizes = np.sqrt(data.power[frame.measured_rows[: len(errors)], errors])
    problem = misfit(fit, squares, freedom, level, error_sizes)
    if problem is None and level is None and chance_of_fit(data, fit, squares, freedom) > _MERE_CHANCE:
        problem = (
            f"with {freedom} degree{'s' * (freedom != 1)} of freedom left a random matrix can fit as well, "
            "so the fit is no evidence unless the level is given as noise"
        )
    if problem is not None:
        warnings.insert(
            0,
            f"the matrix fits no {frame.title} well (relative residual {residual:.2g}): "
            f"{problem}. Do not rely on this graph",
        )
    elif level is None and freedom < _FEW_ENTRIES:
        warnings.append(
            f"the noise level and the relative residual of {residual:.2g} rest on only {freedom} of the "
            "entries: give the level as noise if it is known"
        )
    edges, (estimates, slopes) = edges_of(frame, fit), weights_of(frame, fit)
    spreads = np.sqrt(np.maximum(((slopes @ fit.covariance) * slopes).sum(axis=1), 0) * variance)
    if not np.isfinite([*estimates, *spreads, residual]).all():
        raise FloatingPointError
    return Recovery(
        frame.model(
            {edge: without_rounding_error(value) for edge, value in zip(edges, estimates, strict=True)}
        ),
        frame.family,
        "noisy",
        verdict,
        verdict,
        fits=problem is None,
        noise=None if weights is not None else math.sqrt(variance),
        residual=residual,
        standard_errors=dict(zip(edges, spreads.tolist(), strict=True)),
        close_calls=close_calls(frame, fit, search),
        warnings=warnings,
    )
