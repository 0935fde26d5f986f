"""Every structure once, up to isomorphism, as models."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import comb
from operator import itemgetter
from typing import Any, NamedTuple

import sympy

from theorycheck.core.arguments import Kind, SearchFamily, Whole, flag, require_choice, whole_number
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.core.witnesses import Part
from theorycheck.graphs import enumeration
from theorycheck.graphs.dag import Dag, bits
from theorycheck.graphs.enumeration import Shard
from theorycheck.graphs.reachability import linked
from theorycheck.identify.unknown.assumptions.loci import PARTS
from theorycheck.identify.unknown.exceptions import models_on_exceptions
from theorycheck.models.model import Model, build_model
from theorycheck.models.names import edge_symbol_name
from theorycheck.search import sizes
from theorycheck.search.families import FAMILIES, family_text
from theorycheck.search.patterns import Pattern

# Enough shards to keep a cluster busy. Checkpoints count shards, so a change would turn stored ones away.
_SHARDS_PER_EDGE_COUNT = 400


@lru_cache(maxsize=16_384)
def _edge_symbol(parent: str, child: str) -> sympy.Symbol:
    return sympy.Symbol(edge_symbol_name(parent, child))


@lru_cache(maxsize=4096)
def _variables(
    family: SearchFamily, size: int, marked: int, latent: int
) -> tuple[list[str], dict[str, Kind]]:
    """The name of each vertex, and the kind of each name in the model's causal order."""
    rules = FAMILIES[family]
    numbers = rules.orientation.ordered(range(1, size + 1))
    marks = [2 if latent >> vertex & 1 else marked >> vertex & 1 for vertex in range(size)]
    letters = rules.letters + "H"
    kinds: tuple[Kind, ...] = ("observed", rules.marked_kind, "latent")
    names = [f"{letters[mark]}{number}" for mark, number in zip(marks, numbers, strict=True)]
    return names, {names[v]: kinds[marks[v]] for v in rules.orientation.ordered(range(size))}


class Structure(NamedTuple):
    """A DAG in the orientation of a SEM-ME, which a SEM-UR reverses, and its measured or latent vertices.

    In a family with both kinds, `marked` are the measured ones and `latent` the others.
    """

    family: SearchFamily
    parents: tuple[int, ...]
    marked: int
    latent: int = 0

    @property
    def kinds(self) -> list[Kind]:
        """The kind of each vertex."""
        names, kinds = _variables(self.family, len(self.parents), self.marked, self.latent)
        return [kinds[name] for name in names]

    @property
    def leaves(self) -> int:
        """The u-leaves, or the latents."""
        leaves = self.marked
        for parents in self.parents:
            leaves &= ~parents
        return leaves

    @property
    def latent_count(self) -> int:
        return self.kinds.count("latent")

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
        """Whether it is at generic weights, which is when each latent has two children."""
        needed = FAMILIES[self.family].parents_to_separate
        if any(sum(mask >> vertex & 1 for mask in self.parents) < 2 for vertex in bits(self.latent)):
            return False
        return all(self.parents[vertex].bit_count() >= needed for vertex in bits(self.marked))

    def model(self, weights: Sequence[sympy.Expr] | None = None) -> Model:
        """The model, numbered in causal order, with non-zero `weights` for `pairs` or a symbol on each."""
        names, kinds = _variables(self.family, len(self.parents), self.marked, self.latent)
        edge = FAMILIES[self.family].orientation.edge
        edges = [edge(names[parent], names[child]) for parent, child in self.pairs]
        if weights is None:
            weights = [_edge_symbol(*edge) for edge in edges]
        return build_model(dict(kinds), dict(zip(edges, weights, strict=True)))

    def canonical_kinds(self) -> "Structure":
        """The structure with only its u-leaves marked, which has the same mixing matrix and exceptions."""
        # Beside latents, the last measured variable decides which parts of faithfulness are examined.
        return self if self.latent else self._replace(marked=self.leaves)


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
        if count and not FAMILIES[family].has_latents:
            raise TheoryCheckError(f"the family {family} has no latents: use the family ur, mixed or any")
        pattern = None if containing is None else Pattern.checked(containing, family)
        return StructureFilter(
            family, count, _wanted(connected, "connected"), _wanted(separable, "separable"), pattern
        )

    def __str__(self) -> str:
        words = [family_text(self.family)]
        if self.latents is not None:
            words.append(f"{self.latents} latent{'s' * (self.latents != 1)}")
        for name, wanted in (("connected", self.connected), ("separable", self.separable)):
            words += [] if wanted is None else [name if wanted else f"not {name}"]
        if self.containing is not None:
            words.append(f"containing {{{self.containing.text}}}")
        return ", ".join(words)

    def to_job(self) -> dict[str, Any]:
        """What a checkpoint must match."""
        return vars(self) | {"containing": self.containing and self.containing.text}

    def admits(self, structure: Structure) -> bool:
        return (
            (self.latents is None or structure.latent_count == self.latents)
            and (self.separable is None or structure.is_separable() == self.separable)
            and (self.connected is None or structure.is_connected() == self.connected)
            and (self.containing is None or self.containing.is_in(Dag(structure.parents), structure.kinds))
        )

    def structures(self, shard: Shard) -> Iterator[Structure]:
        rules = FAMILIES[self.family]
        kinds, edges = (self.containing.kinds, self.containing.edges) if self.containing else ((), ())
        fewest_edges = max(len(edges), shard.size - 1 if self.connected else 0)
        if shard.size < len(kinds) or (shard.edges is not None and shard.edges < fewest_edges):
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
    containing: Model | None = None,
) -> Iterator[Model]:
    """Every model on `n` variables once up to isomorphism, from the fewest edges to the most.

    Parameters
    ----------
    n : int
        The number of variables, latents included.
    family : {"me", "me-all", "ur", "mixed", "any"}
        SEM-MEs with any or all variables measured, SEM-URs, both kinds with latent roots, or any DAG.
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
    sizes.require_within(sizes.LISTED_VARIABLES, job, size, family, sizes.SECONDS_PER_MODEL)
    shards = shards_by_edges(size, size, split=1)
    return (found.model() for shard in shards for found in wanted.structures(shard))
