"""Gathers the marks and constraints of a model that is being read, and holds its weights to them."""

from collections.abc import Iterable, Mapping

import sympy

from theorycheck.algebra.weights import weight_text
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.graphs.components import joined
from theorycheck.models.constrained.text import obeyed, parameter_text
from theorycheck.models.constraints import (
    Arcs,
    Constraint,
    Constraints,
    Edge,
    Kinds,
    Parameter,
    Stated,
    StatedWeights,
    Weights,
    parameters_in,
)
from theorycheck.models.language.places import placed
from theorycheck.models.marks import read_edge_mark
from theorycheck.models.names import edge_text


class StatedConstraints:
    """Each fixed edge, tied edge and other constraint, with the place that states it."""

    def __init__(self) -> None:
        self.fixed: dict[Edge, object] = {}
        self.tied: dict[Edge, object] = {}
        self.others: dict[Constraint, object] = {}
        self._groups: dict[object, list[Edge]] = {}
        self._unlabelled: set[Edge] = set()

    def mark(self, edge: Edge, key: str, value: object, place: object, *, bidirected: bool = False) -> None:
        """Take the attribute `fixed` or `tied`. With no label, a tie holds the edges of one `place`."""
        said = read_edge_mark(key.lower(), value)
        if said and bidirected:
            raise TheoryCheckError(f"{key} marks a directed edge: name the hidden cause, and mark its edges")
        if said and key.lower() == "fixed":
            self.fixed[edge] = place
        elif said:
            self.tie([edge], (place,) if said is True else said, place, by_weight=said is True)

    def tie(self, edges: Iterable[Edge], key: object, place: object, *, by_weight: bool = False) -> None:
        """Tie edges to the others of that `key` and, if `by_weight`, to any such tie of the same weight."""
        for edge in edges:
            self.tied[edge] = place
            self._groups.setdefault(key, []).append(edge)
            if by_weight:
                self._unlabelled.add(edge)

    def ties(self, *more: list[Edge]) -> list[list[Edge]]:
        edges = list(self.tied)
        number = {edge: index for index, edge in enumerate(edges)}
        groups = [[number[edge] for edge in group] for group in (*self._groups.values(), *more)]
        return [[edges[index] for index in tie] for tie in joined(range(len(edges)), groups)]

    def shared_weight(self, tie: list[Edge], weights: Mapping[Edge, Stated]) -> Stated:
        """The one weight that the edges of a tie are given, if any."""
        given = {weight: edge for edge in tie if (weight := weights[edge]) is not None}
        if len(given) > 1:
            (a, first), (b, second) = list(given.items())[:2]
            with placed(self.tied[second] or self.tied[first]):
                raise TheoryCheckError(
                    f"{edge_text(*first)} and {edge_text(*second)} are tied, but have different weights: "
                    f"{quoted(weight_text(a))} and {quoted(weight_text(b))}"
                )
        return next(iter(given), None)

    def require_fixed_weights(self, weights: StatedWeights) -> None:
        for edge, place in self.fixed.items():
            if weights[edge] is None:
                with placed(place):
                    raise TheoryCheckError(
                        f"{edge_text(*edge)} is fixed, but has no weight: give it one, as in [beta=1, fixed]"
                    )

    def constraints(self, kinds: Kinds, edges: Weights, arcs: Arcs, absent: list[Parameter]) -> Constraints:
        """The constraints on the finished `edges`. Those that are `absent` were given the weight 0."""
        alike: dict[sympy.Expr, list[Edge]] = {}
        for edge in self._unlabelled & edges.keys():
            alike.setdefault(edges[edge], []).append(edge)
        ties = [tie for tie in self.ties(*alike.values()) if tie[0] in edges]
        for edge in (tie[0] for tie in ties if len(tie) == 1):
            if edge in self._unlabelled:  # The likely fault is its weight, so name an edge that it may mean.
                meant = [tie[0] for tie in sorted(ties, key=len) if edge != tie[0] in self._unlabelled]
                self.shared_weight([edge, *meant[:1]], edges)
            with placed(self.tied[edge]):
                raise TheoryCheckError(
                    f"{edge_text(*edge)} is tied to no other edge: tied edges have the same weight, "
                    "or else the same label, as in [tied=a]"
                )
        others, known = [], parameters_in(kinds, edges, arcs).union(absent)
        for constraint, place in self.others.items():
            with placed(place):
                for part in constraint.parameters:
                    if part not in known:
                        raise TheoryCheckError(
                            f"a constraint names {parameter_text(part)}, which is not in the model"
                        )
                others.append(obeyed(constraint, edges, arcs))
        return Constraints.of(self.fixed.keys() & edges.keys(), ties, filter(None, others))
