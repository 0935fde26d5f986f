"""What the fit of a given graph says about one that a search has proposed, near the search's own weights."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import sympy

from theorycheck.estimate.effects import Estimate, wald_estimate
from theorycheck.estimate.given.equations import Equations, Layout, TotalEffect
from theorycheck.estimate.given.plan import Plan
from theorycheck.estimate.given.precision import Local, solve
from theorycheck.estimate.given.problem import Family
from theorycheck.estimate.given.search import IN_PLACE
from theorycheck.estimate.matching.criterion import Criterion, given_criterion
from theorycheck.estimate.matching.optimiser import Effort
from theorycheck.estimate.preparation import StandardTable, table_arithmetic
from theorycheck.models.bidirected import two_child_roots
from theorycheck.models.constraints import Edge
from theorycheck.models.model import Model, changed


@dataclass(frozen=True)
class Evidence:
    """A table, and the criterion by which a graph was chosen for it."""

    table: StandardTable
    criterion: Criterion

    @cached_property
    def _by_covariances(self) -> "Evidence":
        return Evidence(self.table, given_criterion(self.table.scores, 2))

    def near(self, model: Model, layout: Layout, effort: Effort = IN_PLACE) -> Local:
        """The graph of `layout` fitted from the weights of `model`, and from 0 for its further edges."""
        latents = (name for name, kind in model.kinds.items() if kind == "latent")
        units = dict(zip(self.table.names, self.table.units.tolist(), strict=True))
        equations = Equations(layout, units | dict.fromkeys(latents, 1.0))
        weights = np.array([float(model.edges.get(edge, 0)) for edge in layout.diagram.model.edges])
        family = Family(equations, self.criterion.cumulants)
        if found := solve(family, self.criterion, weights / equations.units[: len(weights)], effort):
            return found
        raise np.linalg.LinAlgError

    @table_arithmetic()
    def standard_errors(self, model: Model) -> dict[Edge, float]:
        layout = Layout(model)
        local, latents = self.near(model, layout), [layout.diagram.names[n] for n in layout.diagram.latents]
        return {edge: local.with_error(layout.standardised(edge, latents))[1] for edge in model.edges}

    @table_arithmetic()
    def effect(self, model: Model, cause: str, outcome: str, forbidden: Container[Edge]) -> Estimate:
        """The set also has the interval from one step toward the graph with the edges too weak to be chosen.

        If covariances identify the effect there, the step takes only those, and so allows any dependence.
        """

        def effect_in(layout: Layout) -> TotalEffect:
            return TotalEffect(layout.node[cause], layout.node[outcome])

        value, error = self.near(model, layout := Layout(model)).with_error(effect_in(layout))
        absent = (edge for edge in _overlooked(model, layout, cause) if edge not in forbidden)
        plan = Plan(changed(model, edges={**dict.fromkeys(absent, sympy.S.One), **model.edges}))
        quantity = effect_in(plan.layout)
        evidence = self._by_covariances if plan.is_settled(quantity, 2) else self
        wider = wald_estimate(*evidence.near(model, plan.layout).stepped(quantity))
        return wald_estimate(value, error or wider.standard_error).with_more(wider.intervals)

    @table_arithmetic()
    def by_instruments(self, model: Model, cause: str, outcome: str) -> list[Estimate]:
        """The effect if a parent of the outcome is an instrument, where a latent or an error tangles the two.

        That takes a second such source, which few tables can tell from none.
        """
        is_confounded = {cause, outcome} in map(set, two_child_roots(model.kinds, model.edges).values())
        if not is_confounded and not (model.kinds[cause] == "measured" and (cause, outcome) in model.edges):
            return []
        local = self._by_covariances.near(model, layout := Layout(model))
        weight = defaultdict(int, {edge: layout.entry(edge) for edge in model.edges})
        found = []
        for parent in (
            p for p, child in model.edges if child == outcome and p != cause and p in self.table.names
        ):
            on_cause, on_outcome = weight[parent, cause], weight[parent, outcome]
            if first_stage := on_cause + weight[outcome, cause] * on_outcome:
                found.append((on_outcome + weight[cause, outcome] * on_cause) / first_stage)
        return [wald_estimate(*local.stepped(ratio)) for ratio in found]

    def regression(self, cause: str, outcome: str) -> Estimate:
        """The plain slope, with White's (1980) error."""
        first, second = map(self.table.names.index, (cause, outcome))
        x, y, units = self.table.scores[:, first], self.table.scores[:, second], self.table.units
        slope, unit = x @ y / len(x), units[second] / units[first]
        return wald_estimate(
            float(slope * unit), float(np.linalg.norm(x * (y - slope * x) / len(x)) * abs(unit))
        )


def _overlooked(model: Model, layout: Layout, cause: str) -> Iterable[Edge]:
    """The edges out of `cause` and those that a regression would estimate, in an order with `cause` early.

    An edge that an instrument or an indicator lacks is not among them: the graph rests on its absence.
    """
    kinds = model.kinds
    is_above = layout.reaches[layout.node[cause]]
    columns = (name for name in model.causal_order if kinds[name] != "latent")
    order = sorted(columns, key=lambda name: not is_above[layout.node[name]])
    tangled = {child for parent, child in model.edges if kinds[parent] != "observed"}
    return (
        (parent, child)
        for parent, child in combinations(order, 2)
        if parent == cause or (kinds[parent] == "observed" and child not in tangled)
    )
