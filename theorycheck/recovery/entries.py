"""FORWARDER"""

# ruff: noqa
from theorycheck.recovery.api import read_mixing as read_mixing

__all__ = ["read_mixing"]
