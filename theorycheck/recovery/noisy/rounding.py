"""Floats that know their rounding error, so that the exact algorithms can run on them."""

from __future__ import annotations

# The digits of a double that survive a chain of arithmetic.
_SOUND_DIGITS = 12


def without_rounding_error(value: float) -> float:
    return float(f"{value:.{_SOUND_DIGITS}g}")


class Rounded:
    """A float, and the first-order effect on it of a relative error `tolerance` in every input.

    Each input's error has its own direction in the complex plane, so errors add as real ones do and do not
    pile up as interval bounds would. A difference no larger than its error is zero. The test is relative,
    so it does not depend on units or on the scale of a column.
    """

    __slots__ = ("error", "tolerance", "value")

    def __init__(self, value: float, error: complex, tolerance: float) -> None:
        self.value = value
        self.error = error
        self.tolerance = tolerance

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
