"""A faithful model with a given one's mixing matrix and the fewest latents.

A row can own a column in a faithful model just when every row with that column has all the row's other
columns. Such pairs fall into groups, and the fewest latents are left when each group has an owner.
Both classes here give that `model`, and in `origins` the old name of each of its columns that has a new one.
"""

from collections.abc import Iterable
from functools import cached_property

import sympy

from theorycheck.algebra.elimination import metered
from theorycheck.algebra.fields import Field
from theorycheck.algebra.swap import Swap
from theorycheck.algebra.vectors import Vector
from theorycheck.algebra.weights import WeightReader
from theorycheck.graphs.dag import bits, mask_of
from theorycheck.graphs.groupings import spare_latents
from theorycheck.identify.unknown.assumptions.separability import without_latents
from theorycheck.models.effects import effect_rows, term_budget
from theorycheck.models.mixing import refuse_long_expansion
from theorycheck.models.model import Model, build_model
from theorycheck.models.names import fresh_name
from theorycheck.models.orientation import SEM_ME
from theorycheck.models.oriented import OrientedModel
from theorycheck.models.vanishing import Sum, path_sums


def _owned(equations: dict[int, Vector], owners: dict[int, int], field: Field) -> dict[int, Vector]:
    """`equations` once each source in `owners`, which are in causal order, is its owner's own noise."""
    # `Swap` takes the latest pivot first, so the sources are renumbered from the end of the negative numbers.
    pivots = {source: place - len(owners) for place, source in enumerate(owners)}
    renumbered = {v: {pivots.get(p, p): w for p, w in equation.items()} for v, equation in equations.items()}
    holders = {pivots[source]: owner for source, owner in owners.items()}
    swap = Swap({pivot: dict(renumbered[o]) for pivot, o in holders.items()}, metered(field, term_budget()))
    for pivot, owner in holders.items():
        del renumbered[owner][pivot]
    # A parent that is an owner is keyed by its complement, apart from the sources that stay.
    return {
        vertex: {(~holders[p] if p < 0 else p): weight for p, weight in swap.rewritten(equation).items()}
        for vertex, equation in renumbered.items()
    }


def _edges(
    equations: dict[int, Vector], field: Field, names: list[str], sources: dict[int, str]
) -> dict[tuple[str, str], sympy.Expr]:
    reader = WeightReader()
    return {
        (names[~p] if p < 0 else sources.get(p, names[p]), names[v]): reader.canonical(field, equation[p])
        for v, equation in equations.items()
        for p in sorted(equation, key=lambda key: max(key, ~key))
    }


def _roles(model: Model, kinds: dict[str, str]) -> dict[str, tuple[str, ...]]:
    return {name: roles for name, roles in model.roles.items() if name in kinds}


def _latents(view: OrientedModel) -> int:
    return mask_of(v for v, name in enumerate(view.names) if view.model.kinds[name] == "latent")


class Absorption:
    """For a faithful model, whose graph gives the groups. `spare` names latents that it can do without."""

    is_confirmed = True

    def __init__(self, model: Model) -> None:
        view = OrientedModel(model, orientation=SEM_ME)
        latents, children = _latents(view), view.dag.children
        # A latent whose only child is a u-leaf is part of that leaf's measurement error.
        errors = [h for h in bits(latents) if children[h].bit_count() == 1 and children[h] & view.leaves]
        self.spare = {view.names[h]: view.names[children[h].bit_length() - 1] for h in errors}
        if errors:
            view = OrientedModel(without_latents(model, set(self.spare)), orientation=SEM_ME)
        self._view, self._owners = view, spare_latents(view.dag, view.leaves, _latents(view))
        self.spare |= {view.names[latent]: view.names[leaf] for latent, leaf in self._owners.items()}
        self.saved: int | None = len(self.spare)
        self.origins = {view.names[leaf]: view.names[latent] for latent, leaf in self._owners.items()}

    @cached_property
    def model(self) -> Model:
        view, owners = self._view, self._owners
        if not owners:
            return view.model
        changed = sorted({child for latent in owners for child in bits(view.dag.children[latent])})
        field, rewritten = view.field(*changed), {view.names[vertex] for vertex in changed}
        equations = _owned({vertex: view.equation(field, vertex) for vertex in changed}, owners, field)
        edges = {edge: weight for edge, weight in view.model.edges.items() if edge[1] not in rewritten}
        kinds = {name: kind for name, kind in view.model.kinds.items() if name not in self.spare}
        return build_model(
            kinds, edges | _edges(equations, field, view.names, {}), roles=_roles(view.model, kinds)
        )


class Regrouping:
    """For a model whose paths cancel, where only the matrix gives the groups.

    `saved` is how many latents fewer a faithful model needs, or None if no faithful model has the matrix.
    """

    def __init__(self, model: Model) -> None:
        self._view = view = OrientedModel(model, orientation=SEM_ME)
        self.spare: dict[str, str] = {}
        latents, sums, everything = _latents(view), path_sums(model), (1 << len(view.names)) - 1
        rows, self.is_confirmed = effect_rows(model, sums.residues, term_budget()), True
        support = {v: mask_of(rows[v]) & ~view.leaves for v in bits(everything & ~latents)}
        for vertex in support:
            for cause in bits(view.dag.ancestors[vertex] & ~support[vertex]):
                found = sums.test(cause, vertex)
                support[vertex] |= (found is Sum.NOT_ZERO) << cause
                self.is_confirmed &= found is not Sum.ZERO_AT_A_RANDOM_POINT
        reached = {c: [v for v in support if support[v] >> c & 1] for c in bits(everything & ~view.leaves)}
        errors = mask_of(
            c for c, found in reached.items() if len(found) == 1 and view.movable >> found[0] & 1
        )
        self._columns = everything & ~view.leaves & ~errors
        support = {vertex: mask & ~errors for vertex, mask in support.items()}
        self._owners = self._grouped(support, ((c, reached[c]) for c in bits(self._columns)), latents)
        exists = all(v in self._owners.values() for v in support if not view.movable >> v & 1)
        left = self._columns.bit_count() - len(self._owners)
        self.saved = latents.bit_count() - left if exists else None
        self._sources: dict[int, str] = {}
        for column in bits(self._columns & ~mask_of(self._owners)):
            name, taken = view.names[column], {*model.kinds, *self._sources.values()}
            self._sources[column] = name if latents >> column & 1 else fresh_name(f"noise({name})", taken)
        holders = self._sources | {column: view.names[owner] for column, owner in self._owners.items()}
        self.origins = {holder: view.names[column] for column, holder in holders.items()}

    def _grouped(
        self, support: dict[int, int], columns: Iterable[tuple[int, list[int]]], latents: int
    ) -> dict[int, int]:
        """An owner for one column of each group, in causal order, and an observed one if there is one."""
        groups: dict[int, tuple[int, int]] = {}
        for column, rows in sorted(columns, key=lambda item: latents >> item[0] & 1):
            if rows:
                owner = min(rows, key=lambda v: (support[v].bit_count(), self._view.movable >> v & 1))
                if not any(support[owner] & ~support[row] for row in rows):
                    groups.setdefault(support[owner], (column, owner))
        return dict(groups[mask] for mask in sorted(groups, key=int.bit_count))

    @cached_property
    def model(self) -> Model:
        view, given, budget = self._view, self._view.model, term_budget()
        field = Field(given.edges.values())
        if field.symbols:
            refuse_long_expansion(given, budget)
        rows = {
            vertex: {column: entry for column, entry in row.items() if self._columns >> column & 1}
            for vertex, row in enumerate(effect_rows(given, field, budget))
            if given.kinds[view.names[vertex]] != "latent"
        }
        kinds = {name: kind for name, kind in given.kinds.items() if kind != "latent"}
        edges = _edges(_owned(rows, self._owners, field), field, view.names, self._sources)
        return build_model(
            kinds | dict.fromkeys(self._sources.values(), "latent"), edges, roles=_roles(given, kinds)
        )
