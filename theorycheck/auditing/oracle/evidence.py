"""What brute force finds for a numeric model: all that share its mixing matrix, and how faithful each is."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import cached_property

from theorycheck.auditing.oracle.faithfulness import fine_tuned_parts
from theorycheck.auditing.oracle.rivals import (
    Number,
    Rival,
    Weights,
    block,
    direction,
    has_no_zero_effect,
    is_separable,
    rivals,
    total_effects,
)


def normal_form(weights: Weights, latents: Iterable[int]) -> Hashable:
    """Equal for two models that differ only in the order and scale of their latents."""
    columns: dict[int, dict[int, Number]] = {latent: {} for latent in latents}
    rest = {}
    for (parent, child), weight in weights.items():
        if parent in columns:
            columns[parent][child] = weight
        else:
            rest[parent, child] = weight.numerator, weight.denominator
    return frozenset(rest.items()), tuple(sorted(map(direction, columns.values())))


class Evidence:
    """All that follows from a mixing matrix, whichever of the variables with children are measured.

    `kinds` are those of the variables in causal order, with only the u-leaves measured.
    """

    def __init__(self, family: str, kinds: Sequence[str], weights: Weights) -> None:
        self.is_sem_ur, self.size = family == "ur", len(kinds)
        self.latents = [variable for variable, kind in enumerate(kinds) if kind == "latent"]
        rows = [variable for variable, kind in enumerate(kinds) if kind != "latent"]
        columns = [variable for variable, kind in enumerate(kinds) if kind != "measured"]
        self.matrix = block(total_effects(self.size, weights), rows, columns)
        self.separable = not self.is_sem_ur or is_separable(self.matrix, columns)
        self.candidates = [Candidate(rival, self) for rival in rivals(self.matrix, columns)]
        (self.truth,) = (c for c in self.candidates if all(a == b for a, b in c.carriers.items()))


class Candidate:
    """A model that brute force found to have the mixing matrix of an `Evidence`."""

    def __init__(self, rival: Rival, evidence: Evidence) -> None:
        self.weights, self.carriers = rival
        self.evidence = evidence
        self.form = normal_form(self.weights, evidence.latents)
        self.noiseless = set(evidence.matrix) - set(self.carriers.values())
        self.satisfies_a = has_no_zero_effect(rival, evidence.matrix)

    @property
    def centres(self) -> frozenset[int]:
        """The variables that have a noise in a SEM-ME; in a SEM-UR, the noises that observed ones own."""
        if self.evidence.is_sem_ur:
            return frozenset(noise for noise, owner in self.carriers.items() if owner in self.evidence.matrix)
        return frozenset(self.carriers.values())

    @cached_property
    def fine_tuned(self) -> set[str]:
        """Which of (b1) and (b2) fail. A SEM-UR satisfies them when its dual does."""
        if self.evidence.is_sem_ur:
            turned = {(child, parent): weight for (parent, child), weight in self.weights.items()}
            return fine_tuned_parts(self.evidence.size, turned, self.evidence.latents)
        return fine_tuned_parts(self.evidence.size, self.weights, self.noiseless)

    def satisfies(self, parts: Collection[str]) -> bool:
        if "a" in parts and not self.satisfies_a:
            return False
        return ("b1" not in parts and "b2" not in parts) or self.fine_tuned.isdisjoint(parts)
