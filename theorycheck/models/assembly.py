"""Gathers users' variables and edges one at a time, refusing contradictions as they arrive."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import sympy

from theorycheck import limits
from theorycheck.algebra.weights import WeightReader, weight_text
from theorycheck.errors import TheoryCheckError, quoted, unknown_name
from theorycheck.models.doubts import Doubts
from theorycheck.models.marks import KINDS, Mark, read_marks
from theorycheck.models.names import (
    clean_name,
    clean_names,
    edge_symbol_name,
    edge_text,
    fresh_name,
    name_text,
)

Edge = tuple[str, str]
_NOT_NUMBERS = ("NA", "NaN", "nan", "Inf", "inf")


class Assembly:
    """The parts of a model that is being read. `kinds()` and `edges()` finish it."""

    def __init__(self) -> None:
        self.notices: list[str] = []
        self.doubts = Doubts()
        self.roles: dict[str, tuple[str, ...]] = {}
        self._holds: dict[tuple[str, str], bool] = {}
        self._kinds: dict[str, str | None] = {}
        self._directed: dict[Edge, sympy.Expr | None] = {}
        self._bidirected: dict[Edge, sympy.Expr | None] = {}
        self._reader = WeightReader()
        self._finished = False

    def add_variable(self, name: object, kind: str | None = None) -> str:
        cleaned = clean_name(name)
        if cleaned not in self._kinds:
            self._kinds[cleaned] = None
            limits.enforce(len(self._kinds) + len(self._bidirected), limits.VARIABLES, "variables")
        if kind is not None:
            self.mark(cleaned, Mark(kind))
        return cleaned

    def mark(self, name: str, mark: Mark) -> None:
        """Give a known variable a kind or a role, or deny it one."""
        word, holds, doubt = mark
        if self._holds.setdefault((name, word), holds) != holds:
            raise TheoryCheckError(f"{name_text(name)} is marked both as {word} and as not {word}")
        if doubt and doubt not in self.notices:
            self.notices.append(doubt)
        if holds and word in KINDS:
            if (earlier := self._kinds[name]) not in (None, word):
                raise TheoryCheckError(f"{name_text(name)} is given two kinds: {earlier} and {word}")
            self._kinds[name] = word
        elif holds and word not in self.roles.get(name, ()):
            self.roles[name] = (*self.roles.get(name, ()), word)

    def describe(
        self, name: str, key: str, value: object, place: object, cosmetic: Collection[str] = ()
    ) -> None:
        """Take an attribute of a known variable. All but marks and `cosmetic` keys draw a notice."""
        marks = read_marks(key, value)
        for mark in marks or ():
            self.mark(name, mark)
        if marks is None and key not in cosmetic:
            self.doubts.ignore(key, place)
        elif marks is None:
            self.doubts.caption(str(value), place, name)

    def mark_all(self, *, measured: object, latent: object) -> None:
        """Give kinds to variables that are already there."""
        for kind, names in (("measured", measured), ("latent", latent)):
            for name in clean_names(names):
                if name not in self._kinds:
                    raise unknown_name(name, self._kinds, f"{kind} variable")
                self.add_variable(name, kind)

    def read_weight(self, weight: object, edge: Edge) -> sympy.Expr | None:
        try:
            return None if weight is None else self._reader.read(weight)
        except TheoryCheckError as error:
            raise type(error)(f"the weight of {edge_text(*edge)}: {error}") from None

    def add_edge(self, parent: object, child: object, weight: object = None) -> None:
        edge = (self.add_variable(parent), self.add_variable(child))
        self.connect(edge, self.read_weight(weight, edge))

    def connect(self, edge: Edge, weight: sympy.Expr | None, *, bidirected: bool = False) -> None:
        """Join two known variables with a weight from `read_weight`, directly or by a fresh latent."""
        table = self._bidirected if bidirected else self._directed
        if bidirected and edge[::-1] in table:
            edge = (edge[1], edge[0])
        earlier = table.get(edge)
        if edge[0] == edge[1] or (earlier is not None and weight is not None and weight != earlier):
            shown = _bidirected_text(edge) if bidirected else edge_text(*edge)
            if edge[0] == edge[1]:
                raise TheoryCheckError(f"{shown} is a self-loop, which an acyclic model cannot have")
            both = " and ".join(quoted(weight_text(value)) for value in (earlier, weight))
            raise TheoryCheckError(f"{shown} is given two different weights: {both}")
        table[edge] = earlier if weight is None else weight
        limits.enforce(len(self._directed), limits.EDGES, "edges")
        limits.enforce(len(self._kinds) + len(self._bidirected), limits.VARIABLES, "variables")

    def add_edges(self, edges: object) -> None:
        """Add a mapping from pairs to weights, or an iterable of pairs and triples."""
        shape = "(parent, child) or (parent, child, weight)"
        if isinstance(edges, str) or not isinstance(edges, Iterable):
            raise TheoryCheckError(f"edges must be a collection of {shape}; for text use tc.parse")
        items: Iterable[Any] = sorted(edges, key=str) if isinstance(edges, set | frozenset) else edges
        for item in items:
            sizes = (2,) if isinstance(edges, Mapping) else (2, 3)
            if not isinstance(item, tuple | list) or len(item) not in sizes:
                raise TheoryCheckError(f"the edge {quoted(item)} must be {shape}")
            self.add_edge(*item, *([edges[item]] if isinstance(edges, Mapping) else []))

    def kinds(self) -> dict[str, str]:
        self._finish()
        return {name: kind or "observed" for name, kind in self._kinds.items()}

    def edges(self) -> dict[Edge, sympy.Expr]:
        self._finish()
        return dict(self._directed)

    def _finish(self) -> None:
        if self._finished:
            return
        self._finished = True
        used = {name for edge in (*self._directed, *self._bidirected) for name in edge}
        self.notices += self.doubts.notices(self._kinds, used | {name for name, _ in self._holds})
        self.notices += [
            f"{name_text(name)} is a selection node, and the theory does not cover selection: "
            "every verdict is about the population before selection"
            for name, roles in self.roles.items()
            if "selected" in roles
        ]
        given = [weight for weight in (*self._directed.values(), *self._bidirected.values()) if weight]
        taken = {symbol.name for weight in given for symbol in weight.free_symbols}
        self.notices += [
            f"{name} in a weight is a plain symbol, not a missing or infinite number"
            for name in sorted(taken.intersection(_NOT_NUMBERS))
        ]
        covariances = self._add_fresh_latents()
        for edge in [edge for edge, weight in self._directed.items() if weight == 0]:
            self.notices.append(f"{edge_text(*edge)} has weight 0, so it is no edge")
            del self._directed[edge]
        self._name_missing_weights(taken)
        for (latent, first, second), covariance in covariances.items():
            self._directed[latent, second] = self._reader.read(covariance / self._directed[latent, first])

    def _add_fresh_latents(self) -> dict[tuple[str, str, str], sympy.Expr]:
        covariances = {}
        for pair, weight in self._bidirected.items():
            if weight == 0:
                self.notices.append(f"{_bidirected_text(pair)} has weight 0, so it is no edge")
                continue
            latent = fresh_name(f"H_{pair[0]}_{pair[1]}"[: limits.NAME_LENGTH - 10], self._kinds)
            self._kinds[latent] = "latent"
            self._directed.update({(latent, child): None for child in pair})
            if weight is not None:
                covariances[latent, *pair] = weight
                self.notices.append(
                    f"the weight of {_bidirected_text(pair)} is a covariance, so it fixes only the product "
                    f"of the two weights out of {name_text(latent)}"
                )
        self._bidirected.clear()
        return covariances

    def _name_missing_weights(self, taken: set[str]) -> None:
        # Sorted, and plain names before numbered ones, so that the order of the edges does not matter.
        clashes: dict[str, list[Edge]] = {}
        for edge in sorted(edge for edge, weight in self._directed.items() if weight is None):
            name = edge_symbol_name(*edge)
            if name in taken:
                clashes.setdefault(name, []).append(edge)
            else:
                taken.add(name)
                self._directed[edge] = sympy.Symbol(name)
        for stem, edges in clashes.items():
            for number, edge in enumerate(edges, start=2):
                name = fresh_name(f"{stem}_{number}", taken)
                taken.add(name)
                self._directed[edge] = sympy.Symbol(name)


def unoriented_edge(first: str, second: str, *, circle: bool = False) -> TheoryCheckError:
    """The error for an edge that only a CPDAG has or, with a `circle` mark, only a PAG."""
    fault = "has a circle mark, so it is partly undirected" if circle else "is undirected"
    return TheoryCheckError(
        f"the edge between {quoted(first)} and {quoted(second)} {fault}, as in a "
        f"{'PAG' if circle else 'CPDAG'}, which stands for many graphs; a model is one DAG, "
        "so give the edge a direction or a hidden common cause"
    )


def _bidirected_text(pair: Edge) -> str:
    return " <-> ".join(map(name_text, pair))
