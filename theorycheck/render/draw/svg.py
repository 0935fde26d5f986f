"""Pictures as SVG. One set of colours reads on light and dark pages, since an image cannot ask which."""

import html
import math
from collections.abc import Iterator

from theorycheck.render.draw.geometry import (
    HEXAGON_SLOPE,
    LABEL_PADDING,
    RING,
    TOUCHING,
    Curve,
    Geometry,
    outline,
)
from theorycheck.render.draw.scene import (
    FONT_SIZE,
    LABEL_HEIGHT,
    SMALL,
    TONES,
    Label,
    Link,
    Panel,
    Panels,
    is_arc,
    text_label,
)

# Lengths, in pixels.
TITLE_HEIGHT = 28
_TITLE_PADDING = 8
_PANEL_GAP = 24
# A wider row would shrink its text too far in a narrow pane, or on a page.
_WIDEST_ROW = 720
_PLAIN_STROKE, _TONED_STROKE, _RIM = 1.4, 2.2, 5
_GROUP_RADIUS, _TAG_RADIUS, _BOX_RADIUS = 12, 5, 2
# An arrowhead's length, its reach to each side of the line, and its overlap with the line.
_ARROWHEAD, _BARB, _OVERLAP = 8.5, 2.8, 0.5
# How far a subscript drops, and how far below its centre a text sits, without and with subscripts.
_SCRIPT_SHIFT, _BASELINE, _SCRIPTED_BASELINE = 4, 4.5, 3.5

_FONTS = "'STIX Two Text',Cambria,'Times New Roman','Liberation Serif',serif"
TEXT_ATTRIBUTES = {"font-family": _FONTS, "font-size": FONT_SIZE, "text-anchor": "middle"}
_PAPER, _INK = "#ffffff", "#1f2328"
_DARK_TONES = {"plain": _INK, "marked": "#a84300", "second": "#0b5cd1", "third": "#17703e"}
_GROUP_STYLE = 'class="group" fill="#8b6fd6" fill-opacity="0.14" stroke="#8b6fd6"'


def panel_origins(panels: Panels, geometry: Geometry) -> tuple[list[complex], complex]:
    """Where each panel starts when they fill rows, and the size of the whole."""
    top = TITLE_HEIGHT if any(panel.title for panel in panels) else 0
    width = max(geometry.size.real, *(text_label(panel.title).width + 2 * _TITLE_PADDING for panel in panels))
    step = complex(width + _PANEL_GAP, geometry.size.imag + top + _PANEL_GAP)
    rows = math.ceil(len(panels) / max(1, int(_WIDEST_ROW // step.real)))
    columns = math.ceil(len(panels) / rows)
    inset = complex((width - geometry.size.real) / 2, top)
    origins = [inset + complex(i % columns * step.real, i // columns * step.imag) for i in range(len(panels))]
    return origins, complex(columns * step.real - _PANEL_GAP, rows * step.imag - _PANEL_GAP)


def svg_text(panels: Panels, geometry: Geometry, description: str) -> str:
    origins, size = panel_origins(panels, geometry)
    width, height = math.ceil(size.real), math.ceil(size.imag)
    text = " ".join(f'{name}="{value}"' for name, value in TEXT_ATTRIBUTES.items())
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img" '
        f'viewBox="0 0 {width} {height}" {text}>',
        f"<title>{html.escape(description)}</title>",
    ]
    for panel, origin in zip(panels, origins, strict=True):
        lines += [f'<g transform="translate({_xy(origin)})">', *_panel(panel, geometry), "</g>"]
    return "\n".join([*lines, "</svg>\n"])


def _xy(*points: complex) -> str:
    return " ".join(f"{point.real:.1f},{point.imag:.1f}" for point in points)


def _stroke(tone: str) -> float:
    return _PLAIN_STROKE if tone == "plain" else _TONED_STROKE


def _rectangle(centre: complex, half: complex, radius: float, style: str) -> str:
    corner = centre - half
    return (
        f'<rect x="{corner.real:.1f}" y="{corner.imag:.1f}" width="{2 * half.real:.1f}" '
        f'height="{2 * half.imag:.1f}" rx="{radius:.1f}" {style}/>'
    )


def _panel(panel: Panel, geometry: Geometry) -> Iterator[str]:
    if panel.title:
        above = complex(geometry.size.real / 2, -TITLE_HEIGHT / 2)
        yield _tag(text_label(panel.title), above, "plain", _TITLE_PADDING)
    for group in panel.groups:
        start, end = geometry.box(group)
        yield _rectangle((start + end) / 2, (end - start) / 2, _GROUP_RADIUS, _GROUP_STYLE)
    yield from (line_markup(link, panel, geometry) for link in panel.links)
    yield from filter(None, (tag_markup(link, panel, geometry) for link in panel.links))
    yield from (node_markup(name, panel, geometry) for name in panel.nodes)


def node_markup(name: str, panel: Panel, geometry: Geometry) -> str:
    node, centre = panel.nodes[name], geometry.centres[name]
    style = f'fill="{_PAPER}" stroke="{TONES[node.tone]}" stroke-width="{_stroke(node.tone)}"'
    shapes = _shape(node.shape, centre, outline(geometry.widths[name], node.shape), style)
    return "\n".join([*shapes, _text(node.label, centre, _INK)])


def _shape(shape: str, centre: complex, half: complex, style: str) -> Iterator[str]:
    marked = f'class="{shape}" {style}'
    if shape == "latent":
        shoulder = complex(half.real - half.imag * math.tan(HEXAGON_SLOPE), half.imag)
        corners = (half.real, shoulder, -shoulder.conjugate(), -half.real, -shoulder, shoulder.conjugate())
        points = _xy(*(centre + corner for corner in corners))
        # Grey dashes between white and a dark page would pass for the shape's edge, so they lie on white.
        yield f'<path d="M{points}Z" data-rim="" fill="none" stroke="{_PAPER}" stroke-width="{_RIM}"/>'
        yield f'<polygon points="{points}" stroke-dasharray="5 3" {marked}/>'
    else:
        yield _rectangle(centre, half, _BOX_RADIUS if shape == "observed" else half.imag, marked)
    if shape == "u-leaf":
        yield _rectangle(centre, half - complex(RING, RING), half.imag - RING, style)


def line_markup(link: Link, panel: Panel, geometry: Geometry) -> str:
    """An edge or arc, without its label."""
    arrow, curve = panel.links[link], geometry.route(link, panel, _ARROWHEAD)
    colour, width = TONES[arrow.tone], arrow.thickness * _stroke(arrow.tone)
    dashes = ' stroke-dasharray="6 4"' if arrow.dashed else ""
    path = f"M{_xy(curve[0])} C{_xy(*curve[1:])}"
    line = f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width:.1f}"{dashes}/>'
    return line + _head(curve, colour, width) + (_head(curve[::-1], colour, width) if is_arc(link) else "")


def _head(curve: Curve, colour: str, width: float) -> str:
    end = curve[-1]
    heading = next((end - point for point in curve[::-1] if abs(end - point) > TOUCHING), 1j)
    heading /= abs(heading)
    barb = complex(-_OVERLAP, _BARB + width / 2)
    corners = (end + heading * corner for corner in (_ARROWHEAD, barb, barb.conjugate()))
    return f'<polygon points="{_xy(*corners)}" fill="{colour}"/>'


def tag_markup(link: Link, panel: Panel, geometry: Geometry) -> str:
    """The label of an edge or arc, if it has one."""
    arrow = panel.links[link]
    return _tag(arrow.label, geometry.labels[link], arrow.tone) if arrow.label else ""


def _tag(label: Label, centre: complex, tone: str, padding: float = LABEL_PADDING) -> str:
    half = complex(label.width / 2 + padding, LABEL_HEIGHT / 2)
    box = _rectangle(centre, half, _TAG_RADIUS, f'fill="{_PAPER}"')
    return f"{box}\n{_text(label, centre, _DARK_TONES[tone])}"


def _text(label: Label, centre: complex, colour: str) -> str:
    spans, level = "", 0
    for run in label.runs:
        # dy, unlike baseline-shift, works in every browser and in Inkscape.
        attributes = f' dy="{(level - run.level) * _SCRIPT_SHIFT}"' if run.level != level else ""
        attributes += f' font-size="{FONT_SIZE * SMALL:.1f}"' if run.level else ""
        attributes += ' font-style="italic"' if run.italic else ""
        spans += f"<tspan{attributes}>{html.escape(run.text)}</tspan>"
        level = run.level
    baseline = centre.imag + (_SCRIPTED_BASELINE if any(run.level < 0 for run in label.runs) else _BASELINE)
    return f'<text x="{centre.real:.1f}" y="{baseline:.1f}" fill="{colour}">{spans}</text>'
