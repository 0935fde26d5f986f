"""Every model with a given mixing matrix, and how faithful each is, by brute force in plain fractions.

This is the audit's independent side, and imports nothing that it judges. It knows Equations 5 and 7 of Yang
et al. (2022) and the definitions in docs/theory.md, and nothing of groupings, of the duality or of the
library's algebra. Variables are numbered in causal order.
"""

from collections.abc import Collection, Hashable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import combinations
from math import lcm

Number = int | Fraction  # whole numbers stay ints, which are much faster, so never divide with /
Weights = dict[tuple[int, int], Number]
Entries = dict[int, Number]  # the non-zero ones of a row or a column
Matrix = dict[int, Entries]  # by row
Graph = list[set[int]]  # the parents of each variable
WholeRows = dict[int, list[int]]  # each scaled to whole numbers
Ownership = dict[int, int]  # each row that has a noise of its own, with the column of that noise


def total_effects(size: int, weights: Weights) -> Matrix:
    """(I - C)^-1, by substituting each structural equation into the later ones."""
    rows: Matrix = {variable: {variable: 1} for variable in range(size)}
    for (parent, child), weight in sorted(weights.items(), key=lambda item: item[0][1]):
        for source, effect in rows[parent].items():
            rows[child][source] = rows[child].get(source, 0) + weight * effect
    return {variable: {s: effect for s, effect in row.items() if effect} for variable, row in rows.items()}


def _triangular_order(matrix: Matrix, rows: Sequence[int], columns: Sequence[int]) -> Ownership | None:
    """Each row's own column, in an order that makes the square block triangular, if there is one."""
    own: Ownership = {}
    free = set(columns)
    while free:
        row = next((r for r in rows if r not in own and len(free.intersection(matrix[r])) == 1), None)
        if row is None:
            return None
        (own[row],) = free.intersection(matrix[row])
        free.remove(own[row])
    return own


def direction(entries: Entries) -> tuple[tuple[int, Fraction], ...]:
    """A column up to its scale."""
    return tuple((row, Fraction(entries[row], entries[min(entries)])) for row in sorted(entries))


def is_separable(matrix: Matrix, columns: Sequence[int], measured: Iterable[int]) -> bool:
    """Whether no column is zero and no two are proportional, with one for each `measured` row's error."""
    found = [direction({r: row[column] for r, row in matrix.items() if column in row}) for column in columns]
    found += [direction({row: 1}) for row in measured]
    return all(found) and len(set(found)) == len(found)


def _can_be_cut(graph: Graph, sources: set[int], targets: set[int], size: int) -> bool:
    """Whether `size` variables meet every path. By Menger's theorem the generic rank is then at most that."""
    for cut in combinations(range(max(targets) + 1), size):
        reached: set[int] = set()
        for vertex, parents in enumerate(graph):
            if vertex not in cut and (vertex in sources or parents & reached):
                reached.add(vertex)
        if not reached & targets:
            return True
    return False


def _is_fine_tuned(
    graph: Graph, rows: WholeRows, variable: int, noises: set[int], pool: set[int], most: int
) -> bool:
    """Whether at most `most` of `pool` replicate `variable` on `noises` here, but not generically."""

    def search(chosen: set[int], rest: WholeRows) -> bool:
        """`rest` has the rows of the variable and of the candidates left, modulo those of `chosen`."""
        size, target = len(chosen), rest.pop(variable)
        if not any(target):
            # The chosen rows are independent, and whatever holds them replicates in the same way.
            return size < len(noises) and not _can_be_cut(graph, noises, chosen | {variable}, size)
        while rest and size < most:
            member, row = rest.popitem()
            pivot = next((column for column, entry in enumerate(row) if entry), None)
            if pivot is None:
                continue
            later = {variable: target} | (rest if size + 1 < most else {})
            for other, vector in later.items():
                later[other] = [row[pivot] * a - vector[pivot] * b for a, b in zip(vector, row, strict=True)]
            if search(chosen | {member}, later):
                return True
        return False

    return search(set(), {member: [rows[member][noise] for noise in noises] for member in (variable, *pool)})


def fine_tuned_parts(size: int, weights: Weights, u_leaves: Iterable[int]) -> set[str]:
    """Which of faithfulness "b1" and "b2" fail in a SEM-ME, whose variables may be numbered in any order."""
    variables = range(size)
    order = TopologicalSorter({child: [a for a, b in weights if b == child] for child in variables})
    place = {variable: index for index, variable in enumerate(order.static_order())}
    weights = {(place[parent], place[child]): weight for (parent, child), weight in weights.items()}
    graph = [{parent for parent, child in weights if child == variable} for variable in variables]
    paths, leaves = total_effects(size, dict.fromkeys(weights, 1)), {place[leaf] for leaf in u_leaves}
    rows, possible, failed = {}, {}, set()
    for variable, effects in total_effects(size, weights).items():
        scale = lcm(*(effect.denominator for effect in effects.values()))
        rows[variable] = [int(effects.get(column, 0) * scale) for column in variables]
    for variable, parents in enumerate(graph):
        above = paths[variable].keys() - {variable}
        possible[variable] = above | {leaf for leaf in leaves if leaf != variable and graph[leaf] <= above}
        if _is_fine_tuned(graph, rows, variable, above, possible[variable], len(parents)):
            failed.add("b1")
        for parent in parents if variable in leaves else ():
            most = len(parents | graph[parent]) - 1
            if _is_fine_tuned(graph, rows, variable, above - {parent}, possible[parent], most):
                failed.add("b2")
    return failed


def normal_form(weights: Weights, latents: Iterable[int]) -> Hashable:
    """Equal for two models that differ only in the order and scale of their latents."""
    columns: Matrix = {latent: {} for latent in latents}
    rest = {}
    for (parent, child), weight in weights.items():
        if parent in columns:
            columns[parent][child] = weight
        else:
            rest[parent, child] = weight.as_integer_ratio()
    return frozenset(rest.items()), tuple(sorted(map(direction, columns.values())))


def mixing_block(kinds: Sequence[str], weights: Weights) -> tuple[Matrix, list[int]]:
    """The mixing matrix and its columns. `kinds` are in causal order, with only the u-leaves measured."""
    columns = [variable for variable, kind in enumerate(kinds) if kind != "measured"]
    return {
        row: {column: entry for column, entry in entries.items() if column in columns}
        for row, entries in total_effects(len(kinds), weights).items()
        if kinds[row] != "latent"
    }, columns


class Evidence:
    """Every acyclic model with one mixing matrix, up to the order and scale of its columns.

    Rows with no noise of their own are u-leaves, and columns that no row owns are latent roots. `kinds` are
    as in `mixing_block`, since the matrix is the same whichever of the variables with children are measured.
    """

    def __init__(self, kinds: Sequence[str], weights: Weights) -> None:
        self.size = len(kinds)
        self.matrix, self.columns = matrix, columns = mixing_block(kinds, weights)
        self.latents = [column for column in columns if column not in matrix]
        self.separable = is_separable(matrix, columns, matrix.keys() - columns)
        self.candidates = [
            Candidate(self, own)
            # Only a mixed model has both spare rows and spare columns, and so a choice of how many to pair.
            for count in range(kinds.count("observed"), min(len(matrix), len(columns)) + 1)
            for noisy in combinations(matrix, count)
            for owned in combinations(columns, count)
            if (own := _triangular_order(matrix, noisy, owned)) is not None
        ]
        (self.truth,) = (c for c in self.candidates if all(a == b for a, b in c.carriers.items()))

    def members(self, grouping: str, measured: Iterable[int]) -> list["Candidate"]:
        """A mixed model's class: the faithful models with the fewest latents, and for "dog" then edges.

        Only `measured` variables can be u-leaves.
        """
        found = [c for c in self.candidates if c.satisfies_a and c.noiseless.issubset(measured)]
        most = max(len(member.own) for member in found)
        found = [member for member in found if len(member.own) == most]
        fewest = min(len(member.weights) for member in found)
        return [member for member in found if grouping == "aog" or len(member.weights) == fewest]

    def is_minimal(self, measured: Iterable[int]) -> bool:
        return self.truth in self.members("aog", measured)

    def groups(self, grouping: str) -> set[frozenset[int]]:
        """The sets of two or more variables that trade noises in that class, if any may be measured."""
        found: set[frozenset[int]] = set()
        for member in self.members(grouping, self.matrix):
            for pair in ({row, noise} for row, noise in member.own.items() if row != noise):
                touched = {group for group in found if group & pair}
                found = found - touched | {frozenset(pair).union(*touched)}
        return found


class Candidate:
    """The one model with the matrix of `evidence` in which each row of `own` has that column as its noise.

    `carriers` has for each column the variable whose noise it is.
    """

    def __init__(self, evidence: Evidence, own: Ownership) -> None:
        self.evidence, self.own, matrix = evidence, own, evidence.matrix
        self.noiseless = matrix.keys() - own
        self.carriers = carriers = {column: row for row, column in own.items()}
        for column in set(evidence.columns).difference(carriers):
            # A latent's name is arbitrary: it takes that of the latent whose column displaced it, or where
            # a u-leaf's did, a new one.
            name = column
            while name in own:
                name = own[name]
            carriers[column] = ~name if name in matrix else name
        self.weights: Weights = {}
        for child, entries in matrix.items():
            rest = dict(entries)
            rest.pop(own.get(child, -1), None)
            for parent, column in reversed(own.items()):
                if rest.get(column):
                    weight = self.weights[parent, child] = Fraction(rest[column], matrix[parent][column])
                    for other, entry in matrix[parent].items():
                        rest[other] = rest.get(other, 0) - weight * entry
            self.weights |= {(carriers[column], child): entry for column, entry in rest.items() if entry}
        # Faithfulness (a): whatever reaches a parent, or is that parent, has an effect on the child.
        column_of = {variable: column for column, variable in carriers.items()}
        self.satisfies_a = all(
            column_of[parent] in matrix[child] and matrix.get(parent, {}).keys() <= matrix[child].keys()
            for parent, child in self.weights
        )

    @cached_property
    def form(self) -> Hashable:
        return normal_form(self.weights, self.carriers.values() - self.own.keys())

    @property
    def centres(self) -> frozenset[int]:
        """The variables that have a noise in a SEM-ME; in a SEM-UR, the noises that observed ones own."""
        return frozenset(self.own.values() if self.evidence.latents else self.own)

    @cached_property
    def fine_tuned(self) -> set[str]:
        """Which of (b1) and (b2) fail. A SEM-UR satisfies them when its dual does."""
        if latents := self.evidence.latents:
            turned = {(child, parent): weight for (parent, child), weight in self.weights.items()}
            return fine_tuned_parts(self.evidence.size, turned, latents)
        return fine_tuned_parts(self.evidence.size, self.weights, self.noiseless)

    def satisfies(self, parts: Collection[str]) -> bool:
        if "a" in parts and not self.satisfies_a:
            return False
        return ("b1" not in parts and "b2" not in parts) or self.fine_tuned.isdisjoint(parts)
