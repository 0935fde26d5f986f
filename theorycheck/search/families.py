"""The families that searches range over: one row says all that sets each apart.

A structure is a DAG laid out as a SEM-ME, with some vertices *marked* as measured or latent.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import log10
from random import Random

from theorycheck.arguments import Kind, SearchFamily
from theorycheck.graphs.dag import mask_of
from theorycheck.models.orientation import SEM_ME, SEM_UR, Orientation

# Few, some or most of the variables of a random SEM-ME are measured.
_MEASURED_SHARES = (0.3, 0.6, 0.9)
# A large DAG has about this many sets of roots, counted from the census.
_SETS_OF_ROOTS = 3.1


@dataclass(frozen=True)
class StructureFamily:
    """Which vertices a family may mark, and how its structures are named, counted and drawn.

    `letters` start the names of unmarked and marked variables. A marked vertex with fewer than
    `parents_to_separate` parents is not separable. `log_markings` is roughly the base-10 logarithm of the
    number of markings of a DAG of some size. `draw_marks` takes a size, the number of latents if that is
    fixed, and a generator; a strategy marks `marked_quarters` in four of its variables.
    """

    description: str
    orientation: Orientation
    letters: str
    log_markings: Callable[[int], float]
    draw_marks: Callable[[int, int | None, Random], int]
    marked_quarters: int
    marks_all: bool = False
    marks_only_sinks: bool = False
    parents_to_separate: int = 0

    @property
    def marked_kind(self) -> Kind:
        return self.orientation.leaf_kind

    @property
    def has_latents(self) -> bool:
        return self.marked_kind == "latent"

    def markable(self, size: int, sinks: int) -> int:
        """The vertices that may be marked, in a DAG whose sinks are the mask `sinks`."""
        return sinks if self.marks_only_sinks else (1 << size) - 1

    def legal(self, parents: Iterable[int], marked: int) -> tuple[tuple[int, ...], int]:
        """Any DAG and marks, with the edges dropped or the marks added that make them one of this family."""
        childless = marked if self.marks_only_sinks else 0
        kept = tuple(mask & ~childless for mask in parents)
        return kept, (1 << len(kept)) - 1 if self.marks_all else marked


def _each_with(share: float, size: int, random: Random) -> int:
    return mask_of(vertex for vertex in range(size) if random.random() < share)


def _last_few(size: int, latents: int | None, random: Random) -> int:
    count = random.randint(0, size // 2) if latents is None else min(latents, size)
    return mask_of(range(size - count, size))


FAMILIES: dict[SearchFamily, StructureFamily] = {
    "me": StructureFamily(
        "SEM-MEs with any variables measured",
        SEM_ME,
        letters="YZ",
        log_markings=lambda size: size * log10(2),
        draw_marks=lambda size, _, random: _each_with(random.choice(_MEASURED_SHARES), size, random),
        marked_quarters=3,
    ),
    "me-all": StructureFamily(
        "SEM-MEs with every variable measured",
        SEM_ME,
        letters="YZ",
        log_markings=lambda _: 0.0,
        draw_marks=lambda size, _, random: _each_with(1, size, random),
        marked_quarters=3,
        marks_all=True,
    ),
    "ur": StructureFamily(
        "SEM-URs with any roots latent",
        SEM_UR,
        letters="XH",
        log_markings=lambda _: log10(_SETS_OF_ROOTS),
        draw_marks=_last_few,
        marked_quarters=1,
        marks_only_sinks=True,
        parents_to_separate=2,
    ),
}


def family_text(family: SearchFamily) -> str:
    return f"family {family} ({FAMILIES[family].description})"
