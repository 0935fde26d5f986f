"""A SymPy matrix whose rows and columns have names."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal

import sympy

from theorycheck.algebra.printing import abbreviated, is_short
from theorycheck.algebra.weights import weight_text
from theorycheck.core.blocks import aligned, display_width
from theorycheck.core.errors import TheoryCheckError, unknown_name
from theorycheck.core.results import Json, Result, versioned
from theorycheck.models.names import clean_name, name_text

Entries = Mapping[tuple[str, str], sympy.Expr]
MatrixKind = Literal["block", "mixing", "overall"]

# A table with more rows, columns or characters on a line would wrap in a terminal.
_TABLE_SIDE = 40
_TABLE_WIDTH = 158


class LabelledMatrix(Result):
    """A symbolic matrix with labelled rows and columns; ``m[row, column]`` is an entry by its labels.

    Parameters
    ----------
    title : str
        The name of the matrix, such as "W^ME".
    rows, columns : list of str
        The labels.
    entries : mapping
        The non-zero entries, by (row, column).
    kind : {"block", "mixing", "overall"}
        Whether it is a block of weights, a mixing matrix, or one with the columns of the errors.
    measured : list of str
        The rows that the matrix shows to be measured: those with an error column, or in W^ME the u-leaves.

    Examples
    --------
    >>> W = tc.mixing_matrix(tc.parse("X -> Y [beta=b]"))
    >>> W["Y", "X"], W.matrix
    (b, Matrix([
    [1, 0],
    [b, 1]]))
    """

    def __init__(
        self,
        title: str,
        rows: Sequence[str],
        columns: Sequence[str],
        entries: Entries,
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

    @property
    def entries(self) -> Entries:
        """The non-zero entries, by (row, column)."""
        return MappingProxyType(self._entries)

    @cached_property
    def matrix(self) -> sympy.Matrix:
        """The SymPy matrix."""
        down, across = (
            {name: index for index, name in enumerate(side)} for side in (self.rows, self.columns)
        )
        placed = {(down[row], across[column]): entry for (row, column), entry in self._entries.items()}
        return sympy.Matrix.from_dok(len(self.rows), len(self.columns), placed)

    def __getitem__(self, labels: tuple[str | int, str | int]) -> sympy.Expr:
        if not isinstance(labels, tuple) or len(labels) != 2:
            raise TheoryCheckError("an entry is named by two labels, as in W['Y', 'X']")
        row, column = map(clean_name, labels)
        if row not in self.rows:
            raise unknown_name(row, self.rows, "row")
        if column not in self.columns:
            raise unknown_name(column, self.columns, "column")
        return self._entries.get((row, column), sympy.S.Zero)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, LabelledMatrix):
            return NotImplemented
        return (self.rows, self.columns, self._entries) == (other.rows, other.columns, other._entries)

    def __hash__(self) -> int:
        return hash((self.rows, self.columns))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy as np

        has_symbols = any(entry.free_symbols for entry in self._entries.values())
        cells = np.array(self.matrix.tolist(), dtype=dtype or (object if has_symbols else float))
        return cells.reshape(len(self.rows), len(self.columns))

    def _cells(self, texts: Mapping[tuple[str, str], str]) -> list[list[str]]:
        return [[texts.get((row, column), "0") for column in self.columns] for row in self.rows]

    def to_dict(self) -> Json:
        """The matrix as JSON-ready data, with each entry in full, as text in the syntax of weights."""
        cells = self._cells({place: weight_text(entry) for place, entry in self._entries.items()})
        return versioned(
            "matrix",
            {"title": self.title, "rows": list(self.rows), "columns": list(self.columns), "matrix": cells},
        )

    def to_text(self) -> str:
        """The matrix as `str` shows it, but with every entry in full."""
        return self._laid_out(weight_text)

    def __str__(self) -> str:
        text = self._laid_out(abbreviated)
        if all(map(is_short, self._entries.values())):
            return text
        return f"{text}\nLong entries are abbreviated; .to_text() and .matrix have them in full."

    def _laid_out(self, write: Callable[[sympy.Expr], str]) -> str:
        """A table, or for a large matrix the list of its non-zero entries."""
        heading = f"{self.title} ({len(self.rows)} x {len(self.columns)})"
        texts = {place: write(entry) for place, entry in self._entries.items()}
        is_small = max(len(self.rows), len(self.columns)) <= _TABLE_SIDE
        if is_small and all(len(text) <= _TABLE_WIDTH for text in texts.values()):
            body = ([name_text(row), *line] for row, line in zip(self.rows, self._cells(texts), strict=True))
            lines = aligned([["", *map(name_text, self.columns)], *body])
            if max(map(display_width, lines)) <= _TABLE_WIDTH:
                return "\n".join([heading, *lines])
        entries = (
            f"[{name_text(row)}, {name_text(column)}] = {text}" for (row, column), text in texts.items()
        )
        return "\n".join([f"{heading}, non-zero entries by [row, column]", *entries])

    def __repr__(self) -> str:
        return f"<{self.title}: {len(self.rows)} rows, {len(self.columns)} columns>"
