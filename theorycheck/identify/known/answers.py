"""FORWARDER"""

# ruff: noqa
from theorycheck.identify.known.identified_sets import NOT_LINEAR as NOT_LINEAR
from theorycheck.identify.known.identified_sets import Count as Count
from theorycheck.identify.known.identified_sets import GraphAnswers as GraphAnswers
from theorycheck.identify.known.identified_sets import IdentifiedSet as Spread

__all__ = ["NOT_LINEAR", "Count", "GraphAnswers", "Spread"]
