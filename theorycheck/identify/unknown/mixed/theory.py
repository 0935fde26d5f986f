"""Minimality, sparsity and the two classes of any model whose latents are roots.

The classes are those of its mixing matrix, so they hold the model only if it is faithful and minimal.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from theorycheck.algebra.residues import CHANCE
from theorycheck.core.arguments import Grouping
from theorycheck.core.errors import LimitError, listed
from theorycheck.core.verdict import Claim, DeferredVerdict, Status, Verdict
from theorycheck.core.witnesses import Witness, make_witness
from theorycheck.identify.unknown.mixed import exchanges
from theorycheck.identify.unknown.mixed.counting import Classes
from theorycheck.identify.unknown.mixed.members import Members
from theorycheck.identify.unknown.mixed.smallest import Absorption, Regrouping
from theorycheck.identify.unknown.swaps import Choice
from theorycheck.models.model import Model, scope_of
from theorycheck.models.names import name_text

NO_FAITHFUL_MODEL = "no faithful model has this mixing matrix"


class Placed(NamedTuple):
    """A class laid out from a member. `origins` has the given model's column for a column of that member."""

    members: Members
    origins: dict[str, str]


class MixedTheory:
    """What is past a limit raises `LimitError`, except in the two verdicts, which are then undecided."""

    def __init__(self, model: Model, steps: int, is_faithful: Callable[[], bool]) -> None:
        self.model, self._steps, self._is_faithful = model, steps, is_faithful
        self._placed: dict[Grouping, Placed | LimitError | None] = {}

    @cached_property
    def smallest(self) -> Absorption | Regrouping:
        return Absorption(self.model) if self._is_faithful() else Regrouping(self.model)

    @cached_property
    def is_in_aog(self) -> bool:
        return self._is_faithful() and not self.smallest.saved

    @cached_property
    def _classes(self) -> Classes:
        return Classes(self.smallest.model, self._steps)

    def _place(self, grouping: Grouping) -> Placed | None:
        if self.smallest.saved is None:
            return None
        members, origins = (
            self._classes.aog if grouping == "aog" else self._classes.dog,
            self.smallest.origins,
        )
        if members.first:
            view, first = members.view, members.first
            origins = {c: origins.get(m, m) for c, m in exchanges.column_map(view, first).permutation.items()}
            members = Classes(exchanges.member(view, first), self._steps).dog
        return Placed(members, origins)

    def placed(self, grouping: Grouping) -> Placed | None:
        """A class, or None if it is empty."""
        if grouping not in self._placed:
            try:
                self._placed[grouping] = self._place(grouping)
            except LimitError as error:
                self._placed[grouping] = error
        if isinstance(found := self._placed[grouping], LimitError):
            raise LimitError(str(found))
        return found

    def filled(self, grouping: Grouping) -> Placed:
        """A class that is known not to be empty."""
        found = self.placed(grouping)
        assert found is not None
        return found

    @property
    def sparser(self) -> Choice:
        """The choice that gives the first member of the DOG class from that of the AOG class."""
        return self._classes.dog.first

    @property
    def no_denser(self) -> Placed:
        """Members of the AOG class that are in the DOG class if its first is, found with no counting."""
        return Placed(self._classes.no_denser, self.smallest.origins)

    def holds_model(self, grouping: Grouping) -> bool:
        return self.is_in_aog and (grouping == "aog" or self.filled("dog").members.view.model is self.model)

    def witness(self, other: Model, differs: str, variables: tuple[str, ...] = ()) -> Witness:
        details = {"differs": differs, "variables": list(variables), "other": str(other)}
        return make_witness("class_member", self.model, **details)

    def _minimality(self) -> tuple[Status, str]:
        if self.model.family != "mixed":
            why = "there is no latent" if self.model.family == "me" else "no variable is measured"
            return "holds", f"no model with fewer latents has this mixing matrix, as {why}"
        if (saved := self.smallest.saved) is None or saved <= 0:
            return "holds", "no faithful model with fewer latents has this mixing matrix"
        reason = f"a faithful model with {saved:,} latent{'s' * (saved > 1)} fewer has this mixing matrix"
        roles = [f"{name_text(h)} as the noise of {name_text(z)}" for h, z in self.smallest.spare.items()]
        return "fails", reason + f", with {listed(roles, 4)}" * bool(roles)

    def minimality(self, is_separable: bool) -> Verdict:
        scope, claim = scope_of(self.model), Claim("minimality", self.model)
        try:
            status, reason = self._minimality()
        except LimitError as error:
            return Verdict("undecided", f"finding the zeros of the matrix takes {error}", scope, claim=claim)
        scope += f", {CHANCE}" * (self.model.family == "mixed" and not self.smallest.is_confirmed)
        if status == "holds":
            remark = ", though one with fewer columns gives the same data: separability fails"
            return Verdict(status, reason + remark * (not is_separable), scope, claim=claim)
        return DeferredVerdict(
            status, reason, scope, (), lambda: self.witness(self.smallest.model, "latents"), claim
        )

    def sparsity(self) -> Verdict:
        scope, claim = scope_of(self.model), Claim("sparsity", self.model)
        if not self.is_in_aog:
            reason = "it compares the members of the AOG class, which has only faithful, minimal models"
            return Verdict("undecided", reason, scope, claim=claim)
        try:
            first = self.filled("dog").members.view.model
        except LimitError as error:
            return Verdict("undecided", f"comparing the AOG class takes {error}", scope, claim=claim)
        if first is self.model:
            return Verdict("holds", "no member of the AOG class has fewer edges", scope, claim=claim)
        reason = f"a member of the AOG class has {len(first.edges):,} edges, not {len(self.model.edges):,}"
        return Verdict("fails", reason, scope, (), self.witness(first, "edges"), claim)
