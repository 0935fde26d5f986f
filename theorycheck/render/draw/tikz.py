"""Pictures as TikZ, with named nodes and styles that an author can edit."""

from collections.abc import Iterator

from theorycheck.render.draw.geometry import Curve, Geometry, outline
from theorycheck.render.draw.scene import TONES, Panel, Panels, is_arc, tones_of
from theorycheck.render.draw.svg import TITLE_HEIGHT, panel_origins
from theorycheck.render.notation import prose_latex

PREAMBLE = (r"\usepackage{amsmath,tikz}", r"\usetikzlibrary{arrows.meta,shapes.misc,shapes.symbols}")

# This makes the layout's font about the size of a paper's.
_POINTS_PER_PIXEL = 0.7
_LINE_POINTS = 0.5
# TeX's arithmetic is coarse, so a picture that is scaled aims a little short of the line's end.
_SLACK = 1.01
# In pixels: the gap before an arrow's tip, and how far a curve may stray and still be drawn straight.
_TIP_GAP, _STRAIGHT = 1, 1.5
_STYLES = r"""
    vertex/.style={draw, fill=white, inner sep=1pt, text=black},
    observed/.style={vertex, rectangle},
    measured/.style={vertex, rounded rectangle},
    u-leaf/.style={measured, double, double distance=1.2pt},
    latent/.style={vertex, signal, signal to=east and west, signal pointer angle=120, densely dashed},
    link/.style={-{Stealth[length=5pt]}},
    hidden cause/.style={{Stealth[length=5pt]}-{Stealth[length=5pt]}},
    weight/.style={font=\small, fill=white, inner sep=1.5pt, rounded corners=2pt},
    group/.style={draw=black!40, fill=black!6, rounded corners=8pt}"""


def tikz_text(panels: Panels, geometry: Geometry) -> str:
    """A picture that scales itself down, text and all, if it is wider than the line."""
    tones = [
        ",\n    {}/.style={{thick, color={{rgb,255:red,{};green,{};blue,{}}}}}".format(
            tone, *bytes.fromhex(TONES[tone][1:])
        )
        for tone in sorted(tones_of(panels) - {"plain"})
    ]
    origins, size = panel_origins(panels, geometry)
    lines = [
        f"% Needs {' '.join(PREAMBLE)}",
        rf"\noindent\begin{{tikzpicture}}[x={_POINTS_PER_PIXEL}pt, y=-{_POINTS_PER_PIXEL}pt,",
        rf"    scale={{min(1, \linewidth/{size.real * _POINTS_PER_PIXEL * _SLACK:.0f})}}, transform shape,"
        f"{_STYLES}{''.join(tones)}]",
        rf"  \useasboundingbox (0,0) rectangle ({size.real:.0f},{size.imag:.0f});",
    ]
    for panel, origin in zip(panels, origins, strict=True):
        lines += [f"  {line}" for line in _panel(panel, geometry, origin)]
    return "\n".join([*lines, r"\end{tikzpicture}"])


def _panel(panel: Panel, geometry: Geometry, origin: complex) -> Iterator[str]:
    def at(point: complex) -> str:
        return f"({(origin + point).real:.0f},{(origin + point).imag:.0f})"

    def options(tone: str, *styles: str) -> str:
        return ", ".join(filter(None, ("" if tone == "plain" else tone, *styles)))

    ids = {name: f"(v{number})" for number, name in enumerate(panel.nodes, 1)}
    if panel.title:
        above = complex(geometry.size.real / 2, -TITLE_HEIGHT / 2)
        yield rf"\node at {at(above)} {{{prose_latex(panel.title)}}};"
    for group in panel.groups:
        yield rf"\draw[group] {' rectangle '.join(map(at, geometry.box(group)))};"
    for name, node in panel.nodes.items():
        size = 2 * _POINTS_PER_PIXEL * outline(geometry.widths[name], node.shape)
        style = options(
            node.tone, node.shape, f"minimum width={size.real:.0f}pt, minimum height={size.imag:.0f}pt"
        )
        yield rf"\node[{style}] {ids[name]} at {at(geometry.centres[name])} {{${node.label.latex}$}};"
    for link, arrow in panel.links.items():
        start, end = map(ids.get, link[:2])
        stops = [*map(at, geometry.route(link, panel, _TIP_GAP)[1:-1]), end]
        path = (" .. controls {} and {} .. {}" * (len(stops) // 3)).format(*stops)
        if _is_straight(geometry.curves[link]):
            path = f" -- {end}"
        width = f"line width={_LINE_POINTS * arrow.thickness:.1f}pt" if arrow.thickness != 1 else ""
        kind = "hidden cause" if is_arc(link) else "link"
        yield rf"\draw[{options(arrow.tone, kind, 'dashed' if arrow.dashed else '', width)}] {start}{path};"
    for link, arrow in panel.links.items():
        if arrow.label:
            style = options(arrow.tone, "weight")
            yield rf"\node[{style}] at {at(geometry.labels[link])} {{${arrow.label.latex}$}};"


def _is_straight(curve: Curve) -> bool:
    chord = curve[-1] - curve[0]
    return all(
        abs(((point - curve[0]) * chord.conjugate()).imag) <= _STRAIGHT * abs(chord) for point in curve
    )
