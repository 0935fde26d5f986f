"""Running the paper's claims on every small structure."""

from collections.abc import Iterable, Iterator
from functools import partial

from theorycheck.arguments import Family, FilePath, Kind, Whole, whole_number
from theorycheck.auditing import checks
from theorycheck.auditing.cases import Case, assumed_for
from theorycheck.auditing.claims import CLAIM_NAMES, CLAIMS, REMARK_STATEMENT
from theorycheck.auditing.results import Audit, AuditedClaim
from theorycheck.auditing.weightings import weightings
from theorycheck.formats.graphs.language import parse
from theorycheck.graphs.dag import bits
from theorycheck.graphs.enumeration import Shard
from theorycheck.identify.unknown.assumptions.loci import PARTS
from theorycheck.identify.unknown.assumptions.wording import NON_GAUSSIAN, SEPARABILITY
from theorycheck.identify.unknown.exceptions import PartName, parts_named
from theorycheck.models.model import Model, build_model
from theorycheck.models.orientation import family_title
from theorycheck.search import sizes
from theorycheck.search.catalogue import Structure, StructureFilter, shards_by_edges
from theorycheck.search.sweep import RunOptions, Tally, sweep
from theorycheck.verdict import Verdict
from theorycheck.witnesses import Part, make_witness

# All the weightings and claims of one structure take about this long.
_SECONDS_PER_STRUCTURE = 3e-3
# With fewer variables, an audit is over before workers have started.
_WORTH_WORKERS = 5
_FAMILIES: tuple[Family, ...] = ("me", "ur")
# The models checked and refuted for each claim, and then the structures.
_COUNTERS = 2 * len(CLAIM_NAMES) + 1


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


def _audit_shard(assumed: frozenset[Part], shard: Shard) -> Tally[None]:
    """The counters, and the first counterexample to each claim."""
    counts, found = [0] * _COUNTERS, {}
    for family in _FAMILIES:
        for structure in StructureFilter(family).structures(shard):
            counts[-1] += 1
            for number, model, wrong in _trials(structure, assumed):
                counts[2 * number] += 1
                if wrong is not None:
                    counts[2 * number + 1] += 1
                    if CLAIM_NAMES[number] not in found:
                        found[CLAIM_NAMES[number]] = {"model": str(model), "family": family, "reason": wrong}
    return Tally(counts, found)


def _audited(number: int, tally: Tally[None], max_nodes: int, assumed: frozenset[Part]) -> AuditedClaim:
    name, (checked, refuted) = CLAIM_NAMES[number], tally.counts[2 * number : 2 * number + 2]
    statement, models, needs = REMARK_STATEMENT, "general latent-variable models", None
    if number < len(CLAIMS):
        _, statement, families, needs, _ = CLAIMS[number]
        models = " and ".join(f"{family_title(family)}s" for family in families)
    parts = sorted(assumed_for(needs, assumed)) if needs else []
    assumptions = (NON_GAUSSIAN, SEPARABILITY, *(f"faithfulness ({part})" for part in parts)) if needs else ()
    scope = f"{models} of up to {max_nodes} variables"
    if not refuted:
        verdict = Verdict("holds", f"true of all {checked:,} models checked", scope, assumptions)
        if not checked:
            verdict = Verdict("undecided", "it applies to no model this small", scope, assumptions)
        return AuditedClaim(name, statement, checked, 0, verdict, None)
    first = tally.found[name]
    model = parse(first["model"])
    witness = make_witness("refutation", model, claim=name, family=first["family"], assuming=parts)
    reason = f"false for {refuted:,} of {checked:,} models checked; for the smallest, {first['reason']}"
    return AuditedClaim(
        name, statement, checked, refuted, Verdict("fails", reason, scope, assumptions, witness), model
    )


def audit(
    max_nodes: Whole = 4,
    *,
    without: PartName | Iterable[PartName] = (),
    workers: Whole | None = None,
    scheduler: str | None = None,
    checkpoint: FilePath | None = None,
    progress: bool = False,
) -> Audit:
    """Check the paper's results on every small SEM-ME and SEM-UR.

    Parameters
    ----------
    max_nodes : int
        The most variables, latents included.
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
    name = f"an audit of {most:,} variables"
    sizes.require_within(sizes.AUDIT_VARIABLES, name, most, "me", _SECONDS_PER_STRUCTURE)
    tally = sweep(
        partial(_audit_shard, assumed),
        shards_by_edges(1, most),
        RunOptions(workers, scheduler, checkpoint, progress).for_job(is_long=most >= _WORTH_WORKERS),
        job={
            "task": "audit",
            "number of variables": most,
            "faithfulness": sorted(assumed),
            "claims": [*CLAIM_NAMES],
        },
        counters=_COUNTERS,
    )
    claims = tuple(_audited(number, tally, most, assumed) for number in range(len(CLAIM_NAMES)))
    return Audit(most, tally.counts[-1], claims)
