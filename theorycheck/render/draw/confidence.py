"""FORWARDER"""

# ruff: noqa
from theorycheck.render.draw.pictures import confidence_drawing as confidence_drawing
