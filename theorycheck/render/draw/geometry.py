"""Positions for a picture. Graphviz sees only numbered boxes, never a user's text."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from theorycheck.core import limits
from theorycheck.models.assembly import Edge
from theorycheck.render.draw.placing import centres_of
from theorycheck.render.draw.scene import LABEL_HEIGHT, NODE_HEIGHT, Arrow, Panel

# Points are complex numbers in pixels, with the imaginary axis pointing down.
Curve = list[complex]

# Past these Graphviz takes many seconds. A bend is a layer that an edge crosses.
DRAWN_VARIABLES = 300
DRAWN_EDGES = 600
_MOST_BENDS = 12_000
# With more edges than this, Graphviz is told to try less hard.
_CAREFUL_EDGES = 60

# Lengths, in pixels.
LABEL_PADDING = 3
RING = 3.5
_MARGIN = 6
_GROUP_MARGIN = 9
_GROUP_GAP = 5
_STROKE_ROOM = 2 + 2j
# Squares look larger than circles, so they are drawn smaller.
_INSETS = {"observed": 3 + 3j, "measured": complex(RING, RING) / 2, "u-leaf": 0j, "latent": 2j}
# Points that are closer than this look the same.
TOUCHING = 0.5

# Graphviz's lengths are in inches. Labels take layers of their own, so labelled layers are closer.
_PIXELS_PER_INCH = 72
_NODE_GAP, _LAYER_GAP, _LABELLED_LAYER_GAP = 0.3, 0.5, 0.27

# The slope of a hexagon's sides, from the vertical.
HEXAGON_SLOPE = math.pi / 6
# Enough for a small fraction of a pixel: halvings to find a crossing, and points to bound a segment.
_BISECTIONS = 16
_SAMPLES = 8


@dataclass(frozen=True)
class Geometry:
    """`curves` and `arcs` are cubic Bézier chains from centre to centre; `size` is that of one panel.

    An arc comes with the place of its label, and `origin` is where the model's position (0, 0) is drawn.
    """

    size: complex
    centres: dict[str, complex]
    widths: dict[str, float]
    curves: dict[Edge, Curve]
    labels: dict[Edge, complex]
    arcs: dict[Edge, tuple[Curve, complex]] = field(default_factory=dict)
    origin: complex = 0j

    def box(self, group: Sequence[str]) -> tuple[complex, complex]:
        """The top left and bottom right corners of the box around a group."""
        xs = [self.centres[name].real + side * self.widths[name] / 2 for name in group for side in (-1, 1)]
        ys = [self.centres[name].imag + side * NODE_HEIGHT / 2 for name in group for side in (-1, 1)]
        margin = complex(_GROUP_MARGIN, _GROUP_MARGIN)
        return complex(min(xs), min(ys)) - margin, complex(max(xs), max(ys)) + margin

    def _leaving(self, curve: Curve, name: str, panel: Panel, gap: float) -> Curve:
        """A curve out of a variable, from `gap` past its outline."""
        centre, width, shape = self.centres[name], self.widths[name], panel.nodes[name].shape
        outside = _trimmed(curve, lambda point: _distance(point - centre, width, shape) < TOUCHING)
        return _trimmed(outside, lambda point: abs(point - outside[0]) < gap) if gap else outside

    def route(self, edge: Edge, panel: Panel, gap: float, *, arc: bool = False) -> Curve:
        """An edge or arc between the outlines of its ends, stopping `gap` short where it has a head."""
        curve = self.arcs[edge][0] if arc else self.curves[edge]
        backwards = self._leaving(curve[::-1], edge[1], panel, gap)
        return self._leaving(backwards[::-1], edge[0], panel, gap * arc)


def _trimmed(curve: Curve, inside: Callable[[complex], bool]) -> Curve:
    """The curve from where it leaves the region in which it starts."""
    while len(curve) > 4 and inside(curve[3]):
        curve = curve[3:]
    low, high = 0.0, 1.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if inside(_after(curve[:4], middle)[0]) else (low, middle)
    return _after(curve[:4], high) + curve[4:]


def outline(width: float, shape: str) -> complex:
    """Half the width and height of a shape."""
    return complex(width, NODE_HEIGHT) / 2 - _INSETS[shape]


def _distance(offset: complex, width: float, shape: str) -> float:
    """How far a point lies outside a shape at the origin."""
    half = outline(width, shape)
    x, y = abs(offset.real) - half.real, abs(offset.imag) - half.imag
    if shape == "observed":
        return max(x, y)
    if shape == "latent":
        return max(y, x * math.cos(HEXAGON_SLOPE) + abs(offset.imag) / 2)
    return math.hypot(max(x + half.imag, 0), offset.imag) - half.imag


def _after(segment: Curve, time: float) -> Curve:
    """The part of a Bézier segment after `time`, by de Casteljau's construction."""
    lasts = []
    while segment:
        lasts.append(segment[-1])
        segment = [start + (end - start) * time for start, end in pairwise(segment)]
    return lasts[::-1]


def arrange(panels: Sequence[Panel], *, steady: bool = False) -> Geometry:
    """One layout with room for every panel: at the given positions, or in layers by the first one's order.

    If `steady`, positions keep their scale unless variables collide, as they must while a user moves them.
    """
    widths: dict[str, float] = {}
    labels: dict[Edge, float] = {}
    # An edge shares its curve with its reverse in another panel, but not with one in its own.
    mutual = {edge for panel in panels for edge in panel.arrows if edge[::-1] in panel.arrows}
    upward: set[Edge] = set()
    for panel in panels:
        order = {name: index for index, name in enumerate(panel.nodes)}
        widths |= {name: max(node.width, widths.get(name, 0)) for name, node in panel.nodes.items()}
        for edge, arrow in panel.arrows.items():
            key = (edge[1], edge[0]) if edge[::-1] in labels and edge not in mutual else edge
            if key not in labels and order[edge[0]] > order[edge[1]]:
                upward.add(edge)
            labels[key] = max(labels.get(key, 0), _room(arrow))
    arcs = {pair: _room(arrow) for panel in panels for pair, arrow in panel.arcs.items()}
    limits.enforce(len(widths), DRAWN_VARIABLES, "variables to draw")
    limits.enforce(len(labels) + len(arcs), DRAWN_EDGES, "edges to draw")
    geometry = (
        Geometry(0j, centres_of(panels, steady), widths, {}, {}) if any(p.places for p in panels) else None
    )
    if geometry is None or not all(_can_box(geometry, group) for group in _merged_groups(panels)):
        geometry = _in_layers(panels, widths, labels, upward)
    if arcs or labels.keys() - geometry.curves.keys():
        geometry = _routed(geometry, labels, arcs, mutual)
    shared = [edge for edge in labels if edge not in mutual]
    curves = geometry.curves | {edge[::-1]: geometry.curves[edge][::-1] for edge in shared}
    places = geometry.labels | {edge[::-1]: geometry.labels[edge] for edge in shared if labels[edge]}
    return _framed(replace(geometry, curves=curves, labels=places), panels)


def _room(arrow: Arrow) -> float:
    return arrow.label.width + 2 * LABEL_PADDING if arrow.label else 0


def _can_box(geometry: Geometry, group: set[str]) -> bool:
    """Whether a box around the group would hold no other variable, which would seem a member."""
    low, high = geometry.box(sorted(group))
    others = (centre for name, centre in geometry.centres.items() if name not in group)
    return not any(low.real < at.real < high.real and low.imag < at.imag < high.imag for at in others)


def _routed(
    geometry: Geometry, labels: dict[Edge, float], arcs: dict[Edge, float], mutual: set[Edge]
) -> Geometry:
    from theorycheck.render.draw.routing import Router

    router, curves, places = Router(geometry.centres, geometry.widths), {}, {}
    # Labels have the least freedom, so their edges go first.
    for edge in sorted(labels, key=lambda edge: not labels[edge]):
        if edge in geometry.curves:
            router.avoid(geometry.curves[edge], geometry.labels.get(edge), labels[edge])
        else:
            curves[edge], places[edge] = router.route(edge, labels[edge], bent=edge in mutual)
    return replace(
        geometry,
        curves=geometry.curves | curves,
        labels=geometry.labels | {edge: place for edge, place in places.items() if labels[edge]},
        arcs={pair: router.route(pair, width, bent=True) for pair, width in arcs.items()},
    )


def _in_layers(
    panels: Sequence[Panel], widths: dict[str, float], labels: dict[Edge, float], upward: set[Edge]
) -> Geometry:
    limits.enforce(_bends(panels[0]), _MOST_BENDS, "layers crossed by the edges of one drawing")
    result = _run_graphviz(_skeleton(widths, labels, upward, _merged_groups(panels)))
    left, bottom, right, top = map(float, result["bb"].split(","))

    def point(text: str) -> complex:
        x, y = map(float, text.split(","))
        return complex(x - left + _MARGIN, top - y + _MARGIN)

    boxes = {item["_gvid"]: item for item in result["objects"] if "pos" in item}
    found = {item["name"]: point(item["pos"]) for item in boxes.values()}
    pieces = {}
    for item in result.get("edges", ()):
        start, end = (point(boxes[item[key]]["pos"]) for key in ("tail", "head"))
        pieces[item["id"]] = [point(text) for text in item.get("pos", "").split()] or [start, start, end, end]
    curves, places = dict[Edge, Curve](), dict[Edge, complex]()
    for index, edge in enumerate(labels):
        curve = pieces[f"in{index}"]
        if labels[edge]:
            places[edge] = curve[-1]
            curve = _joined(curve, pieces[f"out{index}"])
        curves[edge] = curve[::-1] if edge in upward else curve
    centres = {name: found[f"v{index}"] for index, name in enumerate(widths)}
    size = complex(right - left + 2 * _MARGIN, top - bottom + 2 * _MARGIN)
    return Geometry(size, centres, widths, curves, places)


def _along(curve: Curve) -> list[complex]:
    starts = range(0, len(curve) - 1, 3)
    return [_after(curve[i : i + 4], step / _SAMPLES)[0] for i in starts for step in range(_SAMPLES + 1)]


def _framed(geometry: Geometry, panels: Sequence[Panel]) -> Geometry:
    """The geometry moved and sized so that all of it shows."""
    curves = [*geometry.curves.values(), *(curve for curve, _ in geometry.arcs.values())]
    boxes = [(point, _STROKE_ROOM) for curve in curves for point in _along(curve)]
    margin = complex(_MARGIN, _MARGIN)
    boxes += [
        (at, complex(geometry.widths[name], NODE_HEIGHT) / 2 + margin)
        for name, at in geometry.centres.items()
    ]
    for panel in panels:
        tags = [(geometry.labels[edge], arrow) for edge, arrow in panel.arrows.items() if arrow.label]
        tags += [(geometry.arcs[pair][1], arrow) for pair, arrow in panel.arcs.items() if arrow.label]
        boxes += [(at, complex(_room(arrow), LABEL_HEIGHT) / 2) for at, arrow in tags]
        boxes += [(corner, _STROKE_ROOM) for group in panel.groups for corner in geometry.box(group)]
    points = [centre + side * half for centre, half in boxes for side in (-1, 1)]
    low, high = (complex(pick(p.real for p in points), pick(p.imag for p in points)) for pick in (min, max))
    return Geometry(
        high - low,
        {name: centre - low for name, centre in geometry.centres.items()},
        geometry.widths,
        {edge: [point - low for point in curve] for edge, curve in geometry.curves.items()},
        {edge: place - low for edge, place in geometry.labels.items()},
        {pair: ([point - low for point in curve], at - low) for pair, (curve, at) in geometry.arcs.items()},
        -low,
    )


def _joined(first: Curve, second: Curve) -> Curve:
    """Two curves as one, with no corner where they meet."""
    joint, back, ahead = first[-1], first[-4] - first[-1], second[3] - second[0]
    heading = ahead / (abs(ahead) or 1) - back / (abs(back) or 1)
    heading /= 3 * abs(heading) or 1
    return [*first[:-2], joint - heading * abs(back), joint, joint + heading * abs(ahead), *second[2:]]


def _bends(panel: Panel) -> int:
    """The layers that edges cross, which is what the time of a layout depends on."""
    order = {name: index for index, name in enumerate(panel.nodes)}
    depth = dict.fromkeys(panel.nodes, 0)
    for parent, child in sorted(panel.arrows, key=lambda edge: order[edge[0]]):
        depth[child] = max(depth[child], depth[parent] + 1)
    return sum(abs(depth[child] - depth[parent]) for parent, child in panel.arrows)


def _merged_groups(panels: Sequence[Panel]) -> list[set[str]]:
    merged: list[set[str]] = []
    for group in (set(group) for panel in panels for group in panel.groups):
        merged = [other for other in merged if not other & group] + [
            group.union(*(other for other in merged if other & group))
        ]
    return merged


def _skeleton(
    widths: dict[str, float], labels: dict[Edge, float], upward: set[Edge], groups: list[set[str]]
) -> str:
    """A label is a box of its own on its edge; beside it, it could be taken for a neighbour's.

    The `upward` edges close loops, and are laid out from child to parent so that the layers have none.
    """
    ids = {name: f"v{index}" for index, name in enumerate(widths)}
    labelled = any(labels.values())
    effort = "nslimit=2, mclimit=0.3, searchsize=10" if len(labels) > _CAREFUL_EDGES else "mclimit=4"
    layer_gap = _LABELLED_LAYER_GAP if labelled else _LAYER_GAP
    lines = [
        f"graph [nodesep={_NODE_GAP}, ranksep={layer_gap}, newrank=true, {effort}]",
        f'node [shape=box, fixedsize=true, label="", height={NODE_HEIGHT / _PIXELS_PER_INCH}]',
        "edge [dir=none, headclip=false, tailclip=false]",
        *(f"{ids[name]} [width={width / _PIXELS_PER_INCH:.3f}]" for name, width in widths.items()),
    ]
    for index, (edge, width) in enumerate(labels.items()):
        parent, child = edge[::-1] if edge in upward else edge
        if width:
            size = complex(width, LABEL_HEIGHT) / _PIXELS_PER_INCH
            lines.append(f"e{index} [width={size.real:.3f}, height={size.imag}]")
            lines.append(
                f"{ids[parent]} -> e{index} [id=in{index}]; e{index} -> {ids[child]} [id=out{index}]"
            )
        else:
            lines.append(f"{ids[parent]} -> {ids[child]} [id=in{index}, minlen={1 + labelled}]")
    for number, group in enumerate(groups):
        members = [ids[name] for name in widths if name in group]
        members += [
            f"e{index}" for index, edge in enumerate(labels) if labels[edge] and group.issuperset(edge)
        ]
        lines.append(
            f"subgraph cluster{number} {{ margin={_GROUP_MARGIN + _GROUP_GAP}; {' '.join(members)} }}"
        )
    return "digraph {\n" + "\n".join(lines) + "\n}"


def _run_graphviz(skeleton: str) -> Any:
    import pygraphviz

    graph = pygraphviz.AGraph(string=skeleton)
    try:
        return json.loads(graph.draw(format="json0", prog="dot"))
    finally:
        graph.close()
