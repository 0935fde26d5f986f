"""A DAG on the vertices 0..n-1, numbered in causal order.

A set of vertices is a *mask*: an integer whose bit v is set when v is in it. So `a | b` is a union, `a & ~b`
a difference, `not a & ~b` says that a is a subset of b, and `a >> v & 1` that v is in a. The census handles
millions of graphs, and a report the ancestors of thousands of variables, which Python's sets cannot afford.
"""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, reduce
from operator import or_

# For each of some vertices, another vertex or a mask.
VertexMap = dict[int, int]
# For each of some vertices, several others.
VertexLists = dict[int, list[int]]
Vertices = tuple[int, ...]


def bits(mask: int) -> Iterator[int]:
    """The vertices in `mask`, earliest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def mask_of(vertices: Iterable[int]) -> int:
    mask = 0
    for vertex in vertices:
        mask |= 1 << vertex
    return mask


def reached_beyond(neighbours: int, beyond: Sequence[int]) -> int:
    """All that `beyond` lists for any vertex in the mask `neighbours`."""
    reached = 0
    while neighbours:
        last = neighbours.bit_length() - 1
        reached |= beyond[last]
        neighbours ^= 1 << last
    return reached


def reached_through(neighbours: int, beyond: Sequence[int]) -> int:
    """The vertices in the mask `neighbours`, with all that `beyond` lists for each of them."""
    return neighbours | reached_beyond(neighbours, beyond)


def transposed(masks: Iterable[int], width: int) -> list[int]:
    """For each of `width` bits, the mask of the places in `masks` that have it."""
    places = [0] * width
    for place, mask in enumerate(masks):
        for bit in bits(mask):
            places[bit] |= 1 << place
    return places


class Dag:
    """`parents[v]` is the mask of the parents of v, all of which come before v."""

    def __init__(self, parents: Sequence[int]) -> None:
        self.parents = tuple(parents)

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def children(self) -> Sequence[int]:
        return transposed(self.parents, len(self))

    @cached_property
    def ancestors(self) -> Sequence[int]:
        """The ancestors of each vertex, without the vertex."""
        ancestors: list[int] = []
        for parents in self.parents:
            ancestors.append(reached_through(parents, ancestors))
        return ancestors

    @cached_property
    def descendants(self) -> Sequence[int]:
        descendants = [0] * len(self)
        for vertex in reversed(range(len(self))):
            descendants[vertex] = reached_through(self.children[vertex], descendants)
        return descendants

    @cached_property
    def sinks(self) -> int:
        """The mask of the vertices that have no child."""
        return (1 << len(self)) - 1 & ~reduce(or_, self.parents, 0)

    def between(self, source: int, target: int) -> list[int]:
        """The vertices on directed paths from `source` to `target`, ends included, in causal order."""
        candidates = bits((self.ancestors[target] | 1 << target) >> source << source)
        return [vertex for vertex in candidates if vertex == source or self.ancestors[vertex] >> source & 1]

    def count_paths(self, source: int, target: int) -> int:
        counts = {source: 1}
        for vertex in self.between(source, target)[1:]:
            counts[vertex] = sum(counts.get(parent, 0) for parent in bits(self.parents[vertex]))
        return counts.get(target, 0)

    def paths(self, source: int, target: int) -> Iterator[Vertices]:
        """Every directed path from `source` to `target`, lazily, in lexicographic order."""
        allowed = mask_of(self.between(source, target))
        path: list[int] = []
        choices = [bits(allowed & 1 << source)]
        while choices:
            vertex = next(choices[-1], None)
            if vertex is None:
                choices.pop()
                del path[-1:]
            elif vertex == target:
                yield (*path, vertex)
            else:
                path.append(vertex)
                choices.append(bits(self.children[vertex] & allowed))


def causal_order(size: int, edges: Iterable[tuple[int, int]]) -> list[int]:
    """The topological order closest to 0, 1, 2, ... (Kahn 1962). It omits vertices on or after a cycle."""
    children: list[list[int]] = [[] for _ in range(size)]
    waiting = [0] * size
    for parent, child in edges:
        children[parent].append(child)
        waiting[child] += 1
    ready = [vertex for vertex in range(size) if not waiting[vertex]]
    order = []
    while ready:
        order.append(heapq.heappop(ready))
        for child in children[order[-1]]:
            waiting[child] -= 1
            if not waiting[child]:
                heapq.heappush(ready, child)
    return order


def find_cycle(edges: Iterable[tuple[int, int]], ordered: Iterable[int]) -> list[int]:
    """A cycle, from its earliest vertex, among those that `causal_order` left out of `ordered`."""
    placed = set(ordered)
    parent_of = {child: parent for parent, child in edges if parent not in placed}
    seen: VertexMap = {}
    vertex = min(parent_of)
    while vertex not in seen:
        seen[vertex] = len(seen)
        vertex = parent_of[vertex]
    cycle = list(seen)[seen[vertex] :][::-1]
    start = cycle.index(min(cycle))
    return cycle[start:] + cycle[:start]
