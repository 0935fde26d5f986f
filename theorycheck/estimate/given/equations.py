"""A given graph's weights and noises in floating point and standard units, with its constraints solved.

The *entries* are the weights, and then the variances and covariances of the noises, as `Parameters` has them.
The *free* ones come in two lots: those that the optimiser moves, and the noises that no constraint names.
A *quantity* is a SymPy expression in the entries' symbols, `TotalEffect` and `Variance`.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import sympy
from scipy.linalg.lapack import dgesv

from theorycheck.core.numerics import Floats
from theorycheck.identify.known.covariances.parameters import Parameters, parameters_in, symbol_of
from theorycheck.identify.known.diagram import Diagram
from theorycheck.identify.moments.cumulants import connected_multisets
from theorycheck.models.constrained.text import symbols_of
from theorycheck.models.constraints import Edge, Parameter
from theorycheck.models.model import Model

Quantity: TypeAlias = sympy.Expr


class TotalEffect(sympy.Function):  # type: ignore[misc]
    """That of one node on another."""

    is_number = False


class Variance(sympy.Function):  # type: ignore[misc]
    """That of a node itself, and not of its noise."""

    is_number = False


class Layout:
    """Which entry is which. It depends on the graph alone."""

    def __init__(self, graph: Model) -> None:
        self.diagram = diagram = Diagram(graph)
        self.parameters = parameters = Parameters(diagram, as_written=True)
        self.size, self.count = diagram.size, len(diagram.links)
        self.node = diagram.node
        self.seen = np.array(list(diagram.rows.values()))
        links = [link[:2] for link in diagram.links]
        self.parents, self.children = np.array(links, dtype=np.intp).reshape(-1, 2).T
        self.pairs = list(parameters.noises.values())
        self.firsts, self.seconds = np.array(self.pairs).T
        self.reaches = np.array([[reach >> node & 1 for reach in diagram.reach] for node in range(self.size)])
        self.inequalities = {
            rule: rule.expression.xreplace({key: self.entry(part) for key, part in symbols_of(rule).items()})
            for rule in diagram.constraints.others
            if rule.relation != "=="
        }
        bound = (*parameters.definitions.values(), *self.inequalities.values())
        named = {*range(self.count), *(number for part in bound for number in parameters_in(part))}
        self.free = np.array(sorted(parameters.free, key=lambda n: n not in named), dtype=np.intp)
        self.moved = len(named.intersection(parameters.free))
        # Of each entry by the free ones, before the constraints are solved.
        self.slopes = np.equal.outer(np.arange(self.count + len(self.pairs)), self.free) * 1.0

    def __reduce__(self) -> tuple[type["Layout"], tuple[Model]]:
        return Layout, (self.diagram.model,)

    def entry(self, parameter: Parameter) -> Quantity:
        return self.parameters.expression(self.parameters.number(parameter))

    def standardised(self, edge: Edge, latents: Container[str]) -> Quantity:
        """The weight that an edge has once these latents have the variance 1."""
        parent, child = (sympy.sqrt(Variance(self.node[name])) if name in latents else 1 for name in edge)
        return symbol_of(self.diagram.link_of[edge]) * parent / child

    def factors(self, node: int, factor: float) -> Floats:
        """What each entry is multiplied by when a node is."""
        powers = [(self.children == node).astype(int) - (self.parents == node)]
        powers += [(self.firsts == node).astype(int) + (self.seconds == node)]
        return np.asarray(float(factor) ** np.concatenate(powers))

    def mirrored(self, quantity: Quantity, nodes: Sequence[int]) -> Quantity:
        """What a quantity becomes when these nodes change their signs."""
        for node in nodes:
            signs = self.factors(node, -1)
            turned = [symbol_of(number) for number in parameters_in(quantity) if signs[number] < 0]
            turned += [effect for effect in quantity.atoms(TotalEffect) if effect.args.count(node) == 1]
            quantity = quantity.xreplace({part: -part for part in turned})
        return quantity

    def terms(self, order: int) -> list[tuple[int, ...]]:
        """The joint cumulants of the noises that need not vanish. A noise of variance 0 has none."""
        if order == 2:
            return list(self.pairs)
        noisy = {node for node in range(self.size) if self.parameters.expression(self.count + node) != 0}
        return connected_multisets(filter(noisy.issuperset, self.pairs), order)

    def joint_terms(self, highest: int) -> int:
        """How many of those beyond order 2 are of several noises. Each takes up a statistic."""
        return sum(term[0] != term[-1] for order in range(3, highest + 1) for term in self.terms(order))


def _node_units(layout: Layout, given: Mapping[str, float]) -> Floats:
    """Another node takes the units that a fixed weight or variance gives it, or else those of a child."""
    definitions, links = layout.parameters.definitions, layout.parameters.weights
    units = np.zeros(layout.size)
    known = {number: abs(float(part)) for number, part in definitions.items() if part.is_Rational and part}
    for node in layout.diagram.latents:
        units[node] = np.sqrt(known.get(layout.count + node, 0))
    for name, unit in given.items():
        units[layout.diagram.rows.get(name, layout.node[name])] = unit
    for wanted in (known.keys() & links.keys(), links.keys()):
        while steps := [
            n for n in sorted(wanted) if bool(units[links[n].parent]) != bool(units[links[n].child])
        ]:
            (parent, child, *_), size = links[steps[0]], known.get(steps[0], 1.0)
            if units[child]:
                units[parent] = units[child] / size
            else:
                units[child] = units[parent] * size
    return np.where(units, units, 1.0)


class Equations:
    """The entries as functions of the free ones, for a table whose columns were divided by these units.

    The nodes that are `seen` are in the order of those columns. A latent may be given a unit too.
    """

    def __init__(self, layout: Layout, given: Mapping[str, float]) -> None:
        self.layout, rows = layout, layout.diagram.rows
        self.seen = [rows[name] for name in given if name in rows]
        self.node_units = units = _node_units(layout, given)
        self.units = np.concatenate(
            [units[layout.children] / units[layout.parents], units[layout.firsts] * units[layout.seconds]]
        )
        definitions = layout.parameters.definitions
        self._bound = {number: part for number, part in definitions.items() if not part.is_Rational}
        self.fixed = np.zeros(len(self.units))
        for number in definitions.keys() - self._bound.keys():
            self.fixed[number] = float(definitions[number]) / self.units[number]

    def at(self, free: Floats) -> "Point":
        point = Point(
            self, self.fixed.copy(), self.layout.slopes.copy() if self._bound else self.layout.slopes
        )
        point.entries[self.layout.free] = free
        for number, part in self._bound.items():
            value, slopes = point.read(part)
            point.entries[number], point.slopes[number] = (
                value / self.units[number],
                slopes / self.units[number],
            )
        return point


@dataclass
class Point:
    """All the `entries`, and their `slopes` by the free ones."""

    equations: Equations
    entries: Floats
    slopes: Floats

    @property
    def free(self) -> Floats:
        return self.entries[self.equations.layout.free]

    @cached_property
    def total(self) -> Floats:
        """(I − B)⁻¹."""
        layout = self.equations.layout
        system = np.eye(layout.size)
        system[layout.children, layout.parents] = -self.entries[: layout.count]
        _, _, total, failed = dgesv(system, np.eye(layout.size), overwrite_a=True, overwrite_b=True)
        if failed:
            raise np.linalg.LinAlgError
        # Pivoting leaves rounding where no path leads, which a noise that reaches no column would magnify.
        return np.asarray(total * layout.reaches)

    @cached_property
    def covariance(self) -> Floats:
        """Of the nodes, hidden ones too."""
        layout = self.equations.layout
        noises, entries = np.zeros_like(self.total), self.entries[layout.count :]
        noises[layout.firsts, layout.seconds] = noises[layout.seconds, layout.firsts] = entries
        return self.total @ noises @ self.total.T

    def read(self, quantity: Quantity) -> tuple[float, Floats]:
        """A quantity in the data's units, and its slopes by the free entries."""
        if quantity.is_Symbol:
            (number,) = parameters_in(quantity)
            unit = self.equations.units[number]
            return self.entries[number] * unit, self.slopes[number] * unit
        if quantity.func is TotalEffect:
            return self._effect(*map(int, quantity.args))
        if quantity.func is Variance:
            return self._variance(int(quantity.args[0]))
        if quantity.is_number:
            return float(quantity), np.zeros(self.slopes.shape[1])
        (value, slopes), *others = map(self.read, quantity.args)
        for other, by_other in others:
            if quantity.is_Add:
                value, slopes = value + other, slopes + by_other
            elif quantity.is_Mul:
                value, slopes = value * other, slopes * other + value * by_other
            else:
                # The only roots are those of variances, whose estimates can be negative.
                base = value if quantity.exp.is_Integer else abs(value)
                value, slopes = base**other, other * base ** (other - 1) * slopes
        return value, slopes

    def _effect(self, cause: int, outcome: int) -> tuple[float, Floats]:
        layout, total, units = self.equations.layout, self.total, self.equations.node_units
        value, unit = total[outcome, cause] / total[cause, cause], units[outcome] / units[cause]
        after = (total[outcome] - value * total[cause]) / total[cause, cause]
        by_weights = after[layout.children] * total[layout.parents, cause]
        return value * unit, by_weights @ self.slopes[: layout.count] * unit

    def _variance(self, node: int) -> tuple[float, Floats]:
        layout, row, unit = self.equations.layout, self.total[node], self.equations.node_units[node] ** 2
        by_weights = 2 * row[layout.children] * self.covariance[layout.parents, node]
        by_noises = row[layout.firsts] * row[layout.seconds] * (2 - (layout.firsts == layout.seconds))
        slopes = np.concatenate([by_weights, by_noises]) @ self.slopes
        return self.covariance[node, node] * unit, slopes * unit
