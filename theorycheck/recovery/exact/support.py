"""Step 2: a first choice of centres and the ancestral ordered groups, from the support alone."""

from collections import Counter
from collections.abc import Iterable
from functools import reduce
from operator import or_

from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError
from theorycheck.graphs.dag import bits, mask_of
from theorycheck.graphs.groupings import aog_centres_by_noises
from theorycheck.recovery.exact.working import Centres, WorkingMatrix
from theorycheck.recovery.frame import columns_text

# Why no row of the working matrix can come next: several columns are knotted together, or one is empty.
_NO_ORDER = {
    "me": (
        "{noises} enter {variables} together, and no variable brings in just one new noise, "
        "so none can come next",
        "there are only zeros in {noises}",
    ),
    "ur": (
        "none of {variables} has a noise of its own, as they share {noises}, so none can come last",
        "the row of {variables} is all zeros, but a variable has its own noise",
    ),
}
# Looking at a row's mask is so cheap that this many count as one step.
_ROWS_PER_STEP = 16


def _sparsest_first(system: WorkingMatrix) -> list[int]:
    rows = range(len(system.rows))
    return sorted(rows, key=lambda row: (len(system.rows[row]), row not in system.pinned))


def _claim_columns(system: WorkingMatrix, rows: Iterable[int], centres: Centres, unclaimed: int) -> int:
    """Let each row that has one unclaimed column claim it, until none can. Returns the columns left."""
    waiting = list(rows)
    while True:
        before = unclaimed
        for row in waiting:
            if (left := system.supports[row] & unclaimed).bit_count() == 1:
                centres[left.bit_length() - 1] = row
                unclaimed ^= left
        if unclaimed == before:
            return unclaimed
        waiting = [row for row in waiting if system.supports[row] & unclaimed]


def triangular(system: WorkingMatrix, rows: Iterable[int]) -> Centres | None:
    """The column that each of `rows` claims, if they are the centres of an acyclic model."""
    centres: Centres = {}
    return None if _claim_columns(system, rows, centres, (1 << system.width) - 1) else centres


def _no_order(system: WorkingMatrix, unclaimed: int) -> TheoryCheckError:
    frame = system.frame
    left = [support & unclaimed for support in system.supports]
    # The smallest knot that several rows share is the cycle itself, rather than something that follows it.
    uses = Counter(filter(None, left))
    knot = min(uses, key=lambda support: (uses[support] < 2, support.bit_count()), default=0)
    rows = [row for row, support in enumerate(left) if knot and support == knot]
    variables, noises = frame.orientation.edge(rows, list(bits(knot or unclaimed)))
    with_knot, with_zeros = _NO_ORDER[frame.orientation.family]
    cause = (with_knot if knot else with_zeros).format(
        variables=frame.rows_text(variables), noises=columns_text(system.sources[noise] for noise in noises)
    )
    return TheoryCheckError(f"no acyclic model has this mixing matrix: {cause}")


def peel(system: WorkingMatrix, rows: list[int]) -> tuple[list[int], list[int]]:
    """Peel off the rows that have columns to themselves. Gives the masks of those, and the rows left."""
    owned: list[int] = []
    while True:
        once = twice = 0
        for row in rows:
            twice |= once & system.supports[row]
            once |= system.supports[row]
        kept = [row for row in rows if not system.supports[row] & ~twice]
        if len(kept) == len(rows):
            return owned, rows
        owned += filter(None, (system.supports[row] & ~twice for row in rows))
        rows = kept


def no_own_noise(system: WorkingMatrix, rows: Iterable[int]) -> TheoryCheckError:
    return TheoryCheckError(
        "no acyclic model has this mixing matrix: no causal order gives a noise of its own to every observed "
        f"variable; it breaks at {system.frame.rows_text(rows)}. Only a measured leaf has none"
    )


def _with_every_pinned_row(system: WorkingMatrix, budget: limits.Budget) -> Centres | None:
    """Backtracking over the columns that measured rows claim; a pinned row claims as soon as it can."""
    rows, pinned = _sparsest_first(system), sorted(system.pinned)
    stack: list[tuple[Centres, int, Centres]] = [({}, (1 << system.width) - 1, {})]
    seen = set()
    while stack:
        centres, unclaimed, step = stack.pop()
        budget.spend(1 + len(rows) // _ROWS_PER_STEP)
        centres = centres | step
        unclaimed = _claim_columns(system, pinned, centres, unclaimed & ~mask_of(step))
        waiting = [system.supports[row] & unclaimed for row in system.pinned - set(centres.values())]
        if not all(waiting) or unclaimed in seen:
            continue
        if not unclaimed:
            return centres
        seen.add(unclaimed)
        contested = 0
        for support in waiting:
            contested |= support
        claims: Centres = {}
        for row in rows:
            if (left := system.supports[row] & unclaimed).bit_count() == 1:
                claims.setdefault(left.bit_length() - 1, row)
        if free := {column: row for column, row in claims.items() if not contested >> column & 1}:
            stack.append((centres, unclaimed, free))
        else:
            stack += [(centres, unclaimed, {column: claims[column]}) for column in reversed(claims)]
    return None


def first_centres(system: WorkingMatrix) -> Centres:
    """Centres of some acyclic model; of one that satisfies faithfulness (a), if there is one."""
    centres: Centres = {}
    if unclaimed := _claim_columns(system, _sparsest_first(system), centres, (1 << system.width) - 1):
        raise _no_order(system, unclaimed)
    noiseless = system.pinned - set(centres.values())
    if not noiseless:
        return centres
    _, stuck = peel(system, sorted(system.pinned))
    budget = limits.Budget(limits.SEARCH_BUDGET, "steps in the search for a causal order")
    if not stuck and (found := _with_every_pinned_row(system, budget)) is not None:
        return found
    raise no_own_noise(system, stuck or noiseless)


def is_ancestral(system: WorkingMatrix, centres: Centres) -> bool:
    """Whether the support is an ancestor relation, which is faithfulness (a) for this choice of centres."""
    inherited = {column: system.supports[row] for column, row in centres.items()}.__getitem__
    distinct = dict(zip(system.supports, system.rows, strict=True))
    return all(reduce(or_, map(inherited, row), 0) == support for support, row in distinct.items())


def ancestral_groups(system: WorkingMatrix, centres: Centres) -> list[list[int]]:
    """For each column in causal order, its centre and then the leaves of the same support."""
    groups = {row: [row] for row in centres.values()}
    of_leaves = dict(enumerate(system.supports))
    of_centres = {row: of_leaves.pop(row) for row in groups}
    for leaf, centre in aog_centres_by_noises(of_centres, of_leaves).items():
        groups[centre].append(leaf)
    return list(groups.values())


def candidates(system: WorkingMatrix, group: list[int]) -> list[int]:
    """The members that can be the centre."""
    return group[:1] if group[0] in system.pinned else group
