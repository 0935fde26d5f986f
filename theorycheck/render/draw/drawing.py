"""Drawings of one model, or of several side by side."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise

from theorycheck import limits
from theorycheck.errors import TheoryCheckError, quoted
from theorycheck.identify.unknown.classes import equivalence_class
from theorycheck.models.model import Model, require_model, vertex_of
from theorycheck.models.names import edge_text, name_text
from theorycheck.render.draw import geometry
from theorycheck.render.draw.scene import Panel, panel_of, toned, with_differences, with_paths
from theorycheck.render.draw.svg import svg_text
from theorycheck.render.draw.tikz import tikz_text
from theorycheck.results import Result

SHOWN_VARIABLES = 40
SHOWN_EDGES = 80
MOST_PANELS = 24

_DIFFERENCES = {
    "marked": "Orange: an edge or a kind that is not shared.",
    "second": "Blue: a weight that differs.",
}
_REVERSAL = "Every edge is reversed and keeps its weight. Orange: a variable whose kind changes."

Groups = str | Iterable[Iterable[str | int]] | None


class Drawing(Result):
    """A picture. It displays in a notebook, and `tc.export` and `tc.write` give it as SVG or TikZ."""

    def __init__(self, models: Sequence[Model], panels: Sequence[Panel], notes: Iterable[str] = ()) -> None:
        self._models = tuple(models)
        self._panels = tuple(panels)
        self.notes = tuple(dict.fromkeys([*notes, *(note for panel in panels for note in panel.notes)]))

    @cached_property
    def _geometry(self) -> geometry.Geometry:
        return geometry.arrange(self._panels)

    def __str__(self) -> str:
        parts = []
        for model, panel in zip(self._models, self._panels, strict=True):
            parts += [f"# {panel.title}"] if panel.title else []
            parts += [f"# group: {', '.join(map(name_text, group))}" for group in panel.groups]
            parts.append(str(model))
        return "\n".join(parts)

    def __repr__(self) -> str:
        return f"<drawing of {len(self._panels)} model(s)>"


def draw(
    *models: Model,
    groups: Groups = None,
    titles: Sequence[str] | None = None,
    paths: Iterable[Sequence[str | int]] = (),
    weights: bool | None = None,
) -> Drawing:
    """A layered drawing; of several models, side by side with their differences from the first marked.

    `groups` is "aog", "dog" or lists of names, to put in boxes. `paths` are lists of names, to highlight.
    `weights=True` labels every edge and `False` none; by default many automatic symbols are left out.
    """
    if not models:
        raise TheoryCheckError("there is no model to draw")
    limits.enforce(len(models), MOST_PANELS, "models in one drawing")
    for model in models:
        require_model(model)
    titles = [titles] if isinstance(titles, str) else titles or [""] * len(models)
    if len(titles) != len(models) or not all(
        isinstance(title, str) and title.isprintable() for title in titles
    ):
        raise TheoryCheckError(f"titles must be {len(models)} line(s) of text, one for each model")
    chosen = groups if isinstance(groups, str) else _lists_of_names(groups or (), "group", models)
    panels = [
        panel_of(model, title=title, groups=_groups(model, chosen), weights=weights)
        for model, title in zip(models, titles, strict=True)
    ]
    routes = _lists_of_names(paths, "path", models)
    for edge in (edge for route in routes for edge in pairwise(route)):
        if not any(edge in model.edges for model in models):
            raise TheoryCheckError(f"a path uses {edge_text(*edge)}, which is not an edge")
    if routes:
        return Drawing(models, [with_paths(panel, routes) for panel in panels])
    return compared(models, panels)


def compared(models: Sequence[Model], panels: Sequence[Panel]) -> Drawing:
    """The panels side by side, with what differs marked."""
    if len(models) == 1:
        return Drawing(models, panels)
    reverse = {(child, parent): weight for (parent, child), weight in models[0].edges.items()}
    marked = with_differences(panels, models)
    if reverse and all(model.edges == reverse for model in models[1:]):
        plain = [toned(panel, dict.fromkeys(panel.arrows, "plain")) for panel in marked]
        return Drawing(models, plain, [_REVERSAL])
    used = {node.tone for panel in marked for node in panel.nodes.values()}
    used |= {arrow.tone for panel in marked for arrow in panel.arrows.values()}
    return Drawing(models, marked, [key for tone, key in _DIFFERENCES.items() if tone in used])


def shown_part(model: Model, focus: Iterable[str] = ()) -> list[str]:
    """The variables that fit in a notebook's picture: the focus, then the first in causal order."""
    parents: dict[str, list[str]] = {name: [] for name in model.kinds}
    for parent, child in model.edges:
        parents[child].append(parent)
    kept: set[str] = set()
    if len(model.kinds) > SHOWN_VARIABLES:
        order = _connected_first(model, parents)
    else:
        order = list(model.causal_order)
    for name in dict.fromkeys([*focus, *order]):
        wider = kept | {name}
        edges = sum(parent in wider for child in wider for parent in parents[child])
        if len(wider) > SHOWN_VARIABLES or edges > SHOWN_EDGES:
            break
        kept = wider
    return [name for name in model.causal_order if name in kept]


def _connected_first(model: Model, parents: dict[str, list[str]]) -> list[str]:
    """Each child just after its parents, so that a part of a large model is not all roots."""
    families = (name for child in model.causal_order if parents[child] for name in (*parents[child], child))
    return [*families, *model.causal_order]


def _lists_of_names(lists: object, role: str, models: Sequence[Model]) -> list[list[str]]:
    items = list(lists) if isinstance(lists, Iterable) else [lists]
    found = []
    for item in items:
        if isinstance(item, str) or not isinstance(item, Iterable):
            raise TheoryCheckError(f"each {role} must be a list of names, not {quoted(item)}")
        names = []
        for name in item:
            home = next((model for model in models if str(name) in model.kinds), models[0])
            names.append(home.causal_order[vertex_of(home, name)])
        found.append(names)
    return found


def _groups(model: Model, groups: str | list[list[str]]) -> Sequence[Sequence[str]]:
    if isinstance(groups, str):
        return equivalence_class(model, groups).groups
    names = [name for group in groups for name in group]
    if len(set(names)) < len(names):
        raise TheoryCheckError("groups cannot overlap")
    return groups


def as_svg(drawing: Drawing) -> str:
    return svg_text(drawing._panels, drawing._geometry, " ".join([description(drawing), *drawing.notes]))


def as_tikz(drawing: Drawing) -> str:
    notes = "".join(f"% {note}\n" for note in drawing.notes)
    return notes + tikz_text(drawing._panels, drawing._geometry)


def description(drawing: Drawing) -> str:
    """The picture in words, for a reader who cannot see it."""
    edges = [", ".join(edge_text(*edge) for edge in panel.arrows) or "no edge" for panel in drawing._panels]
    return " ".join(f"Causal graph with {text}." for text in edges)
