"""What covariances alone identify, from the rank of their Jacobian at a random point (Rothenberg 1971)."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import combinations_with_replacement, count

import sympy

from theorycheck.core import limits
from theorycheck.models.constraints import Constraint, Edge, Parameter, error_of, placeholder
from theorycheck.verification.arithmetic import (
    CONSTANT,
    STEPS,
    Form,
    Names,
    Row,
    System,
    Weights,
    fresh_budget,
)
from theorycheck.verification.context import Context, Unchecked
from theorycheck.verification.known.settings import Columns, Network, network_of

# A dense elimination in n parameters takes about n^3 / 3 steps, so this allows about 350.
_RANK_STEPS = 3 * STEPS
# Partialling out more variables than this would be past the budget, and recurses once for each.
_MOST_GIVEN = 200

Assignment = dict[Parameter, int]


class _RandomParameters:
    """Weights and noise variances that obey a graph's constraints. The weights are its `own`, or generic."""

    def __init__(self, graph: Network, own: bool) -> None:
        self._graph, self._point, self._budget = graph, graph.point, fresh_budget(_RANK_STEPS)
        parameters = [*graph.weights, *((node,) for node in graph.nodes)]
        self._keys = {parameter: key for key, parameter in enumerate(parameters)}
        self._known = graph.weights if own else graph.fixed
        errors = {error_of(name): (label,) for label, name in graph.errors.items()}
        self._others = [
            c._replace(parameters=tuple(errors.get(p, p) for p in c.parameters)) for c in graph.others
        ]
        self._equations = [other for other in self._others if other.relation == "=="]

    def _at(self, constraint: Constraint, values: Assignment) -> int:
        self._budget.spend(len(constraint.parameters))
        return self._point.of_constraint(constraint, (values[part] for part in constraint.parameters))

    def _linear(self, known: Weights) -> Iterator[Form]:
        keys = self._keys
        yield from ({keys[edge]: -1, CONSTANT: weight} for edge, weight in known.items())
        for first, *rest in map(sorted, self._graph.ties):
            yield from ({keys[first]: 1, keys[edge]: -1} for edge in rest)
        for equation in self._equations:
            if coefficients := self._point.coefficients(equation):
                yield dict(
                    zip([*(keys[p] for p in equation.parameters), CONSTANT], coefficients, strict=True)
                )

    def _constraint_gradients(self) -> Iterator[Form]:
        yield from (form | {CONSTANT: 0} for form in self._linear(self._graph.fixed))
        for parameters, expression, _ in self._equations:
            yield {
                self._keys[part]: self._at(
                    Constraint(parameters, expression.diff(placeholder(n))), self._values
                )
                for n, part in enumerate(parameters)
            }

    def _changes_a_constraint(self, root: str, before: Assignment, *factors: int) -> bool:
        """Whether a constraint changes when a root's variance and its two weights take these factors.

        The children's own noises make up for it, so that their residuals keep their variances.
        """
        after = dict(before)
        after[root,] *= factors[0]
        for child, factor in zip(self._graph.children[root], factors[1:], strict=True):
            after[root, child] *= factor
            after[child,] += before[root, child] ** 2 * before[root,] - after[root, child] ** 2 * after[root,]
        return any(self._at(other, before) != self._at(other, after) for other in self._others)

    def _arcs(self) -> set[str]:
        """The latent roots with two children that say no more than a covariance of residuals does."""
        graph, point = self._graph, self._point
        drawn = {parameter: point.draw(parameter) for parameter in self._keys}
        x, y, z = (point.draw(number) for number in range(3))
        marked = {parent for edges in (graph.fixed, *graph.ties) for parent, _ in edges}
        roots = graph.latents - marked - {child for _, child in graph.weights}
        pairs = {root: frozenset(graph.children[root]) for root in roots if len(graph.children[root]) == 2}
        copies = Counter(pairs.values())
        # Where several roots join one pair, a constraint may not even turn on the covariance that one gives.
        return {
            root
            for root, pair in pairs.items()
            if not self._changes_a_constraint(
                root, drawn, z if copies[pair] > 1 else point.ratio(1, x * y), x, y
            )
        }

    @cached_property
    def _values(self) -> Assignment:
        point = self._point
        system, used = System(point, self._budget), set[int]()
        for form in self._linear(self._known):
            used.update(form)
            if system.add(form) == CONSTANT:
                raise Unchecked("the constraints on the variances contradict one another")
        # The other equations are solved in symbols that are named by their keys, as no weight's can be.
        names = {parameter: str(key) for parameter, key in self._keys.items()}
        tops = [
            equation.expression.as_numer_denom()[0].xreplace(
                {placeholder(n): sympy.Symbol(names[part]) for n, part in enumerate(equation.parameters)}
            )
            for equation in self._equations
            if not point.coefficients(equation)
        ]
        true = point.at({names[edge]: weight for edge, weight in self._graph.weights.items()})
        # Where the slope is zero at the graph's own weights, the solution could lie on another branch.
        solved = point.at({str(key): system.generic(key) for key in self._keys.values()}).solving(
            tops,
            self._budget,
            lambda symbol, slope: (
                symbol.name.isdigit() and int(symbol.name) not in used and true.value(slope)
            ),
        )
        if solved is None:
            raise Unchecked("a constraint cannot be solved for a parameter of its own")
        return {parameter: solved.fixed[name] for parameter, name in names.items()}


class ImpliedCovariances(_RandomParameters):
    """The covariances and effects that those parameters give in the graph of `text`."""

    def __init__(self, context: Context, text: str, own: bool) -> None:
        super().__init__(graph := network_of(context, text), own)
        self._covariances = cache(lambda name: self._moments({graph.rows[name]: 1})[1])
        self.entry = cache(self._entry)

    @cached_property
    def _columns(self) -> Columns:
        if (columns := self._graph.columns(self._values.__getitem__, self._graph.keys, self._budget)) is None:
            raise Unchecked("the constraints leave a loop with no single solution")
        return columns

    def _total(self, cause: str, outcome: str) -> int:
        return self._columns[cause].get(self._graph.keys[outcome], 0)

    def _moments(self, factors: Form) -> tuple[Row, Form]:
        """For a combination of rows, the weight of each noise in it, and its covariance with each node."""
        columns, prime = self._columns, self._point.prime
        self._budget.spend(sum(map(len, columns.values())))
        loads = {n: sum(factors.get(r, 0) * x for r, x in c.items()) % prime for n, c in columns.items()}
        terms = ((load * self._values[n,] % prime, columns[n]) for n, load in loads.items())
        return loads, self._point.combination(*terms)

    def _entry(self, first: str, second: str, *given: str) -> int:
        """The covariance of what is seen of two variables, with those `given` partialled out."""
        if not given:
            return self._covariances(first).get(self._graph.rows[second], 0)
        limits.enforce(len(given), _MOST_GIVEN, "variables to partial out")
        self._budget.spend(len(given))
        (last, *rest), entry = given, self.entry
        explained = self._point.ratio(
            entry(first, last, *rest) * entry(second, last, *rest), entry(last, last, *rest)
        )
        return (entry(first, second, *rest) - explained) % self._point.prime

    @cached_property
    def _jacobian(self) -> System:
        """The gradients of the constraints, and of the variances of random combinations of what is seen."""
        graph, keys, system = self._graph, self._keys, System(self._point, self._budget)
        free = len(keys) - len(graph.fixed)
        if min(free, len(graph.seen) ** 2 // 2) ** 3 > 3 * _RANK_STEPS:
            raise Unchecked(f"the rank of a Jacobian in {free:,} parameters takes too many steps")
        for gradient in self._constraint_gradients():
            system.add(gradient)
        for number in count():
            loads, moments = self._moments(
                {key: self._point.draw((number, key)) for key in graph.seen.values()}
            )
            row = {keys[p, c]: 2 * loads[c] * moments.get(graph.keys[p], 0) for p, c in graph.weights}
            # Once a random combination adds nothing, no other would.
            if system.add(row | {keys[node,]: load * load for node, load in loads.items()}) is None:
                break
        return system

    def effect(self, ends: Edge, is_direct: bool) -> int | None:
        """None where setting the cause leaves a loop with no solution."""
        if is_direct:
            return self._values[ends]
        cause, outcome = ends
        own = self._total(cause, cause)
        return self._point.ratio(self._total(cause, outcome), own) if own else None

    def is_open(self, ends: Edge, is_direct: bool) -> bool:
        """Whether an effect can change while no covariance does."""
        total, keys, (cause, outcome) = self._total, self._keys, ends
        if is_direct:
            return bool(self._jacobian.reduced({keys[cause, outcome]: 1}))
        own, effect = total(cause, cause), total(cause, outcome)
        gradient = {
            keys[p, c]: total(cause, p) * (total(c, outcome) * own - effect * total(c, cause))
            for p, c in self._graph.weights
        }
        return bool(self._jacobian.reduced(gradient))

    def open_parameters(self) -> list[Names]:
        """The kind and the variables of each parameter that has infinitely many values.

        They are those of lavaan, where an arc adds to the variances and the covariance of two residuals.
        """
        graph, keys, values, arcs = self._graph, self._keys, self._values, self._arcs()
        gradients: dict[Names, Form] = defaultdict(Counter)
        for node, children in graph.children.items():
            if node in arcs:
                for a, b in combinations_with_replacement(sorted(children), 2):
                    shared = gradients[("variance", a) if a == b else ("covariance", a, b)]
                    shared[keys[node,]] += values[node, a] * values[node, b]
                    shared[keys[node, a]] += values[node,] * values[node, b]
                    shared[keys[node, b]] += values[node,] * values[node, a]
            else:
                name = ("error variance", graph.errors[node]) if node in graph.errors else ("variance", node)
                gradients[name][keys[node,]] = 1
                gradients |= {("weight", node, child): {keys[node, child]: 1} for child in children}
        return sorted(name for name, gradient in gradients.items() if self._jacobian.reduced(gradient))

    def mixing_entry(self, row: str, column: str) -> int:
        """An entry of the overall mixing matrix."""
        return self._columns[column].get(self._graph.rows[row], 0)
