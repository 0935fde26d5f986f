"""Where the variables, edges and labels of a picture go.

A model with no positions is laid out in layers by Graphviz's `dot` (Gansner, Koutsofios, North and Vo, 1993),
which sees only numbered boxes, never a user's text. Placing variables at given positions, and routing curves
between them, are greedy heuristics of ours.
"""

import cmath
import json
import math
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from itertools import chain, combinations, count, groupby, pairwise, product
from typing import NamedTuple

from theorycheck.core import limits
from theorycheck.graphs.components import joined
from theorycheck.models.constraints import Edge
from theorycheck.render.draw.scene import LABEL_HEIGHT, NODE_HEIGHT, Groups, Link, Panel, Panels, is_arc

# Points are complex numbers in pixels, with the imaginary axis pointing down.
Curve = list[complex]
# Two opposite corners, or a centre and half a size.
Box = tuple[complex, complex]
# By variable, its centre and its width; and by link, the width that its label takes, or 0.
Centres = dict[str, complex]
Widths = dict[str, float]
Rooms = dict[Link, float]
# A square of the router's grid.
Cell = tuple[int, int]

# Past these Graphviz takes many seconds. A bend is a layer that an edge crosses.
DRAWN_VARIABLES = 300
DRAWN_EDGES = 600
_MOST_BENDS = 12_000
# With more edges than this, Graphviz is told to try less hard.
_CAREFUL_EDGES = 60

# Lengths, in pixels.
LABEL_PADDING = 3
RING = 3.5
_MARGIN = 4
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
# Enough for a small fraction of a pixel: times among which to find a crossing, and points to bound a segment.
_TIMES = 2**16
_SAMPLES = 8

# Pixels in one unit of `pos`, unless variables would then collide or lie far apart.
UNIT = 100
# In pixels, between two variables: the least that looks apart, and the room for an arrow beside its label.
_LEAST_GAP, _ARROW_GAP = 14, 36
# In pixels: a picture is not enlarged past the first, and a sparse one past it shrinks toward the second.
_LARGEST, _USUAL = 1600, 600
# A free place is sought on rings this far apart, in this many directions.
_RING_STEP, _DIRECTIONS = 12, 12

# In pixels: how far a routed curve's two handles may stand to one side. Each pair has its cost, least first.
_SIDES = (0, 30, -30, 55, -55, 85, -85, 125, -125, 180, -180)
_BENDS = sorted((0.03 * (abs(a) + abs(b) + 2 * abs(a - b)), -a, -b) for a, b in product(_SIDES, repeat=2))
# How far along its curve a label may sit, the best first.
_LABEL_TIMES = (0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74)
# In pixels: the room around what a curve avoids, the side of a cell of the grid, and the step at which
# a curve is tried.
_CLEARANCE, _CELL, _STEP = 5 + 5j, 6, 12
_MOST_SAMPLES = 300
# Curves that touch for more steps than this run together, rather than cross.
_CROSSING_STEPS = 2
# What a curve pays for a variable or a label that it crosses, and for a step along another curve; and what
# its label pays for covering a variable or a label, or a curve.
_VARIABLE_COST, _LABEL_COST, _STEP_COST, _COVERING_COST, _COVERED_CURVE_COST = 60, 8, 4, 300, 3
# To pass near something costs this share of crossing it.
_GRAZING_SHARE = 0.15


class Geometry(NamedTuple):
    """`curves` are cubic Bézier chains from centre to centre, and `size` is that of one panel.

    `origin` is where the model's position (0, 0) is drawn.
    """

    size: complex
    centres: Centres
    widths: Widths
    curves: dict[Link, Curve]
    labels: dict[Link, complex]
    origin: complex = 0j

    def box(self, group: Iterable[str], margin: float = _GROUP_MARGIN) -> Box:
        """The top left and bottom right corners of the box around some variables."""
        return _bounds(
            (self.centres[name], complex(self.widths[name] / 2 + margin, NODE_HEIGHT / 2 + margin))
            for name in group
        )

    def _leaving(self, curve: Curve, name: str, panel: Panel, gap: float) -> Curve:
        """A curve out of a variable, from `gap` past its outline."""
        centre, width, shape = self.centres[name], self.widths[name], panel.nodes[name].shape
        outside = _trimmed(curve, lambda point: _distance(point - centre, width, shape) < TOUCHING)
        return _trimmed(outside, lambda point: abs(point - outside[0]) < gap) if gap else outside

    def route(self, link: Link, panel: Panel, gap: float) -> Curve:
        """An edge or arc between the outlines of its ends, stopping `gap` short where it has a head."""
        backwards = self._leaving(self.curves[link][::-1], link[1], panel, gap)
        return self._leaving(backwards[::-1], link[0], panel, gap if is_arc(link) else 0)


def _bounds(boxes: Iterable[Box]) -> Box:
    """The corners of the box around boxes, each a centre and half a size."""
    points = [centre + side * half for centre, half in boxes for side in (-1, 1)]
    xs, ys = [point.real for point in points], [point.imag for point in points]
    return complex(min(xs), min(ys)), complex(max(xs), max(ys))


def _point(segment: Curve, time: float) -> complex:
    """A point of a cubic Bézier segment."""
    (start, first, second, end), rest = segment, 1 - time
    return ((rest * start + 3 * time * first) * rest + 3 * time * time * second) * rest + time**3 * end


def _along(curve: Curve, step: float) -> list[complex]:
    """Points of a curve, about `step` apart."""
    points = []
    for start in range(0, len(curve) - 1, 3):
        segment = curve[start : start + 4]
        steps = min(_MOST_SAMPLES, int(abs(segment[3] - segment[0]) / step) + _SAMPLES)
        points += [_point(segment, each / steps) for each in range(steps + 1)]
    return points


def _trimmed(curve: Curve, inside: Callable[[complex], bool]) -> Curve:
    """The curve from where it leaves the region in which it starts."""
    while len(curve) > 4 and inside(curve[3]):
        curve = curve[3:]
    first, rest = curve[:4], curve[4:]
    leaving = bisect(range(1, _TIMES), False, key=lambda time: not inside(_point(first, time / _TIMES)))
    return _after(first, (leaving + 1) / _TIMES) + rest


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


def _widths(panels: Panels) -> Widths:
    widths: Widths = {}
    for panel in panels:
        widths |= {name: max(node.width, widths.get(name, 0)) for name, node in panel.nodes.items()}
    return widths


def arrange(panels: Panels, *, steady: bool = False) -> Geometry:
    """One layout with room for every panel: at the given positions, or in layers by the first one's order.

    If `steady`, positions keep their scale unless variables collide, as they must while a user moves them.
    """
    # An edge shares its curve with its reverse in another panel, but not with one in its own.
    mutual = {edge for panel in panels for edge in panel.arrows if edge[::-1] in panel.arrows}
    rooms: Rooms = {}
    for panel in panels:
        for link, arrow in panel.links.items():
            key = link[::-1] if link[::-1] in rooms and link not in mutual else link
            rooms[key] = max(rooms.get(key, 0), arrow.label.width + 2 * LABEL_PADDING if arrow.label else 0)
    boxes = [group for panel in panels for group in panel.groups]
    geometry, groups = Geometry(0j, {}, _widths(panels), {}, {}), joined(chain(*boxes), boxes)
    limits.enforce(len(geometry.widths), DRAWN_VARIABLES, "variables to draw")
    limits.enforce(len(rooms), DRAWN_EDGES, "edges to draw")
    if places := next((panel.places for panel in panels if panel.places), None):
        geometry.centres.update(_placed(places, geometry.widths, rooms, steady))
    if not places or not all(_can_box(geometry, group) for group in groups):
        _lay_out_in_layers(geometry, panels, rooms, groups)
    if rooms.keys() - geometry.curves:
        _Router(geometry).route(rooms, mutual)
    return _framed(geometry, rooms, groups)


def _can_box(geometry: Geometry, group: Sequence[str]) -> bool:
    """Whether a box around the group would hold no other variable, which would seem a member."""
    low, high = geometry.box(group)
    others = (centre for name, centre in geometry.centres.items() if name not in group)
    return not any(low.real < at.real < high.real and low.imag < at.imag < high.imag for at in others)


def _framed(geometry: Geometry, rooms: Rooms, groups: Groups) -> Geometry:
    """The geometry moved and sized so that all of it shows, and with the reverse of each link."""
    _, centres, widths, curves, labels, _ = geometry
    points = [*geometry.box(centres, _MARGIN), *chain(*map(geometry.box, groups))]
    points += [point for curve in curves.values() for point in _along(curve, math.inf)]
    boxes = [(point, _STROKE_ROOM) for point in points]
    boxes += [(labels[link], complex(room, LABEL_HEIGHT) / 2) for link, room in rooms.items() if room]
    low, high = _bounds(boxes)
    curves = {link[::-1]: curve[::-1] for link, curve in curves.items()} | curves
    labels = {link[::-1]: place for link, place in labels.items()} | labels
    return Geometry(
        high - low,
        {name: centre - low for name, centre in centres.items()},
        widths,
        {link: [point - low for point in curve] for link, curve in curves.items()},
        {link: place - low for link, place in labels.items()},
        -low,
    )


def _lay_out_in_layers(geometry: Geometry, panels: Panels, rooms: Rooms, groups: Groups) -> None:
    """Fill in the centres, and the curves and labels of the edges."""
    depths = panels[0].depths
    bends = sum(abs(depths[child] - depths[parent]) for parent, child in panels[0].arrows)
    limits.enforce(bends, _MOST_BENDS, "layers crossed by the edges of one drawing")
    edges = {link: room for link, room in rooms.items() if not is_arc(link)}
    # An edge that closes a loop is laid out from child to parent, so that the layers have none.
    upward = {(a, b) for panel in panels for a, b in panel.arrows if panel.depths[a] >= panel.depths[b]}
    downward = [(edge[::-1] if edge in upward else edge, room) for edge, room in edges.items()]
    found = _run_graphviz(_skeleton(geometry.widths, downward, groups))
    for index, name in enumerate(geometry.widths):
        geometry.centres[name] = found[f"v{index}"][0]
    for index, edge in enumerate(edges):
        curve, rest = found[f"in{index}"], found.get(f"out{index}")
        if curve and rest:
            geometry.labels[edge], curve = curve[-1], _smoothly_joined(curve, rest)
        # What Graphviz gives no curve is left to the router.
        if curve and (rest or not edges[edge]):
            geometry.curves[edge] = curve[::-1] if edge in upward else curve


def _smoothly_joined(first: Curve, second: Curve) -> Curve:
    """Two curves as one, with no corner where they meet."""
    joint, back, ahead = first[-1], first[-4] - first[-1], second[3] - second[0]
    heading = ahead / (abs(ahead) or 1) - back / (abs(back) or 1)
    heading /= 3 * abs(heading) or 1
    return [*first[:-2], joint - heading * abs(back), joint, joint + heading * abs(ahead), *second[2:]]


def _skeleton(widths: Widths, edges: Sequence[tuple[Link, float]], groups: Groups) -> str:
    """A label is a box of its own on its edge; beside it, it could be taken for a neighbour's."""
    ids = {name: f"v{index}" for index, name in enumerate(widths)}
    layer_gap, span = (_LABELLED_LAYER_GAP, 2) if any(room for _, room in edges) else (_LAYER_GAP, 1)
    effort = "nslimit=2, mclimit=0.3, searchsize=10" if len(edges) > _CAREFUL_EDGES else "mclimit=4"
    lines = [
        f"graph [nodesep={_NODE_GAP}, ranksep={layer_gap}, newrank=true, {effort}]",
        f'node [shape=box, fixedsize=true, label="", height={NODE_HEIGHT / _PIXELS_PER_INCH}]',
        "edge [dir=none, headclip=false, tailclip=false]",
        *(f"{ids[name]} [width={width / _PIXELS_PER_INCH:.3f}]" for name, width in widths.items()),
    ]
    for index, ((parent, child), room) in enumerate(edges):
        if room:
            lines.append(
                f"e{index} [width={room / _PIXELS_PER_INCH:.3f}, height={LABEL_HEIGHT / _PIXELS_PER_INCH}] "
                f"{ids[parent]} -> e{index} [id=in{index}]; e{index} -> {ids[child]} [id=out{index}]"
            )
        else:
            lines.append(f"{ids[parent]} -> {ids[child]} [id=in{index}, minlen={span}]")
    for number, group in enumerate(groups):
        members = [ids[name] for name in widths if name in group]
        members += [f"e{i}" for i, (edge, room) in enumerate(edges) if room and {*edge} <= {*group}]
        lines.append(
            f"subgraph cluster{number} {{ margin={_GROUP_MARGIN + _GROUP_GAP}; {' '.join(members)} }}"
        )
    return "digraph {\n" + "\n".join(lines) + "\n}"


def _run_graphviz(skeleton: str) -> dict[str, Curve]:
    """The points of each node by its name, and of each edge by its id."""
    import pygraphviz

    with closing(pygraphviz.AGraph(string=skeleton)) as graph:
        result = json.loads(graph.draw(format="json0", prog="dot"))
    top = float(result["bb"].split(",")[3])
    return {
        item.get("id") or item["name"]: [
            complex(float(x), top - float(y)) for x, y in re.findall(r"(\S+),(\S+)", item.get("pos", ""))
        ]
        for item in result["objects"] + result.get("edges", [])
    }


def _crowding(offset: complex, widths: float, gap: float) -> float:
    """By what factor two variables must move apart to leave `gap`; `widths` is the sum of theirs."""
    room = max(abs(offset.real) / (widths / 2 + gap), abs(offset.imag) / (NODE_HEIGHT + gap))
    return 1 / room if room else math.inf


def _scale(places: Centres, widths: Widths, gap: float, steady: bool) -> float:
    pairs = [
        (offset, widths[a] + widths[b])
        for a, b in combinations(places, 2)
        if (offset := places[a] - places[b])
    ]
    if not pairs:
        return UNIT
    extent = max(abs(offset) for offset, _ in pairs)
    roomy = max(_crowding(*pair, gap) for pair in pairs)
    if roomy < UNIT / 2 and extent * UNIT > _LARGEST:
        return max(roomy, _USUAL / extent)
    if not steady or any(_crowding(*pair, _LEAST_GAP) > UNIT for pair in pairs):
        return max(UNIT, min(roomy, _LARGEST / extent))
    return UNIT


def _is_on(point: complex, start: complex, end: complex) -> bool:
    along = (point - start) / (end - start)
    return 0 < along.real < 1 and abs(along.imag * (end - start)) < NODE_HEIGHT


def _nearest_free(
    name: str,
    wanted: complex,
    taken: Centres,
    widths: Widths,
    gap: float,
    edges: Sequence[Link] = (),
) -> complex:
    """The first place, from `wanted` outward, that is `gap` from the others and off the `edges`."""
    tries = (
        wanted + cmath.rect(ring * _RING_STEP, turn * cmath.tau / _DIRECTIONS)
        for ring in count()
        for turn in range(_DIRECTIONS if ring else 1)
    )
    return next(
        place
        for place in tries
        if all(_crowding(place - at, widths[name] + widths[other], gap) <= 1 for other, at in taken.items())
        and not any(_is_on(place, taken[link[0]], taken[link[1]]) for link in edges)
    )


def free_place(name: str, panel: Panel) -> complex:
    """In pixels, the place nearest to a variable's own at which it leaves the others where they are."""
    taken = {other: place * UNIT for other, place in panel.places.items()}
    # One more pixel, as positions are rounded.
    return _nearest_free(name, taken.pop(name), taken, _widths([panel]), _LEAST_GAP + 1)


def _placed(places: Centres, widths: Widths, rooms: Rooms, steady: bool) -> Centres:
    """In pixels, the positions that are given, and for each other variable a place near its neighbours."""
    gap = _ARROW_GAP + max(rooms.values(), default=0)
    scale = _scale(places, widths, gap, steady)
    centres: Centres = {}
    for name, place in places.items():
        centres[name] = _nearest_free(name, place * scale, centres, widths, _LEAST_GAP)
    for name in (name for name in widths if name not in places):
        near = [centres[other] for link in rooms if name in link for other in link if other in centres]
        near = near or list(centres.values())
        drawn = [link for link in rooms if centres.keys() >= set(link[:2])]
        centres[name] = _nearest_free(name, sum(near) / len(near), centres, widths, gap, drawn)
    return centres


def _cell(point: complex) -> Cell:
    return round(point.real / _CELL), round(point.imag / _CELL)


def _cells(centre: complex, half: complex) -> list[Cell]:
    """The cells of the grid that a box covers."""
    (left, top), (right, bottom) = _cell(centre - half), _cell(centre + half)
    return list(product(range(left, right + 1), range(top, bottom + 1)))


class _Router:
    """Gives each link in turn the least bent curve that avoids the variables, labels and curves so far.

    Graphviz can route between fixed variables, but bends neither an arc nor an edge whose label has no room.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        # What lies in each cell: the variables and labels, each with the cost of meeting it, and any curve.
        self._obstacles = defaultdict[Cell, set[tuple[object, float]]](set)
        self._lines: set[Cell] = set()
        for name, centre in geometry.centres.items():
            self._add_obstacle(name, centre, complex(geometry.widths[name], NODE_HEIGHT) / 2, _VARIABLE_COST)

    def _add_obstacle(self, owner: object, centre: complex, half: complex, cost: float) -> None:
        for reach, share in ((half + _CLEARANCE, _GRAZING_SHARE), (half - _CLEARANCE, 1)):
            for cell in _cells(centre, reach):
                self._obstacles[cell].add((owner, share * cost))

    def route(self, rooms: Rooms, mutual: set[Edge]) -> None:
        """Fill in the curves that are missing, and their labels, which take `rooms`."""
        curves, labels = self._geometry.curves, self._geometry.labels
        # Labels have the least freedom, so their edges go first.
        for link in sorted(rooms, key=lambda link: (is_arc(link), not rooms[link])):
            half = complex(rooms[link], LABEL_HEIGHT) / 2
            if link not in curves:
                curves[link], labels[link] = self._best(link, half, is_arc(link) or link in mutual)
            for point in _along(curves[link], _CELL):
                self._lines.update(_cell(point + side * _CELL / 2) for side in (1, -1, 1j, -1j))
            if rooms[link]:
                self._add_obstacle(link, labels[link], half, _LABEL_COST)

    def _best(self, link: Link, half: complex, is_bent: bool) -> tuple[Curve, complex]:
        start, end = (self._geometry.centres[name] for name in link[:2])
        third, side = (end - start) / 3, (end - start) / abs(end - start) * 1j
        least = math.inf
        for cost, first, second in _BENDS:
            if cost >= least:
                break
            if is_bent and first * second <= 0:
                continue
            curve = [start, start + third + first * side, end - third + second * side, end]
            if (cost := cost + self._curve_cost(curve, link)) < least:
                spots = (_point(curve, time) for time in _LABEL_TIMES)
                costs = (
                    {at: cost + self._label_cost(at, half) for at in spots} if half.real else {start: cost}
                )
                label = min(costs, key=costs.__getitem__)
                if costs[label] < least:
                    least, best = costs[label], (curve, label)
        return best

    def _curve_cost(self, curve: Curve, link: Link) -> float:
        cells = list(map(_cell, _along(curve, _STEP)))
        met = {obstacle for cell in cells for obstacle in self._obstacles.get(cell, ())}
        runs = groupby(cell in self._lines and cell not in self._obstacles for cell in cells)
        along = sum(max(0, sum(run) - _CROSSING_STEPS) for _, run in runs)
        return _STEP_COST * along + sum(sorted(cost for owner, cost in met if owner not in link[:2]))

    def _label_cost(self, place: complex, half: complex) -> int:
        cells = _cells(place, half)
        covered = {owner for cell in cells for owner, _ in self._obstacles.get(cell, ())}
        return _COVERING_COST * len(covered) + (0 if self._lines.isdisjoint(cells) else _COVERED_CURVE_COST)
