"""FORWARDER"""

# ruff: noqa
from theorycheck.algebra.elimination import Swap as Swap

__all__ = ["Swap"]
