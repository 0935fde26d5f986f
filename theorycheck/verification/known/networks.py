"""A graph in which each node has a noise of its own, and each measurement is a node."""

from collections.abc import Mapping
from functools import cached_property

from theorycheck.core import limits
from theorycheck.models.constraints import Edge
from theorycheck.models.model import constraints_of
from theorycheck.verification.known.linear import Form, propagated
from theorycheck.verification.ledger import Ledger, expect


class Network:
    """The model of `text`. A measured variable is hidden, and has a seen child of fixed weight 1.

    `rows` has the key in a column of each variable that is not latent, and `seen` that of each seen node.
    """

    def __init__(self, ledger: Ledger, text: str) -> None:
        self.model, typed, self.point = ledger.parsed(text), ledger.as_typed(text), ledger.point
        limits.enforce(len(typed.kinds), limits.KNOWN_VARIABLES, "variables for a known graph")
        limits.enforce(len(typed.weights), limits.KNOWN_EDGES, "edges for a known graph")
        self.latents, self.errors = typed.latents, typed.errors
        fixed, self.ties, self.others = constraints_of(self.model)
        measurements = {(name, label): 1 for label, name in self.errors.items()}
        self.weights = typed.weights | measurements
        self.fixed = {edge: self.weights[edge] for edge in (*sorted(fixed), *measurements)}
        # Children come first. Only the speed depends on that.
        self.nodes = [*self.errors, *reversed(self.model.causal_order)]
        self.children: dict[str, list[str]] = {node: [] for node in self.nodes}
        for parent, child in self.weights:
            self.children[parent].append(child)
        self.rows = {name: -1 - n for n, name in enumerate(sorted(typed.kinds.keys() - self.latents))}
        self.seen = {name: key for name, key in self.rows.items() if name not in typed.measured}
        self.seen |= {label: self.rows[name] for label, name in self.errors.items()}
        self._place = {node: place for place, node in enumerate(self.nodes)}

    def same_as(self, other: "Network") -> bool:
        return self._content() == other._content()

    def _content(self) -> tuple[object, ...]:
        return self.model.kinds, self.weights, self.fixed, self.ties, self.others

    def _gathered(self, own: Mapping[str, int]) -> dict[str, int]:
        """For each node, the union of the masks that it and its descendants have in `own`."""
        masks, is_changed = {node: own.get(node, 0) for node in self.nodes}, True
        while is_changed:
            is_changed = False
            for node in self.nodes:
                for child in self.children[node]:
                    if masks[child] & ~masks[node]:
                        masks[node] |= masks[child]
                        is_changed = True
        return masks

    @cached_property
    def _reach(self) -> dict[str, int]:
        return self._gathered({node: 1 << place for node, place in self._place.items()})

    @cached_property
    def reached_rows(self) -> dict[str, int]:
        """For each node, the mask in which bit -key is set for each row that its noise can reach."""
        return self._gathered({node: 1 << -key for node, key in self.seen.items()})

    def leads(self, start: str, end: str) -> bool:
        """Whether there is a path, if only one of no edges."""
        return bool(self._reach[start] >> self._place[end] & 1)

    def is_looped(self, node: str) -> bool:
        return any(self.leads(child, node) for child in self.children[node])

    def columns(
        self, weights: Mapping[Edge, int], sources: Mapping[str, int], budget: limits.Budget
    ) -> dict[str, Form] | None:
        """The effects of each noise on the `sources`, or None if I - B is singular."""
        out = {n: {c: weights[n, c] for c in self.children[n] if (n, c) in weights} for n in self.nodes}
        return propagated(out, sources, self.point.prime, budget)


def network_of(ledger: Ledger, text: str) -> Network:
    return ledger.kept(Network, text)


def expect_same_graph(ledger: Ledger, text: str, wanted: str, complaint: str) -> None:
    """Two texts are to give one model, with the same marks and constraints."""
    expect(text == wanted or network_of(ledger, text).same_as(network_of(ledger, wanted)), complaint)
