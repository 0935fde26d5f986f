"""Constraints as text, such as `beta(A -> B) + var(X) > 1`, and in one form for each meaning."""

import re
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import starmap
from typing import Any

import sympy

from theorycheck.algebra.weights import WeightReader, weight_text
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.models.constraints import (
    Arcs,
    Constraint,
    Edge,
    Parameter,
    Relation,
    covariance,
    ends_of,
    is_effect,
    is_variance,
    placeholder,
)
from theorycheck.models.names import arc_text, edge_text
from theorycheck.models.terms import Moment, read_expressions

# The parameter that each symbol stands for.
Named = dict[sympy.Symbol, Parameter]

_FORM = (
    "a constraint compares, by == < <= > or >=, terms in numbers, symbols, "
    "beta(A -> B), beta(A <-> B), var(A) and error(A)"
)


def constraint_on(named: Named, difference: sympy.Expr, sign: str) -> Constraint:
    """`difference sign 0`, in one form for each meaning. A symbol that is not `named` is a known number."""
    reader = WeightReader()

    def numbered(expression: sympy.Expr, named: Named) -> Constraint:
        used = named.keys() & expression.free_symbols
        parameters = sorted({named[symbol] for symbol in used})
        new = {symbol.name: placeholder(parameters.index(named[symbol])) for symbol in used}
        return Constraint(tuple(parameters), reader.read(expression, new))

    first = numbered(-difference if "<" in sign else difference, named)
    # Again, since a parameter may have cancelled.
    parameters, expression, _ = numbered(first.expression, symbols_of(first))
    relation: Relation = "==" if sign == "==" else ">=" if "=" in sign else ">"
    constraint = Constraint(parameters, expression, relation)
    terms = sympy.Add.make_args(expression.as_numer_denom()[0])
    leading = sympy.Add(*(term for term in terms if term.has(*symbols_of(constraint))))
    if relation == "==" and weight_text(leading or terms[0]).startswith("-"):
        return constraint._replace(expression=reader.read(-expression))
    return constraint


def known_value(parameter: Parameter, value: sympy.Expr) -> Constraint:
    return constraint_on({placeholder(0): parameter}, placeholder(0) - value, "==")


def fixed_arcs(arcs: Arcs, others: Collection[Constraint]) -> dict[Edge, Constraint]:
    """Each `<->` whose covariance the analyst knows, with the one of `others` that says so."""
    named = {other.parameters for other in others}
    return {
        pair: known
        for pair, value in arcs.items()
        if value is not None
        and (covariance(*pair),) in named
        and (known := known_value(covariance(*pair), value)) in others
    }


def symbols_of(constraint: Constraint) -> Named:
    return {placeholder(index): parameter for index, parameter in enumerate(constraint.parameters)}


def read_assumed(text: str) -> Iterator[tuple[str, Constraint]]:
    """The constraints and definitions in a text, which `;` separates. Only a definition has a name."""
    try:
        pieces: list[Any] = read_expressions(text, ";|:=|==|[<>]=?")
    except TheoryCheckError as error:
        raise type(error)(f"cannot read {quoted(text)}: {error}; {_FORM}") from None
    signs = pieces[1::2]
    if ";" in signs[::2] or signs[1::2] != [";"] * (len(signs) // 2) or not len(signs) % 2:
        raise TheoryCheckError(f"cannot read {quoted(text)}: {_FORM}")
    for left, sign, right in zip(pieces[::4], signs[::2], pieces[2::4], strict=True):
        named = left.terms | right.terms
        if any(isinstance(term, Moment) or is_effect(term) for term in named.values()):
            raise TheoryCheckError(f"cannot assume {quoted(text)}, which has an effect or a moment: {_FORM}")
        is_definition = sign == ":="
        found = constraint_on(
            named, *((right.value, ">") if is_definition else (left.value - right.value, sign))
        )
        if is_definition and (left.terms or not left.value.is_Symbol or found.symbols):
            raise TheoryCheckError(
                f"cannot read {quoted(text)}: a definition is as in ab := beta(A -> B)*beta(B -> C)"
            )
        if not (found.parameters or is_definition):
            raise TheoryCheckError(
                f"a constraint in {quoted(text)} is on no parameter: a symbol there is a number that is "
                "known, so name a weight by its edge, as in beta(X -> Y) > 0, and a variance as var(X)"
            )
        yield left.value.name if is_definition else "", found


def read_constraints(text: str) -> Iterator[Constraint]:
    for name, constraint in read_assumed(text):
        if name:
            raise TheoryCheckError(f"{quoted(text)} is a definition, and {_FORM}")
        yield constraint


def parameter_text(parameter: Parameter) -> str:
    if is_variance(parameter):
        return edge_text(parameter[0])
    return arc_text(*ends_of(parameter)) if len(parameter) == 3 else edge_text(*parameter)


def term_text(parameter: Parameter) -> str:
    """The parameter as a constraint names it."""
    word = "var" if len(parameter) == 1 else "error" if is_variance(parameter) else "beta"
    return f"{word}({parameter_text(parameter)})"


def constraint_text(constraint: Constraint, names: Sequence[str] = ()) -> str:
    """The constraint, with what it subtracts on the right, and any other `names` for its parameters."""
    terms = sympy.Add.make_args(constraint.expression)
    right = -sympy.Add(*(term for term in terms if term.could_extract_minus_sign()))
    left, sign = constraint.expression + right, str(constraint.relation)
    if not left.has(*symbols_of(constraint)):
        left, right, sign = right, left, sign.replace(">", "<")
    return _with_names(f"{weight_text(left)} {sign} {weight_text(right)}", constraint, names)


def _with_names(text: str, constraint: Constraint, names: Sequence[str]) -> str:
    names = names or list(map(term_text, constraint.parameters))
    return re.sub(r"x·(\d+)", lambda match: names[int(match[1])], text)


def definition_text(name: str, definition: Constraint, names: Sequence[str] = ()) -> str:
    return _with_names(f"{name} := {weight_text(definition.expression)}", definition, names)


def assumed_texts(others: Iterable[Constraint], definitions: Mapping[str, Constraint]) -> list[str]:
    return [*map(constraint_text, others), *starmap(definition_text, definitions.items())]


def on_present(constraint: Constraint, present: Container[Parameter]) -> Constraint | None:
    """The constraint with the parameters that are not `present` at 0, or None if it then says nothing."""
    named, left = symbols_of(constraint), constraint.expression
    with suppress(TheoryCheckError):  # It divides by 0.
        left = WeightReader().read(
            left, {s.name: sympy.S.Zero for s, part in named.items() if part not in present}
        )
        if left.has(*named):
            return constraint_on(named, left, constraint.relation)
        if sympy.Rel(left, 0, constraint.relation) == sympy.true or (
            left.free_symbols and constraint.relation != "=="
        ):
            return None
    raise TheoryCheckError(f"the model does not obey its constraint {constraint_text(constraint)}")
