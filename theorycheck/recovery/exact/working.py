"""Step 1: the working matrix in exact arithmetic.

The working matrix is W^ME or the transpose of W^UR. Each column belongs to one row, its centre, and the
other rows are u-leaves or latents. A choice of centres gives an acyclic model when their rows are triangular.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from theorycheck.algebra.vectors import Vector
from theorycheck.core.errors import TheoryCheckError
from theorycheck.graphs.dag import mask_of
from theorycheck.recovery.frame import READ_AS_W_ME, Frame, columns_text

# The centre of each column. The columns are listed in causal order.
Centres = dict[int, int]


@dataclass(frozen=True, eq=False)
class WorkingMatrix:
    """`sources` are the noises' columns in the input, and `notices` say how that was read."""

    frame: Frame
    rows: list[Vector]
    width: int
    sources: list[int]
    notices: tuple[str, ...]
    _last_renumbering: dict[tuple[int, ...], list[Vector]] = field(
        default_factory=dict, init=False, repr=False
    )

    @property
    def pinned(self) -> frozenset[int]:
        return self.frame.pinned

    @cached_property
    def supports(self) -> list[int]:
        return [mask_of(row) for row in self.rows]

    @cached_property
    def column_supports(self) -> list[int]:
        """For each column, the mask of the rows that it reaches, other than a latent's own."""
        supports = [0] * self.width
        for row, entries in enumerate(self.rows[: len(self.rows) - self.frame.latents]):
            for column in entries:
                supports[column] |= 1 << row
        return supports

    def traded(self, moves: dict[int, int]) -> "WorkingMatrix":
        """The matrix once centres and latents have traded noises: each column goes where `moves` says."""
        if not moves:
            return self
        seen, sources = len(self.frame.names), list(self.sources)
        for old, new in moves.items():
            sources[new] = self.sources[old]
        rows = [{moves.get(column, column): x for column, x in row.items()} for row in self.rows[:seen]]
        return replace(self, rows=rows + self.rows[seen:], sources=sources)

    def renumbered(self, centres: Centres) -> list[Vector]:
        """The rows, with each column numbered by its place in causal order, which a whole class shares."""
        order, kept = tuple(centres), self._last_renumbering
        if order not in kept:
            place = {column: index for index, column in enumerate(order)}
            kept.clear()
            kept[order] = [{place[column]: entry for column, entry in row.items()} for row in self.rows]
        return kept[order]


def _error_columns(frame: Frame, rows: list[Vector]) -> tuple[set[int], tuple[str, ...]]:
    """One for each measured variable, or none at all if the matrix is W^ME; and any notices."""
    heights = Counter(column for row in rows for column in row)
    own = {row: [column for column in rows[row] if heights[column] == 1] for row in frame.measured_rows}
    lacking = [row for row, columns in own.items() if not columns]
    if len(lacking) == len(own) and (frame.is_mixed or frame.width <= len(rows)):
        return set(), (READ_AS_W_ME,) * bool(own)
    if lacking and not frame.lacks_errors:
        raise frame.missing_error_column(lacking)
    doubled = [row for row, columns in own.items() if len(columns) + frame.lacks_errors > 1]
    if doubled and not frame.is_mixed:
        raise TheoryCheckError(
            f"several columns are zero outside the row of the measured {frame.rows_text(doubled[:1])}: "
            "a u-leaf's noise cannot be told from its measurement error, so they make one column"
        )
    return {column for columns in own.values() for column in columns}, frame.merged_errors(doubled)


def working_matrix(frame: Frame, rows: list[Vector], precedes: Callable[[Vector], Any]) -> WorkingMatrix:
    """The working matrix, with its noises in an order that does not depend on the input's.

    `precedes` gives the sort key of an input column among those of the same support.
    """
    columns: list[Vector] = [{} for _ in range(frame.width)]
    for row, entries in enumerate(rows):
        for column, entry in entries.items():
            columns[column][row] = entry
    errors, notices = _error_columns(frame, rows)
    if empty := [column for column, entries in enumerate(columns) if not entries]:
        notices += (f"there are only zeros in {columns_text(empty)}, which no data could show",)
    alike: dict[tuple[int, ...], list[int]] = {}
    for column in range(frame.width):
        if column not in errors:
            alike.setdefault(tuple(columns[column]), []).append(column)
    sources = []
    for support, group in sorted(alike.items()):
        if support and len(group) > 1:
            group.sort(key=lambda column: precedes(columns[column]))
        sources += group
    place = {source: index for index, source in enumerate(sources)}
    by_variable = [{place[column]: entry for column, entry in row.items() if column in place} for row in rows]
    working, transposed = frame.orientation.edge(by_variable, [columns[source] for source in sources])
    return WorkingMatrix(frame, working, len(transposed), sources, notices)
