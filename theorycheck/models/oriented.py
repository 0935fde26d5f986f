"""A model in the orientation of a SEM-ME, with its groups."""

from functools import cached_property

import sympy

from theorycheck.algebra.elimination import Vector
from theorycheck.algebra.fields import Field
from theorycheck.core.arguments import Grouping
from theorycheck.graphs.dag import Dag, VertexLists, VertexMap, bits, mask_of
from theorycheck.graphs.groupings import aog_centres, dog_centres, successors
from theorycheck.models.model import Model
from theorycheck.models.orientation import Orientation, orientation_of
from theorycheck.models.vanishing import path_sums


class OrientedModel:
    """A SEM-ME as it is, or a SEM-UR reversed, on vertices in causal order. Latents must be roots.

    `leaves` is the mask of the u-leaves or latents, and `movable` that of the centres that can give way.
    A mixed model has no orientation of its own, and can be given either.
    """

    def __init__(
        self, model: Model, subject: str = "grouping", orientation: Orientation | None = None
    ) -> None:
        self.model = model
        self.orientation = orientation = orientation or orientation_of(model.family, subject)
        self.names = orientation.ordered(model.causal_order)
        self.vertex = {name: index for index, name in enumerate(self.names)}
        self.weights: list[dict[int, sympy.Expr]] = [{} for _ in self.names]
        for edge, weight in model.edges.items():
            parent, child = self.vertices(*edge)
            self.weights[child][parent] = weight
        self.dag = Dag([mask_of(parents) for parents in self.weights])
        kinds = [model.kinds[name] for name in self.names]
        self.leaves = self.dag.sinks & mask_of(v for v, k in enumerate(kinds) if k == orientation.leaf_kind)
        self.movable = mask_of(v for v, kind in enumerate(kinds) if orientation.can_give_way(kind))

    def vertices(self, parent: str, child: str) -> tuple[int, int]:
        """The ends of one of the model's edges, as parent and child here."""
        return self.orientation.edge(self.vertex[parent], self.vertex[child])

    def edge(self, parent: int, child: int) -> tuple[str, str]:
        """The inverse of `vertices`."""
        return self.orientation.edge(self.names[parent], self.names[child])

    def in_causal_order(self, mask: int) -> list[int]:
        """The vertices of `mask` in the model's own causal order."""
        return self.orientation.ordered(bits(mask))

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
        return not path_sums(self.model).can_cancel

    @cached_property
    def centres(self) -> dict[Grouping, VertexMap]:
        """By each grouping, the centre of each leaf that shares a group."""
        return {"aog": aog_centres(self.dag, self.leaves), "dog": dog_centres(self.dag, self.leaves)}

    @cached_property
    def swaps(self) -> dict[Grouping, VertexLists]:
        """By each grouping, the leaves that can take the place of each centre."""
        return {
            grouping: successors(self.orientation.ordered(centres.items()), self.movable)
            for grouping, centres in self.centres.items()
        }
