"""`recover`: checks the arguments and picks the path that suits the entries."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import numpy as np

from theorycheck import limits
from theorycheck.arguments import require_choice
from theorycheck.errors import TheoryCheckError, quoted
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.models.names import clean_names
from theorycheck.numerics.arrays import Floats
from theorycheck.recovery import entries
from theorycheck.recovery.exact.recovering import recover_exact
from theorycheck.recovery.frame import READ_AS_W_ME, Frame
from theorycheck.recovery.result import Recovery

METHODS = ("auto", "exhaustive", "aog")
AUTHORS_THRESHOLD = 0.05


def _level(value: object, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise TheoryCheckError(f"{what} must be a finite number of at least 0, not {quoted(value)}")
    return float(value)


def _noise(noise: Any, frame: Frame) -> float | Floats | None:
    if noise is None:
        return None
    if isinstance(noise, Real | str):
        return _level(noise, "noise")
    try:
        matrix = entries.read_mixing(noise)
        cells, labels = matrix.cells.sparse(), matrix.own_labels("row")
        shape, wanted = cells.shape, (len(frame.names), frame.width)
        if shape != wanted:
            raise TheoryCheckError(f"their shape is {shape}, and the matrix's is {wanted}")
        if labels is not None and tuple(clean_names(labels)) != frame.names:
            raise TheoryCheckError("their rows are not labelled as the matrix's are")
        numbers = entries.read_numbers(cells, frame, as_float=True)
        if entries.has_symbols(numbers):
            raise TheoryCheckError("they must be numbers")
        errors = entries.float_array(numbers, frame)
        for row, column in np.argwhere(errors < 0)[:1]:
            raise TheoryCheckError(f"the one in row {row + 1}, column {column + 1} is negative")
    except TheoryCheckError as error:
        raise type(error)(f"the standard errors in noise: {error}") from None
    # An entry that is known exactly is given a hundredth of the smallest standard error.
    return np.where(errors > 0, errors, errors[errors > 0].min() / 100) if errors.any() else 0.0


@contextmanager
def _floating_point() -> Iterator[None]:
    """A trial step may overflow and is then rejected; a breakdown beyond that is the matrix's."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (ArithmeticError, np.linalg.LinAlgError):
        raise TheoryCheckError(
            "the fit broke down in floating point: the matrix is singular, or the sizes of its entries and "
            "their errors are too far apart"
        ) from None


def _recover_floats(frame: Frame, values: Floats, noise: float | Floats | None, steps: int) -> Recovery:
    from theorycheck.recovery.noisy.noiseless import recover_floats
    from theorycheck.recovery.noisy.recovering import recover_noisy

    if noise is None or (isinstance(noise, float) and not noise):
        return recover_floats(frame, values, steps, stated=noise is not None)
    return recover_noisy(frame, values, noise)


def recover(
    W: Any,
    family: str,
    *,
    names: Iterable[str | int] | None = None,
    measured: Iterable[str | int] = (),
    noise: Any = None,
    method: str = "auto",
    threshold: float | None = None,
    budget: int = limits.SEARCH_BUDGET,
) -> Recovery:
    """The sparsest model of `family`, "me" or "ur", whose overall mixing matrix is `W`.

    `W` has one row per variable and one column per noise, in any order, scale and sign. It may be nested
    lists, NumPy, SymPy, a data frame, or the result of `mixing_matrix` or `overcomplete_ica`, and it may be
    W^ME itself. Exact and symbolic entries get exact recovery.
    Floats get a penalised fit, unless they show that they are noiseless.

    `noise` is the entries' standard error, or a matrix of them; by default it is estimated. `method` may be
    one of the paper's own, "exhaustive" or "aog", which set floats within `threshold` (0.05) of 0 to 0.
    `budget` caps the steps of each exact search; past it, `.sparsest` is undecided.
    """
    require_choice(family, ("me", "ur"), "family")
    require_choice(method, METHODS, "method")
    if isinstance(budget, bool) or not isinstance(budget, Integral) or budget < 1:
        raise TheoryCheckError(f"budget must be a whole number of at least 1, not {quoted(budget)}")
    if method == "auto" and threshold is not None:
        raise TheoryCheckError("only the methods 'exhaustive' and 'aog' use a threshold; 'auto' takes noise")
    if method != "auto" and noise is not None:
        raise TheoryCheckError(f"the method {quoted(method)} takes a threshold, not noise")
    matrix, marked = entries.read_mixing(W), clean_names(measured)
    cells, frame = matrix.cells.sparse(), entries.read_frame(matrix, family, names, marked)
    noise = matrix.standard_errors if noise is None and method == "auto" else noise
    inexact = noise is not None or threshold is not None
    numbers = entries.read_numbers(cells, frame, as_float=True)
    if entries.has_symbols(numbers) and inexact:
        raise TheoryCheckError("a symbolic matrix is exact, so it takes neither noise nor a threshold")
    if entries.has_symbols(numbers) or not (cells.has_floats or inexact):
        numbers = entries.read_numbers(cells, frame, as_float=False) if cells.has_floats else numbers
        name = "exact" if method == "auto" else method
        result = recover_exact(frame, *entries.exact_rows(numbers), name, int(budget))
    else:
        values = entries.float_array(numbers, frame)
        with _floating_point():
            if method == "auto":
                result = _recover_floats(frame, values, _noise(noise, frame), int(budget))
            else:
                from theorycheck.recovery.noisy.thresholding import recover_by_threshold

                cut = AUTHORS_THRESHOLD if threshold is None else _level(threshold, "threshold")
                result = recover_by_threshold(frame, values, method, cut, int(budget))
    if isinstance(W, LabelledMatrix):
        # Its title already says whether it is W^ME.
        result.warnings[:] = [text for text in result.warnings if text != READ_AS_W_ME]
    result.warnings[:0] = [*matrix.notices, *entries.about_measured(W, family, marked)]
    return result
