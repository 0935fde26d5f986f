"""FORWARDER"""

# ruff: noqa
from theorycheck.core.blocks import aligned as aligned
from theorycheck.core.blocks import display_width as display_width
