"""Components, reachability and matchings, in graphs that need not be acyclic or in causal order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from theorycheck.graphs.dag import bits, causal_order, mask_of, reached_through

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


def strong_components(vertices: Iterable[int], successors: Callable[[int], Iterable[int]]) -> list[list[int]]:
    """The sets of vertices that all reach one another, each after those that it reaches (Tarjan 1972)."""
    found: list[list[int]] = []
    stack: list[int] = []
    # The earliest place on the stack that a vertex reaches, or None once it is in a component.
    low: dict[int, int | None] = {}
    walk: list[tuple[int, int, Iterator[int]]] = []

    def enter(vertex: int) -> None:
        low[vertex] = len(stack)
        walk.append((vertex, len(stack), iter(successors(vertex))))
        stack.append(vertex)

    def lower(vertex: int, by: int) -> None:
        low[vertex] = min(place for place in (low[vertex], low[by]) if place is not None)

    for start in vertices:
        if start not in low:
            enter(start)
        while walk:
            vertex, place, pending = walk[-1]
            if (successor := next(pending, None)) is None:
                walk.pop()
                if low[vertex] == place:
                    found.append(sorted(stack[place:]))
                    low.update(dict.fromkeys(stack[place:]))
                    del stack[place:]
                if walk:
                    lower(walk[-1][0], vertex)
            elif successor in low:
                lower(vertex, successor)
            else:
                enter(successor)
    return found


def loops_in_order(size: int, edges: list[tuple[int, int]]) -> list[list[int]]:
    """The strong components in the causal order closest to 0, 1, 2, ..."""
    children: list[list[int]] = [[] for _ in range(size)]
    for parent, child in edges:
        children[parent].append(child)
    parts = sorted(strong_components(range(size), children.__getitem__))
    part_of = {vertex: index for index, part in enumerate(parts) for vertex in part}
    between = [
        (part_of[parent], part_of[child]) for parent, child in edges if part_of[parent] != part_of[child]
    ]
    return [parts[index] for index in causal_order(len(parts), between)]


def reach_of(children: Sequence[Sequence[int]]) -> list[int]:
    """For each vertex, the mask of itself and its descendants."""
    reach, backwards = [0] * len(children), range(len(children) - 1, -1, -1)
    is_in_order = all(child > vertex for vertex in backwards for child in children[vertex])
    for part in (
        ([v] for v in backwards) if is_in_order else strong_components(backwards, children.__getitem__)
    ):
        below = reached_through(mask_of(child for vertex in part for child in children[vertex]), reach)
        for vertex in part:
            reach[vertex] = below | mask_of(part)
    return reach


def joined(vertices: Iterable[int], ties: Iterable[Iterable[int]]) -> list[list[int]]:
    """The parts into which `vertices` fall when the members of each tie are kept together."""
    part_of = {vertex: [vertex] for vertex in vertices}
    for first, *rest in ties:
        for vertex in rest:
            if part_of[vertex] is not part_of[first]:
                small, large = sorted((part_of[vertex], part_of[first]), key=len)
                large += small
                part_of.update(dict.fromkeys(small, large))
    return [sorted(part) for vertex, part in part_of.items() if part[0] == vertex]


def closure(edges: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """[vertex, ancestor] from [child, parent], with the vertices in any order."""
    reach = edges.astype("float32")
    for _ in range(len(edges).bit_length()):
        reach = (reach + reach @ reach > 0).astype("float32")
    return reach > 0


def linked(start: int, masks: Iterable[int]) -> int:
    """`start` with every mask that a chain of overlapping masks joins to it."""
    reached, rest = start, list(masks)
    while touching := [mask for mask in rest if mask & reached]:
        rest = [mask for mask in rest if not mask & reached]
        for mask in touching:
            reached |= mask
    return reached


def largest_matching(supports: Iterable[int]) -> dict[int, int]:
    """The row of each column in a largest matching, by augmenting paths. A row is the mask of its support."""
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
    """The rank of a matrix with these rows' supports, whose non-zero entries are independent symbols.

    It is the size of a largest matching of rows to columns (Edmonds 1967).
    """
    return len(largest_matching(supports))
