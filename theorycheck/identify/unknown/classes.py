"""AOG and DOG equivalence classes (Definitions 4 to 7)."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from theorycheck.algebra.printing import count_text
from theorycheck.arguments import Grouping, Name, require_choice
from theorycheck.errors import TheoryCheckError, listed
from theorycheck.identify.unknown import swaps
from theorycheck.identify.unknown.swaps import Choice, every_choice
from theorycheck.models.model import Model, vertex_of
from theorycheck.models.names import clean_names, name_text
from theorycheck.models.oriented import OrientedModel
from theorycheck.models.roots import rewire_latents
from theorycheck.results import Result

GROUPINGS: tuple[Grouping, ...] = ("aog", "dog")
_SHOWN_GROUPS = 4


def group_text(group: Iterable[str]) -> str:
    return "{" + listed([name_text(name) for name in group]) + "}"


class EquivalenceClass(Result):
    """One model for each choice of centres, made lazily; the first is the model itself.

    `groups` lists every group in causal order. `group_product` is the paper's product of their
    sizes, and `size` the number of members, in which a SEM-ME's observed centre cannot change.
    All members have the same mixing matrix. That no other model has it depends on faithfulness.
    """

    def __init__(self, view: OrientedModel, grouping: Grouping) -> None:
        self._view = view
        self.model = view.model
        self.grouping = grouping
        self._centres = view.centres[grouping]
        self._options = view.swaps[grouping]
        masks = {vertex: 1 << vertex for vertex in range(len(view.names)) if vertex not in self._centres}
        for leaf, centre in self._centres.items():
            masks[centre] |= 1 << leaf
        self.groups = tuple(tuple(view.named(masks[c])) for c in view.orientation.ordered(sorted(masks)))
        self.group_product = math.prod(map(len, self.groups))
        self.size = math.prod(1 + len(leaves) for leaves in self._options.values())

    def __iter__(self) -> Iterator[Model]:
        return (swaps.member(self._view, choice) for choice in every_choice(self._options))

    def member(self, centres: Iterable[Name] = ()) -> Model:
        """The member with these centres; a group that is not mentioned keeps its own.

        In a SEM-UR, naming a latent makes its noise the own noise of its group's observed variable.

        Parameters
        ----------
        centres : iterable of names
            At most one from each group.
        """
        view = self._view
        picks: Choice = {}
        for name in clean_names(centres):
            vertex_of(self.model, name)
            vertex = view.vertex[name]
            centre = self._centres.get(vertex, vertex)
            if picks.setdefault(centre, vertex) != vertex:
                both = f"{name_text(view.names[picks[centre]])} and {name_text(name)}"
                raise TheoryCheckError(f"{both} are in one group, which has only one centre")
            if vertex != centre and centre not in self._options:
                raise TheoryCheckError(
                    f"{name_text(name)} cannot be a centre: {name_text(view.names[centre])} "
                    "is observed exactly, and would become a u-leaf with no noise"
                )
        return swaps.member(view, {centre: pick for centre, pick in picks.items() if pick != centre})

    def to_dict(self) -> dict[str, Any]:
        """The groups and sizes as JSON-ready data."""
        groups = [list(group) for group in self.groups]
        return {"groups": groups, "class_size": self.size, "group_product": self.group_product}

    def __str__(self) -> str:
        shared = [group_text(group) for group in self.groups if len(group) > 1]
        rest = "; every other variable is a group by itself" * (len(shared) < len(self.groups))
        groups = (
            f"groups: {listed(shared, _SHOWN_GROUPS)}{rest}" if shared else "no two variables share a group"
        )
        text = f"{count_text(self.size)} model{'' if self.size == 1 else 's'}; {groups}"
        return text if self.size == self.group_product else f"{text} (an observed centre cannot be swapped)"

    def __repr__(self) -> str:
        return f"<{self.grouping.upper()} class of {self}>"


def equivalence_class(model: Model, grouping: Grouping = "dog") -> EquivalenceClass:
    """The class of `model` by its direct ("dog") or ancestral ("aog") ordered grouping.

    Parameters
    ----------
    model : Model
    grouping : {"dog", "aog"}

    Examples
    --------
    >>> found = tc.equivalence_class(tc.example("instrument"), "aog")
    >>> found.size, found.member(["H"]).edges["T", "Y"]
    (2, c + q/p)
    """
    require_choice(grouping, Grouping, "grouping")
    return EquivalenceClass(OrientedModel(rewire_latents(model), "equivalence class"), grouping)
