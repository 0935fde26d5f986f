"""Float matrices whose only errors are those of rounding. Nothing here depends on units or column scales."""

import cmath
import math
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from theorycheck.algebra.vectors import Vector
from theorycheck.core.errors import TheoryCheckError
from theorycheck.graphs.dag import bits
from theorycheck.numerics.arrays import Floats
from theorycheck.recovery.exact.latents import with_latents
from theorycheck.recovery.exact.recovering import Arithmetic, recover_system
from theorycheck.recovery.exact.solution import CentredModel
from theorycheck.recovery.exact.sparsest import first_pass
from theorycheck.recovery.exact.support import first_centres, is_ancestral
from theorycheck.recovery.exact.working import WorkingMatrix, working_matrix
from theorycheck.recovery.frame import Frame
from theorycheck.recovery.noisy.dust import balance, with_less_and_less_dust
from theorycheck.recovery.noisy.least_squares import Target
from theorycheck.recovery.noisy.recovering import recover_noisy
from theorycheck.recovery.noisy.rounding import Rounded, without_rounding_error
from theorycheck.recovery.noisy.selection import MOST_ROWS, shows_noise
from theorycheck.recovery.result import Recovery

# From double precision to about six digits.
_TOLERANCES = (1e-12, 1e-10, 1e-8, 1e-6, 1e-4)
# A matrix that is stated to be noiseless gets only the tightest few.
_STATED_TOLERANCES = 3
# The budget of the quick search by which each tolerance is judged, and the steps that one float counts for.
_SURVEY_STEPS, _ENTRY_COST = 50_000, 4
# Ratios whose logarithms agree to so many digits are the same in any units.
_TIE_DIGITS = 7
# A weight below this share of its terms nearly cancels, which is allowed once for so many that do cancel.
_NEARLY_CANCELS, _EXACT_PER_NEAR = 0.01, 10
# A weight within this many tolerances of cancelling cannot be told from one that does.
_BLURRED = 100
# A model with more parameters than entries, by more than this, is worse than even a noisy fit that is poor.
_MOST_DEFICIT = 2
# A matrix with no zero at all is noisy if fewer latents leave a smaller relative residual than this.
_SLIGHT_RESIDUAL = 0.2
# Turning by multiples of this gives each entry's error a direction of its own.
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


def _precedes(column: Vector) -> list[tuple[float, bool]]:
    # Logarithms of ratios shift by the same amount in every column when units change.
    entries = [cast(Rounded, entry).value for entry in column.values()]
    return [(round(math.log(abs(x / entries[0])), _TIE_DIGITS), (x > 0) == (entries[0] > 0)) for x in entries]


def _system(frame: Frame, values: Floats, tolerance: float) -> WorkingMatrix:
    rows: list[Vector] = [
        {int(j): Rounded(float(row[j]), 0, tolerance) for j in np.flatnonzero(row)} for row in values
    ]
    system = with_latents(working_matrix(frame, rows, _precedes), Rounded(1, 0, tolerance))
    entries = (cast(Rounded, row[column]) for row in system.rows for column in sorted(row))
    for number, entry in enumerate(entries):
        entry.error = entry.value * cmath.rect(tolerance, number**2 * _GOLDEN_ANGLE)
    return system


@dataclass(frozen=True, eq=False)
class _NoiselessReading:
    """The matrix taken as noiseless, with differences below a relative `tolerance` taken as rounding."""

    values: Floats
    tolerance: float
    solution: CentredModel

    @property
    def surplus(self) -> int:
        """How many more non-zero entries the matrix has than the model has parameters."""
        system = self.solution.system
        return sum(map(len, system.rows)) - system.width - self.solution.size

    @property
    def is_confirmed(self) -> bool:
        """Whether entries cancel exactly, which noise would prevent, and few come near to it."""
        shares = [cast(Rounded, weight).share for row in self.solution.equations for weight in row.values()]
        near = sum(share < _NEARLY_CANCELS for share in shares)
        blurred = sum(share < _BLURRED * self.tolerance for share in shares)
        return self.surplus > 0 and not blurred and near <= self.surplus / _EXACT_PER_NEAR

    @property
    def is_testable(self) -> bool:
        """Whether noise could have made an edge, that is, some edge runs beside a longer path."""
        dag = self.solution.dag
        return any(
            dag.ancestors[self.solution.place[parent]] & dag.parents[vertex]
            for vertex, row in enumerate([*self.solution.centres.values(), *self.solution.leaves])
            for parent in self.solution.equations[row]
        )

    def working_values(self) -> Floats:
        system = self.solution.system
        values = np.zeros((len(system.rows), system.width))
        for line, row in zip(values, system.rows, strict=True):
            line[list(row)] = [cast(Rounded, entry).value for entry in row.values()]
        return values

    def looks_noisy(self) -> bool:
        """Whether fewer edges and some noise explain the matrix far better, in units that it sets itself."""
        system, values = self.solution.system, self.working_values()
        if len(values) > MOST_ROWS:
            return False
        pinned = np.isin(np.arange(len(values)), list(system.pinned))
        depths: list[int] = []
        for parents in self.solution.dag.parents:
            depths.append(1 + max((depths[parent] for parent in bits(parents)), default=0))
        return shows_noise(Target(balance(values, values != 0), pinned), self.solution.size, max(depths))


def _read(frame: Frame, values: Floats, tolerance: float) -> _NoiselessReading:
    system = _system(frame, values, tolerance)
    tableau = first_pass(system, first_centres(system), _SURVEY_STEPS)
    return _NoiselessReading(values, tolerance, tableau.solution())


def _first_reading(frame: Frame, values: Floats) -> _NoiselessReading:
    readings: list[_NoiselessReading] = []
    errors = []
    for number, version in enumerate(with_less_and_less_dust(values)):
        if number == 2 and readings:
            break
        try:
            readings.append(_read(frame, version, _TOLERANCES[0]))
        except TheoryCheckError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    return min(readings, key=lambda reading: reading.solution.size)


def _residual(reading: _NoiselessReading) -> float:
    solution, values = reading.solution, reading.working_values()
    fitted: dict[int, Any] = {}
    own = {row: column for column, row in solution.centres.items()}
    for row in [*solution.centres.values(), *solution.leaves]:
        fitted[row] = np.zeros(values.shape[1])
        for column, weight in solution.equations[row].items():
            fitted[row] += cast(Rounded, weight).value * fitted[solution.centres[column]]
        if row in own:
            fitted[row][own[row]] = values[row, own[row]]
    misfit = math.hypot(*(np.linalg.norm(values[row] - line) for row, line in fitted.items()))
    return misfit / float(np.linalg.norm(reading.values) or 1)


def _tidy(entry: object) -> float:
    value = cast(Rounded, entry).value
    if not math.isfinite(value):
        raise TheoryCheckError("a weight is too large for floating point: rescale the matrix")
    return without_rounding_error(value)


def _noisy_instead(frame: Frame, reading: _NoiselessReading) -> Recovery | None:
    """The noisy recovery, if it is the better account of a matrix that nothing confirms to be noiseless."""
    solution = reading.solution
    if (latents := solution.system.frame.latents) and len(solution.equations) <= MOST_ROWS:
        # Enough latents explain any noise exactly, and error columns with noise pass for latents too.
        noisy = recover_noisy(frame, reading.values, None)
        is_plausible = noisy.fits or (reading.values.all() and (noisy.residual or 0) < _SLIGHT_RESIDUAL)
        if is_plausible and len(noisy.model.kinds) < len(frame.names) + latents:
            return noisy
    if not reading.is_testable:
        return None
    if is_ancestral(solution.system, solution.centres):
        return recover_noisy(frame, reading.values, None) if reading.looks_noisy() else None
    # Stray noise that happens to leave the matrix triangular reads as total effects that cancel.
    noisy = recover_noisy(frame, reading.values, None)
    is_better = len(noisy.model.edges) < solution.size and (noisy.fits or reading.surplus < -_MOST_DEFICIT)
    return noisy if is_better else None


def recover_floats(frame: Frame, values: Floats, steps: int, *, stated: bool) -> Recovery:
    """The noiseless recovery, unless the matrix shows noise and was not `stated` to have none."""
    try:
        reading = _first_reading(frame, values)
    except TheoryCheckError:
        if stated:
            raise
        return recover_noisy(frame, values, None)
    warnings = []
    if not reading.is_confirmed:
        looser = (
            _read(frame, reading.values, tolerance)
            for tolerance in _TOLERANCES[1 : _STATED_TOLERANCES if stated else None]
        )
        if (confirmed := next((other for other in looser if other.is_confirmed), None)) is not None:
            reading = confirmed
        elif not stated and (noisy := _noisy_instead(frame, reading)) is not None:
            return noisy
        elif not stated and reading.is_testable:
            warnings.append(
                "the matrix was read as noiseless, as its zeros are exact and no noise was detected; "
                "if it has errors, give their level as noise"
            )
    if dust := int(np.count_nonzero(values) - np.count_nonzero(reading.values)):
        warnings.append(f"{dust:,} entries at the level of rounding error were read as 0")
    scope = f"taking relative differences below {reading.tolerance:g} as rounding and the rest as real"
    arithmetic = Arithmetic(_tidy, lambda _: _ENTRY_COST, scope, is_exact=False)
    result = recover_system(reading.solution.system, arithmetic, "noiseless", steps)
    return replace(result, noise=0.0, residual=_residual(reading), warnings=warnings + result.warnings)
