"""FORWARDER"""

# ruff: noqa
from theorycheck.identify.known.diagram import ZERO as ZERO
from theorycheck.identify.known.diagram import Directions as Directions
from theorycheck.identify.known.diagram import TrueColumns as TrueColumns

__all__ = ["ZERO", "Directions", "TrueColumns"]
