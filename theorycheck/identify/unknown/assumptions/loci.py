"""FORWARDER"""

# ruff: noqa
from theorycheck.identify.unknown.loci import PARTS as PARTS
from theorycheck.identify.unknown.loci import Locus as Locus
from theorycheck.identify.unknown.loci import defined_parts as defined_parts
from theorycheck.identify.unknown.loci import find_loci as find_loci
