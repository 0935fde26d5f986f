"""What is identified: from where a class varies and which assumptions hold, to a verdict."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from theorycheck.algebra.residues import CHANCE
from theorycheck.core.arguments import Grouping
from theorycheck.core.assumptions import MODEL_CLASSES, Assumption
from theorycheck.core.errors import LimitError
from theorycheck.core.verdict import Claim, Status, Verdict
from theorycheck.core.witnesses import make_witness
from theorycheck.identify.question import Question
from theorycheck.identify.unknown import swaps
from theorycheck.identify.unknown.assumptions.decisions import Assumptions
from theorycheck.identify.unknown.assumptions.separability import invisible_latents, without_latents
from theorycheck.identify.unknown.classes import GROUPINGS
from theorycheck.identify.unknown.swaps import Choice, ColumnMap
from theorycheck.identify.unknown.values import Value
from theorycheck.identify.unknown.variation import Variation, variation
from theorycheck.models.model import Model, vertex_of
from theorycheck.models.names import name_text
from theorycheck.models.vanishing import Sum, path_sums

_BASES: dict[Grouping, str] = {"aog": "faithfulness (a) alone", "dog": "faithfulness (a) and (b)"}

MERGED = "separability once the inseparable latents are merged into other noises"
_ANSWERS = {"holds": "is identified", "fails": "is not identified:", "undecided": "is not settled:"}


class Finding(NamedTuple):
    """An answer as data: its status, the grounds in words, and the class, if any, that gave it.

    After a no, the second model is a `choice` of centres, or has a latent `rescaled` or `dropped`. For a
    mixed model that is outside its classes it is a `member`: a choice in the class of that grouping.
    """

    status: Status
    grounds: str
    assumptions: tuple[str, ...] = ()
    level: Grouping | None = None
    choice: Choice | None = None
    rescaled: str | None = None
    dropped: str | None = None
    is_unconfirmed: bool = False
    member: tuple[Grouping, Choice] | None = None


class Answers:
    """Answers questions about one model whose latents are roots. `rewired` says that they were made so."""

    is_mixed = False

    def __init__(self, model: Model, steps: int, scope: str, *, rewired: bool = False) -> None:
        self.model, self.scope, self.rewired = model, scope, rewired
        self.assumptions = Assumptions(model, steps, is_mixed=self.is_mixed)
        self._second_models: dict[object, tuple[Model, ColumnMap]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.assumptions.steps, self.scope), {"rewired": self.rewired}

    @cached_property
    def _variations(self) -> dict[Grouping, Variation]:
        decided = self.assumptions
        return {name: variation(decided.view, name, decided.steps) for name in GROUPINGS}

    @cached_property
    def _invisible(self) -> dict[str, bool]:
        return invisible_latents(self.model) if self.assumptions.separability.status == "fails" else {}

    @cached_property
    def _merged(self) -> Answers:
        dropped = {latent for latent, must_go in self._invisible.items() if must_go}
        return type(self)(without_latents(self.model, dropped), self.assumptions.steps, self.scope)

    def basis(self, level: Grouping) -> str:
        """What a yes from a class rests on, in words."""
        return _BASES[level]

    def effect_values(self, cause: str, outcome: str, grouping: Grouping) -> list[Value]:
        return self._variations[grouping].effect_values(cause, outcome)

    def _search(self, question: Question, grouping: Grouping) -> Choice | None:
        found = self._variations[grouping]
        finders: dict[str, Callable[..., Choice | None]] = {
            "model": found.of_model,
            "structure": found.of_structure,
            "edge": lambda *edge: found.of_edge(*edge, presence=True),
            "weight": lambda *edge: found.of_edge(*edge, presence=False),
            "effect": found.of_effect,
        }
        return finders[question.about](*question.variables)

    def _is_unconfirmed(self, question: Question, level: Grouping) -> bool:
        return question.variables in self._variations[level].unconfirmed

    def varies(self, question: Question, grouping: Grouping) -> Choice | LimitError | None:
        try:
            return self._search(question, grouping)
        except LimitError as error:
            return error

    def _depends_on_scale(self, question: Question) -> bool:
        if question.about not in ("weight", "effect") or self.model.kinds[question.variables[0]] != "latent":
            return False
        cause, outcome = (vertex_of(self.model, name) for name in question.variables)
        if question.about == "weight":
            return True
        return cause != outcome and path_sums(self.model).test(cause, outcome) is Sum.NOT_ZERO

    def find(self, question: Question, grouping: Grouping = "dog") -> Finding:
        """Use faithfulness (a) alone if that is enough, and (b) too only if `grouping` is "dog"."""
        if self._depends_on_scale(question):
            latent = question.variables[0]
            return Finding(
                "fails", f"the scale of the latent {name_text(latent)} is arbitrary", rescaled=latent
            )
        widest = narrowest = self.varies(question, "aog")
        level: Grouping = "aog" if widest is None else grouping
        if level == "dog":
            narrowest = self.varies(question, "dog")
        if isinstance(narrowest, LimitError):
            return Finding("undecided", f"searching the class takes {narrowest}")
        if narrowest is not None:
            # The DOG class lies within the AOG class, and means nothing once (b) fails.
            return self._no(
                narrowest,
                "aog" if level == "aog" or self._is_too_narrow else "dog",
            )
        needed, unmet = self.assumptions.needed_for(level), self.assumptions.unmet(level)
        if not unmet:
            is_unconfirmed = question.about == "effect" and self._is_unconfirmed(question, level)
            return Finding(
                "holds", f"under {self.basis(level)}", tuple(needed), level, is_unconfirmed=is_unconfirmed
            )
        if (merged := self._after_merging(question, grouping)) is not None:
            return merged
        if isinstance(widest, dict) and any(verdict.status == "fails" for verdict in needed.values()):
            excluded = "is not excluded" if self.is_mixed else "Theorem 3 cannot exclude"
            return self._no(widest, "aog", f", which {excluded} because {unmet}")
        return Finding("undecided", f"it is the same across the {level.upper()} class, but {unmet}")

    @property
    def _is_too_narrow(self) -> bool:
        """Whether a member that was found for the DOG class is known only to be in the AOG class."""
        return self.assumptions.b.status == "fails"

    def _involved(self, question: Question) -> list[str]:
        return [name for name in question.variables or self._invisible if name in self._invisible]

    def _inseparable(self, question: Question) -> Finding | None:
        if (
            not (involved := self._involved(question))
            or question.about == "effect"
            or len(self.model.kinds) == 1
        ):
            return None
        latent = name_text(involved[0])
        grounds = f"the latent {latent} is inseparable, so the model without it gives the same data"
        return Finding("fails", grounds, dropped=involved[0])

    def _after_merging(self, question: Question, grouping: Grouping) -> Finding | None:
        """Data cannot show an inseparable latent: what involves one is lost; ask the rest without it."""
        if not self._invisible or self._involved(question):
            return self._inseparable(question)
        found = self._merged.find(question, grouping)
        if found.status != "holds":
            return None
        return found._replace(
            assumptions=tuple(MERGED if n == Assumption.SEPARABILITY else n for n in found.assumptions)
        )

    def _no(self, choice: Choice, level: Grouping, remark: str = "") -> Finding:
        held = tuple(
            n for n, verdict in self.assumptions.needed_for(level).items() if verdict.status == "holds"
        )
        grounds = f"it differs in another member of the {level.upper()} class{remark}"
        return Finding("fails", grounds, held, level, choice)

    def centres(self, choice: Choice) -> list[str]:
        """A choice as `EquivalenceClass.member` takes it."""
        return [self.assumptions.view.names[leaf] for leaf in sorted(choice.values())]

    def second_model(self, finding: Finding) -> tuple[Model, ColumnMap]:
        """The model that shows a no by a swap or a change of scale, and how its columns arise."""
        key = finding.rescaled or tuple((finding.choice or {}).items())
        if key not in self._second_models:
            if finding.rescaled is not None:
                self._second_models[key] = swaps.with_latent_doubled(self.model, finding.rescaled)
            else:
                self._second_models[key] = self._swapped(finding.choice or {})
        return self._second_models[key]

    def _swapped(self, choice: Choice) -> tuple[Model, ColumnMap]:
        return swaps.member(self.assumptions.view, choice), swaps.column_map(self.assumptions.view, choice)

    def other_model(self, finding: Finding) -> Model:
        return self.second_model(finding)[0]

    def in_words(self, question: Question, finding: Finding) -> Verdict:
        """The finding as a verdict with neither claim nor witness."""
        reason = f"{question.subject(rewired=self.rewired)} {_ANSWERS[finding.status]} {finding.grounds}"
        scope = f"{self.scope}, {CHANCE}" if finding.is_unconfirmed else self.scope
        return Verdict(
            finding.status,
            reason,
            scope,
            (*finding.assumptions, MODEL_CLASSES[self.model.family], Assumption.NON_GAUSSIAN),
        )

    def verdict(self, question: Question, finding: Finding, grouping: Grouping = "dog") -> Verdict:
        """The finding as a verdict, with the second model when the answer is no."""
        claim = Claim(question.about, self.model, question.variables, grouping)
        verdict = replace(self.in_words(question, finding), claim=claim)
        if finding.status != "fails":
            return verdict
        details: dict[str, Any] = {"differs": question.about, "variables": list(question.variables)}
        if finding.dropped is not None:
            text = str(without_latents(self.model, {finding.dropped}))
            witness = make_witness("merger", self.model, **details, latent=finding.dropped, other=text)
            return replace(verdict, witness=witness)
        if finding.choice is not None:
            details["centres"] = self.centres(finding.choice)
        try:
            other, columns = self.second_model(finding)
            details.update(
                permutation=dict(columns.permutation), scales=dict(columns.scales), other=str(other)
            )
        except LimitError as error:
            return replace(verdict, reason=f"{verdict.reason}; writing it out takes {error}")
        return replace(verdict, witness=make_witness("twin", self.model, **details))
