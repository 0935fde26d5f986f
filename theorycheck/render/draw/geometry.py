"""Positions for a picture. Graphviz sees only numbered boxes, never a user's text."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from theorycheck import limits
from theorycheck.models.assembly import Edge
from theorycheck.render.draw.scene import Panel

# Points are complex numbers in pixels, with the imaginary axis pointing down.
Curve = list[complex]

# Past these Graphviz takes many seconds. A bend is a layer that an edge crosses.
DRAWN_VARIABLES = 300
DRAWN_EDGES = 600
_MOST_BENDS = 12_000
# With more edges than this, Graphviz is told to try less hard.
_CAREFUL_EDGES = 60

# Lengths, in pixels.
NODE_HEIGHT = 38
LABEL_HEIGHT = 20
LABEL_PADDING = 3
RING = 3.5
_MARGIN = 6
_GROUP_MARGIN = 9
_GROUP_GAP = 5
_STROKE_ROOM = 2 + 2j
# A name narrower than `_SHORT_NAME` gets less padding, so that its circle stays round.
_SHORT_NAME, _SHORT_PADDING, _LONG_PADDING = 22, 18, 28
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
    """`curves` are cubic Bézier chains from centre to centre; `size` is that of one panel."""

    size: complex
    centres: dict[str, complex]
    widths: dict[str, float]
    curves: dict[Edge, Curve]
    labels: dict[Edge, complex]

    def box(self, group: Sequence[str]) -> tuple[complex, complex]:
        """The top left and bottom right corners of the box around a group."""
        xs = [self.centres[name].real + side * self.widths[name] / 2 for name in group for side in (-1, 1)]
        ys = [self.centres[name].imag + side * NODE_HEIGHT / 2 for name in group for side in (-1, 1)]
        margin = complex(_GROUP_MARGIN, _GROUP_MARGIN)
        return complex(min(xs), min(ys)) - margin, complex(max(xs), max(ys)) + margin

    def route(self, edge: Edge, panel: Panel, gap: float) -> Curve:
        """The edge from the outline of its parent to `gap` short of where it meets that of its child."""

        def within(name: str) -> Callable[[complex], bool]:
            centre, width, shape = self.centres[name], self.widths[name], panel.nodes[name].shape
            return lambda point: _distance(point - centre, width, shape) < TOUCHING

        backwards = _trimmed(self.curves[edge][::-1], within(edge[1]))
        tip = backwards[0]
        backwards = _trimmed(backwards, lambda point: abs(point - tip) < gap)
        return _trimmed(backwards[::-1], within(edge[0]))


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


def arrange(panels: Sequence[Panel]) -> Geometry:
    """One layered layout that has room for every panel, in the causal order of the first."""
    widths: dict[str, float] = {}
    labels: dict[Edge, float] = {}
    # An edge shares its curve with its reverse in another panel, but not with one in its own.
    mutual = {edge for panel in panels for edge in panel.arrows if edge[::-1] in panel.arrows}
    upward: set[Edge] = set()
    for panel in panels:
        order = {name: index for index, name in enumerate(panel.nodes)}
        for name, node in panel.nodes.items():
            padding = _SHORT_PADDING if node.label.width < _SHORT_NAME else _LONG_PADDING
            widths[name] = max(NODE_HEIGHT, node.label.width + padding)
        for edge, arrow in panel.arrows.items():
            key = (edge[1], edge[0]) if edge[::-1] in labels and edge not in mutual else edge
            if key not in labels and order[edge[0]] > order[edge[1]]:
                upward.add(edge)
            labels[key] = max(labels.get(key, 0), arrow.label.width + 2 * LABEL_PADDING if arrow.label else 0)
    limits.enforce(len(widths), DRAWN_VARIABLES, "variables to draw")
    limits.enforce(len(labels), DRAWN_EDGES, "edges to draw")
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
        curve, shared = pieces[f"in{index}"], [] if edge in mutual else [edge[::-1]]
        if labels[edge]:
            places |= dict.fromkeys([edge, *shared], curve[-1])
            curve = _joined(curve, pieces[f"out{index}"])
        curves[edge] = curve[::-1] if edge in upward else curve
        curves |= dict.fromkeys(shared, curves[edge][::-1])
    centres = {name: found[f"v{index}"] for index, name in enumerate(widths)}
    size = complex(right - left + 2 * _MARGIN, top - bottom + 2 * _MARGIN)
    return _with_room_for_curves(Geometry(size, centres, widths, curves, places))


def _with_room_for_curves(geometry: Geometry) -> Geometry:
    """Smoothing can carry a curve past the bounds that Graphviz gave."""
    points = [0j, geometry.size] + [
        _after(curve[start : start + 4], step / _SAMPLES)[0] + side * _STROKE_ROOM
        for curve in geometry.curves.values()
        for start in range(0, len(curve) - 1, 3)
        for step in range(_SAMPLES)
        for side in (-1, 1)
    ]
    low, high = (complex(pick(p.real for p in points), pick(p.imag for p in points)) for pick in (min, max))
    return Geometry(
        high - low,
        {name: centre - low for name, centre in geometry.centres.items()},
        geometry.widths,
        {edge: [point - low for point in curve] for edge, curve in geometry.curves.items()},
        {edge: place - low for edge, place in geometry.labels.items()},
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
