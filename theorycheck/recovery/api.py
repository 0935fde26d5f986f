"""`recover`: checks the arguments and picks the path that suits the entries."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from theorycheck.core import limits
from theorycheck.core.arguments import (
    ModelFamily,
    Name,
    RecoveryMethod,
    Whole,
    non_negative,
    require_choice,
    whole_number,
)
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.models.names import clean_names
from theorycheck.numerics.arrays import Floats
from theorycheck.numerics.guard import floating_point
from theorycheck.recovery import entries
from theorycheck.recovery.exact.recovering import recover_exact
from theorycheck.recovery.frame import READ_AS_W_ME, Frame
from theorycheck.recovery.result import Recovery

# As in the authors' demo.
AUTHORS_THRESHOLD = 0.05
# An entry that is known exactly is given the smallest standard error over this.
_EXACT_ENTRY_PRECISION = 100
_SATURATED = "no degrees of freedom are left: any matrix of this shape fits, so the fit is no evidence"
_BREAKDOWN = "the matrix is singular, or the sizes of its entries and their errors are too far apart"


def _noise(noise: Any, frame: Frame) -> float | Floats | None:
    if noise is None:
        return None
    if isinstance(noise, Real | str):
        return non_negative(noise, "noise")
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
    return (
        np.where(errors > 0, errors, errors[errors > 0].min() / _EXACT_ENTRY_PRECISION)
        if errors.any()
        else 0.0
    )


def _recover_floats(frame: Frame, values: Floats, noise: float | Floats | None, steps: int) -> Recovery:
    from theorycheck.recovery.noisy.noiseless import recover_floats
    from theorycheck.recovery.noisy.recovering import recover_noisy

    if noise is None or (isinstance(noise, float) and not noise):
        return recover_floats(frame, values, steps, stated=noise is not None)
    return recover_noisy(frame, values, noise)


def _is_saturated(result: Recovery, frame: Frame) -> bool:
    """Whether the model has a parameter for each entry: its weights, and the scale of each own noise."""
    edges, latents = len(result.model.edges), len(result.model.kinds) - len(frame.names)
    return edges > 0 and edges + frame.width - latents >= len(frame.names) * frame.width


def recover(
    W: Any,
    family: ModelFamily,
    *,
    names: Iterable[Name] | None = None,
    measured: Iterable[Name] = (),
    noise: Any = None,
    method: RecoveryMethod = "auto",
    threshold: float | None = None,
    budget: Whole = limits.SEARCH_BUDGET,
) -> Recovery:
    """The sparsest model whose overall mixing matrix is `W` (Steps 2 and 3 of Section 4.4).

    Exact and symbolic entries get exact recovery. Floats get a penalised fit, unless they show that they
    are noiseless.

    Parameters
    ----------
    W : matrix
        One row per variable and one column per noise, in any order, scale and sign; W^ME itself will do.
        Nested lists, NumPy, SymPy, a data frame, or the result of `mixing_matrix`, `perturbed_matrix` or
        `overcomplete_ica`.
    family : {"me", "ur", "mixed"}
        Measurement error, unobserved roots, or both, with the fewest latents that will do.
    names : list of str, optional
        The rows' names; by default the matrix's own, or X1, X2, ...
    measured : list of str, optional
        The variables that carry error; by default those that the matrix marks.
    noise : float or matrix, optional
        The entries' standard error, or one for each. 0 states that there is none; None estimates it.
    method : {"auto", "exhaustive", "aog"}
        The last two are the paper's method and its baseline, for its two families.
    threshold : float, optional
        For those two, floats this near to 0 are set to 0; by default 0.05.
    budget : int
        The steps of each exact search. Past it, `sparsest` is undecided.

    Returns
    -------
    Recovery
        The model, its classes, and whether it is the sparsest and the only one.

    Examples
    --------
    >>> result = tc.recover([[0, 2], [-1, 6]], "ur", names=["X", "Y"])
    >>> dict(result.model.edges), result.sparsest.status
    ({('X', 'Y'): 3}, 'holds')
    """
    require_choice(family, ModelFamily, "family")
    require_choice(method, RecoveryMethod, "method")
    steps = whole_number(budget, "budget", least=1)
    if method == "auto" and threshold is not None:
        raise TheoryCheckError("only the methods 'exhaustive' and 'aog' use a threshold; 'auto' takes noise")
    if method != "auto" and noise is not None:
        raise TheoryCheckError(f"the method {quoted(method)} takes a threshold, not noise")
    if method != "auto" and family == "mixed":
        raise TheoryCheckError("the paper's methods do not cover the family 'mixed': use method 'auto'")
    matrix, marked = entries.read_mixing(W), clean_names(measured)
    cells, frame = matrix.cells.sparse(), entries.read_frame(matrix, family, names, marked)
    frame = replace(frame, lacks_errors=frame.is_mixed and entries.lacks_errors(W))
    noise = matrix.standard_errors if noise is None and method == "auto" else noise
    inexact = noise is not None or threshold is not None
    numbers = entries.read_numbers(cells, frame, as_float=True)
    if entries.has_symbols(numbers) and inexact:
        raise TheoryCheckError("a symbolic matrix is exact, so it takes neither noise nor a threshold")
    if entries.has_symbols(numbers) or not (cells.has_floats or inexact):
        numbers = entries.read_numbers(cells, frame, as_float=False) if cells.has_floats else numbers
        name = "exact" if method == "auto" else method
        result = recover_exact(frame, *entries.exact_rows(numbers), name, steps)
    else:
        values, frame = entries.float_array(numbers, frame), replace(frame, is_exact=False)
        with floating_point(_BREAKDOWN):
            if method == "auto":
                result = _recover_floats(frame, values, _noise(noise, frame), steps)
            else:
                from theorycheck.recovery.noisy.thresholding import recover_by_threshold

                cut = AUTHORS_THRESHOLD if threshold is None else non_negative(threshold, "threshold")
                result = recover_by_threshold(frame, values, method, cut, steps)
    if isinstance(W, LabelledMatrix):
        # Its title already says whether it is W^ME.
        result.warnings[:] = [text for text in result.warnings if text != READ_AS_W_ME]
    result.warnings[:0] = [*matrix.notices, *entries.about_measured(W, family, marked)]
    if all(len(row) == frame.width for row in numbers) and _is_saturated(result, frame):
        result.warnings.append(_SATURATED)
        result = replace(result, fits=frame.is_exact or (isinstance(noise, Real) and not noise))
    # `sparsest` speaks only of the matrix, but `unique` is read as saying what data can identify.
    assumptions = (*result.unique.assumptions, *result.assumptions)
    return replace(result, unique=replace(result.unique, assumptions=assumptions))
