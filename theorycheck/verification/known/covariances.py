"""What covariances alone identify, from the rank of their Jacobian at a random point."""

from collections.abc import Iterator
from functools import cached_property
from itertools import count

from theorycheck.models.constraints import Constraint, placeholder
from theorycheck.verification.facts.instances import STEPS, fresh_budget
from theorycheck.verification.known.equations import slopes_of
from theorycheck.verification.known.linear import CONSTANT, Form, System, combination
from theorycheck.verification.known.networks import network_of
from theorycheck.verification.ledger import Ledger, Unchecked

# A kind, "weight", "variance" or "covariance", and its nodes.
Parameter = tuple[str, ...]

# A dense elimination takes about this many steps for 300 parameters.
_RANK_STEPS = 3 * STEPS


class Covariances:
    """A graph's covariances at random parameters that obey its constraints, or else at its `own` weights.

    A latent root with two children and no constraint is an arc: it stands for one covariance of residuals.
    """

    def __init__(self, ledger: Ledger, text: str, own: bool) -> None:
        self.graph = graph = network_of(ledger, text)
        self._point, self._prime, self._budget = ledger.point, ledger.point.prime, fresh_budget(_RANK_STEPS)
        bound = (*graph.fixed, *(e for tie in graph.ties for e in tie))
        bound_nodes = {part[0] for part in (*bound, *(p for c in graph.others for p in c.parameters))}
        roots = graph.latents - bound_nodes - {child for _, child in graph.weights}
        self.arcs = {root for root in roots if len(graph.children[root]) == 2}
        parameters: list[Parameter] = [("weight", *e) for e in graph.weights if e[0] not in self.arcs]
        parameters += sorted({("covariance", *sorted(graph.children[arc])) for arc in self.arcs})
        parameters += [("variance", node) for node in graph.nodes if node not in self.arcs]
        self._keys = {parameter: key for key, parameter in enumerate(parameters)}
        self._weights = {(p[1], p[2]): key for p, key in self._keys.items() if p[0] == "weight"}
        self._noises = {(p[1], p[-1]): key for p, key in self._keys.items() if p[0] != "weight"}
        self._rows = {node: -1 - place for place, node in enumerate(graph.nodes)}
        self._known = graph.weights if own else graph.fixed
        self._equations = [other for other in graph.others if other.relation == "=="]

    def _keys_of(self, constraint: Constraint) -> list[int]:
        return [self._keys["weight" if len(p) == 2 else "variance", *p] for p in constraint.parameters]

    def _linear(self) -> Iterator[Form]:
        point, keys = self._point, self._weights
        yield from ({keys[e]: -1, CONSTANT: weight} for e, weight in self._known.items() if e in keys)
        for first, *rest in map(sorted, self.graph.ties):
            yield from ({keys[first]: 1, keys[edge]: -1} for edge in rest)
        for equation in self._equations:
            if (slopes := slopes_of(equation)) is not None:
                offset = {CONSTANT: point.of_constraint(equation, [0] * len(slopes))}
                yield dict(zip(self._keys_of(equation), map(point.value, slopes), strict=True)) | offset

    def _solve(self, equation: Constraint, values: list[int], used: set[int]) -> None:
        """Meet a constraint by changing a parameter that no other has `used`, and in which it is linear."""
        point, keys = self._point, self._keys_of(equation)
        top = equation._replace(expression=equation.expression.as_numer_denom()[0])
        if not point.of_constraint(top, [values[key] for key in keys]):
            return
        true = {key: self.graph.weights[edge] for edge, key in self._weights.items()}
        for index, key in sorted(enumerate(keys), key=lambda pair: -pair[1]):
            slope = top._replace(expression=top.expression.diff(placeholder(index)))
            if key in used or slope.expression.has(placeholder(index)):
                continue
            # Where the slope is zero at the model's weights, the solution could lie on another branch.
            if point.of_constraint(slope, [true.get(k, values[k]) for k in keys]):
                here = [values[k] for k in keys]
                step = point.ratio(point.of_constraint(top, here), point.of_constraint(slope, here))
                values[key] = (values[key] - step) % self._prime
                return
        raise Unchecked("a constraint cannot be solved for a parameter of its own")

    @cached_property
    def _values(self) -> list[int]:
        system, used = System(self._prime, self._budget), set[int]()
        for form in self._linear():
            used.update(form)
            if system.add(form) == CONSTANT:
                raise Unchecked("the constraints on the variances contradict one another")
        drawn = {key: self._point.draw(("parameter", key)) for key in self._keys.values()} | {CONSTANT: 1}
        forms = (system.reduced({key: 1}) for key in self._keys.values())
        values = [sum(drawn[key] * entry for key, entry in form.items()) % self._prime for form in forms]
        for equation in self._equations:
            if slopes_of(equation) is None:
                self._solve(equation, values, used)
                used.update(self._keys_of(equation))
        return values

    @cached_property
    def _columns(self) -> dict[str, Form]:
        weights = {edge: self._values[key] for edge, key in self._weights.items()}
        if (columns := self.graph.columns(weights, self._rows, self._budget)) is None:
            raise Unchecked("the constraints leave a loop with no single solution")
        return columns

    def total(self, cause: str, outcome: str) -> int:
        """The effect of the noise of `cause`."""
        return self._columns[cause].get(self._rows[outcome], 0)

    def _moments(self, factors: dict[str, int]) -> tuple[dict[str, int], Form]:
        """For a combination of nodes, the weight of each noise in it, and its covariance with each node."""
        by_row, columns = {self._rows[node]: factor for node, factor in factors.items()}, self._columns
        self._budget.spend(sum(map(len, columns.values())))
        loads = {n: sum(by_row.get(r, 0) * x for r, x in c.items()) % self._prime for n, c in columns.items()}
        shared = dict.fromkeys(columns, 0)
        for pair, key in self._noises.items():
            for node, other in {pair, pair[::-1]}:
                shared[node] += self._values[key] * loads[other]
        return loads, combination(self._prime, ((x % self._prime, columns[n]) for n, x in shared.items()))

    def covariances_with(self, variable: str) -> dict[str, int]:
        """The covariance of what is seen of `variable` with what is seen of each variable."""
        graph = self.graph
        shown = {graph.errors.get(node, node): node for node in graph.seen}
        found = self._moments({shown[variable]: 1})[1]
        return {name: found.get(self._rows[node], 0) for name, node in shown.items()}

    @cached_property
    def _jacobian(self) -> System:
        """The gradients of the constraints, and of the variances of random combinations of what is seen."""
        point, system = self._point, System(self._prime, self._budget)
        free, seen = len(self._keys) - len(self._known), len(self.graph.seen)
        if min(free, seen * seen // 2) ** 3 > 3 * _RANK_STEPS:
            raise Unchecked(f"the rank of a Jacobian in {free:,} parameters takes too many steps")
        for form in self._linear():
            system.add(form | {CONSTANT: 0})
        for equation in self._equations:
            keys = self._keys_of(equation)
            slopes = (equation.expression.diff(placeholder(index)) for index in range(len(keys)))
            here = [self._values[key] for key in keys]
            rates = (point.of_constraint(equation._replace(expression=slope), here) for slope in slopes)
            system.add(dict(zip(keys, rates, strict=True)))
        for number in count():
            loads, moments = self._moments({n: point.draw(("mixture", number, n)) for n in self.graph.seen})
            row = {key: 2 * loads[c] * moments.get(self._rows[p], 0) for (p, c), key in self._weights.items()}
            row |= {key: (1 + (a != b)) * loads[a] * loads[b] for (a, b), key in self._noises.items()}
            # Once a random combination adds nothing, no other would.
            if system.add(row) is None:
                break
        return system

    def effect(self, cause: str, outcome: str) -> int | None:
        """None where setting the cause leaves a loop with no solution."""
        own = self.total(cause, cause)
        return self._point.ratio(self.total(cause, outcome), own) if own else None

    def is_open(self, cause: str, outcome: str) -> bool:
        """Whether an effect can change while no covariance does."""
        total = self.total
        if cause in self.arcs:
            return any(total(child, outcome) for child in self.graph.children[cause])
        gradient = {
            key: (total(c, outcome) * total(cause, cause) - total(cause, outcome) * total(c, cause))
            * total(cause, p)
            for (p, c), key in self._weights.items()
        }
        return bool(self._jacobian.reduced(gradient))

    def open_parameters(self) -> list[Parameter]:
        """Those with infinitely many values. The variance of a measurement is an "error variance"."""
        found, errors = (
            (p for p, key in self._keys.items() if self._jacobian.reduced({key: 1})),
            self.graph.errors,
        )
        return sorted(("error variance", errors[p[1]]) if p[1] in errors else p for p in found)
