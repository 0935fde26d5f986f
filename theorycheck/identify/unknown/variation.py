"""Whether an edge, a weight, an effect or the whole model changes across a class. The searches are ours.

Each gives the choice of a member that differs from the model, or None if none does, and expands no effect.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, combinations, product
from typing import NamedTuple

import sympy

from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.printing import abbreviated, count_text, is_short
from theorycheck.core import limits
from theorycheck.core.errors import LimitError
from theorycheck.core.limits import Budget
from theorycheck.graphs.groupings import latent_centres
from theorycheck.identify.effect import ShownValues, Values
from theorycheck.identify.question import Question
from theorycheck.identify.unknown import swaps
from theorycheck.identify.unknown.members import Members, latents_of
from theorycheck.identify.unknown.swaps import Choice, Options, centre_of
from theorycheck.models.constraints import Edge
from theorycheck.models.effects import effects_on, term_budget, total_effect
from theorycheck.models.model import Model, graph_of, vertex_of
from theorycheck.models.names import name_text
from theorycheck.models.vanishing import Sum, path_sums

# A member is tried at the price of this many arithmetic steps.
_STEPS_PER_MEMBER = 10


class Value(NamedTuple):
    """The effect of `source` on the outcome, `times` one weight and `over` another. No source means zero."""

    source: str | None
    times: sympy.Expr = sympy.S.One
    over: sympy.Expr = sympy.S.One


class EffectValues:
    """Works out values of effects on one outcome, which stay sums over paths until someone reads them."""

    def __init__(self, model: Model, outcome: str) -> None:
        self._sums, self._model, self._outcome = path_sums(model), model, outcome
        self._end = vertex_of(model, outcome)

    def _path_count(self, source: str) -> int:
        return graph_of(self._model).count_paths(vertex_of(self._model, source), self._end)

    def _evaluated(
        self, values: Sequence[Value], limit: int, field: Field | None
    ) -> tuple[Field, list[Scalar]]:
        model = self._model
        sources = list(dict.fromkeys(value.source for value in values if value.source is not None))
        factors = [factor for value in values for factor in (value.times, value.over)]
        causes = [vertex_of(model, source) for source in sources]
        field, sums = effects_on(model, causes, self._end, term_budget(limit), factors, field)
        totals: dict[str | None, Scalar] = {None: field.zero, **dict(zip(sources, sums, strict=True))}
        return field, [totals[v.source] * field.element(v.times) / field.element(v.over) for v in values]

    def expanded(self, values: Sequence[Value], limit: int = limits.EXPANDED_TERMS) -> Values:
        """The distinct ones of `values`, as expressions. Past `limit` terms it raises `LimitError`."""
        if not self._sums.can_cancel:
            counts = (self._path_count(value.source) for value in values if value.source is not None)
            limits.enforce(max(counts, default=0), limit, "expanded terms")
        field, scalars = self._evaluated(values, limit, None)
        return tuple(dict.fromkeys(map(field.expression, scalars)))

    def shown(self, values: Sequence[Value]) -> ShownValues:
        """The distinct ones of `values`: a short one as an expression, and a long one in words."""
        try:
            expanded = self.expanded(values, limits.SHOWN_TERMS)
        except LimitError:
            _, residues = self._evaluated(values, limits.EXPANDED_TERMS, self._sums.residues)
            firsts = sorted(set(map(residues.index, residues)))
            return tuple(self._described(values[i]) if residues[i] else sympy.S.Zero for i in firsts)
        return tuple(value if is_short(value) else abbreviated(value) for value in expanded)

    def _described(self, value: Value) -> str:
        source = str(value.source)
        number = count_text(self._path_count(source))
        text = f"the sum over {number} paths from {name_text(source)} to {name_text(self._outcome)}"
        for word, factor in (("times", value.times), ("divided by", value.over)):
            text = text if factor == 1 else f"({text}) {word} {abbreviated(factor)}"
        return text


def _nearest_first(options: Options) -> Iterator[Choice]:
    """Each choice that swaps something, by the number of its swaps."""
    for count in range(1, len(options) + 1):
        for keys in combinations(options, count):
            yield from (dict(zip(keys, picks, strict=True)) for picks in product(*(options[k] for k in keys)))


def _shape(model: Model) -> tuple[set[Edge], Counter[frozenset[str]]]:
    """The graph up to the names of its latents."""
    children: dict[str, set[str]] = {name: set() for name, kind in model.kinds.items() if kind == "latent"}
    for parent, child in model.edges:
        children.get(parent, set()).add(child)
    among_observed = {edge for edge in model.edges if edge[0] not in children}
    return among_observed, Counter(map(frozenset, children.values()))


class Variation:
    """The searches in one class. Past `steps` steps they raise `LimitError`.

    An effect of `model` can be asked of a class that does not hold it; the rest is about the class's own
    first member. `by_graph` says that the graph of `model` gives the groups. `unconfirmed` holds the effects
    that were found constant only at a random point.
    """

    def __init__(self, model: Model, members: Members, steps: int, *, by_graph: bool) -> None:
        self.model, self.members, self.view = model, members, members.view
        self._steps, self._by_graph = steps, by_graph
        self._edge_budget = Budget(steps, "search steps")
        self._other_columns = cache(self._find_other_columns)
        self.unconfirmed: set[Question] = set()

    def differing(self, question: Question) -> Choice | None:
        if question.about == "effect":
            return self._of_effect(question)
        if question.variables:
            return self._of_edge(*question.variables, presence=question.about == "edge")
        return self._of_model() if question.about == "model" else self._of_structure()

    def _with(self, key: int, pick: int) -> Choice:
        """A member that makes this swap."""
        return next((c for c in self.members.listed_with(key) if c.get(key) == pick), {key: pick})

    def _swaps(self) -> list[tuple[int, int]]:
        return [(key, pick) for key, picks in self.members.options.items() for pick in picks]

    def _of_model(self) -> Choice | None:
        for key, pick in self._swaps():
            # Swapping a latent that has one child changes only that latent's scale.
            if key >= 0 or self.view.dag.children[pick].bit_count() > 1:
                return self._with(key, pick)
        return None

    def _of_structure(self) -> Choice | None:
        """A new centre reverses an edge. A new noise adds edges just where Condition 2 holds."""
        view = self.view
        for key, pick in self._swaps():
            if key >= 0:
                return self._with(key, pick)
        if not (parts := [part for part in self.members.parts if not part.keeps_edges]):
            return None
        direct = latent_centres(view.dag, latents_of(view), "dog")
        if not (adding := [self._with(key, pick) for key, pick in self._swaps() if pick not in direct]):
            losses = (self._of_edge(*edge, presence=True) for edge in view.model.edges)
            return next(filter(None, losses), None)
        shape, budget = _shape(view.model), Budget(self._steps, "search steps")
        for choice in chain(adding, *(part.listed or _nearest_first(part.options) for part in parts)):
            vertices = self.members.dependence.equations(map(centre_of, choice))
            budget.spend(_STEPS_PER_MEMBER * len(vertices))
            after = swaps.swapped(view, choice, vertices, budget)
            if any(after.equation(v).keys() != view.weights[v].keys() for v in vertices):
                if _shape(swaps.member(view, choice)) != shape:
                    return choice
                budget.spend(_STEPS_PER_MEMBER * len(view.model.edges))
        return None

    def _of_edge(self, source: str, target: str, *, presence: bool) -> Choice | None:
        """A member that lacks the edge, or unless `presence`, one that weighs it differently."""
        view, budget = self.view, self._edge_budget
        parent, child = view.vertices(source, target)
        if parent in self.members.options:
            return self._with(parent, self.members.options[parent][0])
        if child not in self.members.dependence.blocks:
            return None
        for choice in filter(None, self._edge_choices(parent, child, presence)):
            budget.spend(_STEPS_PER_MEMBER)
            after = swaps.swapped(view, choice, [child], budget)
            weight = after.equation(child).get(parent)
            if weight is None or not (presence or weight == after.field.element(view.weights[child][parent])):
                return choice
        return None

    def _edge_choices(self, parent: int, child: int, presence: bool) -> Iterator[Choice]:
        """Enough members to show any change in a weight, or any in which it is zero, the likeliest first."""
        members = self.members
        leaves = members.options.get(child, [])
        # Where nothing cancels, an edge is lost only by an old centre whose successor lacks the parent.
        # A latent's edge into a centre that stays can only change its sign.
        if presence and (self.view.is_generic or (members.centres.get(parent) == child and not leaves)):
            yield from ({child: leaf} for leaf in leaves if parent not in self.view.weights[leaf])
            return
        changing = members.dependence.blocks[child]
        centre = next((centre for centre, parents in changing.items() if parents >> parent & 1), None)
        if centre is None:
            return
        if listed := members.listed_with(centre):
            yield from listed
            return
        yield from members.dependence.chains(parent, child)
        scope = members.dependence.scope(parent, child)
        # The chains include each successor of the child, which is enough if these weights cannot cancel.
        if not presence or not members.is_generic(chain([child], map(centre_of, scope), *scope.values())):
            yield from _nearest_first(scope)

    def _find_other_columns(self, cause: str) -> dict[str | None, Choice]:
        """Each other column of the model that `cause` owns in some member, or None where it is a u-leaf.

        An effect is a ratio of two entries of the cause's column, so only the cause's own group matters.
        """
        view, members = self.view, self.members
        vertex = view.vertex[cause]
        centre = members.centres.get(vertex, vertex)
        columns: dict[str | None, Choice] = {}
        for choice in members.choices_in(centre):
            column = view.names[choice.get(~centre, centre)]
            is_centre = choice.get(centre, centre) == vertex and not view.leaves >> centre & 1
            columns.setdefault(members.origins.get(column, column) if is_centre else None, choice)
        columns.pop(cause, None)
        return columns

    def _swapping(self, latent: str) -> Iterable[tuple[int, Choice]]:
        """Its centre, with each member that swaps a latent. Only the model's own class fixes its scale."""
        if self.view.model is not self.model:
            return ()
        vertex = self.view.vertex[latent]
        centre = self.members.centres.get(vertex, vertex)
        return ((centre, choice) for choice in self.members.choices_in(centre) if vertex in choice.values())

    def _value(self, cause: str, column: str | None) -> Value:
        return Value(None) if column is None else Value(column, over=total_effect(self.model, column, cause))

    def _change(self, cause: str, outcome: str, column: str | None) -> Sum:
        """The sum that is zero just when the effect stays as it is once `cause` owns that column."""
        model = self.model
        start, end = vertex_of(model, cause), vertex_of(model, outcome)
        if column is None:
            return path_sums(model).test(start, end)
        if self._by_graph or not graph_of(model).children[start]:
            return path_sums(model).test(vertex_of(model, column), end, not_through=start)
        distinct = EffectValues(model, outcome).shown([Value(cause), self._value(cause, column)])
        return Sum.NOT_ZERO if len(distinct) > 1 else Sum.ZERO_AT_A_RANDOM_POINT

    def _of_effect(self, question: Question) -> Choice | None:
        cause, outcome = question.variables
        if cause == outcome:
            return None
        if self.model.kinds[cause] == "latent":
            # This is asked only if the latent's own effect is zero, since any other depends on its scale.
            end = vertex_of(self.model, outcome)
            changes = ((path_sums(self.model).test(c, end), choice) for c, choice in self._swapping(cause))
        else:
            columns = self._other_columns(cause).items()
            changes = ((self._change(cause, outcome, column), choice) for column, choice in columns)
        for change, choice in changes:
            if change is Sum.NOT_ZERO:
                return choice
            if change is Sum.ZERO_AT_A_RANDOM_POINT:
                self.unconfirmed.add(question)
        return None

    def effect_values(self, cause: str, outcome: str) -> list[Value]:
        """The model's own value, and then the effect in every member; some may be equal."""
        model, names, values = self.model, self.view.names, [Value(cause)]
        if cause == outcome:
            return values
        if model.kinds[cause] != "latent":
            return values + [self._value(cause, column) for column in self._other_columns(cause)]
        for centre, choice in self._swapping(cause):
            old, new = names[centre], names[choice.get(centre, centre)]
            values.append(Value(old, -total_effect(model, cause, new), total_effect(model, old, new)))
        return values
