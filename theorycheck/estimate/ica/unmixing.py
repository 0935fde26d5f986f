"""Overcomplete ICA by cumulant matching, on standardised arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from theorycheck.core.numerics import Floats
from theorycheck.estimate.ica.seeds import Seed, seeds
from theorycheck.estimate.matching.criterion import Criterion, Mixture
from theorycheck.estimate.matching.dependence import Allowance, Variances, allow
from theorycheck.estimate.matching.disturbances import of_columns
from theorycheck.estimate.matching.optimiser import WEAK_PRIOR, Effort, Problem, minimise

MOST_LATENTS = 8
# Free columns only give starts for the search, so they need not be precise.
_ROUGH = Effort(steps=25, tolerance=0.5)
# A new source is tried from this many seeds, and one is given up once its J trails the best by so much.
_STARTS, _TRAILING = 3, 30
# What a needless source gains in J by chance: for each entry of a free column, and times log n.
_ENTRY_GAIN, _SOURCE_GAIN = 2.2, 1.5
# The first size of a new error, against the most that its column could hold.
_NEW_ERROR = 0.6
# A poor fit may have less variance in a seed's direction than the seed asks for. It keeps this share.
_LEAST_VARIANCE_LEFT = 0.25
# The updates of the allowance between successive fits of the columns.
_ALLOWANCE_UPDATES = (2, 2, 2)


@dataclass(frozen=True)
class Sources:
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

    def mixture(self, criterion: Criterion) -> Mixture:
        cumulants = criterion.cumulants
        return Mixture(cumulants, cumulants.basis @ self.mixing, self.skewness, self.kurtosis)


class FreeColumns(Problem):
    """Parameters: the free columns in the whitened basis, the errors' log scales, the shapes."""

    def __init__(self, criterion: Criterion, start: Sources) -> None:
        self.criterion = criterion
        self.sources = start.mixing.shape[1]
        self._free, self._errors = start.free, start.errors
        basis = criterion.cumulants.basis
        self._entries = len(basis) * start.free
        self._known = basis[:, list(start.errors)]
        self.ridge = np.full(self._entries + len(start.errors), WEAK_PRIOR)
        scales = np.abs(start.mixing[list(start.errors), np.arange(start.free, self.sources)])
        free = basis @ start.mixing[:, : start.free]
        self.start = np.concatenate([free.ravel(), np.log(scales), start.skewness, start.kurtosis])

    def _columns(self, parameters: Floats) -> Floats:
        free = parameters[: self._entries].reshape(len(self._known), self._free)
        return np.hstack([free, self._known * np.exp(parameters[self._entries : len(self.ridge)])])

    def mixture(self, parameters: Floats) -> Mixture:
        skewness, kurtosis = parameters[len(self.ridge) :].reshape(2, -1)
        return Mixture(self.criterion.cumulants, self._columns(parameters), skewness, kurtosis)

    def derivatives(self, parameters: Floats, mixture: Mixture) -> Floats:
        scales = mixture.by_log_scale()[:, self._free :]
        rows, columns = np.divmod(np.arange(self._entries), self._free)
        entries = mixture.along(np.eye(len(self._known))[:, rows], np.eye(self.sources)[columns])
        return np.hstack([entries, scales, mixture.by_shape()])

    def entry_errors(self, covariance: Floats) -> Floats:
        """The standard error of each entry of the starting matrix, given the parameters' covariance."""
        size, split = len(self._known), len(self.ridge)
        back = np.linalg.inv(self.criterion.cumulants.basis)
        blocks = covariance[: self._entries, : self._entries].reshape(size, self._free, size, self._free)
        free = np.einsum("ia,ajb,ib->ij", back, np.einsum("ajbj->ajb", blocks), back)
        known = np.exp(2 * self.start[self._entries : split]) * covariance.diagonal()[self._entries : split]
        return np.asarray(np.sqrt(np.abs(np.hstack([free, np.eye(size)[:, list(self._errors)] * known]))))

    def result(self, parameters: Floats, cost: float) -> Sources:
        mixing = np.linalg.solve(self.criterion.cumulants.basis, self._columns(parameters)).astype(float)
        mixing[:, self._free :] *= np.eye(len(mixing))[:, list(self._errors)]
        skewness, kurtosis = parameters[len(self.ridge) :].reshape(2, -1)
        return Sources(mixing, skewness, kurtosis, self._errors, cost)


def refine(
    criterion: Criterion, start: Sources, effort: Effort = _ROUGH, *, rival: float = np.inf
) -> Sources:
    problem = FreeColumns(criterion, start)
    minimum = minimise(problem, effort, rival)
    return problem.result(minimum.parameters, minimum.cost)


def square_sources(criterion: Criterion) -> Sources:
    """The best fit with as many sources as columns."""
    mixing = np.linalg.inv(criterion.cumulants.basis).astype(float)
    return refine(criterion, Sources(mixing, *criterion.cumulants.shapes()))


def fits_by_source_count(
    criterion: Criterion,
    measured: Sequence[int],
    extra: int | None,
    random: np.random.Generator,
    has_latents: bool = False,
) -> list[list[Sources]]:
    """Item k lists the fits with k more sources than columns, the best first.

    The last has `extra` more, or with None is the first that plainly has too many. With `measured` rows
    the extra sources are errors, unless the model `has_latents` too.
    """
    by_count: list[list[Sources]] = []
    for fits in _ever_more_sources(criterion, measured, random, has_latents):
        by_count.append(fits)
        if fits[0].extra == extra:
            break
        if extra is None and len(by_count) > 1:
            price = column_price(criterion, bool(measured)) * max(
                1.0, fits[0].cost / len(criterion.cumulants.index)
            )
            if by_count[-2][0].cost - fits[0].cost < price:
                break
            if fits[0].extra >= len(measured) + most_latents(criterion.cumulants.size):
                break
    return by_count


def column_price(criterion: Criterion, known: bool) -> float:
    """About the most that a needless source gains by chance, with its column `known` or free."""
    cumulants = criterion.cumulants
    return float((0 if known else _ENTRY_GAIN * cumulants.size) + _SOURCE_GAIN * np.log(cumulants.rows))


def most_latents(columns: int) -> int:
    """Two columns' cumulants identify one latent at most, and more than a few are never reliable."""
    return min(columns - 1, MOST_LATENTS)


def _ever_more_sources(
    criterion: Criterion, measured: Sequence[int], random: np.random.Generator, has_latents: bool
) -> Iterator[list[Sources]]:
    """Fits with 0, 1, 2, ... more sources than columns, each time the best first.

    With `measured` rows their error columns are fixed. Without latents they end when none of them is a leaf.
    """
    square = square_sources(criterion)
    fits: list[Sources] = []
    for extra in count() if has_latents or not measured else range(len(measured) + 1):
        base, fits = fits[:1], []
        if measured and extra <= len(measured) < len(square.mixing) + extra:
            fits.append(refine(criterion, _with_errors(criterion, square, measured, extra)))
        if base and len(base[0].errors) == len(measured) and (has_latents or not measured):
            fits += grow(criterion, base[0], random)
        fits = sorted(fits, key=lambda fit: fit.cost) or [square]
        yield fits


def grow(criterion: Criterion, base: Sources, random: np.random.Generator) -> list[Sources]:
    """Fits with one source more than `base`, from a few unlike seeds, the best first."""
    fits: list[Sources] = []
    for seed in seeds(criterion, base.mixture(criterion), random, _STARTS):
        rival = min((fit.cost for fit in fits), default=np.inf) + _TRAILING
        fits.append(refine(criterion, _with_column(base, seed), rival=rival))
    return sorted(fits, key=lambda fit: fit.cost)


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


def _with_column(base: Sources, seed: Seed) -> Sources:
    """`base` with one more free source, and the others shrunk so that the covariance stays as it is."""
    inverse = np.linalg.lstsq(base.mixing @ base.mixing.T, seed.column, rcond=None)[0]
    share = float(seed.column @ inverse)
    taken = 1 - np.sqrt(max(1 - share, _LEAST_VARIANCE_LEFT))
    shrunk = base.mixing - np.outer(seed.column, inverse @ base.mixing) * taken / share
    return Sources(
        np.column_stack([seed.column, shrunk]),
        np.append(seed.skewness, base.skewness),
        np.append(seed.kurtosis, base.kurtosis),
        base.errors,
    )


def refine_allowing(strict: Criterion, sources: Sources) -> tuple[Sources, Allowance]:
    """Fit the columns and the variances in turn."""
    variances: Variances = {}
    for updates in (0, *_ALLOWANCE_UPDATES):
        terms = of_columns(strict.cumulants, sources.mixing)
        allowance = allow(strict, FreeColumns(strict, sources), terms, variances, updates)
        sources, variances = refine(allowance.criterion, sources), allowance.variances
    return sources, allowance
