"""Choosing a structure for a noisy matrix by a penalised fit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from theorycheck.recovery.noisy.least_squares import MatrixFit, Target
from theorycheck.recovery.noisy.starts import choose_centres, column_order, mass_against_order, regress_rows

MOST_ROWS = 200
EDGE_ODDS = 4.0
# While the level is open, a dropped edge can pass for noise and so excuse the next. Lower odds prevent that.
LENIENT_ODDS = 0.0
# A move is refitted in full if its first-order effect on the score is below this.
_MARGIN = 6.0
_TRIED_MOVES = 8
_TESTED_ADDITIONS = 600
_SOUND_SAMPLE = 8
_SMALL = 8
_SLIGHT = 0.15
_CONVINCING = 6
_RESOLUTION = 1e-13


def _code_length(hits: int, total: int) -> float:
    """-2 log of the chance of a pattern of hits whose rate is unknown (Jeffreys' prior)."""
    logarithm = math.lgamma(hits + 0.5) + math.lgamma(total - hits + 0.5) - math.lgamma(total + 1)
    return -2 * (logarithm - math.log(math.pi))


@dataclass(frozen=True, eq=False)
class PenalisedScore:
    """-2 log of a structure's approximate posterior. `level` is the noise level, or a first guess at it."""

    target: Target
    level: float
    known: bool

    def freedom(self, fit: MatrixFit) -> int:
        """The residual degrees of freedom. An exact 0 carries no noise, so it does not count."""
        return max(int(np.count_nonzero(self.target.values)) - len(fit.parameters), 0)

    def variance(self, fit: MatrixFit) -> float:
        if self.known or not (freedom := self.freedom(fit)):
            return self.level**2
        return max(fit.squares / freedom, (_RESOLUTION * self.target.scale) ** 2)

    @property
    def _odds(self) -> float:
        """The prior odds against an edge grow with the number of possible parents."""
        return (EDGE_ODDS if self.known else LENIENT_ODDS) + 2 * math.log(
            max(self.target.values.shape[1] / 4, 1)
        )

    def penalty(self, variance: float) -> float:
        """What an edge must explain, in variances: its prior odds and the precision of its weight."""
        return self._odds + max(math.log(self.target.scale**2 / variance), 0)

    def __call__(self, fit: MatrixFit) -> float:
        variance, scale = self.variance(fit), self.target.scale
        if self.known:
            misfit = fit.squares / variance + fit.size * self.penalty(variance)
        else:
            misfit = self.freedom(fit) * math.log(variance / scale**2) + fit.squares / variance
            misfit += fit.size * self._odds
        # Where exact zeros fall is evidence too, unless they fall at random.
        present = self.target.values != 0
        pattern = sum(
            _code_length(int(present[part].sum()), int(part.sum())) for part in (fit.support, ~fit.support)
        )
        return misfit + pattern + self.penalty(variance) * self._cancellations(fit, variance)

    def exact_score(self, size: int) -> float:
        """The score of a structure with `size` edges whose support and entries are exactly the matrix's."""
        present = int(np.count_nonzero(self.target.values))
        return (
            size * self._odds
            + _code_length(present, present)
            + _code_length(0, self.target.values.size - present)
        )

    def _cancellations(self, fit: MatrixFit, variance: float) -> int:
        """The edges whose total effect vanishes, against faithfulness (a)."""
        total, direct = fit.fitted**2, (fit.coefficients * fit.pivots) ** 2
        return int(
            np.count_nonzero(fit.edges & (self.target.weighted(total) < 6 * variance) & (9 * total < direct))
        )


class MatrixSearch:
    """Local search by adding, deleting and replacing edges, and by swapping one or two centres."""

    def __init__(self, criterion: PenalisedScore) -> None:
        self.criterion = criterion

    def refit(self, fit: MatrixFit, variance: float) -> MatrixFit:
        return fit.refined(0.02 * variance)

    def prune(self, fit: MatrixFit, variance: float) -> MatrixFit:
        fit = self.refit(fit, variance)
        price = self.criterion.penalty(variance) * variance
        while (smaller := fit.pruned(price)) is not fit:
            smaller = self.refit(smaller, variance)
            if smaller.squares - fit.squares > 1.5 * price * (fit.size - smaller.size):
                # The first-order forecast was wrong, so the edges are left to go one by one.
                break
            fit = smaller
        return fit

    def edits(self, fit: MatrixFit, margin: float, most: int) -> Iterator[MatrixFit]:
        """The refitted neighbours that one edge added, deleted or replaced gives, most promising first."""
        variance = self.criterion.variance(fit)
        price = self.criterion.penalty(variance) * variance
        absent = fit.additions(_TESTED_ADDITIONS)
        # The last row stands for no deletion and the last column for no addition.
        changes = np.full((fit.size + 1, len(absent.gains) + 1), np.inf)
        changes[:-1, -1] = fit.deletion_costs - price
        changes[-1, :-1] = price - absent.gains
        changes[:-1, :-1] = absent.deletion_costs - absent.gains
        promising = np.flatnonzero(changes < margin * variance)
        for move in promising[np.argsort(changes.flat[promising], kind="stable")[:most]]:
            delete, add = divmod(int(move), changes.shape[1])
            edited = fit.edited(
                absent.edge(add) if add < len(absent.gains) else None, delete if delete < fit.size else None
            )
            yield self.refit(edited, variance)

    def settle(self, fit: MatrixFit, margin: float = _MARGIN) -> MatrixFit:
        """The best fit that edits of single edges lead to."""
        while True:
            bar = self.criterion(fit) - 0.05
            better = next(
                (new for new in self.edits(fit, margin, _TRIED_MOVES) if self.criterion(new) < bar), None
            )
            if better is None:
                return fit
            fit = better

    def swap(self, fit: MatrixFit, leaf: int, column: int) -> MatrixFit:
        return self.settle(self.prune(fit.swapped(leaf, column), self.criterion.variance(fit)), 0)

    def _better_centres(self, fit: MatrixFit, leaf: int, column: int) -> MatrixFit | None:
        bar = self.criterion(fit) - 0.05
        first = self.swap(fit, leaf, column)
        if (value := self.criterion(first)) < bar:
            return first
        if value > bar + 1.5 * self.criterion.penalty(self.criterion.variance(fit)) + _MARGIN:
            return None
        # Two swaps can pay where neither does alone, if the second is among the children of the first.
        changed = first.edges[:, column] | fit.edges[:, column]
        changed[[leaf, fit.centres[column]]] = False
        for other, place in first.swaps():
            near = changed[other] or changed[first.centres[place]]
            if place != column and near and self.criterion(second := self.swap(first, other, place)) < bar:
                return second
        return None

    def run(self, start: MatrixFit) -> MatrixFit:
        fit = self.settle(self.prune(start, self.criterion.level**2))
        improved = True
        while improved:
            improved = False
            for swap in fit.swaps():
                if swap in fit.swaps() and (better := self._better_centres(fit, *swap)) is not None:
                    fit, improved = self.settle(better), True
        return fit


def _start(criterion: PenalisedScore) -> MatrixFit:
    target, level = criterion.target, criterion.level
    order = column_order(target, level)
    centres = choose_centres(target, order, level)
    return regress_rows(target, order, centres, criterion.penalty(level**2) * level**2)


def _first_levels(target: Target) -> list[float]:
    """The level of the entries that no acyclic model explains; if they are few, a ladder of levels."""
    level, count = 0.05 * target.scale, 0
    for _ in range(3):
        order = column_order(target, level)
        squares, count = mass_against_order(target, order, choose_centres(target, order, level))
        if not count:
            break
        level = max(math.sqrt(squares / count), _RESOLUTION * target.scale)
    if count >= _SOUND_SAMPLE:
        return [level]
    ladder = [target.scale * 10**-power for power in (1, 1.5, 2, 2.5, 3, 4, 6, 9)]
    return [level, *ladder] if count else ladder


def select_structure(target: Target, level: float | None) -> tuple[MatrixFit, MatrixSearch]:
    """The best structure found, and the search that found it. With no `level`, it is estimated."""
    levels = _first_levels(target) if level is None else [level]
    starts: dict[bytes, tuple[MatrixFit, MatrixSearch]] = {}
    for guess in levels:
        search = MatrixSearch(PenalisedScore(target, guess, known=level is not None))
        start = search.prune(_start(search.criterion), guess**2)
        starts[start.key] = start, search
    ranked = sorted(starts.values(), key=lambda pair: pair[1].criterion(pair[0]))
    # A start with the wrong centres ranks low until they are swapped, so a small matrix tries them all.
    tried = ranked if len(target.values) <= _SMALL else ranked[:2]
    results = [(search.run(start), search) for start, search in tried]
    fit, search = min(results, key=lambda pair: pair[1].criterion(pair[0]))
    if level is None and search.criterion.freedom(fit):
        search = MatrixSearch(PenalisedScore(target, math.sqrt(search.criterion.variance(fit)), known=True))
        fit = search.run(fit)
    return fit, search


def shows_noise(target: Target, exact_size: int, depth: int) -> bool:
    """Whether slight noise and fewer edges explain a matrix far better than an exact fit of `exact_size`.

    The matrix is balanced to have entries near 1. A dense graph whose longest path has `depth` variables
    then looks like a sparser one with errors of about 2 / depth, so errors that large are no sign of noise.
    """
    open_level = PenalisedScore(target, _SLIGHT, known=False)
    fits = []
    for level in (0.3, 0.15, 0.07, 0.03, 0.01, 1e-3, 1e-5):
        search = MatrixSearch(PenalisedScore(target, level, known=True))
        fits.append(search.settle(search.prune(_start(search.criterion), level**2), 0))
    bar = open_level.exact_score(exact_size) - _CONVINCING
    convincing = sorted(
        (fit for fit in fits if fit.size < exact_size and open_level(fit) < bar), key=open_level
    )
    levels = [math.sqrt(open_level.variance(fit)) for fit in convincing]
    # A shallow graph has no faint edges, so there any very slight error counts.
    return bool(levels) and (levels[0] < min(_SLIGHT, 1 / depth) or (depth <= 5 and min(levels) < 0.012))
