"""From a mixing matrix to a model: Steps 2 and 3 of the algorithm of Yang et al. (2022, Section 4.4)."""

from theorycheck.recovery.api import recover
from theorycheck.recovery.result import Recovery

__all__ = ["Recovery", "recover"]
