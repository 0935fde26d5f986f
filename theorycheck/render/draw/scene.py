"""What a picture shows, before anything has a position."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal

import sympy

from theorycheck.algebra.printing import is_short
from theorycheck.formats.graphs.foreign import edges_with_own_symbol
from theorycheck.models.assembly import Edge
from theorycheck.models.constrained.text import constraint_text
from theorycheck.models.model import Model, constraints_of
from theorycheck.models.text import tie_labels
from theorycheck.render import notation
from theorycheck.render.labels import label_runs, runs_latex
from theorycheck.render.notation import Run, Runs

Tone = Literal["plain", "marked", "second", "third"]

# In pixels, and the scale of subscripts.
FONT_SIZE = 15
SMALL = 0.72
NODE_HEIGHT = 38
LABEL_HEIGHT = 20
# A name narrower than `_SHORT_NAME` gets less padding, so that its circle stays round.
_SHORT_NAME, _SHORT_PADDING, _LONG_PADDING = 22, 18, 28
SHAPES = ("observed", "measured", "u-leaf", "latent")
# Mid tones, each with a contrast of at least 3:1 on white and on near-black.
TONES: dict[Tone, str] = {"plain": "#7d8590", "marked": "#d9620f", "second": "#2f81f7", "third": "#2a9d5c"}

# Longer labels, or more automatic symbols, would hide the graph.
_LONGEST_LABEL = 36
_MOST_OWN_SYMBOLS = 8
# The advance of a character, as a share of the font size, a little above that of the usual serif fonts.
_FULL_ADVANCE, _WIDE_ADVANCE, _USUAL_ADVANCE, _THIN_ADVANCE = 1.0, 0.78, 0.54, 0.32


@dataclass(frozen=True)
class Label:
    """One text, for SVG and for LaTeX."""

    runs: Runs
    latex: str

    @property
    def width(self) -> float:
        """An estimate on the wide side, since the reader's font is not known."""
        return FONT_SIZE * sum(
            sum(map(_advance, run.text)) * (SMALL if run.level else 1) for run in self.runs
        )


@dataclass(frozen=True)
class Node:
    label: Label
    shape: str
    tone: Tone = "plain"

    @property
    def width(self) -> float:
        text = self.label.width
        return max(NODE_HEIGHT, text + (_SHORT_PADDING if text < _SHORT_NAME else _LONG_PADDING))


@dataclass(frozen=True)
class Arrow:
    label: Label | None
    tone: Tone = "plain"
    dashed: bool = False
    thickness: float = 1.0


@dataclass(frozen=True)
class Panel:
    """One graph. The panels of a picture share one layout, that of the first with any `places`."""

    nodes: dict[str, Node]
    arrows: dict[Edge, Arrow]
    groups: tuple[tuple[str, ...], ...] = ()
    title: str = ""
    notes: tuple[str, ...] = field(default=())
    places: dict[str, complex] = field(default_factory=dict)
    arcs: dict[Edge, Arrow] = field(default_factory=dict)


def _advance(char: str) -> float:
    if unicodedata.combining(char):
        return 0
    if unicodedata.east_asian_width(char) in "WF" or char in "MW%@…":
        return _FULL_ADVANCE
    if char in " .,:;'|!ijl()[]/·":
        return _THIN_ADVANCE
    return _WIDE_ADVANCE if char.isupper() or char in "mw+−<>=≈&" else _USUAL_ADVANCE


def text_label(text: str) -> Label:
    return Label((Run(text),), notation.text_latex(text))


def name_label(name: str, label: str = "") -> Label:
    if label:
        return Label(runs := label_runs(label), runs_latex(runs))
    return Label(notation.name_runs(name), notation.name_latex(name))


def weight_label(weight: sympy.Expr) -> Label | None:
    """The weight, or None if it is too long to draw."""
    if (short := notation.rounded(weight)) is not None:
        return text_label(short)
    if not is_short(weight):
        return None
    runs = notation.weight_runs(weight)
    return (
        Label(runs, notation.weight_latex(weight))
        if len(notation.plain_text(runs)) <= _LONGEST_LABEL
        else None
    )


def mark_words(model: Model) -> dict[Edge, str]:
    """What is known of each fixed or tied weight. Ties are numbered if there are several."""
    ties = tie_labels(model.edges, constraints_of(model))
    words = {edge: "tied" if len(model.tied) == 1 else f"tie {label[1:]}" for edge, label in ties.items()}
    return words | dict.fromkeys(model.fixed, "fixed")


def _with_mark(label: Label | None, word: str) -> Label:
    if label is None:
        return text_label(word)
    mark = text_label(f" ({word})")
    return Label(label.runs + mark.runs, label.latex + mark.latex)


def panel_of(
    model: Model,
    *,
    title: str = "",
    groups: Iterable[Sequence[str]] = (),
    weights: bool | None = None,
    only: Iterable[str] | None = None,
    most_own_symbols: int = _MOST_OWN_SYMBOLS,
) -> Panel:
    """The model, or its part on the variables `only`. Automatic symbols are drawn only if they are few.

    A fixed weight is part of the graph, and so is always drawn.
    """
    parents = {parent for parent, _ in model.edges}
    leaves = {name for name, kind in model.kinds.items() if kind == "measured" and name not in parents}
    kept = set(model.kinds if only is None else only)
    nodes = {
        name: Node(
            name_label(name, model.labels.get(name, "")), "u-leaf" if name in leaves else model.kinds[name]
        )
        for name in model.causal_order
        if name in kept
    }
    edges = [edge for edge in model.edges if kept.issuperset(edge)]
    hidden = (
        set(edges) - model.fixed if weights is False else set() if weights else edges_with_own_symbol(model)
    )
    notes = []
    if weights is None and len(hidden) <= most_own_symbols:
        hidden = set()
    elif weights is None:
        notes.append("An edge with no label has a symbol of its own.")
    labels = {edge: weight_label(model.edges[edge]) for edge in edges if edge not in hidden}
    arrows = {edge: Arrow(labels[edge] or text_label("…") if edge in labels else None) for edge in edges}
    arrows |= {
        edge: Arrow(_with_mark(arrows[edge].label, word))
        for edge, word in mark_words(model).items()
        if edge in arrows
    }
    if others := constraints_of(model).others:
        notes.append(f"Also assumed: {'; '.join(map(constraint_text, others))}.")
    if None in labels.values():
        notes.append("… stands for a weight that is too long to draw.")
    if len(nodes) < len(model.kinds):
        notes.append(
            f"This is a part: {len(model.kinds) - len(nodes):,} of {len(model.kinds):,} variables and "
            f"{len(model.edges) - len(edges):,} of {len(model.edges):,} edges are left out."
        )
    boxes = (tuple(name for name in group if name in kept) for group in groups)
    places = {name: complex(*model.positions[name]) for name in nodes if name in model.positions}
    return Panel(nodes, arrows, tuple(box for box in boxes if len(box) > 1), title, tuple(notes), places)


def with_arcs(panel: Panel, arcs: Mapping[str, Edge], labels: Mapping[str, Label | None] = {}) -> Panel:
    """The panel with each of some latents as an arc between its two children, unless it is in a group."""
    grouped = {name for group in panel.groups for name in group}
    arcs = {
        name: pair for name, pair in arcs.items() if name not in grouped and {name, *pair} <= {*panel.nodes}
    }

    def tone(latent: str) -> Tone:
        parts = [panel.nodes[latent].tone, *(panel.arrows[latent, child].tone for child in arcs[latent])]
        return next((each for each in parts if each != "plain"), "plain")

    return replace(
        panel,
        nodes={name: node for name, node in panel.nodes.items() if name not in arcs},
        arrows={edge: arrow for edge, arrow in panel.arrows.items() if edge[0] not in arcs},
        places={name: place for name, place in panel.places.items() if name not in arcs},
        arcs={pair: Arrow(labels.get(name), tone(name)) for name, pair in arcs.items()},
    )


def toned(panel: Panel, tones: Mapping[str, Tone] | Mapping[Edge, Tone]) -> Panel:
    """The panel with some variables or edges in another tone."""
    wanted: dict[object, Tone] = {key: tone for key, tone in tones.items()}  # noqa: C416
    return replace(
        panel,
        nodes={name: replace(node, tone=wanted.get(name, node.tone)) for name, node in panel.nodes.items()},
        arrows={
            edge: replace(arrow, tone=wanted.get(edge, arrow.tone)) for edge, arrow in panel.arrows.items()
        },
    )


def with_paths(panel: Panel, paths: Sequence[Sequence[str]]) -> Panel:
    """The panel with the paths in colours, one each if there are enough."""
    colours: list[Tone] = list(TONES)[1:] if len(paths) < len(TONES) else ["marked"] * len(paths)
    return toned(
        panel, {edge: tone for path, tone in zip(paths, colours, strict=False) for edge in pairwise(path)}
    )


def _weights(model: Model, as_graph: bool) -> dict[Edge, tuple[sympy.Expr | None, str | None]]:
    """Each weight with its mark. Of a graph, only the fixed ones count."""
    words = mark_words(model)
    return {
        edge: (None if as_graph and edge not in model.fixed else weight, words.get(edge))
        for edge, weight in model.edges.items()
    }


def with_differences(
    panels: Sequence[Panel], models: Sequence[Model], *, as_graphs: bool = False
) -> list[Panel]:
    """Each panel with what it does not share with the first marked; the first, with any of the others."""
    marked = []
    known = [_weights(model, as_graphs) for model in models]
    for index, panel in enumerate(panels):
        others = range(1, len(models)) if index == 0 else range(1)
        edges: dict[Edge, Tone] = {}
        for edge in panel.arrows:
            if any(edge not in models[other].edges for other in others):
                edges[edge] = "marked"
            elif any(known[other].get(edge) != known[index].get(edge) for other in others):
                edges[edge] = "second"
        nodes: dict[str, Tone] = {
            name: "marked"
            for name, node in panel.nodes.items()
            if any(name not in panels[o].nodes or panels[o].nodes[name].shape != node.shape for o in others)
        }
        marked.append(toned(toned(panel, edges), nodes))
    return marked
