"""Choosing a structure for a noisy matrix, by local search on a penalised fit. The score is ours."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from theorycheck.core.numerics import climb, prune, wald_statistics, without_parameter
from theorycheck.recovery.least_squares import FitTarget, MatrixFit
from theorycheck.recovery.starts import layout, regress_rows, taken

MOST_ROWS = 200
# Twice the log odds against an edge, which grow once there are more possible parents than `_FEW_PARENTS`.
EDGE_ODDS, _FEW_PARENTS = 4.0, 4
# While the level is open, a dropped edge can pass for noise and so excuse the next. Lower odds prevent that.
LENIENT_ODDS = 0.0
# Jeffreys' prior on a rate counts as this many hits and as many misses.
_JEFFREYS = 0.5
# No noise is taken to be smaller than this share of a pivot.
_RESOLUTION = 1e-13

# A move is refitted in full if its first-order effect on the score is below this.
_MARGIN = 6.0
# The moves refitted in one step, and the absent edges that get a score test.
_TRIED_MOVES, _TESTED_ADDITIONS = 8, 600
# A refit converges to this share of a variance, and a move must gain well more than that.
_CONVERGED, _LEAST_GAIN = 0.02, 0.05
# A first-order forecast may be out by this many times the price of an edge.
_FORECAST_SLACK = 1.5

# An open level is first estimated from a causal order that takes it as this share of a pivot.
_FIRST_LEVEL = 0.05
# With fewer entries of pure noise than this, these powers of a tenth of a pivot are tried as levels too.
_SOUND_SAMPLE, _LEVEL_POWERS = 8, (1, 1.5, 2, 2.5, 3, 4, 6, 9)
# A start with the wrong centres ranks low until they are swapped. Up to so many rows every start is
# searched from, and beyond that the best few.
_SMALL, _BEST_STARTS = 8, 2

# The levels at which a matrix that may be noiseless is tried, and how much better a fit must then score.
_TRIAL_LEVELS, _CONVINCING = (0.3, 0.15, 0.07, 0.03, 0.01, 1e-3, 1e-5), 6
# Errors up to this size are slight.
_SLIGHT = 0.15
# A graph up to this depth has no faint edges, so there any error below this size counts.
_SHALLOW, _VERY_SLIGHT = 5, 0.012


def _code_length(hits: int, total: int) -> float:
    """-2 log of the chance of a pattern of hits whose rate is unknown (Krichevsky and Trofimov 1981)."""
    logarithm = math.lgamma(hits + _JEFFREYS) + math.lgamma(total - hits + _JEFFREYS) - math.lgamma(total + 1)
    return -2 * (logarithm - math.log(math.pi))


@dataclass(frozen=True, eq=False)
class PenalisedScore:
    """-2 log of a structure's approximate posterior. `level` is the noise level, or a first guess at it."""

    target: FitTarget
    level: float
    known: bool

    def freedom(self, fit: MatrixFit) -> int:
        """The residual degrees of freedom. An exact 0 carries no noise, so it does not count."""
        return max(int(np.count_nonzero(self.target.values)) - len(fit.parameters) + fit.target.latents, 0)

    def variance(self, fit: MatrixFit) -> float:
        if self.known or not (freedom := self.freedom(fit)):
            return self.level**2
        return max(fit.squares / freedom, (_RESOLUTION * self.target.scale) ** 2)

    @property
    def _odds(self) -> float:
        """The prior odds against an edge grow with the number of possible parents."""
        return (EDGE_ODDS if self.known else LENIENT_ODDS) + 2 * math.log(
            max(self.target.values.shape[1] / _FEW_PARENTS, 1)
        )

    def penalty(self, variance: float) -> float:
        """What an edge must explain, in variances: its prior odds and the precision of its weight."""
        return self._odds + max(math.log(self.target.scale**2 / variance), 0)

    def score(self, fit: MatrixFit) -> float:
        variance, scale = self.variance(fit), self.target.scale
        if self.known:
            misfit = fit.squares / variance + fit.size * self.penalty(variance)
        else:
            misfit = self.freedom(fit) * math.log(variance / scale**2) + fit.squares / variance
            misfit += fit.size * self._odds
        # Where exact zeros fall is evidence too, unless they fall at random.
        present = self.target.values != 0
        support = fit.support[: len(present)]
        pattern = sum(_code_length(int(present[part].sum()), int(part.sum())) for part in (support, ~support))
        return misfit + pattern

    def bar(self, fit: MatrixFit) -> float:
        """The score that a move from `fit` must get below.

        At far too low a level the slightest change gains whole units, and a search that took such gains would
        not end. So the least gain grows with the misfit per entry.
        """
        excess = fit.squares / self.variance(fit) / self.target.values.size
        return self.score(fit) - _LEAST_GAIN * max(excess, 1)

    def exact_score(self, size: int) -> float:
        """The score of a structure with `size` edges whose support and entries are exactly the matrix's."""
        present = int(np.count_nonzero(self.target.values))
        return (
            size * self._odds
            + _code_length(present, present)
            + _code_length(0, self.target.values.size - present)
        )


def _refit(fit: MatrixFit, variance: float) -> MatrixFit:
    return fit.refined(_CONVERGED * variance)


class MatrixSearch(PenalisedScore):
    """Local search by adding, deleting and replacing edges, and by swapping one or two centres.

    In a mixed model a u-leaf can also take a latent as its own noise.
    """

    def pruned(self, fit: MatrixFit, variance: float) -> MatrixFit:
        """The fit without the edges that are worth less than their price to first order, weakest first."""
        price = self.penalty(variance) * variance

        def smaller(fit: MatrixFit) -> MatrixFit | None:
            values, kept = prune(fit.parameters, fit.covariance, fit.size, price)
            if kept.all():
                return None
            edges = fit.edges.copy()
            edges[fit.positions] = kept
            pruned = _refit(fit.with_parameters(values, edges), variance)
            # Where the first-order forecast was wrong, the edges are left to go one by one.
            is_wrong = pruned.squares - fit.squares > _FORECAST_SLACK * price * (fit.size - pruned.size)
            return None if is_wrong else pruned

        return climb(_refit(fit, variance), smaller)

    def edits(self, fit: MatrixFit, margin: float, most: int) -> Iterator[MatrixFit]:
        """The refitted neighbours that one edge added, deleted or replaced gives, most promising first."""
        variance = self.variance(fit)
        price = self.penalty(variance) * variance
        absent, gains, replaced = fit.additions(_TESTED_ADDITIONS)
        worth = wald_statistics(fit.parameters, fit.covariance)[: fit.size, None]
        # The last row stands for no deletion and the last column for no addition.
        changes = np.block([[replaced - gains, worth - price], [price - gains, np.inf]])
        promising = np.flatnonzero(changes < margin * variance)
        for move in promising[np.argsort(changes.flat[promising], kind="stable")[:most]]:
            delete, add = divmod(move, len(absent) + 1)
            edges, values = fit.edges.copy(), fit.parameters
            if add < len(absent):
                edges.flat[absent[add]] = True
            if delete < fit.size:
                edges.flat[np.flatnonzero(fit.edges)[delete]] = False
                values = without_parameter(values, fit.covariance, delete)[0]
            yield _refit(fit.with_parameters(values, edges), variance)

    def settle(self, fit: MatrixFit, margin: float = _MARGIN) -> MatrixFit:
        """The best fit that edits of single edges lead to."""

        def better(fit: MatrixFit) -> MatrixFit | None:
            bar = self.bar(fit)
            edited = self.edits(fit, margin, _TRIED_MOVES)
            return next((new for new in edited if self.score(new) < bar), None)

        return climb(fit, better)

    def tidied(self, changed: MatrixFit, fit: MatrixFit) -> MatrixFit:
        """A fit that was `changed` from `fit`, without the edges that the change left it no use for."""
        return self.settle(self.pruned(changed, self.variance(fit)), 0)

    def _better_centres(self, fit: MatrixFit, leaf: int, column: int) -> MatrixFit | None:
        bar = self.bar(fit)
        first = self.tidied(fit.swapped(leaf, column), fit)
        if (value := self.score(first)) < bar:
            return first
        if value > bar + _FORECAST_SLACK * self.penalty(self.variance(fit)) + _MARGIN:
            return None
        # Two swaps can pay where neither does alone, if the second is among the children of the first.
        changed = first.edges[:, column] | fit.edges[:, column]
        changed[[leaf, fit.centres[column]]] = False
        for other, place in first.swaps:
            near = changed[other] or changed[first.centres[place]]
            if (
                place != column
                and near
                and self.score(second := self.tidied(first.swapped(other, place), first)) < bar
            ):
                return second
        return None

    def _after_each_swap(self, start: MatrixFit) -> MatrixFit | None:
        """The fit after those of the swaps of `start` that pay, if any does."""
        fit = start
        for swap in start.swaps:
            if swap in fit.swaps and (better := self._better_centres(fit, *swap)) is not None:
                fit = self.settle(better)
        for move in fit.takings:
            if move in fit.takings and self.score(new := self.tidied(taken(fit, *move), fit)) < self.bar(fit):
                fit = self.settle(new)
        return None if fit is start else fit

    def start(self) -> MatrixFit:
        variance = self.level**2
        first = regress_rows(*layout(self.target, self.level), self.penalty(variance) * variance)
        return self.pruned(first, variance)

    def run(self, start: MatrixFit) -> MatrixFit:
        return climb(self.settle(self.pruned(start, self.level**2)), self._after_each_swap)


Selected = tuple[MatrixFit, MatrixSearch]


def _first_levels(target: FitTarget) -> list[float]:
    """The level of the entries that no acyclic model explains; if they are few, a range of levels."""
    laid_out, order, centres = layout(target, _FIRST_LEVEL * target.scale)
    against_order = np.triu(laid_out.standardised[np.ix_(centres[order], order)], 1)
    spread = [target.scale * 10**-power for power in _LEVEL_POWERS]
    if not (count := np.count_nonzero(against_order)):
        return spread
    level = max(math.sqrt((against_order**2).sum() / count), _RESOLUTION * target.scale)
    return [level] if count >= _SOUND_SAMPLE else [level, *spread]


def select_structure(target: FitTarget, level: float | None) -> Selected:
    """The best structure found, and the search that found it. With no `level`, it is estimated."""
    levels = _first_levels(target) if level is None else [level]
    starts: dict[bytes, Selected] = {}
    for guess in levels:
        search = MatrixSearch(target, guess, known=level is not None)
        start = search.start()
        starts[start.key] = start, search
    ranked = sorted(starts.values(), key=lambda pair: pair[1].score(pair[0]))
    tried = ranked if len(target.values) <= _SMALL else ranked[:_BEST_STARTS]
    results = [(search.run(start), search) for start, search in tried]
    fit, search = min(results, key=lambda pair: pair[1].score(pair[0]))
    if level is None and search.freedom(fit):
        search = MatrixSearch(target, math.sqrt(search.variance(fit)), known=True)
        fit = search.run(fit)
    return fit, search


def shows_noise(target: FitTarget, exact_size: int, depth: int) -> bool:
    """Whether slight noise and fewer edges explain a matrix far better than an exact fit of `exact_size`.

    The matrix is balanced to have entries near 1. A dense graph whose longest path has `depth` variables
    then looks like a sparser one with errors of about 2 / depth, so errors that large are no sign of noise.
    """
    open_level = PenalisedScore(target, _SLIGHT, known=False)
    fits = []
    for level in _TRIAL_LEVELS:
        search = MatrixSearch(target, level, known=True)
        fits.append(search.settle(search.start(), 0))
    bar = open_level.exact_score(exact_size) - _CONVINCING
    convincing = sorted(
        (fit for fit in fits if fit.size < exact_size and open_level.score(fit) < bar), key=open_level.score
    )
    levels = [math.sqrt(open_level.variance(fit)) for fit in convincing]
    return bool(levels) and (
        levels[0] < min(_SLIGHT, 1 / depth) or (depth <= _SHALLOW and min(levels) < _VERY_SLIGHT)
    )
