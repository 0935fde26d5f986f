"""The choices that make up the classes of a faithful, minimal model.

The AOG class has every choice. The DOG class has those with the fewest edges, which Conditions 1 and 2
give where the weights are generic. Elsewhere edges are counted, apart for groups that share no edge.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from theorycheck.algebra.genericity import possibly_related
from theorycheck.arguments import Grouping
from theorycheck.graphs.dag import bits, mask_of
from theorycheck.graphs.groupings import latent_centres
from theorycheck.identify.unknown.mixed.exchanges import Exchanged, centre_of
from theorycheck.identify.unknown.swaps import Choice, every_choice
from theorycheck.limits import Budget
from theorycheck.models.model import Model
from theorycheck.models.orientation import SEM_ME
from theorycheck.models.oriented import OrientedModel

Options = dict[int, list[int]]


class Reach:
    """Which weights the swaps in `options` can change. `blocks` has them by equation, and then by group."""

    def __init__(self, view: OrientedModel, options: Options) -> None:
        self.options, dag = options, view.dag
        self.blocks: dict[int, dict[int, int]] = {}
        self._group_of = {v: centre_of(key) for key in options for v in (options[key] if key < 0 else [key])}
        self._pivots = mask_of(self._group_of)
        # What a swap writes into the equations of others, and into its own group's.
        self._passed: dict[int, int] = {}
        self._met: dict[int, int] = {}
        self._own: dict[int, int] = {}
        for centre in sorted(set(map(centre_of, options))):
            leaves, latents = options.get(centre, []), options.get(~centre, [])
            met = 1 << centre | (dag.parents[centre] if latents else 0)
            for leaf in leaves:
                met |= dag.parents[leaf]
            self._met[centre] = met
            self._passed[centre] = passed = self._closed(met)
            for pivot in [centre] * bool(leaves) + latents:
                for child in bits(dag.children[pivot]):
                    self.blocks.setdefault(child, {})[centre] = passed
            for vertex in (centre, *leaves):
                self.blocks.setdefault(vertex, {})[centre] = passed | self._closed(dag.parents[centre])
                self._own[vertex] = centre
        self._parents = dag.parents
        self._equations: dict[int, list[int]] = {}
        for vertex, block in self.blocks.items():
            for centre in block:
                self._equations.setdefault(centre, []).append(vertex)

    def equations(self, centres: Iterable[int]) -> list[int]:
        """The variables whose equations these groups can change."""
        return sorted({vertex for centre in centres for vertex in self._equations[centre]})

    def _groups_in(self, parents: int) -> list[int]:
        return [self._group_of[pivot] for pivot in bits(parents & self._pivots)]

    def _closed(self, parents: int) -> int:
        for centre in self._groups_in(parents):
            parents |= self._passed.get(centre, 0)
        return parents

    def restricted(self, centres: Iterable[int]) -> Options:
        return {key: self.options[key] for c in centres for key in (c, ~c) if key in self.options}

    def scope(self, parent: int, child: int) -> Options:
        """The swaps on which one weight can depend."""
        found = [centre for centre, mask in self.blocks.get(child, {}).items() if mask >> parent & 1]
        for centre in found:
            met = self._met[centre] | (self._parents[centre] if centre == self._own.get(child) else 0)
            leading = (c for c in self._groups_in(met) if self._passed[c] >> parent & 1)
            found += [c for c in dict.fromkeys(leading) if c not in found]
        return self.restricted(found)

    def components(self) -> list[list[int]]:
        """The groups, in sets such that no weight depends on two sets."""
        sets = {centre: [centre] for centre in self._passed}
        for block in self.blocks.values():
            writer: dict[int, int] = {}
            for centre, mask in block.items():
                for other in {writer.setdefault(parent, centre) for parent in bits(mask)}:
                    if (joined := sets[other]) is not (own := sets[centre]):
                        joined += own
                        sets.update(dict.fromkeys(own, joined))
        return [sorted(centres) for first, centres in sets.items() if centres[0] == first]


class Part(NamedTuple):
    """Some groups and their choices: those `listed`, or if none are, every one that `options` allows.

    `keeps_edges` says that they are known to have one graph while no centre gives way.
    """

    options: Options
    listed: list[Choice] | None = None
    keeps_edges: bool = False

    @property
    def size(self) -> int:
        return len(self.listed) if self.listed else math.prod(1 + len(o) for o in self.options.values())

    def choices(self) -> Iterator[Choice]:
        return iter(self.listed) if self.listed else every_choice(self.options)


class Members:
    """A class, as independent `parts`. `centres` has the centre of each u-leaf and latent in a group.

    `first` is its first member: no swap at all, unless the model itself is not among the sparsest.
    """

    def __init__(self, view: OrientedModel, centres: dict[int, int], parts: list[Part]) -> None:
        self.view, self.centres, self.parts = view, centres, parts
        self.options = {key: picks for part in parts for key, picks in part.options.items()}
        self.part_of = {centre_of(key): part for part in parts for key in part.options}
        self.size = math.prod(part.size for part in parts)
        self.first = {key: pick for part in parts for key, pick in next(part.choices()).items()}

    @cached_property
    def reach(self) -> Reach:
        return Reach(self.view, self.options)

    def __iter__(self) -> Iterator[Choice]:
        counted = [part.listed for part in self.parts if part.listed]
        free = {key: picks for part in self.parts if not part.listed for key, picks in part.options.items()}
        for places in every_choice({~n: list(range(1, len(listed))) for n, listed in enumerate(counted)}):
            fixed = {k: v for n, listed in enumerate(counted) for k, v in listed[places.get(~n, 0)].items()}
            yield from (fixed | choice for choice in every_choice(free))

    def is_generic(self, vertices: Iterable[int]) -> bool:
        """Whether the weights in these equations are plainly independent."""
        weights = self.view.weights
        return self.view.is_generic or not possibly_related(
            {(v, p): w for v in vertices for p, w in weights[v].items()}
        )

    def has(self, choice: Choice) -> bool:
        return all(pick in self.options.get(key, ()) for key, pick in choice.items()) and all(
            {key: choice[key] for key in part.options if key in choice} in part.listed
            for part in self.parts
            if part.listed
        )

    def choices_in(self, centre: int) -> list[Choice]:
        """A member for each thing that the class lets one group choose, with the model itself first."""
        if (part := self.part_of.get(centre)) is None:
            return [{}]
        if not part.listed:
            return list(every_choice(self.reach.restricted([centre])))
        firsts: dict[object, Choice] = {}
        for choice in part.listed:
            firsts.setdefault((choice.get(centre), choice.get(~centre)), choice)
        return list(firsts.values())


class Classes:
    """Both classes of a faithful, minimal model. Counting edges raises `LimitError` past `steps`."""

    def __init__(self, model: Model, steps: int) -> None:
        self.view, self._steps = OrientedModel(model, orientation=SEM_ME), steps
        self.latents = mask_of(v for v, name in enumerate(self.view.names) if model.kinds[name] == "latent")

    def _by_rule(self, grouping: Grouping) -> Members:
        view = self.view
        latents = latent_centres(view.dag, self.latents, grouping)
        options = {centre: list(leaves) for centre, leaves in view.swaps[grouping].items()}
        for latent, centre in latents.items():
            options.setdefault(~centre, []).append(latent)
        ordered = {key: options[key] for key in sorted(options, key=centre_of)}
        return Members(view, view.centres[grouping] | latents, [Part(ordered, keeps_edges=grouping == "dog")])

    @cached_property
    def aog(self) -> Members:
        return self._by_rule("aog")

    @cached_property
    def dog(self) -> Members:
        view, generic = self.view, self._by_rule("dog")
        if view.is_generic:
            return generic
        reach, budget = self.aog.reach, Budget(self._steps, "steps of counting edges")
        parts = []
        for centres in reach.components():
            if generic.is_generic(vertices := reach.equations(centres)):
                parts.append(Part(generic.reach.restricted(centres), keeps_edges=True))
            else:
                parts.append(self._sparsest(reach.restricted(centres), vertices, budget))
        # A u-leaf of an observed centre changes no member, so Condition 1 alone places it.
        held = {leaf: c for leaf, c in view.centres["dog"].items() if not view.movable >> c & 1}
        picks = {v: centre_of(key) for part in parts for key, found in part.options.items() for v in found}
        return Members(view, held | picks, parts)

    def _sparsest(self, options: Options, vertices: list[int], budget: Budget) -> Part:
        budget.spend(Part(options).size * len(vertices))
        field, by_edges = self.view.field(*vertices), dict[int, list[Choice]]()
        for choice in every_choice(options):
            swapped = Exchanged(self.view, choice, field, budget)
            by_edges.setdefault(sum(len(swapped.equation(v)) for v in vertices), []).append(choice)
        listed = by_edges[min(by_edges)]
        used = {pick for choice in listed for pick in choice.values()}
        kept = {key: found for key, picks in options.items() if (found := [v for v in picks if v in used])}
        return Part(kept) if Part(kept).size == len(listed) else Part(kept, listed)
