"""FORWARDER"""

# ruff: noqa
from theorycheck.identify.known.rivals import NoValue as NoValue
from theorycheck.identify.known.rivals import Quantity as Quantity
from theorycheck.identify.known.rivals import Reading as Reading
from theorycheck.identify.known.rivals import Weight as Weight
from theorycheck.identify.known.rivals import total_effect as total_effect

__all__ = ["NoValue", "Quantity", "Reading", "Weight", "total_effect"]
