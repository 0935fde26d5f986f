"""What every answer looks like."""

from collections.abc import Callable
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, cast

from theorycheck.core.arguments import Level
from theorycheck.core.assumptions import assumes, assumption_data
from theorycheck.core.blocks import Block, Note, Picture, Status as Status, headline, sentence
from theorycheck.core.errors import LimitError, TheoryCheckError
from theorycheck.core.results import Json, LaidOut, notice_blocks
from theorycheck.core.witnesses import Aspect, Witness

# The assumptions that can themselves be decided.
Checkable = Literal[
    "separability",
    "faithfulness_a",
    "faithfulness_b",
    "faithfulness_b1",
    "faithfulness_b2",
    "minimality",
    "sparsity",
]


class UndecidedError(TheoryCheckError):
    """An undecided verdict was used as if it were true or false."""


@dataclass(frozen=True)
class OpenAnswer:
    """Something undecided that a user's claim has read, and so may have taken for a yes or a no."""

    reason: str | Callable[[], str]
    for_pairs_only: bool = False


# What a user's claim has read, while a search asks it.
OPEN_ANSWERS: ContextVar[list[OpenAnswer] | None] = ContextVar("open answers", default=None)


def note_open(reason: str | Callable[[], str], *, for_pairs_only: bool = False) -> None:
    if (read := OPEN_ANSWERS.get()) is not None:
        read.append(OpenAnswer(reason, for_pairs_only))


@dataclass(frozen=True)
class Claim:
    """What a verdict says of a model, as data, so that `verify` can recheck a yes as well as a no.

    It is that an assumption holds, that an aspect of the model is identified, that the `class` of a
    grouping holds every model with the mixing matrix, that there is `no_twin` at a level, or that a
    recovered model is the `sparsest`, or `unique` in being so.
    """

    about: Literal[Checkable, Aspect, "transpose", "class", "no_twin", "sparsest", "unique"]
    model: object
    variables: tuple[str, ...] = ()
    level: Level | None = None

    def to_dict(self) -> Json:
        """The claim as JSON-ready data."""
        variables = list(self.variables)
        return {"about": self.about, "variables": variables, "level": self.level, "model": str(self.model)}


@dataclass(frozen=True)
class Verdict(LaidOut):
    """An answer, with why it is so, where it applies, what it rests on and what shows it.

    The witness is a self-contained, JSON-ready dict that `verify` rechecks.
    """

    kind = "verdict"
    status: Status
    reason: str
    scope: str
    assumptions: tuple[str, ...] = ()
    witness: Witness | None = field(default=None, hash=False, repr=False)
    claim: Claim | None = field(default=None, compare=False, repr=False)

    def __bool__(self) -> bool:
        if self.status == "undecided":
            raise UndecidedError(f"this verdict is undecided, so neither true nor false: {self.reason}")
        return self.status == "holds"

    @property
    def explanation(self) -> str:
        """The reason, with the scope and the assumptions."""
        assuming = f"; assuming {', '.join(self.assumptions)}" if self.assumptions else ""
        return f"{self.reason} [{self.scope}{assuming}]"

    def __str__(self) -> str:
        return f"{self.status}: {self.explanation}"

    def blocks(self) -> list[Block]:
        """The answer, what it rests on, and the picture of its witness."""
        return [
            headline(self.status, self.status, f": {self.reason}"),
            Note(f"{sentence(self.scope)} {assumes(self.assumptions)}"),
            *notice_blocks(getattr(self.claim and self.claim.model, "notices", ())),
            Picture(self),
        ]

    def to_dict(self) -> Json:
        """The verdict as JSON-ready data."""
        data: Json = {
            "kind": "verdict",
            "status": self.status,
            "reason": self.reason,
            "scope": self.scope,
            **assumption_data(self.assumptions),
        }
        if self.claim is not None:
            data["claim"] = self.claim.to_dict()
        if self.witness is not None:
            data["witness"] = deepcopy(self.witness)
        return data


class DeferredVerdict(Verdict):
    """A verdict whose witness is written when it is first read, so that its status costs nothing more."""

    def __init__(
        self,
        status: Status,
        reason: str,
        scope: str,
        assumptions: tuple[str, ...],
        witness: Callable[[], Witness] | Witness | None,
        claim: Claim | None = None,
    ) -> None:
        vars(self).update(status=status, reason=reason, scope=scope, assumptions=assumptions, claim=claim)
        vars(self)["_write" if callable(witness) else "witness"] = witness

    @cached_property
    def witness(self) -> Witness | None:
        """The witness, or None if it is too large to write out."""
        try:
            return cast(Witness, vars(self)["_write"]())
        except LimitError as error:
            vars(self)["_omitted"] = str(error)
            return None

    def to_dict(self) -> Json:
        """The verdict as JSON-ready data."""
        data = super().to_dict()
        return data | {"witness_omitted": vars(self)["_omitted"]} if "_omitted" in vars(self) else data

    def __reduce__(self) -> tuple[Any, ...]:
        return DeferredVerdict, (
            self.status,
            self.reason,
            self.scope,
            self.assumptions,
            self.witness,
            self.claim,
        )

    def __repr__(self) -> str:
        return repr(Verdict(self.status, self.reason, self.scope, self.assumptions))
