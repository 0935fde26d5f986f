"""Every model with a given mixing matrix, by brute force in plain fractions.

This is the audit's independent side: it knows Equations 5 and 7 and nothing of groupings, of the
duality or of the library's algebra. Variables are numbered in causal order.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

Number = int | Fraction  # whole numbers stay ints, which are much faster, so never divide with /
Weights = dict[tuple[int, int], Number]
Matrix = dict[int, dict[int, Number]]  # the non-zero entries of each row, by column


class Rival(NamedTuple):
    """A model's weights, and for each column of the mixing matrix the variable whose noise it carries."""

    weights: Weights
    carriers: dict[int, int]


def total_effects(size: int, weights: Weights) -> Matrix:
    """(I - C)^-1, by substituting each structural equation into the later ones."""
    rows: Matrix = {variable: {variable: 1} for variable in range(size)}
    for (parent, child), weight in sorted(weights.items(), key=lambda item: item[0][1]):
        for source, effect in rows[parent].items():
            rows[child][source] = rows[child].get(source, 0) + weight * effect
    return {variable: {s: effect for s, effect in row.items() if effect} for variable, row in rows.items()}


def block(matrix: Matrix, rows: Sequence[int], columns: Sequence[int]) -> Matrix:
    return {row: {column: matrix[row][column] for column in columns if column in matrix[row]} for row in rows}


def _triangular_order(matrix: Matrix, rows: Sequence[int], columns: Sequence[int]) -> dict[int, int] | None:
    """Each row's own column, in an order that makes the square block triangular, if there is one."""
    own: dict[int, int] = {}
    free = set(columns)
    while free:
        row = next((r for r in rows if r not in own and len(free.intersection(matrix[r])) == 1), None)
        if row is None:
            return None
        (own[row],) = free.intersection(matrix[row])
        free.remove(own[row])
    return own


def _solve(matrix: Matrix, own: dict[int, int], columns: Sequence[int]) -> Rival:
    """The one model in which each row of `own` has that column as its noise, and the rest are latent."""
    carriers = {column: row for row, column in own.items()}
    for column in columns:
        if column not in carriers:
            # A latent's name is arbitrary: it takes that of the latent whose column displaced it.
            name = column
            while name in own:
                name = own[name]
            carriers[column] = name
    weights: Weights = {}
    for child, entries in matrix.items():
        rest = dict(entries)
        rest.pop(own.get(child, -1), None)
        for parent, column in reversed(own.items()):
            if rest.get(column):
                weight = weights[parent, child] = Fraction(rest[column], matrix[parent][column])
                for other, entry in matrix[parent].items():
                    rest[other] = rest.get(other, 0) - weight * entry
        weights.update({(carriers[column], child): entry for column, entry in rest.items() if entry})
    return Rival(weights, carriers)


def rivals(matrix: Matrix, columns: Sequence[int], centres: int | None = None) -> Iterator[Rival]:
    """Every acyclic model with this matrix, up to the order and scale of its columns.

    Spare rows are noiseless leaves, as in a SEM-ME, and spare columns are latent roots, as in a SEM-UR.
    A mixed model has both, and so fewer `centres`, the rows with a noise of their own.
    """
    side = min(len(matrix), len(columns)) if centres is None else centres
    for noisy in combinations(matrix, side):
        for owned in combinations(columns, side):
            if (own := _triangular_order(matrix, noisy, owned)) is not None:
                yield _solve(matrix, own, columns)


def has_no_zero_effect(rival: Rival, matrix: Matrix) -> bool:
    """Faithfulness (a): whatever reaches a parent, or is that parent, has an effect on the child."""
    column_of = {variable: column for column, variable in rival.carriers.items()}
    return all(
        column_of[parent] in matrix[child] and matrix.get(parent, {}).keys() <= matrix[child].keys()
        for parent, child in rival.weights
    )


def direction(entries: dict[int, Number]) -> tuple[tuple[int, Fraction], ...]:
    """A column up to its scale."""
    return tuple((row, Fraction(entries[row], entries[min(entries)])) for row in sorted(entries))


def is_separable(matrix: Matrix, columns: Sequence[int]) -> bool:
    """Whether no column is zero and no two are proportional."""
    found = [direction({r: row[column] for r, row in matrix.items() if column in row}) for column in columns]
    return all(found) and len(set(found)) == len(found)
