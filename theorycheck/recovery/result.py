"""What `recover` returns."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from theorycheck.algebra.weights import weight_text
from theorycheck.errors import printable
from theorycheck.identify.unknown.classes import EquivalenceClass, equivalence_class
from theorycheck.models.model import Model
from theorycheck.models.names import edge_text
from theorycheck.results import Result
from theorycheck.verdict import Verdict

Edge = tuple[str, str]


@dataclass(frozen=True)
class CloseCall:
    """An edge that was nearly decided the other way. `margin` is twice the log odds for the decision."""

    parent: str
    child: str
    included: bool
    margin: float


@dataclass(frozen=True, eq=False, repr=False)
class Recovery(Result):
    """A model recovered from a mixing matrix, and how far to trust it.

    `sparsest` says whether no model with this matrix has fewer edges, and `unique` whether all the sparsest
    lie in the model's DOG class; where either fails, `rival` is the model that shows it. For a float matrix,
    `residual` is the norm of the misfit over that of the matrix, and `noise` the level of its errors.
    `fits` is false when the matrix is too far from every model found for the graph to mean anything.
    """

    model: Model
    family: str
    method: str
    sparsest: Verdict
    unique: Verdict
    rival: Model | None = None
    fits: bool = True
    noise: float | None = None
    residual: float | None = None
    standard_errors: Mapping[Edge, float] = field(default_factory=dict)
    close_calls: tuple[CloseCall, ...] = ()
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def aog(self) -> EquivalenceClass:
        """The AOG class of the model, with its `groups`."""
        return equivalence_class(self.model, "aog")

    @cached_property
    def dog(self) -> EquivalenceClass:
        """The DOG class of the model, with its `groups`."""
        return equivalence_class(self.model, "dog")

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON-ready data."""
        return {
            "format": 1,
            "family": self.family,
            "method": self.method,
            "model": str(self.model),
            "edges": [
                {
                    "parent": parent,
                    "child": child,
                    "weight": weight_text(weight),
                    "standard_error": self.standard_errors.get((parent, child)),
                }
                for (parent, child), weight in self.model.edges.items()
            ],
            "aog": self.aog.to_dict(),
            "dog": self.dog.to_dict(),
            "sparsest": self.sparsest.to_dict(),
            "unique": self.unique.to_dict(),
            "rival": None if self.rival is None else str(self.rival),
            "fits": self.fits,
            "noise": self.noise,
            "residual": self.residual,
            "close_calls": [asdict(call) for call in self.close_calls],
            "warnings": list(self.warnings),
        }

    def _remarks(self) -> list[str]:
        lines = [f"AOG class: {self.aog}", f"DOG class: {self.dog}"]
        lines += [f"sparsest: {self.sparsest}", f"unique: {self.unique}"]
        if self.rival is not None:
            lines += ["rival:", *str(self.rival).split("\n")]
        if self.residual is not None:
            level = "" if self.noise is None else f"noise level: {self.noise:.3g}; "
            lines.append(f"{level}relative residual: {self.residual:.3g}")
        if self.standard_errors:
            lines.append("weights with standard errors:")
            for edge, weight in self.model.edges.items():
                lines.append(f"  {edge_text(*edge)}  {float(weight):.6g} +- {self.standard_errors[edge]:.2g}")
        for call in self.close_calls:
            decision = "kept" if call.included else "left out"
            lines.append(f"close call: {edge_text(call.parent, call.child)} {decision} by {call.margin:.1f}")
        return lines

    def __str__(self) -> str:
        """The model in the model language, with the rest as comments."""
        heading = [f"SEM-{self.family.upper()}, method: {self.method}, edges: {len(self.model.edges):,}"]
        heading += [f"warning: {warning}" for warning in self.warnings]
        above, below = ([f"# {printable(line)}" for line in lines] for lines in (heading, self._remarks()))
        return "\n".join([*above, str(self.model), *below])

    def __repr__(self) -> str:
        size = f"{len(self.model.kinds):,} variables, {len(self.model.edges):,} edges"
        return f"<Recovery of a SEM-{self.family.upper()} by the {self.method} method: {size}>"
