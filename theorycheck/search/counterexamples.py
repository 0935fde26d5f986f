"""Testing a user's claim on every small structure, or on random larger ones."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from math import log10
from random import Random
from typing import Any, NamedTuple

from theorycheck.arguments import FilePath, SearchFamily, SearchWeights, Whole, require_choice, whole_number
from theorycheck.errors import LimitError, TheoryCheckError
from theorycheck.graphs.enumeration import Shard
from theorycheck.models.model import Model
from theorycheck.search import sizes
from theorycheck.search.catalogue import Structure, StructureFilter, exceptional_weights, shards_by_edges
from theorycheck.search.claims import ClaimError, ModelPredicate, ask
from theorycheck.search.fingerprint import fingerprint
from theorycheck.search.results import SearchResult
from theorycheck.search.sampling import random_structure, shrink
from theorycheck.search.sweep import RunOptions, Tally, sweep
from theorycheck.verdict import Verdict
from theorycheck.witnesses import make_witness

# Enough to keep a cluster busy. Checkpoints count shards, so a change would turn stored ones away.
_SAMPLE_SHARDS = 1000
# Up to this many variables take a moment, so they are tried even when the search asked for is too large.
_ALWAYS_SEARCHED = 4
_CHECKED, _MET_PREMISE, _UNDECIDED = _COUNTERS = range(3)
_TASK = "counterexample search"


class _Counterexample(NamedTuple):
    structure: Structure
    model: Model
    answer: Verdict | bool


_SearchTally = Tally[_Counterexample | ClaimError]


@dataclass(frozen=True)
class _ClaimTester:
    """A claim, and the structures and weights that it is to be tested on. It travels to workers."""

    claim: ModelPredicate
    premise: ModelPredicate | None
    wanted: StructureFilter
    at_exceptions: bool
    least: int
    most: int
    samples: int | None
    seed: int

    def _models(self, structure: Structure) -> Iterator[Model]:
        yield structure.model()
        if self.at_exceptions:
            yield from map(structure.model, exceptional_weights(structure.canonical_kinds()))

    def _test(self, structure: Structure, tally: _SearchTally) -> _Counterexample | None:
        met, undecided, refuted = False, None, None
        try:
            for model in self._models(structure):
                answer = True if self.premise is None else ask(self.premise, model, "premise")
                if _status(answer) == "holds":
                    met = True
                    answer = ask(self.claim, model, "claim")
                    if _status(answer) == "fails":
                        refuted, undecided = _Counterexample(structure, model, answer), None
                        break
                if isinstance(answer, Verdict) and answer.status == "undecided":
                    undecided = undecided or f"{model!r}: {answer.reason}"
        except LimitError as error:
            undecided = f"{structure.model()!r}: {error}"
        tally.counts[_CHECKED] += 1
        tally.counts[_MET_PREMISE] += met
        if undecided:
            tally.counts[_UNDECIDED] += 1
            tally.found.setdefault("undecided", undecided)
        return refuted

    def _structures(self, shard: Shard | range) -> Iterator[Structure]:
        if isinstance(shard, Shard):
            return self.wanted.structures(shard)
        streams = (Random(f"{self.seed} {number}") for number in shard)
        return filter(None, (random_structure(self.wanted, self.least, self.most, r) for r in streams))

    def count(self, shard: Shard | range) -> _SearchTally:
        """What a shard gives, up to the first structure that refutes the claim or makes it raise."""
        tally: _SearchTally = Tally([0] * len(_COUNTERS))
        try:
            tally.stop = next(filter(None, (self._test(s, tally) for s in self._structures(shard))), None)
        except ClaimError as error:
            # Returned rather than raised, so that an earlier shard's counterexample comes first.
            tally.stop = error
        return tally

    def shrunk(self, first: _Counterexample) -> _Counterexample:
        found = {first.structure: first}

        def refutes(structure: Structure) -> bool:
            is_wanted = len(structure.parents) >= self.least and self.wanted.admits(structure)
            if is_wanted and (refuted := self._test(structure, Tally([0] * len(_COUNTERS)))):
                found[structure] = refuted
            return structure in found

        return found[shrink(first.structure, refutes)]

    @property
    def span(self) -> str:
        return f"{'up' if self.least == 1 else self.least} to {_counted(self.most, 'variable')}"

    @property
    def scope(self) -> str:
        which = "all structures" if self.samples is None else f"random structures (seed {self.seed})"
        weights = "generic weights" + " and one point on each exception to faithfulness" * self.at_exceptions
        return f"{which} of {self.span}, {self.wanted}; {weights}"


def _status(answer: Verdict | bool) -> str:
    return answer.status if isinstance(answer, Verdict) else "holds" if answer else "fails"


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _refutation(tester: _ClaimTester, found: _Counterexample, how: str, checked: str) -> Verdict:
    _, model, answer = found
    size = f"{_counted(len(model.kinds), 'variable')} and {_counted(len(model.edges), 'edge')}"
    reason = f"the {how} counterexample has {size}; checked {checked}"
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
    )
    return Verdict("fails", reason, tester.scope, assumptions, witness)


def _report(tester: _ClaimTester, tally: _SearchTally) -> SearchResult:
    if isinstance(tally.stop, ClaimError):
        raise tally.stop
    checked, met, undecided = tally.counts
    scope, is_random = tester.scope, tester.samples is not None
    structures = _counted(checked, "random structure" if is_random else "structure")
    premise = f", of which {met:,} met the premise" if tester.premise else ""
    open_cases = f"; undecided on {undecided:,}, first on {tally.found['undecided']}" if undecided else ""
    if tally.stop is not None:
        found = tester.shrunk(tally.stop) if is_random else tally.stop
        how = "shrunk" if is_random else "smallest decided" if undecided else "smallest"
        verdict = _refutation(tester, found, how, f"{structures}{premise}{open_cases}")
        return SearchResult(verdict, found.model, *tally.counts)
    if not checked:
        verdict = Verdict("undecided", "no structure passed the filters, so nothing was tested", scope)
    elif not met:
        reason = f"none of {structures} met the premise, so nothing was tested{open_cases}"
        verdict = Verdict("undecided", reason, scope)
    elif undecided or is_random:
        verdict = Verdict("undecided", f"no counterexample among {structures}{premise}{open_cases}", scope)
    else:
        verdict = Verdict("holds", f"holds on all {structures} of {tester.span}{premise}", scope)
    return SearchResult(verdict, None, *tally.counts)


def _refute_early_or_refuse(tester: _ClaimTester) -> _SearchTally:
    """For a search that could not finish: a very small counterexample, or a refusal timed on the claim."""
    shards, start = shards_by_edges(tester.least, _ALWAYS_SEARCHED), time.perf_counter()
    tally = sweep(tester.count, shards, RunOptions(), job={"task": _TASK}, counters=len(_COUNTERS))
    if tally.stop is not None:
        return tally
    checked = tally.counts[_CHECKED]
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
        Takes a Model, and returns a bool or a Verdict.
    family : {"me", "me-all", "ur"}
        SEM-MEs with any variables measured, SEM-MEs with all measured, or SEM-URs with any roots latent.
    max_nodes, min_nodes : int
        The range of the number of variables, latents included.
    premise : callable, optional
        Like `claim`, which is then asked only where this is true.
    weights : {"generic", "exceptions"}
        A symbol on each edge; "exceptions" also tries exact weights on each exception to faithfulness.
    latents : int, optional
        Keep only the SEM-URs with this many latents.
    connected : bool, optional
        Keep only the graphs that are, or are not, connected when directions are ignored.
    separable : bool, optional
        Keep only the structures that are, or are not, separable at generic weights.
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
    """
    for role, function in (("claim", claim), ("premise", claim if premise is None else premise)):
        if not callable(function):
            raise TheoryCheckError(f"the {role} must be a function of a Model, not {type(function).__name__}")
    require_choice(weights, SearchWeights, "choice of weights")
    least = whole_number(min_nodes, "the least number of variables", 1)
    most = whole_number(max_nodes, "the largest number of variables", least)
    wanted = StructureFilter.checked(family, latents, connected, separable)
    draws = None if samples is None else whole_number(samples, "the number of samples", 1)
    tester = _ClaimTester(
        claim, premise, wanted, weights == "exceptions", least, most, draws, whole_number(seed, "the seed")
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
        **asdict(wanted),
        "range of variables": [least, most],
        "weights": weights,
        "sampling": draws and [draws, tester.seed],
    }
    options = RunOptions(workers, scheduler, checkpoint, progress)
    return _report(tester, sweep(tester.count, shards, options, job=job, counters=len(_COUNTERS)))
