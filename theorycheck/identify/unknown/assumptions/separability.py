"""Assumption 1: the overall mixing matrix has no zero column and no two proportional ones."""

from collections.abc import Iterator
from typing import NamedTuple

import sympy

from theorycheck.algebra.fields import Field
from theorycheck.algebra.weights import weight_text
from theorycheck.core.assumptions import Assumption
from theorycheck.core.errors import LimitError
from theorycheck.core.verdict import Verdict
from theorycheck.core.witnesses import make_witness
from theorycheck.graphs.dag import bits
from theorycheck.models.mixing import error_labels
from theorycheck.models.model import Model, build_model, graph_of, scope_of
from theorycheck.models.names import name_text

Direction = tuple[tuple[int, sympy.Expr], ...]


class _Inseparable(NamedTuple):
    latent: str
    proportional_to: str | None
    ratio: sympy.Expr


def _direction(column: dict[int, sympy.Expr]) -> tuple[Direction, sympy.Expr]:
    """A column scaled to start with 1, and the scale."""
    field = Field(column.values())
    scale = column[min(column)]
    entries = ((row, field.element(column[row]) / field.element(scale)) for row in sorted(column))
    return tuple((row, field.expression(entry)) for row, entry in entries), scale


def _inseparable_latents(model: Model) -> Iterator[_Inseparable]:
    """Multiplying W by the invertible I - A keeps proportions and leaves only direct weights."""
    names, children = model.causal_order, graph_of(model).children
    errors = error_labels(model)

    def out_of(vertex: int) -> dict[int, sympy.Expr]:
        return {child: model.edges[names[vertex], names[child]] for child in bits(children[vertex])}

    seen: dict[Direction, tuple[str, sympy.Expr]] = {}
    for vertex, name in enumerate(names):
        if model.kinds[name] != "latent":
            is_leaf = name in errors and not children[vertex]
            seen[((vertex, sympy.S.One),)] = (errors[name] if is_leaf else name, sympy.S.One)
        if name in errors and children[vertex]:
            error_column = {vertex: sympy.S.One} | {child: -w for child, w in out_of(vertex).items()}
            seen[_direction(error_column)[0]] = (errors[name], sympy.S.One)
    for vertex, name in enumerate(names):
        if model.kinds[name] != "latent":
            continue
        if not children[vertex]:
            yield _Inseparable(name, None, sympy.S.Zero)
            continue
        direction, scale = _direction(out_of(vertex))
        other, other_scale = seen.setdefault(direction, (name, scale))
        if other != name:
            field = Field([scale, other_scale])
            yield _Inseparable(
                name, other, field.expression(field.element(scale) / field.element(other_scale))
            )


def separability(model: Model) -> Verdict:
    """Whether ICA could tell the columns apart, for a model whose latents are roots."""
    scope, assumptions = scope_of(model), (Assumption.NON_GAUSSIAN,)
    try:
        found = list(_inseparable_latents(model)) if "latent" in model.kinds.values() else []
    except LimitError as error:
        return Verdict("undecided", str(error), scope, assumptions)
    if not found:
        return Verdict("holds", "no column is zero and no two are proportional", scope, assumptions)
    latent, other, ratio = found[0]
    if other is None:
        reason = f"the latent {name_text(latent)} affects nothing, so its column is zero"
    else:
        reason = f"the column of the latent {name_text(latent)} is proportional to that of {name_text(other)}"
    if len(found) > 1:
        reason += f" ({len(found)} latents in all cannot be separated)"
    witness = make_witness(
        "inseparable", model, column=latent, proportional_to=other, ratio=weight_text(ratio)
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
