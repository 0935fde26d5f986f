"""A total effect, and whether it is identified."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

import sympy

from theorycheck.algebra.weights import weight_text
from theorycheck.core import limits
from theorycheck.core.arguments import Grouping
from theorycheck.core.results import Result, ResultKind, notice_lines, versioned
from theorycheck.core.verdict import Status, Verdict, note_open
from theorycheck.models.model import Model
from theorycheck.models.names import name_text

_WITH_A_GRAPH_GIVEN = (
    "formula",
    "columns",
    "bias",
    "by_covariances",
    "covariance_formula",
    "covariance_method",
)


class Effect(Result, ABC):
    """The total effect of `cause` on `outcome` in `model`, with the model's `notices`.

    Whether it is identified is known at once. Values and the witness are worked out when first read.
    """

    kind: ClassVar[ResultKind] = "effect"

    def __init__(self, model: Model, cause: str, outcome: str, grouping: Grouping, status: Status) -> None:
        self.model, self.notices = model, model.notices
        self.cause, self.outcome, self.grouping = cause, outcome, grouping
        self._status = status
        if status == "undecided":
            note_open(lambda: self.verdict.reason, for_pairs_only=True)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in _WITH_A_GRAPH_GIVEN or hasattr(type(self), name):
                return object.__getattribute__(self, name)
            raise AttributeError(f'an effect has .{name} only with the graph known: pass given="graph"')

    @property
    def identified(self) -> bool | None:
        """Whether the assumptions leave one value; None when that is undecided."""
        return None if self._status == "undecided" else self._status == "holds"

    @property
    @abstractmethod
    def verdict(self) -> Verdict:
        """The answer with its reason, scope, assumptions and witness."""

    @property
    @abstractmethod
    def values(self) -> tuple[sympy.Expr, ...] | None:
        """The distinct values, the model's own first. Too long ones raise `LimitError`."""

    @property
    @abstractmethod
    def shown_values(self) -> tuple[sympy.Expr | str, ...]:
        """The values for display: a long one is abbreviated, and so is text."""

    @abstractmethod
    def _details(self, limit: int) -> dict[str, Any]: ...

    @abstractmethod
    def _remarks(self) -> list[str]: ...

    def entry(self, limit: int = limits.EXPANDED_TERMS) -> dict[str, Any]:
        """The JSON for a list of effects that names its model once.

        Parameters
        ----------
        limit : int
            The most terms to expand; past it the values are left out, with the reason.
        """
        verdict = self.verdict.to_dict()
        verdict.pop("claim", None)
        question = {"cause": self.cause, "outcome": self.outcome, "grouping": self.grouping}
        return (
            question | self._details(limit) | {"identified": self.identified} | verdict | {"kind": self.kind}
        )

    def to_dict(self) -> dict[str, Any]:
        """The effect as JSON-ready data."""
        return versioned(self.kind, self.entry() | {"notices": list(self.notices), "model": str(self.model)})

    @property
    def value_text(self) -> str:
        """`shown_values` in one phrase."""
        return " or ".join(v if isinstance(v, str) else weight_text(v) for v in self.shown_values)

    def lines(self) -> list[str]:
        """The values and the verdict as text, without the model's notices."""
        pair = f"{name_text(self.cause)} on {name_text(self.outcome)}"
        return [f"{pair}: {self.value_text}", *(f"  {remark}" for remark in self._remarks())]

    @property
    def advice(self) -> str:
        """Where to turn if the effect is not identified, and otherwise nothing."""
        call = f"tc.remedies(model, {self.cause!r}, {self.outcome!r}), or the command `theorycheck remedies`,"
        return f"{call} lists what would identify it with the graph known." * (self.identified is False)

    def __str__(self) -> str:
        return "\n".join(filter(None, [*self.lines(), self.advice, *notice_lines(self.notices)]))

    def __repr__(self) -> str:
        return (
            f"<Effect of {self.cause!r} on {self.outcome!r}: {self.value_text}; identified={self.identified}>"
        )

    def _key(self) -> tuple[object, ...]:
        return self.cause, self.outcome, self.grouping, self.identified, self.model

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Effect) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())
