"""Every model with a given mixing matrix, and how faithful each is, by brute force in plain fractions.

This is the audit's independent side, and imports nothing that it judges. It knows Equations 5 and 7 of Yang
et al. (2022) and the definitions in docs/theory.md, and nothing of groupings, of the duality or of the
library's algebra. Variables are numbered in causal order. For speed, some sets of them are bitmasks.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import combinations
from math import lcm
from typing import NamedTuple

Number = int | Fraction  # whole numbers stay ints, which are much faster, so never divide with /
Weights = dict[tuple[int, int], Number]
Matrix = dict[int, dict[int, Number]]  # the non-zero entries of each row, by column


class OracleRival(NamedTuple):
    """A model's weights, and for each column of the mixing matrix the variable whose noise it carries."""

    weights: Weights
    carriers: dict[int, int]


def total_effects(size: int, weights: Weights) -> Matrix:
    """(I - C)^-1, by substituting each structural equation into the later ones."""
    rows: Matrix = {variable: {variable: 1} for variable in range(size)}
    for (parent, child), weight in sorted(weights.items(), key=lambda item: item[0][1]):
        for source, effect in rows[parent].items():
            rows[child][source] = rows[child].get(source, 0) + weight * effect
    return {variable: {s: effect for s, effect in row.items() if effect} for variable, row in rows.items()}


def block(matrix: Matrix, rows: Sequence[int], columns: Sequence[int]) -> Matrix:
    return {row: {column: matrix[row][column] for column in columns if column in matrix[row]} for row in rows}


def _triangular_order(matrix: Matrix, rows: Sequence[int], columns: Sequence[int]) -> dict[int, int] | None:
    """Each row's own column, in an order that makes the square block triangular, if there is one."""
    own: dict[int, int] = {}
    free = set(columns)
    while free:
        row = next((r for r in rows if r not in own and len(free.intersection(matrix[r])) == 1), None)
        if row is None:
            return None
        (own[row],) = free.intersection(matrix[row])
        free.remove(own[row])
    return own


def _solve(matrix: Matrix, own: dict[int, int], columns: Sequence[int]) -> OracleRival:
    """The one model in which each row of `own` has that column as its noise, and the rest are latent."""
    carriers = {column: row for row, column in own.items()}
    for column in columns:
        if column not in carriers:
            # A latent's name is arbitrary: it takes that of the latent whose column displaced it.
            name = column
            while name in own:
                name = own[name]
            carriers[column] = name
    weights: Weights = {}
    for child, entries in matrix.items():
        rest = dict(entries)
        rest.pop(own.get(child, -1), None)
        for parent, column in reversed(own.items()):
            if rest.get(column):
                weight = weights[parent, child] = Fraction(rest[column], matrix[parent][column])
                for other, entry in matrix[parent].items():
                    rest[other] = rest.get(other, 0) - weight * entry
        weights.update({(carriers[column], child): entry for column, entry in rest.items() if entry})
    return OracleRival(weights, carriers)


def rivals(matrix: Matrix, columns: Sequence[int], centres: int | None = None) -> Iterator[OracleRival]:
    """Every acyclic model with this matrix, up to the order and scale of its columns.

    Spare rows are noiseless leaves, as in a SEM-ME, and spare columns are latent roots, as in a SEM-UR.
    A mixed model has both, and so fewer `centres`, the rows with a noise of their own.
    """
    side = min(len(matrix), len(columns)) if centres is None else centres
    for noisy in combinations(matrix, side):
        for owned in combinations(columns, side):
            if (own := _triangular_order(matrix, noisy, owned)) is not None:
                yield _solve(matrix, own, columns)


def has_no_zero_effect(rival: OracleRival, matrix: Matrix) -> bool:
    """Faithfulness (a): whatever reaches a parent, or is that parent, has an effect on the child."""
    column_of = {variable: column for column, variable in rival.carriers.items()}
    return all(
        column_of[parent] in matrix[child] and matrix.get(parent, {}).keys() <= matrix[child].keys()
        for parent, child in rival.weights
    )


def direction(entries: dict[int, Number]) -> tuple[tuple[int, Fraction], ...]:
    """A column up to its scale."""
    return tuple((row, Fraction(entries[row], entries[min(entries)])) for row in sorted(entries))


def is_separable(matrix: Matrix, columns: Sequence[int], measured: Iterable[int] = ()) -> bool:
    """Whether no column is zero and no two are proportional, with one for each `measured` row's error."""
    found = [direction({r: row[column] for r, row in matrix.items() if column in row}) for column in columns]
    found += [direction({row: 1}) for row in measured]
    return all(found) and len(set(found)) == len(found)


def _members(mask: int) -> list[int]:
    return [variable for variable in range(mask.bit_length()) if mask >> variable & 1]


def _as_mask(variables: Iterable[int]) -> int:
    return sum(1 << variable for variable in variables)


def _can_be_cut(graph: Sequence[int], sources: int, targets: int, size: int) -> bool:
    """Whether `size` variables meet every path. By Menger's theorem the generic rank is then at most that."""
    for chosen in combinations(range(targets.bit_length()), size):
        cut, reached = _as_mask(chosen), 0
        for vertex, parents in enumerate(graph):
            if parents & reached or sources >> vertex & 1:
                reached |= 1 << vertex & ~cut
        if not reached & targets:
            return True
    return False


def _is_fine_tuned(
    graph: Sequence[int], rows: Sequence[list[int]], variable: int, noises: int, pool: int, most: int
) -> bool:
    """Whether at most `most` of `pool` replicate `variable` on `noises` here, but not generically."""
    columns = _members(noises)

    def search(target: list[int], chosen: int, candidates: list[tuple[int, list[int]]]) -> bool:
        size = chosen.bit_count()
        if not any(target):
            # The chosen rows are independent, and whatever holds them replicates in the same way.
            return size < len(columns) and not _can_be_cut(graph, noises, chosen | 1 << variable, size)
        for place, (member, row) in enumerate(candidates if size < most else ()):
            pivot = next((column for column, entry in enumerate(row) if entry), None)
            if pivot is None:
                continue
            later = candidates[place + 1 :] if size + 1 < most else []
            rest, *others = (
                [row[pivot] * a - vector[pivot] * b for a, b in zip(vector, row, strict=True)]
                for vector in (target, *(other for _, other in later))
            )
            if search(rest, chosen | 1 << member, [(m, o) for (m, _), o in zip(later, others, strict=True)]):
                return True
        return False

    target, *others = ([rows[member][column] for column in columns] for member in (variable, *_members(pool)))
    return search(target, 0, list(zip(_members(pool), others, strict=True)))


def fine_tuned_parts(size: int, weights: Weights, u_leaves: Iterable[int]) -> set[str]:
    """Which of faithfulness "b1" and "b2" fail in a SEM-ME, whose variables may be numbered in any order."""
    order = TopologicalSorter({child: [a for a, b in weights if b == child] for child in range(size)})
    place = {variable: index for index, variable in enumerate(order.static_order())}
    weights = {(place[parent], place[child]): weight for (parent, child), weight in weights.items()}
    graph = [_as_mask(parent for parent, child in weights if child == variable) for variable in range(size)]
    effects, paths = total_effects(size, weights), total_effects(size, dict.fromkeys(weights, 1))
    ancestors = [_as_mask(paths[variable]) - (1 << variable) for variable in range(size)]
    leaves = _as_mask(place[leaf] for leaf in u_leaves)
    rows = []
    for variable in range(size):
        entries = [effects[variable].get(column, 0) for column in range(size)]
        scale = lcm(*(entry.denominator for entry in entries))
        rows.append([entry.numerator * scale // entry.denominator for entry in entries])
    possible = [
        above | _as_mask(leaf for leaf in _members(leaves) if leaf != variable and not graph[leaf] & ~above)
        for variable, above in enumerate(ancestors)
    ]
    failed = set()
    for variable, (parents, above) in enumerate(zip(graph, ancestors, strict=True)):
        if _is_fine_tuned(graph, rows, variable, above, possible[variable], parents.bit_count()):
            failed.add("b1")
        for parent in _members(parents if leaves >> variable & 1 else 0):
            most = (parents | graph[parent]).bit_count() - 1
            if _is_fine_tuned(graph, rows, variable, above & ~(1 << parent), possible[parent], most):
                failed.add("b2")
    return failed


def normal_form(weights: Weights, latents: Iterable[int]) -> Hashable:
    """Equal for two models that differ only in the order and scale of their latents."""
    columns: dict[int, dict[int, Number]] = {latent: {} for latent in latents}
    rest = {}
    for (parent, child), weight in weights.items():
        if parent in columns:
            columns[parent][child] = weight
        else:
            rest[parent, child] = weight.numerator, weight.denominator
    return frozenset(rest.items()), tuple(sorted(map(direction, columns.values())))


class Evidence:
    """All that follows from a mixing matrix, whichever of the variables with children are measured.

    `kinds` are those of the variables in causal order, with only the u-leaves measured.
    """

    def __init__(self, family: str, kinds: Sequence[str], weights: Weights) -> None:
        self.is_sem_ur, self.size = family == "ur", len(kinds)
        self.latents = [variable for variable, kind in enumerate(kinds) if kind == "latent"]
        rows = [variable for variable, kind in enumerate(kinds) if kind != "latent"]
        columns = [variable for variable, kind in enumerate(kinds) if kind != "measured"]
        self.matrix = block(total_effects(self.size, weights), rows, columns)
        self.separable = not self.is_sem_ur or is_separable(self.matrix, columns)
        self.candidates = [Candidate(rival, self) for rival in rivals(self.matrix, columns)]
        (self.truth,) = (c for c in self.candidates if all(a == b for a, b in c.carriers.items()))


class Candidate:
    """A model that brute force found to have the mixing matrix of an `Evidence`."""

    def __init__(self, rival: OracleRival, evidence: Evidence) -> None:
        self.weights, self.carriers = rival
        self.evidence = evidence
        self.form = normal_form(self.weights, evidence.latents)
        self.noiseless = set(evidence.matrix) - set(self.carriers.values())
        self.satisfies_a = has_no_zero_effect(rival, evidence.matrix)

    @property
    def centres(self) -> frozenset[int]:
        """The variables that have a noise in a SEM-ME; in a SEM-UR, the noises that observed ones own."""
        if self.evidence.is_sem_ur:
            return frozenset(noise for noise, owner in self.carriers.items() if owner in self.evidence.matrix)
        return frozenset(self.carriers.values())

    @cached_property
    def fine_tuned(self) -> set[str]:
        """Which of (b1) and (b2) fail. A SEM-UR satisfies them when its dual does."""
        if self.evidence.is_sem_ur:
            turned = {(child, parent): weight for (parent, child), weight in self.weights.items()}
            return fine_tuned_parts(self.evidence.size, turned, self.evidence.latents)
        return fine_tuned_parts(self.evidence.size, self.weights, self.noiseless)

    def satisfies(self, parts: Collection[str]) -> bool:
        if "a" in parts and not self.satisfies_a:
            return False
        return ("b1" not in parts and "b2" not in parts) or self.fine_tuned.isdisjoint(parts)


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
        self.separable = is_separable(matrix, columns, [row for row in self.rows if kinds[row] == "measured"])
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
