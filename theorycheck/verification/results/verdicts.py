"""A verdict: what it is about, whether its witness shows that, and whether its status is true."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, get_args

from theorycheck.core.errors import quoted
from theorycheck.core.verdict import Status
from theorycheck.core.witnesses import Aspect
from theorycheck.verification.facts.dossier import Dossier
from theorycheck.verification.facts.instances import Instance
from theorycheck.verification.facts.members import Members
from theorycheck.verification.facts.mixed_members import MixedMembers
from theorycheck.verification.ledger import Ledger, Saved, Unchecked, expect
from theorycheck.verification.witnesses.kinds import check_witness

NO_MODEL = "the result does not say which model it is about"

# The names in a verdict's `assumptions`, which saved results fix.
_PARTS = {
    "separability": ("separability",),
    "faithfulness (a)": ("a",),
    "faithfulness (b)": ("b1", "b2"),
    "faithfulness (b1)": ("b1",),
    "faithfulness (b2)": ("b2",),
    "minimality": ("minimality",),
    "sparsity": ("sparsity",),
}
_ABSORBED = {f"{part} once the spare latents are absorbed": part for part in ("minimality", "sparsity")}
_MERGED = "separability once the inseparable latents are merged into other noises"
_NON_GAUSSIAN = "independent non-Gaussian noises"
_ASSUMPTIONS = {
    "separability": ("separability",),
    "faithfulness_a": ("a",),
    "faithfulness_b": ("b1", "b2"),
    "faithfulness_b1": ("b1",),
    "faithfulness_b2": ("b2",),
    "minimality": ("minimality",),
    "sparsity": ("sparsity",),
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
    variables: tuple[str, ...] = ()
    level: str | None = None


def named_parts(verdict: Saved) -> set[str]:
    """The assumptions about the model that a verdict names."""
    return {part for name in verdict.get("assumptions", ()) for part in _PARTS.get(name, ())}


def check_status(verdict: Saved, ledger: Ledger, witness_shows: str | None = None) -> Saved | None:
    """Check a verdict's status and its witness, and return the witness."""
    expect(verdict["status"] in get_args(Status), "its status is unknown")
    witness: Saved | None = verdict.get("witness")
    if witness is not None:
        with ledger.at("witness"):
            check_witness(witness, ledger, witness_shows or verdict["status"])
    return witness


def check_scope(data: Saved, ledger: Ledger, *models: str) -> None:
    is_symbolic = any(ledger.parsed(model).symbols for model in models)
    wrong = "at these weights" if is_symbolic else "generic in the symbols"
    expect(not data.get("scope", "").startswith(wrong), "its scope is not that of its model")


class _Answer:
    """A verdict whose witness, if it has one, is sound and about the model of `dossier`."""

    def __init__(self, data: Saved, topic: Topic, dossier: Dossier, ledger: Ledger) -> None:
        self.data, self.topic, self.dossier, self.ledger = data, topic, dossier, ledger
        self.status, self.named = data["status"], named_parts(data)
        self.witness: Saved = data.get("witness") or {}
        self.kind = self.witness.get("kind")

    @cached_property
    def other(self) -> Instance:
        return self.ledger.model(self.witness["other"])

    def expect_witness(self, fits: object) -> None:
        expect(fits or not self.witness, "its witness shows something else")

    def expect_named_to_hold(self, dossier: Dossier | None = None) -> None:
        expect(
            (dossier or self.dossier).meets(sorted(self.named)),
            "the model breaks an assumption that it names",
        )

    def expect_to_name(self, level: str, also: tuple[str, ...] = ()) -> None:
        names_noises = "claim" not in self.data or _NON_GAUSSIAN in self.data["assumptions"]
        expect(
            names_noises and {*self.named, *also} >= set(self.dossier.needed[level]),
            "it omits an assumption that it needs",
        )

    def leave_undecided(self, is_decided: bool) -> None:
        if is_decided:
            raise Unchecked("it is left undecided, although it can be decided")


def _transpose(answer: _Answer) -> None:
    answer.expect_witness(answer.kind == "transpose")
    expect(answer.status == "holds", "reversing the edges of a model always transposes its total effects")


def _assumption(answer: _Answer) -> None:
    parts = _ASSUMPTIONS[answer.topic.about]
    shown = answer.witness["differs"] if answer.kind == "class_member" else answer.kind
    answer.expect_witness(_BROKEN_BY.get(str(shown), answer.witness.get("clause")) in parts)
    if parts == ("sparsity",) and not answer.dossier.meets(("a", "minimality")):
        expect(answer.status == "undecided", "the model is outside the AOG class, so it does not apply")
    elif not answer.witness:
        holds = answer.dossier.meets(parts)
        answer.leave_undecided(answer.status == "undecided")
        expect(holds == (answer.status == "holds"), f"the assumption {'holds' if holds else 'fails'}")


def _is_arbitrary(dossier: Dossier, topic: Topic) -> bool:
    """Whether it changes with the scale of a latent."""
    if topic.about not in ("weight", "effect") or topic.variables[0] not in dossier.model.latents:
        return False
    cause, outcome = topic.variables
    return cause != outcome and (topic.about == "weight" or outcome in dossier.model.effects_of(cause))


def _involves_invisible(dossier: Dossier, topic: Topic) -> bool:
    return (
        any(name in dossier.invisible for name in topic.variables)
        if topic.variables
        else bool(dossier.invisible)
    )


def _is_open_without_a_swap(dossier: Dossier, topic: Topic) -> bool:
    """Whether rescaling a latent changes it, or dropping an inseparable one loses it."""
    can_drop = topic.about != "effect" and len(dossier.model.kinds) > 1
    return _is_arbitrary(dossier, topic) or (can_drop and _involves_invisible(dossier, topic))


def _is_identified(dossier: Dossier, topic: Topic) -> bool:
    """Whether the theorems settle it, if need be once inseparable and spare latents are merged."""
    if _is_arbitrary(dossier, topic) or _involves_invisible(dossier, topic):
        return False
    merged, is_absorbed = dossier.merged, not dossier.meets(("minimality",))
    return any(
        not merged.members(level).differ(topic.about, topic.variables)
        and merged.meets(("a",) if is_absorbed else dossier.needed[level])
        for level in {"aog": ["aog"], "dog": ["aog", "dog"]}[str(topic.level)]
    )


def _yes(answer: _Answer) -> None:
    dossier, topic = answer.dossier, answer.topic
    absorbed = tuple(part for name, part in _ABSORBED.items() if name in answer.data["assumptions"])
    expect(not absorbed or not dossier.meets(("minimality",)), "the model has no spare latent")
    level = (
        "dog"
        if {*answer.named, *absorbed} >= set(dossier.needed["dog"]) - set(dossier.needed["aog"])
        else "aog"
    )
    expect("centres" not in answer.data, "it names a second model")
    expect(level == "aog" or topic.level == "dog", "it assumes more than its grouping does")
    expect(not _is_arbitrary(dossier, topic), "it changes with the scale of a latent")
    is_merged = _MERGED in answer.data["assumptions"]
    if is_merged:
        expect(not _involves_invisible(dossier, topic), "it involves an inseparable latent")
        dossier = dossier.merged
    answer.expect_to_name(level, ("separability",) * is_merged + absorbed)
    differs = dossier.members(level).differ(topic.about, topic.variables)
    expect(not differs, f"it differs in another member of the {level.upper()} class")
    answer.expect_named_to_hold(dossier)


def _shown_in(answer: _Answer, members: Members | MixedMembers) -> bool:
    """Whether the second model of a no is one of `members`; or, if it names none, whether any differs."""
    topic = answer.topic
    if answer.witness:
        return members.has(answer.other)
    if "centres" not in answer.data:
        return members.differ(topic.about, topic.variables)
    chosen: Any = members.choice(answer.data["centres"])
    return chosen is not None and members.differ(topic.about, topic.variables, chosen)


def _no(answer: _Answer) -> None:
    dossier, topic, witness = answer.dossier, answer.topic, answer.witness
    if witness and "centres" in answer.data:
        expect(answer.data["centres"] == witness.get("centres"), "its centres are not those of its witness")
    if "centres" in answer.data or "centres" in witness:
        needs_swap = True
    elif witness:
        needs_swap = answer.kind != "merger" and not _is_arbitrary(dossier, topic)
    else:
        needs_swap = not _is_open_without_a_swap(dossier, topic)
    if needs_swap:
        rests_on_b = not answer.named.isdisjoint(("b1", "b2", "sparsity"))
        if not _shown_in(answer, dossier.members("dog" if rests_on_b else str(topic.level))):
            expect(
                not rests_on_b
                and _shown_in(answer, dossier.members("aog"))
                and not dossier.meets(dossier.needed["dog"]),
                "no second model that the assumptions allow shows it",
            )
            if (dossier.invisible or not dossier.meets(("minimality",))) and _is_identified(dossier, topic):
                raise Unchecked("it differs in the AOG class, but not once needless latents are merged")
    answer.expect_named_to_hold()


def _aspect(answer: _Answer) -> None:
    """Whether the model, its structure, an edge, a weight or an effect is identified."""
    dossier, topic, witness = answer.dossier, answer.topic, answer.witness
    about, variables = topic.about, topic.variables
    if about == "effect":
        expect(len(variables) == 2 and dossier.model.kinds.keys() >= set(variables), "it names no effect")
    else:
        expect(
            variables in (dossier.model.weights if about in ("edge", "weight") else [()]), "it names no edge"
        )
    answer.expect_witness((witness.get("differs"), tuple(witness.get("variables", ()))) == (about, variables))
    if answer.status == "holds":
        _yes(answer)
    elif answer.status == "fails":
        _no(answer)
    else:
        answer.leave_undecided(
            _is_open_without_a_swap(dossier, topic)
            or dossier.members("aog").differ(about, variables)
            or _is_identified(dossier, topic)
        )


def _class_is_complete(answer: _Answer) -> None:
    level = str(answer.topic.level)
    answer.expect_witness(False)
    expect(answer.status != "fails", "the theorems can only show that a class is complete")
    if answer.status == "undecided":
        answer.leave_undecided(answer.dossier.meets(answer.dossier.needed[level]))
    else:
        answer.expect_to_name(level)
        answer.expect_named_to_hold()


def _no_twin(answer: _Answer) -> None:
    level = answer.topic.level
    if level is None:
        answer.topic = Topic("model", level="dog")
        _aspect(answer)
        return
    answer.expect_witness(answer.kind in ("twin", "class_member") and answer.witness["differs"] == "model")
    if level == "mixing":
        expect(answer.status != "holds", "no class holds every model with the mixing matrix")
        expect(answer.witness and not answer.named, "no twin that meets what it names shows it")
    elif answer.witness:
        expect(
            answer.dossier.members(level).has(answer.other), f"the twin is outside the {level.upper()} class"
        )
    else:
        exists = answer.dossier.members(level).differ("model", ())
        answer.leave_undecided(answer.status == "undecided")
        expect(exists == (answer.status == "fails"), f"there is {'a' if exists else 'no'} twin in that class")
    answer.expect_named_to_hold()


# The check for each thing that a verdict on one model can be about.
TOPICS: dict[str, Callable[[_Answer], None]] = {
    "transpose": _transpose,
    **dict.fromkeys(_ASSUMPTIONS, _assumption),
    **dict.fromkeys(get_args(Aspect), _aspect),
    "class": _class_is_complete,
    "no_twin": _no_twin,
}


def is_not_covered(verdict: Saved) -> bool:
    """Whether it is the answer that the first release gave to most questions about a mixed model."""
    return verdict["status"] == "undecided" and "the paper does not cover" in str(verdict.get("reason"))


def claimed_topic(verdict: Saved) -> Topic:
    claim = verdict["claim"]
    topic = Topic(claim["about"], tuple(claim["variables"]), claim["level"])
    expect(topic.about in TOPICS, f"what it is about, {quoted(topic.about)}, is unknown")
    return topic


def check_verdict(verdict: Saved, ledger: Ledger, model: str | None, topic: Topic) -> None:
    """Recheck a verdict whose place in a result makes it one on `topic`, and on `model` if that is known."""
    witness = check_status(verdict, ledger)
    with ledger.claim(witnessed=witness is not None):
        if "claim" in verdict:
            expect(claimed_topic(verdict) == topic, "its claim is about something else")
        texts = [part["model"] for part in (verdict.get("claim"), witness) if part is not None]
        if model is None and not texts:
            raise Unchecked(NO_MODEL)
        text = texts[0] if model is None else model
        for other in texts:
            ledger.expect_same(other, text, "its claim or its witness is about another model")
        check_scope(verdict, ledger, text)
        dossier = ledger.dossier(text)
        if dossier.is_mixed and (topic.about in _NOT_IF_MIXED or is_not_covered(verdict)):
            expect(verdict["status"] == "undecided", "the paper does not cover a model of both families")
        else:
            TOPICS[topic.about](_Answer(verdict, topic, dossier, ledger))


def topic_shown_by(verdict: Saved) -> Topic | None:
    """The widest reading of a verdict that has a witness and no claim."""
    witness = verdict["witness"]
    kind = witness.get("kind") if isinstance(witness, dict) else None
    if kind == "transpose":
        return Topic("transpose")
    if kind in ("inseparable", "cancellation", "replication"):
        return Topic(
            {"inseparable": "separability", "cancellation": "faithfulness_a"}.get(kind, "faithfulness_b")
        )
    if kind == "class_member" and witness.get("differs") in ("latents", "edges"):
        return Topic(_BROKEN_BY[witness["differs"]])
    if kind not in ("twin", "merger", "class_member") or witness.get("differs") not in get_args(Aspect):
        return None
    if kind == "twin" and witness["differs"] == "model" and not named_parts(verdict):
        return Topic("no_twin", level="mixing")
    return Topic(witness["differs"], tuple(witness["variables"]), "aog")
