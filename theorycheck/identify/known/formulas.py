"""FORWARDER"""

# ruff: noqa
from theorycheck.identify.known.identified_sets import Formula as Formula
from theorycheck.identify.known.identified_sets import identifying_formula as identifying_formula

__all__ = ["Formula", "identifying_formula"]
