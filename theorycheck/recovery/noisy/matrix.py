"""A matrix with noise: its error columns, and the rest laid out as a SEM-ME."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from theorycheck import limits
from theorycheck.errors import TheoryCheckError
from theorycheck.numerics.arrays import Floats, Indices
from theorycheck.recovery.frame import READ_AS_W_ME, Frame
from theorycheck.recovery.noisy.least_squares import MatrixFit, Target
from theorycheck.recovery.noisy.selection import MOST_ROWS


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

    def target(self, errors: Indices) -> Target:
        def working(matrix: Floats) -> Floats:
            return np.asarray(self.frame.orientation.matrix(np.delete(matrix, errors, axis=1)))

        values = working(self.values)
        pinned = np.isin(np.arange(len(values)), list(self.frame.pinned))
        return Target(values, pinned, None if self.weights is None else working(self.weights))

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

    def notices(self, errors: Indices) -> list[str]:
        return [READ_AS_W_ME] if self.frame.measured and not len(errors) else []
