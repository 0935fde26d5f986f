"""The assumptions of one model, each decided at most once."""

from dataclasses import replace
from functools import cached_property
from typing import Literal

from theorycheck.core.arguments import Grouping
from theorycheck.core.assumptions import Assumption
from theorycheck.core.verdict import Checkable, Claim, Verdict
from theorycheck.identify.unknown.assumptions.cancellation import faithfulness_a
from theorycheck.identify.unknown.assumptions.fine_tuning import faithfulness_clause
from theorycheck.identify.unknown.assumptions.separability import separability
from theorycheck.identify.unknown.mixed.theory import MixedTheory
from theorycheck.models.model import Model, scope_of
from theorycheck.models.orientation import MIXED_REASON, SEM_ME
from theorycheck.models.oriented import OrientedModel


class Assumptions:
    """Assumptions 1 to 3 for a model whose latents are roots, with `steps` for each search.

    Where `is_mixed`, minimality joins them, and sparsity takes the place of faithfulness (b).
    """

    def __init__(self, model: Model, steps: int, *, is_mixed: bool = False) -> None:
        self.is_mixed = is_mixed
        self.model = model
        self.steps = steps

    @cached_property
    def view(self) -> OrientedModel:
        return OrientedModel(self.model, "equivalence class", SEM_ME if self.is_mixed else None)

    @cached_property
    def mixed(self) -> MixedTheory:
        return MixedTheory(self.model, self.steps, lambda: self.a.status == "holds")

    @cached_property
    def minimality(self) -> Verdict:
        return self.mixed.minimality(self.separability.status != "fails")

    @cached_property
    def sparsity(self) -> Verdict:
        return self.mixed.sparsity()

    @property
    def narrowing(self) -> tuple[str, Verdict]:
        """The assumption that narrows the AOG class to the DOG class."""
        return (Assumption.SPARSITY, self.sparsity) if self.is_mixed else (Assumption.FAITHFULNESS_B, self.b)

    @cached_property
    def not_covered(self) -> Verdict | None:
        """The answer to whatever needs the model to be in one family, if it is in neither."""
        mixed = self.model.family == "mixed"
        return Verdict("undecided", MIXED_REASON, scope_of(self.model)) if mixed else None

    def _about(self, assumption: Checkable, verdict: Verdict) -> Verdict:
        return replace(verdict, claim=Claim(assumption, self.model))

    @cached_property
    def separability(self) -> Verdict:
        return self._about("separability", separability(self.model))

    @cached_property
    def a(self) -> Verdict:
        return self._about("faithfulness_a", faithfulness_a(self.model))

    def _clause(self, clause: Literal["b1", "b2"]) -> Verdict:
        if self.not_covered is not None:
            return self.not_covered
        return faithfulness_clause(self.view, clause, self.steps)

    @cached_property
    def b1(self) -> Verdict:
        return self._about("faithfulness_b1", self._clause("b1"))

    @cached_property
    def b2(self) -> Verdict:
        return self._about("faithfulness_b2", self._clause("b2"))

    @cached_property
    def b(self) -> Verdict:
        if self.b1.status == "fails" or (self.b1.status == "undecided" and self.b2.status != "fails"):
            verdict = self.b1
        elif self.b2.status != "holds":
            verdict = self.b2
        else:
            verdict = Verdict("holds", "no variable is replicated by fine tuning", scope_of(self.model))
        return self._about("faithfulness_b", verdict)

    def needed_for(self, grouping: Grouping) -> dict[str, Verdict]:
        """What Theorem 2 ("aog") or Theorem 3 ("dog") assumes, or its counterpart for a mixed model."""
        needed: dict[str, Verdict] = {
            Assumption.SEPARABILITY: self.separability,
            Assumption.FAITHFULNESS_A: self.a,
        }
        if self.is_mixed:
            needed[Assumption.MINIMALITY] = self.minimality
        return needed if grouping == "aog" else needed | dict([self.narrowing])

    def unmet(self, grouping: Grouping) -> str:
        """In words, the assumptions of that theorem that are not known to hold; empty if all do."""
        return " and ".join(
            f"{name} {'fails' if verdict.status == 'fails' else 'is undecided'}"
            for name, verdict in self.needed_for(grouping).items()
            if verdict.status != "holds"
        )
