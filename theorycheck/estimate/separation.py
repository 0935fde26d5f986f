"""Overcomplete ICA as a step of its own: from a table to its overall mixing matrix."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from theorycheck.core.arguments import Codes, Missing, Name, Whole, flag, whole_number
from theorycheck.core.assumptions import Assumption, assumption_data
from theorycheck.core.blocks import aligned
from theorycheck.core.errors import TheoryCheckError, printable
from theorycheck.core.numerics import Floats
from theorycheck.core.results import Result, ResultKind, attributes, versioned
from theorycheck.estimate import cautions
from theorycheck.estimate.data import read_data
from theorycheck.estimate.ica.unmixing import (
    Sources,
    column_price,
    fits_by_source_count,
    most_latents,
    refine,
    refine_allowing,
)
from theorycheck.estimate.matching.criterion import Criterion, strict_criterion
from theorycheck.estimate.matching.cumulants import take_cumulants
from theorycheck.estimate.matching.inference import GoodnessOfFit
from theorycheck.estimate.matching.optimiser import Effort
from theorycheck.estimate.preparation import StandardTable, outlying, prepare, table_arithmetic
from theorycheck.estimate.settings import measured_columns
from theorycheck.formats.arrays import MIXING, ArrayResult, LabelledArray, RowCells
from theorycheck.models.names import name_text

# Only a misfit this far beyond chance is put down to dependent sources.
_DEPENDENT = 1e-6
# The final columns converge far below their standard errors.
_POLISHED = Effort(steps=100, tolerance=1e-3)


@dataclass(frozen=True, eq=False, repr=False)
class Separation(Result, ArrayResult):
    """An estimated mixing matrix: `matrix[variable, source]` in the data's units, for sources of variance 1.

    The last columns are the errors of `measured`, in that order. `kurtosis` is the excess over a Gaussian's.
    """

    kind: ClassVar[ResultKind] = "separation"
    matrix: Floats
    standard_errors: Floats
    names: tuple[str, ...]
    measured: tuple[str, ...]
    skewness: Floats
    kurtosis: Floats
    test: GoodnessOfFit
    warnings: list[str]

    @property
    def sources(self) -> tuple[str, ...]:
        """A label for each column: S1, S2, ..., and then the errors."""
        free = (f"S{number + 1}" for number in range(self.matrix.shape[1] - len(self.measured)))
        return (*free, *(f"error({name_text(name)})" for name in self.measured))

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON-ready data."""
        data = attributes(
            self,
            "names",
            "measured",
            "sources",
            "matrix",
            "standard_errors",
            "skewness",
            "kurtosis",
            "test",
            "warnings",
        )
        return versioned(self.kind, data | assumption_data([Assumption.NON_GAUSSIAN]))

    def to_numpy(self) -> Floats:
        """A copy of `matrix`."""
        return self.matrix.copy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.matrix, dtype=dtype)

    def _as_array(self) -> LabelledArray:
        cells = RowCells(self.matrix)
        return LabelledArray(cells, self.names, None, MIXING, self.measured, self.standard_errors)

    def __str__(self) -> str:
        table = [["", *self.sources]]
        labels = [*map(name_text, self.names), "(skewness)", "(kurtosis)"]
        for label, row in zip(labels, [*self.matrix, self.skewness, self.kurtosis], strict=True):
            table.append([label, *(f"{entry + 0:.3g}" for entry in row)])
        lines = aligned(table, right=True)
        lines += [f"assuming {Assumption.NON_GAUSSIAN}", f"test of fit: {self.test}"]
        lines += [f"warning: {warning}" for warning in self.warnings]
        return "\n".join(map(printable, lines))

    def __repr__(self) -> str:
        return f"<Separation of {len(self.names)} variables into {self.matrix.shape[1]} sources>"


def overcomplete_ica(
    X: Any,
    *,
    sources: Whole | None = None,
    names: Iterable[Name] | None = None,
    measured: Iterable[Name] = (),
    random_state: Whole = 0,
    missing: Missing | Codes = "error",
    trim: bool = True,
) -> Separation:
    """Estimate the mixing matrix of a table with at least as many non-Gaussian sources as columns.

    Parameters
    ----------
    X : table
        One row per sample: a NumPy array, nested lists, a dict of columns, a pandas or Polars frame, or the
        result of `sample`.
    sources : int, optional
        The number of the matrix's columns, errors included; None chooses it.
    names : list of str, optional
        The columns' names; by default the table's own, or X1, X2, ...
    measured : list of str, optional
        The columns with an error that reaches them alone; by default those that the table marks.
    random_state : int
        The same seed gives the same result.
    missing : {"error", "drop"}, number, list or dict
        What a row with a missing or infinite value leads to. A code such as -999, a list of codes, or either
        for each column by name drops the rows that hold one too.
    trim : bool
        Whether to leave out outlying rows.

    Returns
    -------
    Separation
        The matrix and its standard errors, which `recover` takes as it is.

    Examples
    --------
    >>> data = tc.sample(tc.parse("A -> B [beta=0.9]; B -> C [beta=-0.7]; B [measured]"), 5000)
    >>> found = tc.overcomplete_ica(data)
    >>> found.sources
    ('S1', 'S2', 'S3', 'error(B)')
    >>> list(tc.recover(found, "me").model.edges)
    [('A', 'B'), ('B', 'C')]
    """
    seed = whole_number(random_state, "random_state")
    data = read_data(X, names, missing)
    marked, size = measured_columns(data.names, data.variables.measured_or(measured, "me")), len(data.names)
    extra = None if sources is None else whole_number(sources, "sources") - size
    least, most = (
        (int(len(marked) == size), min(len(marked), size - 1)) if marked else (0, most_latents(size))
    )
    if extra is not None and not least <= extra <= most:
        raise TheoryCheckError(
            f"sources is {sources}, but {size} columns with {len(marked)} measured "
            f"can have from {size + least} to {size + most}"
        )
    with table_arithmetic():
        far = outlying(data, flag(trim, "trim"))
        prepared = prepare(data.names, data.values[~far])
        strict = strict_criterion(take_cumulants(prepared.scores))
        errors = [row for row, name in enumerate(prepared.names) if name in marked]
        by_count = fits_by_source_count(strict, errors, extra, np.random.default_rng(seed))[least:]
        found, criterion, test = _choose(strict, by_count if extra is None else by_count[-1:])
        warnings = cautions.about_sample(data, prepared, size + found.extra)
        warnings += cautions.about_fit(test, "me" if marked else "ur", criterion is not strict)
        local = found.linearised(criterion)
        spread = found.at(np.sqrt(abs((local.root @ local.inner @ local.root.T).diagonal()))).mixing
    return _in_table_terms(prepared, found, spread, test, warnings)


def _choose(strict: Criterion, by_count: list[Sources]) -> tuple[Sources, Criterion, GoodnessOfFit]:
    price = column_price(strict, bool(by_count[0].errors))
    best = min(by_count, key=lambda rung: rung.cost + price * rung.extra)
    best = refine(strict, best, _POLISHED)
    local = best.linearised(strict)
    test = local.test(float(local.residuals @ local.residuals))
    if not test.degrees_of_freedom or test.p_value > _DEPENDENT:
        return best, strict, test
    fits = [refine_allowing(strict, rung) for rung in by_count]
    found, allowance = min(fits, key=lambda fit: fit[0].cost + fit[1].price + price * fit[0].extra)
    return found, allowance.criterion, test


def _in_table_terms(
    prepared: StandardTable, found: Sources, spread: Floats, test: GoodnessOfFit, warnings: list[str]
) -> Separation:
    """The rows in the table's order, and each source signed so that its strongest entry is positive."""
    rows, errors = np.argsort(prepared.order), np.argsort(prepared.order[list(found.errors)])
    by_size = np.argsort(-np.linalg.norm(found.mixing[:, : found.free], axis=0), kind="stable")
    columns = np.concatenate([by_size, found.free + errors])
    matrix = found.mixing * prepared.units[:, None]
    signs = np.where(matrix[np.abs(found.mixing).argmax(axis=0), np.arange(len(columns))] < 0, -1, 1)
    return Separation(
        (matrix * signs)[np.ix_(rows, columns)] + 0.0,
        (spread * np.abs(prepared.units)[:, None])[np.ix_(rows, columns)],
        tuple(prepared.names[row] for row in rows),
        tuple(prepared.names[found.errors[error]] for error in errors),
        (found.skewness * signs)[columns],
        found.kurtosis[columns],
        test,
        warnings,
    )
