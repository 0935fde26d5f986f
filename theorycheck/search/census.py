"""The census: how many structures there are, and how many are the only member of their class.

It works on bitmasks in the orientation of a SEM-ME, which for a SEM-UR is its dual. A choice of kinds is
the set of measured (or latent) vertices, and a set of such choices is one integer with a bit for each.
"""

from dataclasses import asdict, dataclass
from functools import cache, lru_cache, partial

from theorycheck.core.arguments import CensusFamily, FilePath, Whole, require_choice, whole_number
from theorycheck.core.assumptions import Assumption, assumption_data
from theorycheck.core.blocks import Block, Note, Paragraph, Table, count as counted
from theorycheck.core.results import Json, LaidOut, versioned
from theorycheck.graphs import enumeration
from theorycheck.graphs.dag import Dag
from theorycheck.graphs.enumeration import Generators, Shape, Shard, distinct_subsets
from theorycheck.graphs.groupings import LayerGrouping, class_size, spare_latents
from theorycheck.search import catalogue
from theorycheck.search.catalogue import FAMILIES, StructureFamily, family_text
from theorycheck.search.sweep import RunOptions, Tally, sweep

# Enough to keep a cluster busy. Checkpoints count shards, so a change would turn stored ones away.
_SHARDS = 1000
# All the choices of kinds for one DAG are counted together, in about this time.
_SECONDS_PER_DAG = 2e-6
# Mixed structures are counted one by one, each in about this time.
_SECONDS_PER_MIXED = 4e-5
# With fewer variables, a census is over before workers have started.
_WORTH_WORKERS, _MIXED_WORTH_WORKERS = 8, 6
# Past this size, the share of that time that falls on one choice of kinds is too small for a float.
_LARGEST_TIMED = 20
_ASSUMPTIONS = (Assumption.NON_GAUSSIAN, Assumption.SEPARABILITY)


@dataclass(frozen=True)
class Census(LaidOut):
    """How many structures of one size there are, and how many are the only member of their class.

    Attributes
    ----------
    variables, family
        What was counted.
    total
        The number of structures, up to isomorphism.
    unique_aog, unique_dog
        Those whose AOG class, and whose DOG class, has one member. A mixed one must be minimal too.
    minimal
        The mixed structures that are minimal; None for another family.
    """

    kind = "census"
    variables: int
    family: CensusFamily
    total: int
    unique_aog: int
    unique_dog: int
    minimal: int | None = None

    def blocks(self) -> list[Block]:
        """The counts and their shares."""
        counts, narrowing = {"All": self.total}, "(b)"
        if self.minimal is not None:
            counts["Minimal, as a unique one must be"], narrowing = self.minimal, "sparsity"
        counts["Unique by AOG, under faithfulness (a)"] = self.unique_aog
        counts[f"Unique by DOG, under faithfulness (a) and {narrowing}"] = self.unique_dog
        rows = [(label, f"{n:,}", f"{n / (self.total or 1):.1%}") for label, n in counts.items()]
        size = f"{self.total:,} structures of {counted(self.variables, 'variable')}"
        note = (
            "A unique one is alone in its class by the ancestral (AOG) or direct (DOG) ordered grouping. "
            f"It is identified under that faithfulness, assuming {' and '.join(_ASSUMPTIONS)}."
        )
        if "latent" in FAMILIES[self.family].kinds:
            note += " The counts include structures that are not separable: a latent needs two children."
        lead = Paragraph(f"{size} in {family_text(self.family)}, up to isomorphism.")
        return [lead, Table(rows, ("Structures", "Number", "Share")), Note(note)]

    def to_dict(self) -> Json:
        """The census as JSON-ready data. `assumptions` are those besides faithfulness."""
        counts = {key: value for key, value in asdict(self).items() if value is not None}
        return versioned("census", {**counts, **assumption_data(_ASSUMPTIONS)})


def _count_all_marked(core: Shape, width: int) -> tuple[int, int, int]:
    grouping = LayerGrouping(core.parents)
    bars = grouping.aog_bars
    total = aog = dog = 0
    for layer in enumeration.layers(core, width):
        total += 1
        for parents in layer:
            if parents and not parents & bars[parents.bit_length()]:
                aog += 1
                dog += any(direct for _, _, direct in grouping.joining(layer))
                break
    return total, total - aog, total - dog


@cache
def _choices_with(size: int) -> list[int]:
    return [sum(1 << choice for choice in range(1 << size) if choice >> vertex & 1) for vertex in range(size)]


@lru_cache(maxsize=8192)
def _distinct_choices(vertices: int, automorphisms: Generators) -> int:
    return sum(1 << choice for choice in distinct_subsets(vertices, automorphisms))


def _count_with_kinds(core: Shape, width: int, rules: StructureFamily) -> tuple[int, int, int]:
    joining = LayerGrouping(core.parents).joining
    first_sink, size = len(core.parents), len(core.parents) + width
    marked = _choices_with(size)
    # For each centre, the choices of kinds in which it can give way.
    swappable = [-1] * first_sink if rules.orientation.can_give_way("observed") else marked
    markable = rules.markable(size, (1 << size) - (1 << first_sink))
    total = unique_aog = unique_dog = 0
    for layer in enumeration.layers(core, width):
        choices = by_aog = by_dog = _distinct_choices(markable, enumeration.automorphisms(core, layer))
        for sink, centre, direct in joining(layer):
            fixed = ~(marked[first_sink + sink] & swappable[centre])
            by_aog &= fixed
            if direct:
                by_dog &= fixed
        total += choices.bit_count()
        unique_aog += by_aog.bit_count()
        unique_dog += by_dog.bit_count()
    return total, unique_aog, unique_dog


def _count_mixed(shard: Shard) -> Tally[None]:
    total = unique_aog = unique_dog = minimal = 0
    for shape in enumeration.shapes(shard):
        dag = Dag(shape.parents)
        for measured, latents in FAMILIES["mixed"].markings(shape):
            total += 1
            if not spare_latents(dag, measured & dag.sinks, latents):
                minimal += 1
                is_unique = class_size(dag, measured, latents, "aog") == 1
                unique_aog += is_unique
                unique_dog += is_unique or class_size(dag, measured, latents, "dog") == 1
    return Tally([total, unique_aog, unique_dog, minimal])


def _count_shard(family: CensusFamily, shard: Shard) -> Tally[None]:
    rules = FAMILIES[family]
    count = _count_all_marked if rules.marks_all else partial(_count_with_kinds, rules=rules)
    counts = [count(core, shard.size - len(core.parents)) for core in enumeration.cores(shard)]
    return Tally([sum(column) for column in zip(*counts, strict=True)])


def census(
    n: Whole,
    family: CensusFamily,
    *,
    workers: Whole | None = None,
    scheduler: str | None = None,
    checkpoint: FilePath | None = None,
    progress: bool = False,
) -> Census:
    """Count the structures on `n` variables, and those that each grouping identifies uniquely.

    Parameters
    ----------
    n : int
        The number of variables, latents included.
    family : {"me", "me-all", "ur", "mixed"}
        SEM-MEs with any or all variables measured, SEM-URs, or both kinds with latent roots.
    workers : int or None
        The number of processes; -1 is every core. None is every core if the job is long enough to gain.
    scheduler : str, optional
        The address of a Dask scheduler to run on instead.
    checkpoint : path, optional
        A file that keeps the progress, and from which the same call resumes.
    progress : bool
        Whether to show a bar on standard error.

    Examples
    --------
    >>> found = tc.census(4, "ur")
    >>> found.total, found.unique_aog, found.unique_dog
    (93, 51, 54)
    """
    size = whole_number(n, "the number of variables", 1)
    require_choice(family, CensusFamily, "family")
    each = _SECONDS_PER_DAG / 10 ** FAMILIES[family].log_markings(min(size, _LARGEST_TIMED))
    count, limit, worth = partial(_count_shard, family), catalogue.CENSUS_VARIABLES, _WORTH_WORKERS
    if is_mixed := family == "mixed":
        count, limit, worth = partial(_count_mixed), catalogue.MIXED_CENSUS_VARIABLES, _MIXED_WORTH_WORKERS
        each = _SECONDS_PER_MIXED
    catalogue.require_within(limit, f"a census of {size:,} variables", size, family, each)
    tally = sweep(
        count,
        enumeration.shards(size, None, _SHARDS),
        RunOptions(workers, scheduler, checkpoint, progress).for_job(is_long=size >= worth),
        job={"task": "census", "number of variables": size, "family": family},
        counters=3 + is_mixed,
    )
    return Census(size, family, *tally.counts)
