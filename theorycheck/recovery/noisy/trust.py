"""How far a fit to a noisy matrix can be trusted: close calls, misfit, and missing error columns."""

import math

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtr, chdtrc, chdtri

from theorycheck.core.verdict import Verdict
from theorycheck.models.assembly import Edge
from theorycheck.numerics.arrays import Flags, Floats, Indices
from theorycheck.recovery.frame import Frame, columns_text
from theorycheck.recovery.noisy.least_squares import MatrixFit
from theorycheck.recovery.noisy.matrix import NoisyMatrix
from theorycheck.recovery.noisy.selection import MatrixSearch
from theorycheck.recovery.noisy.weights import edges_of, naming_of
from theorycheck.recovery.result import CloseCall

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


def undecided(reason: str) -> Verdict:
    return Verdict("undecided", reason, "at this noisy matrix")


def close_calls(frame: Frame, fit: MatrixFit, search: MatrixSearch) -> tuple[CloseCall, ...]:
    """The edges in which a structure that scores nearly as well differs."""
    naming, score = naming_of(frame, fit), search.criterion(fit)
    rivals = list(search.edits(fit, 2 * _CLOSE, _MOST_NEIGHBOURS + fit.size))
    rivals += [search.swap(fit, *swap) for swap in fit.swaps]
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
    childless = set(frame.latent_names()) - {parent for parent, _ in edges_of(frame, fit)}
    calls = [call for call in calls if call.parent not in childless]
    return tuple(sorted(calls, key=lambda call: (call.margin, call.parent, call.child)))


def refuse_missing_errors(data: NoisyMatrix, errors: Indices, variance: float, freedom: int) -> None:
    """Refuse an error column that is far from one entry, when the rest of the matrix has little noise."""
    stray = data.stray_power(errors)
    for place, row in enumerate(data.frame.measured_rows[: len(errors)]):
        others = np.delete(stray, place, axis=1)
        others = others[others > 0]
        usual = max(variance if freedom else 0, float(np.median(others)) if len(others) else 0)
        largest, own = stray[:, place].max(), data.power[row, errors[place]]
        share = _STRAY_SHARE if freedom > _LITTLE_FREEDOM else _DOUBTFUL_STRAY_SHARE
        if not own or (largest > _FAR_FROM_NOISE * usual and largest > own * share):
            nearest = columns_text([int(data.sources[errors[place]])])
            raise data.frame.missing_error_column([row], f"; the nearest, {nearest}, is not, even with noise")


def _is_triangular(present: Flags) -> bool:
    """Whether exact zeros alone give the centres a causal order."""
    return bool(connected_components(present, connection="strong")[0] == len(present))


def chance_of_fit(data: NoisyMatrix, fit: MatrixFit, squares: float, freedom: int) -> float:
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


def misfit(
    fit: MatrixFit, squares: float, freedom: int, level: float | None, error_sizes: Floats
) -> str | None:
    """Why a fit that leaves `squares` cannot be trusted, if it cannot. `level` is the stated noise."""
    target, freedom = fit.target, max(freedom, 1)
    weights = np.ones(target.values.shape) if target.weights is None else target.weights
    pivots = np.abs(fit.pivots) * np.sqrt(weights[fit.centres, np.arange(len(fit.centres))])
    is_seen = fit.centres < len(target.seen.values)
    pivots, centres = pivots[is_seen], np.ix_(fit.centres[is_seen], is_seen.nonzero()[0])
    highest = seen = math.sqrt(squares / freedom)
    if level is not None:
        if seen > _EXCESS * level and chdtrc(freedom, squares / level**2) < _EXCESS_CHANCE:
            return f"its errors are {seen / level:.3g} times the stated noise"
        highest = seen = level
    elif not _is_triangular(target.values[centres] != 0):
        # The search chose the entries that pass for noise, so a few of them may be small by luck.
        luck = min(_MOST_LUCK, max(_LUCK / math.comb(*target.values.shape), _LEAST_LUCK))
        highest = math.sqrt(squares / chdtri(freedom, 1 - luck))
    if (
        not len(pivots)
        or np.median(pivots) < _TYPICAL_PIVOT * highest
        or (len(error_sizes) and np.median(error_sizes) < _TYPICAL_PIVOT * seen)
    ):
        return "its errors may be as large as the entries that fix the causal order"
    if pivots.min() < _LEAST_PIVOT * seen:
        return "some variable's own noise cannot be told from 0"
    return None
