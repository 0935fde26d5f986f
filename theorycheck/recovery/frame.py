"""What the rows and columns of a matrix stand for, and which shapes a family allows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice

from theorycheck.core.arguments import ModelFamily
from theorycheck.core.errors import TheoryCheckError, listed
from theorycheck.models.constraints import Edge
from theorycheck.models.model import Model
from theorycheck.models.names import names_text
from theorycheck.models.orientation import SEM_ME, SEM_UR, Orientation

ORIENTATION = "the matrix needs one row per variable and one column per noise"
READ_AS_W_ME = "no measured variable has an error column, so the matrix was read as W^ME"


@dataclass(frozen=True)
class Frame:
    """`names` are those of the input's rows; `width` is the number of its columns.

    Recovery runs on the *working matrix*: the input without its error columns, laid out as a SEM-ME. In a
    mixed model its last rows are the `latents`. `lacks_errors` says that the input surely has none.
    """

    family: ModelFamily
    names: tuple[str, ...]
    measured: frozenset[str]
    width: int
    lacks_errors: bool = False
    is_exact: bool = True
    latents: int = 0

    @property
    def is_mixed(self) -> bool:
        """Whether the shape leaves the number of latents open. With nothing measured it does not."""
        return self.family == "mixed" and bool(self.measured)

    @cached_property
    def orientation(self) -> Orientation:
        return SEM_ME if self.family == "me" or self.measured else SEM_UR

    @property
    def title(self) -> str:
        return "mixed model" if self.family == "mixed" else self.orientation.title

    @cached_property
    def measured_rows(self) -> list[int]:
        return [row for row, name in enumerate(self.names) if name in self.measured]

    @cached_property
    def pinned(self) -> frozenset[int]:
        """The rows of the working matrix that must be centres."""
        if self.orientation.can_give_way("observed"):
            return frozenset()
        return frozenset(range(len(self.names) + self.latents)).difference(self.measured_rows)

    def rows_text(self, rows: Iterable[int]) -> str:
        return names_text(self.names[row] for row in sorted(rows))

    def check_shape(self) -> None:
        height, errors = len(self.names), len(self.measured)
        if height - errors <= self.width and (self.family != "me" or self.width <= height + errors):
            return
        span = f"{height} to {height + errors} columns ({height - errors} to {height} in W^ME)"
        wanted = {
            "ur": f"a SEM-UR on {height} observed variables has at least {height} columns",
            "me": f"a SEM-ME on {height} variables, {errors} of them measured, has "
            f"{span if errors else f'{height} columns'}: check which variables are measured",
            "mixed": f"each of {height - errors} exactly observed variables needs a column",
        }[self.family]
        raise TheoryCheckError(f"a {height} x {self.width} matrix fits no model: {wanted}; {ORIENTATION}")

    def missing_error_column(self, rows: Iterable[int], detail: str = "") -> TheoryCheckError:
        return TheoryCheckError(
            f"no error column for the measured {self.rows_text(rows)}: each measured variable needs a column "
            f"that is zero in every other row{detail}"
        )

    def merged_errors(self, rows: list[int]) -> tuple[str, ...]:
        """A notice if these measured variables have a second column to themselves, which needs no latent."""
        if not rows:
            return ()
        return (f"a column that reaches only one of the measured {self.rows_text(rows)} counts as its error",)

    def latent_names(self) -> list[str]:
        taken = set(self.names)
        free = (name for number in count(1) if (name := f"H{number}") not in taken)
        latents = max(self.width - len(self.names), 0) if self.orientation.swaps_noises else self.latents
        return list(islice(free, latents))

    def naming(self, centres: Sequence[int], places: Iterable[Sequence[int]]) -> Callable[[int, int], Edge]:
        """The model's edge for the coefficient at a row and column of the working matrix.

        Latents are numbered by their children, which the non-zero `places` give in order. One that has no
        child there has an empty name.
        """
        edge = self.orientation.edge
        # In a SEM-UR the names belong to the columns, and pass to whichever rows are their centres.
        names = dict(zip(centres if self.orientation.swaps_noises else count(), self.names, strict=False))
        children: dict[int, list[int]] = {}
        for row, column in places:
            parent, child = (row, column) if self.orientation.swaps_noises else (centres[column], row)
            if parent not in names:
                children.setdefault(parent, []).append(child)
        latents = sorted(children, key=lambda row: (children[row], row))
        names.update(zip(latents, self.latent_names(), strict=False))
        return lambda row, column: edge(names.get(centres[column], ""), names.get(row, ""))

    def model(self, weights: Mapping[Edge, object]) -> Model:
        """The model with these edges. Only an exact column of zeros stands for a latent with no child."""
        parents = {parent for parent, _ in weights}
        variables = [*self.names, *(h for h in self.latent_names() if self.is_exact or h in parents)]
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
