"""Which estimated latent stands for which true one."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from theorycheck.core import limits
from theorycheck.models.assembly import Edge

MOST_LATENT_LINKS = 10_000


def matched_latents(
    wanted: set[Edge], ours: Sequence[str], found: set[Edge], theirs: Sequence[str]
) -> dict[str, str]:
    """For the true latents `ours`, the estimated ones with which most edges agree."""
    from scipy.optimize import linear_sum_assignment

    def links(edges: set[Edge], latents: Sequence[str]) -> tuple[list[set[Edge]], list[tuple[int, int]]]:
        """Each latent's edges to and from other kinds, with its name blanked; and those between latents."""
        place = {name: index for index, name in enumerate(latents)}
        outer: list[set[Edge]] = [set() for _ in latents]
        for parent, child in edges:
            if parent in place and child not in place:
                outer[place[parent]].add(("", child))
            elif child in place and parent not in place:
                outer[place[child]].add((parent, ""))
        return outer, sorted((place[p], place[c]) for p, c in edges if p in place and c in place)

    (our_outer, our_inner), (their_outer, their_inner) = links(wanted, ours), links(found, theirs)
    gains = np.reshape([len(a & b) for a in our_outer for b in their_outer], (len(ours), len(theirs)))
    if our_inner and their_inner:
        gains = _best_assignment(gains, list(product(our_inner, their_inner)))
    return {ours[t]: theirs[h] for t, h in zip(*linear_sum_assignment(gains, maximize=True), strict=True)}


def _best_assignment(gains: Any, links: list[tuple[tuple[int, int], tuple[int, int]]]) -> Any:
    """The best matching of rows to columns, as a 0-1 matrix, if each pair of edges laid together gains 1."""
    from scipy.optimize import LinearConstraint, milp
    from scipy.sparse import dok_array

    limits.enforce(len(links), MOST_LATENT_LINKS, "pairs of a true and an estimated edge between latents")
    height, width = gains.shape
    rows: dict[tuple[object, ...], dict[int, int]] = defaultdict(dict)
    for t, h in np.ndindex(height, width):
        rows["true", t][t * width + h] = rows["found", h][t * width + h] = 1
    matching = len(rows)
    for index, (ours, theirs) in enumerate(links, gains.size):
        for end in (0, 1):
            rows[ours, end, theirs[end]] |= {index: 1, ours[end] * width + theirs[end]: -1}
    matrix = dok_array((len(rows), gains.size + len(links)))
    for row, entries in enumerate(rows.values()):
        for column, entry in entries.items():
            matrix[row, column] = entry
    costs = -np.concatenate([gains.ravel(), np.ones(len(links))])
    constraint = LinearConstraint(matrix, ub=np.arange(len(rows)) < matching)
    return milp(costs, constraints=constraint, integrality=1).x[: gains.size].reshape(gains.shape)
