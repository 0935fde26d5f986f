"""FORWARDER"""

# ruff: noqa
from theorycheck.identify.unknown.classes import EdgeCondition as EdgeCondition
from theorycheck.identify.unknown.classes import edge_conditions as edge_conditions
