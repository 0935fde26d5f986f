"""Which solutions are admissible: real, with a positive semidefinite Ω, and within the inequalities.

One that is admissible is written out. That all others are not is shown by bounds: values that a variance or
an inequality would have in them, and that are negative whatever the truth is. The methods are ours.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import combinations, starmap
from typing import NamedTuple

import sympy

from theorycheck.algebra.fields import Scalar
from theorycheck.algebra.ideals import Equation, Ideal, Polynomial, constant
from theorycheck.algebra.roots import NumberField, real_solutions, values_on
from theorycheck.algebra.weights import weight_text
from theorycheck.core.results import Json
from theorycheck.identify.known.polynomial.equations import Bound, Choices, Equations
from theorycheck.identify.known.polynomial.graph import Estimand, Numbers
from theorycheck.identify.known.polynomial.problem import OwnCarriers, Point, Problem, Setting
from theorycheck.identify.known.polynomial.search import Leaf
from theorycheck.models.constrained.text import term_text
from theorycheck.models.constraints import Constraint, Parameter, covariance
from theorycheck.models.model import Model, arcs_of, build_model
from theorycheck.models.names import fresh_name

# How far a quantity is moved from its true value, and by how much a variance that is free is shrunk.
_SIZES = (1, 1), (1, 10), (1, 1_000), (1, 1_000_000)
# No parameter with finitely many values has this one, at small values of the symbols.
_UNLIKELY = 1_009, 997


class Way(NamedTuple):
    """A way to meet every demand. `degree` counts a quantity's values on it, and is None for infinitely many.

    The `pins` are known to be free.
    """

    choices: Choices
    degree: int | None
    pins: tuple[Parameter, ...] = ()

    @classmethod
    def of_leaf(cls, leaf: Leaf) -> "Way":
        return cls(leaf.choices, leaf.values and len(leaf.values.coefficients) - 1)

    @classmethod
    def near_the_truth(cls, setting: Setting, own: OwnCarriers, estimand: Estimand) -> "Way":
        (carriers, tangent), demands, names = own, setting.demands, setting.problem.graph.names
        choices: Choices = {demand: options[0] for demand, options in demands.scales.items()}
        for source, nodes in carriers.items():
            if nodes[0] in demands.plain:
                choices["noise", names[nodes[0]]] = source if source in demands.leader else None
            else:
                choices["source", source] = tuple(names[node] for node in nodes)
        return cls(choices, None, pins=tuple(tangent.coordinates(estimand)))

    def ideal(self, equations: Equations, further: Iterable[Equation] = ()) -> Ideal:
        stated = [*equations.of_choices(self.choices), *further]
        return equations.invertible(equations.base.plus(stated)).complete()


class Solution:
    """The parameters of a rival, at a `point` or else in the truth's symbols."""

    def __init__(self, numbers: Numbers, point: Point | None = None) -> None:
        self.numbers, self.point = numbers, point
        self.root = sympy.Symbol(fresh_name("t", {symbol.name for symbol in point or ()}))

    def expression(self, value: Scalar) -> sympy.Expr:
        found = self.numbers.field.expression(value)
        return found if self.point is None else found.xreplace({NumberField.ROOT: self.root})

    @cached_property
    def values(self) -> dict[Parameter, sympy.Expr]:
        return {parameter: self.expression(value) for parameter, value in self.numbers.values.items()}

    @cached_property
    def model(self) -> Model:
        """Its weights and covariances, of which one that is zero is left out."""
        graph, values = self.numbers.graph.model, self.values
        edges = {edge: values[edge] for edge in graph.edges if values[edge] != 0}
        arcs = {pair: value for pair in arcs_of(graph) if (value := values[covariance(*pair)]) != 0}
        return build_model(graph.kinds, edges, (), graph.roles, feedback=bool(graph.loops), arcs=arcs)

    def to_dict(self) -> Json:
        field = self.numbers.field
        variances = {term_text(part): weight_text(self.values[part]) for part in self.numbers.graph.variances}
        data: Json = {"other": str(self.model), "variances": variances}
        if isinstance(field, NumberField) and field.modulus.degree() > 1:
            polynomial = weight_text(self.expression(field.number(field.modulus)))
            data["root"] = {"symbol": self.root.name, "of": polynomial, "index": field.index}
        return data


def _pin(equations: Equations, function: Polynomial, value: Scalar) -> Equation:
    return "pin", equations.less(function, constant(value))


def _solutions(equations: Equations, ideal: Ideal, size: Scalar) -> Iterator[Numbers]:
    """The real solutions, once each parameter that is still free has its true value, or else a plain one."""
    graph, field, truth = equations.graph, equations.field, equations.truth
    hidden = {graph.variances[node] for node in range(graph.size) if node not in graph.seen}
    unlikely = field.rational(*_UNLIKELY)
    for parameter in sorted(graph.parameters, key=lambda part: (part in graph.entries, part not in hidden)):
        if not ideal.contradiction and ideal.is_free(function := equations.term(parameter), unlikely):
            wanted = truth.values.get(parameter, field.one if parameter in hidden else field.zero)
            values = (wanted * size if parameter in hidden else wanted, field.one, unlikely)
            pinned = (ideal.fixing(function, value) for value in values)
            ideal = next(found for found in pinned if not found.contradiction)
    for real, found in real_solutions(ideal, list(map(equations.term, graph.parameters))):
        known = truth.known
        if isinstance(real, NumberField):
            known = {name: real.number([value]) for name, value in known.items()}
        yield Numbers(graph, real, dict(zip(graph.parameters, found, strict=True)), truth.budget, known)


def admissible_at(
    setting: Setting, way: Way, estimand: Estimand, equations: Equations, sign: int
) -> Iterator[Numbers]:
    """Admissible rivals at one point. One with infinitely many values is moved to the side of `sign`."""
    field, truth, supports = equations.field, equations.truth, setting.demands.supports
    own = estimand.at(truth) if setting.problem.is_own else field.one
    # At a point where more cancels than does in general, a rival would show nothing.
    if own is None or any(truth.direction(source).keys() != rows for source, rows in supports.items()):
        return
    function, further = equations.function(estimand)
    further += (_pin(equations, equations.term(part), truth.values[part]) for part in way.pins)
    if way.degree is not None:
        ideal = way.ideal(equations, further)
        found = ideal.minimal_polynomial(function, way.degree)
        if found is None or len(found.coefficients) != way.degree + 1:
            return
    for size in (field.rational(*size) for size in _SIZES):
        if way.degree is None:
            ideal = way.ideal(
                equations, [*further, _pin(equations, function, own + size * field.rational(sign))]
            )
        for numbers in _solutions(equations, ideal, size):
            assert isinstance(numbers.field, NumberField)
            if numbers.is_admissible(numbers.field.sign):
                yield numbers
        if way.degree is not None and ideal.is_finite(*map(equations.term, equations.graph.parameters)):
            return


def always_admissible(problem: Problem, way: Way) -> Solution | None:
    """A rival in the truth's symbols that is admissible for all their values."""
    equations, graph = problem.symbolic, problem.graph
    for numbers in _solutions(equations, way.ideal(equations), equations.field.one):
        # With no hidden node, Ω is the covariance matrix of some combinations of what is seen.
        is_implied = len(graph.seen) == graph.size
        # Minors of two noises settle it, but where three or more are joined. Those must be as in the truth.
        joined = {graph.names[node] for row in numbers.noise_rows() if len(row) > 2 for node in row}
        parts = [*((name,) for name in joined), *starmap(covariance, combinations(joined, 2))]
        zero, true = equations.field.zero, equations.truth.values
        is_true = all(numbers.values.get(part, zero) == true.get(part, zero) for part in parts)
        if (is_implied or is_true) and numbers.obeys(problem.signs.sign, only_stated=is_implied):
            return Solution(numbers)
    return None


def rational_values(ideal: Ideal, function: Polynomial) -> Iterator[Scalar | None]:
    """The values in the field of a function that has finitely many, and None for each set of others."""
    return (-factor[0] / factor[1] if len(factor) == 2 else None for factor in values_on(ideal, function))


def _is_true(problem: Problem, leaf: Leaf, function: Polynomial, inequality: Constraint) -> bool:
    true = problem.truth.evaluated(inequality.expression, inequality.parameters) if problem.is_own else None
    return true is not None and leaf.ideal.remainder(function, set()) == constant(true)


def bounds_on(problem: Problem, leaf: Leaf, way: Way) -> Iterator[Bound]:
    """The values that inequalities have on a leaf, and can have in no admissible rival."""
    equations, ideal, random = problem.symbolic, None, problem.field.symbol("a random value")
    for name, inequality in problem.graph.inequalities.items():
        function = problem.equations.signed(name)
        # On the model's own graph, one that has just its true value is met.
        if not leaf.ideal.is_free(function, random) and not _is_true(problem, leaf, function, inequality):
            ideal = ideal or way.ideal(equations)
            for value in rational_values(ideal, equations.signed(name)):
                if value is not None and problem.signs.sign(value) in (-1, -(inequality.relation != ">")):
                    yield name, equations.field.expression(value)
