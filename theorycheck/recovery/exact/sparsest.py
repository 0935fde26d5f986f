"""Step 3: the sparsest choice of centres, with a proof, and without trying them all.

The number of edges is a sum over groups. A first pass takes the groups in causal order and moves only the
centres that are still tied, which is enough for a faithful model. The proof splits the groups into clusters
and shows that no choice at all makes any one cluster cheaper. Where a cluster could gain at another's
expense, as an unfaithful matrix allows, the two are merged and searched together.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import or_

from theorycheck.core import limits
from theorycheck.core.errors import LimitError
from theorycheck.graphs.dag import bits, mask_of
from theorycheck.graphs.groupings import shared_among
from theorycheck.recovery.exact.solution import CentredModel
from theorycheck.recovery.exact.tableau import CentreChoice, Option, Tableau
from theorycheck.recovery.exact.working import Centres, WorkingMatrix

# One hard group may take this share of the first pass, so that it cannot starve the later ones.
_SHARE = 20
# Saving and restoring the tableau copies this many groups in the time of one step.
_GROUPS_PER_STEP = 64


@dataclass(frozen=True)
class SparsestFound:
    """What is known of `best` within its AOG class. `tie` is as sparse, and outside its DOG class."""

    best: CentredModel
    is_sparsest: bool = False
    ties_known: bool = False
    tie: CentredModel | None = None


def _keep_tied(tableau: Tableau, group: int, tied: dict[int, list[Option]]) -> None:
    """Keep the options that would add no edge to the groups so far: the DOG of those rows."""
    # With the group itself added, the centre's parents give Condition 1(a) as the others' give 1(b).
    parent_sets = [
        mask_of(parents) | 1 << group for parents in tableau.equations(group, tableau.choice[group])
    ]

    def trades_freely(owner: int, latent: int) -> bool:
        """Condition 2: a trade gives the latent's children the centre and its parents."""
        passed_on = mask_of(tableau.inherited[tableau.choice[owner][0]]) | 1 << owner
        return not passed_on & ~shared_among(latent, parent_sets)

    tied[group] = tableau.options[group]
    for parent in filter(tied.__contains__, bits(tableau.with_owners(reduce(or_, parent_sets)))):
        shared = shared_among(parent, parent_sets)
        tied[parent] = [
            option
            for option in tied[parent]
            if not mask_of(tableau.shift(option[0])) & ~shared
            and ((latent := tableau.partner(option)) == parent or trades_freely(parent, latent))
        ]
        if len(tied[parent]) < 2:
            del tied[parent]


def first_pass(system: WorkingMatrix, centres: Centres, steps: int) -> Tableau:
    tableau = Tableau(system, centres)
    tied: dict[int, list[Option]] = {}
    left = steps
    for group in range(len(tableau.members)):
        tableau.enter(group)
        own = {group: tableau.options[group]}
        best: CentreChoice = {}
        # With no steps left, the group still gets its own best centre.
        budget = limits.Budget(max(min(left, steps // _SHARE), 0), "steps")
        for options, allowance in ((own, limits.Budget(steps, "steps")), (tied | own, budget)):
            with suppress(LimitError):
                for choice in tableau.cheaper([group], options, tableau.cost([group]), allowance):
                    best = choice
            tableau.apply(best)
        left -= budget.spent
        _keep_tied(tableau, group, tied)
    return tableau


class _Proof:
    def __init__(self, tableau: Tableau, steps: int) -> None:
        self.tableau = tableau
        self.budget = limits.Budget(steps, "steps")
        self.options = {group: rows for group, rows in enumerate(tableau.options) if len(rows) > 1}
        self.cluster_of = [frozenset([group]) for group in range(len(tableau.members))]

    def challenge(
        self, cluster: frozenset[int], forced: CentreChoice
    ) -> tuple[frozenset[int], CentreChoice | None]:
        """A sparser model, or with `forced` centres one as sparse; else a cluster that rules it out."""
        tableau, allowed = self.tableau, 1 if forced else 0
        options = self.options | {group: [option] for group, option in forced.items()}
        while choices := list(
            tableau.cheaper(cluster, options, tableau.cost(cluster) + allowed, self.budget)
        ):
            saved = tableau.snapshot()
            after = {group: tableau.cost([group]) for group in tableau.apply(choices[-1])}
            tableau.restore(saved)
            changes = {group: cost - tableau.cost([group]) for group, cost in after.items()}
            self.budget.spend(len(changes) + len(tableau.members) // _GROUPS_PER_STEP)
            if sum(changes.values()) < allowed:
                return cluster, choices[-1]
            losers = [group for group, change in changes.items() if change > 0 and group not in cluster]
            if not losers:
                raise LimitError("rounding errors blur which entries cancel")
            cluster |= self.cluster_of[min(losers, key=lambda g: (len(self.cluster_of[g]), -changes[g], g))]
        return cluster, None

    def minimise(self) -> None:
        """Improve the centres until every cluster is as cheap as it can be."""
        unproven = set(range(len(self.cluster_of)))
        while unproven:
            cluster, better = self.challenge(self.cluster_of[min(unproven)], {})
            for group in cluster:
                self.cluster_of[group] = cluster
            if better is None:
                unproven -= cluster
            else:
                unproven |= self.tableau.apply(better)

    def tie(self, dog_rows: frozenset[int]) -> CentredModel | None:
        """After `minimise`, a model as sparse that has a centre outside `dog_rows`."""
        for group, options in self.options.items():
            for option in options:
                if option[0] in dog_rows:
                    continue
                if tie := self.challenge(self.cluster_of[group], {group: option})[1]:
                    self.tableau.apply(tie)
                    return self.tableau.solution()
        return None


def sparsest(system: WorkingMatrix, centres: Centres, steps: int) -> SparsestFound:
    """The sparsest model that changing `centres` within their groups gives, as far as `steps` go."""
    tableau = first_pass(system, centres, steps)
    proof = _Proof(tableau, steps)
    try:
        proof.minimise()
    except LimitError:
        return SparsestFound(tableau.solution())
    best = tableau.solution()
    try:
        # The DOG class of a mixed model is defined by counting edges, so no tie lies outside it.
        tie = None if system.frame.latents else proof.tie(best.dog_rows)
    except LimitError:
        return SparsestFound(best, is_sparsest=True)
    return SparsestFound(best, is_sparsest=True, ties_known=True, tie=tie)
