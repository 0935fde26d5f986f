"""The census: how many structures there are, and how many are the only member of their class.

It works on bitmasks in the orientation of a SEM-ME, which for a SEM-UR is its dual. A choice of kinds is
the set of measured (or latent) vertices, and a set of such choices is one integer with a bit for each.
"""

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import cache, lru_cache, partial
from typing import Any

from theorycheck.graphs import enumeration
from theorycheck.graphs.enumeration import Shape, Shard
from theorycheck.graphs.symmetry import Generators, Multiset, distinct_subsets
from theorycheck.parallel import run_jobs
from theorycheck.results import Result
from theorycheck.search import sizes
from theorycheck.search.checkpoint import Checkpoint

_SHARDS = 1000
_SECONDS_PER_DAG = 2e-6
_WORTH_WORKERS = 8


@dataclass(frozen=True)
class Census(Result):
    """The number of structures on `variables` variables, and of those whose class has one member."""

    variables: int
    family: str
    total: int
    unique_aog: int
    unique_dog: int

    def __str__(self) -> str:
        return (
            f"{self.total:,} structures of {self.variables} variable{'s' * (self.variables != 1)} "
            f"in family {self.family}, up to isomorphism\n"
            f"  unique by AOG, under faithfulness (a): {self.unique_aog:,} "
            f"({self.unique_aog / self.total:.1%})\n"
            f"  unique by DOG, under faithfulness (a) and (b): {self.unique_dog:,} "
            f"({self.unique_dog / self.total:.1%})"
        )

    def to_dict(self) -> dict[str, Any]:
        """The census as JSON-ready data."""
        return {"format": 1, **asdict(self)}


def _outsiders(core: Shape) -> tuple[list[int], list[int]]:
    """For each vertex, the parents that would keep a new child out of its AOG, and out of its DOG.

    Both lists are shifted by one, so that `bit_length` of a parent set finds its last parent.
    """
    lineage: list[int] = []
    allowed: list[int] = []
    for vertex, parents in enumerate(core.parents):
        above = 1 << vertex
        for parent in range(vertex):
            if parents >> parent & 1:
                above |= lineage[parent]
                allowed[parent] &= parents
        lineage.append(above)
        allowed.append(parents | 1 << vertex)
    return [0, *(~mask for mask in lineage)], [0, *(~mask for mask in allowed)]


def _joining(layer: Multiset, not_aog: list[int], not_dog: list[int]) -> Iterator[tuple[int, int, bool]]:
    """Each sink in the AOG of a centre, by its place in the layer, with whether it is in that DOG too."""
    for sink, parents in enumerate(layer):
        last = parents.bit_length()
        if parents and not parents & not_aog[last]:
            direct = not parents & not_dog[last] and not any(
                other >> last - 1 & 1 and parents & ~other for other in layer
            )
            yield sink, last - 1, direct


def _count_all_measured(core: Shape, width: int) -> tuple[int, int, int]:
    not_aog, not_dog = _outsiders(core)
    total = aog = dog = 0
    for layer in enumeration.layers(core, width):
        total += 1
        for parents in layer:
            if parents and not parents & not_aog[parents.bit_length()]:
                aog += 1
                dog += any(direct for _, _, direct in _joining(layer, not_aog, not_dog))
                break
    return total, total - aog, total - dog


@cache
def _choices_with(size: int) -> list[int]:
    return [sum(1 << choice for choice in range(1 << size) if choice >> vertex & 1) for vertex in range(size)]


@lru_cache(maxsize=8192)
def _distinct_choices(vertices: int, automorphisms: Generators) -> int:
    return sum(1 << choice for choice in distinct_subsets(vertices, automorphisms))


def _count_with_kinds(core: Shape, width: int, family: str) -> tuple[int, int, int]:
    not_aog, not_dog = _outsiders(core)
    first_sink = len(core.parents)
    marked = _choices_with(first_sink + width)
    # An observed centre cannot be swapped in a SEM-ME; in a SEM-UR every centre can.
    swappable = marked if family == "me" else [-1] * first_sink
    markable = (1 << first_sink + width) - (1 if family == "me" else 1 << first_sink)
    total = unique_aog = unique_dog = 0
    for layer in enumeration.layers(core, width):
        choices = by_aog = by_dog = _distinct_choices(markable, enumeration.automorphisms(core, layer))
        for sink, centre, direct in _joining(layer, not_aog, not_dog):
            fixed = ~(marked[first_sink + sink] & swappable[centre])
            by_aog &= fixed
            if direct:
                by_dog &= fixed
        total += choices.bit_count()
        unique_aog += by_aog.bit_count()
        unique_dog += by_dog.bit_count()
    return total, unique_aog, unique_dog


def _count_shard(family: str, shard: Shard) -> list[int]:
    count = _count_all_measured if family == "me-all" else partial(_count_with_kinds, family=family)
    counts = [count(core, shard.size - len(core.parents)) for core in enumeration.cores(shard)]
    return [sum(column) for column in zip(*counts, strict=True)]


def census(
    n: int,
    family: str,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> Census:
    """Count the structures on `n` variables, and those that each grouping identifies uniquely.

    `family` is "me", "me-all" (every variable measured) or "ur". By default a census that is large
    enough to gain from it uses every core. A `scheduler` address runs it on that Dask cluster.
    Progress is kept in the file `checkpoint`, from which the same call resumes.
    """
    n = sizes.whole_number(n, "the number of variables")
    sizes.require_family(family)
    if n > sizes.CENSUS_VARIABLES:
        # All the choices of kinds for one DAG are counted together.
        size = min(n, 20)
        each = _SECONDS_PER_DAG * 10 ** (sizes.log_count(size, "me-all") - sizes.log_count(size, family))
        advice = f"the limit is {sizes.CENSUS_VARIABLES} variables"
        raise sizes.too_large(f"a census of {n:,} variables", n, family, each, advice)
    if workers is None and n < _WORTH_WORKERS:
        workers = 1
    shards = enumeration.shards(n, None, _SHARDS)
    job = {"task": "census", "number of variables": n, "family": family}
    with Checkpoint(checkpoint, job, len(shards), counters=3) as state:
        results = run_jobs(
            partial(_count_shard, family),
            shards[state.done :],
            workers=workers,
            scheduler=scheduler,
            progress=progress and "census",
        )
        with closing(results):
            for counts in results:
                state.add(counts)
    return Census(n, family, *state.totals)
