"""FORWARDER"""

# ruff: noqa
from theorycheck.identify.known.identified_sets import Certifier as Certifier

__all__ = ["Certifier"]
