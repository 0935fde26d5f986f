"""Gathers users' variables and edges one at a time, refusing contradictions as they arrive."""

from collections.abc import Collection, Iterable, Mapping
from itertools import starmap
from typing import Any

import sympy

from theorycheck.algebra.weights import WeightReader, weight_text
from theorycheck.core import limits
from theorycheck.core.arguments import pairs
from theorycheck.core.errors import TheoryCheckError, quoted, unknown_name
from theorycheck.models.constrained.knowledge import StatedConstraints, by_parameter, require_sound
from theorycheck.models.constrained.text import fixed_arcs, parameter_text, read_assumed, term_text
from theorycheck.models.constraints import (
    Constraint,
    Edge as Edge,
    Stated,
    StatedWeights,
    covariance,
    parameters_in,
)
from theorycheck.models.contents import Contents, GaussianMarks
from theorycheck.models.doubts import Doubts
from theorycheck.models.language.places import placed
from theorycheck.models.looks import LOOK_KEYS, Looks
from theorycheck.models.marks import GAUSSIAN_ERROR, GAUSSIAN_MARKS, KINDS, Mark, read_marks
from theorycheck.models.names import (
    Names,
    arc_text,
    clean_name,
    clean_names,
    edge_symbol_name,
    edge_text,
    fresh_name,
    name_text,
)
from theorycheck.models.text import own_symbol_edges, tie_labels

_NOT_NUMBERS = {"NA", "NaN", "nan", "Inf", "inf"}


class Assembly:
    """The parts of a model that is being read. `finish()` gives its contents.

    A format that cannot say whether `feedback` is meant `notes_loops`: it takes each with a notice.
    """

    def __init__(self, *, feedback: bool = False, notes_loops: bool = False) -> None:
        self.feedback, self.notes_loops = feedback or notes_loops, notes_loops
        # The one that a text states, which decides what a variance means.
        self.format: object = None
        self.knowledge = StatedConstraints()
        self.definitions: dict[str, Constraint] = {}
        self.places: dict[Edge, object] = {}
        self.looks = Looks({}, {})
        self.lone: dict[str, None] = {}
        self.notices: list[str] = []
        self.doubts = Doubts()
        self.roles: dict[str, Names] = {}
        # Whether each (variable, mark) was said to hold.
        self.holds: dict[tuple[str, str], bool] = {}
        self._gaussian: dict[tuple[str, str], object] = {}
        # A kind that is not stated is "".
        self.kinds: dict[str, str] = {}
        self.directed: StatedWeights = {}
        self.bidirected: StatedWeights = {}
        self._reader = WeightReader()
        self._earlier = Contents({}, {})

    def start_from(self, old: Contents) -> None:
        """Take a model's parts, whose kinds and weights hold unless others are given."""
        edges, constraints = old.edges, old.constraints
        self._earlier = old
        self.kinds, self.directed = dict.fromkeys(old.kinds, ""), dict.fromkeys(edges)
        self.bidirected, self.roles = dict.fromkeys(old.arcs), dict(old.roles)
        self.feedback, self.looks = old.feedback, old.looks.kept(old.kinds)
        known = fixed_arcs(old.arcs, constraints.others)
        self.knowledge.fixed = dict.fromkeys([*constraints.fixed, *starmap(covariance, known)])
        self.knowledge.others = {other: None for other in constraints.others if other not in known.values()}
        labels = tie_labels(edges, constraints, needed=True)
        for tie in map(sorted, constraints.tied):
            self.knowledge.tie(tie, labels.get(tie[0], tie[0]), None, by_weight=tie[0] not in labels)

    def add_variable(self, name: object, kind: str | None = None) -> str:
        cleaned = clean_name(name)
        if cleaned not in self.kinds:
            self.kinds[cleaned] = ""
            limits.enforce(len(self.kinds) + len(self.bidirected), limits.VARIABLES, "variables")
        if kind is not None:
            self.mark(cleaned, Mark(kind))
        return cleaned

    def add_node(self, name: object) -> str:
        """A node of another tool's graph, which may tell apart two that have one name here."""
        if clean_name(name) in self.kinds:
            raise TheoryCheckError(f"two nodes have the name {quoted(name)}")
        return self.add_variable(name)

    def mark(self, name: str, mark: Mark, place: object = None) -> None:
        """Give a known variable a mark, or deny it one."""
        word, holds, doubt = mark
        if self.holds.setdefault((name, word), holds) != holds:
            raise TheoryCheckError(f"{name_text(name)} is marked both as {word} and as not {word}")
        if doubt and doubt not in self.notices:
            self.notices.append(doubt)
        if word in GAUSSIAN_MARKS:
            self._gaussian[name, word] = place
        elif holds and word in KINDS:
            if (earlier := self.kinds[name]) not in ("", word):
                raise TheoryCheckError(f"{name_text(name)} is given two kinds: {earlier} and {word}")
            self.kinds[name] = word
        elif holds != (word in (roles := self.roles.get(name, ()))):
            self.roles[name] = (*roles, word) if holds else tuple(role for role in roles if role != word)

    def describe(
        self,
        name: str,
        key: str,
        value: object,
        place: object,
        cosmetic: Collection[str] = (),
        upward: bool = True,
    ) -> None:
        """Take an attribute of a known variable. All but marks and `cosmetic` keys draw a notice.

        Graphviz and NetworkX both count a position `upward`.
        """
        if key in LOOK_KEYS and self.looks.take(name, key, value, upward=upward):
            return
        if (marks := read_marks(key, value)) is not None:
            for mark in marks:
                self.mark(name, mark, place)
        elif key in cosmetic and key not in LOOK_KEYS:
            self.doubts.caption(str(value), place, name)
        else:
            self.doubts.ignore(key, place)

    def mark_all(self, **marked: object) -> None:
        """Give each mark to the variables that it lists, which are already there."""
        for word, names in marked.items():
            for name in clean_names(names):
                self.mark(self.known(name, f"{word} variable"), Mark(word))

    def known(self, name: object, role: str = "variable") -> str:
        if (cleaned := clean_name(name)) not in self.kinds:
            raise unknown_name(cleaned, self.kinds, role)
        return cleaned

    def read_weight(self, weight: object, edge: Edge) -> Stated:
        if weight is None:
            return None
        with placed(f"the weight of {edge_text(*edge)}"):
            return self._reader.read(weight)

    def add_edge(
        self,
        parent: object,
        child: object,
        weight: object = None,
        *,
        bidirected: bool = False,
        place: object = None,
    ) -> Edge:
        edge = (self.add_variable(parent), self.add_variable(child))
        self.connect(edge, self.read_weight(weight, edge), bidirected=bidirected, place=place)
        return edge

    def connect(self, edge: Edge, weight: Stated, *, bidirected: bool = False, place: object = None) -> None:
        """Join two known variables with a weight from `read_weight`, directly or by a `<->`."""
        table = self.bidirected if bidirected else self.directed
        if bidirected and (edge[::-1] in table or edge[::-1] in self._earlier.arcs):
            edge = edge[::-1]
        earlier, text = table.get(edge), arc_text if bidirected else edge_text
        if edge[0] == edge[1]:
            raise TheoryCheckError(f"{text(*edge)} is a self-loop, which a model cannot have")
        if earlier is not None and weight not in (None, earlier):
            both = " and ".join(quoted(weight_text(value)) for value in (earlier, weight))
            raise TheoryCheckError(f"{text(*edge)} is given two different weights: {both}")
        table[edge] = earlier if weight is None else weight
        if place is not None and not bidirected:
            self.places.setdefault(edge, place)
        limits.enforce(len(self.directed), limits.EDGES, "edges")
        limits.enforce(len(self.kinds) + len(self.bidirected), limits.VARIABLES, "variables")

    def add_edges(self, edges: object) -> None:
        """Add a mapping from pairs to weights, or an iterable of pairs and triples."""
        shape = "(parent, child) or (parent, child, weight)"
        for item in _members(edges, f"edges must be a collection of {shape} (for text use tc.parse)"):
            sizes = (2,) if isinstance(edges, Mapping) else (2, 3)
            if not isinstance(item, tuple | list) or len(item) not in sizes:
                raise TheoryCheckError(f"the edge {quoted(item)} must be {shape}")
            self.add_edge(*item, *([edges[item]] if isinstance(edges, Mapping) else []))

    def mark_edges(self, *, fixed: object, tied: object) -> None:
        """Fix edges that are already there, and tie each of some collections of them."""

        if isinstance(fixed, Mapping):
            raise TheoryCheckError("fixed lists (parent, child) pairs: give their weights with the edges")
        self.knowledge.fixed |= dict.fromkeys(self._known_edges(fixed, "fixed"))
        for index, tie in enumerate(_members(tied, "tied takes a list of groups of (parent, child) pairs")):
            place = f"tied[{index}]"
            self.knowledge.tie(self._known_edges(tie, place), index, place)

    def _known_edges(self, given: object, role: str) -> list[Edge]:
        edges = sorted((clean_name(parent), clean_name(child)) for parent, child in pairs(given, role))
        for edge in edges:
            if edge not in self.directed:
                raise TheoryCheckError(f"{edge_text(*edge)} is marked, but is not among the edges")
        return edges

    def assume(self, text: object, place: object) -> None:
        """Take constraints and definitions in the form of the model language."""
        for name, constraint in read_assumed(str(text)):
            if not name:
                self.knowledge.others[constraint] = place
            elif self.definitions.setdefault(name, constraint) != constraint:
                raise TheoryCheckError(f"{name} is defined twice")

    def finish(self) -> Contents:
        used = {name for edge in (*self.directed, *self.bidirected) for name in edge}
        for name, kind in self._earlier.kinds.items():
            if not self.kinds[name] and self.holds.get((name, kind), True):
                self.kinds[name] = kind
        self.notices += self.doubts.notices(self.kinds, used | {name for name, _ in self.holds})
        self.notices += [selection_notice(name) for name, roles in self.roles.items() if "selected" in roles]
        stated = {pair: value for pair, value in self.bidirected.items() if value is not None}
        arcs = self.bidirected | dict(self._earlier.arcs) | stated
        unweighted = self._spread_weights()
        weights = by_parameter(self.directed, arcs)
        self.knowledge.require_fixed_weights(weights)
        self.notices += [
            f"{name} in a weight is a plain symbol, not a missing or infinite number"
            for name in sorted(_symbols_in(weights.values()) & _NOT_NUMBERS)
        ]
        absent = [part for part, weight in weights.items() if weight == 0]
        self.notices += [f"{parameter_text(part)} has weight 0, so it is no edge" for part in absent]
        arcs = {pair: value for pair, value in arcs.items() if value != 0}
        present = {edge: weight for edge, weight in self.directed.items() if weight != 0}
        leaders = {edge: tie[0] for tie in unweighted for edge in tie[1:]}
        named = name_missing_weights({e: w for e, w in present.items() if e not in leaders}, arcs.values())
        edges = {edge: named[leaders.get(edge, edge)] for edge in present}
        kinds = {name: kind or "observed" for name, kind in self.kinds.items()}
        constraints = self.knowledge.constraints(kinds, edges, arcs, absent)
        notices, gaussian = tuple(self.notices), self._gaussian_marks()
        contents = Contents(
            kinds,
            edges,
            notices,
            self.roles,
            constraints,
            self.feedback,
            self.looks,
            arcs,
            gaussian,
            {**self._earlier.definitions, **self.definitions},
        )
        for name, definition in self.definitions.items():
            for part in sorted(set(definition.parameters) - parameters_in(kinds, edges, arcs)):
                raise TheoryCheckError(f"{name} is defined by {term_text(part)}, which the model lacks")
        return require_sound(contents, self.knowledge.others)

    def _gaussian_marks(self) -> GaussianMarks:
        for (name, word), place in self._gaussian.items():
            if word == GAUSSIAN_ERROR and self.holds[name, word] and self.kinds[name] != "measured":
                with placed(place):
                    raise TheoryCheckError(
                        f"{name_text(name)} is marked {word}, but is not measured: write [measured, {word}], "
                        "or [gaussian] for its own noise"
                    )
        marks = self._earlier.gaussian.union(self._gaussian)
        return frozenset(mark for mark in marks if self.holds.get(mark, True))

    def _spread_weights(self) -> list[list[Edge]]:
        """Give edges their earlier weights, or those of their ties. Returns the ties that have none."""
        knowledge, earlier = self.knowledge, self._earlier.edges
        unweighted = own_symbol_edges(earlier) - knowledge.fixed.keys()
        for edge, weight in earlier.items():
            if self.directed[edge] is None and not (edge in unweighted and edge in knowledge.tied):
                self.directed[edge] = weight
        ties = knowledge.ties()
        for tie in ties:
            self.directed.update(dict.fromkeys(tie, knowledge.shared_weight(tie, self.directed)))
        return [tie for tie in ties if self.directed[tie[0]] is None]


def _members(items: object, demand: str) -> Iterable[Any]:
    """The items of a user's collection, in the same order in every process."""
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise TheoryCheckError(f"{demand}, not {quoted(items)}")
    return sorted(items, key=str) if isinstance(items, set | frozenset) else items


def _symbols_in(weights: Iterable[Stated]) -> set[str]:
    return {symbol.name for weight in weights if weight is not None for symbol in weight.free_symbols}


def name_missing_weights(weights: StatedWeights, others: Iterable[Stated]) -> dict[Edge, sympy.Expr]:
    """The weights, with a symbol of its own for each None. No symbol of theirs or of `others` is reused."""
    edges, taken = dict(weights), _symbols_in([*weights.values(), *others])
    # Sorted, and plain names before numbered ones, so that the order of the edges does not matter.
    clashes: dict[str, list[Edge]] = {}
    for edge in sorted(edge for edge, weight in weights.items() if weight is None):
        name = edge_symbol_name(*edge)
        if name in taken:
            clashes.setdefault(name, []).append(edge)
        else:
            taken.add(name)
            edges[edge] = sympy.Symbol(name)
    for stem, clashing in clashes.items():
        for number, edge in enumerate(clashing, start=2):
            taken.add(name := fresh_name(f"{stem}_{number}", taken))
            edges[edge] = sympy.Symbol(name)
    return edges


def selection_notice(name: str) -> str:
    return (
        f"{name_text(name)} is a selection node, and the theory does not cover selection: "
        "every verdict is about the population before selection"
    )


def unoriented_edge(first: str, second: str, *, circle: bool = False) -> TheoryCheckError:
    """The error for an edge that only a CPDAG has or, with a `circle` mark, only a PAG."""
    fault = "has a circle mark, so it is partly undirected" if circle else "is undirected"
    return TheoryCheckError(
        f"the edge between {quoted(first)} and {quoted(second)} {fault}, as in a "
        f"{'PAG' if circle else 'CPDAG'}, which stands for many graphs; a model is one DAG, "
        "so give the edge a direction or a hidden common cause"
    )
