"""What an answer can rest on. Each assumption has one id, which `verify` reads, and one phrase for people."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from functools import cached_property

from theorycheck.core.arguments import ModelFamily


class Assumption(StrEnum):
    """An assumption is its phrase, so an answer's `assumptions` can be read as text."""

    NON_GAUSSIAN = "independent non-Gaussian noises"
    UNLESS_MARKED = "independent noises, which are non-Gaussian unless marked gaussian"
    INDEPENDENT = "independent noises"
    GAUSSIAN_ROWS = "Gaussian rows, for the errors and the test"
    MARKED_GAUSSIAN = "that the noises marked gaussian are so"
    UNCORRELATED = "noises that are uncorrelated but for each <->"
    ALL_UNCORRELATED = "uncorrelated noises"
    LINEAR = "linear relations"
    GENERIC = "generic weights"

    # With the graph known.
    OWN_GRAPH = "the graph as drawn"
    GIVEN_GRAPH = "the given graph"
    CONSTRAINTS = "its fixed weights, ties and constraints"
    LINEAR_LATENTS = "each latent is one cause that acts linearly on just its children"
    ANY_DEPENDENCE = "any dependence at each <->"

    # With the graph unknown: the class of models, and what narrows it.
    LINEAR_CAUSES = "each latent or <-> is one cause that acts linearly on just its children"
    SEM_ME = "no hidden confounder, no feedback, and error only in the variables marked as measured"
    SEM_UR = "no measurement error, no feedback, and hidden causes that have no parents"
    MIXED = (
        "no feedback, hidden causes that have no parents, and error only in the variables marked as measured"
    )
    SEPARABILITY = "separability"
    FAITHFULNESS_A = "faithfulness (a)"
    FAITHFULNESS_B = "faithfulness (b)"
    FAITHFULNESS_B1 = "faithfulness (b1)"
    FAITHFULNESS_B2 = "faithfulness (b2)"
    MINIMALITY = "minimality"
    SPARSITY = "sparsity"
    MERGED_SEPARABILITY = "separability once the inseparable latents are merged into other noises"
    ABSORBED_MINIMALITY = "minimality once the spare latents are absorbed"
    ABSORBED_SPARSITY = "sparsity once the spare latents are absorbed"

    @cached_property
    def id(self) -> str:
        """Stored results hold this, so it never changes. The phrase may."""
        return self.name.lower()

    def __repr__(self) -> str:
        return repr(self.value)


MODEL_CLASSES: Mapping[ModelFamily, Assumption] = {
    "me": Assumption.SEM_ME,
    "ur": Assumption.SEM_UR,
    "mixed": Assumption.MIXED,
}


# The paper's terms in plain words.
_MEANINGS: Mapping[str, str] = {
    Assumption.SEPARABILITY: "no two noises act alike",
    Assumption.FAITHFULNESS_A: "no paths cancel",
    Assumption.FAITHFULNESS_B: "no variable replicates another by fine tuning",
    Assumption.MINIMALITY: "no fewer latents would do",
    Assumption.SPARSITY: "no fewer edges would do",
}


def assumes(assumptions: Iterable[str]) -> str:
    """The sentence that states each assumption once, or nothing if there is none."""
    stated = [f"{a}, that {_MEANINGS[a]}" if a in _MEANINGS else a for a in dict.fromkeys(assumptions)]
    return f"Assumes {'; '.join(stated)}." if stated else ""


def assumption_data(assumptions: Iterable[str]) -> dict[str, list[str]]:
    """The two JSON keys. A user's own verdict may also name assumptions that have no id."""
    named = list(assumptions)
    return {
        "assumptions": list(map(str, named)),
        "assumes": [each.id for each in named if isinstance(each, Assumption)],
    }
