"""Expressions about one model: their names checked against it, and what they ask of its parameters."""

from functools import cache
from typing import NamedTuple

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError, quoted, unknown_name
from theorycheck.models.constrained.knowledge import by_parameter
from theorycheck.models.constrained.text import term_text
from theorycheck.models.constraints import (
    Parameter,
    covariance_of,
    is_effect,
    parameters_in,
    placeholder,
)
from theorycheck.models.model import Model, arcs_of, constraints_of, contents_of, name_of, require_model
from theorycheck.models.names import name_text
from theorycheck.models.terms import Expression, Moment, Term, Undefined, read_expressions

_RELATION = "==|[<>!]?=|[<>]"


def _check(model: Model, term: Term) -> None:
    if isinstance(term, Moment):
        for name in (*term.names, *term.given):
            if model.kinds[name_of(model, name)] == "latent":
                raise Undefined(f"{name_text(name)} is latent, so it has no moment that is seen")
        return
    name_of(model, term[0]), name_of(model, term[-1])
    if not is_effect(term) and term not in parameters_in(model.kinds, model.edges, arcs_of(model)):
        raise TheoryCheckError(f"the model has no {term_text(term)}")


def read_about(model: Model, text: str, signs: str = "") -> list[Expression]:
    """The expressions between `signs`, in which each name that the model defines has been written out."""
    require_model(model)
    found, symbols = [], {symbol.name for symbol in model.symbols}
    definitions = contents_of(model).definitions
    for expression in (each for each in read_expressions(text, signs) if isinstance(each, Expression)):
        terms, defined = dict(expression.terms), {}
        values = (expression.value, *(divisor for divisor, _, _ in expression.divisors))
        for symbol in sorted(set(terms).union(*(value.free_symbols for value in values)), key=str):
            try:
                if symbol in terms:
                    _check(model, terms[symbol])
                elif symbol.name in definitions and symbol.name in symbols:
                    raise TheoryCheckError(f"{quoted(symbol)} is both a symbol and a defined name")
                elif symbol.name in definitions:
                    parameters, value, _ = definitions[symbol.name]
                    new = {placeholder(n): sympy.Symbol(f"x·{symbol}·{n}") for n in range(len(parameters))}
                    terms |= dict(zip(new.values(), parameters, strict=True))
                    defined[symbol] = value.xreplace(new)
                elif symbol.name not in symbols:
                    hint = (
                        f"; a variable stands inside a term, as in var({symbol})"
                        if symbol.name in model.kinds
                        else ""
                    )
                    raise TheoryCheckError(
                        f"{unknown_name(symbol.name, [*symbols, *definitions], 'symbol')}{hint}"
                    )
            except TheoryCheckError as error:
                raise expression.refusal(expression.places[symbol], error) from None
        divisors = [
            (divisor.xreplace(defined), words, place) for divisor, words, place in expression.divisors
        ]
        found.append(
            expression._replace(value=expression.value.xreplace(defined), terms=terms, divisors=divisors)
        )
    return found


def read_claim(model: Model, text: str) -> tuple[Expression, Expression]:
    sides = read_about(model, text, _RELATION)
    if len(sides) != 2 or "==" not in read_expressions(text, _RELATION):
        raise TheoryCheckError(f"{quoted(text, 200)} is not a claim: write expression == expression")
    return sides[0], sides[1]


class Function(NamedTuple):
    """`top` over `bottom`, in the placeholders of `terms`, which are parameters, effects and covariances."""

    terms: tuple[Parameter, ...]
    top: sympy.Expr
    bottom: sympy.Expr


def function_of(model: Model, text: str) -> Function:
    """An expression as a function on the rivals. A symbol stands for the parameter whose value it is."""
    (expression,), terms = read_about(model, text), dict[Parameter, sympy.Symbol]()
    fixed, tied, others = constraints_of(model)
    known = set().union(*(model.edges[edge].free_symbols for edge in fixed), *(c.symbols for c in others))
    copies = {edge for tie in tied for edge in sorted(tie)[1:]}
    values = by_parameter(model.edges, arcs_of(model))

    def symbol_for(term: Parameter) -> sympy.Expr:
        return terms.setdefault(term, placeholder(len(terms)))

    @cache
    def partial(first: str, second: str, *given: str) -> sympy.Expr:
        if not given:
            return symbol_for(covariance_of(*sorted((first, second))))
        limits.enforce(len(given), limits.PARTIALLED, "variables to partial out in a quantity")
        last, *rest = given
        return partial(first, second, *rest) - partial(first, last, *rest) * partial(
            second, last, *rest
        ) / partial(last, last, *rest)

    def meaning(symbol: sympy.Symbol) -> sympy.Expr:
        term = expression.terms.get(symbol)
        if isinstance(term, Moment):
            if len(term.names) > 2:
                raise expression.refusal(
                    expression.places[symbol], "a cumulant is data: ask tc.holds or tc.implied"
                )
            return partial(*term.names, *term.given)
        owners = [part for part, value in values.items() if value == symbol and part not in copies]
        if term is None and symbol not in known and len(owners) != 1:
            why = f"{quoted(symbol)} is not the value of just one parameter: name that, as in beta(X -> Y)"
            raise expression.refusal(expression.places[symbol], why)
        return symbol if term is None and symbol in known else symbol_for(term or owners[0])

    meanings = {symbol.name: meaning(symbol) for symbol in sorted(expression.value.free_symbols, key=str)}
    value = WeightReader().read(expression.value, meanings)
    top, bottom = value.as_numer_denom()
    return (
        Function(tuple(terms), top, bottom)
        if bottom.has(*terms.values())
        else Function(tuple(terms), value, sympy.S.One)
    )
