"""The options that several calls share, and one check for each kind of argument."""

import math
import os
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, Literal, SupportsIndex, TypeAlias, get_args

from theorycheck.core.errors import TheoryCheckError, quoted

Family = Literal["me", "ur"]
ModelFamily = Literal[Family, "mixed"]
CensusFamily = Literal["me", "me-all", "ur", "mixed"]
SearchFamily = Literal[CensusFamily, "any", "admg", "dmg"]
SearchWeights = Literal["generic", "exceptions"]
Kind = Literal["observed", "measured", "latent"]
Grouping = Literal["aog", "dog"]
MatrixOrientation = Literal["parent-child", "child-parent"]
Level = Literal[Grouping, "mixing"]
EquivalenceLevel = Literal[Level, "distribution"]
FitMethod = Literal["cumulant", "paper"]
RecoveryMethod = Literal["auto", "exhaustive", "aog"]
Missing = Literal["error", "drop"]
Order = Literal[2, 3, 4]

# A Python or NumPy integer.
Whole: TypeAlias = SupportsIndex
Name: TypeAlias = str | SupportsIndex
Names: TypeAlias = tuple[str, ...]
# The numbers that stand for a missing value, in every column or by column.
Codes: TypeAlias = float | Iterable[float] | Mapping[Any, float | Iterable[float]]
FilePath: TypeAlias = str | os.PathLike[str]


def choices(options: Any) -> tuple[str, ...]:
    """The values of a `Literal` type, or of a collection of strings."""
    return get_args(options) or tuple(options)


def require_choice(value: object, options: Any, role: str) -> None:
    """Refuse a value that is not one of `options`, a `Literal` type or a collection of strings."""
    if not isinstance(value, str) or value not in choices(options):
        raise TheoryCheckError(f"unknown {role} {quoted(value)}: choose one of {', '.join(choices(options))}")


def is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def whole_number(value: Any, role: str, least: int = 0) -> int:
    """`value` as an int, if it is a whole number of at least `least`."""
    if not is_whole(value) or value < least:
        raise TheoryCheckError(f"{role} must be a whole number of at least {least}, not {quoted(value)}")
    return int(value)


def non_negative(value: object, role: str) -> float:
    """`value` as a float, if it is a finite number of at least 0."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise TheoryCheckError(f"{role} must be a finite number of at least 0, not {quoted(value)}")
    return float(value)


def flag(value: object, role: str) -> bool:
    """`value` as a bool, if it is Python's or NumPy's."""
    # By name, so that checking an argument does not import NumPy.
    if type(value).__name__ not in ("bool", "bool_"):
        raise TheoryCheckError(f"{role} must be True or False, not {quoted(value)}")
    return bool(value)


def require_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise TheoryCheckError(f"expected a path, not {type(path).__name__}")


def pairs(values: object, role: str) -> list[tuple[Any, Any]]:
    """`values` as a list of (parent, child) pairs."""
    expected = f"{role} takes a list of (parent, child) pairs"
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise TheoryCheckError(f"{expected}, not {quoted(values)}")
    found = []
    for pair in values:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise TheoryCheckError(f"{expected}, and {quoted(pair)} is not one")
        found.append((pair[0], pair[1]))
    return found
