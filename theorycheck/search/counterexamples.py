"""Testing a user's claim on every small structure, or on random larger ones."""

import time
from collections.abc import Sequence
from math import log10
from typing import Any

from theorycheck.core.arguments import (
    FilePath,
    SearchFamily,
    SearchWeights,
    Whole,
    require_choice,
    whole_number,
)
from theorycheck.core.verdict import Verdict
from theorycheck.core.witnesses import make_witness
from theorycheck.models.model import Model, build_model
from theorycheck.search import sizes
from theorycheck.search.catalogue import StructureFilter, shards_by_edges
from theorycheck.search.claims import ClaimError, ModelPredicate, takes_pair
from theorycheck.search.fingerprint import fingerprint
from theorycheck.search.results import SearchResult
from theorycheck.search.sweep import RunOptions, sweep
from theorycheck.search.tester import COUNTERS, ClaimTester, Counterexample, SearchTally, counted

# Enough to keep a cluster busy. Checkpoints count shards, so a change would turn stored ones away.
_SAMPLE_SHARDS = 1000
# Up to this many variables take a moment, so they are tried even when the search asked for is too large.
_ALWAYS_SEARCHED = 4
# But one variable fewer, in a family that has more structures of that size than this.
_FEW_STRUCTURES = 1000
_TASK = "counterexample search"


def _refutation(tester: ClaimTester, found: Counterexample, how: str, checked: str) -> Verdict:
    _, model, pair, answer = found
    size = f"{counted(len(model.kinds), 'variable')} and {counted(len(model.edges), 'edge')}"
    which = f", with cause {pair[0]} and outcome {pair[1]}" if pair else ""
    reason = f"the {how} counterexample has {size}{which}; checked {checked}"
    assumptions: tuple[str, ...] = ()
    evidence = None
    if isinstance(answer, Verdict):
        reason += f"; the claim says: {answer.reason}"
        assumptions, evidence = answer.assumptions, answer.witness
    witness = make_witness(
        "counterexample",
        model,
        family=tester.wanted.family,
        size=[len(model.kinds), len(model.edges)],
        evidence=evidence,
        **({"pair": list(pair)} if pair else {}),
    )
    return Verdict("fails", reason, tester.scope, assumptions, witness)


def _with_roles(found: Counterexample) -> Counterexample:
    """Its pair marked in the model, so that `check` and a drawing show that effect."""
    if not found.pair:
        return found
    cause, outcome = found.pair
    roles = {cause: ("exposure",), outcome: ("outcome",)}
    return found._replace(model=build_model(found.model.kinds, found.model.edges, roles=roles))


def _report(tester: ClaimTester, tally: SearchTally) -> SearchResult:
    if isinstance(tally.stop, ClaimError):
        raise tally.stop
    checked, met, undecided = tally.counts
    scope, is_random = tester.scope, tester.samples is not None
    structures = counted(checked, "random structure" if is_random else "structure")
    condition = "met the premise" if tester.premise else "had a pair to test"
    premise = f", of which {met:,} {condition}" if tester.premise or tester.has_pairs else ""
    open_cases = f"; undecided on {undecided:,}, first on {tally.found['undecided']}" if undecided else ""
    if tally.stop is not None:
        found = _with_roles(tester.shrunk(tally.stop) if is_random else tally.stop)
        how = "shrunk" if is_random else "smallest decided" if undecided else "smallest"
        verdict = _refutation(tester, found, how, f"{structures}{premise}{open_cases}")
        pair = (found.pair[0], found.pair[1]) if found.pair else None
        return SearchResult(verdict, found.model, checked, met, undecided, pair)
    if not checked:
        verdict = Verdict("undecided", "no structure passed the filters, so nothing was tested", scope)
    elif not met:
        reason = f"none of {structures} {condition}, so nothing was tested{open_cases}"
        verdict = Verdict("undecided", reason, scope)
    elif undecided or is_random:
        verdict = Verdict("undecided", f"no counterexample among {structures}{premise}{open_cases}", scope)
    else:
        verdict = Verdict("holds", f"holds on all {structures} of {tester.span}{premise}", scope)
    return SearchResult(verdict, None, checked, met, undecided)


def _refute_early_or_refuse(tester: ClaimTester) -> SearchTally:
    """For a search that could not finish: a very small counterexample, or a refusal timed on the claim."""
    are_many = sizes.log_count(_ALWAYS_SEARCHED, tester.wanted.family) > log10(_FEW_STRUCTURES)
    shards, start = shards_by_edges(tester.least, _ALWAYS_SEARCHED - are_many), time.perf_counter()
    tally = sweep(tester.count, shards, RunOptions(), job={"task": _TASK}, counters=len(COUNTERS))
    if tally.stop is not None:
        return tally
    checked, *_ = tally.counts
    each = max((time.perf_counter() - start) / checked if checked else 0, sizes.SECONDS_PER_MODEL)
    advice = "search fewer variables, or draw random samples"
    raise sizes.too_large(
        f"a search of {tester.most:,} variables", tester.most, tester.wanted.family, each, advice
    )


def find_counterexample(
    claim: ModelPredicate,
    family: SearchFamily,
    *,
    max_nodes: Whole,
    min_nodes: Whole = 1,
    premise: ModelPredicate | None = None,
    weights: SearchWeights = "generic",
    latents: Whole | None = None,
    connected: bool | None = None,
    separable: bool | None = None,
    containing: Model | None = None,
    samples: Whole | None = None,
    seed: Whole = 0,
    workers: Whole | None = 1,
    scheduler: str | None = None,
    checkpoint: FilePath | None = None,
    progress: bool = False,
) -> SearchResult:
    """Find the model with the fewest variables, and then edges, that refutes a claim.

    Parameters
    ----------
    claim : callable
        Takes a Model, and returns a bool or a Verdict. One that takes (model, cause, outcome) is asked about
        each ordered pair of variables that are not latent.
    family : {"me", "me-all", "ur", "mixed", "any"}
        SEM-MEs with any or all variables measured, SEM-URs, both kinds with latent roots, or any DAG.
    max_nodes, min_nodes : int
        The range of the number of variables, latents included.
    premise : callable, optional
        Like `claim`, which is then asked only where this is true.
    weights : {"generic", "exceptions"}
        A symbol on each edge; "exceptions" also tries exact weights on each exception to faithfulness.
    latents : int, optional
        Keep only the structures with this many latents.
    connected : bool, optional
        Keep only the graphs that are, or are not, connected when directions are ignored.
    separable : bool, optional
        Keep only the structures that are, or are not, separable at generic weights.
    containing : Model, optional
        Keep only the graphs that have its edges, and perhaps more, among variables of the same kinds.
    samples : int, optional
        Draw this many random structures instead of trying them all, and shrink the first counterexample.
    seed : int
        For those draws.
    workers : int or None
        The number of processes; -1 is every core. So is None.
    scheduler : str, optional
        The address of a Dask scheduler to run on instead.
    checkpoint : path, optional
        A file that keeps the progress, and from which the same call resumes.
    progress : bool
        Whether to show a bar on standard error.

    Examples
    --------
    >>> def is_unique(model):
    ...     return tc.equivalence_class(model).size == 1
    >>> result = tc.find_counterexample(is_unique, "me", max_nodes=4)
    >>> result.status, list(result.counterexample.edges)
    ('fails', [('Z1', 'Z2')])
    >>> def is_identified(model, cause, outcome):
    ...     return tc.effect(model, cause, outcome, given="graph").verdict
    >>> tc.find_counterexample(is_identified, "any", max_nodes=3).pair
    ('Y2', 'Y3')
    """
    pairs = takes_pair(claim, "claim"), premise is not None and takes_pair(premise, "premise")
    require_choice(weights, SearchWeights, "choice of weights")
    least = whole_number(min_nodes, "the least number of variables", 1)
    most = whole_number(max_nodes, "the largest number of variables", least)
    wanted = StructureFilter.checked(family, latents, connected, separable, containing)
    draws = None if samples is None else whole_number(samples, "the number of samples", 1)
    tester = ClaimTester(
        claim,
        premise,
        wanted,
        weights == "exceptions",
        least,
        most,
        draws,
        whole_number(seed, "the seed"),
        *pairs,
    )
    shards: Sequence[Any]
    if draws is not None:
        sizes.require_sampled(most, draws)
        step = -(-draws // _SAMPLE_SHARDS)
        shards = [range(start, min(start + step, draws)) for start in range(0, draws, step)]
    elif sizes.log_count(most, family) > log10(
        sizes.CLUSTER_STRUCTURES if scheduler else sizes.CLAIM_STRUCTURES
    ):
        return _report(tester, _refute_early_or_refuse(tester))
    else:
        shards = shards_by_edges(least, most)
    job = {
        "task": _TASK,
        "claim": checkpoint and fingerprint(claim),
        "premise": checkpoint and fingerprint(premise),
        **wanted.to_job(),
        "range of variables": [least, most],
        "weights": weights,
        "sampling": draws and [draws, tester.seed],
    }
    options = RunOptions(workers, scheduler, checkpoint, progress)
    return _report(tester, sweep(tester.count, shards, options, job=job, counters=len(COUNTERS)))
