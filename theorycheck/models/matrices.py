"""A SymPy matrix whose rows and columns have names."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal

import sympy

from theorycheck.algebra.weights import weight_text
from theorycheck.errors import TheoryCheckError, unknown_name
from theorycheck.models.names import clean_name, name_text
from theorycheck.results import Result

MatrixKind = Literal["block", "mixing", "overall"]

_PRINTED_SIDE = 40


class LabelledMatrix(Result):
    """`matrix` is the SymPy matrix; `m[row, column]` is an entry by its labels."""

    # A matrix that was pickled without them falls back on these.
    kind: MatrixKind = "block"
    measured: tuple[str, ...] = ()

    def __init__(
        self,
        title: str,
        rows: Sequence[str],
        columns: Sequence[str],
        entries: Mapping[tuple[str, str], sympy.Expr],
        *,
        kind: MatrixKind = "block",
        measured: Sequence[str] = (),
    ) -> None:
        self.kind = kind
        self.measured = tuple(measured)
        self.title = title
        self.rows = tuple(rows)
        self.columns = tuple(columns)
        self._entries = dict(entries)
        self._row_index = {name: index for index, name in enumerate(self.rows)}
        self._column_index = {name: index for index, name in enumerate(self.columns)}

    @property
    def entries(self) -> Mapping[tuple[str, str], sympy.Expr]:
        """The non-zero entries, by (row, column)."""
        return MappingProxyType(self._entries)

    @cached_property
    def matrix(self) -> sympy.Matrix:
        placed = {
            (self._row_index[row], self._column_index[column]): entry
            for (row, column), entry in self._entries.items()
        }
        return sympy.Matrix.from_dok(len(self.rows), len(self.columns), placed)

    def __getitem__(self, labels: tuple[str | int, str | int]) -> sympy.Expr:
        if not isinstance(labels, tuple) or len(labels) != 2:
            raise TheoryCheckError("an entry is named by two labels, as in W['Y', 'X']")
        row, column = map(clean_name, labels)
        if row not in self._row_index:
            raise unknown_name(row, self.rows, "row")
        if column not in self._column_index:
            raise unknown_name(column, self.columns, "column")
        return self._entries.get((row, column), sympy.S.Zero)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, LabelledMatrix):
            return NotImplemented
        return (self.rows, self.columns, self._entries) == (other.rows, other.columns, other._entries)

    def __hash__(self) -> int:
        return hash((self.rows, self.columns))

    def _cells(self, rows: Sequence[str], columns: Sequence[str]) -> list[list[str]]:
        entries = self._entries
        return [[weight_text(entries[r, c]) if (r, c) in entries else "0" for c in columns] for r in rows]

    def to_dict(self) -> dict[str, Any]:
        """The matrix as JSON-ready data, with each entry as text in the syntax of weights."""
        return {
            "format": 1,
            "title": self.title,
            "rows": list(self.rows),
            "columns": list(self.columns),
            "matrix": self._cells(self.rows, self.columns),
        }

    def __str__(self) -> str:
        """A table, or for a large matrix the list of its non-zero entries."""
        heading = f"{self.title} ({len(self.rows)} x {len(self.columns)})"
        if max(len(self.rows), len(self.columns)) <= _PRINTED_SIDE:
            table = [["", *map(name_text, self.columns)]]
            cells = self._cells(self.rows, self.columns)
            table += [[name_text(row), *line] for row, line in zip(self.rows, cells, strict=True)]
            widths = [max(map(len, column)) for column in zip(*table, strict=True)]
            if sum(widths) + 2 * len(widths) <= 160:
                lines = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in table)
                return "\n".join([heading, *lines])
        lines = (
            f"[{name_text(r)}, {name_text(c)}] = {weight_text(e)}" for (r, c), e in self._entries.items()
        )
        return "\n".join([f"{heading}, non-zero entries by [row, column]", *lines])

    def __repr__(self) -> str:
        return f"<{self.title}: {len(self.rows)} rows, {len(self.columns)} columns>"
