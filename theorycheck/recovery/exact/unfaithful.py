"""Models outside the AOG class. They have the same mixing matrix, but some total effect in them cancels."""

import math
from collections.abc import Iterable, Iterator
from itertools import combinations

from theorycheck.algebra.swap import Swap
from theorycheck.recovery.exact.solution import CentredModel, solve
from theorycheck.recovery.exact.sparsest import SparsestFound
from theorycheck.recovery.exact.support import triangular
from theorycheck.recovery.exact.working import Centres, WorkingMatrix


def _free_rows(system: WorkingMatrix) -> list[int]:
    return [row for row, entries in enumerate(system.rows) if entries and row not in system.pinned]


def count_subsets(system: WorkingMatrix) -> int:
    return math.comb(len(_free_rows(system)), system.width - len(system.pinned))


def every_model(system: WorkingMatrix) -> Iterator[Centres]:
    """The centres of every acyclic model with this mixing matrix."""
    for free in combinations(_free_rows(system), system.width - len(system.pinned)):
        rows = sorted([*system.pinned, *free], key=lambda row: len(system.rows[row]))
        if (centres := triangular(system, rows)) is not None:
            yield centres


def best_of(
    system: WorkingMatrix, choices: Iterable[Centres], preferred: CentredModel | None = None
) -> SparsestFound:
    """The sparsest of `choices`, each solved in full. `preferred` wins a tie."""
    best, tie = preferred, None
    for centres in choices:
        solution = solve(system, centres)
        if best is None or solution.size < best.size:
            best, tie = solution, None
        elif tie is None and solution.size == best.size and not best.dog_rows.issuperset(centres.values()):
            tie = solution
    assert best is not None
    return SparsestFound(best, is_sparsest=True, ties_known=True, tie=tie)


def sparser_neighbour(solution: CentredModel) -> CentredModel | None:
    """A sparser model in which one leaf has taken the place of any one of its parents."""
    system, equations = solution.system, solution.equations
    children: dict[int, list[int]] = {column: [] for column in solution.centres}
    for row, equation in enumerate(equations):
        for column in equation:
            children[column].append(row)
    for leaf, column in solution.swaps():
        swap, old = Swap({column: equations[leaf]}), equations[solution.centres[column]]
        # The old centre, now a leaf, gets as many parents as the leaf had.
        change = len(swap.new_centre(column, old)) - len(old)
        for child in children[column]:
            if child != leaf:
                change += len(swap.rewritten(equations[child])) - len(equations[child])
        if change < 0 and (centres := triangular(system, (solution.centres | {column: leaf}).values())):
            neighbour = solve(system, centres)
            if neighbour.size < solution.size:
                return neighbour
    return None
