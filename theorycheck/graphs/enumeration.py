"""Every DAG once up to isomorphism, with no isomorphism test. The method is ours.

Removing all sinks from a DAG leaves its *core*. So a DAG is a core and a *layer*: the multiset of its
sinks' parent sets, which must cover the sinks of the core. Two DAGs are isomorphic exactly when their
cores are, and an automorphism of the core maps one layer to the other. Building layer on layer, and
carrying the automorphisms along, therefore reaches each DAG once. A group of automorphisms is held as a
few generators, which act on sets of vertices.

A mixed graph is a digraph with a set of `<->`, one from each orbit under the digraph's automorphisms.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, reduce
from itertools import chain, combinations, combinations_with_replacement, permutations, product
from math import comb
from operator import or_
from typing import NamedTuple

Permutation = tuple[int, ...]
Generators = tuple[Permutation, ...]
Multiset = tuple[int, ...]  # sets of vertices as bitmasks, sorted

_LARGEST_STEM = 6


@lru_cache(maxsize=4096)
def images(permutation: Permutation) -> list[int]:
    """The image of every set of vertices, indexed by its bitmask."""
    table = [0]
    for target in permutation:
        table += [mask | 1 << target for mask in table]
    return table


def orbit_representatives(multisets: Iterable[Multiset], generators: Generators) -> Iterator[Multiset]:
    """The first of each orbit, among multisets that the group maps to one another."""
    tables = [images(generator).__getitem__ for generator in generators]
    seen: set[Multiset] = set()
    for first in multisets:
        if first in seen:
            continue
        yield first
        seen.add(first)
        orbit = [first]
        for member in orbit:
            for table in tables:
                image = tuple(sorted(map(table, member)))
                if image not in seen:
                    seen.add(image)
                    orbit.append(image)


def _compose(outer: Permutation, inner: Permutation) -> Permutation:
    return tuple(map(outer.__getitem__, inner))


def _inverse(permutation: Permutation) -> Permutation:
    return tuple(sorted(range(len(permutation)), key=permutation.__getitem__))


def _few_generators(permutations: Iterable[Permutation]) -> Generators:
    """Generators of the same group, at most one for each pair of vertices (Sims's filter)."""
    kept: dict[tuple[int, int], Permutation] = {}
    for permutation in permutations:
        while moved := next(((v, image) for v, image in enumerate(permutation) if v != image), None):
            if moved not in kept:
                kept[moved] = permutation
                break
            permutation = _compose(_inverse(kept[moved]), permutation)
    return tuple(kept.values())


def stabiliser(multiset: Multiset, generators: Generators) -> Generators:
    """Generators of the subgroup that maps `multiset` to itself (Schreier's lemma)."""
    if not generators:
        return ()
    route = {multiset: tuple(range(len(generators[0])))}
    orbit = [multiset]
    loops: dict[Permutation, None] = {}
    for member in orbit:
        for generator in generators:
            image = tuple(sorted(map(images(generator).__getitem__, member)))
            step = _compose(generator, route[member])
            if image not in route:
                route[image] = step
                orbit.append(image)
            elif step != route[image]:
                loops[_compose(_inverse(route[image]), step)] = None
    return _few_generators(loops)


@lru_cache(maxsize=8192)
def distinct_subsets(vertices: int, generators: Generators) -> tuple[int, ...]:
    """One subset of `vertices` from each orbit, the smaller first. The group must keep `vertices`."""
    subsets = sorted((mask for mask in range(vertices + 1) if not mask & ~vertices), key=int.bit_count)
    return tuple(mask for (mask,) in orbit_representatives(((mask,) for mask in subsets), generators))


def distinct_subset_pairs(first: int, second: int, generators: Generators) -> Iterator[tuple[int, int]]:
    """Disjoint subsets of `first` and of `second`, one pair from each orbit. The group must keep both."""
    for subset in distinct_subsets(first, generators):
        for other in distinct_subsets(second & ~subset, stabiliser((subset,), generators)):
            yield subset, other


class Shape(NamedTuple):
    """An unlabelled DAG in causal order. Its sinks are its last `sinks` vertices."""

    parents: tuple[int, ...]
    edges: int
    sinks: int
    automorphisms: Generators

    @property
    def sink_mask(self) -> int:
        return (1 << len(self.parents)) - (1 << len(self.parents) - self.sinks)


class Shard(NamedTuple):
    """The DAGs on `size` vertices that grow from a range of stems; `edges` is None for any number."""

    size: int
    edges: int | None
    start: int
    stop: int


@cache
def _sets_of_size(vertices: int, size: int) -> list[int]:
    return [mask for mask in range(1 << vertices) if mask.bit_count() == size]


@lru_cache(maxsize=2048)
def _covering_layers(vertices: int, cover: int, width: int, edges: int) -> list[Multiset]:
    found = []
    for sizes in combinations_with_replacement(range(vertices, -1, -1), width):
        if sum(sizes) != edges:
            continue
        choices = [
            combinations_with_replacement(_sets_of_size(vertices, size), count)
            for size, count in Counter(sizes).items()
        ]
        for choice in product(*choices):
            layer = tuple(sorted(chain.from_iterable(choice)))
            if not cover & ~reduce(or_, layer):
                found.append(layer)
    return found


def layers(core: Shape, width: int, edges: Iterable[int] | None = None) -> Iterator[Multiset]:
    """The distinct ways to add `width` sinks to `core`, with one of the given numbers of edges."""
    size, cover = len(core.parents), core.sink_mask
    counts = range(core.sinks, width * size + 1) if edges is None else edges
    found = chain.from_iterable(_covering_layers(size, cover, width, count) for count in counts)
    return orbit_representatives(found, core.automorphisms) if core.automorphisms else found


def automorphisms(core: Shape, layer: Multiset) -> Generators:
    """Generators of the automorphisms of `core` with `layer` added."""
    size, total = len(core.parents), len(core.parents) + len(layer)
    found = []
    for permutation in stabiliser(layer, core.automorphisms):
        moved = [images(permutation)[parents] for parents in layer]
        targets = [layer.index(parents) + moved[:sink].count(parents) for sink, parents in enumerate(moved)]
        found.append((*permutation, *(size + target for target in targets)))
    for sink in range(size + 1, total):
        if layer[sink - size] == layer[sink - size - 1]:
            found.append((*range(sink - 1), sink, sink - 1, *range(sink + 1, total)))
    return tuple(found)


def extend(core: Shape, layer: Multiset) -> Shape:
    """`core` with one new sink for each parent set of `layer`."""
    edges = core.edges + sum(map(int.bit_count, layer))
    return Shape(core.parents + layer, edges, len(layer), automorphisms(core, layer))


@cache
def _shapes_up_to(size: int) -> list[Shape]:
    if size == 0:
        return [Shape((), 0, 0, ())]
    cores = _shapes_up_to(size - 1)
    return cores + [extend(core, layer) for core in cores for layer in layers(core, size - len(core.parents))]


def _stem_size(size: int) -> int:
    """A DAG's stem is the first of its core, its core's core and so on with at most this many vertices."""
    return max(0, min(size - 2, _LARGEST_STEM))


def shards(size: int, edges: int | None, most: int) -> list[Shard]:
    """The DAGs on `size` vertices in at most `most` consecutive parts, which can be generated apart."""
    stems = len(_shapes_up_to(_stem_size(size)))
    step = -(-stems // most)
    return [Shard(size, edges, start, min(start + step, stems)) for start in range(0, stems, step)]


def _cores_from(core: Shape, least_width: int, shard: Shard) -> Iterator[Shape]:
    size = len(core.parents)
    spare = None if shard.edges is None else shard.edges - core.edges
    if spare is not None and not core.sinks <= spare <= comb(shard.size, 2) - comb(size, 2):
        return
    yield core
    for width in range(least_width, shard.size - size):
        # Each vertex of this layer will need an edge out of it.
        counts = None if spare is None else range(core.sinks, min(spare - width, width * size) + 1)
        for layer in layers(core, width, counts):
            yield from _cores_from(extend(core, layer), 1, shard)


def cores(shard: Shard) -> Iterator[Shape]:
    """The cores of a shard's DAGs."""
    stem_size = _stem_size(shard.size)
    for stem in _shapes_up_to(stem_size)[shard.start : shard.stop]:
        yield from _cores_from(stem, stem_size + 1 - len(stem.parents), shard)


def shapes(shard: Shard) -> Iterator[Shape]:
    """The DAGs of a shard, lazily and in a fixed order."""
    for core in cores(shard):
        counts = None if shard.edges is None else [shard.edges - core.edges]
        for layer in layers(core, shard.size - len(core.parents), counts):
            yield extend(core, layer)


@cache
def _digraphs(size: int, edges: int, has_loops: bool) -> list[tuple[Multiset, Generators]]:
    """Each digraph with its automorphisms. An edge is the set of its tail and of a copy of its head."""
    # Exchanges of the first vertex with another generate all permutations.
    turns = ([{0: v, v: 0}.get(u, u) for u in range(size)] for v in range(1, size))
    generators = tuple((*turn, *(size + v for v in turn)) for turn in turns)
    ends = (permutations if has_loops else combinations)(range(size), 2)
    graphs = combinations([1 << tail | 1 << size + head for tail, head in ends], edges)
    firsts = orbit_representatives((tuple(sorted(graph)) for graph in graphs), generators)
    return [(graph, stabiliser(graph, generators)) for graph in firsts]


def mixed_shards(size: int, has_loops: bool) -> list[Shard]:
    """The mixed graphs on `size` vertices by number of edges, each number in `size ** 2` parts."""
    counts = range((2 + has_loops) * comb(size, 2) + 1)
    return [Shard(size, edges, part, part + 1) for edges in counts for part in range(size**2)]


def mixed_graphs(shard: Shard, has_loops: bool) -> Iterator[tuple[tuple[int, ...], Multiset]]:
    """The parents and the `<->` of each graph in one of `mixed_shards`, those with the fewest `<->` first."""
    size, edges, pairs = shard.size, shard.edges or 0, _sets_of_size(shard.size, 2)
    found = [
        g for arcs in range(min(edges, len(pairs)) + 1) for g in _digraphs(size, edges - arcs, has_loops)
    ]
    for graph, group in found[len(found) * shard.start // size**2 : len(found) * shard.stop // size**2]:
        parents = tuple(sum(e % 2**size for e in graph if e >> size + head & 1) for head in range(size))
        for arcs in orbit_representatives(combinations(pairs, edges - len(graph)), group):
            yield parents, arcs
