"""What the audit reports."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from theorycheck.core.assumptions import assumes
from theorycheck.core.blocks import Block, Cell, Code, Note, Paragraph, Stated, Table, count, sentence
from theorycheck.core.errors import unknown_name
from theorycheck.core.results import Json, LaidOut, versioned
from theorycheck.core.verdict import Verdict
from theorycheck.models.model import Model


@dataclass(frozen=True)
class AuditedClaim(LaidOut):
    """One of the paper's results, and how it fared.

    Attributes
    ----------
    name, statement
        Its label in the paper, and what it says.
    checked, refuted
        The number of weighted models that met its assumptions, and of those that broke it.
    verdict
        With its scope, its assumptions, and a witness if it fails.
    counterexample
        The smallest model that broke it, or None.
    """

    kind = "audited_claim"
    name: str
    statement: str
    checked: int
    refuted: int
    verdict: Verdict
    counterexample: Model | None

    def to_dict(self) -> Json:
        """The claim as JSON-ready data."""
        return {
            "name": self.name,
            "statement": self.statement,
            "checked": self.checked,
            "refuted": self.refuted,
            **self.verdict.to_dict(),
            "kind": self.kind,
            "counterexample": None if self.counterexample is None else str(self.counterexample),
        }

    def blocks(self) -> list[Block]:
        """The statement, its verdict and its smallest counterexample."""
        blocks = [Paragraph(f"{self.name}: {self.statement}"), *self.verdict.blocks()]
        return blocks if self.counterexample is None else [*blocks, Code(repr(self.counterexample))]


@dataclass(frozen=True)
class Audit(LaidOut):
    """The verdict on each of the paper's results. It iterates over them, and `audit["Theorem 2"]` picks one.

    Attributes
    ----------
    max_nodes, structures
        The most variables, and the number of structures that there are up to that size.
    claims
        An `AuditedClaim` for each result.
    family
        "mixed" for the rules for mixed models, and None for the paper's results.
    """

    kind = "audit"
    max_nodes: int
    structures: int
    claims: tuple[AuditedClaim, ...]
    family: Literal["mixed"] | None = None

    def __getitem__(self, name: str) -> AuditedClaim:
        names = [claim.name for claim in self.claims]
        if name not in names:
            raise unknown_name(name, names, "claim")
        return self.claims[names.index(name)]

    def __iter__(self) -> Iterator[AuditedClaim]:
        return iter(self.claims)

    def to_dict(self) -> Json:
        """The audit as JSON-ready data."""
        claims = [claim.to_dict() for claim in self.claims]
        data = {"max_nodes": self.max_nodes, "structures": self.structures, "claims": claims}
        return versioned("audit", data | ({"family": self.family} if self.family else {}))

    def blocks(self) -> list[Block]:
        """A row for each claim, which names the note on its scope and assumptions."""
        subject = "The rules for mixed models" if self.family else "The results of Yang et al. (2022)"
        unfaithful = "" if self.family else "at weights where faithfulness fails, "
        held = sum(claim.verdict.status == "holds" for claim in self)
        lead = (
            f"{subject}: {held} of {len(self.claims)} claims hold on all {self.structures:,} structures "
            f"of up to {count(self.max_nodes, 'variable')}."
        )
        notes: dict[str, int] = {}
        rows: list[list[Cell]] = []
        for claim in self:
            verdict = claim.verdict
            note = notes.setdefault(
                f"{sentence(verdict.scope)} {assumes(verdict.assumptions)}", len(notes) + 1
            )
            text = f"{claim.statement} ({note})"
            if verdict.status != "holds":
                text += f" {sentence(verdict.reason)}"
            if claim.counterexample is not None:
                text += f" Counterexample: {claim.counterexample!r}"
            rows.append([claim.name, Stated(verdict.status, verdict.status), f"{claim.checked:,}", text])
        key = (
            f"Each structure is tried at random faithful weights, {unfaithful}and at small repeated weights. "
            "AOG and DOG are the ancestral and the direct ordered grouping. "
            "In a counterexample, Z is measured, H latent, and Y or X observed."
        )
        table = Table(rows, ("Claim", "Verdict", "Models", "Statement"))
        return [Paragraph(lead), table, *(Note(f"({n}) {text}") for text, n in notes.items()), Note(key)]
