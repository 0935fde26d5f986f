"""The working matrix in exact arithmetic, and the model that each choice of centres gives (Proposition 2).

The working matrix is W^ME or the transpose of W^UR. Each column belongs to one row, its centre, and the
other rows are u-leaves or latents. A choice of centres gives an acyclic model when their rows are triangular.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from theorycheck.algebra.fields import Scalar
from theorycheck.algebra.vectors import Vector, add_multiple
from theorycheck.errors import TheoryCheckError
from theorycheck.graphs.dag import Dag, mask_of
from theorycheck.graphs.groupings import dog_centres
from theorycheck.models.model import Model
from theorycheck.recovery.frame import Frame, Naming

# The centre of each column. The columns are listed in causal order.
Centres = dict[int, int]


@dataclass(frozen=True, eq=False)
class System:
    """`pinned` rows are observed, so must be centres. `sources` are the noises' columns in the input."""

    frame: Frame
    rows: list[Vector]
    width: int
    pinned: frozenset[int]
    sources: list[int]
    lacks_error_columns: bool = False

    @cached_property
    def supports(self) -> list[int]:
        return [mask_of(row) for row in self.rows]


def _error_columns(frame: Frame, rows: list[Vector]) -> set[int]:
    """One for each measured variable, or none at all if the matrix is W^ME."""
    heights = Counter(column for row in rows for column in row)
    own = {row: [column for column in rows[row] if heights[column] == 1] for row in frame.measured_rows}
    lacking = [row for row, columns in own.items() if not columns]
    if len(lacking) == len(own) and frame.width <= len(rows):
        return set()
    if lacking:
        raise frame.missing_error_column(lacking)
    if doubled := [row for row, columns in own.items() if len(columns) > 1]:
        raise TheoryCheckError(
            f"several columns are zero outside the row of the measured {frame.rows_text(doubled[:1])}: "
            "a u-leaf's noise cannot be told from its measurement error, so they make one column"
        )
    return {columns[0] for columns in own.values()}


def working_system(frame: Frame, rows: list[Vector], precedes: Callable[[Vector], object]) -> System:
    """The working matrix, with its noises in an order that does not depend on the input's.

    `precedes` gives the sort key of an input column among those of the same support.
    """
    columns: list[Vector] = [{} for _ in range(frame.width)]
    for index, row in enumerate(rows):
        for column, entry in row.items():
            columns[column][index] = entry
    errors = _error_columns(frame, rows)
    alike: dict[tuple[int, ...], list[int]] = {}
    for column in range(frame.width):
        if column not in errors:
            alike.setdefault(tuple(columns[column]), []).append(column)
    sources = []
    for support, group in sorted(alike.items()):
        if support and len(group) > 1:
            group.sort(key=lambda column: precedes(columns[column]))  # type: ignore[arg-type,return-value]
        sources += group
    if frame.family == "ur":
        return System(frame, [columns[source] for source in sources], len(rows), frozenset(), sources)
    place = {source: index for index, source in enumerate(sources)}
    kept = [{place[column]: entry for column, entry in row.items() if column in place} for row in rows]
    pinned = frozenset(range(len(rows))) - set(frame.measured_rows)
    return System(frame, kept, len(sources), pinned, sources, bool(frame.measured) and not errors)


def triangular(system: System, rows: Iterable[int]) -> Centres | None:
    """The column that each of `rows` claims, if they are the centres of an acyclic model."""
    centres: Centres = {}
    waiting, unclaimed = list(rows), (1 << system.width) - 1
    while waiting:
        later = []
        for row in waiting:
            left = system.supports[row] & unclaimed
            if not left:
                return None
            if left & (left - 1):
                later.append(row)
            else:
                centres[left.bit_length() - 1] = row
                unclaimed ^= left
        if len(later) == len(waiting):
            return None
        waiting = later
    return None if unclaimed else centres


def expand(row: Vector, basis: Sequence[Vector]) -> Vector:
    """The coefficients of `row` on a triangular basis, whose vector i ends at position i."""
    left, coefficients = dict(row), {}
    while left:
        last = max(left)
        coefficients[last] = left[last] / basis[last][last]
        add_multiple(left, -coefficients[last], basis[last])
        left.pop(last, None)
    return coefficients


def renumbered(system: System, centres: Centres) -> list[Vector]:
    """The rows, with each column numbered by its place in causal order."""
    place = {column: index for index, column in enumerate(centres)}
    return [{place[column]: entry for column, entry in row.items()} for row in system.rows]


@dataclass(frozen=True, eq=False)
class Solution:
    """`equations[v][j]` is the coefficient in row v of the centre of column j."""

    system: System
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
    def dog_rows(self) -> frozenset[int]:
        """The rows that are a centre in some member of this model's DOG class."""
        width, centres = len(self.centres), list(self.centres.values())
        joined = dog_centres(self.dag, mask_of(range(width, len(self.dag))))
        free = [leaf for leaf, centre in joined.items() if centres[centre] not in self.system.pinned]
        return frozenset([*centres, *(self.leaves[leaf - width] for leaf in free)])

    def descends(self, column: int, ancestor: int) -> bool:
        return bool(self.dag.ancestors[self.place[column]] >> self.place[ancestor] & 1)

    def model(self, value: Callable[[Scalar], object]) -> Model:
        """The model, with each weight converted by `value`. A latent's first child has the weight 1."""
        system = self.system
        centres = [self.centres[column] for column in range(system.width)]
        naming = Naming(system.frame, centres, [list(equation) for equation in self.equations])
        column_of = {row: column for column, row in self.centres.items()}
        weights = {}
        for row, equation in enumerate(self.equations):
            if naming.is_reversed and equation:
                # Here the unknown scales sit on the rows: an own noise has the weight 1.
                equation = {j: weight * system.rows[centres[j]][j] for j, weight in equation.items()}
                unit = system.rows[row][column_of[row]] if row in column_of else equation[min(equation)]
                equation = {j: weight / unit for j, weight in equation.items()}
            weights.update({naming.edge(row, j): value(weight) for j, weight in equation.items()})
        return system.frame.model(weights)


def solve(system: System, centres: Centres) -> Solution:
    """The one model with these centres, by back-substitution in the matrix itself."""
    rows, columns = renumbered(system, centres), list(centres)
    basis = [rows[row] for row in centres.values()]
    own = {row: place for place, row in enumerate(centres.values())}
    equations = []
    for index, row in enumerate(rows):
        inherited = {place: entry for place, entry in row.items() if place != own.get(index)}
        equations.append({columns[place]: weight for place, weight in expand(inherited, basis).items()})
    return Solution(system, centres, equations)
