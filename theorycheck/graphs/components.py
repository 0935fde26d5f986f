"""Components, reachability and matchings, in graphs that need not be acyclic or in causal order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from math import inf
from typing import TYPE_CHECKING, TypeVar

from theorycheck.graphs.dag import VertexMap, bits, causal_order, mask_of, reached_through

if TYPE_CHECKING:
    from theorycheck.core.numerics import Flags

Vertex = TypeVar("Vertex", int, str, tuple[str, str])


def strong_components(vertices: Iterable[int], successors: Callable[[int], Iterable[int]]) -> list[list[int]]:
    """The sets of vertices that all reach one another, each after those that it reaches (Gabow 2000)."""
    found = []
    stack: list[int] = []
    # Each vertex's place on the stack, which is infinite once it is in a component.
    place: dict[int, float] = {}
    # The places at which the open components start.
    starts: list[int] = []
    walk = [(-1, iter(vertices))]
    while walk:
        start, pending = walk[-1]
        if (vertex := next(pending, None)) is None:
            walk.pop()
            if start in starts[-1:]:
                starts.pop()
                found.append(sorted(stack[start:]))
                place.update(dict.fromkeys(stack[start:], inf))
                del stack[start:]
        elif vertex in place:
            while starts and starts[-1] > place[vertex]:
                starts.pop()
        else:
            place[vertex] = len(stack)
            starts.append(len(stack))
            walk.append((len(stack), iter(successors(vertex))))
            stack.append(vertex)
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


def joined(vertices: Iterable[Vertex], ties: Iterable[Iterable[Vertex]]) -> list[list[Vertex]]:
    """The parts into which `vertices` fall when the members of each tie are kept together."""
    part_of = {vertex: [vertex] for vertex in vertices}
    for tie in ties:
        for first, vertex in pairwise(tie):
            if part_of[vertex] is not part_of[first]:
                small, large = sorted((part_of[vertex], part_of[first]), key=len)
                large += small
                part_of.update(dict.fromkeys(small, large))
    return [sorted(part) for vertex, part in part_of.items() if part[0] == vertex]


def closure(edges: Flags) -> Flags:
    """[vertex, ancestor] from [child, parent], with the vertices in any order."""
    reach = edges.astype("float32")
    for _ in range(len(edges).bit_length()):
        reach = (reach + reach @ reach > 0).astype("float32")
    return reach > 0


def are_linked(masks: Iterable[int]) -> bool:
    """Whether a chain of overlapping masks joins each of them to the first."""
    reached, *rest = masks
    while touching := [mask for mask in rest if mask & reached]:
        rest = [mask for mask in rest if not mask & reached]
        for mask in touching:
            reached |= mask
    return not rest


def largest_matching(supports: Iterable[int]) -> VertexMap:
    """The row of each column in a largest matching, by augmenting paths. A row is the mask of its support."""
    rows = list(supports)
    owner: VertexMap = {}
    column_of: VertexMap = {}
    for start in range(len(rows)):
        reached_from: VertexMap = {}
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
