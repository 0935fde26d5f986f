"""Positions, labels in mathematics, arcs and unmarked differences."""

import pickle
import re
import subprocess
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings, strategies as st

import theorycheck as tc
from tests.programs import needs
from theorycheck.cli.main import main
from theorycheck.render.draw.geometry import NODE_HEIGHT
from theorycheck.render.notation import label_runs, runs_latex

PLACES = {"X": (0, 0), "Y": (3, 0), "Z": (1.5, -1.25), "W": (1.5, 2)}
GRAPH = "X [measured]  Z -> {X Y}  X -> Y  W -> Y  X <-> W"
PLACED = tc.parse(
    GRAPH + "".join(f'  {name} [pos="{x},{y}"]' for name, (x, y) in PLACES.items()) + '  X [math="X*"]'
)
HOSTILE = [r"\input{f}", "$}\\def\\x{", "a^^5c", "%", "x_{", "<b>&", "#1~", "x^a^b_c_d^e", r"\tilde{\}", "′"]
NUMBER = r"(-?[\d.]+)"


def svg_texts(drawing):
    root = ElementTree.fromstring(tc.export(drawing, "svg"))
    return {
        "".join(text.itertext()): complex(float(text.get("x")), float(text.get("y")))
        for text in root.iterfind(".//{*}text")
    }


def is_a_scaled_copy(found, places):
    first, *rest = places
    scales = [
        (found[name] - found[first]) / (complex(*places[name]) - complex(*places[first])) for name in rest
    ]
    return scales == pytest.approx([abs(scales[0])] * len(rest), rel=0.02)


@pytest.mark.parametrize("suffix", ["dag", "dot", "json"])
def test_positions_and_labels_survive_each_format(tmp_path, suffix):
    tc.write(PLACED, tmp_path / f"model.{suffix}")
    model = tc.read(tmp_path / f"model.{suffix}")
    assert (model, model.positions, model.labels, model.notices) == (PLACED, PLACES, {"X": "X*"}, ())


@pytest.mark.parametrize(
    "change",
    [
        lambda model: pickle.loads(pickle.dumps(model)),
        lambda model: tc.Model.from_networkx(model.to_networkx()),
        lambda model: model.add("I -> X").remove("Z -> Y"),
        lambda model: model.subs(w_X_Y=2),
        tc.rewire_latents,
    ],
)
def test_they_survive_each_change(change):
    model = change(PLACED)
    assert (model.positions, model.labels) == (PLACES, {"X": "X*"})


def test_they_change_neither_equality_nor_the_verdict():
    plain = tc.parse(GRAPH)
    assert (plain, hash(plain), str(tc.check(plain))) == (PLACED, hash(PLACED), str(tc.check(PLACED)))
    assert "W" not in PLACED.remove("X <-> W").remove("W").positions


def test_the_stored_sample_opens():
    model = tc.read(Path(__file__).parents[1] / "samples/placed-model-2.json")
    assert model == tc.parse("X [measured]  X -> Y [beta=c]")
    assert (model.positions, model.labels) == ({"X": (0, -1.5), "Y": (2, 0.25)}, {"X": "X*"})


def test_svg_and_tikz_put_variables_where_they_were():
    drawing = tc.draw(PLACED, labels={"X": ""}, weights=False)
    assert is_a_scaled_copy(svg_texts(drawing), PLACES)
    nodes = re.findall(rf"at \({NUMBER}, ?{NUMBER}\) \{{\$(\w)\$\}}", tc.export(drawing, "tikz"))
    assert "x=0.7pt, y=-0.7pt" in tc.export(drawing, "tikz")
    assert is_a_scaled_copy({name: complex(float(x), float(y)) for x, y, name in nodes}, PLACES)


@settings(max_examples=25)
@given(st.lists(st.none() | st.tuples(*[st.sampled_from([0, 0.001, 1, 2, 500])] * 2), min_size=4, max_size=4))
def test_no_positions_make_variables_overlap(places):
    text = "".join(f'  {name} [pos="{at[0]},{at[1]}"]' for name, at in zip("XYZW", places, strict=True) if at)
    geometry = tc.draw(tc.parse(GRAPH + text))._geometry
    for one, other in combinations(geometry.centres, 2):
        gap = geometry.centres[one] - geometry.centres[other]
        assert (
            abs(gap.real) >= (geometry.widths[one] + geometry.widths[other]) / 2
            or abs(gap.imag) >= NODE_HEIGHT
        )


def test_an_arc_stands_for_a_written_latent_alone():
    model = tc.parse("X -> Y  X <-> Y  U [latent]  U -> {X Y}")
    assert len(svg_texts(tc.draw(model, arcs=False))) == 4
    assert set(svg_texts(model)) == {"X", "Y", "U"}
    assert set(svg_texts(tc.draw(model, arcs=True, weights=False))) == {"X", "Y", "U"}
    assert tc.export(tc.draw(model, arcs=True), "tikz").count(r"\draw[hidden cause]") == 1
    assert tc.parse(tc.export(tc.draw(model, arcs=True), "dagitty")) == model


def test_differences_can_go_unmarked():
    pair = tc.example("figure2a"), tc.example("figure2b")
    colours = [
        set(re.findall("#[0-9a-fA-F]{6}", tc.export(drawing, "svg")))
        for drawing in (tc.draw(pair[0]), tc.draw(*pair, differences=False), tc.draw(*pair))
    ]
    assert colours[0] == colours[1] < colours[2]


@pytest.mark.parametrize(
    ("labels", "latex"),
    [
        (["X*", "X^*", r"$X^\ast$"], "X^{*}"),
        (["Y_0", "Y₀", "Y_{0}"], "Y_{0}"),
        (["ξ", r"\xi"], r"\xi"),
        ([r"\tilde{X}", "X\u0303"], r"\tilde{X}"),
    ],
)
def test_a_label_is_set_as_mathematics(labels, latex):
    def bare(text):
        return re.sub(r"\\text|[{} ]", "", text)

    assert {bare(runs_latex(label_runs(label))) for label in labels} == {bare(latex)}


@needs("pdflatex", "pdftotext")
def test_labels_and_arcs_compile_and_bring_no_command(tmp_path):
    labels = dict(enumerate([*HOSTILE, "X*", "Y₀", "ξ", r"\hat{\beta}_{12}"]))
    model = tc.parse("0 <-> 1 [beta=2]  0 -> 1 -> {2 3 4 5}  2 -> {6 7 8 9}  6 -> {10 11 12 13}")
    drawing = tc.draw(model, arcs=True, labels=labels)
    tc.write(drawing, tmp_path / "out.tex", standalone=True)
    assert not re.search(r"\\input|\\def|\^\^", tc.export(drawing, "tikz"))
    assert "<b>&" in svg_texts(drawing)
    subprocess.run(["pdflatex", "-halt-on-error", "-no-shell-escape", "out.tex"], cwd=tmp_path, check=True)
    shown = subprocess.run(["pdftotext", "out.pdf", "-"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert "ξ" in shown and "input" in shown


def test_the_command_has_the_same_options(capsys):
    main(["draw", "bow", "instrument", "--arcs", "--label", "Y", "Y_0", "--no-differences", "--to", "tikz"])
    pair = tc.example("bow"), tc.example("instrument")
    drawing = tc.draw(*pair, arcs=True, labels={"Y": "Y_0"}, differences=False)
    assert capsys.readouterr().out.strip() == tc.export(drawing, "tikz").strip()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tc.draw(PLACED, labels={"Q": "q"}), "unknown variable"),
        (lambda: tc.draw(PLACED, labels=["X"]), "must map names to text"),
        (lambda: tc.draw(PLACED, labels={"X": "a\nb"}), "one line of text"),
        (lambda: tc.draw(PLACED, arcs="yes"), "True or False"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        call()


@pytest.mark.parametrize(("flags", "arcs"), [([], None), (["--arcs"], True), (["--no-arcs"], False)])
def test_the_command_draws_arcs_as_the_library_does(flags, arcs, tmp_path, capsys):
    (tmp_path / "model.txt").write_text(text := "X -> Y  X <-> Y")
    main(["draw", str(tmp_path / "model.txt"), *flags])
    assert capsys.readouterr().out == tc.export(tc.draw(tc.parse(text), arcs=arcs), "svg")
