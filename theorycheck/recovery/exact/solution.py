"""The one model that each choice of centres gives (Proposition 2)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from theorycheck.algebra.elimination import expand
from theorycheck.algebra.fields import Scalar
from theorycheck.algebra.vectors import Vector
from theorycheck.graphs.dag import Dag, mask_of
from theorycheck.graphs.groupings import dog_centres, last_parents, successors
from theorycheck.models.model import Model
from theorycheck.recovery.exact.working import Centres, WorkingMatrix
from theorycheck.recovery.frame import Naming


@dataclass(frozen=True, eq=False)
class CentredModel:
    """`equations[v][j]` is the coefficient in row v of the centre of column j."""

    system: WorkingMatrix
    centres: Centres
    equations: list[Vector]

    @cached_property
    def size(self) -> int:
        return sum(map(len, self.equations))

    @cached_property
    def leaves(self) -> list[int]:
        return sorted(set(range(len(self.equations))) - set(self.centres.values()))

    @cached_property
    def place(self) -> dict[int, int]:
        return {column: index for index, column in enumerate(self.centres)}

    @cached_property
    def dag(self) -> Dag:
        """The graph on the centres, in causal order, and then the leaves."""
        rows = [*self.centres.values(), *self.leaves]
        return Dag([mask_of(self.place[column] for column in self.equations[row]) for row in rows])

    @cached_property
    def _movable(self) -> int:
        pinned = self.system.pinned
        return mask_of(place for place, row in enumerate(self.centres.values()) if row not in pinned)

    @cached_property
    def dog_rows(self) -> frozenset[int]:
        """The rows that are a centre in some member of this model's DOG class."""
        width = len(self.centres)
        joined = dog_centres(self.dag, mask_of(range(width, len(self.dag))))
        free = chain.from_iterable(successors(joined.items(), self._movable).values())
        return frozenset([*self.centres.values(), *(self.leaves[leaf - width] for leaf in free)])

    def swaps(self) -> Iterator[tuple[int, int]]:
        """Each leaf with each column whose centre it can replace, whether or not they share a group."""
        for vertex, leaf in enumerate(self.leaves, len(self.centres)):
            places = last_parents(self.dag, vertex) & self._movable
            yield from ((leaf, column) for column in self.equations[leaf] if places >> self.place[column] & 1)

    def _in_unit_noises(self) -> list[Vector]:
        """The equations of a SEM-UR, whose unknown scales sit on the rows of the working matrix.

        A variable's own noise gets the weight 1, and so does a latent's edge to its first child.
        """
        rows = self.system.rows
        pivots = {column: rows[row][column] for column, row in self.centres.items()}
        units = {row: pivots[column] for column, row in self.centres.items()}
        equations = []
        for row, equation in enumerate(self.equations):
            scaled = {column: weight * pivots[column] for column, weight in equation.items()}
            if scaled:
                unit = units[row] if row in units else scaled[min(scaled)]
                scaled = {column: weight / unit for column, weight in scaled.items()}
            equations.append(scaled)
        return equations

    def _with_unit_latents(self) -> list[Vector]:
        """The equations of a mixed model, in which a latent's edge to its first child has the weight 1."""
        latents = {column for column, row in self.centres.items() if row in self.system.frame.latent_rows}
        units: Vector = {}
        return [
            {c: x / units.setdefault(c, x) if c in latents else x for c, x in equation.items()}
            for equation in self.equations
        ]

    def model(self, value: Callable[[Scalar], object]) -> Model:
        """The model, with each weight converted by `value`."""
        frame = self.system.frame
        centres = [self.centres[column] for column in range(self.system.width)]
        naming = Naming(frame, centres, [list(equation) for equation in self.equations])
        equations = self._with_unit_latents() if frame.latents else self.equations
        equations = self._in_unit_noises() if frame.orientation.swaps_noises else equations
        return frame.model(
            {
                naming.edge(row, column): value(weight)
                for row, equation in enumerate(equations)
                for column, weight in equation.items()
            }
        )


def solve(system: WorkingMatrix, centres: Centres) -> CentredModel:
    """The one model with these centres, by back-substitution in the matrix itself."""
    rows, columns = system.renumbered(centres), list(centres)
    basis = dict(enumerate(rows[row] for row in centres.values()))
    own = {row: place for place, row in enumerate(centres.values())}
    equations = []
    for index, row in enumerate(rows):
        inherited = dict(row)
        inherited.pop(own.get(index, -1), None)
        equations.append({columns[place]: weight for place, weight in expand(inherited, basis)[0].items()})
    return CentredModel(system, centres, equations)
