"""What is identified in a mixed model, where minimality joins the assumptions and sparsity replaces (b)."""

from __future__ import annotations

from theorycheck.arguments import Grouping
from theorycheck.errors import LimitError
from theorycheck.identify.question import Question
from theorycheck.identify.unknown.answers import MERGED, Answers, Finding
from theorycheck.identify.unknown.assumptions.wording import MINIMALITY, SEPARABILITY, SPARSITY
from theorycheck.identify.unknown.mixed import exchanges
from theorycheck.identify.unknown.mixed.theory import NO_FAITHFUL_MODEL
from theorycheck.identify.unknown.mixed.variation import ColumnEffects, MixedVariation
from theorycheck.identify.unknown.swaps import Choice, ColumnMap
from theorycheck.identify.unknown.values import Value
from theorycheck.models.model import Model
from theorycheck.models.vanishing import Sum
from theorycheck.verdict import Claim, DeferredVerdict, Verdict

_ONCE_ABSORBED = {name: f"{name} once the spare latents are absorbed" for name in (MINIMALITY, SPARSITY)}


class MixedAnswers(Answers):
    """A model that is not in its own classes is compared with a member, which then answers for it."""

    is_mixed = True

    def __init__(self, model: Model, steps: int, scope: str, *, rewired: bool = False) -> None:
        super().__init__(model, steps, scope, rewired=rewired)
        self.theory = self.assumptions.mixed
        self._finders: dict[Grouping, MixedVariation] = {}
        self._stand_ins: dict[Grouping, MixedAnswers] = {}
        self._unconfirmed: set[tuple[Grouping, tuple[str, ...]]] = set()

    def basis(self, level: Grouping) -> str:
        return (
            "faithfulness (a) and minimality"
            if level == "aog"
            else "faithfulness (a), minimality and sparsity"
        )

    def _effects(self, grouping: Grouping) -> ColumnEffects | None:
        placed, is_faithful = self.theory.placed(grouping), self.assumptions.a.status == "holds"
        return None if placed is None else ColumnEffects(self.model, placed, is_faithful=is_faithful)

    def effect_values(self, cause: str, outcome: str, grouping: Grouping) -> list[Value]:
        effects = self._effects(grouping)
        return [Value(cause)] if effects is None else effects.values(cause, outcome)

    def _finder(self, grouping: Grouping) -> MixedVariation:
        if grouping not in self._finders:
            self._finders[grouping] = MixedVariation(self.theory.members(grouping), self.assumptions.steps)
        return self._finders[grouping]

    def _of_effect(self, question: Question, grouping: Grouping) -> Choice | None:
        effects = self._effects(grouping)
        for change, choice in () if effects is None else effects.changes(*question.variables):
            if change is Sum.NOT_ZERO:
                return choice
            if change is Sum.ZERO_AT_A_RANDOM_POINT:
                self._unconfirmed.add((grouping, question.variables))
        return None

    def _is_unconfirmed(self, question: Question, level: Grouping) -> bool:
        return (level, question.variables) in self._unconfirmed

    def _search(self, question: Question, grouping: Grouping) -> Choice | None:
        if not self.theory.holds_model(grouping):
            # Sparsity fails, so only the AOG class applies: its limit counts, and its rivals come next.
            self._search(question, "aog")
            return None
        if question.about == "effect":
            return self._of_effect(question, grouping)
        found = self._finder(grouping)
        if question.variables:
            return found.of_edge(*question.variables, presence=question.about == "edge")
        return found.of_model() if question.about == "model" else found.of_structure()

    def find(self, question: Question, grouping: Grouping = "dog") -> Finding:
        if self.theory.is_in_aog or self._depends_on_scale(question):
            return super().find(question, grouping)
        is_faithful = self.assumptions.a.status == "holds"
        try:
            if (saved := self.theory.smallest.saved) is None:
                grounds = f"faithfulness (a) fails, and {NO_FAITHFUL_MODEL}"
                return self._inseparable(question) or Finding("undecided", grounds)
            if not question.variables:
                kind = "a faithful model" + " with fewer latents" * (saved > 0)
                return Finding("fails", f"{kind} has the same mixing matrix", level="aog", member=("aog", {}))
            found = self._from_outside(question, "aog")
            if is_faithful and grouping == "dog" and found.status != "holds":
                found = self._from_outside(question, "dog")
        except LimitError as error:
            return Finding("undecided", f"finding the class takes {error}")
        if found.status == "holds" and not is_faithful:
            return Finding("undecided", "it is the same across the AOG class, but faithfulness (a) fails")
        return found

    def _from_outside(self, question: Question, grouping: Grouping) -> Finding:
        first, variables = self.theory.members(grouping).view.model, question.variables
        if question.about == "effect":
            differing = self._of_effect(question, grouping)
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
        renamed = _ONCE_ABSORBED | ({SEPARABILITY: MERGED} if self._invisible else {})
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
        return exchanges.member(self.theory.members(grouping).view, choice)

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
