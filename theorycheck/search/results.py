"""What a search for a counterexample reports."""

from dataclasses import dataclass
from typing import NoReturn

from theorycheck.core.blocks import Block, Code, Paragraph, Status, as_comments
from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.results import Json, LaidOut, versioned
from theorycheck.core.verdict import Verdict
from theorycheck.core.witnesses import Witness
from theorycheck.models.model import Model


@dataclass(frozen=True)
class SearchResult(LaidOut):
    """What a search for a counterexample found.

    Attributes
    ----------
    verdict
        On the claim; `status` and `witness` are its own.
    counterexample
        A model that refutes the claim, or None.
    checked
        The number of structures examined, the counterexample included.
    met_premise, undecided
        Those of them that met the premise, and those on which the claim or premise had no answer.
    pair
        The cause and the outcome in the counterexample, if the claim takes them; otherwise None.
    """

    kind = "search"
    verdict: Verdict
    counterexample: Model | None
    checked: int
    met_premise: int
    undecided: int
    pair: tuple[str, ...] | None = None

    @property
    def status(self) -> Status:
        """Whether the claim holds, fails or is undecided."""
        return self.verdict.status

    @property
    def witness(self) -> Witness | None:
        """The counterexample in the form that `verify` rechecks."""
        return self.verdict.witness

    def __bool__(self) -> NoReturn:
        raise TheoryCheckError(
            "a search result could mean 'found' or 'holds': test its .counterexample or its .verdict"
        )

    def blocks(self) -> list[Block]:
        """The verdict with its picture, and the counterexample to paste."""
        blocks = self.verdict.blocks()
        if self.pair is not None:
            blocks.append(Paragraph("The cause is {} and the outcome is {}.".format(*self.pair)))
        return blocks if self.counterexample is None else [*blocks, Code(repr(self.counterexample))]

    def __str__(self) -> str:
        """The counterexample in the model language, with the rest as comments; or just the verdict."""
        if self.status == "holds":
            # The reason already says that it holds.
            return f"{self.verdict.reason} [{self.verdict.scope}]"
        if self.counterexample is None:
            return str(self.verdict)
        return f"{as_comments([Paragraph(str(self.verdict))])}\n{self.counterexample}"

    def to_dict(self) -> Json:
        """The result as JSON-ready data."""
        return versioned(
            "search",
            {
                **self.verdict.to_dict(),
                "counterexample": None if self.counterexample is None else str(self.counterexample),
                "checked": self.checked,
                "met_premise": self.met_premise,
                "undecided": self.undecided,
                **({} if self.pair is None else {"pair": list(self.pair)}),
            },
        )
