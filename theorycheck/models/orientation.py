"""A SEM-UR is a SEM-ME transposed (Theorem 1). This is the one place that says how.

Algorithms are written for a SEM-ME: its *leaves* are its u-leaves, and every other variable is a *centre*.
A SEM-UR takes that form with its edges reversed, and its latents are then the leaves.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from theorycheck.core.arguments import Family, Kind
from theorycheck.core.errors import TheoryCheckError

Item = TypeVar("Item")

MIXED_REASON = "the paper does not cover a model with both measured and latent variables"


@dataclass(frozen=True)
class Orientation:
    """How one family is laid out as a SEM-ME, and the paper's words for it. Each map is its own inverse.

    The transpose carries structure and not scale. Where `swaps_noises`, the variables of a group stay as
    they are and trade noises; a leaf then has no name or scale of its own, and a centre's own noise has
    the weight 1. Otherwise the variables trade places and keep their scales.
    """

    family: Family
    title: str
    equation: int
    condition: int
    leaf_kind: Kind
    swaps_noises: bool

    def edge(self, parent: Item, child: Item) -> tuple[Item, Item]:
        """The ends of an edge, or the row and column of an entry, on the other side."""
        return (child, parent) if self.swaps_noises else (parent, child)

    def ordered(self, items: Iterable[Item]) -> list[Item]:
        """What is in causal order on one side, in causal order on the other."""
        return list(items)[::-1] if self.swaps_noises else list(items)

    def matrix(self, array: Any) -> Any:
        """A NumPy or SymPy mixing matrix on the other side."""
        return array.T if self.swaps_noises else array

    def can_give_way(self, kind: str) -> bool:
        """Whether a centre of this kind can be swapped.

        An exactly observed centre of a SEM-ME cannot: it would become a u-leaf with no noise at all.
        """
        return self.swaps_noises or kind == self.leaf_kind


SEM_ME = Orientation("me", "SEM-ME", 5, 1, "measured", swaps_noises=False)
SEM_UR = Orientation("ur", "SEM-UR", 7, 2, "latent", swaps_noises=True)

_BY_FAMILY = {"me": SEM_ME, "me-all": SEM_ME, "ur": SEM_UR}


def orientation_of(family: str, subject: str = "grouping") -> Orientation:
    """The orientation of a family. A mixed model has none, and so no `subject`."""
    if family not in _BY_FAMILY:
        raise TheoryCheckError(f"there is no {subject}: {MIXED_REASON}")
    return _BY_FAMILY[family]


def family_title(family: str) -> str:
    return _BY_FAMILY[family].title if family in _BY_FAMILY else "Mixed model"
