"""What can be reached from where, for graphs held as bitmasks or as a matrix."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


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


def ancestors(parents: Iterable[int]) -> list[int]:
    """The ancestors of each vertex, without the vertex, from masks of parents in causal order."""
    found: list[int] = []
    for mask in parents:
        found.append(reached_through(mask, found))
    return found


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
