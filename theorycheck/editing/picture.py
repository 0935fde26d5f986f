"""A model's picture, as the parts that the page places and lets the user select."""

import json
from collections.abc import Iterator
from functools import cached_property

from theorycheck.algebra.weights import weight_text
from theorycheck.core.results import Json
from theorycheck.formats.graphs.foreign import edges_with_own_symbol
from theorycheck.models.constrained.text import constraint_text, fixed_arcs, term_text
from theorycheck.models.constraints import Constraint, Constraints, Edge, Parameter, error_of
from theorycheck.models.contents import Contents
from theorycheck.models.looks import Position
from theorycheck.models.model import (
    Model,
    constraints_of,
    contents_of,
    hidden_causes,
    with_positions,
)
from theorycheck.render.draw import svg
from theorycheck.render.draw.drawing import Drawing, description
from theorycheck.render.draw.geometry import UNIT, Geometry, arrange, free_place, outline
from theorycheck.render.draw.scene import ARC, Panel, panel_of, with_arcs

# A variable, an edge or an arc.
Subject = str | Edge | frozenset[str]
# Positions are kept to a pixel.
_DIGITS = 2


def key_of(subject: Subject) -> str:
    if isinstance(subject, str):
        return json.dumps(["variable", subject])
    return json.dumps(["edge", *subject] if isinstance(subject, tuple) else ["arc", *sorted(subject)])


def stated_variance(constraints: Constraints, part: Parameter) -> tuple[Constraint | None, str]:
    """The first equation that has a variance alone on one side, and its other side."""
    for other in (other for other in constraints.others if part in other.parameters):
        left, _, right = constraint_text(other).partition(" == ")
        if term_text(part) in (left, right):
            return other, right if left == term_text(part) else left
    return None, ""


def _pair(point: complex) -> Position:
    return round(point.real, _DIGITS), round(point.imag, _DIGITS)


class Canvas:
    """Making one raises `LimitError` for a model that is too large to draw."""

    def __init__(self, model: Model | None) -> None:
        self.model = model
        self._panel, self._geometry = Panel({}, {}), Geometry(0j, {}, {}, {}, {})
        if model is not None:
            self._panel = with_arcs(panel_of(model), hidden_causes(model))
            self._geometry = arrange([self._panel], steady=True)

    @classmethod
    def settled(cls, model: Model | None, name: str | None) -> "Canvas":
        """The picture, with the variable `name` moved aside if it has come too near another."""
        if model is not None and name is not None and name in model.positions:
            panel = with_arcs(panel_of(model, weights=False), hidden_causes(model))
            place = _pair(free_place(name, panel) / UNIT)
            model = with_positions(model, {**model.positions, name: place})
        return cls(model)

    @property
    def positions(self) -> dict[str, Position]:
        """Where each variable is drawn, as a model's positions."""
        geometry = self._geometry
        return {name: _pair((centre - geometry.origin) / UNIT) for name, centre in geometry.centres.items()}

    @cached_property
    def view(self) -> Json:
        items = []
        if model := self.model:
            items = [self._variable(model, name) for name in self._panel.nodes]
            items += [*self._edges(model), *self._arcs(contents_of(model))]
        return {
            "items": items,
            "font": svg.TEXT_ATTRIBUTES,
            "shift": _pair(-self._geometry.origin),
            "size": _pair(self._geometry.size),
        }

    @cached_property
    def svg(self) -> str:
        """The same picture as an image."""
        words = description(Drawing((self.model,), (self._panel,))) if self.model else ""
        return svg.svg_text([self._panel], self._geometry, words)

    def _variable(self, model: Model, name: str) -> Json:
        geometry, kind, roles = self._geometry, model.kinds[name], model.roles.get(name, ())
        marks = contents_of(model).gaussian_marks(name)
        return {
            "type": "variable",
            "key": key_of(name),
            "name": name,
            "kind": kind,
            "roles": roles,
            "marks": marks,
            "noise": stated_variance(constraints_of(model), (name,))[1],
            "error": stated_variance(constraints_of(model), error_of(name))[1],
            "label": model.labels.get(name, ""),
            "at": _pair(geometry.centres[name] - geometry.origin),
            "corner": _pair(geometry.centres[name] - outline(geometry.widths[name], "observed")),
            "words": ", ".join([name, kind, *marks, *roles]),
            "markup": svg.node_markup(name, self._panel, geometry),
        }

    def _edges(self, model: Model) -> list[Json]:
        own = edges_with_own_symbol(model)
        partners = {edge: key_of(min(tie - {edge})) for tie in model.tied for edge in tie}
        return [
            {
                "type": "edge",
                "key": key_of(edge),
                "ends": edge,
                "title": " → ".join(edge),
                "words": " to ".join(edge),
                "weight": "" if edge in own else weight_text(model.edges[edge]),
                "fixed": edge in model.fixed,
                "tied": partners.get(edge),
                "markup": svg.line_markup(edge, self._panel, self._geometry),
                "tag": svg.tag_markup(edge, self._panel, self._geometry),
            }
            for edge in self._panel.arrows
        ]

    def _arcs(self, contents: Contents) -> Iterator[Json]:
        known = fixed_arcs(contents.arcs, contents.constraints.others)
        for pair in self._panel.arcs:
            drawn = (*pair, ARC), self._panel, self._geometry
            yield {
                "type": "arc",
                "key": key_of(frozenset(pair)),
                "ends": pair,
                "title": " ↔ ".join(pair),
                "words": f"a dependence of {' and '.join(pair)}",
                "covariance": weight_text(contents.arcs[pair]) if pair in known else "",
                "markup": svg.line_markup(*drawn) + svg.tag_markup(*drawn),
            }
