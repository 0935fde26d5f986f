"""The editor in JupyterLab, as a user drives it."""

import os

import nbformat
import pytest
from playwright.sync_api import expect

import theorycheck as tc
from tests.editing.graphs import MEDIUM, SMALL, random_text
from tests.editing.lab import CHROMIUM, jupyter_lab, until

pytestmark = [
    pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs chromium"),
    pytest.mark.xdist_group("browser"),
]

ROW = 'X [exposure, pos="0,0"]  Y [outcome, pos="2,0"]  Z [pos="1,1.2"]  X -> Y'
BOW = "X [exposure]  Y [outcome]  H [latent]  H -> X [beta=p]  H -> Y [beta=q]  X -> Y [beta=c]"


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    with jupyter_lab(tmp_path_factory.mktemp("lab")) as lab:
        lab.open("import theorycheck as tc\neditor = tc.editor()\neditor")
        yield lab


@pytest.fixture
def lab(notebook):
    notebook.button("Move")
    notebook.load(ROW)
    yield notebook
    assert notebook.errors == []


def text_box(lab):
    return lab.control("The model's text")


def verdict(lab):
    lab.settled()
    return lab.editor.locator(".tc-verdict")


def test_variables_are_added_renamed_moved_and_deleted_with_the_mouse(lab):
    x, y = lab.middle("variable", "X")
    lab.page.mouse.dblclick(x, y + 120)
    expect(lab.control("Name")).to_be_focused()
    lab.page.keyboard.type("dose")
    lab.press("Enter")
    assert lab.model.positions["dose"] == pytest.approx((0, 1.2), abs=0.02)
    lab.drag(lab.middle("variable", "dose"), (x - 100, y + 60))
    assert lab.model.positions["dose"] == pytest.approx((-1, 0.6), abs=0.02)
    assert lab.middle("variable", "dose") == pytest.approx([x - 100, y + 60], abs=2)
    assert lab.model.positions["Y"] == (2, 0)
    lab.control("Kind").select_option("measured")
    lab.control("Label").fill("D*")
    lab.press("Enter")
    assert (lab.model.kinds["dose"], lab.model.labels) == ("measured", {"dose": "D*"})
    assert 'dose [measured, math="D*"]' in text_box(lab).input_value()
    lab.button("Delete")
    lab.button("Add variable")
    assert lab.model.variables == ("X", "Y", "Z", "V1")


def test_edges_and_arcs_are_drawn_reversed_and_deleted_with_the_mouse(lab):
    lab.button("Draw →")
    lab.drag(lab.middle("variable", "Z"), lab.middle("variable", "X"))
    lab.click("variable", "Z")
    lab.click("variable", "Y")
    lab.button("Draw ↔")
    lab.drag(lab.middle("variable", "X"), lab.middle("variable", "Y"))
    assert lab.model == tc.parse("Z -> {X Y}  X -> Y  X <-> Y")
    assert "X <-> Y" in text_box(lab).input_value()
    lab.button("Move")
    lab.click("edge", "Z", "Y")
    lab.button("Delete")
    lab.click("edge", "Z", "X")
    lab.button("Reverse")
    lab.click("arc", "X", "Y")
    lab.button("Delete")
    assert lab.model == tc.parse("X -> {Y Z}")


def test_weights_are_set_fixed_and_tied(lab):
    lab.click("variable", "Z")
    lab.control("Edge to").select_option("Y")
    lab.control("Weight").fill("2*a")
    lab.press("Enter")
    lab.click("edge", "X", "Y")
    lab.control("Tied to").select_option("Z → Y")
    assert lab.model == tc.parse('{X Z} -> Y [beta="2*a", tied]')
    lab.control("Tied to").select_option("none")
    lab.idle()
    lab.control("Fixed").click()
    assert lab.model == tc.parse('X -> Y [beta="2*a", fixed]  Z -> Y [beta="2*a"]')
    expect(lab.editor.locator(".tc-tag").first).to_have_text("2a (fixed)")


def test_a_refused_weight_stays_in_its_field_with_the_reason(lab):
    lab.click("edge", "X", "Y")
    lab.control("Weight").fill("2 +")
    lab.press("Enter")
    expect(lab.editor.locator(".tc-message")).to_contain_text("the weight of X -> Y")
    expect(lab.control("Weight")).to_have_value("2 +")
    assert lab.model == tc.parse(ROW)


def test_the_keyboard_alone_does_it_all(lab):
    lab.control("The graph").focus()
    lab.press("Tab", "e", "Tab", "Tab", "Enter")
    assert lab.model == tc.parse("X -> {Y Z}")
    lab.press("r", "f")
    assert lab.model == tc.parse("X -> Y  Z -> X [beta=1, fixed]")
    lab.press("Delete", "n")
    lab.page.keyboard.type("W")
    lab.press("Enter", "Escape", "l", "m", "y")
    x, y = lab.model.positions["W"]
    lab.press("ArrowDown", "ArrowDown", "b", "Shift+Tab", "Enter")
    assert lab.model == tc.parse("X -> Y  W [measured]  W <-> Z")
    assert lab.model.roles == {"X": ("exposure",), "W": ("outcome",)}
    assert lab.model.positions["W"] != (x, y)
    lab.press("Control+z")
    assert lab.model == tc.parse("X -> Y  W [measured]  Z")
    lab.press("Control+Shift+z")
    assert "H_W_Z" in lab.model.kinds
    # Jupyter would have taken "m" and "b" for its own commands.
    expect(lab.page.locator(".jp-Cell")).to_have_count(1)


def test_a_loop_asks_first(lab):
    def draw_back():
        lab.click("variable", "Y")
        lab.control("Edge to").select_option("X")
        expect(lab.editor.locator(".tc-message")).to_contain_text("makes a loop through X, Y")
        assert not lab.model.loops

    draw_back()
    lab.button("Cancel")
    expect(lab.editor.locator(".tc-message")).to_be_hidden()
    draw_back()
    lab.button("Make the loop")
    assert lab.model.loops == (("X", "Y"),)
    expect(verdict(lab)).to_contain_text("not identified with the graph known")


def test_text_and_picture_keep_in_step_and_a_mistake_loses_nothing(lab):
    text_box(lab).fill("# mine\nX [exposure] Y [outcome]\nZ -> X -> Y")
    assert lab.model == tc.parse("Z -> X -> Y") and lab.model.positions["Z"] == (1, 1.2)
    expect(lab.item("edge", "Z", "X")).to_have_count(1)
    text_box(lab).fill(broken := "# mine\nZ -> X -> Y [beta=")
    expect(lab.editor.locator(".tc-text-error")).to_contain_text("line 2")
    expect(lab.editor.locator(".tc-verdict")).to_be_hidden()
    lab.button("Add variable")
    expect(lab.editor.locator(".tc-message")).to_contain_text("the text has a mistake")
    assert lab.model == tc.parse("Z -> X -> Y") and text_box(lab).input_value() == broken
    lab.button("Undo")
    assert text_box(lab).input_value().endswith("Z -> X -> Y")
    lab.button("Undo")
    assert lab.model == tc.parse(ROW)
    lab.button("Redo")
    assert lab.model == tc.parse("Z -> X -> Y")


def test_a_no_shows_its_values_rival_and_remedies_and_one_click_cures_it(lab):
    lab.control("Example").select_option("bow")
    assert lab.model == tc.example("bow")
    lab.control("Exposure").select_option("X")
    lab.idle()
    lab.control("Outcome").select_option("Y")
    for words in ("with the graph known. It is c or c + q/p", "not identified with the graph unknown"):
        expect(verdict(lab)).to_contain_text(words)
    expect(verdict(lab).locator("img")).to_have_count(2)
    expect(lab.item("edge", "X", "Y")).to_have_attribute("aria-label", "X to Y; weight not identified")
    expect(lab.item("variable", "H")).to_have_attribute("aria-label", "H, latent; in a group")
    expect(lab.editor.locator(".tc-remedies li")).to_have_count(len(tc.remedies(tc.example("bow"), "X", "Y")))
    lab.editor.get_by_role("button", name="Apply: observe an instrument I that acts on X").click()
    assert lab.model == tc.example("bow").add("I -> X")
    for words in ("X on Y: identified with the graph known", "W[Y, I]/W[X, I]", "Σ[I, Y]/Σ[I, X]"):
        expect(verdict(lab)).to_contain_text(words)
    expect(lab.item("edge", "X", "Y")).to_have_attribute("data-weight", "holds")


def test_names_stay_text(lab):
    lab.load(BOW)
    for old, name in (("X", '<b>&"x'), ("H", "<img src=x onerror=alert(1)>$a$")):
        lab.click("variable", old)
        lab.control("Name").fill(name)
        lab.press("Enter")
        assert name in lab.model.kinds
        expect(lab.item("variable", name).locator("text")).to_have_text(name)
    expect(verdict(lab)).to_contain_text('<b>&\\"x')
    expect(lab.editor.locator(".tc-remedies")).to_contain_text("onerror")
    expect(lab.editor.locator("img[src=x], svg b, li b")).to_have_count(0)
    assert tc.parse(text_box(lab).input_value()) == lab.model


def test_a_slow_verdict_blocks_nothing_and_a_stale_one_is_not_shown(lab):
    expect(verdict(lab)).to_contain_text("identified")
    lab.run(
        "import time; stages = editor._worker._stages\n"
        "editor._worker._stages = [lambda asked: time.sleep(600)]"
    )
    lab.click("variable", "Z")
    lab.press("l", "m")
    assert lab.model.kinds["Z"] == "measured"
    expect(lab.editor.locator(".tc-state")).to_have_text("Working out the verdict…")
    expect(lab.editor.locator(".tc-verdict")).to_be_hidden()
    expect(lab.item("edge", "X", "Y")).to_have_attribute("data-weight", "")
    lab.run("editor._worker._stages = stages")
    lab.press("x")
    expect(verdict(lab)).to_contain_text("Effect of Z on Y")


@pytest.mark.parametrize(("theme", "width"), [("Dark", 480), ("Light", 1200)])
def test_no_label_overlaps_or_is_cut(lab, theme, width):
    lab.use_theme(theme)
    lab.page.set_viewport_size({"width": width, "height": 1500})
    for text in (SMALL, MEDIUM, random_text(30)):
        lab.load(text)
        lab.settled()
        assert lab.faults_of_layout() == []
        lab.item("variable", lab.model.variables[0]).focus()
        lab.press("ArrowLeft")
        assert lab.model.positions and lab.faults_of_layout() == []


def test_a_saved_notebook_shows_the_picture_and_verdict_and_nothing_came_from_elsewhere(lab):
    lab.load(BOW.replace("H", "wealth"))
    lab.settled()
    snapshot = lab.page.locator("[class^=theorycheck-]")
    expect(snapshot).to_contain_text("not identified with the graph known")
    expect(snapshot).to_be_hidden()
    lab.command("docmanager:save")
    until(lambda: "wealth" in (lab.folder / "editor.ipynb").read_text())
    widget, saved = nbformat.read(lab.folder / "editor.ipynb", as_version=4).cells[0].outputs
    assert "application/vnd.jupyter.widget-view+json" in widget.data
    assert 'alt="Causal graph with wealth -&gt; X' in saved.data["text/html"]
    assert "not identified" in saved.data["text/html"]
    assert [url for url in lab.requests if not url.removeprefix("blob:").startswith(lab.info["url"])] == []
