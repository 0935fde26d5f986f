"""Checking the arguments of the estimators."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np

from theorycheck.errors import LimitError, TheoryCheckError, quoted, unknown_name
from theorycheck.estimate.graph.weighted import Knowledge
from theorycheck.estimate.ica.unmixing import most_latents
from theorycheck.models.model import CycleError, Model
from theorycheck.models.names import clean_name, clean_names, edge_text
from theorycheck.numerics.arrays import Flags

Edge = tuple[str, str]


@dataclass(frozen=True)
class Settings:
    """What the user says about the model, by column name."""

    family: str
    measured: tuple[str, ...]
    latents: int | None
    forbidden: tuple[Edge, ...] = ()
    required: tuple[Edge, ...] = ()

    def knowledge(self, names: Sequence[str]) -> Knowledge:
        def matrix(edges: tuple[Edge, ...]) -> Flags:
            return np.array([[(parent, child) in edges for parent in names] for child in names])

        measured = np.array([name in self.measured for name in names])
        return Knowledge(measured, matrix(self.forbidden), matrix(self.required))


def read_settings(
    columns: Sequence[str],
    family: str,
    measured: object,
    latents: object,
    forbidden: object,
    required: object,
) -> Settings:
    marked = measured_columns(columns, measured)
    if marked and family == "ur":
        raise TheoryCheckError("a SEM-UR has no measured variables: leave them out, or use the family 'me'")
    count = None if latents is None else whole_number(latents, "latents")
    if family == "me":
        if count:
            raise TheoryCheckError(
                "a SEM-ME has no latents, and the graph settles its number of sources: "
                "leave latents out, or use the family 'ur'"
            )
        count = 0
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
    return Settings(family, marked, count, never, always)


def measured_columns(columns: Sequence[str], measured: object) -> tuple[str, ...]:
    marked = clean_names(measured)
    for name in marked:
        if name not in columns:
            raise unknown_name(name, columns, "measured column")
    return tuple(name for name in columns if name in marked)


def _edges(columns: Sequence[str], edges: object, role: str) -> tuple[Edge, ...]:
    expected = f"{role} takes a list of (parent, child) pairs"
    if edges is None:
        return ()
    if isinstance(edges, str | bytes) or not isinstance(edges, Iterable):
        raise TheoryCheckError(f"{expected}, not {quoted(edges)}")
    found = set()
    for edge in edges:
        if not isinstance(edge, tuple | list) or len(edge) != 2:
            raise TheoryCheckError(f"{expected}, and {quoted(edge)} is not one")
        parent, child = map(clean_name, edge)
        for name in (parent, child):
            if name not in columns:
                raise unknown_name(name, columns, f"column in a {role} edge")
        if parent == child and role == "required":
            raise TheoryCheckError(f"the required edge {edge_text(parent, child)} is a cycle")
        found.add((parent, child))
    return tuple(sorted(found))


def whole_number(value: object, what: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 0:
        raise TheoryCheckError(f"{what} must be a whole number of at least 0, not {quoted(value)}")
    return int(value)


def flag(value: object, what: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TheoryCheckError(f"{what} must be True or False, not {quoted(value)}")
    return bool(value)


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def numerics() -> Iterator[None]:
    """One BLAS thread, which is faster on small matrices and adds up in the same order in every process.

    A trial step may overflow and is then rejected; a breakdown beyond that is the table's.
    """
    try:
        with _thread_pools().limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
            yield
    except (ArithmeticError, np.linalg.LinAlgError):
        raise TheoryCheckError(
            "the fit broke down in floating point: some columns are nearly linear functions of others, "
            "or vary in only a few rows"
        ) from None
