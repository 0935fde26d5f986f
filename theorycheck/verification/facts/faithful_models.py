"""The faithful models with a mixing matrix and the fewest latents, each solved for from that matrix.

In a faithful model a row's columns are its ancestors' noises. So a row can own a column just when it is
in every row that has the column, and of the rows with the same columns only one can own any.
"""

import math
from collections import Counter
from functools import cached_property
from typing import NamedTuple

from theorycheck.core.errors import LimitError
from theorycheck.verification.facts.arithmetic import Row
from theorycheck.verification.facts.instances import STEPS, Instance, fresh_budget

# The row that is the centre and the column that it owns, for some groups by their numbers.
Picks = dict[int, tuple[str, str]]

# One hard equation leaves most of the budget to the others.
_STEPS_PER_EQUATION = STEPS // 8
# Dividing and copying a row cost about this much, beside its entries.
_STEPS_PER_ROW = 20


class Group(NamedTuple):
    rows: list[str]
    columns: list[str]
    options: list[tuple[str, str]]


class Solution(NamedTuple):
    """A variable's weights on centres, and on the columns that are left to latents, wherever `picks` hold."""

    picks: Picks
    centres: Row
    latents: Row


def structural_directions(model: Instance) -> dict[str, int]:
    """The direction of each column that is not that of a measurement error."""
    errors = {model.directions[label] for label in model.errors}
    return {name: way for name, way in model.directions.items() if way not in errors}


def has_same_matrix(first: Instance, second: Instance) -> bool:
    """Whether the two agree in their seen variables and their columns, but for those merged with errors."""
    kinds = [{name: k for name, k in model.kinds.items() if k != "latent"} for model in (first, second)]
    ways = [Counter(structural_directions(model).values()) for model in (first, second)]
    return kinds[0] == kinds[1] and ways[0] == ways[1]


class FaithfulModels:
    """`groups` are in causal order. `latents` is how many those models have, or None if there are none."""

    def __init__(self, model: Instance) -> None:
        self.model, self.budget = model, fresh_budget()
        bit = {column: 1 << place for place, column in enumerate(structural_directions(model))}
        seen = (name for name in model.position if name not in model.latents)
        self.rows = {n: {c: e for c, e in model.row(n, self.budget).items() if c in bit} for n in seen}
        alike: dict[int, list[str]] = {}
        shared: dict[str, int] = {}
        for name, row in self.rows.items():
            alike.setdefault(support := sum(bit[column] for column in row), []).append(name)
            shared.update({column: shared.get(column, -1) & support for column in row})
        owned: dict[int, list[str]] = {}
        for column in sorted(shared):
            if shared[column] in alike:
                owned.setdefault(shared[column], []).append(column)
        self.groups = [self._group(alike[key], owned[key]) for key in sorted(owned, key=int.bit_count)]
        self.group_of_row = {name: number for number, group in enumerate(self.groups) for name in group.rows}
        self.group_of_column = {c: number for number, group in enumerate(self.groups) for c in group.columns}
        exists = {g.options[0][0] for g in self.groups} >= self.rows.keys() - model.measured
        self.latents = len(bit) - len(self.groups) if exists else None
        own = {(name, name) for name in self.rows.keys() - model.u_leaves}
        self._is_own = self.latents == len(model.latents) and own == {g.options[0] for g in self.groups}
        # Only an equation that has one of these differs between members.
        self._open = {name for g in self.groups if len(g.options) > 1 for pick in g.options for name in pick}
        self._solutions: dict[str, list[Solution] | LimitError] = {}
        self._optima: dict[object, tuple[int, int]] = {}

    def _group(self, rows: list[str], columns: list[str]) -> Group:
        centres = [name for name in rows if name not in self.model.measured][:1] or rows
        # The model's own pair comes first.
        pairs = sorted(((row, column) for row in centres for column in columns), key=lambda p: p[0] != p[1])
        return Group(rows, columns, pairs)

    def solutions(self, variable: str) -> list[Solution]:
        """The equation of `variable` in every member, branching only on the groups that it meets."""
        if variable not in self._solutions:
            try:
                self._solutions[variable] = self._solve(variable)
            except LimitError as error:
                self._solutions[variable] = error
        if isinstance(found := self._solutions[variable], LimitError):
            raise LimitError(str(found))
        return found

    def _solve(self, variable: str) -> list[Solution]:
        parents = self.model.parents[variable]
        if self._is_own and self._open.isdisjoint([variable, *parents]):
            latents = {name: weight for name, weight in parents.items() if name in self.model.latents}
            return [Solution({}, {name: w for name, w in parents.items() if name not in latents}, latents)]
        point, budget, found = self.model.point, fresh_budget(_STEPS_PER_EQUATION), []
        pending = [(Solution({}, {}, self.rows[variable]), len(self.groups))]
        while pending:
            (picks, centres, rest), done = pending.pop()
            numbers = (self.group_of_column.get(column, done) for column in rest)
            if (number := max((n for n in numbers if n < done), default=None)) is None:
                found.append(Solution(picks, centres, rest))
                continue
            options = self.groups[number].options
            for centre, column in options:
                for each in (budget, self.budget):
                    each.spend(len(rest) + len(self.rows[centre]) + _STEPS_PER_ROW)
                chosen = picks | {number: (centre, column)} if len(options) > 1 else picks
                if centre == variable:
                    step = Solution(chosen, centres, {c: e for c, e in rest.items() if c != column})
                else:
                    weight = point.ratio(rest.get(column, 0), self.rows[centre][column])
                    weights = centres | {centre: weight} if weight else centres
                    step = Solution(chosen, weights, point.minus(rest, weight, self.rows[centre]))
                pending.append((step, number))
        return found

    @cached_property
    def _tables(self) -> list[list[Solution]]:
        return [self.solutions(name) for name in self.rows]

    @cached_property
    def _linked(self) -> dict[int, list[list[Solution]]]:
        """For each group with a choice, the equations that are tied to it by any chain of groups."""
        return {number: tables for groups, tables in self._apart(self._tables) for number in groups}

    def _apart(self, tables: list[list[Solution]]) -> list[tuple[set[int], list[list[Solution]]]]:
        parts: list[tuple[set[int], list[list[Solution]]]] = []
        settled: list[list[Solution]] = []
        for table in tables:
            self.budget.spend(len(table) + len(parts))
            if not (groups := {number for solution in table for number in solution.picks}):
                settled.append(table)
                continue
            met = [part for part in parts if not groups.isdisjoint(part[0])]
            parts = [part for part in parts if groups.isdisjoint(part[0])]
            parts.append((groups.union(*(p[0] for p in met)), [table, *(t for p in met for t in p[1])]))
        return [*parts, (set(), settled)]

    def _given(self, tables: list[list[Solution]], picks: Picks) -> list[list[Solution]]:
        self.budget.spend(sum(map(len, tables)) * _STEPS_PER_ROW // 4)
        return [
            [
                solution._replace(picks={n: pick for n, pick in solution.picks.items() if n not in picks})
                for solution in table
                if all(picks.get(n, pick) == pick for n, pick in solution.picks.items())
            ]
            for table in tables
        ]

    def _fewest(self, tables: list[list[Solution]], free: set[int]) -> tuple[int, int]:
        """The fewest edges in these equations, and how many picks for the groups `free` have that many."""
        sizes = [{len(s.centres) + len(s.latents) for s in table} for table in tables]
        edges = sum(min(found) for found in sizes if len(found) == 1)
        ways, free = 1, set(free)
        for groups, part in self._apart(
            [t for t, found in zip(tables, sizes, strict=True) if len(found) > 1]
        )[:-1]:
            uses = Counter(n for table in part for n in {n for solution in table for n in solution.picks})
            number = max(sorted(uses), key=uses.__getitem__)
            options = self.groups[number].options
            found = [self._fewest(self._given(part, {number: pick}), groups - {number}) for pick in options]
            edges += min(found)[0]
            ways *= sum(count for size, count in found if size == min(found)[0])
            free -= groups
        return edges, ways * math.prod(len(self.groups[number].options) for number in free)

    @cached_property
    def sparsest(self) -> tuple[int, int]:
        """The fewest edges that a member has, and the number of members with that many."""
        return self._fewest(self._tables, set(range(len(self.groups))))

    def can_be_sparsest(self, picks: Picks) -> bool:
        """Whether some member with the fewest edges has these picks."""
        for tables in {id(self._linked[n]): self._linked[n] for n in picks if n in self._linked}.values():
            own = {n: pick for n, pick in picks.items() if self._linked.get(n) is tables}
            if self._optimum(tables, own) != self._optimum(tables, {}):
                return False
        return True

    def _optimum(self, tables: list[list[Solution]], picks: Picks) -> int:
        if (key := (id(tables), frozenset(picks.items()))) not in self._optima:
            self._optima[key] = self._fewest(self._given(tables, picks), set())
        return self._optima[key][0]
