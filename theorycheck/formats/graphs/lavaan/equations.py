"""Solves the fixed values, labels and constraints of lavaan's parameters for as few free ones as can be."""

from collections.abc import Iterable
from typing import NamedTuple

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.core import limits
from theorycheck.core.errors import LimitError, TheoryCheckError, quoted, unknown_name
from theorycheck.formats.graphs.lavaan.syntax import Row, Syntax, product_or_label
from theorycheck.formats.graphs.lavaan.tokens import Token, Tokens, refuse, text_of
from theorycheck.graphs.components import joined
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
    token: Token | None


def rank_of(row: Row) -> int:
    return WEIGHT if row.edge else MOMENT if row.operator == "~~" else INTERCEPT


class Equations:
    """`values` has each row's value in the free symbols, `leaders` the row that each of those stands for,
    and `conditions` what is left: inequalities, and equations in variances that could not be solved.
    """

    def __init__(self, syntax: Syntax, order: list[str]) -> None:
        """`order` is lavaan's order of the variables, by which it names a covariance."""
        limits.enforce(len(syntax.comparisons), _MOST_COMPARISONS, "constraints")
        self._syntax, self._reader = syntax, WeightReader()
        self.rows = rows = list(syntax.rows.values())
        self.leaders: dict[sympy.Symbol, Row] = {}
        self._labelled: dict[str, sympy.Expr] = {}
        self._solved: dict[str, sympy.Expr] = {}
        values: dict[int, sympy.Expr] = {}
        for members in joined(range(len(rows)), self._label_groups(order)):
            value = self._shared([rows[index] for index in members])
            values.update(dict.fromkeys(members, value))
            self._labelled.update((rows[index].label, value) for index in members if rows[index].label)
        # lavaan also names each parameter by its place in the table.
        self._numbered = {f".p{index + 1}.": value for index, value in values.items()}
        self._order = {symbol: place for place, symbol in enumerate(self.leaders)}
        stated = [
            Condition(self._expression(left) - self._expression(right), sign.text, sign)
            for left, sign, right in syntax.comparisons
        ]
        stated += [
            Condition(values[index] - bound, sign, row.token)
            for index, row in enumerate(rows)
            for sign, bound in row.bounds
        ]
        left = [condition for condition in stated if condition.sign != "==" or not self._solve(condition)]
        self.conditions = [c._replace(difference=self._reduced(c.difference, c.token)) for c in left]
        self.values = [self._reduced(values[index], row.token) for index, row in enumerate(rows)]

    def _label_groups(self, order: list[str]) -> Iterable[list[int]]:
        """The rows that share each label. One with no label has its formula for one, as in equal("F=~x")."""
        place = {name: index for index, name in enumerate(order)}
        groups: dict[str, list[int]] = {}
        for index, row in enumerate(self.rows):
            if row.label in self._syntax.variables and row.token:
                refuse(row.token, product_or_label(row.label))
            ends = [row.left, row.right]
            left, right = sorted(ends, key=place.__getitem__) if row.operator == "~~" else ends
            groups.setdefault(row.label or f"{left}{row.operator}{right}", []).append(index)
        for label, group in groups.items():
            rows = [self.rows[index] for index in group]
            if "~" in label and all(row.label for row in rows) and rows[0].token:
                refuse(
                    rows[0].token,
                    f"the model has no parameter {quoted(label)}, so lavaan makes no tie to it: it names one "
                    "by its label or, with none, by its formula with no spaces. Give both one label",
                )
        return groups.values()

    def _shared(self, rows: list[Row]) -> sympy.Expr:
        """The one value of rows that share labels: a number if any is fixed, and else a new symbol."""
        fixed = list({row.value: row for row in rows if row.value is not None}.values())
        if len(fixed) > 1 and fixed[1].token:
            first, second = fixed[:2]
            refuse(
                fixed[1].token,
                f"{first} and {second} are tied by a label, but have different weights: "
                f"{first.value} and {second.value}",
            )
        if fixed:
            return fixed[0].value
        symbol = sympy.Symbol(f"p{len(self.leaders)}")
        self.leaders[symbol] = max(rows, key=rank_of)
        return symbol

    def _expression(self, tokens: Tokens, depth: int = 0) -> sympy.Expr:
        definitions = self._syntax.definitions
        words: list[str] = []
        values = {}
        for token, after in zip(tokens, [*tokens[1:], None], strict=True):
            name = token.text
            if token.kind == "name":
                if after and after.text == "(":
                    refuse(
                        token, f"a constraint cannot call {quoted(name)}: it takes + - * / and whole powers"
                    )
                if name not in self._labelled and name in definitions:
                    if depth > limits.NESTING:
                        refuse(token, f"{quoted(name)} is defined by itself, or through too many others")
                    self._labelled[name] = self._expression(definitions[name], depth + 1)
                if name not in self._labelled and name in self._numbered:
                    self._labelled[name] = self._numbered[name]
                if name not in self._labelled:
                    with placed(token.place):
                        raise unknown_name(name, [*self._labelled, *definitions], "label")
                values[name := f"v{len(words)}"] = self._labelled[token.text]
            words.append(name)
        try:
            return self._substituted(self._reader.read(" ".join(words)), values)
        except LimitError as error:
            raise LimitError(f"{tokens[0].place}: {error}") from None
        except TheoryCheckError:
            refuse(tokens[0], f"{quoted(text_of(tokens))} is not a finite sum, product, ratio or whole power")

    def _reduced(self, expression: sympy.Expr, token: Token | None) -> sympy.Expr:
        if expression.is_Symbol:
            return self._solved.get(expression.name, expression)
        with placed(token and token.place):
            return self._substituted(expression, self._solved)

    def _substituted(self, expression: sympy.Expr, values: dict[str, sympy.Expr]) -> sympy.Expr:
        result = self._reader.read(expression, values)
        size = sum(not part.is_Atom for part in sympy.preorder_traversal(result))
        limits.enforce(size, _MOST_OPERATIONS, "operations in a constraint, once the others are put into it")
        return result

    def _solve(self, equation: Condition) -> bool:
        """Define one more symbol by an equation. False if it has to stay as it is."""
        assert equation.token is not None  # A bound is no equation.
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
