"""FORWARDER"""

# ruff: noqa
from theorycheck.render.contents import UNKNOWN as UNKNOWN
from theorycheck.render.contents import models_of as models_of
from theorycheck.render.contents import presentation_of as presentation_of
