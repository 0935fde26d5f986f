"""Constraints as text, such as `beta(A -> B) + var(X) > 1`, and whether a model's weights obey one."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import sympy

from theorycheck.algebra.weights import WeightReader, weight_text
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.models.constraints import (
    Arcs,
    Constraint,
    Parameter,
    Relation,
    Stated,
    Weights,
    covariance,
    ends_of,
    placeholder,
)
from theorycheck.models.names import arc_text, edge_text

# The parameter that each symbol stands for.
Named = dict[sympy.Symbol, Parameter]

_NAME = r'\s*+([\w.]++|"(?:[^"\\]|\\.)*")\s*+'
_PARAMETER = re.compile(rf"\bbeta\({_NAME}<?->{_NAME}\)|\bvar\({_NAME}\)")
_RELATION = re.compile(r"(==|[<>]=?)")
_FORM = "a constraint compares, by == < <= > or >=, terms in numbers, beta(A -> B), beta(A <-> B) and var(A)"


def constraint_on(named: Named, difference: sympy.Expr, sign: str) -> Constraint:
    """`difference sign 0`, in one form for each meaning. `named` has the parameter for each symbol."""
    reader = WeightReader()

    def numbered(expression: sympy.Expr, named: Named) -> Constraint:
        parameters = sorted({named[symbol] for symbol in expression.free_symbols})
        new = {
            symbol.name: placeholder(parameters.index(named[symbol])) for symbol in expression.free_symbols
        }
        return Constraint(tuple(parameters), reader.read(expression, new))

    first = numbered(-difference if "<" in sign else difference, named)
    # Again, since a parameter may have cancelled.
    parameters, expression, _ = numbered(first.expression, symbols_of(first))
    relation: Relation = "==" if sign == "==" else ">=" if "=" in sign else ">"
    if relation == "==" and weight_text(expression).lstrip("(").startswith("-"):
        expression = reader.read(-expression)
    return Constraint(parameters, expression, relation)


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
        named[symbol] = covariance(*names) if is_arc else tuple(names)
        return f" {symbol} "

    reader = WeightReader()
    for statement in _PARAMETER.sub(hide, text).split(";"):
        try:
            left, sign, right = _RELATION.split(statement)
            difference = reader.read(left) - reader.read(right)
        except (ValueError, TheoryCheckError):
            difference = None
        if difference is None or not difference.free_symbols <= named.keys():
            raise TheoryCheckError(f"cannot read {quoted(text)}: {_FORM}")
        yield constraint_on(named, difference, sign)


def parameter_text(parameter: Parameter) -> str:
    return arc_text(*ends_of(parameter)) if len(parameter) == 3 else edge_text(*parameter)


def constraint_text(constraint: Constraint, names: Sequence[str] = ()) -> str:
    """The constraint, with what it subtracts on the right, and any other `names` for its parameters."""
    terms = sympy.Add.make_args(constraint.expression)
    right = -sympy.Add(*(term for term in terms if term.could_extract_minus_sign()))
    left, sign = constraint.expression + right, str(constraint.relation)
    if not left.free_symbols:
        left, right, sign = right, left, sign.replace(">", "<")
    names = names or [
        f"{'var' if len(p) == 1 else 'beta'}({parameter_text(p)})" for p in constraint.parameters
    ]
    return re.sub(r"x(\d+)", lambda m: names[int(m[1])], f"{weight_text(left)} {sign} {weight_text(right)}")


def obeyed(constraint: Constraint, edges: Weights, arcs: Arcs) -> Constraint | None:
    """The constraint with absent edges at 0, or None if nothing is left. Refuses weights that break it."""
    named, reader = symbols_of(constraint), WeightReader()
    first, is_zero = constraint.parameters[:1], constraint[1:] == (placeholder(0), "==")
    # Noise added to a childless variable adds the same column to every rival, so a yes stands without it.
    if is_zero and len(first[0]) == 1 and first[0][0] not in {parent for parent, _ in edges}.union(*arcs):
        return constraint
    variances = {s.name: sympy.Dummy(positive=True) for s, p in named.items() if len(p) == 1}
    values: dict[Any, Stated] = {**edges, **{covariance(*pair): arcs[pair] for pair in arcs}}
    weights = {s.name: values.get(p, sympy.S.Zero) for s, p in named.items() if len(p) > 1}
    unknown = variances | {name: sympy.Dummy(real=True) for name, value in weights.items() if value is None}
    true = constraint.expression.xreplace({sympy.Symbol(k): v for k, v in (weights | unknown).items()})
    if true.has(sympy.zoo, sympy.nan):
        holds = False
    elif constraint.relation != "==":
        holds = not (true.is_negative if constraint.relation == ">=" else true.is_nonpositive)
    elif true.has(*unknown.values()):
        holds = not (true.is_positive or true.is_negative)
    else:
        holds = reader.read(true) == 0
    if not holds:
        why = ", since a variance is positive, or 0 for a variable with no child or <->" if variances else ""
        raise TheoryCheckError(f"the model does not obey its constraint {constraint_text(constraint)}{why}")
    absent = {name: weight for name, weight in weights.items() if weight == 0}
    left = constraint_on(named, reader.read(constraint.expression, absent), constraint.relation)
    return left if left.parameters else None
