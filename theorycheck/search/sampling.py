"""Random structures, and shrinking one for as long as it stays a counterexample."""

from collections.abc import Callable, Iterator
from random import Random

from theorycheck.graphs.dag import bits, mask_of
from theorycheck.search.catalogue import Structure, StructureFilter
from theorycheck.search.families import FAMILIES

# A filter that this many draws do not pass is taken to let almost nothing through.
_DRAWS = 200
# Sparse graphs, by their mean degree, and dense ones, by their share of all possible edges.
_DEGREES, _DENSITIES = (1, 2, 3, 4), (0.5, 0.9)


def _draw(wanted: StructureFilter, least: int, most: int, random: Random) -> Structure:
    rules = FAMILIES[wanted.family]
    least = min(most, max(least, (wanted.latents or 0) + rules.needs_both, rules.fewest_variables))
    # The larger of two, since exhaustive search covers the small sizes.
    size = max(random.randint(least, most), random.randint(least, most))
    density = random.choice((*(degree / size for degree in _DEGREES), *_DENSITIES))
    marked = rules.draw_marks(size, wanted.latents, random)
    latent = rules.draw_latents(size, wanted.latents, random)
    parents = (mask_of(p for p in range(child) if random.random() < density) for child in range(size))
    return Structure(wanted.family, *rules.legal(parents, marked, latent))


def random_structure(wanted: StructureFilter, least: int, most: int, random: Random) -> Structure | None:
    """A structure of `least` to `most` variables, or None if no draw passes the filters."""
    if most < FAMILIES[wanted.family].fewest_variables:
        return None
    return next(filter(wanted.admits, (_draw(wanted, least, most, random) for _ in range(_DRAWS))), None)


def _without_vertex(structure: Structure, vertex: int, *, bypass: bool) -> Structure:
    def closed_up(mask: int) -> int:
        return mask >> vertex + 1 << vertex | mask & (1 << vertex) - 1

    inherited = structure.parents[vertex] if bypass else 0
    parents = (
        closed_up(mask | inherited if mask >> vertex & 1 else mask)
        for child, mask in enumerate(structure.parents)
        if child != vertex
    )
    return Structure(
        structure.family, tuple(parents), closed_up(structure.marked), closed_up(structure.latent)
    )


def _simpler(structure: Structure) -> Iterator[Structure]:
    """Its neighbours with a variable, an edge or a mark fewer."""
    size, parents = len(structure.parents), structure.parents
    for bypass in (False, True) if size > 1 else ():
        yield from (_without_vertex(structure, vertex, bypass=bypass) for vertex in reversed(range(size)))
    for parent, child in structure.pairs:
        fewer = (*parents[:child], parents[child] & ~(1 << parent), *parents[child + 1 :])
        yield structure._replace(parents=fewer)
    if not FAMILIES[structure.family].marks_all:
        yield from (structure._replace(marked=structure.marked & ~(1 << v)) for v in bits(structure.marked))
    yield from (structure._replace(latent=structure.latent & ~(1 << v)) for v in bits(structure.latent))


def shrink(structure: Structure, refutes: Callable[[Structure], bool]) -> Structure:
    """A structure that still `refutes`, and stops doing so if any one variable, edge or mark is removed."""
    tried: set[Structure] = set()
    needs_both = FAMILIES[structure.family].needs_both
    while True:
        for candidate in _simpler(structure):
            is_in_family = not needs_both or (candidate.marked and candidate.latent)
            if is_in_family and candidate not in tried and refutes(candidate):
                structure = candidate
                break
            tried.add(candidate)
        else:
            return structure
