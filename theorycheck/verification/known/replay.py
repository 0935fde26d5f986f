"""Follows a case split as it is written, and checks each of its reasons. Nothing is searched for."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from theorycheck.core import limits
from theorycheck.core.errors import quoted
from theorycheck.verification.known.equations import Equations
from theorycheck.verification.known.linear import System, members
from theorycheck.verification.known.quantities import Quantity, Value
from theorycheck.verification.known.settings import ZERO, Setting
from theorycheck.verification.ledger import Rejected, Saved, expect

# For each node, the mask of the directions that it can still take.
Candidates = dict[str, int]
# Copying so many nodes' candidates takes about one step.
_COPIED_IN_A_STEP = 16


def listed_in(data: Saved, key: str) -> list[Any]:
    found = data[key]
    if not isinstance(found, list):
        raise Rejected(f"its {quoted(key)} is not a list")
    return found


class Replay:
    """`has_undefined` says that in some case that was met, setting the cause leaves no solution."""

    def __init__(self, setting: Setting) -> None:
        self._setting, self._graph = setting, setting.graph
        self.has_undefined = False

    def _mask(self, columns: Iterable[Any]) -> int:
        return sum({1 << self._setting.way_named(column) for column in columns})

    def _span(self, step: Saved, candidates: Candidates) -> bool:
        """A column is a combination of its children's columns, and of its unit vector if it is seen."""
        setting, graph, node = self._setting, self._graph, step["node"]
        (directions, units), below = setting.basis, 0
        setting.budget.spend(1 + len(graph.children[node]))
        for child in graph.children[node]:
            below |= candidates[child]
        span = System(setting.prime, setting.budget)
        for way in members(below & ~(1 << ZERO)):
            span.add(directions[way])
        if node in graph.seen:
            span.add(units[graph.seen[node]])
        cut = candidates[node] & ~self._mask(listed_in(step, "keeps"))
        expect(
            all(way != ZERO and span.reduced(directions[way]) for way in members(cut)),
            f"the span of the children of {node} has a column that the proof denies it",
        )
        candidates[node] &= ~cut
        return not candidates[node]

    def _counting(self, step: Saved, candidates: Candidates) -> bool:
        """Each direction needs a node of its own, so k directions use up k nodes."""
        wanted, able = self._mask(listed_in(step, "columns")), set[str]()
        expect(not wanted >> ZERO & 1, "no node needs to take a zero column")
        for way in members(wanted):
            self._setting.budget.spend(1 + len(takers := self._setting.takers[way]))
            able.update(node for node in takers if candidates[node] & wanted)
        expect(len(able) <= wanted.bit_count(), "more nodes can take some columns than the proof counts")
        for node in able:
            candidates[node] &= wanted
        return len(able) < wanted.bit_count()

    def _excludes(self, step: Saved, candidates: Candidates) -> bool:
        """Apply one reason to `candidates`. Returns whether it leaves no rival."""
        if step["by"] == "support":
            return not candidates[step["node"]]
        if step["by"] == "rank":
            return not Equations(self._setting, candidates, listed_in(step, "equations")).is_solvable
        expect(step["by"] in ("span", "counting"), f"the reason {quoted(step['by'])} is unknown")
        return (self._span if step["by"] == "span" else self._counting)(step, candidates)

    def narrowed(self, case: Saved, candidates: Candidates | None = None) -> Candidates:
        """A copy of `candidates`, by default those that support allows, after the steps of `case`."""
        left = dict(self._setting.by_support if candidates is None else candidates)
        self._setting.budget.spend(1 + len(left) // _COPIED_IN_A_STEP)
        for step in listed_in(case, "steps"):
            self._excludes(step, left)
        return left

    def _follow(
        self, case: Saved, before: Candidates | None, end: Callable[[Saved, Candidates], None], depth: int = 0
    ) -> None:
        limits.enforce(depth - 1, limits.NESTED_CASES, "nested cases")
        candidates = self.narrowed(case, before)
        if "excluded" in case:
            is_excluded = self._excludes(case["excluded"], candidates)
            expect(is_excluded, f"a case that it excludes by {case['excluded']['by']} is not excluded")
        elif "split" in case:
            node, parts = case["split"], listed_in(case, "cases")
            covered = self._mask(part["column"] for part in parts)
            expect(not candidates[node] & ~covered, f"the split on {node} leaves out a column")
            for part in parts:
                candidates[node] = self._mask([part["column"]])
                self._follow(part, candidates, end, depth + 1)
        else:
            end(case, candidates)

    def excludes_all(self, proof: Saved) -> None:
        self._follow(proof, None, lambda *_: expect(False, "a case is not excluded"))

    def leaves_only(
        self, split: Saved, start: Candidates, quantity: Quantity, values: Sequence[Value]
    ) -> None:
        """Each case of `split` is excluded, or gives `quantity` the one of `values` that it names."""
        expect(split["variables"] == list(quantity.ends), "a case split is about something else")
        nodes = listed_in(split, "equations")

        def end(case: Saved, candidates: Candidates) -> None:
            number = case["value"]
            expect(
                number is None or (type(number) is int and 0 <= number < len(values)), "a value is unknown"
            )
            self._setting.budget.spend(len(nodes))
            if (solution := Equations(self._setting, candidates, nodes)).is_solvable:
                value = quantity.value(self._setting, solution)
                expect(value == (None if number is None else values[number]), "a case has another value")
                self.has_undefined |= value is None

        self._follow(split, start, end)
