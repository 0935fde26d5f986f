"""What a model recovered from a matrix and one fitted to data have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar

from theorycheck.core.arguments import ModelFamily
from theorycheck.core.assumptions import Assumption, assumption_data
from theorycheck.core.errors import printable
from theorycheck.core.results import Result, ResultKind, versioned
from theorycheck.identify.unknown.classes import EquivalenceClass, equivalence_class
from theorycheck.models.assembly import Edge
from theorycheck.models.model import Model
from theorycheck.models.orientation import family_title


@dataclass(frozen=True, eq=False, repr=False)
class InferredModel(Result, ABC):
    """One `model` of a DOG class, found by `method`. The `standard_errors` take its graph as given."""

    model: Model
    family: ModelFamily
    method: str
    _: KW_ONLY
    standard_errors: Mapping[Edge, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    kind: ClassVar[ResultKind]

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What it takes for data to determine a mixing matrix, and so this model."""
        return (Assumption.NON_GAUSSIAN,)

    @cached_property
    def dog(self) -> EquivalenceClass:
        """The DOG class: the models that fit exactly as well, with as few edges."""
        return equivalence_class(self.model, "dog")

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON-ready data."""
        first = {"family": self.family, "method": self.method, "model": str(self.model)}
        last = {
            "dog": self.dog.to_dict(),
            **assumption_data(self.assumptions),
            "warnings": list(self.warnings),
        }
        return versioned(self.kind, first | self._details() | last)

    @abstractmethod
    def _details(self) -> dict[str, Any]:
        """The rest of the JSON."""

    @abstractmethod
    def _headline(self) -> str: ...

    @abstractmethod
    def _remarks(self) -> list[str]:
        """The lines printed below the model."""

    @property
    def _title(self) -> str:
        return family_title(self.family)

    @property
    def _size(self) -> str:
        return f"{len(self.model.kinds):,} variables, {len(self.model.edges):,} edges"

    def __str__(self) -> str:
        """The model in the model language, with the rest as comments."""
        heading = [self._headline(), *(f"warning: {warning}" for warning in self.warnings)]
        heading.append(f"assuming {', '.join(self.assumptions)}")
        above, below = ([f"# {printable(line)}" for line in lines] for lines in (heading, self._remarks()))
        return "\n".join([*above, str(self.model), *below])

    def __getstate__(self) -> dict[str, Any]:
        # What is cached holds exact-arithmetic objects, which cannot be pickled.
        return {part.name: getattr(self, part.name) for part in fields(self)}
