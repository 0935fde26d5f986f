"""What the readers and writers of other tools' graphs share."""

from theorycheck.models.constraints import Edge, covariance
from theorycheck.models.model import Model, arcs_of, changed, constraints_of
from theorycheck.models.text import own_symbol_edges

ORIENTATION_HELP = (
    "'parent-child' if the entry in row i and column j is the edge i -> j (NetworkX, bnlearn), "
    "'child-parent' if it is j -> i (lingam, the paper)"
)


def edges_with_own_symbol(model: Model) -> set[Edge]:
    """The edges whose weight is the symbol that they get when written with none."""
    return own_symbol_edges(model.edges) - model.fixed


def without_weights(model: Model) -> Model:
    """The same graph with a symbol of its own on each edge or tie, but for weights that are constrained."""
    constraints = constraints_of(model)
    kept = {*model.fixed, *(part for other in constraints.others for part in other.parameters)}
    edges = {edge: weight if edge in kept else None for edge, weight in model.edges.items()}
    generic = Model(edges, variables=model.variables, tied=model.tied, feedback=True)
    arcs = {pair: value if covariance(*pair) in kept else None for pair, value in arcs_of(model).items()}
    return changed(model, edges=generic.edges, arcs=arcs, feedback=bool(model.loops))
