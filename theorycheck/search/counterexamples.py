"""Testing a user's claim on every small structure, or on random larger ones with greedy shrinking."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations, permutations, product
from math import log10
from random import Random
from typing import Any, NamedTuple

from theorycheck.core.arguments import (
    FilePath,
    SearchFamily,
    SearchWeights,
    Whole,
    require_choice,
    whole_number,
)
from theorycheck.core.blocks import Status, count as counted
from theorycheck.core.errors import LimitError
from theorycheck.core.limits import enforce
from theorycheck.core.results import Json
from theorycheck.core.verdict import Verdict
from theorycheck.core.witnesses import make_witness
from theorycheck.graphs.dag import bits, mask_of
from theorycheck.graphs.enumeration import Shard
from theorycheck.models.expressions import read_claim
from theorycheck.models.model import Model, changed
from theorycheck.search.catalogue import (
    CLAIM_STRUCTURES,
    CLUSTER_STRUCTURES,
    FAMILIES,
    SAMPLED_VARIABLES,
    SECONDS_PER_MODEL,
    Structure,
    StructureFilter,
    exceptional_weights,
    log_count,
    require_faithfulness,
    shards_by_edges,
    too_large,
)
from theorycheck.search.claims import (
    Answer,
    ClaimError,
    ModelPredicate,
    Pair,
    ask,
    case_text,
    fingerprint,
    identity_claim,
    takes_pair,
)
from theorycheck.search.results import SearchResult
from theorycheck.search.sweep import RunOptions, Tally, sweep

# A filter that this many draws do not pass is taken to let almost nothing through.
_DRAWS = 200
# Sparse graphs, by their mean degree, and dense ones, by their share of all possible edges.
_DEGREES, _DENSITIES = (1, 2, 3, 4), (0.5, 0.9)
# Few, some or most of the variables of a random SEM-ME are measured.
_MEASURED_SHARES = (0.3, 0.6, 0.9)

_CHECKED, _MET_PREMISE, _UNDECIDED = _COUNTERS = range(3)

# Enough to keep a cluster busy. Checkpoints count shards, so a change would turn stored ones away.
_SAMPLE_SHARDS = 1000
# Up to this many variables take a moment, so they are tried even when the search asked for is too large.
_ALWAYS_SEARCHED = 4
# But one variable fewer, in a family that has more structures of that size than this.
_FEW_STRUCTURES = 1000
_TASK = "counterexample search"


def _draw(wanted: StructureFilter, least: int, most: int, random: Random) -> Structure:
    rules = FAMILIES[wanted.family]
    least = min(most, max(least, (wanted.latents or 0) + rules.needs_both, rules.fewest_variables))
    # The larger of two, since exhaustive search covers the small sizes.
    size = max(random.randint(least, most), random.randint(least, most))
    density = random.choice((*(degree / size for degree in _DEGREES), *_DENSITIES))
    count = wanted.latents and min(wanted.latents, size)
    marked = latent = 0
    if not rules.marks_only_sinks:
        share = 1 if rules.marks_all else random.choice(_MEASURED_SHARES)
        marked = mask_of(vertex for vertex in range(size) if random.random() < share)
    if count is None:
        count = random.randint(rules.needs_both, size // 2) if "latent" in rules.kinds else 0
    if rules.marks_only_sinks:
        marked = mask_of(range(size - count, size))
    else:
        latent = mask_of(
            range(count) if rules.latents_beside == "roots" else random.sample(range(size), count)
        )
    # The kinds of edge share the density.
    density /= 1 + rules.has_arcs + rules.has_loops
    parents = tuple(
        mask_of(p for p in range(size if rules.has_loops else child) if random.random() < density)
        for child in range(size)
    )
    pairs = combinations(range(size), 2) if rules.has_arcs else ()
    arcs = tuple(mask_of(pair) for pair in pairs if random.random() < density)
    return Structure(wanted.family, parents, marked, latent, arcs).legal()


def random_structure(wanted: StructureFilter, least: int, most: int, random: Random) -> Structure | None:
    """A structure of `least` to `most` variables, or None if no draw passes the filters."""
    if most < FAMILIES[wanted.family].fewest_variables:
        return None
    return next(filter(wanted.admits, (_draw(wanted, least, most, random) for _ in range(_DRAWS))), None)


def _without_vertex(structure: Structure, vertex: int, *, bypass: bool) -> Structure:
    def closed_up(mask: int) -> int:
        return mask >> vertex + 1 << vertex | mask & (1 << vertex) - 1

    inherited = structure.parents[vertex] if bypass else 0
    parents = (
        closed_up(mask | inherited if mask >> vertex & 1 else mask)
        for child, mask in enumerate(structure.parents)
        if child != vertex
    )
    arcs = tuple(closed_up(arc) for arc in structure.arcs if not arc >> vertex & 1)
    return Structure(
        structure.family, tuple(parents), closed_up(structure.marked), closed_up(structure.latent), arcs
    )


def _simpler(structure: Structure) -> Iterator[Structure]:
    """Its neighbours with a variable, an edge or a mark fewer."""
    parents = structure.parents
    for bypass, vertex in product((False, True), reversed(range(len(parents)))):
        yield _without_vertex(structure, vertex, bypass=bypass)
    for parent, child in structure.pairs:
        fewer = (*parents[:child], parents[child] & ~(1 << parent), *parents[child + 1 :])
        yield structure._replace(parents=fewer)
    for arc in structure.arcs:
        yield structure._replace(arcs=tuple(other for other in structure.arcs if other != arc))
    for vertex in bits(structure.marked):
        yield structure._replace(marked=structure.marked ^ 1 << vertex)
    for vertex in bits(structure.latent):
        yield structure._replace(latent=structure.latent ^ 1 << vertex)


class Counterexample(NamedTuple):
    structure: Structure
    model: Model
    pair: Pair
    answer: Answer


SearchTally = Tally[Counterexample | ClaimError]


@dataclass(frozen=True)
class ClaimTester:
    """A claim, and the structures and weights that it is to be tested on. It travels to workers."""

    claim: ModelPredicate
    premise: ModelPredicate | None
    wanted: StructureFilter
    at_exceptions: bool
    least: int
    most: int
    samples: int | None
    seed: int
    claim_takes_pair: bool
    premise_takes_pair: bool

    @property
    def has_pairs(self) -> bool:
        return self.claim_takes_pair or self.premise_takes_pair

    def _models(self, structure: Structure) -> Iterator[Model]:
        yield structure.model()
        if self.at_exceptions:
            # Only u-leaves matter to the exceptions. But beside latents, the last measured variable decides
            # which parts of faithfulness are examined.
            shared = structure if structure.latent else structure._replace(marked=structure.leaves)
            yield from map(structure.model, exceptional_weights(shared))

    def _answers(self, model: Model) -> Iterator[tuple[Pair, bool, Answer]]:
        """For each pair, whether it meets the premise, and the claim's answer or else the premise's."""
        seen = (name for name, kind in model.kinds.items() if kind != "latent")
        met: Answer | None = None
        for pair in permutations(seen, 2) if self.has_pairs else [()]:
            if met is None or self.premise_takes_pair:
                asked = pair if self.premise_takes_pair else ()
                met = self.premise is None or ask(self.premise, model, asked, "premise")
            if _status(met) == "holds":
                yield pair, True, ask(self.claim, model, pair if self.claim_takes_pair else (), "claim")
            else:
                yield pair, False, met

    def _test(self, structure: Structure, tally: SearchTally) -> Counterexample | None:
        met, undecided, refuted = False, None, None
        answers = ((model, *found) for model in self._models(structure) for found in self._answers(model))
        try:
            for model, pair, is_met, answer in answers:
                met |= is_met
                if is_met and _status(answer) == "fails":
                    refuted, undecided = Counterexample(structure, model, pair, answer), None
                    break
                if isinstance(answer, Verdict) and answer.status == "undecided":
                    undecided = undecided or f"{case_text(model, pair)}: {answer.reason}"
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

    def count(self, shard: Shard | range) -> SearchTally:
        """What a shard gives, up to the first structure that refutes the claim or makes it raise."""
        tally: SearchTally = Tally([0] * len(_COUNTERS))
        try:
            tally.stop = next(filter(None, (self._test(s, tally) for s in self._structures(shard))), None)
        except ClaimError as error:
            # Returned rather than raised, so that an earlier shard's counterexample comes first.
            tally.stop = error
        return tally

    def shrunk(self, first: Counterexample) -> Counterexample:
        """A counterexample that stops being one if any one variable, edge or mark is removed."""

        @cache
        def refutation(structure: Structure) -> Counterexample | None:
            if len(structure.parents) < self.least or structure != structure.legal():
                return None
            return (
                self._test(structure, Tally([0] * len(_COUNTERS))) if self.wanted.admits(structure) else None
            )

        while simpler := next(filter(None, map(refutation, _simpler(first.structure))), None):
            first = simpler
        return first

    @property
    def span(self) -> str:
        return f"{'up' if self.least == 1 else self.least} to {counted(self.most, 'variable')}"

    @property
    def scope(self) -> str:
        which = "all structures" if self.samples is None else f"random structures (seed {self.seed})"
        scope = f"{which} of {self.span}, {self.wanted}; generic weights"
        if self.at_exceptions:
            scope += " and one point on each exception to faithfulness"
        if self.has_pairs:
            scope += "; each ordered pair of variables that are not latent"
        return scope


def _status(answer: Answer) -> str:
    return answer.status if isinstance(answer, Verdict) else "holds" if answer else "fails"


def _refutation(tester: ClaimTester, found: Counterexample, how: str, checked: str) -> tuple[Verdict, Model]:
    _, model, pair, answer = found
    size = [len(model.kinds), len(model.edges) + len(model.bidirected)]
    reason = f"the {how} counterexample has {counted(size[0], 'variable')} and {counted(size[1], 'edge')}"
    details: Json = {"family": tester.wanted.family, "size": size, "evidence": None}
    if pair:
        cause, outcome = details["pair"] = list(pair)
        reason += f", with cause {cause} and outcome {outcome}"
        # With the pair marked, `check` and a drawing show that effect.
        model = changed(model, roles={cause: ("exposure",), outcome: ("outcome",)})
    reason += f"; checked {checked}"
    assumptions: tuple[str, ...] = ()
    if isinstance(answer, Verdict):
        reason += f"; the claim says: {answer.reason}"
        assumptions, details["evidence"] = answer.assumptions, answer.witness
    witness = make_witness("counterexample", model, **details)
    return Verdict("fails", reason, tester.scope, assumptions, witness), model


def _report(tester: ClaimTester, tally: SearchTally) -> SearchResult:
    if isinstance(tally.stop, ClaimError):
        raise tally.stop
    checked, met, undecided = tally.counts
    is_random = tester.samples is not None
    structures = counted(checked, "random structure" if is_random else "structure")
    condition = "met the premise" if tester.premise else "had a pair to test"
    premise = f", of which {met:,} {condition}" if tester.premise or tester.has_pairs else ""
    open_cases = f"; undecided on {undecided:,}, first on {tally.found['undecided']}" if undecided else ""
    if tally.stop is not None:
        found = tester.shrunk(tally.stop) if is_random else tally.stop
        how = "shrunk" if is_random else "smallest decided" if undecided else "smallest"
        verdict, model = _refutation(tester, found, how, f"{structures}{premise}{open_cases}")
        return SearchResult(verdict, model, checked, met, undecided, found.pair or None)
    status: Status = "undecided"
    if not checked:
        reason = "no structure passed the filters, so nothing was tested"
    elif not met:
        reason = f"none of {structures} {condition}, so nothing was tested{open_cases}"
    elif undecided or is_random:
        reason = f"no counterexample among {structures}{premise}{open_cases}"
    else:
        status, reason = "holds", f"holds on all {structures} of {tester.span}{premise}"
    return SearchResult(Verdict(status, reason, tester.scope), None, checked, met, undecided)


def _refute_early_or_refuse(tester: ClaimTester) -> SearchTally:
    """For a search that could not finish: a very small counterexample, or a refusal timed on the claim."""
    are_many = log_count(_ALWAYS_SEARCHED, tester.wanted.family) > log10(_FEW_STRUCTURES)
    shards = shards_by_edges(tester.least, _ALWAYS_SEARCHED - are_many, tester.wanted.family)
    start = time.perf_counter()
    tally = sweep(tester.count, shards, RunOptions(), job={"task": _TASK}, counters=len(_COUNTERS))
    if tally.stop is not None:
        return tally
    checked = tally.counts[_CHECKED]
    each = max((time.perf_counter() - start) / checked if checked else 0, SECONDS_PER_MODEL)
    advice = "search fewer variables, or draw random samples"
    raise too_large(f"a search of {tester.most:,} variables", tester.most, tester.wanted.family, each, advice)


def find_counterexample(
    claim: ModelPredicate | str,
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
    claim : callable or str
        An identity as in `holds`, with X and Y for a cause and an outcome. A function
        takes a Model, and returns a bool or a Verdict.
        One that takes (model, cause, outcome) is asked about
        each ordered pair of variables that are not latent.
    family : {"me", "me-all", "ur", "mixed", "any", "admg", "dmg"}
        SEM-MEs with any or all variables measured, SEM-URs, both kinds with latent roots, or any DAG; or
        observed variables with `<->`, and in "dmg" with loops too.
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
    if isinstance(claim, str):
        read_claim(Model([("X", "Y")]), claim)
        claim = partial(identity_claim, claim)
    pairs = takes_pair(claim, "claim"), premise is not None and takes_pair(premise, "premise")
    require_choice(weights, SearchWeights, "choice of weights")
    least = whole_number(min_nodes, "the least number of variables", 1)
    most = whole_number(max_nodes, "the largest number of variables", least)
    wanted = StructureFilter.checked(family, latents, connected, separable, containing)
    if weights == "exceptions":
        require_faithfulness(family)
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
        enforce(most, SAMPLED_VARIABLES, "variables for a random search")
        enforce(draws, CLUSTER_STRUCTURES, "samples")
        step = -(-draws // _SAMPLE_SHARDS)
        shards = [range(start, min(start + step, draws)) for start in range(0, draws, step)]
    elif log_count(most, family) > log10(CLUSTER_STRUCTURES if scheduler else CLAIM_STRUCTURES):
        return _report(tester, _refute_early_or_refuse(tester))
    else:
        shards = shards_by_edges(least, most, family)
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
    return _report(tester, sweep(tester.count, shards, options, job=job, counters=len(_COUNTERS)))
