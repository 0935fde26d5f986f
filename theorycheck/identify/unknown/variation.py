"""Where in a class a thing changes, found without enumerating the class.

Each finder gives a choice of centres whose member differs from the model, or None if none does.
"""

from collections import Counter
from collections.abc import Iterator

import sympy

from theorycheck.graphs.dag import bits
from theorycheck.identify.unknown.classes import every_choice
from theorycheck.identify.unknown.swaps import Choice, Swap, member
from theorycheck.limits import Budget
from theorycheck.models.effects import effects_on, term_budget
from theorycheck.models.model import Model, vertex_of
from theorycheck.models.oriented import OrientedModel

# A member is tried at the price of this many arithmetic steps.
_STEPS_PER_MEMBER = 10


def _shape(model: Model) -> tuple[set[tuple[str, str]], Counter[frozenset[str]]]:
    """The graph of a SEM-UR up to the names of its latents."""
    children: dict[str, set[str]] = {name: set() for name, kind in model.kinds.items() if kind == "latent"}
    for parent, child in model.edges:
        children.get(parent, set()).add(child)
    return {edge for edge in model.edges if edge[0] not in children}, Counter(
        map(frozenset, children.values())
    )


class Variation:
    """The finders for one grouping of one model. Past `steps` steps they raise `LimitError`."""

    def __init__(self, view: OrientedModel, grouping: str, steps: int) -> None:
        self.view = view
        self.options = view.swaps[grouping]
        self.centres = view.centres[grouping]
        self.steps = steps
        self._routes: dict[int, dict[int, tuple[int, int]]] = {}
        self._edge_budget = Budget(steps, "search steps")

    def of_model(self) -> Choice | None:
        for centre, leaves in self.options.items():
            for leaf in leaves:
                # Swapping a latent that has one child changes only that latent's sign.
                if not self.view.orientation.swaps_noises or len(self.view.weights[leaf]) > 1:
                    return {centre: leaf}
        return None

    def of_structure(self) -> Choice | None:
        view = self.view
        if not view.orientation.swaps_noises:
            return self.of_model()
        budget = Budget(self.steps, "search steps")
        adding = [{centre: leaf} for leaf, centre in self.centres.items() if leaf not in view.centres["dog"]]
        if not adding:
            # A swap inside a direct group adds no edge, though at special weights it can cancel one.
            losses = (self.of_edge(*edge, presence=True) for edge in view.model.edges)
            return next((choice for choice in losses if choice is not None), None)
        shape = _shape(view.model)
        for choices in (adding, every_choice(self.options)):
            for choice in choices:
                if _shape(member(view, choice)) != shape:
                    return choice
                budget.spend(_STEPS_PER_MEMBER * len(view.model.edges))
        return None

    def of_edge(self, source: str, target: str, *, presence: bool) -> Choice | None:
        """A member that lacks the edge, or unless `presence`, one that weighs it differently."""
        view = self.view
        parent, child = view.vertices(source, target)
        if not view.orientation.swaps_noises and parent in self.options:
            return {parent: self.options[parent][0]}
        if presence and view.orientation.swaps_noises and self.centres.get(child) == parent:
            return None
        if presence and view.is_generic:
            # Nothing cancels, so an edge is lost only by an old centre whose successor lacks the parent.
            successors = [] if view.orientation.swaps_noises else self.options.get(child, [])
            return next(({child: leaf} for leaf in successors if parent not in view.weights[leaf]), None)
        budget = self._edge_budget
        for choice in self._edge_choices(parent, child, presence):
            budget.spend(_STEPS_PER_MEMBER)
            swap = Swap(view, choice, [child], budget)
            weight = swap.equation(child).get(parent)
            if weight is None or not (presence or weight == swap.field.element(view.weights[child][parent])):
                return choice
        return None

    def _edge_choices(self, parent: int, child: int, presence: bool) -> Iterator[Choice]:
        """Enough choices to show any change in the weight, and any member in which it is zero.

        The weight is a sum with one term for each chain of swapped groups from the child's equation
        to the parent. No two chains use the same swaps, so a shortest one alone changes the weight.
        """
        own = self.centres.get(child, child)
        own_leaves = self.options.get(own, [])
        yield from ({own: leaf} for leaf in own_leaves)
        routes = self._routes_to(parent)
        equations = [child, own, *own_leaves] if own_leaves else [child]
        starts = sorted({v for vertex in equations for v in self.view.weights[vertex] if v in routes} - {own})
        for start in starts:
            chain: Choice = {}
            while start != parent:
                chain[start], start = routes[start]
            yield chain
            yield from (chain | {own: leaf} for leaf in own_leaves)
        if presence and starts:
            involved = {own: own_leaves}
            for centre in starts:
                if centre not in involved:
                    involved[centre] = self.options[centre]
                    starts += [v for leaf in involved[centre] for v in self.view.weights[leaf] if v in routes]
            yield from every_choice(involved)

    def _routes_to(self, parent: int) -> dict[int, tuple[int, int]]:
        """For each centre whose swap can lead on to `parent`: the leaf to take, and the next stop."""
        if parent not in self._routes:
            routes: dict[int, tuple[int, int]] = {}
            stops = [parent]
            for stop in stops:
                for leaf in bits(self.view.dag.children[stop] & self.view.leaves):
                    centre = self.centres.get(leaf)
                    if centre in self.options and centre != stop and centre not in routes:
                        routes[centre] = (leaf, stop)
                        stops.append(centre)
            self._routes[parent] = routes
        return self._routes[parent]

    def effects(self, cause: str, outcome: str) -> dict[sympy.Expr, Choice]:
        """Each value of a total effect, the model's own first, with a choice that gives it.

        An effect is a ratio of two entries of one column, so only the cause's own group matters.
        """
        view, model = self.view, self.view.model
        vertex = view.vertex[cause]
        centre = self.centres.get(vertex, vertex)
        is_fixed = cause == outcome or model.kinds[outcome] == "latent"
        leaves = [] if is_fixed else self.options.get(centre, [])
        if not leaves:
            sources = [vertex]
        elif view.orientation.swaps_noises:
            sources = [centre, *leaves] if vertex == centre else [vertex, centre]
        else:
            sources = [centre]
        pivots = [view.weights[leaf][centre] for leaf in leaves]
        causes = [vertex_of(model, view.names[source]) for source in sources]
        field, totals = effects_on(model, causes, vertex_of(model, outcome), term_budget(), pivots)
        pivot = {leaf: field.element(weight) for leaf, weight in zip(leaves, pivots, strict=True)}
        if not leaves:
            values = [(totals[0], vertex)]
        elif view.orientation.swaps_noises and vertex == centre:
            values = [(totals[0], centre)]
            values += [(total / pivot[leaf], leaf) for leaf, total in zip(leaves, totals[1:], strict=True)]
        elif view.orientation.swaps_noises:
            values = [(totals[0], centre), (-pivot[vertex] * totals[1], vertex)]
        elif vertex == centre:
            values = [(totals[0], centre), (field.zero, leaves[0])]
        else:
            values = [(field.zero, centre), (totals[0] / pivot[vertex], vertex)]
        distinct: dict[sympy.Expr, Choice] = {}
        for place, (value, pick) in enumerate(values):
            distinct.setdefault(field.expression(value), {centre: pick} if place else {})
        return distinct
