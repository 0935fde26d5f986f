"""What the user says about the model to be fitted, checked against the table's columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from theorycheck.arguments import ModelFamily, pairs, whole_number
from theorycheck.errors import LimitError, TheoryCheckError, unknown_name
from theorycheck.estimate.graph.weighted import Knowledge
from theorycheck.estimate.ica.unmixing import most_latents
from theorycheck.models.assembly import Edge
from theorycheck.models.model import CycleError, Model
from theorycheck.models.names import clean_name, clean_names, edge_text
from theorycheck.numerics.arrays import Flags


@dataclass(frozen=True)
class Settings:
    """What the user says about the model, by column name. With `latents` None, their number is chosen."""

    family: ModelFamily
    measured: tuple[str, ...]
    latents: int | None
    forbidden: tuple[Edge, ...] = ()
    required: tuple[Edge, ...] = ()
    warnings: tuple[str, ...] = ()

    def knowledge(self, names: Sequence[str]) -> Knowledge:
        def matrix(edges: tuple[Edge, ...]) -> Flags:
            return np.array([[(parent, child) in edges for parent in names] for child in names])

        measured = np.array([name in self.measured for name in names])
        return Knowledge(measured, matrix(self.forbidden), matrix(self.required))


def read_settings(
    columns: Sequence[str],
    family: ModelFamily,
    measured: object,
    latents: object,
    forbidden: object,
    required: object,
) -> Settings:
    marked = measured_columns(columns, measured)
    count, warnings = None if latents is None else whole_number(latents, "latents"), []
    if family == "me":
        if count:
            raise TheoryCheckError(
                "a SEM-ME has no latents, and the graph settles its number of sources: "
                "leave latents out, or use the family 'ur' or 'mixed'"
            )
        count = 0
    if family != "ur" and not marked:
        warnings.append("no column is marked as measured, so the fit allows for no measurement error")
    if count is not None and count > (most := most_latents(len(columns))):
        raise LimitError(f"too many latents: the limit for {len(columns)} columns is {most}")
    never, always = _edges(columns, forbidden, "forbidden"), _edges(columns, required, "required")
    for edge in always:
        if edge in never:
            raise TheoryCheckError(f"the edge {edge_text(*edge)} is both required and forbidden")
    try:
        Model(always, variables=columns)
    except CycleError as error:
        raise TheoryCheckError(
            f"the required edges form a cycle: {edge_text(*error.cycle, error.cycle[0])}"
        ) from None
    return Settings(family, marked, count, never, always, tuple(warnings))


def measured_columns(columns: Sequence[str], measured: object) -> tuple[str, ...]:
    marked = clean_names(measured)
    for name in marked:
        if name not in columns:
            raise unknown_name(name, columns, "measured column")
    return tuple(name for name in columns if name in marked)


def _edges(columns: Sequence[str], edges: object, role: str) -> tuple[Edge, ...]:
    found = set()
    for edge in pairs(() if edges is None else edges, role):
        parent, child = map(clean_name, edge)
        for name in (parent, child):
            if name not in columns:
                raise unknown_name(name, columns, f"column in a {role} edge")
        if parent == child and role == "required":
            raise TheoryCheckError(f"the required edge {edge_text(parent, child)} is a cycle")
        found.add((parent, child))
    return tuple(sorted(found))
