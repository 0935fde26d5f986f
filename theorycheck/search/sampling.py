"""FORWARDER"""

# ruff: noqa
from theorycheck.search.counterexamples import random_structure as random_structure

__all__ = ["random_structure"]
