"""What covariances alone identify, from the rank of their Jacobian at a random point (Rothenberg 1971)."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count

import sympy

from theorycheck.core.limits import Budget
from theorycheck.models.constraints import Constraint, Parameter, placeholder
from theorycheck.verification.arithmetic import CONSTANT, STEPS, Form, System, fresh_budget
from theorycheck.verification.context import Context, Unchecked
from theorycheck.verification.known.proofs import slopes_of
from theorycheck.verification.known.settings import Network, network_of

# A dense elimination in n parameters takes about n^3 / 3 steps, so this allows about 350.
_RANK_STEPS = 3 * STEPS


def _derivative(constraint: Constraint, index: int) -> Constraint:
    return constraint._replace(expression=constraint.expression.diff(placeholder(index)))


class RandomParameters:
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

    def of(self, parameter: Parameter) -> int:
        return self.values[self.keys[parameter]]

    def gradients(self) -> Iterator[Form]:
        """Those of the constraints, at `values`."""
        yield from (form | {CONSTANT: 0} for form in self._linear())
        for equation in self._equations:
            parts = enumerate(equation.parameters)
            yield {self.keys[part]: self._at(_derivative(equation, n), self.values) for n, part in parts}

    def _changes_a_constraint(self, root: str, factors: tuple[int, int, int]) -> bool:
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
            if not self._changes_a_constraint(
                root, (x, y, z if copies[pairs[root]] > 1 else self._point.ratio(1, x * y))
            )
        ]

    @cached_property
    def values(self) -> list[int]:
        point = self._point
        system, used = System(point, self._budget), set[int]()
        for form in self._linear():
            used.update(form)
            if system.add(form) == CONSTANT:
                raise Unchecked("the constraints on the variances contradict one another")
        drawn = dict(enumerate(self._drawn)) | {CONSTANT: 1}
        forms = (system.reduced({key: 1}) for key in self.keys.values())
        values = [sum(drawn[key] * entry for key, entry in form.items()) % point.prime for form in forms]
        # The other equations are solved in symbols that are named by their keys, as no weight's can be.
        tops = [
            equation.expression.as_numer_denom()[0].xreplace(
                {placeholder(n): sympy.Symbol(str(self.keys[p])) for n, p in enumerate(equation.parameters)}
            )
            for equation in self._equations
            if slopes_of(equation) is None
        ]
        names = list(map(str, self.keys.values()))
        own = drawn | dict(enumerate(self._graph.weights.values()))
        true = point.at({str(key): value for key, value in own.items()})
        # Where the slope is zero at the graph's own weights, the solution could lie on another branch.
        solved = point.at(dict(zip(names, values, strict=True))).solving(
            tops, self._budget, lambda symbol, slope: int(symbol.name) not in used and true.value(slope)
        )
        if solved is None:
            raise Unchecked("a constraint cannot be solved for a parameter of its own")
        return [solved.fixed[name] for name in names]


class ImpliedCovariances:
    """A graph's covariances at random parameters that obey its constraints, or else at its `own` weights."""

    def __init__(self, context: Context, text: str, own: bool) -> None:
        self._graph = graph = network_of(context, text)
        self._point, self._prime, self._budget = context.point, context.point.prime, fresh_budget(_RANK_STEPS)
        self._parameters = RandomParameters(graph, self._budget, own=own)
        self._rows = {node: -1 - place for place, node in enumerate(graph.nodes)}
        self._shown = {graph.errors.get(node, node): node for node in graph.seen}
        self._tables: dict[str, Form] = {}
        self._partial: dict[tuple[str, ...], int] = {}

    @cached_property
    def _columns(self) -> dict[str, Form]:
        weights = {edge: self._parameters.of(edge) for edge in self._graph.weights}
        if (columns := self._graph.columns(weights, self._rows, self._budget)) is None:
            raise Unchecked("the constraints leave a loop with no single solution")
        return columns

    def _total(self, cause: str, outcome: str) -> int:
        return self._columns[cause].get(self._rows[outcome], 0)

    def _moments(self, factors: dict[str, int]) -> tuple[dict[str, int], Form]:
        """For a combination of nodes, the weight of each noise in it, and its covariance with each node."""
        by_row, columns = {self._rows[node]: factor for node, factor in factors.items()}, self._columns
        self._budget.spend(sum(map(len, columns.values())))
        loads = {n: sum(by_row.get(r, 0) * x for r, x in c.items()) % self._prime for n, c in columns.items()}
        terms = ((load * self._parameters.of((n,)) % self._prime, columns[n]) for n, load in loads.items())
        return loads, self._point.combination(*terms)

    def entry(self, first: str, second: str, *given: str) -> int:
        """The covariance of what is seen of two variables, with those `given` partialled out."""
        if given:
            if (key := (first, second, *given)) not in self._partial:
                self._budget.spend(len(key))
                last, *rest = given
                shared = self.entry(first, last, *rest) * self.entry(second, last, *rest)
                explained = self._point.ratio(shared, self.entry(last, last, *rest))
                self._partial[key] = (self.entry(first, second, *rest) - explained) % self._prime
            return self._partial[key]
        if first not in self._tables:
            self._tables[first] = self._moments({self._shown[first]: 1})[1]
        return self._tables[first].get(self._rows[self._shown[second]], 0)

    @cached_property
    def _jacobian(self) -> System:
        """The gradients of the constraints, and of the variances of random combinations of what is seen."""
        graph, keys, system = self._graph, self._parameters.keys, System(self._point, self._budget)
        free = len(keys) - len(self._parameters.known)
        if min(free, len(graph.seen) ** 2 // 2) ** 3 > 3 * _RANK_STEPS:
            raise Unchecked(f"the rank of a Jacobian in {free:,} parameters takes too many steps")
        for gradient in self._parameters.gradients():
            system.add(gradient)
        for number in count():
            loads, moments = self._moments({n: self._point.draw(("mixture", number, n)) for n in graph.seen})
            row = {keys[p, c]: 2 * loads[c] * moments.get(self._rows[p], 0) for p, c in graph.weights}
            # Once a random combination adds nothing, no other would.
            if system.add(row | {keys[node,]: load * load for node, load in loads.items()}) is None:
                break
        return system

    def effect(self, cause: str, outcome: str) -> int | None:
        """None where setting the cause leaves a loop with no solution."""
        own = self._total(cause, cause)
        return self._point.ratio(self._total(cause, outcome), own) if own else None

    def is_open(self, cause: str, outcome: str) -> bool:
        """Whether an effect can change while no covariance does."""
        total, keys = self._total, self._parameters.keys
        own, effect = total(cause, cause), total(cause, outcome)
        gradient = {
            keys[p, c]: total(cause, p) * (total(c, outcome) * own - effect * total(c, cause))
            for p, c in self._graph.weights
        }
        return bool(self._jacobian.reduced(gradient))

    def _gradients(self) -> Iterator[tuple[tuple[str, ...], Form]]:
        """Parts of the gradient of each parameter as lavaan has it, where an arc adds to the residuals."""
        graph, keys, value = self._graph, self._parameters.keys, self._parameters.of
        arcs = set(self._parameters.arcs)
        for node in graph.nodes:
            children = sorted(graph.children[node])
            if node not in arcs:
                name = ("error variance", graph.errors[node]) if node in graph.errors else ("variance", node)
                yield name, {keys[node,]: 1}
                yield from ((("weight", node, child), {keys[node, child]: 1}) for child in children)
                continue
            for a, b in (children, children[:1] * 2, children[1:] * 2):
                shared = ("variance", a) if a == b else ("covariance", a, b)
                yield shared, {keys[node,]: value((node, a)) * value((node, b))}
                yield shared, {keys[node, a]: value((node,)) * value((node, b))}
                yield shared, {keys[node, b]: value((node,)) * value((node, a))}

    def open_parameters(self) -> list[tuple[str, ...]]:
        """The kind and the variables of each that has infinitely many values."""
        parts: dict[tuple[str, ...], list[tuple[int, Form]]] = {}
        for name, part in self._gradients():
            parts.setdefault(name, []).append((1, part))
        return sorted(name for name in parts if self._jacobian.reduced(self._point.combination(*parts[name])))

    def mixing_entry(self, row: str, column: str) -> int:
        """An entry of the overall mixing matrix."""
        return self._total(column, self._shown[row])
