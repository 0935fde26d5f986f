"""A true model and the graph that an analyst assumes: the directions, and which each node can take."""

from collections.abc import Mapping
from functools import cached_property

from theorycheck.models.constraints import Edge
from theorycheck.verification.facts.instances import STEPS, fresh_budget
from theorycheck.verification.known.linear import Form, combination, members
from theorycheck.verification.known.networks import Network, network_of
from theorycheck.verification.ledger import Ledger, Rejected, expect

# Directions are numbered from 1, and this stands for a column of zeros.
ZERO = 0


class Weighting:
    """Weights on a network, with each node's column as its `scale` times the direction of number `way`.

    A direction is known by a pseudo-random sum of its entries. A new one is entered in `numbers`.
    """

    def __init__(
        self, setting: "Setting", network: Network, weights: Mapping[Edge, int], numbers: dict[int, int]
    ) -> None:
        self.weights = weights
        if (columns := network.columns(weights, network.seen, setting.budget)) is None:
            raise Rejected("I - B is singular at its weights")
        self.columns, self.ways, self.scales = columns, dict[str, int](), dict[str, int]()
        for node, column in columns.items():
            self.scales[node] = scale = column[max(column)] if column else 0
            total = sum(setting.row_factors[row] * entry for row, entry in column.items())
            self.ways[node] = numbers.setdefault(scale and network.point.ratio(total, scale), len(numbers))

    def way(self, node: str) -> int:
        return self.ways[node]

    def scale(self, node: str) -> int:
        return self.scales[node]

    def weight(self, edge: Edge) -> int:
        return self.weights.get(edge, 0)


class Setting:
    """The `true` weights of the network `truth`, and the assumed `graph`, which by default is the same."""

    def __init__(self, ledger: Ledger, model: str, graph: str | None) -> None:
        self.point, self.prime, self.is_own = ledger.point, ledger.point.prime, graph is None
        self.truth = network_of(ledger, model)
        self.graph = self.truth if graph is None else network_of(ledger, graph)
        expect(self.truth.rows == self.graph.rows, "the two graphs do not have the same seen variables")
        self.renew()
        self.row_factors = {key: self.point.draw(("row", key)) for key in self.truth.rows.values()}
        self._numbers: dict[int, int] = {0: ZERO}
        self.true = Weighting(self, self.truth, self.truth.weights, self._numbers)
        self._leaders = {way: node for node, way in self.true.ways.items() if way != ZERO}

    def renew(self) -> None:
        self.budget = fresh_budget(STEPS)

    def rival(self, weights: Mapping[Edge, int]) -> Weighting:
        """These weights on the graph, which must give the true directions, no more and no fewer."""
        found = Weighting(self, self.graph, weights, dict(self._numbers))
        expect(
            set(found.ways.values()) - {ZERO} == self._leaders.keys(),
            "its columns do not have the directions of the model's",
        )
        return found

    def way_named(self, column: str | None) -> int:
        return ZERO if column is None else self.true.ways[column]

    def entry(self, way: int, variable: str) -> int:
        """The entry of a direction in the row of a variable."""
        if way == ZERO:
            return 0
        leader = self._leaders[way]
        entry = self.true.columns[leader].get(self.truth.rows[variable], 0)
        return self.point.ratio(entry, self.true.scales[leader])

    @cached_property
    def basis(self) -> tuple[dict[int, Form], dict[int, Form]]:
        """The directions and each row's unit vector, in terms of the seen nodes' true columns if possible.

        There they are short, since a noise is followed only as far as the first seen nodes.
        """
        truth, prime = self.truth, self.prime
        hidden = {edge: weight for edge, weight in truth.weights.items() if edge[0] not in truth.seen}
        columns = truth.columns(hidden, truth.seen, self.budget) or self.true.columns
        directions = {
            way: combination(prime, [(self.point.ratio(1, self.true.scales[node]), columns[node])])
            for way, node in self._leaders.items()
        }
        units = {}
        for node, key in truth.seen.items():
            below = ((-truth.weights[node, child], columns[child]) for child in truth.children[node])
            units[key] = combination(prime, [(1, columns[node]), *below])
        return directions, units

    @cached_property
    def by_support(self) -> dict[str, int]:
        """For each node, the mask of the directions that are zero wherever its noise cannot reach.

        Off a loop, a node that is not latent also has an effect of 1 on its own row.
        """
        graph, supports = self.graph, {ZERO: 0}
        on_row: dict[int, list[int]] = {key: [] for key in graph.rows.values()}
        for way, node in self._leaders.items():
            supports[way] = sum(1 << -key for key in self.true.columns[node])
            for key in self.true.columns[node]:
                on_row[key].append(way)
        own_rows, masks = graph.rows | graph.seen, {}
        for node, reached in graph.reached_rows.items():
            pool = on_row[own_rows[node]] if node in own_rows and not graph.is_looped(node) else supports
            masks[node] = sum(1 << way for way in pool if supports[way] | reached == reached)
        return masks

    @cached_property
    def takers(self) -> dict[int, list[str]]:
        """The nodes that `by_support` allows each direction."""
        found: dict[int, list[str]] = {way: [] for way in (ZERO, *self._leaders)}
        for node, mask in self.by_support.items():
            self.budget.spend(mask.bit_count())
            for way in members(mask):
                found[way].append(node)
        return found


def setting_of(ledger: Ledger, model: str, graph: str | None) -> Setting:
    """The setting, with a fresh budget."""
    setting = ledger.kept(Setting, model, graph)
    setting.renew()
    return setting
