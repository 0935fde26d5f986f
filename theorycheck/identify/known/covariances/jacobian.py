"""Finitely or infinitely many values, from the Jacobian of the seen covariances."""

from functools import cached_property

from theorycheck.algebra.fields import Scalar
from theorycheck.algebra.modular import Matrix
from theorycheck.identify.known.covariances.parameters import parameters_in, symbol_of
from theorycheck.identify.known.covariances.points import Point


def moment_count(seen: int) -> int:
    return seen * (seen + 1) // 2


class Drift:
    """A random direction in which the parameters can move, at a generic point, while no covariance does.

    A quantity has finitely many values exactly when it stands still in every such direction, and so,
    but for a tiny chance, when it does in this one. `rates` has the speed of each parameter.
    """

    def __init__(self, point: Point) -> None:
        self._point, parameters, zero = point, point.parameters, point.modulus.zero
        slopes = {
            index: {
                free: parameters.value(definition.diff(symbol_of(free))) for free in parameters_in(definition)
            }
            for index, definition in parameters.definitions.items()
        }
        columns = self._columns([*parameters.free, *(index for index in slopes if slopes[index])])
        for index, by in slopes.items():
            for free, slope in by.items():
                columns[free] = [a + slope * b for a, b in zip(columns[free], columns[index], strict=True)]
        relation = point.modulus.random_relation([columns[index] for index in parameters.free])
        self.rates = dict(zip(parameters.free, relation, strict=True))
        for index, by in slopes.items():
            self.rates[index] = sum((slope * self.rates[free] for free, slope in by.items()), zero)

    def _columns(self, indices: list[int]) -> dict[int, list[Scalar]]:
        """Half the derivatives of the variances of random combinations u of the seen variables.

        These span the same rows as the covariances' own do, and one for each parameter is enough.
        """
        point, parameters, modulus, place = (
            self._point,
            self._point.parameters,
            self._point.modulus,
            self._point.place,
        )
        seen = sorted(parameters.diagram.seen)
        height = max(1, min(len(parameters.free), moment_count(len(seen))))
        spread = modulus.sparse(
            len(place), len(seen), ((place[n], i, modulus.one) for i, n in enumerate(seen))
        )
        loadings = point.total.transposed() @ (spread @ modulus.random(len(seen), height, "combinations"))
        # The weight of each noise in u, and the covariance of each node with u.
        on_noise, with_node = loadings.rows(), (point.total @ point.noise @ loadings).rows()
        half = modulus.one / modulus.scalar(2)
        columns = {}
        for index in indices:
            if link := parameters.weights.get(index):
                left, right = on_noise[place[link.child]], with_node[place[link.parent]]
            else:
                first, second = parameters.noises[index]
                left, right = on_noise[place[first]], on_noise[place[second]]
                if first == second:
                    right = [half * entry for entry in right]
            columns[index] = [a * b for a, b in zip(left, right, strict=True)]
        return columns

    @cached_property
    def _total(self) -> Matrix:
        point = self._point
        return point.total @ point.weight_matrix(self.rates, point.modulus.zero) @ point.total

    def of_effect(self, cause: int, outcome: int) -> Scalar:
        point = self._point
        row, column = point.place[outcome], point.place[cause]
        moved = self._total[row, column] - point.effect(cause, outcome) * self._total[column, column]
        return moved / point.total[column, column]
