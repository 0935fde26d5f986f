"""What covariances alone identify, from the rank of their Jacobian at a random point."""

from collections.abc import Iterator
from functools import cached_property
from itertools import count

from theorycheck.verification.facts.instances import STEPS, fresh_budget
from theorycheck.verification.known.linear import Form, System, combination
from theorycheck.verification.known.networks import network_of
from theorycheck.verification.known.parameters import Parameters
from theorycheck.verification.ledger import Ledger, Unchecked

# A dense elimination in n parameters takes about n^3 / 3 steps, so this allows about 350.
_RANK_STEPS = 3 * STEPS


class Covariances:
    """A graph's covariances at random parameters that obey its constraints, or else at its `own` weights."""

    def __init__(self, ledger: Ledger, text: str, own: bool) -> None:
        self._graph = graph = network_of(ledger, text)
        self._point, self._prime, self._budget = ledger.point, ledger.point.prime, fresh_budget(_RANK_STEPS)
        self._parameters = Parameters(graph, self._budget, own=own)
        self._rows = {node: -1 - place for place, node in enumerate(graph.nodes)}
        self._shown = {graph.errors.get(node, node): node for node in graph.seen}
        self._tables: dict[str, Form] = {}

    @cached_property
    def _columns(self) -> dict[str, Form]:
        weights = {edge: self._parameters.of(edge) for edge in self._graph.weights}
        if (columns := self._graph.columns(weights, self._rows, self._budget)) is None:
            raise Unchecked("the constraints leave a loop with no single solution")
        return columns

    def _total(self, cause: str, outcome: str) -> int:
        return self._columns[cause].get(self._rows[outcome], 0)

    def _moments(self, factors: dict[str, int]) -> tuple[dict[str, int], Form]:
        """For a combination of nodes, the weight of each noise in it, and its covariance with each node."""
        by_row, columns = {self._rows[node]: factor for node, factor in factors.items()}, self._columns
        self._budget.spend(sum(map(len, columns.values())))
        loads = {n: sum(by_row.get(r, 0) * x for r, x in c.items()) % self._prime for n, c in columns.items()}
        terms = ((load * self._parameters.of((n,)) % self._prime, columns[n]) for n, load in loads.items())
        return loads, combination(self._prime, terms)

    def entry(self, first: str, second: str) -> int:
        """The covariance of what is seen of two variables."""
        if first not in self._tables:
            self._tables[first] = self._moments({self._shown[first]: 1})[1]
        return self._tables[first].get(self._rows[self._shown[second]], 0)

    @cached_property
    def _jacobian(self) -> System:
        """The gradients of the constraints, and of the variances of random combinations of what is seen."""
        graph, keys, system = self._graph, self._parameters.keys, System(self._prime, self._budget)
        free = len(keys) - len(self._parameters.known)
        if min(free, len(graph.seen) ** 2 // 2) ** 3 > 3 * _RANK_STEPS:
            raise Unchecked(f"the rank of a Jacobian in {free:,} parameters takes too many steps")
        for gradient in self._parameters.gradients():
            system.add(gradient)
        for number in count():
            loads, moments = self._moments({n: self._point.draw(("mixture", number, n)) for n in graph.seen})
            row = {keys[p, c]: 2 * loads[c] * moments.get(self._rows[p], 0) for p, c in graph.weights}
            # Once a random combination adds nothing, no other would.
            if system.add(row | {keys[node,]: load * load for node, load in loads.items()}) is None:
                break
        return system

    def effect(self, cause: str, outcome: str) -> int | None:
        """None where setting the cause leaves a loop with no solution."""
        own = self._total(cause, cause)
        return self._point.ratio(self._total(cause, outcome), own) if own else None

    def is_open(self, cause: str, outcome: str) -> bool:
        """Whether an effect can change while no covariance does."""
        total, keys = self._total, self._parameters.keys
        own, effect = total(cause, cause), total(cause, outcome)
        gradient = {
            keys[p, c]: total(cause, p) * (total(c, outcome) * own - effect * total(c, cause))
            for p, c in self._graph.weights
        }
        return bool(self._jacobian.reduced(gradient))

    def _gradients(self) -> Iterator[tuple[tuple[str, ...], Form]]:
        """Parts of the gradient of each parameter as lavaan has it, where an arc adds to the residuals."""
        graph, keys, value = self._graph, self._parameters.keys, self._parameters.of
        arcs = set(self._parameters.arcs)
        for node in graph.nodes:
            children = sorted(graph.children[node])
            if node not in arcs:
                name = ("error variance", graph.errors[node]) if node in graph.errors else ("variance", node)
                yield name, {keys[node,]: 1}
                yield from ((("weight", node, child), {keys[node, child]: 1}) for child in children)
                continue
            for a, b in (children, children[:1] * 2, children[1:] * 2):
                shared = ("variance", a) if a == b else ("covariance", a, b)
                yield shared, {keys[node,]: value((node, a)) * value((node, b))}
                yield shared, {keys[node, a]: value((node,)) * value((node, b))}
                yield shared, {keys[node, b]: value((node,)) * value((node, a))}

    def open_parameters(self) -> list[tuple[str, ...]]:
        """The kind and the variables of each that has infinitely many values."""
        parts: dict[tuple[str, ...], list[tuple[int, Form]]] = {}
        for name, part in self._gradients():
            parts.setdefault(name, []).append((1, part))
        return sorted(name for name in parts if self._jacobian.reduced(combination(self._prime, parts[name])))
