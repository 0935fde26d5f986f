"""A model as its user drew it: with each `<->` as an arc, and no made-up symbol."""

from collections.abc import Callable
from dataclasses import dataclass, field

import sympy

from theorycheck.algebra.weights import weight_text
from theorycheck.models.assembly import Assembly, Edge
from theorycheck.models.constraints import Constraints
from theorycheck.models.looks import Looks
from theorycheck.models.model import Model, assembled, constraints_of, looks_of
from theorycheck.models.names import name_text, string_text
from theorycheck.models.text import own_symbol_edges, statements, wrapped
from theorycheck.render.draw.scene import arcs_of

# What the picture shows as arcs is what a gesture edits as arcs.
plain_arcs = arcs_of


@dataclass
class Sketch:
    """Parts that a gesture changes in place. A weight, or an arc's covariance, of None is not stated."""

    kinds: dict[str, str]
    weights: dict[Edge, sympy.Expr | None]
    arcs: dict[Edge, sympy.Expr | None]
    roles: dict[str, tuple[str, ...]]
    constraints: Constraints
    looks: Looks
    former_names: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Model | None) -> "Sketch":
        if model is None:
            return cls({}, {}, {}, {}, Constraints(), Looks({}, {}))
        arcs, own = arcs_of(model), own_symbol_edges(model.edges) - model.fixed
        kinds = {name: kind for name, kind in model.kinds.items() if name not in arcs}
        weights = {edge: None if edge in own else w for edge, w in model.edges.items() if edge[0] in kinds}
        covariances = {
            (a, b): None if (name, b) in own else sympy.cancel(model.edges[name, a] * model.edges[name, b])
            for name, (a, b) in arcs.items()
        }
        return cls(kinds, weights, covariances, dict(model.roles), constraints_of(model), looks_of(model))

    def renamed(self, new: Callable[[str], str]) -> "Sketch":
        def pair(edge: Edge) -> Edge:
            return new(edge[0]), new(edge[1])

        return Sketch(
            {new(name): kind for name, kind in self.kinds.items()},
            {pair(edge): weight for edge, weight in self.weights.items()},
            {pair(arc): covariance for arc, covariance in self.arcs.items()},
            {new(name): roles for name, roles in self.roles.items()},
            self.constraints.mapped(lambda part: pair(part) if len(part) == 2 else (new(part[0]),)),
            self.looks.renamed(new),
            {old: new(name) for old, name in (self.former_names | {n: n for n in self.kinds}).items()},
        )

    def model(self) -> Model | None:
        if not self.kinds:
            return None
        parts = Assembly(feedback=True)
        for name, kind in self.kinds.items():
            parts.add_variable(name, kind)
        for edge, weight in self.weights.items():
            parts.connect(edge, weight)
        for pair, covariance in self.arcs.items():
            parts.connect(pair, covariance, bidirected=True)
        parts.mark_edges(fixed=self.constraints.fixed, tied=self.constraints.tied)
        parts.knowledge.others = dict.fromkeys(self.constraints.others)
        parts.roles = {name: roles for name, roles in self.roles.items() if roles and name in self.kinds}
        parts.looks = self.looks
        model = assembled(parts)
        # Without a loop, `model.add` should go on refusing one.
        parts.feedback = bool(model.loops)
        return model if model.loops else assembled(parts)


def text_of(model: Model | None) -> str:
    """The model's text with its arcs, and without the positions, which the picture shows."""
    if model is None:
        return ""
    sketch = Sketch.of(model)
    edges = {edge: model.edges[edge] for edge in sketch.weights}
    lines = statements(sketch.kinds, edges, model.roles, sketch.constraints, Looks({}, dict(model.labels)))
    for pair, covariance in sketch.arcs.items():
        beta = "" if covariance is None else f" [beta={string_text(weight_text(covariance))}]"
        lines.append(" <-> ".join(map(name_text, pair)) + beta)
    return wrapped(lines, sketch.constraints, loops=bool(model.loops))
