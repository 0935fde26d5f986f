"""FORWARDER"""

# ruff: noqa
from theorycheck.graphs.components import largest_matching as largest_matching
from theorycheck.graphs.components import generic_rank as generic_rank
