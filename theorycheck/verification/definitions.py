"""The definitions of Yang et al. (2022), read straight from the paper and sharing nothing with the checker.

They are the two groupings (Definitions 4 and 6), the parts of faithfulness, and having one mixing matrix.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations
from typing import NamedTuple

from sympy import sift

from theorycheck.core.limits import Budget
from theorycheck.verification.arithmetic import Names, Row, Rows, System, Weights, fresh_budget
from theorycheck.verification.instances import Instance

# Dividing costs about as much as this many multiplications.
_STEPS_PER_DIVISION = 20

# Each variable with its centre, or with its own noise.
Pairing = dict[str, str]


def common_parents(model: Instance, children: Iterable[str]) -> set[str]:
    """The variables that are parents of every one of `children`."""
    fewest, *others = sorted((model.parents[child] for child in children), key=len)
    return {name for name in fewest if all(name in parents for parents in others)}


def centres_of(model: Instance, level: str) -> Pairing:
    """Each variable's centre in the grouping "aog" or "dog". A latent is a u-leaf of the transpose."""
    centres = {name: name for name in model.kinds}
    common = cache(lambda side, parent: common_parents(side, [parent, *side.children[parent]]))
    for side in (model, model.transposed):
        for leaf in filter(side.parents.get, side.u_leaves):
            # Only the last parent can come after all the others.
            parent = side.last_parent(leaf)
            others = side.parents[leaf].keys() - {parent}
            if level == "aog":
                joins = all(side.is_ancestor(name, parent) for name in others)
            else:
                joins = others <= common(side, parent)
            if joins:
                centres[leaf] = parent
    return centres


def partition(centres: Pairing) -> set[frozenset[str]]:
    return set(map(frozenset, sift(centres, centres.get).values()))


def grouping_signature(model: Instance, level: str) -> object:
    """The groups; in a SEM-UR a latent is known by its column, not its name."""
    centres = centres_of(model, level)
    if model.measured or not model.latents:
        return partition(centres)
    return Counter(
        (model.directions[name], None if centre in model.latents else centre)
        for name, centre in centres.items()
    )


class ReplicationProblem(NamedTuple):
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
        span = System(generic.point, budget)
        for row in (*(generic.row(name, budget) for name in members), self.target(generic, budget)):
            is_spanned = span.add({generic.position[noise]: entry for noise, entry in row.items()}) is None
        return is_spanned


def _replicating_sets(problem: ReplicationProblem, pool: list[str], budget: Budget) -> Iterator[Names]:
    """Small enough sets from `pool` that replicate the variable; any other that does holds one of them."""
    model, point = problem.model, problem.model.point
    # As many independent rows as there are noises span every row, at any weights.
    most = min(
        problem.most, model.count_ancestors(problem.variable) - (problem.owner != problem.variable) - 1
    )
    start = {name: model.row(name, budget) for name in pool}
    pending: list[tuple[Names, Row, Rows]] = [((), problem.target(model, budget), start)]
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


def _is_fine_tuned(problem: ReplicationProblem, budget: Budget) -> bool:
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
        problems = [
            ReplicationProblem(model, name, name) for name in model.kinds if len(model.parents[name]) > 1
        ]
    else:
        # No possible parent of P has the noise of the leaf's last parent, unless that is P.
        leaves = filter(model.parents.get, sorted(model.u_leaves))
        problems = [ReplicationProblem(model, leaf, model.last_parent(leaf)) for leaf in leaves]
    return not any(_is_fine_tuned(problem, budget) for problem in problems)


def _causal_order(rows: Rows, variables: Names, columns: set[str]) -> Pairing | None:
    """Each of `variables` with its own noise among `columns`, if that block can be made triangular."""
    own: Pairing = {}
    while columns:
        ready = (n for n in variables if n not in own and len(columns.intersection(rows[n])) == 1)
        if (name := next(ready, None)) is None:
            return None
        (own[name],) = columns.intersection(rows[name])
        columns = columns - {own[name]}
    return own


def _explanation(model: Instance, own: Pairing, rows: Rows) -> Instance:
    """The model in which each variable of `own`, in that order, has that column as its own noise."""
    point = model.point
    spare = sorted(model.kinds.keys() - model.u_leaves - set(own.values()))
    latent_of = dict(zip(spare, sorted(model.latents), strict=True))
    weights: Weights = {}
    for child, row in rows.items():
        rest = {column: entry for column, entry in row.items() if column != own.get(child)}
        for parent, column in reversed(own.items()):
            if column in rest:
                weights[parent, child] = point.ratio(rest[column], rows[parent][column])
                rest = point.cleared(rest, column, rows[parent])
        weights |= {(latent_of[column], child): entry for column, entry in rest.items()}
    kinds = {
        name: "observed" if name in own else "latent" if model.latents else "measured" for name in model.kinds
    }
    return Instance(kinds, weights, point)


def same_mixing(model: Instance) -> list[Instance]:
    """Every model with the mixing matrix of `model`, each with only its u-leaves measured."""
    budget = fresh_budget()
    seen = model.seen
    noises = [name for name in model.kinds if name not in model.u_leaves]
    side = min(len(seen), len(noises))
    budget.spend(math.comb(len(seen), side) * math.comb(len(noises), side) * side**2)
    rows = {name: model.row(name, budget) for name in seen}
    found = []
    for columns in combinations(noises, side):
        for variables in combinations(seen, side):
            if (own := _causal_order(rows, variables, set(columns))) is not None:
                budget.spend(len(seen) * side * len(noises))
                found.append(_explanation(model, own, rows))
    return found
