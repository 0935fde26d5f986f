"""What can be estimated on a given graph, and from which order of cumulants. No data come into it."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.core.numerics import LEAST_FLOAT, Floats
from theorycheck.estimate.data import MOST_COLUMNS
from theorycheck.estimate.given.equations import (
    Equations,
    Layout,
    Quantity,
    entry,
    rescaled,
    total_effect,
)
from theorycheck.estimate.given.problem import Family, State
from theorycheck.estimate.matching.cumulants import generic_cumulants
from theorycheck.identify.dispatch import check
from theorycheck.identify.known.covariances.answers import covariances_of
from theorycheck.identify.known.covariances.parameters import symbol_of
from theorycheck.identify.known.diagram import diagram_of
from theorycheck.identify.known.identified_sets import Count, IdentifiedSet
from theorycheck.identify.known.report import KnownReport, weight_up_to_scale
from theorycheck.identify.question import Question
from theorycheck.models.constraints import Edge
from theorycheck.models.looks import PLAIN
from theorycheck.models.model import Model, changed
from theorycheck.models.names import edge_symbol_name, edge_text, fresh_name

ORDERS = (2, 3, 4)
# With the Jacobian's columns of length 1, a smaller singular value is zero, and so is a smaller drift.
_FLAT, _STILL = 1e-10, 1e-6
# The sizes of the unknowns at the point where ranks are taken. They keep a loop far from singular.
_GENERIC_SIZES = 0.4, 0.9


class Target(NamedTuple):
    """A weight or a total effect. `valued` says how many values the graph leaves it.

    `order` is the lowest that leaves finitely many. `spread` asks the engine for its rivals. The latents
    that are `rescaled` have no scale, and are given the variance 1.
    """

    ends: Edge
    quantity: Quantity
    order: int | None
    valued: Count
    spread: partial[IdentifiedSet]
    rescaled: tuple[str, ...] = ()
    has_formula: bool = False

    @property
    def subject(self) -> str:
        is_weight = self.spread.func is weight_up_to_scale
        return edge_text(*self.ends) if is_weight else Question("effect", self.ends).subject()


class _Flatness(NamedTuple):
    """The Jacobian's `rank` at a generic point, and the directions in which the statistics stand still."""

    family: Family
    state: State
    rank: int
    lengths: Floats
    directions: Floats


def _of_effect(ends: Edge, report: KnownReport) -> IdentifiedSet:
    return report.effect(*ends).spread


class Plan:
    """`generic` is the graph with a symbol of its own for each free weight."""

    def __init__(self, graph: Model) -> None:
        for edge in sorted(graph.fixed):
            if not graph.edges[edge].is_Rational:
                weight = quoted(graph.edges[edge])
                raise TheoryCheckError(
                    f"{edge_text(*edge)} is fixed at {weight}, but a fit needs a number there"
                )
        self.graph, self.diagram = graph, diagram_of(graph)
        self.layout = Layout(graph)
        self.node = {name: node for node, name in enumerate(graph.causal_order)}
        self.generic = graph if (generic := self.model({})) == graph else generic
        self.orders = ORDERS if len(self.layout.seen) <= MOST_COLUMNS else ORDERS[:1]
        self._flat: dict[int, _Flatness] = {}

    def __reduce__(self) -> tuple[type["Plan"], tuple[Model]]:
        return Plan, (self.graph,)

    @cached_property
    def _symbols(self) -> dict[int, sympy.Expr]:
        parameters, edges, taken = self.layout.parameters, list(self.graph.edges), set[str]()
        symbols: dict[int, sympy.Expr] = {}
        for number in [*range(len(edges)), *self.layout.free[: self.layout.moved]]:
            if number not in parameters.definitions and number not in symbols:
                name = fresh_name(edge_symbol_name(*edges[number]) if number < len(edges) else "v", taken)
                taken.add(name)
                symbols[number] = sympy.Symbol(name)
        return symbols

    def model(self, values: Mapping[int, sympy.Expr], notices: tuple[str, ...] = ()) -> Model:
        """The graph with `values` for some free parameters, by their numbers, and symbols for the rest."""
        graph, definitions = self.graph, self.layout.parameters.definitions
        free = {**self._symbols, **values}
        known = {symbol_of(number): value for number, value in free.items()}
        weights = (free[n] if n in free else definitions[n].xreplace(known) for n in range(len(graph.edges)))
        exact = (weight if weight.is_Atom else WeightReader().read(weight) for weight in weights)
        edges = dict(zip(graph.edges, exact, strict=True))
        if zero := [edge for edge, weight in edges.items() if weight == 0]:
            raise TheoryCheckError(
                f"the constraints make the weight of {edge_text(*zero[0])} zero: remove that edge"
            )
        notices = (*graph.notices, *notices)
        return changed(graph, edges=edges, notices=notices, looks=PLAIN, arcs={})

    @cached_property
    def report(self) -> KnownReport:
        return check(self.generic, given="graph")

    def _flatness(self, order: int) -> _Flatness:
        if order not in self._flat:
            random, size = np.random.default_rng(0), len(self.layout.seen)
            family = Family(Equations(self.layout, np.ones(size)), generic_cumulants(size, order, random))
            signs = random.choice([-1, 1], family.count)
            state = family.state(
                random.uniform(*_GENERIC_SIZES, family.count) * signs, family.cumulants.basis
            )
            jacobian = family.jacobian(state)
            lengths = np.linalg.norm(jacobian, axis=0) + LEAST_FLOAT
            lengths[lengths < _FLAT * lengths.max()] = lengths.max()
            _, sizes, axes = np.linalg.svd(jacobian / lengths, full_matrices=len(jacobian) < family.count)
            rank = int((sizes > _FLAT * sizes[0]).sum())
            self._flat[order] = _Flatness(family, state, rank, lengths, axes[rank:])
        return self._flat[order]

    @cached_property
    def _covariances_suffice(self) -> bool:
        return covariances_of(self.generic).unidentified() == ()

    def rank(self, order: int) -> int:
        """How many of the unknowns the statistics determine."""
        return (
            len(self.layout.free) if order == 2 and self._covariances_suffice else self._flatness(order).rank
        )

    def is_settled(self, quantity: Quantity, order: int) -> bool:
        """Whether the cumulants up to `order` leave finitely many values, for noises of generic shapes."""
        if self._covariances_suffice:
            return True
        flat = self._flatness(order)
        value, slopes = flat.family.reading(quantity, flat.state.point)
        drift = np.linalg.norm(flat.directions @ (slopes / flat.lengths))
        return bool(drift <= _STILL * max(float(np.linalg.norm(slopes / flat.lengths)), _STILL * abs(value)))

    def _lowest(self, quantity: Quantity) -> int | None:
        return next((order for order in self.orders if self.is_settled(quantity, order)), None)

    def _invariant(self, factor: float) -> frozenset[int]:
        """The latents that can be multiplied by `factor` and still obey every equation."""
        layout = self.layout
        pinned = {node for link in self.diagram.links if link.is_fixed for node in link[:2]}
        if not (loose := [node for node in layout.latents if node not in pinned]):
            return frozenset()
        equations = Equations(layout, np.ones(len(layout.seen)))
        here = equations.at(np.random.default_rng(0).uniform(*_GENERIC_SIZES, len(layout.free)))
        changes = ((node, layout.factors(node, factor)) for node in loose)
        return frozenset(
            node
            for node, change in changes
            if np.allclose(
                equations.at(here.free * change[layout.free_places]).entries, here.entries * change, atol=0
            )
        )

    @cached_property
    def unscaled(self) -> frozenset[int]:
        return self._invariant(2)

    @cached_property
    def unsigned(self) -> frozenset[int]:
        return self._invariant(-1)

    def leads(self, cause: str, outcome: str) -> bool:
        return cause != outcome and bool(self.diagram.reach[self.node[cause]] >> self.node[outcome] & 1)

    def _target(self, ends: Edge, quantity: Quantity, spread: partial[IdentifiedSet]) -> Target:
        count = spread(self.report).count
        return Target(ends, quantity, None if count == "infinite" else self._lowest(quantity), count, spread)

    def _weight(self, edge: Edge) -> Target:
        quantity: Quantity = partial(entry, self.layout.place[self.diagram.link_of[edge]])
        spread = partial(weight_up_to_scale, edge)
        if covariances_of(self.generic).weight(*edge).count == "one":
            return Target(edge, quantity, 2, "one", spread, has_formula=True)
        ends = {self.node[name]: power for name, power in zip(edge, (0.5, -0.5), strict=True)}
        if powers := {node: power for node, power in ends.items() if node in self.unscaled}:
            quantity = partial(rescaled, quantity, powers)
        names = tuple(self.diagram.names[node] for node in powers)
        return self._target(edge, quantity, spread)._replace(rescaled=names)

    @cached_property
    def weights(self) -> dict[Edge, Target]:
        """The edges that are neither fixed nor half of a `<->`."""
        edges = (edge for edge in self.graph.edges if self.node[edge[0]] not in self.layout.arcs)
        return {edge: self._weight(edge) for edge in edges if edge not in self.graph.fixed}

    def effect(self, cause: str, outcome: str) -> Target:
        ends, nodes = (cause, outcome), (self.node[cause], self.node[outcome])
        quantity, spread = partial(total_effect, *nodes), partial(_of_effect, ends)
        if self._covariances_suffice and nodes[0] not in self.layout.arcs and self.have_formulas:
            return Target(ends, quantity, 2, "one", spread, has_formula=True)
        target = self._target(ends, quantity, spread)
        if nodes[0] in self.layout.arcs and self.leads(cause, outcome):
            return target._replace(order=None)
        return target

    @cached_property
    def have_formulas(self) -> bool:
        return all(target.has_formula for target in self.weights.values())

    @cached_property
    def goals(self) -> list[Target]:
        """What has finitely many values: weights, and effects that pass through latents with open ones."""
        targets = list(self.weights.values())
        loose = [target.ends for target in targets if target.rescaled or target.order != 2]
        hidden = {name for edge in loose for name in edge if self.graph.kinds[name] == "latent"}
        causes = dict.fromkeys(
            parent for parent, child in self.graph.edges if child in hidden and parent not in hidden
        )
        outcomes = dict.fromkeys(
            child for parent, child in self.graph.edges if parent in hidden and child not in hidden
        )
        targets += [
            self.effect(cause, outcome)
            for cause in causes
            for outcome in outcomes
            if self.leads(cause, outcome)
        ]
        return [target for target in targets if target.order]

    @cached_property
    def lowest_order(self) -> int:
        """A weight that has a value only by a convention raises the order only if there is nothing else."""
        proper = [target for target in self.goals if not target.rescaled] or self.goals
        return max((target.order or 2 for target in proper), default=2)
