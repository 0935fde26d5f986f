"""Running the paper's claims on every small structure."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

from theorycheck.auditing.cases import Case, faithful_numbers, repeated_numbers
from theorycheck.auditing.claims import CLAIMS, REMARK, REMARK_STATEMENT, refute_rewiring
from theorycheck.errors import unknown_name
from theorycheck.formats.graphs.language import parse
from theorycheck.graphs.enumeration import Shard
from theorycheck.identify.unknown.assumptions.loci import PARTS
from theorycheck.identify.unknown.exceptions import parts_named
from theorycheck.models.model import Model, build_model
from theorycheck.parallel import run_jobs
from theorycheck.results import Result
from theorycheck.search import sizes
from theorycheck.search.catalogue import Selection, Structure, exceptional_weights, shards_by_edges
from theorycheck.search.checkpoint import Checkpoint
from theorycheck.verdict import Verdict
from theorycheck.witnesses import make_witness

_SHARDS_PER_EDGE_COUNT = 400
_SECONDS_PER_STRUCTURE = 3e-3
_WORTH_WORKERS = 5
_NAMES = (*(claim.name for claim in CLAIMS), REMARK)


@dataclass(frozen=True)
class AuditedClaim:
    """`checked` counts the weighted models that met the assumptions, and `refuted` those that broke it."""

    name: str
    statement: str
    checked: int
    refuted: int
    verdict: Verdict
    counterexample: Model | None

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "statement": self.statement,
            "checked": self.checked,
            "refuted": self.refuted,
            **self.verdict.to_dict(),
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
    """The verdict on each of the paper's `claims`; `audit["Theorem 2"]` is one of them by name."""

    max_nodes: int
    structures: int
    claims: tuple[AuditedClaim, ...]

    def __getitem__(self, name: str) -> AuditedClaim:
        if name not in _NAMES:
            raise unknown_name(name, _NAMES, "claim")
        return self.claims[_NAMES.index(name)]

    def __iter__(self) -> Iterator[AuditedClaim]:
        return iter(self.claims)

    def to_dict(self) -> dict[str, Any]:
        """The audit as JSON-ready data."""
        claims = [claim.to_dict() for claim in self.claims]
        return {"format": 1, "max_nodes": self.max_nodes, "structures": self.structures, "claims": claims}

    def __str__(self) -> str:
        failed = [claim.name for claim in self.claims if claim.verdict.status == "fails"]
        held = sum(claim.verdict.status == "holds" for claim in self.claims)
        heading = (
            f"All {self.structures:,} structures of up to {self.max_nodes} variables, "
            "each at random faithful weights, at its exceptions and at small repeated weights."
        )
        summary = "\n".join(
            [f"{held} of {len(self.claims)} claims hold.", *(f"Refuted: {n}" for n in failed)]
        )
        return "\n\n".join([heading, *map(str, self.claims), summary])


def _with_inner_latents(structure: Structure, model: Model) -> Model | None:
    """A SEM-ME's graph with its measured variables latent instead, unless they would all be roots."""
    if not any(parents for vertex, parents in enumerate(structure.parents) if structure.marked >> vertex & 1):
        return None
    name = {old: f"{'H' if kind == 'measured' else 'X'}{old[1:]}" for old, kind in model.kinds.items()}
    kinds = {new: "latent" if new[0] == "H" else "observed" for new in name.values()}
    return build_model(kinds, {(name[a], name[b]): weight for (a, b), weight in model.edges.items()})


def _trials(structure: Structure, assumed: frozenset[str]) -> Iterator[tuple[int, Model, str | None]]:
    """For each claim, by number, that applies to a weighting of `structure`: what is wrong, if anything."""
    shared = structure.canonical_kinds()
    # No claim that depends on the weights applies where an assumed (a) fails.
    tuned = exceptional_weights(shared, frozenset(PARTS) - (assumed & {"a"}))
    for is_tuned, numbers in enumerate((faithful_numbers(shared), *tuned, *repeated_numbers(shared))):
        case = Case(structure, numbers, assumed)
        met = {None: not is_tuned, "aog": case.meets("aog"), "dog": case.meets("dog")}
        for number, claim in enumerate(CLAIMS):
            if met[claim.needs] and case.family in claim.families:
                yield number, case.model, claim.refute(case)
        if not is_tuned and case.family == "me" and (general := _with_inner_latents(structure, case.model)):
            yield len(CLAIMS), general, refute_rewiring(general)


def _audit_shard(assumed: frozenset[str], shard: Shard) -> tuple[list[int], dict[str, Any]]:
    """Models checked and refuted for each claim, then the structures; and the first counterexamples."""
    counts, found = [0] * (2 * len(_NAMES) + 1), {}
    for family in ("me", "ur"):
        for structure in Selection(family).structures(shard):
            counts[-1] += 1
            for number, model, wrong in _trials(structure, assumed):
                counts[2 * number] += 1
                if wrong is not None:
                    counts[2 * number + 1] += 1
                    if _NAMES[number] not in found:
                        found[_NAMES[number]] = {"model": str(model), "family": family, "reason": wrong}
    return counts, found


def _audited(number: int, state: Checkpoint, max_nodes: int, assumed: frozenset[str]) -> AuditedClaim:
    name, (checked, refuted) = _NAMES[number], state.totals[2 * number : 2 * number + 2]
    statement, models, needs = REMARK_STATEMENT, "general latent-variable models", None
    if number < len(CLAIMS):
        _, statement, families, needs, _ = CLAIMS[number]
        models = " and ".join(f"SEM-{family.upper()}s" for family in families)
    parts = sorted(assumed & {"a"} if needs == "aog" else assumed) if needs else []
    assumptions = ("separability", *(f"faithfulness ({part})" for part in parts)) if needs else ()
    scope = f"{models} of up to {max_nodes} variables"
    if not refuted:
        verdict = Verdict("holds", f"true of all {checked:,} models checked", scope, assumptions)
        if not checked:
            verdict = Verdict("undecided", "it applies to no model this small", scope, assumptions)
        return AuditedClaim(name, statement, checked, 0, verdict, None)
    first = state.found[name]
    model = parse(first["model"])
    witness = make_witness("refutation", model, claim=name, family=first["family"], assuming=parts)
    reason = f"false for {refuted:,} of {checked:,} models checked; for the smallest, {first['reason']}"
    return AuditedClaim(
        name, statement, checked, refuted, Verdict("fails", reason, scope, assumptions, witness), model
    )


def audit(
    max_nodes: int = 4,
    *,
    without: str | Iterable[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> Audit:
    """Check the paper's results on every SEM-ME and SEM-UR of up to `max_nodes` variables.

    `without` drops parts of faithfulness ("a", "b1", "b2" or "b") from the assumptions, to show what
    needs them. The last four arguments are those of `census`.
    """
    max_nodes = sizes.whole_number(max_nodes, "the largest number of variables")
    assumed = frozenset(PARTS) - parts_named(without, "part of faithfulness")
    if max_nodes > sizes.AUDIT_VARIABLES:
        advice = f"the limit is {sizes.AUDIT_VARIABLES} variables"
        raise sizes.too_large(
            f"an audit of {max_nodes:,} variables", max_nodes, "me", _SECONDS_PER_STRUCTURE, advice
        )
    if workers is None and max_nodes < _WORTH_WORKERS:
        workers = 1
    shards = [s for size in range(1, max_nodes + 1) for s in shards_by_edges(size, _SHARDS_PER_EDGE_COUNT)]
    job = {
        "task": "audit",
        "number of variables": max_nodes,
        "faithfulness": sorted(assumed),
        "claims": [*_NAMES],
    }
    with Checkpoint(checkpoint, job, len(shards), counters=2 * len(_NAMES) + 1) as state:
        results = run_jobs(
            partial(_audit_shard, assumed),
            shards[state.done :],
            workers=workers,
            scheduler=scheduler,
            progress=progress and "audit",
        )
        with closing(results):
            for counts, found in results:
                state.add(counts, found)
    claims = tuple(_audited(number, state, max_nodes, assumed) for number in range(len(_NAMES)))
    return Audit(max_nodes, state.totals[-1], claims)
