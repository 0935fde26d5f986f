"""Running the paper's claims, or the rules for mixed models, on every small structure."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Literal

from theorycheck.auditing.cases import FAITHFULNESS, Case, weightings
from theorycheck.auditing.checks import with_inner_latents
from theorycheck.auditing.claims import CLAIMS, MIXED_RULES, MODELS, AuditRule
from theorycheck.auditing.results import Audit, AuditedClaim
from theorycheck.core.arguments import (
    FilePath,
    SearchFamily,
    Whole,
    require_choice,
    whole_number,
)
from theorycheck.core.assumptions import Assumption
from theorycheck.core.blocks import Status
from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.verdict import Verdict
from theorycheck.core.witnesses import Parts, make_witness
from theorycheck.formats.graphs.language import parse
from theorycheck.graphs.enumeration import Shard
from theorycheck.identify.unknown.exceptions import PartName, parts_named
from theorycheck.models.model import Model
from theorycheck.search import catalogue
from theorycheck.search.catalogue import Structure, StructureFilter, shards_by_edges
from theorycheck.search.sweep import RunOptions, Tally, sweep

# All the weightings and claims of one structure take about this long.
_SECONDS_PER_STRUCTURE = 3e-3
# With fewer variables, an audit is over before workers have started.
_WORTH_WORKERS = 5


def _trials(
    structure: Structure, rules: list[AuditRule], assumed: Parts
) -> Iterator[tuple[int, Model, str | None]]:
    """For each claim, by number, that applies to a weighting of `structure`: what is wrong, if anything."""
    for is_tuned, numbers in enumerate(weightings(structure, assumed)):
        case = Case(structure, numbers, assumed)
        for number, (_, _, families, needs, refute) in enumerate(rules):
            # A claim that assumes nothing of the weights is tried once.
            if is_tuned and (not needs or Assumption.GENERIC in needs):
                continue
            if structure.family in families and case.broken.isdisjoint(needs):
                yield number, case.model, refute(case)
            elif not families and (general := with_inner_latents(case.model)):
                yield number, general, refute(general)


def _audit_shard(
    families: Iterable[SearchFamily], rules: list[AuditRule], assumed: Parts, shard: Shard
) -> Tally[None]:
    """The models checked and refuted for each claim, then the structures; and the first counterexamples."""
    counts, found = [0] * (2 * len(rules) + 1), {}
    for family in families:
        for structure in StructureFilter(family).structures(shard):
            counts[-1] += 1
            for number, model, wrong in _trials(structure, rules, assumed):
                counts[2 * number] += 1
                if wrong is not None:
                    counts[2 * number + 1] += 1
                    if rules[number].name not in found:
                        found[rules[number].name] = {"model": str(model), "family": family, "reason": wrong}
    return Tally(counts, found)


def _audited(number: int, rule: AuditRule, tally: Tally[None], max_nodes: int) -> AuditedClaim:
    checked, refuted = tally.counts[2 * number : 2 * number + 2]
    status: Status = "holds" if checked else "undecided"
    reason = f"true of all {checked:,} models checked" if checked else "it applies to no model this small"
    model = witness = None
    if refuted:
        first = tally.found[rule.name]
        status, model = "fails", parse(first["model"])
        reason = f"false for {refuted:,} of {checked:,} models checked; for the smallest, {first['reason']}"
        if first["family"] == "mixed":
            size = [len(model.kinds), len(model.edges)]
            witness = make_witness("counterexample", model, family="mixed", size=size, evidence=None)
        else:
            parts = [part for part, assumption in FAITHFULNESS.items() if assumption in rule.needs]
            witness = make_witness(
                "refutation", model, claim=rule.name, family=first["family"], assuming=parts
            )
    verdict = Verdict(
        status, reason, f"{MODELS[rule.families]} of up to {max_nodes} variables", rule.needs, witness
    )
    return AuditedClaim(rule.name, rule.text, checked, refuted, verdict, model)


def audit(
    max_nodes: Whole = 4,
    *,
    family: Literal["mixed"] | None = None,
    without: PartName | Iterable[PartName] = (),
    workers: Whole | None = None,
    scheduler: str | None = None,
    checkpoint: FilePath | None = None,
    progress: bool = False,
) -> Audit:
    """Check the paper's results on every small SEM-ME and SEM-UR, or the rules for mixed models.

    Parameters
    ----------
    max_nodes : int
        The most variables, latents included.
    family : {"mixed"}, optional
        Check this project's rules for measured variables and latents together, instead of the paper.
    without : {"a", "b", "b1", "b2"}, or several
        Parts of faithfulness to drop from the assumptions, to show what needs them.
    workers : int or None
        The number of processes; -1 is every core. None is every core if the job is long enough to gain.
    scheduler : str, optional
        The address of a Dask scheduler to run on instead.
    checkpoint : path, optional
        A file that keeps the progress, and from which the same call resumes.
    progress : bool
        Whether to show a bar on standard error.

    Examples
    --------
    >>> found = tc.audit(3)
    >>> found["Theorem 2"].verdict.status, found["Corollary 1(i)"].verdict.status
    ('holds', 'fails')
    """
    most = whole_number(max_nodes, "the largest number of variables", 1)
    dropped = parts_named(without, "part of faithfulness")
    if family is not None:
        require_choice(family, ["mixed"], "family (leave it out for the paper's two)")
        if dropped:
            raise TheoryCheckError("a mixed model's classes are defined by faithfulness (a): drop no part")
    assumed, unneeded = frozenset(FAITHFULNESS) - dropped, {FAITHFULNESS[part] for part in dropped}
    rules = [
        rule._replace(needs=tuple(needed for needed in rule.needs if needed not in unneeded))
        for rule in (MIXED_RULES if family else CLAIMS)
    ]
    name = f"an audit of {most:,} variables"
    catalogue.require_within(catalogue.AUDIT_VARIABLES, name, most, family or "me", _SECONDS_PER_STRUCTURE)
    tally = sweep(
        partial(_audit_shard, (family,) if family else ("me", "ur"), rules, assumed),
        shards_by_edges(1, most, family or "me"),
        RunOptions(workers, scheduler, checkpoint, progress).for_job(is_long=most >= _WORTH_WORKERS),
        job={
            "task": "audit",
            "family": family,
            "number of variables": most,
            "faithfulness": sorted(assumed),
            "claims": [rule.name for rule in rules],
        },
        counters=2 * len(rules) + 1,
    )
    claims = tuple(_audited(number, rule, tally, most) for number, rule in enumerate(rules))
    return Audit(most, tally.counts[-1], claims, family)
