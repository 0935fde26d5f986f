"""The canonical form of a model and its coefficient blocks (Equations 2 and 4)."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from theorycheck.algebra.weights import weight_text
from theorycheck.core.arguments import ModelFamily
from theorycheck.core.results import Result
from theorycheck.graphs.dag import bits
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.models.mixing import u_leaves
from theorycheck.models.model import Model, family_of, graph_of
from theorycheck.models.names import Names, name_text
from theorycheck.models.roots import with_root_latents


@dataclass(frozen=True)
class CanonicalForm(Result):
    """A model whose latents are roots and whose u-leaves have no noise of their own.

    `blocks` holds C and D for a SEM-ME, A and B for a SEM-UR, and C, D and B for a mixed model.
    Each has one row per child and one column per parent. `str` gives the structural equations.
    """

    model: Model
    u_leaves: Names
    blocks: dict[str, LabelledMatrix] = field(hash=False)

    def __str__(self) -> str:
        model, leaves = self.model, set(self.u_leaves)
        names = model.causal_order
        structural, measurements = [], []
        for name, parents in zip(names, graph_of(model).parents, strict=True):
            shown = name_text(name)
            terms = [
                f"({weight_text(model.edges[names[parent], name])})*{name_text(names[parent])}"
                for parent in bits(parents)
            ]
            noise = f"N({shown})"
            structural.append(f"{shown} = {' + '.join(terms if name in leaves else [*terms, noise]) or 0}")
            if model.kinds[name] == "measured":
                moved = f"{noise} + " if name in leaves else ""
                measurements.append(f"U({shown}) = {shown} + {moved}error({shown})")
        return "\n".join(structural + measurements)


def canonical_form(model: Model, family: ModelFamily | None = None) -> CanonicalForm:
    """The canonical SEM-ME (Definition 2), or the SEM-UR in the form of Equation 4.

    Parameters
    ----------
    model : Model
    family : {"me", "ur", "mixed"}, optional
        How to read a model whose variables are all observed, and so in both families; "ur" by default.

    Examples
    --------
    >>> form = tc.canonical_form(tc.example("figure2a"))
    >>> form.u_leaves, form.blocks["D"].matrix
    (('Z4',), Matrix([[-d, c, 1]]))
    """
    model = with_root_latents(model)
    leaves = u_leaves(model)
    latents = [name for name in model.causal_order if model.kinds[name] == "latent"]
    set_apart = {*leaves, *latents}
    rest = [name for name in model.causal_order if name not in set_apart]
    blocks = {}

    def add(title: str, children: Sequence[str], parents: Sequence[str]) -> None:
        rows, columns = set(children), set(parents)
        entries = {(c, p): weight for (p, c), weight in model.edges.items() if c in rows and p in columns}
        blocks[title] = LabelledMatrix(title, children, parents, entries)

    if family_of(model, family) == "ur":
        add("A", rest, rest)
        add("B", rest, latents)
    else:
        add("C", rest, rest)
        add("D", leaves, rest)
        if latents:
            add("B", [*rest, *leaves], latents)
    return CanonicalForm(model, leaves, blocks)
