"""Gaussian elimination on sparse vectors, in any exact field."""

import bisect
from collections.abc import Callable, Iterable, Mapping

from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.vectors import Vector, add_multiple
from theorycheck.core.limits import Budget

# Told of each multiple of a vector before it is subtracted, so that a budget can stop the work.
Meter = Callable[[Scalar, Vector], None]


def metered(field: Field, budget: Budget) -> Meter:
    """Charge `budget` for each step by the size of what it subtracts."""
    return lambda factor, vector: budget.spend(field.cost(factor) * len(vector))


def _clear(vector: Vector, pivot: int, by: Vector, meter: Meter | None) -> Scalar:
    factor = vector[pivot] / by[pivot]
    if meter is not None:
        meter(factor, by)
    add_multiple(vector, -factor, by)
    # Numbers that carry a rounding error need not cancel to nothing.
    vector.pop(pivot, None)
    return factor


def eliminate(vector: Vector, pivot: int, by: Vector, meter: Meter | None = None) -> Vector:
    """`vector` less the multiple of `by` that makes it zero at `pivot`."""
    if pivot not in vector:
        return vector
    result = dict(vector)
    _clear(result, pivot, by, meter)
    return result


def expand(vector: Vector, basis: Mapping[int, Vector], meter: Meter | None = None) -> tuple[Vector, Vector]:
    """The coefficients of `vector` on a triangular basis, and the remainder, which is zero at every pivot.

    `basis` maps each pivot to a vector that is non-zero there and zero at every later pivot.
    """
    remainder, coefficients = dict(vector), {}
    waiting = sorted(remainder.keys() & basis.keys())
    while waiting:
        pivot = waiting.pop()
        if pivot in remainder:
            by = basis[pivot]
            coefficients[pivot] = _clear(remainder, pivot, by, meter)
            # Whichever list is shorter says what is left: a long vector may have cancelled most of it.
            if len(remainder) <= len(by) or len(basis) <= len(by):
                waiting = sorted(remainder.keys() & basis.keys())
            else:
                for earlier in by.keys() & basis.keys() & remainder.keys():
                    bisect.insort(waiting, earlier)
    return coefficients, remainder


def echelon(vectors: Iterable[Vector], meter: Meter | None = None) -> dict[int, Vector]:
    """A triangular basis of the span of `vectors`, each of which ends at its pivot."""
    basis: dict[int, Vector] = {}
    for vector in vectors:
        if remainder := expand(vector, basis, meter)[1]:
            basis[max(remainder)] = remainder
    return basis
