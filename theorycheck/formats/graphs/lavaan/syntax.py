"""What the statements of lavaan and semopy say: parameters, constraints and definitions."""

from dataclasses import dataclass
from itertools import pairwise

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.core import limits
from theorycheck.core.errors import LimitError, TheoryCheckError, quoted
from theorycheck.formats.graphs.lavaan.tokens import (
    Token,
    Tokens,
    is_r_name,
    refuse,
    split,
    statements,
    text_of,
)
from theorycheck.models.language.places import MENTIONS, MOST_MENTIONS

_GROUPS = "groups are not supported: give the model of one group"
_LEVELS = "levels are not supported: give the model of one level"
_ORDINAL = "are for ordinal variables, which a linear model does not have"
_BLOCKS = {"group": _GROUPS, "block": _GROUPS, "class": _GROUPS, "level": _LEVELS}
_UNSUPPORTED = {
    "<~": "composites (<~) are not supported, since every variable here has a noise of its own",
    "|": f"thresholds (|) {_ORDINAL}",
    "~*~": f"scaling factors (~*~) {_ORDINAL}",
    "|~": "instruments (|~) are not supported: the graph says which variables are instruments",
    "~RF~": "random effects (~RF~) are not supported",
    "~RF2~": "random effects (~RF2~) are not supported",
    "efa": "exploratory blocks, efa(), are not supported: write out each factor's loadings",
    "rv": f"random slopes, rv(), belong to two levels, and {_LEVELS}",
}
_FORMULAS = ("=~", "~", "~~")
_BOUNDS = {"lower": ">=", "upper": "<="}

# What stands to the left of an operator, that, and what stands to its right.
_Sides = tuple[Tokens, Token, Tokens]


@dataclass(eq=False)
class Row:
    """A parameter, as in lavaan's table. `operator` is "=~", "~", "~~", or "~1" for an intercept.

    As there, `F =~ 0` is a loading of F on itself that is fixed at 0. A row that the text does not write
    has the `token` that first names its left side.
    """

    left: str
    operator: str
    right: str
    token: Token
    value: sympy.Expr | None = None
    is_freed: bool = False
    start: sympy.Expr | None = None
    label: str = ""
    bounds: tuple[tuple[str, sympy.Expr], ...] = ()

    @property
    def edge(self) -> tuple[str, str] | None:
        return {"=~": (self.left, self.right), "~": (self.right, self.left)}.get(self.operator)

    @property
    def is_variance(self) -> bool:
        return self.operator == "~~" and self.left == self.right

    def __str__(self) -> str:
        return f"{self.left} {self.operator} {self.right}"


class Syntax:
    """`variables` are in the order of their first mention, and `rows` in that of theirs."""

    def __init__(self, text: str, *, is_semopy: bool = False) -> None:
        self.is_semopy = is_semopy
        self.variables: dict[str, Token] = {}
        self.latents: dict[str, None] = {}
        self.rows: dict[tuple[str, ...], Row] = {}
        self.comparisons: list[_Sides] = []
        self.definitions: dict[str, Tokens] = {}
        self._reader, self._mentions = WeightReader(), limits.Budget(MOST_MENTIONS, MENTIONS)
        for statement in statements(text):
            self._read(statement)

    def row(self, left: str, operator: str, right: str, token: Token | None = None) -> Row:
        """The row of a parameter, which is added if it is new."""
        row = self.rows.setdefault(
            _key(left, operator, right), Row(left, operator, right, token or self.variables[left])
        )
        limits.enforce(len(self.rows), limits.EDGES, "parameters")
        return row

    def lacks(self, first: str, second: str) -> bool:
        """Whether there is no row `first ~~ second`."""
        return _key(first, "~~", second) not in self.rows

    def require_no_variable(self, label: str, token: Token) -> None:
        if label in self.variables:
            refuse(
                token,
                f"{quoted(label)} is both a label and a variable: products of variables are not supported "
                "in a linear model, and a label needs a name of its own",
            )

    def _read(self, tokens: Tokens) -> None:
        first, second = tokens[0], text_of(tokens[1:2])
        if second == ":" and first.text.lower() in _BLOCKS:
            refuse(first, _BLOCKS[first.text.lower()])
        if second == "(" and first.text in ("DEFINE", "START", "BOUND", "CONSTRAINT"):
            end = max(index for index, token in enumerate(tokens) if token.text == ")")
            return self._command(first, tokens[2:end], tokens[end + 1 :])
        if first.text == "constraint" and len(tokens) == 2 and tokens[1].kind == "string":
            inside = [t._replace(place=first.place) for part in statements(second[1:-1]) for t in part]
            return self._command(first, inside, [])
        signs = [token.text for token in tokens if token.kind == "operator" or token.text == ":"]
        if first.text in ("latent", "ordinal", "start", "bound") and signs == [":"]:
            head, names = split(tokens, ":", first)
            return self._command(first, head[1:] or head, names)
        left, sign, right = _sides(tokens)
        if sign.text in _FORMULAS:
            self._formula(left, sign, right)
        elif sign.text != ":=":
            self.comparisons.append((left, sign, right))
        elif len(left) > 1 or self.definitions.setdefault(first.text, right) is not right:
            refuse(first, "':=' defines one new name")

    def _command(self, word: Token, inside: Tokens, names: Tokens) -> None:
        """semopy's commands, such as `DEFINE(latent) F G`, which it also writes `latent: F G`."""
        command, names = word.text.upper(), [token for token in names if token.text != ","]
        if command == "CONSTRAINT":
            inside = [t._replace(kind="operator", text="==") if t.text == "=" else t for t in inside]
            self.comparisons.append(sides := _sides(inside or [word]))
            if names or sides[1].text in (*_FORMULAS, ":="):
                refuse(word, "CONSTRAINT takes one comparison, as in CONSTRAINT(a + b = 1)")
        elif command == "BOUND":
            cut = next((i + 1 for i, token in enumerate(inside) if token.kind != "sign"), 0)
            ends = split(inside, ",", word) if word.text == command else [inside[:cut], inside[cut:]]
            if len(ends) != 2 or not all(ends):
                refuse(word, "BOUND takes two numbers, as in BOUND(0, 1) a")
            for sign, bound in zip(_BOUNDS.values(), ends, strict=True):
                if bound[-1].text.lower() not in ("inf", "none"):
                    self.comparisons += [([n], word._replace(text=sign), bound) for n in names]
        elif command != "START":
            if text_of(inside) != "latent":
                refuse(word, f"{quoted(text_of(inside))} variables are not supported in a linear model")
            self.latents |= dict.fromkeys(self._variable([name]) for name in names)

    def _formula(self, left: Tokens, sign: Token, right: Tokens) -> None:
        if "efa (" in text_of(left):
            refuse(left[0], _UNSUPPORTED["efa"])
        # lavaan passes over a + that follows no term, as when one line ends with it and the next starts so.
        right = [b for a, b in pairwise([sign, *right]) if b.text != "+" or a.text not in ("+", sign.text)]
        terms = split(right, "+", sign)
        names = list(map(self._variable, split(left, "+,", sign)))
        self._mentions.spend(len(names) * len(right))
        for name in names:
            if sign.text == "=~":
                self.latents[name] = None
            for term in terms:
                self._term(name, sign, term)

    def _term(self, name: str, sign: Token, term: Tokens) -> None:
        *modifiers, last = split(term, "*?", sign)
        first, operator = term[0], sign.text
        if operator == "~" and text_of(last) in ("0", "1"):
            operator, other = "~1", ""
        elif operator == "=~" and text_of(term) == "0":
            other, modifiers = name, [term]
        else:
            other = self._variable(last)
        row = self.row(name, operator, other, first)
        earlier = vars(row).copy()
        starts = {token.place.offset for token, after in pairwise(term) if after.text == "?"}
        for modifier in modifiers:
            if modifier[-1].place.offset in starts:
                row.start = self._number(modifier)
            else:
                self._modify(row, modifier)
        if row.left != name and vars(row) != earlier:
            refuse(first, f"this parameter is {row} above, and lavaan would ignore what is said of it here")
        if self.is_semopy and row.token is not first and not modifiers and (row.label or row.value):
            refuse(first, f"{row} is written twice, and semopy would forget what the first says of it")
        if row.value is not None and row.start not in (None, row.value):
            refuse(first, f"{row} is fixed at {row.value}, which lavaan would replace by its start")

    def _variable(self, tokens: Tokens) -> str:
        first, signs = tokens[0], [token.text for token in tokens[1:]]
        if ":" in signs:
            product = quoted("".join(token.text for token in tokens))
            refuse(first, f"products of variables, such as {product}, are not supported in a linear model")
        if first.kind != "name" or signs or first.text == "NA" or not first.text.strip("."):
            hint = "; terms are joined by +, and a name has no space or hyphen" if signs else ""
            refuse(first, f"expected the name of a variable, found {quoted(text_of(tokens))}{hint}")
        self.variables.setdefault(first.text, first)
        limits.enforce(len(self.variables), limits.VARIABLES, "variables")
        return first.text

    def _modify(self, row: Row, tokens: Tokens) -> None:
        word, tokens = _call(tokens)
        first = tokens[0]
        if word in _UNSUPPORTED:
            refuse(first, _UNSUPPORTED[word])
        if word == "start":
            row.start = None if first.text == "NA" else self._number(tokens)
        elif word in _BOUNDS:
            if tokens[-1].text != "Inf":
                row.bounds += ((_BOUNDS[word], self._number(tokens)),)
        elif word not in ("", "fixed", "label", "equal", "prior"):
            refuse(first, f"the modifier {quoted(word + '()')} is not supported: write a number or a label")
        elif word == "fixed" and first.kind in ("name", "string") and first.text != "NA":
            refuse(first, f"expected a number in fixed(), found {quoted(first.text)}")
        elif word in ("label", "equal") and first.kind not in ("name", "string"):
            refuse(first, f"expected a label in {word}(), found {quoted(text_of(tokens))}")
        elif word != "prior":
            self._value_or_label(row, tokens)

    def _value_or_label(self, row: Row, tokens: Tokens) -> None:
        first = tokens[0]
        if text_of(tokens) == "NA":
            if self.is_semopy:
                refuse(first, "semopy takes NA for a label, and frees no parameter by it")
            row.is_freed = True
        elif len(tokens) == 1 and first.kind in ("name", "string"):
            label = first.text[1:-1] if first.kind == "string" else self._label(first)
            if label and row.label not in ("", label):
                refuse(first, f"{row} has the label {quoted(row.label)} too, and lavaan keeps only the last")
            row.label = label or row.label
        elif row.value not in (None, value := self._number(tokens)):
            refuse(first, f"{row} is fixed at two different values")
        else:
            row.value = value
        if row.is_freed and row.value is not None:
            refuse(first, f"{row} is both fixed and, by NA, free")

    def _label(self, token: Token) -> str:
        name = token.text
        self.require_no_variable(name, token)
        if name == "pi" and not self.is_semopy:
            refuse(token, "lavaan takes pi for the number 3.14...: write a decimal, or choose another label")
        if not is_r_name(name) and not self.is_semopy:
            refuse(token, f"{quoted(name)} is neither a finite number nor a name that R allows for a label")
        return name

    def _number(self, tokens: Tokens) -> sympy.Expr:
        try:
            if all(token.kind != "name" for token in tokens):
                return self._reader.read(text_of(tokens))
        except LimitError as error:
            raise LimitError(f"{tokens[0].place}: {error}") from None
        except TheoryCheckError:
            pass
        refuse(tokens[0], f"expected a number or a label before '*', found {quoted(text_of(tokens))}")


def _key(left: str, operator: str, right: str) -> tuple[str, ...]:
    return (operator, *(sorted((left, right)) if operator == "~~" else (left, right)))


def _sides(tokens: Tokens) -> _Sides:
    found = [index for index, token in enumerate(tokens) if token.kind == "operator"]
    if not found:
        refuse(
            tokens[0],
            f"{quoted(text_of(tokens))} has no operator, such as ~, =~ or ~~: start a title's line with #, "
            "and join a continued line with +",
        )
    sign = tokens[at := found[0]]
    if sign.text in _UNSUPPORTED:
        refuse(sign, _UNSUPPORTED[sign.text])
    if len(found) > 1:
        refuse(
            tokens[found[1]], f"a second operator: does the formula at {tokens[0].place} end in a stray sign?"
        )
    if at in (0, len(tokens) - 1):
        refuse(sign, f"something is missing beside this {quoted(sign.text)}")
    return tokens[:at], sign, tokens[at + 1 :]


def _call(tokens: Tokens) -> tuple[str, Tokens]:
    """The function that a modifier calls, if any, and its one argument. `c(a)` is `a`."""
    word = ""
    for _ in range(2):
        if tokens[0].kind == "name" and text_of(tokens[1:2]) == "(" and tokens[-1].text == ")":
            arguments = split(tokens[2:-1], ",", tokens[1])
            if len(arguments) > 1 and word != "prior":
                refuse(tokens[0], f"this gives a value for each group, and {_GROUPS}")
            word, tokens = word if tokens[0].text == "c" else word or tokens[0].text, arguments[0]
    return word, tokens
