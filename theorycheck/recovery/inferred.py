"""What a model recovered from a matrix and one fitted to data have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from functools import cached_property

from theorycheck.core.arguments import ModelFamily
from theorycheck.core.assumptions import Assumption, assumes, assumption_data
from theorycheck.core.blocks import Block, Note, Paragraph, Picture, as_comments, sentence, warning_blocks
from theorycheck.core.results import Json, LaidOut, notice_blocks, versioned
from theorycheck.identify.unknown.classes import EquivalenceClass, equivalence_class
from theorycheck.models.constraints import Edge
from theorycheck.models.model import Model
from theorycheck.models.orientation import family_title


@dataclass(frozen=True, eq=False, repr=False)
class InferredModel(LaidOut, ABC):
    """One `model` of a DOG class, found by `method`. The `standard_errors` take its graph as given."""

    model: Model
    family: ModelFamily
    method: str
    _: KW_ONLY
    standard_errors: Mapping[Edge, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What it takes for data to determine a mixing matrix, and so this model."""
        return (Assumption.NON_GAUSSIAN,)

    @cached_property
    def dog(self) -> EquivalenceClass:
        """The DOG class: the models that fit exactly as well, with as few edges."""
        return equivalence_class(self.model, "dog")

    def to_dict(self) -> Json:
        """The result as JSON-ready data."""
        first = {"family": self.family, "method": self.method, "model": str(self.model)}
        last = {
            "dog": self.dog.to_dict(),
            **assumption_data(self.assumptions),
            "warnings": list(self.warnings),
        }
        return versioned(self.kind, first | self._details() | last)

    @abstractmethod
    def _details(self) -> Json:
        """The rest of the JSON."""

    @abstractmethod
    def _headline(self) -> str: ...

    @abstractmethod
    def _findings(self) -> list[Block]:
        """The tables and notes below the headline."""

    @property
    def _title(self) -> str:
        return family_title(self.family)

    @property
    def _size(self) -> str:
        return f"{len(self.model.kinds):,} variables, {len(self.model.edges):,} edges"

    def blocks(self) -> list[Block]:
        """What was found, with each reason to doubt it first."""
        lead = [Paragraph(sentence(self._headline())), *warning_blocks(self.warnings)]
        grounds = [Note(assumes(self.assumptions)), *notice_blocks(self.model.notices)]
        return [*lead, *self._findings(), *grounds, Picture(self)]

    def __str__(self) -> str:
        """The model in the model language, with the rest as comments. A reader takes in those above it."""
        above = [self._headline(), *(f"warning: {warning}" for warning in self.warnings)]
        above.append(f"assuming {', '.join(self.assumptions)}")
        below = as_comments([*self._findings(), *notice_blocks(self.model.notices)])
        return "\n".join([as_comments(map(Paragraph, above)), str(self.model), below])

    def __getstate__(self) -> Json:
        # What is cached holds exact-arithmetic objects, which cannot be pickled.
        return {part.name: getattr(self, part.name) for part in fields(self)}
