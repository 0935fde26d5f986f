"""A class as a set of choices of centres, which is counted and searched without being listed.

The AOG class has every choice. The DOG class of a SEM-ME or SEM-UR has the choices that Conditions 1 and 2
leave (Yang et al. 2022, Definitions 4 to 7). The DOG class of a mixed model is ours, after their
Proposition 4: it has the choices with the fewest edges. At generic weights the Conditions give those too.
Elsewhere edges are counted, apart for groups that share no edge.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

from theorycheck.algebra.factoring import possibly_related
from theorycheck.core.arguments import Grouping
from theorycheck.core.errors import LimitError
from theorycheck.core.limits import Budget
from theorycheck.core.witnesses import NameMap
from theorycheck.graphs.components import joined
from theorycheck.graphs.dag import VertexLists, VertexMap, Vertices, bits, mask_of
from theorycheck.graphs.groupings import latent_centres
from theorycheck.identify.unknown import swaps
from theorycheck.identify.unknown.swaps import Choice, Options, Swapped, centre_of, every_choice
from theorycheck.models.model import Model
from theorycheck.models.orientation import SEM_ME
from theorycheck.models.oriented import OrientedModel


def forward_view(model: Model) -> OrientedModel:
    """The model with its edges as they are, whatever its family. Swaps are made on this."""
    return OrientedModel(model, orientation=SEM_ME)


def latents_of(view: OrientedModel) -> int:
    return mask_of(v for v, name in enumerate(view.names) if view.model.kinds[name] == "latent")


def restricted(options: Options, centres: Iterable[int]) -> Options:
    return {key: options[key] for centre in centres for key in (centre, ~centre) if key in options}


def _without(options: Options, dropped: set[int]) -> Options:
    return {key: kept for key, picks in options.items() if (kept := [v for v in picks if v not in dropped])}


def choice_count(options: Options) -> int:
    return math.prod(1 + len(picks) for picks in options.values())


class Dependence:
    """Which weights each of the swaps in `options` can change, read from the graph.

    A swap solves one equation for a *pivot*, the old centre or the latent, and substitutes for it everywhere.
    That brings in the other terms of the equation, which may be pivots of earlier groups, and so on.
    `blocks[child][centre]` holds the parents whose weight on `child` that group's swaps can change.
    """

    def __init__(self, view: OrientedModel, options: Options) -> None:
        self.options, self._parents = options, view.dag.parents
        self.blocks: dict[int, VertexMap] = {}
        self._key_of = {v: key for key in options for v in (options[key] if key < 0 else [key])}
        self._pivots = mask_of(self._key_of)
        # The terms that a group's swaps bring into other equations: at once, and with earlier swaps.
        self._terms: VertexMap = {}
        self._passed: VertexMap = {}
        self._own: VertexMap = {}
        self._equations: VertexLists = {}
        for centre in sorted(set(map(centre_of, options))):
            leaves, latents = options.get(centre, []), options.get(~centre, [])
            terms = 1 << centre | (self._parents[centre] if latents else 0)
            for leaf in leaves:
                terms |= self._parents[leaf]
            self._terms[centre] = terms
            self._passed[centre] = passed = self._closed(terms)
            pivots = [centre, *latents] if leaves else latents
            changed = {child: passed for pivot in pivots for child in bits(view.dag.children[pivot])}
            changed |= dict.fromkeys([centre, *leaves], passed | self._closed(self._parents[centre]))
            self._own |= dict.fromkeys([centre, *leaves], centre)
            self._equations[centre] = list(changed)
            for child, parents in changed.items():
                self.blocks.setdefault(child, {})[centre] = parents

    def equations(self, centres: Iterable[int]) -> list[int]:
        """The variables whose equations these groups can change."""
        return sorted({vertex for centre in centres for vertex in self._equations[centre]})

    def _groups_in(self, terms: int) -> list[int]:
        return [centre_of(self._key_of[pivot]) for pivot in bits(terms & self._pivots)]

    def _closed(self, terms: int) -> int:
        for centre in self._groups_in(terms):
            terms |= self._passed.get(centre, 0)
        return terms

    def scope(self, parent: int, child: int) -> Options:
        """The swaps on which one weight can depend."""
        found = [centre for centre, mask in self.blocks.get(child, {}).items() if mask >> parent & 1]
        for centre in found:
            terms = self._terms[centre] | (self._parents[centre] if centre == self._own.get(child) else 0)
            leading = (c for c in self._groups_in(terms) if self._passed[c] >> parent & 1)
            found += [c for c in dict.fromkeys(leading) if c not in found]
        return restricted(self.options, found)

    def _swaps_into(self, terms: int) -> Iterator[tuple[int, int, int]]:
        """The key and pick of each swap that rewrites one of `terms`, with the terms that it brings in."""
        for pivot in bits(terms & self._pivots):
            if (key := self._key_of[pivot]) < 0:
                yield key, pivot, self._parents[~key] | 1 << ~key
            else:
                yield from ((key, leaf, self._parents[leaf] & ~(1 << key)) for leaf in self.options[key])

    def chains(self, parent: int, child: int) -> Iterator[Choice]:
        """A few choices of which, in a SEM-ME or SEM-UR, one changes a weight if any choice does.

        The new weight is a sum with one term for each chain of swaps that leads from the child's equation
        to the parent. A chain that always goes to the earliest group has no short cut to cancel against.
        """
        own = self._own.get(child)
        for choice in every_choice({own: self.options[own]} if own in self.options else {}):
            terms = self._parents[child]
            for centre, leaf in choice.items():
                terms |= self._parents[centre] | self._parents[leaf]
            yield dict(choice)
            while steps := [
                (centre_of(key), key, pick, brought)
                for key, pick, brought in self._swaps_into(terms)
                if key not in choice and self._closed(brought) >> parent & 1
            ]:
                _, key, choice[key], terms = min(steps)
                if terms >> parent & 1:
                    yield choice
                    break

    def components(self) -> list[list[int]]:
        """The groups, in sets such that no weight depends on two sets."""
        ties = set()
        for block in self.blocks.values():
            writer: VertexMap = {}
            for centre, parents in block.items():
                ties |= {(writer.setdefault(parent, centre), centre) for parent in bits(parents)}
        return sorted(joined(self._passed, ties))


class Component(NamedTuple):
    """Some groups and their choices: those `listed`, or if none are, every one that `options` allows.

    `keeps_edges` says that they are known to have one graph while no centre gives way.
    """

    options: Options
    listed: list[Choice] | None = None
    keeps_edges: bool = False


class Members:
    """A class, laid out from the model of `view` as independent `parts`.

    `centres` has the centre of each u-leaf and latent in a group. `first` is the first member: no swap at
    all, unless the model itself is not among the sparsest. `origins` is as in `Classes`.
    """

    def __init__(self, classes: Classes, centres: VertexMap, parts: list[Component]) -> None:
        self.view, self.origins, self.centres, self.parts = classes.view, classes.origins, centres, parts
        self.options = {key: picks for part in parts for key, picks in part.options.items()}
        self._free = {key: picks for part in parts if not part.listed for key, picks in part.options.items()}
        self._lists = [part.listed for part in parts if part.listed]
        self.size = choice_count(self._free) * math.prod(map(len, self._lists))
        self.first = {key: pick for listed in self._lists for key, pick in listed[0].items()}
        self._listed = {centre_of(key): part.listed for part in parts for key in part.options}

    @cached_property
    def dependence(self) -> Dependence:
        return Dependence(self.view, self.options)

    def __iter__(self) -> Iterator[Choice]:
        for lists in product(*self._lists):
            fixed = {key: pick for listed in lists for key, pick in listed.items()}
            yield from (fixed | choice for choice in every_choice(self._free))

    def listed_with(self, key: int) -> list[Choice]:
        """The choices in the part that has this swap, or none if every choice is allowed."""
        return self._listed.get(centre_of(key)) or []

    def key_of(self, vertex: int) -> int:
        """The key under which a `Choice` has `vertex`."""
        centre = self.centres.get(vertex, vertex)
        # A latent comes before its centre, and a u-leaf after it.
        return ~centre if vertex < centre else centre

    def is_generic(self, vertices: Iterable[int]) -> bool:
        """Whether the weights in these equations are plainly independent."""
        weights = self.view.weights
        return self.view.is_generic or not possibly_related(
            {(v, p): w for v in vertices for p, w in weights[v].items()}
        )

    def has(self, choice: Choice) -> bool:
        """Whether swaps from `options` make a member."""
        return all(
            {key: choice[key] for key in part.options if key in choice} in part.listed
            for part in self.parts
            if part.listed
        )

    def choices_in(self, centre: int) -> Iterable[Choice]:
        """A member for each thing that the class lets one group choose, with the model itself first."""
        firsts: dict[object, Choice] = {}
        for choice in self.listed_with(centre) or every_choice(restricted(self.options, [centre])):
            firsts.setdefault((choice.get(centre), choice.get(~centre)), choice)
        return firsts.values()


class _Bundles:
    """Counts a bundle at a time: the edges from one parent into the variables that can trade places.

    A bundle depends on few groups. If none can shrink, a swap that always enlarges one is never sparsest.
    """

    def __init__(self, members: Members, steps: int) -> None:
        self.view, self.dependence, self._members = members.view, members.dependence, members
        self._budget = Budget(steps, "steps")

    def _rows(self, vertex: int) -> Vertices:
        centre = self._members.centres.get(vertex, vertex)
        leaves = self._members.options.get(centre)
        return (centre, *leaves) if leaves else (vertex,)

    def _scope(self, parent: int, rows: Vertices) -> Options:
        return {key: picks for row in rows for key, picks in self.dependence.scope(parent, row).items()}

    def _changes(self, parent: int, rows: Vertices, scope: Options, given: Choice) -> Iterator[int]:
        """How many edges the bundle gains by each choice in `scope`, together with `given`."""
        view, own = self.view, sum(parent in self.view.weights[row] for row in rows)
        self._budget.spend(choice_count(scope) * len(rows))
        field = view.field(*rows, *(v for key in (*scope, *given) for v in self._rows(centre_of(key))))
        for choice in every_choice(scope):
            after = Swapped(view, choice | given, field, self._budget)
            yield sum(parent in after.equation(row) for row in rows) - own

    def _has_one_term(self, parent: int, rows: Vertices, scope: Options) -> bool:
        """Whether only one edge from the parent's group leads into the bundle, so that nothing cancels."""
        centre = self._members.centres.get(parent, parent)
        group = mask_of([centre, *self._members.options.get(~centre, ())])
        between = {v for key in scope if centre_of(key) != centre for v in self._rows(centre_of(key))}
        return sum((self.view.dag.parents[v] & group).bit_count() for v in {*rows, *between}) == 1

    def can_shrink(self, centres: list[int]) -> bool:
        blocks, groups = self.dependence.blocks, set(centres)
        for rows in dict.fromkeys(map(self._rows, self.dependence.equations(centres))):
            reached = parents = 0
            for row in rows:
                parents |= self.view.dag.parents[row]
                for centre in blocks[row].keys() & groups:
                    reached |= blocks[row][centre]
            for parent in bits(reached & parents):
                scope = self._scope(parent, rows)
                if self._has_one_term(parent, rows, scope):
                    continue
                if min(self._changes(parent, rows, scope, {})) < 0:
                    return True
        return False

    def always_enlarges(self, key: int, pick: int, excluded: set[int]) -> bool:
        """Whether this swap enlarges some one bundle, whichever others not in `excluded` go with it."""
        view, vertices = self.view, self.dependence.equations([centre_of(key)])
        after = swaps.swapped(view, {key: pick}, vertices, self._budget)
        gained = {(p, self._rows(v)) for v in vertices for p in after.equation(v) if p not in view.weights[v]}
        scopes = {bundle: _without(self._scope(*bundle), excluded) for bundle in sorted(gained)}
        for bundle, scope in sorted(scopes.items(), key=lambda item: choice_count(item[1])):
            scope.pop(key, None)
            if all(change > 0 for change in self._changes(*bundle, scope, {key: pick})):
                return True
        return False


@dataclass
class Classes:
    """The classes laid out from the model of `view`. Counting edges raises `LimitError` past `steps`.

    Where that model stands for another, `origins` has the other's name for each column that has a new one.
    """

    view: OrientedModel
    steps: int
    origins: NameMap

    def _by_definition(self, grouping: Grouping) -> Members:
        view = self.view
        latents = latent_centres(view.dag, latents_of(view), grouping)
        options = dict(view.swaps[grouping])
        for latent, centre in latents.items():
            options.setdefault(~centre, []).append(latent)
        if view.model.family == "mixed":
            options = restricted(options, sorted(map(centre_of, options)))
        return Members(self, view.centres[grouping] | latents, [Component(options)])

    @cached_property
    def aog(self) -> Members:
        return self._by_definition("aog")

    @cached_property
    def dog(self) -> Members:
        """The choices that Conditions 1 and 2 leave. At any weights none adds an edge to the model."""
        return self._by_definition("dog")

    @cached_property
    def sparsest(self) -> Members:
        """The choices with the fewest edges, for a faithful and minimal model."""
        view = self.view
        if view.is_generic:
            return self.dog
        bundles, budget = _Bundles(self.aog, self.steps), Budget(self.steps, "steps of counting edges")
        parts = [part for c in self.aog.dependence.components() for part in self._parts(c, bundles, budget)]
        # A u-leaf of an observed centre changes no member, so Condition 1 alone places it.
        held = {leaf: c for leaf, c in view.centres["dog"].items() if not view.movable >> c & 1}
        picks = {v: centre_of(key) for part in parts for key, found in part.options.items() for v in found}
        return Members(self, held | picks, parts)

    def sparsest_from_first(self) -> Members:
        """The same class, laid out from its own first member."""
        if not (first := self.sparsest.first):
            return self.sparsest
        columns = swaps.column_map(self.view, first).permutation
        origins = {column: self.origins.get(source, source) for column, source in columns.items()}
        return Classes(forward_view(swaps.member(self.view, first)), self.steps, origins).sparsest

    def _parts(self, centres: list[int], bundles: _Bundles, budget: Budget) -> Iterator[Component]:
        options, direct = restricted(self.aog.options, centres), self.dog.options
        if self.aog.is_generic(self.aog.dependence.equations(centres)):
            yield Component(restricted(direct, centres), keeps_edges=True)
            return
        is_sparsest, excluded = False, set[int]()
        # Whatever this leaves open is counted member by member.
        with suppress(LimitError):
            is_sparsest = not bundles.can_shrink(centres)
            for key, picks in options.items() if is_sparsest else ():
                doubtful = (pick for pick in picks if pick not in self.dog.centres)
                excluded |= {pick for pick in doubtful if bundles.always_enlarges(key, pick, excluded)}
        left = Dependence(self.view, _without(options, excluded))
        for linked in left.components():
            options = restricted(left.options, linked)
            if is_sparsest and options == restricted(direct, linked):
                yield Component(options, keeps_edges=True)
            else:
                yield self._counted(options, left.equations(linked), budget)

    def _counted(self, options: Options, vertices: list[int], budget: Budget) -> Component:
        budget.spend(choice_count(options) * len(vertices))
        field, by_edges = self.view.field(*vertices), dict[int, list[Choice]]()
        for choice in every_choice(options):
            after = Swapped(self.view, choice, field, budget)
            by_edges.setdefault(sum(len(after.equation(v)) for v in vertices), []).append(choice)
        listed = by_edges[min(by_edges)]
        used = {pick for choice in listed for pick in choice.values()}
        kept = _without(options, {pick for picks in options.values() for pick in picks} - used)
        return Component(kept, None if choice_count(kept) == len(listed) else listed)
