"""FORWARDER"""

# ruff: noqa
from theorycheck.identify.known.rivals import Rival as Rival

__all__ = ["Rival"]
