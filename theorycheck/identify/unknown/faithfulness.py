"""Faithfulness: Yang et al. (2022), Assumption 2 for a SEM-ME and Assumption 3 for a SEM-UR.

Part (a) is theirs: no variable has a total effect of zero on a descendant. Part (b) says that no variable is
replicated by as few others through fine tuning. Its formal halves (b1) and (b2), which docs/theory.md
defines, are ours, and so is the search.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from theorycheck.algebra.elimination import (
    Vector,
    Vectors,
    echelon,
    eliminate,
    expand,
    metered,
    plus_multiple,
)
from theorycheck.algebra.factoring import has_generic_minors
from theorycheck.algebra.fields import Field
from theorycheck.algebra.residues import CHANCE, Residues
from theorycheck.algebra.weights import weight_text
from theorycheck.core.errors import LimitError, listed
from theorycheck.core.limits import Budget
from theorycheck.core.verdict import Verdict
from theorycheck.core.witnesses import make_witness
from theorycheck.graphs.components import generic_rank
from theorycheck.graphs.dag import VertexLists, Vertices, bits, mask_of
from theorycheck.models.effects import paths
from theorycheck.models.model import Model, graph_of, scope_of, vertex_of
from theorycheck.models.names import edge_text, name_text
from theorycheck.models.oriented import OrientedModel
from theorycheck.models.vanishing import Sum, path_sums

_LISTED_PATHS = 100
_CAUSES_AT_ONCE = 1024
_QUICK_STEPS = 2_000

# Products of two residues must fit NumPy's 64-bit integers.
_SCREENING_BITS = 31


def _suspects(model: Model) -> Iterator[tuple[int, int]]:
    """The (cause, descendant) pairs whose total effect is zero modulo a small prime."""
    import numpy

    dag, residues = graph_of(model), Residues(model.edges.values(), _SCREENING_BITS)
    prime, edges = residues.prime, model.edges.items()
    weights = {(vertex_of(model, p), vertex_of(model, c)): residues.integer(w) for (p, c), w in edges}
    # A variable with one child cancels only where that child does.
    forks = [vertex for vertex, children in enumerate(dag.children) if children.bit_count() > 1]
    for start in range(0, len(forks), _CAUSES_AT_ONCE):
        causes = forks[start : start + _CAUSES_AT_ONCE]
        effects = numpy.zeros((len(dag), len(causes)), dtype=numpy.int64)
        effects[causes, range(len(causes))] = 1
        reached = effects.astype(bool)
        for vertex in range(causes[0], len(dag)):
            for parent in bits(dag.parents[vertex]):
                effects[vertex] = (effects[vertex] + weights[parent, vertex] * effects[parent]) % prime
                reached[vertex] |= reached[parent]
            # The nearest cause first, since it has the fewest paths to show.
            for column in numpy.flatnonzero(reached[vertex] & (effects[vertex] == 0))[::-1]:
                yield causes[column], vertex


def _cancellation(model: Model, cause: int, outcome: int, *, is_confirmed: bool) -> Verdict:
    source, target = model.causal_order[cause], model.causal_order[outcome]
    count = graph_of(model).count_paths(cause, outcome)
    shown = list(islice(paths(model, source, target), _LISTED_PATHS))
    witness = make_witness(
        "cancellation",
        model,
        cause=source,
        outcome=target,
        path_count=count,
        paths=[list(path.variables) for path in shown],
        products=[weight_text(path.product) for path in shown],
    )
    some = listed([edge_text(*path.variables) for path in shown[:3]]) + (", ..." if count > 3 else "")
    reason = f"the {count:,} paths from {name_text(source)} to {name_text(target)} cancel: {some}"
    scope = scope_of(model) if is_confirmed else f"{scope_of(model)}, {CHANCE}"
    return Verdict("fails", reason, scope, witness=witness)


def faithfulness_a(model: Model) -> Verdict:
    """A small prime rules out nearly every pair at once, and the rest are tested one by one."""
    sums = path_sums(model)
    for cause, outcome in _suspects(model) if sums.can_cancel else ():
        if (found := sums.test(cause, outcome)) is not Sum.NOT_ZERO:
            return _cancellation(model, cause, outcome, is_confirmed=found is Sum.ZERO)
    return Verdict("holds", "no total effect on a descendant is zero", scope_of(model))


def replication_text(view: OrientedModel, members: int, variable: int, apart_from: int) -> str:
    """That the variables in the mask `members` replicate `variable`, and what that means for total effects.

    `apart_from` is the ancestor that is left out, or the variable itself if none is.
    """
    near, far, relatives = (
        ("of", "on", "descendants") if view.orientation.swaps_noises else ("on", "of", "ancestors")
    )
    name = name_text(view.names[variable])
    but = "" if apart_from == variable else f" other than {name_text(view.names[apart_from])}"
    effects = f"the effects {near} {name} {far} its {relatives}{but}"
    if not members:
        return f"{effects} are all zero"
    names = listed([name_text(member) for member in view.named(members)])
    relation = "multiple" if members.bit_count() == 1 else "combination"
    return f"{{{names}}} replicates {name}: {effects} are a {relation} of those {near} {names}"


class _Partial(NamedTuple):
    """The target and the unused leaves, modulo the span of the variables chosen so far."""

    chosen: Vertices
    residual: Vector
    leaves: Vectors


@dataclass(frozen=True)
class _Replication:
    """A branch and bound for a few variables that replicate another by fine tuning.

    In the basis of the non-leaf ancestors, an ancestor is a unit vector and a u-leaf is the vector of
    its own weights. So the question is whether the target lies in the span of few unit and leaf vectors,
    where it would not if every entry were a symbol of its own. `support` is the mask of the target's entries
    that are non-zero at generic weights.
    """

    field: Field
    target: Vector
    support: int
    leaves: Vectors

    def search(self, most: int, budget: Budget) -> Vertices | None:
        """At most `most` variables that replicate the target by fine tuning, if there are any."""
        stack = [iter([_Partial((), self.target, self.leaves)])]
        while stack:
            state = next(stack[-1], None)
            if state is None:
                stack.pop()
            elif state.residual:
                stack.append(self._branches(state, most - len(state.chosen), budget))
            else:
                budget.spend(len(state.chosen))
                if self._is_fine_tuned(state.chosen):
                    return state.chosen
        return None

    def _is_fine_tuned(self, chosen: Vertices) -> bool:
        # The chosen vectors are independent at these weights, and so generically too.
        units = mask_of(variable for variable in chosen if variable not in self.leaves)
        rows = [mask_of(self.leaves[variable]) for variable in chosen if variable in self.leaves]
        return generic_rank(row & ~units for row in (*rows, self.support)) > len(rows)

    def _branches(self, state: _Partial, room: int, budget: Budget) -> Iterator[_Partial]:
        """Some chosen variable must be non-zero wherever the residual is: try each for one entry.

        A later branch leaves out the earlier ones' variables, so every minimal set is met once.
        """
        chosen, residual, leaves = state
        budget.spend(len(residual) + len(leaves))
        covers: VertexLists = {entry: [] for entry in residual}
        for leaf, vector in leaves.items():
            for entry in vector.keys() & covers.keys():
                covers[entry].append(leaf)
        entries = sorted(covers, key=lambda entry: (len(covers[entry]), entry))
        if _disjoint_needs(entries, covers) > room:
            return
        # Entries that no leaf covers need their own unit vectors, and are taken together.
        units = [entry for entry in entries if not covers[entry]] or entries[:1]
        pivot = units[0]
        yield _Partial(
            (*chosen, *units),
            _without(residual, units),
            leaves | {leaf: _without(leaves[leaf], units) for leaf in covers[pivot]},
        )
        unused, meter = dict(leaves), metered(self.field, budget)
        for place, leaf in enumerate(covers[pivot]):
            vector = unused.pop(leaf)
            if room == 1 and vector.keys() != residual.keys():
                continue
            rest = eliminate(residual, pivot, vector, meter)
            if not rest:
                yield _Partial((*chosen, leaf), rest, {})
            elif room > 1:
                later = covers[pivot][place + 1 :]
                reduced = {other: eliminate(unused[other], pivot, vector, meter) for other in later}
                yield _Partial((*chosen, leaf), rest, unused | reduced)

    def coefficients(self, chosen: Vertices) -> Vector:
        """The non-zero coefficients with which the `chosen` variables sum to the target."""
        one = self.field.one
        # Each vector carries, under the key ~variable, how it was combined.
        basis = echelon(self.leaves.get(variable, {variable: one}) | {~variable: one} for variable in chosen)
        return {~key: -value for key, value in expand(self.target, basis)[1].items()}


def _without(vector: Vector, entries: list[int]) -> Vector:
    dropped = set(entries)
    return {entry: value for entry, value in vector.items() if entry not in dropped}


def _disjoint_needs(entries: list[int], covers: VertexLists) -> int:
    """A lower bound on the variables still needed: entries that share no leaf need one each."""
    used: set[int] = set()
    needs = 0
    for entry in entries:
        if used.isdisjoint(covers[entry]):
            used.update(covers[entry])
            needs += 1
    return needs


def _targets(view: OrientedModel, clause: str) -> list[int]:
    """The variables that could be replicated."""
    if clause == "b1":
        # With one parent, a replicating vector is proportional to that parent's, generically too.
        return [v for v in view.orientation.ordered(range(len(view.dag))) if len(view.weights[v]) > 1]
    # Unless P is the centre of V's ancestral group, V has a last ancestor that is no ancestor of P.
    # Its effect on V is one non-zero weight, which no possible parent of P can match.
    return view.orientation.ordered(view.centres["aog"])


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


def _violation(view: OrientedModel, clause: str, variable: int, budget: Budget) -> Verdict | None:
    """Whether fine tuning replicates `variable` on all its ancestors (b1), or all but its centre (b2)."""
    owner = variable if clause == "b1" else view.centres["aog"][variable]
    support = (view.dag.parents[variable] | view.dag.parents[owner]) & ~(1 << owner)
    useful, reached = _useful_leaves(view, owner, support, budget)
    if not useful and owner == variable:
        return None
    field = view.field(variable, owner, *useful)
    target = view.equation(field, variable)
    if owner != variable:
        weight = target.pop(owner)
        target = plus_multiple(target, weight, view.equation(field, owner))
    entries = {(leaf, column): weight for leaf in useful for column, weight in view.weights[leaf].items()}
    entries.update({(variable, column): field.expression(value) for column, value in target.items()})
    budget.spend(len(entries))
    if len(target) == support.bit_count() and has_generic_minors(entries):
        return None
    problem = _Replication(field, target, support, {leaf: view.equation(field, leaf) for leaf in useful})
    # As many independent vectors as there are coordinates span everything, with no fine tuning.
    chosen = problem.search(min(support.bit_count(), reached.bit_count() - 1), budget)
    if chosen is None:
        return None
    with suppress(LimitError):
        polish = Budget(10 * _QUICK_STEPS, "steps")
        while chosen and (smaller := problem.search(len(chosen) - 1, polish)) is not None:
            chosen = smaller
    coefficients = problem.coefficients(chosen)
    members, name = view.named(mask_of(coefficients)), view.names[variable]
    texts = {member: weight_text(field.expression(coefficients[view.vertex[member]])) for member in members}
    details = {"clause": clause, "variable": name, "replicated_by": members, "coefficients": texts}
    if owner != variable:
        details["apart_from"] = view.names[owner]
    reason = f"({clause}): {replication_text(view, mask_of(coefficients), variable, owner)}, by fine tuning"
    witness = make_witness("replication", view.model, **details)
    return Verdict("fails", reason, scope_of(view.model), witness=witness)


def faithfulness_clause(view: OrientedModel, clause: str, steps: int) -> Verdict:
    """The verdict on "b1" or "b2" after at most `steps` steps of search."""
    scope = scope_of(view.model)
    pending = [] if view.is_generic else _targets(view, clause)
    left, cause = steps, ""
    # Every variable gets a short turn first, so that a hard one does not hide an easy violation.
    for turn in (_QUICK_STEPS, steps):
        unsettled = []
        for variable in pending:
            budget = Budget(min(turn, left), "search steps")
            try:
                budget.spend()
                if (verdict := _violation(view, clause, variable, budget)) is not None:
                    return verdict
            except LimitError as error:
                unsettled.append(variable)
                is_spent = budget.spent > budget.limit
                cause = f"its budget of {steps:,} steps" if is_spent else f"a limit ({error})"
            left = max(left - budget.spent, 0)
        pending = unsettled
    if pending:
        names = listed([name_text(view.names[variable]) for variable in pending], 4)
        return Verdict("undecided", f"({clause}): the search passed {cause} before settling {names}", scope)
    return Verdict("holds", f"({clause}): no variable is replicated by fine tuning", scope)
