"""Conditions 1 and 2, and the two groupings of Yang et al. (2022), Definitions 4 and 6.

The ancestral ordered grouping (AOG) and the direct ordered grouping (DOG) put each u-leaf or latent in the
group of at most one other variable, its *centre*. Condition 2 is Condition 1 on the reversed graph.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from theorycheck.core.arguments import Grouping
from theorycheck.graphs.dag import Dag, VertexLists, VertexMap, bits, reached_beyond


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


def condition_clauses(dag: Dag, parent: int, leaf: int, shared: int) -> tuple[int, int]:
    """The parents of `leaf` that satisfy Condition 1(a), and 1(b), for its edge from `parent`.

    (a) Another parent of the leaf is not a parent of `parent`.
    (b) A parent of the leaf is not a parent of every other child of `parent`.

    `shared` is `shared_parents(dag, parent)`. Counting the leaf among the children changes nothing,
    and makes clause (b) unsatisfied when there is no other child.
    """
    others = dag.parents[leaf] & ~(1 << parent)
    return others & ~dag.parents[parent], others & ~shared


def aog_centres(dag: Dag, leaves: int) -> VertexMap:
    """Each u-leaf that joins the ancestral ordered group of a parent, with that parent.

    Definition 4: a u-leaf joins the parent V such that all its other parents, if it has any, are ancestors
    of V. Only its last parent in causal order can be such a V.
    """
    centres = {}
    for leaf in bits(leaves):
        parents = dag.parents[leaf]
        last = parents.bit_length() - 1
        if parents and parents & ~dag.ancestors[last] == 1 << last:
            centres[leaf] = last
    return centres


def aog_centres_by_noises(centres: Mapping[int, int], leaves: Mapping[int, int]) -> VertexMap:
    """`aog_centres` without the graph, from the mask of the noises that reach each centre and each leaf."""
    centre_with = {noises: centre for centre, noises in centres.items()}
    return {leaf: centre_with[noises] for leaf, noises in leaves.items() if noises in centre_with}


def dog_centres(dag: Dag, leaves: int) -> VertexMap:
    """Each u-leaf that joins the direct ordered group of a parent, with that parent.

    Definition 6: a u-leaf joins the parent whose edge into it violates Condition 1.
    """
    candidates = aog_centres(dag, leaves)
    shared = {centre: shared_parents(dag, centre) for centre in set(candidates.values())}
    return {
        leaf: centre
        for leaf, centre in candidates.items()
        if condition_clauses(dag, centre, leaf, shared[centre]) == (0, 0)
    }


def latent_centres(dag: Dag, latents: int, grouping: Grouping) -> VertexMap:
    """Each latent root that joins the group of a child X, with that child, which can only be its first.

    Definition 4: all its other children are descendants of X. Definition 6: its edge into X violates
    Condition 2, so that each of its other children is a child of X and of every parent of X.
    """
    centres, allowed = {}, VertexMap()
    for latent in bits(latents & ~dag.sinks):
        first = next(bits(dag.children[latent]))
        if first not in allowed:
            allowed[first] = dag.descendants[first] if grouping == "aog" else dag.children[first]
            for parent in bits(dag.parents[first] if grouping == "dog" else 0):
                allowed[first] &= dag.children[parent]
        if dag.children[latent] & ~allowed[first] == 1 << first:
            centres[latent] = first
    return centres


def spare_latents(dag: Dag, leaves: int, latents: int) -> VertexMap:
    """Latent roots that can all become the own noises of these u-leaves at once, in causal order.

    The rule is ours: a faithful model is minimal just when there are none. The leaf's ancestors must be
    ancestors of each other child of the latent, and leaves with the same ancestors absorb only one latent.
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
    centres = aog_centres if grouping == "aog" else dog_centres
    leaves = Counter(c for c in centres(dag, dag.sinks & measured).values() if measured >> c & 1)
    noises = Counter(latent_centres(dag, latents, grouping).values())
    return math.prod(1 + count for count in (*leaves.values(), *noises.values()))


def successors(centres: Iterable[tuple[int, int]], movable: int) -> VertexLists:
    """From (leaf, centre) pairs, the leaves that can take the place of each centre in the mask `movable`."""
    found: VertexLists = {}
    for leaf, centre in centres:
        if movable >> centre & 1:
            found.setdefault(centre, []).append(leaf)
    return found


def last_parents(dag: Dag, leaf: int) -> int:
    """The parents whose place `leaf` can take without closing a cycle: no other parent descends from one."""
    return dag.parents[leaf] & ~reached_beyond(dag.parents[leaf], dag.ancestors)


class LayerGrouping:
    """Both groupings, for many layers of new leaves on one DAG, which is examined only once.

    A layer lists the parents of each leaf. The census asks this of millions of layers, so each test is one
    look-up: `aog_bars[parents.bit_length()]` holds the parents that would keep a leaf out of the AOG of its
    last parent. The entry 0 is for a leaf with no parent.
    """

    def __init__(self, parents: Sequence[int]) -> None:
        self.aog_bars, self._dog_bars = [0], [0]
        for vertex, ancestors in enumerate(Dag(parents).ancestors):
            self.aog_bars.append(~(ancestors | 1 << vertex))
            self._dog_bars.append(~(parents[vertex] | 1 << vertex) | ~shared_among(vertex, parents))

    def joining(self, layer: Sequence[int]) -> Iterator[tuple[int, int, bool]]:
        """Each leaf in an AOG, by its place in the layer, with its centre and whether it is in that DOG."""
        aog_bars, dog_bars = self.aog_bars, self._dog_bars
        for leaf, parents in enumerate(layer):
            last = parents.bit_length()
            if parents and not parents & aog_bars[last]:
                is_barred = parents & dog_bars[last] or parents & ~shared_among(last - 1, layer)
                yield leaf, last - 1, not is_barred
