"""Minimality and the classes of a model with measured variables and latent roots, from their definitions."""

from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

from theorycheck.auditing.oracle.evidence import normal_form
from theorycheck.auditing.oracle.rivals import (
    Weights,
    block,
    has_no_zero_effect,
    is_separable,
    rivals,
    total_effects,
)


class Member(NamedTuple):
    """A faithful model with the mixing matrix. `owned` gives each centre the true owner of its noise."""

    owned: dict[int, int]
    edges: int
    form: Hashable


class MixedEvidence:
    """Every faithful model with one mixing matrix, whichever variables are measured.

    `kinds` are those of the variables in causal order, with only the u-leaves measured.
    """

    def __init__(self, kinds: Sequence[str], weights: Weights) -> None:
        size = len(kinds)
        self.rows = [variable for variable, kind in enumerate(kinds) if kind != "latent"]
        noises = [variable for variable, kind in enumerate(kinds) if kind != "measured"]
        self.centres = len(set(self.rows).intersection(noises))
        # Columns are numbered past the variables, so that a rival's latent never has the name of a row.
        matrix = {
            row: {size + noise: entry for noise, entry in entries.items()}
            for row, entries in block(total_effects(size, weights), self.rows, noises).items()
        }
        columns = [size + noise for noise in noises]
        errors = {row: {-1 - row: 1} if kinds[row] == "measured" else {} for row in self.rows}
        overall = {row: matrix[row] | errors[row] for row in self.rows}
        self.separable = is_separable(overall, [*columns, *(c for row in self.rows for c in errors[row])])
        self.faithful: list[Member] = []
        for centres in range(self.centres, min(len(self.rows), len(columns)) + 1):
            for rival in rivals(matrix, columns, centres):
                if has_no_zero_effect(rival, matrix):
                    owned = {row: column - size for column, row in rival.carriers.items() if row < size}
                    form = normal_form(rival.weights, (c for c in columns if rival.carriers[c] == c))
                    self.faithful.append(Member(owned, len(rival.weights), form))

    def members(self, grouping: str, measured: Collection[int]) -> list[Member]:
        """Those with the fewest latents, and for "dog" then edges. Only `measured` ones can be u-leaves."""
        found = [m for m in self.faithful if all(row in m.owned or row in measured for row in self.rows)]
        most = max(len(member.owned) for member in found)
        found = [member for member in found if len(member.owned) == most]
        fewest = min(member.edges for member in found)
        return [member for member in found if grouping == "aog" or member.edges == fewest]

    def is_minimal(self, measured: Collection[int]) -> bool:
        return len(self.members("aog", measured)[0].owned) == self.centres

    def groups(self, grouping: str) -> set[frozenset[int]]:
        """The sets of two or more variables that trade noises in the class, if any may be measured."""
        found: set[frozenset[int]] = set()
        for member in self.members(grouping, self.rows):
            for pair in ({row, noise} for row, noise in member.owned.items() if row != noise):
                touched = {group for group in found if group & pair}
                found = found - touched | {frozenset(pair).union(*touched)}
        return found
