"""FORWARDER"""

# ruff: noqa
from theorycheck.identify.report import ClassEffect as ClassEffect
