"""The editor's side in Python, with no page."""

import subprocess
import sys

import pytest
from hypothesis import given, settings, strategies as st

import theorycheck as tc
from tests.editing.graphs import MEDIUM
from theorycheck.editing.answers import verdicts
from theorycheck.editing.picture import key_of
from theorycheck.editing.session import Session
from theorycheck.formats.graphs.examples import EXAMPLES

NAMES = st.sampled_from(["X", "Y", "M", "V1", "H_X_Y", '<b>&"x', "latent"])
PAIRS = st.lists(NAMES, min_size=2, max_size=2)
GESTURES = st.fixed_dictionaries(
    {
        "do": st.sampled_from(
            [
                "add",
                "rename",
                "move",
                "kind",
                "role",
                "connect",
                "connect",
                "delete",
                "reverse",
                "weigh",
                "fix",
                "tie",
                "gaussian",
                "variance",
                "covary",
            ]
        ),
        "type": st.sampled_from(["variable", "edge", "arc"]),
        "name": NAMES,
        "ends": PAIRS,
        "to": st.none() | PAIRS,
        "text": NAMES | st.sampled_from(["", "0", "1/2", "-1"]),
        "at": st.tuples(st.integers(0, 200), st.integers(0, 200)),
        "kind": st.sampled_from(["observed", "measured", "latent"]),
        "role": st.sampled_from(["exposure", "outcome"]),
        "mark": st.sampled_from(["gaussian", "gaussian_error"]),
        "of": st.sampled_from(["noise", "error"]),
        "on": st.booleans(),
        "feedback": st.booleans(),
    }
)


@settings(max_examples=60)
@given(st.lists(GESTURES, min_size=8, max_size=20))
def test_after_any_gestures_the_text_is_the_model_and_undo_retraces_them(gestures):
    session = Session(tc.parse("X -> M -> Y  X -> Y  X <-> Y"))
    models = [session.model]
    for gesture in gestures:
        try:
            session.apply(gesture)
            models.append(session.model)
        except tc.TheoryCheckError:
            assert session.model is models[-1]
        if session.model is None:
            assert session.step.text == ""
            continue
        typed = tc.parse(session.step.text)
        assert (typed, typed.roles) == (session.model, session.model.roles)
    for model in models[::-1]:
        assert session.model is model
        session.apply({"do": "undo"})
    assert not session.can_undo


def test_renaming_keeps_every_mark_and_renames_what_was_made_up():
    session = Session(tc.parse(MEDIUM))
    session.apply({"do": "rename", "name": "sleep", "text": " rest "})
    session.apply({"do": "rename", "name": "health", "text": "vigour"})
    expected = tc.parse(MEDIUM.replace("sleep", "rest").replace("health", "vigour"))
    assert (session.model, session.model.roles) == (expected, expected.roles)


def test_renaming_keeps_the_assumptions():
    text = (
        '{0} [measured, gaussian, gaussian_error]; {0} <-> M [beta=1, fixed]; assume="error({0}) == var({0})"'
    )
    session = Session(tc.parse(text.format("A")))
    session.apply({"do": "rename", "name": "A", "text": "Z"})
    assert session.model == tc.parse(text.format("Z"))


def test_a_variance_that_is_typed_is_the_whole():
    session = Session(tc.parse("X -> Y [beta=1, fixed]"))
    session.apply({"do": "text", "text": session.step.text.replace("}", 'X <-> Y; assume="var(Y) == 1" }')})
    assert session.model.bidirected == {frozenset("XY")}


def test_a_variable_dropped_on_another_moves_aside_and_the_rest_stay():
    session = Session(tc.parse('A [pos="0,0"]  B [pos="1,0"]  C [pos="0,1"]'))
    session.apply({"do": "move", "name": "C", "at": [100, 0]})
    places = session.step.picture.positions
    assert (places["A"], places["B"]) == ((0, 0), (1, 0)) and 0.5 < abs(complex(*places["C"]) - 1) < 0.8


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_edge_is_marked_as_the_checker_has_it(name):
    model = tc.example(name)
    report = tc.check(model, given="graph")
    assert verdicts(model).weights == {key_of(e): report.weight_identified(*e).status for e in model.edges}


def test_the_model_can_be_set_and_followed():
    editor, seen = tc.editor(), []
    editor.observe(lambda change: seen.append(change.new), "model")
    editor.model = model = tc.parse('X [pos="1,2", outcome]  X -> Y')
    assert editor.model is model and seen == [model] and editor._view["outcome"] == "X"
    with pytest.raises(tc.TheoryCheckError, match="expected a Model"):
        editor.model = "X -> Y"
    with pytest.raises(tc.LimitError, match="variables to draw"):
        editor.model = tc.Model(variables=range(400))
    assert editor.model is model


def test_without_the_extra_the_editor_says_what_to_install():
    script = "import sys; sys.modules['anywidget'] = None; from theorycheck import *; editor()"
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "the editor needs anywidget: pip install 'theorycheck[notebook]'" in error
