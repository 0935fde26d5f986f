"""The paper's pipeline: Reconstruction ICA, pruning, and the sparsest choice of centres."""

from collections.abc import Sequence

from theorycheck.core.numerics import Floats
from theorycheck.estimate.ica.rica import pruned_mixing
from theorycheck.estimate.settings import Settings
from theorycheck.recovery import Recovery, recover


def run_pipeline(
    names: Sequence[str], values: Floats, settings: Settings, sources: int, seed: int
) -> Recovery:
    mixing = pruned_mixing(values, sources, settings.family, seed)
    return recover(mixing, settings.family, names=names, measured=settings.measured, method="exhaustive")
