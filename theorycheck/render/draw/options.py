"""A drawing from the options that a user gives to `draw`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from typing import NamedTuple, cast

from theorycheck.core import limits
from theorycheck.core.arguments import Grouping
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.identify.unknown.classes import equivalence_class
from theorycheck.models.assembly import written_arcs
from theorycheck.models.effects import Path
from theorycheck.models.model import Model, looks_of, vertex_of, with_looks
from theorycheck.models.names import edge_text
from theorycheck.models.text import own_symbol_edges
from theorycheck.render.draw.drawing import MOST_PANELS, Drawing, Groups, compared
from theorycheck.render.draw.scene import Panel, mark_words, panel_of, weight_label, with_arcs, with_paths

# `tc.paths` is lazy, and a dense graph has too many to read.
_MOST_LISTS = 10_000


class Style(NamedTuple):
    weights: bool | None = None
    arcs: bool | None = None
    differences: bool = True


def labelled(models: Sequence[Model], labels: object) -> Sequence[Model]:
    """The models with the labels that a user gives by name."""
    if labels is None:
        return models
    if not isinstance(labels, Mapping):
        raise TheoryCheckError(f"labels must map names to text, as {{'X': 'X*'}} does, not {quoted(labels)}")
    looks = list(map(looks_of, models))
    for name, label in zip(_lists_of_names([labels], "label", models)[0], labels.values(), strict=True):
        for each in looks:
            each.take(name, "math", label)
    return list(map(with_looks, models, looks))


def _with_its_arcs(panel: Panel, model: Model) -> Panel:
    """An arc's label is the covariance of its noises, if its weights are drawn and are not automatic."""
    arcs, own = written_arcs(model.kinds, model.edges), own_symbol_edges(model.edges)
    # A mark would not show on an arc.
    marked = mark_words(model)
    arcs = {name: pair for name, pair in arcs.items() if not any((name, end) in marked for end in pair)}
    labels = {
        name: weight_label(model.edges[name, first] * model.edges[name, second])
        for name, (first, second) in arcs.items()
        if panel.arrows[name, second].label and not own >= {(name, first), (name, second)}
    }
    return with_arcs(panel, arcs, labels)


def drawing_of(
    models: Sequence[Model], groups: object, titles: object, paths: object, style: Style
) -> Drawing:
    limits.enforce(len(models), MOST_PANELS, "models in one drawing")
    panels = [
        panel_of(model, title=title, groups=boxes, weights=style.weights)
        for model, title, boxes in zip(
            models, _titles(titles, len(models)), _groups(groups, models), strict=True
        )
    ]
    routes = _lists_of_names(paths, "path", models)
    for edge in (edge for route in routes for edge in pairwise(route)):
        if not any(edge in model.edges for model in models):
            raise TheoryCheckError(f"a path uses {edge_text(*edge)}, which is not an edge")
    if routes:
        drawing = Drawing(models, [with_paths(panel, routes) for panel in panels])
    else:
        drawing = compared(models, panels) if style.differences else Drawing(models, panels)
    if style.arcs:
        return Drawing(models, list(map(_with_its_arcs, drawing._panels, models)), drawing.notes)
    return drawing


def retitled(drawing: Drawing, titles: object) -> Drawing:
    named = zip(drawing._panels, _titles(titles, len(drawing._panels)), strict=True)
    return Drawing(drawing._models, [replace(panel, title=title) for panel, title in named], drawing.notes)


def _as_list(items: object, role: str) -> list[object]:
    if items is None:
        return []
    if isinstance(items, str) or not isinstance(items, Iterable):
        return [items]
    found = list(islice(items, _MOST_LISTS + 1))
    limits.enforce(len(found), _MOST_LISTS, f"{role}s to draw")
    return found


def _titles(titles: object, count: int) -> list[str]:
    lines = _as_list(titles, "title") or [""] * count
    if len(lines) != count or not all(isinstance(line, str) and line.isprintable() for line in lines):
        raise TheoryCheckError(f"titles must be {count} line(s) of text, one for each model")
    return list(map(str, lines))


def _lists_of_names(lists: object, role: str, models: Sequence[Model]) -> list[list[str]]:
    found = []
    for item in _as_list(lists, role):
        given = item.variables if isinstance(item, Path) else item
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise TheoryCheckError(f"each {role} must be a list of names, not {quoted(given)}")
        names = []
        for name in given:
            home = next((model for model in models if str(name) in model.kinds), models[0])
            names.append(home.causal_order[vertex_of(home, name)])
        found.append(names)
    return found


def _groups(groups: object, models: Sequence[Model]) -> list[Groups]:
    """The groups of each model."""
    if isinstance(groups, str):
        classes = [equivalence_class(model, cast(Grouping, groups)) for model in models]
        if not all(found.holds_model for found in classes):
            raise TheoryCheckError(
                f"a model is outside its {groups.upper()} class, so has no groups: see tc.check"
            )
        return [found.groups for found in classes]
    lists = _lists_of_names(groups, "group", models)
    names = [name for group in lists for name in group]
    if len(set(names)) < len(names):
        raise TheoryCheckError("groups cannot overlap")
    return [lists] * len(models)
