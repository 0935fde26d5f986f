"""Condition 1 and the two groupings (Definitions 4 and 6), on the graph of a SEM-ME.

A SEM-UR uses them on its reversed graph, where they read as Condition 2. A mixed model uses them on both.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from theorycheck.core.arguments import Grouping
from theorycheck.graphs import reachability
from theorycheck.graphs.dag import Dag, bits, mask_of


def shared_among(parent: int, parent_sets: Iterable[int]) -> int:
    """The vertices that are in every one of `parent_sets` that holds `parent`."""
    shared = -1
    for parents in parent_sets:
        if parents >> parent & 1:
            shared &= parents
    return shared


def shared_parents(dag: Dag, parent: int) -> int:
    """The vertices that are parents of every child of `parent`."""
    return shared_among(parent, (dag.parents[child] for child in bits(dag.children[parent])))


def _clause_masks(parent: int, its_parents: int, shared: int) -> tuple[int, int]:
    """The vertices that would satisfy clause (a), and clause (b), as parents of a leaf of `parent`."""
    return ~(its_parents | 1 << parent), ~shared


def condition_clauses(dag: Dag, parent: int, leaf: int, shared: int) -> tuple[int, int]:
    """The parents of `leaf` that satisfy clause (a), and clause (b), for its edge from `parent`.

    `shared` is `shared_parents(dag, parent)`. Counting the leaf among the children changes nothing,
    and makes clause (b) unsatisfied when there is no other child.
    """
    first, second = _clause_masks(parent, dag.parents[parent], shared)
    return dag.parents[leaf] & first, dag.parents[leaf] & second


def _aog_bars(ancestors: Iterable[int]) -> list[int]:
    """By the `bit_length` of a leaf's parents, the parents that keep it out of the AOG of the last one.

    Only the last parent can have all the others as ancestors.
    """
    return [0, *(~(above | 1 << vertex) for vertex, above in enumerate(ancestors))]


def aog_centres(dag: Dag, leaves: int) -> dict[int, int]:
    """Each u-leaf that joins the ancestral ordered group of a parent, with that parent."""
    bars = _aog_bars(dag.ancestors)
    return {
        leaf: parents.bit_length() - 1
        for leaf in bits(leaves)
        if (parents := dag.parents[leaf]) and not parents & bars[parents.bit_length()]
    }


def aog_centres_by_noises(centres: Mapping[int, int], leaves: Mapping[int, int]) -> dict[int, int]:
    """`aog_centres` without the graph, from the mask of the noises that reach each centre and each leaf."""
    centre_with = {noises: centre for centre, noises in centres.items()}
    return {leaf: centre_with[noises] for leaf, noises in leaves.items() if noises in centre_with}


def dog_centres(dag: Dag, leaves: int) -> dict[int, int]:
    """Each u-leaf that joins the direct ordered group of a parent, with that parent."""
    candidates = aog_centres(dag, leaves)
    shared = {centre: shared_parents(dag, centre) for centre in set(candidates.values())}
    return {
        leaf: centre
        for leaf, centre in candidates.items()
        if condition_clauses(dag, centre, leaf, shared[centre]) == (0, 0)
    }


_CENTRES = {"aog": aog_centres, "dog": dog_centres}


def latent_centres(dag: Dag, latents: int, grouping: Grouping) -> dict[int, int]:
    """Each latent root that joins the group of a child, with that child: a u-leaf of the reversed graph."""
    last = len(dag) - 1

    def mirrored(mask: int) -> int:
        return mask_of(last - vertex for vertex in bits(mask))

    found = _CENTRES[grouping](Dag([mirrored(mask) for mask in reversed(dag.children)]), mirrored(latents))
    return {last - leaf: last - centre for leaf, centre in reversed(found.items())}


def spare_latents(dag: Dag, leaves: int, latents: int) -> dict[int, int]:
    """Latent roots that can all become the own noises of these u-leaves at once, in causal order.

    A faithful model is minimal just when there are none. The leaf's ancestors must be ancestors of each
    other child of the latent, and leaves with the same ancestors absorb only one latent between them.
    """
    ancestors = dag.ancestors
    found: dict[int, tuple[int, int]] = {}
    for latent in bits(latents):
        shared = -1
        for child in bits(dag.children[latent]):
            shared &= ancestors[child]
        for leaf in bits(dag.children[latent] & leaves):
            if ancestors[leaf] == shared:
                found.setdefault(shared, (latent, leaf))
    return dict(found[shared] for shared in sorted(found, key=int.bit_count))


def class_size(dag: Dag, measured: int, latents: int, grouping: Grouping) -> int:
    """The members of a class of a minimal model at generic weights: a centre and a noise in each group."""
    leaves = Counter(c for c in _CENTRES[grouping](dag, dag.sinks & measured).values() if measured >> c & 1)
    noises = Counter(latent_centres(dag, latents, grouping).values())
    return math.prod(1 + count for count in (*leaves.values(), *noises.values()))


def successors(centres: Iterable[tuple[int, int]], movable: int) -> dict[int, list[int]]:
    """From (leaf, centre) pairs, the leaves that can take the place of each centre in the mask `movable`."""
    found: dict[int, list[int]] = {}
    for leaf, centre in centres:
        if movable >> centre & 1:
            found.setdefault(centre, []).append(leaf)
    return found


def last_parents(dag: Dag, leaf: int) -> int:
    """The parents whose place `leaf` can take without closing a cycle: no other parent descends from one."""
    return dag.parents[leaf] & ~reachability.reached_beyond(dag.parents[leaf], dag.ancestors)


class LayerGrouping:
    """Both groupings, for many layers of new leaves on one DAG, which is examined only once.

    A layer lists the parents of each leaf. `aog_bars` is there for a loop that cannot afford a call.
    """

    def __init__(self, parents: Sequence[int]) -> None:
        self.aog_bars = _aog_bars(reachability.ancestors(parents))
        self._dog_bars = [0]
        for vertex, its_parents in enumerate(parents):
            first, second = _clause_masks(vertex, its_parents, shared_among(vertex, parents))
            self._dog_bars.append(first | second)

    def joining(self, layer: Sequence[int]) -> Iterator[tuple[int, int, bool]]:
        """Each leaf in an AOG, by its place in the layer, with its centre and whether it is in that DOG."""
        aog_bars, dog_bars = self.aog_bars, self._dog_bars
        for leaf, parents in enumerate(layer):
            last = parents.bit_length()
            if parents and not parents & aog_bars[last]:
                is_barred = parents & dog_bars[last] or parents & ~shared_among(last - 1, layer)
                yield leaf, last - 1, not is_barred
