"""The solver's findings in words: a rival, what rules others out, and the noises that a yes needs."""

from contextlib import suppress

import sympy

from theorycheck.algebra.fields import Scalar
from theorycheck.algebra.printing import abbreviated
from theorycheck.algebra.roots import NumberField
from theorycheck.core.blocks import Rows
from theorycheck.core.errors import LimitError, listed
from theorycheck.identify.known.polynomial.admissible import Solution
from theorycheck.identify.known.polynomial.graph import MixedGraph, Noises
from theorycheck.identify.known.polynomial.solved import SolvedSet
from theorycheck.models.constrained.text import constraint_text, term_text
from theorycheck.models.constrained.truth import true_parameters
from theorycheck.models.constraints import Parameter
from theorycheck.models.model import Model
from theorycheck.models.names import name_text

_SHOWN_BOUNDS, _SHOWN_PARAMETERS, _SHOWN_DIGITS = 3, 12, 4
# The rival of a larger graph is written out only for the JSON and for a picture.
_EDGES_WITH_A_PRINTED_RIVAL = 30


def in_users_names(expression: sympy.Expr, model: Model) -> sympy.Expr:
    """For display, with `var(X)` and the like in the places of the truth's new symbols."""
    meanings = true_parameters(model).meanings
    return expression.xreplace({s: sympy.Symbol(term_text(part)) for s, part in meanings.items()})


def ruled_out(found: SolvedSet) -> str:
    """Why the other solutions of a yes are not admissible, or nothing if it has no others."""
    graph, model, reasons = found.problem.graph, found.problem.model, []
    for name, value in found.admissible.bounds:
        inequality = graph.inequalities[name]
        if name[0] == "variance":
            term = term_text(inequality.parameters[0])
            reasons.append(
                f"need a negative variance, {abbreviated(in_users_names(value, model))} for {term}"
            )
        elif name[0] == "minor":
            reasons.append(f"need a correlation beyond 1 for {term_text(inequality.parameters[-1])}")
        else:
            stated = (constraint_text(graph.inequalities["constraint", number]) for number in name[1:])
            reasons.append(f"break the constraint {' or '.join(stated)}")
    first, *rest = list(dict.fromkeys(reasons)) or [""]
    more = ", or others of the kind" if len(rest) >= _SHOWN_BOUNDS else ""
    return ", or ".join([first, *rest[: _SHOWN_BOUNDS - 1]]) + more


def _number(solution: Solution, value: Scalar) -> str:
    field, exact = solution.numbers.field, solution.expression(value)
    if isinstance(field, NumberField) and not exact.is_Rational:
        return f"about {field.ball(value).str(_SHOWN_DIGITS, radius=False)}"
    return abbreviated(exact)


def _listed(solution: Solution, parameters: list[Parameter]) -> str:
    values = solution.numbers.values
    return listed([f"{term_text(p)} = {_number(solution, values[p])}" for p in parameters], _SHOWN_PARAMETERS)


def rival_rows(found: SolvedSet) -> Rows:
    """For a no on the model's own graph: small values of its parameters, and those that a rival changes."""
    graph = found.problem.graph
    with suppress(LimitError):
        if len(graph.model.edges) <= _EDGES_WITH_A_PRINTED_RIVAL:
            truth, rival = found.rivals_in_full()
            changed = [part for part in graph.parameters if truth.values[part] != rival.values[part]]
            kept = [p for p in graph.parameters if p not in changed and p not in graph.constraints.fixed]
            where = f", where both have {_listed(truth, kept)}" if kept else ""
            return [
                ("for instance", _listed(truth, changed)),
                ("the same data come from", _listed(rival, changed) + where),
            ]
    return []


def noise_labels(graph: MixedGraph) -> dict[Noises, str]:
    """The noises that are not marked Gaussian, by the labels of the mixing matrix's columns.

    A measured variable with no child shares its error's column.
    """
    groups: dict[str, set[Parameter]] = {}
    for node, parameter in enumerate(graph.variances):
        is_leaf = graph.children[node] == [graph.indicator_of.get(node)] and not graph.siblings[node]
        if parameter not in graph.gaussian and node not in graph.noiseless:
            groups.setdefault(graph.names[graph.indicator_of[node] if is_leaf else node], set()).add(
                parameter
            )
    return {frozenset(group): label for label, group in groups.items()}


def gaussian_condition(lost: list[Noises], graph: MixedGraph) -> str:
    """That none of the sets is all Gaussian."""

    def noise(group: Noises) -> str:
        variable = name_text(min(group)[0])
        return f"{variable}'s {'error' if len(max(group)) > 1 else 'noise'}"

    clauses = [" or ".join(noise(group) for group in noise_labels(graph) if group <= each) for each in lost]
    marked = ["each marked noise is"] if graph.gaussian else []
    return "if " + ", and ".join([*(f"{clause} is not Gaussian" for clause in clauses), *marked])
