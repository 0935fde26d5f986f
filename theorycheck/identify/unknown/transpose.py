"""FORWARDER"""

# ruff: noqa
from theorycheck.identify.unknown.theory import transpose as transpose
