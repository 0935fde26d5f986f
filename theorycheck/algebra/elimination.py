"""Gaussian elimination on sparse vectors, which are dicts that hold no zero, in any exact field.

Its two uses here are the reduced form of a linear system and the swap of a centre.
"""

import bisect
from collections.abc import Callable, Container, Iterable, Mapping
from itertools import islice
from typing import TypeVar

from theorycheck.algebra.fields import Field, Scalar
from theorycheck.core.errors import LimitError
from theorycheck.core.limits import Budget

Key = TypeVar("Key")
Entry = TypeVar("Entry", bound=Scalar)
Vector = dict[int, Scalar]
# A vector for each of some vertices.
Vectors = dict[int, Vector]
# Vectors by their pivots.
Basis = Vectors


def add_multiple(target: dict[Key, Entry], factor: Entry, source: dict[Key, Entry]) -> None:
    """Add `factor` times `source` to `target`, in place."""
    for key, entry in source.items():
        value = target[key] + factor * entry if key in target else factor * entry
        if value:
            target[key] = value
        else:
            target.pop(key, None)


def plus_multiple(vector: dict[Key, Entry], factor: Entry, source: dict[Key, Entry]) -> dict[Key, Entry]:
    """`vector` plus `factor` times `source`, as a new vector."""
    result = dict(vector)
    add_multiple(result, factor, source)
    return result


def combination(
    terms: Iterable[tuple[Scalar, dict[Key, Scalar]]], field: Field, budget: Budget
) -> dict[Key, Scalar]:
    """The sum of factor times vector, paying for each entry as it is made so that none overshoots."""
    factors: dict[Key, list[tuple[Scalar, Scalar]]] = {}
    for factor, vector in terms:
        for key, entry in vector.items():
            factors.setdefault(key, []).append((factor, entry))
    totals = ((key, sum_of_products(pairs, field, budget)) for key, pairs in factors.items())
    return {key: total for key, total in totals if total}


def sum_of_products(pairs: Iterable[tuple[Scalar, Scalar]], field: Field, budget: Budget) -> Scalar:
    if not field.symbols:
        # A sum of numbers grows slowly enough to be paid for once.
        number = sum((left * right for left, right in pairs), field.zero)
        budget.spend(field.cost(number))
        return number
    total, paid = None, 0
    for left, right in pairs:
        total = left * right if total is None else total + left * right
        if (cost := field.cost(total)) > paid:
            budget.spend(cost - paid)
            paid = cost
    return field.zero if total is None else total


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


def extend(basis: Basis, vector: Vector, meter: Meter | None) -> Vector:
    """Add to a triangular basis what it leaves of `vector`, and return that."""
    if remainder := expand(vector, basis, meter)[1]:
        basis[max(remainder)] = remainder
    return remainder


def echelon(vectors: Iterable[Vector], meter: Meter | None = None) -> Basis:
    """A triangular basis of the span of `vectors`, each of which ends at its pivot."""
    basis: Basis = {}
    for vector in vectors:
        extend(basis, vector, meter)
    return basis


class ReducedForm:
    """The columns of (I - B)⁻¹, with or without loops, for only the vertices that a question reaches.

    They solve w_j = [j is watched] e_j + sum of b(j, c) w_c.

    `children` gives a vertex's weights by child, with the vertices numbered in causal order. A vertex in
    `stops` has no equation, so columns come out in terms of those vertices' own columns.
    """

    def __init__(
        self,
        size: int,
        one: Scalar,
        children: Callable[[int], Vector],
        *,
        watched: Container[int] = (),
        stops: Container[int] = (),
        meter: Meter | None = None,
    ) -> None:
        self._size, self._one, self._children = size, one, children
        self._watched, self._stops, self._meter = watched, stops, meter
        self._entered: set[int] = set()
        self._basis: Basis = {}
        self.is_singular = False

    def _key(self, vertex: int) -> int:
        """Earlier vertices are eliminated first, and the keys of results, which are negative, never."""
        return ~vertex if vertex in self._stops else self._size - vertex

    def enter(self, vertices: Iterable[int]) -> None:
        """Take in the equations of `vertices` and of all that they lead to."""
        weights: Vectors = {}
        pending = list(vertices)
        while pending:
            vertex = pending.pop()
            if vertex not in weights and vertex not in self._entered and vertex not in self._stops:
                weights[vertex] = self._children(vertex)
                pending += weights[vertex]
        # A meter that stops the work must leave no loop half entered.
        size = len(self._basis)
        try:
            for vertex in sorted(weights, reverse=True):
                equation = {self._key(child): weight for child, weight in weights[vertex].items() if weight}
                equation[self._key(vertex)] = -self._one
                if vertex in self._watched:
                    equation[~vertex] = self._one
                self.is_singular |= max(extend(self._basis, equation, self._meter), default=-1) < 0
        except LimitError:
            self._basis = dict(islice(self._basis.items(), size))
            raise
        self._entered.update(weights)

    def column(self, vertex: int) -> Vector:
        """The effects of the noise of `vertex` on the watched vertices, or on the first stops it meets."""
        self.enter([vertex])
        remainder = expand({self._key(vertex): self._one}, self._basis, self._meter)[1]
        return {~key: entry for key, entry in remainder.items()}


class Swap:
    """The equations of a SEM-ME once leaves have taken the places of some centres.

    This is the swap in Proposition 2 of Yang et al. (2022), whose centre is the one variable of a group
    that has children.

    An equation is a variable's weights on its parents, and `leaves` maps each centre that gives way to
    the equation of its successor. In the new equations a successor goes by its old centre's number.
    """

    def __init__(self, leaves: Mapping[int, Vector], meter: Meter | None = None) -> None:
        self.leaves = leaves
        self._meter = meter

    def rewritten(self, equation: Vector) -> Vector:
        """The equation of a variable that takes no part, in terms of the new centres."""
        coefficients, remainder = expand(equation, self.leaves, self._meter)
        return remainder | coefficients

    def old_centre(self, centre: int) -> Vector:
        """The equation of `centre`, which is now a leaf."""
        link = self.leaves[centre][centre]
        return self.rewritten({centre: link / link})

    def new_centre(self, centre: int, old_equation: Vector) -> Vector:
        """The equation of the successor of `centre`, which inherits the parents in `old_equation`."""
        others = dict(self.leaves[centre])
        link = others.pop(centre)
        return self.rewritten(plus_multiple(others, link, old_equation))
