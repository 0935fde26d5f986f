"""Faithfulness (b1) and (b2) of a numeric SEM-ME, straight from their definitions.

The audit uses this instead of the library's search, whose short cuts rest on the groupings.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations
from math import lcm

from theorycheck.auditing.oracle.graphs import ancestor_sets, as_mask, members, parents_first
from theorycheck.auditing.oracle.rivals import Weights, total_effects


def _can_be_cut(graph: Sequence[int], sources: int, targets: int, size: int) -> bool:
    """Whether `size` variables meet every path. By Menger's theorem the generic rank is then at most that."""
    for chosen in combinations(range(targets.bit_length()), size):
        cut, reached = as_mask(chosen), 0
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
    columns = members(noises)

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

    target, *others = ([rows[member][column] for column in columns] for member in (variable, *members(pool)))
    return search(target, 0, list(zip(members(pool), others, strict=True)))


def fine_tuned_parts(size: int, weights: Weights, u_leaves: Iterable[int]) -> set[str]:
    """Which of "b1" and "b2" fail. The variables may be numbered in any order."""
    place = {variable: index for index, variable in enumerate(parents_first(size, weights))}
    weights = {(place[parent], place[child]): weight for (parent, child), weight in weights.items()}
    graph = [as_mask(parent for parent, child in weights if child == variable) for variable in range(size)]
    ancestors, effects = ancestor_sets(graph), total_effects(size, weights)
    leaves = as_mask(place[leaf] for leaf in u_leaves)
    rows = []
    for variable in range(size):
        entries = [effects[variable].get(column, 0) for column in range(size)]
        scale = lcm(*(entry.denominator for entry in entries))
        rows.append([entry.numerator * scale // entry.denominator for entry in entries])
    possible = [
        above | as_mask(leaf for leaf in members(leaves) if leaf != variable and not graph[leaf] & ~above)
        for variable, above in enumerate(ancestors)
    ]
    failed = set()
    for variable, (parents, above) in enumerate(zip(graph, ancestors, strict=True)):
        if _is_fine_tuned(graph, rows, variable, above, possible[variable], parents.bit_count()):
            failed.add("b1")
        for parent in members(parents if leaves >> variable & 1 else 0):
            most = (parents | graph[parent]).bit_count() - 1
            if _is_fine_tuned(graph, rows, variable, above & ~(1 << parent), possible[parent], most):
                failed.add("b2")
    return failed
