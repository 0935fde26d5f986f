"""What is identified with the graph unknown: from where a class varies, and which assumptions hold.

A thing is identified if it is the same across a class that the data single out, by Theorem 2 or 3 of Yang et
al. (2022) or by our rules for mixed models. docs/theory.md has the table of cases.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

from theorycheck.algebra.residues import CHANCE
from theorycheck.core.arguments import Grouping
from theorycheck.core.assumptions import MODEL_CLASSES, Assumption
from theorycheck.core.blocks import Status
from theorycheck.core.errors import LimitError
from theorycheck.core.results import Json, Recipe
from theorycheck.core.verdict import Claim, DeferredVerdict, Verdict
from theorycheck.core.witnesses import NameMap, make_witness
from theorycheck.identify.question import Assumed, Question
from theorycheck.identify.unknown import swaps
from theorycheck.identify.unknown.latents import invisible_latents, without_latents
from theorycheck.identify.unknown.swaps import Choice, ColumnMap
from theorycheck.identify.unknown.theory import NO_FAITHFUL_MODEL, Assumptions
from theorycheck.identify.unknown.variation import Variation
from theorycheck.models.model import Model, expanded, scope_of, vertex_of
from theorycheck.models.names import name_text
from theorycheck.models.roots import with_root_latents
from theorycheck.models.vanishing import Sum, path_sums

_ONCE_MERGED: NameMap = {Assumption.SEPARABILITY: Assumption.MERGED_SEPARABILITY}
_ONCE_ABSORBED: NameMap = {
    Assumption.MINIMALITY: Assumption.ABSORBED_MINIMALITY,
    Assumption.SPARSITY: Assumption.ABSORBED_SPARSITY,
}
_ANSWERS = {"holds": "is identified", "fails": "is not identified:", "undecided": "is not settled:"}
# The part of each class of models that a reader is likeliest to doubt.
_MODEL_CLASSES = {
    "me": "if there is no hidden confounder",
    "ur": "if there is no measurement error and hidden causes have no parents",
    "mixed": "if hidden causes have no parents",
}

_BASIS = {"aog": "under faithfulness (a)", "dog": "under faithfulness (a) and (b)"}
_MIXED_BASIS = {
    "aog": "under faithfulness (a) and minimality",
    "dog": "under faithfulness (a), minimality and sparsity",
}


class Finding(NamedTuple):
    """An answer as data: its status, the grounds in words, and the class, if any, that gave it.

    After a no, the second model is a `choice` of centres, or has a latent `rescaled` or `dropped`. For a
    mixed model that is outside its classes it is a `member`: a choice in the class of that grouping.
    After a yes, `basis` is what it rests on beside the class of models, in words.
    """

    status: Status
    grounds: str
    assumptions: Assumed = ()
    level: Grouping | None = None
    choice: Choice | None = None
    rescaled: str | None = None
    dropped: str | None = None
    is_unconfirmed: bool = False
    member: tuple[Grouping, Choice] | None = None
    basis: str = ""


def _differs(level: Grouping | None) -> str:
    return f"it differs in another model that gives the same data, a member of the {str(level).upper()} class"


class Answers(Assumptions):
    """The assumptions of one model, with what follows from them for each question.

    `model` is `given_model` with its latents as roots, and `rewired` says whether the two differ.
    Every answer rests on `granted`: the class of models, and non-Gaussian noises.
    """

    def __init__(self, model: Model, steps: int, *, is_mixed: bool = False) -> None:
        # How a `<->` is read is among the assumptions, and needs no notice.
        super().__init__(with_root_latents(expanded(model)), steps, is_mixed=is_mixed)
        self.given_model, self.rewired = model, self.model.edges != expanded(model).edges
        self.scope = scope_of(self.model) + (", with latents rewired to roots" if self.rewired else "")
        arcs = [Assumption.LINEAR_CAUSES] if model.bidirected else []
        self.granted = MODEL_CLASSES[self.model.family], *arcs, Assumption.NON_GAUSSIAN
        self.find = cache(self._find)
        self.across = cache(self._new_variation)
        self._answers_for = cache(self._new_answers)
        self._second_model = cache(self._new_second_model)
        self._yes = cache(self._new_yes)

    def __reduce__(self) -> Recipe:
        return Answers, (self.given_model, self.steps)

    def _new_variation(self, grouping: Grouping | None) -> Variation:
        """The searches in a class, or with no grouping, among the members no denser than the model."""
        members = self.classes.dog if grouping is None else self.members(grouping)
        return Variation(self.model, members, self.steps, by_graph=not self.is_mixed or bool(self.a))

    def _new_answers(self, grouping: Grouping | None) -> Answers:
        """For the first member of a class, or with no grouping, for the model without inseparable latents."""
        if grouping is None:
            model = without_latents(self.model, {h for h, must_go in self._invisible.items() if must_go})
        else:
            model = self.members(grouping).view.model
        return Answers(model, self.steps, is_mixed=self.is_mixed)

    @cached_property
    def _invisible(self) -> dict[str, bool]:
        return invisible_latents(self.model) if self.separability.status == "fails" else {}

    def _search(self, question: Question, grouping: Grouping) -> Choice | None:
        try:
            is_member = self.holds_model(grouping)
        except LimitError:
            # A rival that is no denser shows a no whether sparsity holds or fails.
            if (choice := self.across(None).differing(question)) is None:
                raise
            return choice
        if is_member:
            return self.across(grouping).differing(question)
        # Sparsity fails, so only the AOG class applies: its limit counts, and its rivals come next.
        self.across("aog").differing(question)
        return None

    def varies(self, question: Question, grouping: Grouping) -> Choice | LimitError | None:
        """A member that differs from the model in what is asked, or the limit that stopped the search."""
        try:
            return self._search(question, grouping)
        except LimitError as error:
            return error

    def _depends_on_scale(self, question: Question) -> bool:
        if question.about not in ("weight", "effect") or self.model.kinds[question.variables[0]] != "latent":
            return False
        if question.about == "weight":
            return True
        cause, outcome = (vertex_of(self.model, name) for name in question.variables)
        return cause != outcome and path_sums(self.model).test(cause, outcome) is Sum.NOT_ZERO

    def _find(self, question: Question, grouping: Grouping = "dog") -> Finding:
        """Use the AOG class if that is enough, and the DOG class only if `grouping` is "dog"."""
        if self._depends_on_scale(question):
            latent = question.variables[0]
            grounds = f"the scale of the latent {name_text(latent)} is arbitrary"
            return Finding("fails", grounds, rescaled=latent)
        if self.holds_model("aog"):
            return self._from_inside(question, grouping)
        try:
            return self._from_outside(question, grouping)
        except LimitError as error:
            return Finding("undecided", f"finding the class takes {error}")

    def _from_inside(self, question: Question, grouping: Grouping) -> Finding:
        """The answer for a model that is a member of its AOG class."""
        widest = narrowest = self.varies(question, "aog")
        level: Grouping = "aog" if widest is None else grouping
        if level == "dog":
            narrowest = self.varies(question, "dog")
        if isinstance(narrowest, LimitError):
            return Finding("undecided", f"searching the class takes {narrowest}")
        if narrowest is not None:
            # The DOG class lies within the AOG class. It means nothing once (b) fails, and for a mixed model
            # it is not known until sparsity holds.
            voiding = ("fails", "undecided") if self.is_mixed else ("fails",)
            is_void = level == "dog" and self.narrowing[1].status in voiding
            return self._no(narrowest, "aog" if is_void else level)
        if yes := self._yes(level):
            if question.about == "effect" and question in self.across(level).unconfirmed:
                return yes._replace(is_unconfirmed=True)
            return yes
        if merged := self._after_merging(question, grouping):
            return merged
        unmet = self.unmet(level)
        if isinstance(widest, dict) and any(v.status == "fails" for v in self.needed_for(level).values()):
            return self._no(widest, "aog", f", which is not excluded because {unmet}")
        return Finding("undecided", f"it is the same across the {level.upper()} class, but {unmet}")

    def _new_yes(self, level: Grouping) -> Finding | None:
        """The answer for whatever is the same across a class, if the data single that class out."""
        if self.unmet(level):
            return None
        basis = (_MIXED_BASIS if self.is_mixed else _BASIS)[level]
        grounds = f"{_MODEL_CLASSES['mixed' if self.is_mixed else self.model.family]}, {basis}"
        return Finding("holds", grounds, tuple(self.needed_for(level)), level, basis=basis)

    def _no(self, choice: Choice, level: Grouping, remark: str = "") -> Finding:
        needed = self.needed_for(level).items()
        held = tuple(name for name, verdict in needed if verdict.status == "holds")
        return Finding("fails", _differs(level) + remark, held, level, choice)

    def _from_outside(self, question: Question, grouping: Grouping) -> Finding:
        """The answer for a mixed model that is not faithful or not minimal."""
        grounds = f"faithfulness (a) fails, and {NO_FAITHFUL_MODEL}"
        if (saved := self.smallest.saved) is not None:
            if not question.variables:
                other = "a faithful model with fewer latents" if saved > 0 else "a faithful model"
                return Finding(
                    "fails", f"{other} has the same mixing matrix", level="aog", member=("aog", {})
                )
            found = self._by_first_member(question, "aog")
            if self.a and grouping == "dog" and found.status != "holds":
                found = self._by_first_member(question, "dog")
            if self.a or found.status != "holds":
                return found
            grounds = "it is the same across the AOG class, but faithfulness (a) fails"
        return self._after_merging(question, grouping) or Finding("undecided", grounds)

    def _by_first_member(self, question: Question, grouping: Grouping) -> Finding:
        """Compare the model with a class, whose first member then answers for it."""
        across, variables = self.across(grouping), question.variables
        first = across.view.model
        if question.about == "effect":
            differing = across.differing(question)
        else:
            weight = first.edges.get(edge := (variables[0], variables[1]))
            is_kept = weight is not None and (question.about == "edge" or weight == self.model.edges[edge])
            differing = None if is_kept else {}
        if differing is not None:
            return Finding("fails", _differs(grouping), level=grouping, member=(grouping, differing))
        # An absorbed latent has no effect here, which rests on what any effect that cannot vary does.
        asked = question if variables[0] in first.kinds else Question("effect", (variables[1], variables[1]))
        found = self._answers_for(grouping).find(asked, grouping)
        if found.choice is not None:
            return Finding("fails", _differs(found.level), level=found.level, member=(grouping, found.choice))
        if found.status != "holds":
            return found
        if self._involved(question):
            return self._inseparable(question) or Finding("undecided", "separability fails")
        renamed = _ONCE_ABSORBED | (_ONCE_MERGED if self._invisible else {})
        return found._replace(
            grounds=f"{found.grounds}, once the spare latents are absorbed",
            assumptions=tuple(renamed.get(name, name) for name in found.assumptions),
            is_unconfirmed=found.is_unconfirmed or question in across.unconfirmed,
        )

    def _involved(self, question: Question) -> list[str]:
        return [name for name in question.variables or self._invisible if name in self._invisible]

    def _inseparable(self, question: Question) -> Finding | None:
        if question.about == "effect" or len(self.model.kinds) == 1:
            return None
        latent = self._involved(question)[0]
        grounds = (
            f"the latent {name_text(latent)} is inseparable, so the model without it gives the same data"
        )
        return Finding("fails", grounds, dropped=latent)

    def _after_merging(self, question: Question, grouping: Grouping) -> Finding | None:
        """Data cannot show an inseparable latent: what involves one is lost; ask the rest without it."""
        if not self._invisible:
            return None
        if self._involved(question):
            return self._inseparable(question)
        found = self._answers_for(None).find(question, grouping)
        if found.status != "holds":
            return None
        if self.is_mixed and found.level == "dog" and question.about == "effect":
            # The values are those across this model's own DOG class, so a yes needs that one to agree too.
            with suppress(LimitError):
                if self.across("dog").differing(question) is not None:
                    return None
        merged = (_ONCE_MERGED.get(name, name) for name in found.assumptions)
        return found._replace(assumptions=tuple(merged))

    def centres(self, choice: Choice) -> list[str]:
        """A choice as `EquivalenceClass.member` takes it."""
        return [self.model.causal_order[pick] for pick in sorted(choice.values())]

    def _new_second_model(self, rescaled: str | None, *swapped: tuple[int, int]) -> tuple[Model, ColumnMap]:
        """The model that shows a no by a change of scale or by swaps, and how its columns arise."""
        if rescaled is not None:
            return swaps.with_latent_doubled(self.model, rescaled)
        view, choice = self.classes.view, dict(swapped)
        return swaps.member(view, choice), swaps.column_map(view, choice)

    def in_words(self, question: Question, finding: Finding) -> Verdict:
        """The finding as a verdict with neither claim nor witness."""
        reason = f"{question.subject(rewired=self.rewired)} {_ANSWERS[finding.status]} {finding.grounds}"
        scope = f"{self.scope}, {CHANCE}" if finding.is_unconfirmed else self.scope
        return Verdict(finding.status, reason, scope, finding.assumptions + self.granted)

    def verdict(self, question: Question, grouping: Grouping = "dog") -> Verdict:
        """The answer as a verdict, with the second model when it is no."""
        finding = self.find(question, grouping)
        claim = Claim(question.about, self.model, question.variables, grouping)
        verdict = replace(self.in_words(question, finding), claim=claim)
        if finding.status != "fails":
            return verdict
        if finding.member is not None:
            level, choice = finding.member
            return DeferredVerdict(
                "fails",
                verdict.reason,
                verdict.scope,
                verdict.assumptions,
                lambda: self.member_witness(
                    swaps.member(self.members(level).view, choice), question.about, question.variables
                ),
                claim,
            )
        details: Json = {"differs": question.about, "variables": list(question.variables)}
        if latent := finding.dropped:
            text = str(without_latents(self.model, {latent}))
            witness = make_witness("merger", self.model, **details, latent=latent, other=text)
            return replace(verdict, witness=witness)
        if finding.choice is not None:
            details["centres"] = self.centres(finding.choice)
        try:
            other, (permutation, scales) = self._second_model(
                finding.rescaled, *(finding.choice or {}).items()
            )
            details.update(permutation=dict(permutation), scales=dict(scales), other=str(other))
        except LimitError as error:
            return replace(verdict, reason=f"{verdict.reason}; writing it out takes {error}")
        return replace(verdict, witness=make_witness("twin", self.model, **details))
