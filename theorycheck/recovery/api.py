"""`recover`: reads the matrix and the arguments, and picks the method that suits the entries."""

import math
from collections.abc import Iterable
from dataclasses import replace
from numbers import Complex, Rational, Real
from typing import Any

import numpy as np
import sympy

from theorycheck.algebra.elimination import Vector
from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.weights import WeightReader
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
from theorycheck.core.errors import TheoryCheckError, quoted, unknown_name
from theorycheck.core.numerics import Floats, floating_point
from theorycheck.formats.arrays import MIXING, MOST_ENTRIES, LabelledArray, SparseCells, read_array
from theorycheck.formats.tables.matrix import vet_entries, with_row_names
from theorycheck.formats.tables.numerals import is_decimal, is_not_finite
from theorycheck.models.language.places import placed
from theorycheck.models.matrices import LabelledMatrix
from theorycheck.models.names import clean_names, name_text, names_text
from theorycheck.recovery.exact import recover_exact
from theorycheck.recovery.frame import READ_AS_W_ME, Frame
from theorycheck.recovery.result import Recovery

# For each row, its non-zero entries by column: floats, rational numbers or expressions.
Entries = list[dict[int, Any]]

# The square of any entry in this range is still a float.
_SMALLEST, _LARGEST = 1e-150, 1e150

# As in the authors' demo.
AUTHORS_THRESHOLD = 0.05
# An entry that is known exactly is given the smallest standard error over this.
_EXACT_ENTRY_PRECISION = 100
_SATURATED = "no degrees of freedom are left: any matrix of this shape fits, so the fit is no evidence"
_BREAKDOWN = "the matrix is singular, or the sizes of its entries and their errors are too far apart"


def read_mixing(value: Any) -> LabelledArray:
    """A mixing matrix, or the standard errors of one, in any form. Its cells are sparse."""
    array = read_array(value, MIXING)
    height, width = array.cells.shape
    limits.enforce(height, limits.VARIABLES, "rows")
    limits.enforce(width, 2 * limits.VARIABLES, "columns")
    if not isinstance(value, LabelledMatrix):
        limits.enforce(height * width, MOST_ENTRIES, "entries in the matrix")
    return vet_entries(with_row_names(array, expects_symbols=True), is_mixing=True)


def read_frame(matrix: LabelledArray, family: ModelFamily, names: object, measured: object) -> Frame:
    height, width = matrix.cells.shape
    if not height:
        raise TheoryCheckError(f"the matrix is empty: {MIXING.layout}")
    variables = matrix.named("row", names, matrix.own_labels("row"))
    marked = variables.measured_or(measured, family)
    frame = Frame(family, variables.names, frozenset(marked), width)
    if unknown := frame.measured.difference(frame.names):
        raise unknown_name(min(unknown), frame.names, "measured variable")
    frame.check_shape()
    return frame


def _place(frame: Frame, row: int, column: int) -> str:
    return f"the entry in row {row + 1} ({name_text(frame.names[row])}), column {column + 1}"


def _number(entry: object, as_float: bool) -> float | Rational | sympy.Expr:
    if isinstance(entry, Rational) and not isinstance(entry, bool):
        return entry
    if isinstance(entry, str):
        if is_not_finite(entry) or (as_float and is_decimal(entry)):
            entry = float(entry)
    elif entry is None or (isinstance(entry, Complex) and not isinstance(entry, Real)):
        raise TheoryCheckError(f"{quoted(entry)} is not a real number")
    elif isinstance(entry, sympy.Expr) and entry.has(sympy.nan, sympy.oo, -sympy.oo, sympy.zoo):
        raise TheoryCheckError(f"{quoted(entry)} is not a finite number")
    if as_float and isinstance(entry, float | np.floating | sympy.Float) and math.isfinite(entry):
        return float(entry)
    return WeightReader().read(entry)


def read_numbers(cells: SparseCells, frame: Frame, as_float: bool) -> Entries:
    """Each entry as a float, if it is one and `as_float`, or else as an exact expression."""
    rows: Entries = []
    for row, entries in enumerate(cells.rows):
        rows.append({})
        for column, entry in entries.items():
            try:
                rows[row][column] = _number(entry, as_float)
            except TheoryCheckError as error:
                raise type(error)(f"{_place(frame, row, column)}: {error}") from None
    return rows


def _formulas(rows: Entries) -> list[sympy.Expr]:
    return [e for row in rows for e in row.values() if isinstance(e, sympy.Expr) and not e.is_Rational]


def _has_symbols(rows: Entries) -> bool:
    return any(entry.free_symbols for entry in _formulas(rows))


def exact_rows(rows: Entries) -> tuple[Field, list[Vector]]:
    field = Field(_formulas(rows))
    budget = limits.Budget(10 * limits.EXPANDED_TERMS, "expanded terms in the matrix")

    def element(entry: Any) -> Scalar:
        if isinstance(entry, sympy.Expr):
            return field.element(entry)
        return field.rational(int(entry.numerator), int(entry.denominator))

    vectors: list[Vector] = []
    for row in rows:
        vectors.append({j: value for j, entry in row.items() if (value := element(entry))})
        budget.spend(sum(map(field.cost, vectors[-1].values())) if field.symbols else 0)
    return field, vectors


def float_array(rows: Entries, frame: Frame) -> Floats:
    values = np.zeros((len(rows), frame.width))
    for row, entries in enumerate(rows):
        for column, entry in entries.items():
            values[row, column] = number = float(entry)
            if entry and not _SMALLEST <= abs(number) <= _LARGEST:
                raise TheoryCheckError(
                    f"{_place(frame, row, column)} is {number:.3g}: floats must lie between {_SMALLEST} "
                    f"and {_LARGEST} in size; rescale the matrix, or give exact entries"
                )
    return values


def _noise(noise: Any, frame: Frame) -> float | Floats | None:
    if noise is None:
        return None
    if isinstance(noise, Real | str):
        return non_negative(noise, "noise")
    with placed("the standard errors in noise"):
        matrix = read_mixing(noise)
        cells, labels = matrix.cells.sparse(), matrix.own_labels("row")
        shape, wanted = cells.shape, (len(frame.names), frame.width)
        if shape != wanted:
            raise TheoryCheckError(f"their shape is {shape}, and the matrix's is {wanted}")
        if labels is not None and tuple(clean_names(labels)) != frame.names:
            raise TheoryCheckError("their rows are not labelled as the matrix's are")
        numbers = read_numbers(cells, frame, as_float=True)
        if _has_symbols(numbers):
            raise TheoryCheckError("they must be numbers")
        errors = float_array(numbers, frame)
        for row, column in np.argwhere(errors < 0)[:1]:
            raise TheoryCheckError(f"the one in row {row + 1}, column {column + 1} is negative")
    return (
        np.where(errors > 0, errors, errors[errors > 0].min() / _EXACT_ENTRY_PRECISION)
        if errors.any()
        else 0.0
    )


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
    matrix, marked = read_mixing(W), clean_names(measured)
    cells, frame = matrix.cells.sparse(), read_frame(matrix, family, names, marked)
    lacks_errors = isinstance(W, LabelledMatrix) and W.kind == "mixing"
    noise = matrix.standard_errors if noise is None and method == "auto" else noise
    inexact = noise is not None or threshold is not None
    numbers = read_numbers(cells, frame, as_float=True)
    is_symbolic = _has_symbols(numbers)
    if is_symbolic and inexact:
        raise TheoryCheckError("a symbolic matrix is exact, so it takes neither noise nor a threshold")
    is_exact = is_symbolic or not (cells.has_floats or inexact)
    frame = replace(frame, lacks_errors=frame.is_mixed and lacks_errors, is_exact=is_exact)
    if is_exact:
        numbers = read_numbers(cells, frame, as_float=False) if cells.has_floats else numbers
        result = recover_exact(frame, *exact_rows(numbers), "exact" if method == "auto" else method, steps)
    else:
        # These need SciPy, which exact recovery does not.
        from theorycheck.recovery.noiseless import recover_floats
        from theorycheck.recovery.thresholding import recover_by_threshold

        values = float_array(numbers, frame)
        with floating_point(_BREAKDOWN):
            if method == "auto":
                result = recover_floats(frame, values, _noise(noise, frame), steps)
            else:
                cut = AUTHORS_THRESHOLD if threshold is None else non_negative(threshold, "threshold")
                result = recover_by_threshold(frame, values, method, cut, steps)
    warnings = list(matrix.notices)
    if lacks_errors and W.measured and family != "ur" and not marked:
        shown = names_text(W.measured)
        warnings.append(f"W^ME shows only that {shown} are measured; the rest were taken as observed")
    # The title of a labelled matrix already says whether it is W^ME.
    warnings += [
        text for text in result.warnings if text != READ_AS_W_ME or not isinstance(W, LabelledMatrix)
    ]
    # The parameters are the weights, and the scale of each noise that is not a latent.
    edges, height = len(result.model.edges), len(frame.names)
    is_saturated = edges and edges + frame.width - (len(result.model.kinds) - height) >= height * frame.width
    if is_saturated and all(len(row) == frame.width for row in numbers):
        warnings.append(_SATURATED)
        result = replace(result, fits=is_exact or (isinstance(noise, Real) and not noise))
    # `sparsest` speaks only of the matrix, but `unique` is read as saying what data can identify.
    unique = replace(result.unique, assumptions=(*result.unique.assumptions, *result.assumptions))
    return replace(result, unique=unique, warnings=warnings)
