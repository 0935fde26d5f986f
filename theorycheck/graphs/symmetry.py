"""Permutation groups, given by generators, acting on sets of vertices."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

Permutation = tuple[int, ...]
Generators = tuple[Permutation, ...]
Multiset = tuple[int, ...]  # sets of vertices as bitmasks, sorted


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
