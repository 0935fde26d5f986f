"""What the readers and writers of other tools' graphs share."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NoReturn

import sympy

from theorycheck.algebra.weights import weight_text
from theorycheck.arguments import require_choice
from theorycheck.errors import TheoryCheckError, quoted
from theorycheck.models.assembly import Assembly, Edge
from theorycheck.models.model import Model, build_model
from theorycheck.models.names import edge_symbol_name, name_text

ROLES = ("exposure", "outcome", "adjusted", "selected")
ORIENTATION_HELP = (
    "'parent-child' if the entry in row i and column j is the edge i -> j (NetworkX, bnlearn), "
    "'child-parent' if it is j -> i (lingam, the paper)"
)

_SIGNS = {"PAG": "has a circle mark", "CPDAG": "is undirected"}


@contextmanager
def placed(place: str) -> Iterator[None]:
    """Add the place to an error that does not know it."""
    try:
        yield
    except TheoryCheckError as error:
        error.args = (f"{place}: {error}",)
        raise


def refuse_edge(line: int, edge: str, graph_type: str) -> NoReturn:
    """Refuse an edge that only a PAG or a CPDAG has."""
    raise TheoryCheckError(
        f"line {line}: the edge {quoted(edge)} {_SIGNS[graph_type]}, so this is a {graph_type}, "
        "which stands for many graphs; a model is one DAG, so give every edge a direction"
    )


def clean_roles(roles: Iterable[str]) -> tuple[str, ...]:
    for role in roles:
        require_choice(role, ROLES, "role")
    return tuple(dict.fromkeys(roles))


def finish(
    parts: Assembly, measured: object, latent: object, roles: Mapping[str, tuple[str, ...]] | None = None
) -> Model:
    """The model that has been gathered, with the kinds that the caller adds."""
    parts.mark_all(measured=measured, latent=latent)
    kinds, edges = parts.kinds(), parts.edges()
    selection = [
        f"{name_text(name)} is a selection node, and the theory does not cover selection: "
        "every verdict is about the population before selection"
        for name, marks in (roles or {}).items()
        if "selected" in marks
    ]
    return build_model(kinds, edges, parts.notices + selection, roles)


def edges_with_own_symbol(model: Model) -> set[Edge]:
    """The edges whose weight is the symbol that they get when written with none."""
    uses = Counter(symbol for weight in model.edges.values() for symbol in weight.free_symbols)
    return {
        edge
        for edge, weight in model.edges.items()
        if weight.is_Symbol and uses[weight] == 1 and weight.name == edge_symbol_name(*edge)
    }


def without_weights(model: Model) -> Model:
    """The same graph with a symbol of its own on each edge."""
    generic = Model(list(model.edges), variables=model.variables)
    return build_model(model.kinds, generic.edges, model.notices, model.roles)


def decimal_text(weight: sympy.Expr) -> str:
    """As `weight_text`, but with 1/2 as 0.5."""
    if weight.is_Rational and weight.q in (2, 4, 5, 8):
        whole, thousandths = divmod(abs(weight.p) * 1000 // weight.q, 1000)
        return f"{'-' if weight.p < 0 else ''}{whole}.{thousandths:03}".rstrip("0")
    return weight_text(weight)
