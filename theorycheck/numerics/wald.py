"""FORWARDER"""

# ruff: noqa
from theorycheck.core.numerics import prune as prune
from theorycheck.core.numerics import wald_statistics as wald_statistics
from theorycheck.core.numerics import without_parameter as without_parameter

__all__ = ["prune", "wald_statistics", "without_parameter"]
