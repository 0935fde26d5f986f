"""What the rows and columns of a matrix stand for, and which shapes a family allows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice

from theorycheck.arguments import Family
from theorycheck.errors import TheoryCheckError, listed
from theorycheck.models.model import Model
from theorycheck.models.names import name_text
from theorycheck.models.orientation import Orientation

ORIENTATION = "the matrix needs one row per variable and one column per noise"
READ_AS_W_ME = "no measured variable has an error column, so the matrix was read as W^ME"


@dataclass(frozen=True)
class Frame:
    """`names` are those of the input's rows; `width` is the number of its columns.

    Recovery runs on the *working matrix*: the input without its error columns, laid out as a SEM-ME.
    """

    orientation: Orientation
    names: tuple[str, ...]
    measured: frozenset[str]
    width: int

    @property
    def family(self) -> Family:
        return self.orientation.family

    @cached_property
    def measured_rows(self) -> list[int]:
        return [row for row, name in enumerate(self.names) if name in self.measured]

    @cached_property
    def pinned(self) -> frozenset[int]:
        """The rows of the working matrix that must be centres."""
        kinds = ("measured" if name in self.measured else "observed" for name in self.names)
        return frozenset(row for row, kind in enumerate(kinds) if not self.orientation.can_give_way(kind))

    @property
    def latent_count(self) -> int:
        return max(self.width - len(self.names), 0) if self.orientation.leaf_kind == "latent" else 0

    def rows_text(self, rows: Iterable[int]) -> str:
        return listed([name_text(self.names[row]) for row in sorted(rows)])

    def check_shape(self) -> None:
        height, errors = len(self.names), len(self.measured)
        if height - errors <= self.width <= height + errors + self.latent_count:
            return
        span = f"{height} to {height + errors} columns ({height - errors} to {height} in W^ME)"
        wanted = {
            "ur": f"a SEM-UR on {height} observed variables has at least {height} columns",
            "me": f"a SEM-ME on {height} variables, {errors} of them measured, has "
            f"{span if errors else f'{height} columns'}: check which variables are measured",
        }[self.family]
        raise TheoryCheckError(f"a {height} x {self.width} matrix fits no model: {wanted}; {ORIENTATION}")

    def missing_error_column(self, rows: Iterable[int], detail: str = "") -> TheoryCheckError:
        return TheoryCheckError(
            f"no error column for the measured {self.rows_text(rows)}: each measured variable needs a column "
            f"that is zero in every other row{detail}"
        )

    def latent_names(self) -> list[str]:
        taken = set(self.names)
        free = (name for number in count(1) if (name := f"H{number}") not in taken)
        return list(islice(free, self.latent_count))

    def model(self, weights: Mapping[tuple[str, str], object]) -> Model:
        variables = [*self.names, *self.latent_names()]
        place = {name: index for index, name in enumerate(variables)}
        edges = sorted(weights, key=lambda edge: (place[edge[0]], place[edge[1]]))
        return Model(
            {edge: weights[edge] for edge in edges},
            variables=variables,
            measured=self.measured,
            latent=variables[len(self.names) :],
        )


def columns_text(columns: Iterable[int]) -> str:
    numbers = [str(column + 1) for column in sorted(columns)]
    return f"column{'s' if len(numbers) > 1 else ''} {listed(numbers)}"


class Naming:
    """Names for the working matrix, which is W^ME or the transpose of W^UR, once it has centres.

    `parents[v]` holds the columns whose centres occur in the equation of row v.
    """

    def __init__(self, frame: Frame, centres: Iterable[int], parents: list[list[int]]) -> None:
        self._orientation = frame.orientation
        self.centres = list(centres)
        self.of_row = dict(enumerate(frame.names))
        if frame.orientation.swaps_noises:
            # The names belong to the columns, and pass to whichever rows are their centres.
            self.of_row = dict(zip(self.centres, frame.names, strict=True))
            latents = [row for row in range(len(parents)) if row not in self.of_row]
            latents.sort(key=lambda row: sorted(parents[row]))
            self.of_row.update(zip(latents, frame.latent_names(), strict=True))

    def edge(self, row: int, column: int) -> tuple[str, str]:
        """The model's edge for the coefficient in `row` of the centre of `column`."""
        return self._orientation.edge(self.of_row[self.centres[column]], self.of_row[row])
