"""Drawings of one model or of several side by side, and the options that a user gives to `draw`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple, cast

from theorycheck.core import limits
from theorycheck.core.arguments import Grouping
from theorycheck.core.errors import TheoryCheckError, printable, quoted
from theorycheck.core.results import Result
from theorycheck.formats.graphs.dot import dot_text
from theorycheck.formats.graphs.foreign import edges_with_own_symbol
from theorycheck.identify.unknown.classes import equivalence_class
from theorycheck.models.effects import Path
from theorycheck.models.model import Model, expanded, hidden_causes, looks_of, name_of, with_looks
from theorycheck.models.names import arc_text, edge_text, name_text
from theorycheck.render.draw.geometry import Geometry, arrange
from theorycheck.render.draw.scene import (
    SHAPES,
    Groups,
    Models,
    Panel,
    Panels,
    Tone,
    differences,
    is_arc,
    mark_words,
    panel_of,
    path_tones,
    toned,
    tones_of,
    with_arcs,
    with_short_labels,
)
from theorycheck.render.draw.svg import svg_text
from theorycheck.render.draw.tikz import tikz_text
from theorycheck.render.notation import naming

# What can be read in a notebook's picture without zooming, and the models that fill a page.
SHOWN_VARIABLES = 40
SHOWN_EDGES = 80
MOST_PANELS = 24
# Beside another model, whose weights can be formulas in them, up to this many automatic symbols are drawn.
_MOST_OWN_SYMBOLS = 8
_MOST_NAMED_CAUSES = 2
# `tc.paths` is lazy, and a dense graph has too many to read.
_MOST_LISTS = 10_000

_DIFFERENCES: dict[Tone, str] = {
    "marked": "Orange: an edge or a kind that is not shared.",
    "second": "Blue: a weight that differs.",
}
_REVERSAL = "Every edge is reversed and keeps its weight. Orange: a variable whose kind changes."


class Drawing(Result):
    """A picture. It displays in a notebook, and `tc.export` and `tc.write` give it as SVG or TikZ.

    `notes` give the key to its colours, and say what is rounded or left out.
    """

    def __init__(self, models: Models, panels: Panels, notes: Iterable[str] = ()) -> None:
        self._models, self._panels = tuple(models), panels
        self.notes = tuple(dict.fromkeys([*notes, *(note for panel in panels for note in panel.notes)]))

    @cached_property
    def _geometry(self) -> Geometry:
        is_editors = len(self._panels) == 1 and not self._panels[0].needs_room
        return arrange(self._panels, steady=is_editors)

    def __str__(self) -> str:
        parts = []
        for model, panel in zip(self._models, self._panels, strict=True):
            if panel.title:
                parts.append(f"# {panel.title}")
            parts += [f"# group: {', '.join(map(name_text, group))}" for group in panel.groups]
            parts.append(str(model))
        return "\n".join(parts)

    def __repr__(self) -> str:
        return f"<drawing of {len(self._panels)} model(s)>"


class Style(NamedTuple):
    """The options of `draw` that are the same for every model."""

    weights: bool | None = None
    arcs: bool | None = None
    differences: bool = True


def _composed(
    models: Models,
    groups: Sequence[Groups],
    style: Style,
    *,
    paths: Groups = (),
    part: bool = False,
    as_graphs: bool = False,
) -> Drawing:
    """A panel for each model, with the paths or else the differences in colour."""
    several, typed = len(models) > 1, models
    # A witness spells out the hidden causes that the model beside it writes as `<->`.
    causes = {name: pair for model in typed for name, pair in hidden_causes(model).items()}
    models = list(map(expanded, typed))
    notes: list[str] = []
    most = _MOST_OWN_SYMBOLS if several and len(edges_with_own_symbol(models[0])) <= _MOST_OWN_SYMBOLS else 0
    shown = _shown_parts(models) if part else [model.kinds for model in models]
    with naming(edge for model in models for edge in model.edges):
        panels = [
            panel_of(model, groups=boxes, only=only, weights=style.weights, most_own_symbols=most)
            for model, boxes, only in zip(typed, groups, shown, strict=True)
        ]
        if paths:
            panels = [toned(panel, path_tones(paths)) for panel in panels]
        elif several and style.differences:
            panels, notes = _compared(models, panels, as_graphs)
        if style.arcs is not False:
            arcs = (causes if as_graphs else hidden_causes(model) for model in typed)
            panels = list(map(with_arcs, panels, arcs))
    notes += [
        f"{name_text(name)} is the hidden cause behind {arc_text(*pair)}."
        for name, pair in causes.items()
        if any(name in panel.nodes for panel in panels)
    ][:_MOST_NAMED_CAUSES]
    return Drawing(typed, list(map(with_short_labels, panels)) if part and several else panels, notes)


def _compared(models: Models, panels: Panels, as_graphs: bool) -> tuple[list[Panel], list[str]]:
    """The panels with what differs marked, and the key to their colours."""
    reverse = {edge[::-1]: weight for edge, weight in models[0].edges.items()}
    marked = list(map(toned, panels, differences(panels, models, as_graphs)))
    if not as_graphs and reverse != models[0].edges and all(model.edges == reverse for model in models[1:]):
        return [replace(new, arrows=old.arrows) for new, old in zip(marked, panels, strict=True)], [_REVERSAL]
    return marked, [key for tone, key in _DIFFERENCES.items() if tone in tones_of(marked)]


def side_by_side(
    models: Models,
    titles: Sequence[str] = (),
    groups: Groups = (),
    *,
    part: bool = False,
    as_graphs: bool = False,
) -> Drawing:
    """The models with their differences. With `part`, only as much of them as can be read in a notebook.

    `as_graphs`, their free weights are neither drawn nor compared.
    """
    if models[0].labels:
        models = [with_looks(model, looks_of(models[0])) for model in models]
    # Where weights are compared, those of a hidden cause can differ, or enter the others' formulas.
    style = Style(False, True) if as_graphs else Style(arcs=False if len(models) > 1 else None)
    return titled(_composed(models, [groups] * len(models), style, part=part, as_graphs=as_graphs), titles)


def _shown_parts(models: Models) -> Sequence[Iterable[str]]:
    """Of large models, the part where they differ."""
    first = models[0]
    changed = {
        name for model in models for edge, _ in model.edges.items() ^ first.edges.items() for name in edge
    }
    kept = shown_part(first, filter(changed.__contains__, first.causal_order))
    return [shown_part(model) if len(kept) == len(first.kinds) else kept for model in models]


def shown_part(model: Model, focus: Iterable[str] = ()) -> list[str]:
    """The variables that fit in a notebook's picture: the focus, then the first in causal order."""
    model = expanded(model)
    # The ends of each edge come together, so that the part is not all roots.
    ends = chain(*model.edges) if len(model.kinds) > SHOWN_VARIABLES else ()
    names = list(dict.fromkeys([*focus, *ends, *model.causal_order]))[:SHOWN_VARIABLES]
    edges = list(filter(set(names).issuperset, model.edges))
    while len(edges) > SHOWN_EDGES:
        last = names.pop()
        edges = [edge for edge in edges if last not in edge]
    return names


def drawing_of(models: Models, groups: object, paths: object, style: Style) -> Drawing:
    """The drawing for the arguments of `draw`, which are checked here."""
    limits.enforce(len(models), MOST_PANELS, "models in one drawing")
    routes = _lists_of_names(paths, "path", models)
    for edge in chain(*map(pairwise, routes)):
        if not any(edge in model.edges for model in models):
            raise TheoryCheckError(f"a path uses {edge_text(*edge)}, which is not an edge")
    return _composed(models, _groups(groups, models), style, paths=routes)


def labelled(models: Models, labels: object) -> Models:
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


def titled(drawing: Drawing, titles: object) -> Drawing:
    """The drawing with a title for each model, if any are given."""
    if titles is None:
        return drawing
    count = len(drawing._panels)
    lines = _as_list(titles, "title") or [""] * count
    if len(lines) != count or not all(isinstance(line, str) and line.isprintable() for line in lines):
        raise TheoryCheckError(f"titles must be {count} line(s) of text, one for each model")
    panels = [replace(panel, title=line) for panel, line in zip(drawing._panels, lines, strict=True)]
    return Drawing(drawing._models, panels, drawing.notes)


def _as_list(items: object, role: str) -> list[Any]:
    if items is None:
        return []
    if isinstance(items, str) or not isinstance(items, Iterable):
        return [items]
    found = list(islice(items, _MOST_LISTS + 1))
    limits.enforce(len(found), _MOST_LISTS, f"{role}s to draw")
    return found


def _lists_of_names(lists: object, role: str, models: Models) -> list[list[str]]:
    found, home = [], {name: model for model in map(expanded, models) for name in model.kinds}
    for item in _as_list(lists, role):
        given = item.variables if isinstance(item, Path) else item
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise TheoryCheckError(f"each {role} must be a list of names, not {quoted(given)}")
        found.append([name_of(home.get(str(name), expanded(models[0])), name) for name in given])
    return found


def _groups(groups: object, models: Models) -> list[Groups]:
    """The groups of each model."""
    if isinstance(groups, str):
        classes = [equivalence_class(model, cast(Grouping, groups)) for model in models]
        if not all(found.holds_model for found in classes):
            raise TheoryCheckError(
                f"a model is outside its {groups.upper()} class, so has no groups: see tc.check"
            )
        return [found.groups for found in classes]
    lists = _lists_of_names(groups, "group", models)
    names = list(chain(*lists))
    if len(set(names)) < len(names):
        raise TheoryCheckError("groups cannot overlap")
    return [lists] * len(models)


def as_svg(drawing: Drawing) -> str:
    return svg_text(drawing._panels, drawing._geometry, " ".join([description(drawing), *drawing.notes]))


def as_tikz(drawing: Drawing) -> str:
    notes = "".join(f"% {printable(note)}\n" for note in drawing.notes)
    return notes + tikz_text(drawing._panels, drawing._geometry)


def as_dot(drawing: Drawing) -> str:
    """A drawing of one model, with its groups."""
    (model,), (panel,) = drawing._models, drawing._panels
    words = mark_words(model)
    labelled = any(arrow.label for edge, arrow in panel.arrows.items() if edge not in words)
    return dot_text(model, panel.groups, labels=labelled or words.keys() == panel.arrows.keys(), words=words)


def models_in(drawing: Drawing) -> Models:
    return drawing._models


def caption(drawing: Drawing) -> str:
    """The key to its shapes, and its notes."""
    used = {node.shape for panel in drawing._panels for node in panel.nodes.values()}
    key = "; ".join(f"{name}: {shape}" for shape, name in SHAPES.items() if shape in used)
    return " ".join([f"{key.capitalize()}.", *drawing.notes])


def description(drawing: Drawing) -> str:
    """The picture in words, for a reader who cannot see it."""
    links = (
        ", ".join(arc_text(*link[:2]) if is_arc(link) else edge_text(*link) for link in panel.links)
        for panel in drawing._panels
    )
    return " ".join(f"Causal graph with {text or 'no edge'}." for text in links)
