"""A model as its user drew it: with each `<->` as an arc, and no made-up symbol."""

from dataclasses import dataclass, field

from theorycheck.formats.graphs.foreign import edges_with_own_symbol
from theorycheck.models.assembly import Assembly
from theorycheck.models.constraints import Constraints, StatedWeights
from theorycheck.models.contents import GaussianMarks
from theorycheck.models.looks import Looks
from theorycheck.models.model import (
    Model,
    arcs_of,
    assembled,
    changed,
    constraints_of,
    contents_of,
    looks_of,
    with_positions,
)
from theorycheck.models.names import Names


@dataclass
class Sketch:
    """Parts that a gesture changes in place. A weight, or an arc's covariance, of None is not stated."""

    kinds: dict[str, str]
    weights: StatedWeights
    arcs: StatedWeights
    roles: dict[str, Names]
    constraints: Constraints
    looks: Looks
    gaussian: GaussianMarks = frozenset()
    former_names: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Model | None) -> "Sketch":
        if model is None:
            return cls({}, {}, {}, {}, Constraints(), Looks({}, {}))
        own = edges_with_own_symbol(model)
        weights = {edge: None if edge in own else weight for edge, weight in model.edges.items()}
        return cls(
            dict(model.kinds),
            weights,
            dict(arcs_of(model)),
            dict(model.roles),
            constraints_of(model),
            looks_of(model),
            contents_of(model).gaussian,
        )

    def model(self) -> Model | None:
        if not self.kinds:
            return None
        parts = Assembly(feedback=True)
        for name, kind in self.kinds.items():
            parts.add_variable(name, kind)
        for edge, weight in self.weights.items():
            parts.connect(edge, weight)
        for pair, value in self.arcs.items():
            parts.connect(pair, value, bidirected=True)
        parts.mark_edges(fixed=self.constraints.fixed, tied=self.constraints.tied)
        parts.knowledge.others = dict.fromkeys(self.constraints.others)
        parts.roles = {name: roles for name, roles in self.roles.items() if roles and name in self.kinds}
        parts.looks = self.looks
        model = assembled(parts)
        # Without a loop, `model.add` should go on refusing one.
        return changed(model, feedback=bool(model.loops), gaussian=self.gaussian)


def text_of(model: Model | None) -> str:
    """The model's text without the positions, which the picture shows.

    It is not of format 2, in which a variance that the user went on to type would leave out each `<->`.
    """
    return (
        "" if model is None else str(with_positions(model, {})).replace("{\n  format=2\n", "{\n  format=3\n")
    )
