"""A graph's weights and variances at random values that obey its constraints."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from theorycheck.core.limits import Budget
from theorycheck.models.constraints import Constraint, Parameter, placeholder
from theorycheck.verification.known.equations import slopes_of
from theorycheck.verification.known.linear import CONSTANT, Form, System
from theorycheck.verification.known.networks import Network
from theorycheck.verification.ledger import Unchecked

# SymPy takes about as long over a derivative as over this many steps of arithmetic.
_DERIVATIVE_STEPS = 200


def _derivative(constraint: Constraint, index: int) -> Constraint:
    return constraint._replace(expression=constraint.expression.diff(placeholder(index)))


class Parameters:
    """`keys` numbers each weight and each noise's variance. The weights are the graph's `own`, or generic."""

    def __init__(self, graph: Network, budget: Budget, *, own: bool) -> None:
        self._graph, self._point, self._budget = graph, graph.point, budget
        parameters: list[Parameter] = [*graph.weights, *((node,) for node in graph.nodes)]
        self.keys = {parameter: key for key, parameter in enumerate(parameters)}
        self.known = graph.weights if own else graph.fixed
        self._equations = [other for other in graph.others if other.relation == "=="]
        self._drawn = [self._point.draw(("parameter", key)) for key in self.keys.values()]

    def _at(self, constraint: Constraint, values: Sequence[int]) -> int:
        self._budget.spend(len(constraint.parameters))
        return self._point.of_constraint(constraint, (values[self.keys[p]] for p in constraint.parameters))

    def _linear(self) -> Iterator[Form]:
        point, keys = self._point, self.keys
        yield from ({keys[edge]: -1, CONSTANT: weight} for edge, weight in self.known.items())
        for first, *rest in map(sorted, self._graph.ties):
            yield from ({keys[first]: 1, keys[edge]: -1} for edge in rest)
        for equation in self._equations:
            if (slopes := slopes_of(equation)) is not None:
                form = {keys[p]: point.value(x) for p, x in zip(equation.parameters, slopes, strict=True)}
                yield form | {CONSTANT: point.of_constraint(equation, [0] * len(slopes))}

    def _solving_order(self, tops: list[Constraint], used: set[int]) -> list[tuple[Constraint, int | None]]:
        """Each polynomial, with the place of a parameter in which it is linear and which no earlier one has.

        Where the slope is zero at the graph's own weights, the solution could lie on another branch.
        """
        true = [*self._graph.weights.values(), *self._drawn[len(self._graph.weights) :]]
        uses, order = (
            Counter(p for top in tops for p in top.parameters),
            list[tuple[Constraint, int | None]](),
        )
        while tops:
            self._budget.spend(_DERIVATIVE_STEPS * uses.total())
            choices = (
                (top, index)
                for top in tops
                for index, part in enumerate(top.parameters)
                if uses[part] == 1 and self.keys[part] not in used
                if not (slope := _derivative(top, index)).expression.has(placeholder(index))
                if self._at(slope, true)
            )
            order.append(next(choices, (tops[0], None)))
            tops.remove(order[-1][0])
            uses.subtract(order[-1][0].parameters)
        return order[::-1]

    @cached_property
    def values(self) -> list[int]:
        prime = self._point.prime
        system, used = System(prime, self._budget), set[int]()
        for form in self._linear():
            used.update(form)
            if system.add(form) == CONSTANT:
                raise Unchecked("the constraints on the variances contradict one another")
        drawn = dict(enumerate(self._drawn)) | {CONSTANT: 1}
        forms = (system.reduced({key: 1}) for key in self.keys.values())
        values = [sum(drawn[key] * entry for key, entry in form.items()) % prime for form in forms]
        curved = (equation for equation in self._equations if slopes_of(equation) is None)
        tops = [equation._replace(expression=equation.expression.as_numer_denom()[0]) for equation in curved]
        for top, index in self._solving_order(tops, used):
            if excess := self._at(top, values):
                if index is None or not (slope := self._at(_derivative(top, index), values)):
                    raise Unchecked("a constraint cannot be solved for a parameter of its own")
                key = self.keys[top.parameters[index]]
                values[key] = (values[key] - self._point.ratio(excess, slope)) % prime
        return values

    def of(self, parameter: Parameter) -> int:
        return self.values[self.keys[parameter]]

    def gradients(self) -> Iterator[Form]:
        """Those of the constraints, at `values`."""
        yield from (form | {CONSTANT: 0} for form in self._linear())
        for equation in self._equations:
            parts = enumerate(equation.parameters)
            yield {self.keys[part]: self._at(_derivative(equation, n), self.values) for n, part in parts}

    def _feels(self, root: str, factors: tuple[int, int, int]) -> bool:
        """Whether a constraint changes when a root's two weights and its variance take these factors.

        The children's own noises make up for it, so that their residuals keep their variances.
        """
        keys, before, children = self.keys, self._drawn, self._graph.children[root]
        after, variance = list(before), keys[root,]
        after[variance] *= factors[2]
        for child, factor in zip(children, factors[:2], strict=True):
            key = keys[root, child]
            after[key] *= factor
            after[keys[child,]] += before[key] ** 2 * before[variance] - after[key] ** 2 * after[variance]
        return any(self._at(other, before) != self._at(other, after) for other in self._graph.others)

    @cached_property
    def arcs(self) -> list[str]:
        """The latent roots with two children that say no more than a covariance of residuals does."""
        graph, (x, y, z) = self._graph, (self._point.draw(("factor", n)) for n in range(3))
        marked = {parent for edges in (graph.fixed, *graph.ties) for parent, _ in edges}
        roots = graph.latents - marked - {child for _, child in graph.weights}
        pairs = {root: frozenset(graph.children[root]) for root in roots if len(graph.children[root]) == 2}
        copies = Counter(pairs.values())
        # Where several roots join one pair, a constraint may not even turn on the covariance that one gives.
        return [
            root
            for root in sorted(pairs)
            if not self._feels(root, (x, y, z if copies[pairs[root]] > 1 else self._point.ratio(1, x * y)))
        ]
