"""One orientation for both families, so that the graph algorithms are written once."""

from functools import cached_property

import sympy

from theorycheck.algebra.fields import Field
from theorycheck.algebra.genericity import possibly_related
from theorycheck.algebra.vectors import Vector
from theorycheck.graphs.dag import Dag, bits, mask_of
from theorycheck.graphs.groupings import aog_centres, dog_centres
from theorycheck.models.mixing import u_leaves
from theorycheck.models.model import Model


class View:
    """A SEM-ME as it is, or a SEM-UR with its edges reversed, so that its latents are the `leaves`."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.is_reversed = model.family == "ur"
        self.names = model.causal_order[::-1] if self.is_reversed else model.causal_order
        self.vertex = {name: index for index, name in enumerate(self.names)}
        self.weights: list[dict[int, sympy.Expr]] = [{} for _ in self.names]
        for edge, weight in model.edges.items():
            parent, child = self.vertices(*edge)
            self.weights[child][parent] = weight
        self.dag = Dag([mask_of(parents) for parents in self.weights])
        latents = (name for name, kind in model.kinds.items() if kind == "latent")
        self.leaves = mask_of(
            self.vertex[name] for name in (latents if self.is_reversed else u_leaves(model))
        )

    def vertices(self, parent: str, child: str) -> tuple[int, int]:
        """The ends of one of the model's edges, as parent and child in the view."""
        first, second = self.vertex[parent], self.vertex[child]
        return (second, first) if self.is_reversed else (first, second)

    def edge(self, parent: int, child: int) -> tuple[str, str]:
        """The inverse of `vertices`."""
        first, second = self.names[parent], self.names[child]
        return (second, first) if self.is_reversed else (first, second)

    def in_causal_order(self, mask: int) -> list[int]:
        return sorted(bits(mask), reverse=self.is_reversed)

    def named(self, mask: int) -> list[str]:
        return [self.names[vertex] for vertex in self.in_causal_order(mask)]

    def field(self, *vertices: int) -> Field:
        """A field just large enough for the equations of `vertices`."""
        return Field(weight for vertex in vertices for weight in self.weights[vertex].values())

    def equation(self, field: Field, vertex: int) -> Vector:
        return {
            parent: field.element(self.weights[vertex][parent]) for parent in sorted(self.weights[vertex])
        }

    @cached_property
    def is_generic(self) -> bool:
        """Whether the weights are plainly algebraically independent."""
        return not possibly_related(self.model.edges)

    @cached_property
    def centres(self) -> dict[str, dict[int, int]]:
        """For "aog" and "dog", the centre of each leaf that shares a group."""
        return {"aog": aog_centres(self.dag, self.leaves), "dog": dog_centres(self.dag, self.leaves)}

    @cached_property
    def swaps(self) -> dict[str, dict[int, list[int]]]:
        """For "aog" and "dog", the leaves that can take the place of each centre."""
        swaps: dict[str, dict[int, list[int]]] = {}
        for grouping, centres in self.centres.items():
            swaps[grouping] = {}
            for leaf in sorted(centres, reverse=self.is_reversed):
                # An exactly observed centre of a SEM-ME would become a u-leaf with no noise at all.
                if self.is_reversed or self.model.kinds[self.names[centres[leaf]]] == "measured":
                    swaps[grouping].setdefault(centres[leaf], []).append(leaf)
        return swaps
