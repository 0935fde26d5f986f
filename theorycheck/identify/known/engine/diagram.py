"""FORWARDER"""

# ruff: noqa
from theorycheck.identify.known.diagram import Diagram as Diagram
from theorycheck.identify.known.diagram import diagram_of as diagram_of

__all__ = ["Diagram", "diagram_of"]
