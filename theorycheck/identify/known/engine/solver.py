"""The solution spaces of a graph's blocks, and weights at a point of them."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Container, Hashable

import sympy

from theorycheck.algebra.elimination import Meter, echelon
from theorycheck.algebra.fields import Field, Scalar
from theorycheck.algebra.residues import Residues
from theorycheck.algebra.vectors import Vector
from theorycheck.identify.known.engine.diagram import Block, Diagram, LatentLoop
from theorycheck.identify.known.engine.directions import ZERO, Vectors
from theorycheck.identify.known.engine.spaces import (
    CONSTANT,
    Candidates,
    Pinning,
    SolutionSpace,
    settled,
)


class Solver:
    """Solves the blocks of the assumed `graph` for the true `vectors`, each case once."""

    def __init__(
        self, graph: Diagram, vectors: Vectors, meter: Meter, pinning: Pinning | None = None
    ) -> None:
        self.graph, self.vectors, self.meter, self.pinning = graph, vectors, meter, pinning
        self.field = vectors.field
        self._spaces: dict[Hashable, SolutionSpace] = {}
        self._feasible: dict[SolutionSpace, bool] = {}

    def space(self, node: int, candidates: Candidates) -> SolutionSpace:
        """The solutions of the block of `node`."""
        block = self.graph.block_of[node]
        key = (block.members[0], *(candidates[member] for member in block.scope))
        if key not in self._spaces:
            self._spaces[key] = SolutionSpace(
                self.graph, self.vectors, block, candidates, self.pinning, self.meter
            )
        return self._spaces[key]

    def is_feasible(self, block: Block, candidates: Candidates) -> bool:
        """Whether the block has solutions, and once it is settled, one at which I - B can be inverted."""
        space = self.space(block.members[0], candidates)
        if not (space.is_solvable and space.is_settled and block.loops):
            return space.is_solvable
        if space not in self._feasible:
            point = Weighting.at_random(self, candidates, "loop")
            self._feasible[space] = all(
                point.is_regular(loop)
                or ((exact := point.in_symbols()) is not None and exact.is_regular(loop))
                for loop in block.loops
            )
        return self._feasible[space]


class Weighting:
    """The weights that `parameter`, which gives each free unknown a value, picks from the solution spaces.

    Only the nodes in `solved`, if that is given, are solved for; the others keep their true columns.
    """

    def __init__(
        self,
        solver: Solver,
        candidates: Candidates,
        parameter: Callable[[int], Scalar],
        solved: Container[int] | None = None,
    ) -> None:
        self.solver, self.candidates, self.field = solver, candidates, solver.field
        self.used: dict[int, Scalar] = {}
        self._parameter, self._solved = parameter, solved

    @classmethod
    def at_random(cls, solver: Solver, candidates: Candidates, salt: str) -> Weighting:
        def parameter(number: int) -> Scalar:
            return solver.field.rational(
                int.from_bytes(hashlib.sha256(f"{salt} {number}".encode()).digest()[:16])
            )

        return cls(solver, candidates, parameter)

    def in_symbols(self) -> Weighting | None:
        """The point with a symbol for each unknown used so far, to confirm exactly what numbers showed.

        Modulo a prime there is nothing to confirm, as the verdict gives its chance of error.
        """
        return None if isinstance(self.field, Residues) else _SymbolicWeighting(self)

    def lifted(self, constant: Scalar) -> Scalar:
        return constant

    def free(self, number: int) -> Scalar:
        if number not in self.used:
            self.used[number] = self._parameter(number)
        return self.used[number]

    def _at(self, form: Vector | None) -> Scalar:
        assert form is not None, "a point lies in a space whose directions are settled"
        terms = (
            self.lifted(x) if key == CONSTANT else self.lifted(x) * self.free(key) for key, x in form.items()
        )
        return self.field.sum(list(terms))

    def is_solved(self, node: int) -> bool:
        return self._solved is None or node in self._solved

    def scale(self, node: int) -> Scalar:
        if not self.is_solved(node):
            return self.solver.vectors.scale(node)
        return self._at(self.solver.space(node, self.candidates).scale(node))

    def weight(self, index: int, child_scale: Scalar | None = None) -> Scalar:
        graph = self.solver.graph
        parent, child, weight, is_fixed = graph.links[index]
        is_void = settled(self.candidates[child]) == ZERO
        if is_fixed or (is_void and not self.is_solved(parent)):
            return self.lifted(self.solver.field.element(weight))
        if is_void:
            return self._at(self.solver.space(parent, self.candidates).idle_weight(index))
        if self.is_solved(parent):
            product = self._at(self.solver.space(parent, self.candidates).product(index))
        else:
            product = self.field.element(weight) * self.solver.vectors.scale(child)
        return product / (self.scale(child) if child_scale is None else child_scale)

    def is_regular(self, loop: LatentLoop) -> bool:
        """Whether the latents' columns of I - B are independent on the loop, whatever each row's scale."""
        graph = self.solver.graph
        block, columns = graph.block_of[loop.latents[0]].members, []
        for latent in loop.latents:
            column = {latent: -self.field.one}
            for index in graph.out[latent]:
                child = graph.links[index].child
                if child in loop.members and (
                    w := self.weight(index, None if child in block else self.field.one)
                ):
                    column[child] = w
            columns.append(column)
        return len(echelon(columns)) == len(columns)


class _SymbolicWeighting(Weighting):
    def __init__(self, point: Weighting) -> None:
        field = Field(sympy.Symbol(f"u{number}") for number in point.used)
        super().__init__(point.solver, point.candidates, lambda number: field.symbol(f"u{number}"))
        self.field = field

    def lifted(self, constant: Scalar) -> Scalar:
        return self.field.element(self.solver.field.expression(constant))
