"""Where in a class a thing changes, found without enumerating the class.

Each finder gives a choice of centres whose member differs from the model, or None if none does.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator

from theorycheck.core.arguments import Grouping
from theorycheck.core.limits import Budget
from theorycheck.graphs.dag import bits
from theorycheck.identify.unknown.swaps import Choice, every_choice, member, swapping
from theorycheck.identify.unknown.values import Value
from theorycheck.models.model import Model, vertex_of
from theorycheck.models.oriented import OrientedModel
from theorycheck.models.vanishing import Sum, path_sums

# A member is tried at the price of this many arithmetic steps.
STEPS_PER_MEMBER = 10


class Variation(ABC):
    """The finders for one grouping of one model. Past `steps` steps they raise `LimitError`.

    `unconfirmed` holds the effects that were found constant only at a random point.
    """

    def __init__(self, view: OrientedModel, grouping: Grouping, steps: int) -> None:
        self.view = view
        self.options = view.swaps[grouping]
        self.centres = view.centres[grouping]
        self.steps = steps
        self.unconfirmed: set[tuple[str, str]] = set()
        self._sums = path_sums(view.model)
        self._routes: dict[int, dict[int, tuple[int, int]]] = {}
        self._edge_budget = Budget(steps, "search steps")

    def of_model(self) -> Choice | None:
        changes = swapping(self.view).changes_model
        swaps = ((centre, leaf) for centre, leaves in self.options.items() for leaf in leaves)
        return next(({centre: leaf} for centre, leaf in swaps if changes(self.view, leaf)), None)

    @abstractmethod
    def of_structure(self) -> Choice | None: ...

    @abstractmethod
    def of_edge(self, source: str, target: str, *, presence: bool) -> Choice | None:
        """A member that lacks the edge, or unless `presence`, one that weighs it differently."""

    def _search_edge(self, parent: int, child: int, presence: bool) -> Choice | None:
        view, budget = self.view, self._edge_budget
        for choice in self._edge_choices(parent, child, presence):
            budget.spend(STEPS_PER_MEMBER)
            swap = swapping(view)(view, choice, [child], budget)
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

    def _swaps_for(self, cause: str, outcome: str) -> tuple[int, list[int]]:
        """An effect is a ratio of two entries of one column, so only the cause's own group matters."""
        vertex = self.view.vertex[cause]
        centre = self.centres.get(vertex, vertex)
        is_fixed = cause == outcome or self.view.model.kinds[outcome] == "latent"
        leaves = [] if is_fixed else self.options.get(centre, [])
        return centre, leaves if vertex == centre or not leaves else [vertex]

    def of_effect(self, cause: str, outcome: str) -> Choice | None:
        centre, leaves = self._swaps_for(cause, outcome)
        for leaf in leaves:
            change = self._change(cause, outcome, centre, leaf)
            if change is Sum.NOT_ZERO:
                return {centre: leaf}
            if change is Sum.ZERO_AT_A_RANDOM_POINT:
                self.unconfirmed.add((cause, outcome))
        return None

    def effect_values(self, cause: str, outcome: str) -> list[Value]:
        """The effect in every member, the model's own first; some may be equal."""
        centre, leaves = self._swaps_for(cause, outcome)
        return [Value(cause), *(self._value(cause, centre, leaf) for leaf in leaves)]

    def _place(self, vertex: int) -> int:
        return vertex_of(self.view.model, self.view.names[vertex])

    def _change(self, cause: str, outcome: str, centre: int, leaf: int) -> Sum:
        """The sum that is zero just when the swap leaves the effect as it is."""
        return self._sums.test(self._place(centre), vertex_of(self.view.model, outcome))

    @abstractmethod
    def _value(self, cause: str, centre: int, leaf: int) -> Value:
        """The effect of `cause`, which is `centre` or `leaf`, once those two are swapped."""


class _TradingPlaces(Variation):
    """A SEM-ME, in which a swap hands the centre's children to the leaf."""

    def of_structure(self) -> Choice | None:
        return self.of_model()

    def of_edge(self, source: str, target: str, *, presence: bool) -> Choice | None:
        parent, child = self.view.vertices(source, target)
        if parent in self.options:
            return {parent: self.options[parent][0]}
        if presence and self.view.is_generic:
            # Nothing cancels, so an edge is lost only by an old centre whose successor lacks the parent.
            successors = self.options.get(child, [])
            return next(({child: leaf} for leaf in successors if parent not in self.view.weights[leaf]), None)
        return self._search_edge(parent, child, presence)

    def _value(self, cause: str, centre: int, leaf: int) -> Value:
        name = self.view.names[centre]
        return Value(None) if cause == name else Value(name, over=self.view.weights[leaf][centre])


def shape_of(model: Model) -> tuple[set[tuple[str, str]], Counter[frozenset[str]]]:
    """The graph up to the names of its latents."""
    children: dict[str, set[str]] = {name: set() for name, kind in model.kinds.items() if kind == "latent"}
    for parent, child in model.edges:
        children.get(parent, set()).add(child)
    among_observed = {edge for edge in model.edges if edge[0] not in children}
    return among_observed, Counter(map(frozenset, children.values()))


class _TradingNoises(Variation):
    """A SEM-UR, in which a swap keeps every edge unless weights cancel, and may add some."""

    def of_structure(self) -> Choice | None:
        view = self.view
        adding = [{centre: leaf} for leaf, centre in self.centres.items() if leaf not in view.centres["dog"]]
        if not adding:
            losses = (self.of_edge(*edge, presence=True) for edge in view.model.edges)
            return next((choice for choice in losses if choice is not None), None)
        shape, budget = shape_of(view.model), Budget(self.steps, "search steps")
        for choices in (adding, every_choice(self.options)):
            for choice in choices:
                if shape_of(member(view, choice)) != shape:
                    return choice
                budget.spend(STEPS_PER_MEMBER * len(view.model.edges))
        return None

    def of_edge(self, source: str, target: str, *, presence: bool) -> Choice | None:
        parent, child = self.view.vertices(source, target)
        if presence and (self.view.is_generic or self.centres.get(child) == parent):
            return None
        return self._search_edge(parent, child, presence)

    def _change(self, cause: str, outcome: str, centre: int, leaf: int) -> Sum:
        if cause != self.view.names[centre]:
            # This is asked of a latent only if its own effect is zero.
            return super()._change(cause, outcome, centre, leaf)
        target = vertex_of(self.view.model, outcome)
        return self._sums.test(self._place(leaf), target, not_through=self._place(centre))

    def _value(self, cause: str, centre: int, leaf: int) -> Value:
        names, link = self.view.names, self.view.weights[leaf][centre]
        return Value(names[leaf], over=link) if cause == names[centre] else Value(names[centre], times=-link)


def variation(view: OrientedModel, grouping: Grouping, steps: int) -> Variation:
    return (_TradingNoises if view.orientation.swaps_noises else _TradingPlaces)(view, grouping, steps)
