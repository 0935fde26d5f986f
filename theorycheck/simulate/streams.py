"""A random stream for each purpose, so that one seed can serve for a model and for its data."""

from typing import Literal

import numpy as np

from theorycheck.core.arguments import Whole, choices, whole_number

# A purpose's place in this list is part of its seed.
Stream = Literal["model", "perturbation", "sample"]


def generator(stream: Stream, random_state: Whole) -> np.random.Generator:
    return np.random.default_rng([choices(Stream).index(stream), whole_number(random_state, "random_state")])
