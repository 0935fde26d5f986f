"""What the audit reports."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from theorycheck.core.errors import unknown_name
from theorycheck.core.results import Result, versioned
from theorycheck.core.verdict import Verdict
from theorycheck.models.model import Model


@dataclass(frozen=True)
class AuditedClaim:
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

    name: str
    statement: str
    checked: int
    refuted: int
    verdict: Verdict
    counterexample: Model | None

    def to_dict(self) -> dict[str, Any]:
        """The claim as JSON-ready data."""
        return {
            "name": self.name,
            "statement": self.statement,
            "checked": self.checked,
            "refuted": self.refuted,
            **self.verdict.to_dict(),
            "kind": "audited_claim",
            "counterexample": None if self.counterexample is None else str(self.counterexample),
        }

    def __str__(self) -> str:
        verdict = self.verdict
        assuming = f"; assuming {', '.join(verdict.assumptions)}" if verdict.assumptions else ""
        lines = [f"{self.name}: {self.statement}", f"  scope: {verdict.scope}{assuming}"]
        lines.append(f"  {verdict.status}: {verdict.reason}")
        if self.counterexample is not None:
            lines.append(f"  counterexample: {self.counterexample!r}")
        return "\n".join(lines)


@dataclass(frozen=True)
class Audit(Result):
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

    def to_dict(self) -> dict[str, Any]:
        """The audit as JSON-ready data."""
        claims = [claim.to_dict() for claim in self.claims]
        data = {"max_nodes": self.max_nodes, "structures": self.structures, "claims": claims}
        return versioned("audit", data | ({"family": self.family} if self.family else {}))

    def __str__(self) -> str:
        subject = "The rules for mixed models" if self.family else "The results of Yang et al. (2022)"
        unfaithful = "" if self.family else "at weights where faithfulness fails, "
        heading = (
            f"{subject}, tested on all {self.structures:,} structures of up to "
            f"{self.max_nodes} variable{'s' * (self.max_nodes != 1)}.\n"
            f"Each structure is tried at random faithful weights, {unfaithful}"
            "and at small repeated weights.\n"
            "AOG and DOG are the ancestral and the direct ordered grouping. "
            "In a counterexample, Z is measured, H latent, and Y or X observed."
        )
        held = sum(claim.verdict.status == "holds" for claim in self.claims)
        summary = [f"{held} of {len(self.claims)} claims hold on these structures."]
        for status, label in (
            ("fails", "Refuted"),
            ("undecided", "Not tested, as no model this small applies"),
        ):
            summary += [f"{label}: {claim.name}" for claim in self.claims if claim.verdict.status == status]
        return "\n\n".join([heading, *map(str, self.claims), "\n".join(summary)])
