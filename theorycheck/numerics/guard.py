"""What happens when floating point gives out."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from theorycheck.core.errors import TheoryCheckError


@contextmanager
def floating_point(cause: str) -> Iterator[None]:
    """A trial step may overflow and is then rejected; a breakdown beyond that is put down to `cause`."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (ArithmeticError, np.linalg.LinAlgError):
        raise TheoryCheckError(f"the fit broke down in floating point: {cause}") from None
