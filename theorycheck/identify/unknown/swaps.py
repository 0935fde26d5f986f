"""The member of a class that a choice of centres gives (Proposition 2).

Both families change basis by the same pivots. They differ in scale: a SEM-ME keeps the scale of
its variables, and a SEM-UR gives each observed variable's own noise the weight 1.
"""

import heapq

import sympy

from theorycheck.algebra.fields import Field
from theorycheck.algebra.vectors import Vector, add_multiple, plus_multiple
from theorycheck.algebra.weights import WeightReader, weight_text
from theorycheck.graphs.dag import bits
from theorycheck.limits import Budget
from theorycheck.models.effects import term_budget
from theorycheck.models.mixing import column_labels
from theorycheck.models.model import Model, build_model
from theorycheck.models.oriented import OrientedModel

# The leaf that takes the place of each centre that changes.
Choice = dict[int, int]


class Swap:
    """The equations after `choice`, in a field that also holds the equations of `vertices`."""

    def __init__(self, view: OrientedModel, choice: Choice, vertices: list[int], budget: Budget) -> None:
        self.view, self.choice, self.budget = view, choice, budget
        self.field = view.field(*vertices, *choice, *choice.values())
        self.centre_of = {leaf: centre for centre, leaf in choice.items()}
        self.rest = {centre: view.equation(self.field, leaf) for centre, leaf in choice.items()}
        self.pivot = {centre: equation.pop(centre) for centre, equation in self.rest.items()}

    def equation(self, vertex: int) -> Vector:
        """The new weights of `vertex`, keyed by the old centre of each parent's group."""
        view, field = self.view, self.field
        centre = self.centre_of.get(vertex, vertex)
        if centre not in self.choice:
            return self._rebased(view.equation(field, vertex))
        rest, pivot = self.rest[centre], self.pivot[centre]
        if view.orientation.swaps_noises:
            if vertex == centre:
                return self._rebased(plus_multiple(view.equation(field, centre), field.one / pivot, rest))
            # The latent's scale is free. This one keeps its other weights as they are.
            return self._rebased(dict(rest)) | {centre: -pivot}
        if vertex == centre:
            return self._rebased({centre: field.one})
        return self._rebased(plus_multiple(rest, pivot, view.equation(field, centre)))

    def _rebased(self, vector: Vector) -> Vector:
        """Replace each old centre by the new one, latest first, since that brings in earlier ones."""
        waiting = [-centre for centre in vector if centre in self.choice]
        heapq.heapify(waiting)
        queued = set(waiting)
        while waiting:
            centre = -heapq.heappop(waiting)
            if centre not in vector:
                continue
            factor = vector[centre] / self.pivot[centre]
            self.budget.spend(self.field.cost(factor) * (1 + len(self.rest[centre])))
            add_multiple(vector, -factor, self.rest[centre])
            if not self.view.orientation.swaps_noises:
                vector[centre] = factor
            for earlier in self.rest[centre]:
                if earlier in self.choice and -earlier not in queued:
                    queued.add(-earlier)
                    heapq.heappush(waiting, -earlier)
        return vector


def member(view: OrientedModel, choice: Choice) -> Model:
    """The model with the mixing matrix of `view.model` and the chosen centres."""
    if not choice:
        return view.model
    changed = sorted({*choice, *(child for centre in choice for child in bits(view.dag.children[centre]))})
    swap = Swap(view, choice, changed, term_budget())
    # In a SEM-UR the noises change places and the variables stay.
    renamed = {} if view.orientation.swaps_noises else choice
    weights, reader = dict(enumerate(view.weights)), WeightReader()
    for vertex in changed:
        equation = swap.equation(vertex)
        weights[vertex] = {
            renamed.get(p, p): reader.canonical(swap.field, equation[p]) for p in sorted(equation)
        }
    edges = {
        view.edge(parent, child): weights[child][parent]
        for child in sorted(weights, reverse=view.orientation.swaps_noises)
        for parent in sorted(weights[child], reverse=view.orientation.swaps_noises)
    }
    return build_model(view.model.kinds, edges, roles=view.model.roles)


def unchanged_columns(model: Model) -> tuple[dict[str, str], dict[str, str]]:
    labels = column_labels(model)
    return dict(zip(labels, labels, strict=True)), dict.fromkeys(labels, "1")


def column_map(view: OrientedModel, choice: Choice) -> tuple[dict[str, str], dict[str, str]]:
    """For each column of the member's overall matrix, the model's column and the factor on it."""
    permutation, scales = unchanged_columns(view.model)
    for centre, leaf in choice.items():
        old, new = view.names[centre], view.names[leaf]
        pivot = view.weights[leaf][centre]
        field = Field([pivot])
        reciprocal = weight_text(field.expression(field.one / field.element(pivot)))
        if view.orientation.swaps_noises:
            permutation.update({old: new, new: old})
            scales.update({old: reciprocal, new: weight_text(field.expression(-field.element(pivot)))})
        else:
            del permutation[old], scales[old]
            permutation[new], scales[new] = old, reciprocal
    return permutation, scales


def with_latent_doubled(model: Model, latent: str) -> Model:
    """The same model with the unknown scale of one latent changed."""
    edges: dict[tuple[str, str], sympy.Expr] = dict(model.edges)
    for edge, weight in model.edges.items():
        if edge[0] == latent:
            field = Field([weight])
            edges[edge] = field.expression(field.rational(2) * field.element(weight))
    return build_model(model.kinds, edges, roles=model.roles)
