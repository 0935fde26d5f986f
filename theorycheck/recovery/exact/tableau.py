"""Every row in terms of the present centres, and the cheapest centres for a few groups at a time."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from theorycheck import limits
from theorycheck.algebra.elimination import expand
from theorycheck.algebra.vectors import Vector, add_multiple
from theorycheck.graphs.dag import bits, mask_of
from theorycheck.recovery.exact.support import ancestral_groups, candidates
from theorycheck.recovery.exact.working import Centres, WorkingMatrix, renumbered

# A centre for each of some groups.
CentreChoice = dict[int, int]


def minus(left: Vector, right: Vector) -> Vector:
    result = dict(left)
    for key, entry in right.items():
        if value := result[key] - entry if key in result else -entry:
            result[key] = value
        else:
            del result[key]
    return result


def _shifted(vector: Vector, group: int, shift: Vector) -> Vector:
    """`vector` after the centre of `group` has given way to a row that exceeds it by `shift`."""
    if group not in vector or not shift:
        return vector
    result = dict(vector)
    add_multiple(result, -vector[group], shift)
    return result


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
        self._rows = renumbered(system, centres)
        self._basis = dict(enumerate(self._rows[row] for row in centres.values()))
        self._ancestors: list[int] = []

    def enter(self, group: int) -> None:
        reach = 0
        for row in self.members[group]:
            entries = dict(self._rows[row])
            lead = entries.pop(group, None)
            vector = {h: weight * self._basis[h][h] for h, weight in expand(entries, self._basis)[0].items()}
            self.inherited[row] = vector if lead is None else {h: x / lead for h, x in vector.items()}
            for earlier in vector:
                reach |= self._ancestors[earlier] | 1 << earlier
        self._ancestors.append(reach)
        distinct: dict[int, list[int]] = {}
        for row in candidates(self._system, self.members[group]):
            alike = distinct.setdefault(mask_of(self.inherited[row]), [])
            if all(minus(self.inherited[row], self.inherited[other]) for other in alike):
                alike.append(row)
        self.options.append([row for alike in distinct.values() for row in alike])

    def centres(self) -> Centres:
        return dict(zip(self.columns, self.centre, strict=False))

    def shift(self, row: int) -> Vector:
        """What `row` has beyond its group's centre."""
        return minus(self.inherited[row], self.inherited[self.centre[self.group_of[row]]])

    def equations(self, group: int, centre: int) -> list[Vector]:
        """The parents outside the group of each of its members, if `centre` is its centre."""
        own = self.inherited[centre]
        return [own if row == centre else minus(self.inherited[row], own) for row in self.members[group]]

    def cost(self, groups: Collection[int]) -> int:
        """The edges into these groups from outside. Those inside a group are the same for every choice."""
        return sum(len(vector) for group in groups for vector in self.equations(group, self.centre[group]))

    def apply(self, choice: CentreChoice) -> set[int]:
        """Change these centres. Returns the groups whose cost may have changed."""
        touched = set()
        for group, row in choice.items():
            if row == self.centre[group]:
                continue
            shift = self.shift(row)
            users = [other for other, vector in self.inherited.items() if group in vector]
            self.inherited.update({other: _shifted(self.inherited[other], group, shift) for other in users})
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
            mask, cancellable = mask_of(vector), 0
            for group in bits(mask & open_groups):
                cancellable |= self._ancestors[group]
            count += (mask & ~cancellable).bit_count()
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
                shift = self.shift(row)
                changed = [_shifted(vector, group, shift) for vector in vectors]
                if wanted >> group & 1:
                    changed += filter(None, self.equations(group, row))
                budget.spend(1 + sum(map(len, changed)) // 8)
                count, occurring = self._unavoidable(changed, flexible & earlier)
                branches.append((count, occurring | wanted & earlier, changed, choice | {group: row}))
            branches.sort(key=lambda branch: (branch[0], sum(map(len, branch[2]))))
            stack += reversed(branches)
