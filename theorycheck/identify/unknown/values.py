"""FORWARDER"""

# ruff: noqa
from theorycheck.identify.unknown.variation import EffectValues as EffectValues
from theorycheck.identify.unknown.variation import Value as Value
