"""Where a thing changes in a class of a mixed model. Each finder gives a choice, or None if none differs."""

from collections.abc import Iterator
from itertools import combinations, product

from theorycheck.core.limits import Budget
from theorycheck.identify.unknown.mixed import exchanges
from theorycheck.identify.unknown.mixed.members import Members, Part
from theorycheck.identify.unknown.mixed.reach import Options
from theorycheck.identify.unknown.mixed.theory import Placed
from theorycheck.identify.unknown.swaps import Choice
from theorycheck.identify.unknown.values import EffectValues, Value
from theorycheck.identify.unknown.variation import STEPS_PER_MEMBER, shape_of
from theorycheck.models.effects import total_effect
from theorycheck.models.model import Model, graph_of, vertex_of
from theorycheck.models.vanishing import Sum, path_sums


def _nearest_first(options: Options) -> Iterator[Choice]:
    """Each choice that swaps something, by the number of its swaps."""
    for count in range(1, len(options) + 1):
        for keys in combinations(options, count):
            yield from (dict(zip(keys, picks, strict=True)) for picks in product(*(options[k] for k in keys)))


def _others(part: Part) -> Iterator[Choice]:
    return iter(part.listed[1:]) if part.listed else _nearest_first(part.options)


class ColumnEffects:
    """An effect across a class, which need not hold `model`: it is a ratio within the cause's own column."""

    def __init__(self, model: Model, placed: Placed, *, is_faithful: bool) -> None:
        self.model, self._is_faithful = model, is_faithful
        self.members, self._origins = placed

    def _sources(self, cause: str) -> Iterator[tuple[str | None, Choice]]:
        """The model's column that `cause` owns in some members, or None where it is a u-leaf."""
        view = self.members.view
        vertex = view.vertex[cause]
        centre = self.members.centres.get(vertex, vertex)
        for choice in self.members.choices_in(centre):
            column = view.names[choice.get(~centre, centre)]
            is_centre = choice.get(centre, centre) == vertex and not view.leaves >> centre & 1
            yield self._origins.get(column, column) if is_centre else None, choice

    def _value(self, cause: str, source: str | None) -> Value:
        if source is None or source == cause:
            return Value(source)
        return Value(source, over=total_effect(self.model, source, cause))

    def _change(self, cause: str, outcome: str, source: str | None) -> Sum:
        model, sums = self.model, path_sums(self.model)
        start, end = vertex_of(model, cause), vertex_of(model, outcome)
        if source == cause:
            return Sum.ZERO
        if source is None:
            return sums.test(start, end)
        if not graph_of(model).children[start]:
            return sums.test(vertex_of(model, source), end)
        if self._is_faithful:
            return sums.test(vertex_of(model, source), end, not_through=start)
        distinct = EffectValues(model, outcome).shown([Value(cause), self._value(cause, source)])
        return Sum.NOT_ZERO if len(distinct) > 1 else Sum.ZERO_AT_A_RANDOM_POINT

    def changes(self, cause: str, outcome: str) -> Iterator[tuple[Sum, Choice]]:
        """How some members differ from the model. A latent's column is zero at the same rows in them all."""
        if cause != outcome and self.model.kinds[cause] != "latent":
            yield from ((self._change(cause, outcome, s), choice) for s, choice in self._sources(cause))

    def values(self, cause: str, outcome: str) -> list[Value]:
        """The model's own value, and then the effect in every member; some may be equal."""
        if cause == outcome:
            return [Value(cause)]
        if self.model.kinds[cause] == "latent":
            return [Value(cause), *self._of_latent(cause)]
        sources = dict.fromkeys([cause, *(source for source, _ in self._sources(cause))])
        return [self._value(cause, source) for source in sources]

    def _of_latent(self, name: str) -> Iterator[Value]:
        """Its scale is a convention, which a class fixes only from the model itself."""
        model, view = self.model, self.members.view
        if view.model is model and (centre := self.members.centres.get(view.vertex[name])) is not None:
            for choice in self.members.choices_in(centre):
                if choice.get(~centre) == view.vertex[name]:
                    old, new = view.names[centre], view.names[choice.get(centre, centre)]
                    yield Value(old, -total_effect(model, name, new), total_effect(model, old, new))


class MixedVariation:
    """The finders for a class that is laid out from the model. Past `steps` they raise `LimitError`."""

    def __init__(self, members: Members, steps: int) -> None:
        self.members, self.view, self.steps = members, members.view, steps
        self._edge_budget = Budget(steps, "search steps")

    def _with(self, key: int, pick: int) -> Choice:
        """A member that makes this swap."""
        listed = self.members.part_of[exchanges.centre_of(key)].listed
        return next(choice for choice in listed if choice.get(key) == pick) if listed else {key: pick}

    def _new_centre(self) -> Choice | None:
        options = self.members.options
        return next((self._with(key, options[key][0]) for key in options if key >= 0), None)

    def of_model(self) -> Choice | None:
        # Swapping a latent that has one child changes only that latent's scale.
        swaps = ((key, pick) for key, picks in self.members.options.items() for pick in picks)
        changing = (swap for swap in swaps if swap[0] >= 0 or self.view.dag.children[swap[1]].bit_count() > 1)
        return next((self._with(*swap) for swap in changing), None)

    def of_structure(self) -> Choice | None:
        if (choice := self._new_centre()) is not None:
            return choice
        view, budget = self.view, Budget(self.steps, "search steps")
        shape = shape_of(view.model)
        for part in self.members.parts:
            for choice in () if part.keeps_edges else self._changing_edges(part, budget):
                if shape_of(exchanges.member(view, choice)) != shape:
                    return choice
                budget.spend(STEPS_PER_MEMBER * len(view.model.edges))
        return None

    def _changing_edges(self, part: Part, budget: Budget) -> Iterator[Choice]:
        view, reach = self.view, self.members.reach
        for choice in _others(part):
            vertices = reach.equations(map(exchanges.centre_of, choice))
            budget.spend(STEPS_PER_MEMBER * len(vertices))
            swapped = exchanges.Exchanged(view, choice, view.field(*vertices), budget)
            if any(swapped.equation(v).keys() != view.weights[v].keys() for v in vertices):
                yield choice

    def of_edge(self, source: str, target: str, *, presence: bool) -> Choice | None:
        """A member that lacks the edge, or unless `presence`, one that weighs it differently."""
        view, members, budget = self.view, self.members, self._edge_budget
        parent, child = view.vertices(source, target)
        if parent in members.options:
            return self._with(parent, members.options[parent][0])
        if not (scope := members.reach.scope(parent, child)):
            return None
        part = members.part_of[exchanges.centre_of(next(iter(scope)))]
        vertices = {child, *(v for key in (part.options if part.listed else scope) for v in self._rows(key))}
        if presence and not part.listed and members.is_generic(vertices):
            # Nothing cancels, so an edge is lost only by an old centre whose successor lacks the parent.
            leaves = members.options.get(child, [])
            return next(({child: leaf} for leaf in leaves if parent not in view.weights[leaf]), None)
        field = view.field(*vertices)
        for choice in _others(part if part.listed else Part(scope)):
            budget.spend(STEPS_PER_MEMBER * len(choice))
            weight = exchanges.Exchanged(view, choice, field, budget).equation(child).get(parent)
            if weight is None or not (presence or weight == field.element(view.weights[child][parent])):
                return choice
        return None

    def _rows(self, key: int) -> list[int]:
        """The variables whose equations a swap uses."""
        return [~key] if key < 0 else [key, *self.members.options[key]]
