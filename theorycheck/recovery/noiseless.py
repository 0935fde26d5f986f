"""Float matrices whose only errors are round-off, and telling them from noisy ones. The method is ours.

The exact algorithms run on floats that carry their error. Nothing here depends on units or column scales.
"""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from scipy.sparse import block_array, coo_array
from scipy.sparse.csgraph import connected_components

from theorycheck.algebra.elimination import Vector
from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.numerics import LEAST_FLOAT, SLIGHT, Flags, Floats
from theorycheck.graphs.dag import bits, reached_beyond
from theorycheck.recovery.exact import first_pass, recover_system
from theorycheck.recovery.frame import Frame
from theorycheck.recovery.least_squares import FitTarget
from theorycheck.recovery.noisy import recover_noisy, without_round_off
from theorycheck.recovery.result import Recovery
from theorycheck.recovery.selection import MOST_ROWS, shows_noise
from theorycheck.recovery.support import first_centres, is_ancestral, working_matrix
from theorycheck.recovery.tableau import CentredModel

# An entry above this share of its row and column is sound. One below the second, once balanced, is not.
_SURELY_SOUND, _ROUND_OFF = 1e-6, 1e-11
_BALANCING_ROUNDS = 20
# The logarithm of the largest rescaling, about 1e150, which keeps every entry within floating point.
_LARGEST_LOG = 345

# From double precision to about six digits.
_TOLERANCES = (1e-12, 1e-10, 1e-8, 1e-6, 1e-4)
# A matrix that is stated to be noiseless gets only the tightest few.
_STATED_TOLERANCES = 3
# The budget of the quick search by which each tolerance is judged, and the steps that one float counts for.
_TRIAL_STEPS, _ENTRY_COST = 50_000, 4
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


@dataclass(slots=True, eq=False)
class Rounded:
    """A float, and the first-order effect on it of a relative error `tolerance` in every input.

    Each input's error has its own direction in the complex plane, so errors add as real ones do and do not
    pile up as interval bounds would. A difference no larger than its error is zero. The test is relative,
    so it does not depend on units or on the scale of a column.
    """

    value: float
    error: complex
    tolerance: float

    @property
    def share(self) -> float:
        """The size of this number against that of the terms it came from: small if they nearly cancel."""
        return self.tolerance * abs(self.value) / abs(self.error) if self.error else 1.0

    def __bool__(self) -> bool:
        return self.value != 0

    def __neg__(self) -> Rounded:
        return Rounded(-self.value, -self.error, self.tolerance)

    def __add__(self, other: Rounded) -> Rounded:
        value, error = self.value + other.value, self.error + other.error
        if abs(value) <= max(abs(error), self.tolerance * abs(self.value)):
            value = 0.0
        return Rounded(value, error, self.tolerance)

    def __sub__(self, other: Rounded) -> Rounded:
        return self + -other

    def __mul__(self, other: Rounded) -> Rounded:
        error = self.error * other.value + self.value * other.error
        return Rounded(self.value * other.value, error, self.tolerance)

    def __truediv__(self, other: Rounded) -> Rounded:
        value = self.value / other.value
        return Rounded(value, (self.error - value * other.error) / other.value, self.tolerance)


def _balance(values: Floats, used: Flags) -> Floats:
    """The matrix rescaled by rows and columns so that the `used` entries are as near to 1 as can be.

    This is least squares on their logarithms (Curtis and Reid 1972).
    """
    logs = np.log(np.abs(values), out=np.zeros(values.shape), where=used)
    counts, sums = np.maximum(used.sum(axis=0), 1), logs.sum(axis=0)
    shares = used / counts
    laplacian = np.diag(used.sum(axis=1) + SLIGHT) - shares @ used.T
    by_row = np.linalg.solve(laplacian, logs.sum(axis=1) - shares @ sums)
    by_column = (sums - by_row @ used) / counts
    return np.asarray(values * np.exp(np.clip(-by_row[:, None] - by_column, -_LARGEST_LOG, _LARGEST_LOG)))


def _linked(used: Flags) -> Flags:
    """The entries whose row and column the `used` entries connect, and so put on one scale."""
    links = coo_array(used)
    part = connected_components(block_array([[None, links], [links.T, None]]))[1]
    return np.asarray(part[: len(used), None] == part[len(used) :])


def _cleaned_versions(values: Floats) -> list[Floats]:
    """The matrix; then without the round-off that inversion leaves for zeros; then without all that may be.

    An entry that is tiny in its row and column may only be in small units. It is surely round-off if it stays
    tiny when the other entries fix the units. Round-off is rescaled with its row and column, so the entries
    trusted at first are the large ones, and the rest are let in as the units settle.
    """
    sizes = np.abs(values)
    for axis in (0, 1):
        sizes = sizes / np.maximum(sizes.max(axis=axis, keepdims=True, initial=0), LEAST_FLOAT)
    sound = sizes > _SURELY_SOUND
    if (sound == (values != 0)).all():
        return [values]
    for _ in range(_BALANCING_ROUNDS):
        linked = _linked(sound)
        settled = linked & (np.abs(_balance(values, sound)) > _ROUND_OFF)
        if (settled == sound).all():
            break
        sound = settled
    if (sound == (values != 0)).all():
        return [values]
    return [values, np.where(sound | ~linked, values, 0), np.where(sound, values, 0)]


def _precedes(column: Vector) -> list[tuple[float, bool]]:
    # Logarithms of ratios shift by the same amount in every column when units change.
    entries = [cast(Rounded, entry).value for entry in column.values()]
    return [(round(math.log(abs(x / entries[0])), _TIE_DIGITS), (x > 0) == (entries[0] > 0)) for x in entries]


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
        return any(parents & reached_beyond(parents, dag.ancestors) for parents in dag.parents)

    def working_values(self) -> Floats:
        system = self.solution.system
        values = np.zeros((len(system.rows), system.width))
        for line, row in zip(values, system.rows, strict=True):
            line[list(row)] = [cast(Rounded, entry).value for entry in row.values()]
        return values

    def looks_noisy(self) -> bool:
        """Whether fewer edges and some noise explain the matrix far better, in units that it sets itself."""
        values = self.working_values()
        if len(values) > MOST_ROWS:
            return False
        depths: list[int] = []
        for parents in self.solution.dag.parents:
            depths.append(1 + max((depths[parent] for parent in bits(parents)), default=0))
        target = FitTarget.of(
            self.solution.system.frame, _balance(values, values != 0), np.ones(values.shape)
        )
        return shows_noise(target, self.solution.size, max(depths))


def _read(frame: Frame, values: Floats, tolerance: float) -> _NoiselessReading:
    rows: list[Vector] = [
        {int(j): Rounded(float(row[j]), 0, tolerance) for j in np.flatnonzero(row)} for row in values
    ]
    system = working_matrix(frame, rows, Rounded(1, 0, tolerance), _precedes)
    entries = (cast(Rounded, row[column]) for row in system.rows for column in sorted(row))
    for number, entry in enumerate(entries):
        entry.error = entry.value * cmath.rect(tolerance, number**2 * _GOLDEN_ANGLE)
    tableau = first_pass(system, first_centres(system), _TRIAL_STEPS)
    return _NoiselessReading(values, tolerance, tableau.solution())


def _first_reading(frame: Frame, values: Floats) -> _NoiselessReading:
    readings: list[_NoiselessReading] = []
    errors = []
    for number, version in enumerate(_cleaned_versions(values)):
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
    fitted = np.zeros(values.shape)
    for column, row in solution.centres.items():
        fitted[row, column] = values[row, column]
    for row in solution.order:
        for column, weight in solution.equations[row].items():
            fitted[row] += cast(Rounded, weight).value * fitted[solution.centres[column]]
    return float(np.linalg.norm(values - fitted) / (np.linalg.norm(reading.values) or 1))


def _tidy(entry: object) -> float:
    value = cast(Rounded, entry).value
    if not math.isfinite(value):
        raise TheoryCheckError("a weight is too large for floating point: rescale the matrix")
    return without_round_off(value)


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


def recover_floats(frame: Frame, values: Floats, noise: float | Floats | None, steps: int) -> Recovery:
    """The noiseless recovery if the `noise` is 0, or if it is not given and the matrix shows none."""
    if noise is not None and np.any(noise):
        return recover_noisy(frame, values, noise)
    stated = noise is not None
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
    if zeroed := int(np.count_nonzero(values) - np.count_nonzero(reading.values)):
        warnings.append(f"{zeroed:,} entries at the level of rounding error were read as 0")
    scope = f"taking relative differences below {reading.tolerance:g} as rounding and the rest as real"
    result = recover_system(reading.solution.system, "noiseless", steps, scope, _tidy, lambda _: _ENTRY_COST)
    return replace(result, noise=0.0, residual=_residual(reading), warnings=warnings + result.warnings)
