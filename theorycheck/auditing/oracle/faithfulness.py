"""Faithfulness (b1) and (b2) of a numeric SEM-ME, straight from their definitions.

The audit uses this instead of the library's search, whose short cuts rest on the groupings.
"""

from collections.abc import Sequence
from itertools import combinations
from math import lcm

from theorycheck.auditing.oracle.rivals import Matrix
from theorycheck.graphs.dag import Dag, bits, mask_of


def _can_be_cut(dag: Dag, sources: int, targets: int, size: int) -> bool:
    """Whether `size` variables meet every path. By Menger's theorem the generic rank is then at most that."""
    for chosen in combinations(range(targets.bit_length()), size):
        cut, reached = mask_of(chosen), 0
        for vertex, parents in enumerate(dag.parents):
            if parents & reached or sources >> vertex & 1:
                reached |= 1 << vertex & ~cut
        if not reached & targets:
            return True
    return False


def _is_fine_tuned(
    dag: Dag, rows: Sequence[list[int]], variable: int, noises: int, pool: int, most: int
) -> bool:
    """Whether at most `most` of `pool` replicate `variable` on `noises` here, but not generically."""
    columns = list(bits(noises))

    def search(target: list[int], chosen: int, candidates: list[tuple[int, list[int]]]) -> bool:
        size = chosen.bit_count()
        if not any(target):
            # The chosen rows are independent, and whatever holds them replicates in the same way.
            return size < len(columns) and not _can_be_cut(dag, noises, chosen | 1 << variable, size)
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

    target, *others = ([rows[member][column] for column in columns] for member in (variable, *bits(pool)))
    return search(target, 0, list(zip(bits(pool), others, strict=True)))


def fine_tuned_parts(dag: Dag, leaves: int, effects: Matrix) -> set[str]:
    """Which of "b1" and "b2" fail, given the u-leaves and the total effects."""
    size = len(dag)
    rows = []
    for variable in range(size):
        entries = [effects[variable].get(column, 0) for column in range(size)]
        scale = lcm(*(entry.denominator for entry in entries))
        rows.append([entry.numerator * scale // entry.denominator for entry in entries])
    possible = [
        above | mask_of(leaf for leaf in bits(leaves) if leaf != variable and not dag.parents[leaf] & ~above)
        for variable, above in enumerate(dag.ancestors)
    ]
    failed = set()
    for variable, (parents, above) in enumerate(zip(dag.parents, dag.ancestors, strict=True)):
        if _is_fine_tuned(dag, rows, variable, above, possible[variable], parents.bit_count()):
            failed.add("b1")
        for parent in bits(parents if leaves >> variable & 1 else 0):
            most = (parents | dag.parents[parent]).bit_count() - 1
            if _is_fine_tuned(dag, rows, variable, above & ~(1 << parent), possible[parent], most):
                failed.add("b2")
    return failed
