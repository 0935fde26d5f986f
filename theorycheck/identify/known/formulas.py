"""An identified effect in the entries of the mixing matrix, and how its columns are told from the others."""

from collections.abc import Iterator
from typing import NamedTuple

import sympy

from theorycheck.core.errors import LimitError, listed
from theorycheck.graphs.dag import bits
from theorycheck.identify.known.answers import GraphAnswers
from theorycheck.identify.known.engine.diagram import Diagram
from theorycheck.identify.known.engine.directions import ZERO, Directions
from theorycheck.identify.known.engine.quantities import Quantity, RatioOfEntries
from theorycheck.identify.known.engine.rivals import TRIALS, trial_parameters
from theorycheck.identify.known.engine.solver import Solver, Weighting
from theorycheck.identify.known.tracing import Traced, TracedDirections
from theorycheck.models.names import name_text


class Formula(NamedTuple):
    """`columns` says, for each column that `expression` uses, how it is known among unlabelled ones."""

    expression: sympy.Expr
    columns: dict[str, str]


def _only_through(graph: Diagram, cause: int, outcome: int) -> Iterator[int]:
    """`cause` and then, nearest first, its ancestors whose every path to `outcome` runs through it."""
    bypassing, pending = {outcome}, [outcome]
    while pending:
        parents = [node for node in graph.parents[pending.pop()] if node != cause and node not in bypassing]
        bypassing.update(parents)
        pending += parents
    return (node for node in range(cause, -1, -1) if graph.reach[node] >> cause & 1 and node not in bypassing)


def _plainest_column(found: Directions, graph: Diagram, cause: int, outcome: int, taken: int) -> int:
    """A column with the effect as its ratio, if possible one that its zeros alone tell from the rest."""
    if graph is not found.truth:
        return taken
    sight, supports = graph.sight[cause], found.supports
    numbers = (found.own[node] for node in _only_through(graph, cause, outcome))
    return next((n for n in numbers if supports[n] >> sight & 1 and supports.count(supports[n]) == 1), taken)


def _by_zeros(found: Directions, number: int) -> tuple[str, int]:
    """A few zeros and non-zeros that only columns of this one's support have, and how many those are."""
    supports, truth = found.supports, found.truth
    own = supports[number]
    differences = [support ^ own for support in supports[1:] if support != own]
    rows = sorted(truth.row_of, key=lambda row: (not own >> row & 1, truth.variable_at[row]))
    chosen = 0
    while left := [mask for mask in differences if not mask & chosen]:
        chosen |= 1 << max(rows, key=lambda row: sum(mask >> row & 1 for mask in left))
    for row in bits(chosen):
        if all(mask & chosen & ~(1 << row) for mask in differences):
            chosen &= ~(1 << row)
    parts = {"non-zero": own & (chosen or 1 << rows[0]), "zero": chosen & ~own}
    names = {
        word: [name_text(truth.row_of[row]) for row in rows if mask >> row & 1]
        for word, mask in parts.items()
    }
    return " and ".join(f"{word} at {', '.join(at)}" for word, at in names.items() if at), supports.count(own)


def _told_apart(answers: GraphAnswers, number: int) -> str:
    found, graph = answers.directions, answers.graph
    pattern, alike = _by_zeros(found, number)
    if alike == 1:
        return f"the only one that is {pattern}"
    base = answers.search().base or []
    holders = [node for node in range(graph.size) if base[node] == 1 << number]
    near = sorted({*holders, *(parent for node in holders for parent in graph.parents[node])})
    names = listed([name_text(graph.names[node]) for node in near])
    return (
        f"one of the {alike} that are {pattern}; take any with which the graph's equations "
        f"(those of {names} among them) can be solved, as each gives the same value"
    )


def identifying_formula(answers: GraphAnswers, quantity: Quantity, cause: int, outcome: int) -> Formula:
    """For an effect that is identified on an acyclic graph."""
    search, found, graph = answers.search(), answers.directions, answers.graph
    answers.unmetered()
    assignment, vectors = list(search.base or []), TracedDirections(found)
    if isinstance(quantity, RatioOfEntries):
        taken = next(bits(assignment[cause]), ZERO)
        assignment[cause] = 1 << _plainest_column(found, graph, cause, outcome, taken)
    solver = Solver(graph, vectors, search.solver.meter)
    for trial in range(TRIALS):
        point = Weighting(solver, assignment, trial_parameters(solver.field, trial))
        try:
            result = quantity.at(point)
        except ZeroDivisionError:
            continue
        assert isinstance(result, Traced), "on an acyclic graph every effect has a value"
        expression, numbers = vectors.formula(result)
        names = found.truth.names
        return Formula(expression, {names[found.leaders[n]]: _told_apart(answers, n) for n in numbers})
    raise LimitError(f"too many trials of small weights for a formula: the limit is {TRIALS}")
