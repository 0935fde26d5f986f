"""The member of a class that a choice of centres gives (Proposition 2).

Both families make the same swap. They differ in scale: a SEM-ME keeps the scale of its variables, and
a SEM-UR gives each observed variable's own noise the weight 1.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import sympy

from theorycheck.algebra.elimination import metered
from theorycheck.algebra.fields import Field
from theorycheck.algebra.swap import Swap
from theorycheck.algebra.vectors import Vector
from theorycheck.algebra.weights import WeightReader, weight_text
from theorycheck.core.limits import Budget
from theorycheck.graphs.dag import bits
from theorycheck.models.effects import term_budget
from theorycheck.models.mixing import column_labels
from theorycheck.models.model import Model, build_model
from theorycheck.models.oriented import OrientedModel

# The leaf that takes the place of each centre that changes.
Choice = dict[int, int]


class ColumnMap(NamedTuple):
    """For each column of a second model's overall matrix, the first model's column and the factor on it."""

    permutation: dict[str, str]
    scales: dict[str, str]


def unchanged_columns(model: Model) -> ColumnMap:
    labels = column_labels(model)
    return ColumnMap(dict(zip(labels, labels, strict=True)), dict.fromkeys(labels, "1"))


def every_choice(options: dict[int, list[int]]) -> Iterator[Choice]:
    """Each way to keep or replace the centres in `options`, starting with keeping them all."""
    for picks in product(*([centre, *leaves] for centre, leaves in options.items())):
        yield {centre: pick for centre, pick in zip(options, picks, strict=True) if pick != centre}


class Swapped:
    """The model after `choice`, as variables trade places. `field` holds the equations of `vertices` too."""

    def __init__(
        self,
        view: OrientedModel,
        choice: Choice,
        vertices: list[int],
        budget: Budget,
        field: Field | None = None,
    ) -> None:
        self.view, self.choice = view, choice
        self.field = field = field or view.field(*vertices, *choice, *choice.values())
        leaves = {centre: view.equation(field, leaf) for centre, leaf in choice.items()}
        self.links = {centre: equation[centre] for centre, equation in leaves.items()}
        self._centre_of = {leaf: centre for centre, leaf in choice.items()}
        self._swap = Swap(leaves, metered(field, budget))

    @staticmethod
    def changes_model(view: OrientedModel, leaf: int) -> bool:
        """Whether making `leaf` a centre gives another model."""
        return True

    def equation(self, vertex: int) -> Vector:
        """The new weights of `vertex`, keyed by the old centre of each parent's group."""
        if vertex in self.choice:
            return self._swap.old_centre(vertex)
        if (centre := self._centre_of.get(vertex)) is not None:
            return self._swap.new_centre(centre, self.view.equation(self.field, centre))
        return self._swap.rewritten(self.view.equation(self.field, vertex))

    def holder(self, centre: int) -> int:
        """The vertex that now stands where `centre` did."""
        return self.choice.get(centre, centre)

    def columns(self) -> ColumnMap:
        columns = unchanged_columns(self.view.model)
        for centre, leaf in self.choice.items():
            self._move_column(columns, centre, leaf)
        return columns

    def _move_column(self, columns: ColumnMap, centre: int, leaf: int) -> None:
        old, new = self.view.names[centre], self.view.names[leaf]
        del columns.permutation[old], columns.scales[old]
        columns.permutation[new] = old
        columns.scales[new] = weight_text(self.field.expression(self.field.one / self.links[centre]))

    def model(self, changed: list[int]) -> Model:
        view, reader = self.view, WeightReader()
        weights = dict(enumerate(view.weights))
        for vertex in changed:
            equation = self.equation(vertex)
            weights[vertex] = {self.holder(p): reader.canonical(self.field, w) for p, w in equation.items()}
        edges = {
            view.edge(parent, child): weights[child][parent]
            for child in view.orientation.ordered(weights)
            for parent in view.orientation.ordered(sorted(weights[child]))
        }
        return build_model(view.model.kinds, edges, roles=view.model.roles)


class _SwappedNoises(Swapped):
    """The same swap, renamed and rescaled so that the variables stay and their noises trade places."""

    @staticmethod
    def changes_model(view: OrientedModel, leaf: int) -> bool:
        # Swapping a latent that has one child changes only that latent's scale.
        return len(view.weights[leaf]) > 1

    def equation(self, vertex: int) -> Vector:
        if vertex in self.choice:
            partner, scale = self.choice[vertex], self.field.one / self.links[vertex]
        elif (centre := self._centre_of.get(vertex)) is not None:
            # The latent's scale is free. This one keeps its other weights as they are.
            partner, scale = centre, -self.links[centre]
        else:
            partner, scale = vertex, self.field.one
        weights = super().equation(partner).items()
        return {p: scale * weight * self.links.get(p, self.field.one) for p, weight in weights}

    def holder(self, centre: int) -> int:
        return centre

    def _move_column(self, columns: ColumnMap, centre: int, leaf: int) -> None:
        own, latent, link = self.view.names[centre], self.view.names[leaf], self.links[centre]
        columns.permutation.update({own: latent, latent: own})
        for name, scale in ((own, self.field.one / link), (latent, -link)):
            columns.scales[name] = weight_text(self.field.expression(scale))


def swapping(view: OrientedModel) -> type[Swapped]:
    return _SwappedNoises if view.orientation.swaps_noises else Swapped


def member(view: OrientedModel, choice: Choice) -> Model:
    """The model with the mixing matrix of `view.model` and the chosen centres."""
    if not choice:
        return view.model
    changed = sorted({*choice, *(child for centre in choice for child in bits(view.dag.children[centre]))})
    return swapping(view)(view, choice, changed, term_budget()).model(changed)


def column_map(view: OrientedModel, choice: Choice) -> ColumnMap:
    """How the overall matrix of that member comes from the model's."""
    return swapping(view)(view, choice, [], term_budget()).columns()


def with_latent_doubled(model: Model, latent: str) -> tuple[Model, ColumnMap]:
    """The same model with the unknown scale of one latent changed."""
    edges: dict[tuple[str, str], sympy.Expr] = dict(model.edges)
    for edge, weight in model.edges.items():
        if edge[0] == latent:
            field = Field([weight])
            edges[edge] = field.expression(field.rational(2) * field.element(weight))
    columns = unchanged_columns(model)
    columns.scales[latent] = "2"
    return build_model(model.kinds, edges, roles=model.roles), columns
