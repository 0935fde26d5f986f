"""FORWARDER"""

# ruff: noqa
from theorycheck.graphs.dag import reached_beyond as reached_beyond
from theorycheck.graphs.dag import reached_through as reached_through
from theorycheck.graphs.components import closure as closure
from theorycheck.graphs.components import linked as linked
