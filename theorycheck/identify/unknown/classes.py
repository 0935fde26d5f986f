"""AOG and DOG equivalence classes (Definitions 4 to 7)."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from theorycheck.algebra.printing import count_text
from theorycheck.core import limits
from theorycheck.core.arguments import Grouping, Name, require_choice
from theorycheck.core.errors import TheoryCheckError, listed
from theorycheck.core.results import Result
from theorycheck.identify.unknown import swaps
from theorycheck.identify.unknown.assumptions.decisions import Assumptions
from theorycheck.identify.unknown.mixed import exchanges
from theorycheck.identify.unknown.mixed.theory import NO_FAITHFUL_MODEL
from theorycheck.identify.unknown.swaps import Choice, every_choice
from theorycheck.models.model import MARKS_SET_ASIDE, Model, vertex_of
from theorycheck.models.names import clean_names, name_text
from theorycheck.models.oriented import OrientedModel
from theorycheck.models.roots import rewire_latents

GROUPINGS: tuple[Grouping, ...] = ("aog", "dog")
_SHOWN_GROUPS = 4


def group_text(group: Iterable[str]) -> str:
    return "{" + listed([name_text(name) for name in group]) + "}"


class EquivalenceClass(Result):
    """One model for each choice of centres, made lazily; the first is the model itself.

    `groups` lists every group in causal order. `group_product` is the paper's product of their
    sizes, and `size` the number of members, in which a SEM-ME's observed centre cannot change.
    All members have the same mixing matrix. That no other model has it depends on faithfulness.

    The class of a mixed model has only faithful models with the fewest latents, and for the DOG the fewest
    edges. `model` is its first member, and `holds_model` says whether that is the given model.
    """

    holds_model = True

    def __init__(self, view: OrientedModel, grouping: Grouping) -> None:
        self._view = view
        self.model = self._given = view.model
        self.grouping = grouping
        self._centres = view.centres[grouping]
        self._options = view.swaps[grouping]
        self.groups = self._groups()
        self.group_product = math.prod(map(len, self.groups))
        self.size = math.prod(1 + len(leaves) for leaves in self._options.values())

    def _groups(self) -> tuple[tuple[str, ...], ...]:
        view = self._view
        masks = {vertex: 1 << vertex for vertex in range(len(view.names)) if vertex not in self._centres}
        for leaf, centre in self._centres.items():
            masks[centre] |= 1 << leaf
        return tuple(tuple(view.named(masks[c])) for c in view.orientation.ordered(sorted(masks)))

    def __iter__(self) -> Iterator[Model]:
        return (swaps.member(self._view, choice) for choice in every_choice(self._options))

    def member(self, centres: Iterable[Name] = ()) -> Model:
        """The member with these centres; a group that is not mentioned keeps its own.

        Naming a latent makes its noise the own noise of its group's centre.

        Parameters
        ----------
        centres : iterable of names
            At most one from each group, or in a mixed model a u-leaf and a latent.
        """
        return swaps.member(self._view, self._choice(centres))

    def _key(self, vertex: int) -> int:
        """What `vertex` is chosen for in a `Choice`."""
        return self._centres.get(vertex, vertex)

    def _choice(self, centres: Iterable[Name]) -> Choice:
        view = self._view
        picks: Choice = {}
        for name in clean_names(centres):
            vertex_of(self.model, name)
            vertex = view.vertex[name]
            centre = self._key(vertex)
            if picks.setdefault(centre, vertex) != vertex:
                both = f"{name_text(view.names[picks[centre]])} and {name_text(name)}"
                raise TheoryCheckError(f"{both} are in one group, which has only one centre")
            if vertex != centre and centre not in self._options:
                raise TheoryCheckError(
                    f"{name_text(name)} cannot be a centre: {name_text(view.names[centre])} "
                    "is observed exactly, and would become a u-leaf with no noise"
                )
        return {centre: pick for centre, pick in picks.items() if pick != centre}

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
        freed = [MARKS_SET_ASIDE] * (MARKS_SET_ASIDE in self._given.notices)
        return text + "".join(f" ({remark})" for remark in (*self._remarks(), *freed))

    def _remarks(self) -> list[str]:
        return ["an observed centre cannot be swapped"] * (self.size != self.group_product)

    def __repr__(self) -> str:
        return f"<{self.grouping.upper()} class of {self}>"


class MixedClass(EquivalenceClass):
    """A member chooses, in each group, who is the centre and which noise it owns."""

    def __init__(self, assumptions: Assumptions, grouping: Grouping) -> None:
        self.grouping, self._given = grouping, assumptions.model
        placed = assumptions.mixed.placed(grouping)
        self._members = members = None if placed is None else placed.members
        self._view = view = assumptions.view if members is None else members.view
        self.model = view.model
        self.holds_model = members is not None and self.model is self._given
        if members is None:
            self.groups, self.group_product, self.size = (), 0, 0
            return
        self._centres, self._options, self.size = members.centres, members.options, members.size
        self.groups = self._groups()
        self.group_product = math.prod(1 + count for count in Counter(map(self._key, self._centres)).values())

    def __reduce__(self) -> tuple[Any, ...]:
        return _of_mixed, (self._given, self.grouping, limits.UNLIMITED)

    def _key(self, vertex: int) -> int:
        centre, is_latent = super()._key(vertex), self.model.kinds[self._view.names[vertex]] == "latent"
        return ~centre if is_latent and centre != vertex else centre

    def __iter__(self) -> Iterator[Model]:
        return (exchanges.member(self._view, choice) for choice in self._members or ())

    def member(self, centres: Iterable[Name] = ()) -> Model:
        if self._members is None:
            raise TheoryCheckError(f"the class has no member: {NO_FAITHFUL_MODEL}")
        if not self._members.has(choice := self._choice(centres)):
            raise TheoryCheckError("that member of the AOG class has more edges than those of the DOG class")
        return exchanges.member(self._view, choice)

    def to_dict(self) -> dict[str, Any]:
        first = {} if self.holds_model else {"first_member": str(self.model) if self.size else None}
        return super().to_dict() | first

    def _remarks(self) -> list[str]:
        free = math.prod(1 + len(picks) for picks in self._options.values())
        remarks = {
            "an observed centre cannot be swapped": free != self.group_product,
            "not every choice has the fewest edges": free != self.size,
            "the model itself is not a member": not self.holds_model,
        }
        return [remark for remark, applies in remarks.items() if applies]

    def __str__(self) -> str:
        return super().__str__() if self.size else f"0 models; {NO_FAITHFUL_MODEL}"


def class_of(assumptions: Assumptions, grouping: Grouping) -> EquivalenceClass:
    """For a mixed model, counting edges past the budget raises `LimitError`."""
    return (
        MixedClass(assumptions, grouping)
        if assumptions.is_mixed
        else EquivalenceClass(assumptions.view, grouping)
    )


def _of_mixed(model: Model, grouping: Grouping, steps: int) -> EquivalenceClass:
    return MixedClass(Assumptions(model, steps, is_mixed=True), grouping)


def equivalence_class(model: Model, grouping: Grouping = "dog") -> EquivalenceClass:
    """The class of `model` by its direct ("dog") or ancestral ("aog") ordered grouping.

    The DOG class of a mixed model at special weights takes a search, which can raise `LimitError`.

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
    model = rewire_latents(model)
    return class_of(Assumptions(model, limits.SEARCH_BUDGET, is_mixed=model.family == "mixed"), grouping)
