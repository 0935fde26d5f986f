"""FORWARDER"""

# ruff: noqa
from theorycheck.core.numerics import LocalOptima as Summits
from theorycheck.core.numerics import climb as climb

__all__ = ["Summits", "climb"]
