"""The model that lavaan or semopy would fit to a text."""

import re
from collections.abc import Sequence
from itertools import pairwise

import sympy

from theorycheck.core.errors import TheoryCheckError, listed
from theorycheck.formats.graphs.lavaan.defaults import Roles, apply_defaults
from theorycheck.formats.graphs.lavaan.equations import INTERCEPT, SolvedConstraints, rank_of
from theorycheck.formats.graphs.lavaan.options import Call, Options, call_of, settings_of
from theorycheck.formats.graphs.lavaan.syntax import Row, Syntax
from theorycheck.formats.graphs.lavaan.tokens import is_semopy, refuse
from theorycheck.models.assembly import Assembly
from theorycheck.models.constrained.text import constraint_on
from theorycheck.models.constraints import Edge, Parameter, covariance
from theorycheck.models.language.places import placed
from theorycheck.models.language.statements import model_source
from theorycheck.models.names import edge_symbol_name, edge_text, fresh_name
from theorycheck.models.provenance import heading_notices


def read_lavaan(text: str, lavaan: object = None, calls: Sequence[Options] = ()) -> Assembly:
    """Each covariance becomes a `<->`, and each label the symbol of its weight.

    `calls` are those that fit the model in its script, and the user's options for `lavaan` go before theirs.
    """
    parts = Assembly(notes_loops=True)
    call, is_assumed = _chosen_call(text, lavaan, calls, parts.notices)
    syntax = Syntax(model_source(text), is_semopy=call.function == "semopy")
    order = [*syntax.latents, *Roles(syntax).observed]
    parts.notices += [*heading_notices(text), *apply_defaults(syntax, call, is_assumed=is_assumed)]
    for name, token in syntax.variables.items():
        with placed(token.place):
            parts.add_variable(name, "latent" if name in syntax.latents else None)
    equations = SolvedConstraints(syntax, order)
    _add_edges(parts, equations)
    _add_moments(parts, equations)
    for name in syntax.definitions:
        _add_definition(parts, equations, name)
    if means := [row.left for row in equations.values if rank_of(row) == INTERCEPT]:
        parts.notices.append(
            f"means are not used, so these intercepts and their constraints are left out: {listed(means)}"
        )
    if call.function == "growth":
        parts.notices.append(
            "means are not used, so the intercepts that growth() fixes at 0 identify nothing"
        )
    return parts


def _chosen_call(
    text: str, options: object, calls: Sequence[Options], notices: list[str]
) -> tuple[Call, bool]:
    """The call whose defaults apply, and whether it is only assumed."""
    given = settings_of({} if options is None else options)
    found = []
    for place, written in calls:
        with placed(place):
            settings = settings_of(written)
            found.append((call_of(settings | given), place))
        if replaced := [key for key in given if settings.get(key, given[key]) != given[key]]:
            notices.append(f"{place}: the options that were given replace this call's {listed(replaced)}")
    for (first, here), (second, there) in pairwise(found):
        if differences := first.switches ^ second.switches:
            raise TheoryCheckError(
                f"{there}: this call of {second.name} and that of {first.name} at {here} fit two models, as "
                f"they differ in {listed(sorted(differences))}: keep one"
            )
    if found:
        return found[0][0], False
    call = call_of({"function": "semopy" if is_semopy(text) else "sem"} | given)
    return call, call.function == "sem" and "function" not in given


def _add_edges(parts: Assembly, equations: SolvedConstraints) -> None:
    names, taken = {}, set[str]()
    for symbol, row in equations.leaders.items():
        if row.edge and row.label:
            label = re.sub(r"\W", "_", row.label)
            name = fresh_name(label if label.isidentifier() else edge_symbol_name(*row.edge), taken)
            taken.add(name)
            names[symbol] = sympy.Symbol(name)
    alike: dict[sympy.Expr, list[Edge]] = {}
    for row, value in equations.values.items():
        if (edge := row.edge) and (row.left != row.right or value != 0):
            with placed(place := row.token.place):
                if edge in parts.places:
                    raise TheoryCheckError(f"{edge_text(*edge)} is both a loading and a regression")
                weight = value.xreplace(names) if value.free_symbols <= names.keys() else None
                parts.add_edge(*edge, weight, place=place)
            if value.is_Rational:
                parts.knowledge.fixed[edge] = place
            else:
                alike.setdefault(value, []).append(edge)
    for value, tie in alike.items():
        if len(tie) > 1:
            parts.knowledge.tie(tie, value, parts.places[tie[0]])


def _parameter(row: Row) -> Parameter:
    return row.edge or ((row.left,) if row.left == row.right else covariance(row.left, row.right))


def _add_moments(parts: Assembly, equations: SolvedConstraints) -> None:
    """The covariances, and whatever the fixed and tied edges and the absent `<->` do not yet say."""
    for row, value in equations.values.items():
        if row.operator == "~~" and row.left != row.right and value != 0:
            parts.connect((row.left, row.right), value if value.is_Rational else None, bidirected=True)
    covarying = {name: other for pair in parts.bidirected for name, other in (pair, pair[::-1])}
    own = sympy.Symbol("own")

    def add(row: Row | None, value: sympy.Expr, sign: str, place: object) -> None:
        leaders = {symbol: equations.leaders[symbol] for symbol in value.free_symbols}
        if all(rank_of(leader) != INTERCEPT for leader in leaders.values()):
            named = {symbol: _parameter(leader) for symbol, leader in leaders.items()}
            difference = own - value if row else -value
            if sign == "==" and (fraction := difference.as_numer_denom())[1].free_symbols:
                difference = fraction[0]
            with placed(place):
                constraint = constraint_on(named | ({own: _parameter(row)} if row else {}), difference, sign)
            parts.knowledge.others[constraint] = place

    said = {symbol for symbol, row in equations.leaders.items() if row.edge}
    for row, value in equations.values.items():
        if row.is_variance and value.is_Rational and value < 0:
            refuse(row.token, f"the variance of {row.left} is fixed below 0")
        if row.is_variance and value == 0 and (name := row.left) in covarying:
            refuse(
                row.token,
                f"the variance of {name} is 0, so it cannot covary with {covarying[name]}, as written or "
                f"by the call's defaults: write {name} ~~ 0*{covarying[name]}, or {name} ~~ NA*{name}",
            )
        if rank_of(row) == INTERCEPT or equations.leaders.get(value) is row:
            continue
        if (row.edge and (value.is_Rational or value in said)) or (value == 0 and not row.is_variance):
            continue
        if row.edge:
            said.add(value)
        add(row, value, "==", row.token.place)
    for condition in equations.conditions:
        add(None, -condition.difference, condition.sign, condition.token.place)


def _add_definition(parts: Assembly, equations: SolvedConstraints, name: str) -> None:
    """One that is no rational function of weights and covariances changes no verdict, so it is only noted."""
    try:
        value = equations.defined(name)
        rows = {symbol: equations.leaders[symbol] for symbol in value.free_symbols}
        if any(rank_of(row) == INTERCEPT for row in rows.values()):
            raise TheoryCheckError("means are not used")
        named = {symbol: _parameter(row) for symbol, row in rows.items()}
        word = name if name.isidentifier() else fresh_name(re.sub(r"\W", "_", name), parts.definitions)
        parts.definitions[word] = constraint_on(named, value, ">")
    except TheoryCheckError as error:
        parts.notices.append(f"the definition of {name} is left out: {error}")
