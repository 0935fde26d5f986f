"""FORWARDER"""

# ruff: noqa
from theorycheck.algebra.fields import RationalFunction as RationalFunction

__all__ = ["RationalFunction"]
