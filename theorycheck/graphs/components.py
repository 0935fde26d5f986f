"""Components, reachability and matchings, in graphs that need not be acyclic or in causal order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

from sympy.utilities.iterables import connected_components, strongly_connected_components

from theorycheck.graphs.dag import VertexMap, bits, causal_order, mask_of, reached_through

if TYPE_CHECKING:
    from theorycheck.core.numerics import Flags

Vertex = TypeVar("Vertex", int, str, tuple[str, str])


def strong_components(vertices: Iterable[int], successors: Callable[[int], Iterable[int]]) -> list[list[int]]:
    """Those that `vertices` lead to, each after the ones that it reaches (Tarjan 1972)."""
    reached, edges = list(vertices), []
    seen = set(reached)
    for vertex in reached:
        for child in successors(vertex):
            edges.append((vertex, child))
            if child not in seen:
                seen.add(child)
                reached.append(child)
    return list(map(sorted, strongly_connected_components((reached, edges))))


def loops_in_order(size: int, edges: list[tuple[int, int]]) -> list[list[int]]:
    """The strong components in the causal order closest to 0, 1, 2, ..."""
    parts = sorted(map(sorted, strongly_connected_components((range(size), edges))))
    part_of = {vertex: index for index, part in enumerate(parts) for vertex in part}
    between = [
        (part_of[parent], part_of[child]) for parent, child in edges if part_of[parent] != part_of[child]
    ]
    return [parts[index] for index in causal_order(len(parts), between)]


def reach_of(children: Sequence[Sequence[int]]) -> list[int]:
    """For each vertex, the mask of itself and its descendants."""
    reach = [0] * len(children)
    for part in strong_components(range(len(children)), children.__getitem__):
        below = reached_through(mask_of(child for vertex in part for child in children[vertex]), reach)
        for vertex in part:
            reach[vertex] = below | mask_of(part)
    return reach


def joined(vertices: Iterable[Vertex], ties: Iterable[Iterable[Vertex]]) -> list[list[Vertex]]:
    """The parts into which `vertices` fall when the members of each tie are kept together."""
    edges = [pair for tie in ties for pair in pairwise(tie)]
    return list(map(sorted, connected_components((list(vertices), edges))))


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
