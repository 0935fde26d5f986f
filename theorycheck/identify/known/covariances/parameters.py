"""The parameters of a diagram's covariances: which are free, and what the others are in terms of those."""

from functools import cached_property

import sympy

from theorycheck.algebra.fields import Scalar
from theorycheck.algebra.modular import WORD_BITS, Modulus
from theorycheck.algebra.residues import Residues
from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError, listed
from theorycheck.graphs.components import joined
from theorycheck.identify.known.engine.diagram import Diagram
from theorycheck.models.constrained.residuals import arcs_of, on_residuals
from theorycheck.models.constraints import Constraint, Parameter, placeholder
from theorycheck.models.model import vertex_of
from theorycheck.models.names import edge_text

# Constraints that feed one another can double in length at each step.
_LONGEST_CONSTRAINT = 5_000
# No symbol of a user's starts with this.
_MARK = "#"


def symbol_of(parameter: int) -> sympy.Symbol:
    return sympy.Symbol(f"{_MARK}{parameter}")


def parameters_in(expression: sympy.Expr) -> list[int]:
    return sorted(int(symbol.name[1:]) for symbol in expression.free_symbols if symbol.name[0] == _MARK)


class Parameters:
    """Numbers each weight as its link is numbered, then the variances, then the covariances of the arcs.

    An arc's latent has no parameters, and its children's variances are those of their whole residuals.
    `definitions` gives each parameter that is not `free` in terms of those that are.
    """

    def __init__(self, diagram: Diagram) -> None:
        model = diagram.model
        self._pairs, others = on_residuals(arcs_of(model.kinds, model.edges), diagram.constraints)
        self.diagram, self.arcs = diagram, frozenset(vertex_of(model, arc) for arc in self._pairs)
        links = diagram.links
        self.weights = {i: link for i, link in enumerate(links) if link.parent not in self.arcs}
        self.variance_of = {node: len(links) + node for node in range(diagram.size) if node not in self.arcs}
        pairs = sorted({(min(diagram.children[arc]), max(diagram.children[arc])) for arc in self.arcs})
        self.noises = {index: (node, node) for node, index in self.variance_of.items()}
        self.noises.update(enumerate(pairs, start=len(links) + diagram.size))
        self.definitions = {index: link.weight for index, link in self.weights.items() if link.is_fixed}
        limits.enforce(
            len(self.weights) - len(self.definitions) + len(self.noises),
            limits.COVARIANCE_PARAMETERS,
            "parameters for an answer from covariances",
        )
        equations = [constraint for constraint in others if constraint.relation == "=="]
        numbers = [n for equation in equations for n in equation.expression.atoms(sympy.Rational) if n]
        self.field = Residues([*(link.weight for link in links), *numbers], WORD_BITS)
        self.modulus = Modulus(self.field.prime)
        self._dependent: list[int] = []
        ties = [[diagram.link_of[edge] for edge in tie] for tie in diagram.constraints.tied]
        for members in joined(sorted({index for tie in ties for index in tie}), ties):
            self._tie(members)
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
        return self.modulus.scalar(self.field.element(expression, self.own if own else None))

    def _tie(self, members: list[int]) -> None:
        leader = next((index for index in members if index in self.definitions), members[0])
        for index in members:
            if index != leader and index not in self.definitions:
                self.definitions[index] = self.expression(leader)
                self._dependent.append(index)

    def _number(self, parameter: Parameter) -> int:
        if len(parameter) == 2:
            return self.diagram.link_of[parameter]
        nodes = sorted(vertex_of(self.diagram.model, n) for n in self._pairs.get(parameter[0], parameter))
        return next(index for index, pair in self.noises.items() if pair == (nodes[0], nodes[-1]))

    def _impose(self, constraint: Constraint) -> None:
        """Define one more parameter by an equation, unless the earlier ones imply it."""
        parts = {
            placeholder(i): self.expression(self._number(p)) for i, p in enumerate(constraint.parameters)
        }
        expression = constraint.expression.xreplace(parts)
        try:
            limits.enforce(sympy.count_ops(expression), _LONGEST_CONSTRAINT, "terms")
            if not self.value(expression):
                return
            solution = self._solution(expression.as_numer_denom()[0])
        except (TheoryCheckError, ZeroDivisionError):
            solution = None
        if solution is None:
            names = [
                edge_text(*p) if len(p) == 2 else f"the variance of {p[0]}" for p in constraint.parameters
            ]
            raise TheoryCheckError(
                f"the constraint on {listed(names)} cannot be solved for any one of its parameters"
            )
        index, definition = solution
        for other in self._dependent:
            self.definitions[other] = self.definitions[other].xreplace({symbol_of(index): definition})
        self.definitions[index] = definition
        if parameters_in(definition):
            self._dependent.append(index)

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
