"""Solves the fixed values, labels and constraints of lavaan's parameters for as few free ones as can be."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.core import limits
from theorycheck.core.errors import LimitError, TheoryCheckError, quoted, unknown_name
from theorycheck.formats.graphs.lavaan.syntax import Row, Syntax
from theorycheck.formats.graphs.lavaan.tokens import Token, Tokens, refuse, text_of
from theorycheck.models.language.places import placed

# An equation is solved for its parameter of the lowest rank, so that it binds weights only if it must.
INTERCEPT, MOMENT, WEIGHT = range(3)
# Each equation rewrites the earlier ones.
_MOST_COMPARISONS = 1_000
# Equations that feed one another can square in length at each step.
_MOST_OPERATIONS = 1_000


class Condition(NamedTuple):
    difference: sympy.Expr
    sign: str
    token: Token


def rank_of(row: Row) -> int:
    return WEIGHT if row.edge else MOMENT if row.operator == "~~" else INTERCEPT


def _label_groups(syntax: Syntax, order: list[str]) -> Iterable[list[Row]]:
    """The rows that share each label. One with no label has its formula for one, as in equal("F=~x")."""
    place = {name: index for index, name in enumerate(order)}
    groups: dict[str, list[Row]] = {}
    for row in syntax.rows.values():
        syntax.require_no_variable(row.label, row.token)
        ends = [row.left, row.right]
        if row.operator == "~~":
            ends.sort(key=place.__getitem__)
        groups.setdefault(row.label or row.operator.join(ends), []).append(row)
    for label, rows in groups.items():
        if "~" in label and all(row.label for row in rows):
            refuse(
                rows[0].token,
                f"the model has no parameter {quoted(label)}, so lavaan makes no tie to it: it names one "
                "by its label or, with none, by its formula with no spaces. Give both one label",
            )
    return groups.values()


class SolvedConstraints:
    """`values` has each row's value in the free symbols, `leaders` the row that each of those stands for,
    and `conditions` what is left: inequalities, and equations in variances that could not be solved.
    """

    def __init__(self, syntax: Syntax, order: list[str]) -> None:
        """`order` is lavaan's order of the variables, by which it names a covariance."""
        limits.enforce(len(syntax.comparisons), _MOST_COMPARISONS, "constraints")
        self._definitions, self._reader = syntax.definitions, WeightReader()
        self.leaders: dict[sympy.Symbol, Row] = {}
        self._solved: dict[str, sympy.Expr] = {}
        rows, values = syntax.rows.values(), {}
        for tied in _label_groups(syntax, order):
            values.update(dict.fromkeys(tied, self._shared(tied)))
        self._labelled = {row.label: values[row] for row in rows if row.label}
        # lavaan also names each parameter by its place in the table.
        self._numbered = {f".p{number}.": values[row] for number, row in enumerate(rows, 1)}
        self._order = {symbol: place for place, symbol in enumerate(self.leaders)}
        stated = [
            Condition(self._expression(left) - self._expression(right), sign.text, sign)
            for left, sign, right in syntax.comparisons
        ]
        stated += [
            Condition(values[row] - bound, sign, row.token) for row in rows for sign, bound in row.bounds
        ]
        left = [condition for condition in stated if condition.sign != "==" or not self._solve(condition)]
        self.conditions = [c._replace(difference=self._reduced(c.difference, c.token)) for c in left]
        self.values = {row: self._reduced(values[row], row.token) for row in rows}

    def defined(self, name: str) -> sympy.Expr:
        """The value of what `:=` defines, in the free symbols."""
        tokens = self._definitions[name]
        return self._reduced(self._expression(tokens), tokens[0])

    def _shared(self, rows: list[Row]) -> sympy.Expr:
        """The one value of rows that share labels: a number if any is fixed, and else a new symbol."""
        fixed = list({row.value: row for row in rows if row.value is not None}.values())
        for first, second in pairwise(fixed):
            refuse(
                second.token,
                f"{first} and {second} are tied by a label, but have different weights: "
                f"{first.value} and {second.value}",
            )
        if fixed:
            return fixed[0].value
        symbol = sympy.Symbol(f"p{len(self.leaders)}")
        self.leaders[symbol] = max(rows, key=rank_of)
        return symbol

    def _expression(self, tokens: Tokens, depth: int = 0) -> sympy.Expr:
        words: list[str] = []
        values = {}
        for token, after in pairwise([*tokens, tokens[-1]]):
            word = token.text
            if token.kind == "name":
                if after.text == "(":
                    refuse(
                        token, f"a constraint cannot call {quoted(word)}: it takes + - * / and whole powers"
                    )
                word = f"v{len(words)}"
                values[word] = self._named(token, depth)
            words.append(word)
        try:
            return self._substituted(self._reader.read(" ".join(words)), values)
        except LimitError as error:
            raise LimitError(f"{tokens[0].place}: {error}") from None
        except TheoryCheckError:
            refuse(tokens[0], f"{quoted(text_of(tokens))} is not a finite sum, product, ratio or whole power")

    def _named(self, token: Token, depth: int) -> sympy.Expr:
        """The value of a label, or else of a definition, or else of a place in lavaan's table."""
        name = token.text
        if name not in self._labelled and name in self._definitions:
            if depth > limits.NESTING:
                refuse(token, f"{quoted(name)} is defined by itself, or through too many others")
            self._labelled[name] = self._expression(self._definitions[name], depth + 1)
        value = self._labelled.get(name, self._numbered.get(name))
        if value is None:
            refuse(
                token,
                str(unknown_name(name, [*self._labelled, *self._definitions, *self._numbered], "label")),
            )
        return value

    def _reduced(self, expression: sympy.Expr, token: Token) -> sympy.Expr:
        if expression.is_Symbol:
            return self._solved.get(expression.name, expression)
        with placed(token.place):
            return self._substituted(expression, self._solved)

    def _substituted(self, expression: sympy.Expr, values: dict[str, sympy.Expr]) -> sympy.Expr:
        result = self._reader.read(expression, values)
        size = sum(not part.is_Atom for part in sympy.preorder_traversal(result))
        limits.enforce(size, _MOST_OPERATIONS, "operations in a constraint, once the others are put into it")
        return result

    def _solve(self, equation: Condition) -> bool:
        """Define one more symbol by an equation. False if it has to stay as it is."""
        polynomial = self._reduced(equation.difference, equation.token).as_numer_denom()[0]
        if not polynomial.free_symbols:
            if polynomial != 0:
                refuse(equation.token, "this constraint contradicts the rest of the model")
            return True
        ranks = {symbol: rank_of(self.leaders[symbol]) for symbol in polynomial.free_symbols}
        lowest = min(ranks.values())
        slopes = {symbol: polynomial.diff(symbol) for symbol in ranks if ranks[symbol] == lowest}
        for symbol in sorted(slopes, key=lambda s: (not slopes[s].is_Rational, -self._order[s])):
            slope, rest = slopes[symbol], polynomial.xreplace({symbol: sympy.S.Zero})
            # With a common factor, as in a*b == 0, to solve would be to choose one of two cases.
            if slope.is_Rational or not (slope.has(symbol) or sympy.gcd(slope, rest).free_symbols):
                with placed(equation.token.place):
                    new = {symbol.name: self._reader.read(-rest / slope)}
                    bound = {name: old for name, old in self._solved.items() if old.has(symbol)}
                    self._solved |= {name: self._substituted(old, new) for name, old in bound.items()} | new
                return True
        if lowest != MOMENT:
            refuse(equation.token, "this constraint has no single solution for any one of its parameters")
        return False
