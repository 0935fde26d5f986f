"""Finding the best fits on a given graph with no knowledge of the truth: starts, restarts and signs."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.special import chdtri

from theorycheck.core.numerics import TINY, Floats
from theorycheck.estimate.given.equations import Equations, Point, margin
from theorycheck.estimate.given.problem import Family, Likelihood, Matching, Pin, Solution
from theorycheck.estimate.matching.criterion import Criterion
from theorycheck.estimate.matching.optimiser import Effort

_ROUGH, POLISHED = Effort(steps=30, tolerance=0.02), Effort(steps=300, tolerance=1e-6)
# Enough to hand the one solution that formulas allow over to the likelihood. It ends so near the least cost.
_HASTY, _HASTY_COST = Effort(steps=30, tolerance=0.3), 1.0
# Fits whose costs differ by less than the first have found the same minimum, or tied ones. One that trails
# by more than the second is of no interest.
_SAME_COST, WINDOW = 0.1, 12.0
# The search ends once so many starts have been tried and so many of them have reached the best cost: where
# formulas show that there is one solution, and elsewhere. It ends at the most starts in any case.
_WITH_FORMULAS, _WITHOUT, _MOST_STARTS = (1, 2), (14, 3), 60
# A cost that chance exceeds less often than this may be that of a local minimum.
_PLAUSIBLE = 0.001
# The spreads of random starts around the first, in standard units.
_SCATTERS = 0.4, 0.8, 1.3
# Each node's unknowns are drawn afresh so many times, for at most so many sweeps that gain.
_REDRAWS, _SWEEPS = 3, 4
# A graph with no more moved unknowns than this is covered by whole restarts.
_SMALL = 4
_MOST_POLISHED = 8
# The share of a variance that a start gives to its noise, and the ridge of its regressions.
_OWN_SHARE, _START_RIDGE = 0.5, 0.05
# An inequality is kept by this much in standard units, and to miss that by the second costs 1.
INSIDE, _BOUND_SLACK = 1e-4, 1e-4


def first_start(equations: Equations, correlation: Floats) -> Floats:
    """The free entries that regressions give, with a sum of its children standing in for each hidden node."""
    layout = equations.layout
    free = np.where(layout.free_places < layout.count, 0.0, _OWN_SHARE)
    is_fixed = np.array([link.is_fixed for link in layout.parameters.weights.values()], dtype=bool)
    fixed = np.zeros(layout.count)
    fixed[is_fixed] = [float(link.weight) for link in layout.parameters.weights.values() if link.is_fixed]
    fixed /= equations.units[: layout.count]
    scores = np.zeros((layout.size, len(correlation)))
    scores[layout.seen] = np.eye(len(correlation))
    for node in sorted(layout.parameters.variance_of.keys() - layout.diagram.seen, reverse=True):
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
        weights[open_links] = np.linalg.solve(among + np.diag(_START_RIDGE * among.diagonal() + TINY), left)
    is_weight = layout.free_places < layout.count
    free[is_weight] = weights[layout.free_places[is_weight]]
    return free[: layout.moved]


class Search:
    """The minima of one criterion. With `freedom` degrees of freedom, a cost can be judged."""

    def __init__(
        self, family: Family, criterion: Criterion, freedom: int, unsigned: frozenset[int], seed: int
    ) -> None:
        self._unsigned = unsigned
        self.family, self.criterion, self._seed = family, criterion, seed
        self._plausible = float(chdtri(max(freedom, 1), _PLAUSIBLE)) if freedom else _SAME_COST
        self.bounds = [
            Pin(partial(margin, part), INSIDE, _BOUND_SLACK, is_bound=True)
            for part in family.layout.inequalities.values()
        ]
        self._found: list[Solution] = []

    @property
    def _best(self) -> float:
        return min((found.cost for found in self._found), default=np.inf)

    def _try(self, start: Floats, effort: Effort) -> None:
        found = Matching(self.family, self.criterion, start).solve(effort, self._best + WINDOW)
        if found is not None and self.bounds:
            start = self.oriented(found.state.unknowns)
            found = Matching(self.family, self.criterion, start, self.bounds).solve(POLISHED)
        self._found += [found] if found else []

    def _starts(self, firsts: Sequence[Floats], random: np.random.Generator) -> Iterator[Floats]:
        for number in range(_MOST_STARTS):
            first = firsts[number % len(firsts)]
            scatter = 0 if number < len(firsts) else _SCATTERS[number % len(_SCATTERS)]
            yield self._scattered(first, scatter, random)

    def _scattered(self, first: Floats, scatter: float, random: np.random.Generator) -> Floats:
        layout = self.family.layout
        steps = scatter * random.normal(size=layout.moved)
        is_weight = layout.free_places[: layout.moved] < layout.count
        moved = np.where(is_weight, first[: layout.moved] + steps, first[: layout.moved] * np.exp(steps))
        return np.concatenate([moved, random.uniform(0, np.pi, self.family.angles)])

    def run(self, firsts: Sequence[Floats], has_formulas: bool) -> list[Solution]:
        """The minima that are not far behind the best, the best first. Some may be the same."""
        random = np.random.default_rng(self._seed)
        least, hits = _WITH_FORMULAS if has_formulas else _WITHOUT
        for tried, start in enumerate(self._starts(firsts, random), 1):
            self._try(start, _HASTY if has_formulas else _ROUGH)
            best = self._best
            slack = (_HASTY_COST if has_formulas else _SAME_COST) * max(1, best / self._plausible)
            reached = sum(found.cost < best + slack for found in self._found)
            if tried >= least and (reached >= hits or (has_formulas and best < self._plausible)):
                break
        if self._found and not has_formulas and self.family.moved > _SMALL:
            self._redraw(firsts[0], random)
        ranked = sorted(
            (f for f in self._found if f.cost < self._best + WINDOW), key=lambda found: found.cost
        )
        chosen = ranked[:1] if has_formulas else self._spread_out(ranked)
        self._found = []
        is_ready = self.family.order == 2 and not self._unsigned
        polished = (self._likeliest(f) if is_ready else self.polish(f.state.unknowns) for f in chosen)
        return sorted(filter(None, polished), key=lambda found: found.cost)

    def _spread_out(self, ranked: list[Solution]) -> list[Solution]:
        """The first few whose weights differ."""
        chosen: list[Solution] = []
        marks: list[Floats] = []
        for found in ranked:
            mark = np.arctan(self.oriented(found.state.unknowns)[: self.family.layout.moved])
            if all(np.abs(mark - other).max(initial=0) > _SAME_COST / 2 for other in marks):
                chosen.append(found)
                marks.append(mark)
        return chosen[:_MOST_POLISHED]

    def _redraw(self, first: Floats, random: np.random.Generator) -> None:
        """Restart one part of the graph at a time, since whole restarts seldom get every part right."""
        layout = self.family.layout
        places = layout.free_places[: layout.moved]
        ends = [
            np.concatenate(part)[places]
            for part in ((layout.parents, layout.firsts), (layout.children, layout.seconds))
        ]
        touches = np.concatenate([ends, layout.arc_ends[:, : self.family.angles]], axis=1)
        parts = {(touches == node).any(axis=0).tobytes() for node in range(layout.size)}
        for _ in range(_SWEEPS):
            before = self._best
            for part in (np.frombuffer(part, dtype=bool) for part in sorted(parts)):
                for number in range(_REDRAWS if self._best > self._plausible else 1) if part.any() else ():
                    best = min(self._found, key=lambda found: found.cost).state.unknowns[: self.family.moved]
                    self._try(
                        np.where(part, self._scattered(first, _SCATTERS[number - 2], random), best), _ROUGH
                    )
            if self._best > before - _SAME_COST:
                return

    def polish(self, start: Floats) -> Solution | None:
        """The minimum near `start`; at order 2, that of the Gaussian likelihood."""
        family, start = self.family, self.oriented(start)
        found = Matching(family, self.criterion, start, self.bounds).solve(
            POLISHED if family.order > 2 else _ROUGH
        )
        return found if found is None or family.order > 2 else self._likeliest(found)

    def _likeliest(self, found: Solution) -> Solution | None:
        family, unknowns = self.family, found.state.unknowns
        if found.cost < POLISHED.tolerance:
            return found
        if (likely := Likelihood(family, self.criterion, unknowns, self.bounds).solve(POLISHED)) is None:
            # A graph that fits badly can leave no covariance matrix at all, until its noises are made plain.
            layout, unknowns = family.layout, unknowns.copy()
            noises = layout.free_places[layout.moved :] - layout.count
            is_variance = (layout.firsts == layout.seconds)[noises]
            unknowns[family.moved :] = (np.abs(unknowns[family.moved :]) + _OWN_SHARE) * is_variance
            likely = Likelihood(family, self.criterion, unknowns, self.bounds).solve(POLISHED)
        return likely

    def oriented(self, unknowns: Floats) -> Floats:
        """The moved unknowns, in which each latent with an open sign has the one that keeps the inequalities,
        or else the one that makes its strongest weight positive."""
        family, layout = self.family, self.family.layout
        moved, angles = unknowns[: layout.moved], unknowns[layout.moved : family.moved]

        def preference(point: Point, latent: int) -> tuple[int, float]:
            weights = point.entries[: layout.count][layout.parents == latent]
            return sum(pin.quantity(point)[0] >= 0 for pin in self.bounds), max(weights, key=abs, default=0)

        for latent in sorted(self._unsigned, reverse=True):
            here = family.equations.at(np.pad(moved, (0, len(layout.free) - layout.moved)))
            there = family.equations.at(here.free * layout.factors(latent, -1)[layout.free_places])
            if preference(there, latent) > preference(here, latent):
                moved = there.free[: layout.moved]
                angles = np.where(
                    (layout.arc_ends[:, : family.angles] == latent).any(axis=0), -angles, angles
                )
        return np.concatenate([moved, angles])
