"""Every row in terms of the present centres, and the cheapest centres for a few groups at a time."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache

from theorycheck import limits
from theorycheck.algebra.elimination import expand
from theorycheck.algebra.fields import Scalar
from theorycheck.algebra.swap import Swap
from theorycheck.algebra.vectors import Vector, plus_multiple
from theorycheck.graphs.dag import mask_of
from theorycheck.graphs.reachability import reached_beyond, reached_through
from theorycheck.recovery.exact.support import ancestral_groups, candidates
from theorycheck.recovery.exact.working import Centres, WorkingMatrix

# A centre for each of some groups.
CentreChoice = dict[int, int]

# This many entries count as one step, which keeps steps comparable with those of the other searches.
_ENTRIES_PER_STEP = 8


class Tableau:
    """Groups are numbered in causal order, and a leaf outside every group makes a last group of its own.

    Each member is scaled to have 1 in its group's column. `inherited[v]` is the rest of row v, as a
    combination of the earlier centres. So a centre c has the parents `inherited[c]`, and another member u
    has c and `inherited[u] - inherited[c]`. Groups are entered one at a time, so that each is expanded on
    centres that have already been improved.
    """

    def __init__(self, system: WorkingMatrix, centres: Centres) -> None:
        self.columns = list(centres)
        self.members = ancestral_groups(system, centres)
        grouped = {row for group in self.members for row in group}
        self.members += [[row] for row in range(len(system.rows)) if row not in grouped]
        self.group_of = {row: index for index, group in enumerate(self.members) for row in group}
        self.centre = [group[0] for group in self.members]
        self.inherited: dict[int, Vector] = {}
        # The possible centres, with one row standing for all that are proportional to it.
        self.options: list[list[int]] = []
        self._system = system
        self._rows = system.renumbered(centres)
        self._basis = dict(enumerate(self._rows[row] for row in centres.values()))
        self._ancestors: list[int] = []
        # The 1 in each group's column, as a number of the matrix's own type.
        self._ones: list[Scalar] = [row[group] / row[group] for group, row in self._basis.items()]

    def enter(self, group: int) -> None:
        reach = 0
        for row in self.members[group]:
            entries = dict(self._rows[row])
            lead = entries.pop(group, None)
            vector = {h: weight * self._basis[h][h] for h, weight in expand(entries, self._basis)[0].items()}
            self.inherited[row] = vector if lead is None else {h: x / lead for h, x in vector.items()}
            reach |= mask_of(vector)
        self._ancestors.append(reached_through(reach, self._ancestors))
        distinct: dict[int, list[int]] = {}
        for row in candidates(self._system, self.members[group]):
            alike = distinct.setdefault(mask_of(self.inherited[row]), [])
            if all(self._excess(row, other) for other in alike):
                alike.append(row)
        self.options.append([row for alike in distinct.values() for row in alike])

    def _excess(self, row: int, other: int) -> Vector:
        """What `row` has beyond another member of its group."""
        if row == other:
            return {}
        return plus_multiple(self.inherited[row], -self._ones[self.group_of[row]], self.inherited[other])

    def _swap_to(self, row: int) -> Callable[[Vector], Vector]:
        """What becomes of a vector once `row` is the centre of its group."""
        group = self.group_of[row]
        if not (shift := self.shift(row)):
            return lambda vector: vector
        rewritten = Swap({group: shift | {group: self._ones[group]}}).rewritten
        return lambda vector: rewritten(vector) if group in vector else vector

    def centres(self) -> Centres:
        return dict(zip(self.columns, self.centre, strict=False))

    def shift(self, row: int) -> Vector:
        """What `row` has beyond its group's centre."""
        return self._excess(row, self.centre[self.group_of[row]])

    def equations(self, group: int, centre: int) -> list[Vector]:
        """The parents outside the group of each of its members, if `centre` is its centre."""
        own = self.inherited[centre]
        return [own if row == centre else self._excess(row, centre) for row in self.members[group]]

    def cost(self, groups: Collection[int]) -> int:
        """The edges into these groups from outside. Those inside a group are the same for every choice."""
        return sum(len(vector) for group in groups for vector in self.equations(group, self.centre[group]))

    def apply(self, choice: CentreChoice) -> set[int]:
        """Change these centres. Returns the groups whose cost may have changed."""
        touched = set()
        for group, row in choice.items():
            if row == self.centre[group]:
                continue
            users = {other: vector for other, vector in self.inherited.items() if group in vector}
            self.inherited.update(zip(users, map(self._swap_to(row), users.values()), strict=True))
            self.centre[group], self._basis[group] = row, self._rows[row]
            touched |= {group, *(self.group_of[other] for other in users)}
        return touched

    def snapshot(self) -> tuple[list[int], dict[int, Vector], dict[int, Vector]]:
        return list(self.centre), dict(self.inherited), dict(self._basis)

    def restore(self, snapshot: tuple[list[int], dict[int, Vector], dict[int, Vector]]) -> None:
        self.centre, self.inherited, self._basis = snapshot

    def _unavoidable(self, vectors: list[Vector], open_groups: int) -> tuple[int, int]:
        """The entries that no choice in `open_groups` can cancel, and which of those groups occur."""
        count = occurring = 0
        for vector in vectors:
            mask = mask_of(vector)
            count += (mask & ~reached_beyond(mask & open_groups, self._ancestors)).bit_count()
            occurring |= mask
        return count, occurring & open_groups

    def cheaper(
        self,
        groups: Collection[int],
        options: Mapping[int, Sequence[int]],
        bound: int,
        budget: limits.Budget,
    ) -> Iterator[CentreChoice]:
        """Ever cheaper choices that put the cost of `groups` below `bound`; the last is the cheapest.

        A group that `options` does not list keeps its centre. A change of centre only moves entries of
        earlier groups, so the search decides the latest group in the equations first, and never meets a
        group that they do not use.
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
            for row in options.get(group) or [self.centre[group]]:
                changed = list(map(swap_to(row), vectors))
                if wanted >> group & 1:
                    changed += filter(None, self.equations(group, row))
                budget.spend(1 + sum(map(len, changed)) // _ENTRIES_PER_STEP)
                count, occurring = self._unavoidable(changed, flexible & earlier)
                branches.append((count, occurring | wanted & earlier, changed, choice | {group: row}))
            branches.sort(key=lambda branch: (branch[0], sum(map(len, branch[2]))))
            stack += reversed(branches)
