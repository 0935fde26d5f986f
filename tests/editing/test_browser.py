"""The editor in JupyterLab, as a user drives it."""

import nbformat
import pytest
from playwright.sync_api import expect

import theorycheck as tc
from tests.editing.graphs import MEDIUM, SMALL, random_text
from tests.editing.lab import HELD_MILLISECONDS, IN_BROWSER, until

pytestmark = IN_BROWSER

ROW = 'X [exposure, pos="0,0"]  Y [outcome, pos="2,0"]  Z [pos="1,1.2"]  X -> Y'
BOW = "X [exposure]  Y [outcome]  H [latent]  H -> X [beta=p]  H -> Y [beta=q]  X -> Y [beta=c]"


@pytest.fixture(scope="module")
def notebook(server):
    server.open("import theorycheck as tc\neditor = tc.editor()\neditor")
    return server


@pytest.fixture
def lab(notebook):
    notebook.button("Move")
    notebook.load(ROW)
    yield notebook
    errors, notebook.errors[:] = list(notebook.errors), []
    assert errors == []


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
    lab.control("Fixed").click(delay=HELD_MILLISECONDS)
    assert lab.model == tc.parse('X -> Y [beta="2*a", fixed]  Z -> Y [beta="2*a"]')
    expect(lab.editor.locator(".tc-tag").first).to_have_text("2a (fixed)")


def test_assumptions_are_stated_and_taken_back(lab):
    def enter(field, text):
        lab.control(field).fill(text)
        lab.press("Enter")
        lab.idle()

    # The field is there while nothing is selected.
    lab.click("variable", "Z")
    lab.press("Escape")
    enter("Add a constraint", "beta(X -> Y) > 0")
    expect(lab.control("Add a constraint")).to_have_value("")
    lab.click("variable", "X")
    expect(lab.control("Gaussian error")).to_be_hidden()
    lab.control("Gaussian noise").click()
    lab.control("Kind").select_option("measured")
    lab.control("Gaussian error").click()
    enter("Error variance", "s")
    enter("Noise variance", "var(Y)")
    lab.control("Confounded with").select_option("Y")
    enter("Known covariance", "rho")
    assert lab.model == tc.parse(
        "Z; X [measured, gaussian, gaussian_error]; X -> Y; X <-> Y [beta=rho, fixed]\n"
        'assume="beta(X -> Y) > 0; error(X) == s; var(X) == var(Y)"'
    )
    lab.button("Delete")
    lab.click("variable", "Y")
    expect(lab.control("Noise variance")).to_have_value("var(X)")
    enter("Noise variance", "-1")
    expect(lab.editor.locator(".tc-message")).to_contain_text("a variance is not negative")
    enter("Noise variance", "")
    lab.click("variable", "X")
    lab.control("Gaussian noise").click()
    assert lab.model == tc.parse(
        'Z; X [measured, gaussian_error]; X -> Y; assume="beta(X -> Y) > 0; error(X) == s"'
    )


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
    assert lab.model.bidirected == {frozenset("WZ")}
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
    for words in (
        "with the graph known: it is c or c + q/p",
        "model is not identified with the graph unknown",
    ):
        expect(verdict(lab)).to_contain_text(words)
    expect(verdict(lab).locator("img")).to_have_count(1)
    expect(lab.item("edge", "X", "Y")).to_have_attribute("aria-label", "X to Y; weight not identified")
    expect(lab.item("variable", "H")).to_have_attribute("aria-label", "H, latent; in a group")
    expect(lab.editor.locator(".tc-remedies li")).to_have_count(len(tc.remedies(tc.example("bow"), "X", "Y")))
    lab.editor.get_by_role("button", name="Apply: observe an instrument I that acts on X").click(
        delay=HELD_MILLISECONDS
    )
    assert lab.model == tc.example("bow").add("I -> X")
    for words in (
        "X on Y is identified with the graph known",
        "from covariances alone",
        "cov(I, Y)/cov(I, X)",
    ):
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
        "import time; from theorycheck.editing import worker; verdicts = worker.verdicts\n"
        "worker.verdicts = lambda model: time.sleep(600)"
    )
    lab.click("variable", "Z")
    lab.press("l", "m")
    assert lab.model.kinds["Z"] == "measured"
    expect(lab.editor.locator(".tc-state")).to_have_text("Working out the verdict…")
    expect(lab.editor.locator(".tc-verdict")).to_be_hidden()
    expect(lab.item("edge", "X", "Y")).to_have_attribute("data-weight", "")
    lab.run("worker.verdicts = verdicts")
    lab.press("x")
    expect(verdict(lab)).to_contain_text("The effect of Z on Y")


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


def test_a_click_or_a_drag_that_follows_typing_takes_effect(lab):
    lab.click("edge", "X", "Y")
    lab.control("Weight").fill("0.5")
    lab.control("Fixed").click(delay=3 * HELD_MILLISECONDS)
    assert lab.model == tc.parse("X -> Y [beta=0.5, fixed]  Z")
    lab.control("Weight").fill("3")
    lab.button("Reverse")
    assert lab.model == tc.parse("Y -> X [beta=3, fixed]  Z")
    lab.button("Draw →")
    lab.button("Add variable")
    start, end = lab.middle("variable", "V1"), lab.middle("variable", "Z")
    lab.page.keyboard.type("dose")
    lab.drag(start, end)
    assert lab.model == tc.parse("Y -> X [beta=3, fixed]  dose -> Z")
    expect(lab.editor.locator(".tc-message")).to_be_hidden()
    lab.button("Move")
    lab.click("variable", "Z")
    lab.control("Name").fill("W")
    lab.button("Delete")
    assert lab.model == tc.parse("Y -> X [beta=3, fixed]  dose")


def test_a_refusal_outlives_the_click_that_followed_it(lab):
    lab.click("variable", "Z")
    lab.control("Name").fill("X")
    lab.button("Arrange")
    expect(lab.editor.locator(".tc-message")).to_contain_text("already a variable 'X'")


def test_positions_stay_while_the_text_is_typed(lab):
    text_box(lab).fill('dag {\nA [pos="0,0"]\nB [pos="2,0"]\nC [pos="1,1"]\nA -> B -> C\n}')
    x, y = lab.middle("variable", "C")
    lab.drag((x, y), (x + 100, y))
    positions = dict(lab.model.positions)
    assert positions["C"] == pytest.approx((2, 1), abs=0.02)
    text_box(lab).press("End")
    lab.press("Space")
    assert lab.model.positions == positions
    text_box(lab).fill(text_box(lab).input_value().replace("B", "middle").replace('pos="0,0"', 'pos="0,1"'))
    assert lab.model.positions["A"] == (0, 1) and lab.model.positions["C"] == positions["C"]
    assert lab.model.positions["middle"] == positions["B"]


@pytest.mark.parametrize("interruption", ["nothing", "tool", "edge", "outside"])
def test_an_edge_that_was_begun_is_given_up(lab, interruption):
    lab.button("Draw →")
    lab.click("variable", "Z")
    x, y = lab.middle("variable", "Z")
    {
        "nothing": lambda: lab.page.mouse.click(x - 150, y, delay=HELD_MILLISECONDS),
        "tool": lambda: lab.button("Move"),
        "edge": lambda: lab.click("edge", "X", "Y"),
        "outside": lambda: lab.page.locator(".cm-content").first.click(),
    }[interruption]()
    lab.click("variable", "Y")
    assert lab.model == tc.parse(ROW)


def test_keys_go_where_the_focus_is_seen(lab):
    lab.click("variable", "Z")
    lab.editor.get_by_text("Box: observed").first.click(delay=HELD_MILLISECONDS)
    lab.press("m", "x")
    assert lab.model.kinds["Z"] == "measured" and lab.model.roles["Z"] == ("exposure",)
    # The button that had the focus is gone, and then one is disabled.
    lab.button("Delete")
    lab.press("x", "m")
    lab.button("Undo")
    lab.button("Redo")
    lab.press("x", "m")
    expect(lab.page.locator(".jp-CodeCell .tc-editor")).to_have_count(1)


def test_a_name_can_be_typed_while_the_kernel_is_busy(lab, tmp_path):
    x, y = lab.middle("variable", "X")
    gate = tmp_path / "gate"
    lab.kernel.execute(
        f"import os, time\nwith editor._guard:\n    open({f'{gate}.in'!r}, 'w').close()\n"
        f"    while not os.path.exists({str(gate)!r}): time.sleep(0.05)"
    )
    until(gate.with_suffix(".in").exists)
    lab.page.mouse.dblclick(x, y + 120, delay=HELD_MILLISECONDS)
    lab.page.keyboard.type("anna_nn\n")
    expect(lab.editor.locator(".tc-kernel")).to_contain_text("While a cell runs")
    gate.touch()
    assert lab.model.variables == ("X", "Y", "Z", "anna_nn")
    expect(lab.control("Name")).to_have_value("anna_nn")
    expect(lab.editor.locator(".tc-kernel")).to_be_hidden()


def fits_and_shows_its_mistake(lab, text):
    lab.page.set_viewport_size({"width": 1200, "height": 800})
    text_box(lab).fill(text)
    lab.idle()
    pane, canvas = (lab.editor.locator(name) for name in (".tc-scroller", ".tc-canvas"))
    fitting = canvas.bounding_box()
    assert fitting["height"] <= pane.bounding_box()["height"] < 600
    assert fitting["width"] <= pane.bounding_box()["width"]
    for _ in range(4):
        lab.button("Zoom in")
    assert canvas.bounding_box()["height"] > 2.5 * fitting["height"] and pane.bounding_box()["height"] < 600
    lab.button("Fit")
    assert canvas.bounding_box()["height"] == fitting["height"]
    lines = text.split("\n")
    text_box(lab).fill("\n".join([*lines[:7], "a -> b [beta=]", *lines[8:]]))
    expect(lab.editor.locator(".tc-text-error")).to_contain_text("line 8")
    expect(lab.editor.locator(".tc-text-error")).to_be_in_viewport(ratio=0.9)
    expect(lab.editor.locator(".tc-numbers mark")).to_have_text("8")
    expect(lab.editor.locator(".tc-numbers mark")).to_be_in_viewport()
    lab.page.set_viewport_size({"width": 1200, "height": 1500})


def test_a_tall_graph_fits_the_pane_and_its_mistake_is_in_view(lab):
    lines = [f'V{i} [pos="{i % 3},{i}"]' for i in range(40)] + [f"V{i} -> V{i + 1}" for i in range(39)]
    fits_and_shows_its_mistake(lab, "\n".join(lines))


def test_so_does_a_published_graph(outside, lab):
    fits_and_shows_its_mistake(lab, (outside / "graphs/dagitty/sebastiani_2005.txt").read_text())


def test_the_canvas_can_be_empty(lab):
    for name in "XYZ":
        lab.click("variable", name)
        lab.press("Delete")
    assert lab.model is None and text_box(lab).input_value() == ""
    expect(verdict(lab)).to_contain_text("The canvas is empty")
    lab.control("The graph").dblclick(delay=HELD_MILLISECONDS)
    assert lab.model.variables == ("V1",)
    text_box(lab).fill("")
    assert lab.model is None


def test_the_model_is_copied_as_python(lab):
    lab.click("edge", "X", "Y")
    lab.control("Weight").fill("2")
    lab.button("Copy as Python")
    expect(lab.editor).to_contain_text("Copied")
    copied = lab.value(lab.page.evaluate("navigator.clipboard.readText()"))
    assert copied == lab.model == tc.parse("X -> Y [beta=2]  Z")
    assert (copied.positions, copied.roles) == (lab.model.positions, lab.model.roles)


def test_a_saved_notebook_shows_the_picture_and_verdict_and_nothing_came_from_elsewhere(lab):
    lab.load(BOW.replace("H", "wealth"))
    lab.settled()
    snapshot = lab.page.locator("[class^=theorycheck-]")
    expect(snapshot).to_contain_text("not identified with the graph known")
    expect(snapshot).to_be_hidden()
    lab.command("docmanager:save")
    until(lambda: "wealth" in (lab.folder / "editor.ipynb").read_text())
    widget, picture, saved = nbformat.read(lab.folder / "editor.ipynb", as_version=4).cells[0].outputs
    assert "application/vnd.jupyter.widget-view+json" in widget.data
    assert "<title>Causal graph with wealth -&gt; X" in picture.data["image/svg+xml"]
    assert "not identified" in saved.data["text/html"]
    assert [url for url in lab.requests if not url.removeprefix("blob:").startswith(lab.info["url"])] == []
