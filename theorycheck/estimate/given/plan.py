"""What can be estimated on a given graph, and from which order of cumulants. No data come into it."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from itertools import combinations_with_replacement, takewhile
from typing import NamedTuple

import numpy as np
import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.core.numerics import LEAST_FLOAT, Flags, Floats
from theorycheck.estimate.data import MOST_COLUMNS
from theorycheck.estimate.given.equations import Equations, Layout, Point, Quantity, TotalEffect
from theorycheck.estimate.given.problem import Family
from theorycheck.estimate.matching.cumulants import Cumulants, statistics
from theorycheck.identify.dispatch import check
from theorycheck.identify.known.answers import ValueSet
from theorycheck.identify.known.covariances.answers import covariances_of
from theorycheck.identify.known.covariances.parameters import symbol_of
from theorycheck.identify.known.polynomial.solved import Count
from theorycheck.identify.known.report import KnownReport, weight_up_to_scale
from theorycheck.identify.question import Question
from theorycheck.models.bidirected import two_child_roots
from theorycheck.models.constrained.text import constraint_text
from theorycheck.models.constraints import Edge, covariance
from theorycheck.models.looks import PLAIN
from theorycheck.models.mixing import error_labels
from theorycheck.models.model import Model, arcs_of, changed, gaussian_errors
from theorycheck.models.names import edge_symbol_name, edge_text, fresh_name

ORDERS = (2, 3, 4)
# An order with more joint cumulants of the noises would take minutes. Eight with a `<->` between each two
# have 330 of order 4.
MOST_TERMS = 400
# With the Jacobian's columns of length 1, a smaller singular value is zero, and so is a smaller drift.
_FLAT, _STILL = 1e-10, 1e-6
# The sizes of the unknowns at the point where ranks are taken. They keep a loop far from singular.
_GENERIC_SIZES = 0.4, 0.9


class Target(NamedTuple):
    """A quantity to estimate, whose `ends` are those of a weight or an effect.

    `order` is the lowest that leaves it finitely many values, and `valued` how many the graph leaves. Unless
    it has a formula, `spread` asks the engine for its rivals. The latents that are `rescaled` have no scale,
    and are given the variance 1.
    """

    subject: str
    ends: tuple[str, ...]
    quantity: Quantity
    order: int | None = 2
    valued: Count = "one"
    spread: Callable[[KnownReport], ValueSet] | None = None
    rescaled: tuple[str, ...] = ()


class _Flatness(NamedTuple):
    """The Jacobian's `rank`, and the `directions` of the free entries in which the statistics stand still."""

    rank: int
    lengths: Floats
    directions: Floats


def _of_effect(ends: tuple[str, ...], report: KnownReport) -> ValueSet:
    return report.effect(ends[0], ends[1]).found.spread


def _generic(count: int) -> Floats:
    """Unknowns with no special values. A longer list starts with a shorter one."""
    draws = np.random.default_rng(0).uniform(*_GENERIC_SIZES, (count, 2))
    return draws[:, 0] * np.sign(draws[:, 1] - np.mean(_GENERIC_SIZES))


class Plan:
    """`generic` is the graph with a symbol of its own for each free weight."""

    def __init__(self, graph: Model) -> None:
        for edge in sorted(graph.fixed):
            if not graph.edges[edge].is_Rational:
                weight = quoted(graph.edges[edge])
                raise TheoryCheckError(
                    f"{edge_text(*edge)} is fixed at {weight}, but a fit needs a number there"
                )
        self.graph, self.layout = graph, Layout(graph)
        self.diagram, self.node = self.layout.diagram, self.layout.node
        for rule in self.diagram.constraints.others:
            for symbol in sorted(map(str, rule.symbols)):
                raise TheoryCheckError(
                    f"{constraint_text(rule)} has the symbol {quoted(symbol)}, but a fit needs a number there"
                )
        self._flat: dict[int, list[_Flatness]] = {}

    def __reduce__(self) -> tuple[type["Plan"], tuple[Model]]:
        return Plan, (self.graph,)

    @cached_property
    def orders(self) -> tuple[int, ...]:
        """Those within the limits."""
        layout = self.layout
        higher = ORDERS[1:] if len(layout.seen) <= MOST_COLUMNS else ()
        return 2, *takewhile(lambda order: len(layout.terms(order)) <= MOST_TERMS, higher)

    def model(self, values: Mapping[int, sympy.Expr], notices: tuple[str, ...] = ()) -> Model:
        """The graph with `values` for some free parameters, by their numbers, and symbols for the rest."""
        graph, layout = self.graph, self.layout
        known, taken = {symbol_of(number): value for number, value in values.items()}, set[str]()
        names = [edge_symbol_name(*edge) for edge in graph.edges]
        for number in layout.free[: layout.moved].tolist():
            taken.add(name := fresh_name(names[number] if number < layout.count else "v", taken))
            known.setdefault(symbol_of(number), sympy.Symbol(name))

        def at_values(part: sympy.Expr) -> sympy.Expr:
            found = part.xreplace(known)
            return found if found.is_Atom else WeightReader().read(found)

        edges = {edge: at_values(layout.entry(edge)) for edge in graph.edges}
        if zero := [edge for edge, weight in edges.items() if weight == 0]:
            raise TheoryCheckError(
                f"the constraints make the weight of {edge_text(*zero[0])} zero: remove that edge"
            )
        stated = ((pair, at_values(layout.entry(covariance(*pair)))) for pair in arcs_of(graph))
        arcs = {pair: value if value.is_Rational and value else None for pair, value in stated}
        return changed(graph, edges=edges, notices=(*graph.notices, *notices), looks=PLAIN, arcs=arcs)

    @cached_property
    def generic(self) -> Model:
        return self.graph if (generic := self.model({})) == self.graph else generic

    @cached_property
    def report(self) -> KnownReport:
        return check(self.generic, given="graph")

    @cached_property
    def _point(self) -> Point:
        layout = self.layout
        return Equations(layout, dict.fromkeys(self.diagram.rows, 1.0)).at(_generic(len(layout.free)))

    @cached_property
    def _regressed(self) -> Flags:
        """The entries that are slopes of one column on others, which are uncorrelated with its noise."""
        layout = self.layout
        joined = np.zeros((layout.size, layout.size))
        joined[layout.firsts, layout.seconds] = joined[layout.seconds, layout.firsts] = 1
        is_hidden = ~np.isin(np.arange(layout.size), layout.seen)
        parents, children = layout.parents, layout.children
        is_spoilt = (layout.reaches @ joined)[parents, children] + is_hidden[parents] + is_hidden[
            children
        ] > 0
        return np.pad(~np.isin(children, children[is_spoilt]), (0, len(layout.pairs)))

    def is_regression(self, quantity: Quantity) -> bool:
        """Whether least squares gives it, which needs no search and is never weak."""
        return not self._point.read(quantity)[1][~self._regressed[self.layout.free]].any()

    @cached_property
    def _has_only_regressions(self) -> bool:
        layout = self.layout
        return layout.size == len(layout.seen) and bool(self._regressed[: layout.count].all())

    def _flatness(self, order: int) -> list[_Flatness]:
        """For noises of generic shapes, and then for those with which the marked ones are Gaussian."""
        if order not in self._flat:
            layout, graph, errors = self.layout, self.graph, error_labels(self.graph)
            size = len(layout.seen)
            basis = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0]
            index = statistics(size, order, layout.joint_terms(order))
            family = Family(self._point.equations, Cumulants(basis, basis, index))
            marked = {
                self.node[name] for name in (*graph.gaussian, *(errors[n] for n in gaussian_errors(graph)))
            }
            is_kept = [marked.isdisjoint(term) for term in family.terms[len(layout.pairs) :]]
            points = [_generic(family.count)]
            if not all(is_kept):
                points.append(points[0] * np.concatenate([np.ones(len(layout.free)), is_kept]))
            self._flat[order] = [_flatness_at(family, point) for point in points]
        return self._flat[order]

    def rank(self, order: int) -> int:
        """How many of the unknowns the statistics determine."""
        is_whole = order == 2 and self._has_only_regressions
        return len(self.layout.free) if is_whole else self._flatness(order)[0].rank

    def is_settled(self, quantity: Quantity, order: int) -> bool:
        """Whether the cumulants up to `order` leave finitely many values (Rothenberg 1971)."""
        if self._has_only_regressions:
            return True
        value, slopes = self._point.read(quantity)
        return all(
            np.linalg.norm(directions @ (slopes / lengths))
            <= _STILL * max(float(np.linalg.norm(slopes / lengths)), _STILL * abs(value))
            for _, lengths, directions in self._flatness(order)
        )

    def _invariant(self, factor: float) -> frozenset[int]:
        """The latents that can be multiplied by `factor` and still obey every equation."""
        layout, here = self.layout, self._point
        changes = ((node, here.entries * layout.factors(node, factor)) for node in self.diagram.latents)
        return frozenset(
            node
            for node, entries in changes
            if np.allclose(here.equations.at(entries[layout.free]).entries, entries, atol=0)
        )

    @cached_property
    def unscaled(self) -> frozenset[int]:
        return self._invariant(2)

    @cached_property
    def unsigned(self) -> frozenset[int]:
        return self._invariant(-1)

    @cached_property
    def pair_causes(self) -> frozenset[int]:
        """The latent roots with two children and no scale, of which only a covariance is reported."""
        roots = {self.node[name] for name in two_child_roots(self.graph.kinds, self.graph.edges)}
        return self.unscaled.intersection(roots).difference(*self.layout.pairs[self.layout.size :])

    @cached_property
    def noises(self) -> dict[tuple[int, int], Quantity]:
        """The variances and covariances of the noises, with what the `pair_causes` add to them."""
        found: dict[tuple[int, int], Quantity] = {
            pair: symbol_of(number) for number, pair in self.layout.parameters.noises.items()
        }
        for root in sorted(self.pair_causes):
            variance, links = (
                found.pop((root, root)),
                zip(self.diagram.children[root], self.diagram.out[root], strict=True),
            )
            for (first, one), (second, other) in combinations_with_replacement(sorted(links), 2):
                added = symbol_of(one) * symbol_of(other) * variance
                found[first, second] = found.get((first, second), 0) + added
        return found

    def leads(self, cause: str, outcome: str) -> bool:
        return cause != outcome and bool(self.layout.reaches[self.node[outcome], self.node[cause]])

    def _asked(self, target: Target) -> Target:
        """The target with its lowest order, and with the engine's count of its values."""
        count = target.spread(self.report).count if target.spread else "unknown"
        orders = (order for order in self.orders if self.is_settled(target.quantity, order))
        return target._replace(order=None if count == "infinite" else next(orders, None), valued=count)

    def _weight(self, edge: Edge) -> Target:
        target = Target(edge_text(*edge), edge, symbol_of(self.diagram.link_of[edge]))
        if self.is_regression(target.quantity) or covariances_of(self.generic).weight(*edge).count == "one":
            return target
        rescaled = tuple(name for name in edge if self.node[name] in self.unscaled)
        quantity = self.layout.standardised(edge, rescaled)
        spread = partial(weight_up_to_scale, edge)
        return self._asked(target._replace(quantity=quantity, spread=spread, rescaled=rescaled))

    @cached_property
    def weights(self) -> dict[Edge, Target]:
        """The edges that are not fixed, but for those of the `pair_causes`."""
        edges = (edge for edge in self.graph.edges if self.node[edge[0]] not in self.pair_causes)
        return {edge: self._weight(edge) for edge in edges if edge not in self.graph.fixed}

    @cached_property
    def have_formulas(self) -> bool:
        return not any(target.spread for target in self.weights.values())

    def effect(self, cause: str, outcome: str) -> Target:
        ends = cause, outcome
        quantity = TotalEffect(self.node[cause], self.node[outcome])
        return self.target(Question("effect", ends).subject(), quantity, ends)

    def target(self, subject: str, quantity: Quantity, ends: tuple[str, ...] = ()) -> Target:
        target = Target(subject, ends, quantity)
        if self.is_regression(quantity) or (self.have_formulas and self.is_settled(quantity, 2)):
            return target
        return self._asked(target._replace(spread=partial(_of_effect, ends) if ends else None))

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


def _flatness_at(family: Family, unknowns: Floats) -> _Flatness:
    jacobian = family.jacobian(family.state(unknowns, family.cumulants.basis))
    lengths = np.linalg.norm(jacobian, axis=0) + LEAST_FLOAT
    lengths[lengths < _FLAT * lengths.max()] = lengths.max()
    _, sizes, axes = np.linalg.svd(jacobian / lengths, full_matrices=len(jacobian) < family.count)
    rank, free = int((sizes > _FLAT * sizes[0]).sum()), len(family.layout.free)
    return _Flatness(rank, lengths[:free], axes[rank:, :free])
