"""The model that each choice of centres gives, and what a change of centres does to its number of edges.

That a choice gives just one model is Proposition 2 of Yang et al. (2022). The tableau is ours.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain, product

from theorycheck.algebra.elimination import Swap, Vector, expand, plus_multiple
from theorycheck.algebra.fields import Scalar
from theorycheck.core import limits
from theorycheck.graphs.dag import Dag, bits, mask_of, reached_beyond, reached_through
from theorycheck.graphs.groupings import dog_centres, last_parents
from theorycheck.models.model import Model
from theorycheck.recovery.support import Centres, WorkingMatrix, ancestral_groups, candidates

# A group's centre, and its noise, named by the group that had it at first.
Option = tuple[int, int]
CentreChoice = dict[int, Option]

# This many entries count as one step, which keeps steps comparable with those of the other searches.
_ENTRIES_PER_STEP = 8


@dataclass(frozen=True, eq=False)
class CentredModel:
    """`equations[v][j]` is the coefficient in row v of the centre of column j."""

    system: WorkingMatrix
    centres: Centres
    equations: list[Vector]

    @cached_property
    def size(self) -> int:
        return sum(map(len, self.equations))

    @cached_property
    def order(self) -> list[int]:
        """The centres in causal order, and then the leaves."""
        return list(dict.fromkeys([*self.centres.values(), *range(len(self.equations))]))

    @cached_property
    def dag(self) -> Dag:
        """The graph on the rows in that `order`."""
        place = {column: index for index, column in enumerate(self.centres)}
        return Dag([mask_of(place[column] for column in self.equations[row]) for row in self.order])

    @cached_property
    def dog_rows(self) -> set[int]:
        """The rows that are a centre in some member of this model's DOG class."""
        rows, joined = self.order, dog_centres(self.dag, mask_of(range(len(self.centres), len(self.dag))))
        free = (rows[leaf] for leaf, centre in joined.items() if rows[centre] not in self.system.pinned)
        return {*self.centres.values(), *free}

    def swaps(self) -> Iterator[tuple[int, int]]:
        """Each leaf with each column whose centre it can replace, whether or not they share a group."""
        columns = list(self.centres)
        for vertex in range(len(columns), len(self.order)):
            for place in sorted(bits(last_parents(self.dag, vertex)), reverse=True):
                if self.order[place] not in self.system.pinned:
                    yield self.order[vertex], columns[place]

    def model(self, value: Callable[[Scalar], object]) -> Model:
        """The model, with each weight converted by `value`.

        It is in units in which an own noise, and a latent's edge to its first child, weigh 1.
        """
        system, frame = self.system, self.system.frame
        centres = [self.centres[column] for column in range(system.width)]
        places = [(row, column) for row, equation in enumerate(self.equations) for column in sorted(equation)]
        edge_at, units = frame.naming(centres, places), dict.fromkeys(frame.names, system.one)
        if frame.orientation.swaps_noises:
            # The unknown scales of a SEM-UR sit on the rows of the working matrix.
            units = {name: system.rows[centres[column]][column] for column, name in enumerate(frame.names)}
        weights = {}
        for row, column in places:
            parent, child = edge_at(row, column)
            weight = self.equations[row][column] * units[child]
            weights[parent, child] = value(weight / units.setdefault(parent, weight))
        return frame.model(weights)


def solve(system: WorkingMatrix, centres: Centres) -> CentredModel:
    """The one model with these centres (Proposition 2), by back-substitution in the matrix itself."""
    rows, columns = system.renumbered(centres), list(centres)
    basis = {place: dict(rows[row]) for place, row in enumerate(centres.values())}
    for place, row in enumerate(centres.values()):
        del rows[row][place]
    equations = [{columns[place]: weight for place, weight in expand(row, basis)[0].items()} for row in rows]
    return CentredModel(system, centres, equations)


class Tableau:
    """Groups are numbered in causal order, and a leaf outside every group makes a last group of its own.

    Each member is scaled to have 1 in its group's column. `inherited[v]` is the rest of row v, as a
    combination of the earlier centres. So a centre c has the parents `inherited[c]`, and another member u
    has c and `inherited[u] - inherited[c]`.

    A latent of a mixed model is a group of its own. A centre whose noise has the same support as the latent's
    can trade with it, which exchanges their columns.
    """

    def __init__(self, system: WorkingMatrix, centres: Centres) -> None:
        self._system, self._columns = system, list(centres)
        self.members = ancestral_groups(system, centres)
        grouped = {row for group in self.members for row in group}
        self.members += [[row] for row in range(len(system.rows)) if row not in grouped]
        self.group_of = {row: index for index, group in enumerate(self.members) for row in group}
        self.choice = [(members[0], group) for group, members in enumerate(self.members)]
        # The group that now has each noise.
        self._holder = list(range(len(self.members)))
        self.inherited: dict[int, Vector] = {}
        # The possible centres, with one row standing for all that are proportional to it.
        self.options: list[list[Option]] = []
        self._ancestors: list[int] = []
        self._owner = self._owners(centres) if system.frame.latents else {}
        self._traders = mask_of(self._owner)
        rows = system.renumbered(centres)
        basis = dict(enumerate(rows[row] for row in centres.values()))
        for group, members in enumerate(self.members):
            reach = 0
            for row in members:
                entries = dict(rows[row])
                lead = entries.pop(group, system.one)
                weights = expand(entries, basis)[0]
                self.inherited[row] = {h: weight * basis[h][h] / lead for h, weight in weights.items()}
                reach |= mask_of(self.inherited[row])
            self._ancestors.append(reached_through(reach, self._ancestors))
            noises = [group, *(h for h in bits(reach & self._traders) if self._owner[h] == group)]
            self.options.append(list(product(self._distinct_centres(group), noises)))

    def _distinct_centres(self, group: int) -> Iterable[int]:
        distinct: dict[int, list[int]] = {}
        for row in candidates(self._system, self.members[group]):
            alike = distinct.setdefault(mask_of(self.inherited[row]), [])
            if all(self._excess(row, other, group) for other in alike):
                alike.append(row)
        return chain(*distinct.values())

    def _owners(self, centres: Centres) -> dict[int, int]:
        """The group with which each latent can trade, if any."""
        owners, latents = {}, {}
        for group, (column, row) in enumerate(centres.items()):
            support = self._system.column_supports[column]
            if row < len(self._system.frame.names):
                owners[support] = group
            else:
                latents[group] = support
        return {latent: owners[support] for latent, support in latents.items() if support in owners}

    def with_owners(self, mask: int, among: int = -1) -> int:
        """`mask`, and those of the groups `among` whose trades move one of its latents."""
        return mask | mask_of(self._owner[h] for h in bits(mask & self._traders)) & among

    def partner(self, option: Option) -> int:
        """The latent with which `option` trades, or else its own group."""
        return self._holder[option[1]]

    def _traded(self, row: int, latent: int) -> Vector:
        """What `row` inherits once its group has the noise that `latent` has now, which may be its own."""
        vector, group = self.inherited[row], self.group_of[row]
        if latent == group:
            return vector
        return {h: x / vector[latent] for h, x in (vector | {latent: self._system.one}).items()}

    def _excess(self, row: int, other: int, latent: int) -> Vector:
        """What `row` has beyond another member of its group, after a trade with `latent`."""
        if row == other:
            return {}
        return plus_multiple(self._traded(row, latent), -self._system.one, self._traded(other, latent))

    def _swap_to(self, option: Option) -> Callable[[Vector], Vector]:
        """What becomes of a later group's vector under `option`."""
        row, latent = option[0], self.partner(option)
        group, own, shift = self.group_of[row], self.inherited[row], self.shift(row)
        centre = {group: self._system.one}
        swap = Swap({group: shift | centre})

        def recentred(vector: Vector) -> Vector:
            return swap.rewritten(vector) if shift and group in vector else vector

        if latent == group:
            return recentred
        # The centre's old noise, which is the centre less its parents, takes the latent's place.
        trade = Swap({latent: {h: -x for h, x in own.items()} | centre})

        def traded(vector: Vector) -> Vector:
            vector = trade.rewritten(recentred(vector))
            return vector | {group: vector[group] * own[latent]} if group in vector else vector

        return traded

    def solution(self) -> CentredModel:
        """The model that the present choices give."""
        columns = self._columns
        moves = {columns[noise]: columns[now] for noise, now in enumerate(self._holder) if noise != now}
        centres = {column: row for column, (row, _) in zip(columns, self.choice, strict=False)}
        # A trade exchanges two columns in every row but a latent's own.
        rows, seen = self._system.rows, len(self._system.frame.names)
        traded = [{moves.get(column, column): x for column, x in row.items()} for row in rows[:seen]]
        return solve(replace(self._system, rows=traded + rows[seen:]), centres)

    def shift(self, row: int) -> Vector:
        """What `row` has beyond its group's centre."""
        group = self.group_of[row]
        return self._excess(row, self.choice[group][0], group)

    def equations(self, group: int, option: Option) -> list[Vector]:
        """The parents outside the group of each of its members, under `option`."""
        centre, latent = option[0], self.partner(option)
        own = self._traded(centre, latent)
        return [own if row == centre else self._excess(row, centre, latent) for row in self.members[group]]

    def cost(self, groups: Collection[int]) -> int:
        """The edges into these groups from outside. Those inside a group are the same for every choice."""
        return sum(len(vector) for group in groups for vector in self.equations(group, self.choice[group]))

    def apply(self, choice: CentreChoice) -> set[int]:
        """Change these centres. Returns the groups whose cost may have changed."""
        touched = set()
        for group, option in choice.items():
            if option == self.choice[group]:
                continue
            latent, members = self.partner(option), self.members[group]
            users = {
                other: vector
                for other, vector in self.inherited.items()
                if (group in vector or latent in vector) and self.group_of[other] != group
            }
            self.inherited.update(zip(users, map(self._swap_to(option), users.values()), strict=True))
            if latent != group:
                self.inherited.update({row: self._traded(row, latent) for row in members})
                self._holder = [{group: latent, latent: group}.get(now, now) for now in self._holder]
                self.choice[latent] = self.choice[latent][0], self.choice[group][1]
            self.choice[group] = option
            touched |= {group, *(self.group_of[other] for other in users)}
        return touched

    def costs_after(self, choice: CentreChoice) -> dict[int, int]:
        """The cost that each group would have, of those that `choice` touches."""
        trial = copy(self)
        trial.choice, trial.inherited = copy(self.choice), copy(self.inherited)
        return {group: trial.cost([group]) for group in trial.apply(choice)}

    def _unavoidable(self, vectors: list[Vector], open_groups: int) -> tuple[int, int]:
        """The entries that no choice in `open_groups` can cancel, and which of those groups occur."""
        count = occurring = 0
        for vector in vectors:
            mask = mask_of(vector)
            if mask & self._traders:
                # A trade can move the entry between the latent and the centre, but one of them keeps it.
                mask = self.with_owners(mask, open_groups)
            count += (mask & ~reached_beyond(mask & open_groups, self._ancestors)).bit_count()
            occurring |= mask
        return count, occurring & open_groups

    def cheaper(
        self,
        groups: Collection[int],
        options: Mapping[int, Sequence[Option]],
        bound: int,
        budget: limits.Budget,
    ) -> Iterator[CentreChoice]:
        """Branch and bound: ever cheaper choices that put the cost of `groups` below `bound`.

        The last is the cheapest. A group that `options` does not list keeps its centre. A change of centre
        only moves entries of earlier groups, so the search decides the latest group in the equations first,
        and never meets a group that they do not use.
        """
        flexible, wanted = mask_of(options), mask_of(groups)
        swap_to = cache(self._swap_to)
        stack: list[tuple[int, int, list[Vector], CentreChoice]] = [(0, wanted, [], {})]
        while stack:
            least, undecided, vectors, choice = stack.pop()
            if least >= bound:
                continue
            if not undecided:
                bound = least
                yield choice
                continue
            group = undecided.bit_length() - 1
            earlier, branches = (1 << group) - 1, []
            for option in options.get(group) or [self.choice[group]]:
                changed = list(map(swap_to(option), vectors))
                if wanted >> group & 1:
                    changed += filter(None, self.equations(group, option))
                budget.spend(1 + sum(map(len, changed)) // _ENTRIES_PER_STEP)
                count, occurring = self._unavoidable(changed, flexible & earlier)
                branches.append((count, occurring | wanted & earlier, changed, choice | {group: option}))
            branches.sort(key=lambda branch: (branch[0], sum(map(len, branch[2]))))
            stack += reversed(branches)
