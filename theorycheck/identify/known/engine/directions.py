"""The directions of the true mixing matrix's columns, which are all that data can show."""

from collections.abc import Container, Hashable
from functools import cached_property
from typing import Protocol

from theorycheck.algebra.elimination import Meter
from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.genericity import possibly_related
from theorycheck.algebra.propagation import Propagation
from theorycheck.algebra.vectors import Vector, add_multiple
from theorycheck.graphs.dag import mask_of
from theorycheck.identify.known.engine.diagram import Diagram

# Directions are numbered from 1, and this number stands for the zero column.
ZERO = 0


class Vectors(Protocol):
    """The true directions and the unit vectors of the rows, in any one basis."""

    field: Field

    def direction(self, number: int) -> Vector: ...
    def unit(self, row: str) -> Vector: ...
    def scale(self, node: int) -> Scalar: ...
    def entries(self, number: int, rows: tuple[str, ...]) -> list[Scalar]: ...


class TrueColumns:
    """The columns of `truth` in one field, each worked out when it is first needed.

    They are held in the basis of the seen nodes' own columns. There a column has entries only for the
    first seen nodes that its noise meets, so it stays short however many descendants the node has.
    """

    def __init__(self, truth: Diagram, field: Field, meter: Meter | None = None) -> None:
        self.truth, self.field, self._meter = truth, field, meter
        self._columns: dict[int, Vector] = {}
        self._units: dict[str, Vector] = {}
        self._coordinates = self.propagation(stops=truth.seen)
        # A singular loop of hidden nodes changes the basis, so it must come first.
        self._coordinates.enter(truth.looped)

    def weights_out(self, node: int) -> Vector:
        links = (self.truth.links[index] for index in self.truth.out[node])
        return {link.child: self.field.element(link.weight) for link in links}

    def propagation(self, *, watched: Container[int] = (), stops: Container[int] = ()) -> Propagation:
        size, one = self.truth.size, self.field.one
        return Propagation(size, one, self.weights_out, watched=watched, stops=stops, meter=self._meter)

    def column(self, node: int) -> Vector:
        if node not in self._columns:
            self._columns[node] = self._coordinates.column(node)
        return self._columns[node]

    def unit(self, row: str) -> Vector:
        if row not in self._units:
            node = self.truth.rows[row]
            self._units[row] = unit = dict(self.column(node))
            for child, weight in self.weights_out(node).items():
                add_multiple(unit, -weight, self.column(child))
        return self._units[row]


def _slope(column: Vector) -> Hashable:
    if len(column) == 1:
        return min(column)
    first = column[min(column)]
    return frozenset((key, entry / first) for key, entry in column.items())


class Directions(TrueColumns):
    """The distinct directions. `own` has each node's, and `leaders` a node whose column is each direction."""

    def __init__(self, truth: Diagram, field: Field, meter: Meter | None = None) -> None:
        super().__init__(truth, field, meter)
        self._coordinates.enter(range(truth.size))
        self.own, self.leaders = [ZERO] * truth.size, [-1]
        numbers: dict[Hashable, int] = {}
        # A measured leaf has no column in the overall mixing matrix, so its measurement leads.
        for node in sorted(
            range(truth.size), key=lambda node: (node not in truth.seen, node not in truth.sight)
        ):
            if column := self.column(node):
                self.own[node] = numbers.setdefault(_slope(column), len(self.leaders))
                if self.own[node] == len(self.leaders):
                    self.leaders.append(node)
        self._effects = self.propagation(watched=truth.seen)
        self._seen_columns: dict[int, Vector] = {}

    def direction(self, number: int) -> Vector:
        return self.column(self.leaders[number])

    def scale(self, node: int) -> Scalar:
        """The factor from a node's direction to its true column."""
        column = self.column(node)
        return (
            column[min(column)] / self.direction(self.own[node])[min(column)] if column else self.field.zero
        )

    def seen_column(self, number: int) -> Vector:
        """A direction by its entries on the seen nodes."""
        if number not in self._seen_columns:
            self._seen_columns[number] = self._effects.column(self.leaders[number])
        return self._seen_columns[number]

    def entries(self, number: int, rows: tuple[str, ...]) -> list[Scalar]:
        column = self.seen_column(number)
        return [column.get(self.truth.rows[row], self.field.zero) for row in rows]

    @cached_property
    def supports(self) -> list[int]:
        """For each direction, the mask of the seen nodes on which it is not zero."""
        edges = self.truth.model.edges
        # Finitely many products of symbols and positive numbers cannot cancel.
        is_positive = not self.truth.looped and all(
            w.is_Symbol or (w.is_Rational and w.p > 0) for w in edges.values()
        )
        if not is_positive and possibly_related(edges):
            return [0, *(mask_of(self.seen_column(number)) for number in range(1, len(self.leaders)))]
        seen = mask_of(self.truth.seen)
        return [0, *(self.truth.reach[node] & seen for node in self.leaders[1:])]


class ExactDirections(Directions):
    """Directions that are already told apart, in a field where only what is needed can be afforded."""

    def __init__(self, found: Directions, field: Field, meter: Meter) -> None:
        TrueColumns.__init__(self, found.truth, field, meter)
        self.own, self.leaders = found.own, found.leaders

    def entries(self, number: int, rows: tuple[str, ...]) -> list[Scalar]:
        nodes = [self.truth.rows[row] for row in rows]
        column = self.propagation(watched=nodes).column(self.leaders[number])
        return [column.get(node, self.field.zero) for node in nodes]
