"""What a search for a counterexample reports."""

from dataclasses import dataclass
from typing import Any, NoReturn

from theorycheck.errors import TheoryCheckError
from theorycheck.models.model import Model
from theorycheck.results import Result
from theorycheck.verdict import Status, Verdict
from theorycheck.witnesses import Witness


@dataclass(frozen=True)
class SearchResult(Result):
    """`checked` counts structures up to and including the counterexample.

    Of those, `met_premise` met the premise, and on `undecided` the claim or premise had no answer.
    """

    verdict: Verdict
    counterexample: Model | None
    checked: int
    met_premise: int
    undecided: int

    @property
    def status(self) -> Status:
        return self.verdict.status

    @property
    def witness(self) -> Witness | None:
        return self.verdict.witness

    def __bool__(self) -> NoReturn:
        raise TheoryCheckError(
            "a search result could mean 'found' or 'holds': test its .counterexample or its .verdict"
        )

    def __str__(self) -> str:
        """The counterexample in the model language, with the rest as comments; or just the verdict."""
        if self.counterexample is None:
            return str(self.verdict).removeprefix("holds: ")
        comments = "".join(f"# {line}\n" for line in str(self.verdict).splitlines())
        return f"{comments}{self.counterexample}"

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON-ready data."""
        return {
            "format": 1,
            **self.verdict.to_dict(),
            "counterexample": None if self.counterexample is None else str(self.counterexample),
            "checked": self.checked,
            "met_premise": self.met_premise,
            "undecided": self.undecided,
        }
