"""Constraints as text, such as `beta(A -> B) + var(X) > 1`, and in one form for each meaning."""

import re
from collections.abc import Collection, Container, Iterator, Sequence
from contextlib import suppress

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
    error_of,
    is_variance,
    placeholder,
)
from theorycheck.models.names import arc_text, edge_text

# The parameter that each symbol stands for.
Named = dict[sympy.Symbol, Parameter]

_NAME = r'\s*+([\w.]++|"(?:[^"\\]|\\.)*")\s*+'
_PARAMETER = re.compile(rf"\bbeta\({_NAME}<?->{_NAME}\)|\b(?:var|error)\({_NAME}\)")
_RELATION = re.compile(r"(==|[<>]=?)")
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


def read_constraints(text: str) -> Iterator[Constraint]:
    """The constraints in a text, which `;` separates."""
    named: Named = {}
    # No word of the text can be taken for one of these symbols.
    stem = "_" * (1 + max(map(len, re.findall("_+", text)), default=0))

    def hide(match: re.Match[str]) -> str:
        names = [re.sub(r'\\(["\\])', r"\1", n[1:-1]) if n[0] == '"' else n for n in match.groups() if n]
        symbol = sympy.Symbol(f"{stem}{len(named)}")
        is_arc = len(names) == 2 and "<" in text[match.end(1) : match.start(2)]
        is_error = match[0].startswith("error")
        named[symbol] = covariance(*names) if is_arc else error_of(*names) if is_error else tuple(names)
        return f" {symbol} "

    reader = WeightReader()
    for statement in _PARAMETER.sub(hide, text).split(";"):
        try:
            left, sign, right = _RELATION.split(statement)
            difference = reader.read(left) - reader.read(right)
        except (ValueError, TheoryCheckError):
            raise TheoryCheckError(f"cannot read {quoted(text)}: {_FORM}") from None
        if not (constraint := constraint_on(named, difference, sign)).parameters:
            raise TheoryCheckError(
                f"a constraint in {quoted(text)} is on no parameter: a symbol there is a number that is "
                "known, so name a weight by its edge, as in beta(X -> Y) > 0, and a variance as var(X)"
            )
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
    names = names or list(map(term_text, constraint.parameters))
    return re.sub(r"x·(\d+)", lambda m: names[int(m[1])], f"{weight_text(left)} {sign} {weight_text(right)}")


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
