"""The search when the sources are dependent: each graph is scored with the allowance that suits it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from theorycheck.estimate.criterion import Criterion
from theorycheck.estimate.dependence import Allowance, Variances, allow
from theorycheck.estimate.disturbances import of_structure
from theorycheck.estimate.search import Search
from theorycheck.estimate.structure import EdgeWeights, Fitted, Knowledge, Structure, fit_structure

_ROUNDS = 8
_RIVALS = 5


@dataclass(frozen=True)
class Adapted:
    """A fit under its own allowance. `score` is a penalised marginal likelihood, comparable across graphs."""

    fitted: Fitted
    allowance: Allowance
    score: float


class TolerantSearch:
    def __init__(self, strict: Criterion, knowledge: Knowledge, penalty: float) -> None:
        self.strict = strict
        self.knowledge = knowledge
        self._penalty = penalty
        self._climbed: dict[bytes, Adapted] = {}

    def best(self, starts: Iterable[Structure], climbs: int) -> Adapted:
        """Settle every start, and climb from the best few."""
        settled = sorted((self._settle(start) for start in starts), key=lambda found: found.score)
        return min((self._climb(found) for found in settled[:climbs]), key=lambda found: found.score)

    def adapt(self, structure: Structure, rounds: int = 2) -> Adapted:
        """Fit the weights and the allowance in turn."""
        variances: Variances = {}
        for updates in (0, *[3] * rounds):
            terms = of_structure(self.strict.cumulants, structure)
            allowance = allow(self.strict, EdgeWeights(self.strict, structure), terms, variances, updates)
            fitted = fit_structure(allowance.criterion, structure)
            structure, variances = fitted.structure, allowance.variances
        return Adapted(fitted, allowance, self._search(allowance).score(fitted) + allowance.price)

    def _search(self, allowance: Allowance) -> Search:
        return Search(allowance.criterion, self.knowledge, self._penalty)

    def _settle(self, start: Structure) -> Adapted:
        found = self.adapt(start, rounds=1)
        pruned = self._search(found.allowance).prune(found.fitted)
        return self.adapt(pruned.structure)

    def _climb(self, found: Adapted) -> Adapted:
        visited = []
        for _ in range(_ROUNDS):
            edges = found.fitted.structure.edges
            known = self._climbed.get(edges.tobytes())
            if known is not None and known.score < found.score + self._penalty:
                found = known
                break
            visited.append(edges.tobytes())
            better = self._improved(found)
            if better is None:
                break
            found = better
        self._climbed.update(dict.fromkeys(visited, found))
        return found

    def _improved(self, found: Adapted) -> Adapted | None:
        search, goal = self._search(found.allowance), found.score - 1
        climbed = search.climb(found.fitted).structure
        moved = not np.array_equal(climbed.edges, found.fitted.structure.edges)
        if moved and (better := self.adapt(climbed, rounds=3)).score < goal:
            return better
        # An allowance flatters the graph that it was fitted to, so close rivals are heard with their own.
        for rival in search.neighbours(found.fitted, 4 * self._penalty)[:_RIVALS]:
            if (better := self._settle(rival.structure)).score < goal:
                return better
        return None
