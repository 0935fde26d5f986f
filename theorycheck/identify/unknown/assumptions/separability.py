"""FORWARDER"""

# ruff: noqa
from theorycheck.identify.unknown.latents import separability as separability
