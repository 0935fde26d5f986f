"""What a rival has to do, as polynomial equations. docs/known-graph.md has the definition.

The unknowns are the free weights B, and the covariances S that involve a hidden node. An entry of
M = (I - B) S is zero if no half-trek joins its row to its column (Foygel, Draisma and Drton 2012), and
M (I - B)ᵀ is the covariance matrix Ω of the noises. A clique of the `<->` carries a direction d if some
vector x equals d on the seen nodes, and (I - B) x is zero off the clique. Without hidden nodes that is the
condition of Tramontano, Drton and Etesami (2024); with them it is ours.

Each latent is given a unit in which its column or one of its weights is known, which keeps most equations
linear. A quantity is then converted back.

Every equation and unknown has a name, by which the verifier builds it anew.
"""

from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from functools import cached_property, partial, reduce
from itertools import chain, islice
from typing import Any

import sympy

from theorycheck.algebra.elimination import plus_multiple
from theorycheck.algebra.fields import Field
from theorycheck.algebra.ideals import (
    Equation,
    Ideal,
    Polynomial,
    add_product,
    constant,
    determinant,
    times,
)
from theorycheck.core import limits
from theorycheck.graphs.dag import Vertices, bits, mask_of, reached_through
from theorycheck.identify.known.polynomial.graph import (
    FIRST,
    Estimand,
    InequalityName,
    MixedGraph,
    Noises,
    Truth,
)
from theorycheck.models.constraints import Parameter, is_effect, is_seen_covariance, placeholder

# ("source", source) is met by the names of a clique, ("noise", node) by a source or by None for a zero
# column, and ("scale", latent) by its first child with a weight that is not zero, or by None.
Demand = tuple[str, Any]
Option = Any
Choices = dict[Demand, Option]
# An inequality by name, and an expression in the truth's symbols that is too small for it to equal.
Bound = tuple[InequalityName, sympy.Expr]


def scale_options(graph: MixedGraph, truth: Truth, latent: str) -> list[Option]:
    """The children of which the first with a weight sets the unit, and None if all weights may be zero.

    A seen child has a weight if it has no other parent or `<->`, and covaries with what it does not cause.
    """
    children = sorted(graph.children[graph.place[latent]], key=graph.names.__getitem__)
    for child in children:
        if child in graph.seen and len(graph.parents[child]) == 1 and not graph.siblings[child]:
            true = {node: truth.graph.rows[name] for name, node in graph.rows.items()}
            if any(
                truth.covariances[true[child], true[node]]
                for node in true
                if not graph.reach[child] >> node & 1
            ):
                return [graph.names[child]]
    return [*(graph.names[child] for child in children), None]


class Equations:
    """The equations on `graph` for the data of `truth`, in the field of that unless another is given."""

    def __init__(self, graph: MixedGraph, truth: Truth, field: Field | None = None) -> None:
        self.graph, self.truth, self.field, self.budget = graph, truth, field or truth.field, truth.budget
        self.unknowns: dict[Hashable, int] = {}
        self._one = constant(self.field.one)
        # Later unknowns are eliminated first, so the weights come first.
        leaders = {edge: min(tie) for tie in graph.constraints.tied for edge in tie}
        self._weights: dict[Parameter, Polynomial] = {}
        # The entries of I - B, by row.
        self._rows = [{node: self._one} for node in range(graph.size)]
        for parent, child, weight, is_fixed in graph.links:
            edge = graph.names[parent], graph.names[child]
            own = self._known(weight) if is_fixed else self._unknown("weight", *leaders.get(edge, edge))
            self._weights[edge], self._rows[child][parent] = own, {key: -value for key, value in own.items()}
        # On the true graph with no hidden node, the only unknowns of a row are the weights into it.
        self._is_plain = graph is truth.graph and len(graph.seen) == graph.size
        self._into = [[key[1] for entry in row.values() for key in entry if key[0]] for row in self._rows]
        self._true = [truth.graph.rows.get(graph.row_of.get(node, "")) for node in range(graph.size)]
        self._moments: dict[tuple[int, int], Polynomial] = {}

    def _unknown(self, *name: Hashable) -> Polynomial:
        return {(1, self.unknowns.setdefault(name, len(self.unknowns))): self.field.one}

    def _known(self, expression: sympy.Expr) -> Polynomial:
        return constant(self.field.element(expression, self.truth.known))

    def less(self, first: Polynomial, second: Polynomial) -> Polynomial:
        return plus_multiple(first, -self.field.one, second)

    def _non_zero(self, name: tuple[Hashable, ...], polynomial: Polynomial) -> Equation:
        """Rabinowitsch's trick."""
        return name, self.less(times(polynomial, self._unknown("inverse", name)), self._one)

    def _expanded(self, expression: sympy.Expr, terms: dict[sympy.Expr, Polynomial]) -> Polynomial:
        if expression in terms:
            return terms[expression]
        if not expression.has(*terms):
            return self._known(expression)
        parts = [self._expanded(part, terms) for part in expression.args]
        if expression.is_Add:
            return reduce(lambda a, b: plus_multiple(a, self.field.one, b), parts)
        return reduce(self._metered_product, parts if expression.is_Mul else parts[:1] * int(expression.exp))

    def _metered_product(self, first: Polynomial, second: Polynomial) -> Polynomial:
        self.budget.spend(len(first) * len(second) * (1 + max(first, default=[0])[0]))
        return times(first, second)

    def _in_terms(
        self, expression: sympy.Expr, terms: Sequence[Parameter], unscaled: Container[str] = ()
    ) -> Polynomial:
        if expression is FIRST:
            return self.term(terms[0], unscaled)
        return self._expanded(
            expression, {placeholder(n): self.term(term, unscaled) for n, term in enumerate(terms)}
        )

    @cached_property
    def _half_treks(self) -> list[int]:
        """For each node, the mask of those with which its noise can covary."""
        graph = self.graph
        masks = (
            reach | reached_through(mask_of(near), graph.reach)
            for near, reach in zip(graph.siblings, graph.reach, strict=True)
        )
        return [0 if node in graph.noiseless else mask for node, mask in enumerate(masks)]

    def _covariance(self, first: int, second: int) -> Polynomial:
        if (row := self._true[first]) is None or (column := self._true[second]) is None:
            return self._unknown("covariance", *sorted((self.graph.names[first], self.graph.names[second])))
        return constant(self.truth.covariances[row, column])

    def _applied(self, node: int, vector: Callable[[int], Polynomial]) -> Polynomial:
        """An entry of (I - B) times a vector."""
        total: Polynomial = {}
        for other, entry in self._rows[node].items():
            add_product(total, entry, vector(other))
        return total

    def _moment(self, noise: int, node: int) -> Polynomial:
        """An entry of M, as far as the half-trek equations leave it."""
        if not self._half_treks[noise] >> node & 1:
            return {}
        if (noise, node) not in self._moments:
            self._moments[noise, node] = self._applied(noise, partial(self._covariance, node))
        return self._moments[noise, node]

    def _noises(self, first: int, second: int) -> Polynomial:
        return self._applied(second, lambda node: self._moment(first, node))

    def term(self, term: Parameter, unscaled: Container[str] = ()) -> Polynomial:
        """A parameter or an effect in the model's own units, but for the latents that are left `unscaled`."""
        graph = self.graph
        if is_seen_covariance(term):
            return self._covariance(graph.rows[term[0]], graph.rows[term[2]])
        if term in graph.entries:
            found = self._noises(*graph.entries[term])
        else:
            found = (
                self._weights[term]
                if len(term) == 2
                else self._effect(graph.place[term[0]], graph.place[term[2]])
            )
        # A rescaled latent is the model's own times its unit.
        for name, is_cause in ((term[0], term not in graph.entries), (term[-1], False)):
            if name in graph.rescaled and name not in unscaled:
                found = times(
                    found,
                    self._unknown("unit", name) if is_cause else self._unknown("inverse", ("unit", name)),
                )
        return found

    def _effect(self, cause: int, node: int) -> Polynomial:
        if node == cause or not self.graph.reach[cause] >> node & 1:
            return self._one if node == cause else {}
        return self._unknown("effect", self.graph.names[cause], self.graph.names[node])

    def _of_covariances(self, is_solved: Callable[[int], bool]) -> Iterator[Equation]:
        """The half-trek equations come first, as they are of lower degree."""
        graph, names, half_treks, nodes = (
            self.graph,
            self.graph.names,
            self._half_treks,
            range(self.graph.size),
        )

        def is_met(row: int) -> bool:
            """The truth obeys an equation, and so does any rival once its unknowns have one value each."""
            return self._is_plain and all(map(is_solved, self._into[row]))

        for row in nodes:
            for column in bits(~half_treks[row] & (1 << graph.size) - 1):
                if is_met(row):
                    break
                yield (
                    ("half-trek", names[row], names[column]),
                    self._applied(row, partial(self._covariance, column)),
                )
        met = mask_of(filter(is_met, nodes))
        for column in nodes:
            for row in bits(half_treks[column] & (1 << column) - 1 & ~(met if met >> column & 1 else 0)):
                if half_treks[row] >> column & 1 and column not in graph.siblings[row]:
                    yield ("noises", names[row], names[column]), self._noises(row, column)

    def _of_constraints(self) -> Iterator[Equation]:
        graph = self.graph
        yield from (
            self._non_zero(("unit", name), self._unknown("unit", name)) for name in sorted(graph.rescaled)
        )
        for number, (parameters, expression, relation) in enumerate(graph.constraints.others):
            top, bottom = expression.as_numer_denom()
            if relation == "==":
                yield ("constraint", number), self._in_terms(top, parameters)
                if not bottom.is_Rational:
                    yield self._non_zero(("denominator", number), self._in_terms(bottom, parameters))

    @cached_property
    def base(self) -> Ideal:
        """The covariances and the constraints, but for I - B being invertible."""
        limits.enforce(self.graph.size, limits.SOLVER_NODES, "variables and errors for the solver")
        ideal = Ideal(self.field, self.budget)
        ideal.add(chain(self._of_constraints(), self._of_covariances(ideal.is_solved)))
        return ideal

    def invertible(self, ideal: Ideal) -> Ideal:
        """With a determinant for each loop."""
        for loop in self.graph.model.loops:
            place = {self.graph.place[name]: number for number, name in enumerate(loop)}
            name = "loop", min(loop)

            def build(rest: Callable[[Polynomial], Polynomial]) -> Polynomial:
                rows = [{place[k]: rest(v) for k, v in self._rows[n].items() if k in place} for n in place]  # noqa: B023
                return self._non_zero(name, determinant(rows, self.field.one, self.budget))[1]  # noqa: B023

            ideal = ideal.plus_built(name, build)
        return ideal

    def is_settled(self, edge: Parameter) -> bool:
        """A quick test that the linear equations of the covariances leave a weight one value."""
        is_scaled = self.graph.rescaled.isdisjoint(edge)
        return is_scaled and all(key[0] == 0 or self.base.is_solved(key[1]) for key in self._weights[edge])

    def function(self, estimand: Estimand) -> tuple[Polynomial, list[Equation]]:
        """A quantity as a polynomial, and the equations that define its further unknowns."""
        graph, equations = self.graph, list[Equation]()
        for term in estimand.terms:
            if is_effect(term):
                cause, outcome = graph.place[term[0]], graph.place[term[2]]
                for node in sorted(set(graph.between(cause, outcome)) - {cause}):
                    name = "effect", term[0], graph.names[node]
                    equations.append((name, self._applied(node, partial(self._effect, cause))))
        top = self._in_terms(estimand.top, estimand.terms, estimand.unscaled)
        if estimand.bottom is sympy.S.One:
            return top, equations
        quotient, bottom = (
            self._unknown("quotient"),
            self._in_terms(estimand.bottom, estimand.terms, estimand.unscaled),
        )
        equations.append((("quotient",), self.less(times(quotient, bottom), top)))
        return quotient, equations if estimand.unscaled else [
            *equations,
            self._non_zero(("divisor",), bottom),
        ]

    def signed(self, name: InequalityName) -> Polynomial:
        """A polynomial with the sign of an inequality's expression. A squared unit is left out."""
        parameters, expression, _ = self.graph.inequalities[name]
        ends = Counter(term[end] for term in parameters for end in (0, -1))
        squared = {"constraint": (), "product": [latent for latent, times in ends.items() if times % 2 == 0]}
        unscaled = squared.get(str(name[0]), self.graph.rescaled)
        return self._in_terms(sympy.Mul(*expression.as_numer_denom()), parameters, unscaled)

    def bound(self, number: int, bound: Bound) -> Equation:
        return self._non_zero(("bound", number), self.less(self.signed(bound[0]), self._known(bound[1])))

    def of_choices(self, choices: Choices) -> list[Equation]:
        return [equation for choice in choices.items() for equation in self._of_choice(*choice)]

    def _of_choice(self, demand: Demand, option: Option) -> Iterator[Equation]:
        graph, (kind, subject) = self.graph, demand
        if kind == "scale":
            for child in filter(None, scale_options(graph, self.truth, subject)):
                # Any number but zero would do. This one keeps the truth among the solutions.
                unit = self._known(self.truth.graph.model.edges.get((subject, child), sympy.S.One))
                yield (
                    ("choice", demand, option, child),
                    self.less(self._weights[subject, child], unit if child == option else {}),
                )
                if child == option:
                    return
            return
        source, carrier = (option, [subject]) if kind == "noise" else (subject, option)
        nodes = [graph.place[name] for name in carrier]
        reach = reached_through(mask_of(nodes), graph.reach)
        direction = self.truth.direction(source) if source else {}

        def entry(node: int) -> Polynomial:
            if node in graph.seen:
                return constant(direction.get(graph.row_of[node], self.field.zero))
            return self._unknown("entry", demand, graph.names[node]) if reach >> node & 1 else {}

        for node in bits(reach):
            if node not in nodes or not source or (kind == "noise" and subject in graph.rescaled):
                size = self._one if node in nodes else {}
                yield (
                    ("choice", demand, option, graph.names[node]),
                    self.less(self._applied(node, entry), size),
                )


class Demands:
    """The ways to meet each demand, where `true` and `allowed` mark what is Gaussian.

    `leader` has one source for each direction, and `plain` has the nodes that must carry one alone.
    """

    def __init__(self, graph: MixedGraph, truth: Truth, true: Noises, allowed: Noises) -> None:
        self.graph, self.truth = graph, truth
        self._noisy = [node for node in range(graph.size) if node not in graph.noiseless]
        self.plain = {n for n in self._noisy if not graph.siblings[n] and graph.variances[n] not in allowed}
        self.sources = truth.sources(true)
        self.supports: dict[Parameter, frozenset[str]] = {}
        self.leader: dict[Parameter, Parameter] = {}
        leaders: dict[Hashable, Parameter] = {}
        for source in self.sources:
            if direction := truth.direction(source):
                first = direction[min(direction)]
                slope = frozenset((name, entry / first) for name, entry in direction.items())
                self.leader[source] = leaders.setdefault(slope, source)
                self.supports[source] = frozenset(direction)
        self._masks = {s: mask_of(graph.rows[name] for name in self.supports[s]) for s in leaders.values()}

    @cached_property
    def cliques(self) -> list[list[int]]:
        """The maximal ones, among the nodes that have a noise."""
        found = [[node] for node in self._noisy if not self.graph.siblings[node]]
        if self.graph.arcs:
            import networkx

            cliques = networkx.find_cliques(networkx.Graph(map(self.graph.entries.get, self.graph.arcs)))
            found += map(sorted, islice(cliques, limits.CLIQUES + 1))
            limits.enforce(len(found), limits.CLIQUES, "maximal cliques of <->")
        return sorted(found)

    def _carrier(self, clique: list[int], support: int) -> Vertices:
        """The members that can load on a direction, or none if the clique cannot carry it.

        A seen node on no loop at which the direction is zero can do so only to cancel an earlier member.
        """
        graph, kept, reach = self.graph, [], 0
        for node in clique:
            if node not in graph.seen or node in graph.looped or (support | reach) >> node & 1:
                kept.append(node)
                reach |= graph.reach[node]
        return () if support & ~reach else tuple(kept)

    @cached_property
    def options(self) -> dict[Demand, list[Option]]:
        """The truth's own option comes first."""
        graph, names = self.graph, self.graph.names
        options: dict[Demand, list[Option]] = {}
        for node in sorted(self.plain):
            own = self.leader.get(mine := graph.variances[node])
            fitting = [s for s, mask in self._masks.items() if self._carrier([node], mask)]
            found: list[Option] = [mine if s == own else s for s in sorted(fitting, key=lambda s: s != own)]
            may_vanish = node not in graph.seen or node in graph.looped
            options["noise", names[node]] = [*found, None] if may_vanish else found
        for source, mask in self._masks.items():
            carriers = dict.fromkeys(filter(None, (self._carrier(clique, mask) for clique in self.cliques)))
            largest = (c for c in carriers if not any(set(c) < set(other) for other in carriers))
            named = (tuple(sorted(names[node] for node in carrier)) for carrier in largest)
            ends = {self.truth.graph.names[node] for node in self.truth.graph.entries[source]}
            options["source", source] = sorted(named, key=lambda carrier: not ends.issubset(carrier))
        return options | self.scales

    @cached_property
    def scales(self) -> dict[Demand, list[Option]]:
        """A plain latent needs none, since its direction is its column."""
        latents = (name for name in sorted(self.graph.rescaled) if self.graph.place[name] not in self.plain)
        return {("scale", name): scale_options(self.graph, self.truth, name) for name in latents}

    def own_carriers(self, *, widest: bool) -> dict[Parameter, list[int]]:
        """On the true graph, the nodes of each source, or a maximal clique around them."""
        own = {source: sorted(set(self.graph.entries[source])) for source in self.sources}
        if not widest:
            return own
        return {
            source: next(c for c in self.cliques if set(nodes).issubset(c)) for source, nodes in own.items()
        }
