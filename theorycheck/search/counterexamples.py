"""Testing a user's claim on every small structure, or on random larger ones."""

import os
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, field
from math import log10
from random import Random
from typing import Any

from theorycheck.arguments import require_choice
from theorycheck.errors import LimitError, TheoryCheckError
from theorycheck.graphs.enumeration import Shard
from theorycheck.models.model import Model
from theorycheck.parallel import run_jobs
from theorycheck.search import sizes
from theorycheck.search.catalogue import Selection, Structure, exceptional_weights, shards_by_edges
from theorycheck.search.checkpoint import Checkpoint
from theorycheck.search.claims import Claim, ClaimError, ask, fingerprint
from theorycheck.search.results import SearchResult
from theorycheck.search.sampling import random_structure, shrink
from theorycheck.verdict import Verdict
from theorycheck.witnesses import make_witness

_SHARDS_PER_EDGE_COUNT = 400
_SAMPLE_SHARDS = 1000
_ALWAYS_SEARCHED = 4


@dataclass
class _Outcome:
    """What some structures gave, up to the first that refuted the claim or raised."""

    counts: list[int] = field(default_factory=lambda: [0, 0, 0])  # checked, met the premise, undecided
    found: dict[str, str] = field(default_factory=dict)
    refuted: tuple[Structure, Model, Verdict | bool] | None = None
    error: ClaimError | None = None


@dataclass(frozen=True)
class _Search:
    claim: Claim
    premise: Claim | None
    selection: Selection
    at_exceptions: bool
    least: int
    most: int
    seed: int

    def _models(self, structure: Structure) -> Iterator[Model]:
        yield structure.model()
        if self.at_exceptions:
            yield from map(structure.model, exceptional_weights(structure.canonical_kinds()))

    def test(self, structure: Structure, outcome: _Outcome) -> None:
        met, undecided = False, None
        try:
            for model in self._models(structure):
                answer = True if self.premise is None else ask(self.premise, model, "premise")
                if _status(answer) == "holds":
                    met = True
                    answer = ask(self.claim, model, "claim")
                    if _status(answer) == "fails":
                        outcome.refuted, undecided = (structure, model, answer), None
                        break
                if isinstance(answer, Verdict) and answer.status == "undecided":
                    undecided = undecided or f"{model!r}: {answer.reason}"
        except LimitError as error:
            undecided = f"{structure.model()!r}: {error}"
        outcome.counts[0] += 1
        outcome.counts[1] += met
        if undecided:
            outcome.counts[2] += 1
            outcome.found.setdefault("undecided", undecided)

    def _structures(self, shard: Shard | range) -> Iterator[Structure]:
        if isinstance(shard, Shard):
            return self.selection.structures(shard)
        streams = (Random(f"{self.seed} {number}") for number in shard)
        return filter(None, (random_structure(self.selection, self.least, self.most, r) for r in streams))

    def run(self, shard: Shard | range) -> _Outcome:
        outcome = _Outcome()
        try:
            for structure in self._structures(shard):
                self.test(structure, outcome)
                if outcome.refuted:
                    break
        except ClaimError as error:
            # Returned rather than raised, so that an earlier shard's counterexample comes first.
            outcome.error = error
        return outcome

    def shrunk(
        self, refuted: tuple[Structure, Model, Verdict | bool]
    ) -> tuple[Structure, Model, Verdict | bool]:
        smallest = _Outcome(refuted=refuted)

        def refutes(structure: Structure) -> bool:
            if len(structure.parents) >= self.least and self.selection.admits(structure):
                self.test(structure, smallest)
            return smallest.refuted is not None and smallest.refuted[0] is structure

        shrink(refuted[0], refutes)
        return smallest.refuted or refuted

    def scope(self, samples: int | None) -> str:
        chosen = self.selection
        words = [f"family {chosen.family}"]
        words += [] if chosen.latents is None else [f"{chosen.latents} latent"]
        for name, wanted in (("connected", chosen.connected), ("separable", chosen.separable)):
            words += [] if wanted is None else [name if wanted else f"not {name}"]
        span = f"up to {self.most}" if self.least == 1 else f"{self.least} to {self.most}"
        which = "all structures" if samples is None else f"random structures (seed {self.seed})"
        weights = "generic weights" + " and one point on each exception" * self.at_exceptions
        return f"{which} of {span} variables, {', '.join(words)}; {weights}"


def _status(answer: Verdict | bool) -> str:
    return answer.status if isinstance(answer, Verdict) else "holds" if answer else "fails"


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _report(search: _Search, outcome: _Outcome, samples: int | None) -> SearchResult:
    checked, met, undecided = outcome.counts
    scope = search.scope(samples)
    structures = _counted(checked, "structure" if samples is None else "random structure")
    premise = f", of which {met:,} met the premise" if search.premise else ""
    open_cases = f"; undecided on {undecided:,}, first on {outcome.found['undecided']}" if undecided else ""
    if outcome.refuted:
        _, model, answer = outcome.refuted if samples is None else search.shrunk(outcome.refuted)
        how = "shrunk" if samples else "smallest decided" if undecided else "smallest"
        size = f"{_counted(len(model.kinds), 'variable')} and {_counted(len(model.edges), 'edge')}"
        reason = f"the {how} counterexample has {size}; checked {structures}{premise}{open_cases}"
        assumptions: tuple[str, ...] = ()
        evidence = None
        if isinstance(answer, Verdict):
            reason += f"; the claim says: {answer.reason}"
            assumptions, evidence = answer.assumptions, answer.witness
        witness = make_witness(
            "counterexample",
            model,
            family=search.selection.family,
            size=[len(model.kinds), len(model.edges)],
            evidence=evidence,
        )
        return SearchResult(Verdict("fails", reason, scope, assumptions, witness), model, *outcome.counts)
    if not checked:
        verdict = Verdict("undecided", "no structure passed the filters, so nothing was tested", scope)
    elif not met:
        reason = f"none of {structures} met the premise, so nothing was tested{open_cases}"
        verdict = Verdict("undecided", reason, scope)
    elif undecided or samples is not None:
        verdict = Verdict("undecided", f"no counterexample among {structures}{premise}{open_cases}", scope)
    else:
        span = f"up to {search.most}" if search.least == 1 else f"{search.least} to {search.most}"
        verdict = Verdict("holds", f"holds on all {structures} of {span} variables{premise}", scope)
    return SearchResult(verdict, None, *outcome.counts)


def _sweep(search: _Search, shards: list[Any], state: Checkpoint, **running: Any) -> _Outcome:
    with state, closing(run_jobs(search.run, shards[state.done :], **running)) as outcomes:
        for outcome in outcomes:
            if outcome.error:
                raise outcome.error
            if outcome.refuted:
                # This shard stays out of the checkpoint, so that a resumed run finds the same model.
                counts = [before + count for before, count in zip(state.totals, outcome.counts, strict=True)]
                return _Outcome(counts, outcome.found | state.found, outcome.refuted)
            state.add(outcome.counts, outcome.found)
    return _Outcome(state.totals, state.found)


def _every_shard(least: int, most: int) -> list[Shard]:
    return [
        shard for size in range(least, most + 1) for shard in shards_by_edges(size, _SHARDS_PER_EDGE_COUNT)
    ]


def _refute_early_or_refuse(search: _Search) -> _Outcome:
    """For a search that could not finish: a very small counterexample, or a refusal timed on the claim."""
    shards, start = _every_shard(search.least, _ALWAYS_SEARCHED), time.perf_counter()
    outcome = _sweep(search, shards, Checkpoint(None, {}, len(shards), counters=3))
    if outcome.refuted:
        return outcome
    checked = outcome.counts[0]
    each = max((time.perf_counter() - start) / checked if checked else 0, sizes.SECONDS_PER_MODEL)
    advice = "search fewer variables, or draw random samples"
    raise sizes.too_large(
        f"a search of {search.most:,} variables", search.most, search.selection.family, each, advice
    )


def find_counterexample(
    claim: Claim,
    family: str,
    *,
    max_nodes: int,
    min_nodes: int = 1,
    premise: Claim | None = None,
    weights: str = "generic",
    latents: int | None = None,
    connected: bool | None = None,
    separable: bool | None = None,
    samples: int | None = None,
    seed: int = 0,
    workers: int | None = 1,
    scheduler: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> SearchResult:
    """The model with the fewest variables, then edges, that meets `premise` and refutes `claim`.

    Both take a Model and return a bool or a Verdict. Each structure has a symbol on each edge;
    `weights="exceptions"` also tries it at exact weights on each of its exceptions. With `samples`, that
    many structures are drawn from `seed` instead, and a counterexample is shrunk. The filters are those
    of `structures`, and the last four arguments those of `census`.
    """
    for role, function in (("claim", claim), ("premise", claim if premise is None else premise)):
        if not callable(function):
            raise TheoryCheckError(f"the {role} must be a function of a Model, not {type(function).__name__}")
    require_choice(weights, ("generic", "exceptions"), "choice of weights")
    least = sizes.whole_number(min_nodes, "the least number of variables")
    most = sizes.whole_number(max_nodes, "the largest number of variables", least)
    selection, seed = (
        Selection(family, latents, connected, separable),
        sizes.whole_number(seed, "the seed", 0),
    )
    search = _Search(claim, premise, selection, weights == "exceptions", least, most, seed)
    shards: list[Any]
    if samples is not None:
        samples = sizes.whole_number(samples, "the number of samples")
        sizes.require_sampled(most, samples)
        step = -(-samples // _SAMPLE_SHARDS)
        shards = [range(start, min(start + step, samples)) for start in range(0, samples, step)]
    elif sizes.log_count(most, family) > log10(
        sizes.CLUSTER_STRUCTURES if scheduler else sizes.CLAIM_STRUCTURES
    ):
        return _report(search, _refute_early_or_refuse(search), None)
    else:
        shards = _every_shard(least, most)
    job = {
        "task": "counterexample search",
        "claim": checkpoint and fingerprint(claim),
        "premise": checkpoint and fingerprint(premise),
        **asdict(selection),
        "range of variables": [least, most],
        "weights": weights,
        "sampling": samples and [samples, seed],
    }
    state = Checkpoint(checkpoint, job, len(shards), counters=3)
    running = {"workers": workers, "scheduler": scheduler, "progress": progress and "searching"}
    return _report(search, _sweep(search, shards, state, **running), samples)
