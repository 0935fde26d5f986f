"""FORWARDER"""

# ruff: noqa
from theorycheck.render.draw.geometry import UNIT as UNIT
from theorycheck.render.draw.geometry import free_place as free_place
