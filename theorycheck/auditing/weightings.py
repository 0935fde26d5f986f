"""The weights at which the audit tries each structure."""

from collections.abc import Iterator
from functools import lru_cache
from random import Random

import sympy

from theorycheck.auditing.cases import Numbers, evidence_for
from theorycheck.auditing.oracle.rivals import total_effects
from theorycheck.core.witnesses import Part
from theorycheck.identify.unknown.assumptions.loci import PARTS
from theorycheck.search.catalogue import Structure, exceptional_weights

# Wide enough that a draw seldom lands on an exception, and narrow enough to read.
_FAITHFUL_RANGE = (2, 99)
# Mostly 1 and -1, among which coincidences are commonest.
_REPEATED_VALUES = (1, -1, 1, -1, 1, -1, 2, -2)
# Structures of up to _SMALL variables are few, so each can afford several weightings.
_SMALL, _REPEATED_WHEN_SMALL = 4, 4
# Many such weightings of a dense graph cancel, so the draws are bounded.
_REPEATED_DRAWS = 12
# Among weights this large, a coincidence in any rival of any audited model is all but impossible.
_GENERIC_RANGE = (2, 2**60)


def _random_for(structure: Structure) -> Random:
    # Stored audits were made with this very seed.
    family, parents, marked, _ = structure
    return Random(f"Structure({family=}, {parents=}, {marked=})")


@lru_cache(maxsize=256)
def _faithful_numbers(structure: Structure) -> Numbers:
    """Random whole weights, the same on every run, that lie on no exception."""
    random = _random_for(structure)
    while True:
        numbers = tuple(
            sympy.Integer(random.randint(*_FAITHFUL_RANGE) * random.choice((1, -1))) for _ in structure.pairs
        )
        if evidence_for(structure, numbers).truth.satisfies(PARTS):
            return numbers


@lru_cache(maxsize=256)
def _repeated_numbers(structure: Structure) -> tuple[Numbers, ...]:
    """A few random weightings in 1, -1, 2 and -2 that satisfy (a).

    Their coincidences can remove edges from the other candidates, which no exception of the model does.
    """
    random, pairs = _random_for(structure), structure.pairs
    wanted = _REPEATED_WHEN_SMALL if len(structure.parents) <= _SMALL else 1
    found: dict[Numbers, None] = {}
    for _ in range(_REPEATED_DRAWS if pairs else 0):
        values = [random.choice(_REPEATED_VALUES) for _ in pairs]
        effects = total_effects(len(structure.parents), dict(zip(pairs, values, strict=True)))
        if all(effects[parent].keys() <= effects[child].keys() for parent, child in pairs):
            found[tuple(map(sympy.Integer, values))] = None
            if len(found) == wanted:
                break
    return tuple(found)


def weightings(structure: Structure, assumed: frozenset[Part]) -> Iterator[Numbers]:
    """Faithful weights first, then a point on each exception, then small repeated weights."""
    shared = structure.canonical_kinds()
    yield _faithful_numbers(shared)
    # No claim that depends on the weights applies where an assumed (a) fails.
    yield from exceptional_weights(shared, frozenset(PARTS) - (assumed & {"a"}))
    yield from _repeated_numbers(shared)


def mixed_weightings(structure: Structure) -> Iterator[Numbers]:
    """Generic weights first, then small repeated ones. All satisfy (a)."""
    shared = structure._replace(marked=structure.leaves)
    random = _random_for(shared)
    yield tuple(sympy.Integer(random.randint(*_GENERIC_RANGE)) for _ in structure.pairs)
    yield from _repeated_numbers(shared)
