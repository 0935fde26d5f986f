"""FORWARDER"""

# ruff: noqa
from theorycheck.core.numerics import LEAST_FLOAT as LEAST_FLOAT
from theorycheck.core.numerics import SLIGHT as SLIGHT
from theorycheck.core.numerics import TINY as TINY
from theorycheck.core.numerics import Flags as Flags
from theorycheck.core.numerics import Floats as Floats
from theorycheck.core.numerics import Indices as Indices
from theorycheck.core.numerics import stiffened as stiffened

__all__ = ["LEAST_FLOAT", "SLIGHT", "TINY", "Flags", "Floats", "Indices", "stiffened"]
