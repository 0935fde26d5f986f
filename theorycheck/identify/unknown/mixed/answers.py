"""FORWARDER"""

# ruff: noqa
from theorycheck.identify.unknown.answers import Answers as MixedAnswers

__all__ = ["MixedAnswers"]
