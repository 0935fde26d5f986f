"""What a simulation returns, and the floating-point mixing matrix that it starts from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from theorycheck.core.arguments import Kind
from theorycheck.core.errors import TheoryCheckError, listed, printable, quoted
from theorycheck.core.results import Result, versioned
from theorycheck.formats.arrays import MIXING, SAMPLES, ArrayResult, LabelledArray
from theorycheck.formats.cells import RowCells
from theorycheck.models.assembly import Edge
from theorycheck.models.model import Model
from theorycheck.models.names import name_text
from theorycheck.numerics.arrays import Floats

# Of a larger array only the corners are printed.
_SHOWN_VALUES = 200


@dataclass(frozen=True, eq=False, repr=False)
class Simulated(Result, ArrayResult):
    """A table of samples (a column per name) or, if `is_mixing`, a mixing matrix (a row per name).

    `model` is the truth, with its weights in the units of `values`.
    """

    values: Floats
    names: tuple[str, ...]
    measured: tuple[str, ...]
    model: Model
    is_mixing: bool = False

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.values, dtype=dtype) if copy else np.asarray(self.values, dtype=dtype)

    def _as_array(self) -> LabelledArray:
        if self.is_mixing:
            return LabelledArray(RowCells(self.values), self.names, None, MIXING, self.measured)
        return LabelledArray(RowCells(self.values), None, self.names, SAMPLES, self.measured)

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON-ready data, with every value."""
        return versioned(
            "simulation",
            {
                "model": str(self.model),
                "names": list(self.names),
                "measured": list(self.measured),
                "is_mixing": self.is_mixing,
                "values": self.values.tolist(),
            },
        )

    @property
    def _summary(self) -> str:
        rows, columns = self.values.shape
        if self.is_mixing:
            return f"mixing matrix of {rows:,} variables and {columns:,} sources"
        return f"table of {rows:,} rows and {columns:,} columns"

    def __str__(self) -> str:
        lines = [f"A simulated {self._summary}"]
        for label, names in (
            ("rows" if self.is_mixing else "columns", self.names),
            ("measured", self.measured),
        ):
            if names:
                lines.append(f"{label}: {printable(listed([name_text(name) for name in names]))}")
        return "\n".join([*lines, np.array2string(self.values, precision=3, threshold=_SHOWN_VALUES)])

    def __repr__(self) -> str:
        return f"<Simulated {self._summary}>"


def float_weights(model: Model) -> dict[Edge, float]:
    if not isinstance(model, Model):
        raise TheoryCheckError(f"expected a Model, not {type(model).__name__}")
    for (parent, child), weight in model.edges.items():
        if not weight.is_number:
            raise TheoryCheckError(
                f"the edge from {quoted(parent)} to {quoted(child)} has the weight {quoted(weight)}: "
                "a simulation needs numbers, which model.subs sets"
            )
    return {edge: float(weight) for edge, weight in model.edges.items()}


def of_kind(model: Model, *kinds: Kind) -> tuple[str, ...]:
    return tuple(name for name in model.variables if model.kinds[name] in kinds)


def _equilibrium(loop: tuple[str, ...], weights: dict[Edge, float], inflow: list[Floats]) -> Floats:
    """The rows of a loop's variables, from what enters each of them from outside."""
    inside = np.array([[weights.get((parent, child), 0.0) for parent in loop] for child in loop])
    try:
        return np.asarray(np.linalg.solve(np.eye(len(loop)) - inside, inflow), dtype=float)
    except np.linalg.LinAlgError:
        shown = listed([name_text(name) for name in loop])
        raise TheoryCheckError(f"the loop of {shown} is too close to singular for floating point") from None


def overall_matrix(model: Model) -> Floats:
    """The seen rows of (I - B)⁻¹ and the errors, built row by row, so that structural zeros are exact."""
    weights = float_weights(model)
    parents: dict[str, list[str]] = {name: [] for name in model.variables}
    for parent, child in weights:
        parents[child].append(parent)
    measured, shown = of_kind(model, "measured"), of_kind(model, "measured", "observed")
    u_leaves = set(measured) - {parent for parent, _ in weights}
    column = {name: j for j, name in enumerate(name for name in model.variables if name not in u_leaves)}
    rows = {name: np.zeros(len(column) + len(measured)) for name in model.variables}
    loop_of = {name: loop for loop in model.loops for name in loop}
    with np.errstate(over="ignore", invalid="ignore"):
        for part in dict.fromkeys(loop_of.get(name, (name,)) for name in model.causal_order):
            for name in part:
                for parent in parents[name]:
                    if parent not in part:
                        rows[name] += weights[parent, name] * rows[parent]
                if name in column:
                    rows[name][column[name]] = 1
            if len(part) > 1:
                rows.update(
                    zip(part, _equilibrium(part, weights, [rows[name] for name in part]), strict=True)
                )
    for j, name in enumerate(measured, len(column)):
        rows[name][j] = 1
    matrix = np.array([rows[name] for name in shown]).reshape(len(shown), len(column) + len(measured))
    if not np.isfinite(matrix).all():
        raise TheoryCheckError("the model's total effects are too large for floating point")
    return matrix
