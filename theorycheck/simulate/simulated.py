"""FORWARDER"""

# ruff: noqa
from theorycheck.simulate.samples import Simulated as Simulated

__all__ = ["Simulated"]
