"""Total effects in a weighted graph that may have loops, by elimination."""

from collections.abc import Callable, Container, Iterable

from theorycheck.algebra.elimination import Meter, expand
from theorycheck.algebra.fields import Scalar
from theorycheck.algebra.vectors import Vector
from theorycheck.core.errors import LimitError


class Propagation:
    """Solves w_j = [j is watched] e_j + sum of b(j, c) w_c, for only the vertices that a question reaches.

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
        self._basis: dict[int, Vector] = {}
        self.is_singular = False

    def _key(self, vertex: int) -> int:
        """Earlier vertices are eliminated first, and the keys of results, which are negative, never."""
        return ~vertex if vertex in self._stops else self._size - vertex

    def enter(self, vertices: Iterable[int]) -> None:
        """Take in the equations of `vertices` and of all that they lead to."""
        weights: dict[int, Vector] = {}
        pending = list(vertices)
        while pending:
            vertex = pending.pop()
            if vertex not in weights and vertex not in self._entered and vertex not in self._stops:
                weights[vertex] = self._children(vertex)
                pending += weights[vertex]
        # A meter that stops the work must leave no loop half entered.
        added: dict[int, Vector] = {}
        try:
            for vertex in sorted(weights, reverse=True):
                equation = {self._key(child): weight for child, weight in weights[vertex].items() if weight}
                equation[self._key(vertex)] = -self._one
                if vertex in self._watched:
                    equation[~vertex] = self._one
                if reduced := expand(equation, self._basis, self._meter)[1]:
                    self._basis[max(reduced)] = added[max(reduced)] = reduced
                self.is_singular |= not reduced or max(reduced) < 0
        except LimitError:
            for pivot in added:
                del self._basis[pivot]
            raise
        self._entered.update(weights)

    def column(self, vertex: int) -> Vector:
        """The effects of the noise of `vertex` on the watched vertices, or on the first stops it meets."""
        self.enter([vertex])
        remainder = expand({self._key(vertex): self._one}, self._basis, self._meter)[1]
        return {~key: entry for key, entry in remainder.items()}
