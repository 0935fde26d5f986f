"""FORWARDER"""

# ruff: noqa
from theorycheck.identify.known.identified_sets import W as W

__all__ = ["W"]
