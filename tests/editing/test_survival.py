"""A drawing outlives its cell, its kernel and its page, in JupyterLab."""

import shutil

import pytest
from playwright.sync_api import expect

import theorycheck as tc
from tests.editing.lab import HELD_MILLISECONDS, IN_BROWSER, until

pytestmark = IN_BROWSER

CELL = "import theorycheck as tc\neditor = tc.editor()\neditor"
FIRST = tc.parse("X -> Y")


@pytest.fixture
def lab(server):
    yield server
    server.editor = server.page.locator(".tc-editor").first
    server.shut_down()


def draw(lab, name):
    """Add a cause of X beside it. Returns all that must come back."""
    x, y = lab.middle("variable", "X")
    lab.page.mouse.dblclick(x - 130, y, delay=HELD_MILLISECONDS)
    lab.page.keyboard.type(name)
    lab.press("Enter")
    lab.control("Edge to").select_option("X")
    return whole(lab.model)


def whole(model):
    return model, model.variables, dict(model.positions), dict(model.roles)


def offer(lab):
    return lab.editor.get_by_role("button", name="Restore drawing")


def restored(lab):
    assert lab.model == FIRST and not lab.model.positions
    lab.button("Restore drawing")
    expect(offer(lab)).to_be_hidden()
    return whole(lab.model)


def save(lab, *words):
    """Press Ctrl+S in the editor, and wait for the file to have the words."""
    lab.page.keyboard.press("Control+s")
    until(lambda: all(word in str(lab.saved()).replace("</b>", "") for word in words))


def test_draw_save_reload_edit_save_restart(lab):
    lab.open(CELL, name="whole.ipynb")
    expect(offer(lab)).to_be_hidden()
    drawn = draw(lab, "lottery")
    save(lab, "lottery -> X", "identified with the graph known")
    lab.run_all()
    assert restored(lab) == drawn
    # The file has this drawing already, from the first editor.
    save(lab, "lottery -> X", lab.value("editor._snapshot_id"))

    lab.visit("whole.ipynb")
    assert whole(lab.model) == drawn
    lab.click("variable", "lottery")
    lab.press("l")
    lab.control("Edge to").select_option("Y")
    # Neither the name nor the verdict has reached the page when the key is pressed.
    lab.click("variable", "lottery")
    lab.control("Name").fill("wealth")
    save(lab, "wealth -> Y", "not identified with the graph known")
    (saved,) = lab.saved()
    assert tc.parse(saved["text/plain"]) == lab.model and "lottery" not in str(saved)
    drawn = whole(lab.model)

    lab.restart()
    expect(lab.editor.locator(".tc-kernel")).to_contain_text("Run the cell again")
    lab.editor.get_by_role("button", name="Add variable").click(delay=HELD_MILLISECONDS)
    expect(lab.editor).not_to_contain_text("Working out the verdict")
    lab.run_all()
    lab.command("docmanager:save")
    until(lambda: "wealth -> Y" not in str(lab.saved()))

    lab.shut_down()
    lab.visit("whole.ipynb")
    lab.run_all()
    assert restored(lab) == drawn


def test_an_unsaved_drawing_and_its_half_typed_text_outlive_a_new_one(lab):
    lab.open(CELL, name="unsaved.ipynb")
    drawn = draw(lab, "first")
    lab.control("The model's text").fill(broken := "# mine\nfirst -> X ->")
    lab.idle()
    lab.visit("unsaved.ipynb")
    lab.run_all()
    second = draw(lab, "second")
    lab.run_all()
    assert restored(lab) == second
    lab.control("Earlier drawings").select_option(index=1)
    assert whole(lab.model) == drawn and lab.control("The model's text").input_value() == broken
    expect(lab.editor.locator(".tc-text-error")).to_contain_text("line 2")


def test_editors_and_notebooks_keep_their_own_drawings(lab):
    cells = (CELL, CELL, "editor, other = tc.editor(), tc.editor()\ndisplay(editor, other)")
    editors = lab.page.locator(".tc-editor")
    lab.page.set_viewport_size({"width": 1200, "height": 5000})
    lab.open(*cells, name="several.ipynb")
    for index in (0, 3):
        lab.editor = editors.nth(index)
        lab.control("The model's text").fill(f"in{index} -> Y")
        lab.idle()
    lab.run_all()
    for index in range(4):
        lab.editor = editors.nth(index)
        lab.settled()
        expect(offer(lab)).to_be_visible(visible=index in (0, 3))
        expect(lab.control("Earlier drawings")).to_be_hidden()
        if index in (0, 3):
            lab.button("Restore drawing")
            expect(lab.control("The model's text")).to_have_value(f"in{index} -> Y")
    lab.shut_down()
    lab.editor = editors.first
    lab.open(*cells, name="copy.ipynb")
    expect(editors).to_have_count(4)
    expect(lab.page.get_by_role("button", name="Restore drawing")).to_have_count(0)
    lab.page.set_viewport_size({"width": 1200, "height": 1500})


@pytest.mark.parametrize("minor", [4, 5])
def test_a_saved_drawing_goes_with_its_notebook_to_another_machine(lab, minor):
    lab.open(f"# {minor}\n{CELL}", name=f"here{minor}.ipynb", minor=minor)
    drawn = draw(lab, "travel")
    save(lab, "travel -> X", "identified with the graph known")
    lab.shut_down()
    shutil.rmtree(lab.folder / "data/theorycheck")
    shutil.copy(lab.folder / f"here{minor}.ipynb", lab.folder / f"there{minor}.ipynb")
    lab.visit(f"there{minor}.ipynb")
    expect(lab.page.get_by_text("run its cell to edit the drawing")).to_be_visible()
    lab.run_all()
    assert restored(lab) == drawn


def test_a_file_that_changed_on_disk_is_left_and_the_editor_says_so(lab):
    lab.open(CELL.replace("editor()", "editor(path='kept.dag')"), name="path.ipynb")
    drawn = draw(lab, "mine")
    assert whole(tc.read(lab.folder / "kept.dag")) == drawn
    lab.run_all()
    assert whole(lab.model) == drawn
    expect(offer(lab)).to_be_hidden()
    (lab.folder / "kept.dag").write_text("theirs -> X")
    lab.click("variable", "mine")
    lab.press("m")
    expect(lab.editor.locator(".tc-faults")).to_contain_text("has changed on disk")
    assert (lab.folder / "kept.dag").read_text() == "theirs -> X"
    assert tc.read(lab.folder / "kept-2.dag") == lab.model
