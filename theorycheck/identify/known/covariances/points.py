"""A diagram's effects and covariances at one value of its parameters, modulo a prime."""

from collections.abc import Mapping
from functools import cached_property

from theorycheck.algebra.fields import Scalar
from theorycheck.algebra.modular import Matrix, Rows
from theorycheck.identify.known.covariances.parameters import Parameters


class Point:
    """The point that is generic for the graph, or the one with the model's `own` weights.

    The matrices have a row and a column for each node but the latents of arcs; `place` says which.
    """

    def __init__(self, parameters: Parameters, *, own: bool) -> None:
        self.parameters, self.modulus = parameters, parameters.modulus
        self.place = {node: place for place, node in enumerate(parameters.variance_of)}
        self.values = {
            index: parameters.value(parameters.expression(index), own=own)
            for index in (*parameters.weights, *parameters.noises)
        }
        negated = {index: -value for index, value in self.values.items()}
        self.total = self.weight_matrix(negated, self.modulus.one).inverse()

    def weight_matrix(self, values: Mapping[int, Scalar], diagonal: Scalar) -> Matrix:
        """The matrix with each link's value at [child, parent], and `diagonal` on its diagonal."""
        place, size = self.place, len(self.place)
        entries = [(index, index, diagonal) for index in range(size)]
        for index, link in self.parameters.weights.items():
            entries.append((place[link.child], place[link.parent], values[index]))
        return self.modulus.sparse(size, size, entries)

    @cached_property
    def noise(self) -> Matrix:
        """The covariances of the noises."""
        place, size = self.place, len(self.place)
        entries = (
            (place[row], place[column], self.values[index])
            for index, pair in self.parameters.noises.items()
            for row, column in (pair, pair[::-1])
        )
        return self.modulus.sparse(size, size, entries)

    @cached_property
    def covariances(self) -> Rows:
        return (self.total @ self.noise @ self.total.transposed()).rows()

    def effect(self, cause: int, outcome: int) -> Scalar:
        """Raises ZeroDivisionError where setting `cause` leaves a loop with no single solution."""
        column = self.place[cause]
        return self.total[self.place[outcome], column] / self.total[column, column]
