"""FORWARDER"""

# ruff: noqa
from theorycheck.search.catalogue import FAMILIES as FAMILIES
from theorycheck.search.catalogue import StructureFamily as StructureFamily
from theorycheck.search.catalogue import family_text as family_text

__all__ = ["FAMILIES", "StructureFamily", "family_text"]
