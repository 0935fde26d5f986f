"""A `<->` as one hidden cause that acts linearly on its two ends, which is how a mixing matrix has to see it.

On a model, the variance of a noise is the whole of it. Once each `<->` is a latent root, that is the sum of
the variable's own part and of what those latents add. These functions go between the two.
"""

from collections import Counter
from collections.abc import Iterable, Mapping

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.core import limits
from theorycheck.models.assembly import name_missing_weights
from theorycheck.models.constrained.text import constraint_on, symbols_of
from theorycheck.models.constraints import (
    Constraint,
    Constraints,
    Edge,
    Kinds,
    Parameter,
    StatedWeights,
    covariance,
    placeholder,
)
from theorycheck.models.contents import Contents
from theorycheck.models.marks import GAUSSIAN
from theorycheck.models.names import fresh_name

# The two children of each latent.
Causes = Mapping[str, Edge]


def cause_name(first: str, second: str) -> str:
    return f"H_{first}_{second}"[: limits.NAME_LENGTH - 10]


def with_hidden_causes(written: Contents) -> tuple[Contents, Causes]:
    """The parts with a latent root H_X_Y for each `X <-> Y`, whose two weights multiply to its covariance."""
    kinds, causes = dict(written.kinds), {}
    weights: StatedWeights = dict(written.edges)
    for pair in written.arcs:
        kinds[latent := fresh_name(cause_name(*pair), kinds)] = "latent"
        causes[latent] = pair
        weights.update({(latent, child): None for child in pair})
    edges = name_missing_weights(weights, written.arcs.values())
    for latent, (first, second) in causes.items():
        if (value := written.arcs[first, second]) is not None:
            edges[latent, second] = WeightReader().read(value / edges[latent, first])
    fixed, tied, others = written.constraints
    constraints = Constraints.of(fixed, tied, map(_Variances(causes).on_parts, others))
    # No part of a Gaussian noise can be anything else (Cramér 1936).
    gaussian = written.gaussian.union(
        (latent, GAUSSIAN)
        for latent, pair in causes.items()
        for end in pair
        if (end, GAUSSIAN) in written.gaussian
    )
    return written._replace(
        kinds=kinds, edges=edges, constraints=constraints, arcs={}, gaussian=gaussian
    ), causes


def two_child_roots(kinds: Kinds, edges: Iterable[Edge]) -> dict[str, Edge]:
    """The latents of which covariances can show no more than that two noises covary."""
    children: dict[str, list[str]] = {name: [] for name, kind in kinds.items() if kind == "latent"}
    for parent, child in edges:
        children.get(parent, []).append(child)
        children.pop(child, None)
    return {name: (pair[0], pair[1]) for name, pair in children.items() if len(pair) == 2}


class _Variances:
    """Rewrites constraints between whole noises and their parts."""

    def __init__(self, causes: Causes) -> None:
        self._causes = causes
        self._cause_of = {covariance(*pair): latent for latent, pair in causes.items()}
        self._symbols: dict[Parameter, sympy.Symbol] = {}

    def _into(self, name: str) -> list[str]:
        return [latent for latent, pair in self._causes.items() if name in pair]

    def _symbol(self, *parameter: str) -> sympy.Symbol:
        return self._symbols.setdefault(parameter, placeholder(len(self._symbols)))

    def _shared(self, latent: str, first: str, second: str) -> sympy.Expr:
        """What a latent adds to the covariance of two of its children, or to the variance of one."""
        return self._symbol(latent, first) * self._symbol(latent, second) * self._symbol(latent)

    def _added(self, name: str) -> sympy.Expr:
        return sympy.Add(*(self._shared(latent, name, name) for latent in self._into(name)))

    def _rewritten(self, constraint: Constraint, values: Iterable[sympy.Expr]) -> Constraint:
        new = {symbol.name: value for symbol, value in zip(symbols_of(constraint), values, strict=True)}
        expression = WeightReader().read(constraint.expression, new)
        named = {symbol: parameter for parameter, symbol in self._symbols.items()}
        return constraint_on(named, expression, constraint.relation)

    def on_parts(self, constraint: Constraint) -> Constraint:
        values = []
        for parameter in constraint.parameters:
            if latent := self._cause_of.get(parameter):
                values.append(self._shared(latent, *self._causes[latent]))
            else:
                values.append(
                    self._symbol(*parameter) + (self._added(*parameter) if len(parameter) == 1 else 0)
                )
        return self._rewritten(constraint, values)

    def on_wholes(self, constraint: Constraint) -> Constraint:
        """A latent's name then stands for its covariance. Its weights stay only where they must."""
        values = []
        for parameter in constraint.parameters:
            value = self._symbol(*parameter)
            if len(parameter) == 1:
                near = parameter if parameter[0] in self._causes else self._into(*parameter)
                own = {
                    self._symbol(a): self._symbol(a) ** 2 / self._shared(a, *self._causes[a]) for a in near
                }
                value = (value - self._added(*parameter)).xreplace(own)
            values.append(value)
        return self._rewritten(constraint, values)


def as_covariances(roots: Causes, constraints: Constraints) -> tuple[Causes, list[Constraint]]:
    """Those of `roots` that say no more than a covariance does, and the other constraints in their terms."""
    spoilt = {edge[0] for group in (constraints.fixed, *constraints.tied) for edge in group}
    while True:
        roots = {latent: pair for latent, pair in roots.items() if latent not in spoilt}
        others = list(map(_Variances(roots).on_wholes, constraints.others))
        # The covariance of a pair with several such latents is their sum, not that of any one.
        copies = Counter(map(frozenset, roots.values()))
        named = (part for other in others for part in other.parameters if part[0] in roots)
        spoilt = {part[0] for part in named if len(part) == 2 or copies[frozenset(roots[part[0]])] > 1}
        if not spoilt:
            return roots, others
