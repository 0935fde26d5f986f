"""Total effects, as exact sums over directed paths or, with feedback, at equilibrium."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import sympy

from theorycheck.algebra.elimination import Vector, Vectors, combination, sum_of_products
from theorycheck.algebra.fields import Field, Scalar
from theorycheck.core import limits
from theorycheck.core.arguments import Name
from theorycheck.core.errors import TheoryCheckError
from theorycheck.graphs.components import reach_of
from theorycheck.graphs.dag import bits, mask_of
from theorycheck.models.loops import equilibrium
from theorycheck.models.model import Model, children_of, graph_of, remembered, require_model, vertex_of
from theorycheck.models.names import Names, name_text


def term_budget(limit: int = limits.EXPANDED_TERMS) -> limits.Budget:
    return limits.Budget(limit, "expanded terms")


def effect_rows(model: Model, field: Field, budget: limits.Budget) -> list[Vector]:
    """For each variable in causal order, the total effect on it of itself and of each ancestor."""
    dag, names = graph_of(model), model.causal_order
    rows: list[Vector] = []
    for vertex, name in enumerate(names):
        terms = ((field.element(model.edges[names[p], name]), rows[p]) for p in bits(dag.parents[vertex]))
        rows.append({vertex: field.one} | combination(terms, field, budget))
    return rows


def _reach(model: Model) -> list[int]:
    return reach_of(remembered(model, children_of))


def effects_of(model: Model, cause: int, budget: limits.Budget, within: int = -1) -> tuple[Field, Vector]:
    """The non-zero entries of the column of (I - B)⁻¹ for `cause`, in a field of only the weights below it.

    The mask `within` must hold every path from the cause into it.
    """
    names, children = model.causal_order, remembered(model, children_of)
    equations: Vectors = {vertex: {} for vertex in bits(remembered(model, _reach)[cause] & within)}
    weights = {
        (p, c): model.edges[names[p], names[c]] for p in equations for c in children[p] if c in equations
    }
    field = Field(weights.values())
    for (parent, child), weight in weights.items():
        equations[child][parent] = field.element(weight)
    first_of = {name: loop[0] for loop in model.loops for name in loop}
    parts = [list(part) for _, part in groupby(equations, lambda vertex: first_of.get(names[vertex], vertex))]
    return field, equilibrium(parts, equations, cause, field, budget)


def effects_on(
    model: Model,
    causes: Sequence[int],
    outcome: int,
    budget: limits.Budget,
    also: Sequence[sympy.Expr] = (),
    field: Field | None = None,
) -> tuple[Field, list[Scalar]]:
    """The total effect of each of `causes` on `outcome`, in `field` or else one that holds `also` too."""
    dag, names = graph_of(model), model.causal_order
    region = mask_of(vertex for cause in causes for vertex in dag.between(cause, outcome))
    weights = {
        (parent, child): model.edges[names[parent], names[child]]
        for parent in bits(region)
        for child in bits(dag.children[parent] & region)
    }
    field = field or Field([*weights.values(), *also])
    effects = {outcome: field.one}
    for vertex in sorted(bits(region & ~(1 << outcome)), reverse=True):
        children = bits(dag.children[vertex] & region)
        pairs = ((field.element(weights[vertex, child]), effects[child]) for child in children)
        effects[vertex] = sum_of_products(pairs, field, budget)
    return field, [effects.get(cause, field.zero) for cause in causes]


def total_effect(model: Model, cause: Name, outcome: Name) -> sympy.Expr:
    """The sum, over the directed paths from `cause` to `outcome`, of the products of their weights.

    With feedback it is the effect of setting the cause: T[outcome, cause] / T[cause, cause], T = (I - B)⁻¹.

    Parameters
    ----------
    model : Model
    cause, outcome : str or int
        Variables of the model.

    Examples
    --------
    >>> tc.total_effect(tc.example("bow"), "H", "Y")
    c*p + q
    """
    require_model(model)
    source, target = vertex_of(model, cause), vertex_of(model, outcome)
    reach = remembered(model, _reach)
    between = mask_of(vertex for vertex in bits(reach[source]) if reach[vertex] >> target & 1)
    if source == target or not between:
        return sympy.Integer(source == target)
    field, effects = effects_of(model, source, term_budget(), between)
    if source not in effects:
        name = name_text(model.causal_order[source])
        raise TheoryCheckError(
            f"setting {name} leaves a loop with no single solution, so it has no effect to give"
        )
    total = effects.get(target, field.zero)
    return field.expression(total / effects[source] if model.loops else total)


def connected_pairs(model: Model, cause: Name | None = None) -> list[tuple[str, str]]:
    """Each (cause, descendant) in causal order, for one cause or for all that are not latent."""
    names = model.causal_order
    seen = (vertex for vertex, name in enumerate(names) if model.kinds[name] != "latent")
    causes = list(seen) if cause is None else [vertex_of(model, cause)]
    reach = remembered(model, _reach)
    limits.enforce(
        sum(reach[v].bit_count() - 1 for v in causes), limits.LISTED_EFFECTS, "effects to list; name a cause"
    )
    return [(names[v], names[below]) for v in causes for below in bits(reach[v]) if below != v]


@dataclass(frozen=True)
class Path:
    """A directed path and the product of its weights."""

    variables: Names
    product: sympy.Expr


def paths(model: Model, cause: Name, outcome: Name) -> Iterator[Path]:
    """The directed paths, lazily, whose products add up to the mixing matrix's [outcome, cause].

    Parameters
    ----------
    model : Model
    cause, outcome : str or int
        The variables at which the paths start and end.

    Examples
    --------
    >>> [(path.variables, path.product) for path in tc.paths(tc.example("bow"), "H", "Y")]
    [(('H', 'X', 'Y'), c*p), (('H', 'Y'), q)]
    """
    require_model(model)
    found = graph_of(model).paths(vertex_of(model, cause), vertex_of(model, outcome))
    named = (tuple(model.causal_order[vertex] for vertex in path) for path in found)
    return (Path(names, sympy.Mul(*(model.edges[edge] for edge in pairwise(names)))) for names in named)
