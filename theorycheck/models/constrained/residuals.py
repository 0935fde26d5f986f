"""A variable's residual is its own noise and what its arcs add. lavaan's variances are those of residuals.

A model's constraints are on own noises, and these functions go between the two. An arc is a latent root with
two children. Among the parameters of residuals, an arc's name stands for the covariance that it gives.
"""

from collections import Counter
from collections.abc import Iterable, Mapping

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.models.constrained.text import constraint_on, symbols_of
from theorycheck.models.constraints import Constraint, Constraints, Edge, Parameter

Arcs = Mapping[str, tuple[str, str]]


def arcs_of(kinds: Mapping[str, str], edges: Iterable[Edge]) -> dict[str, tuple[str, str]]:
    """The two children of each latent root that has just two."""
    children: dict[str, list[str]] = {name: [] for name, kind in kinds.items() if kind == "latent"}
    for parent, child in edges:
        children.get(parent, []).append(child)
        children.pop(child, None)
    return {name: (pair[0], pair[1]) for name, pair in children.items() if len(pair) == 2}


class Residuals:
    """Expressions in a model's own parameters, for each of which `named` gains a symbol."""

    def __init__(self, arcs: Arcs) -> None:
        self.arcs = arcs
        self.named: dict[sympy.Symbol, Parameter] = {}
        self._symbols: dict[Parameter, sympy.Symbol] = {}
        self.into: dict[str, list[str]] = {}
        for arc, pair in arcs.items():
            for child in pair:
                self.into.setdefault(child, []).append(arc)

    def symbol(self, parameter: Parameter) -> sympy.Symbol:
        symbol = self._symbols.setdefault(parameter, sympy.Symbol(f"q{len(self._symbols)}"))
        self.named[symbol] = parameter
        return symbol

    def shared(self, arc: str, first: str, second: str) -> sympy.Expr:
        """What an arc adds to the covariance of two of its children, or to the variance of one."""
        return self.symbol((arc, first)) * self.symbol((arc, second)) * self.symbol((arc,))

    def variance(self, name: str) -> sympy.Expr:
        return sympy.Add(self.symbol((name,)), *(self.shared(a, name, name) for a in self.into.get(name, ())))

    def translated(self, constraint: Constraint) -> Constraint:
        """The constraint on residuals. The weights of an arc stay in it where they cannot be done without."""
        values = {}
        for symbol, parameter in symbols_of(constraint).items():
            value = self.symbol(parameter)
            if len(parameter) == 1:
                near = [parameter[0]] if parameter[0] in self.arcs else self.into.get(parameter[0], [])
                own = {
                    self.symbol((a,)): self.symbol((a,)) ** 2 / self.shared(a, *self.arcs[a]) for a in near
                }
                value = (2 * value - self.variance(parameter[0])).xreplace(own)
            values[symbol.name] = value
        expression = WeightReader().read(constraint.expression, values)
        return constraint_on(self.named, expression, constraint.relation)


def on_residuals(arcs: Arcs, constraints: Constraints) -> tuple[Arcs, list[Constraint]]:
    """Those of `arcs` that say no more than a covariance does, and the other constraints in their terms."""
    spoilt = {edge[0] for group in (constraints.fixed, *constraints.tied) for edge in group}
    while True:
        arcs = {arc: pair for arc, pair in arcs.items() if arc not in spoilt}
        others = list(map(Residuals(arcs).translated, constraints.others))
        # The covariance of a pair with several arcs is their sum, not that of any one.
        copies = Counter(map(frozenset, arcs.values()))
        named = (part for other in others for part in other.parameters if part[0] in arcs)
        spoilt = {part[0] for part in named if len(part) == 2 or copies[frozenset(arcs[part[0]])] > 1}
        if not spoilt:
            return arcs, others
