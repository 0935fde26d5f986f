"""Sparse exact vectors: dicts that hold no zero."""

from collections.abc import Iterable
from typing import TypeVar

from theorycheck.algebra.fields import Field, Scalar
from theorycheck.core.limits import Budget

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


def combination(
    terms: Iterable[tuple[Scalar, dict[Key, Scalar]]], field: Field, budget: Budget
) -> dict[Key, Scalar]:
    """The sum of factor times vector, paying for each entry as it is made so that none overshoots."""
    factors: dict[Key, list[tuple[Scalar, Scalar]]] = {}
    for factor, vector in terms:
        for key, entry in vector.items():
            factors.setdefault(key, []).append((factor, entry))
    totals = ((key, sum_of_products(pairs, field, budget)) for key, pairs in factors.items())
    return {key: total for key, total in totals if total}


def sum_of_products(pairs: Iterable[tuple[Scalar, Scalar]], field: Field, budget: Budget) -> Scalar:
    if not field.symbols:
        # A sum of numbers grows slowly enough to be paid for once.
        number = sum((left * right for left, right in pairs), field.zero)
        budget.spend(field.cost(number))
        return number
    total, paid = None, 0
    for left, right in pairs:
        total = left * right if total is None else total + left * right
        if (cost := field.cost(total)) > paid:
            budget.spend(cost - paid)
            paid = cost
    return field.zero if total is None else total
