"""What a picture shows, before anything has a position.

`with_arcs(panel_of(model), hidden_causes(model))` is a model's picture, wherever it is shown.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise, repeat
from typing import Any, Literal, NamedTuple

import sympy

from theorycheck.algebra.printing import is_short
from theorycheck.formats.graphs.foreign import edges_with_own_symbol
from theorycheck.models.constrained.text import constraint_text, fixed_arcs
from theorycheck.models.constraints import Edge
from theorycheck.models.marks import GAUSSIAN, GAUSSIAN_ERROR
from theorycheck.models.mixing import u_leaves
from theorycheck.models.model import Model, constraints_of, contents_of, expanded
from theorycheck.models.text import tie_labels
from theorycheck.render.notation import (
    Run,
    Runs,
    label_runs,
    name_latex,
    name_runs,
    naming,
    rounded,
    runs_latex,
    text_latex,
    weight_latex,
    weight_runs,
)

Tone = Literal["plain", "marked", "second", "third"]
# The tones of some variables and edges.
Tones = dict[Any, Tone]
# An edge as (parent, child), or an arc as (first, second, ARC).
Link = tuple[str, ...]
ARC = "<->"
Groups = Sequence[Sequence[str]]
Models = Sequence[Model]

# In pixels, and the scale of subscripts.
FONT_SIZE = 15
SMALL = 0.72
NODE_HEIGHT = 38
LABEL_HEIGHT = 20
# A name narrower than `_SHORT_NAME` gets less padding, so that its circle stays round.
_SHORT_NAME, _SHORT_PADDING, _LONG_PADDING = 22, 18, 28
SHAPES = {"observed": "box", "measured": "circle", "u-leaf": "double circle", "latent": "dashed hexagon"}
# Mid tones, each with a contrast of at least 3:1 on white and on near-black.
TONES: dict[Tone, str] = {"plain": "#7d8590", "marked": "#d9620f", "second": "#2f81f7", "third": "#2a9d5c"}

# In characters: a longer label would hide the graph.
_LONGEST_LABEL = 36
# In pixels: the room for the labels of one layer in a narrow pane, and the least that one label is given.
_LAYER_ROOM, _LEAST_LABEL_ROOM = 480, 70
# The advance of a character, as a share of the font size, in DejaVu Serif: the widest usual fallback.
_FULL_ADVANCE, _WIDE_ADVANCE, _DIGIT_ADVANCE, _USUAL_ADVANCE, _THIN_ADVANCE = 1.0, 0.84, 0.64, 0.58, 0.34
_GAUSSIAN_WORDS = {GAUSSIAN: "G", GAUSSIAN_ERROR: "Ge"}
GAUSSIAN_KEY = "G: its noise may be Gaussian; Ge: its error may be."
_TOO_LONG = "… stands for a weight that is too long to draw."


class Label(NamedTuple):
    """One text, for SVG and for LaTeX."""

    runs: Runs
    latex: str

    @property
    def width(self) -> float:
        """An estimate on the wide side, since the reader's font is not known."""
        return FONT_SIZE * sum(
            sum(map(_advance, run.text)) * (SMALL if run.level else 1) for run in self.runs
        )


class Node(NamedTuple):
    label: Label
    shape: str
    tone: Tone = "plain"

    @property
    def width(self) -> float:
        text = self.label.width
        return max(NODE_HEIGHT, text + (_SHORT_PADDING if text < _SHORT_NAME else _LONG_PADDING))


class Arrow(NamedTuple):
    """`weight` is what the label states, unless that is an automatic symbol."""

    label: Label | None
    tone: Tone = "plain"
    dashed: bool = False
    thickness: float = 1.0
    weight: sympy.Expr | None = None


@dataclass(frozen=True)
class Panel:
    """One graph. The panels of a picture share one layout, that of the first with any `places`.

    One that `needs_room` has labels that the editor does not show, for which its places may be spread.
    """

    nodes: dict[str, Node]
    arrows: dict[Edge, Arrow]
    groups: Groups = ()
    notes: Sequence[str] = ()
    places: dict[str, complex] = field(default_factory=dict)
    arcs: dict[Edge, Arrow] = field(default_factory=dict)
    needs_room: bool = False
    title: str = ""
    known_covariances: dict[Edge, Label | None] = field(default_factory=dict)

    @cached_property
    def links(self) -> dict[Link, Arrow]:
        """The arcs, then the edges."""
        return dict([*(((*pair, ARC), arc) for pair, arc in self.arcs.items()), *self.arrows.items()])

    @cached_property
    def depths(self) -> dict[str, int]:
        """The number of variables on the longest path to each, without the edges that close loops."""
        depths: dict[str, int] = {}
        for name in self.nodes:
            above = (depths.get(parent, 0) for parent, child in self.arrows if child == name)
            depths[name] = 1 + max(above, default=0)
        return depths


Panels = Sequence[Panel]


def is_arc(link: Link) -> bool:
    return len(link) > 2


def tones_of(panels: Panels) -> set[Tone]:
    return {part.tone for panel in panels for parts in (panel.nodes, panel.links) for part in parts.values()}


def _advance(char: str) -> float:
    if unicodedata.combining(char):
        return 0
    if unicodedata.east_asian_width(char) in "WF" or char in "MWm%@…":
        return _FULL_ADVANCE
    if char in " .,:;'|!fijlt()[]/·":
        return _THIN_ADVANCE
    if char.isupper() or char in "w+−±<>=≈&":
        return _WIDE_ADVANCE
    return _DIGIT_ADVANCE if char.isdigit() else _USUAL_ADVANCE


def text_label(text: str) -> Label:
    return Label((Run(text),), text_latex(text))


_ELLIPSIS = text_label("…")


def _name_label(name: str, label: str | None) -> Label:
    if label:
        return Label(runs := label_runs(label), runs_latex(runs))
    return Label(name_runs(name), name_latex(name))


def _weight_label(weight: sympy.Expr) -> Label:
    if short := rounded(weight):
        return text_label(short)
    if not is_short(weight):
        return _ELLIPSIS
    runs = weight_runs(weight)
    if not weight.is_Symbol and sum(len(run.text) for run in runs) > _LONGEST_LABEL:
        return _ELLIPSIS
    return Label(runs, weight_latex(weight))


def mark_words(model: Model) -> dict[Edge, str]:
    """What is known of each fixed or tied weight. Ties are numbered if there are several."""
    ties = tie_labels(model.edges, constraints_of(model))
    words = {edge: "tied" if len(model.tied) == 1 else f"tie {label[1:]}" for edge, label in ties.items()}
    return words | dict.fromkeys(model.fixed, "fixed")


def _with_mark(label: Label | None, word: str | None) -> Label | None:
    if word is None:
        return label
    if label is None:
        return text_label(word)
    mark = text_label(f" ({word})")
    return Label(label.runs + mark.runs, label.latex + mark.latex)


def _node_label(model: Model, name: str) -> Label:
    label = _name_label(name, model.labels.get(name))
    words = ", ".join(_GAUSSIAN_WORDS[word] for word in contents_of(model).gaussian_marks(name))
    return _with_mark(label, words or None) or label


def panel_of(
    model: Model,
    *,
    groups: Groups = (),
    weights: bool | None = None,
    only: Iterable[str] | None = None,
    most_own_symbols: int = 0,
) -> Panel:
    """The model, or its part on the variables `only`, with each `<->` as its hidden cause.

    Unless `weights` says otherwise, automatic symbols are drawn if there are at most `most_own_symbols`. A
    fixed weight is part of the graph, and so is always drawn.
    """
    written, model = contents_of(model), expanded(model)
    kept, shapes = set(model.kinds if only is None else only), dict.fromkeys(u_leaves(model), "u-leaf")
    nodes = {
        name: Node(_node_label(model, name), shapes.get(name, model.kinds[name]))
        for name in model.causal_order
        if name in kept
    }
    own, words, arrows, notes = edges_with_own_symbol(model), mark_words(model), {}, []
    hidden = model.edges.keys() - model.fixed if weights is False else set()
    if weights is None and len(own) > most_own_symbols:
        hidden = own
        notes.append("An edge with no label has a symbol of its own.")
    with naming(model.edges):
        for edge in filter(kept.issuperset, model.edges):
            label = None if edge in hidden else _weight_label(model.edges[edge])
            weight = model.edges[edge] if label and edge not in own else None
            arrows[edge] = Arrow(_with_mark(label, words.get(edge)), weight=weight)
            if label is _ELLIPSIS:
                notes.append(_TOO_LONG)
    if written.gaussian:
        notes.append(GAUSSIAN_KEY)
    if others := written.constraints.others:
        notes.append(f"Also assumed: {'; '.join(map(constraint_text, others))}.")
    if len(nodes) < len(model.kinds):
        notes.append(
            f"This is a part: {len(model.kinds) - len(nodes):,} of {len(model.kinds):,} variables and "
            f"{len(model.edges) - len(arrows):,} of {len(model.edges):,} edges are left out."
        )
    inside = (tuple(filter(kept.__contains__, group)) for group in groups)
    boxes = tuple(box for box in inside if len(box) > 1)
    places = {name: complex(*model.positions[name]) for name in nodes if name in model.positions}
    known = {
        pair: _with_mark(_weight_label(written.arcs[pair]), "fixed")
        for pair in fixed_arcs(written.arcs, others)
    }
    return Panel(nodes, arrows, boxes, notes, places, needs_room=bool(own - hidden), known_covariances=known)


def with_arcs(panel: Panel, latents: Mapping[str, Edge]) -> Panel:
    """The panel with each of some latents as an arc between its two children, unless it is in a group.

    An arc's label is the product of the latent's weights, which is the covariance that it adds.
    """
    nodes, arrows, places, arcs = dict(panel.nodes), dict(panel.arrows), dict(panel.places), {}
    for name, pair in latents.items():
        is_plain = {edge for edge in panel.arrows if name in edge} == {(name, child) for child in pair}
        if is_plain and not any(name in group for group in panel.groups):
            first, second = (arrows.pop((name, child)) for child in pair)
            tones = (nodes.pop(name).tone, first.tone, second.tone)
            label = panel.known_covariances.get(pair)
            if not label and first.weight is not None and second.weight is not None:
                label = _weight_label(first.weight * second.weight)
            arcs[pair] = Arrow(label, next((tone for tone in tones if tone != "plain"), "plain"))
            places.pop(name, None)
    return replace(panel, nodes=nodes, arrows=arrows, places=places, arcs=arcs)


def with_short_labels(panel: Panel) -> Panel:
    """The panel without the labels that would make its widest layer too wide for a narrow pane."""
    abreast = max(Counter(panel.depths[parent] for parent, _ in panel.arrows).values(), default=1)
    room = max(_LEAST_LABEL_ROOM, _LAYER_ROOM / abreast)
    cut = {
        edge: arrow._replace(label=_ELLIPSIS)
        for edge, arrow in panel.arrows.items()
        if arrow.label and arrow.label.width > room
    }
    return replace(panel, arrows=panel.arrows | cut, notes=(*panel.notes, _TOO_LONG)) if cut else panel


def toned(panel: Panel, tones: Tones) -> Panel:
    """The panel with some variables or edges in another tone."""
    return replace(
        panel,
        nodes={name: node._replace(tone=tones.get(name, node.tone)) for name, node in panel.nodes.items()},
        arrows={edge: each._replace(tone=tones.get(edge, each.tone)) for edge, each in panel.arrows.items()},
    )


def path_tones(paths: Groups) -> Tones:
    """A colour for each path, if there are enough."""
    colours: Iterable[Tone] = list(TONES)[1:] if len(paths) < len(TONES) else repeat("marked")
    return {edge: tone for path, tone in zip(paths, colours, strict=False) for edge in pairwise(path)}


def differences(panels: Panels, models: Models, as_graphs: bool) -> Iterator[Tones]:
    """For each panel, what it does not share with the first; for the first, with any of the others.

    Of graphs, only the fixed weights are compared.
    """
    features = []
    for panel, model in zip(panels, models, strict=True):
        words = mark_words(model)
        own: dict[object, object] = {name: node.shape for name, node in panel.nodes.items()}
        for edge, weight in model.edges.items():
            own[edge] = None if as_graphs and edge not in model.fixed else weight, words.get(edge)
        features.append(own)
    for index, own in enumerate(features):
        others = features[:1] if index else features[1:]
        yield {
            part: "second" if part in models[0].edges and all(part in each for each in others) else "marked"
            for part in own
            if any(each.get(part) != own[part] for each in others)
        }
