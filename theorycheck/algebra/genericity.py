"""FORWARDER"""

# ruff: noqa
from theorycheck.algebra.factoring import has_generic_minors as has_generic_minors
from theorycheck.algebra.factoring import possibly_related as possibly_related

__all__ = ["has_generic_minors", "possibly_related"]
