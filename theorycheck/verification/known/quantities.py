"""The value of a weight or an effect, in one rival or all through a case."""

from collections.abc import Callable, Collection
from typing import NamedTuple, Protocol

from theorycheck.core.limits import Budget
from theorycheck.models.constraints import Edge
from theorycheck.verification.known.linear import propagated
from theorycheck.verification.known.networks import Network
from theorycheck.verification.known.settings import Setting

# A number, with the directions of the ends that it takes its units from; None if there is no value.
Value = int | tuple[int, ...] | None


class Solution(Protocol):
    def way(self, node: str) -> int: ...
    def scale(self, node: str) -> int: ...
    def weight(self, edge: Edge) -> int: ...


def path_sum(
    graph: Network, weight: Callable[[Edge], int], cause: str, outcome: str, budget: Budget
) -> int | None:
    """The effect of setting `cause`, from the weights on the paths to `outcome` alone."""
    if cause == outcome or not graph.leads(cause, outcome):
        return int(cause == outcome)
    budget.spend(len(graph.nodes))
    between = dict.fromkeys(n for n in graph.nodes if graph.leads(cause, n) and graph.leads(n, outcome))
    out = {n: {c: weight((n, c)) for c in graph.children[n] if c in between} for n in between}
    columns = propagated(out, {cause: -1, outcome: -2}, graph.point.prime, budget)
    if columns is None or -1 not in columns[cause]:
        return None
    return graph.point.ratio(columns[cause].get(-2, 0), columns[cause][-1])


class Quantity(NamedTuple):
    """An effect or a weight. An end of a weight that is `unscaled` is measured in its direction's units."""

    is_effect: bool
    ends: Edge
    unscaled: Collection[str] = ()

    def value(self, setting: Setting, solution: Solution) -> Value:
        return self._effect(setting, solution) if self.is_effect else self._weight(setting, solution)

    def _weight(self, setting: Setting, solution: Solution) -> Value:
        weight, (parent, child) = solution.weight(self.ends), self.ends
        if not (loose := [node for node in self.ends if node in self.unscaled]):
            return weight
        up, down = ((solution.scale(n) or 1) if n in loose else 1 for n in (child, parent))
        return setting.point.ratio(weight * up, down), *map(solution.way, loose)

    def _effect(self, setting: Setting, solution: Solution) -> Value:
        graph, (cause, outcome) = setting.graph, self.ends
        # An effect on a row is in the cause's column, which needs fewer nodes to be settled.
        if cause != outcome and graph.leads(cause, outcome) and outcome in graph.rows:
            if cause in graph.rows:
                top, bottom = (setting.entry(solution.way(cause), name) for name in (outcome, cause))
                return setting.point.ratio(top, bottom) if bottom else None
            if not graph.is_looped(cause):
                entry = setting.entry(solution.way(cause), outcome)
                return entry and entry * solution.scale(cause) % setting.prime
        return path_sum(graph, solution.weight, cause, outcome, setting.budget)
