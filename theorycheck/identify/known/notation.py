"""FORWARDER"""

# ruff: noqa
from theorycheck.identify.effect import formula_text as formula_text
