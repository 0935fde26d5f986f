import re
import subprocess
from itertools import combinations, pairwise, repeat
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings

import theorycheck as tc
from tests.formats.awkward import AWKWARD, awkward_models
from tests.programs import needs
from theorycheck.render.draw.geometry import LABEL_HEIGHT, NODE_HEIGHT
from theorycheck.render.draw.scene import TONES
from theorycheck.render.export import export, write
from theorycheck.render.subjects import derive, draw

FIGURE = tc.example("figure2a")
ODD = tc.Model([(AWKWARD[index // 3], name) for index, name in enumerate(AWKWARD[1:])], measured=AWKWARD[9:])


def texts(drawing):
    root = ElementTree.fromstring(export(drawing, "svg"))
    return ["".join(text.itertext()) for text in root.iterfind(".//{*}text")]


def tones(drawing, panel=0):
    return {
        edge: arrow.tone for edge, arrow in drawing._panels[panel].arrows.items() if arrow.tone != "plain"
    }


@settings(max_examples=60)
@given(awkward_models())
def test_a_drawing_is_layered_and_nothing_overlaps_or_is_cut_off(model):
    drawing = draw(model, weights=True)
    geometry = drawing._geometry
    assert all(geometry.centres[parent].imag < geometry.centres[child].imag for parent, child in model.edges)
    boxes = [
        (geometry.centres[name], complex(geometry.widths[name], NODE_HEIGHT) / 2) for name in model.kinds
    ]
    for edge, arrow in drawing._panels[0].arrows.items():
        boxes.append((geometry.labels[edge], complex(arrow.label.width, LABEL_HEIGHT) / 2))
    for (one, reach), (other, other_reach) in combinations(boxes, 2):
        gap, needed = one - other, reach + other_reach
        assert abs(gap.real) >= needed.real or abs(gap.imag) >= needed.imag
    for centre, reach in boxes:
        margins = (centre - reach, geometry.size - centre - reach)
        assert min(part for margin in margins for part in (margin.real, margin.imag)) >= 0
    assert texts(drawing)[len(model.edges) :] == list(model.causal_order)


def test_each_kind_has_its_shape_and_edges_carry_their_weights():
    model = tc.parse('H [latent] {Z L} [measured] H -> Y [beta="-a*b"] Y -> Z [beta=0.123456789012] Z -> L')
    root = ElementTree.fromstring(export(model, "svg"))
    shapes = {
        item.get("class"): (item.tag.split("}")[1], item.get("rx")) for item in root.iterfind(".//*[@class]")
    }
    assert list(shapes) == ["latent", "observed", "measured", "u-leaf"]
    assert len(set(shapes.values())) == 4
    assert texts(draw(model, weights=True))[:3] == ["−ab", "≈0.123", "wZ,L"]
    assert texts(model) == ["−ab", "≈0.123", "H", "Y", "Z", "L"]


def test_a_box_holds_its_group_and_nothing_else():
    model = tc.parse("A->B B->C A->D B->D A->E B->E C->E", measured=list("ABCDE"))
    drawing = draw(model, groups="aog")
    assert drawing._panels[0].groups == (("B", "D"), ("C", "E"))
    for group in drawing._panels[0].groups:
        low, high = drawing._geometry.box(group)
        places = drawing._geometry.centres.items()
        assert (
            tuple(n for n, at in places if low.real < at.real < high.real and low.imag < at.imag < high.imag)
            == group
        )


def test_differences_are_marked():
    drawing = draw(FIGURE, tc.example("figure2b"))
    weights = {("Z2", "Z3"): "second", ("Z2", "Z4"): "second"}
    assert tones(drawing, 0) == weights | {("Z1", "Z4"): "marked", ("Z3", "Z4"): "marked"}
    assert tones(drawing, 1) == weights | {("Z4", "Z3"): "marked"}
    assert not tones(draw(FIGURE, tc.dual(FIGURE)))
    assert not draw(FIGURE, FIGURE).notes


def test_paths_get_a_colour_each():
    drawing = draw(FIGURE, paths=[["Z1", "Z3", "Z4"], ["Z1", "Z4"]])
    assert tones(drawing) == {("Z1", "Z3"): "marked", ("Z3", "Z4"): "marked", ("Z1", "Z4"): "second"}
    assert set(tones(draw(FIGURE, paths=tc.paths(FIGURE, "Z2", "Z3")))) == {("Z2", "Z3")}


def test_every_colour_reads_on_light_and_dark_pages():
    def luminance(colour):
        channels = (((value / 255 + 0.055) / 1.055) ** 2.4 for value in bytes.fromhex(colour[1:]))
        return 0.05 + sum(
            share * value for share, value in zip((0.2126, 0.7152, 0.0722), channels, strict=True)
        )

    for colour in TONES.values():
        assert min(luminance("#ffffff") / luminance(colour), luminance(colour) / luminance("#1e1e1e")) >= 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: draw(), "no model"),
        (lambda: draw(FIGURE, groups="bog"), "unknown grouping"),
        (lambda: draw(FIGURE, groups=["Z1", "Z2"]), "list of names"),
        (lambda: draw(FIGURE, groups=[["Z1", "Z2"], ["Z2", "Z3"]]), "overlap"),
        (lambda: draw(FIGURE, paths=[["Z4", "Z1"]]), "not an edge"),
        (lambda: draw(FIGURE, paths=[["Z1", "Z9"]]), "unknown variable"),
        (lambda: draw(FIGURE, weights="no"), "True or False"),
        (lambda: draw(FIGURE, paths=repeat(["Z1", "Z2"])), "too many paths"),
        (lambda: draw("A -> B"), "expected a Model"),
        (lambda: draw(tc.twin(tc.example("proxy"))), "holds no model"),
        (lambda: draw(FIGURE, titles=["one", "two"]), "one for each"),
        (lambda: export(tc.Model(pairwise(range(400))), "svg"), "variables to draw"),
        (lambda: export(tc.census(2, "me"), "svg"), "it can be booktabs, json, latex, markdown"),
        (lambda: export(FIGURE, "svg", standalone=True), "applies to latex"),
        (lambda: write(FIGURE, "figure.png"), "names no format"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        call()


def test_the_suffix_chooses_the_format(tmp_path):
    for suffix in ("json", "dot", "txt"):
        write(ODD, tmp_path / f"model.{suffix}")
        assert tc.read(tmp_path / f"model.{suffix}") == ODD
    write(tc.mixing_matrix(FIGURE), tmp_path / "w.tex")
    assert "Z_{3} & a b + d & b & 1" in (tmp_path / "w.tex").read_text()


def test_names_bring_no_command_into_latex():
    for text in (export(ODD, "tikz"), export(tc.mixing_matrix(ODD), "latex")):
        assert r"\input" not in text
        assert r"\text{50}\%" in text
        assert not re.search(r"\\text\{[^}]*[\\$&#%_^~<>]", text)


@needs("pdflatex", "pdftotext")
@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: draw(ODD, tc.dual(ODD), titles=["100% & <more>", "dual"], groups="aog"), "100% & <more>"),
        (lambda: tc.mixing_matrix(ODD, overall=True), "<b>"),
        (lambda: derive(tc.parse('"50%" -> "a_b" -> "<b>"', latent="50%"), "mixing"), "50%"),
        (
            lambda: derive(tc.parse(r'"#1 $x" [selected] A -> "#1 $x"'), "mixing"),
            '#1 $x" is a selection node',
        ),
        (lambda: derive(FIGURE, "faithfulness"), "fine tuning"),
        (lambda: derive(FIGURE, "recovery"), "edges"),
        (lambda: tc.canonical_form(ODD), "<b>"),
        (lambda: tc.twin(FIGURE), "its twin"),
        (lambda: tc.census(4, "ur"), "54.8%"),
    ],
)
def test_latex_compiles_and_shows_the_names(tmp_path, make, expected):
    write(make(), tmp_path / "out.tex", standalone=True)
    subprocess.run(["pdflatex", "-halt-on-error", "-no-shell-escape", "out.tex"], cwd=tmp_path, check=True)
    shown = subprocess.run(["pdftotext", "out.pdf", "-"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert expected.replace(" ", "") in shown.replace(" ", "")
