"""A class of a mixed model as a set of choices, kept in independent parts."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from theorycheck.algebra.genericity import possibly_related
from theorycheck.identify.unknown.mixed.exchanges import centre_of
from theorycheck.identify.unknown.mixed.reach import Options, Reach
from theorycheck.identify.unknown.swaps import Choice, every_choice
from theorycheck.models.oriented import OrientedModel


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
