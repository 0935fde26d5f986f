"""The parts of a model, as readers give them and writers take them."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import sympy

from theorycheck.models.constraints import UNCONSTRAINED, Arcs, Constraint, Constraints, Kinds, Roles, Weights
from theorycheck.models.looks import PLAIN, Looks
from theorycheck.models.marks import GAUSSIAN_MARKS
from theorycheck.models.names import Names

# Pairs of a variable and one of the `GAUSSIAN_MARKS`.
GaussianMarks = frozenset[tuple[str, str]]


class Contents(NamedTuple):
    """All that a model is built from. Pickles hold the fields in this order."""

    kinds: Kinds
    edges: Weights
    notices: Names = ()
    roles: Roles = MappingProxyType({})
    constraints: Constraints = UNCONSTRAINED
    feedback: bool = False
    looks: Looks = PLAIN
    arcs: Arcs = MappingProxyType({})
    gaussian: GaussianMarks = frozenset()
    # Functions of the parameters that have names, as by lavaan's `:=`.
    definitions: Mapping[str, Constraint] = MappingProxyType({})

    def symbols(self) -> set[sympy.Symbol]:
        weights = (weight for weight in (*self.edges.values(), *self.arcs.values()) if weight is not None)
        found = {symbol for weight in weights for symbol in weight.free_symbols}
        return found.union(*(other.symbols for other in self.constraints.others))

    def gaussian_marks(self, name: str) -> list[str]:
        return [word for word in GAUSSIAN_MARKS if (name, word) in self.gaussian]
