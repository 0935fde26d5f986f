"""Where variables go when the model gives their positions."""

import cmath
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, count

from theorycheck.models.assembly import Edge
from theorycheck.render.draw.scene import NODE_HEIGHT, Panel

# Pixels in one unit of `pos`, unless variables would then collide or lie far apart.
UNIT = 100
# In pixels, between two variables: the least that looks apart, and the room for an arrow beside its label.
_LEAST_GAP, _ARROW_GAP = 14, 36
# In pixels: a picture is not enlarged past the first, and a sparse one past it shrinks toward the second.
_LARGEST, _USUAL = 1600, 600
# A free place is sought on rings this far apart, in this many directions.
_RING_STEP, _DIRECTIONS = 12, 12


def _widths(panels: Iterable[Panel]) -> dict[str, float]:
    return {name: node.width for panel in panels for name, node in panel.nodes.items()}


def _crowding(offset: complex, widths: float, gap: float) -> float:
    """By what factor two variables must move apart to leave `gap`; `widths` is the sum of theirs."""
    room = max(abs(offset.real) / (widths / 2 + gap), abs(offset.imag) / (NODE_HEIGHT + gap))
    return 1 / room if room else float("inf")


def _scale(places: Mapping[str, complex], widths: Mapping[str, float], gap: float, steady: bool) -> float:
    pairs = [(places[a] - places[b], widths[a] + widths[b]) for a, b in combinations(places, 2)]
    if not (pairs := [pair for pair in pairs if pair[0]]):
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
    taken: Mapping[str, complex],
    widths: Mapping[str, float],
    gap: float,
    edges: Sequence[Edge] = (),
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
        and not any(_is_on(place, taken[parent], taken[child]) for parent, child in edges)
    )


def free_place(name: str, panel: Panel) -> complex:
    """In pixels, the place nearest to a variable's own at which it leaves the others where they are."""
    taken = {other: place * UNIT for other, place in panel.places.items()}
    # One more pixel, as positions are rounded.
    return _nearest_free(name, taken.pop(name), taken, _widths([panel]), _LEAST_GAP + 1)


def centres_of(panels: Sequence[Panel], steady: bool) -> dict[str, complex]:
    """In pixels, the positions that are given, and for each other variable a place near its neighbours."""
    widths = _widths(panels)
    places = next(panel.places for panel in panels if panel.places)
    edges = list(dict.fromkeys(edge for panel in panels for edge in (*panel.arrows, *panel.arcs)))
    labels = [arrow.label.width for panel in panels for arrow in panel.arrows.values() if arrow.label]
    gap = _ARROW_GAP + max(labels, default=0)
    scale = _scale(places, widths, gap, steady)
    centres: dict[str, complex] = {}
    for name, place in places.items():
        centres[name] = _nearest_free(name, place * scale, centres, widths, _LEAST_GAP)
    for name in (name for name in widths if name not in places):
        near = [centres[other] for edge in edges if name in edge for other in edge if other in centres]
        near = near or list(centres.values())
        drawn = [edge for edge in edges if centres.keys() >= set(edge)]
        centres[name] = _nearest_free(name, sum(near) / len(near), centres, widths, gap, drawn)
    return centres
