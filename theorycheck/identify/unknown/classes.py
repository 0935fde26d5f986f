"""The equivalence classes of Yang et al. (2022), Definitions 4 to 7, and the Conditions behind them."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice

from theorycheck.algebra.printing import count_text
from theorycheck.core.arguments import Grouping, Name, Names, require_choice
from theorycheck.core.errors import TheoryCheckError, listed
from theorycheck.core.results import Json, Result
from theorycheck.core.witnesses import NameMap
from theorycheck.graphs.dag import bits, mask_of
from theorycheck.graphs.groupings import condition_clauses, shared_parents
from theorycheck.identify.unknown import swaps
from theorycheck.identify.unknown.members import choice_count
from theorycheck.identify.unknown.theory import NO_FAITHFUL_MODEL, Assumptions
from theorycheck.models.model import READINGS, Model, vertex_of
from theorycheck.models.names import clean_names, edge_text, name_text
from theorycheck.models.oriented import OrientedModel
from theorycheck.models.roots import with_root_latents

GROUPINGS: tuple[Grouping, ...] = ("aog", "dog")
_SHOWN_GROUPS = 4
# A hub's lists would make the JSON quadratic; it gives the full counts beside them.
_LISTED_IN_JSON = 25


def group_text(group: Iterable[str]) -> str:
    return "{" + listed([name_text(name) for name in group]) + "}"


class EquivalenceClass(Result):
    """One model for each choice of centres, made lazily; the first is the model itself.

    `groups` lists every group in causal order. `group_product` is the product of their sizes in Corollary 1,
    and `size` the number of members, in which a SEM-ME's observed centre cannot change.
    All members have the same mixing matrix. That no other model has it depends on faithfulness.

    The class of a mixed model has only faithful models with the fewest latents, and for the DOG the fewest
    edges. `model` is its first member, and `holds_model` says whether that is the given model.
    """

    def __init__(self, assumptions: Assumptions, grouping: Grouping) -> None:
        self.grouping, self._given = grouping, assumptions.model
        self._members = members = assumptions.members(grouping)
        self.model = members.view.model
        self.holds_model = assumptions.holds_model(grouping)
        self.groups: tuple[Names, ...] = ()
        self.size = self.group_product = 0
        if assumptions.has_members:
            groups: dict[int, list[str]] = {}
            for vertex, name in enumerate(members.view.names):
                groups.setdefault(members.centres.get(vertex, vertex), []).append(name)
            self.groups = tuple(tuple(groups[centre]) for centre in sorted(groups))
            self.size = members.size
            self.group_product = math.prod(
                1 + n for n in Counter(map(members.key_of, members.centres)).values()
            )

    def __iter__(self) -> Iterator[Model]:
        return (swaps.member(self._members.view, choice) for choice in self._members if self.size)

    def member(self, centres: Iterable[Name] = ()) -> Model:
        """The member with these centres; a group that is not mentioned keeps its own.

        Naming a latent makes its noise the own noise of its group's centre.

        Parameters
        ----------
        centres : iterable of names
            At most one from each group, or in a mixed model a u-leaf and a latent.
        """
        if not self.size:
            raise TheoryCheckError(f"the class has no member: {NO_FAITHFUL_MODEL}")
        members, named, choice = self._members, dict[int, str](), {}
        for name in clean_names(centres):
            vertex = vertex_of(self.model, name)
            key = members.key_of(vertex)
            other = named.setdefault(key if self._given.family == "mixed" else swaps.centre_of(key), name)
            if other != name:
                both = f"{name_text(other)} and {name_text(name)}"
                raise TheoryCheckError(f"{both} are in one group, which has only one centre")
            if vertex == key:
                continue
            if key not in members.options:
                raise TheoryCheckError(
                    f"{name_text(name)} cannot be a centre: {name_text(members.view.names[key])} "
                    "is observed exactly, and would become a u-leaf with no noise"
                )
            choice[key] = vertex
        if not members.has(choice):
            raise TheoryCheckError("that member of the AOG class has more edges than those of the DOG class")
        return swaps.member(members.view, choice)

    def to_dict(self) -> Json:
        """The groups and sizes as JSON-ready data."""
        groups = list(map(list, self.groups))
        first = {} if self.holds_model else {"first_member": str(self.model) if self.size else None}
        return {"groups": groups, "class_size": self.size, "group_product": self.group_product, **first}

    def __str__(self) -> str:
        if not self.size:
            return f"0 models; {NO_FAITHFUL_MODEL}"
        text = f"{count_text(self.size)} model{'' if self.size == 1 else 's'}; "
        shared = [group_text(group) for group in self.groups if len(group) > 1]
        text += f"groups: {listed(shared, _SHOWN_GROUPS)}" if shared else "no two variables share a group"
        if 0 < len(shared) < len(self.groups):
            text += "; every other variable is a group by itself"
        choices = choice_count(self._members.options)
        remarks = {
            "an observed centre cannot be swapped": choices != self.group_product,
            "not every choice has the fewest edges": choices != self.size,
            "the model itself is not a member": not self.holds_model,
            **{notice: notice in self._given.notices for notice in READINGS},
        }
        return text + "".join(f" ({remark})" for remark, applies in remarks.items() if applies)

    def __repr__(self) -> str:
        return f"<{self.grouping.upper()} class of {self}>"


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
    return EquivalenceClass(Assumptions(with_root_latents(model)), grouping)


@dataclass(frozen=True)
class EdgeCondition:
    """Condition 1 of Yang et al. (2022) for an edge into a u-leaf, or Condition 2 for one out of a latent."""

    parent: str
    child: str
    a: bool
    b: bool
    _view: OrientedModel = field(repr=False, compare=False)
    _clauses: tuple[int, int] = field(repr=False, compare=False)

    @property
    def condition(self) -> int:
        """Which of the two it is. A mixed model has both."""
        return self._view.orientation.condition

    @property
    def satisfied(self) -> bool:
        """Whether either clause holds."""
        return self.a or self.b

    @property
    def a_variables(self) -> list[str]:
        """The variables V_j (or X_j) that satisfy clause (a)."""
        return self._view.named(self._clauses[0])

    @property
    def b_variables(self) -> NameMap:
        """Each V_j (or X_j) that satisfies clause (b), with a V_k (or X_k) that it has no edge with."""
        return self._pairs(self._clauses[1])

    def _pairs(self, mask: int) -> NameMap:
        view = self._view
        siblings = view.dag.children[view.vertices(self.parent, self.child)[0]]
        return {
            view.names[vertex]: view.names[next(bits(siblings & ~view.dag.children[vertex]))]
            for vertex in view.in_causal_order(mask)
        }

    def to_dict(self) -> Json:
        """The clauses as JSON-ready data."""
        first, second = self._clauses
        return {
            "parent": self.parent,
            "child": self.child,
            **({"condition": self.condition} if self._view.model.family == "mixed" else {}),
            "a": self.a,
            "b": self.b,
            "a_count": first.bit_count(),
            "b_count": second.bit_count(),
            "a_variables": self._view.named(_first_few(first)),
            "b_variables": self._pairs(_first_few(second)),
        }

    def __str__(self) -> str:
        orientation = self._view.orientation
        centre, leaf = map(name_text, orientation.edge(self.parent, self.child))
        up, down = orientation.edge("parent", "child")
        name, clauses = f"Condition {orientation.condition}", []
        if self.a:
            shown = name_text(self.a_variables[0])
            clauses.append(f"{name}(a), as {shown} is a {up} of {leaf} but not of {centre}")
        if self.b:
            shown, other = map(name_text, next(iter(self.b_variables.items())))
            why = (
                f"and a {down} of {centre}" if shown == other else f"but not of {other}, a {down} of {centre}"
            )
            clauses.append(f"{name}(b), as {shown} is a {up} of {leaf} {why}")
        verdict = f"meets {'; and '.join(clauses)}" if clauses else f"meets neither {name}(a) nor {name}(b)"
        return f"{edge_text(self.parent, self.child)} {verdict}"


def _first_few(mask: int) -> int:
    return mask_of(islice(bits(mask), _LISTED_IN_JSON))


def edge_conditions(view: OrientedModel) -> tuple[EdgeCondition, ...]:
    shared, conditions = cache(partial(shared_parents, view.dag)), []
    for leaf in view.in_causal_order(view.leaves):
        for parent in view.in_causal_order(view.dag.parents[leaf]):
            first, second = condition_clauses(view.dag, parent, leaf, shared(parent))
            edge = view.edge(parent, leaf)
            conditions.append(EdgeCondition(*edge, bool(first), bool(second), view, (first, second)))
    return tuple(conditions)
