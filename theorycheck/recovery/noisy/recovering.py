"""Recovery from a matrix with noise: the model, its standard errors, and how well it fits."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtrc, chdtri

from theorycheck import limits
from theorycheck.errors import TheoryCheckError
from theorycheck.numerics.arrays import Flags, Floats, Indices
from theorycheck.recovery.frame import READ_AS_W_ME, Frame, Naming, columns_text
from theorycheck.recovery.noisy.least_squares import MatrixFit, Target
from theorycheck.recovery.noisy.selection import MOST_ROWS, MatrixSearch, select_structure
from theorycheck.recovery.result import CloseCall, Edge, Recovery
from theorycheck.verdict import Verdict

# Odds of 20 to 1, as twice their logarithm.
_CLOSE = 6.0
_MOST_NEIGHBOURS = 60


@dataclass(frozen=True, eq=False)
class NoisyMatrix:
    """The input with its columns in a standard order and sign, so that neither can sway the answer."""

    frame: Frame
    values: Floats
    weights: Floats | None
    sources: Indices

    @staticmethod
    def of(frame: Frame, values: Floats, weights: Floats | None = None) -> "NoisyMatrix":
        limits.enforce(
            max(len(frame.names), frame.width - len(frame.measured)), MOST_ROWS, "variables with noise"
        )
        if not values.any():
            raise TheoryCheckError("no acyclic model has this mixing matrix: it is all zeros")
        signs = np.where(values[np.abs(values).argmax(axis=0), np.arange(frame.width)] < 0, -1, 1)
        signed = values * signs + 0.0
        order = np.lexsort(signed if weights is None else np.vstack([weights, signed]))
        return NoisyMatrix(frame, signed[:, order], None if weights is None else weights[:, order], order)

    @property
    def power(self) -> Floats:
        return self.values**2 * (1 if self.weights is None else self.weights)

    def error_columns(self) -> Indices:
        """For each measured variable, the column that has least outside its row."""
        power, rows = self.power, self.frame.measured_rows
        outside = np.array([np.delete(power, row, axis=0).sum(axis=0) for row in rows]).reshape(
            -1, power.shape[1]
        )
        return np.asarray(linear_sum_assignment(outside)[1], dtype=np.intp)

    def target(self, errors: Indices) -> Target:
        values = np.delete(self.values, errors, axis=1)
        weights = None if self.weights is None else np.delete(self.weights, errors, axis=1)
        if self.frame.family == "ur":
            return Target(values.T, np.zeros(values.shape[1], bool), None if weights is None else weights.T)
        return Target(values, ~np.isin(np.arange(len(values)), self.frame.measured_rows), weights)

    def stray(self, errors: Indices) -> Floats:
        """Marks the entries of the error columns that should be zero."""
        marks = np.ones((len(self.values), len(errors)))
        marks[self.frame.measured_rows[: len(errors)], np.arange(len(errors))] = 0
        return marks


def naming_of(frame: Frame, fit: MatrixFit) -> Naming:
    return Naming(frame, fit.centres.tolist(), [np.flatnonzero(row).tolist() for row in fit.edges])


def weights_of(frame: Frame, fit: MatrixFit) -> tuple[Floats, Floats]:
    """The weights of the edges, and their derivatives by the fit's parameters."""
    values, slopes = fit.parameters[: fit.size].copy(), np.eye(fit.size, len(fit.parameters))
    if frame.family == "me":
        return values, slopes
    # An own noise has the weight 1. A latent keeps its column's scale, and its first weight is positive.
    column_of = {int(row): column for column, row in enumerate(fit.centres)}
    signs: dict[int, float] = {}
    for index, (row, column) in enumerate(zip(*(part.tolist() for part in fit.positions), strict=True)):
        coefficient, pivot = values[index], fit.pivots[column]
        own = column_of.get(row)
        unit = (
            signs.setdefault(row, math.copysign(1, coefficient * pivot)) if own is None else fit.pivots[own]
        )
        values[index] = coefficient * pivot / unit
        slopes[index, [index, fit.size + column]] = pivot / unit, coefficient / unit
        if own is not None:
            slopes[index, fit.size + own] = -values[index] / unit
    return values, slopes


def edges_of(frame: Frame, fit: MatrixFit) -> list[Edge]:
    naming = naming_of(frame, fit)
    return [naming.edge(int(row), int(column)) for row, column in zip(*fit.positions, strict=True)]


def _close_calls(frame: Frame, fit: MatrixFit, search: MatrixSearch) -> tuple[CloseCall, ...]:
    """The edges in which a structure that scores nearly as well differs."""
    naming, score = naming_of(frame, fit), search.criterion(fit)
    rivals = list(search.edits(fit, 2 * _CLOSE, _MOST_NEIGHBOURS + fit.size))
    rivals += [search.swap(fit, *swap) for swap in fit.swaps()]
    margins: dict[tuple[Edge, bool], float] = {}
    for rival in rivals:
        if (margin := max(search.criterion(rival) - score, 0)) >= _CLOSE:
            continue
        # Undo a swap's exchange of names, which by itself stays in the DOG class.
        edges = rival.edges.copy()
        for old, new in zip(fit.centres, rival.centres, strict=True):
            edges[[old, new]] = edges[[new, old]]
        for row, column in np.argwhere(edges != fit.edges).tolist():
            key = naming.edge(row, column), bool(fit.edges[row, column])
            margins[key] = min(margin, margins.get(key, margin))
    calls = [CloseCall(*edge, included, round(margin, 2)) for (edge, included), margin in margins.items()]
    return tuple(sorted(calls, key=lambda call: (call.margin, call.parent, call.child)))


def _refuse_missing_errors(data: NoisyMatrix, errors: Indices, variance: float, freedom: int) -> None:
    """Refuse an error column that is far from one entry, when the rest of the matrix has little noise."""
    stray = data.power[:, errors] * data.stray(errors)
    for place, row in enumerate(data.frame.measured_rows[: len(errors)]):
        others = np.delete(stray, place, axis=1)
        others = others[others > 0]
        usual = max(variance if freedom else 0, float(np.median(others)) if len(others) else 0)
        largest, own = stray[:, place].max(), data.power[row, errors[place]]
        if not own or (largest > 100 * usual and largest > own * (0.01 if freedom > 2 else 0.16)):
            nearest = columns_text([int(data.sources[errors[place]])])
            raise data.frame.missing_error_column([row], f"; the nearest, {nearest}, is not, even with noise")


def _is_triangular(present: Flags) -> bool:
    """Whether exact zeros alone give the centres a causal order."""
    return bool(connected_components(present, connection="strong")[0] == len(present))


def _misfit(
    fit: MatrixFit, squares: float, freedom: int, level: float | None, error_sizes: Floats
) -> str | None:
    """Why a fit that leaves `squares` cannot be trusted, if it cannot. `level` is the stated noise."""
    target, freedom = fit.target, max(freedom, 1)
    weights = np.ones(target.values.shape) if target.weights is None else target.weights
    pivots = np.abs(fit.pivots) * np.sqrt(weights[fit.centres, np.arange(len(fit.centres))])
    highest = seen = math.sqrt(squares / freedom)
    if level is not None:
        if seen > 1.4 * level and chdtrc(freedom, squares / level**2) < 1e-4:
            return f"its errors are {seen / level:.3g} times the stated noise"
        highest = seen = level
    elif not _is_triangular(target.values[fit.centres] != 0):
        # The search chose the entries that pass for noise, so a few of them may be small by luck.
        luck = min(0.01, max(0.03 / math.comb(*target.values.shape), 1e-5))
        highest = math.sqrt(squares / chdtri(freedom, 1 - luck))
    if np.median(pivots) < 3 * highest or (len(error_sizes) and np.median(error_sizes) < 3 * seen):
        return "its errors may be as large as the entries that fix the causal order"
    if pivots.min() < 2 * seen:
        return "some variable's own noise cannot be told from 0"
    return None


def _structure(
    data: NoisyMatrix, level: float | None
) -> tuple[Indices, MatrixFit | None, MatrixSearch | None]:
    """The error columns and the fit of the others, if there are any."""
    frame = data.frame
    errors = np.zeros(0, dtype=np.intp)
    if not frame.measured or frame.width <= len(frame.names):
        fit, search = select_structure(data.target(errors), level)
        # A square matrix is W^ME if its measured variables have children, and the overall one if not.
        parents = set(fit.centres[fit.edges.any(axis=0)].tolist())
        if frame.width < len(frame.names) or parents.issuperset(frame.measured_rows):
            return errors, fit, search
    errors = data.error_columns()
    if len(errors) == frame.width:
        return errors, None, None
    fit, search = select_structure(data.target(errors), level)
    stray = data.power[:, errors] * data.stray(errors)
    count = np.count_nonzero(stray)
    # The error columns show pure noise. If it is far lower than the fit's, edges have passed for noise.
    if level is None and count >= 2 and stray.sum() / chdtri(count, 0.995) < search.criterion.variance(fit):
        fit, search = select_structure(data.target(errors), math.sqrt(stray.sum() / chdtri(count, 0.75)))
    return errors, fit, search


def undecided(reason: str) -> Verdict:
    return Verdict("undecided", reason, "at this noisy matrix")


def recover_noisy(frame: Frame, values: Floats, noise: float | Floats | None) -> Recovery:
    """`noise` is the entries' common standard error, one for each entry, or None to estimate it."""
    weights, level = (1 / noise**2, 1.0) if isinstance(noise, np.ndarray) else (None, noise)
    data = NoisyMatrix.of(frame, values, weights)
    errors, fit, search = _structure(data, level)
    stray = data.values[:, errors] * data.stray(errors)
    verdict = undecided("with noise, the structure is the best that a penalised fit found")
    if fit is None or search is None:
        _refuse_missing_errors(data, errors, (level or 0) ** 2, 0 if level is None else values.size)
        residual = float(np.linalg.norm(stray) / np.linalg.norm(values))
        fits = residual < 0.25
        warnings = [] if fits else [f"the matrix fits no SEM-ME well (relative residual {residual:.2g})"]
        return Recovery(
            frame.model({}), "me", "noisy", verdict, verdict, fits=fits, residual=residual, warnings=warnings
        )
    criterion = search.criterion
    fit = fit.refined(1e-9 * criterion.variance(fit))
    squares, freedom = fit.squares, criterion.freedom(fit)
    if _misfit(fit, squares, freedom, level, np.zeros(0)) is None:
        _refuse_missing_errors(data, errors, criterion.variance(fit), values.size if level else freedom)
    squares += float((data.power[:, errors] * data.stray(errors)).sum())
    freedom += int(np.count_nonzero(stray))
    variance = level**2 if level else squares / max(freedom, 1)
    residual = math.hypot(np.linalg.norm(fit.residuals), np.linalg.norm(stray)) / float(
        np.linalg.norm(values)
    )
    warnings = [READ_AS_W_ME] if frame.measured and not len(errors) else []
    error_sizes = np.sqrt(data.power[frame.measured_rows[: len(errors)], errors])
    if (problem := _misfit(fit, squares, freedom, level, error_sizes)) is not None:
        warnings.append(
            f"the matrix fits no SEM-{frame.family.upper()} well (relative residual {residual:.2g}): "
            f"{problem}. Do not rely on this graph"
        )
    elif level is None and freedom < 5:
        warnings.append(
            f"the noise level and the relative residual of {residual:.2g} rest on only {freedom} of the "
            "entries: give the level as noise if it is known"
        )
    edges, (estimates, slopes) = edges_of(frame, fit), weights_of(frame, fit)
    spreads = np.sqrt(np.maximum(((slopes @ fit.covariance) * slopes).sum(axis=1), 0) * variance)
    if not np.isfinite([*estimates, *spreads, residual]).all():
        raise FloatingPointError
    return Recovery(
        frame.model({edge: float(f"{value:.12g}") for edge, value in zip(edges, estimates, strict=True)}),
        frame.family,
        "noisy",
        verdict,
        verdict,
        fits=problem is None,
        noise=None if weights is not None else math.sqrt(variance),
        residual=residual,
        standard_errors=dict(zip(edges, spreads.tolist(), strict=True)),
        close_calls=_close_calls(frame, fit, search),
        warnings=warnings,
    )
