"""Remedies: each model is the given one with just the changes named, and identifies the effect."""

from theorycheck.models.constraints import Edge
from theorycheck.verification.known import results
from theorycheck.verification.known.networks import Network, network_of
from theorycheck.verification.known.replay import listed_in
from theorycheck.verification.ledger import Ledger, Rejected, Saved, expect

_ANOTHER = "its model is not the given one with those changes"


class _Changed:
    """The graph `before`, as changes are made to it. New variables take their names from `after`."""

    def __init__(self, before: Network, after: Network, cause: str, outcome: str) -> None:
        self._before, self._after, self._ends = before, after, (cause, outcome)
        self._kinds, self._fixed = dict(before.model.kinds), set(before.model.fixed)
        self._weights = {edge: before.weights[edge] for edge in before.model.edges}
        self._ties = set(before.ties)

    def _untied(self, edge: Edge) -> frozenset[Edge]:
        """The edges tied to `edge`, which are then tied no more."""
        expect(edge in self._weights, "a change names no edge")
        tie = next((tie for tie in self._ties if edge in tie), frozenset([edge]))
        self._ties.discard(tie)
        return tie

    def _add_neighbour(self, name: str, side: int) -> None:
        """A new observed variable at the end `side` of one new edge, which has a new symbol."""
        edges = self._after.model.edges
        edge = next((e for e in edges if e[1 - side] == name and e[side] not in self._kinds), None)
        if edge is None or not edges[edge].is_Symbol or self._after.weights[edge] in self._weights.values():
            raise Rejected(_ANOTHER)
        self._kinds[edge[side]], self._weights[edge] = "observed", self._after.weights[edge]

    def _rule_out(self, edge: Edge) -> None:
        graph, (cause, outcome) = self._before, self._ends
        is_between = graph.leads(cause, edge[0]) and graph.leads(edge[1], outcome)
        # An edge within a loop may be on no path that visits each variable once.
        is_avoidable = not is_between or (graph.leads(edge[1], edge[0]) and edge != self._ends)
        expect(is_avoidable, "it rules out a part of the effect")
        self._ties.add(self._untied(edge) - {edge})
        self._fixed.discard(edge)
        del self._weights[edge]

    def apply(self, change: str, names: list[str]) -> None:
        expect(self._before.model.kinds.keys() >= set(names), "a change names no variable of the model")
        match change, names:
            case "observe", [name]:
                expect(self._kinds[name] != "observed", "it observes what is observed")
                self._kinds[name] = "observed"
            case (("instrument" | "indicator"), [name]):
                self._add_neighbour(name, int(change == "indicator"))
            case "rule out", [parent, child]:
                self._rule_out((parent, child))
            case "fix", [parent, child]:
                self._fixed |= self._untied((parent, child))
            case "tie", [a, b, c, d]:
                first, second = self._untied((a, b)), self._untied((c, d))
                self._weights |= dict.fromkeys(second, self._weights[a, b])
                self._ties.add(first | second)
            case _:
                raise Rejected("a change is unknown")

    def is_done(self) -> bool:
        after, weights = self._after, self._weights
        # A constraint goes with an edge that is ruled out.
        others = {c for c in self._before.others if all(len(p) == 1 or p in weights for p in c.parameters)}
        return (
            (self._kinds, weights) == (after.model.kinds, {e: after.weights[e] for e in after.model.edges})
            and (self._fixed, others) == (set(after.model.fixed), set(after.others))
            and {tie for tie in self._ties if len(tie) > 1} == set(after.ties)
        )


def _own_effect(data: Saved, ledger: Ledger, ends: tuple[str, str]) -> Saved:
    effect: Saved = data["effect"]
    with ledger.at("effect"):
        expect(
            (effect["cause"], effect["outcome"], effect["given"]) == (*ends, "graph"), "it is another effect"
        )
        results.effect(effect, ledger, data["model"])
    return effect


def remedy(data: Saved, ledger: Ledger, listing: Saved | None = None) -> None:
    about = listing or data["effect"]
    ends = about["cause"], about["outcome"]
    effect = _own_effect(data, ledger, ends)
    expect(effect["status"] == "holds", "it does not identify the effect")
    ledger.expect_value(data, "by_covariances", effect["by_covariances"])
    if listing is None:
        ledger.skip("changes", "the model that they change is not in the result")
        return
    with ledger.claim("changes"):
        changed = _Changed(network_of(ledger, listing["model"]), network_of(ledger, data["model"]), *ends)
        expect(len(changes := listed_in(data, "changes")) in (1, 2), "a remedy is one change or two")
        for change in changes:
            changed.apply(change["change"], listed_in(change, "variables"))
        expect(changed.is_done(), _ANOTHER)


def remedies(data: Saved, ledger: Ledger) -> None:
    effect, found = _own_effect(data, ledger, (data["cause"], data["outcome"])), listed_in(data, "remedies")
    if effect["status"] == "holds":
        expect((found, data["complete"], data["unsettled"]) == ([], True, 0), "the effect needs no remedy")
        return
    for number, entry in enumerate(found):
        with ledger.at("remedies", number):
            remedy(entry, ledger, data)
    ledger.skip("complete", "only running the search again can confirm that no remedy is missing")
