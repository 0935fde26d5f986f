"""Matchings of rows to columns."""

from collections.abc import Iterable

from theorycheck.graphs.dag import bits


def largest_matching(supports: Iterable[int]) -> dict[int, int]:
    """The row of each column in a largest matching. The rows are given as masks of their supports."""
    rows = list(supports)
    owner: dict[int, int] = {}
    column_of: dict[int, int] = {}
    for start in range(len(rows)):
        reached_from: dict[int, int] = {}
        queue = [start]
        free = None
        for row in queue:
            for column in bits(rows[row]):
                if column in reached_from:
                    continue
                reached_from[column] = row
                if column not in owner:
                    free = column
                    break
                queue.append(owner[column])
            if free is not None:
                break
        while free is not None:
            row = reached_from[free]
            owner[free], column_of[row], free = row, free, column_of.get(row)
    return owner


def generic_rank(supports: Iterable[int]) -> int:
    """The rank of a matrix with these rows' supports, whose non-zero entries are independent symbols."""
    return len(largest_matching(supports))
