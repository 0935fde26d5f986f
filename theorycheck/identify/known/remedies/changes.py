"""The single changes that a researcher could make or assume, in the field's words."""

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations
from typing import Literal, NamedTuple

import sympy

from theorycheck.graphs.components import strong_components
from theorycheck.identify.known.engine.diagram import Diagram, diagram_of
from theorycheck.models.constraints import Constraints, Edge
from theorycheck.models.model import Model, build_model, constraints_of, vertex_of
from theorycheck.models.names import edge_symbol_name, edge_text, fresh_name, name_text

ChangeKind = Literal["observe", "instrument", "indicator", "rule out", "fix", "tie"]


class Change(NamedTuple):
    """`apply` builds the changed model. `subject` is the variable, the edge or the two edges concerned."""

    kind: ChangeKind
    subject: tuple[str, ...]
    words: str
    apply: Callable[[], Model]


def _changed(
    model: Model,
    kinds: Mapping[str, str] | None = None,
    edges: Mapping[Edge, sympy.Expr] | None = None,
    constraints: Constraints | None = None,
) -> Model:
    edges = model.edges if edges is None else edges
    marks = constraints_of(model) if constraints is None else constraints
    marks = marks.kept(lambda part: len(part) == 1 or part in edges)
    return build_model(
        {**model.kinds, **(kinds or {})}, edges, model.notices, model.roles, marks, bool(model.loops)
    )


def _observing(model: Model, name: str) -> Change:
    shown = name_text(name)
    words = (
        f"observe the latent {shown} exactly"
        if model.kinds[name] == "latent"
        else f"measure {shown} without error"
    )
    return Change("observe", (name,), words, lambda: _changed(model, {name: "observed"}))


def _with_neighbour(model: Model, name: str, *, as_parent: bool) -> Change:
    new = fresh_name("I" if as_parent else "P", model.kinds)
    edge, shown = (new, name) if as_parent else (name, new), name_text(name)

    def apply() -> Model:
        weight = sympy.Symbol(fresh_name(edge_symbol_name(*edge), {symbol.name for symbol in model.symbols}))
        return _changed(model, {new: "observed"}, {**model.edges, edge: weight})

    if as_parent:
        return Change("instrument", (name,), f"observe an instrument {new} that acts on {shown} alone", apply)
    role = {"latent": "a proxy", "measured": "a second measurement", "observed": "a further effect"}[
        model.kinds[name]
    ]
    return Change("indicator", (name,), f"observe {role} {new} of {shown} alone", apply)


def _ruling_out(model: Model, edge: Edge) -> Change:
    def apply() -> Model:
        return _changed(
            model, edges={other: weight for other, weight in model.edges.items() if other != edge}
        )

    return Change("rule out", edge, f"rule out the edge {edge_text(*edge)} (an exclusion restriction)", apply)


def _fixing(model: Model, tie: tuple[Edge, ...]) -> Change:
    def apply() -> Model:
        fixed, tied, others = constraints_of(model)
        return _changed(
            model, constraints=Constraints.of(fixed.union(tie), (t for t in tied if tie[0] not in t), others)
        )

    return Change("fix", tie[0], f"know the weight of {edge_text(*tie[0])}, and fix it", apply)


def _tying(model: Model, first: tuple[Edge, ...], second: tuple[Edge, ...]) -> Change:
    def apply() -> Model:
        fixed, tied, others = constraints_of(model)
        ties = [*(tie for tie in tied if first[0] not in tie and second[0] not in tie), (*first, *second)]
        edges = {**model.edges, **dict.fromkeys(second, model.edges[first[0]])}
        return _changed(model, edges=edges, constraints=Constraints.of(fixed, ties, others))

    words = f"know that {edge_text(*first[0])} and {edge_text(*second[0])} have the same weight, and tie them"
    return Change("tie", (*first[0], *second[0]), words, apply)


def _reaches(graph: Diagram, start: int, end: int, avoided: set[int]) -> bool:
    parts = strong_components({start} - avoided, lambda node: set(graph.children[node]) - avoided)
    return any(end in part for part in parts)


def single_changes(
    model: Model, cause: str, outcome: str, doubted: Callable[[tuple[Edge, ...]], bool]
) -> Iterator[Change]:
    """Every change, but for knowledge of weights that are not `doubted`, which would exclude no rival."""
    graph, constraints = diagram_of(model), constraints_of(model)
    source, target = vertex_of(model, cause), vertex_of(model, outcome)

    def is_on_a_path(edge: Edge) -> bool:
        parent, child = (vertex_of(model, name) for name in edge)
        if not graph.reach[source] >> parent & graph.reach[child] >> target & 1:
            return False
        # Within a loop, an edge may be reached only by passing through a variable twice.
        return not graph.reach[child] >> parent & 1 or (
            _reaches(graph, source, parent, {child, target})
            and _reaches(graph, child, target, {source, parent})
        )

    # The cause comes first, since an instrument for it is what most people look for.
    names = sorted(model.causal_order, key=lambda name: name != cause)
    yield from (_with_neighbour(model, name, as_parent=True) for name in names)
    yield from (_with_neighbour(model, name, as_parent=False) for name in names)
    yield from (_observing(model, name) for name in names if model.kinds[name] != "observed")
    yield from (_ruling_out(model, edge) for edge in model.edges if not is_on_a_path(edge))
    tie_of = {edge: tuple(sorted(tie)) for tie in constraints.tied for edge in tie}
    free = list(
        dict.fromkeys(tie_of.get(edge, (edge,)) for edge in model.edges if edge not in constraints.fixed)
    )
    yield from (_fixing(model, tie) for tie in free if doubted(tie))
    # A tie changes the second weight, so one that another constraint binds is left alone.
    bound = {part for other in constraints.others for part in other.parameters}
    loose = sorted((tie for tie in free if bound.isdisjoint(tie)), key=lambda tie: not is_on_a_path(tie[0]))
    yield from (
        _tying(model, first, second) for first, second in combinations(loose, 2) if doubted(first + second)
    )
