"""Faithfulness (a), (b1) and (b2), decided on the rows of the mixing matrix."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from theorycheck.core.limits import Budget
from theorycheck.verification.facts.arithmetic import Row
from theorycheck.verification.facts.instances import Instance, fresh_budget

# Dividing costs about as much as this many multiplications.
_STEPS_PER_DIVISION = 20


class Imitation(NamedTuple):
    """In a SEM-ME, whether possible parents of `owner` can replicate `variable`.

    The owner is the variable itself in (b1), and one of its parents in (b2).
    """

    model: Instance
    variable: str
    owner: str

    @property
    def most(self) -> int:
        parents = self.model.parents
        return len((parents[self.variable].keys() | parents[self.owner].keys()) - {self.owner})

    def possible_parents(self) -> set[str]:
        model, before = self.model, self.model.ancestors(self.owner)
        leaves = model.u_leaves - {self.owner}
        return before | {leaf for leaf in leaves if model.parents[leaf].keys() <= before}

    def target(self, at: Instance, budget: Budget) -> Row:
        """The row to replicate. Those of possible parents are zero on the noise that it leaves out."""
        return {noise: entry for noise, entry in at.row(self.variable, budget).items() if noise != self.owner}

    def is_generic(self, members: Iterable[str], budget: Budget) -> bool:
        """Whether `members` replicate the variable at unrelated weights."""
        generic = self.model.generic
        rows, target = [generic.row(name, budget) for name in members], self.target(generic, budget)
        budget.spend(len(rows) ** 2 * (len(target) + _STEPS_PER_DIVISION) // 2)
        return generic.point.spans(rows, target)


def _replicating_sets(problem: Imitation, pool: list[str], budget: Budget) -> Iterator[tuple[str, ...]]:
    """Small enough sets from `pool` that replicate the variable; any other that does holds one of them."""
    model, point = problem.model, problem.model.point
    # As many independent rows as there are noises span every row, at any weights.
    most = min(
        problem.most, model.count_ancestors(problem.variable) - (problem.owner != problem.variable) - 1
    )
    start = {name: model.row(name, budget) for name in pool}
    pending: list[tuple[tuple[str, ...], Row, dict[str, Row]]] = [((), problem.target(model, budget), start)]
    while pending:
        chosen, rest, rows = pending.pop()
        if not rest:
            yield chosen
            continue
        if len(chosen) >= most:
            continue
        budget.spend(len(rest) + len(rows))
        # Some further member has to account for the latest noise that is left.
        noise = max(rest, key=model.position.__getitem__)
        able = [name for name, row in rows.items() if noise in row]
        for place, name in enumerate(able):
            later = able[place + 1 :] if len(chosen) + 1 < most else []
            budget.spend((1 + len(later)) * (len(rows[name]) + _STEPS_PER_DIVISION) + len(rows))
            unused = {other: row for other, row in rows.items() if noise not in row}
            unused |= {other: point.cleared(rows[other], noise, rows[name]) for other in later}
            pending.append(((*chosen, name), point.cleared(rest, noise, rows[name]), unused))


def _is_fine_tuned(problem: Imitation, budget: Budget) -> bool:
    model = problem.model
    budget.spend(model.count_ancestors(problem.owner) + len(model.u_leaves))
    # A leaf with one parent has that parent's row, up to a factor.
    pool = [n for n in sorted(problem.possible_parents()) if model.children[n] or len(model.parents[n]) > 1]
    if problem.owner == problem.variable and model.u_leaves.isdisjoint(pool):
        # The ancestors' rows are a basis, in which the variable needs all its parents at any weights.
        return False
    return not all(
        problem.is_generic(members, budget) for members in _replicating_sets(problem, pool, budget)
    )


def satisfies(instance: Instance, part: str) -> bool:
    """Whether the part "a", "b1" or "b2" of faithfulness holds."""
    budget = fresh_budget()
    if part == "a":
        # A variable with one parent inherits its cancellations from that parent.
        joins = (name for name, parents in instance.parents.items() if len(parents) > 1)
        return all(len(instance.row(n, budget).keys() - {n}) == instance.count_ancestors(n) for n in joins)
    model = instance.as_sem_me
    if part == "b1":
        # The row of a variable with one parent is that parent's, and is replicated only as that one is.
        problems = [Imitation(model, name, name) for name in model.kinds if len(model.parents[name]) > 1]
    else:
        # No possible parent of P has the noise of the leaf's last parent, unless that is P.
        leaves = (leaf for leaf in sorted(model.u_leaves) if model.parents[leaf])
        last = model.position.__getitem__
        problems = [Imitation(model, leaf, max(model.parents[leaf], key=last)) for leaf in leaves]
    return not any(_is_fine_tuned(problem, budget) for problem in problems)
