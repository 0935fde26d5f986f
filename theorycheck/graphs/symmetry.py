"""FORWARDER"""

# ruff: noqa
from theorycheck.graphs.enumeration import Generators as Generators
from theorycheck.graphs.enumeration import distinct_subsets as distinct_subsets
from theorycheck.graphs.enumeration import distinct_subset_pairs as distinct_subset_pairs
