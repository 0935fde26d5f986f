"""Drawings of one model, or of several side by side."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from theorycheck.core.errors import printable
from theorycheck.core.results import Result
from theorycheck.formats.graphs.dot import dot_text
from theorycheck.models.model import Model, looks_of, with_looks
from theorycheck.models.names import edge_text, name_text
from theorycheck.render.draw import geometry
from theorycheck.render.draw.scene import Panel, Tone, mark_words, panel_of, with_differences
from theorycheck.render.draw.svg import panel_origins, svg_text
from theorycheck.render.draw.tikz import tikz_text

# What can be read in a notebook's picture without zooming, and the models that fill a page.
SHOWN_VARIABLES = 40
SHOWN_EDGES = 80
MOST_PANELS = 24

_DIFFERENCES: dict[Tone, str] = {
    "marked": "Orange: an edge or a kind that is not shared.",
    "second": "Blue: a weight that differs.",
}
_REVERSAL = "Every edge is reversed and keeps its weight. Orange: a variable whose kind changes."

Groups = Sequence[Sequence[str]]


class Drawing(Result):
    """A picture. It displays in a notebook, and `tc.export` and `tc.write` give it as SVG or TikZ.

    `notes` give the key to its colours, and say what is rounded or left out.
    """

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


def side_by_side(
    models: Sequence[Model],
    titles: Sequence[str],
    groups: Groups = (),
    *,
    part: bool = False,
    as_graphs: bool = False,
) -> Drawing:
    """The models with their differences. With `part`, of large ones only the part where they differ.

    `as_graphs`, their free weights are neither drawn nor compared.
    """
    first, shown = models[0], [list(model.kinds) for model in models]
    if first.labels:
        models = [with_looks(model, looks_of(first)) for model in models]
    if part:
        changed = (edge for model in models[1:] for edge, _ in model.edges.items() ^ first.edges.items())
        in_change = {name for edge in changed for name in edge}
        kept = shown_part(first, [name for name in first.causal_order if name in in_change])
        shown = [shown_part(model) if len(kept) == len(first.kinds) else kept for model in models]
    panels = [
        panel_of(model, title=title, groups=groups, only=names, weights=False if as_graphs else None)
        for model, title, names in zip(models, titles, shown, strict=True)
    ]
    return compared(models, panels, as_graphs=as_graphs)


def compared(models: Sequence[Model], panels: Sequence[Panel], *, as_graphs: bool = False) -> Drawing:
    """The panels side by side, with what differs marked."""
    if len(models) == 1:
        return Drawing(models, panels)
    reverse = {(child, parent): weight for (parent, child), weight in models[0].edges.items()}
    marked = with_differences(panels, models, as_graphs=as_graphs)
    if not as_graphs and reverse != models[0].edges and all(model.edges == reverse for model in models[1:]):
        plain = [replace(each, arrows=panel.arrows) for each, panel in zip(marked, panels, strict=True)]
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


def width_of(drawing: Drawing) -> float:
    """In pixels."""
    return panel_origins(drawing._panels, drawing._geometry)[1].real


def description(drawing: Drawing) -> str:
    """The picture in words, for a reader who cannot see it."""
    edges = [
        ", ".join(
            [*(edge_text(*e) for e in panel.arrows), *(" <-> ".join(map(name_text, p)) for p in panel.arcs)]
        )
        or "no edge"
        for panel in drawing._panels
    ]
    return " ".join(f"Causal graph with {text}." for text in edges)
