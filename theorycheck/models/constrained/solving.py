"""Solves a model's equations for its variances and covariances, with those that its inequalities force."""

from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.models.constrained.inequalities import Conflict, Inequality, Origins, Unknowns, new_budget
from theorycheck.models.constrained.text import symbols_of
from theorycheck.models.constraints import (
    Constraint,
    Parameter,
    covariance,
    error_of,
    is_variance,
    placeholder,
)
from theorycheck.models.contents import Contents
from theorycheck.models.names import edge_symbol_name, fresh_name


class TrueParameters(NamedTuple):
    """Expressions in the model's symbols, and in new ones for what the model leaves unsaid.

    `values` has every weight, variance, error variance and covariance. The truth behind `A <-> B` is one
    linear cause, whose weight on the later name is `ratios[covariance(A, B)]` times that on the earlier.
    `meanings` has the parameter that each new symbol stands for.
    """

    values: dict[Parameter, sympy.Expr]
    ratios: dict[Parameter, sympy.Symbol]
    meanings: dict[sympy.Symbol, Parameter]


class SolvedParameters:
    """The `truth`, and the `inequalities` that are left on its `unknowns`.

    Both leave out the equations that are `unsolved`. Raises `Conflict` if the others are contradictory.
    """

    def __init__(self, contents: Contents) -> None:
        self._symbols = sorted(contents.symbols(), key=attrgetter("name"))
        self.truth = generic_parameters(contents)
        self._reader = WeightReader()
        # The equations that went into each parameter, and the parameters that may have each new symbol.
        self.origins: dict[Parameter, Origins] = dict.fromkeys(self.truth.values, frozenset())
        self._users = {symbol: {part} for symbol, part in self.truth.meanings.items()}
        # Solving these ruled out a case, in which their slope is 0.
        self._narrowed: set[object] = set()
        self.unsolved: list[Constraint] = []
        others = contents.constraints.others
        joined = {(name,) for pair in contents.arcs for name in pair}
        self._rules = [other for other in others if other.relation != "=="] + [
            Constraint((part,), placeholder(0), ">" if part in joined else ">=")
            for part in self.truth.values
            if is_variance(part)
        ]
        self._solve([other for other in others if other.relation == "=="], frozenset())
        budget = new_budget()
        while True:
            budget.spend(len(self._rules))
            self.unknowns = self._ordered()
            self.inequalities = list(self._inequalities())
            try:
                self.bounds = self.unknowns.eliminated(self.inequalities, budget)
                return
            except Conflict as conflict:
                tight = [rule for rule in self._rules if rule in conflict.origins]
                if conflict.is_proved or not tight:
                    raise self.refutation(conflict.origins) from None
                self._rules = [rule for rule in self._rules if rule not in conflict.origins]
                self._solve(tight, conflict.origins)

    def refutation(self, origins: Origins) -> TheoryCheckError:
        if origins & self._narrowed:
            return LimitError("the constraints can hold only where a factor in one of them is 0")
        return Conflict(origins)

    def _stated(self, constraint: Constraint) -> tuple[sympy.Expr, Origins]:
        origins = Origins([constraint]).union(*(self.origins[p] for p in constraint.parameters))
        named = {symbol.name: self.truth.values[part] for symbol, part in symbols_of(constraint).items()}
        return self._substituted(constraint.expression, named, origins), origins

    def _substituted(self, old: sympy.Expr, new: dict[str, sympy.Expr], origins: Origins) -> sympy.Expr:
        try:
            return self._reader.read(old, new)
        except LimitError:
            raise
        except TheoryCheckError:  # It divides by zero.
            raise self.refutation(origins) from None

    def _solve(self, equations: list[Constraint], because: Origins) -> None:
        """First those that leave no cases apart, so that they can simplify the others."""
        later = [equation for equation in equations if not self._define(equation, because, narrow=False)]
        self.unsolved += [equation for equation in later if not self._define(equation, because, narrow=True)]

    def _define(self, equation: Constraint, because: Origins, *, narrow: bool) -> bool:
        """Solve for the last new symbol that allows it, and say whether there was one."""
        values, _, meanings = self.truth
        difference, origins = self._stated(equation)
        left, origins = difference.as_numer_denom()[0], origins | because
        if left == 0:
            return True
        if not (unknown := left.free_symbols & meanings.keys()):
            raise self.refutation(origins)
        for symbol in sorted(
            unknown, key=lambda s: (not is_variance(meanings[s]), meanings[s]), reverse=True
        ):
            slope, rest = left.diff(symbol), left.xreplace({symbol: sympy.S.Zero})
            if slope.has(*unknown):
                # With a common factor, as in var(X)*var(Y) == 0, to solve would be to choose a case.
                if not narrow or slope.has(symbol) or sympy.gcd(slope, rest).has(*unknown):
                    continue
                self._narrowed.add(equation)
            solution, users = self._reader.read(-rest / slope), self._users.pop(symbol)
            for part in users:
                self.origins[part] |= origins
                values[part] = self._substituted(values[part], {symbol.name: solution}, self.origins[part])
            for other in unknown - {symbol}:
                self._users[other] |= users
            del meanings[symbol]
            return True
        return False

    def _ordered(self) -> Unknowns:
        """Covariances come last, since their variances set their scale."""
        values, ratios, meanings = self.truth
        covariances = {values[arc] for arc in ratios}
        variances = {value for part, value in values.items() if is_variance(part)}
        return Unknowns(sorted([*self._symbols, *meanings], key=covariances.__contains__), variances)

    def _inequalities(self) -> Iterator[Inequality]:
        for arc in self.truth.ratios:
            if self.truth.values[arc] == 0:
                raise self.refutation(self.origins[arc])
        for rule in self._rules:
            expression, origins = self._stated(rule)
            if expression != 0 or rule.relation == ">":
                yield Inequality(self.unknowns.terms(expression), rule.relation == ">", origins)


def generic_parameters(contents: Contents) -> TrueParameters:
    """A new symbol for each variance, and for each covariance that is not stated."""
    taken = {symbol.name for symbol in contents.symbols()}
    truth = values, ratios, meanings = TrueParameters({}, {}, {})
    values.update(contents.edges.items())

    def new_symbol(stem: str, first: str, second: str = "") -> sympy.Symbol:
        taken.add(name := fresh_name(stem + edge_symbol_name(first, second)[1:].removesuffix("_"), taken))
        return sympy.Symbol(name)

    for name in sorted(contents.kinds):
        meanings[new_symbol("var", name)] = (name,)
        if contents.kinds[name] == "measured":
            meanings[new_symbol("error", name)] = error_of(name)
    for arc, stated in sorted((covariance(*pair), value) for pair, value in contents.arcs.items()):
        ratios[arc] = new_symbol("ratio", *arc[::2])
        if stated is None:
            meanings[new_symbol("cov", *arc[::2])] = arc
        else:
            values[arc] = stated
    values |= {parameter: symbol for symbol, parameter in meanings.items()}
    return truth
