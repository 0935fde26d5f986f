"""Every structure once, up to isomorphism, as models."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import comb
from typing import NamedTuple

import sympy

from theorycheck.errors import TheoryCheckError, quoted
from theorycheck.graphs import enumeration
from theorycheck.graphs.dag import bits
from theorycheck.graphs.enumeration import Shard
from theorycheck.graphs.symmetry import distinct_subsets
from theorycheck.identify.unknown.assumptions.loci import PARTS
from theorycheck.identify.unknown.exceptions import models_on_exceptions
from theorycheck.models.model import Model, build_model
from theorycheck.models.names import edge_symbol_name
from theorycheck.search import sizes


@lru_cache(maxsize=16_384)
def _edge_symbol(parent: str, child: str) -> sympy.Symbol:
    return sympy.Symbol(edge_symbol_name(parent, child))


class Structure(NamedTuple):
    """A DAG in the orientation of a SEM-ME, which a SEM-UR reverses, and its measured or latent vertices."""

    family: str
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
    def pairs(self) -> list[tuple[int, int]]:
        """The edges, in the order in which the model lists them."""
        pairs = [(parent, child) for child, parents in enumerate(self.parents) for parent in bits(parents)]
        return sorted(pairs, reverse=True) if self.family == "ur" else pairs

    def is_connected(self) -> bool:
        reached, before = 1, 0
        while reached != before:
            before = reached
            for child, parents in enumerate(self.parents):
                if (parents | 1 << child) & reached:
                    reached |= parents | 1 << child
        return reached.bit_count() == len(self.parents)

    def is_separable(self) -> bool:
        """Whether it is at generic weights: a SEM-ME always is, a SEM-UR if each latent has two children."""
        return self.family != "ur" or all(self.parents[v].bit_count() > 1 for v in bits(self.marked))

    def model(self, weights: Sequence[sympy.Expr] | None = None) -> Model:
        """The model, numbered in causal order, with non-zero `weights` for `pairs` or a symbol on each."""
        size = len(self.parents)
        if self.family == "ur":
            names = [f"{'XH'[self.marked >> v & 1]}{size - v}" for v in range(size)]
            kinds = {name: "latent" if name[0] == "H" else "observed" for name in reversed(names)}
            edges = [(names[child], names[parent]) for parent, child in self.pairs]
        else:
            names = [f"{'YZ'[self.marked >> v & 1]}{v + 1}" for v in range(size)]
            kinds = {name: "measured" if name[0] == "Z" else "observed" for name in names}
            edges = [(names[parent], names[child]) for parent, child in self.pairs]
        if weights is None:
            weights = [_edge_symbol(*edge) for edge in edges]
        return build_model(kinds, dict(zip(edges, weights, strict=True)))

    def canonical_kinds(self) -> "Structure":
        """The structure with only its u-leaves marked, which has the same mixing matrix and exceptions."""
        return self._replace(marked=self.leaves)


@dataclass(frozen=True)
class Selection:
    """A family and the filters on it; None lets both answers through."""

    family: str
    latents: int | None = None
    connected: bool | None = None
    separable: bool | None = None

    def __post_init__(self) -> None:
        sizes.require_family(self.family)
        if self.latents is not None:
            object.__setattr__(self, "latents", sizes.whole_number(self.latents, "the number of latents", 0))
            if self.latents and self.family != "ur":
                raise TheoryCheckError(f"the family {self.family} has no latents: use the family ur")
        for role, value in (("connected", self.connected), ("separable", self.separable)):
            if value is not None and not isinstance(value, bool):
                raise TheoryCheckError(f"{role} must be True, False or None, not {quoted(value)}")

    def admits(self, structure: Structure) -> bool:
        return (
            (self.latents is None or self.family != "ur" or structure.marked.bit_count() == self.latents)
            and (self.separable is None or structure.is_separable() == self.separable)
            and (self.connected is None or structure.is_connected() == self.connected)
        )

    def structures(self, shard: Shard) -> Iterator[Structure]:
        everything = (1 << shard.size) - 1
        if self.connected and shard.edges is not None and shard.edges < shard.size - 1:
            return
        for shape in enumeration.shapes(shard):
            choices: Iterable[int] = [everything]
            if self.family != "me-all":
                markable = shape.sink_mask if self.family == "ur" else everything
                choices = distinct_subsets(markable, shape.automorphisms)
            yield from filter(self.admits, (Structure(self.family, shape.parents, mask) for mask in choices))


@lru_cache(maxsize=256)
def exceptional_weights(
    structure: Structure, parts: frozenset[str] = frozenset(PARTS)
) -> tuple[tuple[sympy.Expr, ...], ...]:
    """Weights for `structure.model` on each exception of `parts`."""
    return tuple(tuple(model.edges.values()) for model in models_on_exceptions(structure.model(), parts))


def shards_by_edges(size: int, most: int) -> list[Shard]:
    """The DAGs on `size` vertices by number of edges, in at most `most` shards for each number."""
    return [shard for edges in range(comb(size, 2) + 1) for shard in enumeration.shards(size, edges, most)]


def structures(
    n: int,
    family: str,
    *,
    latents: int | None = None,
    connected: bool | None = None,
    separable: bool | None = None,
) -> Iterator[Model]:
    """Every model on `n` variables once up to isomorphism, lazily, from the fewest edges to the most.

    `family` is "me", "me-all" (every variable measured) or "ur". Each edge has a symbol of its own.
    `latents` keeps the SEM-URs with that many; `connected` and `separable` keep those that are, or are not.
    """
    n = sizes.whole_number(n, "the number of variables")
    selection = Selection(family, latents, connected, separable)
    if n > sizes.LISTED_VARIABLES:
        advice = f"the limit is {sizes.LISTED_VARIABLES} variables"
        raise sizes.too_large(f"a list for {n:,} variables", n, family, sizes.SECONDS_PER_MODEL, advice)
    return (found.model() for shard in shards_by_edges(n, 1) for found in selection.structures(shard))
