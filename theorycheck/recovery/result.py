"""What `recover` returns."""

from dataclasses import asdict, dataclass
from functools import cached_property

from theorycheck.algebra.weights import weight_text
from theorycheck.core.blocks import Block, Cell, Picture, Stated, Table, estimate_text
from theorycheck.core.results import Json
from theorycheck.core.verdict import Verdict
from theorycheck.identify.unknown.classes import EquivalenceClass, equivalence_class
from theorycheck.models.model import Model
from theorycheck.models.names import edge_text
from theorycheck.recovery.inferred import InferredModel


@dataclass(frozen=True)
class CloseCall:
    """An edge that was nearly decided the other way. `margin` is twice the log odds for the decision."""

    parent: str
    child: str
    included: bool
    margin: float


@dataclass(frozen=True, eq=False, repr=False)
class Recovery(InferredModel):
    """A model recovered from a mixing matrix, and how far to trust it.

    `sparsest` says whether no model with this matrix has fewer edges, and `unique` whether all the sparsest
    lie in the model's DOG class; where either fails, `rival` is the model that shows it. For a float matrix,
    `residual` is the norm of the misfit over that of the matrix, and `noise` the level of its errors.
    `fits` is false when the matrix is too far from every model found, or a random one would fit too.
    """

    kind = "recovery"
    sparsest: Verdict
    unique: Verdict
    rival: Model | None = None
    fits: bool = True
    noise: float | None = None
    residual: float | None = None
    close_calls: tuple[CloseCall, ...] = ()

    @cached_property
    def aog(self) -> EquivalenceClass:
        """The AOG class of the model, with its `groups`."""
        return equivalence_class(self.model, "aog")

    def _details(self) -> Json:
        return {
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
            "sparsest": self.sparsest.to_dict(),
            "unique": self.unique.to_dict(),
            "rival": None if self.rival is None else str(self.rival),
            "fits": self.fits,
            "noise": self.noise,
            "residual": self.residual,
            "close_calls": [asdict(call) for call in self.close_calls],
        }

    def _findings(self) -> list[Block]:
        facts: list[tuple[str, Cell]] = [
            (label, [Stated(verdict.status, verdict.status), f": {verdict.explanation}"])
            for label, verdict in (("sparsest", self.sparsest), ("unique", self.unique))
        ]
        facts += [
            ("AOG class", str(self.aog)),
            ("DOG class", str(self.dog)),
            ("rival", "" if self.rival is None else repr(self.rival)),
            ("noise level", estimate_text(self.noise, 3)),
            ("relative residual", estimate_text(self.residual, 3)),
        ]
        for call in self.close_calls:
            decision = "kept" if call.included else "left out"
            facts.append(
                ("close call", f"{edge_text(call.parent, call.child)} {decision} by {call.margin:.1f}")
            )
        weights = [
            (edge_text(*edge), estimate_text(float(self.model.edges[edge]), 6), estimate_text(error, 2))
            for edge, error in self.standard_errors.items()
        ]
        blocks: list[Block] = [Table([fact for fact in facts if fact[1]])]
        blocks.append(Table(weights, ("Edge", "Weight", "Standard error")))
        return blocks if self.rival is None else [*blocks, Picture((self.model, self.rival))]

    def _headline(self) -> str:
        return f"{self._title}, method: {self.method}, edges: {len(self.model.edges):,}"

    def __repr__(self) -> str:
        return f"<Recovery of a {self._title} by the {self.method} method: {self._size}>"
