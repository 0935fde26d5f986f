"""Finding the best fits on a given graph with no knowledge of the truth: starts, restarts and signs."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from operator import attrgetter

import numpy as np
from scipy.special import chdtri

from theorycheck.core.numerics import TINY, Floats
from theorycheck.estimate.given.equations import Equations, Point, Quantity
from theorycheck.estimate.given.precision import Local, solve
from theorycheck.estimate.given.problem import Family, Pin, likelihood
from theorycheck.estimate.matching.criterion import Criterion
from theorycheck.estimate.matching.optimiser import Effort

ROUGH, POLISHED = Effort(steps=30, tolerance=0.02), Effort(steps=300, tolerance=1e-6)
IN_PLACE = Effort(steps=1, tolerance=np.inf)
# Enough to hand the one solution that formulas allow over to the likelihood. It ends so near the least cost.
_HASTY, _HASTY_COST = Effort(steps=30, tolerance=0.3), 1.0
# Fits whose costs differ by less than the first have found the same minimum, or tied ones. One that trails
# by more than the second is of no interest.
_SAME_COST, WINDOW = 0.1, 12.0
# The search ends once so many starts have been tried and so many of them have reached the best cost: where
# formulas show that there is one solution, and elsewhere. It ends at the most starts in any case.
_WITH_FORMULAS, _WITHOUT, _MOST_STARTS = (1, 3), (14, 3), 60
# A cost that chance exceeds less often than this may be that of a local minimum.
_PLAUSIBLE = 0.001
# The spreads of random starts around the first, in standard units.
_SCATTERS = 0.4, 0.8, 1.3
# Each node's unknowns are drawn afresh for at most so many sweeps that gain.
_SWEEPS = 4
# A graph with no more moved unknowns than this is covered by whole restarts.
_SMALL = 4
_MOST_POLISHED = 8
# The share of a variance that a start gives to its noise, and the ridge on a hidden node's stand-in.
_OWN_SHARE, _START_RIDGE = 0.5, 0.05
# An inequality is kept by this much in standard units, and to miss that by the second costs 1.
_INSIDE, _BOUND_SLACK = 1e-4, 1e-4


def first_start(equations: Equations, correlation: Floats) -> Floats:
    """The free entries that regressions give, with a sum of its children standing in for each hidden node."""
    layout = equations.layout
    is_fixed = np.array([link.is_fixed for link in layout.diagram.links], dtype=bool)
    fixed = equations.fixed[: layout.count] * is_fixed
    scores = np.zeros((layout.size, len(correlation)))
    scores[layout.seen] = np.eye(len(correlation))
    for node in sorted(set(range(layout.size)) - layout.diagram.seen, reverse=True):
        links = sorted(np.flatnonzero(layout.parents == node), key=lambda link: not is_fixed[link])
        if links:
            below = scores[layout.children[links[:1] if node in layout.diagram.indicator_of else links]]
            with_first = below @ correlation @ below[0]
            score = np.sign(with_first) @ below
            size = score @ correlation @ score + TINY
            slope = score @ correlation @ below[0] / size
            scores[node] = score * (slope / fixed[links[0]] if is_fixed[links[0]] else size**-0.5)
    covariance, weights = scores @ correlation @ scores.T, fixed.copy()
    for child in np.unique(layout.children[~is_fixed]):
        open_links = np.flatnonzero((layout.children == child) & ~is_fixed)
        parents, into = layout.parents[open_links], layout.children == child
        among = covariance[parents][:, parents]
        left = covariance[parents, child] - covariance[parents][:, layout.parents[into]] @ fixed[into]
        ridge = _START_RIDGE * among.diagonal() * ~np.isin(parents, layout.seen) + TINY
        weights[open_links] = np.linalg.solve(among + np.diag(ridge), left)
    return np.pad(weights, (0, len(layout.pairs)), constant_values=_OWN_SHARE)[layout.free[: layout.moved]]


def bound(equations: Equations, quantity: Quantity, inside: float = 0) -> Pin:
    """Keeps a quantity above 0, by `inside` standard units."""
    somewhere = equations.at(np.linspace(1, 2, len(equations.layout.free)) * _OWN_SHARE)
    unit = float(np.linalg.norm(somewhere.read(quantity)[1])) or 1.0
    return Pin(quantity, inside * unit, _BOUND_SLACK * unit, is_bound=True)


class Search:
    """The minima of one criterion. With `freedom` degrees of freedom, a cost can be judged."""

    def __init__(
        self, family: Family, criterion: Criterion, freedom: int, unsigned: frozenset[int], seed: int
    ) -> None:
        self._unsigned = unsigned
        self.family, self.criterion, self._random = family, criterion, np.random.default_rng(seed)
        self._plausible = float(chdtri(max(freedom, 1), _PLAUSIBLE)) if freedom else _SAME_COST
        self.bounds = [bound(family.equations, part, _INSIDE) for part in family.layout.inequalities.values()]
        self._found: list[Local] = []
        self.within_bounds = partial(solve, family, criterion, pins=self.bounds)

    @property
    def _best(self) -> float:
        return min((found.cost for found in self._found), default=np.inf)

    def _try(self, start: Floats, effort: Effort) -> None:
        found = solve(self.family, self.criterion, start, effort, rival=self._best + WINDOW)
        if found is not None and self.bounds:
            found = self.within_bounds(self.oriented(found.state.unknowns), POLISHED)
        self._found += [found] if found else []

    def _scattered(self, first: Floats, scatter: float) -> Floats:
        layout = self.family.layout
        steps = scatter * self._random.normal(size=layout.moved)
        return np.where(layout.free[: layout.moved] < layout.count, first + steps, first * np.exp(steps))

    def run(self, firsts: Sequence[Floats], has_formulas: bool) -> list[Local]:
        """The minima that are not far behind the best, the best first. Some may be the same."""
        layout = self.family.layout
        if has_formulas and layout.size == len(layout.seen) and (found := self._exact(firsts[0])):
            return [found]
        least, hits = _WITH_FORMULAS if has_formulas else _WITHOUT
        for number in range(_MOST_STARTS):
            scatter = 0 if number < len(firsts) else _SCATTERS[number % len(_SCATTERS)]
            self._try(
                self._scattered(firsts[number % len(firsts)], scatter), _HASTY if has_formulas else ROUGH
            )
            best = self._best
            slack = (_HASTY_COST if has_formulas else _SAME_COST) * max(1, best / self._plausible)
            reached = sum(found.cost < best + slack for found in self._found)
            if number + 1 >= least and (reached >= hits or (has_formulas and best < self._plausible)):
                break
        if self._found and not has_formulas and layout.moved > _SMALL:
            self._redraw(firsts[0])
        distinct: dict[bytes, Local] = {}
        for found in sorted(self._found, key=attrgetter("cost")):
            if found.cost < self._best + WINDOW:
                distinct.setdefault(
                    (np.arctan(self.oriented(found.state.unknowns)).round(1) + 0).tobytes(), found
                )
        chosen = islice(distinct.values(), 1 if has_formulas else _MOST_POLISHED)
        is_ready = self.family.order == 2 and not self._unsigned
        polished = (self._likeliest(f) if is_ready else self.polish(f.state.unknowns) for f in chosen)
        return sorted(filter(None, polished), key=attrgetter("cost"))

    def _exact(self, first: Floats) -> Local | None:
        """The regressions, if their residuals' covariances are those of the noises."""
        family, layout = self.family, self.family.layout
        state = family.state(np.resize(first, family.count), family.cumulants.basis)
        noises = np.linalg.inv(state.columns.T @ state.columns)[layout.firsts, layout.seconds]
        start = np.append(first, noises[family.places[layout.moved :]])
        found = self.within_bounds(start, IN_PLACE, method=likelihood)
        return found if found and found.cost < POLISHED.tolerance else None

    def _redraw(self, first: Floats) -> None:
        """Restart one part of the graph at a time, since whole restarts seldom get every part right."""
        layout = self.family.layout
        ends = np.hstack([[layout.parents, layout.children], [layout.firsts, layout.seconds]])
        parts = (ends[:, layout.free[: layout.moved], None] == np.arange(layout.size)).any(axis=0).T
        for _ in range(_SWEEPS):
            before = self._best
            for part in filter(any, np.unique(parts, axis=0)):
                for scatter in _SCATTERS if self._best > self._plausible else _SCATTERS[1:2]:
                    best = min(self._found, key=attrgetter("cost")).state.unknowns[: layout.moved]
                    self._try(np.where(part, self._scattered(first, scatter), best), ROUGH)
            if self._best > before - _SAME_COST:
                return

    def polish(self, start: Floats) -> Local | None:
        """The minimum near `start`; at order 2, that of the Gaussian likelihood."""
        if self.family.order > 2:
            return self.within_bounds(self.oriented(start), POLISHED)
        found = self.within_bounds(self.oriented(start), ROUGH)
        return found and self._likeliest(found)

    def _likeliest(self, found: Local) -> Local | None:
        if found.cost < POLISHED.tolerance:
            return found
        # A graph that fits badly can leave no covariance matrix at all, until its noises are made plain.
        layout, unknowns = self.family.layout, found.state.unknowns
        noises = (abs(unknowns) + _OWN_SHARE) * (layout.free < layout.count + layout.size)
        plain = np.append(unknowns[: layout.moved], noises[layout.moved :])
        fits = (self.within_bounds(start, POLISHED, method=likelihood) for start in (unknowns, plain))
        return next(filter(None, fits), None)

    def oriented(self, unknowns: Floats) -> Floats:
        """The moved unknowns, in which each latent with an open sign has the one that keeps the inequalities,
        or else the one that makes its strongest weight positive."""
        family, layout = self.family, self.family.layout
        moved = unknowns[: layout.moved]

        def preference(point: Point, latent: int) -> tuple[int, float]:
            weights = point.entries[: layout.count][layout.parents == latent]
            return sum(point.read(pin.quantity)[0] >= 0 for pin in self.bounds), max(
                weights, key=abs, default=0
            )

        for latent in sorted(self._unsigned, reverse=True):
            here = family.equations.at(np.pad(moved, (0, len(layout.free) - layout.moved)))
            there = family.equations.at(here.free * layout.factors(latent, -1)[layout.free])
            if preference(there, latent) > preference(here, latent):
                moved = there.free[: layout.moved]
        return moved
