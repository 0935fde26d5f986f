"""What an analyst knows about a graph's parameters, beyond which edges there are."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, Literal, NamedTuple, TypeAlias

import sympy

Edge = tuple[str, str]
# An edge stands for its weight, one name for the variance of that variable's noise, (A, "<->", B) for the
# covariance of two noises, and (A, "error", A) for the variance of the error with which A is measured.
Parameter = tuple[str, ...]
# A weight or a covariance, or None if none is stated.
Stated: TypeAlias = sympy.Expr | None
# The pairs that a `<->` joins, each with its covariance if that is given.
Arcs = Mapping[Edge, Stated]
Weights = Mapping[Edge, sympy.Expr]
StatedWeights = dict[Edge, Stated]
Kinds = Mapping[str, str]
Roles = Mapping[str, tuple[str, ...]]
Relation = Literal["==", ">", ">="]


def covariance(first: str, second: str) -> Parameter:
    return min(first, second), "<->", max(first, second)


def error_of(name: str) -> Parameter:
    """The variance of the error with which a variable is measured."""
    return name, "error", name


def effect_of(cause: str, outcome: str) -> Parameter:
    """A total effect, as a term of an expression beside the parameters."""
    return cause, "effect", outcome


def covariance_of(first: str, second: str) -> Parameter:
    """The covariance of what is seen of two variables, as a term that all rivals share."""
    return first, "cov", second


def is_effect(term: Parameter) -> bool:
    return term == effect_of(term[0], term[-1])


def is_seen_covariance(term: Parameter) -> bool:
    return term == covariance_of(term[0], term[-1])


def is_variance(parameter: Parameter) -> bool:
    """Whether it is the variance of a noise or of an error."""
    return parameter[0] == parameter[-1]


def ends_of(parameter: Parameter) -> Parameter:
    return parameter[::2] if len(parameter) == 3 else parameter


def parameters_in(kinds: Kinds, edges: Iterable[Edge], arcs: Iterable[Edge]) -> set[Parameter]:
    """The variances, weights and covariances of a graph."""
    errors = (error_of(name) for name, kind in kinds.items() if kind == "measured")
    return {*((name,) for name in kinds), *errors, *edges, *(covariance(*pair) for pair in arcs)}


@cache
def placeholder(index: int) -> sympy.Symbol:
    """The symbol for a constraint's parameter of that number. In users' text, the dot is a product."""
    return sympy.Symbol(f"x·{index}")


class Constraint(NamedTuple):
    """`expression` is zero, positive or not negative, with a `placeholder` for each of the `parameters`."""

    parameters: tuple[Parameter, ...]
    expression: sympy.Expr
    relation: Relation = "=="

    @property
    def symbols(self) -> set[sympy.Symbol]:
        """Those that stand for numbers which the analyst knows."""
        return set(self.expression.free_symbols).difference(map(placeholder, range(len(self.parameters))))

    @property
    def is_on_weights(self) -> bool:
        """Whether it names nothing but weights and numbers."""
        return all(len(part) == 2 for part in self.parameters) and not self.symbols

    @property
    def is_zero_variance(self) -> bool:
        return self[1:] == (placeholder(0), "==") and is_variance(self.parameters[0])


class Constraints(NamedTuple):
    """The fixed edges, the sets of tied ones, and any other constraints. The true weights obey them all."""

    fixed: frozenset[Edge] = frozenset()
    tied: tuple[frozenset[Edge], ...] = ()
    others: tuple[Constraint, ...] = ()

    def __bool__(self) -> bool:
        return any(self)

    @classmethod
    def of(
        cls, fixed: Iterable[Edge], tied: Iterable[Iterable[Edge]], others: Iterable[Constraint]
    ) -> "Constraints":
        """The constraints in one order, so that equal ones are equal. A tie of one edge says nothing."""
        ties = sorted((frozenset(tie) for tie in map(list, tied) if len(tie) > 1), key=sorted)
        return cls(frozenset(fixed), tuple(ties), tuple(sorted(set(others), key=str)))

    def kept(self, kinds: Kinds, edges: Iterable[Edge], arcs: Iterable[Edge]) -> "Constraints":
        """The constraints on what is left. One of the others goes with any one of its parameters."""
        left = parameters_in(kinds, edges, arcs)
        others = (other for other in self.others if left.issuperset(other.parameters))
        return Constraints.of(self.fixed & left, (tie & left for tie in self.tied), others)

    def unpickled(self) -> "Constraints":
        """The pickles of the first releases have x0, x1, ... for the placeholders."""
        if all(other.expression.has(placeholder(0)) for other in self.others):
            return self
        new = {sympy.Symbol(f"x{n}"): placeholder(n) for c in self.others for n in range(len(c.parameters))}
        others = (other._replace(expression=other.expression.xreplace(new)) for other in self.others)
        return Constraints.of(self.fixed, self.tied, others)

    def mapped(self, new: Callable[[Any], Any]) -> "Constraints":
        """The same constraints, on the `new` parameter in the place of each one."""
        others = (other._replace(parameters=tuple(map(new, other.parameters))) for other in self.others)
        return Constraints.of(map(new, self.fixed), (map(new, tie) for tie in self.tied), others)


UNCONSTRAINED = Constraints()
