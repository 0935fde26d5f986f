"""The sparsest model of a matrix with no noise, with a proof, and without trying every choice of centres.

This is Step 3 of the recovery algorithm of Yang et al. (2022, Section 4.4), which rests on their
Proposition 4. They try every choice, as the method "exhaustive" does. The search is ours.

The number of edges is a sum over groups. A first pass takes the groups in causal order and moves only the
centres that are still tied, which is enough for a faithful model. The proof splits the groups into clusters
and shows that no choice at all makes any one cluster cheaper. Where a cluster could gain at another's
expense, as an unfaithful matrix allows, the two are merged and searched together.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations, product
from operator import or_

from theorycheck.algebra.elimination import Swap, Vector
from theorycheck.algebra.fields import Field, Scalar
from theorycheck.core import limits
from theorycheck.core.assumptions import Assumption
from theorycheck.core.blocks import Status, count as counted
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.core.verdict import Claim, Verdict
from theorycheck.graphs.dag import bits, mask_of
from theorycheck.graphs.groupings import shared_among
from theorycheck.identify.dispatch import equivalent
from theorycheck.recovery.frame import Frame
from theorycheck.recovery.result import Recovery
from theorycheck.recovery.support import (
    Centres,
    WorkingMatrix,
    ancestral_groups,
    candidates,
    first_centres,
    is_ancestral,
    triangular,
    working_matrix,
)
from theorycheck.recovery.tableau import CentreChoice, CentredModel, Option, Tableau, solve

# One hard group may take this share of the first pass, so that it cannot starve the later ones.
_SHARE = 20
# Copying the tableau copies this many groups in the time of one step.
_GROUPS_PER_STEP = 64


_ALL = "among all acyclic models with this mixing matrix"
_AOG = "among the models with this mixing matrix in which no total effect cancels"
_NOT_ANCESTRAL = (
    "every model with this mixing matrix has a total effect that cancels, against faithfulness (a)"
)
# Quotients of polynomials cost about this many times more than their terms suggest.
_SYMBOLIC_COST = 10

# A status, and the reason for it.
Finding = tuple[Status, str]


@dataclass(frozen=True)
class SparsestFound:
    """What is known of `best`. `tie` is as sparse, and outside its DOG class.

    It is compared within its AOG class, or `among_all` acyclic models, where some may be `sparser`.
    """

    best: CentredModel
    is_sparsest: bool = False
    ties_known: bool = False
    tie: CentredModel | None = None
    among_all: bool = False
    sparser: CentredModel | None = None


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
            after = tableau.costs_after(choices[-1])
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

    def tie(self, dog_rows: set[int]) -> CentredModel | None:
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


def _every_model(system: WorkingMatrix, free_rows: list[int], count: int) -> Iterator[Centres]:
    """The centres of every acyclic model with this mixing matrix, which has `count` of the `free_rows`."""
    for free in combinations(free_rows, count):
        rows = sorted([*system.pinned, *free], key=lambda row: len(system.rows[row]))
        if (centres := triangular(system, rows)) is not None:
            yield centres


def best_of(
    system: WorkingMatrix, choices: Iterable[Centres], preferred: CentredModel | None = None
) -> SparsestFound:
    """The sparsest of `choices`, each solved in full. `preferred` wins a tie."""
    best, tie = preferred, None
    for centres in choices:
        solution = solve(system, centres)
        if best is None or solution.size < best.size:
            best, tie = solution, None
        elif tie is None and solution.size == best.size and not best.dog_rows.issuperset(centres.values()):
            tie = solution
    assert best is not None
    return SparsestFound(best, is_sparsest=True, ties_known=True, tie=tie)


def sparser_neighbour(solution: CentredModel) -> CentredModel | None:
    """A sparser model in which one leaf has taken the place of any one of its parents."""
    system, equations = solution.system, solution.equations
    for leaf, column in solution.swaps():
        swap, old = Swap({column: equations[leaf]}), equations[solution.centres[column]]
        # The old centre, now a leaf, gets as many parents as the leaf had.
        change = len(swap.new_centre(column, old)) - len(old)
        for row, equation in enumerate(equations):
            if column in equation and row != leaf:
                change += len(swap.rewritten(equation)) - len(equation)
        if change < 0 and (centres := triangular(system, (solution.centres | {column: leaf}).values())):
            neighbour = solve(system, centres)
            if neighbour.size < solution.size:
                return neighbour
    return None


def aog_choices(system: WorkingMatrix, centres: Centres, most: int) -> Iterator[Centres]:
    options = [candidates(system, group) for group in ancestral_groups(system, centres)]
    limits.enforce(math.prod(map(len, options)), most, "choices of centres for the exhaustive search")
    return (dict(zip(centres, rows, strict=True)) for rows in product(*options))


def _descend(found: SparsestFound, steps: int) -> CentredModel:
    """With no AOG class to search, alternate swaps inside groups and across them."""
    while (neighbour := sparser_neighbour(found.best)) is not None:
        steps //= 2
        found = sparsest(neighbour.system, neighbour.centres, steps)
        if found.best.size > neighbour.size:
            return neighbour
    return found.best


def _search(
    system: WorkingMatrix, centres: Centres, has_aog: bool, steps: int, cost: Callable[[Scalar], int]
) -> SparsestFound:
    """The sparsest of the AOG class, and then a look outside it, among models in which effects cancel."""
    found = sparsest(system, centres, steps)
    # Mixed models that cancel can do with fewer latents, so only those that do not are compared.
    if not system.frame.is_mixed:
        free_rows = [row for row, entries in enumerate(system.rows) if entries and row not in system.pinned]
        count = system.width - len(system.pinned)
        subsets = math.comb(len(free_rows), count)
        if subsets == 1:
            return SparsestFound(found.best, is_sparsest=True, ties_known=True, among_all=True)
        terms = (cost(entry) for row in system.rows for entry in row.values())
        if subsets <= steps and subsets * (sum(terms) + len(system.rows)) <= steps:
            overall = best_of(system, _every_model(system, free_rows, count), found.best)
            if not has_aog or is_ancestral(system, overall.best.centres):
                return replace(overall, among_all=True)
            return replace(found, among_all=True, sparser=overall.best)
        if has_aog and found.is_sparsest and (neighbour := sparser_neighbour(found.best)) is not None:
            return replace(found, among_all=True, sparser=neighbour)
    return found if has_aog else SparsestFound(_descend(found, steps), among_all=True)


def _findings(found: SparsestFound, method: str, steps: int) -> tuple[Finding, Finding, str | None]:
    """Whether the model is the sparsest, whether it is the only one up to its DOG class, and any warning."""
    size = found.best.size
    unfinished: Finding = ("undecided", f"the search did not finish within its budget of {steps:,} steps")
    if method == "aog":
        both: Finding = ("undecided", "the AOG-only baseline compares no choices of centres")
        return both, both, None
    if found.among_all and found.best.system.frame.is_mixed:
        both = ("undecided", "where total effects cancel, a model with fewer latents or edges may exist")
        return both, both, both[1]
    if found.sparser is not None:
        reason = (
            f"a model outside the AOG class, so with a total effect that cancels, has the same mixing "
            f"matrix and {found.sparser.size:,} edges against {size:,}"
        )
        return ("fails", reason), ("fails", reason), reason
    if not found.is_sparsest:
        return unfinished, unfinished, f"a sparser model may exist: {unfinished[1]}"
    fewest: Finding = ("holds", f"no model has fewer than {counted(size, 'edge')}")
    if found.tie is not None:
        reason = "a model outside the DOG class has the same matrix and as few edges"
        return fewest, ("fails", reason), reason
    unique: Finding = ("holds", "every sparsest model is in the DOG class")
    return fewest, unique if found.ties_known else unfinished, None


def recover_system(
    system: WorkingMatrix,
    method: str,
    steps: int,
    scope: str,
    value: Callable[[Scalar], object],
    cost: Callable[[Scalar], int],
) -> Recovery:
    """`method` is "aog", "exhaustive", or the name to report for the fast search.

    `scope` says where statements about the numbers apply. `value` makes a weight of one, and `cost` gives
    the steps that it counts for.
    """
    frame, centres = system.frame, first_centres(system)
    has_aog = is_ancestral(system, centres)
    if method not in ("aog", "exhaustive"):
        found = _search(system, centres, has_aog, steps, cost)
    elif has_aog:
        found = best_of(system, [centres] if method == "aog" else aog_choices(system, centres, steps))
    else:
        raise TheoryCheckError(f"the paper's methods need an AOG, but {_NOT_ANCESTRAL}: use method 'auto'")
    model, other = found.best.model(value), found.sparser or found.tie
    rival = None if other is None else other.model(value)
    witness = equivalent(model, rival, "mixing").witness if rival is not None and frame.is_exact else None
    among = _ALL if found.among_all else f"{_AOG} and the latents are fewest" if frame.is_mixed else _AOG

    assumptions = () if found.among_all else (Assumption.FAITHFULNESS_A,)

    def verdict(status: Status, reason: str, claim: Claim) -> Verdict:
        return Verdict(
            status, reason, f"{among}, {scope}", assumptions, witness if status == "fails" else None, claim
        )

    fewest, unique, warning = _findings(found, method, steps)
    return Recovery(
        model,
        frame.family,
        method,
        verdict(*fewest, Claim("sparsest", model)),
        verdict(*unique, Claim("unique", model)),
        rival,
        warnings=list(filter(None, [*system.notices, None if has_aog else _NOT_ANCESTRAL, warning])),
    )


def exact_system(frame: Frame, field: Field, rows: list[Vector]) -> WorkingMatrix:
    def precedes(column: Vector) -> list[str]:
        first = next(iter(column.values()))
        return [str(entry / first) for entry in column.values()]

    return working_matrix(frame, rows, field.one, precedes)


def recover_exact(frame: Frame, field: Field, rows: list[Vector], method: str, steps: int) -> Recovery:
    scope = "generic in the symbols" if field.symbols else "at these entries"
    factor = _SYMBOLIC_COST if field.symbols else 1
    system = exact_system(frame, field, rows)
    return recover_system(system, method, steps, scope, field.expression, lambda x: factor * field.cost(x))
