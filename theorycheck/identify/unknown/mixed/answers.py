"""What is identified in a mixed model, where minimality joins the assumptions and sparsity replaces (b)."""

from __future__ import annotations

from contextlib import suppress

from theorycheck.core.arguments import Grouping
from theorycheck.core.assumptions import Assumption
from theorycheck.core.errors import LimitError
from theorycheck.core.verdict import Claim, DeferredVerdict, Verdict
from theorycheck.identify.question import Question
from theorycheck.identify.unknown.answers import MERGED, Answers, Finding
from theorycheck.identify.unknown.mixed import exchanges
from theorycheck.identify.unknown.mixed.members import Members
from theorycheck.identify.unknown.mixed.theory import NO_FAITHFUL_MODEL, Placed
from theorycheck.identify.unknown.mixed.variation import ColumnEffects, MixedVariation
from theorycheck.identify.unknown.swaps import Choice, ColumnMap
from theorycheck.identify.unknown.values import Value
from theorycheck.models.model import Model
from theorycheck.models.vanishing import Sum

_ONCE_ABSORBED: dict[str, str] = {
    Assumption.MINIMALITY: Assumption.ABSORBED_MINIMALITY,
    Assumption.SPARSITY: Assumption.ABSORBED_SPARSITY,
}


class MixedAnswers(Answers):
    """A model that is not in its own classes is compared with a member, which then answers for it."""

    is_mixed = True

    def __init__(self, model: Model, steps: int, scope: str, *, rewired: bool = False) -> None:
        super().__init__(model, steps, scope, rewired=rewired)
        self.theory = self.assumptions.mixed
        self._finders: dict[Members, MixedVariation] = {}
        self._stand_ins: dict[Grouping, MixedAnswers] = {}
        self._unconfirmed: set[tuple[Grouping, tuple[str, ...]]] = set()

    def basis(self, level: Grouping) -> str:
        return (
            "faithfulness (a) and minimality"
            if level == "aog"
            else "faithfulness (a), minimality and sparsity"
        )

    def _effects(self, placed: Placed) -> ColumnEffects:
        return ColumnEffects(self.model, placed, is_faithful=self.assumptions.a.status == "holds")

    def effect_values(self, cause: str, outcome: str, grouping: Grouping) -> list[Value]:
        placed = self.theory.placed(grouping)
        return [Value(cause)] if placed is None else self._effects(placed).values(cause, outcome)

    def _is_unconfirmed(self, question: Question, level: Grouping) -> bool:
        return (level, question.variables) in self._unconfirmed

    @property
    def _is_too_narrow(self) -> bool:
        return self.assumptions.sparsity.status != "holds"

    def _differing(self, question: Question, grouping: Grouping, placed: Placed) -> Choice | None:
        if question.about == "effect":
            for change, choice in self._effects(placed).changes(*question.variables):
                if change is Sum.NOT_ZERO:
                    return choice
                if change is Sum.ZERO_AT_A_RANDOM_POINT:
                    self._unconfirmed.add((grouping, question.variables))
            return None
        if (found := self._finders.get(placed.members)) is None:
            found = self._finders[placed.members] = MixedVariation(placed.members, self.assumptions.steps)
        if question.variables:
            return found.of_edge(*question.variables, presence=question.about == "edge")
        return found.of_model() if question.about == "model" else found.of_structure()

    def _search(self, question: Question, grouping: Grouping) -> Choice | None:
        try:
            is_member = self.theory.holds_model(grouping)
        except LimitError:
            # A rival that is no denser shows a no whether sparsity holds or fails.
            if (choice := self._differing(question, grouping, self.theory.no_denser)) is None:
                raise
            return choice
        if is_member:
            return self._differing(question, grouping, self.theory.filled(grouping))
        # Sparsity fails, so only the AOG class applies: its limit counts, and its rivals come next.
        self._search(question, "aog")
        return None

    def find(self, question: Question, grouping: Grouping = "dog") -> Finding:
        if self.theory.is_in_aog or self._depends_on_scale(question):
            return super().find(question, grouping)
        is_faithful = self.assumptions.a.status == "holds"
        try:
            if (saved := self.theory.smallest.saved) is None:
                grounds = f"faithfulness (a) fails, and {NO_FAITHFUL_MODEL}"
                return self._after_merging(question, grouping) or Finding("undecided", grounds)
            if not question.variables:
                kind = "a faithful model" + " with fewer latents" * (saved > 0)
                return Finding("fails", f"{kind} has the same mixing matrix", level="aog", member=("aog", {}))
            found = self._from_outside(question, "aog")
            if is_faithful and grouping == "dog" and found.status != "holds":
                found = self._from_outside(question, "dog")
        except LimitError as error:
            return Finding("undecided", f"finding the class takes {error}")
        if found.status == "holds" and not is_faithful:
            grounds = "it is the same across the AOG class, but faithfulness (a) fails"
            return self._after_merging(question, grouping) or Finding("undecided", grounds)
        return found

    def _after_merging(self, question: Question, grouping: Grouping) -> Finding | None:
        found = super()._after_merging(question, grouping)
        if found is None or found.level != "dog" or question.about != "effect":
            return found
        # The values are those across this model's own DOG class, so a yes needs that one to agree too.
        with suppress(LimitError):
            placed = self.theory.placed("dog")
            return found if placed is None or self._differing(question, "dog", placed) is None else None
        return found

    def _from_outside(self, question: Question, grouping: Grouping) -> Finding:
        first, variables = self.theory.filled(grouping).members.view.model, question.variables
        if question.about == "effect":
            differing = self._differing(question, grouping, self.theory.filled(grouping))
        else:
            weight = first.edges.get(edge := (variables[0], variables[1]))
            is_kept = weight is not None and (question.about == "edge" or weight == self.model.edges[edge])
            differing = None if is_kept else {}
        if differing is not None:
            found = Finding("fails", "", level=grouping, choice=differing)
        else:
            if grouping not in self._stand_ins:
                self._stand_ins[grouping] = MixedAnswers(first, self.assumptions.steps, self.scope)
            # An absorbed latent has no effect here, which rests on what any effect that cannot vary does.
            is_gone = question.about == "effect" and variables[0] not in first.kinds
            asked = question._replace(variables=variables[1:] * 2) if is_gone else question
            found = self._stand_ins[grouping].find(asked, grouping)
            if found.status == "holds" and self._involved(question):
                return self._inseparable(question) or Finding("undecided", "separability fails")
        if found.choice is not None:
            grounds = f"it differs in a member of the {str(found.level).upper()} class"
            return Finding("fails", grounds, level=found.level, member=(grouping, found.choice))
        renamed = _ONCE_ABSORBED | ({Assumption.SEPARABILITY: MERGED} if self._invisible else {})
        return found._replace(
            grounds=found.grounds + ", once the spare latents are absorbed" * (found.status == "holds"),
            assumptions=tuple(renamed.get(name, name) for name in found.assumptions),
            is_unconfirmed=found.is_unconfirmed or self._is_unconfirmed(question, grouping),
        )

    def _swapped(self, choice: Choice) -> tuple[Model, ColumnMap]:
        view = self.assumptions.view
        return exchanges.member(view, choice), exchanges.column_map(view, choice)

    def other_model(self, finding: Finding) -> Model:
        if finding.member is None:
            return super().other_model(finding)
        grouping, choice = finding.member
        return exchanges.member(self.theory.filled(grouping).members.view, choice)

    def verdict(self, question: Question, finding: Finding, grouping: Grouping = "dog") -> Verdict:
        if finding.member is None:
            return super().verdict(question, finding, grouping)
        claim, said = (
            Claim(question.about, self.model, question.variables, grouping),
            self.in_words(question, finding),
        )
        return DeferredVerdict(
            "fails",
            said.reason,
            said.scope,
            said.assumptions,
            lambda: self.theory.witness(self.other_model(finding), *question),
            claim,
        )
