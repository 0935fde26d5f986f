"""Sparse exact vectors: dicts that hold no zero."""

from typing import TypeVar

from theorycheck.algebra.fields import Scalar

Key = TypeVar("Key")
Vector = dict[int, Scalar]


def add_multiple(target: dict[Key, Scalar], factor: Scalar, source: dict[Key, Scalar]) -> None:
    """Add `factor` times `source` to `target`, in place."""
    for key, entry in source.items():
        value = target[key] + factor * entry if key in target else factor * entry
        if value:
            target[key] = value
        else:
            target.pop(key, None)


def plus_multiple(vector: dict[Key, Scalar], factor: Scalar, source: dict[Key, Scalar]) -> dict[Key, Scalar]:
    """`vector` plus `factor` times `source`, as a new vector."""
    result = dict(vector)
    add_multiple(result, factor, source)
    return result
