"""Latents that a model can do without: those that are inseparable, and those that are spare.

Separability is Assumption 1 of Yang et al. (2022). With independent non-Gaussian noises, the data give the
columns of the overall mixing matrix up to their order and scale, provided that none is zero and no two are
proportional (Kagan, Linnik and Rao 1973; Eriksson and Koivunen 2004, Theorem 1).

Minimality, for a model with both measured and latent variables, is ours. A row can own a column in a faithful
model just when every row with that column has all the row's other columns. Such pairs fall into groups, and
the fewest latents are left when each group has an owner. `Absorption` and `Regrouping` both give that
`model`, and in `origins` the old name of each of its columns that has a new one.
"""

from collections.abc import Hashable, Iterator
from functools import cached_property

import sympy

from theorycheck.algebra.elimination import Vectors, metered
from theorycheck.algebra.fields import Field
from theorycheck.algebra.weights import WeightReader, weight_text
from theorycheck.core.assumptions import Assumption
from theorycheck.core.errors import LimitError
from theorycheck.core.verdict import Verdict
from theorycheck.core.witnesses import NameMap, make_witness
from theorycheck.graphs.dag import VertexMap, bits, mask_of
from theorycheck.graphs.groupings import spare_latents
from theorycheck.identify.unknown.members import forward_view, latents_of
from theorycheck.identify.unknown.swaps import NoiseSwap, ratio
from theorycheck.models.constraints import Edge
from theorycheck.models.effects import effect_rows, term_budget
from theorycheck.models.mixing import error_labels, refuse_long_expansion
from theorycheck.models.model import Model, build_model, scope_of
from theorycheck.models.names import fresh_name, name_text
from theorycheck.models.oriented import OrientedModel
from theorycheck.models.vanishing import Sum, path_sums


def _direction(column: dict[int, sympy.Expr]) -> Hashable:
    """A column up to its scale: its first row, and its later entries over the first."""
    first, *rows = sorted(column)
    return first, *((row, ratio(column[row], column[first])) for row in rows)


def _inseparable_latents(model: Model) -> Iterator[tuple[str, str | None, sympy.Expr]]:
    """Each such latent, the column that its own is a multiple of, and that multiple.

    Multiplying W by the invertible I - A keeps proportions and leaves only direct weights.
    """
    view, errors, one = forward_view(model), error_labels(model), sympy.S.One

    def out_of(vertex: int) -> dict[int, sympy.Expr]:
        return {child: view.weights[child][vertex] for child in bits(view.dag.children[vertex])}

    seen: dict[Hashable, tuple[str, sympy.Expr]] = {}
    for vertex, name in enumerate(view.names):
        if model.kinds[name] != "latent":
            seen[vertex,] = name, one
        if name in errors:
            seen[_direction({vertex: one} | {c: -w for c, w in out_of(vertex).items()})] = errors[name], one
    for vertex in bits(latents_of(view)):
        name, column = view.names[vertex], out_of(vertex)
        if not column:
            yield name, None, sympy.S.Zero
            continue
        scale = column[min(column)]
        other, other_scale = seen.setdefault(_direction(column), (name, scale))
        if other != name:
            yield name, other, ratio(scale, other_scale)


def separability(model: Model) -> Verdict:
    """Whether data could tell the columns apart, for a model whose latents are roots."""
    scope, assumptions = scope_of(model), (Assumption.NON_GAUSSIAN,)
    try:
        found = list(_inseparable_latents(model)) if "latent" in model.kinds.values() else []
    except LimitError as error:
        return Verdict("undecided", str(error), scope, assumptions)
    if not found:
        return Verdict("holds", "no column is zero and no two are proportional", scope, assumptions)
    latent, other, factor = found[0]
    if other is None:
        reason = f"the latent {name_text(latent)} affects nothing, so its column is zero"
    else:
        reason = f"the column of the latent {name_text(latent)} is proportional to that of {name_text(other)}"
    if len(found) > 1:
        reason += f" ({len(found)} latents in all cannot be separated)"
    witness = make_witness(
        "inseparable", model, column=latent, proportional_to=other, ratio=weight_text(factor)
    )
    return Verdict("fails", reason, scope, assumptions, witness)


def invisible_latents(model: Model) -> dict[str, bool]:
    """The latents that data cannot show, each with whether a separable model must do without it.

    Of several latents with proportional columns any one can go, and the first is the one kept.
    """
    invisible = {}
    for latent, other, _ in _inseparable_latents(model):
        invisible[latent] = True
        if other is not None and model.kinds.get(other) == "latent":
            invisible[other] = False
    return invisible


def without_latents(model: Model, dropped: set[str]) -> Model:
    """The model without some invisible latents, whose noises join those of proportional columns.

    It has the same distributions, and the same edges and effects among the other variables.
    """
    kinds = {name: kind for name, kind in model.kinds.items() if name not in dropped}
    return build_model(kinds, {edge: w for edge, w in model.edges.items() if edge[0] not in dropped})


def _once_owned(
    equations: Vectors,
    owners: VertexMap,
    field: Field,
    names: list[str],
    sources: dict[int, str],
) -> dict[Edge, sympy.Expr]:
    """The edges of `equations` once each source in `owners`, in causal order, is its owner's own noise.

    `names` has the names of the variables, and `sources` those of the sources that stay.
    """
    meter, reader, edges = metered(field, term_budget()), WeightReader(), {}
    swap = NoiseSwap({source: equations[owner] for source, owner in owners.items()}, meter)
    for child, equation in equations.items():
        rest = swap.rewritten({p: weight for p, weight in equation.items() if owners.get(p) != child})
        for p in sorted(rest, key=lambda p: owners.get(p, p)):
            parent = names[owners[p]] if p in owners else sources.get(p, names[p])
            edges[parent, names[child]] = reader.canonical(field, rest[p])
    return edges


def _rebuilt(model: Model, kinds: NameMap, edges: dict[Edge, sympy.Expr]) -> Model:
    return build_model(
        kinds, edges, roles={name: roles for name, roles in model.roles.items() if name in kinds}
    )


class Absorption:
    """For a faithful model, whose graph gives the groups. `spare` names latents that it can do without."""

    is_confirmed = True

    def __init__(self, model: Model) -> None:
        view = forward_view(model)
        latents, children = latents_of(view), view.dag.children
        # A latent whose only child is a u-leaf is part of that leaf's measurement error.
        errors = [h for h in bits(latents) if children[h].bit_count() == 1 and children[h] & view.leaves]
        self.spare = {view.names[h]: view.names[children[h].bit_length() - 1] for h in errors}
        if errors:
            view = forward_view(without_latents(model, set(self.spare)))
        self._view, self._owners = view, spare_latents(view.dag, view.leaves, latents_of(view))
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
        equations = {vertex: view.equation(field, vertex) for vertex in changed}
        edges = {edge: weight for edge, weight in view.model.edges.items() if edge[1] not in rewritten}
        kinds = {name: kind for name, kind in view.model.kinds.items() if name not in self.spare}
        edges |= _once_owned(equations, owners, field, view.names, {})
        return _rebuilt(view.model, kinds, edges)


def _supports(view: OrientedModel, latents: int) -> tuple[VertexMap, bool]:
    """The non-zero columns in each row of the mixing matrix, and whether every zero was confirmed exactly."""
    sums, support, is_confirmed = path_sums(view.model), {}, True
    for vertex, row in enumerate(effect_rows(view.model, sums.residues, term_budget())):
        if not latents >> vertex & 1:
            zeros = {c: sums.test(c, vertex) for c in bits(view.dag.ancestors[vertex]) if c not in row}
            support[vertex] = mask_of([*row, *(c for c in zeros if zeros[c] is Sum.NOT_ZERO)]) & ~view.leaves
            is_confirmed &= Sum.ZERO_AT_A_RANDOM_POINT not in zeros.values()
    return support, is_confirmed


class Regrouping:
    """For a model whose paths cancel, where only the matrix gives the groups.

    `saved` is how many latents fewer a faithful model needs, or None if no faithful model has the matrix.
    """

    def __init__(self, model: Model) -> None:
        self._view = view = forward_view(model)
        self.spare: NameMap = {}
        latents, noises = latents_of(view), mask_of(range(len(view.names))) & ~view.leaves
        support, self.is_confirmed = _supports(view, latents)
        reached = {column: [v for v in support if support[v] >> column & 1] for column in bits(noises)}
        # A column with one entry, in the row of a measured variable, is part of that variable's error.
        errors = mask_of(
            c for c, found in reached.items() if len(found) == 1 and view.movable >> found[0] & 1
        )
        self._columns = noises & ~errors
        support = {vertex: mask & ~errors for vertex, mask in support.items()}
        # An owner for one column of each group, in causal order, and an observed one if there is one.
        groups: dict[int, tuple[int, int]] = {}
        for column in (*bits(self._columns & ~latents), *bits(self._columns & latents)):
            if reached[column]:
                owner = min(reached[column], key=lambda v: (support[v].bit_count(), view.movable >> v & 1))
                if not any(support[owner] & ~support[row] for row in reached[column]):
                    groups.setdefault(support[owner], (column, owner))
        self._owners = dict(groups[mask] for mask in sorted(groups, key=int.bit_count))
        exists = all(v in self._owners.values() for v in support if not view.movable >> v & 1)
        left = self._columns.bit_count() - len(self._owners)
        self.saved = latents.bit_count() - left if exists else None
        self._sources: dict[int, str] = {}
        for column in bits(self._columns & ~mask_of(self._owners)):
            name, taken = view.names[column], {*model.kinds, *self._sources.values()}
            self._sources[column] = name if latents >> column & 1 else fresh_name(f"noise({name})", taken)
        holders = self._sources | {column: view.names[owner] for column, owner in self._owners.items()}
        self.origins = {holder: view.names[column] for column, holder in holders.items()}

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
        edges = _once_owned(rows, self._owners, field, view.names, self._sources)
        return _rebuilt(given, kinds | dict.fromkeys(self._sources.values(), "latent"), edges)
