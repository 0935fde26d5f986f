"""The single changes that a researcher could make or assume, in the field's words."""

from collections.abc import Callable, Iterator, Mapping
from enum import IntEnum
from functools import partial
from itertools import combinations
from typing import Literal, NamedTuple

import sympy

from theorycheck.core.arguments import Names
from theorycheck.identify.known.diagram import diagram_of, reachable
from theorycheck.models.constraints import Constraints, Edge
from theorycheck.models.looks import PLAIN
from theorycheck.models.model import (
    Model,
    arcs_of,
    changed,
    constraints_of,
    contents_of,
    expanded,
    gaussian_errors,
    vertex_of,
    with_gaussian,
)
from theorycheck.models.names import arc_text, edge_symbol_name, edge_text, fresh_name, name_text

ChangeKind = Literal[
    "observe", "instrument", "indicator", "rule out", "fix", "tie", "unconfound", "one cause", "non-gaussian"
]
# Edges that have one weight: a tie, or a single edge.
Tie = tuple[Edge, ...]
# Whether it might help to know these weights, or that they are equal.
Doubts = Callable[[Tie], bool]

_CHILD_OF = {"latent": "a proxy", "measured": "a second measurement", "observed": "a further effect"}


class Preference(IntEnum):
    """The order in which a researcher would try changes: a convention, new data, and last new assumptions."""

    SCALE = 0
    INSTRUMENT = 1
    OBSERVATION = 2
    INDICATOR = 3
    OTHER_CAUSE = 4
    ONE_CAUSE = 5
    NON_GAUSSIAN = 6
    EXCLUSION = 7
    NO_CONFOUNDING = 8
    KNOWN_WEIGHT = 9
    TIE = 10


class Change(NamedTuple):
    """`apply` builds the changed model. `subject` is the variable, the edge or the two edges concerned."""

    kind: ChangeKind
    subject: Names
    words: str
    preference: Preference
    apply: Callable[[], Model]


class Changes:
    """The changes to a model that might identify an effect."""

    def __init__(self, model: Model, cause: str, outcome: str) -> None:
        self._model, self._graph, self._constraints = model, diagram_of(model), constraints_of(model)
        self._cause, self._outcome = cause, outcome
        self._source, self._target = (vertex_of(self._graph.model, name) for name in (cause, outcome))

    def _changed(
        self,
        edges: Mapping[Edge, sympy.Expr],
        observed: str | None = None,
        constraints: Constraints | None = None,
        without: Edge | None = None,
    ) -> Model:
        model = self._model
        kinds = model.kinds if observed is None else {**model.kinds, observed: "observed"}
        arcs = {pair: value for pair, value in arcs_of(model).items() if pair != without}
        kept = (constraints or self._constraints).kept(kinds, edges, arcs)
        return changed(model, kinds=kinds, edges=edges, arcs=arcs, constraints=kept, looks=PLAIN)

    def _of_noises(self) -> Iterator[Change]:
        model, arcs = self._model, list(arcs_of(self._model))
        for pair in arcs:
            words = f"rule out {arc_text(*pair)} (no confounding of the two)"
            apply = partial(self._changed, model.edges, without=pair)
            yield Change("unconfound", pair, words, Preference.NO_CONFOUNDING, apply)
        if arcs:
            which = arc_text(*arcs[0]) if len(arcs) == 1 else "each <->"
            words = f"assume that {which} is one hidden cause that acts linearly on just its two ends"
            yield Change("one cause", (), words, Preference.ONE_CAUSE, partial(expanded, model))
        for name in sorted({name for name, _ in contents_of(model).gaussian}):
            words = f"assume that {name_text(name)} has no Gaussian noise"
            apply = partial(with_gaussian, model, model.gaussian - {name}, gaussian_errors(model) - {name})
            yield Change("non-gaussian", (name,), words, Preference.NON_GAUSSIAN, apply)

    def _with_edge(self, edge: Edge, new: str) -> Model:
        weight = fresh_name(edge_symbol_name(*edge), {symbol.name for symbol in self._model.symbols})
        return self._changed({**self._model.edges, edge: sympy.Symbol(weight)}, new)

    def _with_parent(self, name: str) -> Change:
        new = fresh_name("I", self._model.kinds)
        if name == self._cause:
            role, preference = "an instrument", Preference.INSTRUMENT
        else:
            role, preference = "a variable", Preference.OTHER_CAUSE
        words = f"observe {role} {new} that acts on {name_text(name)} alone"
        return Change("instrument", (name,), words, preference, partial(self._with_edge, (new, name), new))

    def _with_child(self, name: str) -> Change:
        new = fresh_name("P", self._model.kinds)
        words = f"observe {_CHILD_OF[self._model.kinds[name]]} {new} of {name_text(name)} alone"
        return Change(
            "indicator", (name,), words, Preference.INDICATOR, partial(self._with_edge, (name, new), new)
        )

    def _observing(self, name: str) -> Change:
        if self._model.kinds[name] == "measured":
            words = f"measure {name_text(name)} without error"
        else:
            words = f"observe {name_text(name)} exactly"
        apply = partial(self._changed, self._model.edges, name)
        return Change("observe", (name,), words, Preference.OBSERVATION, apply)

    def _ruling_out(self, edge: Edge) -> Change:
        edges = dict(self._model.edges)
        del edges[edge]
        words = f"rule out the edge {edge_text(*edge)} (an exclusion restriction)"
        return Change("rule out", edge, words, Preference.EXCLUSION, partial(self._changed, edges))

    def _fixing(self, tie: Tie) -> Change:
        fixed, tied, others = self._constraints
        constraints = Constraints.of(fixed.union(tie), (t for t in tied if tie[0] not in t), others)
        edge, parent = edge_text(*tie[0]), tie[0][0]
        if parent in (self._cause, self._outcome) and self._graph.is_rescalable(
            vertex_of(self._graph.model, parent)
        ):
            words, preference = (
                f"fix the weight of {edge} to set the scale of {name_text(parent)}",
                Preference.SCALE,
            )
        else:
            words, preference = f"know the weight of {edge}, and fix it", Preference.KNOWN_WEIGHT
        return Change(
            "fix", tie[0], words, preference, partial(self._changed, self._model.edges, None, constraints)
        )

    def _tying(self, first: Tie, second: Tie) -> Change:
        fixed, tied, others = self._constraints
        ties = [*(tie for tie in tied if first[0] not in tie and second[0] not in tie), first + second]
        edges = {**self._model.edges, **dict.fromkeys(second, self._model.edges[first[0]])}
        words = (
            f"know that {edge_text(*first[0])} and {edge_text(*second[0])} have the same weight, and tie them"
        )
        apply = partial(self._changed, edges, None, Constraints.of(fixed, ties, others))
        return Change("tie", first[0] + second[0], words, Preference.TIE, apply)

    def _is_on_a_path(self, edge: Edge) -> bool:
        graph, source, target = self._graph, self._source, self._target
        parent, child = graph.links[graph.link_of[edge]][:2]
        if not graph.reach[source] >> parent & graph.reach[child] >> target & 1:
            return False
        # Within a loop, an edge may be reached only by passing through a variable twice.
        return not graph.reach[child] >> parent & 1 or (
            parent in reachable(source, graph.children, {child, target})
            and target in reachable(child, graph.children, {source, parent})
        )

    def _is_the_effect(self, tie: Tie) -> bool:
        carriers = [p for p in self._graph.parents[self._target] if self._graph.reach[self._source] >> p & 1]
        return (self._cause, self._outcome) in tie and len(carriers) == 1

    def single(self, doubted: Doubts) -> Iterator[Change]:
        """Every change, but for knowledge of the effect itself or of weights that are not `doubted`."""
        model, (fixed, tied, others) = self._model, self._constraints
        # The cause comes first, since an instrument for it is what most people look for.
        names = sorted(model.causal_order, key=lambda name: name != self._cause)
        yield from map(self._with_parent, names)
        yield from map(self._with_child, names)
        yield from (self._observing(name) for name in names if model.kinds[name] != "observed")
        yield from (self._ruling_out(edge) for edge in model.edges if not self._is_on_a_path(edge))
        yield from self._of_noises()
        tie_of = {edge: tuple(sorted(tie)) for tie in tied for edge in tie}
        free = dict.fromkeys(tie_of.get(edge, (edge,)) for edge in model.edges if edge not in fixed)
        yield from (self._fixing(tie) for tie in free if doubted(tie) and not self._is_the_effect(tie))
        # A tie changes the second weight, so one that another constraint binds is left alone.
        bound = {part for other in others for part in other.parameters}
        loose = sorted(filter(bound.isdisjoint, free), key=lambda tie: not self._is_on_a_path(tie[0]))
        yield from (self._tying(a, b) for a, b in combinations(loose, 2) if doubted(a + b))
