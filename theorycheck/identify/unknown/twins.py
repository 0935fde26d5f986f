"""FORWARDER"""

# ruff: noqa
from theorycheck.identify.unknown.equivalence import Twin as Twin
from theorycheck.identify.unknown.equivalence import noise_scales as noise_scales
from theorycheck.identify.unknown.equivalence import twin as twin
