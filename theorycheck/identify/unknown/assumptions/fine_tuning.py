"""Faithfulness (b1) and (b2), as docs/theory.md defines them."""

from contextlib import suppress
from typing import NamedTuple

from theorycheck.algebra.genericity import has_generic_minors
from theorycheck.algebra.vectors import plus_multiple
from theorycheck.algebra.weights import weight_text
from theorycheck.core.errors import LimitError, listed
from theorycheck.core.limits import Budget
from theorycheck.core.verdict import Verdict
from theorycheck.core.witnesses import make_witness
from theorycheck.graphs.dag import bits, mask_of
from theorycheck.identify.unknown.assumptions.replication import Replication
from theorycheck.identify.unknown.assumptions.wording import replication_text
from theorycheck.models.model import scope_of
from theorycheck.models.names import name_text
from theorycheck.models.oriented import OrientedModel

_QUICK_STEPS = 2_000


class _Query(NamedTuple):
    """Can `variable` be replicated: on all its ancestors (b1), or on all but `parent` (b2)?"""

    variable: int
    parent: int | None


def _questions(view: OrientedModel, clause: str) -> list[_Query]:
    if clause == "b1":
        # With one parent, a replicating vector is proportional to that parent's, generically too.
        vertices = view.in_causal_order((1 << len(view.dag)) - 1)
        return [_Query(vertex, None) for vertex in vertices if len(view.weights[vertex]) > 1]
    # Unless P is the centre of V's ancestral group, V has a last ancestor that is no ancestor of P.
    # Its effect on V is one non-zero weight, which no possible parent of P can match.
    centres = view.centres["aog"]
    return [_Query(leaf, centres[leaf]) for leaf in view.in_causal_order(mask_of(centres))]


def _useful_leaves(view: OrientedModel, owner: int, support: int, budget: Budget) -> tuple[list[int], int]:
    """The u-leaves in PP(owner) that shared parents link to `support`, and all those parents."""
    dag = view.dag
    outside = ~dag.ancestors[owner]
    unseen = view.leaves & ~(1 << owner)
    useful, reached = [], support
    frontier = list(bits(support))
    for vertex in frontier:
        nearby = dag.children[vertex] & unseen
        unseen &= ~nearby
        budget.spend(nearby.bit_count())
        for leaf in bits(nearby):
            # A leaf with one parent spans no more than that parent does.
            if len(view.weights[leaf]) > 1 and not dag.parents[leaf] & outside:
                useful.append(leaf)
                frontier.extend(bits(dag.parents[leaf] & ~reached))
                reached |= dag.parents[leaf]
    return sorted(useful), reached


def _violation(view: OrientedModel, question: _Query, budget: Budget) -> dict[int, str] | None:
    """The coefficients of a set that replicates the variable by fine tuning, if there is one."""
    variable, parent = question
    owner = variable if parent is None else parent
    support = (view.dag.parents[variable] | view.dag.parents[owner]) & ~(1 << owner)
    useful, reached = _useful_leaves(view, owner, support, budget)
    if not useful and parent is None:
        return None
    field = view.field(variable, owner, *useful)
    target = view.equation(field, variable)
    if parent is not None:
        weight = target.pop(parent)
        target = plus_multiple(target, weight, view.equation(field, parent))
    entries = {(leaf, column): weight for leaf in useful for column, weight in view.weights[leaf].items()}
    entries.update({(variable, column): field.expression(value) for column, value in target.items()})
    budget.spend(len(entries))
    if len(target) == support.bit_count() and has_generic_minors(entries):
        return None
    problem = Replication(field, target, support, {leaf: view.equation(field, leaf) for leaf in useful})
    # As many independent vectors as there are coordinates span everything, with no fine tuning.
    chosen = problem.search(min(support.bit_count(), reached.bit_count() - 1), budget)
    if chosen is None:
        return None
    with suppress(LimitError):
        polish = Budget(10 * _QUICK_STEPS, "steps")
        while chosen and (smaller := problem.search(len(chosen) - 1, polish)) is not None:
            chosen = smaller
    return {key: weight_text(field.expression(value)) for key, value in problem.coefficients(chosen).items()}


def _failure(view: OrientedModel, clause: str, question: _Query, coefficients: dict[int, str]) -> Verdict:
    members = view.named(mask_of(coefficients))
    variable = view.names[question.variable]
    details: dict[str, object] = {
        "clause": clause,
        "variable": variable,
        "replicated_by": members,
        "coefficients": {name: coefficients[view.vertex[name]] for name in members},
    }
    apart_from = None if question.parent is None else view.names[question.parent]
    if apart_from is not None:
        details["apart_from"] = apart_from
    reason = f"({clause}): {replication_text(view.orientation, members, variable, apart_from)}"
    witness = make_witness("replication", view.model, **details)
    return Verdict("fails", f"{reason}, by fine tuning", scope_of(view.model), witness=witness)


def faithfulness_clause(view: OrientedModel, clause: str, steps: int) -> Verdict:
    """The verdict on "b1" or "b2" after at most `steps` steps of search."""
    scope = scope_of(view.model)
    pending = [] if view.is_generic else _questions(view, clause)
    left, cause = steps, ""
    # Every variable gets a short turn first, so that a hard one does not hide an easy violation.
    for turn in (_QUICK_STEPS, steps):
        unsettled = []
        for question in pending:
            budget = Budget(min(turn, left), "search steps")
            try:
                budget.spend()
                coefficients = _violation(view, question, budget)
            except LimitError as error:
                unsettled.append(question)
                cause = (
                    f"its budget of {steps:,} steps" if budget.spent > budget.limit else f"a limit ({error})"
                )
                continue
            finally:
                left = max(left - budget.spent, 0)
            if coefficients is not None:
                return _failure(view, clause, question, coefficients)
        pending = unsettled
    if pending:
        names = listed([name_text(view.names[question.variable]) for question in pending], 4)
        return Verdict("undecided", f"({clause}): the search passed {cause} before settling {names}", scope)
    return Verdict("holds", f"({clause}): no variable is replicated by fine tuning", scope)
