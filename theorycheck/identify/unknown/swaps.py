"""The model that a choice of centres gives: Yang et al. (2022), Proposition 2.

There are two swaps. In a SEM-ME a u-leaf takes the place of its group's centre, which becomes a u-leaf. In a
SEM-UR a centre's own noise and a latent of its group trade roles. Making the second after the first, in a
model with both kinds of variable, is ours.
"""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

import sympy

from theorycheck.algebra.elimination import Meter, Swap, Vector, Vectors, add_multiple, metered
from theorycheck.algebra.fields import Field
from theorycheck.algebra.weights import WeightReader, weight_text
from theorycheck.core.limits import Budget
from theorycheck.core.witnesses import NameMap
from theorycheck.graphs.dag import VertexLists, VertexMap, bits
from theorycheck.models.effects import term_budget
from theorycheck.models.mixing import column_labels
from theorycheck.models.model import Model, build_model
from theorycheck.models.oriented import OrientedModel

# The swaps that are made. The key `centre` has the u-leaf that takes its place, and the negative key
# `~centre` the latent that becomes the own noise of that group's centre.
Choice = VertexMap
# The u-leaves or latents that can be picked, under the same keys.
Options = VertexLists


def centre_of(key: int) -> int:
    return max(key, ~key)


def every_choice(options: Options) -> Iterator[Choice]:
    """Each way to make or omit the swaps in `options`, starting with none."""
    for picks in product(*([None, *picks] for picks in options.values())):
        yield {key: pick for key, pick in zip(options, picks, strict=True) if pick is not None}


def ratio(top: sympy.Expr, bottom: sympy.Expr) -> sympy.Expr:
    field = Field([top, bottom])
    return field.expression(field.element(top) / field.element(bottom))


class ColumnMap(NamedTuple):
    """For each column of a second model's overall matrix, the first model's column and the factor on it."""

    permutation: NameMap
    scales: NameMap


def unchanged_columns(model: Model) -> ColumnMap:
    labels = column_labels(model)
    return ColumnMap({label: label for label in labels}, dict.fromkeys(labels, "1"))


class NoiseSwap:
    """Solves for some sources, each from the equation of the variable whose own noise it becomes.

    `equations` has that equation for each source, in the causal order of those owners.
    """

    def __init__(self, equations: Vectors, meter: Meter) -> None:
        # `Swap` takes the latest pivot first, so the sources are renumbered in this order, below zero.
        self._pivots = {source: place for place, source in enumerate(equations, -len(equations))}
        self._sources = list(equations)
        self._swap = Swap({self._pivots[s]: self._renumbered(e) for s, e in equations.items()}, meter)

    def _renumbered(self, equation: Vector) -> Vector:
        return {self._pivots.get(parent, parent): weight for parent, weight in equation.items()}

    def rewritten(self, equation: Vector) -> Vector:
        """`equation` with each source replaced by its owner, whose weight stays under the source's key."""
        weights = self._swap.rewritten(self._renumbered(equation))
        return {self._sources[key] if key < 0 else key: weight for key, weight in weights.items()}


class Swapped:
    """Single equations of the model after `choice`, for searches that cannot afford to build the whole.

    `view` must have the model's own direction, and `field` hold the equations that are asked for or swapped.
    """

    def __init__(self, view: OrientedModel, choice: Choice, field: Field, budget: Budget) -> None:
        self.view, self.choice, self.field = view, choice, field
        meter = metered(field, budget)
        self.old_centres = {leaf: key for key, leaf in choice.items() if key >= 0}
        self._centres = Swap({c: view.equation(field, leaf) for leaf, c in self.old_centres.items()}, meter)
        # The old centre of the group of each swapped latent, in causal order.
        self.latents = {choice[key]: ~key for key in sorted(choice, reverse=True) if key < 0}
        self._owners = {h: self._with_new_centres(choice.get(c, c)) for h, c in self.latents.items()}
        self._noises = NoiseSwap(self._owners, meter)

    def _with_new_centres(self, vertex: int) -> Vector:
        if vertex in self.choice:
            return self._centres.old_centre(vertex)
        if (centre := self.old_centres.get(vertex)) is not None:
            return self._centres.new_centre(centre, self.view.equation(self.field, centre))
        equation = self.view.equation(self.field, vertex)
        return self._centres.rewritten(equation) if self.old_centres else equation

    def equation(self, vertex: int) -> Vector:
        """The new weights of `vertex`, with a centre keyed by the old centre of its group.

        A swapped latent's scale is free. It is set so that its weight on its centre changes sign, and the
        swap leaves its other weights as they are.
        """
        equation = self._with_new_centres(vertex)
        if not self.latents:
            return equation
        own = {}
        if vertex not in self.choice and (key := ~self.old_centres.get(vertex, vertex)) in self.choice:
            own[self.choice[key]] = -equation.pop(self.choice[key])
        equation = self._noises.rewritten(equation)
        for latent in equation.keys() & self.latents.keys():
            terms = {self.latents[latent]: self.field.one, latent: self._owners[latent][latent]}
            add_multiple(equation, equation.pop(latent), terms)
        return equation | own

    def columns(self) -> ColumnMap:
        """How the overall mixing matrix of the new model comes from the old one's."""
        names, one = self.view.names, self.field.one
        permutation, scales = columns = unchanged_columns(self.view.model)
        moved = {}
        for leaf, centre in self.old_centres.items():
            del permutation[names[centre]], scales[names[centre]]
            moved[leaf] = centre, one / self._centres.leaves[centre][centre]
        for latent, centre in self.latents.items():
            owner, weight = self.choice.get(centre, centre), self._owners[latent][latent]
            _, scale = moved.get(owner, (centre, one))
            moved |= {owner: (latent, one / weight), latent: (centre, -weight * scale)}
        for column, (source, scale) in moved.items():
            permutation[names[column]] = names[source]
            scales[names[column]] = weight_text(self.field.expression(scale))
        return columns


def swapped(view: OrientedModel, choice: Choice, vertices: Iterable[int], budget: Budget) -> Swapped:
    """The model after `choice`, in a field that is just large enough for the equations of `vertices`."""
    return Swapped(view, choice, view.field(*vertices, *map(centre_of, choice), *choice.values()), budget)


def column_map(view: OrientedModel, choice: Choice) -> ColumnMap:
    return swapped(view, choice, [], term_budget()).columns()


def member(view: OrientedModel, choice: Choice) -> Model:
    """The model with the mixing matrix of `view.model` and the chosen centres."""
    if not choice:
        return view.model
    changed = set(map(centre_of, choice))
    for key, pick in choice.items():
        changed.update(bits(view.dag.children[pick if key < 0 else key]))
    after, reader = swapped(view, choice, changed, term_budget()), WeightReader()
    weights = list(view.weights)
    for vertex in changed:
        equation = after.equation(vertex).items()
        weights[vertex] = {choice.get(p, p): reader.canonical(after.field, w) for p, w in equation}
    edges = {view.edge(p, child): row[p] for child, row in enumerate(weights) for p in sorted(row)}
    return build_model(view.model.kinds, edges, roles=view.model.roles)


def with_latent_doubled(model: Model, latent: str) -> tuple[Model, ColumnMap]:
    """The same model with the unknown scale of one latent changed."""
    doubled = {edge: ratio(w, sympy.S.Half) for edge, w in model.edges.items() if edge[0] == latent}
    columns = unchanged_columns(model)
    columns.scales[latent] = "2"
    return build_model(model.kinds, {**model.edges, **doubled}, roles=model.roles), columns
