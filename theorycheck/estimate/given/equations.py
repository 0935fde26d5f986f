"""A given graph's weights and noises in floating point and standard units, with its constraints solved.

The *entries* are the weights, and then the variances and covariances of the noises, as `Parameters` has them.
The *free* ones come in two lots: those that the optimiser moves, and the noises that no constraint names.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy
from scipy.linalg.lapack import dgesv

from theorycheck.core.numerics import TINY, Floats
from theorycheck.identify.known.covariances.parameters import Parameters, parameters_in, symbol_of
from theorycheck.identify.known.diagram import diagram_of
from theorycheck.models.constraints import Constraint, placeholder
from theorycheck.models.model import Model


class Layout:
    """Which entry is which. It depends on the graph alone."""

    def __init__(self, graph: Model) -> None:
        self.diagram = diagram = diagram_of(graph)
        self.parameters = parameters = Parameters(diagram)
        definitions = parameters.definitions
        self.size, self.count = diagram.size, len(parameters.weights)
        self.numbers = [*parameters.weights, *parameters.noises]
        self.place = {number: place for place, number in enumerate(self.numbers)}
        self.seen = np.array(list(diagram.rows.values()))
        links = [link[:2] for link in parameters.weights.values()]
        self.parents, self.children = np.array(links, dtype=np.intp).reshape(-1, 2).T
        self.firsts, self.seconds = np.array(list(parameters.noises.values())).T
        self.reaches = np.array([[reach >> node & 1 for reach in diagram.reach] for node in range(self.size)])
        self.latents = [n for n in parameters.variance_of if n not in diagram.indicator_of]
        self.arcs = sorted(parameters.arcs)
        self.arc_ends = np.array([diagram.children[arc] for arc in self.arcs], dtype=np.intp).reshape(-1, 2).T
        self.inequalities = {
            rule: self._in_free(rule) for rule in diagram.constraints.others if rule.relation != "=="
        }
        named = {
            n for part in (*definitions.values(), *self.inequalities.values()) for n in parameters_in(part)
        }
        moved = [n for n in parameters.free if n in parameters.weights or n in named]
        self.free = moved + [n for n in parameters.free if n not in parameters.weights and n not in named]
        self.moved = len(moved)
        self.free_places = np.array([self.place[number] for number in self.free], dtype=np.intp)
        self.slopes = {
            number: {other: part.diff(symbol_of(other)) for other in parameters_in(part)}
            for number, part in definitions.items()
        }

    def __reduce__(self) -> tuple[type["Layout"], tuple[Model]]:
        return Layout, (self.diagram.model,)

    def factors(self, node: int, factor: float) -> Floats:
        """What each entry is multiplied by when a node is."""
        powers = [(self.children == node).astype(int) - (self.parents == node)]
        powers += [(self.firsts == node).astype(int) + (self.seconds == node)]
        return np.asarray(float(factor) ** np.concatenate(powers))

    def _in_free(self, rule: Constraint) -> sympy.Expr:
        parameters = self.parameters
        parts = (parameters.expression(parameters.number(part)) for part in rule.parameters)
        return rule.expression.xreplace({placeholder(index): part for index, part in enumerate(parts)})


def _node_units(layout: Layout, seen: Floats) -> Floats:
    """A hidden node takes the units that a fixed weight or variance gives it, or else those of a child."""
    definitions, links = layout.parameters.definitions, layout.parameters.weights
    units = np.zeros(layout.size)
    units[layout.seen] = seen
    known = {number: abs(float(part)) for number, part in definitions.items() if part.is_Rational and part}
    for node in layout.latents:
        units[node] = np.sqrt(known.get(layout.parameters.variance_of[node], 0))
    for wanted in (known.keys() & links.keys(), links.keys()):
        while steps := [
            n for n in sorted(wanted) if bool(units[links[n].parent]) != bool(units[links[n].child])
        ]:
            (parent, child, *_), size = links[steps[0]], known.get(steps[0], 1.0)
            if units[child]:
                units[parent] = units[child] / size
            else:
                units[child] = units[parent] * size
    return np.where(units > 0, units, 1.0)


class Equations:
    """The entries as functions of the free ones, for columns whose standard deviations are `seen`."""

    def __init__(self, layout: Layout, seen: Floats) -> None:
        self.layout = layout
        self.node_units = units = _node_units(layout, seen)
        self.units = np.concatenate(
            [units[layout.children] / units[layout.parents], units[layout.firsts] * units[layout.seconds]]
        )
        self._free_units = self.units[layout.free_places]
        self._column = {number: column for column, number in enumerate(layout.free)}
        self._offsets = np.zeros(len(self.units))
        self._slopes = np.zeros((len(self.units), len(layout.free)))
        self._slopes[layout.free_places, np.arange(len(layout.free))] = 1
        self._curved: dict[int, sympy.Expr] = {}
        for number, part in layout.parameters.definitions.items():
            place = layout.place[number]
            if all(slope.is_Rational for slope in layout.slopes[number].values()):
                value, slopes = self.evaluated(part, np.zeros(len(layout.free)))
                self._offsets[place], self._slopes[place] = (
                    value / self.units[place],
                    slopes / self.units[place],
                )
            else:
                self._curved[place] = part

    def evaluated(self, expression: sympy.Expr, free: Floats) -> tuple[float, Floats]:
        """An expression of the free entries in the data's units, and its slopes in standard units."""
        slopes = np.zeros(len(free))
        if expression.is_Rational:
            return float(expression), slopes
        columns = {symbol_of(number): self._column[number] for number in parameters_in(expression)}
        point = {symbol: sympy.Float(free[c] * self._free_units[c]) for symbol, c in columns.items()}
        for symbol, column in columns.items():
            slopes[column] = complex(expression.diff(symbol).xreplace(point)).real * self._free_units[column]
        return complex(expression.xreplace(point)).real, slopes

    def at(self, free: Floats) -> "Point":
        entries, slopes = (
            self._offsets + self._slopes @ free,
            self._slopes.copy() if self._curved else self._slopes,
        )
        for place, part in self._curved.items():
            value, row = self.evaluated(part, free)
            entries[place], slopes[place] = value / self.units[place], row / self.units[place]
        layout = self.layout
        system = np.eye(layout.size)
        system[layout.children, layout.parents] = -entries[: layout.count]
        _, _, total, failed = dgesv(system, np.eye(layout.size), overwrite_a=True, overwrite_b=True)
        if failed:
            raise np.linalg.LinAlgError
        # Pivoting leaves rounding where no path leads, which a noise that reaches no column would magnify.
        return Point(self, free, entries, slopes, total * layout.reaches)


@dataclass
class Point:
    """All the `entries`, their `slopes` by the `free` ones, and `total` = (I − B)⁻¹."""

    equations: Equations
    free: Floats
    entries: Floats
    slopes: Floats
    total: Floats

    @cached_property
    def covariance(self) -> Floats:
        """Of the nodes, hidden ones too."""
        layout = self.equations.layout
        noises = np.zeros_like(self.total)
        noises[layout.firsts, layout.seconds] = noises[layout.seconds, layout.firsts] = self.entries[
            layout.count :
        ]
        return np.asarray(self.total @ noises @ self.total.T)


# A number in the data's units, and its slopes by the free entries.
Quantity = Callable[[Point], tuple[float, Floats]]


def entry(place: int, point: Point) -> tuple[float, Floats]:
    unit = point.equations.units[place]
    return point.entries[place] * unit, point.slopes[place] * unit


def total_effect(cause: int, outcome: int, point: Point) -> tuple[float, Floats]:
    layout, total, units = point.equations.layout, point.total, point.equations.node_units
    value, unit = total[outcome, cause] / total[cause, cause], units[outcome] / units[cause]
    after = (total[outcome] - value * total[cause]) / total[cause, cause]
    by_weights = after[layout.children] * total[layout.parents, cause]
    return value * unit, by_weights @ point.slopes[: layout.count] * unit


def variance(node: int, point: Point) -> tuple[float, Floats]:
    layout, row, unit = point.equations.layout, point.total[node], point.equations.node_units[node] ** 2
    by_weights = 2 * row[layout.children] * point.covariance[layout.parents, node]
    by_noises = row[layout.firsts] * row[layout.seconds] * (2 - (layout.firsts == layout.seconds))
    return point.covariance[node, node] * unit, np.concatenate([by_weights, by_noises]) @ point.slopes * unit


def rescaled(quantity: Quantity, powers: dict[int, float], point: Point) -> tuple[float, Floats]:
    """`quantity` times these powers of the variances of nodes, which gives those the variance 1."""
    value, slopes = quantity(point)
    for node, power in powers.items():
        size, growth = variance(node, point)
        factor = abs(size) ** power
        value, slopes = value * factor, (slopes + value * power * growth / size) * factor
    return value, slopes


def margin(expression: sympy.Expr, point: Point) -> tuple[float, Floats]:
    """How far inside an inequality the point is, in standard units."""
    value, slopes = point.equations.evaluated(expression, point.free)
    size = float(np.linalg.norm(slopes)) or TINY
    return value / size, slopes / size
