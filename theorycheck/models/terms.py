"""The language of expressions: arithmetic on a model's symbols, parameters, effects and moments.

Nothing here executes text. Each term is replaced by a symbol of its own length, so that the parser of weights
reads the rest, and an error names the place that the user sees.
"""

import re
from typing import NamedTuple

import sympy

from theorycheck.algebra.weights import Divisor, WeightReader
from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.models.constraints import Parameter, covariance, effect_of, error_of
from theorycheck.models.names import Names, name_text

_NAME = r'\s*+(?:[\w.]++|"(?:[^"\\]|\\.)*")\s*+'
_LIST = rf"{_NAME}(?:,{_NAME})*"
_ARGUMENTS = {
    "beta": (rf"{_NAME}<?->{_NAME}", "beta(X -> Y) or beta(X <-> Y)"),
    "var": (_NAME, "var(X)"),
    "error": (_NAME, "error(X)"),
    "effect": (rf"{_NAME},{_NAME}", "effect(X, Y)"),
    "cov": (rf"{_NAME},{_NAME}(?:\|{_LIST})?", "cov(X, Y) or cov(X, Y | Z, W)"),
    "cum": (rf"{_NAME},{_LIST}", "cum(X, X, Y)"),
}
_CALL = re.compile(r'\b(\w+)\s*\(((?:"(?:[^"\\]|\\.)*"|[^()"])*)\)')


class Undefined(TheoryCheckError):
    """An expression has no value in this model."""


class Moment(NamedTuple):
    """The joint cumulant of what is seen of some variables, or for two their covariance `given` others."""

    names: Names
    given: Names = ()

    def __str__(self) -> str:
        inside = " | ".join(", ".join(map(name_text, part)) for part in self if part)
        return f"{'cov' if len(self.names) == 2 else 'cum'}({inside})"


Term = Parameter | Moment


class Expression(NamedTuple):
    """A `value` in symbols, of which some stand for `terms`. `places` has where each is in the `text`.

    `divisors` are all that it divides by, even where that cancels, each with its text and its place.
    """

    text: str
    value: sympy.Expr
    terms: dict[sympy.Symbol, Term]
    places: dict[sympy.Symbol, int]
    divisors: list[Divisor]

    @property
    def has_moments(self) -> bool:
        return any(isinstance(term, Moment) for term in self.terms.values())

    def refusal(
        self, place: int, why: object, kind: type[TheoryCheckError] = TheoryCheckError
    ) -> TheoryCheckError:
        return (type(why) if isinstance(why, TheoryCheckError) else kind)(
            f"{quoted(self.text, 200)}, character {place + 1}: {why}"
        )


def _term(word: str, inside: str) -> Term:
    if word not in _ARGUMENTS:
        raise TheoryCheckError(f"there is no function {quoted(word)}: the terms are {', '.join(_ARGUMENTS)}")
    pattern, form = _ARGUMENTS[word]
    if not re.fullmatch(pattern, inside):
        raise TheoryCheckError(f"write {form}")
    found = [name.strip() for name in re.findall(_NAME, inside)]
    names = tuple(re.sub(r'\\(["\\])', r"\1", name[1:-1]) if name[0] == '"' else name for name in found)
    if word == "beta":
        return covariance(*names) if "<" in re.sub(_NAME, "", inside) else names
    if word == "cov":
        return Moment(tuple(sorted(names[:2])), tuple(sorted(set(names[2:]))))
    if word == "cum":
        limits.enforce(len(names), limits.CUMULANT_ORDER, "variables in a cumulant")
        return Moment(tuple(sorted(names)))
    return names if word == "var" else error_of(*names) if word == "error" else effect_of(*names)


def read_expressions(text: str, signs: str = "") -> list[Expression | str]:
    """The expressions of a text, between which stand the pieces that match the pattern `signs`."""
    if not isinstance(text, str):
        raise TheoryCheckError(f"an expression is text, not {type(text).__name__}")
    limits.enforce(len(text), limits.EXPRESSION_LENGTH, "characters in an expression")
    symbols: dict[Term, sympy.Symbol] = {}
    whole = Expression(text, sympy.S.Zero, {}, {}, [])
    # Letters that the text does not have, which are as short as a term can be.
    letters = (letter for letter in map(chr, range(0x4E00, 0x9FFF)) if letter not in text)

    def hide(call: re.Match[str]) -> str:
        try:
            term = _term(call[1], call[2])
        except TheoryCheckError as error:
            raise whole.refusal(call.start(), error) from None
        if term not in symbols:
            limits.enforce(len(symbols), limits.WEIGHT_SYMBOLS, "terms in an expression")
            symbols[term] = sympy.Symbol(next(letters))
        symbol = symbols[term]
        whole.places.setdefault(symbol, call.start())
        return str(symbol.name).ljust(len(call[0]))

    hidden, found, start = _CALL.sub(hide, text), list[Expression | str](), 0
    for word in re.finditer(r"(?<![\w.])[^\W\d]\w*", hidden):
        whole.places.setdefault(sympy.Symbol(word[0]), word.start())
    for number, piece in enumerate(re.split(f"({signs})", hidden) if signs else [hidden]):
        if number % 2:
            found.append(piece)
        else:
            value, divisors = WeightReader().read_in(text, " " * start + piece)
            terms = {symbol: term for term, symbol in symbols.items() if symbol.name in piece}
            found.append(whole._replace(value=value, terms=terms, divisors=divisors))
        start += len(piece)
    return found
