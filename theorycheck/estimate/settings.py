"""What the user says about the model to be fitted, checked against the table's columns."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import TypeGuard

import numpy as np

from theorycheck.core.arguments import ModelFamily, Names, pairs, whole_number
from theorycheck.core.errors import LimitError, TheoryCheckError, listed, quoted, unknown_name
from theorycheck.estimate.data import require_columns
from theorycheck.estimate.doubt.narrowing import Background
from theorycheck.estimate.graph.weighted import Knowledge
from theorycheck.estimate.ica.unmixing import most_latents
from theorycheck.models.constraints import Edge
from theorycheck.models.model import CycleError, Model
from theorycheck.models.names import clean_name, edge_text, fresh_name


@dataclass(frozen=True)
class Settings:
    """What the user says about the model, by column name. With `latents` None, their number is chosen."""

    family: ModelFamily
    measured: tuple[str, ...]
    latents: int | None
    background: Background
    # The first so many latents have to exist, since an edge names them.
    named: int

    def knowledge(self, names: Sequence[str]) -> Knowledge:
        parents = [*names, *latent_names(names, self.named)]
        forbidden, required = np.array(
            [
                [[(parent, child) in edges for parent in parents] for child in names]
                for edges in self.background
            ]
        )
        return Knowledge(np.isin(names, self.measured), forbidden, required)


def latent_names(columns: Sequence[str], count: int) -> list[str]:
    return [fresh_name(f"H{number + 1}", columns) for number in range(count)]


def read_settings(
    columns: Sequence[str],
    family: ModelFamily,
    measured: object,
    latents: object,
    forbidden: object,
    required: object,
    tiers: object = (),
) -> Settings:
    marked = measured_columns(columns, measured)
    count = None if latents is None else whole_number(latents, "latents")
    if family == "me":
        if count:
            raise TheoryCheckError(
                "a SEM-ME has no latents, and the graph settles its number of sources: "
                "leave latents out, or use the family 'ur' or 'mixed'"
            )
        count = 0
    if count is not None and count > (most := most_latents(len(columns))):
        raise LimitError(f"too many latents: the limit for {len(columns)} columns is {most}")
    never, always = _edges(columns, forbidden, "forbidden"), _edges(columns, required, "required")
    backward = _against_tiers(columns, tiers)
    for edge in always:
        if edge in never:
            raise TheoryCheckError(f"the edge {edge_text(*edge)} is both required and forbidden")
        if edge in backward:
            raise TheoryCheckError(f"the required edge {edge_text(*edge)} leads into an earlier tier")
    named = _named_latents(columns, family, count, never, always)
    try:
        Model([edge for edge in always if edge[0] in columns], variables=columns)
    except CycleError as error:
        raise TheoryCheckError(
            f"the required edges form a cycle: {edge_text(*error.cycle, error.cycle[0])}"
        ) from None
    return Settings(family, marked, count, Background({*never, *backward}, set(always)), named)


def _against_tiers(columns: Sequence[str], tiers: object) -> set[Edge]:
    """The edges from a later tier into an earlier one."""

    def is_list(value: object) -> TypeGuard[Iterable[object]]:
        return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)

    tiers = () if tiers is None else tiers
    if not is_list(tiers) or isinstance(tiers, Set) or not all(map(is_list, tiers := list(tiers))):
        raise TheoryCheckError(
            "tiers must be a list of lists of columns, earliest first: [['A', 'B'], ['C']]"
        )
    rank: dict[str, int] = {}
    for number, tier in enumerate(tiers):
        for name in require_columns(tier, columns, "column in a tier"):
            if rank.setdefault(name, number) != number:
                raise TheoryCheckError(f"the column {quoted(name)} is in two tiers")
    return {(parent, child) for parent in rank for child in rank if rank[parent] > rank[child]}


def _named_latents(
    columns: Sequence[str],
    family: ModelFamily,
    count: int | None,
    never: Sequence[Edge],
    always: Sequence[Edge],
) -> int:
    """The number of the last latent that an edge names. A required edge is enough to bring one about."""
    numbers = {name: number for number, name in enumerate(_possible_latents(columns), 1)}
    there = max((numbers.get(parent, 0) for parent, _ in always), default=0) if count is None else count
    for parent, child in (*always, *never):
        if numbers.get(parent, 0) > there:
            reason = "a SEM-ME has none" if family == "me" else f"latents is {count}"
            reason = "no edge of it is required, and latents is not given" if count is None else reason
            raise TheoryCheckError(f"the edge {edge_text(parent, child)} names a latent, but {reason}")
    for latent in numbers:
        if len(columns) - sum(parent == latent for parent, _ in never) < 2:
            raise TheoryCheckError(
                f"the forbidden edges leave the latent {quoted(latent)} under two children"
            )
    return max((numbers.get(parent, 0) for parent, _ in (*always, *never)), default=0)


def _possible_latents(columns: Sequence[str]) -> list[str]:
    return latent_names(columns, most_latents(len(columns)))


def measured_columns(columns: Sequence[str], measured: object) -> Names:
    marked = require_columns(measured, columns, "measured column")
    return tuple(name for name in columns if name in marked)


def _edges(columns: Sequence[str], edges: object, role: str) -> list[Edge]:
    found, latents = set(), _possible_latents(columns)
    for edge in pairs(() if edges is None else edges, role):
        parent, child = map(clean_name, edge)
        if child in latents:
            raise TheoryCheckError(
                f"the {role} edge {edge_text(parent, child)} leads into a latent, which is a root"
            )
        if parent not in (*columns, *latents):
            error = unknown_name(parent, columns, f"column in a {role} edge")
            raise TheoryCheckError(f"{error} (the latents are named {listed(latents)})")
        require_columns([child], columns, f"column in a {role} edge")
        if parent == child and role == "required":
            raise TheoryCheckError(f"the required edge {edge_text(parent, child)} is a cycle")
        found.add((parent, child))
    return sorted(found)
