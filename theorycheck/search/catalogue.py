"""Every structure once, up to isomorphism, as models."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import comb
from operator import itemgetter
from typing import NamedTuple

import sympy

from theorycheck.arguments import Kind, SearchFamily, Whole, flag, require_choice, whole_number
from theorycheck.errors import TheoryCheckError, quoted
from theorycheck.graphs import enumeration
from theorycheck.graphs.dag import bits
from theorycheck.graphs.enumeration import Shard
from theorycheck.graphs.reachability import linked
from theorycheck.graphs.symmetry import distinct_subsets
from theorycheck.identify.unknown.assumptions.loci import PARTS
from theorycheck.identify.unknown.exceptions import models_on_exceptions
from theorycheck.models.model import Model, build_model
from theorycheck.models.names import edge_symbol_name
from theorycheck.search import sizes
from theorycheck.search.families import FAMILIES, family_text
from theorycheck.witnesses import Part

# Enough shards to keep a cluster busy. Checkpoints count shards, so a change would turn stored ones away.
_SHARDS_PER_EDGE_COUNT = 400


@lru_cache(maxsize=16_384)
def _edge_symbol(parent: str, child: str) -> sympy.Symbol:
    return sympy.Symbol(edge_symbol_name(parent, child))


@lru_cache(maxsize=4096)
def _variables(family: SearchFamily, size: int, marked: int) -> tuple[list[str], dict[str, Kind]]:
    """The name of each vertex, and the kind of each name in the model's causal order."""
    rules = FAMILIES[family]
    numbers = rules.orientation.ordered(range(1, size + 1))
    names = [f"{rules.letters[marked >> vertex & 1]}{number}" for vertex, number in enumerate(numbers)]
    order = rules.orientation.ordered(range(size))
    return names, {names[v]: rules.marked_kind if marked >> v & 1 else "observed" for v in order}


class Structure(NamedTuple):
    """A DAG in the orientation of a SEM-ME, which a SEM-UR reverses, and its measured or latent vertices."""

    family: SearchFamily
    parents: tuple[int, ...]
    marked: int

    @property
    def leaves(self) -> int:
        """The u-leaves, or the latents."""
        leaves = self.marked
        for parents in self.parents:
            leaves &= ~parents
        return leaves

    @property
    def latent_count(self) -> int:
        return self.marked.bit_count() if FAMILIES[self.family].has_latents else 0

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The edges, in the order in which the model lists them."""
        pairs = [(parent, child) for child, parents in enumerate(self.parents) for parent in bits(parents)]
        orientation = FAMILIES[self.family].orientation
        # By child and then by parent, as the model sees them.
        return orientation.ordered(sorted(pairs, key=itemgetter(*orientation.edge(1, 0))))

    def is_connected(self) -> bool:
        reached = linked(1, (parents | 1 << child for child, parents in enumerate(self.parents)))
        return reached.bit_count() == len(self.parents)

    def is_separable(self) -> bool:
        """Whether it is at generic weights: a SEM-ME always is, a SEM-UR if each latent has two children."""
        needed = FAMILIES[self.family].parents_to_separate
        return all(self.parents[vertex].bit_count() >= needed for vertex in bits(self.marked))

    def model(self, weights: Sequence[sympy.Expr] | None = None) -> Model:
        """The model, numbered in causal order, with non-zero `weights` for `pairs` or a symbol on each."""
        names, kinds = _variables(self.family, len(self.parents), self.marked)
        edge = FAMILIES[self.family].orientation.edge
        edges = [edge(names[parent], names[child]) for parent, child in self.pairs]
        if weights is None:
            weights = [_edge_symbol(*edge) for edge in edges]
        return build_model(dict(kinds), dict(zip(edges, weights, strict=True)))

    def canonical_kinds(self) -> "Structure":
        """The structure with only its u-leaves marked, which has the same mixing matrix and exceptions."""
        return self._replace(marked=self.leaves)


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

    @staticmethod
    def checked(
        family: SearchFamily, latents: Whole | None, connected: bool | None, separable: bool | None
    ) -> "StructureFilter":
        """The filter that a user's arguments ask for."""
        require_choice(family, SearchFamily, "family")
        count = None if latents is None else whole_number(latents, "the number of latents")
        if count and not FAMILIES[family].has_latents:
            raise TheoryCheckError(f"the family {family} has no latents: use the family ur")
        return StructureFilter(
            family, count, _wanted(connected, "connected"), _wanted(separable, "separable")
        )

    def __str__(self) -> str:
        words = [family_text(self.family)]
        if self.latents is not None:
            words.append(f"{self.latents} latent{'s' * (self.latents != 1)}")
        for name, wanted in (("connected", self.connected), ("separable", self.separable)):
            words += [] if wanted is None else [name if wanted else f"not {name}"]
        return ", ".join(words)

    def admits(self, structure: Structure) -> bool:
        return (
            (self.latents is None or structure.latent_count == self.latents)
            and (self.separable is None or structure.is_separable() == self.separable)
            and (self.connected is None or structure.is_connected() == self.connected)
        )

    def structures(self, shard: Shard) -> Iterator[Structure]:
        rules = FAMILIES[self.family]
        if self.connected and shard.edges is not None and shard.edges < shard.size - 1:
            return
        for shape in enumeration.shapes(shard):
            markable = rules.markable(shard.size, shape.sink_mask)
            choices = [markable] if rules.marks_all else distinct_subsets(markable, shape.automorphisms)
            yield from filter(self.admits, (Structure(self.family, shape.parents, mask) for mask in choices))


@lru_cache(maxsize=256)
def exceptional_weights(
    structure: Structure, parts: frozenset[Part] = frozenset(PARTS)
) -> tuple[tuple[sympy.Expr, ...], ...]:
    """Weights for `structure.model` on each exception of `parts`."""
    return tuple(tuple(model.edges.values()) for model in models_on_exceptions(structure.model(), parts))


def shards_by_edges(least: int, most: int, *, split: int = _SHARDS_PER_EDGE_COUNT) -> list[Shard]:
    """The DAGs on `least` to `most` vertices, by vertices and then edges, in at most `split` shards each."""
    return [
        shard
        for size in range(least, most + 1)
        for edges in range(comb(size, 2) + 1)
        for shard in enumeration.shards(size, edges, split)
    ]


def structures(
    n: Whole,
    family: SearchFamily,
    *,
    latents: Whole | None = None,
    connected: bool | None = None,
    separable: bool | None = None,
) -> Iterator[Model]:
    """Every model on `n` variables once up to isomorphism, from the fewest edges to the most.

    Parameters
    ----------
    n : int
        The number of variables, latents included.
    family : {"me", "me-all", "ur"}
        SEM-MEs with any variables measured, SEM-MEs with all measured, or SEM-URs with any roots latent.
    latents : int, optional
        Keep only the SEM-URs with this many latents.
    connected : bool, optional
        Keep only the graphs that are, or are not, connected when directions are ignored.
    separable : bool, optional
        Keep only the structures that are, or are not, separable at generic weights.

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
    wanted = StructureFilter.checked(family, latents, connected, separable)
    job = f"a list for {size:,} variables"
    sizes.require_within(sizes.LISTED_VARIABLES, job, size, family, sizes.SECONDS_PER_MODEL)
    shards = shards_by_edges(size, size, split=1)
    return (found.model() for shard in shards for found in wanted.structures(shard))
