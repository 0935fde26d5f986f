"""Gaussian marks, known variances, errors and covariances: stating, changing, storing and simulating them."""

import pickle
from pathlib import Path

import networkx
import numpy as np
import pytest
import sympy
from scipy.stats import kurtosis

import theorycheck as tc
from theorycheck.models.constraints import Constraint, Constraints
from theorycheck.models.model import build_model, gaussian_errors, with_gaussian

TEXT = """
X [gaussian]; W [measured, gaussian_error]; F [latent]
W -> X -> F -> Y; X <-> Y [beta=rho, fixed]
assume="error(W) == s; var(F) == 0; var(X) > x0 * var(Y)"
"""
MODEL = tc.parse(TEXT)
SAMPLES = Path(__file__).parents[1] / "samples"


def test_the_marks_are_part_of_the_model():
    assert (MODEL.gaussian, gaussian_errors(MODEL), dict(MODEL.roles)) == ({"X"}, {"W"}, {})
    assert {"rho", "s", "x0"} < set(map(str, MODEL.symbols))
    plain = with_gaussian(MODEL, (), ())
    assert plain == MODEL.remove("X [gaussian]; W [gaussian_error]") != MODEL
    assert len({plain, MODEL, plain.add("X [gaussian]; W [gaussian_error]")}) == 2
    built = tc.Model([("W", "X")], measured=["W"], gaussian=["X"], gaussian_error=["W"])
    assert built == tc.parse("W [measured, gaussian_error]; X [Gaussian=yes]; W -> X")


def test_changes_keep_what_they_do_not_name():
    assert MODEL.subs(s=1, rho=2, x0="s") == tc.parse(
        TEXT.replace("== s", "== 1").replace("rho", "2").replace("x0", "s")
    )
    assert MODEL.add("Y <-> X [beta=3]") == MODEL.subs(rho=3)
    assert MODEL.remove("Y <-> X [fixed]") == tc.parse(TEXT.replace(", fixed", ""))
    exact = MODEL.remove("W [measured]")
    assert not gaussian_errors(exact)
    assert "error(W) == s went with" in exact.notices[0]
    with pytest.raises(tc.TheoryCheckError, match="not negative"):
        MODEL.subs(s=-1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("X -> Y\nX [gaussian_error]", "line 2.*X is marked gaussian_error, but is not measured"),
        ("X [gausian]", "did you mean 'gaussian'"),
        ("X -> Y [gaussian]", "marks a variable, not an edge"),
        ("X <-> Y [fixed]", "line 1.*X <-> Y is fixed, but has no weight"),
        ('X -> Y\nassume="error(X) == 1"', "line 2.*X, which is not measured"),
        ('X -> Y [beta=a]\nassume="a > 0"', r"line 2.*as in beta\(X -> Y\) > 0"),
        ('X -> Y\nassume="X > 0"', "on no parameter"),
        ('X -> Y\nassume="var(X) == Y"', r"line 2.*Y is a variable: write var\(Y\)"),
        ('X -> Y; Z -> Y [beta=b]\nassume="beta(X -> Y) > b"', r"line 2.*write beta\(Z -> Y\)"),
    ],
)
def test_bad_input_is_refused(text, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        tc.parse(text)


@pytest.mark.parametrize("form", ["dagitty", "dot", "json"])
def test_every_format_keeps_them(form, tmp_path):
    tc.write(MODEL, path := tmp_path / "model", form)
    for model in (tc.read(path), tc.read(SAMPLES / f"assumed-model-3.{form}")):
        assert (model, model.notices) == (MODEL, ())
    assert tc.read(path, weights=False) == MODEL


@pytest.mark.parametrize(
    "text",
    ["X [gaussian]", 'X [measured]; assume="error(X) > 1"', 'assume="var(X) == s"', 'assume="var(X) == 0"'],
)
def test_what_an_earlier_release_would_misread_is_of_format_3(text):
    model = tc.parse(f"X -> Y; {text}")
    assert "format=3" in str(model)
    assert "format=3" in tc.export(model, "dot")
    assert '"format": 3' in tc.export(model, "json")


def test_python_and_gml_keep_them(tmp_path):
    assert eval(repr(MODEL)) == pickle.loads(pickle.dumps(MODEL)) == MODEL  # noqa: S307
    assert tc.Model.from_networkx(MODEL.to_networkx()) == MODEL
    without_arc = MODEL.remove("X <-> Y")
    networkx.write_gml(without_arc.to_networkx(), tmp_path / "model.gml", str)
    assert tc.read(tmp_path / "model.gml") == without_arc


def test_an_early_pickle_keeps_its_constraints():
    stored = Constraints(others=(Constraint((("X",),), sympy.Symbol("x0") - 1),))
    assert build_model({"X": "observed"}, {}, (), {}, stored) == tc.parse('X; assume="var(X) == 1"')


def test_lavaan_holds_numbers_and_says_what_it_loses():
    with pytest.raises(tc.TheoryCheckError, match="give it a value first"):
        tc.export(MODEL, "lavaan")
    text = tc.export(MODEL.subs(rho=0.5, s=0.25, x0=2), "lavaan")
    assert "these are lost: W [gaussian_error], X [gaussian]" in text
    assert tc.parse(text) == tc.parse(
        "{W_true F} [latent]; W_true -> W [beta=1, fixed]; W_true -> X -> F -> Y; X <-> Y [beta=0.5, fixed]\n"
        'assume="var(W) == 0.25; var(F) == 0; var(X) > 2 * var(Y)"'
    )


def test_a_picture_shows_them():
    picture = tc.export(MODEL, "svg")
    assert all(words in picture for words in ("(G)", "(Ge)", "(fixed)"))


def test_rewiring_keeps_what_it_can():
    model = tc.parse('digraph { X [gaussian]; X -> Y -> X [beta=2, fixed]; X <-> Y; assume="var(X) == 1" }')
    assert tc.rewire_latents(model) == tc.parse(
        "digraph { X [gaussian]; H_X_Y [latent, gaussian]; X -> Y -> X [beta=2, fixed]; H_X_Y -> {X Y}\n"
        'assume="var(X) + beta(H_X_Y -> X)^2 * var(H_X_Y) == 1" }'
    )
    rewired = tc.rewire_latents(tc.parse("L [latent, gaussian]; X -> L -> Y [beta=2, fixed]"))
    assert rewired == tc.parse("L [latent, gaussian]; L -> Y [beta=2, fixed]; X -> Y [beta=4]")
    assert "set free" in rewired.notices[-1]


@pytest.mark.parametrize("call", [tc.twin, tc.equivalence_class, tc.exceptions, lambda m: tc.dual(m).notices])
def test_with_the_graph_unknown_they_are_set_aside(call):
    said = " ".join(str(call(tc.parse("X [gaussian]; I -> X -> Y; X <-> Y"))).split())
    assert "every noise was taken as non-Gaussian" in said
    assert "cause that acts linearly" in said


def test_a_simulation_obeys_the_variances():
    model = tc.parse(
        "W [measured]; X <-> Y [beta=-1.5, fixed]; Y <-> Z; X -> V [beta=2]\n"
        'assume="var(X) == 1; var(Z) == 2 * var(W); var(W) == 3; error(W) == 0.5; var(V) == 0; var(Y) == 9"'
    )
    data = tc.sample(model, 100_000, unequal_variances=True)
    W, X, Y, Z, V = (data.values[:, data.names.index(name)] for name in "WXYZV")
    found = [np.var(W), np.var(X), np.var(Y), np.var(Z), np.cov(X, Y)[0, 1]]
    assert found == pytest.approx([3.5, 1, 9, 6, -1.5], rel=0.03)
    assert pytest.approx(2 * X) == V


def test_a_simulation_obeys_the_marks():
    data = tc.sample(
        tc.parse("X [gaussian]; X <-> Y; A [measured, gaussian, gaussian_error]; B [measured, gaussian]; C"),
        50_000,
    )
    excess = dict(zip(data.names, kurtosis(data.values), strict=True))
    # A uniform law has -1.2, and a quarter of that is left beside a Gaussian of the same variance.
    assert [excess[name] for name in "XABC"] == pytest.approx([0, 0, -0.3, -1.2], abs=0.08)


def test_a_simulation_says_what_it_cannot_do():
    with pytest.raises(tc.TheoryCheckError, match="needs numbers"):
        tc.sample(tc.parse('X; assume="var(X) == s"'))
    close = tc.parse('X <-> Y <-> Z <-> X [beta=0.9, fixed]; assume="var(X) == 1; var(Y) == 1; var(Z) == 1"')
    with pytest.raises(tc.TheoryCheckError, match="need more than its variance"):
        tc.sample(close)
