"""The search when the sources are dependent: each graph is scored with the allowance that suits it."""

from collections.abc import Callable

import numpy as np

from theorycheck.core.numerics import climb
from theorycheck.estimate.graph.disturbances import of_structure
from theorycheck.estimate.graph.search import LEAST_GAIN, GraphSearch
from theorycheck.estimate.graph.starts import placed
from theorycheck.estimate.graph.weighted import FittedGraph, WeightedGraph, fit_structure
from theorycheck.estimate.matching.cumulants import Cumulants
from theorycheck.estimate.matching.dependence import Variances, allow
from theorycheck.estimate.matching.disturbances import Disturbances

# The neighbours that are heard with their own allowance, if they are within this many penalties.
_RIVALS, _RIVAL_LAG = 5, 4
# The updates of the allowance between fits of the weights, and such rounds for each purpose.
_UPDATES = 3
GLANCE, _USUAL = 1, 2
# Rounds of climbing times statistics. Data that no linear model fits would otherwise be searched for hours.
_BUDGET, _LEAST_ROUNDS = 9_000, 14


class DependentSearch(GraphSearch):
    """Improves graphs and their allowances for these `terms` together, within one budget."""

    terms: Callable[[Cumulants, WeightedGraph], Disturbances] = staticmethod(of_structure)
    _rounds = 0

    @property
    def exhausted(self) -> bool:
        return self._rounds >= max(_LEAST_ROUNDS, _BUDGET // len(self.criterion.cumulants.index))

    def adapt(self, structure: WeightedGraph, rounds: int = _USUAL, rival: float = np.inf) -> FittedGraph:
        """Fit the weights and the allowance in turn."""
        variances: Variances = {}
        for updates in (0, *[_UPDATES] * rounds):
            terms = self.terms(self.criterion.cumulants, structure)
            allowance = allow(structure.linearised(self.criterion), terms, variances, updates)
            fitted = fit_structure(allowance.criterion, structure, rival=rival, price=allowance.price)
            structure, variances = fitted.structure, allowance.variances
        return fitted

    def under(self, found: FittedGraph) -> GraphSearch:
        return GraphSearch(found.criterion, self.knowledge, self.penalty, found.price)

    def settle(self, start: WeightedGraph, rival: float = np.inf) -> FittedGraph:
        return self.pruned(self.adapt(placed(self.knowledge, start), GLANCE))

    def pruned(self, found: FittedGraph) -> FittedGraph:
        return self.adapt(self.under(found).prune(found).structure)

    def climb(self, fitted: FittedGraph) -> FittedGraph:
        return climb(fitted, self._improved, None, self._summits)

    def _improved(self, found: FittedGraph) -> FittedGraph | None:
        if self.exhausted:
            return None
        self._rounds += 1
        search, goal = self.under(found), self.score(found) - LEAST_GAIN
        climbed = search.climb(found).structure
        if (
            climbed.key != found.structure.key
            and self.score(better := self.adapt(climbed, _USUAL + 1)) < goal
        ):
            return better
        # An allowance flatters the graph that it was fitted to, so close rivals are heard with their own.
        rivals = (
            self.settle(rival.structure)
            for rival in search.neighbours(found, _RIVAL_LAG * self.penalty)[:_RIVALS]
        )
        return next((rival for rival in rivals if self.score(rival) < goal), None)
