"""What the readers and writers of other tools' graphs share."""

from collections import Counter

import sympy

from theorycheck.algebra.weights import weight_text
from theorycheck.core.errors import listed
from theorycheck.models.assembly import Assembly, Edge, written_arcs
from theorycheck.models.model import Model, assembled, build_model, constraints_of, looks_of
from theorycheck.models.names import edge_symbol_name, name_text
from theorycheck.models.text import own_symbol_edges

ORIENTATION_HELP = (
    "'parent-child' if the entry in row i and column j is the edge i -> j (NetworkX, bnlearn), "
    "'child-parent' if it is j -> i (lingam, the paper)"
)


def finish(parts: Assembly, measured: object, latent: object) -> Model:
    """The model that has been gathered, with the kinds that the caller adds."""
    parts.mark_all(measured=measured, latent=latent)
    return assembled(parts)


def edges_with_own_symbol(model: Model) -> set[Edge]:
    """The edges whose weight is the symbol that they get when written with none."""
    return own_symbol_edges(model.edges) - model.fixed


def drawn_arcs(model: Model) -> dict[str, tuple[Edge, sympy.Expr | None]]:
    """The latents of which `<->` says all that there is to say, with their children and any covariance."""
    own, constraints = edges_with_own_symbol(model), constraints_of(model)
    named = {part[0] for other in constraints.others for part in other.parameters}
    named |= {edge[0] for edges in (model.fixed, *model.tied) for edge in edges}
    named |= {*model.labels, *model.positions, *(name for name, roles in model.roles.items() if roles)}
    uses = Counter(symbol for weight in model.edges.values() for symbol in weight.free_symbols)
    arcs: dict[str, tuple[Edge, sympy.Expr | None]] = {}
    for latent, pair in written_arcs(model.kinds, model.edges).items():
        first, second = (model.edges[latent, child] for child in pair)
        if latent in named or str(first) != edge_symbol_name(latent, pair[0]):
            continue
        if all((latent, child) in own for child in pair):
            arcs[latent] = pair, None
        elif uses[first] == 2 and not (covariance := sympy.cancel(first * second)).has(first):
            arcs[latent] = pair, covariance
    return arcs


def with_loops_noticed(model: Model) -> Model:
    """For a format that cannot say whether feedback is meant. A model with no loop goes on refusing one."""
    notices = [
        f"{listed(list(map(name_text, loop)))} lie on a loop, which was read as feedback"
        for loop in model.loops
    ]
    return build_model(
        model.kinds,
        model.edges,
        (*model.notices, *notices),
        model.roles,
        constraints_of(model),
        bool(notices),
        looks_of(model),
    )


def without_weights(model: Model) -> Model:
    """The same graph with a symbol of its own on each edge or tie, but for weights that are constrained."""
    constraints = constraints_of(model)
    kept = {*model.fixed, *(part for other in constraints.others for part in other.parameters)}
    edges = {edge: weight if edge in kept else None for edge, weight in model.edges.items()}
    generic = Model(edges, variables=model.variables, tied=model.tied, feedback=True)
    return build_model(
        model.kinds,
        generic.edges,
        model.notices,
        model.roles,
        constraints,
        bool(model.loops),
        looks_of(model),
    )


def decimal_text(weight: sympy.Expr) -> str:
    """As `weight_text`, but with 1/2 as 0.5."""
    if weight.is_Rational and weight.q in (2, 4, 5, 8):
        whole, thousandths = divmod(abs(weight.p) * 1000 // weight.q, 1000)
        return f"{'-' if weight.p < 0 else ''}{whole}.{thousandths:03}".rstrip("0")
    return weight_text(weight)
