"""The paper's pipeline: Reconstruction ICA, pruning, and the sparsest choice of centres."""

from collections.abc import Sequence

from theorycheck.core.numerics import Floats
from theorycheck.estimate.cumulant_method import search_graph
from theorycheck.estimate.ica.rica import pruned_mixing
from theorycheck.estimate.preparation import StandardTable
from theorycheck.estimate.settings import Settings
from theorycheck.recovery import Recovery, recover


def count_sources(prepared: StandardTable, settings: Settings, seed: int) -> int:
    """The paper takes the number of sources as known. Where it is not, the cumulant method counts them."""
    if settings.latents is not None and not settings.measured:
        return len(prepared.names) + settings.latents
    return len(search_graph(prepared, settings, seed)[1].best.structure.scales)


def run_pipeline(
    names: Sequence[str], values: Floats, settings: Settings, sources: int, seed: int
) -> Recovery:
    mixing = pruned_mixing(values, sources, settings.family, seed)
    return recover(mixing, settings.family, names=names, measured=settings.measured, method="exhaustive")
