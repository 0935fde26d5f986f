"""The structures that searches range over: their families, how many there are, and each one as a model.

A structure is a DAG laid out as a SEM-ME, with some vertices *marked* as measured or latent. A family
with both kinds marks the measured ones, and has a second mask for its latents.
A mixed graph has no marks, but `<->` and perhaps loops.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import comb, floor, lgamma, log, log10
from typing import Literal, NamedTuple, get_args

import sympy

from theorycheck.core import limits
from theorycheck.core.arguments import Kind, SearchFamily, Whole, flag, require_choice, whole_number
from theorycheck.core.blocks import count as counted
from theorycheck.core.errors import LimitError, TheoryCheckError, quoted
from theorycheck.core.results import Json
from theorycheck.core.witnesses import Part
from theorycheck.graphs import enumeration
from theorycheck.graphs.components import are_linked
from theorycheck.graphs.dag import Dag, bits, mask_of
from theorycheck.graphs.enumeration import Shape, Shard, distinct_subset_pairs, distinct_subsets
from theorycheck.identify.unknown.exceptions import models_on_exceptions
from theorycheck.identify.unknown.loci import PARTS
from theorycheck.models.model import Model, arcs_of, build_model, constraints_of, expanded, require_model
from theorycheck.models.names import edge_symbol_name, edge_text, name_text
from theorycheck.models.orientation import SEM_ME, SEM_UR, Orientation

# A large DAG has about this many sets of roots, counted from the census.
_SETS_OF_ROOTS = 3.1
# And about this many times as many mixed structures as SEM-MEs.
_MIXED_PER_ME = 0.9

CENSUS_VARIABLES = 9
MIXED_CENSUS_VARIABLES = 7
AUDIT_VARIABLES = 7
LISTED_VARIABLES = 12
LISTED_WITH_ARCS = 5
PATTERN_VARIABLES = 12
CLAIM_STRUCTURES = 10**8
CLUSTER_STRUCTURES = 10**10
SAMPLED_VARIABLES = 100
# Building a model takes about this long, so no claim is tested faster.
SECONDS_PER_MODEL = 5e-5

# Robinson (1973): there are about n! 2^C(n, 2) / (0.574 * 1.488^n) labelled DAGs.
_ROBINSON_FACTOR, _ROBINSON_BASE = 0.574, 1.488
# Estimates stop growing here, so that they stay within floating point.
_LARGEST_ESTIMATED = 10**6
_DIGITS_IN_FULL = 7
_UNITS = (("years", 31_557_600), ("days", 86_400), ("hours", 3_600), ("minutes", 60), ("seconds", 1))


# Enough shards to keep a cluster busy. Checkpoints count shards, so a change would turn stored ones away.
_SHARDS_PER_EDGE_COUNT = 400


@dataclass(frozen=True)
class StructureFamily:
    """Which vertices a family may mark, and how its structures are named, counted and drawn.

    Its variables are of the `kinds`. A DAG on n vertices has roughly
    `marking_factor * kinds_per_vertex ** n` markings. A strategy marks `marked_quarters` in four of its
    variables. `latents_beside` says where a family that marks measured variables may have latents too.
    With `has_arcs` its structures have `<->`.
    """

    description: str
    kinds: tuple[Kind, ...]
    orientation: Orientation = SEM_ME
    kinds_per_vertex: int = 1
    marking_factor: float = 1
    marked_quarters: int = 3
    marks_all: bool = False
    marks_only_sinks: bool = False
    latents_beside: Literal["roots", "anywhere"] | None = None
    needs_both: bool = False
    fewest_variables: int = 1
    has_arcs: bool = False
    has_loops: bool = False

    def markable(self, size: int, sinks: int) -> int:
        """The vertices that may be marked, in a DAG whose sinks are the mask `sinks`."""
        return sinks if self.marks_only_sinks else (1 << size) - 1

    def log_markings(self, size: int) -> float:
        return size * log10(self.kinds_per_vertex) + log10(self.marking_factor)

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


_ALL_KINDS = get_args(Kind)
FAMILIES: dict[SearchFamily, StructureFamily] = {
    "me": StructureFamily(
        "SEM-MEs with any variables measured", ("observed", "measured"), kinds_per_vertex=2
    ),
    "me-all": StructureFamily("SEM-MEs with every variable measured", ("measured",), marks_all=True),
    "ur": StructureFamily(
        "SEM-URs with any roots latent",
        ("observed", "latent"),
        SEM_UR,
        marking_factor=_SETS_OF_ROOTS,
        marked_quarters=1,
        marks_only_sinks=True,
    ),
    "mixed": StructureFamily(
        "a measured variable and a latent at least, and every latent a root",
        _ALL_KINDS,
        kinds_per_vertex=2,
        marking_factor=_MIXED_PER_ME,
        marked_quarters=2,
        latents_beside="roots",
        needs_both=True,
        fewest_variables=2,
    ),
    "any": StructureFamily(
        "DAGs with observed, measured and latent variables anywhere",
        _ALL_KINDS,
        kinds_per_vertex=3,
        marked_quarters=2,
        latents_beside="anywhere",
    ),
    "admg": StructureFamily("acyclic graphs of observed variables, with <->", ("observed",), has_arcs=True),
    "dmg": StructureFamily(
        "graphs of observed variables, with <-> and loops", ("observed",), has_arcs=True, has_loops=True
    ),
}


def family_text(family: SearchFamily) -> str:
    return f"family {family} ({FAMILIES[family].description})"


def require_faithfulness(family: SearchFamily) -> None:
    """Refuse a family to whose structures the paper's faithfulness does not apply."""
    if FAMILIES[family].has_arcs:
        raise TheoryCheckError(
            f"faithfulness is not defined for the family {family}: use ur, which has latents in place of <->"
        )


def log_count(size: int, family: SearchFamily) -> float:
    """Roughly the base-10 logarithm of the number of structures: within 30% from 6 variables on.

    It is Robinson's asymptotic number of labelled DAGs, over size!, times the choices of kinds and
    of `<->`. With loops it is the number of labelled graphs over size!.
    """
    size, rules = min(size, _LARGEST_ESTIMATED), FAMILIES[family]
    graphs = comb(size, 2) * log10(2) * (1 + rules.has_arcs + rules.has_loops)
    if rules.has_loops:
        return graphs - lgamma(size + 1) / log(10)
    return graphs - size * log10(_ROBINSON_BASE) - log10(_ROBINSON_FACTOR) + rules.log_markings(size)


def _rounded(logarithm: float) -> str:
    if logarithm < _DIGITS_IN_FULL:
        return f"{round(10**logarithm, min(0, 1 - floor(logarithm))):,.0f}"
    return f"{10 ** (logarithm % 1):.1f}e{floor(logarithm)}"


def require_within(limit: int, job: str, size: int, family: SearchFamily, seconds_each: float) -> None:
    """Refuse `job` on more than `limit` variables."""
    if size > limit:
        raise too_large(job, size, family, seconds_each, f"the limit is {limit} variables")


def too_large(job: str, size: int, family: SearchFamily, seconds_each: float, advice: str) -> LimitError:
    """The refusal of a job on `size` variables, with an estimate of what it would take."""
    count = log_count(size, family)
    seconds = count + log10(seconds_each)
    unit, length = next((unit for unit in _UNITS if seconds >= log10(2 * unit[1])), _UNITS[-1])
    amount = "about" if size <= _LARGEST_ESTIMATED else "more than"
    return LimitError(
        f"{job} is too large: there are {amount} {_rounded(count)} structures of that size, which would "
        f"take an estimated {_rounded(seconds - log10(length))} {unit} on one core; {advice}"
    )


def _require_in_family(model: Model, family: SearchFamily) -> None:
    rules, nowhere = FAMILIES[family], f"which no structure in {family_text(family)} has"
    if model.loops and not rules.has_loops:
        raise TheoryCheckError(f"the pattern has a loop, {nowhere}")
    if constraints_of(model):
        raise TheoryCheckError(f"the pattern has fixed, tied or constrained parameters, {nowhere}")
    for name, kind in model.kinds.items():
        if kind not in rules.kinds:
            raise TheoryCheckError(f"the pattern has the {kind} variable {name_text(name)}, {nowhere}")
    for edge in model.edges if rules.latents_beside != "anywhere" else ():
        if model.kinds[edge[1]] == "latent":
            raise TheoryCheckError(f"the pattern has an edge into a latent, {edge_text(*edge)}, {nowhere}")


def _matching_order(model: Model) -> list[str]:
    """Each variable has as many edges to the earlier ones as can be, so that a bad match is soon dropped."""
    edges = [*model.edges, *arcs_of(model)]
    near = {name: {end for edge in edges if name in edge for end in edge} for name in model.variables}
    order: list[str] = []
    while rest := near.keys() - order:
        order.append(max(rest, key=lambda name: (len(near[name] - rest), len(near[name]), name)))
    return order


@dataclass(frozen=True)
class Pattern:
    """A graph to look for. Its `edges` and `arcs` join places in `kinds`, laid out as the family's are."""

    text: str
    kinds: tuple[str, ...]
    edges: tuple[tuple[int, int], ...]
    arcs: tuple[int, ...]

    @staticmethod
    def checked(model: Model, family: SearchFamily) -> "Pattern":
        require_model(model)
        model = model if FAMILIES[family].has_arcs else expanded(model)
        limits.enforce(len(model.kinds), PATTERN_VARIABLES, "variables in a pattern")
        _require_in_family(model, family)
        order, edge = _matching_order(model), FAMILIES[family].orientation.edge
        joined = {name for pair in model.edges for name in pair}
        statements = [
            name_text(name) if kind == "observed" else f"{name_text(name)} [{kind}]"
            for name, kind in model.kinds.items()
            if kind != "observed" or name not in joined
        ]
        statements += (edge_text(*pair) for pair in model.edges)
        statements += (" <-> ".join(map(name_text, pair)) for pair in arcs_of(model))
        return Pattern(
            "; ".join(statements),
            tuple(model.kinds[name] for name in order),
            tuple(edge(order.index(parent), order.index(child)) for parent, child in model.edges),
            tuple(mask_of(map(order.index, pair)) for pair in arcs_of(model)),
        )

    def is_in(self, structure: "Structure") -> bool:
        """Whether distinct vertices of the same kinds have all its edges: subgraph search by backtracking."""
        dag, kinds = Dag(structure.parents), structure.kinds
        if any(kinds.count(kind) < self.kinds.count(kind) for kind in self.kinds):
            return False
        of_kind = {kind: mask_of(v for v, its in enumerate(kinds) if its == kind) for kind in set(self.kinds)}
        budget = limits.Budget(limits.SEARCH_BUDGET, "steps to look for the pattern in one structure")

        def extends(matched: tuple[int, ...]) -> bool:
            budget.spend()
            place = len(matched)
            if any(
                mask_of(matched[end] for end in bits(arc)) not in structure.arcs
                for arc in self.arcs
                if arc.bit_length() == place
            ):
                return False
            if place == len(self.kinds):
                return True
            options = of_kind[self.kinds[place]] & ~mask_of(matched)
            for parent, child in self.edges:
                if parent < child == place:
                    options &= dag.children[matched[parent]]
                elif child < parent == place:
                    options &= dag.parents[matched[child]]
            return any(extends((*matched, vertex)) for vertex in bits(options))

        return extends(())


@lru_cache(maxsize=16_384)
def _edge_symbol(parent: str, child: str) -> sympy.Symbol:
    return sympy.Symbol(edge_symbol_name(parent, child))


@lru_cache(maxsize=4096)
def _variables(
    family: SearchFamily, size: int, marked: int, latent: int
) -> tuple[list[str], dict[str, Kind]]:
    """The name of each vertex, and the kind of each name in the model's causal order."""
    orientation = (rules := FAMILIES[family]).orientation
    letters = {"observed": "Y" if "measured" in rules.kinds else "X", "measured": "Z", "latent": "H"}
    kinds: dict[str, Kind] = {}
    for number, vertex in enumerate(orientation.ordered(range(size)), 1):
        kind = orientation.leaf_kind if marked >> vertex & 1 else "observed"
        if latent >> vertex & 1:
            kind = "latent"
        kinds[f"{letters[kind]}{number}"] = kind
    return orientation.ordered(kinds), kinds


class Structure(NamedTuple):
    """A DAG in the orientation of a SEM-ME, which a SEM-UR reverses, and its measured or latent vertices.

    In a family with both kinds, `marked` are the measured ones and `latent` the others. A mixed graph has
    `arcs`, each the mask of the ends of a `<->`, and its `parents` may form loops.
    """

    family: SearchFamily
    parents: tuple[int, ...]
    marked: int
    latent: int = 0
    arcs: tuple[int, ...] = ()

    @property
    def kinds(self) -> list[str]:
        """The kind of each vertex."""
        names, kinds = _variables(self.family, len(self.parents), self.marked, self.latent)
        return [kinds[name] for name in names]

    @property
    def leaves(self) -> int:
        """The u-leaves, or the latents."""
        return self.marked & Dag(self.parents).sinks

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The edges, in the order in which the model lists them."""
        pairs = [(parent, child) for child, parents in enumerate(self.parents) for parent in bits(parents)]
        # By child and then by parent, as the model sees them.
        return sorted(pairs, reverse=True) if FAMILIES[self.family].orientation is SEM_UR else pairs

    def is_connected(self) -> bool:
        return are_linked([*(parents | 1 << child for child, parents in enumerate(self.parents)), *self.arcs])

    def is_separable(self) -> bool:
        """Whether it is at generic weights, which is when each latent has two children."""
        if FAMILIES[self.family].orientation is SEM_UR:
            return all(self.parents[vertex].bit_count() > 1 for vertex in bits(self.marked))
        return all(sum(mask >> vertex & 1 for mask in self.parents) > 1 for vertex in bits(self.latent))

    def legal(self) -> "Structure":
        """Any DAG and marks, with the edges dropped or the marks added that make them one of the family."""
        family, parents, marked, latent, arcs = self
        rules, last = FAMILIES[family], 1 << len(parents) - 1
        if rules.has_arcs:
            return Structure(family, tuple(mask & ~(1 << v) for v, mask in enumerate(parents)), 0, 0, arcs)
        if rules.marks_only_sinks:
            parents = tuple(mask & ~marked for mask in parents)
        if rules.needs_both and not (latent and marked & ~latent):
            latent = latent & ~last or 1
            marked = marked & ~latent or last
        if rules.latents_beside == "roots":
            parents = tuple(0 if latent >> vertex & 1 else mask for vertex, mask in enumerate(parents))
        return Structure(family, parents, 2 * last - 1 if rules.marks_all else marked & ~latent, latent)

    def model(self, weights: Sequence[sympy.Expr] | None = None) -> Model:
        """The model, numbered in causal order, with non-zero `weights` for `pairs` or a symbol on each."""
        names, kinds = _variables(self.family, len(self.parents), self.marked, self.latent)
        edge = FAMILIES[self.family].orientation.edge
        edges = [edge(names[parent], names[child]) for parent, child in self.pairs]
        if weights is None:
            weights = [_edge_symbol(*edge) for edge in edges]
        arcs = {(names[first], names[second]): None for first, second in map(bits, self.arcs)}
        weighted = dict(zip(edges, weights, strict=True))
        return build_model(kinds, weighted, feedback=FAMILIES[self.family].has_loops, arcs=arcs)


def _wanted(value: object, role: str) -> bool | None:
    try:
        return None if value is None else flag(value, role)
    except TheoryCheckError:
        raise TheoryCheckError(f"{role} must be True, False or None, not {quoted(value)}") from None


@dataclass(frozen=True)
class StructureFilter:
    """A family and the filters on it; None lets both answers through."""

    family: SearchFamily
    latents: int | None = None
    connected: bool | None = None
    separable: bool | None = None
    containing: Pattern | None = None

    @staticmethod
    def checked(
        family: SearchFamily,
        latents: Whole | None,
        connected: bool | None,
        separable: bool | None,
        containing: Model | None,
    ) -> "StructureFilter":
        """The filter that a user's arguments ask for."""
        require_choice(family, SearchFamily, "family")
        count = None if latents is None else whole_number(latents, "the number of latents")
        if count and "latent" not in FAMILIES[family].kinds:
            raise TheoryCheckError(f"the family {family} has no latents: use the family ur, mixed or any")
        pattern = None if containing is None else Pattern.checked(containing, family)
        return StructureFilter(
            family, count, _wanted(connected, "connected"), _wanted(separable, "separable"), pattern
        )

    def __str__(self) -> str:
        words = [family_text(self.family)]
        if self.latents is not None:
            words.append(counted(self.latents, "latent"))
        for name, wanted in (("connected", self.connected), ("separable", self.separable)):
            if wanted is not None:
                words.append(name if wanted else f"not {name}")
        if self.containing is not None:
            words.append(f"containing {{{self.containing.text}}}")
        return ", ".join(words)

    def to_job(self) -> Json:
        """What a checkpoint must match."""
        return vars(self) | {"containing": self.containing and self.containing.text}

    def admits(self, structure: Structure) -> bool:
        return (
            (self.latents is None or structure.kinds.count("latent") == self.latents)
            and (self.separable is None or structure.is_separable() == self.separable)
            and (self.connected is None or structure.is_connected() == self.connected)
            and (self.containing is None or self.containing.is_in(structure))
        )

    def structures(self, shard: Shard) -> Iterator[Structure]:
        rules = FAMILIES[self.family]
        kinds, edges = (self.containing.kinds, self.containing.edges) if self.containing else ((), ())
        fewest_edges = max(len(edges), shard.size - 1 if self.connected else 0)
        if shard.size < len(kinds) or (shard.edges is not None and shard.edges < fewest_edges):
            return
        if rules.has_arcs:
            graphs = enumeration.mixed_graphs(shard, rules.has_loops)
            yield from filter(self.admits, (Structure(self.family, p, 0, 0, arcs) for p, arcs in graphs))
            return
        for shape in enumeration.shapes(shard):
            found = (Structure(self.family, shape.parents, *marks) for marks in rules.markings(shape))
            yield from filter(self.admits, found)


@lru_cache(maxsize=256)
def exceptional_weights(
    structure: Structure, parts: frozenset[Part] = frozenset(PARTS)
) -> tuple[tuple[sympy.Expr, ...], ...]:
    """Weights for `structure.model` on each exception of `parts`."""
    return tuple(tuple(model.edges.values()) for model in models_on_exceptions(structure.model(), parts))


def shards_by_edges(least: int, most: int, family: SearchFamily) -> list[Shard]:
    """The graphs on `least` to `most` vertices, by vertices and then edges."""
    if (rules := FAMILIES[family]).has_arcs:
        return [s for size in range(least, most + 1) for s in enumeration.mixed_shards(size, rules.has_loops)]
    return [
        shard
        for size in range(least, most + 1)
        for edges in range(comb(size, 2) + 1)
        for shard in enumeration.shards(size, edges, _SHARDS_PER_EDGE_COUNT)
    ]


def structures(
    n: Whole,
    family: SearchFamily,
    *,
    latents: Whole | None = None,
    connected: bool | None = None,
    separable: bool | None = None,
    containing: Model | None = None,
) -> Iterator[Model]:
    """Every model on `n` variables once up to isomorphism, from the fewest edges (`<->` too) to the most.

    Parameters
    ----------
    n : int
        The number of variables, latents included.
    family : {"me", "me-all", "ur", "mixed", "any", "admg", "dmg"}
        SEM-MEs with any or all variables measured, SEM-URs, both kinds with latent roots, or any DAG; or
        observed variables with `<->`, and in "dmg" with loops too.
    latents : int, optional
        Keep only the structures with this many latents.
    connected : bool, optional
        Keep only the graphs that are, or are not, connected when directions are ignored.
    separable : bool, optional
        Keep only the structures that are, or are not, separable at generic weights.
    containing : Model, optional
        Keep only the graphs that have its edges, and perhaps more, among variables of the same kinds.

    Returns
    -------
    iterator of Model
        Made lazily, with a symbol of its own on each edge.

    Examples
    --------
    >>> next(tc.structures(3, "ur", latents=1, separable=True))
    tc.parse('H1 [latent]; H1 -> X2; H1 -> X3')
    """
    size = whole_number(n, "the number of variables", 1)
    wanted = StructureFilter.checked(family, latents, connected, separable, containing)
    job = f"a list for {size:,} variables"
    limit = LISTED_WITH_ARCS if FAMILIES[family].has_arcs else LISTED_VARIABLES
    require_within(limit, job, size, family, SECONDS_PER_MODEL)
    shards = shards_by_edges(size, size, family)
    return (found.model() for shard in shards for found in wanted.structures(shard))
