"""Curves between variables that already have their places: arcs, and every edge if positions are given.

Graphviz can route between fixed variables, but bends neither an arc nor an edge whose label has no room.
"""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np

from theorycheck.models.assembly import Edge
from theorycheck.render.draw.scene import LABEL_HEIGHT, NODE_HEIGHT

# In pixels: how far a curve's two handles may stand to one side, the least bent first.
_SIDES = (0, 30, -30, 55, -55, 85, -85, 125, -125, 180, -180)
_BENDS = np.array(sorted(product(_SIDES, _SIDES), key=lambda b: abs(b[0]) + abs(b[1]) + 2 * abs(b[0] - b[1])))
# An arc's handles stand on one side, and this far from the straight line.
_ARC_BENDS = _BENDS[(_BENDS.prod(1) > 0) & (abs(_BENDS).min(1) >= _SIDES[1])]
# How far along its curve a label may sit, the best first.
_LABEL_TIMES = np.array([0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74])
# In pixels: the room around what a curve avoids, and the step at which it is sampled.
_CLEARANCE, _STEP = 5 + 5j, 6
_MOST_SAMPLES = 300
# Curves that touch for more steps than this run together, rather than cross.
_CROSSING_STEPS = 4
# What a curve pays: for a variable or a label that it crosses, a step along another curve, and a pixel of
# bend; and what its label pays for covering a variable or a label, or a curve.
_VARIABLE_COST, _LABEL_COST, _STEP_COST, _BEND_COST = 60, 8, 2, 0.03
_COVERING_COST, _COVERED_CURVE_COST = 300, 3
# To pass near something costs this share of crossing it.
_GRAZING_SHARE = 0.15


def _points(curve: Any, times: Any) -> Any:
    rest = 1 - times
    return np.array(curve) @ np.array([rest**3, 3 * rest**2 * times, 3 * rest * times**2, times**3])


def _steps(start: complex, end: complex) -> Any:
    return np.linspace(0, 1, min(_MOST_SAMPLES, int(abs(end - start) / _STEP) + 4))


def _hits(points: Any, centres: Any, halves: Any) -> Any:
    """For each point and each box, whether it holds the point."""
    offsets = points[:, None] - centres
    return (abs(offsets.real) < np.real(halves)) & (abs(offsets.imag) < np.imag(halves))


def _cells(points: Any) -> list[complex]:
    return list(np.round(points / _STEP).tolist())


class Router:
    """Gives each edge in turn the least bent curve that avoids the variables, labels and curves so far."""

    def __init__(self, centres: Mapping[str, complex], widths: Mapping[str, float]) -> None:
        self._place = {name: index for index, name in enumerate(centres)}
        self._centres = np.array(list(centres.values()), complex)
        self._halves = np.array([complex(widths[name], NODE_HEIGHT) / 2 for name in centres], complex)
        self._costs = np.full(len(centres), _VARIABLE_COST)
        self._drawn = np.empty(0, complex)
        self._used: set[complex] = set()

    def avoid(self, curve: list[complex], label: complex | None, width: float) -> None:
        """Take note of a chain of segments, and of its label."""
        for start in range(0, len(curve) - 1, 3):
            points = _points(curve[start : start + 4], _steps(curve[start], curve[start + 3]))
            self._drawn = np.append(self._drawn, points)
            self._used.update(_cells(np.add.outer(points, np.array([1, -1, 1j, -1j]) * _STEP / 2).ravel()))
        if label is not None:
            self._centres = np.append(self._centres, label)
            self._halves = np.append(self._halves, complex(width, LABEL_HEIGHT) / 2)
            self._costs = np.append(self._costs, _LABEL_COST)

    def route(self, edge: Edge, width: float, *, bent: bool = False) -> tuple[list[complex], complex]:
        """A curve from centre to centre, and the place for a label of that `width`."""
        ends = [self._place[name] for name in edge]
        start, end = map(complex, self._centres[ends])
        third, side, times = (end - start) / 3, (end - start) / abs(end - start) * -1j, _steps(start, end)
        best: Any = (np.inf,)
        for first, second in (_ARC_BENDS if bent else _BENDS).tolist():
            if (cost := _BEND_COST * (abs(first) + abs(second) + 2 * abs(first - second))) >= best[0]:
                break
            curve = [start, start + third + first * side, end - third + second * side, end]
            if (cost := cost + self._cost(_points(curve, times), ends)) < best[0]:
                covering, label = self._label(curve, width) if width else (0, start)
                best = min(best, (cost + covering, curve, label), key=lambda found: found[0])
        self.avoid(best[1], best[2] if width else None, width)
        return best[1], best[2]

    def _cost(self, points: Any, ends: list[int]) -> float:
        hits = _hits(points, self._centres, self._halves + _CLEARANCE)
        outside = points[~hits[:, ends].any(1)]
        hits[:, ends] = False
        near = hits.any(0)
        through = _hits(points, self._centres[near], self._halves[near] - _CLEARANCE).any(0)
        run = along = 0
        for cell in _cells(outside):
            run = run + 1 if cell in self._used else 0
            along += run > _CROSSING_STEPS
        return float((_GRAZING_SHARE + through) @ self._costs[near] + _STEP_COST * along)

    def _label(self, curve: list[complex], width: float) -> tuple[int, complex]:
        places, half = _points(curve, _LABEL_TIMES), complex(width, LABEL_HEIGHT) / 2
        boxes = _hits(places, self._centres, self._halves + half + _CLEARANCE)
        costs = _COVERING_COST * boxes.sum(1) + _COVERED_CURVE_COST * _hits(places, self._drawn, half).any(1)
        return int(costs.min()), complex(places[costs.argmin()])
