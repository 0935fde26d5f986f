"""What is identified: from where a class varies and which assumptions hold, to a verdict."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import sympy

from theorycheck.algebra.weights import weight_text
from theorycheck.errors import LimitError
from theorycheck.identify.unknown import swaps
from theorycheck.identify.unknown.assumptions.decisions import SEPARABILITY, Assumptions
from theorycheck.identify.unknown.assumptions.separability import invisible_latents, without_latents
from theorycheck.identify.unknown.classes import GROUPINGS
from theorycheck.identify.unknown.swaps import Choice
from theorycheck.identify.unknown.variation import Variation
from theorycheck.models.names import edge_text, name_text
from theorycheck.results import Result
from theorycheck.verdict import Verdict
from theorycheck.witnesses import make_witness

_MERGED = "separability once the inseparable latents are merged into other noises"


class Question(NamedTuple):
    """`about` is "model", "structure", "edge", "weight" or "effect"; the last three name two variables."""

    about: str
    variables: tuple[str, ...] = ()

    def subject(self) -> str:
        if self.about == "effect":
            return "the effect of " + " on ".join(map(name_text, self.variables))
        if self.variables:
            return f"the {'edge' if self.about == 'edge' else 'weight of'} {edge_text(*self.variables)}"
        return f"the {self.about}"


class Finding(NamedTuple):
    """A verdict whose second model is not built yet: a choice of centres, or a latent to change."""

    verdict: Verdict
    choice: Choice | None = None
    rescaled: str | None = None
    dropped: str | None = None


@dataclass(frozen=True)
class Effect(Result):
    """A total effect: its distinct `values` across a class, the model's own first, and the verdict."""

    cause: str
    outcome: str
    grouping: str
    values: tuple[sympy.Expr, ...]
    verdict: Verdict

    @property
    def identified(self) -> bool | None:
        """Whether the assumptions that hold leave one value; None when that is undecided."""
        return None if self.verdict.status == "undecided" else self.verdict.status == "holds"

    def to_dict(self) -> dict[str, Any]:
        return {
            "cause": self.cause,
            "outcome": self.outcome,
            "grouping": self.grouping,
            "values": [weight_text(value) for value in self.values],
            "identified": self.identified,
            **self.verdict.to_dict(),
        }

    def __str__(self) -> str:
        values = " or ".join(map(weight_text, self.values))
        return f"{name_text(self.cause)} on {name_text(self.outcome)}: {values}\n  {self.verdict}"


class Answers:
    """Answers questions about one model of either family."""

    def __init__(self, assumptions: Assumptions, scope: str) -> None:
        self.assumptions = assumptions
        self.model = assumptions.model
        self.scope = scope
        self._effects: dict[tuple[str, ...], dict[sympy.Expr, Choice]] = {}

    @cached_property
    def _variations(self) -> dict[str, Variation]:
        return {name: Variation(self.assumptions.view, name, self.assumptions.steps) for name in GROUPINGS}

    @cached_property
    def _invisible(self) -> dict[str, bool]:
        return invisible_latents(self.model) if self.assumptions.separability.status == "fails" else {}

    @cached_property
    def _merged(self) -> Answers:
        dropped = {latent for latent, must_go in self._invisible.items() if must_go}
        return Answers(Assumptions(without_latents(self.model, dropped), self.assumptions.steps), self.scope)

    def effect_values(self, grouping: str, cause: str, outcome: str) -> dict[sympy.Expr, Choice]:
        if (grouping, cause, outcome) not in self._effects:
            self._effects[grouping, cause, outcome] = self._variations[grouping].effects(cause, outcome)
        return self._effects[grouping, cause, outcome]

    def _varies(self, question: Question, grouping: str) -> Choice | LimitError | None:
        variation = self._variations[grouping]
        finders: dict[str, Callable[..., Choice | None]] = {
            "model": variation.of_model,
            "structure": variation.of_structure,
            "edge": lambda *edge: variation.of_edge(*edge, presence=True),
            "weight": lambda *edge: variation.of_edge(*edge, presence=False),
            "effect": lambda *pair: next(filter(None, self.effect_values(grouping, *pair).values()), None),
        }
        try:
            return finders[question.about](*question.variables)
        except LimitError as error:
            return error

    def _depends_on_scale(self, question: Question) -> bool:
        if question.about not in ("weight", "effect") or self.model.kinds[question.variables[0]] != "latent":
            return False
        cause, outcome = question.variables
        if question.about == "weight":
            return True
        return cause != outcome and next(iter(self.effect_values("dog", cause, outcome))) != 0

    def find(self, question: Question, grouping: str = "dog") -> Finding:
        """Use faithfulness (a) alone if that is enough, and (b) too only if `grouping` is "dog"."""
        if self.assumptions.not_covered is not None:
            return Finding(self.assumptions.not_covered)
        subject = question.subject()
        if self._depends_on_scale(question):
            latent = question.variables[0]
            reason = f"{subject} is not identified: the scale of the latent {name_text(latent)} is arbitrary"
            return Finding(Verdict("fails", reason, self.scope), rescaled=latent)
        widest = narrowest = self._varies(question, "aog")
        level = "aog" if widest is None else grouping
        if level == "dog":
            narrowest = self._varies(question, "dog")
        if isinstance(narrowest, LimitError):
            return self._undecided(f"{subject} is not settled: searching the class takes {narrowest}")
        if narrowest is not None:
            return self._no(subject, narrowest, level, "")
        unmet = self.assumptions.unmet(level)
        if not unmet:
            basis = "faithfulness (a) alone" if level == "aog" else "faithfulness (a) and (b)"
            needed = tuple(self.assumptions.needed_for(level))
            return Finding(Verdict("holds", f"{subject} is identified under {basis}", self.scope, needed))
        if (merged := self._after_merging(question, grouping)) is not None:
            return merged
        failed = any(verdict.status == "fails" for verdict in self.assumptions.needed_for(level).values())
        if failed and isinstance(widest, dict):
            return self._no(subject, widest, "aog", f", which Theorem 3 cannot exclude because {unmet}")
        return self._undecided(f"{subject} is the same across the {level.upper()} class, but {unmet}")

    def _after_merging(self, question: Question, grouping: str) -> Finding | None:
        """Data cannot show an inseparable latent: what involves one is lost; ask the rest without it."""
        if not self._invisible:
            return None
        involved = [name for name in question.variables or self._invisible if name in self._invisible]
        if involved and (question.about == "effect" or len(self.model.kinds) == 1):
            return None
        if involved:
            reason = (
                f"{question.subject()} is not identified: the latent {name_text(involved[0])} is "
                "inseparable, so the model without it gives the same data"
            )
            return Finding(Verdict("fails", reason, self.scope), dropped=involved[0])
        verdict = self._merged.find(question, grouping).verdict
        if verdict.status != "holds":
            return None
        assumptions = tuple(_MERGED if name == SEPARABILITY else name for name in verdict.assumptions)
        return Finding(replace(verdict, assumptions=assumptions))

    def _undecided(self, reason: str) -> Finding:
        return Finding(Verdict("undecided", reason, self.scope))

    def _no(self, subject: str, choice: Choice, level: str, remark: str) -> Finding:
        held = tuple(
            n for n, verdict in self.assumptions.needed_for(level).items() if verdict.status == "holds"
        )
        reason = (
            f"{subject} is not identified: it differs in another member of the {level.upper()} class{remark}"
        )
        return Finding(Verdict("fails", reason, self.scope, held), choice)

    def centres(self, choice: Choice) -> list[str]:
        """A choice as `EquivalenceClass.member` takes it."""
        return [self.assumptions.view.names[leaf] for leaf in sorted(choice.values())]

    def with_witness(self, question: Question, finding: Finding) -> Verdict:
        """The finding's verdict, with the second model when the answer is no."""
        details: dict[str, Any] = {"differs": question.about, "variables": list(question.variables)}
        if finding.dropped is not None:
            text = str(without_latents(self.model, {finding.dropped}))
            witness = make_witness("merger", self.model, **details, latent=finding.dropped, other=text)
            return replace(finding.verdict, witness=witness)
        try:
            if finding.choice is not None:
                view = self.assumptions.view
                other = swaps.member(view, finding.choice)
                permutation, scales = swaps.column_map(view, finding.choice)
                details["centres"] = self.centres(finding.choice)
            elif finding.rescaled is not None:
                other = swaps.with_latent_doubled(self.model, finding.rescaled)
                permutation, scales = swaps.unchanged_columns(self.model)
                scales[finding.rescaled] = "2"
            else:
                return finding.verdict
            details.update(permutation=permutation, scales=scales, other=str(other))
        except LimitError as error:
            return replace(finding.verdict, reason=f"{finding.verdict.reason}; writing it out takes {error}")
        return replace(finding.verdict, witness=make_witness("twin", self.model, **details))

    def verdict(self, question: Question, grouping: str = "dog") -> Verdict:
        return self.with_witness(question, self.find(question, grouping))
