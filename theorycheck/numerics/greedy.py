"""Greedy local search: take an improving move for as long as there is one."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Generic, TypeVar

State = TypeVar("State")


@dataclass(frozen=True)
class Summits(Generic[State]):
    """Where earlier climbs ended, by the `key` of each state that they passed. A lower `score` is better.

    States with one key can score differently, so an earlier end stands only if it is worse than the present
    state by less than `slack`.
    """

    key: Callable[[State], Hashable]
    score: Callable[[State], float]
    slack: float
    _ends: dict[Hashable, State] = field(default_factory=dict)

    def beyond(self, state: State) -> State | None:
        end = self._ends.get(self.key(state))
        return end if end is not None and self.score(end) < self.score(state) + self.slack else None

    def record(self, passed: list[Hashable], end: State) -> None:
        self._ends.update(dict.fromkeys(passed, end))


def climb(
    state: State,
    improved: Callable[[State], State | None],
    most_moves: int | None = None,
    summits: Summits[State] | None = None,
) -> State:
    """Follow `improved` until it gives None, the moves run out, or the path joins one in `summits`."""
    passed = []
    for _ in islice(count(), most_moves):
        if summits is not None:
            if (end := summits.beyond(state)) is not None:
                state = end
                break
            passed.append(summits.key(state))
        if (better := improved(state)) is None:
            break
        state = better
    if summits is not None:
        summits.record(passed, state)
    return state
