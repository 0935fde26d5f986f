"""The AOG and DOG classes of a model, with each member solved for from the mixing matrix.

In a member each group has one row for its centre, which owns one column as its noise. A variable's equation
writes its row in the centres' rows, and what is left falls to the latents. Equations are solved one at a
time, branching only on the groups that they meet, so the work grows with a variable's parents and not with
the class. The method is ours.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, permutations, product
from typing import NamedTuple

from sympy import sift

from theorycheck.core.arguments import require_choice
from theorycheck.core.errors import LimitError
from theorycheck.verification.arithmetic import STEPS, Names, Row, fresh_budget, remembered
from theorycheck.verification.definitions import centres_of, satisfies
from theorycheck.verification.instances import Instance

# A centre, and the column that it owns.
Pick = tuple[str, str]
# The picks of some groups, by their numbers.
Picks = dict[int, Pick]
# The member that has these picks and otherwise the first of each group, or with None every member.
Member = Picks | None
# A centre with None, or a latent's column with the one that its group owns; in no group, with itself.
Parent = tuple[str, str | None]

# One hard equation leaves most of the budget to the others.
_STEPS_PER_EQUATION = STEPS // 8
# Dividing and hashing a row cost about this much, beside its entries.
_STEPS_PER_ROW = 20
# What Theorems 2 and 3 of Yang et al. (2022) assume, and what takes their place in a mixed model.
_NEEDED = {"aog": {"separability", "a"}, "dog": {"separability", "a", "b1", "b2"}}
_NEEDED_IF_MIXED = {
    "aog": {"separability", "a", "minimality"},
    "dog": {"separability", "a", "minimality", "sparsity"},
}


class _Group(NamedTuple):
    """The first of the `picks` is the model's own, if it has one."""

    rows: list[str]
    columns: list[str]
    picks: list[Pick]

    @classmethod
    def of(cls, model: Instance, rows: list[str], columns: list[str]) -> "_Group":
        centres = [name for name in rows if name not in model.measured][:1] or rows
        return cls(rows, columns, sorted(product(centres, columns), key=lambda pick: pick[0] != pick[1]))


class _Equation(NamedTuple):
    """The weights, with 0 for no edge, that a variable's parents have wherever `picks` hold."""

    picks: Picks
    weights: frozenset[tuple[Parent, int]]

    @property
    def edges(self) -> int:
        return sum(weight != 0 for _, weight in self.weights)


# One variable's equation under each choice of picks.
Table = list[_Equation]
# Tables whose sizes turn on the picks of the same groups, with the numbers of those.
Linked = list[tuple[set[int], list[Table]]]


def _groups_by_graph(model: Instance, level: str) -> list[_Group]:
    """The groups of Definitions 4 and 6, in causal order."""
    members = sift(model.kinds, centres_of(model, level).get)
    groups = (members[name] for name in model.position if name in model.seen and name not in model.u_leaves)
    return [
        _Group.of(model, [n for n in names if n in model.seen], [n for n in names if n not in model.u_leaves])
        for names in groups
    ]


def _groups_by_support(model: Instance) -> list[_Group]:
    """The groups of the faithful models with this mixing matrix and the fewest latents, in causal order.

    In a faithful model a row's columns are its ancestors' noises. So a row can own a column just when it is
    in every row that has the column, and of the rows with the same columns only one can own any.
    """
    bit = {column: 1 << place for place, column in enumerate(model.structural_directions)}
    budget = fresh_budget()
    alike: dict[int, list[str]] = {}
    shared: Row = {}
    for name in filter(model.seen.get, model.position):
        columns = model.row(name, budget).keys() & bit.keys()
        alike.setdefault(support := sum(bit[column] for column in columns), []).append(name)
        shared |= {column: shared.get(column, -1) & support for column in columns}
    owned = sift(sorted(shared), shared.get)
    return [
        _Group.of(model, alike[key], owned[key]) for key in sorted(owned, key=int.bit_count) if key in alike
    ]


class SolvedClass:
    """The members that `groups` allow or, if `is_counted`, those of them with the fewest edges.

    Unless `is_mixed` the model is always one, and faithfulness is not asked of the others.
    """

    def __init__(
        self, model: Instance, groups: list[_Group], level: str, *, is_mixed: bool, is_counted: bool = False
    ) -> None:
        self.model, self._groups, self._level = model, groups, level
        self._is_mixed, self._is_counted, self._budget = is_mixed, is_counted, fresh_budget()
        self._number = {name: n for n, group in enumerate(groups) for name in group.rows}
        self._column_number = {name: n for n, group in enumerate(groups) for name in group.columns}
        own = [group.picks[0] for group in groups]
        # An observed variable always has a noise of its own.
        self.exists = {centre for centre, _ in own} >= model.seen.keys() - model.measured
        self.latents = len(model.structural_directions) - len(groups)
        noises = {(name, name) for name in model.seen.keys() - model.u_leaves}
        self._has_own_picks = self.latents == len(model.latents) and set(own) == noises
        # Only an equation that has one of these differs between members.
        self._open = {name for group in groups if len(group.picks) > 1 for name in chain(*group.picks)}
        self._table, self._optimum = remembered(self._solved), remembered(self._fewest_with)

    def _row(self, name: str) -> Row:
        row, columns = self.model.row(name, self._budget), self.model.structural_directions
        return {column: entry for column, entry in row.items() if column in columns}

    def _solved(self, variable: str, only: frozenset[tuple[int, Pick]] | None = None) -> Table:
        """The equation of `variable` in every member, or in the one that has `only` these other picks.

        Unless edges are counted, the cases that leave the same remainder go on as one.
        """
        parents, point = self.model.parents[variable], self.model.point
        if self._has_own_picks and self._open.isdisjoint([variable, *parents]):
            own = (((name, None if name in self.model.seen else name), w) for name, w in parents.items())
            return [_Equation({}, frozenset(own))]
        own_budget, chosen = fresh_budget(_STEPS_PER_EQUATION), dict(only or ())
        cases = [(_Equation({}, frozenset()), self._row(variable))]
        while True:
            left = {column for _, rest in cases for column in rest}
            if (number := max(self._column_number.get(column, -1) for column in left or [""])) < 0:
                return [
                    _Equation(
                        picks, weights.union(((column, column), rest.get(column, 0)) for column in left)
                    )
                    for (picks, weights), rest in cases
                ]
            group, following = self._groups[number], dict[object, tuple[_Equation, Row]]()
            options = group.picks if only is None else [chosen.get(number, group.picks[0])]
            for ((picks, weights), before), (centre, owned) in product(cases, options):
                row = self._row(centre)
                for budget in (own_budget, self._budget):
                    budget.spend(len(before) + len(row) + _STEPS_PER_ROW)
                weight = 0 if centre == variable else point.ratio(before.get(owned, 0), row[owned])
                rest = point.combination((1, before), (-weight, row))
                rest.pop(owned, None)
                found = weights.union(
                    [((centre, None), weight)],
                    (((column, owned), rest.pop(column, 0)) for column in group.columns if column != owned),
                )
                key = len(following) if self._is_counted else frozenset(rest.items())
                if key in following:
                    found |= following[key][0].weights
                choice = {number: (centre, owned)} if self._is_counted and len(options) > 1 else {}
                following[key] = _Equation(picks | choice, found), rest
            cases = list(following.values())

    def _linked(self, tables: list[Table], picks: Picks) -> Linked:
        """The tables whose size turns on a pick not yet made, in parts that share no such group."""
        parts: Linked = []
        for table in tables:
            self._budget.spend(len(table) * _STEPS_PER_ROW // 4 + len(parts))
            if len({equation.edges for equation in table}) > 1:
                groups, joined = table[0].picks.keys() - picks.keys(), [table]
                for part in [part for part in parts if not groups.isdisjoint(part[0])]:
                    parts.remove(part)
                    groups, joined = groups | part[0], joined + part[1]
                parts.append((groups, joined))
        return parts

    def _fewest(self, tables: list[Table], picks: Picks, free: set[int]) -> tuple[int, int]:
        """The fewest edges in `tables` given `picks`, and how many picks for the groups `free` give that."""
        tables = [
            [each for each in table if all(picks.get(n, pick) == pick for n, pick in each.picks.items())]
            for table in tables
        ]
        edges, ways = sum(table[0].edges for table in tables), 1
        for groups, part in self._linked(tables, picks):
            uses = Counter(number for table in part for number in table[0].picks)
            number = max(sorted(groups), key=uses.__getitem__)
            options = self._groups[number].picks
            found = [self._fewest(part, picks | {number: pick}, groups - {number}) for pick in options]
            least = min(found)[0]
            edges += least - sum(table[0].edges for table in part)
            ways *= sum(count for size, count in found if size == least)
            free = free - groups
        return edges, ways * math.prod(len(self._groups[number].picks) for number in free)

    @cached_property
    def _tables(self) -> list[Table]:
        return list(map(self._table, self.model.seen)) if self._is_counted else []

    @cached_property
    def _parts(self) -> Linked:
        return self._linked(self._tables, {})

    @cached_property
    def _sparsest(self) -> tuple[int, int]:
        return self._fewest(self._tables, {}, set(range(len(self._groups))))

    def _fewest_with(self, part: int, *picks: tuple[int, Pick]) -> int:
        return self._fewest(self._parts[part][1], dict(picks), set())[0]

    def _allows(self, picks: Picks) -> bool:
        """Whether some member has these picks."""
        return all(
            self._optimum(part, *(item for item in picks.items() if item[0] in groups)) == self._optimum(part)
            for part, (groups, _) in enumerate(self._parts)
        )

    def _options(self, number: int, only: Member = None) -> list[Pick]:
        picks = self._groups[number].picks
        if only is not None:
            return [only.get(number, picks[0])]
        return [pick for pick in picks if self._allows({number: pick})]

    @property
    def size(self) -> int:
        return self._sparsest[1] if self.exists else 0

    def has(self, other: Instance) -> bool:
        """Whether `other` is a member, whatever its latents are called."""
        if not (self.exists and len(other.latents) == self.latents and other.has_matrix_of(self.model)):
            return False
        if self._is_mixed:
            fewest = self._sparsest[0] if self._is_counted else len(self.model.weights)
            return satisfies(other, "a") and (self._level == "aog" or len(other.weights) == fewest)
        return all(
            any(other.directions.get(centre) == self.model.directions[owned] for centre, owned in group.picks)
            for group in self._groups
        )

    @cached_property
    def holds_model(self) -> bool:
        return self.has(self.model)

    @cached_property
    def centres(self) -> dict[str, str]:
        """Each variable's centre, where the class holds the model."""
        model, centres = self.model, {name: name for name in self.model.kinds}
        direct = centres_of(model, "dog") if self._is_counted else {}
        for number, group in enumerate(self._groups):
            centre = group.picks[0][0]
            centres |= dict.fromkeys(chain(*self._options(number)), centre)
            if centre not in model.measured:
                centres |= {name: centre for name in group.rows if direct.get(name, centre) == centre}
        return centres

    def choice(self, names: Iterable[str]) -> Picks | None:
        """The member in which these u-leaves are centres and these latents are owned, if there is one."""
        picks: Picks = {}
        for name in names:
            side = name in self.model.latents
            if (number := (self._column_number if side else self._number).get(name)) is None:
                return None
            own = self._groups[number].picks[0]
            centre, owned = before = picks.get(number, own)
            picks[number] = (centre, name) if side else (name, owned)
            if name in own or before[side] != own[side] or picks[number] not in self._groups[number].picks:
                return None
        return picks if self._is_member(picks) else None

    def _is_member(self, only: Picks) -> bool:
        linked = (number for groups, _ in self._parts for number in groups)
        return self._allows({number: self._options(number, only)[0] for number in linked})

    def effects(self, cause: str, outcome: str, only: Member = None) -> list[int]:
        """The distinct values of a total effect, with the model's own first."""
        model, ratio = self.model, self.model.point.ratio

        def entry(row: str, column: str) -> int:
            return model.effects_of(column).get(row, 0)

        values = [entry(outcome, cause)]
        if cause == outcome or model.kinds[outcome] == "latent" or not self.exists:
            return values
        if cause in self._number:
            for centre, owned in self._options(self._number[cause], only):
                values.append(ratio(entry(outcome, owned), entry(cause, owned)) if centre == cause else 0)
        elif cause in model.seen:
            values.append(0)
        elif cause in self._column_number and self.holds_model:
            # The scale of an owned latent is a convention: its edge to the centre changes sign.
            freed = self._groups[number := self._column_number[cause]].picks[0][1]
            for centre, owned in self._options(number, only):
                if owned == cause:
                    values.append(ratio(-entry(centre, cause) * entry(outcome, freed), entry(centre, freed)))
        return list(dict.fromkeys(values))

    def _weights(self, variable: str, only: Member) -> dict[Parent, set[int]]:
        """The weights of each parent across the members. One that is not listed is never a parent."""
        weights: dict[Parent, set[int]] = defaultdict(set)
        for equation in (
            self._table(variable) if only is None else self._table(variable, frozenset(only.items()))
        ):
            if self._allows(equation.picks):
                for parent, weight in equation.weights:
                    weights[parent].add(weight)
        return weights

    def _edge_differs(self, about: str, parent: str, child: str, only: Member) -> bool:
        model = self.model
        if parent in model.seen and (
            parent not in self._number
            or any(centre != parent for centre, _ in self._options(self._number[parent], only))
        ):
            return True
        weights = self._weights(child, only)
        namings = [[(parent, None if parent in model.seen else parent)]]
        if parent in model.latents and (number := self._column_number.get(parent)) is not None:
            # An owned latent gives its name to the column that is freed, and outside the class to any column.
            group = self._groups[number]
            pairs = [(parent, group.picks[0][1])] if self.holds_model else permutations(group.columns, 2)
            namings = [
                [(freed if owned == home else home, owned) for _, owned in self._options(number, only)]
                for home, freed in pairs
            ]
        found = [{weight for name in naming for weight in weights[name] or {0}} for naming in namings]
        if about == "edge":
            return all(0 in values for values in found)
        # A fit fixes each latent's scale. That carries over only within its class.
        return found != [{model.weights[parent, child]}] or not (parent in model.seen or self.holds_model)

    def _graph(self, only: Picks) -> object:
        """The graph of one member, up to the names of its latents."""
        self._budget.spend(_STEPS_PER_ROW * len(self.model.kinds) + len(self.model.weights))
        children: dict[Parent, set[str]] = defaultdict(set)
        for child in self.model.seen:
            for parent, weight in self._solved(child, frozenset(only.items()))[0].weights:
                if weight:
                    children[parent].add(child)
        return Counter(
            (name if owned is None else None, frozenset(found)) for (name, owned), found in children.items()
        )

    def _each(self) -> Iterator[Picks]:
        """Every member, starting with those that are one swap away."""
        options = {number: self._options(number) for number in range(len(self._groups))}
        near = ({number: pick} for number, picks in options.items() for pick in picks[1:])
        for only in chain(near, (dict(enumerate(picks)) for picks in product(*options.values()))):
            self._budget.spend(len(options))
            if self._is_member(only):
                yield only

    @cached_property
    def _structure_varies(self) -> bool:
        model = self.model
        gains_edge = any(
            any(weights) and (owned if owned and name in model.seen else name) not in model.parents[child]
            for child in model.seen
            for (name, owned), weights in self._weights(child, None).items()
        )
        if not gains_edge and not any(self._edge_differs("edge", *edge, None) for edge in model.weights):
            return False
        # Latents that exchange their children leave the graph as it is, so whole graphs are compared.
        own = self._graph({})
        return any(self._graph(only) != own for only in self._each())

    def differ(self, about: str, variables: Names, only: Member = None) -> bool:
        """Whether the aspect `about` of the model differs in some member, or in the one `only`."""
        if not self.exists:
            return False
        if variables:
            first, second = variables
            if about == "effect":
                return len(self.effects(first, second, only)) > 1
            return self._edge_differs(about, first, second, only)
        if not self.holds_model:
            return True
        ways = self.model.directions
        for number, group in enumerate(self._groups):
            own = group.picks[0][0]
            for centre, owned in self._options(number, only):
                if centre != own or (about == "model" and ways[owned] != ways[own]):
                    return True
        if about == "model":
            return False
        return self._structure_varies if only is None else self._graph(only) != self._graph({})


class ModelFacts:
    """The assumptions that `model` meets and its classes, each worked out once for all the claims about it.

    `is_free` says that each edge has a symbol of its own. `is_mixed` keeps the definitions for a mixed model
    in one that has lost its latents.
    """

    def __init__(self, model: Instance, *, is_free: bool, is_mixed: bool = False) -> None:
        self.model, self.is_free, self.is_mixed = model, is_free, is_mixed or model.family == "mixed"
        self.needed = _NEEDED_IF_MIXED if self.is_mixed else _NEEDED
        # What a sound witness has shown to fail.
        self.broken: set[str] = set()
        self._holds, self.mixed_members = remembered(self._decide), remembered(self._by_definition)
        self.members = self.mixed_members if self.is_mixed else remembered(self._by_theorems)

    def _by_theorems(self, level: str) -> SolvedClass:
        require_choice(level, _NEEDED, "grouping")
        return SolvedClass(self.model, _groups_by_graph(self.model, level), level, is_mixed=False)

    def _by_definition(self, level: str) -> SolvedClass:
        """A class by the definitions for a mixed model, which apply to any. It need not hold the model."""
        require_choice(level, _NEEDED, "grouping")
        model, is_counted = self.model, level == "dog"
        if is_counted and self.is_free and self.mixed_members("aog").latents == len(model.latents):
            # With a symbol on each edge of a minimal model, Conditions 1 and 2 give the sparsest members.
            return SolvedClass(model, _groups_by_graph(model, level), level, is_mixed=True)
        return SolvedClass(model, _groups_by_support(model), level, is_mixed=True, is_counted=is_counted)

    def _decide(self, part: str) -> bool:
        if part == "separability":
            return not self.inseparable
        if part == "sparsity":
            return self.mixed_members("dog").holds_model
        if part == "minimality":
            if self.model.family != "mixed":
                return True
            faithful = self.mixed_members("aog")
            return not faithful.exists or faithful.latents >= len(self.model.latents)
        return self.is_free or satisfies(self.model, part)

    def meets(self, *parts: str) -> bool:
        """Whether all of these hold, named as in `needed`. One failure settles it, even past a limit."""
        if not self.broken.isdisjoint(parts):
            return False
        for part in sorted(parts):
            with suppress(LimitError):
                if not self._holds(part):
                    return False
        return all(map(self._holds, parts))

    @cached_property
    def inseparable(self) -> set[str]:
        """The latents whose columns are zero or proportional to another. No other two columns can be."""
        ways = self.model.directions
        counts = Counter(ways.values())
        return {name for name in self.model.latents if not ways[name] or counts[ways[name]] > 1}

    @cached_property
    def merged(self) -> "ModelFacts":
        """The model without each latent whose column is zero, or in the direction of one that is kept."""
        model, ways = self.model, self.model.directions
        taken = {0, *(way for name, way in ways.items() if name not in model.latents)}
        firsts = {ways[name]: name for name in reversed(model.kinds) if name in model.latents}
        if dropped := model.latents - {name for way, name in firsts.items() if way not in taken}:
            return ModelFacts(model.without(dropped), is_free=self.is_free, is_mixed=self.is_mixed)
        return self
