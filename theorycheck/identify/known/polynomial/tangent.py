"""The tangent space of the rivals at the truth, which shows in one rank what has infinitely many values.

Where the Jacobian of what the data determine has its generic rank, the rivals near the truth form a manifold
(the constant rank theorem), and a quantity is constant on it only if it is so on the tangent space
(Rothenberg 1971). Besides the covariances, the data determine the direction of each non-Gaussian source.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise, product
from math import prod
from operator import mul
from typing import Any

from theorycheck.algebra.elimination import Basis, Vector, add_multiple, expand, extend
from theorycheck.algebra.fields import Scalar
from theorycheck.algebra.residues import Residues
from theorycheck.core import limits
from theorycheck.graphs.dag import Vertices
from theorycheck.identify.known.polynomial.graph import Estimand, MixedGraph, Numbers, Truth, slopes_of
from theorycheck.models.constraints import Parameter, is_effect, placeholder


def _is_linear(graph: MixedGraph) -> bool:
    equations = (other for other in graph.constraints.others if other.relation == "==")
    return not any(
        slope.has(*map(placeholder, range(len(parameters))))
        for parameters, expression, _ in equations
        for slope in slopes_of(expression, len(parameters))
    )


def _linear_equations(truth: Truth) -> Iterator[dict[Any, Scalar]]:
    """The gradient of each constraint."""
    (fixed, tied, others), one = truth.graph.constraints, truth.field.one
    yield from ({edge: one} for edge in sorted(fixed))
    yield from ({first: one, second: -one} for tie in tied for first, second in pairwise(sorted(tie)))
    for parameters, expression, relation in others:
        if relation == "==":
            slopes = (truth.evaluated(slope, parameters) for slope in slopes_of(expression, len(parameters)))
            yield {part: slope for part, slope in zip(parameters, slopes, strict=True) if slope}


class Tangent:
    """Each source is a combination of the noises of its carrier, whose `loadings` may move too.

    `moves` is a basis of the directions that the constraints leave: a change in some parameters for each.
    With free joint `cumulants` of some noises, the data determine the cumulants of their orders too.
    """

    def __init__(
        self,
        numbers: Numbers,
        moves: list[Vector],
        loadings: list[Vector],
        cumulants: Sequence[Vertices] = (),
    ) -> None:
        field, graph = numbers.field, numbers.graph
        assert isinstance(field, Residues)
        self._numbers, self._moves, height = (
            numbers,
            moves,
            len(moves) + sum(map(len, loadings)) + len(cumulants),
        )
        limits.enforce(height, limits.COVARIANCE_PARAMETERS, "parameters for a Jacobian")

        matrix = numbers.matrix
        # Each row of the Jacobian is for a random combination u of what is seen, and one of the sources.
        seen = matrix([{node: field.one} for node in sorted(graph.seen)]).transpose()
        on_noise = numbers.total * (seen * field.random_matrix(len(graph.seen), height, "combinations"))
        shares = field.random_matrix(len(loadings), height, "sources")
        # With these, each entry is the derivative of var(u) / 2 plus that of the sources' effect on u.
        slopes = matrix(numbers.noise_rows()) * on_noise + matrix(loadings).transpose() * shares
        noises, of_cumulants = on_noise.tolist(), list[Any]()
        # A cumulant of u is the sum of those of the noises, each times a product of their shares in u.
        for joint in cumulants:
            of_cumulants.append(list(map(prod, zip(*(noises[node] for node in joint), strict=True))))
            value = field.symbol(f"cumulant {joint}")
            for node, (row, term) in product(joint, enumerate(of_cumulants[-1])):
                slopes[node, row] += value * term / noises[node][row] if term else field.zero
        nodes = (numbers.total.transpose() * slopes).tolist()
        columns = [list(map(mul, noises[link.child], nodes[link.parent])) for link in graph.links]
        del columns[len(graph.model.edges) :]
        for first, second in graph.entries.values():
            terms = map(mul, noises[first], noises[second])
            columns.append([term / 2 for term in terms] if first == second else list(terms))
        free = []
        for move in moves:
            (first, _), *rest = move.items()
            free.append(columns[first])
            for key, rate in rest:
                free[-1] = [a + rate * b for a, b in zip(free[-1], columns[key], strict=True)]
        for share, loading in zip(shares.tolist(), loadings, strict=True):
            free += [list(map(mul, share, noises[node])) for node in loading]
        self._null_space = field.relations(free + of_cumulants)
        self.dimension = len(self._null_space)
        self.rank = height - self.dimension

    @cached_property
    def _rates(self) -> dict[Parameter, Vector]:
        """For each parameter, its rate along each vector of a basis."""
        parameters = self._numbers.graph.parameters
        rates: dict[Parameter, Vector] = {parameter: {} for parameter in parameters}
        for place, move in enumerate(self._moves):
            along = {number: vector[place] for number, vector in enumerate(self._null_space) if vector[place]}
            for key, rate in move.items():
                add_multiple(rates[parameters[key]], rate, along)
        return rates

    def _of_term(self, term: Parameter) -> Vector:
        if not is_effect(term):
            return self._rates.get(term, {})
        numbers, graph, gradient = self._numbers, self._numbers.graph, Vector()
        cause, outcome, zero = graph.place[term[0]], graph.place[term[2]], numbers.field.zero
        effects, effect = numbers.columns[cause], numbers.term(term)
        for edge, (parent, child, _, _) in zip(graph.model.edges, graph.links, strict=False):
            if parent in effects and self._rates[edge]:
                below = numbers.columns[child]
                slope = below.get(outcome, zero) - effect * below.get(cause, zero)
                add_multiple(gradient, slope * effects[parent] / effects[cause], self._rates[edge])
        return gradient

    def gradient(self, estimand: Estimand) -> Vector:
        """On the tangent space. It is empty if the quantity is constant there."""
        terms, gradient = estimand.terms, Vector()
        for term, slope in zip(terms, slopes_of(estimand.top / estimand.bottom, len(terms)), strict=True):
            add_multiple(gradient, self._numbers.evaluated(slope, terms), self._of_term(term))
        return gradient

    def coordinates(self, estimand: Estimand) -> list[Parameter]:
        """Parameters that, with a quantity that moves, tell the rivals near the truth apart."""
        basis: Basis = {}
        extend(basis, self.gradient(estimand), None)
        return [parameter for parameter, rates in self._rates.items() if extend(basis, rates, None)]


def _moves(truth: Truth) -> list[Vector]:
    """Each starts with a free parameter, at the rate 1."""
    parameters, one, basis = truth.graph.parameters, truth.field.one, Basis()
    place = {parameter: key for key, parameter in enumerate(parameters)}
    for equation in _linear_equations(truth):
        extend(basis, {place[part]: slope for part, slope in equation.items()}, None)
    moves = {key: {key: one} for key in place.values() if key not in basis}
    for key in basis:
        for free, rate in expand({key: one}, basis)[1].items():
            moves[free][key] = rate
    return list(moves.values())


def tangent_at(
    truth: Truth, carriers: dict[Parameter, list[int]], cumulants: Sequence[Vertices] = ()
) -> Tangent | None:
    """With each source on these nodes. None where the truth may be a singular point among its rivals."""
    graph, field = truth.graph, truth.field
    if not _is_linear(graph):
        return None
    moves = _moves(truth)
    loadings = [
        dict.fromkeys(nodes, field.zero) | truth.loadings(source) for source, nodes in carriers.items()
    ]
    found = Tangent(truth, moves, loadings, cumulants)
    if not found.dimension or (all(all(each.values()) for each in loadings) and graph.is_generic):
        return found
    values = dict(truth.values)
    for place, move in enumerate(moves):
        for key, rate in move.items():
            values[graph.parameters[key]] += rate * field.symbol(f"move {place}")
    drawn = [{node: field.symbol(f"loading {n} {node}") for node in each} for n, each in enumerate(loadings)]
    generic = Tangent(Numbers(graph, field, values, truth.budget), moves, drawn, cumulants)
    return found if found.dimension == generic.dimension else None
