"""What every answer looks like."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Literal

from theorycheck.display import Displayed
from theorycheck.errors import TheoryCheckError

Status = Literal["holds", "fails", "undecided"]
Witness = dict[str, Any]

WITNESS_FORMAT = 1


class UndecidedError(TheoryCheckError):
    """An undecided verdict was used as if it were true or false."""


@dataclass(frozen=True)
class Verdict(Displayed):
    """An answer, with why it is so, where it applies, what it rests on and what shows it.

    The witness is a self-contained, JSON-ready dict that `verify` rechecks.
    """

    status: Status
    reason: str
    scope: str
    assumptions: tuple[str, ...] = ()
    witness: Witness | None = field(default=None, hash=False, repr=False)

    def __bool__(self) -> bool:
        if self.status == "undecided":
            raise UndecidedError(f"this verdict is undecided, so neither true nor false: {self.reason}")
        return self.status == "holds"

    def __str__(self) -> str:
        assuming = f"; assuming {', '.join(self.assumptions)}" if self.assumptions else ""
        return f"{self.status}: {self.reason} [{self.scope}{assuming}]"

    def to_dict(self) -> dict[str, Any]:
        """The verdict as JSON-ready data."""
        data: dict[str, Any] = {
            "status": self.status,
            "reason": self.reason,
            "scope": self.scope,
            "assumptions": list(self.assumptions),
        }
        if self.witness is not None:
            data["witness"] = deepcopy(self.witness)
        return data


def make_witness(kind: str, model: object, **details: Any) -> Witness:
    """A witness of the given kind about `model`, which it carries as text."""
    return {"format": WITNESS_FORMAT, "kind": kind, **details, "model": str(model)}
