"""The search for a few variables that replicate another by fine tuning.

In the basis of the non-leaf ancestors, an ancestor is a unit vector and a u-leaf is the vector of
its own weights. So the question is whether a target lies in the span of few unit and leaf vectors,
where it would not if every entry were a symbol of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from theorycheck.algebra.elimination import echelon, eliminate, expand, metered
from theorycheck.algebra.fields import Field
from theorycheck.algebra.vectors import Vector
from theorycheck.core.limits import Budget
from theorycheck.graphs.dag import mask_of
from theorycheck.graphs.matching import generic_rank


class _State(NamedTuple):
    """The target and the unused leaves, modulo the span of the variables chosen so far."""

    chosen: tuple[int, ...]
    residual: Vector
    leaves: dict[int, Vector]


@dataclass(frozen=True)
class Replication:
    """`support` is the mask of the target's entries that are non-zero at generic weights."""

    field: Field
    target: Vector
    support: int
    leaves: dict[int, Vector]

    def search(self, most: int, budget: Budget) -> tuple[int, ...] | None:
        """At most `most` variables that replicate the target by fine tuning, if there are any."""
        stack = [iter([_State((), self.target, self.leaves)])]
        while stack:
            state = next(stack[-1], None)
            if state is None:
                stack.pop()
            elif state.residual:
                stack.append(self._branches(state, most - len(state.chosen), budget))
            else:
                budget.spend(len(state.chosen))
                if self._is_fine_tuned(state.chosen):
                    return state.chosen
        return None

    def _is_fine_tuned(self, chosen: tuple[int, ...]) -> bool:
        # The chosen vectors are independent at these weights, and so generically too.
        units = mask_of(variable for variable in chosen if variable not in self.leaves)
        rows = [mask_of(self.leaves[variable]) for variable in chosen if variable in self.leaves]
        return generic_rank(row & ~units for row in (*rows, self.support)) > len(rows)

    def _branches(self, state: _State, room: int, budget: Budget) -> Iterator[_State]:
        """Some chosen variable must be non-zero wherever the residual is: try each for one entry.

        A later branch leaves out the earlier ones' variables, so every minimal set is met once.
        """
        chosen, residual, leaves = state
        budget.spend(len(residual) + len(leaves))
        covers: dict[int, list[int]] = {entry: [] for entry in residual}
        for leaf, vector in leaves.items():
            for entry in vector.keys() & covers.keys():
                covers[entry].append(leaf)
        entries = sorted(covers, key=lambda entry: (len(covers[entry]), entry))
        if _disjoint_needs(entries, covers) > room:
            return
        # Entries that no leaf covers need their own unit vectors, and are taken together.
        units = [entry for entry in entries if not covers[entry]] or entries[:1]
        pivot = units[0]
        yield _State(
            (*chosen, *units),
            _without(residual, units),
            leaves | {leaf: _without(leaves[leaf], units) for leaf in covers[pivot]},
        )
        unused, meter = dict(leaves), metered(self.field, budget)
        for place, leaf in enumerate(covers[pivot]):
            vector = unused.pop(leaf)
            if room == 1 and vector.keys() != residual.keys():
                continue
            rest = eliminate(residual, pivot, vector, meter)
            if not rest:
                yield _State((*chosen, leaf), rest, {})
            elif room > 1:
                later = covers[pivot][place + 1 :]
                reduced = {other: eliminate(unused[other], pivot, vector, meter) for other in later}
                yield _State((*chosen, leaf), rest, unused | reduced)

    def coefficients(self, chosen: tuple[int, ...]) -> Vector:
        """The non-zero coefficients with which the `chosen` variables sum to the target."""
        one = self.field.one
        # Each vector carries, under the key ~variable, how it was combined.
        basis = echelon(self.leaves.get(variable, {variable: one}) | {~variable: one} for variable in chosen)
        return {~key: -value for key, value in expand(self.target, basis)[1].items()}


def _without(vector: Vector, entries: list[int]) -> Vector:
    dropped = set(entries)
    return {entry: value for entry, value in vector.items() if entry not in dropped}


def _disjoint_needs(entries: list[int], covers: dict[int, list[int]]) -> int:
    """A lower bound on the variables still needed: entries that share no leaf need one each."""
    used: set[int] = set()
    needs = 0
    for entry in entries:
        if used.isdisjoint(covers[entry]):
            used.update(covers[entry])
            needs += 1
    return needs
