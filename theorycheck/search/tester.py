"""Putting a user's claim to each structure of a shard."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from random import Random
from typing import NamedTuple

from theorycheck.core.errors import LimitError
from theorycheck.core.verdict import Verdict
from theorycheck.graphs.enumeration import Shard
from theorycheck.models.model import Model
from theorycheck.search.catalogue import Structure, StructureFilter, exceptional_weights
from theorycheck.search.claims import ClaimError, ModelPredicate, ask, case_text
from theorycheck.search.sampling import random_structure, shrink
from theorycheck.search.sweep import Tally

_CHECKED, _MET_PREMISE, _UNDECIDED = COUNTERS = range(3)


class Counterexample(NamedTuple):
    structure: Structure
    model: Model
    pair: tuple[str, ...]
    answer: Verdict | bool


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
            yield from map(structure.model, exceptional_weights(structure.canonical_kinds()))

    def _answers(self, model: Model) -> Iterator[tuple[tuple[str, ...], bool, Verdict | bool]]:
        """For each pair, whether it meets the premise, and the claim's answer or else the premise's."""
        seen = (name for name, kind in model.kinds.items() if kind != "latent")
        met: Verdict | bool | None = None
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
        tally: SearchTally = Tally([0] * len(COUNTERS))
        try:
            tally.stop = next(filter(None, (self._test(s, tally) for s in self._structures(shard))), None)
        except ClaimError as error:
            # Returned rather than raised, so that an earlier shard's counterexample comes first.
            tally.stop = error
        return tally

    def shrunk(self, first: Counterexample) -> Counterexample:
        found = {first.structure: first}

        def refutes(structure: Structure) -> bool:
            is_wanted = len(structure.parents) >= self.least and self.wanted.admits(structure)
            if is_wanted and (refuted := self._test(structure, Tally([0] * len(COUNTERS)))):
                found[structure] = refuted
            return structure in found

        return found[shrink(first.structure, refutes)]

    @property
    def span(self) -> str:
        return f"{'up' if self.least == 1 else self.least} to {counted(self.most, 'variable')}"

    @property
    def scope(self) -> str:
        which = "all structures" if self.samples is None else f"random structures (seed {self.seed})"
        weights = "generic weights" + " and one point on each exception to faithfulness" * self.at_exceptions
        pairs = "; each ordered pair of variables that are not latent" * self.has_pairs
        return f"{which} of {self.span}, {self.wanted}; {weights}{pairs}"


def _status(answer: Verdict | bool) -> str:
    return answer.status if isinstance(answer, Verdict) else "holds" if answer else "fails"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
