"""Gathers the marks and constraints of a model that is being read, and holds its weights to them."""

from collections.abc import Iterable, Mapping
from fractions import Fraction

import sympy

from theorycheck.algebra.weights import weight_text
from theorycheck.core.errors import LimitError, TheoryCheckError, listed, quoted
from theorycheck.graphs.components import joined
from theorycheck.models.constrained.inequalities import Conflict
from theorycheck.models.constrained.region import Region
from theorycheck.models.constrained.solving import SolvedParameters
from theorycheck.models.constrained.text import (
    constraint_text,
    fixed_arcs,
    known_value,
    on_present,
    parameter_text,
    term_text,
)
from theorycheck.models.constraints import (
    Arcs,
    Constraint,
    Constraints,
    Edge,
    Kinds,
    Parameter,
    Stated,
    Weights,
    covariance,
    is_variance,
    parameters_in,
)
from theorycheck.models.contents import Contents
from theorycheck.models.language.places import placed
from theorycheck.models.marks import read_edge_mark
from theorycheck.models.names import edge_text


def by_parameter(edges: Arcs, arcs: Arcs) -> dict[Parameter, Stated]:
    """The covariances and the weights together."""
    return dict([*((covariance(*pair), value) for pair, value in arcs.items()), *edges.items()])


class StatedConstraints:
    """Each fixed edge, fixed `<->`, tied edge and other constraint, with the place that states it."""

    def __init__(self) -> None:
        self.fixed: dict[Parameter, object] = {}
        self.tied: dict[Edge, object] = {}
        self.others: dict[Constraint, object] = {}
        self._groups: dict[object, list[Edge]] = {}
        self._unlabelled: set[Edge] = set()

    def mark(self, edge: Edge, key: str, value: object, place: object, *, bidirected: bool = False) -> None:
        """Take the attribute `fixed` or `tied`. With no label, a tie holds the edges of one `place`."""
        said = read_edge_mark(key.lower(), value)
        if said and key.lower() == "fixed":
            self.fixed[covariance(*edge) if bidirected else edge] = place
        elif said and bidirected:
            raise TheoryCheckError(
                f"{key} marks a directed edge: for equal covariances, "
                'write assume="beta(A <-> B) == beta(C <-> D)"'
            )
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
        return joined(self.tied, [*self._groups.values(), *more])

    def shared_weight(self, tie: list[Edge], weights: Arcs) -> Stated:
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

    def require_fixed_weights(self, weights: dict[Parameter, Stated]) -> None:
        """A fixed covariance becomes one of the other constraints."""
        for part, place in self.fixed.items():
            if (value := weights[part]) is None:
                with placed(place):
                    raise TheoryCheckError(
                        f"{parameter_text(part)} is fixed, but has no weight: give it one, "
                        "as in [beta=1, fixed]"
                    )
            if len(part) == 3:
                self.others[known_value(part, value)] = place

    def constraints(self, kinds: Kinds, edges: Weights, arcs: Arcs, absent: list[Parameter]) -> Constraints:
        """The constraints on the finished `edges`. Those that are `absent` were given the weight 0."""
        alike: dict[sympy.Expr, list[Edge]] = {}
        for edge in self._unlabelled.intersection(edges):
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
        others, present = {}, parameters_in(kinds, edges, arcs)
        for constraint, place in self.others.items():
            with placed(place):
                for part in constraint.parameters:
                    if part not in present and part not in absent:
                        fault = "measured" if is_variance(part) and part[0] in kinds else "in the model"
                        raise TheoryCheckError(
                            f"a constraint names {parameter_text(part)}, which is not {fault}"
                        )
                if left := on_present(constraint, present):
                    others[left] = place
        self.others = others
        return Constraints.of(edges.keys() & self.fixed, ties, others)


def require_sound(contents: Contents, places: Mapping[Constraint, object] = {}) -> Contents:
    """Refuse constraints that are proved to be contradictory, or likely to be misread."""
    if not (others := contents.constraints.others):
        return contents
    _require_plain_symbols(contents, places)
    try:
        solved = SolvedParameters(contents)
        if contents.arcs:
            Region(solved).point(lambda _: Fraction(2), distinct=False)
    except LimitError:
        pass  # Nothing is proved, and whatever needs the solution says so.
    except Conflict as conflict:
        raise _contradiction(
            [other for other in others if other in conflict.origins], conflict, places
        ) from None
    return contents


def _contradiction(
    named: list[Constraint], conflict: Conflict, places: Mapping[Constraint, object]
) -> TheoryCheckError:
    texts = [constraint_text(other) + (f" ({places[other]})" if places.get(other) else "") for other in named]
    # The other origins are the signs of variances, and the entries of the noises' covariance matrix.
    unstated = conflict.origins.difference(named)
    arcs = sorted(parameter_text(p) for p in unstated if type(p) is tuple and len(p) == 3)
    if arcs:
        why = f", as the variances are then too small for the covariance of {listed(arcs)}"
    elif unstated:
        why = ", as a variance is not negative, nor 0 at a <->"
    elif any(other.symbols or not all(map(is_variance, other.parameters)) for other in named):
        why = " for the model's weights, whose symbols stand for any numbers"
    else:
        why = ""
    if len(named) > 1:
        return TheoryCheckError(f"these constraints cannot all hold{why}: {listed(texts)}")
    place = f"{places[named[0]]}: " if places.get(named[0]) else ""
    return TheoryCheckError(f"{place}the model does not obey its constraint {constraint_text(named[0])}{why}")


def _require_plain_symbols(contents: Contents, places: Mapping[Constraint, object]) -> None:
    """A symbol in a constraint is a known number, which a variable's name or a free weight is not."""
    fixed, _, others = contents.constraints
    known = fixed_arcs(contents.arcs, others)
    given = {*map(contents.edges.get, fixed), *map(contents.arcs.get, known)}
    weights = by_parameter(contents.edges, contents.arcs)
    meant = {weight: part for part, weight in weights.items() if weight not in given}
    meant |= {sympy.Symbol(name): (name,) for name in contents.kinds}
    for other in others:
        for symbol in sorted(other.symbols & meant.keys(), key=str):
            part = meant[symbol]
            if other not in known.values() and (len(part) == 1 or other != known_value(part, symbol)):
                what, or_else = (
                    ("a variable", "give a known number another name")
                    if len(part) == 1
                    else (f"the weight of {parameter_text(part)}", "mark that as fixed if it is known")
                )
                with placed(places.get(other)):
                    raise TheoryCheckError(
                        f"in {constraint_text(other)}, {symbol} is {what}: "
                        f"write {term_text(part)}, or {or_else}"
                    )
