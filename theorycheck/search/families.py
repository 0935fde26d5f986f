"""The families that searches range over: one row says all that sets each apart.

A structure is a DAG laid out as a SEM-ME, with some vertices *marked* as measured or latent. A family
with both kinds marks the measured ones, and has a second mask for its latents.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import log10
from random import Random
from typing import Literal

from theorycheck.core.arguments import Kind, SearchFamily
from theorycheck.graphs.dag import mask_of
from theorycheck.graphs.enumeration import Shape
from theorycheck.graphs.symmetry import distinct_subset_pairs, distinct_subsets
from theorycheck.models.orientation import SEM_ME, SEM_UR, Orientation

# Few, some or most of the variables of a random SEM-ME are measured.
_MEASURED_SHARES = (0.3, 0.6, 0.9)
# A large DAG has about this many sets of roots, counted from the census.
_SETS_OF_ROOTS = 3.1
# And about this many times as many mixed structures as SEM-MEs.
_MIXED_PER_ME = 0.9


@dataclass(frozen=True)
class StructureFamily:
    """Which vertices a family may mark, and how its structures are named, counted and drawn.

    `letters` start the names of unmarked and marked variables. A marked vertex with fewer than
    `parents_to_separate` parents is not separable. `log_markings` is roughly the base-10 logarithm of the
    number of markings of a DAG of some size. `draw_marks` takes a size, the number of latents if that is
    fixed, and a generator; a strategy marks `marked_quarters` in four of its variables. `latents_beside`
    says where a family that marks measured variables may have latents too.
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
    latents_beside: Literal["roots", "anywhere"] | None = None
    needs_both: bool = False

    @property
    def marked_kind(self) -> Kind:
        return self.orientation.leaf_kind

    @property
    def has_latents(self) -> bool:
        return self.marked_kind == "latent" or self.latents_beside is not None

    @property
    def kinds(self) -> set[str]:
        return {self.marked_kind, *["observed"] * (not self.marks_all), *["latent"] * self.has_latents}

    @property
    def fewest_variables(self) -> int:
        return 2 if self.needs_both else 1

    def markable(self, size: int, sinks: int) -> int:
        """The vertices that may be marked, in a DAG whose sinks are the mask `sinks`."""
        return sinks if self.marks_only_sinks else (1 << size) - 1

    def markings(self, shape: Shape) -> Iterable[tuple[int, int]]:
        """The marked vertices and the latents beside them, for each structure on `shape`."""
        markable = self.markable(len(shape.parents), shape.sink_mask)
        if self.latents_beside is None:
            choices = [markable] if self.marks_all else distinct_subsets(markable, shape.automorphisms)
            return ((marked, 0) for marked in choices)
        roots = mask_of(vertex for vertex, parents in enumerate(shape.parents) if not parents)
        hideable = roots if self.latents_beside == "roots" else markable
        pairs = distinct_subset_pairs(hideable, markable, shape.automorphisms)
        return ((marked, latent) for latent, marked in pairs if (marked and latent) or not self.needs_both)

    def draw_latents(self, size: int, latents: int | None, random: Random) -> int:
        """The latents beside the marked vertices; `latents` is their number, if that is fixed."""
        if self.latents_beside is None:
            return 0
        count = random.randint(self.needs_both, size // 2) if latents is None else min(latents, size)
        return mask_of(range(count) if self.latents_beside == "roots" else random.sample(range(size), count))

    def legal(self, parents: Iterable[int], marked: int, latent: int = 0) -> tuple[tuple[int, ...], int, int]:
        """Any DAG and marks, with the edges dropped or the marks added that make them one of this family."""
        childless = marked if self.marks_only_sinks else 0
        kept = tuple(mask & ~childless for mask in parents)
        if self.needs_both and not (latent and marked & ~latent):
            last = 1 << len(kept) - 1
            latent = latent & ~last or 1
            marked = marked & ~latent or last
        if self.latents_beside == "roots":
            kept = tuple(0 if latent >> vertex & 1 else mask for vertex, mask in enumerate(kept))
        return kept, (1 << len(kept)) - 1 if self.marks_all else marked & ~latent, latent


def _each_with(share: float, size: int, random: Random) -> int:
    return mask_of(vertex for vertex in range(size) if random.random() < share)


def _some_measured(size: int, _: int | None, random: Random) -> int:
    return _each_with(random.choice(_MEASURED_SHARES), size, random)


def _last_few(size: int, latents: int | None, random: Random) -> int:
    count = random.randint(0, size // 2) if latents is None else min(latents, size)
    return mask_of(range(size - count, size))


FAMILIES: dict[SearchFamily, StructureFamily] = {
    "me": StructureFamily(
        "SEM-MEs with any variables measured",
        SEM_ME,
        letters="YZ",
        log_markings=lambda size: size * log10(2),
        draw_marks=_some_measured,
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
    "mixed": StructureFamily(
        "a measured variable and a latent at least, and every latent a root",
        SEM_ME,
        letters="YZ",
        log_markings=lambda size: size * log10(2) + log10(_MIXED_PER_ME),
        draw_marks=_some_measured,
        marked_quarters=2,
        latents_beside="roots",
        needs_both=True,
    ),
    "any": StructureFamily(
        "DAGs with observed, measured and latent variables anywhere",
        SEM_ME,
        letters="YZ",
        log_markings=lambda size: size * log10(3),
        draw_marks=_some_measured,
        marked_quarters=2,
        latents_beside="anywhere",
    ),
}


def family_text(family: SearchFamily) -> str:
    return f"family {family} ({FAMILIES[family].description})"
