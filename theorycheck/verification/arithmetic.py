"""A model with fractions in place of its symbols, and schoolbook linear algebra on it."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.limits import Budget
from theorycheck.models.model import Model

# A witness as it was read from JSON, which may have any shape.
Saved = dict[str, Any]
Row = dict[str, Fraction]
Matrix = dict[str, Row]

_STEPS = 5_000_000


class Rejected(Exception):
    """The witness does not show what it claims."""


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise Rejected(complaint)


class Point:
    """A 64-bit value for every symbol, drawn from `seed`. `used` says whether any was needed."""

    def __init__(self, seed: str) -> None:
        self.seed = seed
        self.used = False
        self._reader = WeightReader()

    def draw(self, label: str) -> Fraction:
        return Fraction(1 + int.from_bytes(hashlib.sha256(f"{self.seed} {label!a}".encode()).digest()[:8]))

    def value(self, expression: sympy.Expr) -> Fraction:
        if expression.is_Rational:
            return Fraction(int(expression.p), int(expression.q))
        if expression.is_Symbol:
            self.used = True
            return self.draw(expression.name)
        if expression.is_Pow:
            return self.value(expression.base) ** int(expression.exp)
        parts = map(self.value, expression.args)
        return sum(parts, Fraction(0)) if expression.is_Add else math.prod(parts, start=Fraction(1))

    def read(self, text: object) -> Fraction:
        """The value of an expression that a witness gives as text."""
        return self.value(self._reader.read(text))


def _subtract(row: Row, factor: Fraction, other: Row, budget: Budget) -> None:
    budget.spend(len(other) * (1 + (factor.numerator.bit_length() + factor.denominator.bit_length()) // 256))
    for key, entry in other.items():
        row[key] = row.get(key, 0) - factor * entry
        if not row[key]:
            del row[key]


def rank(rows: Sequence[Row]) -> int:
    budget = Budget(_STEPS, "steps of arithmetic")
    pivots: dict[str, Row] = {}
    for given in rows:
        row = dict(given)
        for column, pivot_row in pivots.items():
            if column in row:
                _subtract(row, row[column] / pivot_row[column], pivot_row, budget)
        if row:
            pivots[min(row)] = row
    return len(pivots)


def transposed(matrix: Matrix) -> Matrix:
    columns: Matrix = {}
    for row, entries in matrix.items():
        for column, entry in entries.items():
            columns.setdefault(column, {})[row] = entry
    return columns


class Instance:
    """The kinds of the variables and a number on each edge."""

    def __init__(self, kinds: Mapping[str, str], weights: Mapping[tuple[str, str], Fraction]) -> None:
        self.kinds = dict(kinds)
        self.weights = dict(weights)
        self.parents: dict[str, set[str]] = {name: set() for name in kinds}
        self.children: dict[str, set[str]] = {name: set() for name in kinds}
        for parent, child in weights:
            self.parents[child].add(parent)
            self.children[parent].add(child)
        self.latents = {name for name, kind in kinds.items() if kind == "latent"}
        self.measured = {name for name, kind in kinds.items() if kind == "measured"}
        self.u_leaves = {name for name in self.measured if not self.children[name]}

    @classmethod
    def of(cls, model: Model, point: Point) -> "Instance":
        instance = cls(model.kinds, {edge: point.value(weight) for edge, weight in model.edges.items()})
        expect(not any(instance.parents[name] for name in instance.latents), "a latent has parents")
        return instance

    def as_sem_me(self) -> "Instance":
        """This SEM-ME, or the dual of this SEM-UR."""
        expect(not (self.latents and self.measured), "the model has both measured and latent variables")
        if self.measured:
            return self
        kinds = {name: "measured" if name in self.latents else "observed" for name in self.kinds}
        return Instance(kinds, {(child, parent): value for (parent, child), value in self.weights.items()})

    def ancestors(self, name: str) -> set[str]:
        found: set[str] = set()
        frontier = self.parents[name]
        while frontier:
            found |= frontier
            frontier = {parent for child in frontier for parent in self.parents[child]} - found
        return found

    @cached_property
    def effects(self) -> Matrix:
        """(I - A)^-1 as [outcome][cause], by Gauss-Jordan elimination; every pivot of a DAG is 1."""
        budget = Budget(_STEPS, "steps of arithmetic")
        left = {name: {p: -self.weights[p, name] for p in self.parents[name]} for name in self.kinds}
        right = {name: {name: Fraction(1)} for name in self.kinds}
        for column in self.kinds:
            for name, row in left.items():
                if column in row:
                    factor = row.pop(column)
                    _subtract(row, factor, left[column], budget)
                    _subtract(right[name], factor, right[column], budget)
        return right

    @cached_property
    def columns(self) -> Matrix:
        """The overall mixing matrix as [column][row]."""
        seen = transposed({name: row for name, row in self.effects.items() if name not in self.latents})
        columns = {name: seen.get(name, {}) for name in self.kinds if name not in self.u_leaves}
        for name in sorted(self.measured):
            label, number = f"error({name})", 1
            while label in self.kinds:
                number += 1
                label = f"error({name})_{number}"
            columns[label] = {name: Fraction(1)}
        return columns
