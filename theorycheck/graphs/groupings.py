"""Condition 1 and the two groupings (Definitions 4 and 6), on the graph of a SEM-ME.

A SEM-UR uses them on its reversed graph, where they read as Condition 2.
"""

from collections.abc import Iterable

from theorycheck.graphs.dag import Dag, bits


def shared_parents(dag: Dag, parent: int) -> int:
    """The vertices that are parents of every child of `parent`."""
    shared = -1
    for child in bits(dag.children[parent]):
        shared &= dag.parents[child]
    return shared


def condition_clauses(dag: Dag, parent: int, leaf: int, shared: int) -> tuple[int, int]:
    """The parents of `leaf` that satisfy clause (a), and clause (b), for its edge from `parent`.

    `shared` is `shared_parents(dag, parent)`. Counting the leaf among the children changes nothing,
    and makes clause (b) unsatisfied when there is no other child.
    """
    others = dag.parents[leaf] & ~(1 << parent)
    return others & ~dag.parents[parent], others & ~shared


def aog_centres(dag: Dag, leaves: int) -> dict[int, int]:
    """Each u-leaf that joins the ancestral ordered group of a parent, with that parent."""
    centres = {}
    for leaf in bits(leaves):
        # Only the last parent can have all the others as ancestors.
        last = dag.parents[leaf].bit_length() - 1
        if last >= 0 and dag.parents[leaf] & ~dag.ancestors[last] == 1 << last:
            centres[leaf] = last
    return centres


def dog_centres(dag: Dag, leaves: int) -> dict[int, int]:
    """Each u-leaf that joins the direct ordered group of a parent, with that parent."""
    candidates = aog_centres(dag, leaves)
    shared = {centre: shared_parents(dag, centre) for centre in set(candidates.values())}
    return {
        leaf: centre
        for leaf, centre in candidates.items()
        if condition_clauses(dag, centre, leaf, shared[centre]) == (0, 0)
    }


def successors(centres: Iterable[tuple[int, int]], movable: int) -> dict[int, list[int]]:
    """From (leaf, centre) pairs, the leaves that can take the place of each centre in the mask `movable`."""
    found: dict[int, list[int]] = {}
    for leaf, centre in centres:
        if movable >> centre & 1:
            found.setdefault(centre, []).append(leaf)
    return found


def last_parents(dag: Dag, leaf: int) -> int:
    """The parents whose place `leaf` can take without closing a cycle: no other parent descends from one."""
    above = 0
    for parent in bits(dag.parents[leaf]):
        above |= dag.ancestors[parent]
    return dag.parents[leaf] & ~above
