"""A matrix with noise: its error columns, and the rest laid out as a SEM-ME."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError
from theorycheck.numerics.arrays import Floats, Indices
from theorycheck.recovery.frame import READ_AS_W_ME, Frame, columns_text
from theorycheck.recovery.noisy.least_squares import MatrixFit, Target
from theorycheck.recovery.noisy.selection import MOST_ROWS

# A column is no error column if a second entry is this share of its largest.
_SECOND_ENTRY = 0.4


@dataclass(frozen=True, eq=False)
class NoisyMatrix:
    """The input with its columns in a standard order and sign, so that neither can sway the answer."""

    frame: Frame
    values: Floats
    weights: Floats | None
    sources: Indices

    @staticmethod
    def of(frame: Frame, values: Floats, weights: Floats | None = None) -> "NoisyMatrix":
        limits.enforce(
            max(len(frame.names), frame.width - len(frame.measured)), MOST_ROWS, "variables with noise"
        )
        if not values.any():
            raise TheoryCheckError("no acyclic model has this mixing matrix: it is all zeros")
        signs = np.where(values[np.abs(values).argmax(axis=0), np.arange(frame.width)] < 0, -1, 1)
        signed = values * signs + 0.0
        order = np.lexsort(signed if weights is None else np.vstack([weights, signed]))
        return NoisyMatrix(frame, signed[:, order], None if weights is None else weights[:, order], order)

    @property
    def power(self) -> Floats:
        return self.values**2 * (1 if self.weights is None else self.weights)

    def error_columns(self) -> Indices:
        """For each measured variable, the column that has least outside its row."""
        power, rows = self.power, self.frame.measured_rows
        outside = np.array([np.delete(power, row, axis=0).sum(axis=0) for row in rows]).reshape(
            -1, power.shape[1]
        )
        return np.asarray(linear_sum_assignment(outside)[1], dtype=np.intp)

    def has_no_errors(self, share: float = 0) -> bool:
        """Whether even the best error columns all have a second entry of this share of their largest."""
        errors = self.error_columns()
        sizes = np.abs(self.values[:, errors])
        second = (sizes * self.stray(errors)).max(axis=0, initial=0)
        return bool((second > max(share, _SECOND_ENTRY) * sizes.max(axis=0)).all())

    def target(self, errors: Indices) -> Target:
        def working(matrix: Floats) -> Floats:
            return np.asarray(self.frame.orientation.matrix(np.delete(matrix, errors, axis=1)))

        values = working(self.values)
        pinned = np.isin(np.arange(len(values)), list(self.frame.pinned))
        return Target(
            values, pinned, None if self.weights is None else working(self.weights), self.frame.is_mixed
        )

    def stray(self, errors: Indices) -> Floats:
        """Marks the entries of the error columns that should be zero."""
        marks = np.ones((len(self.values), len(errors)))
        marks[self.frame.measured_rows[: len(errors)], np.arange(len(errors))] = 0
        return marks

    def stray_power(self, errors: Indices) -> Floats:
        return self.power[:, errors] * self.stray(errors)

    def relative_residual(self, errors: Indices, fit: MatrixFit | None) -> float:
        """The norm of all that the error columns and the `fit` of the others leave, over the matrix's."""
        stray = np.linalg.norm(self.values[:, errors] * self.stray(errors))
        misfit = 0 if fit is None else np.linalg.norm(fit.residuals)
        return math.hypot(misfit, stray) / float(np.linalg.norm(self.values))

    def notices(self, errors: Indices, fit: MatrixFit) -> list[str]:
        """What the model leaves out of the matrix, or has only on weak grounds."""
        frame, sources = self.frame, np.delete(self.sources, errors)
        notices = [READ_AS_W_ME] if frame.measured and not len(errors) else []
        if frame.orientation.swaps_noises:
            latents = np.setdiff1d(np.arange(len(fit.edges)), fit.centres)
            children = fit.edges.sum(axis=1)
        else:
            latents, children = np.flatnonzero(fit.centres >= len(frame.names)), fit.edges.sum(axis=0)
        if frame.is_mixed:
            notices += frame.merged_errors(
                [row for row in fit.centres[children == 0] if not fit.target.pinned[row]]
            )
        if len(idle := sources[latents[children[latents] == 0]]):
            notices.append(f"{columns_text(idle)} cannot be told from zeros, so no latent stands for that")
        if len(single := sources[latents[children[latents] == 1]]):
            notices.append(
                f"a latent with one child ({columns_text(single)}) cannot be told from that child's own "
                "noise: the matrix may have too many columns"
            )
        return notices
