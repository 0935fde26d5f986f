"""Mixing matrices (Equations 5 to 7)."""

import sympy

from theorycheck.algebra.fields import Field, Scalar
from theorycheck.core import limits
from theorycheck.graphs.dag import bits
from theorycheck.models.effects import effect_rows, effects_of, term_budget
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.models.model import Model, expanded, graph_of
from theorycheck.models.names import Names, fresh_name
from theorycheck.models.roots import with_root_latents

Columns = dict[str, dict[str, Scalar]]

_TITLES = {"me": "W^ME", "ur": "W^UR", "mixed": "W"}


def u_leaves(model: Model) -> Names:
    """The measured variables with no child, in causal order."""
    parents = {parent for parent, _ in model.edges}
    return tuple(
        name for name in model.causal_order if model.kinds[name] == "measured" and name not in parents
    )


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
    limits.enforce(terms, budget.limit, budget.what)


def overall_columns(model: Model, field: Field, budget: limits.Budget) -> Columns:
    """The non-zero entries of each column of Equation 6, all in `field`. Latents must be roots."""
    if field.symbols:
        refuse_long_expansion(model, budget)
    names, noiseless = model.causal_order, set(u_leaves(model))
    columns: Columns = {name: {} for name in names if name not in noiseless}
    for name, row in zip(names, effect_rows(model, field, budget), strict=True):
        if model.kinds[name] != "latent":
            for source, entry in row.items():
                if names[source] in columns:
                    columns[names[source]][name] = entry
    return columns | {label: {name: field.one} for name, label in error_labels(model).items()}


def mixing_matrix(model: Model, overall: bool = False) -> LabelledMatrix:
    """W^ME (Equation 5) or W^UR (Equation 7), with rows and columns in causal order.

    Each column is named after the variable whose noise it carries, and H_X_Y is that of `X <-> Y`. With
    feedback the entries are those of (I - B)⁻¹.

    Parameters
    ----------
    model : Model
    overall : bool
        Append a column "error(Z)" for each measured Z, which gives Equation 6.

    Examples
    --------
    >>> tc.mixing_matrix(tc.example("bow"))["Y", "H"]
    c*p + q
    """
    model, budget = expanded(model), term_budget()
    if not model.loops:
        model = with_root_latents(model)
        refuse_long_expansion(model, budget)
    names, noiseless = model.causal_order, set(u_leaves(model))
    # Converting to SymPy is the slow step, so it waits until the whole matrix is known to fit.
    columns = {name: effects_of(model, v, budget) for v, name in enumerate(names) if name not in noiseless}
    by_row: dict[str, dict[str, sympy.Expr]] = {row: {} for row in row_labels(model)}
    for column, (field, effects) in columns.items():
        for vertex, effect in effects.items():
            if names[vertex] in by_row:
                by_row[names[vertex]][column] = field.expression(effect)
    errors = error_labels(model) if overall else {}
    for name, label in errors.items():
        by_row[name][label] = sympy.S.One
    entries = {(row, column): entry for row, line in by_row.items() for column, entry in line.items()}
    title = "overall W" if overall and model.family != "ur" else _TITLES[model.family]
    return LabelledMatrix(
        title,
        list(by_row),
        [*columns, *errors.values()],
        entries,
        kind="overall" if overall else "mixing",
        measured=list(errors) if overall else u_leaves(model),
    )
