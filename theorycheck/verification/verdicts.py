"""A verdict with the graph unknown: what it is about, whether its witness shows that, and its status.

A yes takes Theorems 2 and 3 of Yang et al. (2022) on trust: it is rechecked across the model's class.
"""

from typing import NamedTuple

from theorycheck.core.arguments import require_choice
from theorycheck.core.assumptions import MODEL_CLASSES
from theorycheck.core.witnesses import Aspect
from theorycheck.verification.arithmetic import Names
from theorycheck.verification.classes import ModelFacts
from theorycheck.verification.context import NO_MODEL, Context, Saved, Unchecked, assumed, check_scope, expect
from theorycheck.verification.witnesses import check_status

# The ids of the assumptions that can be decided, each with its parts.
_PARTS = {
    "separability": ["separability"],
    "faithfulness_a": ["a"],
    "faithfulness_b": ["b1", "b2"],
    "faithfulness_b1": ["b1"],
    "faithfulness_b2": ["b2"],
    "minimality": ["minimality"],
    "sparsity": ["sparsity"],
}
# Those that are asked only of the model without its needless latents.
_ONCE_REDUCED = {
    "merged_separability": "separability",
    "absorbed_minimality": "minimality",
    "absorbed_sparsity": "sparsity",
}
# By a witness's kind, or else by what it says differs.
_BROKEN_BY = {
    "inseparable": "separability",
    "cancellation": "a",
    "latents": "minimality",
    "edges": "sparsity",
}
_NOT_IF_MIXED = ("transpose", "faithfulness_b", "faithfulness_b1", "faithfulness_b2")


class Topic(NamedTuple):
    """What a verdict is about, as its `claim` gives it."""

    about: str
    variables: Names = ()
    level: str | None = None


def named_parts(verdict: Saved) -> set[str]:
    """The assumptions about the model that a verdict names."""
    return {part for name in assumed(verdict) for part in _PARTS.get(name, ())}


def witness_of(verdict: Saved) -> Saved:
    """It is empty if there is none."""
    return verdict.get("witness") or {}


class _VerdictCheck:
    """A verdict on `topic`, whose witness, if it has one, is sound and about the model of `facts`."""

    def __init__(self, data: Saved, topic: Topic, facts: ModelFacts, context: Context) -> None:
        self.data, self.facts, self.context = data, facts, context
        self.about, self.variables, self.level = topic
        self.status, self.named, self.witness = data["status"], named_parts(data), witness_of(data)
        self.kind = self.witness.get("kind")

    def check(self) -> None:
        if self.facts.is_mixed and self.about in _NOT_IF_MIXED:
            expect(self.status == "undecided", "the paper does not cover a model of both families")
        elif self.about in _PARTS:
            self._assumption()
        elif self.about == "transpose":
            self._expect_witness(self.kind == "transpose")
            expect(self.status == "holds", "reversing the edges always transposes the total effects")
        elif self.about == "class":
            self._class_is_complete()
        elif self.about == "no_twin" and self.level is not None:
            self._no_twin()
        else:
            if self.about == "no_twin":
                self.about, self.level = "model", "dog"
            require_choice(self.about, Aspect, "aspect")
            self._aspect()

    def _expect_witness(self, fits: object) -> None:
        expect(fits or not self.witness, "its witness shows something else")

    def _expect_named_to_hold(self, facts: ModelFacts) -> None:
        expect(facts.meets(*self.named), "the model breaks an assumption that it names")

    def _expect_to_name(self, level: str | None, parts: set[str]) -> None:
        ids = assumed(self.data)
        is_enough = "non_gaussian" in ids and parts >= self.facts.needed[str(level)]
        expect(is_enough, "it omits an assumption that it needs")
        classes = [family for family, each in MODEL_CLASSES.items() if each.id in ids]
        expect(classes == [self.facts.model.family], "it does not name its class of models")

    def _leave_undecided(self, is_decided: bool) -> None:
        if is_decided:
            raise Unchecked("it is left undecided, although it can be decided")

    def _expect_status(self, holds: bool) -> None:
        self._leave_undecided(self.status == "undecided")
        expect(holds == (self.status == "holds"), f"its status should be {'holds' if holds else 'fails'}")

    def _assumption(self) -> None:
        parts, witness = _PARTS[self.about], self.witness
        shown = witness["differs"] if self.kind == "class_member" else self.kind
        self._expect_witness(_BROKEN_BY.get(str(shown), witness.get("clause")) in parts)
        if self.about == "sparsity" and not self.facts.meets("a", "minimality"):
            expect(self.status == "undecided", "the model is outside the AOG class, so it does not apply")
        elif not witness:
            self._expect_status(self.facts.meets(*parts))

    def _class_is_complete(self) -> None:
        self._expect_witness(False)
        expect(self.status != "fails", "the theorems can only show that a class is complete")
        if self.status == "undecided":
            self._leave_undecided(self.facts.meets(*self.facts.needed[str(self.level)]))
        else:
            self._expect_to_name(self.level, self.named)
            self._expect_named_to_hold(self.facts)

    def _no_twin(self) -> None:
        self._expect_witness(self.kind in ("twin", "class_member") and self.witness["differs"] == "model")
        if self.level == "mixing":
            expect(self.witness and not self.named, "no twin that meets what it names shows it")
        elif self.witness:
            other = self.context.model(self.witness["other"])
            expect(self.facts.members(self.level).has(other), "the twin is outside that class")
        else:
            self._expect_status(not self.facts.members(self.level).differ("model", ()))
        self._expect_named_to_hold(self.facts)

    def _aspect(self) -> None:
        """Whether the model, its structure, an edge, a weight or an effect is identified."""
        model, about, variables = self.facts.model, self.about, self.variables
        if about == "effect":
            expect(len(variables) == 2 and model.kinds.keys() >= set(variables), "it names no effect")
        else:
            expect(variables in (model.weights if about in ("edge", "weight") else [()]), "it names no edge")
        shown = self.witness.get("differs"), tuple(self.witness.get("variables", ()))
        self._expect_witness(shown == (about, variables))
        if self.status == "holds":
            self._yes()
        elif self.status == "fails":
            self._no()
        else:
            self._leave_undecided(
                self._is_open_without_a_swap
                or self.facts.members("aog").differ(about, variables)
                or self._is_identified
            )

    @property
    def _is_arbitrary(self) -> bool:
        """Whether it changes with the scale of a latent."""
        if self.about not in ("weight", "effect") or self.variables[0] in self.facts.model.seen:
            return False
        cause, outcome = self.variables
        return cause != outcome and (self.about == "weight" or outcome in self.facts.model.effects_of(cause))

    @property
    def _involves_inseparable(self) -> bool:
        return not self.facts.inseparable.isdisjoint(self.variables or self.facts.model.latents)

    @property
    def _is_open_without_a_swap(self) -> bool:
        """Whether rescaling a latent changes it, or dropping an inseparable one loses it."""
        can_drop = self.about != "effect" and len(self.facts.model.kinds) > 1
        return self._is_arbitrary or (can_drop and self._involves_inseparable)

    @property
    def _is_identified(self) -> bool:
        """Whether the theorems settle it, if need be once inseparable and spare latents are merged."""
        if self._is_arbitrary or self._involves_inseparable:
            return False
        facts, is_minimal = self.facts, self.facts.meets("minimality")
        return any(
            not facts.merged.members(level).differ(self.about, self.variables)
            and facts.merged.meets(*(facts.needed[level] if is_minimal else ["a"]))
            for level in ("aog", str(self.level))
        )

    def _yes(self) -> None:
        facts = self.facts
        reduced = {_ONCE_REDUCED[name] for name in assumed(self.data) if name in _ONCE_REDUCED}
        expect(reduced <= {"separability"} or not facts.meets("minimality"), "the model has no spare latent")
        parts = self.named | reduced
        level = "dog" if parts >= facts.needed["dog"] - facts.needed["aog"] else "aog"
        expect("centres" not in self.data, "it names a second model")
        expect(level in ("aog", self.level), "it assumes more than its grouping does")
        expect(not self._is_arbitrary, "it changes with the scale of a latent")
        if "separability" in reduced:
            expect(not self._involves_inseparable, "it involves an inseparable latent")
            facts = facts.merged
        self._expect_to_name(level, parts)
        differs = facts.members(level).differ(self.about, self.variables)
        expect(not differs, f"it differs in another member of the {level.upper()} class")
        self._expect_named_to_hold(facts)

    def _is_shown_in(self, level: str | None) -> bool:
        """Whether the second model of a no is in that class; or, if it names none, whether any differs."""
        members, chosen = self.facts.members(level), None
        if self.witness:
            if not members.has(self.context.model(self.witness["other"])):
                return False
            # What is said of a latent could differ only because the witness renames it.
            is_on_latent = not self.facts.model.latents.isdisjoint(self.variables)
            if self._is_arbitrary or not (is_on_latent and members.holds_model):
                return True
        elif "centres" in self.data and (chosen := members.choice(self.data["centres"])) is None:
            return False
        return members.differ(self.about, self.variables, chosen)

    def _no(self) -> None:
        facts, data, witness = self.facts, self.data, self.witness
        if witness and "centres" in data:
            expect(data["centres"] == witness.get("centres"), "its centres are not those of its witness")
        if "centres" in data or "centres" in witness:
            needs_swap = True
        elif witness:
            needs_swap = self.kind != "merger" and not self._is_arbitrary
        else:
            needs_swap = not self._is_open_without_a_swap
        rests_on_b = not self.named.isdisjoint(("b1", "b2", "sparsity"))
        if needs_swap and not self._is_shown_in("dog" if rests_on_b else self.level):
            expect(
                not rests_on_b and self._is_shown_in("aog") and not facts.meets(*facts.needed["dog"]),
                "no second model that the assumptions allow shows it",
            )
            if not facts.meets("separability", "minimality") and self._is_identified:
                raise Unchecked("it differs in the AOG class, but not once needless latents are merged")
        self._expect_named_to_hold(facts)


def claimed_topic(verdict: Saved) -> Topic:
    claim = verdict["claim"]
    return Topic(claim["about"], tuple(claim["variables"]), claim["level"])


def placed(verdict: Saved, context: Context, model: str | None, topic: Topic) -> str:
    """The model of a verdict, once its claim and witness are found to fit its place in a result.

    Effects, and the edges of a large report, leave out the claim that their place gives.
    """
    named = [model, witness_of(verdict).get("model")]
    if "claim" in verdict:
        expect(claimed_topic(verdict) == topic, "its claim is about something else")
        named.append(verdict["claim"]["model"])
    if not (texts := [text for text in named if text is not None]):
        raise Unchecked(NO_MODEL)
    for text in texts:
        context.expect_same(text, texts[0], "its claim or its witness is about another model")
    return texts[0]


def check_verdict(verdict: Saved, context: Context, model: str | None, topic: Topic) -> None:
    """Recheck a verdict whose place in a result makes it one on `topic`, and on `model` if that is known."""
    check_status(verdict, context)
    with context.claim(witnessed=bool(witness_of(verdict))):
        text = placed(verdict, context, model, topic)
        check_scope(verdict, bool(context.parsed(text).symbols))
        _VerdictCheck(verdict, topic, context.facts(text), context).check()
