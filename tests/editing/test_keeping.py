"""Files and drafts, with no page."""

import json
import os
from pathlib import Path

import pytest

import theorycheck as tc
from tests.editing.graphs import MEDIUM
from theorycheck.editing.keeping import Draft, Drafts
from theorycheck.editing.session import Session
from theorycheck.editing.widget import python_code

MOVE = {"do": "move", "name": "X", "at": [300, 100]}


def whole(model):
    return model, dict(model.positions), dict(model.roles), dict(model.labels)


@pytest.mark.parametrize("name", ["model.dag", "model.dot", "model.json", "model"])
def test_every_change_is_saved_and_the_file_goes_before_the_code(tmp_path, name):
    editor = tc.editor(path=(path := tmp_path / name))
    assert tc.read(path) == editor.model == tc.parse("X -> Y")
    editor.model = tc.parse(MEDIUM).add('X [math="X*"]')
    editor._take(MOVE)
    assert whole(tc.editor(tc.example("bow"), path=path).model) == whole(editor.model)
    editor.model = None
    assert tc.editor(path=path).model is None and os.listdir(tmp_path) == [name]


def test_a_file_keeps_its_comments_and_is_not_written_until_a_change(tmp_path):
    (path := tmp_path / "model.dag").write_text(text := '# why\nX -> "#1"  # and how\n')
    editor = tc.editor(path=path)
    assert path.read_text() == text
    editor._take({"do": "add", "name": "V1", "at": None})
    assert path.read_text().startswith("# why\n# and how\ndag {") and tc.read(path) == editor.model


def test_neither_version_of_a_changed_file_is_lost(tmp_path):
    editor = tc.editor(path=(path := tmp_path / "model.dag"))
    path.write_text("theirs -> X")
    (tmp_path / "model-2.dag").write_text("older")
    with pytest.raises(tc.TheoryCheckError, match=r"changed on disk.*model-3\.dag"):
        editor.model = tc.parse("mine -> X")
    editor._take(MOVE)
    assert "changed on disk" in editor._view["faults"]
    assert (path.read_text(), (tmp_path / "model-2.dag").read_text()) == ("theirs -> X", "older")
    assert whole(tc.read(tmp_path / "model-3.dag")) == whole(editor.model)


def test_a_file_that_cannot_be_written_is_tried_again(tmp_path):
    path = tmp_path / "gone/model.dag"
    with pytest.raises(tc.TheoryCheckError, match=r"cannot write .*model\.dag"):
        tc.editor(path=path)
    path.parent.mkdir()
    editor = tc.editor(path=path)
    path.parent.rename(tmp_path / "away")
    editor._take(MOVE)
    assert "cannot write" in editor._view["faults"] and editor.model.positions["X"] == (3, 1)
    (tmp_path / "away").rename(path.parent)
    editor._take({"do": "kind", "name": "X", "kind": "measured"})
    assert not editor._view["faults"] and whole(tc.read(path)) == whole(editor.model)


@pytest.mark.parametrize(
    ("name", "text"),
    [("m.R", "m <- 'y ~ x'"), ("m.txt", "y ~ x"), ("m.txt", "from,to\nx,y"), ("m.dag", "X -> -> Y")],
)
def test_a_file_that_the_editor_would_spoil_is_refused(tmp_path, name, text):
    (path := tmp_path / name).write_text(text)
    with pytest.raises(tc.TheoryCheckError, match=r"cannot keep|line 1"):
        tc.editor(path=path)
    assert path.read_text() == text


def test_a_draft_follows_its_renamed_notebook_and_a_damaged_one_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path))
    (old := tmp_path / "Untitled.ipynb").write_text(json.dumps({"cells": [{"id": "a"}]}))
    Drafts(str(old), "a", "code", 1).keep(draft := Draft.of(Session(tc.example("bow")).step))
    new = tmp_path / "paper.ipynb"
    assert Drafts(str(new), "a", "code", 1).earlier == []
    old.rename(new)
    assert Drafts(str(new), "a", "other code", 1).earlier == [draft]
    (path,) = tmp_path.glob("theorycheck/drawings/*/*.json")
    path.write_text("{")
    assert path.name in Drafts(str(new), "a", "code", 1).faults[0]


def test_a_stored_draft_opens():
    draft = Draft.from_data(json.loads((Path(__file__).parents[1] / "samples/draft-1.json").read_text()))
    session = Session(None)
    session.restore(draft.model, draft.text)
    assert session.model == tc.parse("X -> Y [beta=2, fixed]  X <-> Y") and session.step.text == draft.text
    assert session.model.positions == {"X": (3, 1), "Y": (0, 1)} and session.model.roles["X"] == ("exposure",)


def test_a_name_that_is_retyped_in_each_of_its_places_keeps_its_position():
    session = Session(tc.parse('A [pos="0,0"]  B [pos="3,0", latent]  C [pos="0,2"]  A -> B -> C'))
    for place in range(3):
        for name in ("", "m", "mi", "mid"):
            names = [*["mid"] * place, name, "B", "B"]
            session.apply({"do": "text", "text": "{} [latent]\nA -> {};\n{} -> C".format(*names)})
    assert session.model.positions == {"A": (0, 0), "mid": (3, 0), "C": (0, 2)}


@pytest.mark.parametrize("name", ["plain", 'a"""b', "back\\slash", "it's"])
def test_python_code_gives_the_model_back(name):
    model = tc.Model([(name, "Y")]).add('Y [outcome, pos="1,2"]')
    assert whole(eval(python_code(model))) == whole(model)  # noqa: S307
