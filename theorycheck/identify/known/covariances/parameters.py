"""The parameters of a diagram's covariances, and which functions of them are locally identified.

A function of the parameters has finitely many values exactly when, at a generic point, its gradient lies
in the row space of the Jacobian of the covariances (Rothenberg 1971; for structural equation models,
Bekker, Merckens and Wansbeek 1994). The point is pseudo-random, and the arithmetic is modulo a prime.
"""

from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from operator import mul, truediv
from typing import cast

import sympy

from theorycheck.algebra.fields import Scalar
from theorycheck.algebra.residues import WORD_BITS, Matrix, Residues
from theorycheck.algebra.terms import Values
from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError, listed
from theorycheck.graphs.components import joined
from theorycheck.identify.known.diagram import Diagram
from theorycheck.models.bidirected import as_covariances, two_child_roots
from theorycheck.models.constrained.text import parameter_text
from theorycheck.models.constraints import Constraint, Parameter, ends_of, error_of, placeholder
from theorycheck.models.model import arcs_of, vertex_of

# Constraints that feed one another can double in length at each step.
_LONGEST_CONSTRAINT = 5_000
# No symbol of a user's starts with this.
_MARK = "#"


@cache
def symbol_of(parameter: int) -> sympy.Symbol:
    return sympy.Symbol(f"{_MARK}{parameter}")


def parameters_in(expression: sympy.Expr) -> list[int]:
    return sorted(int(symbol.name[1:]) for symbol in expression.free_symbols if symbol.name[0] == _MARK)


class Parameters:
    """Numbers each weight as its link is numbered, then the variances, then the covariances of the arcs.

    An arc's latent has no parameters, and its children's variances are those of their whole residuals.
    `definitions` gives each parameter that is not `free` in terms of those that are, and of the symbols that
    the analyst knows. Taken `as_written`, the arcs are the model's own `<->`, and no latent is one.
    """

    def __init__(self, diagram: Diagram, *, as_written: bool = False) -> None:
        model = diagram.model
        roots = {} if as_written else two_child_roots(model.kinds, model.edges)
        self._pairs, others = as_covariances(roots, diagram.constraints)
        self.diagram, self.arcs = diagram, frozenset(vertex_of(model, arc) for arc in self._pairs)
        links = diagram.links
        self.weights = {i: link for i, link in enumerate(links) if link.parent not in self.arcs}
        self.variance_of = {node: len(links) + node for node in range(diagram.size) if node not in self.arcs}
        pairs = sorted(set(map(self._nodes, (*self._pairs.values(), *arcs_of(model)))))
        self.noises = {index: (node, node) for node, index in self.variance_of.items()}
        self.noises.update(enumerate(pairs, start=len(links) + diagram.size))
        self._noise_of = {pair: index for index, pair in self.noises.items()}
        self.definitions = {index: link.weight for index, link in self.weights.items() if link.is_fixed}
        limits.enforce(
            len(self.weights) - len(self.definitions) + len(self.noises),
            limits.COVARIANCE_PARAMETERS,
            "parameters for an answer from covariances",
        )
        equations = [constraint for constraint in others if constraint.relation == "=="]
        numbers = [n for equation in equations for n in equation.expression.atoms(sympy.Rational) if n]
        self.field = Residues([*(link.weight for link in links), *numbers], WORD_BITS)
        ties = [[diagram.link_of[edge] for edge in tie] for tie in diagram.constraints.tied]
        for members in joined(sorted({index for tie in ties for index in tie}), ties):
            leader = next((index for index in members if index in self.definitions), members[0])
            for index in members:
                if index != leader:
                    self.definitions.setdefault(index, self.expression(leader))
        for equation in equations:
            self._impose(equation)
        self.free = [index for index in (*self.weights, *self.noises) if index not in self.definitions]

    @cached_property
    def own(self) -> dict[str, Scalar]:
        """The model's own weights, by the names of their parameters' symbols."""
        return {symbol_of(i).name: self.field.element(link.weight) for i, link in self.weights.items()}

    def expression(self, parameter: int) -> sympy.Expr:
        return self.definitions.get(parameter, symbol_of(parameter))

    def value(self, expression: sympy.Expr, *, own: bool = False) -> Scalar:
        """`expression` with every free parameter at random, or with only the variances so."""
        return self.field.element(expression, self.own if own else None)

    def _nodes(self, names: Iterable[str]) -> tuple[int, int]:
        nodes = [self.diagram.node[name] for name in names]
        return min(nodes), max(nodes)

    def number(self, parameter: Parameter) -> int:
        if len(parameter) == 2:
            return self.diagram.link_of[parameter]
        if parameter == error_of(parameter[0]):
            return self.variance_of[self.diagram.rows[parameter[0]]]
        return self._noise_of[self._nodes(self._pairs.get(parameter[0], ends_of(parameter)))]

    def _impose(self, constraint: Constraint) -> None:
        """Define one more parameter by an equation, unless the earlier ones imply it."""
        parts = {placeholder(i): self.expression(self.number(p)) for i, p in enumerate(constraint.parameters)}
        expression = constraint.expression.xreplace(parts)
        try:
            limits.enforce(sympy.count_ops(expression), _LONGEST_CONSTRAINT, "terms")
            if not self.value(expression):
                return
            solution = self._solution(expression.as_numer_denom()[0])
        except (TheoryCheckError, ZeroDivisionError):
            solution = None
        if solution is None:
            names = listed(list(map(parameter_text, constraint.parameters)))
            raise TheoryCheckError(
                f"the constraint on {names} cannot be solved for any one of its parameters"
            )
        index, definition = solution
        for other, earlier in self.definitions.items():
            self.definitions[other] = earlier.xreplace({symbol_of(index): definition})
        self.definitions[index] = definition

    def _solution(self, polynomial: sympy.Expr) -> tuple[int, sympy.Expr] | None:
        """A parameter in which `polynomial` is linear, and its value. Variances come first.

        The slope must not vanish at the model's weights, or the solution might be on another branch.
        """
        found = None
        for index in reversed(parameters_in(polynomial)):
            symbol = symbol_of(index)
            slope = polynomial.diff(symbol)
            if not self.value(slope.diff(symbol)) and self.value(slope, own=True):
                at_zero = {symbol: sympy.S.Zero}
                found = index, -polynomial.xreplace(at_zero) / slope.xreplace(at_zero)
                if found[1] != 0:
                    break
        return found


class ParameterPoint:
    """The point that is generic for the graph, or the one with the model's `own` weights.

    `total` is (I - B)⁻¹ and `noise` the covariances of the noises. They have a row and a column for each
    node but the latents of arcs; `place` says which.
    """

    def __init__(self, parameters: Parameters, *, own: bool) -> None:
        self.parameters, self.field = parameters, parameters.field
        self.place = {node: place for place, node in enumerate(parameters.variance_of)}
        self.values = {
            index: parameters.value(parameters.expression(index), own=own)
            for index in (*parameters.weights, *parameters.noises)
        }
        identity = self._matrix((node, node, self.field.one) for node in self.place)
        self.total = (identity - self.weight_matrix(self.values)).inv()
        self.noise = self._matrix(
            (*ends, self.values[index])
            for index, pair in parameters.noises.items()
            for ends in (pair, pair[::-1])
        )

    def _matrix(self, entries: Iterable[tuple[int, int, Scalar]]) -> Matrix:
        place = self.place
        return self.field.matrix(len(place), len(place), ((place[a], place[b], x) for a, b, x in entries))

    def weight_matrix(self, values: Mapping[int, Scalar]) -> Matrix:
        """The matrix with each link's value at [child, parent]."""
        return self._matrix(
            (link.child, link.parent, values[i]) for i, link in self.parameters.weights.items()
        )

    def effect(self, cause: int, outcome: int) -> Scalar:
        """Raises ZeroDivisionError where setting `cause` leaves a loop with no single solution."""
        column = self.place[cause]
        return cast(Scalar, self.total[self.place[outcome], column] / self.total[column, column])


def moment_count(seen: int) -> int:
    return seen * (seen + 1) // 2


def _jacobian(point: ParameterPoint) -> dict[int, list[Scalar]]:
    """For each parameter, half the derivatives of the variances of random combinations u of what is seen.

    These span the same rows as the covariances' own do, and one u for each free parameter is enough.
    """
    parameters, field, place = point.parameters, point.field, point.place
    seen = sorted(parameters.diagram.seen)
    height = max(1, min(len(parameters.free), moment_count(len(seen))))
    selection = field.matrix(len(place), len(seen), ((place[n], i, field.one) for i, n in enumerate(seen)))
    loadings = point.total.transpose() * (selection * field.random_matrix(len(seen), height, "combinations"))
    # The weight of each noise in u, and the covariance of each node with u.
    on_noise, with_node = loadings.tolist(), (point.total * point.noise * loadings).tolist()
    columns = {
        index: list(map(mul, on_noise[place[link.child]], with_node[place[link.parent]]))
        for index, link in parameters.weights.items()
    }
    for index, (first, second) in parameters.noises.items():
        products = map(mul, on_noise[place[first]], on_noise[place[second]])
        columns[index] = [product / 2 for product in products] if first == second else list(products)
    return columns


class NullDirection:
    """A random direction in the null space of the Jacobian: the parameters move, and no covariance does.

    A quantity has finitely many values exactly when its derivative is zero in every such direction, and
    so, but for a tiny chance, when it is in this one. `rates` has the derivative of each parameter.
    """

    def __init__(self, point: ParameterPoint) -> None:
        self._point, parameters, columns = point, point.parameters, _jacobian(point)
        # The chain rule, for the parameters that the constraints define.
        slopes = [
            (index, free, parameters.value(definition.diff(symbol_of(free))))
            for index, definition in parameters.definitions.items()
            for free in parameters_in(definition)
        ]
        for index, free, slope in slopes:
            columns[free] = [a + slope * b for a, b in zip(columns[free], columns[index], strict=True)]
        relation = point.field.random_relation([columns[index] for index in parameters.free])
        self.rates = dict.fromkeys(columns, point.field.zero)
        self.rates.update(zip(parameters.free, relation, strict=True))
        for index, free, slope in slopes:
            self.rates[index] += slope * self.rates[free]

    @cached_property
    def _total(self) -> Matrix:
        point = self._point
        return point.total * point.weight_matrix(self.rates) * point.total

    def moves_effect(self, cause: int, outcome: int) -> bool:
        point = self._point
        row, column = point.place[outcome], point.place[cause]
        return bool(self._total[row, column] - point.effect(cause, outcome) * self._total[column, column])


class Scales:
    """Rescales each latent whose weights say nothing of its scale, so that one of them, its marker, is 1.

    No covariance changes, nor any effect between other variables. `weights` has each link's weight in
    these units at the two `points`, and `finite` the links to which the covariances leave finitely many.
    """

    def __init__(self, generic: ParameterPoint, null: NullDirection) -> None:
        self.parameters = parameters = generic.parameters
        self.points = generic, ParameterPoint(parameters, own=True)
        diagram, field = parameters.diagram, parameters.field
        self._scale: list[Values] = [(field.one, field.one)] * diagram.size
        # The derivative of the logarithm of each scale in the null direction.
        growth = [field.zero] * diagram.size
        self.markers: list[int] = []

        def impurity(index: int) -> tuple[int, int]:
            child = links[index].child
            return len(diagram.parents[child]), len(diagram.children[child])

        # A constraint can make a weight zero, and such a one sets no unit.
        links = {i: link for i, link in parameters.weights.items() if all(self.weight_values(i))}
        reached = self._scaled().union(diagram.indicator_of)
        while found := [
            i for i, link in links.items() if link.child in reached and link.parent not in reached
        ]:
            for index in sorted(found, key=impurity):
                parent, child = links[index][:2]
                if parent not in reached:
                    reached.add(parent)
                    self.markers.append(index)
                    self._scale[parent] = self.rescaled(self.weight_values(index), parent, child)
                    growth[parent] = null.rates[index] / generic.values[index] + growth[child]
        self.weights: dict[int, Values] = {}
        self.finite: set[int] = set()
        for index, (parent, child, _, _) in parameters.weights.items():
            self.weights[index] = self.rescaled(self.weight_values(index), parent, child)
            if null.rates[index] == generic.values[index] * (growth[parent] - growth[child]):
                self.finite.add(index)

    def _scaled(self) -> set[int]:
        """The ends of the links that are known, or bound to more than their own parent's other links."""
        links, nodes = self.parameters.weights, set[int]()
        for index, definition in self.parameters.definitions.items():
            if index in links and definition != 0:
                others = [links[other] for other in parameters_in(definition) if other in links]
                if not others or any(link.parent != links[index].parent for link in others):
                    nodes.update(node for link in (links[index], *others) for node in link[:2])
        return nodes

    def weight_values(self, index: int) -> Values:
        """A link's weight in the model's own units."""
        return tuple(point.values[index] for point in self.points)

    def effect_values(self, cause: int, outcome: int) -> Values:
        """An effect in the model's own units. It raises ZeroDivisionError where there is none."""
        return tuple(point.effect(cause, outcome) for point in self.points)

    def rescaled(self, values: Values, cause: int, outcome: int) -> Values:
        return tuple(map(truediv, map(mul, values, self._scale[outcome]), self._scale[cause]))
