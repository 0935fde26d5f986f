"""Running the paper's claims, or the rules for mixed models, on every small structure."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Literal, NamedTuple

from theorycheck.auditing import checks, mixed
from theorycheck.auditing.cases import Case, assumed_for
from theorycheck.auditing.claims import CLAIMS, REMARK, REMARK_STATEMENT
from theorycheck.auditing.results import Audit, AuditedClaim
from theorycheck.auditing.weightings import weightings
from theorycheck.core.arguments import (
    Family,
    FilePath,
    Kind,
    SearchFamily,
    Whole,
    require_choice,
    whole_number,
)
from theorycheck.core.assumptions import Assumption
from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.verdict import Verdict
from theorycheck.core.witnesses import Part, make_witness
from theorycheck.formats.graphs.language import parse
from theorycheck.graphs.dag import bits
from theorycheck.graphs.enumeration import Shard
from theorycheck.identify.unknown.assumptions.loci import PARTS
from theorycheck.identify.unknown.exceptions import PartName, parts_named
from theorycheck.models.model import Model, build_model
from theorycheck.models.orientation import family_title
from theorycheck.search import sizes
from theorycheck.search.catalogue import Structure, StructureFilter, shards_by_edges
from theorycheck.search.sweep import RunOptions, Tally, sweep

# All the weightings and claims of one structure take about this long.
_SECONDS_PER_STRUCTURE = 3e-3
# With fewer variables, an audit is over before workers have started.
_WORTH_WORKERS = 5
_PAPERS_FAMILIES: tuple[Family, ...] = ("me", "ur")


class _Topic(NamedTuple):
    """A claim as it is reported: the `models` that it is about, and the `parts` of faithfulness assumed."""

    name: str
    statement: str
    models: str
    assumptions: tuple[str, ...] = ()
    parts: tuple[Part, ...] = ()


def _papers_topics(assumed: frozenset[Part]) -> Iterator[_Topic]:
    for name, statement, families, needs, _ in CLAIMS:
        models = " and ".join(f"{family_title(family)}s" for family in families)
        parts = tuple(sorted(assumed_for(needs, assumed))) if needs else ()
        assumptions = (
            Assumption.NON_GAUSSIAN,
            Assumption.SEPARABILITY,
            *(Assumption[f"FAITHFULNESS_{part.upper()}"] for part in parts),
        )
        yield _Topic(name, statement, models, assumptions if needs else (), parts)
    yield _Topic(REMARK, REMARK_STATEMENT, "general latent-variable models")


def _mixed_topics() -> Iterator[_Topic]:
    for rule in mixed.RULES:
        further = [Assumption.MINIMALITY] * rule.needs_minimality + [Assumption.GENERIC] * rule.needs_generic
        assumptions = (Assumption.NON_GAUSSIAN, Assumption.SEPARABILITY, Assumption.FAITHFULNESS_A, *further)
        yield _Topic(rule.name, rule.statement, "mixed models", assumptions)


def _with_inner_latents(structure: Structure, model: Model) -> Model | None:
    """A model's graph with its measured variables latent instead, if one of those has a parent."""
    if "measured" not in model.kinds.values() or not any(
        structure.parents[v] for v in bits(structure.marked)
    ):
        return None
    name: dict[str, str] = {}
    kinds: dict[str, Kind] = {}
    for number, (old, kind) in enumerate(model.kinds.items(), 1):
        name[old] = f"{'H' if kind == 'measured' else 'X'}{number}"
        kinds[name[old]] = "latent" if kind == "measured" else "observed"
    return build_model(kinds, {(name[a], name[b]): weight for (a, b), weight in model.edges.items()})


def _trials(structure: Structure, assumed: frozenset[Part]) -> Iterator[tuple[int, Model, str | None]]:
    """For each claim, by number, that applies to a weighting of `structure`: what is wrong, if anything."""
    for is_tuned, numbers in enumerate(weightings(structure, assumed)):
        case = Case(structure, numbers, assumed)
        met = {None: not is_tuned, "aog": case.meets("aog"), "dog": case.meets("dog")}
        for number, claim in enumerate(CLAIMS):
            if met[claim.needs] and case.family in claim.families:
                yield number, case.model, claim.refute(case)
        if not is_tuned and (general := _with_inner_latents(structure, case.model)):
            yield len(CLAIMS), general, checks.rewiring(general)


def _audit_shard(
    families: tuple[SearchFamily, ...], names: list[str], assumed: frozenset[Part], shard: Shard
) -> Tally[None]:
    """The models checked and refuted for each claim, then the structures; and the first counterexamples."""
    counts, found = [0] * (2 * len(names) + 1), {}
    for family in families:
        for structure in StructureFilter(family).structures(shard):
            counts[-1] += 1
            trials = mixed.trials(structure) if family == "mixed" else _trials(structure, assumed)
            for number, model, wrong in trials:
                counts[2 * number] += 1
                if wrong is not None:
                    counts[2 * number + 1] += 1
                    if names[number] not in found:
                        found[names[number]] = {"model": str(model), "family": family, "reason": wrong}
    return Tally(counts, found)


def _audited(number: int, topic: _Topic, tally: Tally[None], max_nodes: int) -> AuditedClaim:
    name, statement, models, assumptions, parts = topic
    checked, refuted = tally.counts[2 * number : 2 * number + 2]
    scope = f"{models} of up to {max_nodes} variables"
    if not refuted:
        verdict = Verdict("holds", f"true of all {checked:,} models checked", scope, assumptions)
        if not checked:
            verdict = Verdict("undecided", "it applies to no model this small", scope, assumptions)
        return AuditedClaim(name, statement, checked, 0, verdict, None)
    first = tally.found[name]
    model = parse(first["model"])
    if first["family"] == "mixed":
        size = [len(model.kinds), len(model.edges)]
        witness = make_witness("counterexample", model, family="mixed", size=size, evidence=None)
    else:
        witness = make_witness("refutation", model, claim=name, family=first["family"], assuming=list(parts))
    reason = f"false for {refuted:,} of {checked:,} models checked; for the smallest, {first['reason']}"
    return AuditedClaim(
        name, statement, checked, refuted, Verdict("fails", reason, scope, assumptions, witness), model
    )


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
    assumed = frozenset(PARTS) - parts_named(without, "part of faithfulness")
    if family is not None:
        require_choice(family, ["mixed"], "family (leave it out for the paper's two)")
        if assumed != frozenset(PARTS):
            raise TheoryCheckError("a mixed model's classes are defined by faithfulness (a): drop no part")
    topics = list(_mixed_topics() if family else _papers_topics(assumed))
    names = [topic.name for topic in topics]
    name = f"an audit of {most:,} variables"
    sizes.require_within(sizes.AUDIT_VARIABLES, name, most, family or "me", _SECONDS_PER_STRUCTURE)
    tally = sweep(
        partial(_audit_shard, (family,) if family else _PAPERS_FAMILIES, names, assumed),
        shards_by_edges(1, most),
        RunOptions(workers, scheduler, checkpoint, progress).for_job(is_long=most >= _WORTH_WORKERS),
        job={
            "task": "audit",
            "family": family,
            "number of variables": most,
            "faithfulness": sorted(assumed),
            "claims": names,
        },
        counters=2 * len(names) + 1,
    )
    claims = tuple(_audited(number, topic, tally, most) for number, topic in enumerate(topics))
    return Audit(most, tally.counts[-1], claims, family)
