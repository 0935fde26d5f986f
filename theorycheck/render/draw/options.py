"""FORWARDER"""

# ruff: noqa
from theorycheck.render.draw.drawing import Style as Style
from theorycheck.render.draw.drawing import drawing_of as drawing_of
from theorycheck.render.draw.drawing import labelled as labelled
from theorycheck.render.draw.drawing import retitled as retitled
