"""Formulas in one step: a regression with an adjustment set, or one instrument, plain or conditional."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product

from theorycheck.algebra.vectors import Vector, add_multiple
from theorycheck.graphs.dag import bits, mask_of
from theorycheck.identify.known.covariances.indicators import Knowledge, StandIn, with_notes
from theorycheck.identify.known.covariances.moments import Finding, Moments, at, regression_method
from theorycheck.identify.known.covariances.terms import GENERIC, Values

# Each pool of possible controls costs one large regression.
_POOLS = 12
# Candidates that are valid for the graph fail only at special weights, or by being too long.
_TRIES = 12


class OneStep:
    """Seeks a variable that is uncorrelated with outcome - truth * cause, given some controls.

    If it is the cause itself the formula is a regression; otherwise it is an instrument.
    """

    def __init__(self, moments: Moments, *, partial: bool = False) -> None:
        self._moments, self._diagram, self._partial = moments, moments.diagram, partial

    @cached_property
    def _above(self) -> list[int]:
        """For each node, the mask of the seen nodes that reach it."""
        above = [0] * self._diagram.size
        for node in self._moments.seen:
            for below in bits(self._diagram.reach[node]):
                above[below] |= 1 << node
        return above

    def find(self, known: Knowledge, cause: int, outcome: int, truth: Values, barred: int) -> Finding | None:
        """A formula for `truth` that controls for no node in the mask `barred`."""
        pairs = product(known.scaled(cause, outcome), known.scaled(outcome, outcome))
        return next(filter(None, (self.between(x, y, cause, outcome, truth, barred) for x, y in pairs)), None)

    def between(
        self, x: StandIn, y: StandIn, cause: int, outcome: int, truth: Values, barred: int
    ) -> Finding | None:
        moments = self._moments
        error = at(y.form)
        add_multiple(error, -truth[GENERIC], at(x.form))
        barred |= mask_of(x.form) | mask_of(y.form if len(y.form) == 1 else ())
        above = self._above[outcome] | self._above[cause] | mask_of(x.controls | y.controls)
        candidates = self._candidates(at(x.form), error, cause, above, barred)
        for _, (instrument, controls) in zip(range(_TRIES), candidates, strict=False):
            given = [moments.single(node) for node in controls]
            term = moments.coefficient(
                y.form, [x.form, *given], [moments.single(instrument), *given], truth, partial=self._partial
            )
            if term is None:
                continue
            if [instrument] == [*x.form]:
                method = with_notes(regression_method(moments.names(controls)), x, y)
                return Finding(term, method, None if x.note else frozenset(controls))
            method = f"with the instrument {moments.name(instrument)}"
            method += f", given {moments.names(controls)}" if controls else ""
            return Finding(term, with_notes(method, x, y))
        return None

    def _needed(self, vector: Vector, pool: list[int]) -> list[int]:
        """The nodes of `pool` that have a coefficient when `vector` is regressed on them all."""
        try:
            return list(self._moments.regression(vector, pool))
        except ZeroDivisionError:
            return pool

    def _candidates(
        self, x: Vector, error: Vector, cause: int, above: int, barred: int
    ) -> Iterator[tuple[int, list[int]]]:
        """Instruments with their controls, simplest first."""
        moments, one = self._moments, self._moments.modulus.one
        nearest: dict[int, list[int]] = {}

        def is_plain(node: int) -> bool:
            return not moments.number({node: one}, error)

        def conditional(node: int) -> Iterator[tuple[int, list[int]]]:
            # If any controls separate the two, their ancestors do; two regressions leave a minimal set.
            pool = (above | self._above[node]) & ~barred | 1 << node
            if pool not in nearest and len(nearest) < _POOLS:
                nearest[pool] = self._needed(error, list(bits(pool)))
            if pool in nearest and node not in nearest[pool]:
                controls = self._needed({node: one}, nearest[pool])
                if len(x) == 1 and node in x:
                    other = self._needed(error, self._needed(x, list(bits(pool ^ 1 << node))))
                    yield from ((node, nodes) for nodes in sorted([controls, other], key=len))
                elif node in self._needed(x, [node, *controls]):
                    yield node, controls

        if len(x) == 1:
            (itself,) = x
            yield from [(itself, [])] if is_plain(itself) else conditional(itself)
        relevant = [node for node in moments.seen if [node] != [*x] and moments.number({node: one}, x)]
        relevant.sort(
            key=lambda node: (node not in self._diagram.parents[cause], not self._above[cause] >> node & 1)
        )
        yield from ((node, []) for node in relevant if is_plain(node))
        given = (found for node in relevant if not is_plain(node) for found in conditional(node))
        yield from sorted(given, key=lambda found: len(found[1]))
