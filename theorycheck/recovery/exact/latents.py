"""Which columns are latents, when some variables are measured too.

A latent is a root that must stay a centre. So once its row, a single 1, is added, the matrix is a SEM-ME's.
"""

from dataclasses import replace

from theorycheck.algebra.fields import Scalar
from theorycheck.core import limits
from theorycheck.graphs.dag import bits
from theorycheck.recovery.exact.support import no_own_noise, peel
from theorycheck.recovery.exact.working import WorkingMatrix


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
    owned, stuck = peel(system, rows)
    if stuck:
        raise no_own_noise(system, stuck)
    budget = limits.Budget(limits.SEARCH_BUDGET, "steps in the search for a causal order")
    for row in sorted(system.frame.measured_rows, key=lambda row: len(system.rows[row])):
        budget.spend(len(rows))
        more, stuck = peel(system, [*rows, row])
        if not stuck:
            rows, owned = [*rows, row], more
    heights = [support.bit_count() for support in system.column_supports]
    return {min(bits(columns), key=heights.__getitem__) for columns in owned}


def with_latents(system: WorkingMatrix, one: Scalar) -> WorkingMatrix:
    """The matrix with a row for each latent, if it is a mixed model's."""
    if not system.frame.is_mixed:
        return system
    noises = _faithful_noises(system)
    latents = sorted(set(range(system.width)) - (_some_noises(system) if noises is None else noises))
    return replace(
        system,
        frame=replace(system.frame, latents=len(latents)),
        rows=[*system.rows, *({column: one / one} for column in latents)],
    )
