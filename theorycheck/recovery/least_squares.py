"""Least squares for one structure, and what adding an edge would do to it.

The matrix is W^ME or the transpose of W^UR. Each column belongs to one row, its centre. Every row is a
combination of its parents' rows, and a centre adds a free entry in its own column.

The fit is by Gauss-Newton steps. An absent edge is judged by a score test.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from theorycheck.core.numerics import (
    LEAST_FLOAT,
    Flags,
    Floats,
    Indices,
)
from theorycheck.graphs.components import closure
from theorycheck.models.constraints import Edge
from theorycheck.recovery.frame import Frame

# The Gauss-Newton steps of one fit, and the shares of each step that are tried in turn.
_STEPS, _STEP_LENGTHS = 30, (1, 0.3, 0.1, 0.01)
_RIDGE = 1e-13
# The quantile of the columns' largest entries that stands for a pivot: long paths inflate the upper ones.
_PIVOT_QUANTILE = 0.25
# An absent edge that the present ones can imitate keeps less than this share of its curvature.
_IMITATED = 1e-10


@dataclass(frozen=True, eq=False)
class FitTarget:
    """The matrix to fit. `pinned` rows must be centres; `weights` are relative inverse variances.

    If it `is_mixed`, any column may be a latent's. The last rows are then the `latents`: each has one entry,
    which only settles its scale.
    """

    values: Floats
    pinned: Flags
    weights: Floats
    is_mixed: bool = False
    latents: int = 0

    @staticmethod
    def of(frame: Frame, values: Floats, weights: Floats, is_mixed: bool = False) -> "FitTarget":
        return FitTarget(values, np.isin(range(len(values)), list(frame.pinned)), weights, is_mixed)

    @cached_property
    def seen(self) -> "FitTarget":
        """The matrix without the latents' rows."""
        rows = slice(len(self.values) - self.latents)
        return FitTarget(self.values[rows], self.pinned[rows], self.weights[rows], self.is_mixed)

    def with_latents(self, columns: Indices) -> "FitTarget":
        seen = self.seen
        rows = np.eye(seen.values.shape[1])[columns]
        weights = np.vstack([seen.weights, np.ones(rows.shape)])
        pinned = np.pad(seen.pinned, (0, len(rows)), constant_values=True)
        return FitTarget(np.vstack([seen.values, rows * seen.scale]), pinned, weights, True, len(rows))

    @cached_property
    def standardised(self) -> Floats:
        """The entries in units that give them all the same noise."""
        return self.values * np.sqrt(self.weights)

    @cached_property
    def scale(self) -> float:
        """About the size of a pivot: that of a column's largest entry, where no total effect is larger."""
        largest = np.abs(self.seen.standardised).max(axis=0)
        return float(np.quantile(largest[largest > 0], _PIVOT_QUANTILE))

    @cached_property
    def is_weighted(self) -> bool:
        """Without weights, products of derivatives factor by rows and columns, which is far quicker."""
        return bool((self.weights != 1).any())


@dataclass(frozen=True, eq=False)
class MatrixFit:
    """A structure and its parameters. `edges[v, j]` says that the centre of column j is a parent of row v."""

    target: FitTarget
    centres: Indices
    edges: Flags
    coefficients: Floats
    pivots: Floats

    @cached_property
    def _total_effects(self) -> Floats:
        inverse = np.linalg.inv(np.eye(len(self.centres)) - self.coefficients[self.centres])
        return inverse * self.support[self.centres]

    @cached_property
    def support(self) -> Flags:
        """The entries that the structure lets differ from 0."""
        reach = closure(self.edges[self.centres]) | np.eye(len(self.centres), dtype=bool)
        support = self.edges.astype(np.float32) @ reach > 0
        support[self.centres] = reach
        return np.asarray(support)

    @cached_property
    def basis(self) -> Floats:
        """The fitted rows of the centres."""
        return self._total_effects * self.pivots

    @cached_property
    def fitted(self) -> Floats:
        fitted = self.coefficients @ self.basis
        fitted[self.centres] = self.basis
        return fitted

    @cached_property
    def residuals(self) -> Floats:
        return self.target.values - self.fitted

    @property
    def _weighted_residuals(self) -> Floats:
        return self.residuals * self.target.weights

    @cached_property
    def squares(self) -> float:
        """The weighted sum of squared residuals."""
        try:
            return float(np.vdot(self.residuals, self._weighted_residuals))
        except np.linalg.LinAlgError:
            # A trial step can give weights so large that rounding makes an acyclic model singular.
            return math.inf

    @cached_property
    def size(self) -> int:
        return int(self.edges.sum())

    @cached_property
    def key(self) -> bytes:
        return self.centres.tobytes() + np.packbits(self.edges).tobytes()

    @cached_property
    def positions(self) -> tuple[Indices, ...]:
        """The rows and columns of the edges. The parameters are their coefficients, then the pivots."""
        return np.nonzero(self.edges)

    @cached_property
    def parameters(self) -> Floats:
        return np.concatenate([self.coefficients[self.positions], self.pivots])

    @cached_property
    def _spread(self) -> Floats:
        """Column v is how a change in the equation of row v reaches every row."""
        spread = np.eye(len(self.edges))
        spread[:, self.centres] += self.coefficients @ self._total_effects
        return spread

    @cached_property
    def _factors(self) -> tuple[Floats, Floats]:
        """The derivative by parameter k is the outer product of row k of each."""
        rows, columns = self.positions
        left = self._spread.T[np.concatenate([rows, self.centres])]
        return left, np.vstack([self.basis[columns], np.eye(len(self.centres))])

    @cached_property
    def _jacobian(self) -> Floats:
        left, right = self._factors
        return left[:, :, None] * right[:, None, :]

    @cached_property
    def covariance(self) -> Floats:
        """The covariance of the parameters when the noise has variance 1."""
        left, right = self._factors
        if not self.target.is_weighted:
            gram = (left @ left.T) * (right @ right.T)
        else:
            flat = (self._jacobian * np.sqrt(self.target.weights)).reshape(len(left), -1)
            gram = flat @ flat.T
        norms = np.sqrt(np.diag(gram))
        norms[norms == 0] = 1
        scales = np.outer(norms, norms)
        return np.asarray(np.linalg.inv(gram / scales + _RIDGE * np.eye(len(gram))) / scales)

    def with_parameters(self, parameters: Floats, edges: Flags | None = None) -> "MatrixFit":
        """Other values for the same parameters, and optionally other edges, of which new ones start at 0."""
        coefficients = np.zeros(self.edges.shape)
        coefficients[self.positions] = parameters[: self.size]
        new_edges = self.edges if edges is None else edges
        fit = MatrixFit(
            self.target, self.centres, new_edges, coefficients * new_edges, parameters[self.size :]
        )
        if edges is None:
            vars(fit)["support"] = self.support
        return fit

    def refined(self, tolerance: float) -> "MatrixFit":
        """Gauss-Newton steps until one would lower `squares` by less than `tolerance`."""
        fit = self
        for _ in range(_STEPS):
            left, right = fit._factors
            gradient = ((left @ fit._weighted_residuals) * right).sum(axis=1)
            step = fit.covariance @ gradient
            if not step @ gradient > tolerance:
                break
            trials = (fit.with_parameters(fit.parameters + step * length) for length in _STEP_LENGTHS)
            better = next((trial for trial in trials if trial.squares < fit.squares), None)
            if better is None:
                break
            fit = better
        return fit

    def additions(self, most: int) -> tuple[Indices, Floats, Floats]:
        """Score tests for the absent edges that keep the graph acyclic, or the `most` promising of them.

        Gives their places in `edges.flat`, the fall in `squares` from each, and the present edges' Wald
        statistics after each.
        """
        allowed = ~self.edges
        allowed[len(allowed) - self.target.latents :] = False
        allowed[self.centres] &= ~self.support[self.centres].T
        rows, columns = np.nonzero(allowed)
        spread, basis, weights = self._spread, self.basis, self.target.weights
        slopes = (spread.T @ self._weighted_residuals @ basis.T)[rows, columns]
        norms = (spread.T**2 @ weights @ basis.T**2)[rows, columns]
        if len(rows) > most:
            chosen = np.argsort(-(slopes**2) / np.maximum(norms, LEAST_FLOAT), kind="stable")[:most]
            rows, columns, slopes, norms = rows[chosen], columns[chosen], slopes[chosen], norms[chosen]
        left, right = self._factors
        if not self.target.is_weighted:
            overlap = (left @ spread)[:, rows] * (right @ basis.T)[:, columns]
        else:
            overlap = (spread.T @ (self._jacobian * weights) @ basis.T)[:, rows, columns]
        shifts = self.covariance @ overlap
        curvatures = norms - (overlap * shifts).sum(axis=0)
        curvatures[curvatures <= _IMITATED * norms] = np.inf
        values = self.parameters[: self.size, None] - shifts[: self.size] * (slopes / curvatures)
        variances = np.diag(self.covariance)[: self.size, None] + shifts[: self.size] ** 2 / curvatures
        return rows * len(basis) + columns, slopes**2 / curvatures, values**2 / variances

    @cached_property
    def is_latent(self) -> Flags:
        """Whether each column is that of a mixed model's latent."""
        return self.centres >= len(self.target.seen.values)

    @cached_property
    def leaves(self) -> Indices:
        return np.setdiff1d(range(len(self.edges)), self.centres)

    @cached_property
    def _successions(self) -> Flags:
        """The parents whose place each u-leaf can take without closing a cycle: none leads to another."""
        indirect = self.edges @ (self.support[self.centres] & ~np.eye(len(self.centres), dtype=bool))
        possible = (self.coefficients != 0) & ~indirect
        possible[self.centres] = False
        return np.asarray(possible)

    @cached_property
    def swaps(self) -> list[list[int]]:
        """Each (u-leaf, column) such that the u-leaf could become the column's centre."""
        return list(np.argwhere(self._successions & ~self.target.pinned[self.centres]).tolist())

    @cached_property
    def takings(self) -> list[list[int]]:
        """Each (u-leaf, column) such that the u-leaf could take the column's latent as its own noise."""
        return list(np.argwhere(self._successions & self.is_latent).tolist())

    def swapped(self, leaf: int, column: int) -> "MatrixFit":
        """The same fitted matrix with `leaf` as the centre of `column`, in general with more edges.

        This is the swap in Proposition 2 of Yang et al. (2022): the leaf's equation is solved for the old
        centre, and put into those of its other children.
        """
        old, link = self.centres[column], self.coefficients[leaf, column]
        solved = -self.coefficients[leaf] / link
        solved[column] = 1 / link
        others = self.coefficients.copy()
        others[:, column] = 0
        coefficients = others + np.outer(self.coefficients[:, column], solved)
        coefficients[old], coefficients[leaf] = solved, others[leaf] + link * others[old]
        # An edge stays even where its weight has cancelled: pruning decides.
        edges = self.edges | np.outer(self.edges[:, column], self.edges[leaf])
        edges[old], edges[leaf] = self.edges[leaf], self.edges[old] | self.edges[leaf]
        edges[leaf, column] = False
        centres, pivots = self.centres.copy(), self.pivots.copy()
        centres[column] = leaf
        pivots[column] *= link
        return MatrixFit(self.target, centres, edges, coefficients, pivots)


def weights_of(frame: Frame, fit: MatrixFit) -> tuple[dict[Edge, float], Floats]:
    """The weights of the edges, and up to sign their derivatives by the fit's parameters.

    The transpose does not carry scale, so this is where the families differ. In a SEM-UR each own noise has
    the weight 1. Otherwise the coefficients are the weights. A latent keeps its column's scale in both, with
    the sign that makes its first weight positive.
    """
    rows, columns = fit.positions
    # Each weight is its coefficient times these powers of the pivots.
    powers = np.eye(len(fit.pivots))[columns]
    if frame.orientation.swaps_noises:
        powers -= rows[:, None] == fit.centres
    else:
        powers *= fit.is_latent
    pivots = np.where(powers, fit.pivots, 1)
    factors = (pivots**powers).prod(axis=1)
    values = fit.coefficients[rows, columns] * factors
    edges = map(frame.naming(fit.centres.tolist(), np.argwhere(fit.edges).tolist()), rows, columns)
    weights, signs = {}, dict.fromkeys(frame.names, 1.0)
    for edge, value in zip(edges, values.tolist(), strict=True):
        weights[edge] = value * signs.setdefault(edge[0], math.copysign(1, value))
    return weights, np.hstack([np.diag(factors), values[:, None] * powers / pivots])
