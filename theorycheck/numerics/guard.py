"""FORWARDER"""

# ruff: noqa
from theorycheck.core.numerics import floating_point as floating_point

__all__ = ["floating_point"]
