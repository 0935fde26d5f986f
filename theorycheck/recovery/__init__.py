"""From a mixing matrix to a model: Steps 2 and 3 of the algorithm in Section 4.4 of the paper."""

from theorycheck.recovery.api import recover
from theorycheck.recovery.result import Recovery

__all__ = ["Recovery", "recover"]
