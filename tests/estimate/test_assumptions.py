"""A given graph is fitted under the user's own assumptions, and no others."""

import json

import numpy as np
import pytest

import theorycheck as tc
from tests.estimate.planted import covers
from theorycheck.models.model import arcs_of

ROWS = 20_000


def noises(count, seed, rows=ROWS):
    return np.random.default_rng(seed).exponential(size=(count, rows)) - 1


def confounded_instrument(seed):
    """I <-> X by two linear causes and a product, and I <-> Y by a square, with X -> Y of 0.6."""
    g, h, k, i, x, y = noises(6, seed, 5000)
    k = np.sign(k) * np.abs(k) ** 0.5
    instrument = i + 0.7 * g - 0.4 * h + k
    cause = 0.8 * instrument + x + 0.5 * g + h + 0.4 * np.tanh(g) * h
    return {"I": instrument, "X": cause, "Y": 0.6 * cause + y + k + k * k}


def test_an_arc_allows_several_causes_and_curves():
    graph = tc.parse("I -> X -> Y  I <-> X  I <-> Y")
    fits = [tc.fit(confounded_instrument(seed), graph=graph, order=3) for seed in range(10)]
    assert sum(covers(fit.effect("X", "Y"), 0.6) for fit in fits) >= 8
    assert np.median([float(fit.effect("X", "Y").values[0]) for fit in fits]) == pytest.approx(0.6, abs=0.05)
    assert sum(fit.test.p_value < 0.05 for fit in fits) <= 2


def test_dependence_that_one_cause_cannot_give_passes_the_test_only_as_an_arc():
    i, g, h, x, y = noises(5, 0)
    cause = 0.8 * i + x + g + h
    table = {"I": i, "X": cause, "Y": 0.6 * cause + y + g - 2 * h + np.abs(x)}
    graph = tc.parse("I -> X -> Y  X <-> Y")
    free, one = (tc.fit(table, graph=each, order=4) for each in (graph, tc.rewire_latents(graph)))
    assert free.test.p_value > 0.001 > one.test.p_value
    assert float(free.effect("X", "Y").values[0]) == pytest.approx(0.6, abs=0.06)


def test_noises_that_arcs_only_connect_may_have_joint_cumulants():
    first, second, a, b, c, y = noises(6, 0)
    table = {"A": first + a, "B": np.tanh(first) * np.tanh(second) + 0.3 * b, "C": second + c}
    fit = tc.fit(table | {"Y": table["B"] + y}, graph=tc.parse("A <-> B <-> C  B -> Y"), order=3)
    assert fit.test.p_value > 0.001


@pytest.mark.parametrize("text", ["X -> Y  X <-> Y", "I -> X -> Y  I <-> Y  X <-> Y"])
def test_what_only_one_linear_cause_identifies_has_no_number(text):
    graph = tc.parse(f"{text}  W -> V")
    causes = tc.rewire_latents(graph)
    table = tc.sample(causes.subs(dict.fromkeys(causes.symbols, 0.8)), 3000)
    effect = tc.fit(table, graph=graph).effect("X", "Y")
    assert effect.values is None and effect.identified is False
    assert tc.fit(table, graph=causes).effect("X", "Y").values is not None


def test_the_fitted_model_keeps_its_arcs():
    i, h, x, y = noises(4, 0)
    graph = tc.parse("I -> X -> Y  X <-> Y")
    fit = tc.fit({"I": i, "X": i + x + h, "Y": 0.6 * (i + x + h) + y - 0.5 * h}, graph=graph)
    assert (fit.model.bidirected, fit.model.variables, fit.latents) == (graph.bidirected, graph.variables, ())
    saved = json.loads(json.dumps(fit.to_dict()))
    assert "H_X_Y" not in f"{fit} {saved} {fit._repr_mimebundle_()}"
    assert float(arcs_of(fit.model)["X", "Y"]) == pytest.approx(-0.5, abs=0.07)
    assert tc.parse(str(fit)) == fit.model and tc.verify(saved).status == "holds"


@pytest.fixture(scope="module")
def blurred():
    x, y, error = noises(3, 0)
    return {"X": x + 0.5**0.5 * error, "Y": 0.6 * x + 0.5**0.5 * y, "W": x, "V": y - x}


def test_no_estimate_rests_on_the_shape_of_a_noise_that_may_be_gaussian(blurred):
    others = tc.fit(blurred, graph=tc.parse("X [measured, gaussian_error]  Y [gaussian]  X -> Y"), order=3)
    assert float(others.effect("X", "Y").values[0]) == pytest.approx(0.6, abs=0.05)
    with pytest.raises(tc.TheoryCheckError, match="nothing in the graph is identified"):
        tc.fit(blurred, graph=tc.parse("X [measured, gaussian]  X -> Y"))


@pytest.mark.parametrize(
    "rule, slope",
    [
        ("error(X) == 1/2", 0.6),
        ("error(X) == var(Y)", 0.6),
        ("error(X) == 0", 0.4),
        ("var(Y) == 0", 0.86 / 0.6),
    ],
)
def test_a_constraint_on_a_variance_identifies_the_slope_from_covariances(blurred, rule, slope):
    fit = tc.fit(blurred, graph=tc.parse(f'X [measured]  X -> Y  assume="{rule}"'))
    assert fit.order == 2 and list(map(float, fit.effect("X", "Y").values)) == [
        pytest.approx(slope, rel=0.05)
    ]
    assert tc.parse(str(fit)) == fit.model


def test_a_noise_of_variance_0_has_no_higher_cumulants(blurred):
    plain, exact = (
        tc.fit(blurred, graph=tc.parse(text), order=4)
        for text in ("X -> Y", 'X [measured]  X -> Y  assume="error(X) == 0"')
    )
    assert exact.test.degrees_of_freedom == plain.test.degrees_of_freedom
    assert exact.standard_errors == pytest.approx(plain.standard_errors, rel=1e-3)


def test_a_known_covariance_is_taken_off():
    h, x, y = noises(3, 0)
    table = {"X": x + h, "Y": 0.6 * (x + h) + y + 0.5 * h}
    fit = tc.fit(table, graph=tc.parse("X -> Y  X <-> Y [beta=0.5, fixed]"))
    moments = np.cov(table["X"], table["Y"], ddof=0)
    assert fit.edges[0].weight == pytest.approx((moments[0, 1] - 0.5) / moments[0, 0], abs=1e-4)
    assert 'X <-> Y [beta="1/2", fixed]' in str(fit.model)


@pytest.mark.parametrize("text", ['X [measured]  assume="error(X) == s"', "X <-> Y [beta=s, fixed]"])
def test_a_symbol_in_a_constraint_is_refused(blurred, text):
    with pytest.raises(tc.TheoryCheckError, match="has the symbol 's', but a fit needs a number"):
        tc.fit(blurred, graph=tc.parse(f"X -> Y  {text}"))


def test_too_many_joint_cumulants_are_refused():
    names = [f"x{number}" for number in range(9)]
    arcs = "  ".join(f"{a} <-> {b}" for a in names for b in names if a < b)
    table = dict(zip([*names, "y"], noises(10, 0, 200), strict=True))
    with pytest.raises(tc.LimitError, match="order=4 is out of reach"):
        tc.fit(table, graph=tc.parse(f"{arcs}  x0 -> y"), order=4)
