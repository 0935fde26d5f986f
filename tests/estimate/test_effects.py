"""Confidence sets for effects, and controls, with the graph unknown."""

import json
import math
import pickle

import numpy as np
import pytest

import theorycheck as tc
from theorycheck.estimate.effects import joined


@pytest.fixture(scope="module")
def chain():
    e = np.random.default_rng(0).exponential(size=(4, 3000))
    a = e[0] + 2 * e[3]
    b = 0.8 * a + e[1] - e[3]
    return {"A": a, "B": b, "C": -0.5 * b + e[2] + e[3], "K": e[3]}


@pytest.fixture(scope="module")
def fitted(chain):
    return tc.fit(chain, "ur", controls=["K"])


def test_controls_take_a_confounder_out(fitted):
    assert {(e.parent, e.child): e.weight for e in fitted.edges} == pytest.approx(
        {("A", "B"): 0.8, ("B", "C"): -0.5}, abs=0.05
    )
    assert fitted.to_dict()["controls"] == ["K"] and "with K partialled out" in str(fitted)


def test_the_set_for_one_edge_holds_its_interval_and_a_path_follows_the_delta_method(fitted):
    first, second = fitted.edges
    ((low, high),), (value,) = fitted.effect("A", "B").intervals, fitted.effect("A", "B").values
    assert low - 1e-6 < first.interval[0] < first.interval[1] < high + 1e-6 < low + 0.1
    assert type(value) is float and value == pytest.approx(first.weight)
    path = fitted.effect("A", "C")
    apart = math.hypot(first.weight * second.standard_error, second.weight * first.standard_error)
    assert path.standard_errors == (pytest.approx(apart, rel=0.15),)
    assert path.intervals[0][0] < -0.4 < path.intervals[0][1]


def test_an_estimate_is_not_worded_as_a_verdict_and_is_saved_and_verified(fitted):
    effect = pickle.loads(pickle.dumps(fitted)).effect("A", "C")
    assert "identified" not in f"{effect} {effect!r}" and "95%" in effect._repr_mimebundle_()["text/html"]
    saved = json.loads(json.dumps(effect.to_dict(), allow_nan=False))
    assert saved["intervals"] == [list(effect.intervals[0])]
    assert tc.verify(saved).status == "holds" and tc.verify(saved).unchecked
    assert tc.verify(saved | {"intervals": [[5, None]]}).status == "fails"


@pytest.mark.parametrize(
    "controls, message", [(["k"], "unknown control 'k'"), (["K", "D"], "the controls explain all of 'A'")]
)
def test_bad_controls_are_named(chain, controls, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        tc.fit(chain | ({"D": chain["A"] - chain["K"]} if "D" in controls else {}), "ur", controls=controls)


def test_intervals_are_joined():
    assert joined([(3, 4), (-math.inf, 1), (0, 2), (3.2, 3.5)]) == ((-math.inf, 2), (3, 4))
