"""FORWARDER"""

# ruff: noqa
from theorycheck.identify.known.effect import deferred as deferred
