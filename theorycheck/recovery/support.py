"""The working matrix, and its ancestral ordered groups from the support alone.

This is Step 2 of the recovery algorithm of Yang et al. (2022, Section 4.4 and Appendix A.2). The backtracking
for matrices in which total effects cancel is ours.

The working matrix is W^ME or the transpose of W^UR. Each column belongs to one row, its centre, and the
other rows are u-leaves or latents. A choice of centres gives an acyclic model when their rows are triangular.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import or_
from typing import Any

from theorycheck.algebra.elimination import Vector
from theorycheck.algebra.fields import Scalar
from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError
from theorycheck.graphs.dag import bits, mask_of, transposed
from theorycheck.graphs.groupings import aog_centres_by_noises
from theorycheck.recovery.frame import READ_AS_W_ME, Frame, columns_text

# The centre of each column. The columns are listed in causal order.
Centres = dict[int, int]

# Why no row of the working matrix can come next: several columns lie on a cycle, or one is empty.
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
_ORDER_STEPS = "steps in the search for a causal order"


@dataclass(frozen=True, eq=False)
class WorkingMatrix:
    """`sources` are the noises' columns in the input, and `notices` say how that was read."""

    frame: Frame
    rows: list[Vector]
    width: int
    sources: list[int]
    notices: tuple[str, ...]
    one: Scalar

    @property
    def pinned(self) -> frozenset[int]:
        return self.frame.pinned

    @cached_property
    def supports(self) -> list[int]:
        return [mask_of(row) for row in self.rows]

    @cached_property
    def column_supports(self) -> list[int]:
        """For each column, the mask of the rows that it reaches, other than a latent's own."""
        return transposed(self.supports[: len(self.frame.names)], self.width)

    def renumbered(self, centres: Centres) -> list[Vector]:
        """The rows, with each column numbered by its place in causal order."""
        place = {column: index for index, column in enumerate(centres)}
        return [{place[column]: entry for column, entry in row.items()} for row in self.rows]


def _error_columns(frame: Frame, rows: list[Vector]) -> tuple[set[int], tuple[str, ...]]:
    """One for each measured variable, or none at all if the matrix is W^ME; and any notices."""
    heights = Counter(column for row in rows for column in row)
    own = {row: [column for column in rows[row] if heights[column] == 1] for row in frame.measured_rows}
    lacking = [row for row, columns in own.items() if not columns]
    if len(lacking) == len(own) and (frame.is_mixed or frame.width <= len(rows)):
        return set(), (READ_AS_W_ME,) if own else ()
    if lacking and not frame.lacks_errors:
        raise frame.missing_error_column(lacking)
    doubled = [row for row, columns in own.items() if len(columns) + frame.lacks_errors > 1]
    if doubled and not frame.is_mixed:
        raise TheoryCheckError(
            f"several columns are zero outside the row of the measured {frame.rows_text(doubled[:1])}: "
            "a u-leaf's noise cannot be told from its measurement error, so they make one column"
        )
    return {column for columns in own.values() for column in columns}, frame.merged_errors(doubled)


def working_matrix(
    frame: Frame, rows: list[Vector], one: Scalar, precedes: Callable[[Vector], Any]
) -> WorkingMatrix:
    """The working matrix, with its noises in an order that does not depend on the input's.

    `precedes` gives the sort key of an input column among those of the same support.
    """
    columns: list[Vector] = [{} for _ in range(frame.width)]
    for row, entries in enumerate(rows):
        for column, entry in entries.items():
            columns[column][row] = entry
    errors, notices = _error_columns(frame, rows)
    if empty := [column for column, entries in enumerate(columns) if not entries]:
        notices += (f"there are only zeros in {columns_text(empty)}, which no data could show",)
    sources = [column for column in range(frame.width) if column not in errors]
    supports = [tuple(entries) for entries in columns]
    # Telling columns apart by their entries is slow, and is needed only where they share a support.
    uses = Counter(supports[column] for column in sources if supports[column])
    sources.sort(key=lambda j: (supports[j], precedes(columns[j]) if uses[supports[j]] > 1 else []))
    place = {source: index for index, source in enumerate(sources)}
    by_variable = [{place[column]: entry for column, entry in row.items() if column in place} for row in rows]
    working, across = frame.orientation.edge(by_variable, [columns[source] for source in sources])
    system = WorkingMatrix(frame, working, len(across), sources, notices, one)
    return _with_latents(system) if frame.is_mixed else system


def _sparsest_first(system: WorkingMatrix) -> list[int]:
    rows = range(len(system.rows))
    return sorted(rows, key=lambda row: (len(system.rows[row]), row not in system.pinned))


def _claim_columns(system: WorkingMatrix, rows: Iterable[int], centres: Centres) -> int:
    """Let each row that has one unclaimed column claim it, until none can. Returns the columns left."""
    waiting, unclaimed = list(rows), (1 << system.width) - 1 & ~mask_of(centres)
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
    return None if _claim_columns(system, rows, centres) else centres


def _no_order(system: WorkingMatrix, unclaimed: int) -> TheoryCheckError:
    frame = system.frame
    left = [support & unclaimed for support in system.supports]
    # The smallest support that several rows share is the cycle itself, rather than something that follows it.
    uses = Counter(filter(None, left))
    cycle = min(uses, key=lambda support: (uses[support] < 2, support.bit_count()), default=0)
    rows = [row for row, support in enumerate(left) if cycle and support == cycle]
    variables, noises = frame.orientation.edge(rows, list(bits(cycle or unclaimed)))
    with_cycle, with_zeros = _NO_ORDER[frame.orientation.family]
    cause = (with_cycle if cycle else with_zeros).format(
        variables=frame.rows_text(variables), noises=columns_text(system.sources[noise] for noise in noises)
    )
    return TheoryCheckError(f"no acyclic model has this mixing matrix: {cause}")


def _peel(system: WorkingMatrix, rows: list[int]) -> tuple[list[int], list[int]]:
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


def _no_own_noise(system: WorkingMatrix, rows: Iterable[int]) -> TheoryCheckError:
    return TheoryCheckError(
        "no acyclic model has this mixing matrix: no causal order gives a noise of its own to every observed "
        f"variable; it breaks at {system.frame.rows_text(rows)}. Only a measured leaf has none"
    )


def _with_every_pinned_row(system: WorkingMatrix) -> Centres | None:
    """Backtracking over the columns that measured rows claim; a pinned row claims as soon as it can."""
    rows, pinned = _sparsest_first(system), sorted(system.pinned)
    stack: list[Centres] = [{}]
    seen, budget = set(), limits.Budget(limits.SEARCH_BUDGET, _ORDER_STEPS)
    while stack:
        centres = stack.pop()
        budget.spend(1 + len(rows) // _ROWS_PER_STEP)
        unclaimed = _claim_columns(system, pinned, centres)
        waiting = [system.supports[row] & unclaimed for row in system.pinned - set(centres.values())]
        if not all(waiting) or unclaimed in seen:
            continue
        if not unclaimed:
            return centres
        seen.add(unclaimed)
        contested = reduce(or_, waiting, 0)
        claims: Centres = {}
        for row in rows:
            if (left := system.supports[row] & unclaimed).bit_count() == 1:
                claims.setdefault(left.bit_length() - 1, row)
        if free := {column: row for column, row in claims.items() if not contested >> column & 1}:
            stack.append(centres | free)
        else:
            stack += [centres | {column: claims[column]} for column in reversed(claims)]
    return None


def first_centres(system: WorkingMatrix) -> Centres:
    """Centres of some acyclic model; of one that satisfies faithfulness (a), if there is one."""
    centres: Centres = {}
    if unclaimed := _claim_columns(system, _sparsest_first(system), centres):
        raise _no_order(system, unclaimed)
    noiseless = system.pinned - set(centres.values())
    if not noiseless:
        return centres
    _, stuck = _peel(system, sorted(system.pinned))
    if not stuck and (found := _with_every_pinned_row(system)) is not None:
        return found
    raise _no_own_noise(system, stuck or noiseless)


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


def _faithful_noises(system: WorkingMatrix) -> set[int] | None:
    """The centres' own columns in a model with faithfulness (a) and the fewest latents, if there is one.

    In such a model the noises that all of a centre's descendants share are the centre's. Columns that give
    the same centre so are one group, of which it owns one.
    """
    shared = [-1] * system.width
    for support in set(system.supports):
        for column in bits(support):
            shared[column] &= support
    owned = {support: column for column, support in enumerate(shared)}
    pinned = {system.supports[row] for row in system.pinned}
    if len(pinned) < len(system.pinned) or not pinned <= owned.keys():
        return None
    return {owned[support] for support in system.supports if support in owned}


def _some_noises(system: WorkingMatrix) -> set[int]:
    """The own columns of the observed rows, and of as many measured ones as can then be added one by one."""
    rows = sorted(system.pinned)
    owned, stuck = _peel(system, rows)
    if stuck:
        raise _no_own_noise(system, stuck)
    budget = limits.Budget(limits.SEARCH_BUDGET, _ORDER_STEPS)
    for row in sorted(system.frame.measured_rows, key=lambda row: len(system.rows[row])):
        budget.spend(len(rows))
        more, stuck = _peel(system, [*rows, row])
        if not stuck:
            rows, owned = [*rows, row], more
    return {min(bits(columns), key=lambda j: system.column_supports[j].bit_count()) for columns in owned}


def _with_latents(system: WorkingMatrix) -> WorkingMatrix:
    """A mixed model's matrix with a row for each latent.

    A latent is a root that must stay a centre. So once its row, a single 1, is added, the matrix is a
    SEM-ME's. This reduction is ours: the paper does not treat both kinds together.
    """
    noises = _faithful_noises(system)
    latents = sorted(set(range(system.width)) - (_some_noises(system) if noises is None else noises))
    return replace(
        system,
        frame=replace(system.frame, latents=len(latents)),
        rows=[*system.rows, *({column: system.one / system.one} for column in latents)],
    )
