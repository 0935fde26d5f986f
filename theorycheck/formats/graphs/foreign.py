"""What the readers and writers of other tools' graphs share."""

from types import TracebackType
from typing import NamedTuple

import sympy

from theorycheck import limits
from theorycheck.algebra.weights import weight_text
from theorycheck.errors import TheoryCheckError
from theorycheck.models.assembly import Assembly, Edge
from theorycheck.models.model import Model, build_model
from theorycheck.models.text import own_symbol_edges

# A text may repeat an edge or a mark, so the work of reading it is limited as well as the result.
MOST_MENTIONS = 4 * limits.EDGES
MENTIONS = "mentions of variables, edges and attributes"

ORIENTATION_HELP = (
    "'parent-child' if the entry in row i and column j is the edge i -> j (NetworkX, bnlearn), "
    "'child-parent' if it is j -> i (lingam, the paper)"
)


def repeated(pattern: str) -> str:
    """A regular expression for any number of `pattern`, which gives none back.

    Python 3.11.2 mismatches a group with a possessive quantifier, so this is an atomic group. It goes in
    batches, since an atomic group holds memory for every repeat until it ends.
    """
    return f"(?>(?:(?>(?:{pattern}){{1,1000}}))*)"


class Place(NamedTuple):
    """A place in a text, whose line is counted only if it is printed."""

    text: str
    offset: int

    def __str__(self) -> str:
        line = self.text.count("\n", 0, self.offset) + 1
        column = self.offset - self.text.rfind("\n", 0, self.offset)
        return f"line {line}, column {column}"


class placed:
    """Add the place to an error that does not know it. A class, as a generator is slow in a reader's loop."""

    def __init__(self, place: object) -> None:
        self.place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if isinstance(error, TheoryCheckError):
            error.args = (f"{self.place}: {error}",)


def finish(parts: Assembly, measured: object, latent: object) -> Model:
    """The model that has been gathered, with the kinds that the caller adds."""
    parts.mark_all(measured=measured, latent=latent)
    return build_model(parts.kinds(), parts.edges(), parts.notices, parts.roles)


def edges_with_own_symbol(model: Model) -> set[Edge]:
    """The edges whose weight is the symbol that they get when written with none."""
    return own_symbol_edges(model.edges)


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
