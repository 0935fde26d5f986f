"""A true model and the graph that an analyst assumes: their columns, and the quantities that are asked for.

Two models with independent non-Gaussian noises give one distribution only if their columns have the same
directions (Kagan, Linnik and Rao 1973). That is all that the checks with a known graph take on trust.
"""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Protocol

from theorycheck.core import limits
from theorycheck.core.limits import Budget
from theorycheck.models.constraints import Edge
from theorycheck.models.model import constraints_of, gaussian_errors
from theorycheck.verification.arithmetic import STEPS, Form, Row, System, Weights, fresh_budget
from theorycheck.verification.context import Context, Rejected, expect

# Directions are numbered from 1, and this stands for a column of zeros.
ZERO = 0

# A number, with the directions of the ends that it takes its units from; None if there is no value.
Value = int | tuple[int, ...] | None
Values = tuple[Value, ...]
Columns = dict[str, Form]
Weighting = Callable[[Edge], int]


class Network:
    """The model of `text`. A measured variable is hidden, and has a seen child of fixed weight 1.

    `rows` has the key in a column of each variable that is not latent, and `seen` that of each seen node.
    `keys` adds one for each other node.
    """

    def __init__(self, context: Context, text: str) -> None:
        self.model, typed, self.point = context.parsed(text), context.as_typed(text), context.point
        limits.enforce(len(typed.kinds), limits.KNOWN_VARIABLES, "variables for a known graph")
        limits.enforce(len(typed.weights), limits.KNOWN_EDGES, "edges for a known graph")
        self.latents, self.errors = typed.latents, typed.errors
        fixed, self.ties, self.others = self.constraints = constraints_of(self.model)
        self.measurements = {(name, label): 1 for label, name in self.errors.items()}
        self.weights = typed.weights | self.measurements
        self.fixed = {edge: self.weights[edge] for edge in (*sorted(fixed), *self.measurements)}
        # What two texts of one graph have in common.
        self.content = (
            typed.kinds,
            typed.weights,
            self.constraints,
            self.model.gaussian,
            gaussian_errors(self.model),
        )
        # Children come first. Only the speed depends on that.
        self.nodes = [*self.errors, *reversed(self.model.causal_order)]
        self.children: dict[str, list[str]] = {node: [] for node in self.nodes}
        for parent, child in self.weights:
            self.children[parent].append(child)
        self.rows = {name: -1 - n for n, name in enumerate(sorted(typed.seen))}
        self.seen = {name: key for name, key in self.rows.items() if name not in typed.measured}
        self.seen |= {label: self.rows[name] for label, name in self.errors.items()}
        self.keys = {node: -1 - n for n, node in enumerate(self.nodes, len(self.rows))} | self.seen

    @cached_property
    def reach(self) -> Row:
        """For each node, the mask in which bit -key is set for it and for each of its descendants."""
        masks, before = {node: 1 << -key for node, key in self.keys.items()}, None
        while masks != before:
            before = dict(masks)
            for node in self.nodes:
                for child in self.children[node]:
                    masks[node] |= masks[child]
        return masks

    def leads(self, start: str, end: str) -> bool:
        """Whether there is a path, if only one of no edges."""
        return bool(self.reach[start] >> -self.keys[end] & 1)

    def is_looped(self, node: str) -> bool:
        return any(self.leads(child, node) for child in self.children[node])

    def columns(
        self, weight: Weighting, sources: Row, budget: Budget, nodes: Collection[str] = ()
    ) -> Columns | None:
        """The effects of each noise on the `sources`, within `nodes` if given; None if I - B is singular.

        Solves w_j = e_j + sum of b(j, c) w_c, where e_j is 1 at the negative key `sources[j]`, if any.
        """
        unknowns, system = (
            {node: key for key, node in enumerate(nodes or self.nodes)},
            System(self.point, budget),
        )
        for node, own in unknowns.items():
            equation = {unknowns[c]: weight((node, c)) for c in self.children[node] if c in unknowns}
            if node in sources:
                equation[sources[node]] = 1
            if (key := system.add(equation | {own: -1})) is None or key < 0:
                return None
        return {node: system.reduced({key: 1}) for node, key in unknowns.items()}

    @cached_property
    def units(self) -> Row:
        """A pseudo-random unit for each node, such that no weight that the analyst knows of changes."""
        bound = (part for other in self.others for part in other.parameters)
        alike = {node: [node] for node in self.nodes}
        for ends in chain(self.fixed, *self.ties, bound):
            smaller, larger = sorted((alike[ends[0]], alike[ends[-1]]), key=len)
            if smaller is not larger:
                larger += smaller
                alike |= dict.fromkeys(smaller, larger)
        return {node: self.point.draw(("unit", nodes[0])) for node, nodes in alike.items()}


def network_of(context: Context, text: str) -> Network:
    return context.kept(Network, text)


class WeightedNetwork:
    """Weights on a network, with each node's column as its `scale` times the direction of number `way`.

    A direction is known by a pseudo-random sum of its entries. A new one is entered in `numbers`.
    """

    def __init__(self, network: Network, weights: Weights, numbers: Form, budget: Budget) -> None:
        self.weights, point = weights, network.point
        if (columns := network.columns(self.weight, network.seen, budget)) is None:
            raise Rejected("I - B is singular at its weights")
        self.columns, self.ways, self.scales = columns, Row(), Row()
        for node, column in columns.items():
            self.scales[node] = scale = column[max(column)] if column else 0
            direction = scale and point.ratio(point.mixture(column, "row"), scale)
            self.ways[node] = numbers.setdefault(direction, len(numbers))

    def way(self, node: str) -> int:
        return self.ways[node]

    def scale(self, node: str) -> int:
        return self.scales[node]

    def weight(self, edge: Edge) -> int:
        return self.weights.get(edge, 0)


class Setting:
    """The `true` weights of the network `truth`, and the assumed `graph`, which by default is the same."""

    def __init__(self, context: Context, model: str, graph: str | None) -> None:
        self.point, self.is_own = context.point, graph is None
        self.truth = network_of(context, model)
        self.graph = self.truth if graph is None else network_of(context, graph)
        expect(self.truth.rows == self.graph.rows, "the two graphs do not have the same seen variables")
        self.budget = fresh_budget(STEPS)
        self._numbers = {0: ZERO}
        self.true = WeightedNetwork(self.truth, self.truth.weights, self._numbers, self.budget)
        self._representatives = {way: node for node, way in self.true.ways.items() if way != ZERO}

    def rival(self, weights: Weights) -> WeightedNetwork:
        """These weights on the graph, which must give the true directions, no more and no fewer."""
        found = WeightedNetwork(self.graph, weights, dict(self._numbers), self.budget)
        expect(
            set(found.ways.values()) - {ZERO} == self._representatives.keys(),
            "its columns do not have the directions of the model's",
        )
        return found

    def mask(self, columns: Iterable[str | None]) -> int:
        """The directions of the true columns with these names, where None is a column of zeros."""
        return sum({1 << (ZERO if column is None else self.true.ways[column]) for column in columns})

    def entry(self, way: int, variable: str) -> int:
        """The entry of a direction in the row of a variable."""
        if way == ZERO:
            return 0
        leader = self._representatives[way]
        entry = self.true.columns[leader].get(self.truth.rows[variable], 0)
        return self.point.ratio(entry, self.true.scales[leader])

    @cached_property
    def basis(self) -> tuple[dict[int, Form], dict[int, Form]]:
        """The directions and each row's unit vector, in terms of the seen nodes' true columns if possible.

        There they are short, since a noise is followed only as far as the first seen nodes.
        """
        truth, point = self.truth, self.point
        hidden = truth.columns(
            lambda edge: 0 if edge[0] in truth.seen else truth.weights[edge], truth.seen, self.budget
        )
        columns = hidden or self.true.columns
        directions = {
            way: point.combination((point.ratio(1, self.true.scales[node]), columns[node]))
            for way, node in self._representatives.items()
        }
        units = {}
        for node, key in truth.seen.items():
            below = ((-truth.weights[node, child], columns[child]) for child in truth.children[node])
            units[key] = point.combination((1, columns[node]), *below)
        return directions, units

    @cached_property
    def by_support(self) -> Row:
        """For each node, the mask of the directions that are zero wherever its noise cannot reach.

        Off a loop, a node that is not latent also has an effect of 1 on its own row.
        """
        graph, supports = self.graph, {ZERO: 0}
        on_row: dict[int, list[int]] = {key: [] for key in graph.rows.values()}
        for way, node in self._representatives.items():
            supports[way] = sum(1 << -key for key in self.true.columns[node])
            for key in self.true.columns[node]:
                on_row[key].append(way)
        own_rows, masks = graph.rows | graph.seen, {}
        for node, reached in graph.reach.items():
            pool = on_row[own_rows[node]] if node in own_rows and not graph.is_looped(node) else supports
            masks[node] = sum(1 << way for way in pool if supports[way] | reached == reached)
        return masks


def setting_of(context: Context, model: str, graph: str | None) -> Setting:
    """The setting, with a fresh budget."""
    setting = context.kept(Setting, model, graph)
    setting.budget = fresh_budget(STEPS)
    return setting


class HasWeights(Protocol):
    def way(self, node: str) -> int: ...
    def scale(self, node: str) -> int: ...
    def weight(self, edge: Edge) -> int: ...


def path_sum(graph: Network, weight: Weighting, ends: Edge, budget: Budget) -> int | None:
    """The effect of setting `cause`, from the weights on the paths to `outcome` alone."""
    cause, outcome = ends
    if cause == outcome or not graph.leads(cause, outcome):
        return int(cause == outcome)
    budget.spend(len(graph.nodes))
    between = [n for n in graph.nodes if graph.leads(cause, n) and graph.leads(n, outcome)]
    columns = graph.columns(weight, {cause: -1, outcome: -2}, budget, between)
    if columns is None or -1 not in columns[cause]:
        return None
    return graph.point.ratio(columns[cause].get(-2, 0), columns[cause][-1])


class Estimand(NamedTuple):
    """An effect or a weight. An end of a weight that is `unscaled` is measured in its direction's units."""

    is_effect: bool
    ends: Edge
    unscaled: Collection[str] = ()

    def value(self, setting: Setting, solution: HasWeights) -> Value:
        return self._effect(setting, solution) if self.is_effect else self._weight(setting, solution)

    def _weight(self, setting: Setting, solution: HasWeights) -> Value:
        weight, (parent, child) = solution.weight(self.ends), self.ends
        if not (loose := [node for node in self.ends if node in self.unscaled]):
            return weight
        up, down = ((solution.scale(n) or 1) if n in loose else 1 for n in (child, parent))
        return setting.point.ratio(weight * up, down), *map(solution.way, loose)

    def _effect(self, setting: Setting, solution: HasWeights) -> Value:
        graph, (cause, outcome) = setting.graph, self.ends
        # An effect on a row is in the cause's column, which needs fewer nodes to be settled.
        if cause != outcome and graph.leads(cause, outcome) and outcome in graph.rows:
            if cause in graph.rows:
                top, bottom = (setting.entry(solution.way(cause), name) for name in (outcome, cause))
                return setting.point.ratio(top, bottom) if bottom else None
            if not graph.is_looped(cause):
                entry = setting.entry(solution.way(cause), outcome)
                return entry and entry * solution.scale(cause) % setting.point.prime
        return path_sum(graph, solution.weight, self.ends, setting.budget)
