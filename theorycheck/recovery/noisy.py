"""Recovery from a matrix with noise: the model, its standard errors, and how far to trust it.

The method is ours. Yang et al. (2022) set small entries to 0 instead, as `thresholding` does.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtr, chdtrc, chdtri

from theorycheck.core import limits
from theorycheck.core.blocks import count as counted
from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.numerics import Floats, Indices
from theorycheck.core.verdict import Verdict
from theorycheck.models.constraints import Edge
from theorycheck.recovery.frame import READ_AS_W_ME, Frame, columns_text
from theorycheck.recovery.least_squares import FitTarget, MatrixFit, weights_of
from theorycheck.recovery.result import CloseCall, Recovery
from theorycheck.recovery.selection import MOST_ROWS, MatrixSearch, Selected, select_structure
from theorycheck.recovery.starts import with_fewest_latents

# A column is no error column if a second entry is this share of its largest.
_SECOND_ENTRY = 0.4

# Odds of 20 to 1, as twice their logarithm.
_CLOSE = 6.0
# The rivals refitted in the look for close calls, besides one for each edge.
_MOST_NEIGHBOURS = 60
# A stray entry is no noise if its square is this many times the usual, and this share of the error's own.
_FAR_FROM_NOISE, _STRAY_SHARE = 100, 0.01
# With so few degrees of freedom the usual size is in doubt, and the share must be larger.
_LITTLE_FREEDOM, _DOUBTFUL_STRAY_SHARE = 2, 0.16
# The errors belie the stated noise if they are this many times it, with this p-value.
_EXCESS, _EXCESS_CHANCE = 1.4, 1e-4
# The chance allowed that the errors look small by luck: shared among the choices of centres, within a range.
_LUCK, _LEAST_LUCK, _MOST_LUCK = 0.03, 1e-5, 0.01
# In standard errors: the least size of a typical pivot, and of any.
_TYPICAL_PIVOT, _LEAST_PIVOT = 3, 2
# With more degrees of freedom than this, the sizes of the pivots alone keep a random matrix from fitting.
_AMPLE_FREEDOM = 30
# A random matrix's entries have about this share of the size of those that are picked as pivots.
_RANDOM_SPREAD = 0.75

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
# The digits of a double that survive a chain of arithmetic.
_SOUND_DIGITS = 12
_BEST_FOUND = "with noise, the structure is the best that a penalised fit found"


@dataclass(frozen=True, eq=False)
class NoisyMatrix:
    """The input with its columns in a standard order and sign, so that neither can sway the answer.

    `errors` are the measured variables' error columns, or none if the matrix is taken as W^ME.
    """

    frame: Frame
    values: Floats
    weights: Floats
    sources: Indices
    errors: Indices

    @staticmethod
    def of(frame: Frame, values: Floats, weights: float | Floats = 1) -> "NoisyMatrix":
        limits.enforce(
            max(len(frame.names), frame.width - len(frame.measured)), MOST_ROWS, "variables with noise"
        )
        if not values.any():
            raise TheoryCheckError("no acyclic model has this mixing matrix: it is all zeros")
        signs = np.where(values[np.abs(values).argmax(axis=0), np.arange(frame.width)] < 0, -1, 1)
        signed, each = values * signs + 0.0, weights * np.ones(values.shape)
        order = np.lexsort(np.vstack([each, signed]))
        return NoisyMatrix(frame, signed[:, order], each[:, order], order, errors=order[:0])

    @property
    def power(self) -> Floats:
        return self.values**2 * self.weights

    def with_errors(self) -> "NoisyMatrix":
        """Each measured variable takes as its error the column that has least outside its row."""
        outside = (1 - np.eye(len(self.values))[self.frame.measured_rows]) @ self.power
        if not np.isfinite(outside).all():
            raise FloatingPointError
        return replace(self, errors=linear_sum_assignment(outside)[1])

    def has_false_errors(self, share: float = 0) -> bool:
        """Whether the error columns all have a second entry of this share of their largest."""
        second, largest = np.abs(self.stray).max(axis=0), np.abs(self.values[:, self.errors]).max(axis=0)
        return bool((second > max(share, _SECOND_ENTRY) * largest).all())

    @cached_property
    def target(self) -> FitTarget:
        values, weights = (
            self.frame.orientation.matrix(np.delete(matrix, self.errors, axis=1))
            for matrix in (self.values, self.weights)
        )
        return FitTarget.of(self.frame, values, weights, self.frame.is_mixed)

    @cached_property
    def error_rows(self) -> list[int]:
        return self.frame.measured_rows[: len(self.errors)]

    @cached_property
    def stray(self) -> Floats:
        """The entries of the error columns that should be zero."""
        return self.values[:, self.errors] * (1 - np.eye(len(self.values))[:, self.error_rows])

    @cached_property
    def stray_power(self) -> Floats:
        return self.stray**2 * self.weights[:, self.errors]

    def relative_residual(self, residuals: Floats | float) -> float:
        """The norm of the stray entries and the `residuals` of the other columns, over the matrix's."""
        misfit = math.hypot(np.linalg.norm(residuals), np.linalg.norm(self.stray))
        return misfit / float(np.linalg.norm(self.values))

    def notices(self, fit: MatrixFit) -> list[str]:
        """What the model leaves out of the matrix, or has only on weak grounds."""
        frame, sources = self.frame, np.delete(self.sources, self.errors)
        notices = [READ_AS_W_ME] if frame.measured and not self.error_rows else []
        if frame.orientation.swaps_noises:
            latents, children = fit.leaves, fit.edges.sum(axis=1)
        else:
            latents, children = np.flatnonzero(fit.is_latent), fit.edges.sum(axis=0)
        if frame.is_mixed:
            notices += frame.merged_errors(
                [row for row in fit.centres[children == 0] if not fit.target.pinned[row]]
            )
        if len(idle := sources[latents[children[latents] == 0]]):
            notices.append(f"{columns_text(idle)} cannot be told from zeros, so no latent stands for that")
        if len(single := sources[latents[children[latents] == 1]]):
            notices.append(
                f"a latent with one child ({columns_text(single)}) cannot be told from that child's own "
                "noise: the matrix may have too many columns"
            )
        return notices


def undecided_recovery(
    frame: Frame, weights: Mapping[Edge, float], method: str, reason: str, **details: Any
) -> Recovery:
    """A model of which noise leaves open whether it is the sparsest, and the only one."""
    verdict = Verdict("undecided", reason, "at this noisy matrix")
    return Recovery(frame.model(weights), frame.family, method, verdict, verdict, **details)


def _close_calls(frame: Frame, fit: MatrixFit, search: MatrixSearch) -> tuple[CloseCall, ...]:
    """The edges in which a structure that scores nearly as well differs."""
    edge_at, score = frame.naming(fit.centres.tolist(), np.argwhere(fit.edges).tolist()), search.score(fit)
    rivals = list(search.edits(fit, 2 * _CLOSE, _MOST_NEIGHBOURS + fit.size))
    rivals += [search.tidied(fit.swapped(*swap), fit) for swap in fit.swaps]
    margins: dict[tuple[Edge, bool], float] = {}
    for rival in rivals:
        if (margin := max(search.score(rival) - score, 0)) >= _CLOSE:
            continue
        # Undo a swap's exchange of names, which by itself stays in the DOG class.
        edges = rival.edges.copy()
        for old, new in zip(fit.centres, rival.centres, strict=True):
            edges[[old, new]] = edges[[new, old]]
        for row, column in np.argwhere(edges != fit.edges).tolist():
            key = edge_at(row, column), bool(fit.edges[row, column])
            margins[key] = min(margin, margins.get(key, margin))
    calls = (
        CloseCall(*edge, included, round(margin, 2))
        for (edge, included), margin in margins.items()
        # A latent with no child is not in the model.
        if edge[0]
    )
    return tuple(sorted(calls, key=lambda call: (call.margin, call.parent, call.child)))


def _refuse_missing_errors(data: NoisyMatrix, variance: float, freedom: int) -> None:
    """Refuse an error column that is far from one entry, when the rest of the matrix has little noise."""
    stray = data.stray_power
    for place, (row, column) in enumerate(zip(data.error_rows, data.errors, strict=True)):
        others = np.delete(stray, place, axis=1)
        others = others[others > 0]
        usual = max(variance if freedom else 0, float(np.median(others)) if len(others) else 0)
        largest, own = stray[:, place].max(), data.power[row, column]
        share = _STRAY_SHARE if freedom > _LITTLE_FREEDOM else _DOUBTFUL_STRAY_SHARE
        if not own or (largest > _FAR_FROM_NOISE * usual and largest > own * share):
            nearest = columns_text([data.sources[column]])
            raise data.frame.missing_error_column([row], f"; the nearest, {nearest}, is not, even with noise")


def _chance_of_fit(data: NoisyMatrix, fit: MatrixFit, squares: float, freedom: int) -> float:
    """About how often a matrix of random entries leaves as little, in some graph of this size."""
    if not data.values.all() or not 0 < freedom <= _AMPLE_FREEDOM:
        return 0
    (height, width), latents = fit.target.seen.values.shape, fit.target.latents
    centres = width - latents
    errors = 0 if data.frame.orientation.swaps_noises else data.frame.width - width
    layouts = math.perm(height, centres) * math.perm(width + errors, centres + errors)
    possible = height * width - centres * (centres + 1) // 2
    spread = _RANDOM_SPREAD * np.median(np.abs(fit.pivots))
    return min(1.0, layouts * math.comb(possible, fit.size) * float(chdtr(freedom, squares / spread**2)))


def _misfit(
    fit: MatrixFit, squares: float, freedom: int, level: float | None, error_sizes: Floats
) -> str | None:
    """Why a fit that leaves `squares` cannot be trusted, if it cannot. `level` is the stated noise."""
    target, freedom = fit.target, max(freedom, 1)
    pivots = np.abs(fit.pivots) * np.sqrt(target.weights[fit.centres].diagonal())
    is_seen = ~fit.is_latent
    pivots, centres = pivots[is_seen], target.values[fit.centres[is_seen]][:, is_seen]
    highest = seen = math.sqrt(squares / freedom)
    if level is not None:
        if seen > _EXCESS * level and chdtrc(freedom, squares / level**2) < _EXCESS_CHANCE:
            return f"its errors are {seen / level:.3g} times the stated noise"
        highest = seen = level
    elif connected_components(centres != 0, connection="strong")[0] < len(pivots):
        # Exact zeros do not give the causal order.
        # The search chose the entries that pass for noise, so a few of them may be small by luck.
        luck = min(_MOST_LUCK, max(_LUCK / math.comb(*target.values.shape), _LEAST_LUCK))
        highest = math.sqrt(squares / chdtri(freedom, 1 - luck))
    if (
        not len(pivots)
        or np.median(pivots) < _TYPICAL_PIVOT * highest
        or (len(error_sizes) and np.median(error_sizes) < _TYPICAL_PIVOT * seen)
    ):
        return "its errors may be as large as the entries that fix the causal order"
    if pivots.min() <= _LEAST_PIVOT * seen:
        return "some variable's own noise cannot be told from 0"
    return None


def without_round_off(value: float) -> float:
    return float(f"{value:.{_SOUND_DIGITS}g}")


def _structure(bare: NoisyMatrix, level: float | None) -> tuple[NoisyMatrix, Selected | None]:
    """The matrix with its error columns, if it has any, and the fit of the others, if there are any."""
    frame, data = bare.frame, bare.with_errors()
    if frame.is_mixed:
        if frame.lacks_errors or frame.width < len(frame.names) or data.has_false_errors():
            return bare, select_structure(bare.target, level)
    elif not frame.measured or frame.width <= len(frame.names):
        fit, search = select_structure(bare.target, level)
        # A square matrix is W^ME if its measured variables have children, and the overall one if not.
        parents = set(fit.centres[fit.edges.any(axis=0)].tolist())
        if frame.width < len(frame.names) or parents.issuperset(frame.measured_rows):
            return bare, (fit, search)
    if len(data.errors) == frame.width:
        return data, None
    fit, search = select_structure(data.target, level)
    squares, count = data.stray_power.sum(), np.count_nonzero(data.stray)
    # The error columns show pure noise. If it is far lower than the fit's, edges have passed for noise.
    if level is None and count >= 2 and squares / chdtri(count, _SURELY_BELOW) < search.variance(fit):
        return data, select_structure(data.target, math.sqrt(squares / chdtri(count, _PUT_AT)))
    return data, (fit, search)


def recover_noisy(frame: Frame, values: Floats, noise: float | Floats | None) -> Recovery:
    """`noise` is the entries' common standard error, one for each entry, or None to estimate it."""
    weights, level = (1 / noise**2, 1.0) if isinstance(noise, np.ndarray) else (1, noise)
    data, selected = _structure(NoisyMatrix.of(frame, values, weights), level)
    if selected is None:
        _refuse_missing_errors(data, (level or 0) ** 2, 0 if level is None else values.size)
        residual = data.relative_residual(0)
        fits = residual < _FITS_WITHOUT_EDGES
        warnings = (
            [] if fits else [f"the matrix fits no {frame.title} well (relative residual {residual:.2g})"]
        )
        return undecided_recovery(
            frame, {}, "noisy", _BEST_FOUND, fits=fits, residual=residual, warnings=warnings
        )
    fit, search = selected
    fit = with_fewest_latents(fit).refined(_POLISHED * search.variance(fit))
    frame = replace(frame, latents=fit.target.latents)
    squares, freedom = fit.squares, search.freedom(fit)
    if _misfit(fit, squares, freedom, level, np.zeros(0)) is None:
        _refuse_missing_errors(data, search.variance(fit), values.size if level else freedom)
    squares += float(data.stray_power.sum())
    freedom += int(np.count_nonzero(data.stray))
    variance = level**2 if level else squares / max(freedom, 1)
    residual, warnings = data.relative_residual(fit.residuals), data.notices(fit)
    problem = _misfit(fit, squares, freedom, level, np.sqrt(data.power[data.error_rows, data.errors]))
    if problem is None and level is None and _chance_of_fit(data, fit, squares, freedom) > _MERE_CHANCE:
        problem = (
            f"with {counted(freedom, 'degree')} of freedom left a random matrix can fit as "
            "well, so the fit is no evidence unless the level is given as noise"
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
    estimates, slopes = weights_of(frame, fit)
    spreads = np.sqrt(np.maximum(((slopes @ fit.covariance) * slopes).sum(axis=1), 0) * variance)
    if not np.isfinite([*estimates.values(), *spreads, residual]).all():
        raise FloatingPointError
    return undecided_recovery(
        frame,
        {edge: without_round_off(weight) for edge, weight in estimates.items()},
        "noisy",
        _BEST_FOUND,
        fits=problem is None,
        noise=None if isinstance(noise, np.ndarray) else math.sqrt(variance),
        residual=residual,
        standard_errors=dict(zip(estimates, spreads.tolist(), strict=True)),
        close_calls=_close_calls(frame, fit, search),
        warnings=warnings,
    )
