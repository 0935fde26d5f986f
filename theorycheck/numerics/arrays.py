"""The array types of the numeric code, and the floors that keep it from dividing by zero."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

# Added to a size of about 1 that is to be divided by. The first is for a sum of squares over many rows.
SLIGHT = 1e-9
TINY = 1e-12
LEAST_FLOAT = float(np.finfo(float).tiny)


def stiffened(curvature: Floats, share: float) -> Floats:
    """`curvature` with its diagonal raised by a `share` of itself, so that it can be inverted."""
    return np.asarray(curvature + np.diag(share * curvature.diagonal()))
