"""The little that the oracle needs of graphs. A set of variables is a bitmask."""

from collections.abc import Iterable
from graphlib import TopologicalSorter


def members(mask: int) -> list[int]:
    return [variable for variable in range(mask.bit_length()) if mask >> variable & 1]


def as_mask(variables: Iterable[int]) -> int:
    return sum(1 << variable for variable in variables)


def parents_first(size: int, edges: Iterable[tuple[int, int]]) -> list[int]:
    """The variables in a causal order."""
    parents: dict[int, list[int]] = {variable: [] for variable in range(size)}
    for parent, child in edges:
        parents[child].append(parent)
    return list(TopologicalSorter(parents).static_order())


def ancestor_sets(parent_sets: Iterable[int]) -> list[int]:
    """The ancestors of each variable, from the parents of each in causal order."""
    found: list[int] = []
    for parents in parent_sets:
        above = parents
        for parent in members(parents):
            above |= found[parent]
        found.append(above)
    return found
