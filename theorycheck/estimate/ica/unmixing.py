"""Overcomplete ICA by cumulant matching, on standardised arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

import numpy as np
from scipy.optimize import linear_sum_assignment

from theorycheck.core.numerics import SLIGHT, Flags, Floats
from theorycheck.estimate.matching.criterion import Criterion
from theorycheck.estimate.matching.cumulants import Cumulants
from theorycheck.estimate.matching.dependence import Allowance, Variances, allow
from theorycheck.estimate.matching.disturbances import of_columns
from theorycheck.estimate.matching.mixtures import Mixture, MixtureModel
from theorycheck.estimate.matching.optimiser import Effort

MOST_LATENTS = 8
# Free columns only give starts for the search, so they need not be precise.
_ROUGH = Effort(steps=25, tolerance=0.5)
# A new source is tried from this many seeds, and one is given up once its J trails the best by so much.
_STARTS, _TRAILING = 3, 30
# What a needless source gains in J by chance: for each entry of a free column, and times log n.
_ENTRY_GAIN, _SOURCE_GAIN = 2.2, 1.5
# The first size of a new error, against the most that its column could hold.
_NEW_ERROR = 0.6
# The directions that are drawn for a new source, and the cosine above which two are the same guess.
_TRIALS, _ALIKE = 900, 0.85
# Its first length in the whitened basis, what the others lose in its direction, and the size of its skewness.
_LENGTH, _SHRUNK, _SKEWNESS = 0.6, 0.2, 0.3
# The updates of the allowance between successive fits of the columns.
_ALLOWANCE_UPDATES = (2, 2, 2)


@dataclass(frozen=True)
class Sources(MixtureModel):
    """A mixing matrix for sources of unit variance. Its last columns are one-hot, on the rows `errors`."""

    mixing: Floats
    skewness: Floats
    kurtosis: Floats
    errors: tuple[int, ...] = ()
    cost: float = np.inf

    @property
    def extra(self) -> int:
        return int(self.mixing.shape[1] - self.mixing.shape[0])

    @property
    def free(self) -> int:
        return int(self.mixing.shape[1]) - len(self.errors)

    @cached_property
    def is_entry(self) -> Flags:
        """The entries that are parameters."""
        size = len(self.mixing)
        return np.hstack([np.ones((size, self.free)), np.eye(size)[:, self.errors]]) > 0

    @cached_property
    def parameters(self) -> Floats:
        return np.concatenate([self.mixing[self.is_entry], self.skewness, self.kurtosis])

    def at(self, parameters: Floats) -> "Sources":
        mixing, split = self.mixing.copy(), -2 * len(self.skewness)
        mixing[self.is_entry] = parameters[:split]
        skewness, kurtosis = parameters[split:].reshape(2, -1)
        return Sources(mixing, skewness, kurtosis, self.errors)

    def slopes(self, mixture: Mixture) -> list[Floats]:
        return [mixture.by_entries().compress(self.is_entry.ravel(), axis=1)]


def refine(criterion: Criterion, start: Sources, effort: Effort = _ROUGH, rival: float = np.inf) -> Sources:
    best, _ = start.minimum(criterion, effort, rival)
    found: Sources = replace(best.found, cost=best.cost)
    return found


def independent_components(cumulants: Cumulants) -> Sources:
    """The components of the basis, with the skewness and the excess kurtosis of each."""
    y = cumulants.components
    return Sources(
        np.linalg.inv(cumulants.basis), (y * y * y).mean(axis=1), np.square(y * y).mean(axis=1) - 3
    )


def fits_by_source_count(
    criterion: Criterion,
    measured: Sequence[int],
    extra: int | None,
    random: np.random.Generator,
    has_latents: bool = False,
) -> list[Sources]:
    """Item k has k more sources than columns.

    The last has `extra` more, or with None is the first that plainly has too many. The error columns of
    `measured` rows are fixed, and are the only extra sources unless the model `has_latents` too.
    """
    square, size = refine(criterion, independent_components(criterion.cumulants)), criterion.cumulants.size
    may_grow, price = has_latents or not measured, column_price(criterion, bool(measured))
    found: list[Sources] = []
    for count in range((len(measured) + most_latents(size) * may_grow if extra is None else extra) + 1):
        fits = []
        if measured and count <= len(measured) < size + count:
            fits.append(refine(criterion, _with_errors(criterion, square, measured, count)))
        if may_grow and found and len(found[-1].errors) == len(measured):
            fits.append(grow(criterion, found[-1], random))
        found.append(best := min(fits or [square], key=attrgetter("cost")))
        # Where even the best fit is poor, J varies by more than a χ² would.
        spread = max(1.0, best.cost / len(criterion.cumulants.index))
        if extra is None and count and found[-2].cost - best.cost < price * spread:
            break
    return found


def column_price(criterion: Criterion, known: bool) -> float:
    """About the most that a needless source gains by chance, with its column `known` or free."""
    cumulants = criterion.cumulants
    return float((0 if known else _ENTRY_GAIN * cumulants.size) + _SOURCE_GAIN * np.log(cumulants.rows))


def most_latents(columns: int) -> int:
    """Two columns' cumulants identify one latent at most, and more than a few are never reliable."""
    return min(columns - 1, MOST_LATENTS)


def grow(criterion: Criterion, base: Sources, random: np.random.Generator) -> Sources:
    """The best fit with one source more than `base`.

    Fits start in a few unlike directions in which a new source would best explain what `base` leaves over.
    """
    cumulants, residuals = criterion.cumulants, base.linearised(criterion).residuals
    # Draw directions mostly among the components that are badly fitted.
    misfit = np.maximum(residuals**2 - 1, SLIGHT) @ (cumulants.powers > 0)
    trials = random.normal(size=(cumulants.size, _TRIALS)) * np.sqrt(misfit)[:, None]
    trials /= np.linalg.norm(trials, axis=0)
    effects = criterion.whitener @ Mixture(cumulants, trials, *np.ones((2, _TRIALS))).by_shape()
    scores = (-residuals @ effects / (np.linalg.norm(effects, axis=0) + SLIGHT)).reshape(2, -1)
    gains, best = (scores**2).sum(axis=0), replace(base, cost=np.inf)
    for _ in range(_STARTS):
        direction, (skewness, kurtosis) = trials[:, gains.argmax()], np.sign(scores[:, gains.argmax()])
        gains *= abs(direction @ trials) < _ALIKE
        # The others shrink in its direction, so that the covariance stays as it is.
        column = np.linalg.solve(cumulants.basis, direction)
        shrunk = base.mixing - _SHRUNK * np.outer(column, direction @ cumulants.basis @ base.mixing)
        shapes = np.append(_SKEWNESS * skewness, base.skewness), np.append(kurtosis, base.kurtosis)
        start = Sources(np.column_stack([_LENGTH * column, shrunk * base.is_entry]), *shapes, base.errors)
        best = min(refine(criterion, start, rival=best.cost + _TRAILING), best, key=attrgetter("cost"))
    return best


def _with_errors(criterion: Criterion, square: Sources, measured: Sequence[int], extra: int) -> Sources:
    """A start with every error column, in which the `extra` least like a square column are new."""
    basis = criterion.cumulants.basis
    known, found = basis[:, list(measured)], basis @ square.mixing
    lengths = np.linalg.norm(known, axis=0)
    cosines = (known / lengths).T @ (found / np.linalg.norm(found, axis=0))
    _, match = linear_sum_assignment(-(cosines**2))
    closeness = cosines[np.arange(len(measured)), match]
    leaves = np.argsort(-np.abs(closeness), kind="stable")[: len(measured) - extra]
    kept = np.setdiff1d(np.arange(len(basis)), match[leaves])
    share = np.full(len(measured), _NEW_ERROR)
    share[leaves] = 1.0
    errors = np.eye(len(basis))[:, list(measured)] * share / lengths
    return Sources(
        np.hstack([square.mixing[:, kept], errors]),
        np.concatenate([square.skewness[kept], square.skewness[match] * np.sign(closeness)]),
        np.concatenate([square.kurtosis[kept], square.kurtosis[match]]),
        tuple(measured),
    )


def refine_allowing(strict: Criterion, sources: Sources) -> tuple[Sources, Allowance]:
    """Fit the columns and the variances in turn."""
    variances: Variances = {}
    for updates in (0, *_ALLOWANCE_UPDATES):
        terms = of_columns(strict.cumulants, sources.mixing)
        allowance = allow(sources.linearised(strict), terms, variances, updates)
        sources, variances = refine(allowance.criterion, sources), allowance.variances
    return sources, allowance
