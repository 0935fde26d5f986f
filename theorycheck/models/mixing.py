"""Mixing matrices (Equations 5 to 7)."""

from collections.abc import Iterable

import sympy

from theorycheck import limits
from theorycheck.algebra.fields import Field, Scalar
from theorycheck.graphs.dag import bits
from theorycheck.models.effects import effect_rows, term_budget
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.models.model import Model, graph_of, require_model
from theorycheck.models.names import fresh_name
from theorycheck.models.roots import rewire_latents

Columns = dict[str, dict[str, Scalar]]

_TITLES = {"me": "W^ME", "ur": "W^UR", "mixed": "W"}


def u_leaves(model: Model) -> tuple[str, ...]:
    """The measured variables with no child, in causal order."""
    order = zip(model.causal_order, graph_of(model).children, strict=True)
    return tuple(name for name, children in order if not children and model.kinds[name] == "measured")


def row_labels(model: Model) -> list[str]:
    return [name for name in model.causal_order if model.kinds[name] != "latent"]


def error_labels(model: Model) -> dict[str, str]:
    """The label of each measured variable's error column, which is no variable's name."""
    taken = set(model.kinds)
    labels = {}
    for name in model.causal_order:
        if model.kinds[name] == "measured":
            labels[name] = fresh_name(f"error({name})", taken)
            taken.add(labels[name])
    return labels


def column_labels(model: Model) -> list[str]:
    """The columns of the overall mixing matrix."""
    noiseless = set(u_leaves(model))
    return [*(name for name in model.causal_order if name not in noiseless), *error_labels(model).values()]


def refuse_long_expansion(model: Model, budget: limits.Budget) -> None:
    """Refuse at once a matrix that counting shows to be past the budget."""
    dag = graph_of(model)
    weights = model.edges.values()
    if all(weight.is_Symbol for weight in weights) and len(set(weights)) == len(weights):
        counts: list[int] = []
        for parents in dag.parents:
            counts.append(1 + sum(counts[parent] for parent in bits(parents)))
        terms = sum(counts)
    else:
        terms = sum(ancestors.bit_count() + 1 for ancestors in dag.ancestors)
    limits.enforce(terms * (1 + len(model.symbols) // 512), budget.limit, budget.what)


def mixing_columns(model: Model, field: Field, budget: limits.Budget, *, overall: bool) -> Columns:
    """The non-zero entries of each column, in `field`. The model's latents must be roots."""
    refuse_long_expansion(model, budget)
    names, noiseless = model.causal_order, set(u_leaves(model))
    columns: Columns = {name: {} for name in names if name not in noiseless}
    for name, row in zip(names, effect_rows(model, field, budget), strict=True):
        if model.kinds[name] != "latent":
            for source, entry in row.items():
                if names[source] in columns:
                    columns[names[source]][name] = entry
    if overall:
        columns.update({label: {name: field.one} for name, label in error_labels(model).items()})
    return columns


def _by_rows(rows: Iterable[str], columns: Columns, field: Field) -> dict[tuple[str, str], sympy.Expr]:
    by_row: dict[str, dict[str, Scalar]] = {row: {} for row in rows}
    for column, entries in columns.items():
        for row, entry in entries.items():
            by_row[row][column] = entry
    return {(r, c): field.expression(entry) for r, entries in by_row.items() for c, entry in entries.items()}


def mixing_matrix(model: Model, overall: bool = False) -> LabelledMatrix:
    """W^ME (Equation 5) or W^UR (Equation 7), with rows and columns in causal order.

    Each column is named after the variable whose noise it carries. `overall=True` appends a column
    "error(Z)" for each measured Z, which gives Equation 6.
    """
    require_model(model)
    model = rewire_latents(model)
    field = Field(model.edges.values())
    columns = mixing_columns(model, field, term_budget(), overall=overall)
    rows = row_labels(model)
    title = "overall W" if overall and model.family != "ur" else _TITLES[model.family]
    return LabelledMatrix(title, rows, list(columns), _by_rows(rows, columns, field))
